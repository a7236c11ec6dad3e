"""The rows below the header: which are data, and which columns are real. All else is reported."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.columns import NUMBER, Spelling
from clustersift.tables.names import distinct_names, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.numbers import read_numbers
from clustersift.tables.read.layout import FILLER, RULE, Layout
from clustersift.tables.text import MISSING_AMOUNT, Text, marks, matching
from clustersift.tables.wording import counted, listed, quoted

_SUMMARY = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt|totaal|totale|mean|average|合计|总计|итого)"
    r"\b.{0,12}",
    re.IGNORECASE,
)
_AVERAGE = re.compile("mean|average", re.IGNORECASE)
_NUMBER = re.compile(r"-?[\d.,]*\d")
_WORD = re.compile(r"[^\W\d]{2}")
_SENTENCE = re.compile(r"^[*#!(©]|:( |$)|( \S+){3}|^(end|page)\b|\brows?\b", re.IGNORECASE)
_MOST_FOOTER_ROWS = 30
_CHECKED_COLUMNS = 50


class Body(NamedTuple):
    """The rows and columns to keep, by position."""

    rows: Array
    columns: dict[str, int]
    notes: list[str]


def find_body(
    columns: Sequence[Text], lines: Array, layout: Layout, options: ReadOptions, unit: str
) -> Body:
    """Set aside what is no data. `lines` numbers the rows as the file does, in this `unit`."""
    odd = np.flatnonzero(matching(columns[0], rf"^({RULE}|{FILLER})$|^#\s"))
    aside = {
        "empty row": _rows_like(columns, odd, FILLER, FILLER),
        "ruled line": _rows_like(columns, odd, f"{RULE}|{FILLER}", f"{RULE}|{FILLER}"),
        "repeated header": _repeated_headers(columns, layout),
        "comment": _rows_like(columns, odd, r"#\s.*", FILLER) if columns[1:] else odd[:0],
    }
    kept = np.ones(len(lines), dtype=bool)
    notes = []

    def drop(what: str, rows: Array, way_out: str = "") -> None:
        rows = rows[kept[rows]]
        kept[rows] = False
        if len(rows):
            notes.append(
                f"Skipped {counted(len(rows), what)} ({unit} {listed(lines[rows])}).{way_out}"
            )

    for what, rows in aside.items():
        drop(what, rows)
    if options.footer_rows is None:
        way_out = f" {option('footer_rows', 0)} keeps every row."
        drop("footnote", _footnotes(columns, np.flatnonzero(kept), aside["ruled line"]), way_out)
        while len(total := _total(columns, np.flatnonzero(kept))):
            drop("total", total, way_out)
    elif options.footer_rows:
        drop("footer row", np.flatnonzero(kept)[-options.footer_rows :])
    rows = np.flatnonzero(kept)
    if not len(rows):
        raise InputError(
            f"The table has a header but no rows. If it has none, give {option('header_rows', 0)}."
        )
    if layout.header is not None and (at := _other_header(columns, rows)) is not None:
        raise InputError(
            f"{unit.capitalize()} {lines[at]} looks like the header of another table: "
            f"{listed(_row(columns, at))}. Save each table by itself, or pick one with "
            f"{option('skip_rows')} or {option('footer_rows')}."
        )
    named, more = _real_columns(columns, rows, layout.header)
    return Body(rows, named, notes + more)


def _rows_like(columns: Sequence[Text], rows: Array, first: str, others: str) -> Array:
    """Keep the rows whose first cell, and each other cell, fit their patterns."""
    for j, text in enumerate(columns):
        if not len(rows):
            break
        cells = taken(text, rows)
        if j == 0 or pc.max(pc.binary_length(cells)).as_py():
            rows = rows[matching(cells, f"^({others if j else first})$")]
    return rows


def taken(text: Text, rows: Array) -> Text:
    """Give some of a column's rows, in order. A run of rows is not copied."""
    if len(rows) == len(text):
        return text
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return text.slice(rows[0], len(rows))
    wanted = np.zeros(len(text), dtype=bool)
    wanted[rows] = True
    return text.filter(wanted)


def _repeated_headers(columns: Sequence[Text], layout: Layout) -> Array:
    found = [np.empty(0, dtype=int)]
    for header in layout.header_rows:
        cells = [cell.strip().lower() for cell in header]
        cells = [""] * (len(layout.header or ()) - len(cells)) + cells
        # Numbers that name columns could recur as data.
        if not any(re.search(r"[^\W\d]", cell) for cell in cells):
            continue

        rows = np.arange(len(columns[0]))
        for text, cell in zip(columns[:_CHECKED_COLUMNS], cells, strict=False):
            if len(rows):
                trimmed = pc.utf8_trim(taken(text, rows), " \t\ufeff")
                rows = rows[marks(pc.equal(pc.utf8_lower(trimmed), cell))]
        found.append(rows)
    return np.unique(np.concatenate(found))


def _row(columns: Sequence[Text], i: int) -> list[str]:
    return [tidy(text[int(i)].as_py()) for text in columns[:_CHECKED_COLUMNS]]


