"""CSV, TSV and space-separated text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from clustersift.errors import option
from clustersift.tables.options import ReadOptions
from clustersift.tables.read.decoding import Dialect, as_utf8, find_dialect
from clustersift.tables.read.grid.body import find_body
from clustersift.tables.read.grid.cells import FILLER
from clustersift.tables.read.grid.layout import HEAD_ROWS, Layout, find_layout
from clustersift.tables.read.splitting import Record, check_lengths, records, split_rows
from clustersift.tables.table import Cells
from clustersift.tables.text import taken
from clustersift.tables.wording import quoted

_HEAD_CELLS = 2**17


def read_delimited(data: bytes, options: ReadOptions, known: Sequence[str] = ()) -> Cells:
    """Find the table in a text file."""
    data, notes = as_utf8(data, options.encoding)
    data, separator = data.removesuffix(b"\x1a"), options.separator  # DOS's end of file
    if stated := re.match(rb'"?sep=([ -~\t])"?[,;\t]*\r?\n', data):
        # Excel's first line. An empty one in its place keeps the numbers of the others.
        data, separator = b"\n" + data[stated.end() :], separator or stated[1].decode()
    dialect = find_dialect(data, separator, options.skip_rows or 0)
    head = _head(data, dialect, options)
    layout = find_layout([record.cells for record in head], options, known)
    if separator is None and _is_one_column(head, layout, dialect):
        dialect = dialect._replace(separator="\t")
        head = _head(data, dialect, options)
        layout = find_layout([record.cells for record in head], options, known)
    first_line = head[layout.start - 1].last_line + 1 if layout.start else 1
    layout, width = _table_width(layout, [record.cells for record in head[layout.start :]])
    columns, lines, lengths = split_rows(data, dialect, first_line, width)
    body = find_body(columns, lines, layout, options, "line", lengths)
    needed = max(body.columns.values()) + 1
    padded = check_lengths(lines[body.rows], lengths[body.rows], needed, width)
    if separator is None and dialect.separator not in ",\t" and width > 1:
        notes.append(
            f"Took {quoted(dialect.separator)} as the separator; {option('separator')} sets it."
        )
    cells = {name: taken(columns[j], body.rows) for name, j in body.columns.items()}
    return Cells(cells, notes + layout.notes + body.notes + padded, dialect.separator, True)


def _is_one_column(head: Sequence[Record], layout: Layout, dialect: Dialect) -> bool:
    """Tell a name above 1,5 or New York from a title above a table without a header."""
    if layout.start == 0 or len(head[0].cells) != 1 or not head[1:] or not head[1].cells:
        return False
    if dialect.separator == " ":
        return not any(cell[-1:].isdigit() for record in head for cell in record.cells)
    pairs = all(re.fullmatch(r"-?[\d.]*(,\d+)?", ",".join(record.cells)) for record in head[1:])
    return dialect.separator == "," and layout.header is None and pairs


def _head(data: bytes, dialect: Dialect, options: ReadOptions) -> list[Record]:
    """Give the first rows; fewer if they are very long."""
    skipped = (options.skip_rows or 0) + (options.header_rows or 0)
    head, size = [], 0
    for record in islice(records(data, dialect), skipped + HEAD_ROWS):
        head.append(record)
        size += len(record.cells)
        if len(head) > skipped + 20 and size > _HEAD_CELLS:
            break
    return head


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
