"""Passes over the rows' labels and bounds, which need no coordinates."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled


@compiled
def group_rows(labels: Array, fallback: Array, n_clusters: int) -> tuple[Array, Array]:
    """Sort rows by label, or by `fallback` where that is -1. Give the order and groups' edges."""
    edges = np.zeros(n_clusters + 1, np.intp)
    for i in range(len(labels)):
        edges[1 + (labels[i] if labels[i] >= 0 else fallback[i])] += 1
    edges = np.cumsum(edges)
    order, free = np.empty(len(labels), np.intp), edges.copy()
    for i in range(len(labels)):
        h = labels[i] if labels[i] >= 0 else fallback[i]
        order[free[h]] = i
        free[h] += 1
    return order, edges


@compiled
def totals(labels: Array, amounts: Array, n_clusters: int) -> Array:
    """Add up the amounts by label, as `np.bincount` does at a third of the speed."""
    lanes = np.zeros((4, n_clusters))
    for i in range(len(labels)):
        lanes[i & 3, np.uint32(labels[i])] += amounts[i]
    return lanes.sum(axis=0)


@compiled
def renumber(numbers: Array, heirs: Array, labels: Array, rivals: Array, slack: Array) -> None:
    """Give the clusters new numbers. Rows that had one numbered -1 first or second become due.

    A runner-up that is gone passes to its heir.
    """
    for i in range(len(labels)):
        own, rival = numbers[np.uint32(labels[i])], numbers[np.uint32(rivals[i])]
        labels[i], rivals[i] = own, heirs[np.uint32(rivals[i])]
        slack[i] = slack[i] if (own | rival) >= 0 else -np.inf


@compiled
def commonest_rivals(order: Array, edges: Array, rivals: Array) -> Array:
    """Give the runner-up that most rows of each group have. An empty group gets its own number."""
    commonest, votes = np.arange(len(edges) - 1), np.zeros(len(edges) - 1, np.intp)
    for h in range(len(commonest)):
        for i in order[edges[h] : edges[h + 1]]:
            votes[rivals[i]] += 1
            if votes[rivals[i]] > votes[commonest[h]]:
                commonest[h] = rivals[i]
        for i in order[edges[h] : edges[h + 1]]:
            votes[rivals[i]] = 0
    return commonest
