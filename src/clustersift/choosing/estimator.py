"""The estimator behind the default job."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.utils import Tags

from clustersift.choosing.search import Candidate, Labeller, Search
from clustersift.engine.arrays import Array, MatrixLike, PerRow, Seed
from clustersift.engine.parameters import check_choice, check_real, generator
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import label_counts, row_weights
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.clusterer import Clusterer, numbered_by_size

SPACES = ("table", "vectors", "counts", "words")
FEWEST_ROWS = 3  # fewer are strays, and a model of them would show them
MOST_SPARE_CLUSTERS = 6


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
    min_size : float, default=0
        The least share of the rows that a cluster may have.
    random_state, n_jobs
        As for the other estimators.

    Attributes
    ----------
    labels_, n_clusters_, choice_, assigner_
        As for the other estimators.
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
        min_size: float = 0.0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.space = space
        self.categorical = categorical
        self.min_size = min_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None) -> Self:
        """Cluster the rows of a matrix. For a table it may have gaps, and codes of categories."""
        check_choice("space", self.space, SPACES)
        check_real("min_size", self.min_size, 0, 0.5)
        rows, _ = self._training_rows(X, allow_nan=self.space == "table")
        weights = row_weights(sample_weight, rows)
        most = self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters
        self._rows, self._weights = rows, weights
        self._search = self._new_search(rows, weights, most)
        self.choice_ = self._choose(most) if self.n_clusters == "auto" else None
        self._adopt(most if self.choice_ is None else self.choice_.best)
        self._warn_of_shortfall("the rows do not divide further into clusters of a useful size")
        return self

    @serial_blas()
    def at(self, n_clusters: int) -> Self:
        """Give the fit at another k, from the same sample and graph."""
        other = copy.copy(self)
        other.n_clusters = n_clusters
        vars(other).pop("apart_", None)
        other._adopt(n_clusters)
        return other

    @serial_blas()
    def labeller_at(self, n_clusters: int) -> Labeller:
        """Give the clusters of `at`, not yet numbered by size, with no pass over all rows."""
        candidate = self._sizeable(n_clusters)
        return self._search.labeller(candidate).keeping(self._largest(candidate)[:n_clusters])

    @cached_property
    def apart_(self) -> Array:
        """For each cluster, whether it stands apart from its neighbours."""
        with serial_blas():
            apart = self._search.apart(self._candidate)[self._places]
        return apart[np.argsort(self.assigner_.numbers)]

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

    def _choose(self, most: int) -> ClusterChoice:
        """Take the best k whose clusters are all large enough."""
        choice = ClusterChoice.of(self._search.scores(most), most)
        for k in choice.ranked:
            if len(self._largest(self._search.candidate(k))) == k:
                return choice.preferring(k)
        return choice.preferring(min(choice.ranked))

    def _sizeable(self, n_clusters: int) -> Candidate:
        """Ask for more clusters until so many are large enough. The others will be dissolved."""
        tried = []
        for k in range(n_clusters, min(n_clusters + MOST_SPARE_CLUSTERS, self._rows.n_rows) + 1):
            tried.append(self._search.candidate(k))
            if len(self._largest(tried[-1])) >= n_clusters or tried[-1].labels.max() + 1 < k:
                break
        return max(tried, key=lambda candidate: len(self._largest(candidate)))

    def _largest(self, candidate: Candidate) -> Array:
        """Give the clusters that are large enough, largest first."""
        sizes = np.bincount(candidate.labels)
        fewest = min(FEWEST_ROWS, sizes.sum() // (2 * len(sizes)))
        ranked = np.argsort(-sizes, kind="stable")
        return ranked[: max((sizes >= max(fewest, self.min_size * sizes.sum())).sum(), 1)]

    def _adopt(self, n_clusters: int) -> None:
        self._candidate = candidate = self._sizeable(n_clusters)
        self._places, whole = (
            self._largest(candidate)[:n_clusters],
            self._search.labeller(candidate),
        )
        while True:
            draft = whole.keeping(self._places)
            labels = draft.predict(self._rows)
            # The sample only estimates the sizes. Dissolving a cluster can only grow the others.
            sizes = label_counts(labels, len(self._places), self._weights)
            if sizes.min() >= max(self.min_size * sizes.sum(), 1e-300):
                break
            self._places = np.delete(self._places, sizes.argmin())
        self.assigner_, self.labels_ = numbered_by_size(draft, labels, sizes, draft.centres)
        self.n_clusters_ = len(sizes)
        self.method_, self.reason_ = candidate.method, candidate.reason
