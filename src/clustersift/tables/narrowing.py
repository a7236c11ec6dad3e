"""The caller's wishes for a matrix, whose columns have no roles but to be in it or not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from clustersift.engine.arrays import dense
from clustersift.engine.frames import FrameRows
from clustersift.errors import InputError, option
from clustersift.tables.columns import CATEGORY, DATE, IGNORED, NUMBER, WEIGHT
from clustersift.tables.frames import assembled
from clustersift.tables.names import picked
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.meaning import understand
from clustersift.tables.table import Cells, Matrix, Table
from clustersift.tables.wishes import Wishes
from clustersift.tables.wording import quoted

MOST_DESCRIBED = 100  # of the matrix's own columns, which become dense for it


def narrowed(matrix: Matrix, wishes: Wishes) -> Matrix:
    """Remove the columns that are set aside, and put the weight and those described beside it."""
    numbers = set(matrix.names)
    annotations = [name for name in matrix.row_info.columns if name not in numbers]
    names = [*matrix.names, *annotations]
    wished = replace(wishes, target=None).roles_among(names)
    if CATEGORY in {wished[name] for name in wished if name in numbers}:
        raise InputError(
            "A sparse or mapped matrix holds numbers only, so no role can be category."
        )
    use, shown = picked(wishes.use, names), picked(wishes.describe or (), names)
    if stray := [name for name, in_full in use.items() if in_full and name not in numbers]:
        raise InputError(
            f"Column {quoted(stray[0])} is no part of the matrix, so it cannot be used. "
            f"Give it to {option('describe')}."
        )
    kept = tuple(
        name
        for name in matrix.names
        if wished.get(name, NUMBER) == NUMBER and (name in use if use else name not in shown)
    )
    if not kept:
        raise InputError("Every column of the matrix is ignored or left out.")
    if (use or wishes.for_clustering) and wishes.describe is None:
        shown = dict.fromkeys(annotations[1:], False)  # the first names the rows
    beside = [
        n for n in names if wished.get(n) == WEIGHT or (n in shown and wished.get(n) != IGNORED)
    ]
    if beside:
        matrix = replace(matrix, beside=_beside(matrix, beside, wished, shown))
    if len(kept) == len(numbers):
        return matrix
    return replace(matrix, values=matrix.take(kept), names=kept)


def _beside(
    matrix: Matrix, names: Sequence[str], wished: dict[str, str], shown: dict[str, bool]
) -> Table:
    numbers = set(matrix.names)
    own = [name for name in names if name in numbers]
    if len(own) > MOST_DESCRIBED:
        raise InputError(
            f"At most {MOST_DESCRIBED} columns of a matrix can be described; got {len(own):,}."
        )
    cells = dict(zip(own, np.asarray(dense(matrix.take(own))).T, strict=True))
    cells |= {name: matrix.row_info[name] for name in names if name not in numbers}
    roles = dict.fromkeys(own, NUMBER) | {name: wished[name] for name in names if name in wished}
    weight = next((name for name in roles if roles[name] == WEIGHT), None)
    roles.pop(weight or "", None)
    values, found, notes, _ = understand(cells, Wishes(roles, weight=weight), ReadOptions())
    columns = []
    for column in found:
        described = column.role in (NUMBER, CATEGORY, DATE)
        if shown.get(column.name) and not described:
            raise InputError(
                f"Column {quoted(column.name)} cannot be described, as its role is {column.role}."
            )
        columns.append(structs.replace(column, left_out=True, described=described))
    frame = assembled(values)
    return Table(FrameRows(frame), frame, tuple(columns), tuple(notes), (), (), Cells(cells))
