"""A matrix as blocks of rows, and the ways to pass over them."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from clustersift.engine.arrays import (
    Array,
    Block,
    PerRow,
    even_spans,
    float_type,
    is_sparse,
    read_only,
)
from clustersift.engine.threads import in_order, serial_blas

Pass: TypeAlias = Callable[..., Any]
Merge: TypeAlias = Callable[[Any, Any], Any]

BLOCK_CELLS = 2**19
MAX_BLOCK_ROWS = 2**15
MIN_BLOCK_ROWS = 16


def add(first: Any, second: Any) -> Any:
    """Merge two summaries that are numbers, arrays, or tuples of them, by adding."""
    if isinstance(first, tuple):
        return tuple(a + b for a, b in zip(first, second, strict=True))
    return first + second


class Rows(ABC):
    """Rows in memory, in a memory map, in a sparse matrix or in Dask, behind one interface.

    A pass is a plain module-level function, called as `function(block, *aligned, *shared)`. Each
    of `aligned` has an entry for every row and arrives cut to the block; `range(n_rows)` tells
    a block its row numbers, and None stays None.
    """

    n_columns: int
    dtype: np.dtype
    n_threads: int
    is_sparse: bool
    is_lazy: bool  # Dask: `per_row` gives a lazy array
    in_memory: bool  # false for Dask and memory maps, which must not be copied whole

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """The number of rows."""

    @property
    def row_length(self) -> int:
        """How many values a row stores on average, as far as is known without a pass."""
        return self.n_columns

    def summarise(
        self, function: Pass, *shared: object, aligned: Sequence[object] = (), merge: Merge = add
    ) -> Any:
        """Make a small summary of each block, and merge the summaries in block order."""
        return self._summarise(function, shared, aligned, merge)

    @abstractmethod
    def _summarise(self, function: Pass, shared: tuple, aligned: Sequence, merge: Merge) -> Any: ...

    @abstractmethod
    def per_row(
        self, function: Pass, *shared: object, dtype: DTypeLike, width: int | None = None
    ) -> PerRow:
        """Gather one value for each row, or `width` values."""

    @abstractmethod
    def take(self, indices: Array) -> Block:
        """Bring the rows with these ascending numbers into memory."""

    def held(self, indices: Array) -> "LocalRows":
        """As `take`, but with no copy if they are all the rows and are already here."""
        if isinstance(self, LocalRows) and len(indices) == self.n_rows:
            return self
        return LocalRows(self.take(indices), self.n_threads)


class LocalRows(Rows):
    """Rows of an array, a memory map or a CSR matrix on this machine."""

    is_lazy = False

    def __init__(self, matrix: Block, n_threads: int = 1) -> None:
        self.matrix = matrix
        self.n_threads = n_threads
        self.n_columns = matrix.shape[1]
        self.dtype = float_type(matrix.dtype)
        self.is_sparse = is_sparse(matrix)
        self.in_memory = not _is_mapped(matrix)

    @property
    def n_rows(self) -> int:
        return self.matrix.shape[0]

    @property
    def row_length(self) -> int:
        return (
            max(self.matrix.nnz // max(self.n_rows, 1), 1)
            if is_sparse(self.matrix)
            else self.n_columns
        )

    @cached_property
    def spans(self) -> list[slice]:
        """Each block's rows. Only the data's size decides, so thread counts change no result."""
        # A summary is as wide as the matrix, so sparse blocks must be long to outweigh it.
        cells = max(BLOCK_CELLS, 128 * self.n_columns) if self.is_sparse else BLOCK_CELLS
        length = cells // self.row_length
        return even_spans(self.n_rows, min(max(length, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS))

    def block(self, span: slice) -> Block:
        """Give these rows in the one form that passes are compiled for."""
        if self.is_sparse:
            return sparse_span(self.matrix, span).astype(self.dtype, copy=False)
        return read_only(self.matrix[span].astype(self.dtype, order="C", copy=False))

    def each_block(
        self, function: Pass, *shared: object, aligned: Sequence[Any] = ()
    ) -> Iterator[Any]:
        """Yield a pass's result for each block, in order."""

        def run(span: slice) -> Any:
            parts = [None if values is None else values[span] for values in aligned]
            return function(self.block(span), *parts, *shared)

        with serial_blas():
            yield from in_order(run, self.spans, self.n_threads)

    def _summarise(self, function: Pass, shared: tuple, aligned: Sequence, merge: Merge) -> Any:
        return reduce(merge, self.each_block(function, *shared, aligned=aligned))

    def per_row(
        self, function: Pass, *shared: object, dtype: DTypeLike, width: int | None = None
    ) -> Array:
        values = np.empty(self.n_rows if width is None else (self.n_rows, width), dtype)
        for span, part in zip(self.spans, self.each_block(function, *shared), strict=True):
            values[span] = part
        return values

    def take(self, indices: Array) -> Block:
        if self.is_sparse:
            return self.matrix[indices].astype(self.dtype, copy=False)
        return np.ascontiguousarray(self.matrix[indices], dtype=self.dtype)


def sparse_span(matrix: sparse.csr_array, span: slice) -> Block:
    """Give consecutive rows of a CSR matrix without copying their values."""
    starts = matrix.indptr[span.start : span.stop + 1]
    stored = slice(starts[0], starts[-1])
    part = sparse.csr_array((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype)
    # SciPy's constructor would copy a short view of a long array.
    part.data, part.indices = matrix.data[stored], matrix.indices[stored]
    part.indptr = starts - starts[0]
    return part


def _is_mapped(matrix: Block) -> bool:
    while isinstance(matrix, np.ndarray):
        matrix = matrix.base
    return isinstance(matrix, mmap.mmap)
