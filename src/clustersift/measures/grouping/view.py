"""The rows as the tests for groups see them: a few columns and axes, with ties smoothed away."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, dense, squared_lengths
from clustersift.measures.axes import axes_of_rows
from clustersift.measures.wild import wild_square

MOST_COLUMNS = 48
MOST_AXES, ROWS_PER_AXIS = 10, 25


class Distinct(NamedTuple):
    """A column's distinct values in ascending order, each row's place among them, and their use."""

    values: Array
    places: Array
    counts: Array


class View(NamedTuple):
    """Each matrix has a row for each column or axis, and an entry for each point."""

    columns: Array  # those that weigh most on the axes, jittered
    axes: Array  # principal components of the table with those columns jittered
    loadings: Array  # of `columns` on `axes`, a row for each axis
    weights: Array
    varying: list[Distinct]  # those of `columns` that are not constant, before jittering


def view_of(points: Block, weights: Array, rng: np.random.Generator) -> View:
    """Reduce weighted points. No label is used, so the axes cannot flatter any partition."""
    squares = squared_lengths(points).astype(np.float64)
    tamed = weights / np.maximum(squares / (wild_square(squares) or np.inf), 1)
    n_axes = min(max(len(weights) // ROWS_PER_AXIS, 2), MOST_AXES)
    loadings = axes_of_rows(points, tamed, n_axes, rng).astype(np.float64)
    leverage = np.square(loadings).sum(axis=1)
    chosen = np.sort(np.argsort(-leverage, kind="stable")[:MOST_COLUMNS])
    columns = np.ascontiguousarray(dense(points[:, chosen]).T, np.float64)
    distinct = [
        Distinct(*np.unique(column, return_inverse=True, return_counts=True)) for column in columns
    ]
    jitter = rng.standard_normal(columns.shape) * [_jitter(column) for column in distinct]
    axes = (points @ loadings).T + loadings[chosen].T @ jitter
    varying = [column for column in distinct if len(column.values) > 1]
    return View(columns + jitter, axes, loadings[chosen].T, weights, varying)


def _jitter(column: Distinct) -> Array:
    """Give each row the deviation of a noise that just fills the gaps beside its repeated value.

    With half the gap, a yes/no column has one peak, while three that agree still show two.
    """
    values, places, counts = column
    if not 1 < counts.max() < len(places) - 1:
        return np.zeros(len(places))
    gaps = np.diff(values)
    below, above = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    widths = np.minimum((below + above) / 2, 2 * np.minimum(below, above)) * (counts > 1)
    # One value far commoner than its neighbours is a zero, a cap or a filling for missing cells.
    top = int(counts.argmax())
    if counts[top] > 5 * np.delete(counts[max(top - 1, 0) : top + 2], min(top, 1)).max():
        reach = np.median(np.abs(values[places[places != top]] - values[top]))
        widened = slice(None) if 3 * counts[top] > len(places) else top
        widths[widened] = np.maximum(widths[widened], reach)
    return widths[places] / 2
