"""Scaled columns and their shapes, and the sums over rows that the search takes of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, Block, even_spans, is_sparse, with_values
from clustersift.engine.compiling import compiled
from clustersift.engine.threads import in_order
from clustersift.selection.ridge.shapes import Shapes

STRIP_CELLS = 2**21


@dataclass(frozen=True)
class Terms:
    """Scaled columns, then the terms of some shapes. Nothing is centred, so zeros can stay."""

    columns: Block
    n_threads: int = 1
    shaped: Array | None = None  # a row for each term

    @property
    def is_plain(self) -> bool:
        """Whether the terms are one dense matrix."""
        return self.shaped is None and isinstance(self.columns, np.ndarray)

    def with_shapes(self, shapes: Shapes) -> "Terms":
        """Give the columns with these shapes' terms."""
        return replace(self, shaped=shapes.values(self.pick) if shapes else None)

    def pick(self, terms: Array | list[int]) -> Array:
        """Give a few terms as a dense matrix."""
        terms, width = np.asarray(terms, np.intp), self.columns.shape[1]
        if self.shaped is None or (is_column := terms < width).all():
            return self._columns(terms)
        picked = self.shaped[np.maximum(terms - width, 0)].astype(self.columns.dtype, copy=False)
        picked[is_column] = self._columns(terms[is_column]).T
        return picked.T

    def sums(self, vectors: Array) -> Array:
        """Give the inner product of each column of `vectors` with each term."""
        across = vectors.T.astype(self.columns.dtype, copy=False)
        sums = _product(across, self.columns, self.n_threads)
        return sums if self.shaped is None else np.hstack([sums, across @ self.shaped.T])

    def squares(self, weights: Array) -> Array:
        """Give each term's weighted sum of squares."""
        squares = _squares(self.columns, weights)
        if self.shaped is None:
            return squares
        return np.append(squares, np.square(self.shaped) @ weights.astype(np.float32))

    def sums_within(self, groups: list[list[int]], weights: Array, mean: Array) -> Array:
        """Give the centred sums of products among each group's terms, flattened and end to end."""
        roots, sums = np.sqrt(weights).astype(self.columns.dtype)[:, None], []
        for group in groups:
            picked = self.pick(group)
            picked -= mean[group].astype(picked.dtype)
            picked *= roots
            sums.append((picked.T @ picked).ravel())
        return np.concatenate(sums, dtype=np.float64)

    def _columns(self, numbers: Array) -> Array:
        if isinstance(self.columns, np.ndarray):
            return take_columns(self.columns, numbers)
        stored = self._by_column
        picked = np.zeros((len(numbers), stored.shape[0]), stored.dtype)
        for row, j in zip(picked, numbers.tolist(), strict=True):
            span = slice(stored.indptr[j], stored.indptr[j + 1])
            row[stored.indices[span]] = stored.data[span]
        return picked.T

    @cached_property
    def _by_column(self) -> sparse.csc_array:
        return sparse.csc_array(self.columns)


def take_columns(matrix: Block, numbers: Array) -> Block:
    """Give some columns. `take` walks row by row, which is several times faster than indexing."""
    return matrix.take(numbers, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, numbers]


def _product(across: Array, matrix: Block, n_threads: int) -> Array:
    """Multiply, in strips of columns if the matrix is large. Its shape alone decides the strips."""
    if is_sparse(matrix) and np.count_nonzero(across) < across.size / 4:
        product = np.zeros((len(across), matrix.shape[1]))
        _add_sparse_sums(
            matrix.data, matrix.indices, matrix.indptr, np.ascontiguousarray(across.T), product
        )
        return product
    if matrix.size < 2 * STRIP_CELLS or not isinstance(matrix, np.ndarray):
        return across @ matrix
    product = np.empty((len(across), matrix.shape[1]), matrix.dtype)
    n_strips = 2 * (matrix.size // (2 * STRIP_CELLS))
    strips = even_spans(matrix.shape[1], max(-(-matrix.shape[1] // n_strips), 256))
    list(in_order(lambda s: np.matmul(across, matrix[:, s], out=product[:, s]), strips, n_threads))
    return product


def _squares(matrix: Block, weights: Array) -> Array:
    if is_sparse(matrix):
        return weights @ with_values(matrix, matrix.data**2)
    total = np.zeros(matrix.shape[1])
    _add_squares(np.ascontiguousarray(matrix, np.float32), weights, total)
    return total


@compiled
def _add_sparse_sums(
    values: Array, columns: Array, starts: Array, vectors: Array, sums: Array
) -> None:
    for k in range(len(sums)):
        total = sums[k]
        for i in range(len(vectors)):
            factor = vectors[i, k]
            if factor != 0:
                for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                    total[np.uint32(columns[at])] += factor * values[at]


@compiled
def _add_squares(matrix: Array, weights: Array, total: Array) -> None:
    for i in range(len(matrix)):
        weight, row = weights[i], matrix[i]
        for j in range(len(row)):
            total[j] += weight * np.float64(row[j]) ** 2
