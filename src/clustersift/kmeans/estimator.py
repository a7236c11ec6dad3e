"""What the two k-means estimators share: checking, storing, and serving new rows."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from clustersift.engine.arrays import Array, MatrixLike, PerRow, dense
from clustersift.engine.inputs import as_rows, column_names, new_rows
from clustersift.engine.parameters import check_whole, generator
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import row_weights
from clustersift.errors import InputError
from clustersift.kmeans.all_rows import Model, draft_model, filled_path, label_path
from clustersift.kmeans.clusterer import Clusterer
from clustersift.kmeans.search.path import Level, level_between
from clustersift.kmeans.search.settings import Found, Settings
from clustersift.measures.moments import ColumnSummary, summarise_columns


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
    def _publish(self, models: dict[int, Model]) -> None:
        """Set the attributes that only this estimator has, from the model at each stored k."""

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None) -> Self:
        """Cluster the rows of X: an array, frame, sparse matrix, memory map or Dask collection."""
        check_whole("n_candidates", self.n_candidates, 1, also=["all"])
        rng = generator(self.random_state)
        rows, columns = self._training_rows(X)
        weights = row_weights(sample_weight, rows)
        most = min(int(self.max_clusters), rows.n_rows)
        settings = Settings(self.n_clusters, most, self.n_candidates, self.max_iter, self.tol)
        settings = settings._replace(init=self._first_centres(rows))
        present, columns, present_weights = _without_weightless(rows, columns, weights)

        found = self._search(present, columns, present_weights, settings, rng)

        self.n_iter_, self.choice_, self._dtype = found.n_iter, found.choice, rows.dtype
        path = filled_path(rows, found.path)
        models = label_path(rows, weights, found.space, path)
        self._adopt({len(level.centres): model for level, model in zip(path, models, strict=True)})
        cause = f"there are only {self.n_clusters_} distinct rows"
        if len(path[-1].centres) == settings.most_clusters:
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
        sizes = list(self._models)
        if not sizes[0] <= n_clusters <= sizes[-1]:
            way_out = "with a larger n_clusters" if n_clusters > sizes[-1] else "without init"
            raise InputError(
                f"This fit holds {sizes[0]} to {sizes[-1]} clusters; got {n_clusters}. "
                f"Fit {way_out}."
            )
        models = {size: model for size, model in self._models.items() if size <= n_clusters}
        if n_clusters not in models:
            around = sizes[len(models) - 1 : len(models) + 1]
            lower, upper = (self._models[size].assigner for size in around)
            level = level_between(
                Level(lower.centres, lower.metric), Level(upper.centres, upper.metric), n_clusters
            )
            models[n_clusters] = Model(draft_model(lower.space, level), np.nan, None)
        smaller = copy.copy(self)
        smaller.n_clusters, smaller.choice_ = n_clusters, None
        smaller._adopt(models)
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

    def _first_centres(self, rows: Rows) -> Array | None:
        """Check `init`, and give it as float64."""
        if self.init is None:
            return None
        wanted = f"init must hold up to n_clusters finite centres of {rows.n_columns} columns"
        if self.n_clusters == "auto":
            raise InputError('init cannot be used with n_clusters="auto". Give a number.')
        try:
            given = as_rows(self.init)
        except (InputError, TypeError) as error:
            raise InputError(f"{wanted}. {error}") from error
        centres = dense(given.take(np.arange(given.n_rows))).astype(np.float64)
        if given.n_columns != rows.n_columns or given.n_rows > self.n_clusters:
            raise InputError(f"{wanted}; got shape {centres.shape}, n_clusters={self.n_clusters}.")
        if not np.isfinite(centres).all():
            raise InputError(f"{wanted}; got NaN or infinity.")
        return centres

    def _adopt(self, models: dict[int, Model]) -> None:
        self._models = models
        self.assigner_, _, labels = models[max(models)]
        centres = self.assigner_.in_public_order(self.assigner_.centres)
        self.cluster_centers_ = self.assigner_.space.restore(centres).astype(self._dtype)
        self.n_clusters_ = self._n_features_out = len(centres)
        self.labels_ = None if labels is None else labels.astype(np.int32)
        self._publish(models)


def _without_weightless(
    rows: Rows, columns: ColumnSummary, weights: PerRow | None
) -> tuple[Rows, ColumnSummary, PerRow | None]:
    """Leave out the rows of weight 0. Those that cannot be copied stay, but count nowhere."""
    if weights is None or weights.all():
        return rows, columns, weights
    if not rows.in_memory:
        return rows, summarise_columns(rows, weights), weights
    present = np.flatnonzero(np.asarray(weights))
    held = LocalRows(rows.take(present), rows.n_threads)
    return held, summarise_columns(held), weights[present]
