"""Excel and OpenDocument workbooks."""

import posixpath
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.names import matches
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.numbers import LARGEST_EXACT
from clustersift.tables.read.grid.body import find_body, text_columns
from clustersift.tables.read.grid.layout import HEAD_ROWS, find_layout
from clustersift.tables.read.sources import Source, TooLargeError
from clustersift.tables.table import Cells
from clustersift.tables.text import CellColumn, cell_text
from clustersift.tables.wording import counted, joined, listed, quoted

MOST_UNPACKED_BYTES = 2**31
MOST_CELLS = 50_000_000

_CELL_PLACE = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]{1,3})\d+"[^>/]*>')
_ROW_PLACE = re.compile(rb'<(?:\w+:)?c [^>]*?r="[A-Z]{1,3}(\d+)"[^>/]*>')
_ERROR = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>([^<]+)')
_UNSAVED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>)?</c>'
)

Span = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners


def read_workbook(source: Source, options: ReadOptions, known: Sequence[str] = ()) -> Cells:
    """Find the table on the chosen sheet, or on the first sheet that holds one."""
    import python_calamine as calamine

    is_zipped = source.read(2) == b"PK"
    if is_zipped:
        _check_size(source)
    with source.blamed("workbook", calamine.CalamineError), source.open() as file:
        book = calamine.CalamineWorkbook.from_filelike(file)
    visible = calamine.SheetVisibleEnum.Visible
    shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
    names = shown if options.sheet is None else [_sheet_name(options.sheet, book.sheet_names)]
    with source.blamed("workbook", calamine.CalamineError):
        sheet = _first_table(
            [
                book.get_sheet_by_name(name, load_merged_cells=False)
                for name in names or book.sheet_names
            ]
        )
        rows = sheet.to_python(skip_empty_area=False) if sheet.height else []
        stored = _sheet_xml(source, sheet.name) if is_zipped else b""
        merged = None
        is_ods = is_zipped and "content.xml" in source.members()
        if b"mergeCell" in stored or not (stored or is_ods):  # listing them takes a second pass
            merged = book.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges
    if not rows:
        raise InputError(
            f"Sheet {quoted(sheet.name)} of {source.name} is empty. Give {option('sheet')}."
        )
    notes = _restore_errors(rows, stored)
    cells = _find_table(rows, merged or [], options, known)
    cells.notes += notes
    if len(names) > 1:
        others = listed(name for name in names if name != sheet.name)
        cells.notes.insert(
            0, f"Read sheet {quoted(sheet.name)}; {option('sheet')} picks among {others}."
        )
    return cells


def _sheet_name(wanted: str | int, names: Sequence[str]) -> str:
    found = None if isinstance(wanted, int) else matches([wanted], names)[0]
    if found is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        found = int(wanted) - 1
    if found is None:
        raise InputError(f"The workbook has no sheet {wanted!r}. It has {listed(names)}.")
    return names[found]


def _first_table(sheets: Sequence[Any]) -> Any:
    """Pass over covers and notes: sheets that are tiny beside another one."""
    sizes = [sheet.height * (sheet.width - 0.9) for sheet in sheets]
    pairs = zip(sheets, sizes, strict=True)
    return next(s for s, size in pairs if size >= min(max(sizes) / 5, 300) or size == max(sizes))


def _check_size(source: Source) -> None:
    """Refuse before the reader allocates every cell up to a sheet's farthest one."""
    members = source.members()
    source.check_unpacked(sum(members.values()), min(source.most_unpacked, MOST_UNPACKED_BYTES))
    with source.blamed("workbook"), zipfile.ZipFile(source.place) as archive:
        for name in members:
            if (
                re.search(r"worksheets/[^/]*\.xml$", name)
                and _area(archive.read(name)) > MOST_CELLS
            ):
                raise TooLargeError(
                    f"A sheet of {source.name} spans more than {MOST_CELLS:,} cells, the limit for "
                    "workbooks. Delete stray cells far from the table, or save it as CSV."
                )


