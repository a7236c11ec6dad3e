"""Scores on rows that neither the preparation nor the selection has seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone

from clustersift.engine.arrays import Array, Block, dense, take_rows
from clustersift.engine.inputs import as_rows
from clustersift.engine.progress import listening, tracked
from clustersift.engine.rows import LocalRows
from clustersift.explain.bins import ShownTable
from clustersift.explain.selection.explanation import NamedPicks, Validation
from clustersift.jobs.dataset import Prepared
from clustersift.jobs.selecting.picking import pick_from
from clustersift.measures.folds import Fold, make_folds
from clustersift.measures.moments import summarise_columns
from clustersift.measures.scaling import z_space
from clustersift.measures.scoring import (
    held_out_score,
    linear_guesses,
    neighbour_guesses,
    score_error,
    spaced_sizes,
)
from clustersift.selection.base import Selector
from clustersift.tables.prepare.preparer import TablePreparer

N_FOLDS, FOLD_SEED = 5, 2**31
EXTRA_SIZES = 5

Predictor = Callable[[Block, Array, Block], Array]


@dataclass(frozen=True)
class Reselector:
    """Redoes the job in each fold of a sample. `y` holds class codes or numbers."""

    table: ShownTable
    y: Array | None
    groups: Array | None
    preparer: TablePreparer | None
    selector: Selector
    include: Sequence[str]
    picks: NamedPicks

    @cached_property
    def folds(self) -> list[Fold]:
        cells = self.table.cells
        if isinstance(cells, pd.DataFrame) and all(kind.kind in "biuf" for kind in cells.dtypes):
            cells = cells.to_numpy(float, na_value=np.nan)  # quicker on a wide table
        classes = self.y if self.y is not None and self.y.dtype.kind == "i" else None
        # Not the selector's own folds, on which it chose the size.
        return make_folds(cells, classes, N_FOLDS, self.groups, FOLD_SEED)

    @cached_property
    def redone(self) -> tuple[Validation | None, list[tuple[str, ...]]]:
        count, validator = len(self.picks.columns), None
        if self.y is not None:
            # The patent's procedure picks afresh for each size, so a longer run tells nothing.
            count = min(count + EXTRA_SIZES * (not self.picks.published), len(self.table.names))
            validator = _Validator(self.y, len(self.picks.columns), count)
        orders = []
        for train, test in tracked("Validating the picks", self.folds, len(self.folds)):
            prepared = self._prepared(take_rows(self.table.cells, train))
            orders.append(self._order(prepared, None if self.y is None else self.y[train], count))
            if validator is not None:
                unseen = take_rows(self.table.cells, test)
                unseen = prepared.preparer.transform(unseen) if prepared.preparer else unseen
                validator.add(prepared, unseen, (train, test), orders[-1])
        return None if validator is None else validator.result(), orders

    def _prepared(self, cells: pd.DataFrame | Block) -> Prepared:
        if self.preparer is None:
            return Prepared(cells, self.table.names, None)
        # `clone` would copy the description of every column, which is slow on a wide table.
        preparer = TablePreparer(**self.preparer.get_params())
        return Prepared(preparer.fit_transform(cells), self.table.names, preparer)

    def _order(self, prepared: Prepared, y: Array | None, count: int) -> tuple[str, ...]:
        """Pick `count` columns, or as many as vary in these rows."""
        varying = np.unique(prepared.sources[summarise_columns(as_rows(prepared.matrix)).varies])
        if len(varying) == 0 or (y is not None and (y == y[0]).all()):
            return ()
        selector = clone(self.selector).set_params(n_features_to_select=min(count, len(varying)))
        if y is not None:
            selector.set_params(target_type="classes" if y.dtype.kind == "i" else "number")
        include = [name for name in self.include if name in {prepared.names[j] for j in varying}]
        # The longer search may run into copies, which the user did not ask for.
        with listening(None), warnings.catch_warnings(action="ignore", category=UserWarning):
            return pick_from(prepared, y, selector, include).columns


class _Validator:
    """Gathers held-out predictions fold by fold."""

    def __init__(self, y: Array, n_picks: int, largest: int) -> None:
        self.y, self.n_picks, self.classes = y, n_picks, y.dtype.kind == "i"
        self.sizes = sorted({*spaced_sizes(1, largest).tolist(), n_picks})
        self.by_size = np.zeros((len(self.sizes), len(y)), y.dtype)
        self.by_all = np.zeros((2, len(y)), y.dtype)
        self.by_guess = np.zeros_like(y)
        self.tested = np.zeros(len(y), bool)
        self.model: Predictor | None = None
        self.n_folds = 0

    def add(self, prepared: Prepared, unseen: Block, fold: Fold, order: Sequence[str]) -> None:
        """Predict a fold's test rows from its own picks at each size, and from all columns."""
        y, test = self.y[fold[0]], fold[1]
        self.n_folds += 1
        self.tested[test] = True
        trivial = np.bincount(y).argmax() if self.classes else y.mean()
        self.by_size[:, test] = self.by_all[:, test] = self.by_guess[test] = trivial
        if not order:
            return
        space = z_space(prepared.matrix)
        seen, unseen = (space.all_points(LocalRows(part)) for part in (prepared.matrix, unseen))

        def predict(model: Predictor, size: int | None) -> Array:
            if size is None:
                return model(seen, y, unseen)
            kept = prepared.positions(order[:size])
            return model(dense(seen[:, kept]), y, dense(unseen[:, kept]))

        self.model = self.model or self._better_model(predict, self.y[test])
        self.by_size[:, test] = [predict(self.model, size) for size in self.sizes]
        # Neighbours suffer from useless columns, so all columns also get the linear model.
        self.by_all[:, test] = [predict(each, None) for each in {self.model: 0, linear_guesses: 0}]

    def result(self) -> Validation:
        """Score the predictions of all folds together."""
        truth = self.y[self.tested]

        def score(guesses: Array) -> float:
            return held_out_score(truth, guesses[self.tested])

        guesses = self.by_size[self.sizes.index(self.n_picks)]
        return Validation(
            metric="balanced accuracy" if self.classes else "R²",
            model="nearest neighbours" if self.model is neighbour_guesses else "linear",
            n_folds=self.n_folds,
            score=score(guesses),
            error=score_error(truth, guesses[self.tested]),
            all_columns=max(map(score, self.by_all)),
            baseline=1 / len(np.unique(truth)) if self.classes else score(self.by_guess),
            sizes=tuple(self.sizes),
            scores=tuple(map(score, self.by_size)),
        )

    def _better_model(self, predict: Callable[[Predictor, int], Array], truth: Array) -> Predictor:
        """Take neighbours only if they lead on the first fold by more than luck would give."""
        plain, near = (predict(each, self.n_picks) for each in (linear_guesses, neighbour_guesses))
        lead = held_out_score(truth, near) - held_out_score(truth, plain)
        return neighbour_guesses if lead > 0.02 + 2 * score_error(truth, plain) else linear_guesses
