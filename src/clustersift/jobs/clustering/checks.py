"""Whether clusters stand apart, and come back when half of the rows are left out."""

import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from clustersift.choosing.estimator import AutoClustering
from clustersift.engine.arrays import Array, Block
from clustersift.engine.parameters import generator
from clustersift.engine.progress import listening, tracked
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import Strata
from clustersift.engine.threads import in_order, serial_blas, thread_count
from clustersift.jobs.clustering.fitting import Fit
from clustersift.kernel.graph.choosing import PLAIN_RATIO
from clustersift.measures.separation import apart_clusters, view_of
from clustersift.mixture.assigner import MixtureAssigner

STABILITY_ROWS = 2_500
N_SPLITS = 2  # each gives two halves to cluster
COSTLY_CELLS = 1_000_000
MIN_ROWS_PER_CLUSTER = 4
BORDERLINE_CLARITY, BORDERLINE_PROBABILITY = 0.1, 0.75


@dataclass(frozen=True)
class Checks:
    """Assesses a fit on a sample of its rows, and clusters parts of that afresh."""

    fit: Fit
    matrix: Block
    sample: Strata

    @cached_property
    def assessment(self) -> Array:
        return LocalRows(self.matrix).per_row(self.fit.assigner.assess, dtype=float, width=2)

    @property
    def borderline_below(self) -> float:
        is_probability = isinstance(self.fit.assigner, MixtureAssigner)
        return BORDERLINE_PROBABILITY if is_probability else BORDERLINE_CLARITY

    def coordinates(self, rows: Array) -> Block:
        return self.fit.assigner.coordinates(self.matrix[rows])

    @serial_blas()
    def apart(self) -> Array:
        estimator, (rows, labels, sizes) = self.fit.estimator, self._part
        if isinstance(estimator, AutoClustering):
            return estimator.apart_[self.fit.kept] & (len(sizes) > 1)
        if self.is_clean:
            return np.full(len(sizes), len(sizes) > 1)
        view = view_of(self.coordinates(rows), self._part.weights, generator(0))
        return apart_clusters(view, labels)

    def stability(self) -> Array:
        return self._stability(self._part.labels, N_SPLITS)

    @property
    def is_clean(self) -> bool:
        return getattr(self.fit.estimator, "gap_ratio_", np.nan) < PLAIN_RATIO

    def other_count(self, n_clusters: int) -> tuple[Array, float]:
        if isinstance(self.fit.estimator, AutoClustering):
            labeller = self.fit.estimator.labeller_at(n_clusters)
        else:
            with listening(None), _any_shortfall():
                labeller = self._fit(self.matrix, self.sample.weights, n_clusters).assigner_
        with serial_blas():
            labels = np.asarray(labeller.predict(LocalRows(self.matrix)))
        order = np.argsort(-np.bincount(labels, self.sample.weights), kind="stable")
        labels = np.argsort(order)[labels]
        return labels, float(self._stability(labels[self._part.rows], 1).mean())

    @cached_property
    def _part(self) -> Strata:
        return self.sample.part(max(STABILITY_ROWS, 100 * len(self.sample.totals)))

    def _stability(self, labels: Array, n_splits: int) -> Array:
        """Give each cluster's mean overlap with its best match, or NaN if the rows are too few."""
        n_clusters, weights = labels.max() + 1, self._part.weights
        matrix = self.matrix[self._part.rows]
        if n_clusters == 1 or len(labels) < MIN_ROWS_PER_CLUSTER * n_clusters:
            return np.full(n_clusters, np.nan)
        n_splits, rng = n_splits if np.prod(matrix.shape) < COSTLY_CELLS else 1, generator(0)
        # Each half gets half of every cluster, so that a small one is not lost by chance.
        orders = [np.lexsort((rng.random(len(labels)), labels)) for _ in range(n_splits)]
        halves = [np.sort(order[first::2]) for order in orders for first in (0, 1)]

        def overlaps(half: Array) -> Array:
            again = self._fit(matrix[half], weights[half], n_clusters).predict(matrix)
            return best_overlaps(labels, again, weights)

        found = in_order(overlaps, halves, thread_count(self.fit.estimator.n_jobs))
        with _any_shortfall():
            step = f"Checking that {n_clusters} clusters hold"
            return np.mean(list(tracked(step, found, len(halves))), axis=0)

    def _fit(self, matrix: Block, weights: Array, n_clusters: int) -> BaseEstimator:
        model = clone(self.fit.estimator).set_params(n_clusters=int(n_clusters))
        if "n_gambles" in model.get_params():  # slow, and they seldom move a cluster
            model.set_params(n_gambles=0)
        is_weighted = has_fit_parameter(model, "sample_weight") and np.ptp(weights) > 0
        return model.fit(matrix, **{"sample_weight": weights} if is_weighted else {})


def _any_shortfall() -> AbstractContextManager[object]:
    """A refit may have too few distinct rows, which shows as a low overlap."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def best_overlaps(first: Array, second: Array, weights: Array) -> Array:
    """Give each cluster of `first` its largest Jaccard index with a cluster of `second`."""
    shape = first.max() + 1, second.max() + 1
    both = np.bincount(np.ravel_multi_index((first, second), shape), weights, np.prod(shape))
    both = both.reshape(shape)
    either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
    return (both / np.maximum(either, 1e-300)).max(axis=1)
