"""How well each column's neighbour graph agrees with a clustering, without building the graph.

In sorted order a row's neighbours are a window, which only moves forward within one cluster.
Equal values form a level, and the work is done once for each level that a cluster has.
"""

from typing import Any

import numpy as np
import pandas as pd

from clustersift.engine.columns import summarise_columns
from clustersift.engine.compiling import compiled
from clustersift.engine.inputs import as_rows, refuse_columns
from clustersift.engine.rows import Block, LocalRows
from clustersift.measures.ordering import SortedColumns, each_sorted


def feature_modularity(X: Any, labels: Any, *, n_jobs: int | None = None) -> np.ndarray:
    """Give each column's modularity Q: near 0 if it is unrelated to `labels`, and at most 1.

    Each row is linked to the s - 1 other rows nearest in the column, where s is the size of its
    own cluster. Rows tied at the edge share the remaining links, and a link made from both ends
    counts twice. `X` is an array, a frame, a memory map or a sparse matrix. The cost is one sort
    for each column.
    """
    rows = as_rows(X, n_jobs)
    if not isinstance(rows, LocalRows):
        raise ValueError(
            "feature_modularity sorts whole columns, which a Dask table does not hold. "
            "Pass a sample of its rows, or compute a few columns at a time."
        )
    names = [str(name) for name in X.columns] if hasattr(X, "columns") else None
    refuse_columns(~np.isfinite(summarise_columns(rows).mean), names)
    if np.shape(labels) != (rows.n_rows,):
        raise ValueError(
            f"labels must have one value for each of the {rows.n_rows} rows of X; "
            f"got shape {np.shape(labels)}."
        )
    codes = pd.factorize(np.asarray(labels))[0]
    if codes.min() < 0:
        raise ValueError("labels holds missing values. Drop those rows, or give them a label.")
    return modularities(rows.matrix, codes[None], rows.n_threads)[0]


