"""Bytes as text, and how its lines are cut into cells. A library decides each, on a sample."""

import io
import re
from bisect import bisect
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from clustersift.errors import InputError, option
from clustersift.tables.read.grid.layout import HEAD_ROWS

SEPARATORS = ",;\t| "
_DETECTOR_BYTES = 2**16
_SAMPLE_RECORDS, _HEAD_BYTES = 25, 2**22
_ALIGNED = re.compile(r"^[^,;|]*\d  +-?\d")  # numbers lined up by spaces, whatever follows
_QUOTED_CELL = re.compile(r'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+"(?![^,;\t| \r\n])')
_RECORD = re.compile(rf'((?:[^"\r\n]++|{_QUOTED_CELL.pattern}|")*+)(?:\r\n?|\n|\Z)')


class Dialect(NamedTuple):
    """How a line is cut into cells."""

    separator: str
    quote: str = '"'
    escape: str | None = None


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """Give text as UTF-8 without a byte-order mark, and a note if the encoding was a guess."""
    notes = []
    if encoding is None and data.isascii() and b"\0" not in data[:_DETECTOR_BYTES]:
        return data, []
    if encoding is None:
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        found = chardet.detect(_telling_part(data), encoding_era=era, prefer_superset=True)
        if found["encoding"] is None:
            raise InputError(f"The file is not text. If it is, give its {option('encoding')}.")
        encoding = found["encoding"]
        if not encoding.lower().startswith("utf") and not data.isascii():
            notes.append(f"Read the text as {encoding}; {option('encoding')} gives another.")
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), notes
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"Line {line} is not {encoding} text. "
            f"Give the file's {option('encoding')}, such as cp1252."
        ) from None


def _telling_part(data: bytes) -> bytes:
    """Give the first cells that are not plain ASCII. Among many numbers, they would be drowned."""
    if b"\0" in data[:_DETECTOR_BYTES]:  # two or four bytes to a character, or no text
        return data[:_DETECTOR_BYTES]
    starts = range(0, len(data), _DETECTOR_BYTES)
    first = next(at for at in starts if not data[at : at + _DETECTOR_BYTES].isascii())
    cells = re.split(rb"[\r\n\t,;]", data[max(first - 1000, 0) : first + 4 * _DETECTOR_BYTES])
    telling = [cell for cell in cells[:-1] if not cell.isascii()] or cells[-1:]
    return b" ".join(dict.fromkeys(telling)) + b"\n"


def lines_of(data: bytes) -> io.TextIOWrapper:
    """Give UTF-8 text line by line, whichever line ends it has."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def find_dialect(data: bytes, separator: str | None, skip_rows: int) -> Dialect:
    """Find the separator, unless it is given, and the way of quoting."""
    block = _table_records(data, skip_rows)
    first = max(len(block) // 3, len(block) - _SAMPLE_RECORDS - 5) if len(block) > 12 else 0
    lines = _within(block[first:][:_SAMPLE_RECORDS], _DETECTOR_BYTES)
    candidates = [separator] if separator else _candidates(block, lines)
    sample = "\n".join(lines) + "\n"
    if not lines or (len(candidates) == 1 and "'" not in sample and "\\" not in sample):
        return Dialect(candidates[0])  # nothing to choose, so the slow import is spared
    import clevercsv

    found = clevercsv.Detector().detect(sample, delimiters=candidates)
    if found is None:
        return Dialect(candidates[0])
    escape = "\\" if found.escapechar == "\\" and '\\"' in sample else None
    single = found.quotechar == "'" and '"' not in sample
    return Dialect(found.delimiter or candidates[0], "'" if single else '"', escape)


def _candidates(block: list[str], lines: list[str]) -> list[str]:
    """Give the separators that most lines hold, and the last line above the numbers too."""
    lines = [_QUOTED_CELL.sub("", line) for line in lines]
    if sum(bool(_ALIGNED.search(line)) for line in lines) > len(lines) / 2:
        return [" "]
    common = [mark for mark in SEPARATORS if sum(mark in line for line in lines) > len(lines) / 2]
    above = ["", *takewhile(lambda line: not re.search(r"\d", line), block)][-1]
    return [mark for mark in common if mark in above] or common or list(SEPARATORS[:-1])


def _within(records: list[str], size: int) -> list[str]:
    """Give the first records that fit in `size`, and at least two."""
    return records[: max(bisect(list(accumulate(map(len, records))), size), 2)]


def _table_records(data: bytes, skip_rows: int) -> list[str]:
    """Give whole records of the table itself, and not of its titles, comments or footnotes."""
    head = lines_of(data).readlines(_HEAD_BYTES)
    blocks: list[list[str]] = [[]]
    for found in islice(_RECORD.finditer("".join(head)), skip_rows, skip_rows + HEAD_ROWS):
        record = found[1].replace("\0", "")
        if not record.strip():
            blocks.append([])
        elif not record.startswith("# "):
            blocks[-1].append(record)
    lines = max(blocks, key=len)
    if len(lines) < 3:
        lines = [line for block in blocks for line in block]
    return lines
