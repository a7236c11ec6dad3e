"""The rows that a search fits, and the check that every space makes of its rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import (
    Array,
    Block,
    Names,
    PerRow,
    dense,
    even_spans,
    is_sparse,
    stack,
)
from clustersift.engine.inputs import refuse_bad_values
from clustersift.engine.parts import require
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import SAMPLE_CELLS, affordable_rows, uniform_rows, weighted_rows
from clustersift.errors import InputError

SAMPLE_ROWS, PILOT_ROWS = 10_000, 100
LEAST_WEIGHT = 1e-9  # of the largest, so that no product of weights is lost to rounding


class Sample(NamedTuple):
    """Rows' ascending numbers, their values as given, and their weights, of mean 1."""

    numbers: Array
    values: Block
    weights: Array


def draw_sample(
    rows: Rows, weights: PerRow | None, rng: np.random.Generator, as_sparse: bool
) -> Sample:
    """Draw rows that have weight and hold more than zeros, however they are stored.

    The values are sparse if `as_sparse`, or if they are mostly zeros and too many to hold.
    """
    shares = np.ones(rows.n_rows) if weights is None else np.asarray(weights, np.float64)
    present = np.flatnonzero(shares)
    if len(present) == 0:
        raise InputError("X has no rows, or none with any weight; at least 1 is needed.")
    size = affordable_rows(SAMPLE_ROWS, rows.n_columns)
    if min(SAMPLE_ROWS, len(present)) * rows.n_columns > SAMPLE_CELLS:
        pilot = _take_sparse(rows, present[uniform_rows(len(present), PILOT_ROWS)])
        row_length = pilot.count_nonzero() // pilot.shape[0] + 1
        as_sparse = as_sparse or 2 * row_length < rows.n_columns
        size = affordable_rows(SAMPLE_ROWS, row_length) if as_sparse else size
    numbers = present[weighted_rows(shares[present], size, rng)]
    if len(numbers) < len(present):  # the draw has used the weights up
        shares = np.ones(rows.n_rows)
    values = _take_sparse(rows, numbers) if as_sparse else dense(rows.take(numbers))
    refuse_bad_values(values)
    filled = filled_rows(values)
    if filled.any() and not filled.all():
        numbers, values = numbers[filled], values[filled]
    shares = np.maximum(shares[numbers] / shares[numbers].max(), LEAST_WEIGHT)
    return Sample(numbers, values, shares / shares.mean())


def check_rows(block: Block, n_columns: int, names: Names, never_negative: str = "") -> None:
    """Refuse NaN and infinity, and negative values if the rows are of the kind named."""
    require(block.shape[1] == n_columns, "columns")
    refuse_bad_values(block, names)
    if never_negative and (block.data if is_sparse(block) else block).min(initial=0) < 0:
        first = int((block < 0).nonzero()[1].min())
        raise InputError(
            f"Column {first if names is None else repr(names[first])} holds a negative value, "
            f"so the rows cannot be read as {never_negative}. Give the values as they were "
            "before any centring, or cluster them as vectors."
        )


def filled_rows(values: Block) -> Array:
    """Tell the rows that hold more than zeros."""
    if is_sparse(values) and values.data.all():
        return np.diff(values.indptr) > 0
    return (values != 0).sum(axis=1) > 0


def _take_sparse(rows: Rows, numbers: Array) -> sparse.csr_array:
    if rows.is_sparse:
        return sparse.csr_array(rows.take(numbers))
    spans = even_spans(len(numbers), affordable_rows(len(numbers), rows.n_columns, 1))
    return stack([sparse.csr_array(rows.take(numbers[span])) for span in spans])
