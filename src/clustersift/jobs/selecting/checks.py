"""Redoing the job on parts of a sample, so that scores come from rows that nothing has seen."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.base import clone

from clustersift.engine.arrays import Array, Block, take_rows
from clustersift.engine.frames import FrameRows
from clustersift.engine.inputs import as_rows
from clustersift.engine.progress import listening, tracked
from clustersift.explain.bins import ShownTable
from clustersift.explain.selection.explanation import NamedPicks, Validation
from clustersift.jobs.dataset import Prepared
from clustersift.jobs.selecting.guides import Guidance
from clustersift.jobs.selecting.picking import Encoded, pick_from, plain_shares
from clustersift.jobs.selecting.validating import Validator
from clustersift.measures.moments import summarise_columns
from clustersift.measures.validation.folds import Fold, LaterRows, given_folds, make_folds
from clustersift.selection.base import Selector
from clustersift.selection.judging import ModelJudge
from clustersift.tables.prepare.preparer import TablePreparer

N_FOLDS, FOLD_SEED = 5, 2**31
EXTRA_SIZES = 5


@dataclass(frozen=True)
class Reselector:
    """The sampled rows, with their `numbers` in the table and the weight that each `stands_for`.

    `y` has class codes or numbers of order 1. `by` names the groups.
    """

    table: ShownTable
    numbers: Array
    stands_for: Array
    told: Guidance
    y: Array | None
    by: str | None
    preparer: TablePreparer | None
    selector: Selector
    include: Sequence[str]
    picks: NamedPicks

    @cached_property
    def folds(self) -> list[Fold]:
        cells, cv = self.table.cells, getattr(self.selector, "cv", None)
        groups = None if self.told.groups is None else np.asarray(self.told.groups)
        if not isinstance(cv, Integral | None):
            return given_folds(cv, cells, np.asarray(self.told.y), self.numbers, groups)
        if isinstance(cells, pd.DataFrame) and all(kind.kind in "biuf" for kind in cells.dtypes):
            cells = cells.to_numpy(float, na_value=np.nan)  # quicker on a wide table
        # Not the selector's own folds, on which it chose the size.
        return make_folds(cells, self._codes, int(cv or N_FOLDS), groups, FOLD_SEED)

    @cached_property
    def redone(self) -> tuple[Validation | None, list[tuple[str, ...]]]:
        n_picks = count = len(self.picks.columns)
        validator, orders = None, []
        if self.y is not None:
            # The patent's procedure picks afresh for each size, so a longer run tells nothing.
            count = min(count + EXTRA_SIZES * (not self.picks.published), len(self.table.names))
            weights = np.ones(len(self.y)) if self.told.weights is None else self.told.weights
            validator = Validator(self.y, np.asarray(weights, float), n_picks, count, self._judge())
        for train, test in tracked("Validating the picks", self.folds, len(self.folds)):
            encoded = self._encoded(train)
            orders.append(self._order(encoded, self._told_of(train), count))
            if validator is not None:
                unseen = encoded.unseen(take_rows(self._cells, test))
                validator.add(encoded, unseen, (train, test), orders[-1])
        is_forward = isinstance(getattr(self.selector, "cv", None), LaterRows)
        return None if validator is None else validator.result(is_forward), orders

    @cached_property
    def adds(self) -> tuple[float, ...]:
        codes = self._codes
        if codes is None or self.picks.published:
            return self.picks.adds
        totals = np.bincount(codes, self.stands_for)
        if np.allclose(totals, totals[0]):  # the search gave no class more weight
            return self.picks.adds
        with listening(None):
            table = self._encoded(np.arange(len(codes)))
            return plain_shares(table, self.picks.columns, codes, self.stands_for, self.selector)

    @property
    def _codes(self) -> Array | None:
        return self.y if self.y is not None and self.y.dtype.kind == "i" else None

    @cached_property
    def _cells(self) -> pd.DataFrame | Block:
        cells = self.table.cells
        if self.by is None or not isinstance(cells, pd.DataFrame):
            return cells
        return cells.assign(**{self.by: self.told.groups})

    @cached_property
    def _in_folds(self) -> Selector:
        """The selector without what holds only for the whole table."""
        selector = clone(self.selector)
        if self.y is not None:
            kind = "number" if self._codes is None else "classes"
            selector.set_params(target_type=kind, cv=N_FOLDS)
        return selector

    def _told_of(self, rows: Array) -> Guidance:
        return self.told._replace(groups=None).at(rows)

    def _judge(self) -> ModelJudge | None:
        estimator, scoring = self.selector.estimator, self.selector.scoring
        if estimator is None and scoring is None:
            return None
        weights = self.stands_for / self.stands_for.mean() if np.ptp(self.stands_for) else None
        return ModelJudge(
            estimator, scoring, np.asarray(self.told.y), self._codes is not None, weights
        )

    def _encoded(self, rows: Array) -> Encoded:
        cells, told = take_rows(self._cells, rows), self._told_of(rows)
        if self.preparer is None:
            return Encoded(Prepared(cells, self.table.names, None), cells)
        # `clone` would copy the description of every column, which is slow on a wide table.
        preparer = TablePreparer(**self.preparer.get_params()).fit(cells)
        prepared = Prepared(preparer.recipe_.transform(cells), self.table.names, preparer)
        if not self._can_learn(told):
            return Encoded(prepared, prepared.matrix)
        return Encoded.of(prepared, FrameRows(cells), told, self._in_folds, self.by)

    def _order(self, table: Encoded, told: Guidance, count: int) -> tuple[str, ...]:
        """Pick `count` columns, or as many as vary in these rows."""
        usable = summarise_columns(as_rows(table.matrix)).varies
        varying = {table.prepared.names[j] for j in np.unique(table.sources[usable])}
        if not (varying and self._can_learn(told)):
            return ()
        selector = clone(self._in_folds).set_params(n_features_to_select=min(count, len(varying)))
        include = [name for name in self.include if name in varying]
        selector.set_params(include=None)
        # The longer search may run into copies, which the user did not ask for.
        with listening(None), warnings.catch_warnings(action="ignore", category=UserWarning):
            return pick_from(table, told, selector, include).columns

    def _can_learn(self, told: Guidance) -> bool:
        """Tell whether a fold's target varies and, of several classes, repeats any."""
        if told.y is None:
            return True
        y = np.asarray(told.y)
        n_distinct = len(pd.unique(y))
        return n_distinct > 1 and (self._codes is None or n_distinct < max(len(y), 3))
