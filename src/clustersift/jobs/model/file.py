"""A model as a ZIP of JSON and NumPy arrays. Reading one runs none of its content."""

import json
import os
import zipfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from clustersift import __version__
from clustersift.engine.arrays import Array
from clustersift.errors import InputError
from clustersift.jobs.model.format1 import to_format_2
from clustersift.jobs.model.models import ClusterModel, SelectionModel
from clustersift.tables.write.atomic import whole_file

FORMAT = 2
MANIFEST = "model.json"
MAX_BYTES = 2**30
MAX_MANIFEST_BYTES = 2**26

SavedModel = ClusterModel | SelectionModel


class _Refused(InputError):
    """A file that may be sound, but is not one that this version reads."""


def load(path: str | os.PathLike[str]) -> SavedModel:
    """Read a model that a result's `save` wrote.

    `model.apply(table)` serves both kinds. A `ClusterModel` also has `predict`, and a
    `SelectionModel` has `transform`. The file holds no code, and none of it is run. A damaged,
    newer or oversized one raises a ValueError.
    """
    with Path(path).expanduser().open("rb") as stream:
        try:
            return _read(stream)
        except _Refused as refusal:
            raise InputError(f"{path} {refusal}") from None
        except Exception as error:  # ZIP, zlib, JSON, NumPy and each part fail in their own ways
            raise InputError(f"{path} is damaged ({error}). Copy or save it again.") from error


def save_model(model: SavedModel, path: str | os.PathLike[str], inputs: Iterable[Path]) -> None:
    """Write a model whole or not at all, and never over one of `inputs`."""
    arrays: dict[str, Array] = {}
    content = msgspec.to_builtins(model, enc_hook=partial(_set_aside, arrays))
    header = {"product": "clustersift", "format": FORMAT, "written_by": __version__}
    manifest = json.dumps(header | {"model": content}, separators=(",", ":"))
    with whole_file(path, inputs) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A bare `ZipInfo` has no time stamp, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        if _is_oversized(archive):
            raise InputError(f"The model cannot be saved: {_limits()} Use fewer columns.")


def _set_aside(arrays: dict[str, Array], value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise InputError(f"A model file holds no code, so it cannot keep {value!r}.")
    name = f"arrays/{len(arrays)}.npy"
    arrays[name] = value
    return name


def _read(stream: IO[bytes]) -> SavedModel:
    not_a_model = _Refused("is not a clustersift model.")
    if stream.read(2) != b"PK":
        raise not_a_model
    with zipfile.ZipFile(stream) as archive:
        if MANIFEST not in archive.namelist():
            raise not_a_model
        if _is_oversized(archive):
            raise _Refused(f"is too large: {_limits()}")
        with _open_member(archive, MANIFEST) as member:
            manifest = json.loads(member.read(MAX_MANIFEST_BYTES))
        if not isinstance(manifest, dict) or manifest.get("product") != "clustersift":
            raise not_a_model
        number, content = manifest["format"], manifest["model"]
        if number > FORMAT:
            raise _Refused(
                f"is a model of format {number}, from a newer clustersift; this version reads up "
                f"to format {FORMAT}. Upgrade clustersift to use it."
            )
        read_array = partial(_read_array, archive, set(archive.namelist()))
        content = to_format_2(content) if number == 1 else content
        return msgspec.convert(content, SavedModel, dec_hook=read_array)


def _read_array(archive: zipfile.ZipFile, unread: set[str], kind: type, name: str) -> Array:
    unread.remove(name)  # each is read once, so a small file cannot unfold into a large model
    with _open_member(archive, name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # Reading to the end also makes `zipfile` compare the checksum.
        if member.read(1) or array.dtype.kind not in "biuf" or array.itemsize > 8:
            raise InputError(f"{name} is not an array of numbers")
    return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)


def _is_oversized(archive: zipfile.ZipFile) -> bool:
    unpacked = sum(member.file_size for member in archive.infolist())
    return unpacked > MAX_BYTES or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES


def _limits() -> str:
    return (
        f"a model file holds at most {MAX_BYTES >> 20:,} MiB unpacked, "
        f"of which {MAX_MANIFEST_BYTES >> 20} MiB may be JSON."
    )


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    # `zipfile` puts no bound on what its other methods unpack at once.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name} is packed by an unknown method")
    return archive.open(name)