def _area(sheet: bytes) -> int:
    rows = _ROW_PLACE.findall(
        sheet, max(sheet.rfind(b"</v>"), sheet.rfind(b"</is>"), 2**16) - 2**16
    )
    height = max(map(int, rows), default=2**20)
    wide = rb'r="[A-Z]{2}' if height > MOST_CELLS // 26**2 else rb'r="[A-Z]{3}'
    if height * 2**14 <= MOST_CELLS or not re.search(wide, sheet):
        return height
    letters = max(set(_CELL_PLACE.findall(sheet)), key=lambda s: (len(s), s), default=b"A")
    return height * _column_number(letters)


def _sheet_xml(source: Source, name: str) -> bytes:
    """Give a sheet of an .xlsx file as it is stored; of any other workbook, nothing."""
    with zipfile.ZipFile(source.place) as archive, suppress(KeyError, ElementTree.ParseError):
        book, links = (
            ElementTree.fromstring(archive.read(part))
            for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        targets = {link.get("Id"): link.get("Target", "") for link in links}
        sheets = {sheet.get("name"): sheet for sheet in book.iterfind(".//{*}sheet")}
        ids = {key.rpartition("}")[2]: value for key, value in sheets[name].items()}
        return archive.read(posixpath.join("/xl", targets[ids["id"]])[1:])
    return b""


def _restore_errors(rows: list[list[Any]], stored: bytes) -> list[str]:
    """Put back errors such as #N/A, which the reader blanks. Note formulas without a value."""
    for letters, row, error in _ERROR.findall(stored) if b't="e"' in stored else ():
        with suppress(IndexError):
            rows[int(row) - 1][_column_number(letters) - 1] = error.decode()
    unsaved = [at.decode() for at in _UNSAVED.findall(stored)] if b"<f" in stored else []
    note = (
        f"{counted(len(unsaved), 'formula')} had no saved value and counted as missing (cell "
        f"{joined(unsaved)}). Open the workbook in a spreadsheet, and save it."
    )
    return [note] * bool(unsaved)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))


def _find_table(
    rows: list[list[Any]], merged: Sequence[Span], options: ReadOptions, known: Sequence[str]
) -> Cells:
    n_head = HEAD_ROWS + (options.skip_rows or 0) + (options.header_rows or 0)
    layout = find_layout([_spelt(row) for row in rows[:n_head]], options, known)
    for (top, left), (bottom, right) in merged:
        if left == right < len(rows[0]) and top >= layout.start:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    rows, width = rows[layout.start :], len(rows[0])
    # Finding the body needs no exact spelling, and `str` is much faster.
    text = text_columns([list(map(str, row)) for row in rows], width)
    body = find_body(text, np.arange(len(rows)) + layout.start + 1, layout, options, "row")
    grid = np.array(rows, dtype=object)[body.rows]
    columns = {name: _typed(grid[:, j]) for name, j in body.columns.items()}
    return Cells(columns, layout.notes + body.notes)


def _spelt(row: Sequence[Any]) -> list[str]:
    return [cell_text(cell) or "" for cell in row]


def _typed(cells: Array) -> CellColumn:
    """Give a column its type if all its cells have one. A workbook keeps integers as floats."""
    cells = cells.copy()
    cells[cells == ""] = None
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    if kind in ("floating", "integer", "mixed-integer-float"):
        numbers = cells.astype(np.float64)
        whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < LARGEST_EXACT)
        if whole.all():
            return numbers.astype(np.int64)
        return pd.array(numbers, "Int64") if (whole | np.isnan(numbers)).all() else numbers
    if kind in ("date", "datetime"):
        return pd.to_datetime(pd.Series(cells).astype("datetime64[us]")).to_numpy()
    return pd.Series(cells, dtype=object).infer_objects()
