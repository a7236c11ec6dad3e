"""Everything that can be said about picked columns, each part worked out when first asked for."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from clustersift.engine.progress import tracked
from clustersift.explain import comparisons
from clustersift.explain.bins import BinnedColumn, as_column, columns_of, names_of
from clustersift.explain.comparisons import Distribution
from clustersift.explain.contrasts import telling_columns
from clustersift.explain.sampling import affordable_rows, stratified_sample, take_rows, weights_for
from clustersift.explain.selection.leaks import Leak, find_leaks
from clustersift.explain.wording import json_ready
from clustersift.jobs.selecting.picking import NamedPicks
from clustersift.jobs.selecting.validation import Validation, Validator, redo
from clustersift.measures.folds import Fold, make_folds

SAMPLE_ROWS = 10_000
WIDE_SAMPLE_ROWS = 3_000  # scoring all columns of a wide table takes a rows-by-rows matrix
EXTRA_SIZES = 5


class SelectionExplanation:
    """Explains picks in the file's own columns. It keeps only a bounded sample of rows.

    Parameters
    ----------
    table, target, picks, names
        What `pick_columns` took and gave. `target` is None or has no missing values.
    n_rows : int or None
        Where the rows are a sample: the number in the whole table.
    cv, groups
        As for `measures.folds.make_folds`. Duplicate rows always share a fold.
    """

    def __init__(
        self,
        table: Any,
        target: Any,
        picks: NamedPicks,
        *,
        names: Sequence[Any] | None = None,
        target_name: str | None = None,
        n_rows: int | None = None,
        cv: int = 5,
        groups: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.picks, self.names = picks, names_of(table, names)
        self.n_rows = n_rows or table.shape[0]
        self.target_name = None if target is None else str(target_name or "the target")
        self.has_classes = target is not None and picks.selector.classes_ is not None
        self.n_candidates = len(picks.preparer.recipe_.names if picks.preparer else self.names)
        rng = np.random.default_rng(random_state)
        strata = np.zeros(table.shape[0], np.intp)
        if self.has_classes:
            strata = pd.factorize(pd.Series(target))[0]
        most = WIDE_SAMPLE_ROWS if table.shape[1] > WIDE_SAMPLE_ROWS else SAMPLE_ROWS
        rows = stratified_sample(strata, affordable_rows(table, most), rng)
        self.n_sampled = len(rows)
        self._table = take_rows(table, rows)
        self._target = None if target is None else pd.Series(target).iloc[rows]
        self._strata = strata[rows]
        self._weights = weights_for(self._strata, np.bincount(strata)) * self.n_rows / len(strata)
        self._groups = None if groups is None else np.asarray(groups)[rows]
        self._cv, self._seed = cv, int(rng.integers(2**31))

    @property
    def validation(self) -> Validation | None:
        """The cross-validated scores, or None without a target."""
        return None if self._target is None else self._redone[0]

    @property
    def n_folds(self) -> int:
        """In how many folds the selection is redone."""
        return len(self._folds)

    @cached_property
    def frequency(self) -> dict[str, float]:
        """For every column that some fold picked, the share of the folds that did."""
        chosen = [order[: len(self.picks.columns)] for order in self._redone[1]]
        names = dict.fromkeys([*self.picks.columns, *(name for order in chosen for name in order)])
        return {name: sum(name in order for order in chosen) / len(chosen) for name in names}

    @cached_property
    def leaks(self) -> tuple[Leak, ...]:
        """The columns that alone give the target away."""
        if self._target is None:
            return ()
        labels = self._strata if self.has_classes else comparisons.bands(self._target_column)[0]
        used = set(self.picks.preparer.recipe_.names if self.picks.preparer else self.names)
        wanted = {self.names[j] for j in telling_columns(self._table, labels, labels.max() + 1)}
        wanted = (wanted & used) | set(self.picks.columns[:10])
        positions = [j for j, name in enumerate(self.names) if name in wanted]
        return find_leaks(columns_of(self._table, self.names, positions), self._y, self._folds)

    def distribution(self, column: str) -> Distribution:
        """Give the target's distribution in each level, or fifth, of a column."""
        if self._target is None:
            raise ValueError("There is no target to show. Select with a target.")
        if column not in self.names:
            raise ValueError(f"There is no column {column!r}. Try one of {self.picks.columns[:5]}.")
        (found,) = columns_of(self._table, self.names, [self.names.index(column)])
        labels, groups = comparisons.bands(found)
        shown = comparisons.distribution(self._target_column, labels, groups, self._weights)
        return comparisons.as_rates(shown, found.kind == "category") if shown.is_rate else shown

    def to_frame(self) -> pd.DataFrame:
        """Give one row for each pick, in order."""
        frame = pd.DataFrame(self._described())
        frame["frequency"] = [self.frequency[name] for name in self.picks.columns]
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="pick"))

    def to_dict(self) -> dict[str, Any]:
        """Give what the terminal shows, ready for JSON."""
        validation = None if self.validation is None else asdict(self.validation)
        leaks = [asdict(leak) for leak in self.leaks]
        return json_ready({"picks": self._described(), "validation": validation, "leaks": leaks})

    def _described(self) -> list[dict[str, Any]]:
        picks = zip(self.picks.columns, self.picks.adds, self.picks.stands_for, strict=True)
        return [{"column": name, "adds": adds, "stands_for": rest} for name, adds, rest in picks]

    @cached_property
    def _y(self) -> Any:
        """The target as class codes or as numbers of order 1; None without one."""
        if self._target is None or self.has_classes:
            return self._strata if self.has_classes else None
        values = self._target.to_numpy(float)
        values = values - values.mean()
        return values / (np.abs(values).max() or 1.0)

    @cached_property
    def _target_column(self) -> BinnedColumn:
        cells: Any = self._target
        return as_column(str(self.target_name), cells.astype(object) if self.has_classes else cells)

    @cached_property
    def _folds(self) -> list[Fold]:
        table = self._table
        if self.picks.preparer is not None:  # an identifier must not hide that two rows are equal
            table = table[list(self.picks.preparer.recipe_.names)]
            if all(dtype.kind in "biuf" for dtype in table.dtypes):  # quicker on a wide table
                table = table.to_numpy(float, na_value=np.nan)
        options: Any = {"classes": self.has_classes, "random_state": self._seed}
        return make_folds(table, self._y, self._cv, self._groups, **options)

    @cached_property
    def _redone(self) -> tuple[Validation | None, list[tuple[str, ...]]]:
        """Redo preparation and selection in each fold. Give the scores and each fold's picks."""
        y, count, validator = self._y, len(self.picks.columns), None
        if y is not None:
            # The patent's procedure picks afresh for each size, so a longer run tells nothing.
            count = min(count + EXTRA_SIZES * (not self.picks.published), self.n_candidates)
            validator = Validator(y, len(self.picks.columns), count)
        orders = []
        for fold in tracked("Validating the picks", self._folds, len(self._folds)):
            seen = take_rows(self._table, fold[0])
            redone = redo(seen, self.names, None if y is None else y[fold[0]], self.picks, count)
            orders.append(redone.order)
            if validator is not None:
                validator.add(self._table, fold, redone)
        return None if validator is None else validator.result(), orders
