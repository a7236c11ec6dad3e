"""Fits of one estimator on one matrix, at any k, in which no cluster is too small."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning

from clustersift.choosing.estimator import AutoClustering
from clustersift.engine.arrays import Array, Block, Lazy, PerRow
from clustersift.engine.inputs import as_rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import coded, label_counts
from clustersift.errors import EdgeWarning
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.labeller import Labeller
from clustersift.tables.wording import counted

FEWEST_ROWS = 3  # fewer are strays, and the default's model would show them
MOST_TRIES = 6


class Fit(NamedTuple):
    """Clusters numbered by falling size. `kept` are their numbers in the estimator."""

    estimator: BaseEstimator
    assigner: Labeller
    labels: PerRow
    kept: Array


class Fitter:
    """Holds an estimator and its input. `choice` is what the estimator's "auto" found, if asked."""

    def __init__(
        self, estimator: BaseEstimator, matrix: Block | Lazy, weights: PerRow | None, least: float
    ) -> None:
        self.estimator, self.matrix, self.weights, self.least = estimator, matrix, weights, least
        self.rows = as_rows(matrix, estimator.n_jobs)
        self.choice: ClusterChoice | None = None

    def first(self) -> Fit:
        """Fit the estimator as it is set. With "auto", take the best k whose clusters all hold."""
        self.choice = self._fitted(self.estimator).choice_
        if self.choice is None:
            return self.at(self.estimator.n_clusters)
        for k in self.choice.ranked[:MOST_TRIES]:
            if len(self._large_enough(estimator := self._estimator_at(k))) == k:
                break
        else:
            estimator = self._sizeable(min(self.choice.ranked))
        fit = self._dissolved(estimator, estimator.n_clusters_)
        self.choice = self.choice.preferring(len(fit.kept))
        return fit

    def at(self, n_clusters: int) -> Fit:
        """Give so many clusters, and warn if the rows allow only fewer."""
        fit = self._dissolved(self._sizeable(n_clusters), n_clusters)
        if (found := len(fit.kept)) < n_clusters:
            cause = f"there are only {counted(found, 'distinct row')}, as the method sees them"
            if found < fit.estimator.n_clusters_:
                cause = "the others would be too small"
            message = f"Found {found} of the {n_clusters} clusters asked for: {cause}."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return fit

    def _sizeable(self, n_clusters: int) -> BaseEstimator:
        """Ask for more clusters until so many are large enough."""
        best, most = self.estimator, 0
        for k in range(n_clusters, min(n_clusters + MOST_TRIES, self.rows.n_rows) + 1):
            count = len(self._large_enough(estimator := self._estimator_at(k)))
            if count > most:
                best, most = estimator, count
            if count >= n_clusters or estimator.n_clusters_ < k:
                break
        return best

    def _dissolved(self, estimator: BaseEstimator, n_clusters: int) -> Fit:
        """Keep the largest clusters, and let the others' rows join them."""
        kept = self._large_enough(estimator)[:n_clusters]
        if len(kept) == estimator.n_clusters_:
            return Fit(estimator, estimator.assigner_, estimator.labels_, kept)
        with serial_blas():
            labels = estimator.assigner_.keeping(kept).predict(self.rows)
        order = np.argsort(-label_counts(labels, len(kept), self.weights), kind="stable")
        labels = coded(np.argsort(order).take, labels).astype(np.int32)
        return Fit(estimator, estimator.assigner_.keeping(kept[order]), labels, kept[order])

    def _large_enough(self, estimator: BaseEstimator) -> Array:
        count = estimator.n_clusters_
        holds = np.ones(count, bool)
        if self.least:
            sizes = label_counts(estimator.labels_, count, self.weights)
            holds &= sizes >= self.least * sizes.sum() * (1 - 1e-12)
        if isinstance(estimator, AutoClustering):
            holds &= estimator.sizes_ >= min(FEWEST_ROWS, self.rows.n_rows // (2 * count) + 1)
        return np.flatnonzero(holds) if holds.any() else np.arange(1)

    def _estimator_at(self, n_clusters: int) -> BaseEstimator:
        if n_clusters in (self.estimator.n_clusters, self.estimator.n_clusters_):
            return self.estimator
        if isinstance(self.estimator, AutoClustering):
            return self.estimator.at(n_clusters)
        return self._fitted(clone(self.estimator).set_params(n_clusters=n_clusters))

    def _fitted(self, estimator: BaseEstimator) -> BaseEstimator:
        weighted = {} if self.weights is None else {"sample_weight": self.weights}
        with warnings.catch_warnings():  # the job says these itself
            warnings.simplefilter("ignore", EdgeWarning)
            warnings.simplefilter("ignore", ConvergenceWarning)
            return estimator.fit(self.matrix, **weighted)
