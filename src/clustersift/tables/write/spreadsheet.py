"""Writing an Excel workbook, in which text stays text and nothing becomes a formula."""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from clustersift.errors import InputError
from clustersift.tables.text import CellColumn, cell_text
from clustersift.tables.wording import quoted

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20 - 1, 2**14, 32_767
_MOST_DIGITS = 15
_BATCH_ROWS = 10_000


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


class Share(float):
    """A number that a sheet shows as a percentage."""


class Rounded(float):
    """A number that a sheet shows with few decimals."""


Sheets: TypeAlias = Mapping[str, Sequence[Sequence[object]]]  # by name; a heading, then rows


def write_workbook(columns: Mapping[str, CellColumn], path: Path, more: Sheets) -> None:
    """Write Arrow or object columns, then `more`. Refuse a table that Excel would cut short."""
    import xlsxwriter

    n_rows = max(map(len, columns.values()), default=0)
    if n_rows > MOST_ROWS or len(columns) > MOST_COLUMNS:
        raise InputError(
            f"Excel holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, but the table has "
            f"{n_rows:,} and {len(columns):,}. Write .csv or .parquet."
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(
            path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        try:
            _fill(book, book.add_worksheet(), columns)
            for name, rows in more.items():
                _fill_summary(book, book.add_worksheet(name), rows)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                sheet.row_data_fh.close()


def _fill_summary(book: Any, sheet: Any, rows: Sequence[Sequence[object]]) -> None:
    share, small, large = (book.add_format({"num_format": f}) for f in ("0.0%", "0.00", "#,##0"))
    heading = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bottom": 1})
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, 1, 26)
    sheet.set_column(2, len(rows[0]), 17)
    for j, title in enumerate(rows[0]):
        sheet.write_string(0, j, str(title)[:MOST_CHARACTERS], heading)
    for i, row in enumerate(rows[1:], 1):
        for j, cell in enumerate(row):
            if isinstance(cell, Share | Rounded) and math.isfinite(cell):
                rounded = large if abs(cell) >= 10_000 else small if abs(cell) >= 0.1 else None
                sheet.write_number(i, j, cell, share if isinstance(cell, Share) else rounded)
            elif cell is not None:
                _write_cell(sheet, i, j, cell, {})


def _fill(book: Any, sheet: Any, columns: Mapping[str, CellColumn]) -> None:
    bold = book.add_format({"bold": True})
    formats: dict[type | int, Any] = {
        kind: book.add_format({"num_format": spelt})
        for kind, spelt in (
            (date, "yyyy-mm-dd"),
            (datetime, "yyyy-mm-dd hh:mm:ss"),
            (time, "hh:mm:ss"),
        )
    }
    formats |= {n: book.add_format({"num_format": "0." + "0" * n}) for n in range(1, _MOST_DIGITS)}
    sheet.freeze_panes(1, 0)
    for j, name in enumerate(columns):
        sheet.set_column(j, j, min(max(len(name) + 2, 12), 40))
        sheet.write_string(0, j, name, bold)
    for i, row in enumerate(zip(*map(_cells, columns.values()), strict=True), 1):
        for j, cell in enumerate(row):
            if cell is not None and _write_cell(sheet, i, j, cell, formats):
                raise InputError(
                    f"A cell of column {quoted(list(columns)[j])} is longer than Excel's "
                    f"{MOST_CHARACTERS:,} characters. Write .csv or .parquet."
                )


def _cells(column: CellColumn) -> Iterator[Any]:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        for start in range(0, len(column), _BATCH_ROWS):
            yield from column.slice(start, _BATCH_ROWS).to_pylist()
    else:
        yield from (None if cell_text(cell) is None else cell for cell in column)


def _write_cell(sheet: Any, i: int, j: int, cell: object, formats: dict[type | int, Any]) -> int:
    """Write a cell in its own type if Excel can hold it, and else as text. Give 0 if it fit."""
    if isinstance(cell, bool):
        return sheet.write_boolean(i, j, cell)
    if isinstance(cell, float) and math.isfinite(cell):
        return sheet.write_number(i, j, _AllDigits(cell))
    if isinstance(cell, int | Decimal) and len(str(abs(cell))) <= _MOST_DIGITS:
        return sheet.write_number(i, j, cell, formats.get(len(str(cell).partition(".")[2])))
    is_finer = getattr(cell, "microsecond", 0) % 1000 or getattr(cell, "nanosecond", 0)
    if isinstance(cell, date | time) and not getattr(cell, "tzinfo", None) and not is_finer:
        kind = time if isinstance(cell, time) else date
        if isinstance(cell, datetime) and cell.time() != time():
            kind = datetime
        if isinstance(cell, time) or cell.year > 1900:
            return sheet.write_datetime(i, j, cell, formats[kind])
    text = cell_text(cell)
    if not text:
        return 0
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it as markup
        return sheet.write_rich_string(i, j, text[:1], text[1:2], text[2:])
    return sheet.write_string(i, j, text)
