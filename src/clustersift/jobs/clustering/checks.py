"""Whether the same clusters come back when half of the rows are left out."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from clustersift.engine.arrays import Array, Block
from clustersift.engine.parameters import generator
from clustersift.engine.progress import listening, tracked
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import Strata, stratified_rows

STABILITY_ROWS = 2_500
N_SPLITS = 2  # each gives two halves to cluster
COSTLY_CELLS = 1_000_000
MIN_ROWS_PER_CLUSTER = 4


@dataclass(frozen=True)
class Refitter:
    """Clusters parts of a sample afresh, with the settings of the user's estimator."""

    estimator: BaseEstimator
    matrix: Block
    sample: Strata

    @cached_property
    def distances(self) -> Array:
        return np.asarray(self.estimator.assigner_.distances(LocalRows(self.matrix)), float)

    def stability(self) -> Array:
        return self._stability(self._part.labels)

    def other_count(self, n_clusters: int) -> tuple[float, int]:
        labels = self._fit(np.arange(len(self._part.rows)), n_clusters).labels_
        smallest = np.bincount(labels, self._part.weights).min()
        return float(self._stability(labels).mean()), round(smallest)

    @cached_property
    def _part(self) -> Strata:
        _, labels, sizes = self.sample
        return stratified_rows(labels, sizes, max(STABILITY_ROWS, 100 * len(sizes)))

    def _stability(self, labels: Array) -> Array:
        """Give each cluster's mean overlap with its best match, or NaN if the rows are too few."""
        n_clusters, matrix = labels.max() + 1, self.matrix[self._part.rows]
        if n_clusters == 1 or len(labels) < MIN_ROWS_PER_CLUSTER * n_clusters:
            return np.full(n_clusters, np.nan)
        n_splits, rng = N_SPLITS if np.prod(matrix.shape) < COSTLY_CELLS else 1, generator(0)
        orders = [rng.permutation(len(labels)) for _ in range(n_splits)]
        halves = [np.sort(half) for order in orders for half in np.array_split(order, 2)]
        overlaps = [
            best_overlaps(labels, self._fit(half, n_clusters).predict(matrix), self._part.weights)
            for half in tracked(f"Checking that {n_clusters} clusters hold", halves, len(halves))
        ]
        return np.mean(overlaps, axis=0)

    def _fit(self, rows: Array, n_clusters: int) -> BaseEstimator:
        model = clone(self.estimator).set_params(n_clusters=int(n_clusters))
        if "n_gambles" in model.get_params():  # slow, and they seldom move a cluster
            model.set_params(n_gambles=0)
        options, weights = {}, self._part.weights[rows]
        if has_fit_parameter(model, "sample_weight") and weights.max() > 1:
            options["sample_weight"] = weights
        # A half may have too few distinct rows; that shows as a low overlap.
        with listening(None), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(self.matrix[self._part.rows[rows]], **options)


def best_overlaps(first: Array, second: Array, weights: Array) -> Array:
    """Give each cluster of `first` its largest Jaccard index with a cluster of `second`."""
    shape = first.max() + 1, second.max() + 1
    both = np.bincount(np.ravel_multi_index((first, second), shape), weights, np.prod(shape))
    both = both.reshape(shape)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return (both / np.maximum(either, 1e-300)).max(axis=1)
