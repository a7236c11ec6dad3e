"""Whether the same clusters come back when half of the rows are left out."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from clustersift.engine.progress import listening, tracked
from clustersift.explain.sampling import weights_for

N_SPLITS = 2  # each gives two halves to cluster
COSTLY_CELLS = 1_000_000
MIN_ROWS_PER_CLUSTER = 4


@dataclass(frozen=True)
class Alternative:
    """A number of clusters worth considering. `stability` is the mean over its clusters."""

    n_clusters: int
    score: float
    stability: float
    smallest: int
    chosen: bool


@dataclass(frozen=True)
class Refitter:
    """Clusters parts of a sample afresh, with the settings of the user's estimator."""

    estimator: Any
    matrix: Any
    labels: np.ndarray
    sizes: np.ndarray

    def labels_for(self, n_clusters: int) -> np.ndarray:
        """Cluster the whole sample into another number of clusters."""
        return self._fit(np.arange(len(self.labels)), n_clusters).labels_

    def stability(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Give each cluster's mean overlap with its best match, over fits to random halves.

        The overlap is Jaccard's, on all rows of the sample. It is NaN if the rows are too few.
        """
        n_clusters = labels.max() + 1
        if n_clusters == 1 or len(labels) < MIN_ROWS_PER_CLUSTER * n_clusters:
            return np.full(n_clusters, np.nan)
        weights = weights_for(self.labels, self.sizes)
        n_splits = N_SPLITS if np.prod(self.matrix.shape) < COSTLY_CELLS else 1
        orders = [rng.permutation(len(labels)) for _ in range(n_splits)]
        halves = [np.sort(half) for order in orders for half in np.array_split(order, 2)]
        overlaps = [
            best_overlaps(labels, self._fit(half, n_clusters).predict(self.matrix), weights)
            for half in tracked(f"Checking that {n_clusters} clusters hold", halves, len(halves))
        ]
        return np.mean(overlaps, axis=0)

    def _fit(self, rows: np.ndarray, n_clusters: int) -> Any:
        model = clone(self.estimator).set_params(n_clusters=int(n_clusters))
        if "n_gambles" in model.get_params():  # slow, and they seldom move a cluster
            model.set_params(n_gambles=0)
        options = {}
        if has_fit_parameter(model, "sample_weight") and len(self.labels) < self.sizes.sum():
            options["sample_weight"] = weights_for(self.labels, self.sizes)[rows]
        # A half may have too few distinct rows; that shows as a low overlap.
        with listening(None), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(self.matrix[rows], **options)


def best_overlaps(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Give each cluster of `first` its largest Jaccard index with a cluster of `second`."""
    shape = first.max() + 1, second.max() + 1
    both = np.bincount(np.ravel_multi_index((first, second), shape), weights, np.prod(shape))
    both = both.reshape(shape)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return (both / np.maximum(either, 1e-300)).max(axis=1)
