"""What a later table holds that the training rows did not."""

from collections.abc import Sequence

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.frames import frame_rows
from clustersift.errors import InputError
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.parse.values import as_levels, as_numbers
from clustersift.tables.prepare.recipe import Levels, NumberSteps, Recipe
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import counted, listed, quoted

_CLEARLY_PERCENT = 5


def refuse_fractions(recipe: Recipe, frame: object) -> None:
    """Refuse 0.45 where training had 45%, which is how a workbook stores a percentage."""
    numbers = [column for column in recipe.columns if column.role == NUMBER]
    suspects = [
        column
        for column, median in zip(numbers, recipe.scaling.fill, strict=True)
        if column.spelling.unit == "%" and abs(median) > _CLEARLY_PERCENT
    ]
    if not suspects:
        return
    cells = dict(zip(recipe.names, recipe.cells(frame_rows(frame).sample), strict=True))
    for column in suspects:
        sizes = np.abs(as_numbers(cells[column.name], column.spelling)[0])
        if np.count_nonzero((sizes > 0) & (sizes < 1)) >= 3 and np.nanmax(sizes) <= 1:
            raise InputError(
                f"The model learnt {quoted(column.name)} in percent, such as 45%, but no value "
                "here is above 1, as when a workbook stores 45% as 0.45. Multiply the column "
                "by 100, or save the sheet as CSV."
            )


def surprises_in(recipe: Recipe, frame: object) -> list[str]:
    """Say what a new table holds that the training rows did not. Dask frames are sampled."""
    cells = recipe.cells(frame_rows(frame).sample)
    notes, strange, empty = [], [], []
    for run, step in recipe.steps():
        for j, (column, values) in enumerate(zip(recipe.columns[run], cells[run], strict=True)):
            if isinstance(step, Levels):
                notes += _unseen(column, values, step)
                continue
            numbers, strays = as_numbers(values, column.spelling)
            filled = numbers[~np.isnan(numbers)]
            if strays:
                notes.append(_filled_note(column, "no number", strays, len(strays)))
            elif not len(filled):
                empty.append(column.name)
            if 2 * np.count_nonzero(_are_far(filled, step, j)) > len(filled):
                strange.append(column.name)
    if empty:
        notes.append(f"Every cell of {listed(empty)} is missing, and got the training median.")
    if strange:
        notes.append(
            f"Most values of {listed(strange)} lie far outside the training rows' range. "
            "Check that the units are the same."
        )
    return notes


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
    return (
        f"In column {quoted(column.name)}, {counted(count, 'cell')} held {what} and counted as "
        f"missing: {listed(dict.fromkeys(cells))}."
    )
