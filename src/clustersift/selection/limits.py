"""How far out a cell may lie before a search pulls it in."""

import numpy as np

from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.scaling import Space
from clustersift.measures.wild import range_space, spared, tame_limits, tame_space
from clustersift.selection.ridge.terms import take_columns

REACH = 3.0  # standard deviations
FEWEST_ROWS = 100


def search_space(rows: Rows, columns: ColumnSummary) -> Space:
    """Pull in wild cells and, where columns outnumber rows, long tails too.

    Among so many columns, some always have their few large cells in the right rows by chance.
    """
    if rows.n_rows >= rows.n_columns:
        return tame_space(rows, columns)
    reach = REACH * columns.deviation
    limits = np.clip([columns.mean - reach, columns.mean + reach], columns.low, columns.high)
    farthest = np.maximum(columns.high - columns.mean, columns.mean - columns.low)
    # A wild cell inflates the deviation, so those columns need a look at their other cells.
    least_share = 0.9 / max(int(spared(np.array(rows.n_rows))), 1)  # of the variance, in that cell
    swamped = np.flatnonzero(farthest > np.sqrt(least_share * rows.n_rows) * columns.units)
    if len(swamped):
        size = affordable_rows(rows.n_rows, rows.n_columns, FEWEST_ROWS)
        sample = rows.held(uniform_rows(rows.n_rows, size))
        tame = tame_limits(LocalRows(take_columns(sample.matrix, swamped), rows.n_threads))
        limits[:, swamped] = np.clip(tame, *limits[:, swamped])
    return range_space(limits, columns, rows.is_sparse)
