"""How a cluster's spread in each column becomes its weights, and the update that uses them."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from clustersift.engine.arrays import Array
from clustersift.kmeans.partition import Clusters

# A variance below this share of the mean square is rounding, and counts as 0.
ROUNDING = 1e-12


class WeightRule(NamedTuple):
    """Column j costs metric[h, j] * (x_j - z_hj)**2 in cluster h.

    With relevance 1 and no shrinkage, the metric is the patent's lambda**beta. As beta grows it
    tends, but for a common factor, to inverse variances with a geometric mean of 1; that limit
    is `beta=None`.
    """

    beta: float | None
    shrinkage: float
    relevance: Array
    total_variance: Array
    two_valued: Array | bool = False

    def even_metric(self) -> Array:
        """Give the metric of one cluster that favours no column."""
        if self.beta is None:
            return self.relevance[None].copy()
        return self.relevance[None] / self.relevance.sum() ** self.beta

    def metric(self, variances: Array) -> Array:
        """Give the metric of clusters with these variances."""
        relevance = self.relevance
        logs = self._log_spreads(variances)
        if self.beta is None:
            logs = np.maximum(logs, np.log(ROUNDING * self.total_variance))
            return relevance * np.exp((logs @ relevance / relevance.sum())[:, None] - logs)
        flat = np.isneginf(logs) & (relevance > 0)
        logs[np.isneginf(logs) | (relevance == 0)] = np.inf
        logs[flat.any(axis=1)] = np.where(flat, 0, np.inf)[flat.any(axis=1)]
        shares = np.exp((logs.min(axis=1, keepdims=True) - logs) / (self.beta - 1))
        return relevance * (shares / (shares @ relevance)[:, None]) ** self.beta

    def feature_weights(self, metric: Array) -> Array:
        """Give the weights behind a metric. Each cluster's add up to 1."""
        if self.beta is not None:
            metric = metric ** (1 / self.beta) * self.relevance ** (1 - 1 / self.beta)
        return metric / metric.sum(axis=1, keepdims=True)

    def looseness(self, shares: Array, variances: Array) -> Array:
        """Give each cluster's part of minus twice the mean log-likelihood of rows and labels.

        A cluster is a Gaussian in each column, or a coin in a column of 0 and 1. The labels' own
        entropy is the price of cutting a large cluster in two.
        """
        logs = np.maximum(self._log_spreads(variances), np.log(ROUNDING * self.total_variance))
        heads = (1 - np.sqrt(np.maximum(1 - 4 * variances, 0))) / 2
        logs = np.where(self.two_valued, 2 * (entr(heads) + entr(1 - heads)), logs)
        return shares * (logs @ self.relevance) + 2 * entr(shares)

    def _log_spreads(self, variances: Array) -> Array:
        # Any cluster of one category is "tight" in its indicator, which says nothing.
        shrinkage = np.where(self.two_valued, 1.0, self.shrinkage)
        with np.errstate(divide="ignore"):
            return np.log((1 - shrinkage) * variances + shrinkage * self.total_variance)


class WeightedUpdate:
    """Lloyd's update with weights: means, then weights, then the objective J.

    It has settled when J changes by at most `atol + tol * J`. `objectives` lists each step's J.
    """

    def __init__(self, rule: WeightRule, tol: float, atol: float = 0.0) -> None:
        self.rule, self.tol, self.atol = rule, tol, atol
        self.objectives: list[float] = []

    def __call__(self, clusters: Clusters) -> bool:
        sizes, means, variances = moments(clusters)
        filled = sizes > 0
        metric = self.rule.metric(variances[filled])
        assert clusters.metric is not None
        clusters.centres[filled], clusters.metric[filled] = means[filled], metric
        # Bounds assume that distances change only when centres move.
        clusters.forget_bounds()
        last = self.objectives[-1] if self.objectives else np.inf
        self.objectives.append(float(sizes[filled] @ (metric * variances[filled]).sum(axis=1)))
        return abs(last - self.objectives[-1]) <= self.atol + self.tol * self.objectives[-1]


def moments(clusters: Clusters) -> tuple[Array, Array, Array]:
    """Give each cluster's size, means and variances from its sums."""
    return moments_of(clusters.sizes.sum(axis=0), clusters.sums.sum(axis=0))


def moments_of(sizes: Array, sums: Array) -> tuple[Array, Array, Array]:
    """As `moments`, from the sums of the columns followed by those of their squares."""
    averages, n_columns = sums / np.where(sizes > 0, sizes, 1)[:, None], sums.shape[1] // 2
    means, squares = averages[:, :n_columns], averages[:, n_columns:]
    variances = squares - means * means
    variances[variances <= ROUNDING * squares] = 0
    return sizes, means, variances
