"""Writing tables as CSV, TSV, Excel or Parquet."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from clustersift.engine.arrays import Array, PathLike, PerRow, dense, is_sparse
from clustersift.engine.frames import FrameRows
from clustersift.errors import InputError
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.frames import index_columns, is_nested, named_columns
from clustersift.tables.names import distinct_names, positions
from clustersift.tables.table import Cells, Matrix, Table
from clustersift.tables.text import STRING, CellColumn, as_text, cell_text
from clustersift.tables.wording import quoted
from clustersift.tables.write.annotated import is_h5ad, not_anndata, write_annotated
from clustersift.tables.write.atomic import check_place, whole_file
from clustersift.tables.write.delimited import Style, write_text
from clustersift.tables.write.spreadsheet import Sheets, write_workbook
from clustersift.tables.write.types import typed

MOST_DENSE_CELLS = 2**28  # of a sparse matrix that is written as a table
_FORMATS = {".csv": ",", "": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_FORMATS |= {".xlsx": "excel", ".parquet": "parquet", ".pq": "parquet"}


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
    sheets: Callable[[], Sheets] = dict,
) -> list[str]:
    """Write every row unchanged, with the columns in `keep` (all by default) and those in `add`.

    Of a `Matrix`, the row names and annotations are written, and only the columns in `keep`.
    Returns notes. `inputs` are further files that must not be overwritten. `sheets` gives
    what a workbook holds after the rows.
    """
    inputs = [*table.inputs, *inputs]
    if is_h5ad(path):
        if not isinstance(table, Matrix) or table.origin is None or keep is not None:
            raise not_anndata(path)
        added, notes = named_apart(add or {}, list(table.row_info.columns))
        with whole_file(path, inputs) as temporary:
            write_annotated(table.origin, {n: np.asarray(v) for n, v in added.items()}, temporary)
        return notes
    format = _format(path)
    style = Style(format)
    if isinstance(table, Matrix):
        cells = _matrix_cells(table, keep or ())
    else:
        names, original = [column.name for column in table.columns], table.original
        kept = table.columns if keep is None else [table.columns[j] for j in positions(keep, names)]
        if not isinstance(original, Cells):
            names = [column.name for column in kept]
            added, notes = named_apart(add or {}, [*names, str(original.frame.index.name)])
            return notes + _write_in_parts(original, names, added, path, inputs)
        cells = {column.name: original.columns[column.name] for column in kept}
        if original.from_text and format in ("excel", "parquet"):
            cells |= {
                c.name: typed(cells[c.name], c)
                for c in kept
                if isinstance(cells[c.name], pa.ChunkedArray)
            }
        elif original.from_text:
            style = _style_like(original, kept, format)._replace(n_added=len(add or {}))
        cells = _after_index(original.index, cells)
    added, notes = named_apart(add or {}, list(cells))
    cells |= {name: np.asarray(values) for name, values in added.items()}
    return notes + _write_cells(cells, path, inputs, style, sheets)


def write_frame(frame: pd.DataFrame, path: PathLike, inputs: Iterable[PathLike]) -> list[str]:
    """Write a table of our own making, without its index. Gives notes."""
    return _write_cells(named_columns(frame), path, inputs, Style(_format(path)), dict)


def _write_cells(
    cells: Mapping[str, CellColumn],
    path: PathLike,
    inputs: Iterable[PathLike],
    style: Style,
    sheets: Callable[[], Sheets],
) -> list[str]:
    format, notes = _format(path), []
    with whole_file(path, inputs) as temporary:
        if format == "parquet":
            pq.write_table(_as_arrow(cells), temporary)
        elif format == "excel":
            columns = {name: _for_sheet(column) for name, column in cells.items()}
            write_workbook(columns, temporary, sheets())
        else:
            notes = write_text([_as_arrow(cells)], temporary, Path(path).suffix, style)
    return notes


def _style_like(original: Cells, columns: Sequence[Column], separator: str) -> Style:
    """Keep semicolons and decimal commas, without which 1,125 would be read as another number."""
    has_commas = any(c.spelling.kind == NUMBER and c.spelling.decimal == "," for c in columns)
    if separator == "," and original.separator == ";":
        separator = ";"
    return Style(separator, "," if has_commas else ".", guards_formulas=False)


def _after_index(
    index: Mapping[str, CellColumn], cells: Mapping[str, CellColumn]
) -> dict[str, CellColumn]:
    """Put a frame's index before its columns, unless it repeats one of them."""
    own = {
        name: level
        for name, level in index.items()
        if name not in cells or not as_text(level).equals(as_text(cells[name]))
    }
    return named_apart(own, list(cells))[0] | dict(cells)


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


