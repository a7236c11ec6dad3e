"""Writing tables as CSV, TSV, Excel or Parquet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from clustersift.engine.arrays import Array, PathLike, PerRow, dense, even_spans, is_sparse
from clustersift.engine.frames import FrameRows
from clustersift.engine.threads import in_order, thread_count
from clustersift.errors import InputError
from clustersift.tables.columns import DATE, IDENTIFIER, NUMBER, Column
from clustersift.tables.frames import named_columns
from clustersift.tables.names import distinct_names, positions
from clustersift.tables.parse.values import read_column
from clustersift.tables.table import Cells, Matrix, Table
from clustersift.tables.text import STRING, CellColumn, cell_text
from clustersift.tables.wording import quoted
from clustersift.tables.write.atomic import check_place, whole_file
from clustersift.tables.write.spreadsheet import write_sheet

MOST_DENSE_CELLS = 2**28  # of a sparse matrix that is written as a table
_FORMATS = {".csv": ",", "": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_FORMATS |= {".xlsx": "excel", ".parquet": "parquet", ".pq": "parquet"}
_BATCH_CELLS = 2**20


def check_destination(
    path: PathLike, inputs: Iterable[PathLike] = (), table: bool = False, lazy: bool = False
) -> None:
    """Refuse, before long work, a path that could not be written after it."""
    in_parts = table and lazy and _in_parts(path)
    if table and not in_parts and _format(path) == "excel" and lazy:
        raise InputError("A table that is read in parts is too large for Excel. Write .parquet.")
    check_place(path, inputs, folder=in_parts)


def write_rows(
    table: Table | Matrix,
    path: PathLike,
    add: Mapping[str, CellColumn] | None = None,
    keep: Sequence[str] | None = None,
    inputs: Iterable[PathLike] = (),
) -> list[str]:
    """Write every row unchanged, with the columns in `keep` (all by default) and those in `add`.

    Of a `Matrix`, the row names and annotations are written, and only the columns in `keep`.
    Returns notes. `inputs` are further files that must not be overwritten.
    """
    inputs = [*table.inputs, *inputs]
    if isinstance(table, Matrix):
        cells = _matrix_cells(table, keep or ())
    else:
        names = [column.name for column in table.columns]
        kept = table.columns if keep is None else [table.columns[j] for j in positions(keep, names)]
        if not isinstance(table.original, Cells):
            added, notes = named_apart(add or {}, [column.name for column in kept])
            _write_in_parts(table.original, [column.name for column in kept], added, path, inputs)
            return notes
        typed = _format(path) in ("excel", "parquet")
        cells = {column.name: _unchanged(table.original, column, typed) for column in kept}
    added, notes = named_apart(add or {}, list(cells))
    added = {name: np.asarray(values) for name, values in added.items()}
    _write(cells | added, path, inputs)
    return notes


def _format(path: PathLike) -> str:
    name = Path(str(path).lower())
    packed = name.suffix in (".gz", ".bz2")
    format = _FORMATS.get(Path(name.stem).suffix if packed else name.suffix)
    if format is None or (packed and len(format) > 1):
        raise InputError(
            f"Cannot write a table as {path}. End it in .csv, .tsv, .xlsx or .parquet."
        )
    return format


def _in_parts(path: PathLike) -> bool:
    return Path(path).suffix == "" or _format(path) == "parquet"


def named_apart(
    add: Mapping[str, CellColumn], taken: list[str]
) -> tuple[dict[str, CellColumn], list[str]]:
    """Rename added columns whose names are taken, and give notes on that."""
    added, notes = {}, []
    for name, values in add.items():
        free, count = name, 1
        while free in taken or free in added:
            count += 1
            free = f"{name}_{count}"
        if free != name:
            notes.append(
                f"The table has a column {quoted(name)}, so the new one is {quoted(free)}."
            )
        added[free] = values
    return added, notes


def _matrix_cells(matrix: Matrix, keep: Sequence[str]) -> dict[str, CellColumn]:
    cells = named_columns(matrix.row_info) or {"row": np.arange(matrix.n_rows)}
    own = [name for name in keep if name not in cells or name in matrix.names]
    if is_sparse(matrix.values) and matrix.n_rows * len(own) > MOST_DENSE_CELLS:
        raise InputError(
            f"The table would have over {MOST_DENSE_CELLS:,} cells. Keep fewer columns."
        )
    columns = [*cells.values(), *np.asarray(dense(matrix.take(own))).T]
    return dict(zip(distinct_names([*cells, *own]), columns, strict=True))


def _unchanged(cells: Cells, column: Column, typed: bool) -> CellColumn:
    """Give a column as it was. In a format with types, text for a number or date becomes one."""
    original, spelling = cells.columns[column.name], column.spelling
    if not (typed and cells.from_text and spelling.kind in (NUMBER, DATE)) or spelling.unit:
        return original
    if spelling.kind == DATE:
        plain = pc.all(pc.match_substring_regex(original, r"^(\d{4}-\d\d-\d\d( [\d:]+)?)?$"))
        if not plain.as_py():  # any other spelling was a guess, or has a zone
            return original
    values, strays = read_column(original, replace(spelling, missing_codes=()))
    if spelling.kind == DATE:
        return original if strays else values
    lossy = r"^\s*0\d|inf|^\s*-?\d{16}" + (r"|\D" if column.role == IDENTIFIER else "")
    if strays or pc.any(pc.match_substring_regex(original, lossy, ignore_case=True)).as_py():
        return original
    whole = not (values > np.floor(values)).any() and not (np.abs(values) > 1e15).any()
    return pa.chunked_array([pa.array(values, from_pandas=True)]).cast("int64") if whole else values


def _as_arrow(columns: Mapping[str, CellColumn]) -> pa.Table:
    return pa.table({name: _arrow_column(column) for name, column in columns.items()})


def _arrow_column(column: CellColumn) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column
    if isinstance(column.dtype, pd.SparseDtype):
        column = np.asarray(column)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):  # cells of several types
        return pa.array(map(cell_text, column), STRING)


def _write(columns: Mapping[str, CellColumn], path: PathLike, inputs: Iterable[PathLike]) -> None:
    format = _format(path)
    with whole_file(path, inputs) as temporary:
        if format == "parquet":
            pq.write_table(_as_arrow(columns), temporary)
        elif format == "excel":
            # A sheet can mix types in a column, so such columns go to it as they are.
            mixed = {n: c for n, c in columns.items() if getattr(c, "dtype", None) == np.dtype("O")}
            write_sheet(
                {n: mixed[n] if n in mixed else _arrow_column(c) for n, c in columns.items()},
                temporary,
            )
        else:
            _write_text([_as_arrow(columns)], temporary, path)


def _write_text(tables: Iterable[pa.Table], temporary: Path, path: PathLike) -> None:
    separator = _format(path)
    packing = {".gz": "gzip", ".bz2": "bz2"}.get(Path(path).suffix.lower())
    with pa.output_stream(temporary, compression=packing) as file:
        for at, table in enumerate(tables):
            if at == 0:
                header = [pa.array([name], STRING) for name in table.column_names]
                file.write(_lines(header, separator))
            length = max(_BATCH_CELLS // table.num_columns, 1000)
            batches = [table[span].columns for span in even_spans(table.num_rows, length)]
            for lines in in_order(
                lambda part: _lines(part, separator), batches, thread_count(None)
            ):
                file.write(lines)


def _lines(columns: Sequence[Any], separator: str) -> pa.Buffer:
    """Join cells into lines. Arrow's own writer would put quotes around every cell of text."""
    cells = [_csv_cells(column, separator, alone=len(columns) == 1) for column in columns]
    rows = pc.binary_join_element_wise(*cells, pa.scalar(separator, STRING))
    rows = pc.binary_join_element_wise(rows, pa.scalar("", STRING), pa.scalar("\n", STRING))
    whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return pc.binary_join(whole, pa.scalar("", STRING))[0].as_buffer()


