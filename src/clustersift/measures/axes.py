"""Principal components of scaled columns, which are centred only in the arithmetic."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.rows import Block, dense

EXACT_UP_TO = 128  # rows or columns
SPARE_COMPONENTS = 8
FEWEST_SWEEPS, MOST_SWEEPS = 2, 8
SWEEP_CELLS = 2**22  # small tables get more sweeps, up to this many cells in all


class Standardised(NamedTuple):
    """Stands for the matrix `(columns - mean) * scale`."""

    columns: Block
    mean: np.ndarray
    scale: np.ndarray

    def pick(self, numbers: np.ndarray | list[int]) -> np.ndarray:
        """Give a few of its columns."""
        return (dense(self.columns[:, numbers]) - self.mean[numbers]) * self.scale[numbers]

    def times(self, loadings: np.ndarray) -> np.ndarray:
        """Combine the columns."""
        factors = np.multiply(loadings, self.scale[:, None], dtype=self.columns.dtype)
        return self.columns @ factors - self.mean.astype(factors.dtype) @ factors

    def inner(self, vectors: np.ndarray) -> np.ndarray:
        """Give each column's inner product with each vector."""
        centred = (vectors - vectors.mean(axis=0)).astype(self.columns.dtype)
        products = (centred.T @ self.columns).T
        products *= self.scale.astype(products.dtype)[:, None]
        return products


def principal_axes(
    table: Standardised, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give at most `count` leading axes, as columns of unit length, and their variances."""
    n_rows, n_columns = table.columns.shape
    if n_columns <= EXACT_UP_TO:
        whole = table.pick(np.arange(n_columns))
        squares, axes = _leading(whole.T @ whole, count)
        return axes, squares / n_rows
    if n_rows <= EXACT_UP_TO:
        spanning = table.inner(np.eye(n_rows))
    else:
        # The start is random over rows, so the columns' order and signs change nothing.
        spanning = table.inner(rng.standard_normal((n_rows, count + SPARE_COMPONENTS)))
        for _ in range(np.clip(SWEEP_CELLS // (n_rows * n_columns), FEWEST_SWEEPS, MOST_SWEEPS)):
            spanning = table.inner(_orthonormal(table.times(spanning)))
    squares, mixes = _leading(spanning.T @ spanning, count)
    return spanning @ (mixes / np.sqrt(squares)).astype(spanning.dtype), squares / n_rows


def _leading(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1][:count]
    return values[kept], vectors[:, kept]


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    squares, mixes = np.linalg.eigh(vectors.T @ vectors)
    kept = squares > 1e-11 * squares[-1]
    return vectors @ (mixes[:, kept] / np.sqrt(squares[kept]))
