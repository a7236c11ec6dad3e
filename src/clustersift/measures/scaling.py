"""Shifting and scaling columns to order 1, in float32 where that suffices."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from clustersift.engine.arrays import Array, Block, dense, is_sparse, read_only, stack, with_values
from clustersift.engine.compiling import compiled
from clustersift.engine.inputs import refuse_bad_values
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows
from clustersift.measures.moments import ColumnSummary, summarise_columns

MEDIAN_ROWS = 63
# A new row may lie anywhere, but its square must fit in the working type.
FARTHEST_SINGLE, FARTHEST_DOUBLE = 1e16, 1e100


class Space(Part, frozen=True, tag="space"):
    """A row x has the coordinates (x - origin) * scale. Costs are reported in `unit`s of them.

    `limits` has a row of lower and a row of upper ones, to which cells are pulled in first.
    With `unit_length`, only a row's direction counts: it is scaled to length 1 before all that.
    """

    origin: Array
    scale: Array
    unit: float = 1.0
    single: bool = True
    limits: Array | None = None
    unit_length: bool = False

    def __post_init__(self) -> None:
        for values in (self.origin, self.scale):
            require(is_finite(values, 1) and values.dtype == np.float64, "coordinates")
        require(self.origin.shape == self.scale.shape and (self.scale > 0).all(), "scales")
        require(self.limits is None or self.limits.shape == (2, len(self.scale)), "limits")

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return len(self.origin)

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return len(self.origin)

    @property
    def dtype(self) -> np.dtype:
        """The type of the coordinates."""
        return np.dtype(np.float32 if self.single else np.float64)

    @property
    def farthest(self) -> float:
        """The size at which coordinates are clipped."""
        return FARTHEST_SINGLE if self.single else FARTHEST_DOUBLE

    def doubled(self) -> Self:
        """Give the same coordinates in float64."""
        return replace(self, single=False)

    def points(self, block: Block, names: Sequence[str] | None = None) -> Block:
        """Give a block's coordinates. `names` serve the error on NaN and infinity."""
        require(block.shape[1] == len(self.scale), "columns")
        if self.unit_length:
            block = directions(block, names)
        if isinstance(block, np.ndarray):
            points = np.empty(block.shape, self.dtype)
            if not _shift_and_scale(read_only(block), self.origin, *self._steps, points):
                refuse_bad_values(block, names)
            return read_only(points)
        # The origin is 0 wherever most values are, so few cells fill up.
        if self.origin.any():
            ones = sparse.csr_array(np.ones((block.shape[0], 1)))
            block = block - ones @ sparse.csr_array(self.origin[None])
        values = np.empty(len(block.data), self.dtype)
        if not _scale_stored(read_only(block.data), block.indices, *self._steps, values):
            refuse_bad_values(block, names)
        return with_values(block, values)

    def all_points(self, rows: LocalRows) -> Block:
        """Give the coordinates of all rows, with no other copy of them on the way."""
        if rows.is_sparse:
            return stack(list(rows.each_block(self.points)))
        return rows.per_row(self.points, dtype=self.dtype, width=rows.n_columns)

    def restore(self, centres: Array) -> Array:
        """Give coordinates in the user's units."""
        return centres / self.scale + self.origin

    @cached_property
    def _steps(self) -> tuple[Array, Array, Array, float]:
        """The scale, the lowest and highest coordinates, and the size that may mean a bad value."""
        ends = np.outer([-self.farthest, self.farthest], np.ones(len(self.scale)))
        if self.limits is not None:
            ends = np.clip((self.limits - self.origin) * self.scale, *ends)
        return self.scale, ends[0], ends[1], self.farthest


