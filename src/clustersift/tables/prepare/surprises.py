"""What a later table holds that the training rows did not."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow
from clustersift.engine.frames import FrameRows, frame_rows
from clustersift.engine.inputs import as_rows
from clustersift.errors import InputError
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.names import positions
from clustersift.tables.parse.values import as_levels, as_numbers
from clustersift.tables.prepare.recipe import Levels, NumberSteps, Recipe
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import counted, listed, quoted, with_cells

_MORE_GAPS = 0.2  # of the rows, beyond the share in training


def refuse_other_percentages(recipe: Recipe, later: Sequence[Column], frame: object) -> None:
    """Refuse 0.45 where training had 45%, and the reverse. Workbooks store 45% as 0.45."""
    found = positions(recipe.names, [column.name for column in later])
    pairs = [
        (old, later[j]) for old, j in zip(recipe.columns, found, strict=True) if old.role == NUMBER
    ]
    for (old, new), median, high in zip(
        pairs, np.abs(recipe.scaling.fill), recipe.scaling.high, strict=True
    ):
        if (old.spelling.unit == "%") == (new.spelling.unit == "%"):
            continue
        cells = recipe.cells(frame_rows(frame).sample)[recipe.names.index(old.name)]
        sizes = np.abs(as_numbers(cells, new.spelling)[0])
        if not (sizes > 0).any():
            continue
        most, usual = np.nanmax(sizes), np.median(sizes[sizes > 0])
        if new.spelling.unit == "%" and (median <= 1 or usual > 10 * median):
            raise InputError(
                f"The model learnt {quoted(old.name)} as fractions, such as 0.45, but here it is "
                "in percent, such as 45%. Write it as fractions."
            )
        if old.spelling.unit == "%" and (10 * most < median or most <= min(1, high / 100)):
            raise InputError(
                f"The model learnt {quoted(old.name)} in percent, such as 45%, but here it may "
                "hold fractions, as when a workbook stores 45% as 0.45. Write it with % signs, "
                "or save the sheet as CSV."
            )


def empty_rows(recipe: Recipe, rows: FrameRows) -> PerRow:
    """Mark the rows that have no value in any used column."""
    return as_rows(rows.matrix(partial(_emptiness, recipe), 1)).per_row(_is_set, dtype=bool)


def empty_row_notes(count: int) -> list[str]:
    """Say how many rows are empty, if any are."""
    rows = f"{counted(count, 'row')} without any value in the columns used"
    return [f"Gave no cluster (-1) to {rows}."] * bool(count)


def _emptiness(recipe: Recipe, frame: object) -> Array:
    cells = recipe.cells(frame)
    empty = np.ones(len(cells[0]), dtype=bool)
    for column, values in zip(recipe.columns, cells, strict=True):
        if empty.any():
            empty &= _gaps(column, values)
    return empty[:, None].astype(np.float64)


def _is_set(block: Block) -> Array:
    return block[:, 0] > 0


def _gaps(column: Column, cells: CellColumn) -> Array:
    if column.role == NUMBER:
        return np.isnan(as_numbers(cells, column.spelling)[0])
    keys, _, rows = as_levels(cells, column.spelling)
    return np.array([key is None for key in keys], dtype=bool)[rows]


def surprises_in(recipe: Recipe, frame: object, n_trained: int | None = None) -> list[str]:
    """Say what a new table holds that the training rows did not. Dask frames are sampled."""
    cells = recipe.cells(frame_rows(frame).sample)
    notes, strange = [], []
    for run, step in recipe.steps():
        for j, (column, values) in enumerate(zip(recipe.columns[run], cells[run], strict=True)):
            if isinstance(step, Levels):
                notes += _unseen(column, values, step)
                continue
            numbers, strays = as_numbers(values, column.spelling)
            filled = numbers[~np.isnan(numbers)]
            if strays:
                notes.append(_filled_note(column, "no number", strays, len(strays)))
            if 2 * np.count_nonzero(_are_far(filled, step, j)) > len(filled):
                strange.append(column.name)
    if strange:
        notes.append(
            f"Most values of {listed(strange)} lie far outside the training rows' range. "
            "Check that the units are the same."
        )
    return notes + _gap_notes(recipe.columns, cells, n_trained)


def _gap_notes(
    columns: Sequence[Column], cells: Sequence[CellColumn], n_trained: int | None
) -> list[str]:
    blank, thinned = [], []
    for column, values in zip(columns, cells, strict=True):
        gaps = _gaps(column, values)
        before = column.n_missing / (n_trained or 1)
        if gaps.all():
            blank.append(column.name)
        elif gaps.mean() > before + _MORE_GAPS:
            thinned.append(column.name)
    notes = {
        f"Every cell of {listed(blank)} is missing, so the other columns decide.": blank,
        f"Far more cells of {listed(thinned)} are missing than in training. That can shift "
        "the clusters' shares.": thinned,
    }
    return [note for note, holds in notes.items() if holds]


def _are_far(numbers: Array, steps: NumberSteps, j: int) -> Array:
    return (numbers < steps.low[j]) | (numbers > steps.high[j])


def _unseen(column: Column, cells: CellColumn, levels: Levels) -> list[str]:
    keys, spelt, rows = as_levels(cells, column.spelling)
    seen = {*levels.keys, None}
    new = [j for j, key in enumerate(keys) if key not in seen]
    if not new:
        return []
    count = int(np.bincount(rows)[new].sum())
    return [_filled_note(column, "a category unseen in training", [spelt[j] for j in new], count)]


def _filled_note(column: Column, what: str, cells: Sequence[str], count: int) -> str:
    gist = f"In column {quoted(column.name)}, {counted(count, 'cell')} held {what}"
    return with_cells(f"{gist} and counted as missing", cells)
