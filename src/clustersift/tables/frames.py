"""Frames of any library as named columns, and samples of their rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustersift.tables.names import distinct_names
from clustersift.tables.text import TEXT_DTYPE, as_pandas

SAMPLE_ROWS = 100_000


def is_frame(table: Any) -> bool:
    """Tell a pandas, polars, Arrow or Dask table from an array."""
    return hasattr(table, "columns")


def to_pandas(table: Any) -> pd.DataFrame:
    """Give a polars or Arrow table to pandas. Integers stay exact, although some are missing."""
    if isinstance(table, pd.DataFrame):
        return table
    arrow = table if isinstance(table, pa.Table) else pa.table(table)
    names = distinct_names(arrow.column_names)
    return assembled(dict(zip(names, map(pandas_column, arrow.columns), strict=True)))


def pandas_column(column: pa.ChunkedArray) -> Any:
    """Give an Arrow column as a NumPy or pandas array."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        plain = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        chunks = [chunk.dictionary.cast(plain).take(chunk.indices) for chunk in column.chunks]
        return pandas_column(pa.chunked_array(chunks, plain))
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return TEXT_DTYPE.__from_arrow__(column.cast(pa.large_string()))
    if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not column.null_count):
        return column.to_numpy()
    if pa.types.is_integer(kind) or pa.types.is_nested(kind):
        return pd.arrays.ArrowExtensionArray(column)
    return column.to_pandas()


def named_columns(table: Any) -> dict[str, Any]:
    """Give each column of a frame, an array or a mapping under a distinct name."""
    if isinstance(table, Mapping):
        return dict(table)
    if isinstance(table, np.ndarray):
        return {str(j): column for j, column in enumerate(table.T)}
    frame = to_pandas(table)
    columns = _by_type(frame) if frame.shape[1] > 1000 else [column for _, column in frame.items()]
    return dict(zip(distinct_names(frame.columns.tolist()), columns, strict=True))


def _by_type(frame: pd.DataFrame) -> list[Any]:
    """Take all number columns of one type at once, which is much faster than a Series for each."""
    places: dict[Any, list[int]] = {}
    for j, dtype in enumerate(frame.dtypes.tolist()):
        places.setdefault(dtype, []).append(j)
    columns: dict[int, Any] = {}
    for dtype, at in places.items():
        part = frame if len(places) == 1 else frame.iloc[:, at]
        plain = isinstance(dtype, np.dtype) and dtype.kind in "iuf"
        found = part.to_numpy().T if plain else [column for _, column in part.items()]
        columns.update(zip(at, found, strict=True))
    return [columns[j] for j in range(len(columns))]


def assembled(columns: Mapping[str, Any], index: Any = None) -> pd.DataFrame:
    """Make a frame of columns. Only many columns are copied, as pandas wants those in one block."""
    arrays = {name: _array(column) for name, column in columns.items()}
    return pd.DataFrame(arrays, index=index, copy=len(arrays) > 90)


def _array(column: Any) -> Any:
    if isinstance(column, pa.ChunkedArray):
        return as_pandas(column)
    if isinstance(column, pd.Series):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return column


def sample_numbers(n_rows: int) -> np.ndarray:
    """Give the rows that stand for a long table: the same ones in memory and in Dask."""
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, SAMPLE_ROWS, replace=False))


def partition_edges(frame: Any) -> np.ndarray:
    """Give the row at which each partition of a Dask frame starts, and the number of rows."""
    return np.cumsum([0, *frame[list(frame.columns[:1])].map_partitions(len).compute()])


def rows_at(frame: Any, numbers: np.ndarray, edges: np.ndarray) -> pd.DataFrame:
    """Bring the rows with these ascending numbers into memory, indexed by those numbers."""
    import dask

    wanted = np.split(numbers, np.searchsorted(numbers, edges[1:-1]))
    parts = [
        dask.delayed(pd.DataFrame.take)(part, rows - start)
        for part, rows, start in zip(frame.to_delayed(), wanted, edges, strict=False)
        if len(rows)
    ]
    if not parts:
        raise ValueError("The table has no rows.")
    return pd.concat(dask.compute(*parts)).set_axis(numbers)


def lazy_sample(frame: Any, edges: np.ndarray | None = None) -> pd.DataFrame:
    """Give the rows that stand for a Dask frame."""
    edges = partition_edges(frame) if edges is None else edges
    return rows_at(frame, sample_numbers(int(edges[-1])), edges)
