"""What the default asks of a search, for any kind of data."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

from clustersift.engine.arrays import Array, Block, Names, PerRow
from clustersift.engine.rows import Rows


class Candidate(NamedTuple):
    """A partition of the sample, the method that made it, and a sentence on why it won."""

    labels: Array
    method: str
    reason: str


class Labeller(Protocol):
    """A part that gives any row its cluster. It has a field `numbers`, which renumbers them."""

    @property
    def numbers(self) -> Array: ...

    @property
    def n_columns(self) -> int: ...

    @property
    def centres(self) -> Array:
        """A point for each cluster, by which those of equal size are numbered."""

    def keeping(self, places: Array) -> "Labeller":
        """Give some of the clusters, numbered in this order. The others' rows join those."""

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""

    def assess(self, block: Block) -> Array:
        """Give two columns: each row's clarity from 0 to 1, and how badly it fits its cluster."""

    def coordinates(self, block: Block) -> Block:
        """Give rows in the space where they were clustered."""


class Search(ABC):
    """Fits candidates on a bounded sample of `rows`, and keeps what serves every k."""

    @abstractmethod
    def scores(self, most: int) -> dict[int, float]:
        """Score numbers of clusters from 2 up; higher is better. Some may lie above `most`."""

    @abstractmethod
    def candidate(self, n_clusters: int) -> Candidate:
        """Give the best partition into so many clusters, or fewer if the rows allow no more."""

    @abstractmethod
    def labeller(self, candidate: Candidate) -> Labeller:
        """Take a candidate to all rows. The result holds no single row."""

    @abstractmethod
    def apart(self, candidate: Candidate) -> Array:
        """Tell for each cluster whether it stands apart from the others, beyond chance."""
