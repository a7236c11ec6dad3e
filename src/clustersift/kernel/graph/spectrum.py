"""The leading eigenvectors of a neighbour kernel, normalised by degree."""

import numpy as np
from scipy import linalg, sparse

from clustersift.engine.arrays import Array, Block, label_means, unit_rows
from clustersift.kernel.graph.coarsening import bridges, merge_into_cells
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
        self.links = sparse.csr_array(tuple(links), (points.shape[0], points.shape[0]))
        ones = np.ones(points.shape[0])
        self.degrees = self.links @ ones + ones @ self.links
        self.cells, between = merge_into_cells(links, self.degrees, n_cells)
        bridge = BRIDGE_STRENGTH * np.median(self.degrees)
        kernel = _bridged_kernel(between, label_means(points, self.cells), bridge)
        values, self.vectors = _leading(kernel, count)
        # Past the last cell, there is nothing left to split.
        self.eigenvalues = np.full(count, np.inf)
        self.eigenvalues[: len(values)] = np.maximum(1 - values, 1e-14)

    def rough_labels(self, n_clusters: int) -> Array:
        """Label the landmarks quickly: the most nearly orthogonal cells stand for the clusters."""
        directions = unit_rows(self.vectors[:, :n_clusters])
        pivots = linalg.qr(directions.T, mode="r", pivoting=True, check_finite=False)[1]
        return (directions @ directions[pivots[:n_clusters]].T).argmax(axis=1)[self.cells]

    def embedding(self, width: int) -> Array:
        """Carry the first eigenvectors from the cells to the landmarks, as rows of unit length."""
        vectors = self.vectors[:, :width]
        vectors = vectors * np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(width)])
        vectors = vectors[self.cells]
        if len(vectors) > len(self.vectors):
            shares = (SMOOTHING / self.degrees)[:, None]
            # Each step of the walk shrinks an eigenvector by its eigenvalue, which is undone.
            regrowth = 1 / (1 - SMOOTHING * np.minimum(self.eigenvalues[:width], 0.5))
            for _ in range(SMOOTHING_STEPS):
                walked = shares * (self.links @ vectors + self.links.T @ vectors)
                vectors = (walked + (1 - SMOOTHING) * vectors) * regrowth
        return unit_rows(vectors)


def _bridged_kernel(links: Links, middles: Block, bridge: float) -> Array:
    cells = np.arange(middles.shape[0])
    kernel = np.zeros((len(cells), len(cells)))
    kernel[np.repeat(cells, np.diff(links.starts)), links.targets] = links.strengths
    first, second, strengths = bridges(middles, kernel + kernel.T > bridge)
    kernel[first, second] += bridge * strengths
    return kernel + kernel.T


def _leading(kernel: Array, count: int) -> tuple[Array, Array]:
    """Give the largest eigenvalues of the random walk on a kernel, and their eigenvectors."""
    scales = kernel.sum(axis=1) ** -0.5
    kernel = kernel * np.outer(scales, scales)
    kernel[kernel < 1e-20] = 0  # products of such specks would slow the solver down
    wanted = (max(len(kernel) - count, 0), len(kernel) - 1)
    values, vectors = linalg.eigh(kernel, subset_by_index=wanted, driver="evx", check_finite=False)
    return values[::-1], vectors[:, ::-1] * scales[:, None]
