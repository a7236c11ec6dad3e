"""The rows' weights, from the column that has that role."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, PerRow
from clustersift.errors import InputError
from clustersift.jobs.dataset import Dataset
from clustersift.tables.columns import WEIGHT, Column
from clustersift.tables.table import Table
from clustersift.tables.wording import counted, quoted


class Weights(NamedTuple):
    """`values` are as the column has them, with 0 for an empty cell. `mean` leaves zeros out."""

    column: Column
    values: PerRow
    mean: float
    n_effective: float  # so many rows of equal weight would tell as much
    notes: list[str]


def weights_of(dataset: Dataset) -> Weights | None:
    """Check and give the weights, if the table has any."""
    column = next((c for c in dataset.columns if c.role == WEIGHT and c.n_distinct), None)
    if column is None:
        return None
    name = column.name
    n_zero, total, squares = checked_sums(dataset, name)
    table = dataset.table if isinstance(dataset.table, Table) else dataset.table.beside
    assert table is not None  # a matrix has its weight beside it
    values = table.rows.matrix(partial(_as_matrix, name), 1)[:, 0]
    idle = f"{counted(int(n_zero), 'row')} with a weight that is 0 or empty"
    notes = [f"Kept {idle}, with no say in the fit or the shares."] * bool(n_zero)
    return Weights(column, values, total / (dataset.n_rows - n_zero), total**2 / squares, notes)


def checked_sums(dataset: Dataset, name: str) -> Array:
    """Refuse a column that cannot weigh rows. Give its count of zeros, sum and sum of squares."""
    if not pd.api.types.is_numeric_dtype(dataset.sampled_column(name).dtype):
        raise InputError(f"The weight {quoted(name)} must hold numbers.")
    sums = np.sum(list(dataset.each_part(partial(_sums, name), [name], [])), axis=0)
    n_negative, _, total, _ = sums
    if n_negative:
        raise InputError(
            f"The weight {quoted(name)} is negative in {counted(int(n_negative), 'row')}. "
            "A weight must be 0 or more."
        )
    if not total:
        raise InputError(f"The weight {quoted(name)} is 0 or empty in every row.")
    return sums[1:]


def _as_matrix(name: str, part: pd.DataFrame) -> Array:
    values = part[name].to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, 0)[:, None]


def _sums(name: str, number: int, part: pd.DataFrame) -> Array:
    values = _as_matrix(name, part)
    return np.array([(values < 0).sum(), (values == 0).sum(), values.sum(), (values**2).sum()])
