"""The way in: any file, frame or matrix becomes a `Table` or a `Matrix`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clustersift.engine.arrays import PathLike, is_lazy, is_sparse
from clustersift.engine.frames import FrameRows, frame_rows
from clustersift.errors import InputError
from clustersift.tables.columns import Column
from clustersift.tables.frames import assembled, index_columns, is_frame, named_columns, to_pandas
from clustersift.tables.names import UNNAMED, as_names
from clustersift.tables.narrowing import narrowed
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.meaning import understand
from clustersift.tables.parse.values import one_spelling_each, read_column
from clustersift.tables.read import matrices, parquet, records
from clustersift.tables.read.arff import read_arff
from clustersift.tables.read.delimited import read_delimited
from clustersift.tables.read.sources import Source
from clustersift.tables.read.transposing import transposed_cells
from clustersift.tables.read.workbooks import read_workbook
from clustersift.tables.table import Cells, Matrix, Table
from clustersift.tables.text import CellColumn
from clustersift.tables.wishes import Wishes
from clustersift.tables.wording import listed

MOST_ARRAY_BYTES = 2**30  # a larger array is worked in place, without roles or preparation


def read_table(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a table as its author meant it: typed numbers and dates, NaN for gaps, 0007 as text.

    `path` is a CSV, TSV, space-separated, Excel, Parquet, JSON, Stata, SPSS, ARFF, .npy, .npz,
    Matrix Market or .h5ad file, compressed or not; a folder or glob of Parquet files; a 10x
    folder; "-" for standard input; or a frame.
    Sparse files give sparse columns.

    The options override guesses: `format`, `sheet`, `layer`, `separator`, `encoding`, `decimal`,
    `day_first`, `skip_rows`, `header_rows`, `footer_rows`, `missing`, `guess_codes`, `transpose`
    and `roles`. With `lazy=True`, Parquet gives a Dask frame.

    Every guess and repair is listed in `frame.attrs["notes"]`. A guess that the file does not
    support, such as the comma in 1,234, also gives a warning.
    """
    table = open_table(path, as_written=True, **options)
    if isinstance(table, Matrix):
        frame = table.to_frame()
    else:
        frame = table.frame
        for doubt in table.doubts:
            warnings.warn(doubt, stacklevel=2)
        if table.rows.is_lazy:
            return frame
        if frame.shape[1] <= 90:
            frame = frame.copy()  # columns may still lie in read-only buffers
    frame.attrs["notes"] = table.notes
    return frame


def open_table(
    source: object,
    *,
    roles: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    describe: Sequence[str] | None = (),
    weight: str | None = None,
    target: str | None = None,
    known: Sequence[Column] = (),
    known_layer: str | None = None,
    as_written: bool = False,
    for_clustering: bool = False,
    **options: Any,
) -> Table | Matrix:
    """Read and understand a file, frame or matrix, which is never changed.

    `ignore`, `use` and `describe` take names or patterns. With `use`, no other column is fitted on,
    and a `describe` of None then means the other numbers and categories.
    `known` are a saved recipe's columns, which are then read as they were in training, and
    `known_layer` is the layer of AnnData that it was learnt from. Unless `as_written` is set,
    each category is spelt in its commonest way, and scales and tick boxes become numbers.
    """
    if unknown := set(options) - {field.name for field in fields(ReadOptions)}:
        allowed = ", ".join(field.name for field in fields(ReadOptions))
        raise InputError(f"There is no option {listed(sorted(unknown))}. There are: {allowed}.")
    how = ReadOptions(**options)
    wishes = Wishes(
        roles or {},
        as_names(ignore),
        target,
        known,
        as_written,
        as_names(use),
        None if describe is None else as_names(describe),
        weight,
        for_clustering,
    )
    if matrix := matrices.matrix_in(source):  # a 10x folder, whose cells become the rows
        source, how = matrix, replace(how, transpose=True)
    found, inputs = source, list[Path]()
    if isinstance(source, str | os.PathLike) or callable(getattr(type(source), "read", None)):
        names = [] if how.transpose else [column.name for column in known]
        found, inputs = _read_path(source, how, names, how.layer or known_layer)
    elif hasattr(source, "obs") and hasattr(source, "layers"):
        found = matrices.from_anndata(source, how.layer or known_layer)
    table = _opened(found, wishes, how)
    return replace(table, inputs=(*inputs, *table.inputs))


def _read_path(
    path: Any, options: ReadOptions, known: Sequence[str], layer: str | None
) -> tuple[Any, list[Path]]:
    files = parquet.parquet_files(path)
    if files is None:
        source = Source(path)
        inputs = [source.path] if source.path else []
        format = options.format or source.format()
        _check_options(options, format)
        if format == "h5ad":
            return matrices.read_h5ad(source, layer), inputs
        if format != "parquet" or source.data is not None:
            return _read_source(source, format, options, known), inputs
        files = inputs
    dataset = parquet.open_parquet(path, files)
    return parquet.lazy_parquet(dataset) if options.lazy else parquet.read_parquet(dataset), files


