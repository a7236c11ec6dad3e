"""The leading eigenvectors of a neighbour kernel, normalised by degree."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block
from clustersift.kernel.graph.coarsening import bridges, cell_means, merge_into_cells
from clustersift.kernel.graph.links import Links

BRIDGE_STRENGTH = 1e-4  # of a usual row's degree
SMOOTHING_STEPS = 4
SMOOTHING = 0.8


class Spectrum:
    """A kernel's `count` leading eigenvectors, found on about `n_cells` cells.

    `eigenvalues` are the normalised Laplacian's, ascending from 0. Each is about the share of
    links that leave the group which its eigenvector marks.
    """

    def __init__(self, links: Links, points: Block, count: int, n_cells: int) -> None:
        self.links, self.degrees = links, np.zeros(points.shape[0])
        _add_degrees(*links, self.degrees)
        self.cells, between = merge_into_cells(links, self.degrees, n_cells)
        bridge = BRIDGE_STRENGTH * np.median(self.degrees)
        kernel = _bridged_kernel(between, cell_means(points, self.cells), bridge)
        values, self.vectors = _leading(kernel, count)
        self.eigenvalues = np.full(
            count, np.inf
        )  # past the last cell, there is nothing left to split
        self.eigenvalues[: len(values)] = np.maximum(1 - values, 1e-14)

    def rough_labels(self, n_clusters: int) -> np.ndarray:
        """Label the landmarks quickly: the most nearly orthogonal cells stand for the clusters."""
        directions = unit_rows(self.vectors[:, :n_clusters])
        pivots = linalg.qr(directions.T, mode="r", pivoting=True, check_finite=False)[1]
        return (directions @ directions[pivots[:n_clusters]].T).argmax(axis=1)[self.cells]

    def embedding(self, width: int) -> np.ndarray:
        """Carry the first eigenvectors from the cells to the landmarks, as rows of unit length."""
        vectors = self.vectors[:, :width]
        vectors = vectors * np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(width)])
        vectors = vectors[self.cells]
        if len(vectors) > len(self.vectors):
            links = sparse.csr_array(tuple(self.links), (len(vectors), len(vectors)))
            shares = (SMOOTHING / self.degrees)[:, None]
            # Each step of the walk shrinks an eigenvector by its eigenvalue, which is undone.
            regrowth = 1 / (1 - SMOOTHING * np.minimum(self.eigenvalues[:width], 0.5))
            for _ in range(SMOOTHING_STEPS):
                walked = shares * (links @ vectors + links.T @ vectors)
                vectors = (walked + (1 - SMOOTHING) * vectors) * regrowth
        return unit_rows(vectors)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-300)[:, None]


def _bridged_kernel(links: Links, middles: Block, bridge: float) -> np.ndarray:
    cells = np.arange(middles.shape[0])
    kernel = np.zeros((len(cells), len(cells)))
    kernel[np.repeat(cells, np.diff(links.starts)), links.targets] = links.strengths
    parents, strengths = bridges(middles, kernel + kernel.T > bridge)
    kernel[cells, parents] += bridge * strengths
    return kernel + kernel.T


def _leading(kernel: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Give the largest eigenvalues of the random walk on a kernel, and their eigenvectors."""
    scales = kernel.sum(axis=1) ** -0.5
    kernel = kernel * np.outer(scales, scales)
    kernel[kernel < 1e-20] = 0  # products of such specks would slow the solver down
    wanted = (max(len(kernel) - count, 0), len(kernel) - 1)
    values, vectors = linalg.eigh(kernel, subset_by_index=wanted, driver="evx", check_finite=False)
    return values[::-1], vectors[:, ::-1] * scales[:, None]


@compiled
def _add_degrees(strengths: Any, targets: Any, starts: Any, degrees: Any) -> None:
    for node in range(len(degrees)):
        total = 0.0
        for at in range(starts[node], starts[node + 1]):
            total += strengths[np.uint32(at)]
            degrees[np.uint32(targets[np.uint32(at)])] += strengths[np.uint32(at)]
        degrees[node] += total
