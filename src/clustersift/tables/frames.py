"""Frames of any library as named columns."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustersift.engine.arrays import made_plain
from clustersift.tables.names import UNNAMED, distinct_names
from clustersift.tables.text import TEXT_DTYPE, CellColumn, as_pandas, cell_text


def is_frame(table: object) -> bool:
    """Tell a pandas, polars, Arrow or Dask table from an array."""
    return hasattr(table, "collect_schema") or hasattr(table, "columns")


def to_pandas(table: object) -> pd.DataFrame:
    """Give a polars or Arrow table to pandas. Integers stay exact, although some are missing."""
    if isinstance(table, pd.DataFrame):
        return table
    table = made_plain(table)
    arrow = table if isinstance(table, pa.Table) else pa.table(table)
    names = distinct_names(arrow.column_names)
    return assembled(dict(zip(names, map(pandas_column, arrow.columns, arrow.schema), strict=True)))


def pandas_column(column: pa.ChunkedArray, field: pa.Field | None = None) -> CellColumn:
    """Give an Arrow column as a NumPy or pandas array."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        # polars marks every Enum as ordered, whatever its values.
        is_enum = field is not None and any(b"_PL_ENUM" in key for key in field.metadata or ())
        ordered = kind.ordered and not is_enum
        plain = pa.large_string() if pa.types.is_string_view(kind.value_type) else kind.value_type
        parts = [
            pa.DictionaryArray.from_arrays(
                chunk.indices.cast(pa.int32()), chunk.dictionary.cast(plain), ordered=ordered
            )
            for chunk in column.chunks
        ]
        return pa.chunked_array(parts, pa.dictionary(pa.int32(), plain, ordered)).to_pandas()
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return TEXT_DTYPE.__from_arrow__(column.cast(pa.large_string()))
    if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not column.null_count):
        return column.to_numpy()
    if pa.types.is_integer(kind) or pa.types.is_nested(kind) or pa.types.is_decimal(kind):
        return pd.arrays.ArrowExtensionArray(column)
    return column.to_pandas()


def is_nested(cells: CellColumn) -> bool:
    """Tell a column whose cells are lists or records."""
    dtype = getattr(cells, "dtype", None)
    if dtype is None:
        return False
    if isinstance(dtype, pd.ArrowDtype):
        return pa.types.is_nested(dtype.pyarrow_dtype)
    first = next((c for c in cells if cell_text(c)), None) if dtype == np.dtype("O") else None
    return isinstance(first, list | tuple | dict | np.ndarray)


def as_nested(cells: CellColumn) -> CellColumn:
    """Give lists or records in Arrow's form, if they are of one type."""
    if not isinstance(cells.dtype, pd.ArrowDtype):
        with suppress(pa.ArrowException, OverflowError):
            return pd.arrays.ArrowExtensionArray(pa.array(cells, from_pandas=True))
    return cells


def index_columns(index: pd.Index) -> dict[str, CellColumn]:
    """Give the levels of an index that say something: those with a name, or with labels."""
    levels = [index.get_level_values(j) for j in range(index.nlevels)]
    named = [None if str(level.name).startswith("__null_dask") else level.name for level in levels]
    return {
        f"{UNNAMED}{j}" if name is None else str(name): level.to_series()
        for j, (name, level) in enumerate(zip(named, levels, strict=True))
        if name is not None or level.dtype.kind not in "iu" or len(levels) > 1
    }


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
