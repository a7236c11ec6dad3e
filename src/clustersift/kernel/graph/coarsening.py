"""Landmarks merged into a hundred or so cells, on which a kernel's eigenvectors are cheap.

Only firmly linked rows are merged, so the gaps and necks of the graph stay between cells.
"""

from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block, dense
from clustersift.kernel.graph.links import Links
from clustersift.kernel.landmarks import squared_distances


def merge_into_cells(links: Links, degrees: np.ndarray, n_cells: int) -> tuple[np.ndarray, Links]:
    """Merge nodes until about `n_cells` are left. Give each node's cell, and the cells' links."""
    cells = np.arange(len(degrees), dtype=np.int32)
    while (count := len(degrees)) > 1.1 * n_cells:
        mates, holds = np.empty(count, np.int32), np.empty(count, np.float32)
        _find_mates(*links, 1 / degrees, mates, holds)
        n_joining = min(count // 2, (count - n_cells) * 3 // 2)
        bar = np.partition(holds, -n_joining)[-n_joining]
        merged = np.arange(count, dtype=np.int32)
        n_left = _join(np.flatnonzero(holds >= bar)[:n_joining], mates, merged)
        if n_left == count:  # every cell is a piece of its own
            break
        links = _merged_links(links, merged, n_left)
        cells, degrees = merged[cells], np.bincount(merged, degrees)
    return cells, links


def cell_means(values: Block, cells: np.ndarray) -> Block:
    """Average the landmarks' values in each cell."""
    sizes = np.bincount(cells)
    starts = np.arange(len(cells) + 1, dtype=np.int32)
    shares = sparse.csc_array((1 / sizes[cells], cells, starts), (len(sizes), len(cells)))
    return (shares.tocsr() if sparse.issparse(values) else shares) @ values


def bridges(middles: Block, is_joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Span the cells with a tree: give each one's parent and a strength of at most 1.

    Cells that `is_joined` marks as linked already need no bridge, so bridges join a graph's pieces,
    which then group by nearness and size. Bridges longer than the table's bulk is wide count as
    equal, or any stray row would outweigh a group.
    """
    products = dense(middles @ middles.T)
    lengths = products.diagonal().copy()
    squares = squared_distances(products, lengths, lengths)
    ranked = np.sort(squares, axis=1)
    bulk = ranked[:, len(squares) * 3 // 4].min() or 1.0
    squares = np.clip(squares / bulk, 1e-30, 1e30).astype(np.float32, order="C")
    usual = np.clip(np.sort(ranked[:, 1])[len(squares) // 2] / bulk, 1e-30, 2)
    squares[is_joined] = 0
    parents, spans = np.zeros(len(squares), np.int32), squares[0].copy()
    _span(squares, np.zeros(len(squares), np.bool_), parents, spans)
    spans[0] = 0  # the root
    return parents, (spans > 0) * usual / np.clip(spans.astype(np.float64), usual, 2)


def _merged_links(links: Links, merged: np.ndarray, count: int) -> Links:
    room = min(len(links.targets), count**2)
    out = Links(np.empty(room), np.empty(room, np.int32), np.zeros(count + 1, np.int32))
    firsts, places = np.full((2, count), -1, np.int32)
    _add_links(*links, merged, firsts, np.empty(len(merged), np.int32), places, *out)
    return Links(out.strengths[: out.starts[-1]], out.targets[: out.starts[-1]], out.starts)


@compiled
def _find_mates(
    strengths: Any, targets: Any, starts: Any, per_degree: Any, mates: Any, holds: Any
) -> None:
    """A hold is the energy of telling two nodes apart: if high, no leading eigenvector does so."""
    for node in range(len(mates)):
        mate, firmest = np.int64(node), 0.0
        for at in range(starts[node], starts[node + 1]):
            other = np.uint32(targets[np.uint32(at)])
            hold = strengths[np.uint32(at)] * (per_degree[node] + per_degree[other])
            if hold > firmest * (1 + 1e-9) and other != node:
                mate, firmest = np.int64(other), hold
        mates[node], holds[node] = mate, firmest


@compiled
def _join(joining: Any, mates: Any, merged: Any) -> int:
    """Unite nodes with their mates. Number the unions in `merged`, and count them."""
    for node in joining:
        first, second = node, np.int64(mates[node])
        while merged[first] != first:
            first = merged[first]
        while merged[second] != second:
            second = merged[second]
        merged[max(first, second)] = min(first, second)
    count = 0
    for node in range(len(merged)):
        if merged[node] == node:
            merged[node] = count
            count += 1
        else:
            merged[node] = merged[merged[node]]  # a lower node, which has its number already
    return count


@compiled
def _add_links(
    strengths: Any,
    targets: Any,
    starts: Any,
    merged: Any,
    firsts: Any,
    nexts: Any,
    places: Any,
    new_strengths: Any,
    new_targets: Any,
    new_starts: Any,
) -> None:
    """Add up the links of each union's nodes, which `firsts` and `nexts` chain together."""
    for node in range(len(merged)):
        nexts[node], firsts[merged[node]] = firsts[merged[node]], node
    filled = 0
    for union in range(len(firsts)):
        node, start = firsts[union], filled
        while node >= 0:
            for at in range(starts[node], starts[node + 1]):
                other = np.uint32(merged[np.uint32(targets[np.uint32(at)])])
                if places[other] < start:
                    places[other], new_targets[filled], new_strengths[filled] = filled, other, 0.0
                    filled += 1
                new_strengths[np.uint32(places[other])] += strengths[np.uint32(at)]
            node = nexts[node]
        new_starts[union + 1] = filled


@compiled
def _span(squares: Any, reached: Any, parents: Any, spans: Any) -> None:
    """Prim's algorithm from cell 0, whose squared distances `spans` holds at first."""
    newest = 0
    for _ in range(len(squares) - 1):
        reached[newest] = True
        nearest, least = 0, np.inf
        for cell in range(len(squares)):
            if not reached[cell]:
                if squares[newest, cell] < spans[cell]:
                    spans[cell], parents[cell] = squares[newest, cell], newest
                if spans[cell] < least:
                    nearest, least = cell, spans[cell]
        newest = nearest
