"""Which columns may be picked: the used ones and, with a target, dates and telling codes."""

import re
from collections.abc import Sequence
from dataclasses import replace as with_fields

import numpy as np
from msgspec.structs import replace

from clustersift.engine.arrays import Array
from clustersift.jobs.dataset import Dataset, FrameData, MatrixData
from clustersift.jobs.selecting.effects import differs, outcomes
from clustersift.jobs.selecting.encoding import code_levels
from clustersift.jobs.selecting.guides import Guides
from clustersift.tables.columns import CATEGORY, DATE, IDENTIFIER, IGNORED, NUMBER, TARGET, Column
from clustersift.tables.table import Table

# New rows are seldom about the same people, so what their numbers predict would not last.
_PERSON = re.compile(
    r"(account|client|cust|customer|employee|individual|member|participant|patient|person|phone"
    r"|respondent|student|subject|user|^)[\W_]*(id|key|no|nr|num|number)?$",
    re.IGNORECASE,
)


def with_columns(dataset: Dataset, changed: Sequence[Column]) -> Dataset:
    """Give the table with other roles for some columns. A matrix can only set columns aside."""
    new, table = {column.name for column in changed}, dataset.table
    if isinstance(table, Table) or not new:
        return dataset.with_columns(changed)
    kept = tuple(name for name in table.names if name not in new)
    moved = {c.name: dataset.column(c.name).to_numpy() for c in changed if c.role == IDENTIFIER}
    table = with_fields(
        table, values=table.take(kept), names=kept, row_info=table.row_info.assign(**moved)
    )
    return MatrixData(table, dataset.name, next(iter(dataset.names_with(TARGET)), None))


def ignored(dataset: Dataset, names: Sequence[str]) -> list[Column]:
    """Give the columns that a selector excludes."""
    return [
        replace(column, role=IGNORED, reason="the selector excludes it")
        for column in dataset.columns
        if column.name in names and column.role != TARGET
    ]


def set_aside(dataset: Dataset, guides: Guides) -> list[Column]:
    """Give the weight, groups and time as identifiers, which are written but never picked."""
    reasons = {name: f"it is the {what}" for what, name in guides._asdict().items()}
    return [
        replace(column, role=IDENTIFIER, reason=reasons[column.name])
        for column in dataset.columns
        if column.name in reasons and column.name != guides.target
    ]


def dates_and_codes(
    dataset: Dataset, settled: Sequence[str], target: str, kind: str
) -> list[Column]:
    """Give dates as numbers, and as categories the codes between which the target differs.

    `settled` columns stay identifiers. `kind` is the target's type.
    """
    if not isinstance(dataset, FrameData):
        return []
    found = [
        replace(column, role=NUMBER, reason="it holds dates, which give their age and their parts")
        for column in dataset.columns
        if column.role == DATE and column.n_distinct > 1
    ]
    sample = dataset.table.sample
    codes = [c for c in dataset.columns if _may_be_code(c, len(sample)) and c.name not in settled]
    values: Array = outcomes(sample[target], kind) if codes else np.empty(0)
    for column in codes:
        if differs(values, code_levels(sample, column)[1]):
            reason = f"it is a code with {column.n_distinct:,} values that tell of the target"
            found.append(replace(column, role=CATEGORY, reason=reason))
    return found


def _may_be_code(column: Column, n_rows: int) -> bool:
    repeats = 2 * column.n_distinct <= n_rows - column.n_missing
    return column.role == IDENTIFIER and repeats and not _PERSON.search(column.name)
