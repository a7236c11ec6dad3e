"""The kinds of cell, by which a table's rows are told from the lines around them."""

import re
from collections import Counter
from collections.abc import Sequence

from clustersift.tables.names import tidy
from clustersift.tables.text import MISSING_AMOUNT, Text

Row = Sequence[str]
CHECKED_COLUMNS = 50

# How wordy a cell is. A header cell is wordier than the cells below it.
GAP, NUMBER, DIGITS_FIRST, WORDS = range(4)
_IS_NUMBER = re.compile(r"\W{0,3}\d[\d.,' \xa0\u202f]*([eE][-+]?\d+)?\W{0,2}|[-+]?inf")
_STARTS_WITH_DIGITS = re.compile(r"\W{0,3}\d")
FILLER = r"[\s,;|]*"
RULE = r"[-=_*+~:|\s]*[-=_*~]{3}[-=_*+~:|\s]*|```\w*"
IS_FILLER, _IS_RULE = re.compile(FILLER), re.compile(RULE)


def has_content(row: Row) -> bool:
    """Tell a row from an empty or ruled line."""
    return any(not IS_FILLER.fullmatch(cell) and not _IS_RULE.fullmatch(cell) for cell in row)


def has_hashed_rows(rows: Sequence[Row], width: int) -> bool:
    """Tell whether the table's own rows start with #, as order numbers and tags do."""
    full = [row[0].startswith("#") for row in rows if len(row) == width]
    return 2 * sum(full) > len(full)


def cell_kind(cell: str) -> int:
    """Say how wordy a cell is."""
    cell = cell.strip().lower()
    if cell in MISSING_AMOUNT or IS_FILLER.fullmatch(cell):
        return GAP
    if _IS_NUMBER.fullmatch(cell):
        return NUMBER
    return DIGITS_FIRST if _STARTS_WITH_DIGITS.match(cell) else WORDS


def column_kinds(rows: Sequence[Row]) -> list[int]:
    """Give the commonest kind of cell in each column, in the rows that are surely data."""
    widest = sorted(map(n_filled, rows))[-2:][0]
    full = [row for row in rows if 2 * n_filled(row) > widest] or rows
    body = full[len(full) // 2 :][-40:]
    usual_length = sorted(map(len, body))[len(body) // 2]
    body = [row for row in body if len(row) <= usual_length]
    counts: list[Counter[int]] = [Counter() for _ in range(max(map(len, body)))]
    for row in body:
        for count, cell in zip(counts, row, strict=False):
            count[cell_kind(cell)] += 1
    return [max({*c} - {GAP} or {GAP}, key=lambda k: (c[k], -k)) for c in counts]


def filled_places(row: Row) -> list[int]:
    """Give the positions of a row's filled cells."""
    return [j for j, cell in enumerate(row) if not IS_FILLER.fullmatch(cell)]


def n_filled(row: Row) -> int:
    """Count a row's filled cells."""
    return len(filled_places(row))


def word_share(row: Row, kinds: Sequence[int]) -> float | None:
    """Give the share of a row's cells over number columns that are words, if it has such cells."""
    pairs = [(cell_kind(cell), kind) for cell, kind in zip(row, kinds, strict=False)]
    wordier = [own > kind for own, kind in pairs if own != GAP and GAP < kind < WORDS]
    return sum(wordier) / len(wordier) if wordier else None


def row_at(columns: Sequence[Text], i: int) -> list[str]:
    """Give the first cells of a row, tidied."""
    return [tidy(text[int(i)].as_py()) for text in columns[:CHECKED_COLUMNS]]
