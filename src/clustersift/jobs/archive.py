"""Frozen dataclasses as a ZIP of JSON and NumPy arrays. Reading one runs none of its content."""

import dataclasses
import json
import types
import typing
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from clustersift import __version__

FORMAT = 1
MANIFEST = "model.json"
MAX_BYTES = 2**30
MAX_MANIFEST_BYTES = 2**26

# The only classes that a file may hold, by name.
Allowed = Mapping[str, type]


class _Refused(ValueError):
    """A file that may be sound, but is not one that this version reads."""


def write_archive(stream: BinaryIO, value: Any, allowed: Allowed) -> None:
    """Write `value`. The same value always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    content = _encode(value, arrays, allowed)
    header = {"product": "clustersift", "format": FORMAT, "written_by": __version__}
    manifest = json.dumps(header | {"model": content}, separators=(",", ":"), allow_nan=False)
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
        if _is_oversized(archive):
            raise ValueError(f"The model cannot be saved: {_limits()} Use fewer columns.")


def read_archive(path: Path, expected: Any, allowed: Allowed) -> Any:
    """Read a value of the `expected` type, or raise a ValueError that says why not."""
    with path.open("rb") as stream:
        try:
            return _read(stream, expected, allowed)
        except _Refused as refusal:
            raise ValueError(f"{path} {refusal}") from None
        except Exception as error:  # ZIP, zlib, JSON, NumPy and each class fail in their own ways
            raise ValueError(
                f"{path} is damaged ({error}). Copy it again, or make it anew with --save."
            ) from error


def _read(stream: BinaryIO, expected: Any, allowed: Allowed) -> Any:
    not_a_model = _Refused("is not a clustersift model. Give a file that --save wrote.")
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
        _check_format(manifest.get("format"))
        return _Decoder(archive, allowed).checked(manifest.get("model"), expected, "the model")


def _check_format(number: Any) -> None:
    if type(number) is not int or number < 1:
        raise ValueError("it has no format number")
    if number > FORMAT:
        raise _Refused(
            f"is a model of format {number}, from a newer clustersift; this version reads "
            f"format {FORMAT}. Upgrade clustersift to use it."
        )


def _is_oversized(archive: zipfile.ZipFile) -> bool:
    unpacked = sum(member.file_size for member in archive.infolist())
    return unpacked > MAX_BYTES or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES


def _limits() -> str:
    return (
        f"a model file holds at most {MAX_BYTES >> 20:,} MiB unpacked, "
        f"of which {MAX_MANIFEST_BYTES >> 20} MiB may be JSON."
    )


def _open_member(archive: zipfile.ZipFile, name: str) -> typing.IO[bytes]:
    # `zipfile` puts no bound on what its other methods unpack at once.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed by an unknown method")
    return archive.open(name)


def _encode(value: Any, arrays: dict[str, np.ndarray], allowed: Allowed) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, tuple):
        return [_encode(item, arrays, allowed) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = value
        return {"array": name}
    kind: type = type(value)
    if allowed.get(kind.__name__) is not kind:
        raise TypeError(f"A model file cannot hold a {kind.__name__}.")
    fields = {
        name: _encode(getattr(value, name), arrays, allowed)
        for name, field in _fields(kind).items()
        if not _is_default(getattr(value, name), field.default)
    }
    return {"class": kind.__name__, "fields": fields}


def _is_default(value: Any, default: Any) -> bool:
    """Leaving defaults out halves the JSON of a wide table."""
    return type(value) is type(default) and value == default


class _Decoder:
    def __init__(self, archive: zipfile.ZipFile, allowed: Allowed) -> None:
        self.archive = archive
        self.allowed = allowed
        # Each array is read once, so a small file cannot unfold into a large model.
        self.unread = set(archive.namelist())

    def checked(self, node: Any, hint: Any, name: str) -> Any:
        value = self.value(node)
        if not _fits(value, hint):
            raise ValueError(f"{name} has the wrong type")
        return value

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(self.value, node))
        if not isinstance(node, dict):
            return node
        if "float" in node:
            return float(node["float"])
        if "array" in node:
            return self.array(node["array"])
        return self.instance(node.get("class"), node.get("fields"))

    def array(self, name: str) -> np.ndarray:
        if name not in self.unread:
            raise ValueError("an array is missing")
        self.unread.remove(name)
        with _open_member(self.archive, name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            # Reading to the end also makes `zipfile` compare the checksum.
            if member.read(1) or array.dtype.kind not in "biuf" or array.itemsize > 8:
                raise ValueError(f"{name} is not an array of numbers")
        return array.astype(array.dtype.newbyteorder("="), order="C", copy=False)

    def instance(self, name: Any, fields: Any) -> Any:
        if name not in self.allowed:
            raise ValueError("it holds a part of an unknown kind")
        kind = self.allowed[name]
        known = _fields(kind)
        if not isinstance(fields, dict) or not fields.keys() <= known.keys():
            raise ValueError(f"{name} has the wrong fields")
        return kind(**{key: self.checked(fields[key], known[key].hint, key) for key in fields})


class _Field(NamedTuple):
    hint: Any
    default: Any


@cache
def _fields(kind: Any) -> dict[str, _Field]:
    hints = typing.get_type_hints(kind)
    return {f.name: _Field(hints[f.name], f.default) for f in dataclasses.fields(kind) if f.init}


def _fits(value: Any, hint: Any) -> bool:
    """Tell whether a decoded value is of the type that its field is annotated with."""
    if type(value) is hint and hint is not int:
        return True
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, option) for option in arguments)
    if origin is typing.Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple and isinstance(value, tuple):
        if arguments[-1] is ...:
            return all(_fits(item, arguments[0]) for item in value)
        return len(value) == len(arguments) and all(map(_fits, value, arguments))
    if hint is int:
        return type(value) is int and abs(value) < 2**63
    if hint is float:
        return _fits(value, int)
    return hint is Any or isinstance(value, origin or hint)
