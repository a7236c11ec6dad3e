"""The estimator behind the default job."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from sklearn.utils import Tags

from clustersift.choosing.search import Search
from clustersift.engine.arrays import Array, MatrixLike, PerRow, Seed
from clustersift.engine.parameters import check_choice, generator
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import label_counts, row_weights
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.clusterer import Clusterer, numbered_by_size
from clustersift.kmeans.labeller import Labeller

SPACES = ("table", "vectors", "counts", "words")


class AutoClustering(Clusterer):
    """Fits several methods on a sample, and takes the one that suits it best to all rows.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        "auto" gives the most useful number from 2 up, whether or not the rows form groups.
    max_clusters : int, default=20
    space : "table", "vectors", "counts" or "words", default="table"
        What the columns hold.
    categorical : sequence of int or None, default=None
        As for `GlobalMixture`.
    random_state, n_jobs
        As for the other estimators.

    Attributes
    ----------
    labels_, n_clusters_, choice_, assigner_, gap_ratio_
        As for the other estimators.
    sizes_ : array of shape (n_clusters_,)
        The number of rows in each cluster.
    method_, reason_ : str
        The method that won, and a sentence on why.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 20,
        space: str = "table",
        categorical: Sequence[int] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.space = space
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None) -> Self:
        """Cluster the rows of a matrix. For a table it may have gaps, and codes of categories."""
        check_choice("space", self.space, SPACES)
        rows, _ = self._training_rows(X, allow_nan=self.space == "table")
        weights = row_weights(sample_weight, rows)
        most = int(self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters)
        self._rows, self._weights = rows, weights
        self._search = self._new_search(rows, weights, most)
        self.choice_ = None
        if self.n_clusters == "auto":
            self.choice_ = ClusterChoice.of(self._search.scores(most), most)
        self._adopt(most if self.choice_ is None else self.choice_.best)
        self._warn_of_shortfall("the rows do not divide further")
        return self

    @serial_blas()
    def at(self, n_clusters: int) -> Self:
        """Give the fit at another k, from the same sample and graph."""
        other = copy.copy(self)
        other.n_clusters = n_clusters
        other.__dict__.pop("apart_", None)
        other._adopt(n_clusters)
        return other

    @serial_blas()
    def labeller_at(self, n_clusters: int) -> Labeller:
        """Give the clusters of `at`, not yet numbered by size, with no pass over all rows."""
        return self._search.labeller(self._search.candidate(n_clusters))

    @cached_property
    def apart_(self) -> Array:
        """For each cluster, whether it stands apart from its neighbours."""
        with serial_blas():
            return self._search.apart(self._candidate)[self._places]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = self.space == "table", True
        return tags

    def _new_search(self, rows: Rows, weights: PerRow | None, most: int) -> Search:
        rng = generator(self.random_state)
        if self.space != "table":
            from clustersift.choosing.wide.search import search_wide

            return search_wide(rows, self.space, rng, weights)
        from clustersift.choosing.tables.search import TableSearch
        from clustersift.mixture.frames import level_counts

        return TableSearch(rows, weights, level_counts(rows, self.categorical), most, rng)

    def _adopt(self, n_clusters: int) -> None:
        self._candidate = candidate = self._search.candidate(n_clusters)
        draft = self._search.labeller(candidate)
        self.assigner_, self.labels_, self._places = numbered_by_size(
            draft, self._rows, self._weights
        )
        self.n_clusters_ = len(self._places)
        self.sizes_ = label_counts(self.labels_, self.n_clusters_)
        _, self.method_, self.reason_, self.gap_ratio_ = candidate
