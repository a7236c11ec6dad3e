"""Terms beyond the columns themselves: bends of one column, and products and grids of two."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled


class Bend(NamedTuple):
    """A linear spline: a term for each inner knot, 1 there and 0 at the knots beside it."""

    column: int
    knots: Array


class Product(NamedTuple):
    """The product of two columns, measured from their centres."""

    columns: tuple[int, int]
    centres: Array


class Grid(NamedTuple):
    """A value for each pair of two columns' bins, learnt from the rows at a cost in `freedom`."""

    columns: tuple[int, int]
    edges: tuple[Array, Array]
    values: Array
    freedom: float


@dataclass(frozen=True)
class Shapes:
    """The terms that follow the columns, in the order of these fields."""

    bends: list[Bend] = field(default_factory=list)
    products: list[Product] = field(default_factory=list)
    grids: list[Grid] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.bent) + len(self.pairs)

    @cached_property
    def bent(self) -> Array:
        """The column of each spline term."""
        return np.array([bend.column for bend in self.bends for _ in bend.knots[2:]], np.intp)

    @cached_property
    def pairs(self) -> Array:
        """The two columns of each of the other terms."""
        pairs = [product.columns for product in self.products] + [g.columns for g in self.grids]
        return np.array(pairs, np.intp).reshape(-1, 2)

    @cached_property
    def freedom(self) -> Array:
        """How many numbers were learnt for each of those."""
        return np.array([0.0] * len(self.products) + [grid.freedom for grid in self.grids])

    def values(self, pick: Callable[[Array], Array]) -> Array:
        """Give a row for each term. `pick` gives columns by their numbers."""
        needed = np.union1d(self.bent, self.pairs)
        cells = np.ascontiguousarray(pick(needed).T, np.float32)
        column = dict(zip(needed.tolist(), cells, strict=True))
        terms, at = np.zeros((len(self), cells.shape[1]), np.float32), 0
        for bend in self.bends:
            values, end = column[bend.column], at + len(bend.knots) - 2
            _fill_spline(values, bend.knots, bins_of(values, bend.knots[1:-1]), terms[at:end])
            at = end
        for (first, second), centres in self.products:
            terms[at] = (column[first] - centres[0]) * (column[second] - centres[1])
            at += 1
        for (first, second), edges, table, _ in self.grids:
            terms[at] = table[bins_of(column[first], edges[0]), bins_of(column[second], edges[1])]
            at += 1
        return terms


@compiled
def bins_of(values: Array, edges: Array) -> Array:
    """Count the edges below each value. For so few edges, that is quicker than a search."""
    bins = np.zeros(len(values), np.int32)
    for edge in edges:
        for i in range(len(values)):
            bins[i] += values[i] > edge
    return bins


@compiled
def _fill_spline(values: Array, knots: Array, bins: Array, terms: Array) -> None:
    for i in range(len(values)):
        at = bins[i]
        along = min(max((values[i] - knots[at]) / (knots[at + 1] - knots[at]), 0), 1)
        if at > 0:
            terms[at - 1, i] = 1 - along
        if at < len(terms):
            terms[at, i] = along
