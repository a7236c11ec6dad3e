"""Paths and standard input as bytes of a known format."""

import bz2
import errno
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from clustersift.errors import InputError

MOST_TEXT_BYTES = 8 * 2**30
MOST_PACKING = 500  # a compressed file may grow this many times, or to FREE_BYTES
FREE_BYTES = 2**28

_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"\x89HDF": "h5ad",
    b"%%MatrixMarket": "mtx",
    b"\xd0\xcf\x11\xe0": "excel",
    b"<stata_dta>": "stata",
    **{bytes([release, order, 1, 0]): "stata" for release in (113, 114, 115) for order in (1, 2)},
    b"$FL2": "spss",
    b"$FL3": "spss",
}
_NEVER_TEXT = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], "excel"),
    **{".parquet": "parquet", ".npy": "npy", ".npz": "npz", ".h5ad": "h5ad", ".mtx": "mtx"},
    **{".dta": "stata", ".sav": "spss"},
}
_FOREIGN = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"SQLite format 3": "an SQLite database",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"ARROW1": "an Arrow file",
    rb"ORC[\x00-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"RD[XA][23]\n|X\n\0\0\0": "an R data file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"(?s).{8}DUCK.\0\0": "a DuckDB database",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)": "HTML or XML",
    rb"version https://git-lfs": "a Git LFS pointer, whose data was not downloaded",
}
_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_START_BYTES = 2**17


class Source:
    """One input. A plain file is opened when needed; anything else is held in memory."""

    def __init__(self, path: Any) -> None:
        self.name = "standard input" if path == "-" else str(getattr(path, "name", "the input"))
        self.path: Path | None = None
        self.data: bytes | None = None
        if path == "-" or hasattr(path, "read"):
            self.data = _drained(sys.stdin.buffer if path == "-" else path)
        else:
            self.path, self.name = Path(path).expanduser(), str(path)
            if not self.path.exists():
                raise FileNotFoundError(f"There is no file {self.name}. Check the path.")
            if not self.path.is_file():  # a pipe can be read only once
                with self.path.open("rb") as pipe:
                    self.data = _drained(pipe)
        if not self.size:
            raise InputError(f"{self.name} is empty.")
        with self.blamed("compressed file"):
            self._unpack()

    @property
    def size(self) -> int:
        """The number of bytes."""
        return len(self.data) if self.data is not None else Path(str(self.path)).stat().st_size

    @property
    def place(self) -> Any:
        """What to hand to a library: the path, or the bytes as a file."""
        return self.path if self.data is None else io.BytesIO(self.data)

    def open(self) -> IO[bytes]:
        """Open the bytes."""
        return self.place.open("rb") if self.data is None else self.place

    def read(self, size: int | None = None) -> bytes:
        """Give the first bytes, or all."""
        if size is None and self.size > MOST_TEXT_BYTES:
            raise InputError(
                f"{self.name} is larger than {MOST_TEXT_BYTES // 2**30} GB, the limit for this "
                "format. Save it as Parquet, which is read in parts."
            )
        with self.open() as file:
            return file.read(-1 if size is None else size)

    def format(self) -> str:
        """Tell the format by the first bytes, since names often lie."""
        start = self.read(_START_BYTES)
        for signature, format in _SIGNATURES.items():
            if start.startswith(signature):
                return format
        if start.startswith(b"PK\x03\x04"):
            return "npz" if any(name.endswith(".npy") for name in self.members()) else "excel"
        for pattern, what in _FOREIGN.items():
            if re.match(pattern, start):
                raise InputError(f"{self.name} is {what}. Save the table as CSV, Excel or Parquet.")
        if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")', start):
            return "json"
        suffix = self.path.suffix.lower() if self.path else ""
        if suffix == ".arff" or re.search(rb"(?im)^\W{0,3}@relation\s", start):
            return "arff"
        return _NEVER_TEXT.get(suffix, "text")

    def members(self) -> dict[str, int]:
        """Give the names and unpacked sizes in a zip archive."""
        with self.blamed("zip archive"), zipfile.ZipFile(self.place) as archive:
            return {info.filename: info.file_size for info in archive.infolist()}

    @property
    def most_unpacked(self) -> int:
        """The size to which this input may grow when it is unpacked."""
        return min(max(FREE_BYTES, MOST_PACKING * self.size), MOST_TEXT_BYTES)

    def check_unpacked(self, size: int, limit: int) -> None:
        """Refuse an input that grows too much."""
        if size > limit:
            raise TooLargeError(
                f"{self.name} unpacks to more than {limit // 2**20:,} MB, the limit for such a "
                "file of its size. Save the table as plain CSV or as Parquet."
            )

    @contextmanager
    def blamed(self, what: str, *also: type[BaseException]) -> Iterator[None]:
        """Turn a library's complaint about the bytes into an error that names the file."""
        damage = (ValueError, OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile)
        try:
            yield
        except (PermissionError, MemoryError, TooLargeError):
            raise
        except (*damage, zlib.error, lzma.LZMAError, pa.ArrowException, *also) as error:
            if getattr(error, "errno", None) == errno.ENOMEM:
                raise MemoryError(f"{self.name} does not fit in memory.") from error
            raise InputError(
                f"{self.name} is damaged or is no {what} ({error}). Save or download it again."
            ) from error

    def _unpack(self) -> None:
        start = self.read(8)
        opener = next((o for magic, o in _UNPACKERS.items() if start.startswith(magic)), None)
        if start.startswith(b"PK\x03\x04"):
            opener = _only_member
        if opener is None:
            return
        with self.open() as file:
            stream = opener(file)
            if stream is None:
                return
            unpacked = io.BytesIO()
            with stream:
                while part := stream.read(2**24):
                    unpacked.write(part)
                    self.check_unpacked(unpacked.tell(), self.most_unpacked)
        self.data = unpacked.getvalue()


class TooLargeError(InputError):
    """An input is past a stated limit, or is several inputs."""


def _drained(stream: IO[bytes] | IO[str]) -> bytes:
    """Read to the end, or just past the limit. One large request would reserve all of its size."""
    held = io.BytesIO()
    while held.tell() <= MOST_TEXT_BYTES and (part := stream.read(2**22)):
        held.write(part.encode() if isinstance(part, str) else part)
    return held.getvalue()


def _only_member(file: IO[bytes]) -> IO[bytes] | None:
    """Open the one file of an archive. Workbooks and .npz files are archives too, and stay shut."""
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if any(n.endswith(".npy") or n in ("[Content_Types].xml", "content.xml") for n in names):
        return None
    if len(names) != 1:
        raise TooLargeError(f"The archive holds {len(names)} files. Unpack it, and name one table.")
    return archive.open(names[0])
