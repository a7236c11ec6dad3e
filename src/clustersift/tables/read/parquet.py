"""Parquet: one file, a folder or a glob, in memory or in parts."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from clustersift.engine.arrays import PathLike
from clustersift.engine.frames import FrameRows
from clustersift.errors import InputError, missing_extra
from clustersift.tables.frames import assembled, pandas_column
from clustersift.tables.names import UNNAMED, distinct_names
from clustersift.tables.read.matrices import matrix_in
from clustersift.tables.table import Cells
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import listed

_TEXT_CELL_BYTES = 24
_PART_CELLS = 2**22
_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi"}
_TABLE_LOGS |= {"metadata/*.metadata.json": "an Iceberg"}
# Spark's timestamps would wrap around as nanoseconds, from the year 2262 on.
_FORMAT = ds.ParquetFileFormat(coerce_int96_timestamp_unit="us")


def parquet_files(path: object) -> list[Path] | None:
    """List the files of a folder or glob in natural order. Give None for any other path."""
    if not isinstance(path, str | os.PathLike) or matrix_in(path):
        return None
    place = Path(path).expanduser()
    if place.is_dir():
        found = [p for p in place.rglob("*") if not _is_hidden(p.relative_to(place))]
    elif not place.exists() and any(wild in str(place) for wild in "*?["):
        found = [Path(p) for p in glob.glob(str(place), recursive=True)]  # noqa: PTH207
        found = [p for p in found if not _is_hidden(p.absolute().relative_to(_base(place)))]
    else:
        return None
    files = [p for p in found if p.is_file() and (p.suffix == ".parquet" or _is_parquet(p))]
    if not files:
        raise FileNotFoundError(
            f"There is no Parquet file at {path}. Folders are for Parquet and 10x files, and "
            "patterns for Parquet; name any other file itself."
        )
    for folder in {up for file in files for up in file.absolute().parents}:
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise InputError(
                    f"{folder} is {kind} table, whose files may hold deleted rows. Export its "
                    "live rows as plain Parquet, or pass them as a frame."
                )
    return sorted(files, key=_natural)


def _base(path: PathLike) -> Path:
    """Give the part of a path that comes before any wildcard."""
    place = Path(path).expanduser().absolute()
    return place if place.exists() else Path(re.split(r"[^/\\]*[*?[]", str(place))[0])


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _natural(path: Path) -> list[Any]:
    """Put part.2 before part.10."""
    return [int(s) if at % 2 else s for at, s in enumerate(re.split(r"(\d+)", str(path)))]


def memory_needed(path: object) -> int | None:
    """Estimate from its footers a Parquet table's bytes in memory. Give None for other input."""
    files = parquet_files(path)
    if files is None:
        place = Path(path).expanduser() if isinstance(path, str | os.PathLike) else None
        if place is None or not place.is_file() or not _is_parquet(place):
            return None
        files = [place]
    total = 0
    for file in files:
        with _blamed(file):
            footer = pq.read_metadata(file)
        texts = sum(column.physical_type == "BYTE_ARRAY" for column in footer.schema)
        fixed = footer.num_rows * (8 * footer.num_columns + _TEXT_CELL_BYTES * texts)
        stored = sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))
        total += max(fixed, stored)
    return total


def as_columns(table: pa.Table, ranges: Sequence[pd.RangeIndex] = ()) -> dict[str, CellColumn]:
    """Give Arrow's columns by name. A stored pandas index comes first, as in a CSV file."""
    about = table.schema.pandas_metadata or {}
    index = about.get("index_columns", [])
    # Parquet itself keeps only categories of text as such.
    categories = {
        column.get("field_name"): pd.CategoricalDtype(ordered=column["metadata"]["ordered"])
        for column in about.get("columns", [])
        if column["pandas_type"] == "categorical"
    }
    names, columns = [], []
    if ranges and ranges[0].name is not None and sum(map(len, ranges)) == table.num_rows:
        names, columns = [str(ranges[0].name)], [np.concatenate(ranges)]
    for j in sorted(range(table.num_columns), key=lambda j: table.field(j).name not in index):
        field, column = table.field(j), pandas_column(table.column(j), table.field(j))
        if field.name in categories and not pa.types.is_dictionary(field.type):
            column = pd.Series(column).astype(categories[field.name])
        is_unnamed = field.name.startswith("__index_level_")
        names.append(f"{UNNAMED}{len(names)}" if is_unnamed else field.name)
        columns.append(column)
    return dict(zip(distinct_names(names), columns, strict=True))


