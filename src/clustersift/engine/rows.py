"""A matrix as blocks of rows, and the ways to pass over them."""

import mmap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.threads import in_order, serial_blas

# What a pass receives: a read-only C-ordered array or a CSR array, of float32 or float64.
Block = Any

BLOCK_CELLS = 2**19
MAX_BLOCK_ROWS = 2**15
MIN_BLOCK_ROWS = 16


def add(first: Any, second: Any) -> Any:
    """Merge two summaries that are numbers, arrays, or tuples of them, by adding."""
    if isinstance(first, tuple):
        return tuple(a + b for a, b in zip(first, second, strict=True))
    return first + second


def stack(parts: Sequence[Block]) -> Block:
    """Join dense or sparse parts, one below the other."""
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)


def dense(block: Block) -> np.ndarray:
    """Give a small matrix as an array."""
    return block.toarray() if sparse.issparse(block) else block


def unpacked(block: Block) -> Any:
    """Give a block as compiled code takes it: the array, or CSR's (data, indices, indptr)."""
    return block if isinstance(block, np.ndarray) else (block.data, block.indices, block.indptr)


def read_only(array: np.ndarray) -> np.ndarray:
    """Give a C-ordered view that cannot be written, since each other form would compile anew."""
    view = np.ascontiguousarray(array).view(np.ndarray)
    view.flags.writeable = False
    return view


def float_type(dtype: np.dtype) -> np.dtype:
    """Give the type that blocks have: float32 stays, and all else becomes float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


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

    @abstractmethod
    def summarise(
        self,
        function: Callable[..., Any],
        *shared: Any,
        aligned: Sequence[Any] = (),
        merge: Callable[[Any, Any], Any] = add,
    ) -> Any:
        """Make a small summary of each block, and merge the summaries in block order."""

    @abstractmethod
    def per_row(
        self, function: Callable[..., Any], *shared: Any, dtype: Any, width: int | None = None
    ) -> Any:
        """Gather one value for each row, or `width` values."""

    @abstractmethod
    def take(self, indices: np.ndarray) -> Block:
        """Bring the rows with these ascending numbers into memory."""


class LocalRows(Rows):
    """Rows of an array, a memory map or a CSR matrix on this machine."""

    is_lazy = False

    def __init__(self, matrix: Any, n_threads: int = 1) -> None:
        self.matrix = matrix
        self.n_threads = n_threads
        self.n_columns = matrix.shape[1]
        self.dtype = float_type(matrix.dtype)
        self.is_sparse = sparse.issparse(matrix)
        self.in_memory = not _is_mapped(matrix)

    @property
    def n_rows(self) -> int:
        return self.matrix.shape[0]

    @property
    def row_length(self) -> int:
        return max(self.matrix.nnz // max(self.n_rows, 1), 1) if self.is_sparse else self.n_columns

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
        self, function: Callable[..., Any], *shared: Any, aligned: Sequence[Any] = ()
    ) -> Iterator[Any]:
        """Yield a pass's result for each block, in order."""

        def run(span: slice) -> Any:
            parts = [None if values is None else values[span] for values in aligned]
            return function(self.block(span), *parts, *shared)

        with serial_blas():
            yield from in_order(run, self.spans, self.n_threads)

    def summarise(
        self,
        function: Callable[..., Any],
        *shared: Any,
        aligned: Sequence[Any] = (),
        merge: Callable[[Any, Any], Any] = add,
    ) -> Any:
        return reduce(merge, self.each_block(function, *shared, aligned=aligned))

    def per_row(
        self, function: Callable[..., Any], *shared: Any, dtype: Any, width: int | None = None
    ) -> np.ndarray:
        values = np.empty(self.n_rows if width is None else (self.n_rows, width), dtype)
        for span, part in zip(self.spans, self.each_block(function, *shared), strict=True):
            values[span] = part
        return values

    def take(self, indices: np.ndarray) -> Block:
        if self.is_sparse:
            return self.matrix[indices].astype(self.dtype, copy=False)
        return np.ascontiguousarray(self.matrix[indices], dtype=self.dtype)


def even_spans(count: int, longest: int) -> list[slice]:
    """Cut `range(count)` into the fewest nearly equal slices of at most `longest`."""
    n_spans = -(-count // longest)
    edges = [count * part // max(n_spans, 1) for part in range(n_spans + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def sparse_span(matrix: Any, span: slice) -> Any:
    """Give consecutive rows of a CSR matrix without copying their values."""
    starts = matrix.indptr[span.start : span.stop + 1]
    stored = slice(starts[0], starts[-1])
    part = sparse.csr_array((len(starts) - 1, matrix.shape[1]), dtype=matrix.dtype)
    # SciPy's constructor would copy a short view of a long array.
    part.data, part.indices = matrix.data[stored], matrix.indices[stored]
    part.indptr = starts - starts[0]
    return part


def _is_mapped(matrix: Any) -> bool:
    while isinstance(matrix, np.ndarray):
        matrix = matrix.base
    return isinstance(matrix, mmap.mmap)
