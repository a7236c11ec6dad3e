"""How well each column's neighbour graph agrees with a clustering, without building the graph.

In sorted order a row's neighbours are a window, which only moves forward within one cluster.
Equal values form a level, and the work is done once for each level that a cluster has.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustersift.engine.arrays import Array, Block, MatrixLike
from clustersift.engine.compiling import compiled
from clustersift.engine.inputs import as_rows, refuse_columns
from clustersift.engine.rows import LocalRows
from clustersift.errors import InputError
from clustersift.measures.moments import summarise_columns
from clustersift.measures.ordering import SortedColumns, each_sorted

FIRST_STEP = 16  # a window moves by steps that double, and then by steps that halve


def feature_modularity(X: MatrixLike, labels: ArrayLike, *, n_jobs: int | None = None) -> Array:
    """Give each column's modularity Q: near 0 if it is unrelated to `labels`, and at most 1.

    Each row is linked to the s - 1 other rows nearest in the column, where s is the size of its
    own cluster. Rows tied at the edge share the remaining links, and a link made from both ends
    counts twice. `X` is an array, a frame, a memory map or a sparse matrix. The cost is one sort
    for each column, on `n_jobs` threads.
    """
    rows = as_rows(X, n_jobs)
    if not isinstance(rows, LocalRows):
        raise InputError(
            "feature_modularity sorts whole columns, which a Dask table does not hold. "
            "Pass a sample of its rows, or compute a few columns at a time."
        )
    names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
    refuse_columns(~np.isfinite(summarise_columns(rows).mean), names)
    if np.shape(labels) != (rows.n_rows,):
        raise InputError(
            f"labels must have one value for each of the {rows.n_rows} rows of X; "
            f"got shape {np.shape(labels)}."
        )
    codes = pd.factorize(np.asarray(labels))[0]
    if codes.min() < 0:
        raise InputError("labels holds missing values. Drop those rows, or give them a label.")
    return modularities(rows.matrix, codes[None], rows.n_threads)[0]


def modularities(matrix: Block, runs: Array, n_threads: int = 1) -> Array:
    """Give Q for each run (a row of labels from 0) and column. One sort serves all runs."""
    runs = np.ascontiguousarray(runs, dtype=np.intp)
    sizes = [np.bincount(labels) for labels in runs]
    all_sizes = np.zeros((len(runs), max(map(len, sizes))), np.intp)
    for padded, counts in zip(all_sizes, sizes, strict=True):
        padded[: len(counts)] = counts

    def rate(columns: SortedColumns) -> Array:
        found = np.empty((len(runs), len(columns.starts) - 1))
        room = np.diff(columns.starts).max() + 2 * all_sizes.shape[1] + 2
        whole, real = np.empty((5, room), np.intp), np.empty((2, room))
        _rate_columns(*columns, runs, all_sizes, whole, real, found)
        return found

    return np.hstack(each_sorted(rate, matrix, n_threads))


@compiled
def _rate_columns(
    values: Array,
    rows: Array,
    starts: Array,
    runs: Array,
    sizes: Array,
    whole: Array,
    real: Array,
    found: Array,
) -> None:
    level_of, below, members, passed, heads = whole[0], whole[1], whole[2], whole[3], whole[4]
    entries, received = real[0], real[1]
    for j in range(len(starts) - 1):
        stored, owners = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        n_zeros = runs.shape[1] - len(stored)
        zero_at, n_levels = _find_levels(stored, n_zeros, entries, level_of, below)
        column = (entries, level_of, below[: n_levels + 1], zero_at, max(n_zeros - 1, 0))
        for run in range(len(runs)):
            _list_members(owners, runs[run], sizes[run], level_of, zero_at, members, passed, heads)
            found[run, j] = _modularity(column, sizes[run], members, passed, heads, received)


@compiled
def _find_levels(
    stored: Array, n_zeros: int, entries: Array, level_of: Array, below: Array
) -> tuple[int, int]:
    """List the stored values, with one entry for all unstored zeros, and number their levels.

    `below` counts the rows under each level. Gives the zeros' entry and the number of levels.
    """
    n_entries, zero_at = len(stored) + (n_zeros > 0), 0
    while zero_at < len(stored) and (n_zeros == 0 or stored[zero_at] < 0):
        zero_at += 1
    n_levels, position = 0, 0
    for at in range(n_entries):
        entries[at] = 0.0 if at == zero_at else stored[at - (at > zero_at)]
        if at == 0 or entries[at] != entries[at - 1]:
            below[n_levels] = position
            n_levels += 1
        level_of[at] = n_levels - 1
        position += n_zeros if at == zero_at else 1
    below[n_levels], entries[n_entries] = position, np.inf
    return zero_at, n_levels


@compiled
def _list_members(
    owners: Array,
    labels: Array,
    sizes: Array,
    level_of: Array,
    zero_at: int,
    members: Array,
    passed: Array,
    heads: Array,
) -> None:
    """List each cluster's levels in order, up to `heads[cluster]`. `passed` adds their rows up."""
    n_clusters, has_zeros = len(sizes), len(owners) < len(labels)
    n_stored = heads[n_clusters:]
    for cluster in range(n_clusters):
        n_stored[cluster] = 0 if has_zeros else sizes[cluster]
    for at in range(len(owners) * has_zeros):
        n_stored[labels[owners[at]]] += 1
    length = 0
    for cluster in range(n_clusters):
        heads[cluster] = length
        length += n_stored[cluster] + has_zeros
    for at in range(len(owners) + has_zeros):
        if at == zero_at:
            for cluster in range(n_clusters):
                members[heads[cluster]] = level_of[at]
                passed[heads[cluster] + 1] = sizes[cluster] - n_stored[cluster]
                heads[cluster] += 1
        else:
            cluster = labels[owners[at - (at > zero_at)]]
            members[heads[cluster]], passed[heads[cluster] + 1] = level_of[at], 1
            heads[cluster] += 1
    passed[0] = 0
    for at in range(length):
        passed[at + 1] += passed[at]