def _as_arrow(columns: Mapping[str, CellColumn]) -> pa.Table:
    return pa.table({name: _arrow_column(column) for name, column in columns.items()})


def _arrow_column(column: CellColumn) -> pa.Array:
    """Give a column in its own type, or as text if Arrow has none that other programs read."""
    if isinstance(column, pa.ChunkedArray):
        return column
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        column = np.asarray(column)
    if isinstance(dtype, pd.CategoricalDtype) and _is_own_to_pandas(dtype.categories.dtype):
        column = pd.Categorical(column).rename_categories(str)
    # Arrow would make bytes of text beside bytes, and 1 of True beside numbers.
    is_mixed = dtype == np.dtype("O") and not is_nested(column)
    is_mixed = is_mixed and pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")
    if not is_mixed and not _is_own_to_pandas(dtype):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):  # cells of several types
            return pa.array(column, from_pandas=True)
    return pa.array(map(cell_text, column), STRING)


def _is_own_to_pandas(dtype: object) -> bool:
    return isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype)


def _for_sheet(column: CellColumn) -> CellColumn:
    """Leave a column of several types as it is, since a sheet can mix them."""
    is_object = getattr(column, "dtype", None) == np.dtype("O")
    return column if is_object else _arrow_column(column)


def _write_in_parts(
    rows: FrameRows,
    kept: list[str],
    add: Mapping[str, PerRow],
    path: PathLike,
    inputs: Iterable[PathLike],
) -> list[str]:
    """Have the workers write a folder of Parquet files, or stream the parts into one text file."""
    check_destination(path, inputs, table=True, lazy=True)
    joined, vectors = partial(_joined_part, kept, list(add)), list(add.values())
    with whole_file(path, inputs, folder=_in_parts(path)) as temporary:
        if not _in_parts(path):
            parts = rows.each_part(joined, vectors)
            return write_text(parts, temporary, Path(path).suffix, Style(_format(path)))
        write = partial(_write_part, temporary, joined)
        _make_alike(dict(rows.each_part(write, vectors, together=True)))
    return []


def _make_alike(schemas: Mapping[Path, pa.Schema]) -> None:
    """Give all parts one schema. Each has taken the width of its decimals from its own cells."""
    try:
        common = pa.unify_schemas(list(schemas.values()), promote_options="permissive")
        for file, schema in schemas.items():
            if schema != common:
                pq.write_table(
                    pq.ParquetFile(pa.BufferReader(file.read_bytes())).read().cast(common), file
                )
    except pa.ArrowException as error:
        raise InputError(
            f"The table's parts differ in their types ({error}). Write .csv."
        ) from error


def _joined_part(
    kept: list[str], names: list[str], number: int, part: pd.DataFrame, *added: Array
) -> pa.Table:
    cells = named_columns(part)
    more = {
        # Of a part without rows, Arrow could not tell that a column is text.
        name: pa.chunked_array([values], STRING) if values.dtype == object else values
        for name, values in zip(names, map(np.asarray, added), strict=True)
    }
    return _as_arrow(
        _after_index(index_columns(part.index), {name: cells[name] for name in kept}) | more
    )


def _write_part(
    folder: Path, joined: Callable[..., pa.Table], number: int, *parts: object
) -> tuple[Path, pa.Schema]:
    file, table = folder / f"part-{number:06}.parquet", joined(number, *parts)
    pq.write_table(table, str(file))
    return file, table.schema
