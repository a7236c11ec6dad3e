"""Finding the wide data in a table: vectors, counts or words, and the columns beside them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from clustersift.choosing.wide.recognising import FEWEST_COLUMNS, are_logged_counts, recognise
from clustersift.engine.arrays import Block, Lazy
from clustersift.engine.inputs import as_rows
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.errors import InputError, option
from clustersift.jobs.dataset import Dataset, FrameData, Prepared, TableLike
from clustersift.tables.columns import NUMBER, TEXT, Column
from clustersift.tables.frames import is_nested
from clustersift.tables.parse.roles import TWO_VALUES
from clustersift.tables.parse.vectors import numbered_family
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.read.matrices import as_matrix
from clustersift.tables.wording import listed, quoted

RECOGNISED_ROWS, FEWEST_RECOGNISED_ROWS = 2000, 200
LARGE_CELLS = 2**24
MOST_FLAG_SHARE = 0.1
MOST_BESIDE = 30  # more columns beside a numbered family are a table of their own


def spared_roles(table: TableLike) -> TableLike:
    """Give a large array of wide data as a matrix, so that it is neither judged nor copied."""
    if type(table) is not np.ndarray or table.ndim != 2 or table.dtype.kind not in "iuf":
        return table
    if table.size < LARGE_CELLS or not np.isfinite([table.min(), table.max()]).all():
        return table
    return table if recognise(_sample(table, RECOGNISED_ROWS)) == "table" else as_matrix(table)


def wide_values(dataset: Dataset, space: str, n_jobs: int | None) -> tuple[Prepared, str] | None:
    """Give the raw values and their kind, unless they are an ordinary table."""
    used = dataset.used
    categories = [column.name for column in used if column.role != NUMBER]
    if space == "auto":
        if not _may_be_wide(used):
            return None
    elif space == "table":
        return None
    elif categories:
        raise InputError(
            f"{option('space', space)} takes only numbers. Leave out {listed(categories)} "
            f"with {option('ignore')}."
        )
    prepared = dataset.prepare(TablePreparer(scaling="none", n_jobs=n_jobs))
    if space == "auto":
        space = recognise(_sample(prepared.matrix, RECOGNISED_ROWS))
    return None if space == "table" else (prepared, space)


def with_flags_as_numbers(dataset: Dataset) -> Dataset:
    """Take a few columns of two values among many numbers as numbers, as a corner pixel is."""
    flags = [c for c in dataset.used if c.reason == TWO_VALUES]
    if not 0 < len(flags) <= MOST_FLAG_SHARE * len(dataset.used):
        return dataset
    return dataset.with_columns([replace(column, role=NUMBER) for column in flags])


def family_alone(dataset: Dataset, describes_rest: bool) -> tuple[Dataset, list[str]] | None:
    """Leave out the few columns beside a numbered family, if there is one. Also give a note."""
    if not isinstance(dataset, FrameData):
        return None
    names = [column.name for column in dataset.used]
    family = numbered_family(names)
    others = set(names) - set(family)
    if len(family) < FEWEST_COLUMNS or not 0 < len(others) <= MOST_BESIDE:
        return None
    changed = [
        replace(column, left_out=True, described=column.described or describes_rest)
        for column in dataset.used
        if column.name in others
    ]
    note = (
        f"Took the {len(family):,} columns from {quoted(family[0])} to {quoted(family[-1])} as "
        f"the data, and left {listed(column.name for column in changed)} out of the fit. "
        f"{option('use', '*')} fits on all."
    )
    return dataset.with_columns(changed), [note]


def are_coordinates(dataset: Dataset) -> bool:
    """Tell whether the used columns are numbered parts of a vector, however they are clustered."""
    if not _may_be_wide(dataset.used):
        return False
    dataset, names = dataset.sampled(), [column.name for column in dataset.used]
    size = affordable_rows(RECOGNISED_ROWS, len(names), FEWEST_RECOGNISED_ROWS)
    rows = as_rows(dataset.shown(uniform_rows(dataset.n_rows, size))[0].cells)
    sample = rows.take(np.arange(rows.n_rows))
    is_finite = np.isfinite(sample.sum())
    return is_finite and meaning_of(sample, names, recognise(sample)) == "vectors"


def meaning_of(matrix: Block | Lazy, names: Sequence[str], space: str) -> str:
    """Say what a column of wide data tells a reader, which its space alone does not settle."""
    if space != "vectors":
        return space
    if are_logged_counts(_sample(matrix, FEWEST_RECOGNISED_ROWS)):
        return "logged counts"
    is_numbered = len(numbered_family(names)) >= len(names) - MOST_BESIDE > 0
    return "vectors" if is_numbered else "table"


def with_text_described(dataset: Dataset) -> Dataset:
    """Let the first column of prose describe the clusters."""
    texts = [
        replace(column, described=True)
        for column in dataset.columns
        if column.role == TEXT and not is_nested(dataset.sampled_column(column.name))
    ]
    return dataset.with_columns(texts[:1])


def _may_be_wide(used: Sequence[Column]) -> bool:
    return len(used) >= FEWEST_COLUMNS and all(c.role == NUMBER and not c.n_missing for c in used)


def _sample(matrix: Block | Lazy, most: int) -> Block:
    rows = as_rows(matrix)
    size = affordable_rows(most, rows.row_length, FEWEST_RECOGNISED_ROWS)
    return rows.take(uniform_rows(rows.n_rows, size))
