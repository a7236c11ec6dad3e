"""Landmarks merged into a few hundred cells, on which a kernel's eigenvectors are cheap.

Only strongly linked rows are merged, so the gaps and necks of the graph stay between cells.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from clustersift.engine.rows import Block, dense
from clustersift.kernel.landmarks import squared_distances, squared_lengths

BRIDGE_STRENGTH = 1e-3


class Cells(NamedTuple):
    """Each landmark's cell, each cell's count of landmarks, and faint links that join all cells."""

    of_row: np.ndarray
    sizes: np.ndarray
    bridges: sparse.coo_array

    def means(self, values: Block) -> Block:
        """Average the landmarks' values in each cell."""
        return _means(self.of_row, self.sizes, values)


def merge_into_cells(points: Block, links: sparse.csr_array, n_cells: int) -> Cells:
    """Merge the rows along their links until about `n_cells` are left."""
    links = (links + links.T).tocsr()
    of_row, sizes = np.arange(points.shape[0]), np.ones(points.shape[0])
    while len(sizes) > 1.1 * n_cells:
        sources = np.repeat(np.arange(len(sizes)), np.diff(links.indptr))
        count, merged = _merge_once(links, sources, sizes, n_cells)
        if count == len(sizes):
            break
        links = sparse.csr_array((links.data, (merged[sources], merged[links.indices])))
        of_row, sizes = merged[of_row], np.bincount(merged, sizes)
    return Cells(of_row, sizes, _bridges(_means(of_row, sizes, points)))


def _merge_once(
    links: sparse.csr_array, sources: np.ndarray, sizes: np.ndarray, n_cells: int
) -> tuple[int, np.ndarray]:
    """Let the most firmly held cells, half at most, each join their best neighbour."""
    count, targets = len(sizes), links.indices
    # The energy of telling two cells apart: where it is high, no leading eigenvector does so.
    holds = links.data * (1 / sizes[sources] + 1 / sizes[targets]) * (sources != targets)
    firmest = np.maximum.reduceat(holds, links.indptr[:-1])
    best = np.flatnonzero(holds == firmest[sources])
    mates = np.arange(count)
    mates[sources[best]] = targets[best]
    staying = np.argsort(-firmest, kind="stable")[min(count // 2, (count - n_cells) * 3 // 2) :]
    mates[staying] = staying
    joins = sparse.csr_array((np.ones(count), mates, np.arange(count + 1)), (count, count))
    return connected_components(joins, directed=False)


def _means(of_row: np.ndarray, sizes: np.ndarray, values: Block) -> Block:
    starts = np.arange(len(of_row) + 1)
    return sparse.csc_array((1 / sizes[of_row], of_row, starts)).tocsr() @ values


def _bridges(middles: Block) -> sparse.coo_array:
    """Link the cells along a spanning tree, so that a graph's pieces group by nearness and size.

    Bridges longer than the table's bulk is wide count as equal, or any stray row would be a group.
    """
    lengths = squared_lengths(middles)
    squares = squared_distances(dense(middles @ middles.T), lengths, lengths)
    tree = minimum_spanning_tree(sparse.csr_array(np.triu(squares + 1e-300, 1))).tocoo()
    usual = np.median(tree.data)
    widest = max(np.quantile(squares, 0.75), usual)
    tree.data = BRIDGE_STRENGTH * usual / np.clip(tree.data, usual, widest)
    return tree
