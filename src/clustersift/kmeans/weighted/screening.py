"""Before any weighted clustering: each column's scale, and how far it may steer."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, dense
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import affordable_rows, weighted_rows
from clustersift.kmeans.coreset import Coreset
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.relevance import MOST_PAIRED_COLUMNS, column_relevance
from clustersift.measures.scaling import Standardised
from clustersift.measures.wild import tame_space

SCREEN_ROWS, FEWEST_SCREEN_ROWS = 2000, 200
LEAST_RELEVANCE = 0.01


class Screen(NamedTuple):
    """Each column's unit, its relevance from 0 to 1, and whether it has just two values.

    The unit is the deviation without wild cells. For two values it is their distance, since a
    z-score would blow a rare category up until it made a cluster of its own.
    """

    unit: Array
    relevance: Array
    two_valued: Array


def screen_columns(sample: Coreset, columns: ColumnSummary, rng: np.random.Generator) -> Screen:
    """Judge the columns on a plain sample of the rows."""
    held = LocalRows(sample.points)
    size = affordable_rows(SCREEN_ROWS, held.n_columns, FEWEST_SCREEN_ROWS)
    rows = LocalRows(held.take(weighted_rows(sample.weights, size, rng)))
    space = tame_space(held, columns)
    table = Standardised.of(space.all_points(rows))
    if not table.scale.any():
        return Screen(columns.units, columns.varies * 1.0, columns.varies & False)
    tame = 1 / (space.scale * np.where(table.scale > 0, table.scale, 1e-9))
    # The sample's figure is rougher than the whole column's, so it needs a clear reason.
    unit = np.where(tame < columns.units / 2, tame, columns.units)
    two_valued = columns.varies & (rows.summarise(_count_between, columns.low, columns.high) == 0)
    unit = np.where(two_valued, columns.high - columns.low, unit)
    sources = np.arange(rows.n_columns)
    evidence, _ = column_relevance(table, np.ones(rows.n_rows), sources, rng, favour_modes=True)
    return Screen(unit, _with_doubt(evidence, rows.n_rows) * columns.varies, two_valued)


def _count_between(block: Block, low: Array, high: Array) -> Array:
    cells = dense(block)
    return np.count_nonzero((low < cells) & (cells < high), axis=0)


def _with_doubt(evidence: Array, n_rows: int) -> Array:
    """A column without evidence gets the benefit of the doubt if most others have some, or none."""
    # Components of few rows in many columns miss most of the real ones.
    blindness = len(evidence) / (len(evidence) + n_rows) * (len(evidence) > MOST_PAIRED_COLUMNS)
    floor = max(LEAST_RELEVANCE, evidence.mean() ** 3, (1 - evidence.max()) ** 2, blindness**2)
    relevance = evidence + (1 - evidence) * floor
    return relevance / relevance.max()
