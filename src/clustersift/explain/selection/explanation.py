"""Everything that can be said about picked columns, each part worked out when first asked for."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array
from clustersift.errors import InputError
from clustersift.explain import comparisons
from clustersift.explain.bins import BinnedColumn, ShownTable
from clustersift.explain.comparisons import Distribution
from clustersift.explain.contrasts import telling_columns
from clustersift.explain.selection.leaks import Leak, find_leaks
from clustersift.explain.selection.marks import Mark, mark_of
from clustersift.explain.wording import json_ready
from clustersift.measures.validation.folds import Fold

# In standard errors. Folds share their training rows, which about doubles a score's variance.
LUCK = 2.5 * 2**0.5


@dataclass(frozen=True)
class NamedPicks:
    """The picked columns in order, and what each adds and stands for."""

    columns: tuple[str, ...]
    adds: tuple[float, ...]
    stands_for: tuple[tuple[str, ...], ...]
    published: bool  # a patent's criterion picked them, so `adds` are not shares


@dataclass(frozen=True)
class Validation:
    """Held-out scores of the picks, of all columns and of a trivial guess.

    `error` is the standard error of `score`. `scores` has the score at each of `sizes`.
    `tree_loss` is the balanced accuracy or R² that a tree model loses with the picks alone.
    """

    metric: str
    model: str
    n_folds: int
    score: float
    error: float
    all_columns: float
    baseline: float
    sizes: tuple[int, ...]
    scores: tuple[float, ...]
    tree_loss: float
    auc: float | None
    on_later_rows: bool

    @property
    def unit(self) -> float:
        """The lead of a perfect score over a poor one: 1, unless the score is an error."""
        return max(-self.baseline, 1e-300) if self.metric.startswith("neg_") else 1.0

    @property
    def lost(self) -> float:
        """What the picks give up beside all columns, in units, by the less kind model."""
        return max((self.all_columns - self.score) / self.unit, self.tree_loss)

    @property
    def near_chance(self) -> bool:
        """Whether luck could explain the lead over the trivial guess."""
        return self.score - self.baseline <= max(LUCK * self.error, 0.01 * self.unit)


class SelectionChecks(Protocol):
    """What the job finds out by redoing preparation and selection in each fold."""

    @property
    def folds(self) -> list[Fold]:
        """The folds of the sampled rows."""

    @property
    def redone(self) -> tuple[Validation | None, list[tuple[str, ...]]]:
        """The scores, if there is a target, and each fold's picks."""


class SampledTarget(NamedTuple):
    """The target in the sampled rows: as shown, and as class codes or numbers of order 1."""

    column: BinnedColumn
    y: Array
    weights: Array


class WholeTable(NamedTuple):
    """All rows in memory: their target, other columns and weights, and how many each stands for."""

    target: BinnedColumn
    column: Callable[[str], BinnedColumn]
    weights: Array
    scale: float


class SelectionExplanation:
    """Explains picks in the file's own columns, from a bounded sample of its `n_rows` rows."""

    def __init__(
        self,
        table: ShownTable,
        target: SampledTarget | None,
        whole: WholeTable | None,
        picks: NamedPicks,
        checks: SelectionChecks,
        n_rows: int,
    ) -> None:
        self.picks, self.names, self.n_rows = picks, table.names, n_rows
        self.target_name = None if target is None else target.column.name
        self.n_sampled, self.n_candidates = table.cells.shape
        self._table, self._target, self._checks, self._whole = table, target, checks, whole

    @property
    def validation(self) -> Validation | None:
        """The cross-validated scores, or None without a target."""
        return None if self._target is None else self._checks.redone[0]

    @property
    def n_folds(self) -> int:
        """In how many folds the selection is redone."""
        return len(self._checks.folds)

    @cached_property
    def frequency(self) -> dict[str, float]:
        """For every column that some fold picked, the share of the folds that did."""
        chosen = [order[: len(self.picks.columns)] for order in self._checks.redone[1]]
        names = dict.fromkeys([*self.picks.columns, *(name for order in chosen for name in order)])
        return {name: sum(name in order for order in chosen) / len(chosen) for name in names}

    @cached_property
    def leaks(self) -> tuple[Leak, ...]:
        """The columns that alone give the target away."""
        if self._target is None:
            return ()
        column, y, weights = self._target
        labels = y if column.kind == "category" else comparisons.bands(column)[0]
        wanted = {*telling_columns(self._table, labels, labels.max() + 1)}
        wanted |= {self.names.index(name) for name in self.picks.columns[:10]}
        return find_leaks(self._table.binned(sorted(wanted)), y, weights, self._checks.folds)

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """For a target of several classes, the class that stands out most in each pick."""
        if self._target is None or self._target.y.dtype.kind != "i" or self._target.y.max() < 2:
            return {}
        picked = self._table.binned([self.names.index(name) for name in self.picks.columns])
        found = {column.name: mark_of(column, *self._target) for column in picked}
        return {name: mark for name, mark in found.items() if mark is not None}

    def distribution(self, column: str) -> Distribution:
        """Give the target's distribution in each level, or fifth, of a column."""
        if self._whole is None:
            raise InputError("There is no target to show. Select with a target.")
        whole = self._whole
        found = whole.column(self._table.named(column).name)
        labels, groups = comparisons.bands(found)
        shown = comparisons.distribution(whole.target, labels, groups, whole.weights)
        shown = replace(shown, sizes=np.round(np.bincount(labels) * whole.scale).astype(int))
        return comparisons.as_rates(shown, found.kind == "category") if shown.is_rate else shown

    def to_frame(self) -> pd.DataFrame:
        """Give one row for each pick, in order."""
        frame = pd.DataFrame(self._described())
        frame["frequency"] = [self.frequency[name] for name in self.picks.columns]
        return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="pick"))

    def to_dict(self) -> dict[str, object]:
        """Give what the terminal shows, ready for JSON."""
        validation = None if self.validation is None else asdict(self.validation)
        leaks = [asdict(leak) for leak in self.leaks]
        marks = [asdict(mark) for mark in self.marks.values()]
        found = {"validation": validation, "leaks": leaks, "marks": marks}
        return json_ready({"picks": self._described(), **found})

    def _described(self) -> list[dict[str, object]]:
        picks = zip(self.picks.columns, self.picks.adds, self.picks.stands_for, strict=True)
        return [{"column": name, "adds": adds, "stands_for": rest} for name, adds, rest in picks]
