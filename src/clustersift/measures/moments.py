"""One pass that describes every column."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, MatrixLike, PerRow
from clustersift.engine.compiling import compiled
from clustersift.engine.inputs import column_names, refuse_columns, rows_for
from clustersift.engine.rows import LocalRows, Rows
from clustersift.errors import InputError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class ColumnSummary(NamedTuple):
    """Each column's mean, standard deviation and range. NaN or infinity spoils the mean.

    No square is ever formed in the data's own units, so 1e-200 and 1e200 are both safe.
    """

    n_rows: int
    mean: Array
    deviation: Array
    low: Array
    high: Array

    @property
    def varies(self) -> Array:
        """Which columns are not constant."""
        return self.high > self.low

    @property
    def units(self) -> Array:
        """What z-scores are divided by: the deviation, or 1 if there is none."""
        return np.where(self.deviation > 1e-300, self.deviation, 1.0)


def summarise_columns(rows: Rows, weights: PerRow | None = None) -> ColumnSummary:
    """Describe the columns in one pass. Rows of weight 0 are left out; the rest count alike."""
    return rows.summarise(_summarise_block, aligned=(weights,), merge=_merge)


def training_rows(
    estimator: "BaseEstimator", X: MatrixLike, allow_nan: bool = False
) -> tuple[Rows, ColumnSummary]:
    """Check the input of `fit`, record its column names and count, and describe its columns."""
    rows = rows_for(estimator, X, reset=True)
    if rows.n_rows == 0:
        raise InputError("X has no rows; at least 1 is needed.")
    columns = summarise_columns(rows)
    spoilt = np.isinf(columns.low) | np.isinf(columns.high)
    if not allow_nan:
        spoilt |= ~np.isfinite(columns.mean)
    refuse_columns(spoilt, column_names(estimator))
    return rows, columns


def _summarise_block(block: Block, weights: Array | None) -> ColumnSummary:
    if weights is not None:
        block = LocalRows(block[weights > 0]).block(slice(0, np.count_nonzero(weights)))
    n_rows, n_columns = block.shape
    mean, deviation, low, high = np.zeros((4, n_columns))
    if n_rows == 0:
        return ColumnSummary(0, mean, deviation, low, high)
    if isinstance(block, np.ndarray):
        _describe_dense(block, mean, deviation, low, high)
    else:
        _describe_sparse(block.data, block.indices, n_rows, mean, deviation, low, high)
    return ColumnSummary(n_rows, mean, deviation, low, high)


def _merge(first: ColumnSummary, second: ColumnSummary) -> ColumnSummary:
    if not (first.n_rows and second.n_rows):
        return first if first.n_rows else second
    n_rows = first.n_rows + second.n_rows
    low, high = np.minimum(first.low, second.low), np.maximum(first.high, second.high)
    mean, deviation = first.mean.copy(), first.deviation.copy()
    _pool(mean, deviation, second.mean, second.deviation, second.n_rows / n_rows, low, high)
    return ColumnSummary(n_rows, mean, deviation, low, high)


@compiled
def _pool(
    mean: Array,
    deviation: Array,
    other_mean: Array,
    other_deviation: Array,
    share: float,
    low: Array,
    high: Array,
) -> None:
    """Take in the moments of other rows, which are `share` of all."""
    for j in range(len(mean)):
        gap, unit = other_mean[j] - mean[j], max(high[j] - low[j], 1e-300)
        own, other, between = deviation[j] / unit, other_deviation[j] / unit, gap / unit
        mean[j] += share * gap
        variance = (1 - share) * (own**2 + share * between**2) + share * other**2
        deviation[j] = unit * np.sqrt(variance)


@compiled
def _describe_dense(block: Array, mean: Array, deviation: Array, low: Array, high: Array) -> None:
    n_rows, n_columns = block.shape
    first, last = block[0], n_rows - 1
    for j in range(n_columns):
        low[j] = high[j] = first[j]
    # Four rows at a time spare most loads and stores. Past the end, the first row stands in.
    for i in range(0, n_rows, 4):
        a, b = block[i], block[i + 1 if i + 1 <= last else 0]
        c, d = block[i + 2 if i + 2 <= last else 0], block[i + 3 if i + 3 <= last else 0]
        for j in range(n_columns):
            origin, total, least, most = np.float64(first[j]), mean[j], low[j], high[j]
            for value in (a[j], b[j], c[j], d[j]):
                total += value - origin
                least = value if value < least else least
                most = value if value > most else most
            mean[j], low[j], high[j] = total, least, most
    per_range = np.empty(n_columns)
    for j in range(n_columns):
        mean[j] = first[j] + mean[j] / n_rows
        per_range[j] = 1 / max(high[j] - low[j], 1e-300)
    for i in range(n_rows):
        row = block[i]
        for j in range(n_columns):
            deviation[j] += ((row[j] - mean[j]) * per_range[j]) ** 2
    for j in range(n_columns):
        deviation[j] = np.sqrt(deviation[j] / n_rows) * (high[j] - low[j])


@compiled
def _describe_sparse(
    values: Array,
    columns: Array,
    n_rows: int,
    mean: Array,
    deviation: Array,
    low: Array,
    high: Array,
) -> None:
    stored = np.zeros(len(mean))
    for at in range(len(values)):
        j = columns[at]
        low[j] = min(low[j], values[at]) if stored[j] else values[at]
        high[j] = max(high[j], values[at]) if stored[j] else values[at]
        mean[j] += values[at]
        stored[j] += 1
    for j in range(len(mean)):
        mean[j] /= n_rows
        if stored[j] < n_rows:
            low[j], high[j] = min(low[j], 0.0), max(high[j], 0.0)
            deviation[j] = (n_rows - stored[j]) * (mean[j] / max(high[j] - low[j], 1e-300)) ** 2
    for at in range(len(values)):
        j = columns[at]
        deviation[j] += ((values[at] - mean[j]) / max(high[j] - low[j], 1e-300)) ** 2
    for j in range(len(mean)):
        deviation[j] = np.sqrt(deviation[j] / n_rows) * (high[j] - low[j])
