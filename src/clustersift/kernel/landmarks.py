"""The training rows that a model keeps, and the search for the nearest of them."""

from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from threadpoolctl import ThreadpoolController

from clustersift.engine.compiling import compiled
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import Block, dense, even_spans, unpacked

MAX_TREE_COLUMNS = 8  # beyond this a k-d tree is slower than matrix products
TREE_ROWS = 2048  # searched in one call
MAX_PAIRS = 2**21  # of rows and landmarks, held at once
FEW_NEAREST = 8  # up to so many, one scan for each beats a partition
FARTHEST = 1e100  # in typical lengths; a cell beyond it would overflow its square
ROUNDING = 1e-13


class Landmarks(Part, frozen=True, tag="landmarks"):
    """Rows kept as (row - origin) / unit: dense in `values`, or as the three arrays of CSR."""

    origin: np.ndarray
    unit: float
    values: np.ndarray
    columns: np.ndarray | None = None
    starts: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(is_finite(self.origin, 1) and 0 < self.unit < np.inf, "units")
        require(self.values.dtype == np.float64, "landmarks")
        ends = self.values.min(initial=0), self.values.max(initial=0)
        require(np.abs(ends).max() <= FARTHEST, "landmarks")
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
        count = min(max(MAX_PAIRS // points.shape[1], 16), 256)
        some = points[:: -(-points.shape[0] // count)].astype(np.float64)
        origin = np.zeros(points.shape[1])
        if centred and not sparse.issparse(points):
            origin = np.sort(some, axis=0)[len(some) // 2]
            some -= origin
        unit = _typical_length(some, points, origin) if scaled else 1.0
        return cls._holding(origin, unit, _measured(points, origin, unit))

    @classmethod
    def _holding(cls, origin: np.ndarray, unit: float, points: Block) -> "Landmarks":
        if sparse.issparse(points):
            return cls(origin, unit, points.data, points.indices, points.indptr)
        return cls(origin, unit, points)

    @cached_property
    def points(self) -> Block:
        """The rows as a matrix."""
        if self.columns is None or self.starts is None:
            return self.values
        shape = (len(self.starts) - 1, len(self.origin))
        return sparse.csr_array((self.values, self.columns, self.starts), shape=shape)

    def distinct(self) -> tuple["Landmarks", np.ndarray]:
        """Keep one of each set of equal rows, and give the new number of each old row.

        They are sorted by distance from their mean, which no order of rows or columns affects.
        """
        direction = np.random.default_rng(0).uniform(1, 2, len(self.origin))
        if self.is_sparse:
            keys = self.points @ direction
        else:  # not BLAS, which may round equal rows differently
            keys = np.einsum("ij,j->i", self.points, direction)
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        mean = self.points.sum(axis=0) / len(self)
        squares = (self._lengths - 2 * (self.points @ mean) + mean @ mean)[firsts]
        order = np.argsort(np.round(squares / (squares.max() or 1), 11), kind="stable")
        return self.keeping(firsts[order]), np.argsort(order)[places]

    def keeping(self, indices: np.ndarray) -> "Landmarks":
        """Give some of the landmarks."""
        return self._holding(self.origin, self.unit, self.points[indices])

    def measure(self, block: Block) -> Block:
        """Give new rows in the landmarks' units, and dense if they are."""
        if self.is_sparse:
            return _measured(sparse.csr_array(block), self.origin, self.unit)
        return _measured(dense(block), self.origin, self.unit)

    def spans(self, n_rows: int) -> list[slice]:
        """Cut rows into runs whose pairs with the landmarks, and dense cells, are few enough."""
        if self.has_tree:
            return even_spans(n_rows, TREE_ROWS)
        width = len(self) if self.is_sparse else max(self.points.shape)
        return even_spans(n_rows, max(MAX_PAIRS // width, 16))

    def products(self, measured: Block) -> np.ndarray:
        """Give the inner product of each row with each landmark."""
        if not self.is_sparse:
            return measured @ self._transposed
        products = np.zeros((measured.shape[0], len(self)))
        _multiply_sparse(unpacked(measured), unpacked(self._transposed), products)
        return products

    def squares(self, measured: Block) -> np.ndarray:
        """Give the squared distance from each row to each landmark."""
        return squared_distances(self.products(measured), squared_lengths(measured), self._lengths)

    def nearest(self, measured: Block, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the distances to each row's `count` nearest landmarks, ascending, and which."""
        if self.has_tree:
            return self._tree.query(measured, list(range(1, count + 1)))
        if self.is_sparse:
            squares, found = least_of(self.squares(measured), count)
            return np.sqrt(squares), found
        search = self._brute_search
        # GNU OpenMP's threads do not survive a fork, and our own pool fills the cores.
        with _openmp().limit(limits=1):
            distances, found = search.kneighbors(measured, count)
        distances[distances**2 < ROUNDING * self._lengths[found[:, :1]]] = 0
        return distances, found

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are kept as CSR. Narrow ones never are."""
        return self.values.ndim == 1

    @property
    def has_tree(self) -> bool:
        """Whether `nearest` needs no room for all pairs."""
        return not self.is_sparse and len(self.origin) <= MAX_TREE_COLUMNS

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=24)

    @cached_property
    def _brute_search(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(algorithm="brute").fit(self.points)

    @cached_property
    def _transposed(self) -> Block:
        return self.points.T.tocsr() if self.is_sparse else self.points.T

    @cached_property
    def _lengths(self) -> np.ndarray:
        return squared_lengths(self.points)


def least_of(squares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's `count` least squares, ascending, and their places.

    `squares` may be overwritten.
    """
    count, rows = min(count, squares.shape[1]), np.arange(len(squares))[:, None]
    if count > FEW_NEAREST:
        found = np.argpartition(squares, count - 1, axis=1)[:, :count]
        found = found[rows, squares[rows, found].argsort(axis=1)]
        return squares[rows, found], found
    least, found = np.empty((len(rows), count)), np.empty((len(rows), count), np.intp)
    for turn in range(count):
        found[:, turn] = squares.argmin(axis=1)
        at = rows[:, 0], found[:, turn]
        least[:, turn], squares[at] = squares[at], np.inf
    return least, found


def for_kmeans(points: Block) -> Block:
    """Give measured rows in the type that k-means is compiled for."""
    if sparse.issparse(points):
        values = for_kmeans(points.data)
        return sparse.csr_array((values, points.indices, points.indptr), points.shape)
    return np.clip(points, -1e15, 1e15).astype(np.float32)


def squared_lengths(points: Block) -> np.ndarray:
    """Give each row's sum of squares."""
    if sparse.issparse(points):
        return points.multiply(points).sum(axis=1)
    return np.einsum("ij,ij->i", points, points)


def squared_distances(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Turn inner products into squared distances, in place. Equal rows get exactly 0."""
    products *= -2
    products += left[:, None]
    products += right
    products[products < ROUNDING * right] = 0
    return products


@compiled
def _multiply_sparse(left: Any, right: Any, products: Any) -> None:
    """SciPy would first build the product as a sparse matrix, though it is mostly full."""
    values, columns, starts = left
    right_values, right_columns, right_starts = right
    for i in range(len(products)):
        for at in range(starts[i], starts[i + 1]):
            j, value = columns[at], values[at]
            for other in range(np.uintp(right_starts[j]), np.uintp(right_starts[j + 1])):
                products[i, np.uintp(right_columns[other])] += value * right_values[other]


def _require_csr(n_values: int, columns: np.ndarray, starts: np.ndarray, n_columns: int) -> None:
    require(columns.dtype.kind == starts.dtype.kind == "i", "landmarks")
    require(columns.shape == (n_values,) and starts.ndim == 1 and len(starts), "landmarks")
    in_order = (starts[:-1] <= starts[1:]).all()
    require(in_order and starts[0] == 0 and starts[-1] == n_values, "landmarks")
    require(((columns >= 0) & (columns < n_columns)).all(), "landmarks")


def _measured(points: Block, origin: np.ndarray, unit: float) -> Block:
    with np.errstate(over="ignore"):
        if sparse.issparse(points):
            measured = points.astype(np.float64)
            values = measured.data
        else:
            measured = values = np.subtract(points, origin, order="C")
        values /= unit
    np.clip(values, -FARTHEST, FARTHEST, out=values)
    return measured


def _typical_length(some: Block, points: Block, origin: np.ndarray) -> float:
    lengths = dense(abs(some).max(axis=1))
    if not lengths.any():
        lengths = abs(dense(points.max(axis=0)) - origin) + abs(dense(points.min(axis=0)) - origin)
    if not lengths.any():
        return 1.0
    return float(np.ldexp(0.5, np.frexp(np.median(lengths[lengths > 0]))[1]))


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")
