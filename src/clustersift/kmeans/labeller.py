"""What every fitted clustering can do with rows, whatever its method."""

from typing import Protocol, Self

import numpy as np

from clustersift.engine.arrays import Array, Block, Names, PerRow
from clustersift.engine.parts import require
from clustersift.engine.rows import Rows


class Labeller(Protocol):
    """A part that gives any row its cluster."""

    @property
    def numbers(self) -> Array:
        """The public number of each cluster, in the order in which they are stored."""

    @property
    def centres(self) -> Array:
        """A point for each cluster, by which those of equal size are numbered."""

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""

    def keeping(self, numbers: Array) -> Self:
        """Give some of the clusters, renumbered in this order. The others' rows join those."""

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""

    def assess(self, block: Block) -> Array:
        """Give two columns: each row's clarity from 0 to 1, and how badly it fits its cluster."""

    def coordinates(self, block: Block) -> Block:
        """Give rows in the space where they were clustered."""


def kept_places(numbers: Array, kept: Array) -> tuple[Array, Array]:
    """Give the kept clusters' places, ascending since that settles ties, and new numbers."""
    places = np.argsort(numbers)[kept]
    return np.sort(places), np.argsort(places).astype(np.int32)


def require_numbers(numbers: Array, count: int) -> None:
    """Refuse cluster numbers that are not 0 to `count` - 1 in some order."""
    require(count and numbers.ndim == 1 and numbers.dtype.kind == "i", "cluster numbers")
    require(np.array_equal(np.sort(numbers), np.arange(count)), "cluster numbers")