class Standardised(NamedTuple):
    """Stands for the matrix `(columns - mean) * scale`, so that a sparse one stays sparse."""

    columns: Block
    mean: Array
    scale: Array

    @classmethod
    def of(cls, columns: Block) -> "Standardised":
        """Give z-scores. A constant column becomes 0."""
        summary = summarise_columns(LocalRows(columns))
        return cls(columns, summary.mean, summary.varies / summary.units)

    def pick(self, numbers: Array | list[int]) -> Array:
        """Give a few of its columns."""
        return (dense(self.columns[:, numbers]) - self.mean[numbers]) * self.scale[numbers]

    def times(self, loadings: Array) -> Array:
        """Combine the columns."""
        factors = np.multiply(loadings, self.scale[:, None], dtype=self.columns.dtype)
        return self.columns @ factors - self.mean.astype(factors.dtype) @ factors

    def inner(self, vectors: Array) -> Array:
        """Give each column's inner product with each vector."""
        vectors = vectors.astype(self.columns.dtype)
        products = (vectors.T @ self.columns).T
        products -= np.outer(self.mean.astype(vectors.dtype), vectors.sum(axis=0))
        products *= self.scale.astype(vectors.dtype)[:, None]
        return products


def z_space(rows: Block) -> Space:
    """Give coordinates in which these rows are z-scores. Sparse ones are not centred."""
    columns = summarise_columns(LocalRows(rows))
    return Space(columns.mean * (not is_sparse(rows)), 1 / columns.units, single=False)


def single(points: Block) -> Block:
    """Give rows of order 1 in float32, which k-means is compiled for."""
    return Space(np.zeros(points.shape[1]), np.ones(points.shape[1])).points(points)


def directions(block: Block, names: Sequence[str] | None = None) -> Block:
    """Scale each row to length 1 in float64, whatever its units. A row of zeros stays as it is."""
    if isinstance(block, np.ndarray):
        values, starts = block.ravel(), np.arange(len(block) + 1) * block.shape[1]
    else:
        values, starts = block.data, block.indptr.astype(np.intp)
    scaled = np.empty(len(values))
    if not _to_unit_length(read_only(values), starts, scaled):
        refuse_bad_values(block, names)
    return with_values(block, scaled) if is_sparse(block) else scaled.reshape(block.shape)


def middle(rows: Block) -> Array:
    """Give the median of some of the rows: an origin that no wild cell can drag away."""
    some = dense(rows[:: -(-rows.shape[0] // MEDIAN_ROWS)])
    return np.partition(some, len(some) // 2, axis=0)[len(some) // 2].astype(np.float64)


def round_unit(length: float) -> float:
    """Give a power of two near a length, since dividing by one rounds nothing."""
    return math.ldexp(1.0, min(max(math.frexp(length)[1], -1000), 1000))


def uniform_space(sample: Block, columns: ColumnSummary) -> Space:
    """Give coordinates that keep the columns' relative sizes."""
    unit = round_unit(columns.deviation.max())
    return Space(middle(sample), np.full(sample.shape[1], 1 / unit), unit)


@compiled
def _shift_and_scale(
    block: Array,
    origin: Array,
    scale: Array,
    low: Array,
    high: Array,
    farthest: float,
    points: Array,
) -> bool:
    """Fill `points`, and say whether every value was within reach."""
    n_far = 0
    for i in range(len(block)):
        for j in range(block.shape[1]):
            value = (block[i, j] - origin[j]) * scale[j]
            n_far += not abs(value) < farthest
            points[i, j] = max(min(value, high[j]), low[j])
    return n_far == 0


@compiled
def _scale_stored(
    stored: Array,
    columns: Array,
    scale: Array,
    low: Array,
    high: Array,
    farthest: float,
    values: Array,
) -> bool:
    n_far = 0
    for at in range(len(stored)):
        j = np.uintp(columns[at])
        value = stored[at] * scale[j]
        n_far += not abs(value) < farthest
        values[at] = max(min(value, high[j]), low[j])
    return n_far == 0


@compiled
def _to_unit_length(values: Array, starts: Array, scaled: Array) -> bool:
    """Fill `scaled`, and say whether every value was finite."""
    is_finite = True
    for i in range(len(starts) - 1):
        row, out = values[starts[i] : starts[i + 1]], scaled[starts[i] : starts[i + 1]]
        # Squares of the values as given may overflow or vanish.
        size = square = 0.0
        for j in range(len(row)):
            size += abs(np.float64(row[j])) * 2.0**-20
        is_finite &= size < np.inf
        factor = 2.0**-20 / size if size > 1e-310 else 0.0
        for j in range(len(row)):
            square += (row[j] * factor) ** 2
        stretch = 1 / np.sqrt(square) if square > 0 else 0.0
        for j in range(len(row)):
            out[j] = row[j] * factor * stretch
    return is_finite
