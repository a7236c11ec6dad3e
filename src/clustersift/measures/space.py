"""The coordinates that k-means works in: centred, of order 1, and float32 where that suffices."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from clustersift.engine.columns import ColumnSummary
from clustersift.engine.compiling import compiled
from clustersift.engine.inputs import refuse_bad_values
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import Block, LocalRows, dense, read_only, stack

MEDIAN_ROWS = 63
# A new row may lie anywhere, but its square must fit in the working type.
FARTHEST_SINGLE, FARTHEST_DOUBLE = 1e16, 1e100


class Space(Part, frozen=True, tag="space"):
    """A row x has the coordinates (x - origin) * scale. Costs are reported in `unit`s of them."""

    origin: np.ndarray
    scale: np.ndarray
    unit: float = 1.0
    single: bool = True

    def __post_init__(self) -> None:
        for values in (self.origin, self.scale):
            require(is_finite(values, 1) and values.dtype == np.float64, "coordinates")
        require(self.origin.shape == self.scale.shape and (self.scale > 0).all(), "scales")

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
        farthest = self.farthest
        if isinstance(block, np.ndarray):
            points = np.empty(block.shape, self.dtype)
            if not _shift_and_scale(read_only(block), self.origin, self.scale, farthest, points):
                refuse_bad_values(block, names)
            return read_only(points)
        # The origin is a median, so it is 0 wherever most values are, and few cells fill up.
        if self.origin.any():
            ones = sparse.csr_array(np.ones((block.shape[0], 1)))
            block = block - ones @ sparse.csr_array(self.origin[None])
        values = np.empty(len(block.data), self.dtype)
        if not _scale_stored(read_only(block.data), block.indices, self.scale, farthest, values):
            refuse_bad_values(block, names)
        return sparse.csr_array((values, block.indices, block.indptr), block.shape)

    def all_points(self, rows: LocalRows) -> Block:
        """Give the coordinates of all rows, with no other copy of them on the way."""
        if rows.is_sparse:
            return stack(list(rows.each_block(self.points)))
        return rows.per_row(self.points, dtype=self.dtype, width=rows.n_columns)

    def restore(self, centres: np.ndarray) -> np.ndarray:
        """Give coordinates in the user's units."""
        return centres / self.scale + self.origin


def middle(rows: Block) -> np.ndarray:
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
def _shift_and_scale(block: Any, origin: Any, scale: Any, farthest: float, points: Any) -> bool:
    """Fill `points`, and say whether every value was within reach."""
    n_far = 0
    for i in range(len(block)):
        for j in range(block.shape[1]):
            value = (block[i, j] - origin[j]) * scale[j]
            n_far += not abs(value) < farthest
            points[i, j] = max(min(value, farthest), -farthest)
    return n_far == 0


@compiled
def _scale_stored(stored: Any, columns: Any, scale: Any, farthest: float, values: Any) -> bool:
    n_far = 0
    for at in range(len(stored)):
        value = stored[at] * scale[np.uintp(columns[at])]
        n_far += not abs(value) < farthest
        values[at] = max(min(value, farthest), -farthest)
    return n_far == 0
