"""Principal components of scaled columns, which are centred only in the arithmetic."""

import numpy as np

from clustersift.engine.arrays import Array, Block
from clustersift.measures.scaling import Standardised

EXACT_UP_TO = 128  # rows or columns
SPARE_COMPONENTS = 8
FEWEST_SWEEPS, MOST_SWEEPS = 2, 8
SWEEP_CELLS = 2**22  # small tables get more sweeps, up to this many cells in all


def principal_axes(
    table: Standardised,
    count: int,
    rng: np.random.Generator,
    weights: Array | None = None,
    fewest_sweeps: int = FEWEST_SWEEPS,
) -> tuple[Array, Array]:
    """Give at most `count` leading axes, as columns of unit length, and their variances."""
    n_rows, n_columns = table.columns.shape
    shares = (np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum())[:, None]
    roots = np.sqrt(shares)
    if n_columns <= EXACT_UP_TO:
        whole = table.pick(np.arange(n_columns)) * roots
        return _leading(whole.T @ whole, count, 1e-8)
    if n_rows <= EXACT_UP_TO:
        spanning = table.inner(np.diag(roots[:, 0]))
    else:
        # The start is random over rows, so the columns' order and signs change nothing.
        spanning = table.inner(roots * rng.standard_normal((n_rows, count + SPARE_COMPONENTS)))
        for _ in range(max(min(SWEEP_CELLS // (n_rows * n_columns), MOST_SWEEPS), fewest_sweeps)):
            spanning = table.inner(roots * _orthonormal(roots * table.times(spanning)))
    mixes, variances = _leading(spanning.T @ spanning, count, 1e-5)
    return spanning @ (mixes / np.sqrt(variances)).astype(spanning.dtype), variances


def axes_of_rows(rows: Block, weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Give the leading axes of weighted rows as they are. Equal rows get one, of zeros."""
    mean = (weights / weights.sum()) @ rows
    axes, _ = principal_axes(Standardised(rows, mean, np.ones(len(mean))), count, rng, weights)
    return axes if axes.size else np.zeros((len(mean), 1))


def _leading(gram: Array, count: int, rounding: float) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(gram.astype(np.float64))
    kept = np.flatnonzero(values > rounding * values.max(initial=0))[::-1][:count]
    return vectors[:, kept], values[kept]


def _orthonormal(vectors: Array) -> Array:
    mixes, squares = _leading(vectors.T @ vectors, vectors.shape[1], 1e-11)
    return vectors @ (mixes / np.sqrt(squares))
