"""What the two k-means estimators share: checking, storing, and serving new rows."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from clustersift.engine.arrays import MatrixLike, PerRow
from clustersift.engine.inputs import column_names, new_rows
from clustersift.engine.parameters import check_real, check_whole, generator
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import row_weights
from clustersift.errors import InputError
from clustersift.kmeans.all_rows import Model, label_path
from clustersift.kmeans.clusterer import Clusterer
from clustersift.kmeans.search.fit import Found, Settings
from clustersift.measures.moments import ColumnSummary


class KMeansEstimator(Clusterer, ABC):
    """A clusterer whose one fit holds a model for every k up to its own."""

    @abstractmethod
    def _search(
        self,
        rows: Rows,
        columns: ColumnSummary,
        weights: PerRow | None,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Found:
        """Find the clusters at each k."""

    @abstractmethod
    def _publish(self, models: list[Model]) -> None:
        """Set the attributes that only this estimator has."""

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None) -> Self:
        """Cluster the rows of X: an array, frame, sparse matrix, memory map or Dask collection."""
        check_whole("n_candidates", self.n_candidates, 1, also=["all"])
        check_real("tol", self.tol, 0)
        rng = generator(self.random_state)
        rows, columns = self._training_rows(X)
        weights = row_weights(sample_weight, rows)
        most = min(int(self.max_clusters), rows.n_rows)
        settings = Settings(self.n_clusters, most, self.n_candidates, self.max_iter, self.tol)

        found = self._search(rows, columns, weights, settings, rng)

        self.n_iter_, self.choice_, self._dtype = found.n_iter, found.choice, rows.dtype
        self._adopt(label_path(rows, weights, found.space, found.path))
        cause = f"there are only {self.n_clusters_} distinct rows"
        if len(found.path) == settings.most_clusters:
            cause = "the others lost all their rows"
        elif (metric := found.path[-1].metric) is not None and not metric[:, columns.varies].all():
            cause = "the weights went to columns that are constant within the clusters"
        self._warn_of_shortfall(cause)
        return self

    def at(self, n_clusters: int) -> Self:
        """Give the fitted model for a smaller k, without a refit.

        It is the search's solution on its way up, so a fresh fit at that k may do a little better.
        """
        check_is_fitted(self)
        check_whole("n_clusters", n_clusters, 1)
        if n_clusters > len(self._models):
            raise InputError(
                f"This fit holds 1 to {len(self._models)} clusters; got {n_clusters}. "
                "Fit with a larger n_clusters."
            )
        smaller = copy.copy(self)
        smaller.n_clusters, smaller.choice_ = n_clusters, None
        smaller._adopt(self._models[:n_clusters])
        return smaller

    def transform(self, X: MatrixLike) -> PerRow:
        """Give each row's distance to each centre, as this estimator measures it."""
        rows = new_rows(self, X)
        return self.assigner_.distances(rows, column_names(self))

    def score(
        self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None
    ) -> float:
        """Give minus the sum of the rows' costs, so that higher is better."""
        rows = new_rows(self, X)
        weights = row_weights(sample_weight, rows)
        return -self.assigner_.total_cost(rows, weights, column_names(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _adopt(self, models: list[Model]) -> None:
        self._models = models
        self.assigner_, _, labels = models[-1]
        centres = self.assigner_.in_public_order(self.assigner_.centres)
        self.cluster_centers_ = self.assigner_.space.restore(centres).astype(self._dtype)
        self.n_clusters_ = self._n_features_out = len(centres)
        self.labels_ = None if labels is None else labels.astype(np.int32)
        self._publish(models)
