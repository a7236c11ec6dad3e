"""The leading eigenvectors of a neighbour kernel, normalised by degree."""

from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from clustersift.kernel.cells import Cells

SMOOTHING_STEPS = 4
SMOOTHING = 0.8


class Spectrum:
    """A kernel's `count` leading eigenvectors, found on the cells.

    `leaks` are one minus the eigenvalues, ascending from 0. Each is about the share of links that
    leave the group which its eigenvector marks.
    """

    def __init__(self, links: sparse.csr_array, cells: Cells, count: int) -> None:
        self.links, self.cells = links, cells
        n_cells = len(cells.sizes)
        pairs = np.repeat(cells.of_row * n_cells, np.diff(links.indptr))
        pairs += cells.of_row[links.indices]
        kernel = np.bincount(pairs, links.data, n_cells**2).reshape(n_cells, n_cells)
        kernel[cells.bridges.coords] += cells.bridges.data * np.median(self.degrees)
        kernel = kernel + kernel.T
        scales = kernel.sum(axis=1) ** -0.5
        values, vectors = linalg.eigh(
            kernel * scales * scales[:, None],
            subset_by_index=(n_cells - min(count, n_cells), n_cells - 1),
            driver="evx",
            check_finite=False,
        )
        self.leaks = np.maximum(1 - values[::-1], 1e-14)
        self.vectors = vectors[:, ::-1] * scales[:, None]

    @cached_property
    def degrees(self) -> np.ndarray:
        """The total strength of each landmark's links."""
        return self.links.sum(axis=0) + self.links.sum(axis=1)

    def group_sizes(self, n_clusters: int) -> np.ndarray:
        """Estimate how many landmarks each of so many clusters would have."""
        directions = unit_rows(self.vectors[:, :n_clusters])
        # The most nearly orthogonal cells stand for the clusters.
        pivots = linalg.qr(directions.T, mode="r", pivoting=True, check_finite=False)[1]
        labels = (directions @ directions[pivots[:n_clusters]].T).argmax(axis=1)
        return np.bincount(labels, self.cells.sizes, n_clusters)

    def embedding(self, width: int) -> np.ndarray:
        """Carry the first eigenvectors from the cells to the landmarks, as rows of unit length."""
        vectors = self.vectors[:, :width]
        vectors = vectors * np.sign(vectors[abs(vectors).argmax(axis=0), np.arange(width)])
        vectors = vectors[self.cells.of_row]
        # Each step of the walk shrinks an eigenvector by its eigenvalue, which is undone.
        regrowth = 1 / (1 - SMOOTHING * np.minimum(self.leaks[:width], 0.5))
        shares = (SMOOTHING / self.degrees)[:, None]
        for _ in range(SMOOTHING_STEPS if len(vectors) > len(self.vectors) else 0):
            walked = shares * (self.links @ vectors + self.links.T @ vectors)
            vectors = (walked + (1 - SMOOTHING) * vectors) * regrowth
        return unit_rows(vectors)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-300)[:, None]
