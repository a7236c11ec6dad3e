"""How useful each solution on a k-means path is: its silhouette, balance and knee.

The error stops falling fast once every group has a centre, so the knee tells groups from groups of
groups. A silhouette alone would reward cutting the tail off a skewed cloud.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.kmeans.partition import Partition, Points

STRAY_PARTING = 0.01  # clusters that part fewer pairs than this are one cluster and some strays
SHARPEST_KNEE = 100


class ScoredPartition(NamedTuple):
    """One solution, measured on the sample."""

    labels: Array
    error: float
    silhouette: float
    parting: float  # the share of pairs of rows that are in different clusters
    loosest: Array  # the rows of the cluster with the largest error


def judge_path(points: Points, path: Sequence[Array]) -> list[ScoredPartition]:
    """Measure each solution, up to the first that gives every distinct row its own cluster."""
    trials = []
    for centres in path:
        trials.append(_judge(points, centres))
        if trials[-1].error == 0:
            break
    return trials


def _judge(points: Points, centres: Array) -> ScoredPartition:
    """Measure a solution in time linear in the rows.

    The silhouette takes root mean square distances to a cluster's rows for the mean ones, since
    those follow from the cluster's centre and spread.
    """
    partition = Partition(points, centres, keep_sums=False)
    partition.assign()
    labels, rivals, costs = partition.labels, partition.rivals, partition.costs()
    shares = points.weights / points.weights.sum()
    masses = np.bincount(labels, shares, len(centres))
    errors = np.bincount(labels, shares * costs, len(centres))
    counts = np.bincount(labels, minlength=len(centres))
    spreads = errors / (masses + 1e-300)
    # A row's distance to itself is left out, and a row that is alone scores 0.
    inside = (costs + spreads.take(labels)) * (counts / np.maximum(counts - 1, 1)).take(labels)
    outside = points.costs(rivals, partition.centres) + spreads.take(rivals)
    clarity = np.maximum(1 - np.sqrt(inside / (outside + 1e-300)), 0) * (counts > 1).take(labels)
    parting = max(1 - float(masses @ masses), 0.0)
    loosest = np.flatnonzero(labels == errors.argmax())
    # Rounding leaves equal rows a little away from their own mean.
    exact = not len(loosest) or (np.ptp(costs[loosest]) == 0 and _all_equal(points, loosest))
    error = 0.0 if exact else float(errors.sum())
    return ScoredPartition(labels, error, float(shares @ clarity), parting, loosest)


def _all_equal(points: Points, rows: Array) -> bool:
    return not abs(points.matrix[rows[1:]] - points.matrix[rows[:-1]]).sum()


def usefulness(trials: Sequence[ScoredPartition]) -> Array:
    """Score the solutions from k = 2 up, given those from k = 1 up."""
    errors, silhouettes, partings = np.array([(t.error, t.silhouette, t.parting) for t in trials]).T
    # The first centres may go to a few wild rows. The error that those take away says nothing.
    strays = partings < STRAY_PARTING
    first = max(int(strays.sum()) - 1, 0)
    knees = np.append(np.ones(first + 1), _knees(errors[first:]))
    # Peeling off a tail earns a high silhouette, so a lopsided cut has to be very clear.
    balance = partings ** np.where(strays, 0.5, np.minimum(1 - silhouettes, 0.5))
    return (silhouettes * balance * knees**0.25)[1:]


def _knees(errors: Array) -> Array:
    """From k = 2 up: how much faster log error falls with log k before each k than after it."""
    logs = np.log(np.maximum(errors, 1e-300))
    sizes = np.arange(2, len(errors))

    def slopes(low: Array, high: Array) -> Array:
        return np.maximum((logs[low - 1] - logs[high - 1]) / np.log(high / low), 1e-3)

    # The last step must be steep too, or k would take the credit for the fall at k - 1.
    before = np.minimum(slopes(sizes // 2, sizes), slopes(sizes - 1, sizes))
    after = slopes(sizes, np.minimum((3 * sizes + 1) // 2, len(errors)))
    knees = np.minimum(before / after, SHARPEST_KNEE)
    return np.append(knees, 1.0)[: len(errors) - 1]
