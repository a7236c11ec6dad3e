"""Writing one Excel sheet, in which text stays text and nothing becomes a formula."""

import math
import tempfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa

from clustersift.tables.wording import quoted

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 2**20 - 1, 2**14, 32_767
_MOST_DIGITS = 15
_BATCH_ROWS = 10_000


def write_sheet(table: pa.Table, path: Path) -> None:
    """Write a table, or refuse one that Excel would cut short."""
    import xlsxwriter

    if table.num_rows > MOST_ROWS or table.num_columns > MOST_COLUMNS:
        raise ValueError(
            f"Excel holds {MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns, but the table has "
            f"{table.num_rows:,} and {table.num_columns:,}. Write .csv or .parquet."
        )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(
            path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        )
        sheet = book.add_worksheet()
        try:
            _fill(book, sheet, table)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.row_data_fh.close()


def _fill(book: Any, sheet: Any, table: pa.Table) -> None:
    bold = book.add_format({"bold": True})
    formats = {
        kind: book.add_format({"num_format": spelt})
        for kind, spelt in (
            (date, "yyyy-mm-dd"),
            (datetime, "yyyy-mm-dd hh:mm:ss"),
            (time, "hh:mm:ss"),
        )
    }
    sheet.freeze_panes(1, 0)
    for j, name in enumerate(table.column_names):
        sheet.set_column(j, j, min(max(len(name) + 2, 12), 40))
        sheet.write_string(0, j, name, bold)
    i = 0
    for batch in table.to_batches(_BATCH_ROWS):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            i += 1
            for j, cell in enumerate(row):
                if cell is not None and cell != "" and _write_cell(sheet, i, j, cell, formats):
                    raise ValueError(
                        f"A cell of column {quoted(table.column_names[j])} is longer than Excel's "
                        f"{MOST_CHARACTERS:,} characters. Write .csv or .parquet."
                    )


def _write_cell(sheet: Any, i: int, j: int, cell: Any, formats: dict[type, Any]) -> int:
    """Write a cell in its own type if Excel can hold it, and else as text. Give 0 if it fit."""
    if isinstance(cell, bool):
        return sheet.write_boolean(i, j, cell)
    if isinstance(cell, float) and math.isfinite(cell):
        return sheet.write_number(i, j, cell)
    if isinstance(cell, int | Decimal) and len(str(abs(cell))) <= _MOST_DIGITS:
        return sheet.write_number(i, j, cell)
    if isinstance(cell, date | time) and not getattr(cell, "tzinfo", None):
        kind = time if isinstance(cell, time) else date
        if isinstance(cell, datetime) and cell.time() != time():
            kind = datetime
        if isinstance(cell, time) or cell.year > 1900:
            return sheet.write_datetime(i, j, cell, formats[kind])
    text = str(cell)
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it as markup
        return sheet.write_rich_string(i, j, text[:1], text[1:2], text[2:])
    return sheet.write_string(i, j, text)
