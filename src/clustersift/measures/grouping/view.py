"""The rows as the tests for groups see them: a few columns and axes, with ties smoothed away."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.rows import Block, dense

MOST_COLUMNS = 48
MOST_AXES, SPARE_AXES, ROWS_PER_AXIS = 10, 6, 25
POWER_STEPS = 3
NULL_VARIANCE = 1e-8  # an axis with less than this share of the first one's is rounding error
WILD_SQUARES = 100  # a row counts for no more than this many usual squared lengths


class Distinct(NamedTuple):
    """A column's distinct values in ascending order, each row's place among them, and their use."""

    values: np.ndarray
    places: np.ndarray
    counts: np.ndarray


class View(NamedTuple):
    """Each matrix has a row for each column or axis, and an entry for each point."""

    columns: np.ndarray  # those that weigh most on the axes, jittered
    axes: np.ndarray  # principal components of the table with those columns jittered
    loadings: np.ndarray  # of `columns` on `axes`, a row for each axis
    weights: np.ndarray
    varying: list[Distinct]  # those of `columns` that are not constant, before jittering


def view_of(points: Block, weights: np.ndarray, rng: np.random.Generator) -> View:
    """Reduce weighted points. No label is used, so the axes cannot flatter any partition."""
    loadings = _principal_axes(points, weights, rng)
    leverage = np.square(loadings).sum(axis=1)
    chosen = np.sort(np.argsort(-leverage, kind="stable")[:MOST_COLUMNS])
    columns = np.ascontiguousarray(dense(points[:, chosen]).T, np.float64)
    distinct = [
        Distinct(*np.unique(column, return_inverse=True, return_counts=True)) for column in columns
    ]
    jitter = rng.standard_normal(columns.shape) * [_jitter(column) for column in distinct]
    axes = _times(points, loadings).T + loadings[chosen].T @ jitter
    varying = [column for column in distinct if len(column.values) > 1]
    return View(columns + jitter, axes, loadings[chosen].T, weights, varying)


def _principal_axes(points: Block, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Subspace iteration with implicit centring, where wild rows count for little."""
    n_rows, n_columns = points.shape
    squares = points.multiply(points) if sparse.issparse(points) else np.square(points)
    lengths = np.asarray(squares.sum(axis=1, dtype=np.float64)).ravel()
    cap = WILD_SQUARES * np.sort(lengths)[(n_rows - 1) * 9 // 10] or np.inf
    shares = (weights / np.maximum(lengths / cap, 1))[:, None]
    shares /= shares.sum()

    def centred(scores: np.ndarray) -> np.ndarray:
        return scores - shares.T @ scores

    n_axes = min(max(n_rows // ROWS_PER_AXIS, 2), MOST_AXES)
    if n_columns <= n_axes + SPARE_AXES:
        basis = np.eye(n_columns)
        scores = centred(_times(points, basis))
    else:
        scores = centred(rng.standard_normal((n_rows, n_axes + SPARE_AXES)))
        for _ in range(POWER_STEPS):
            basis = np.linalg.qr(_times(points.T, shares * scores)).Q
            scores = centred(_times(points, basis))
    variances, turn = np.linalg.eigh(scores.T @ (shares * scores))
    real = np.flatnonzero(variances >= NULL_VARIANCE * variances[-1])
    return basis @ turn[:, real[::-1][:n_axes]]


def _times(points: Block, factors: np.ndarray) -> np.ndarray:
    return np.asarray(points @ factors.astype(points.dtype), np.float64)


def _jitter(column: Distinct) -> np.ndarray:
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
