"""What a search is asked for, and what it gives."""

from typing import NamedTuple

from clustersift.engine.arrays import Array
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.partition import FEW_CLUSTERS
from clustersift.kmeans.search.path import (
    Level,
    Solution,
)
from clustersift.measures.scaling import Space


class Settings(NamedTuple):
    """What the user asked of a fit."""

    n_clusters: int | str
    max_clusters: int
    n_candidates: int | str
    max_iter: int
    tol: float | str
    n_random_swaps: int | str = 0
    swaps: bool = True
    init: Array | None = None

    @property
    def most_clusters(self) -> int:
        """The longest path that may be needed."""
        return self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters

    @property
    def in_batches(self) -> bool:
        """Whether the clusters are too many to add one at a time, or to compare with each row."""
        return self.most_clusters > FEW_CLUSTERS and self.n_candidates != "all"


class Found(NamedTuple):
    """The outcome of a search: the clusters at each k, the last ones refined on all rows."""

    space: Space
    path: list[Level]
    n_iter: int
    choice: ClusterChoice | None = None


class Searched(NamedTuple):
    """The outcome of a search on a sample."""

    space: Space
    path: list[Level]
    solution: Solution
