"""What the default asks of a search, for any kind of data."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from clustersift.engine.arrays import Array
from clustersift.kmeans.labeller import Labeller


class Candidate(NamedTuple):
    """A partition of the sample, the method that made it, and a sentence on why it won."""

    labels: Array
    method: str
    reason: str
    gap_ratio: float = float("nan")  # of a graph that was cut by its eigenvectors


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
