"""A flat map of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersift.engine.arrays import Array, Block, dense, label_means, stack
from clustersift.engine.rows import LocalRows
from clustersift.explain import wording
from clustersift.explain.bins import MISSING, BinnedColumn
from clustersift.explain.clusters.profiles import short_names
from clustersift.measures.axes import axes_of_rows
from clustersift.measures.moments import summarise_columns
from clustersift.measures.scaling import uniform_space
from clustersift.measures.wild import tame_ends

WITHIN_SHARE = 0.25  # how much the spread inside clusters counts toward the viewing angle
WILD_GAP = 4  # times the other values' range
MIN_CORRELATION = 0.4
LONGEST_LABEL = 46


@dataclass(frozen=True)
class RowMap:
    """Sampled rows as points. With `own_units` the axes are two of the file's columns."""

    points: Array
    labels: Array
    axes: tuple[str, str]
    own_units: bool


def map_rows(matrix: Block, labels: Array, columns: Sequence[BinnedColumn], rows: Array) -> RowMap:
    """Place `rows` of the sample on a plane, given their coordinates and labels."""
    rng = np.random.default_rng(0)
    if len(columns) == 2 >= matrix.shape[1] and all(map(_fills_an_axis, columns)):
        points = np.column_stack([column.values[rows] for column in columns])
        known = np.isfinite(points).all(axis=1)
        return RowMap(points[known], labels[known], (columns[0].name, columns[1].name), True)
    if matrix.shape[1] == 1:
        sign, label = _describe(axis := dense(matrix)[:, 0], columns, rows)
        points = np.column_stack([sign * axis, rng.uniform(size=len(rows))])
        return RowMap(points, labels, (label, "(spread at random)"), False)
    points = _project(matrix, labels, rng)
    (x_sign, x_label), (y_sign, y_label) = (_describe(axis, columns, rows) for axis in points.T)
    return RowMap(points * [x_sign, y_sign], labels, (x_label, y_label), False)


def _fills_an_axis(column: BinnedColumn) -> bool:
    """Tell a number without wild values, which would squeeze the rest into a corner."""
    known = column.values[~np.isnan(column.values)]
    if column.kind != "number" or not column.spread:
        return False
    return bool((tame_ends(known, WILD_GAP) == [known.min(), known.max()]).all())


def _project(matrix: Block, labels: Array, rng: np.random.Generator) -> Array:
    """Project on the two main axes that the rows have when drawn toward their cluster's mean."""
    matrix = uniform_space(matrix, summarise_columns(LocalRows(matrix))).doubled().points(matrix)
    weights = np.r_[np.full(len(labels), WITHIN_SHARE), (1 - WITHIN_SHARE) * np.bincount(labels)]
    axes = axes_of_rows(stack([matrix, label_means(matrix, labels)]), weights, 2, rng)
    points = matrix @ np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])
    return points - points.mean(axis=0)


def _describe(axis: Array, columns: Sequence[BinnedColumn], rows: Array) -> tuple[float, str]:
    """Name the columns that change most along an axis, and turn it so that the first one rises."""
    if not columns:
        return 1.0, "a blend of many values"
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


def _correlation(first: Array, second: Array) -> float:
    if len(first) == 0:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / max(np.sqrt((first @ first) * (second @ second)), 1e-300))
