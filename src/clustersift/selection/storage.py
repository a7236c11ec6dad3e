"""Dense tables that are cheaper to search as sparse ones, such as z-scores of word counts."""

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, stack
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import uniform_rows
from clustersift.measures.moments import ColumnSummary

FEWEST_CELLS, PILOT_ROWS = 2**20, 32
MOST_FILLED = 0.05  # the share of cells above their column's lowest value


def cheapest_form(rows: Rows, columns: ColumnSummary) -> tuple[Rows, ColumnSummary]:
    """Measure each column from its lowest value, if that leaves nearly all cells 0.

    The default searches do not depend on a column's origin.
    """
    if not isinstance(rows, LocalRows) or rows.is_sparse or not rows.in_memory:
        return rows, columns
    low = columns.low
    if rows.matrix.size < FEWEST_CELLS:
        return rows, columns
    if np.mean(rows.take(uniform_rows(rows.n_rows, PILOT_ROWS)) != low) > MOST_FILLED:
        return rows, columns
    matrix = stack(list(rows.each_block(_above, low)))
    shifted = columns._replace(mean=columns.mean - low, low=low - low, high=columns.high - low)
    return LocalRows(matrix, rows.n_threads), shifted


def _above(block: Array, low: Array) -> sparse.csr_array:
    cells = np.flatnonzero(block != low.astype(block.dtype))
    starts = np.searchsorted(cells, np.arange(len(block) + 1) * len(low)).astype(np.int32)
    places = (cells % len(low)).astype(np.int32)
    return sparse.csr_array((block.ravel()[cells] - low[places], places, starts), block.shape)
