"""Before any weighted clustering: each column's scale, and how far it may steer."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.columns import ColumnSummary
from clustersift.engine.rows import Block, dense, even_spans
from clustersift.kmeans.coreset import Coreset
from clustersift.measures.dependence import MOST_PAIRED_COLUMNS, dependence, has_modes, standardised

SCREEN_ROWS, FEWEST_SCREEN_ROWS, SCREEN_CELLS = 2000, 200, 2**24
STRIP_CELLS = 2**20
# A cell is wild when it lies this many times farther out than all but 1% of its column.
WILD = 200
LEAST_RELEVANCE = 0.01


class Screen(NamedTuple):
    """Each column's unit, its relevance from 0 to 1, and whether it has just two values.

    The unit is the deviation without wild cells. For two values it is their distance, since a
    z-score would blow a rare category up until it made a cluster of its own.
    """

    unit: np.ndarray
    relevance: np.ndarray
    two_valued: np.ndarray


def screen_columns(
    sample: Coreset, origin: np.ndarray, columns: ColumnSummary, rng: np.random.Generator
) -> Screen:
    """Judge the columns on a plain sample of the rows, a strip of columns at a time."""
    rows = _plain_rows(sample, rng)
    n_rows, n_columns = rows.shape
    deviation = np.where(columns.varies, columns.deviation, 1.0)
    values, modal = np.empty(rows.shape, np.float32), np.empty(n_columns, bool)
    two_valued = columns.varies
    for strip in even_spans(n_columns, max(STRIP_CELLS // n_rows, 1)):
        cells = dense(rows[:, strip])
        extreme = (cells == columns.low[strip]) | (cells == columns.high[strip])
        two_valued[strip] &= extreme.all(axis=0)
        scores = (cells - origin[strip]) / deviation[strip]
        tame = _tame_share(scores)
        deviation[strip] *= tame
        values[:, strip] = np.arcsinh(scores / tame)
        modal[strip] = has_modes(np.sort(np.clip(scores.T / tame[:, None], -1e9, 1e9), axis=1))
    evidence, bulk = dependence(standardised(values, 1e-6), two_valued, rng)
    unit = np.where(two_valued, columns.high - columns.low, deviation)
    return Screen(unit, _relevance(evidence, bulk, modal, n_rows) * columns.varies, two_valued)


def _plain_rows(sample: Coreset, rng: np.random.Generator) -> Block:
    """Undo the sample's taste for remote rows, which would make columns seem to depend."""
    n_columns = sample.points.shape[1]
    count = min(SCREEN_ROWS, max(SCREEN_CELLS // n_columns, FEWEST_SCREEN_ROWS))
    chosen = np.flatnonzero(sample.weights)
    if len(chosen) > count:
        waits = rng.standard_exponential(len(chosen)) / sample.weights[chosen]
        chosen = chosen[np.sort(np.argpartition(waits, count)[:count])]
    rows = sample.points[chosen]
    return rows.tocsc() if sparse.issparse(rows) else rows


def _tame_share(scores: np.ndarray) -> np.ndarray:
    """Give the share of each column's deviation that is left without wild cells, or 1."""
    sizes = np.abs(scores)
    rank = max(len(sizes) - 2 - len(sizes) // 100, 0)
    tame = sizes <= WILD * np.sort(sizes.T, axis=1)[:, rank]
    share = np.std(scores, axis=0, where=tame)
    # The sample's figure is rougher than the whole column's, so it needs a clear reason.
    return np.where((share > 1e-90) & (share < 0.5), share, 1.0)


def _relevance(
    evidence: np.ndarray, bulk: np.ndarray, modal: np.ndarray, n_rows: int
) -> np.ndarray:
    """Favour dependent columns. Modes in a lone column count only when those show none.

    A shuffled copy of a real column has its modes too, so modes alone are the weaker evidence.
    """
    dependent, blindness = evidence > 0.5, 0.0
    if modal.any() and not (modal & dependent).any():
        evidence = np.where(modal, 1.0, evidence / np.maximum(bulk, 2))
    elif len(evidence) > MOST_PAIRED_COLUMNS:
        # Components of few rows in many columns miss most of the real ones.
        blindness = len(evidence) / (len(evidence) + n_rows)
    # A column without evidence gets the benefit of the doubt if most others have some, or none has.
    floor = max(LEAST_RELEVANCE, evidence.mean() ** 3, (1 - evidence.max()) ** 2, blindness**2)
    relevance = evidence + (1 - evidence) * floor
    return relevance / relevance.max()