def _check_options(options: ReadOptions, format: str) -> None:
    for option, needs in (("sheet", "excel"), ("layer", "h5ad"), ("lazy", "parquet")):
        if getattr(options, option) not in (None, False) and format != needs:
            raise InputError(f"The option {option} is for {needs} files, but this one is {format}.")


def _read_source(source: Source, format: str, options: ReadOptions, known: Sequence[str]) -> Any:
    match format:
        case "text":
            return read_delimited(source.read(), options, known)
        case "excel":
            return read_workbook(source, options, known)
        case "arff":
            return read_arff(source.read(), options)
        case "parquet":
            with source.blamed("Parquet file"):
                return parquet.read_held(source.read())
        case "json":
            return records.read_json(source)
        case "stata":
            return records.read_stata(source)
        case "spss":
            return records.read_spss(source)
        case "npy":
            return matrices.read_npy(source)
        case "npz":
            values, notes = matrices.read_npz(source)
            if is_sparse(values):
                with source.blamed("sparse matrix"):
                    return matrices.as_matrix(values)
            return Cells(_array_columns(values), notes)
    return matrices.read_matrix_market(source, options)


def _opened(found: Any, wishes: Wishes, options: ReadOptions) -> Table | Matrix:
    if isinstance(found, np.ma.MaskedArray):
        fields = {name: pd.Series(found[name]) for name in found.dtype.names or ()}
        found = pd.DataFrame(fields or found)
    if isinstance(found, pd.DataFrame) and _is_sparse_frame(found):
        found = matrices.as_matrix(found.sparse.to_coo(), found.columns)
    elif is_sparse(found) or (isinstance(found, np.ndarray) and found.nbytes > MOST_ARRAY_BYTES):
        found = matrices.as_matrix(found)
    if isinstance(found, Matrix):
        return narrowed(matrices.transposed(found) if options.transpose else found, wishes)
    if is_lazy(found) or isinstance(found, FrameRows):
        return _lazy_table(frame_rows(found), wishes, options)
    index = None
    if isinstance(found, pd.Series):
        found = found.to_frame()
    if not isinstance(found, Cells):
        index = found.index if isinstance(found, pd.DataFrame) else None
        found = Cells(named_columns(to_pandas(found)) if is_frame(found) else _array_columns(found))
    if not found.columns or not len(next(iter(found.columns.values()))):
        raise InputError("The table is empty: it needs at least one row and one column.")
    if options.transpose:
        found, index = transposed_cells(_with_labels(found, index)), None
    if index is not None:
        found.index = index_columns(index)
    values, columns, notes, doubts = understand(found.columns, wishes, options, found.separator)
    frame = assembled(values, index)
    all_notes = (*found.notes, *notes, *doubts)
    return Table(FrameRows(frame), frame, columns, all_notes, tuple(doubts), (), found)


def _with_labels(cells: Cells, index: pd.Index | None) -> Cells:
    if index is None or isinstance(index, pd.RangeIndex):
        return cells
    return Cells({f"{UNNAMED}index": index.to_flat_index().to_series(), **cells.columns})


def _is_sparse_frame(frame: pd.DataFrame) -> bool:
    kinds = set(frame.dtypes)
    return bool(kinds) and all(isinstance(k, pd.SparseDtype) and k.fill_value == 0 for k in kinds)


def _array_columns(values: CellColumn) -> dict[str, CellColumn]:
    if isinstance(values, Mapping):
        return named_columns(pd.DataFrame(values))
    array = np.asarray(values)
    if array.dtype.names and array.ndim == 1:
        return named_columns(pd.DataFrame(array))
    if array.ndim not in (1, 2):
        raise InputError(
            "A table is a path, a frame, or an array of rows and columns; "
            f"got {type(values).__name__} of shape {array.shape}."
        )
    if array.dtype.kind in "US":
        array = array.astype(str).astype(object)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return named_columns(array if array.ndim == 2 else array[:, None])


def _lazy_table(cells: FrameRows, wishes: Wishes, options: ReadOptions) -> Table:
    if options.transpose:
        raise InputError("A table that is read in parts cannot be transposed.")
    rows = cells.sample
    if not len(rows):
        raise InputError("The table has no rows.")
    meaning = understand(named_columns(rows), wishes, options, None, rows.index.to_numpy())
    notes = (*meaning.notes, *meaning.doubts)
    if cells.n_rows > len(rows):
        notes += (f"Judged the columns by a sample of {len(rows):,} of the {cells.n_rows:,} rows.",)
    typed = cells.mapped(partial(_typed, meaning.columns, wishes.as_written))
    sample = assembled(meaning.values, rows.index)
    return Table(typed, sample, meaning.columns, notes, tuple(meaning.doubts), (), cells)


def _typed(columns: Sequence[Column], as_written: bool, part: pd.DataFrame) -> pd.DataFrame:
    """Read a partition with the spellings that the sample showed."""
    cells = named_columns(part)
    values = {c.name: read_column(cells[c.name], c.spelling)[0] for c in columns}
    if not as_written:
        values = {c.name: one_spelling_each(values[c.name], c.spelling)[0] for c in columns}
    return assembled(values, part.index)
