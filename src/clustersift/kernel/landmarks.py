"""The training rows that a model keeps."""

from functools import cached_property

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from clustersift.engine.arrays import Array, Block, dense, is_sparse
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows
from clustersift.measures.neighbours import MAX_TREE_COLUMNS, NeighbourIndex
from clustersift.measures.scaling import FARTHEST_DOUBLE, Space, directions, middle, round_unit


class Landmarks(Part, frozen=True, tag="landmarks"):
    """Rows kept as (row - origin) / unit: dense in `values`, or as the three arrays of CSR."""

    origin: Array
    unit: float
    values: Array
    columns: Array | None = None
    starts: Array | None = None
    unit_length: bool = False  # rows are scaled to length 1 first

    def __post_init__(self) -> None:
        require(is_finite(self.origin, 1) and 0 < self.unit < np.inf, "units")
        require(self.values.dtype == np.float64, "landmarks")
        ends = self.values.min(initial=0), self.values.max(initial=0)
        require(np.abs(ends).max() <= FARTHEST_DOUBLE, "landmarks")
        if self.columns is None or self.starts is None:
            require(self.values.ndim == 2, "landmarks")
        else:
            require(self.values.ndim == 1 and not self.origin.any(), "landmarks")
            _require_csr(len(self.values), self.columns, self.starts, len(self.origin))
        require(len(self) and self.points.shape[1] == len(self.origin), "landmarks")

    def __len__(self) -> int:
        return self.points.shape[0]

    @classmethod
    def of(cls, points: Block, *, centred: bool = True, scaled: bool = True) -> "Landmarks":
        """Keep these rows, measured from their middle and in their typical length.

        The origin is a cell of each column and the unit a power of two, so whole numbers stay
        exact and equal distances stay equal.
        """
        if points.shape[1] <= MAX_TREE_COLUMNS:
            points = dense(points)
        is_centred = centred and not is_sparse(points)
        origin = middle(points) if is_centred else np.zeros(points.shape[1])
        lengths = LocalRows(points).per_row(_largest_offset, origin, dtype=np.float64)
        unit = round_unit(np.median(lengths[lengths > 0])) if scaled and lengths.any() else 1.0
        return cls._holding(origin, unit, _space(origin, unit).points(points))

    @classmethod
    def _holding(cls, origin: Array, unit: float, points: Block) -> "Landmarks":
        if is_sparse(points):
            return cls(origin, unit, points.data, points.indices, points.indptr)
        return cls(origin, unit, points)

    @cached_property
    def points(self) -> Block:
        """The rows as a matrix."""
        if self.columns is None or self.starts is None:
            return self.values
        shape = (len(self.starts) - 1, len(self.origin))
        return sparse.csr_array((self.values, self.columns, self.starts), shape=shape)

    def distinct(self) -> tuple["Landmarks", Array]:
        """Keep one of each set of equal rows, and give the new number of each old row.

        They are sorted by distance from their mean, which no order of rows or columns affects.
        """
        direction = np.random.default_rng(0).uniform(1, 2, len(self.origin))
        if self.index.is_sparse:
            keys = self.points @ direction
        else:  # not BLAS, which may round equal rows differently
            keys = np.einsum("ij,j->i", self.points, direction)
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        mean = self.points.sum(axis=0) / len(self)
        squares = (self.index.lengths - 2 * (self.points @ mean) + mean @ mean)[firsts]
        order = np.argsort(np.round(squares / (squares.max() or 1), 11), kind="stable")
        return self.keeping(firsts[order]), np.argsort(order)[places]

    def keeping(self, indices: Array) -> "Landmarks":
        """Give some of the landmarks."""
        kept = self._holding(self.origin, self.unit, self.points[indices])
        return replace(kept, unit_length=self.unit_length)

    def measure(self, block: Block) -> Block:
        """Give new rows in the landmarks' units, and dense if they are."""
        block = sparse.csr_array(block) if self.index.is_sparse else dense(block)
        return _space(self.origin, self.unit).points(
            directions(block) if self.unit_length else block
        )

    @cached_property
    def index(self) -> NeighbourIndex:
        """The search among them."""
        return NeighbourIndex(self.points)


def _require_csr(n_values: int, columns: Array, starts: Array, n_columns: int) -> None:
    require(columns.dtype.kind == starts.dtype.kind == "i", "landmarks")
    require(columns.shape == (n_values,) and starts.ndim == 1 and len(starts), "landmarks")
    in_order = (starts[:-1] <= starts[1:]).all()
    require(in_order and starts[0] == 0 and starts[-1] == n_values, "landmarks")
    require(((columns >= 0) & (columns < n_columns)).all(), "landmarks")


def _space(origin: Array, unit: float) -> Space:
    return Space(origin, np.full(len(origin), 1 / unit), single=False)


def _largest_offset(block: Block, origin: Array) -> Array:
    return dense(abs(block - origin if origin.any() else block).max(axis=1)).ravel()
