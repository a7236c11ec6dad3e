"""Checking where results will go, before the work that makes them."""

import os
from collections.abc import Mapping, Sequence
from itertools import permutations
from pathlib import Path

from clustersift.engine.arrays import PathLike
from clustersift.errors import InputError
from clustersift.tables.read.parquet import parquet_files
from clustersift.tables.write.annotated import is_h5ad
from clustersift.tables.write.rows import check_destination

TABLE_OPTION = "--out"


def check_outputs(
    outputs: Mapping[str, Path], source: str, lazy: bool, also_read: Sequence[Path] = ()
) -> None:
    """Refuse outputs, given by option name, that cannot be written or would overwrite too much."""
    if not outputs:
        return
    inputs = [*files_of(source), *also_read]
    for option, path in outputs.items():
        if str(path) == "-":
            raise InputError(f"{option} needs the path of a file; it cannot write to a pipe.")
        is_rows = option == TABLE_OPTION and not is_h5ad(path)
        check_destination(path, inputs, is_rows or option == "--markers", lazy and is_rows)
    places = {option: _real(path) for option, path in outputs.items()}
    for (option, place), (other, other_place) in permutations(places.items(), 2):
        if other_place.is_relative_to(place):
            raise InputError(f"{option} and {other} both write to {place}. Give each its own path.")
    table = places.get(TABLE_OPTION)
    if table and table.suffix in ("", ".parquet", ".pq") and table.is_relative_to(_real(source)):
        raise InputError(
            f"{outputs[TABLE_OPTION]} would become part of the input {source}. "
            "Give a path outside that folder."
        )


def files_of(source: str) -> list[Path]:
    """Give the files that a table is read from."""
    if source == "-":
        return [Path("/dev/stdin")]  # the shell may have opened a file there
    return parquet_files(source) or [Path(source).expanduser()]


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))