def modularities(matrix: Block, runs: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """Give Q for each run (a row of labels from 0) and column. One sort serves all runs."""
    runs = np.ascontiguousarray(runs, dtype=np.intp)
    sizes = [np.bincount(labels) for labels in runs]
    all_sizes = np.zeros((len(runs), max(map(len, sizes))), np.intp)
    for padded, counts in zip(all_sizes, sizes, strict=True):
        padded[: len(counts)] = counts

    def rate(columns: SortedColumns) -> np.ndarray:
        found = np.empty((len(runs), len(columns.starts) - 1))
        room = np.diff(columns.starts).max() + 2 * all_sizes.shape[1] + 2
        whole, real = np.empty((5, room), np.intp), np.empty((2, room))
        _rate_columns(*columns, runs, all_sizes, whole, real, found)
        return found

    return np.hstack(each_sorted(rate, matrix, n_threads))


@compiled
def _rate_columns(
    values: Any, rows: Any, starts: Any, runs: Any, sizes: Any, whole: Any, real: Any, found: Any
) -> None:
    n_rows = runs.shape[1]
    level_of, below, members, counts, heads = whole[0], whole[1], whole[2], whole[3], whole[4]
    levels, received = real[0], real[1]
    for j in range(len(starts) - 1):
        stored, owners = values[starts[j] : starts[j + 1]], rows[starts[j] : starts[j + 1]]
        n_levels, zeros = _find_levels(stored, n_rows, levels, level_of, below)
        column = (levels[:n_levels], level_of, below, zeros)
        for run in range(len(runs)):
            _list_members(owners, runs[run], sizes[run], level_of, zeros, members, counts, heads)
            found[run, j] = _modularity(column, sizes[run], members, counts, heads, received)


@compiled
def _find_levels(stored: Any, n_rows: int, levels: Any, level_of: Any, below: Any) -> Any:
    """Find the distinct values, each stored cell's level, and how many rows lie below each level.

    Gives the number of levels, and the unstored zeros' (first position, count, level).
    """
    n_zeros, first_zero, zero_level = n_rows - len(stored), n_rows, 0
    n_levels, position = 0, 0
    for at in range(len(stored) + 1):
        if n_zeros > 0 and first_zero == n_rows and (at == len(stored) or stored[at] > 0):
            first_zero, zero_level = at, n_levels
            levels[n_levels], below[n_levels] = 0.0, position
            n_levels += 1
            position += n_zeros
        if at < len(stored):
            if n_levels == 0 or stored[at] != levels[n_levels - 1]:
                levels[n_levels], below[n_levels] = stored[at], position
                n_levels += 1
            level_of[at] = n_levels - 1
            position += 1
    below[n_levels] = n_rows
    return n_levels, (first_zero, n_zeros, zero_level)


@compiled
def _list_members(
    owners: Any,
    labels: Any,
    sizes: Any,
    level_of: Any,
    zeros: Any,
    members: Any,
    counts: Any,
    heads: Any,
) -> None:
    """List each cluster's levels in order, up to `heads[cluster]`, with its rows on each."""
    first_zero, n_zeros, zero_level = zeros
    n_clusters = len(sizes)
    unstored = heads[n_clusters:]
    for cluster in range(n_clusters):
        unstored[cluster] = sizes[cluster]
    if n_zeros > 0:
        for row in owners:
            unstored[labels[row]] -= 1
    start = 0
    for cluster in range(n_clusters):
        heads[cluster] = start
        start += sizes[cluster] - unstored[cluster] + 1 if n_zeros > 0 else sizes[cluster]
    for at in range(len(owners) + 1):
        if at == first_zero and n_zeros > 0:
            for cluster in range(n_clusters):
                members[heads[cluster]], counts[heads[cluster]] = zero_level, unstored[cluster]
                heads[cluster] += 1
        if at < len(owners):
            cluster = labels[owners[at]]
            members[heads[cluster]], counts[heads[cluster]] = level_of[at], 1
            heads[cluster] += 1


@compiled
def _modularity(
    column: Any, sizes: Any, members: Any, counts: Any, heads: Any, received: Any
) -> float:
    n_levels = len(column[0])
    for level in range(n_levels + 1):
        received[level] = 0
    inside, n_links, start = 0.0, 0.0, 0
    for cluster in range(len(sizes)):
        span, start = slice(start, heads[cluster]), heads[cluster]
        n_links += sizes[cluster] * (sizes[cluster] - 1.0)
        if sizes[cluster] > 1:
            inside += _link(column, sizes[cluster], members[span], counts[span], received)
    if n_links == 0:
        return 0.0
    for level in range(n_levels):
        received[level + 1] += received[level]
    expected, start = 0.0, 0
    for cluster in range(len(sizes)):
        size = sizes[cluster]
        degree = size * (size - 1.0)
        for at in range(start, heads[cluster]):
            degree += counts[at] * received[members[at]]
            if size > 1:  # `received` counts each row as its own neighbour
                degree -= counts[at] * _own_share(column, size, members[at])
        start = heads[cluster]
        expected += (degree / (2 * n_links)) ** 2
    return inside / n_links - expected


@compiled
def _link(column: Any, size: int, members: Any, counts: Any, received: Any) -> float:
    """Count one cluster's links to itself, and add its links to the differences in `received`."""
    below = column[2]
    inside, start, at = 0.0, 0, 0
    outer_low = inner_low = inner_high = outer_high = (0, 0)
    while at < len(members):
        level, count = members[at], 0
        while at < len(members) and members[at] == level:
            count += counts[at]
            at += 1
        if below[level + 1] - below[level] >= size:  # all neighbours are ties
            share = _own_share(column, size, level)
            inside += count * (count - 1) * share
            received[level] += count * share
            received[level + 1] -= count * share
            continue
        start = _window_start(column, size, level, start)
        first, near, far, last = _window_levels(column, size, level, start)
        n_inner = below[far] - below[near]
        share = (size - n_inner) / (below[last] - below[first] - n_inner)
        outer_low = _advance(outer_low, first, members, counts)
        inner_low = _advance(inner_low, near, members, counts)
        inner_high = _advance(inner_high, far, members, counts)
        outer_high = _advance(outer_high, last, members, counts)
        own_outer, own_inner = outer_high[1] - outer_low[1], inner_high[1] - inner_low[1]
        inside += count * (share * own_outer + (1 - share) * own_inner - 1)
        received[first] += count * share
        received[near] += count * (1 - share)
        received[far] -= count * (1 - share)
        received[last] -= count * share
    return inside


@compiled
def _own_share(column: Any, size: int, level: int) -> float:
    """Give the share of a link that a row makes to each other row of its own level."""
    n_tied = column[2][level + 1] - column[2][level]
    return 1.0 if n_tied <= size else (size - 1) / (n_tied - 1)


@compiled
def _level_at(column: Any, position: int) -> int:
    first_zero, n_zeros, zero_level = column[3]
    if position < first_zero:
        return column[1][position]
    return zero_level if position < first_zero + n_zeros else column[1][position - n_zeros]


@compiled
def _window_start(column: Any, size: int, level: int, start: int) -> int:
    """Move a window of `size` rows on while the row it gains is nearer than the row it loses."""
    levels, value = column[0], column[0][level]
    last_start = column[2][len(levels)] - size
    step, growing = 1, True
    while step > 0:
        lost = start + step - 1
        if lost < last_start and (
            levels[_level_at(column, lost + size)] - value < value - levels[_level_at(column, lost)]
        ):
            start += step
        else:
            growing = False
        step = step * 2 if growing else step // 2
    return start


@compiled
def _window_levels(column: Any, size: int, level: int, start: int) -> Any:
    """Give the levels [first, last) that a row reaches, and [near, far) that it links in full."""
    levels, value = column[0], column[0][level]
    low, high = _level_at(column, start), _level_at(column, start + size - 1)
    left, right = value - levels[low], levels[high] - value
    if right >= left:
        return low, low + (left == right), high, high + 1
    ties_beyond = high + 1 < len(levels) and levels[high + 1] - value == left
    return low, low + 1, high + 1, high + 1 + ties_beyond


@compiled
def _advance(cursor: Any, level: int, members: Any, counts: Any) -> Any:
    """Move a (list position, rows passed) cursor past the members below `level`."""
    at, passed = cursor
    while at < len(members) and members[at] < level:
        passed += counts[at]
        at += 1
    return at, passed
