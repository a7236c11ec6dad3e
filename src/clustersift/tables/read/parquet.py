"""Parquet: one file, a folder or a glob, in memory or as a lazy Dask frame."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from clustersift.tables.frames import assembled, pandas_column
from clustersift.tables.names import UNNAMED, distinct_names
from clustersift.tables.wording import listed, missing_extra

_TEXT_CELL_BYTES = 24


def parquet_files(path: Any) -> list[Path] | None:
    """List the files of a folder or glob in natural order. Give None for any other path."""
    if not isinstance(path, str | os.PathLike):
        return None
    place = Path(path).expanduser()
    if place.is_dir():
        found = [p for p in place.rglob("*") if not _is_hidden(p.relative_to(place))]
    elif not place.exists() and any(wild in str(place) for wild in "*?["):
        found = [Path(p) for p in glob.glob(str(place), recursive=True)]  # noqa: PTH207
    else:
        return None
    files = [p for p in found if p.is_file() and (p.suffix == ".parquet" or _is_parquet(p))]
    if not files:
        raise FileNotFoundError(
            f"There is no Parquet file at {path}. Folders and patterns are for Parquet only; "
            "name any other file itself."
        )
    return sorted(files, key=_natural)


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _natural(path: Path) -> list[Any]:
    """Put part.2 before part.10."""
    return [int(s) if at % 2 else s for at, s in enumerate(re.split(r"(\d+)", str(path)))]


def memory_needed(path: Any) -> int | None:
    """Estimate from its footers a Parquet table's bytes in memory. Give None for other input."""
    files = parquet_files(path)
    if files is None:
        place = Path(path).expanduser() if isinstance(path, str | os.PathLike) else None
        if place is None or not place.is_file() or not _is_parquet(place):
            return None
        files = [place]
    total = 0
    for footer in map(_footer, files):
        texts = sum(column.physical_type == "BYTE_ARRAY" for column in footer.schema)
        fixed = footer.num_rows * (8 * footer.num_columns + _TEXT_CELL_BYTES * texts)
        stored = sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))
        total += max(fixed, stored)
    return total


def _footer(file: Path) -> Any:
    try:
        return pq.read_metadata(file)
    except pa.ArrowException as error:
        raise ValueError(
            f"{file} is damaged or is no Parquet file ({error}). Save or download it again."
        ) from error


def read_parquet(files: Sequence[Path]) -> dict[str, Any]:
    """Read files, one below the other. Folders named key=value become columns."""
    schema = _common_schema(files)
    return as_columns(pa.concat_tables([_read_part(file, None, schema) for file in files]))


def as_columns(table: pa.Table) -> dict[str, Any]:
    """Give Arrow's columns by name. A stored pandas index comes first, as in a CSV file."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    order = sorted(range(table.num_columns), key=lambda j: table.field(j).name not in index)
    names = [table.field(j).name for j in order]
    names = [f"{UNNAMED}{j}" if n.startswith("__index_level_") else n for j, n in enumerate(names)]
    columns = [pandas_column(table.column(j)) for j in order]
    return dict(zip(distinct_names(names), columns, strict=True))


def lazy_parquet(files: Sequence[Path]) -> Any:
    """Give the files as a Dask frame, with partitions of whole row groups."""
    try:
        import dask
        import dask.dataframe as dd
    except ImportError:
        raise missing_extra("Reading Parquet in parts", "dask") from None
    schema = _common_schema(files)
    parts = [
        (file.resolve(), groups) for file in files for groups in _row_group_runs(_footer(file))
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            _read_partition,
            parts or [(files[0].resolve(), [])],
            args=[schema],
            meta=_as_partition(schema.empty_table()),
            enforce_metadata=False,
        )


def _row_group_runs(footer: Any, cells: int = 2**22) -> list[list[int]]:
    runs: list[list[int]] = []
    size = cells
    for at in range(footer.num_row_groups):
        more = footer.row_group(at).num_rows * footer.num_columns
        if size + more > cells or not runs:
            runs.append([])
            size = 0
        runs[-1].append(at)
        size += more
    return runs


def _read_partition(
    part: tuple[Path, list[int]], schema: pa.Schema, columns: Sequence[str] | None = None
) -> Any:
    """Read some row groups of a file. Dask passes `columns` if it needs only those."""
    if not columns or not set(columns) <= set(schema.names):
        frame = _as_partition(_read_part(*part, schema))
        return frame if columns is None else frame[list(columns)]
    return _as_partition(_read_part(*part, pa.schema([schema.field(name) for name in columns])))


def _as_partition(table: pa.Table) -> Any:
    return assembled(as_columns(table))


def _folder_keys(file: Path) -> dict[str, str]:
    pairs = (part.partition("=") for part in file.parent.parts)
    return {key: unquote(value) for key, equals, value in pairs if equals}


def _common_schema(files: Sequence[Path]) -> pa.Schema:
    schemas = [_footer(file).schema.to_arrow_schema() for file in files]
    for file, schema in zip(files, schemas, strict=True):
        if odd := {n for n in {*schema.names} ^ {*schemas[0].names} if "__index" not in n}:
            raise ValueError(
                f"{file} and {files[0]} differ in the columns {listed(sorted(odd))}. "
                "Name files of one table."
            )
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"The Parquet files' types differ ({error}). Save them alike.") from error
    keys = [_folder_keys(file) for file in files]
    for key in keys[0]:
        if key not in schema.names and len({found.get(key) for found in keys}) > 1:
            schema = schema.append(pa.field(key, pa.string()))
    return schema.with_metadata(pq.read_schema(files[0]).metadata or {})


def _read_part(file: Path, groups: list[int] | None, schema: pa.Schema) -> pa.Table:
    try:
        with pq.ParquetFile(file) as reader:
            own = reader.schema_arrow.names
            wanted = None if own == schema.names else [n for n in own if n in schema.names]
            runs = range(reader.num_row_groups) if groups is None else groups
            table = reader.read_row_groups(runs, wanted)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{file} is damaged ({error}). Save or download it again.") from error
    if table.schema.equals(schema):
        return table.replace_schema_metadata(schema.metadata)
    keys = _folder_keys(file)
    columns = [
        table[field.name].cast(field.type)
        if field.name in own
        else pa.repeat(pa.scalar(keys.get(field.name), field.type), table.num_rows)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
