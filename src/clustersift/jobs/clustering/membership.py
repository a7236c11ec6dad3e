"""Counting and sampling the clusters' rows in one pass, since the labels may be lazy."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import Block


class Members(NamedTuple):
    """The clusters' sizes, and some rows with their clusters and the lots that they drew."""

    sizes: np.ndarray
    rows: np.ndarray
    labels: np.ndarray
    lots: np.ndarray


def cluster_sizes(labels: Any, n_clusters: int) -> np.ndarray:
    """Count the rows of each cluster."""
    return as_rows(labels[:, None]).summarise(_count, n_clusters)


def sample_members(labels: Any, n_clusters: int, quota: int) -> Members:
    """Count the rows of each cluster and draw up to `quota` of them, in the table's order."""
    rows = as_rows(labels[:, None])
    aligned, merge = [range(rows.n_rows)], partial(_merge, quota=quota)
    found = rows.summarise(_draw, n_clusters, quota, aligned=aligned, merge=merge)
    return _subset(found, np.argsort(found.rows))


def _count(block: Block, n_clusters: int) -> np.ndarray:
    return np.bincount(block[:, 0].astype(np.intp), minlength=n_clusters)


def _draw(block: Block, numbers: range, n_clusters: int, quota: int) -> Members:
    rows = np.arange(numbers.start, numbers.stop)
    lots = np.random.default_rng(numbers.start).random(len(rows))
    members = Members(_count(block, n_clusters), rows, block[:, 0].astype(np.intp), lots)
    return _winners(members, quota)


def _merge(first: Members, second: Members, quota: int) -> Members:
    joined = map(np.concatenate, zip(first[1:], second[1:], strict=True))
    return _winners(Members(first.sizes + second.sizes, *joined), quota)


def _winners(members: Members, quota: int) -> Members:
    """Keep each cluster's rows with the lowest lots."""
    order = np.argsort(members.labels + members.lots / 2)
    labels = members.labels[order]
    ranks = np.arange(len(labels)) - np.searchsorted(labels, labels)
    return _subset(members, order[ranks < quota])


def _subset(members: Members, which: np.ndarray) -> Members:
    return Members(members.sizes, *(values[which] for values in members[1:]))
