"""Cutting text into rows and cells: by Arrow where it is regular, and else line by line."""

import importlib.util
import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.read.decoding import Dialect, lines_of
from clustersift.tables.read.grid.body import text_columns
from clustersift.tables.read.grid.cells import FILLER, has_hashed_rows
from clustersift.tables.read.grid.layout import HEAD_ROWS
from clustersift.tables.text import STRING, Text
from clustersift.tables.wording import counted, listed, quoted

_CLOSED_UP = -1  # in place of a row's length
_BATCH_ROWS = 50_000
_PADDING_BYTES = 2**20


class Record(NamedTuple):
    """A row of cells, and the lines that it takes, counted from 1."""

    cells: list[str]
    line: int
    last_line: int


def records(data: bytes, dialect: Dialect, first_line: int = 1) -> Iterator[Record]:
    """Cut text into rows. A quote that would swallow the lines below it is an error."""
    csv = _own_csv_module()
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(lines_of(data), first_line - 1, None):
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
                raise InputError(
                    f"Line {line} opens a quote that is not closed: {quoted(pending[0].strip())}. "
                    "Close or remove it."
                ) from None
            cells = next(cutter(iter(pending), False))  # text after a closing quote joins the cell
        yield Record(cells, line, line + len(pending) - 1)
        line += len(pending)
        pending.clear()


@cache
def _own_csv_module() -> ModuleType:
    """Load the standard reader afresh, since its limit on a cell's length is the module's."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**30)
    return module


def _pads_quotes(data: bytes, dialect: Dialect) -> bool:
    """Tell whether spaces stand between a separator and an opening quote."""
    separator, quote = re.escape(dialect.separator), dialect.quote
    pattern = rf"{separator} +{quote}[^{quote}{separator}\r\n]"
    return bool(re.search(pattern.encode(), data[:_PADDING_BYTES]))


def split_rows(
    data: bytes, dialect: Dialect, first_line: int, width: int
) -> tuple[list[Text], Array, Array]:
    """Give the columns from `first_line` on, each row's line, and how many cells each row had."""
    columns = split_clean(data, dialect, first_line, width)
    if columns is not None:
        n_rows = len(columns[0])
        return columns, np.arange(first_line, first_line + n_rows), np.broadcast_to(width, n_rows)
    parts, lines, lengths = [text_columns([], width)], [], []
    rows = records(data, dialect, first_line)
    while batch := list(islice(rows, _BATCH_ROWS)):
        hashed = has_hashed_rows([record.cells for record in batch[:HEAD_ROWS]], width)
        fitted = [_fitted(record.cells, width, dialect.separator, hashed) for record in batch]
        parts.append(text_columns([cells for cells, _ in fitted], width))
        lines += [record.line for record in batch]
        lengths += [length for _, length in fitted]
    joined = [pa.chunked_array([part[j].chunk(0) for part in parts]) for j in range(width)]
    return joined, np.array(lines, dtype=int), np.array(lengths, dtype=int)


def _fitted(cells: list[str], width: int, separator: str, hashed: bool) -> tuple[list[str], int]:
    """Give a row's cells and their count. A comment or sentence becomes one cell again."""
    if len(cells) == width or not cells:
        return cells, len(cells)
    n_numbers = sum(cell.strip().lstrip("#-")[:1].isdigit() for cell in cells)
    if cells[0].startswith("#") and (cells[0][1:2] in " #" or not (n_numbers or hashed)):
        return ["# " + separator.join(cells)], len(cells)
    if len(cells) < width or re.fullmatch(FILLER, "".join(cells[width:])):
        return cells, min(len(cells), width)
    filled = [cell for cell in cells if cell]
    if separator == "\t" and len(filled) == width:  # tabs were doubled to line the cells up
        return filled, _CLOSED_UP
    return cells if n_numbers > 1 else [separator.join(cells)], len(cells)


def split_clean(data: bytes, dialect: Dialect, first_line: int, width: int) -> list[Text] | None:
    """Split with Arrow, which is many times faster, if every line is one row of full width."""
    start = sum(len(line.encode()) for line in islice(lines_of(data), first_line - 1))
    spaced = dialect.separator == " " and any(gap in data for gap in (b"  ", b"\t", b"\n "))
    if spaced or _pads_quotes(data, dialect):
        return None
    names = [str(j) for j in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=max(2**22, min(4096 * width, 2**30))
            ),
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


def check_lengths(lines: Array, lengths: Array, needed: int, width: int) -> list[str]:
    """Refuse rows with more than `width` cells, and report those with fewer than `needed`."""
    if len(long := np.flatnonzero(lengths > width)):
        raise InputError(
            f"Line {lines[long[0]]} has {lengths[long[0]]} cells, but the table has "
            f"{counted(width, 'column')}. Put quotes around a cell that holds the separator, or "
            f"give {option('separator')}, {option('skip_rows')} or {option('footer_rows')}."
        )
    repairs = {
        "had doubled tabs, which counted as one": lines[lengths == _CLOSED_UP],
        "ended early, and the last cells counted as missing": lines[
            (lengths < needed) & (lengths != _CLOSED_UP)
        ],
    }
    return [
        f"{counted(len(found), 'line')} {what} (line {listed(found)})."
        for what, found in repairs.items()
        if len(found)
    ]
