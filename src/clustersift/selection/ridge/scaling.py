"""Columns as the default search sees them: wild cells pulled in, in units of their own range."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.columns import ColumnSummary
from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block, LocalRows, Rows, dense

WILD = 4.0  # standard deviations from the mean
FENCE = 0.25  # how far past the tame cells a wild one ends, as a share of their range
SWAMPING = 3.0  # times the range of the tame cells
DECILE_ROWS = 256


@dataclass(frozen=True)
class Scaling:
    """A cell becomes `(clip(cell, low, high) - origin) * factor`."""

    low: np.ndarray
    high: np.ndarray
    origin: np.ndarray
    factor: np.ndarray

    def apply(self, block: Block) -> Block:
        """Scale a block. A sparse one is shifted so that its zeros stay zero."""
        if isinstance(block, np.ndarray):
            scaled = np.empty(block.shape, np.float32)
            _scale_into(block, scaled, self)
            return scaled
        values = np.empty(len(block.data))
        _scale_stored(block.data, block.indices, self.low, self.high, self.factor, values)
        return sparse.csr_array((values, block.indices, block.indptr), shape=block.shape)

    def apply_to_all(self, rows: LocalRows) -> Block:
        """Scale rows that fit in memory."""
        if rows.is_sparse:
            return self.apply(rows.matrix)
        scaled = np.empty(rows.matrix.shape, np.float32)
        rows.summarise(_scale_into, self, aligned=[scaled])
        return scaled


def tame_scaling(rows: Rows, columns: ColumnSummary) -> Scaling:
    """Find limits that stop a few wild cells from hiding the rest of a column, in one pass."""
    low, high = columns.low, columns.high
    # Among n rows no cell lies beyond sqrt(n - 1) deviations, so short tables need a lower bar.
    reach = np.clip(0.85 * np.sqrt(columns.n_rows - 1), 2.0, WILD) * columns.deviation
    bounds = (columns.mean - reach, columns.mean + reach)
    if (low < bounds[0]).any() or (high > bounds[1]).any():
        least, most = rows.summarise(_tame_range, *bounds, merge=_widest)
        # Where the tame cells are all equal, the rare others are all that the column has to say.
        has_range = most > least
        least, most = np.where(has_range, least, low), np.where(has_range, most, high)
        fence = FENCE * (most - least)
        is_swamped = has_range & (high - low > SWAMPING * (most - least))
        low, high = np.maximum(low, least - fence), np.minimum(high, most + fence)
        if is_swamped.any():
            _tighten(rows, np.flatnonzero(is_swamped), low, high)
    factor = np.divide(1, high - low, out=np.zeros(len(low)), where=high - low > 1e-300)
    return Scaling(low, high, np.clip(columns.mean, low, high), factor)


def _tighten(rows: Rows, columns: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    """Limit columns by their deciles too, since a very wild cell lets lesser ones pass as tame."""
    numbers = np.linspace(0, rows.n_rows - 1, min(rows.n_rows, DECILE_ROWS)).astype(np.intp)
    values = np.sort(dense(rows.take(numbers)[:, columns]), axis=0).astype(np.float64)
    tail = min(max(len(values) // 10, 2), len(values) // 4)
    first, last = values[tail], values[-1 - tail]
    # Only limits that are far too wide move, so that skewed columns keep their tails.
    span = last - first
    moves = (span > 0) & (high[columns] - low[columns] > 10 * SWAMPING * span)
    columns, first, last, span = columns[moves], first[moves], last[moves], span[moves]
    low[columns] = np.maximum(low[columns], first - span)
    high[columns] = np.minimum(high[columns], last + span)


def _tame_range(block: Block, lower: np.ndarray, upper: np.ndarray) -> tuple[Any, Any]:
    least, most = np.full(len(lower), np.inf), np.full(len(lower), -np.inf)
    if isinstance(block, np.ndarray):
        _narrow(block, lower, upper, least, most)
    else:
        _narrow_stored(block.data, block.indices, block.shape[0], lower, upper, least, most)
    return least, most


def _widest(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _scale_into(block: np.ndarray, scaled: np.ndarray, scaling: Scaling) -> int:
    _scale(block, scaling.low, scaling.high, scaling.origin, scaling.factor, scaled)
    return len(block)


@compiled
def _narrow(block: Any, lower: Any, upper: Any, least: Any, most: Any) -> None:
    last = len(block) - 1
    for i in range(0, len(block), 4):  # four rows at a time spare most loads and stores
        a, b, c, d = (
            block[i],
            block[min(i + 1, last)],
            block[min(i + 2, last)],
            block[min(i + 3, last)],
        )
        for j in range(block.shape[1]):
            floor, ceiling, low, high = lower[j], upper[j], least[j], most[j]
            for value in (a[j], b[j], c[j], d[j]):
                low = value if (value >= floor) & (value < low) else low
                high = value if (value <= ceiling) & (value > high) else high
            least[j], most[j] = low, high


@compiled
def _narrow_stored(
    values: Any, columns: Any, n_rows: int, lower: Any, upper: Any, least: Any, most: Any
) -> None:
    n_stored = np.zeros(len(lower))
    for at in range(len(values)):
        j, value = columns[at], values[at]
        least[j] = value if (value >= lower[j]) & (value < least[j]) else least[j]
        most[j] = value if (value <= upper[j]) & (value > most[j]) else most[j]
        n_stored[j] += 1
    for j in range(len(lower)):
        if n_stored[j] < n_rows and lower[j] <= 0 <= upper[j]:
            least[j], most[j] = min(least[j], 0.0), max(most[j], 0.0)


@compiled
def _scale_stored(values: Any, columns: Any, low: Any, high: Any, factor: Any, scaled: Any) -> None:
    for at in range(len(values)):
        j = columns[at]
        zero = min(max(0.0, low[j]), high[j])
        scaled[at] = (min(max(values[at], low[j]), high[j]) - zero) * factor[j]


@compiled
def _scale(block: Any, low: Any, high: Any, origin: Any, factor: Any, scaled: Any) -> None:
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            value = np.float64(block[i, j])
            value = low[j] if value < low[j] else value
            value = high[j] if value > high[j] else value
            scaled[i, j] = (value - origin[j]) * factor[j]