def _footnotes(columns: Sequence[Text], rows: Array, gaps: Array) -> Array:
    """Find last rows that look like no data, and are set off by a gap or read as a sentence."""
    start, sentences = len(rows), True
    first_rows = [_row(columns, i) for i in rows[:5]]
    usual = max(first_rows, key=lambda row: sum(map(bool, row)), default=[])
    n_usual = sum(map(bool, usual))
    for at in range(len(rows) - 1, max(len(rows) - _MOST_FOOTER_ROWS, 0), -1):
        row = _row(columns, rows[at])
        cells = [cell for cell in row if cell]
        nearly_empty = 0 < len(cells) < min(3, n_usual) and _WORD.search(cells[0])
        if not nearly_empty and not _has_words_for_numbers(row, usual):
            break
        sentences = sentences and bool(nearly_empty and _SENTENCE.search(cells[0]))
        if (sentences and (len(cells) == 1 or n_usual > 4)) or rows[at] - 1 in gaps:
            start = at
    return rows[start:]


def _has_words_for_numbers(row: list[str], usual: list[str]) -> bool:
    pairs = zip(row, usual, strict=True)
    cells = [c for c, model in pairs if model[-1:].isdigit() and c.lower() not in MISSING_AMOUNT]
    return 2 * sum(bool(_WORD.match(cell)) for cell in cells) > len(cells) > 1


def _other_header(columns: Sequence[Text], rows: Array) -> int | None:
    """Find a lone row with a different word in each column where its neighbours have numbers."""
    numeric = [j for j, cell in enumerate(_row(columns, rows[0])) if _NUMBER.fullmatch(cell)]
    if len(numeric) < 2:
        return None
    wordy = np.flatnonzero(matching(taken(columns[numeric[0]], rows), r"^\s*[a-z]"))
    for at in wordy[wordy < len(rows) - 1][:_MOST_FOOTER_ROWS]:
        own, below = _row(columns, rows[at]), _row(columns, rows[at + 1])
        words = {own[j].lower() for j in numeric if own[j][:1].isalpha()} - MISSING_AMOUNT
        if len(words) == len(numeric) and all(_NUMBER.fullmatch(below[j]) for j in numeric):
            return int(rows[at])
    return None


def _total(columns: Sequence[Text], rows: Array) -> Array:
    """Find a first or last row that is labelled as a total, or not at all, and does add up."""
    for at in (-1, 0) if len(rows) > 2 else ():
        cells = _row(columns, rows[at])
        label = next((j for j, cell in enumerate(cells[:3]) if _SUMMARY.fullmatch(cell)), None)
        if label is None and (cells[0] or at == 0):
            continue
        if label is not None and _recurs(columns[label], rows[at]):  # a category, such as Average
            continue
        averages = label is not None and bool(_AVERAGE.match(cells[label]))
        others = np.delete(rows, at)
        if averages and _SUMMARY.fullmatch(_row(columns, others[-1])[label or 0]):
            others = others[:-1]  # the total above it
        verdicts = [
            _adds_up(text, rows[at], others, averages)
            for text, cell in zip(columns, cells, strict=False)
            if re.search(r"[1-9]", cell)
        ]
        if label is None or averages:
            is_total = len(verdicts) > 1 and all(verdicts)
        else:
            is_total = any(verdicts) or sum(map(bool, cells)) == 1 < len(cells)
        if is_total:
            return rows[[at]]
    return rows[:0]


def _recurs(text: Text, row: int) -> bool:
    return pc.sum(pc.equal(text, text[int(row)])).as_py() > 1


def _adds_up(text: Text, row: int, others: Array, averages: bool) -> bool:
    for mark in ".,":
        numbers = read_numbers(text, Spelling(NUMBER, mark))[0]
        parts = numbers[others][np.isfinite(numbers[others])]
        with np.errstate(over="ignore", invalid="ignore"):
            summary = parts.sum() / (max(len(parts), 1) if averages else 1)
            if np.count_nonzero(parts) > 1 and np.isclose(summary, numbers[row], 0.01, atol=0):
                return True
    return False


def _real_columns(
    columns: Sequence[Text], rows: Array, header: list[str] | None
) -> tuple[dict[str, int], list[str]]:
    """Drop columns with neither a name nor a value, and name the rest."""
    given = [*(header or ()), *[""] * len(columns)][: len(columns)]
    real = [j for j, text in enumerate(columns) if given[j] or _has_values(text, rows)]
    if header is None:  # an empty column within the table keeps its place, so numbers stay put
        real = list(range(real[0], real[-1] + 1))
    notes = []
    if len(real) < len(columns):
        notes.append(f"Skipped {counted(len(columns) - len(real), 'empty column')}.")
    wanted = [given[j] if header else str(at) for at, j in enumerate(real)]
    names = distinct_names(wanted)
    renamed = [
        f"{quoted(old)} to {quoted(new)}"
        for old, new in zip(wanted, names, strict=True)
        if old and old != new
    ]
    if renamed:
        more = f" and {len(renamed) - 3:,} more" * (len(renamed) > 3)
        notes.append(f"Renamed columns whose names repeat: {', '.join(renamed[:3])}{more}.")
    return dict(zip(names, real, strict=True)), notes


def _has_values(text: Text, rows: Array) -> bool:
    if not re.fullmatch(FILLER, text[int(rows[0])].as_py()):
        return True
    return not matching(taken(text, rows), f"^{FILLER}$").all()


def text_columns(rows: Sequence[Sequence[str]], width: int) -> list[Text]:
    """Turn rows of text into columns, padding short rows with empty cells."""
    padded = [row if len(row) == width else [*row, *[""] * width][:width] for row in rows]
    columns = zip(*padded, strict=True) if rows else [()] * width
    return [pa.chunked_array([pa.array(column, pa.large_string())]) for column in columns]
