"""Columns as the default search sees them: wild cells pulled in, in units of their own range."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.columns import ColumnSummary
from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block, LocalRows, Rows, dense, even_spans
from clustersift.engine.threads import in_order

WILD = 4.0  # standard deviations from the mean
FENCE = 0.25  # how far past the tame cells a wild one ends, as a share of their range
SWAMPING = 3.0  # times the range of the tame cells
DECILE_ROWS = 256
STRIP_CELLS = 2**21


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
        at, zero = block.indices, np.clip(0.0, self.low, self.high)
        values = (np.clip(block.data, self.low[at], self.high[at]) - zero[at]) * self.factor[at]
        return sparse.csr_array((values, at, block.indptr), shape=block.shape)

    def apply_to_all(self, rows: LocalRows) -> Block:
        """Scale rows that fit in memory."""
        if rows.is_sparse:
            return self.apply(rows.matrix)
        scaled = np.empty(rows.matrix.shape, np.float32)
        rows.summarise(_scale_into, self, aligned=[scaled])
        return scaled


@dataclass(frozen=True)
class Terms:
    """Scaled columns, then products of pairs of them. Nothing is centred, so zeros can stay."""

    columns: Block
    n_threads: int = 1
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))
    products: np.ndarray | None = None

    def with_products(self, pairs: np.ndarray, centres: np.ndarray) -> "Terms":
        """Add the product of each pair of columns, measured from their `centres`."""
        if not len(pairs):
            return self
        first, second = (self.pick(side) - centres[side] for side in pairs.T)
        products = np.ascontiguousarray(first * second, dtype=self.columns.dtype)
        return replace(self, pairs=pairs, products=products)

    def pick(self, terms: Any) -> np.ndarray:
        """Give a few terms as a dense matrix."""
        terms, width = np.asarray(terms), self.columns.shape[1]
        if self.products is None:
            return _columns(self.columns, terms)
        picked = _columns(self.columns, np.minimum(terms, width - 1))
        picked[:, terms >= width] = self.products[:, terms[terms >= width] - width]
        return picked

    def sums(self, vectors: np.ndarray) -> np.ndarray:
        """Give the inner product of each column of `vectors` with each term."""
        across = vectors.T.astype(self.columns.dtype, copy=False)
        sums = _product(across, self.columns, self.n_threads)
        return sums if self.products is None else np.hstack([sums, across @ self.products])

    def squares(self, weights: np.ndarray) -> np.ndarray:
        """Give each term's weighted sum of squares."""
        parts = [self.columns] if self.products is None else [self.columns, self.products]
        return np.concatenate([_squares(part, weights) for part in parts])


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
        return least, most
    at, values = block.indices, block.data.astype(np.float64)
    has_zero = np.bincount(at, minlength=len(lower)) < block.shape[0]
    has_zero &= (lower <= 0) & (upper >= 0)
    least[has_zero] = most[has_zero] = 0
    is_tame = (lower[at] <= values) & (values <= upper[at])
    at, values = at[is_tame], values[is_tame]
    np.minimum.at(least, at, values)
    np.maximum.at(most, at, values)
    return least, most


def _widest(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _scale_into(block: np.ndarray, scaled: np.ndarray, scaling: Scaling) -> int:
    _scale(block, scaling.low, scaling.high, scaling.origin, scaling.factor, scaled)
    return len(block)


def _columns(matrix: Block, numbers: np.ndarray) -> np.ndarray:
    # `take` walks row by row, which is several times faster than indexing.
    return (
        matrix.take(numbers, axis=1)
        if isinstance(matrix, np.ndarray)
        else dense(matrix[:, numbers])
    )


def _product(across: np.ndarray, matrix: Block, n_threads: int) -> np.ndarray:
    """Multiply, in strips of columns if the matrix is large. Its shape alone decides the strips."""
    if matrix.size < 2 * STRIP_CELLS or not isinstance(matrix, np.ndarray):
        return across @ matrix
    product = np.empty((len(across), matrix.shape[1]), matrix.dtype)
    n_strips = 2 * (matrix.size // (2 * STRIP_CELLS))
    strips = even_spans(matrix.shape[1], max(-(-matrix.shape[1] // n_strips), 256))
    list(in_order(lambda s: np.matmul(across, matrix[:, s], out=product[:, s]), strips, n_threads))
    return product


def _squares(matrix: Block, weights: np.ndarray) -> np.ndarray:
    if sparse.issparse(matrix):
        return weights @ matrix.power(2)
    total = np.zeros(matrix.shape[1])
    _add_squares(np.ascontiguousarray(matrix, np.float32), weights, total)
    return total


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
def _scale(block: Any, low: Any, high: Any, origin: Any, factor: Any, scaled: Any) -> None:
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            value = np.float64(block[i, j])
            value = low[j] if value < low[j] else value
            value = high[j] if value > high[j] else value
            scaled[i, j] = (value - origin[j]) * factor[j]


@compiled
def _add_squares(matrix: Any, weights: Any, total: Any) -> None:
    for i in range(matrix.shape[0]):
        weight = weights[i]
        for j in range(matrix.shape[1]):
            total[j] += weight * np.float64(matrix[i, j]) ** 2
