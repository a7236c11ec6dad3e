"""A flat map of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from clustersift.engine.rows import dense
from clustersift.explain import wording
from clustersift.explain.bins import MISSING, BinnedColumn
from clustersift.explain.clusters.profiles import short_names
from clustersift.explain.sampling import indicators

WITHIN_SHARE = 0.5  # how much the spread inside clusters counts toward the viewing angle
WILD_SPAN = 8
N_ROUNDS = 8
MIN_CORRELATION = 0.4
LONGEST_LABEL = 46


@dataclass(frozen=True)
class RowMap:
    """Sampled rows as points. With `own_units` the axes are two of the file's columns."""

    points: np.ndarray
    labels: np.ndarray
    axes: tuple[str, str]
    own_units: bool


def map_rows(
    matrix: Any,
    labels: np.ndarray,
    columns: Sequence[BinnedColumn],
    rows: np.ndarray,
    rng: np.random.Generator,
) -> RowMap:
    """Place some `rows` of the prepared matrix on a plane, and say what its axes follow."""
    if len(columns) == matrix.shape[1] == 2 and all(map(_fills_an_axis, columns)):
        points = np.column_stack([column.values[rows] for column in columns])
        known = np.isfinite(points).all(axis=1)
        return RowMap(points[known], labels[rows][known], (columns[0].name, columns[1].name), True)
    if matrix.shape[1] == 1:
        heights = rng.uniform(size=len(rows))
        points = np.column_stack([dense(matrix[rows])[:, 0], heights])
        return RowMap(points, labels[rows], (f"{columns[0].name} →", "(spread at random)"), False)
    points = _project(matrix[rows], labels[rows], rng)
    (x_sign, x_label), (y_sign, y_label) = (_describe(axis, columns, rows) for axis in points.T)
    return RowMap(points * [x_sign, y_sign], labels[rows], (x_label, y_label), False)


def _fills_an_axis(column: BinnedColumn) -> bool:
    """Tell a number whose few wildest values would not squeeze the rest into a corner."""
    span = np.fmax.reduce(column.values) - np.fmin.reduce(column.values)
    return column.kind == "number" and span <= WILD_SPAN * column.spread


def _project(matrix: Any, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Project on the two main axes that the rows have when drawn toward their cluster's mean.

    Subspace iteration needs only products with the matrix, so a sparse one stays sparse.
    """
    if not sparse.issparse(matrix):
        matrix = matrix - matrix.mean(axis=0, dtype=float)
    matrix = matrix / (abs(matrix).max() or 1.0)
    members = indicators(labels, labels.max() + 1)
    counts = np.maximum(members.sum(axis=1), 1)[:, None]

    def drawn_in(values: np.ndarray) -> np.ndarray:
        values = values - values.mean(axis=0)
        return WITHIN_SHARE * values + (1 - WITHIN_SHARE) * (members @ values / counts)[labels]

    basis = rng.normal(size=(matrix.shape[1], min(8, matrix.shape[1])))
    for _ in range(N_ROUNDS):
        basis = np.linalg.qr(matrix.T @ drawn_in(drawn_in(matrix @ basis)))[0]
    points = matrix @ basis
    turn = np.linalg.eigh(drawn_in(points).T @ drawn_in(points))[1][:, :-3:-1]
    return (points - points.mean(axis=0)) @ turn


def _describe(
    axis: np.ndarray, columns: Sequence[BinnedColumn], rows: np.ndarray
) -> tuple[float, str]:
    """Name the columns that change most along an axis, and turn it so that the first one rises."""
    found, names = [], short_names(columns)
    for column in columns:
        codes = column.codes[rows]
        if column.kind == "category":
            for code, level in enumerate(wording.brief(column.levels)[:4]):
                # Of two levels, the one that the axis leads to is named.
                found.append((_correlation(codes == code, axis), names[column.name], level))
        else:
            known = codes != MISSING
            found.append((_correlation(codes[known], axis[known]), names[column.name], ""))
    found.sort(key=lambda each: -round(abs(each[0]), 6))
    if abs(found[0][0]) < MIN_CORRELATION:
        return 1.0, "a blend of many columns"
    sign = np.sign(found[0][0])
    words: dict[str, str] = {}
    for correlation, name, level in found:
        rises = correlation * sign > 0
        if abs(correlation) >= max(MIN_CORRELATION, 0.7 * abs(found[0][0])) and (
            rises or not level
        ):
            word = f"{name} = {level}" if level else f"{'higher' if rises else 'lower'} {name}"
            words.setdefault(name, wording.shortened(word, LONGEST_LABEL))
    first, *others = words.values()
    second = [word for word in others[:1] if len(first + word) < LONGEST_LABEL]
    return float(sign), ", ".join([first, *second]) + " →"


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) == 0:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / max(np.sqrt((first @ first) * (second @ second)), 1e-300))
