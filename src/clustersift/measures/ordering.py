"""Columns in sorted order, a few at a time. The zeros of a sparse matrix are left out."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, Block, even_spans, is_sparse
from clustersift.engine.threads import in_order

SORT_CELLS = 2**17


class SortedColumns(NamedTuple):
    """Column j has `values[starts[j]:starts[j + 1]]`, ascending, in `rows`. Other rows hold 0."""

    values: Array
    rows: Array
    starts: Array


def each_sorted(
    function: Callable[[SortedColumns], Any], matrix: Block, n_threads: int
) -> list[Any]:
    """Give `function`'s result for each batch of consecutive columns."""
    n_rows, n_columns = matrix.shape
    cells = n_rows * n_columns
    if is_sparse(matrix):
        matrix, cells = sparse.csc_array(matrix), matrix.nnz + n_columns
    spans = even_spans(n_columns, max(SORT_CELLS * n_columns // cells, 1))
    return list(in_order(lambda span: function(_sorted(matrix[:, span])), spans, n_threads))


def _sorted(part: Block) -> SortedColumns:
    if isinstance(part, np.ndarray):
        columns = np.ascontiguousarray(part.T, dtype=np.float64)
        rows = columns.argsort(axis=1)
        values = np.take_along_axis(columns, rows, axis=1)
        return SortedColumns(values.ravel(), rows.ravel(), np.arange(len(rows) + 1) * len(part))
    part = part.astype(np.float64)
    part.eliminate_zeros()
    order = np.concatenate([at + part.data[at:end].argsort() for at, end in pairwise(part.indptr)])
    rows, starts = part.indices[order].astype(np.intp), part.indptr.astype(np.intp)
    return SortedColumns(part.data[order], rows, starts)
