"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from clustersift.tables.body import find_body, taken, text_columns
from clustersift.tables.layout import FILLER, HEAD_ROWS, Layout, find_layout
from clustersift.tables.options import ReadOptions
from clustersift.tables.table import Cells
from clustersift.tables.text import STRING, Text
from clustersift.tables.wording import counted, listed, quoted

SEPARATORS = ",;\t| "
_HEAD_BYTES = 2**20
_DETECTOR_BYTES = 2**16
_DIALECT_LINES, _DIALECT_CHARACTERS = 40, 20_000
_BATCH_ROWS = 50_000


class Dialect(NamedTuple):
    """How a line is cut into cells."""

    separator: str
    quote: str = '"'
    escape: str | None = None


class Record(NamedTuple):
    """A row of cells, and the lines that it takes, counted from 1."""

    cells: list[str]
    line: int
    last_line: int


def read_delimited(data: bytes, options: ReadOptions, known: Sequence[str] = ()) -> Cells:
    """Find the table in a text file."""
    data, notes = as_utf8(data, options.encoding)
    stated = re.match(rb'"?sep=(.)"?[,;\t]*\r?\n', data)
    if stated:  # Excel's first line; an empty one keeps the numbers of the others
        data = b"\n" + data[stated.end() :]
    dialect = _dialect(data, options.separator or (stated[1].decode() if stated else None), options)
    head = _head(data, dialect, options)
    layout = find_layout([record.cells for record in head], options, known)
    first_line = head[layout.start - 1].last_line + 1 if layout.start else 1
    layout, width = _table_width(layout, [record.cells for record in head[layout.start :]])
    columns, lines, short = split_rows(data, dialect, first_line, width)
    body = find_body(columns, lines, layout, options, "line")
    if dialect.separator not in ",\t" and width > 1:
        notes.append(
            f"Took {quoted(dialect.separator)} as the separator; --separator gives another."
        )
    notes += layout.notes + body.notes
    needed = max(body.columns.values()) + 1
    notes += padding_notes(lines[body.rows][short[body.rows] < needed])
    cells = {name: taken(columns[j], body.rows) for name, j in body.columns.items()}
    return Cells(cells, notes, dialect.separator, from_text=True)


def padding_notes(lines: np.ndarray) -> list[str]:
    """Report the lines that had too few cells."""
    if not len(lines):
        return []
    return [
        f"{counted(len(lines), 'line')} ended early, and the last cells counted as missing "
        f"(line {listed(lines)})."
    ]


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
            raise ValueError("The file is not text. If it is, give its --encoding.")
        encoding = found["encoding"]
        if not encoding.lower().startswith("utf") and not data.isascii():
            notes.append(f"Read the text as {encoding}; --encoding gives another.")
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), notes
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ValueError(
            f"Line {line} is not {encoding} text. Give the file's --encoding, such as cp1252."
        ) from None


