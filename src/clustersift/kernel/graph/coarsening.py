"""Landmarks merged into a hundred or so cells, on which a kernel's eigenvectors are cheap.

Only firmly linked rows are merged, so the gaps and necks of the graph stay between cells.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from clustersift.engine.arrays import Array, Block
from clustersift.engine.compiling import compiled
from clustersift.kernel.graph.links import Links
from clustersift.measures.neighbours import NeighbourIndex


def merge_into_cells(links: Links, degrees: Array, n_cells: int) -> tuple[Array, Links]:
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


def bridges(middles: Block, is_joined: Array) -> tuple[Array, ...]:
    """Span a graph's pieces with a tree: give the cells at each bridge's ends, and its strength.

    Pieces then group by nearness and size. Bridges longer than the table's bulk is wide count as
    equal, or any stray row would outweigh a group.
    """
    n_pieces, pieces = connected_components(sparse.csr_array(is_joined), directed=False)
    if n_pieces == 1:
        return pieces[:0], pieces[:0], np.empty(0)
    squares = NeighbourIndex(middles).squares(middles)
    ranked = np.sort(squares, axis=1)
    bulk = ranked[:, len(squares) * 3 // 4].min() or 1.0
    usual = np.clip(np.sort(ranked[:, 1])[len(squares) // 2] / bulk, 1e-30, 2)
    # Only the shortest way between two pieces can be a bridge.
    first, second = np.nonzero(pieces[:, None] < pieces)
    lengths, gaps = squares[first, second] / bulk + 1e-30, np.full((n_pieces, n_pieces), np.inf)
    between = pieces[first], pieces[second]
    np.minimum.at(gaps, between, lengths)
    tree = minimum_spanning_tree(sparse.csr_array(np.nan_to_num(gaps, posinf=0))).toarray()
    chosen = np.flatnonzero(tree[between] == lengths)
    return first[chosen], second[chosen], usual / np.clip(lengths[chosen], usual, 2)


def _merged_links(links: Links, merged: Array, count: int) -> Links:
    room = min(len(links.targets), count**2)
    out = Links(np.empty(room), np.empty(room, np.int32), np.zeros(count + 1, np.int32))
    firsts, places = np.full((2, count), -1, np.int32)
    _add_links(*links, merged, firsts, np.empty(len(merged), np.int32), places, *out)
    return Links(out.strengths[: out.starts[-1]], out.targets[: out.starts[-1]], out.starts)


@compiled
def _find_mates(
    strengths: Array, targets: Array, starts: Array, per_degree: Array, mates: Array, holds: Array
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
def _add_links(
    strengths: Array,
    targets: Array,
    starts: Array,
    merged: Array,
    firsts: Array,
    nexts: Array,
    places: Array,
    new_strengths: Array,
    new_targets: Array,
    new_starts: Array,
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
def _join(joining: Array, mates: Array, merged: Array) -> int:
    """Unite nodes with their mates. Number the unions in `merged`, and count them.

    This runs dozens of times in a fit, and SciPy's `connected_components` would add a fifth to it.
    """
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
