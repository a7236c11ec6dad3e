"""The rows below the header: which are data, and which columns are real. All else is reported."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.names import distinct_names
from clustersift.tables.options import ReadOptions
from clustersift.tables.read.grid.cells import (
    CHECKED_COLUMNS,
    FILLER,
    GAP,
    RULE,
    WORDS,
    cell_kind,
    column_kinds,
    n_filled,
    row_at,
    word_share,
)
from clustersift.tables.read.grid.layout import Layout
from clustersift.tables.read.grid.totals import outer_total, subtotals
from clustersift.tables.text import MISSING_AMOUNT, Text, marks, matching, taken
from clustersift.tables.wording import counted, listed, quoted

_NUMBER = re.compile(r"-?[\d.,]*\d")
_WORD = re.compile(r"[^\W\d]{2}")
_REMARK = re.compile(rf"{_WORD.pattern}|^[*†].")
_SENTENCE = re.compile(r"^[*#!(©]|:( |$)|( \S+){3}|^(end|page)\b|\brows?\b", re.IGNORECASE)
_MOST_FOOTER_ROWS = 200


class Body(NamedTuple):
    """The rows and columns to keep, by position."""

    rows: Array
    columns: dict[str, int]
    notes: list[str]


def find_body(
    columns: Sequence[Text],
    lines: Array,
    layout: Layout,
    options: ReadOptions,
    unit: str,
    lengths: Array | None = None,
) -> Body:
    """Set aside what is no data. `lines` numbers the rows as the file does, in this `unit`.

    `lengths` count the cells that each line of a text file had.
    """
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
        gaps = aside["ruled line"]
        drop("footnote", _footnotes(columns, np.flatnonzero(kept), gaps), way_out)
        titles = _section_titles(columns, kept, gaps, aside["repeated header"], lengths)
        drop("section title", titles, way_out)
        drop("total", subtotals(columns, np.flatnonzero(kept)), way_out)
        while len(total := outer_total(columns, np.flatnonzero(kept))):
            drop("total", total, way_out)
    elif options.footer_rows:
        drop("footer row", np.flatnonzero(kept)[-options.footer_rows :])
    rows = np.flatnonzero(kept)
    if not len(rows):
        raise InputError(
            f"The table has a header but no rows. If it has none, give {option('header_rows', 0)}."
        )
    at = _other_header(columns, rows) or _narrower_header(columns, rows, aside["empty row"])
    if layout.header is not None and at is not None:
        raise InputError(
            f"{unit.capitalize()} {lines[at]} looks like the header of another table: "
            f"{listed(filter(None, row_at(columns, at)))}. Save each table by itself, or pick one "
            f"with {option('skip_rows')} or {option('footer_rows')}."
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


def _repeated_headers(columns: Sequence[Text], layout: Layout) -> Array:
    found = [np.empty(0, dtype=int)]
    for header in layout.header_rows:
        cells = [cell.strip().lower() for cell in header]
        cells = [""] * (len(layout.header or ()) - len(cells)) + cells
        # Numbers that name columns could recur as data.
        if not any(re.search(r"[^\W\d]", cell) for cell in cells):
            continue

        rows = np.arange(len(columns[0]))
        for text, cell in zip(columns[:CHECKED_COLUMNS], cells, strict=False):
            if len(rows):
                trimmed = pc.utf8_trim(taken(text, rows), " \t\ufeff")
                rows = rows[marks(pc.equal(pc.utf8_lower(trimmed), cell))]
        found.append(rows)
    return np.unique(np.concatenate(found))


def _footnotes(columns: Sequence[Text], rows: Array, gaps: Array) -> Array:
    """Find last rows that look like no data, and are set off by a gap or read as a sentence."""
    start, sentences = len(rows), True
    first_rows = [row_at(columns, i) for i in rows[:5]]
    usual = max(first_rows, key=lambda row: sum(map(bool, row)), default=[])
    n_usual = sum(map(bool, usual))
    for at in range(len(rows) - 1, max(len(rows) - _MOST_FOOTER_ROWS, 0), -1):
        row = row_at(columns, rows[at])
        cells = [cell for cell in row if cell]
        if len(cells) == 2 and row[0].strip("[]().*").isdigit() and len(cells[1].split()) > 3:
            cells = cells[n_usual > 3 :]  # a numbered footnote
        nearly_empty = 0 < len(cells) < min(3, n_usual) and _REMARK.search(cells[0])
        if not nearly_empty and not _has_words_for_numbers(row, usual):
            break
        sentences = sentences and bool(nearly_empty and _SENTENCE.search(cells[0]))
        if (sentences and (len(cells) == 1 or n_usual > 4)) or rows[at] - 1 in gaps:
            start = at
    return rows[start:]


def _section_titles(
    columns: Sequence[Text], kept: Array, gaps: Array, headers: Array, lengths: Array | None
) -> Array:
    """Find rows of one phrase that cannot be a name whose values are all missing.

    Such a row is a short line, stands in a column of numbers, follows a gap or precedes a header.
    """
    rows = np.flatnonzero(kept)
    kinds = column_kinds([row_at(columns, i) for i in rows[:20]]) if len(rows) else []
    used = [j for j, kind in enumerate(kinds) if kind != GAP]
    if len(used) < 2:
        return rows[:0]
    lone = kept.copy()
    for text in reversed(columns[used[0] + 1 :]):
        if lone.any():
            lone &= np.asarray(pc.binary_length(text)) == 0
    at = np.flatnonzero(lone)
    labels = taken(columns[used[0]], at).to_pylist()
    at = at[np.array([cell_kind(label) == WORDS for label in labels], dtype=bool)]
    if not len(at) or 3 * len(at) > len(rows):
        return rows[:0]
    lone[:] = False
    lone[at] = True
    full = np.flatnonzero(kept & ~lone)
    next_full = np.append(full, len(kept))[full.searchsorted(at)]
    is_title = headers.searchsorted(at) < headers.searchsorted(next_full)
    if len(used) > 2 and min(kinds[j] for j in used) < WORDS:
        is_title |= kinds[used[0]] != WORDS
        is_title |= np.isin(at - 1, gaps) & (2 * len(gaps) < len(rows))
        is_title |= lengths is not None and lengths[at] == 1
    return at[is_title]


def _has_words_for_numbers(row: list[str], usual: list[str]) -> bool:
    pairs = zip(row, usual, strict=True)
    cells = [c for c, model in pairs if model[-1:].isdigit() and c.lower() not in MISSING_AMOUNT]
    return 2 * sum(bool(_WORD.match(cell)) for cell in cells) > len(cells) > 1


def _other_header(columns: Sequence[Text], rows: Array) -> int | None:
    """Find a lone row with a different word in each column where its neighbours have numbers."""
    numeric = [j for j, cell in enumerate(row_at(columns, rows[0])) if _NUMBER.fullmatch(cell)]
    if len(numeric) < 2:
        return None
    wordy = np.flatnonzero(matching(taken(columns[numeric[0]], rows), r"^\s*[a-z]"))
    for at in wordy[wordy < len(rows) - 1][:_MOST_FOOTER_ROWS]:
        own, below = row_at(columns, rows[at]), row_at(columns, rows[at + 1])
        words = {own[j].lower() for j in numeric if own[j][:1].isalpha()} - MISSING_AMOUNT
        if len(words) == len(numeric) and all(_NUMBER.fullmatch(below[j]) for j in numeric):
            return int(rows[at])
    return None


def _narrower_header(columns: Sequence[Text], rows: Array, gaps: Array) -> int | None:
    """Find words above numbers after a gap, in rows that fill fewer cells than the table's."""
    width = n_filled(row_at(columns, rows[0]))
    for at in np.flatnonzero(np.isin(rows[:-1] - 1, gaps))[:_MOST_FOOTER_ROWS]:
        own, below = row_at(columns, rows[at]), row_at(columns, rows[at + 1])
        are_words = all(cell_kind(cell) == WORDS for cell in own if cell)
        is_narrower = 1 < n_filled(own) == n_filled(below) < width
        if are_words and is_narrower and word_share(own, column_kinds([below])) == 1:
            return int(rows[at])
    return None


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
