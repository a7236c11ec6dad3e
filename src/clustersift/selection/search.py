"""The one forward search, and what it may choose from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled
from clustersift.engine.progress import tracked


@dataclass(frozen=True)
class Candidates:
    """What can be picked. A source is one or more matrix columns that are picked as a whole."""

    source_of: Array  # each matrix column's source, numbered from 0
    usable: Array  # matrix columns that vary and are not excluded
    forced: tuple[int, ...] = ()  # sources that are picked first

    @cached_property
    def widths(self) -> Array:
        """How many usable columns each source has."""
        return np.bincount(self.source_of[self.usable], minlength=self.source_of.max() + 1)

    @cached_property
    def count(self) -> int:
        """How many sources can be picked."""
        return int(np.count_nonzero(self.widths))

    @cached_property
    def are_columns(self) -> bool:
        """Whether each source is just the column of the same number."""
        return np.array_equal(self.source_of, np.arange(len(self.source_of)))

    @cached_property
    def wide(self) -> dict[int, list[int]]:
        """The usable columns of each source that has several."""
        return {source: self.columns(source) for source in np.flatnonzero(self.widths > 1).tolist()}

    def columns(self, source: int) -> list[int]:
        """Give a source's usable columns."""
        if self.are_columns:
            return [source]
        order, starts = self._by_source
        return order[starts[source] : starts[source + 1]].tolist()

    @cached_property
    def _by_source(self) -> tuple[Array, Array]:
        usable = np.flatnonzero(self.usable)
        order = usable[np.argsort(self.source_of[usable], kind="stable")]
        return order, np.append(0, self.widths.cumsum())

    def best_of_each(self, values: Array) -> Array:
        """Turn a value for each column into the highest value of each source."""
        if self.are_columns:
            return values
        best = np.full(len(self.widths), -np.inf)
        np.maximum.at(best, self.source_of[self.usable], values[self.usable])
        return best


class Criterion(Protocol):
    """A measure of a growing set of sources."""

    # Gains within this share of the best count as equal, so that rounding decides nothing.
    tie: float

    def gains(self, is_open: Array) -> Array:
        """Rate each source as the next pick. Only those marked open matter."""

    def take(self, source: int) -> float:
        """Add a source to the set, and say what it added to the measure."""


class Picks(NamedTuple):
    """Sources in the order picked, and what each added."""

    sources: Array
    gains: Array

    def first(self, count: int) -> "Picks":
        """Give the picks of a search that stopped earlier."""
        return Picks(self.sources[:count], self.gains[:count])


def forward_search(
    criterion: Criterion,
    candidates: Candidates,
    count: int,
    until: Callable[[], bool] | None = None,
) -> Picks:
    """Take the forced sources, then the best remaining one again and again, `count` in all."""
    is_open = candidates.widths > 0
    picks = Picks(np.empty(count, np.intp), np.empty(count))
    for step in tracked("Picking columns", range(count), count):
        if step < len(candidates.forced):
            source = candidates.forced[step]
        else:
            source = first_best(criterion.gains(is_open), is_open, criterion.tie)
        is_open[source] = False
        picks.sources[step], picks.gains[step] = source, criterion.take(source)
        if until is not None and until():
            return picks.first(step + 1)
    return picks


@compiled
def first_best(gains: Array, is_open: Array, tie: float) -> int:
    """Give the first open position whose gain ties with the highest."""
    best = -np.inf
    for at in range(len(gains)):
        if gains[at] > best and is_open[at]:
            best = gains[at]
    bar = best - tie * abs(best)
    for at in range(len(gains)):
        if not gains[at] < bar and is_open[at]:
            return at
    return 0


def highest(values: Array, count: int) -> Array:
    """Give the positions of the `count` highest values, in no particular order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]
