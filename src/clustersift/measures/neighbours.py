"""The exact search for a row's nearest points."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import (
    Array,
    Block,
    Packed,
    even_spans,
    is_sparse,
    squared_lengths,
    unpacked,
)
from clustersift.engine.compiling import compiled
from clustersift.engine.progress import tracked
from clustersift.engine.threads import in_order, serial_openmp

if TYPE_CHECKING:
    from scipy.spatial import KDTree
    from sklearn.base import BaseEstimator

MAX_TREE_COLUMNS = 8  # beyond this a k-d tree is slower than matrix products
TREE_ROWS = 2048  # searched in one call
MAX_PAIRS = 2**21  # of rows and points, held at once
FEW_NEAREST = 8  # up to so many, one scan for each beats a partition
SPACING_RANK = 3
ROUNDING = 1e-13
TILE_ROWS, TILE_POINTS = 256, 1024  # their products stay in the cache
RUN = 64  # values that are compared with a bar at once


class NeighbourIndex:
    """Points of order 1, dense or CSR. The rows that are compared with them must be alike."""

    def __init__(self, points: Block) -> None:
        self.points, self.n_points = points, points.shape[0]
        self.lengths = squared_lengths(points)
        self.is_sparse = is_sparse(points)
        self.has_tree = not self.is_sparse and points.shape[1] <= MAX_TREE_COLUMNS

    def spans(self, n_rows: int) -> list[slice]:
        """Cut rows into runs whose pairs with the points, and dense cells, are few enough."""
        if self.has_tree:
            return even_spans(n_rows, TREE_ROWS)
        width = self.n_points if self.is_sparse else max(self.points.shape)
        return even_spans(n_rows, max(MAX_PAIRS // width, 16))

    def products(self, rows: Block) -> Array:
        """Give the inner product of each row with each point."""
        if not self.is_sparse:
            return rows @ self._transposed
        products = np.zeros((rows.shape[0], self.n_points))
        _multiply_sparse(unpacked(rows), unpacked(self._transposed), products)
        return products

    def squares(self, rows: Block) -> Array:
        """Give the squared distance from each row to each point."""
        return squared_distances(self.products(rows), squared_lengths(rows), self.lengths)

    def nearest(self, rows: Block, count: int) -> tuple[Array, Array]:
        """Give the distances to each row's `count` nearest points, ascending, and which."""
        if self.has_tree:
            return self._tree.query(rows, list(range(1, count + 1)))
        if self.is_sparse:
            squares, found = least_of(self.squares(rows), count)
            return np.sqrt(squares), found
        search = self._brute_search
        with serial_openmp():
            distances, found = search.kneighbors(rows, count)
        distances[distances**2 < ROUNDING * self.lengths[found[:, :1]]] = 0
        return distances, found

    def label_distances(self, rows: Block, labels: Array) -> Array:
        """Give each row's distance to the nearest point of each label that the points have."""
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        parts = [type(self)(self.points[which]) for which in members]
        return np.hstack([part._nearest_in_turn(rows, 1) for part in parts])

    def spacing(self, rows: Block) -> Array:
        """Give each row's distance to a near point, but not the nearest, which may be its own."""
        return self._nearest_in_turn(rows, min(SPACING_RANK, self.n_points))[:, -1]

    def _nearest_in_turn(self, rows: Block, count: int) -> Array:
        return np.vstack([self.nearest(rows[span], count)[0] for span in self.spans(rows.shape[0])])

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.points, leafsize=24)

    @cached_property
    def _brute_search(self) -> "BaseEstimator":
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(algorithm="brute").fit(self.points)

    @cached_property
    def _transposed(self) -> Block:
        return sparse.csr_array(self.points.T) if self.is_sparse else self.points.T


class DirectionIndex(NeighbourIndex):
    """Dense points no longer than 1, which float32 tells apart well enough and much faster."""

    def __init__(self, points: Array) -> None:
        super().__init__(points.astype(np.float32, copy=False))
        self.has_tree = False

    def nearest(self, rows: Block, count: int) -> tuple[Array, Array]:
        """As in any index. Of equally near points, the first comes first."""
        rows = rows.astype(np.float32, copy=False)
        # With one more column, the product alone ranks the points.
        padded = np.c_[rows, np.ones(len(rows), np.float32)]
        closeness = np.full((len(rows), count), -np.inf, np.float32)
        found = np.zeros((len(rows), count), np.intp)
        for span in even_spans(len(rows), TILE_ROWS):
            for part in even_spans(self.n_points, TILE_POINTS):
                tile = padded[span] @ self._padded[part].T
                _keep_highest(tile, part.start, closeness[span], found[span])
        return np.sqrt(np.maximum(squared_lengths(rows)[:, None] - 2 * closeness, 0)), found

    @cached_property
    def _padded(self) -> Array:
        return np.c_[self.points, -self.lengths / 2]


def nearest_others(index: NeighbourIndex, count: int, n_threads: int) -> tuple[Array, Array]:
    """Give the distances from each point to its `count` nearest others, ascending, and which."""
    count, spans = min(count + 1, index.n_points), index.spans(index.n_points)
    parts = in_order(lambda span: index.nearest(index.points[span], count), spans, n_threads)
    by_kind = zip(*tracked("Finding neighbours", parts, len(spans)), strict=True)
    distances, found = map(np.vstack, by_kind)
    # Among equal points, another may have come first.
    found = np.where(found == np.arange(len(found))[:, None], found[:, :1], found)
    return distances[:, 1:], found[:, 1:]


def clarity_of(distances: Array) -> Array:
    """Turn rows' distances to all clusters into clarity: 0 on a border, 1 at the cluster itself."""
    if distances.shape[1] < 2:
        return np.ones(len(distances))
    own, second = np.partition(distances, 1, axis=1)[:, :2].T
    return 1 - np.divide(own, second, out=np.ones_like(own), where=second > 0)


def least_of(squares: Array, count: int) -> tuple[Array, Array]:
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


def squared_distances(products: Array, left: Array, right: Array) -> Array:
    """Turn inner products into squared distances, in place. Equal rows get exactly 0."""
    products *= -2
    products += left[:, None]
    products += right
    products[products < ROUNDING * right] = 0
    return products


@compiled
def _multiply_sparse(left: Packed, right: Packed, products: Array) -> None:
    """SciPy would first build the product as a sparse matrix, though it is mostly full."""
    values, columns, starts = left
    right_values, right_columns, right_starts = right
    for i in range(len(products)):
        for at in range(starts[i], starts[i + 1]):
            j, value = columns[at], values[at]
            for other in range(np.uintp(right_starts[j]), np.uintp(right_starts[j + 1])):
                products[i, np.uintp(right_columns[other])] += value * right_values[other]


@compiled
def _keep_highest(tile: Array, first: int, highest: Array, found: Array) -> None:
    """Insert each row's values among its highest so far, which descend."""
    last = highest.shape[1] - 1
    for i in range(len(tile)):
        for start in range(0, tile.shape[1], RUN):
            run, bar, n_above = tile[i, start : start + RUN], highest[i, last], 0
            for j in range(len(run)):
                n_above += run[j] > bar
            for j in range(len(run) if n_above else 0):
                if run[j] > highest[i, last]:
                    at = last
                    while at > 0 and highest[i, at - 1] < run[j]:
                        highest[i, at], found[i, at] = highest[i, at - 1], found[i, at - 1]
                        at -= 1
                    highest[i, at], found[i, at] = run[j], first + start + j
