"""Frames of any library as named columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustersift.tables.names import distinct_names
from clustersift.tables.text import TEXT_DTYPE, CellColumn, as_pandas


def is_frame(table: object) -> bool:
    """Tell a pandas, polars, Arrow or Dask table from an array."""
    return hasattr(table, "columns")


def to_pandas(table: object) -> pd.DataFrame:
    """Give a polars or Arrow table to pandas. Integers stay exact, although some are missing."""
    if isinstance(table, pd.DataFrame):
        return table
    arrow = table if isinstance(table, pa.Table) else pa.table(table)
    names = distinct_names(arrow.column_names)
    return assembled(dict(zip(names, map(pandas_column, arrow.columns), strict=True)))


def pandas_column(column: pa.ChunkedArray) -> CellColumn:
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


def named_columns(table: object) -> dict[str, CellColumn]:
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


def assembled(columns: Mapping[str, CellColumn], index: pd.Index | None = None) -> pd.DataFrame:
    """Make a frame of columns. Only many columns are copied, as pandas wants those in one block."""
    arrays = {name: _array(column) for name, column in columns.items()}
    return pd.DataFrame(arrays, index=index, copy=len(arrays) > 90)


def _array(column: CellColumn) -> CellColumn:
    if isinstance(column, pa.ChunkedArray):
        return as_pandas(column)
    if isinstance(column, pd.Series):
        return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return column