def _csv_cells(column: CellColumn, separator: str, alone: bool) -> pa.Array:
    column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        text = column.cast(STRING).fill_null("")
        if not alone:
            return text
    elif column.type in (pa.string(), STRING):
        text = column.cast(STRING).fill_null("")
    else:
        values = column.to_pandas()
        text = pa.array(values.map(str) if values.dtype == object else values.astype(str), STRING)
        text = pc.if_else(column.is_valid(), text, pa.scalar("", STRING))
    content = text.buffers()[2].to_pybytes() if text.buffers()[2] else b""
    if not alone and not any(mark in content for mark in (separator.encode(), b'"', b"\n", b"\r")):
        return text
    quote = pa.scalar('"', STRING)
    inner = pc.replace_substring(text, '"', '""')
    wrapped = pc.binary_join_element_wise(quote, inner, quote, pa.scalar("", STRING))
    needs = pc.match_substring_regex(text, f'["\r\n{separator}]' + "|^$" * alone)
    return pc.if_else(needs, wrapped, text)


def _write_in_parts(
    rows: FrameRows,
    kept: list[str],
    add: Mapping[str, PerRow],
    path: PathLike,
    inputs: Iterable[PathLike],
) -> None:
    """Have the workers write a folder of Parquet files, or stream the parts into one text file."""
    check_destination(path, inputs, table=True, lazy=True)
    joined, vectors = partial(_joined_part, kept, list(add)), list(add.values())
    with whole_file(path, inputs, folder=_in_parts(path)) as temporary:
        if _in_parts(path):
            list(rows.each_part(partial(_write_part, temporary, joined), vectors, together=True))
        else:
            _write_text(rows.each_part(joined, vectors), temporary, path)


def _joined_part(
    kept: list[str], names: list[str], number: int, part: pd.DataFrame, *added: Array
) -> pa.Table:
    cells = named_columns(part)
    more = dict(zip(names, map(np.asarray, added), strict=True))
    return _as_arrow({name: cells[name] for name in kept} | more)


def _write_part(folder: Path, joined: Callable[..., pa.Table], number: int, *parts: object) -> None:
    pq.write_table(joined(number, *parts), str(folder / f"part-{number:06}.parquet"))