def _range_index(file: ds.Fragment) -> pd.RangeIndex:
    """Give the index that pandas keeps in a file's metadata alone, or else a nameless one."""
    for index in (file.physical_schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict):
            stored = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
            if len(stored) == file.metadata.num_rows:
                return stored
    return pd.RangeIndex(file.metadata.num_rows)


def read_held(data: bytes) -> Cells:
    """Read a file that is already in memory."""
    file = _FORMAT.make_fragment(pa.BufferReader(data))
    return Cells(as_columns(file.to_table(), [_range_index(file)]))


def open_parquet(path: PathLike, files: Sequence[Path]) -> ds.Dataset:
    """Open files as one table. Folders named key=value below `path` become columns."""
    base, names = str(_base(path)), [str(file.absolute()) for file in files]
    hive = {"partitioning": "hive", "partition_base_dir": base} if names[0] != base else {}
    with _blamed(path):
        dataset = ds.dataset(names, format=_FORMAT, **hive)
        schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
    for file, schema in zip(files, schemas, strict=True):
        if odd := {n for n in {*schema.names} ^ {*schemas[0].names} if "__index" not in n}:
            raise InputError(
                f"{file} and {files[0]} differ in the columns {listed(sorted(odd))}. "
                "Name files of one table."
            )
    try:
        schema = pa.unify_schemas([dataset.schema, *schemas], promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The Parquet files' types differ ({error}). Save them alike.") from error
    return dataset.replace_schema(schema)


def read_parquet(dataset: ds.Dataset) -> Cells:
    """Read the files, one below the other."""
    with _blamed(dataset.files[0] if len(dataset.files) == 1 else "One of the files"):
        ranges = [_range_index(file) for file in dataset.get_fragments()]
        return Cells(as_columns(dataset.to_table(), ranges))


def lazy_parquet(dataset: ds.Dataset) -> FrameRows:
    """Give partitions of whole row groups."""
    try:
        from clustersift.engine.lazy.frames import DaskFrameRows
    except ImportError:
        raise missing_extra("Reading Parquet in parts", "dask") from None
    readers, lengths, length = [], [], max(_PART_CELLS // len(dataset.schema), 1)
    name = _range_index(next(dataset.get_fragments())).name
    for file in dataset.get_fragments():
        index = _range_index(file).rename(name)
        starts = np.cumsum([0, *(group.num_rows for group in file.row_groups)])
        runs = groupby(range(file.num_row_groups), (starts // length).item)
        for run in [list(run) for _, run in runs] or [[]]:
            part = file.subset(row_group_ids=run) if run else file
            rows = index[starts[run[0]] : starts[run[-1] + 1]] if run else index
            readers.append(partial(_read_part, part, dataset.schema, rows))
            lengths.append(len(rows))
    empty = assembled(as_columns(dataset.schema.empty_table(), [index[:0]]))
    return DaskFrameRows.reading(readers, empty, lengths)


def _read_part(part: ds.Fragment, schema: pa.Schema, rows: pd.RangeIndex) -> pd.DataFrame:
    with _blamed(part.path):
        return assembled(as_columns(part.to_table(schema, use_threads=False), [rows]))


@contextmanager
def _blamed(file: PathLike) -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is damaged or is no Parquet file ({error}). Save or download it again."
        ) from error
