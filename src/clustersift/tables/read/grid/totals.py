"""Rows that add up other rows. A label alone proves nothing, so the sums are checked."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import NUMBER, Spelling
from clustersift.tables.parse.numbers import read_numbers
from clustersift.tables.read.grid.cells import CHECKED_COLUMNS, WORDS, cell_kind, row_at
from clustersift.tables.read.grid.cells import NUMBER as DIGITS
from clustersift.tables.text import Text, matching, mentions, taken

_SUMMARY = re.compile(
    r"((grand|overall) )?(totals?|sum|summe|gesamt|totaal|totale|mean|average|合计|总计|итого)"
    r"\b.{0,12}",
    re.IGNORECASE,
)
_AVERAGE = re.compile("mean|average", re.IGNORECASE)
_SUBTOTAL = r"\b(sub-? ?)?totals?\b|\b(zwischen)?summe\b|\bergebnis\b"
_FEWEST_PARTS, _FIRST_PARTS = 5, 50


def subtotals(columns: Sequence[Text], rows: Array) -> Array:
    """Find labelled rows whose numbers mostly add up the run of rows above them, or below."""
    labelled = np.zeros(len(rows), dtype=bool)
    for text in columns[:3]:
        if mentions(text, b"total", b"summe", b"ergebnis"):
            labelled |= matching(taken(text, rows), _SUBTOTAL)
    at = np.flatnonzero(labelled)
    if not len(at):
        return at
    runs = np.cumsum(labelled)
    n_numbers, n_sums = np.zeros(len(at)), np.zeros((2, len(at)))
    for text in columns[:CHECKED_COLUMNS]:
        fits = np.zeros((2, len(at)), dtype=bool)
        for mark in ".,":
            numbers = np.nan_to_num(read_numbers(text, Spelling(NUMBER, mark))[0][rows], posinf=0)
            sums = np.bincount(runs, numbers * ~labelled)
            fits |= np.isclose([sums[:-1], sums[1:]], numbers[at], 0.002, 0) & (numbers[at] != 0)
        n_numbers += numbers[at] != 0
        n_sums += fits
    # Among many rows with such a label, a few may add up by chance.
    adds_up = 2 * n_sums >= np.maximum(n_numbers, 1)
    side = adds_up[adds_up.sum(axis=1).argmax()]
    return rows[at[side & (2 * side.sum() >= len(at))]]


def outer_total(columns: Sequence[Text], rows: Array) -> Array:
    """Find a first or last row that adds up the others: in some number if its label says so."""
    for at in (-1, 0) if len(rows) > 2 else ():
        cells = row_at(columns, rows[at])
        label = next((j for j, cell in enumerate(cells[:3]) if _SUMMARY.fullmatch(cell)), None)
        if label is None and (cells[0] or at == 0):
            if _is_sum_of_rest(columns, cells, rows[at], np.delete(rows, at)):
                return rows[[at]]
            continue
        if label is not None and _recurs(columns[label], rows[at]):  # a category, such as Average
            continue
        averages = label is not None and bool(_AVERAGE.match(cells[label]))
        others = np.delete(rows, at)
        if _SUMMARY.fullmatch(row_at(columns, others[-1])[label or 0]):
            others = others[:-1]  # a total above an average, or the reverse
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


def _is_sum_of_rest(columns: Sequence[Text], cells: list[str], row: int, others: Array) -> bool:
    """Tell a total under any name, such as All or a country's, by every one of its numbers."""
    numbers = [
        text for text, cell in zip(columns, cells, strict=False) if cell_kind(cell) == DIGITS
    ]
    if cell_kind(cells[0]) != WORDS or len(numbers) < 2 or len(others) < _FEWEST_PARTS:
        return False
    # An ordinary row is outdone by one of the first few, which spares reading whole columns.
    few = np.union1d(others[:_FIRST_PARTS], row)
    sizes = (np.abs(read_numbers(taken(text, few), Spelling(NUMBER))[0]) for text in numbers)
    if any(np.count_nonzero(size >= size[few == row]) > 1 for size in sizes):
        return False
    return all(_adds_up(text, row, others, False) for text in numbers)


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
