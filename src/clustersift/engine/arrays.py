"""The kinds of array that the code passes around, and small steps on dense and sparse alike."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse


class Lazy(Protocol):
    """A Dask array, series or frame."""

    def __dask_graph__(self) -> object: ...
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, key: object) -> Any: ...
    def __array__(self) -> np.ndarray: ...


Array: TypeAlias = np.ndarray
# Rows in memory. A pass gets them read-only and C-ordered, as float32 or float64.
Block: TypeAlias = Array | sparse.csr_array
# A block as compiled code takes it: the array, or a tuple of CSR's arrays.
Packed: TypeAlias = Any
# An entry for each row, lazy if the rows are.
PerRow: TypeAlias = Array | Lazy
Frame: TypeAlias = pd.DataFrame | Lazy
# What users may pass for a matrix or a vector, a seed, or a path.
MatrixLike: TypeAlias = ArrayLike | sparse.sparray | Frame
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
PathLike: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = Sequence[str] | None


def made_plain(table: MatrixLike) -> MatrixLike:
    """Run the query of a polars LazyFrame, and make masked cells NaN. All else stays as it is."""
    if isinstance(table, np.ma.MaskedArray) and table.dtype.names is None:
        return np.ma.filled(table.astype(float if table.dtype.kind in "biuf" else object), np.nan)
    collect = getattr(type(table), "collect", None)
    return collect(table) if collect else table


def is_lazy(data: object) -> TypeGuard[Lazy]:
    """Tell a Dask collection without importing Dask."""
    return hasattr(data, "__dask_graph__")


def is_sparse(matrix: object) -> TypeGuard[sparse.csr_array]:
    """Tell a SciPy matrix. Past the door, all are CSR."""
    return sparse.issparse(matrix)


def with_values(block: sparse.csr_array, values: Array) -> sparse.csr_array:
    """Give a CSR matrix that stores other values in the same cells."""
    return sparse.csr_array((values, block.indices, block.indptr), block.shape)


def take_rows(table: pd.DataFrame | Block, rows: Array) -> pd.DataFrame | Block:
    """Give these rows of a frame, an array or a CSR matrix."""
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def label_means(values: Block, labels: Array, n_labels: int = 0) -> Block:
    """Average the rows that have each label."""
    sizes = np.bincount(labels, minlength=n_labels)
    starts = np.arange(len(labels) + 1, dtype=labels.dtype)
    shares = sparse.csc_array((1 / sizes[labels], labels, starts), (len(sizes), len(labels)))
    return (shares.tocsr() if is_sparse(values) else shares) @ values


def unit_rows(vectors: Array) -> Array:
    """Scale each row to length 1."""
    return (
        vectors
        / np.maximum(np.sqrt(squared_lengths(vectors)), np.finfo(vectors.dtype).tiny)[:, None]
    )


def squared_lengths(points: Block) -> Array:
    """Give each row's sum of squares."""
    if is_sparse(points):
        return points.multiply(points).sum(axis=1)
    return np.einsum("ij,ij->i", points, points)


def stack(parts: Sequence[Block]) -> Block:
    """Join dense or sparse parts, one below the other."""
    if is_sparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)


def dense(block: Block) -> Array:
    """Give a small matrix as an array."""
    return block.toarray() if is_sparse(block) else block


def unpacked(block: Block) -> Packed:
    """Give a block as compiled code takes it: the array, or CSR's (data, indices, indptr)."""
    return block if isinstance(block, np.ndarray) else (block.data, block.indices, block.indptr)


def read_only(array: Array) -> Array:
    """Give a C-ordered view that cannot be written, since each other form would compile anew."""
    view = np.ascontiguousarray(array).view(np.ndarray)
    view.flags.writeable = False
    return view


def float_type(dtype: np.dtype) -> np.dtype:
    """Give the type that blocks have: float32 stays, and all else becomes float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


def even_spans(count: int, longest: int) -> list[slice]:
    """Cut `range(count)` into the fewest nearly equal slices of at most `longest`."""
    n_spans = -(-count // longest)
    edges = [count * part // max(n_spans, 1) for part in range(n_spans + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]