def _telling_part(data: bytes) -> bytes:
    """Give a long file from its first line that is not plain ASCII, since only those tell."""
    for start in range(0, len(data), _DETECTOR_BYTES):
        if not data[start : start + _DETECTOR_BYTES].isascii():
            break
    else:
        start = 0
    start = data.rfind(b"\n", 0, start) + 1 if b"\0" not in data[:1000] else 0
    return data[start : start + 3 * _DETECTOR_BYTES]


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _dialect(data: bytes, separator: str | None, options: ReadOptions) -> Dialect:
    import clevercsv

    skipped = options.skip_rows or 0
    lines = [
        line
        for line in islice(
            _lines(data[: 8 * _HEAD_BYTES].decode(errors="ignore").encode()),
            skipped,
            skipped + HEAD_ROWS,
        )
        if line.strip()
    ]
    # Titles lie above these lines and footnotes mostly below, so they show the table's own dialect.
    middle = lines[len(lines) // 3 :][:_DIALECT_LINES] if len(lines) > 12 else lines
    longest = _DIALECT_CHARACTERS // max(len(middle), 1)
    sample = "".join(_shortened(line, longest) for line in middle)
    candidates = list(separator or SEPARATORS)
    found = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
    if found is None:
        return Dialect(separator or max(SEPARATORS[:-1], key=sample.count))
    escape = "\\" if found.escapechar == "\\" and '\\"' in sample else None
    single = found.quotechar == "'" and '"' not in sample
    return Dialect(separator or found.delimiter or ",", "'" if single else '"', escape)


def _shortened(line: str, longest: int) -> str:
    """Cut a long line. All are cut after the same number of separators, so they stay alike."""
    line = line.rstrip("\r\n")
    if len(line) > 10 * longest:
        return re.match(r"(?:[^\t;,| ]*[\t;,| ]){0,40}", line)[0][:-1] + "\n"  # type: ignore[index]
    return line + "\n"


def _head(data: bytes, dialect: Dialect, options: ReadOptions) -> list[Record]:
    """Give the first rows; fewer if they are very long."""
    skipped = (options.skip_rows or 0) + (options.header_rows or 0)
    head, size = [], 0
    for record in islice(records(data, dialect), skipped + HEAD_ROWS):
        head.append(record)
        size += len(record.cells)
        if len(head) > skipped + 20 and size > _HEAD_BYTES // 8:
            break
    return head


def records(data: bytes, dialect: Dialect, first_line: int = 1) -> Iterator[Record]:
    """Cut text into rows. A quote that would swallow the lines below it is an error."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**30))
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(_lines(data), first_line - 1, None):
            if dialect.separator == " ":
                line = line.replace("\t", " ").strip() + "\n"
            pending.append(line)
            yield line

    def cutter(source: Iterator[str], strict: bool) -> Iterator[list[str]]:
        separator, quote, escape = dialect
        return csv.reader(
            source,
            delimiter=separator,
            quotechar=quote,
            escapechar=escape,
            skipinitialspace=separator == " " or padded,
            strict=strict,
        )

    padded = _pads_quotes(data, dialect)
    reader, line = cutter(lines(), True), first_line
    while True:
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if len(pending) > 1 or pending[0].count(dialect.quote) % 2:
                raise ValueError(
                    f"Line {line} opens a quote that is not closed: {quoted(pending[0].strip())}. "
                    "Close or remove it."
                ) from None
            cells = next(cutter(iter(pending), False))  # text after a closing quote joins the cell
        yield Record(cells, line, line + len(pending) - 1)
        line += len(pending)
        pending.clear()


def _pads_quotes(data: bytes, dialect: Dialect) -> bool:
    return f"{dialect.separator} {dialect.quote}".encode() in data[:_HEAD_BYTES]


def _table_width(layout: Layout, rows: Sequence[list[str]]) -> tuple[Layout, int]:
    """Give the number of columns. R leaves the row names out of the header."""
    lengths = Counter(len(row) for row in rows if any(row))
    usual = max(lengths, key=lambda length: (lengths[length], length), default=1)
    if layout.header is None:
        return layout, usual
    header = layout.header
    if usual == len(header) + 1 and header[0]:
        full = [row for row in rows if len(row) == usual]
        if any(row[-1].strip() for row in full) and len({row[0] for row in full}) == len(full):
            return layout._replace(header=["", *header]), usual
    padding = all(re.fullmatch(FILLER, "".join(row[len(header) :])) for row in rows)
    return layout, max(len(header), usual if padding else 0)


def split_rows(
    data: bytes, dialect: Dialect, first_line: int, width: int
) -> tuple[list[Text], np.ndarray, np.ndarray]:
    """Give the columns from `first_line` on, each row's line, and how many cells each row had."""
    columns = _split_clean(data, dialect, first_line, width)
    if columns is not None:
        n_rows = len(columns[0])
        return columns, np.arange(first_line, first_line + n_rows), np.broadcast_to(width, n_rows)
    parts, lines, lengths = [text_columns([], width)], [], []
    rows = records(data, dialect, first_line)
    while batch := list(islice(rows, _BATCH_ROWS)):
        parts.append(text_columns([_fitted(record, width, dialect) for record in batch], width))
        lines += [record.line for record in batch]
        lengths += [len(record.cells) for record in batch]
    joined = [pa.chunked_array([part[j].chunk(0) for part in parts]) for j in range(width)]
    return joined, np.array(lines, dtype=int), np.array(lengths, dtype=int)


def _fitted(record: Record, width: int, dialect: Dialect) -> list[str]:
    cells = record.cells
    if cells and cells[0].startswith("#") and len(cells) != width:
        return ["# " + dialect.separator.join(cells)]
    if len(cells) > width and not re.fullmatch(FILLER, "".join(cells[width:])):
        raise ValueError(
            f"Line {record.line} has {len(cells)} cells, but the table has "
            f"{counted(width, 'column')}: {quoted(dialect.separator.join(cells))}. Put quotes around "
            f"a cell that holds {quoted(dialect.separator)}, or give --separator or --skip-rows."
        )
    return cells


def _split_clean(data: bytes, dialect: Dialect, first_line: int, width: int) -> list[Text] | None:
    """Split with Arrow, which is many times faster, if every line is one row of full width."""
    start = sum(len(line.encode()) for line in islice(_lines(data), first_line - 1))
    spaced = dialect.separator == " " and any(gap in data for gap in (b"  ", b"\t", b"\n "))
    if spaced or _pads_quotes(data, dialect):
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**22, 4096 * width)),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, STRING), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if data.find(dialect.quote.encode(), start) >= 0:
        n_lines = data.count(b"\n", start) + (not data.endswith(b"\n"))
        if table.num_rows != n_lines:
            return None
    return table.columns