@compiled
def _modularity(
    column: tuple, sizes: Array, members: Array, passed: Array, heads: Array, received: Array
) -> float:
    below = column[2]
    for level in range(len(below)):
        received[level] = 0
    inside, n_links, start = 0.0, 0.0, 0
    for cluster in range(len(sizes)):
        size, stop = sizes[cluster], heads[cluster]
        if size > 1:
            n_links += size * (size - 1.0)
            inside += _link(column, size, members[start:stop], passed[start : stop + 1], received)
        start = stop
    if n_links == 0:
        return 0.0
    for level in range(len(below) - 1):
        received[level + 1] += received[level]
    expected, start = 0.0, 0
    for cluster in range(len(sizes)):
        size = sizes[cluster]
        degree = size * (size - 1.0)
        for at in range(start, heads[cluster]):
            level = members[at]
            own = _own_share(below[level + 1] - below[level], size)  # `received` counts it too
            degree += (passed[at + 1] - passed[at]) * (received[level] - own)
        start = heads[cluster]
        expected += (degree / (2 * n_links)) ** 2
    return inside / n_links - expected


@compiled
def _link(column: tuple, size: int, members: Array, passed: Array, received: Array) -> float:
    """Count one cluster's links to itself, and add its links to the differences in `received`.

    A row reaches the levels from `first` to before `last`, and links those from `near` to before
    `far` in full. The inner functions cost nothing; calls that pass arrays would double the time.
    """
    entries, level_of, below, zero_at, n_folded = column
    last_start = below[len(below) - 1] - size

    def entry(position: int) -> np.uint64:
        return np.uint64(position - min(max(position - zero_at, 0), n_folded))

    def moves_on(start: int, value: float) -> bool:
        """Say whether a window that starts here would gain a row nearer than the one it loses."""
        start = min(start, last_start)
        return entries[entry(start + size)] - value < value - entries[entry(start)]

    def seek(at: int, level: int) -> int:
        while at < len(members) and members[np.uint64(at)] < level:
            at += 1
        return at

    inside, start, end = 0.0, 0, 0
    first_at = near_at = far_at = last_at = 0
    while end < len(members):
        at, level = end, members[end]
        end = seek(at + 1, level + 1)
        count, n_tied = passed[end] - passed[at], below[level + 1] - below[level]
        if n_tied >= size:  # all neighbours are ties
            share = _own_share(n_tied, size)
            inside += count * (count - 1) * share
            received[level] += count * share
            received[level + 1] -= count * share
            continue
        value, step = entries[entry(below[level])], FIRST_STEP
        while moves_on(start + step - 1, value):
            start, step = start + step, 2 * step
        while step > 1:
            step //= 2
            start += step * moves_on(start + step - 1, value)
        low, high = entry(start), entry(start + size - 1)
        left, right = value - entries[low], entries[high] - value
        first, top = level_of[low], level_of[high]
        near, far = first + (left >= right), top + (left > right)
        last = top + 1 + (left > right and entries[entry(below[top + 1])] - value == left)
        n_inner = below[far] - below[near]
        share = (size - n_inner) / (below[last] - below[first] - n_inner)
        first_at, far_at = seek(first_at, first), seek(far_at, far)
        near_at, last_at = seek(max(near_at, first_at), near), seek(max(last_at, far_at), last)
        outer, inner = passed[last_at] - passed[first_at], passed[far_at] - passed[near_at]
        inside += count * (share * outer + (1 - share) * inner - 1)
        received[first] += count * share
        received[near] += count * (1 - share)
        received[far] -= count * (1 - share)
        received[last] -= count * share
    return inside


@compiled
def _own_share(n_tied: int, size: int) -> float:
    """Give the share of a link that a row makes to each other row of its own level."""
    return (size > 1) * 1.0 if n_tied <= size else (size - 1) / (n_tied - 1)
