"""A target as one number for each row, lazy if it came so, and the response made from it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block, MatrixLike, PerRow
from clustersift.engine.rows import Rows
from clustersift.engine.vectors import coded, each_chunk, row_vector, vector_rows
from clustersift.errors import InputError
from clustersift.measures.moments import summarise_columns
from clustersift.measures.scaling import Space
from clustersift.measures.validation.folds import MAX_CLASSES, are_classes, stray_classes
from clustersift.measures.wild import tame_space


class Target(NamedTuple):
    """Class codes or amounts. `classes` and `counts` are None for amounts."""

    values: PerRow
    classes: Array | None
    counts: Array | None

    @property
    def strays(self) -> Array:
        """The classes with too few rows to learn from."""
        if self.classes is None or self.counts is None:
            return np.empty(0)
        return np.asarray(self.classes)[stray_classes(self.counts)]


@dataclass(frozen=True)
class ClassResponse:
    """Class indicators, scaled so that the criterion is the trace of the class scatter."""

    weight_of: Array
    marks: Array  # each class's response

    def weights(self, y: Array, n_rows: int) -> Array:
        return self.weight_of[y]

    def values(self, columns: Block, y: Array) -> Array:
        return self.marks[y]


@dataclass(frozen=True)
class AmountResponse:
    """A numeric target, tamed like a column."""

    space: Space

    def weights(self, y: Array, n_rows: int) -> Array:
        return np.ones(n_rows)

    def values(self, columns: Block, y: Array) -> Array:
        return self.space.points(y[:, None])


def response_to(target: Target, weights: PerRow | None) -> ClassResponse | AmountResponse:
    """Give the response that the search aims at.

    Rows of a small class weigh more, up to equal classes. The weight stops at the square root of
    the class's size, since a few rows weighted heavily would make noise look like signal.
    Stray classes weigh nothing.
    """
    if target.counts is None:
        return AmountResponse(amount_space(target.values))
    counts = totals = target.counts
    if weights is not None:
        tally = vector_rows(target.values).summarise(_weigh, len(counts), aligned=[weights])
        counts, totals = tally[0], tally[1] * tally[0].sum() / tally[1].sum()
        if np.count_nonzero(counts) < 2:
            raise InputError("Only one class has rows of weight above 0. Give weight to another.")
    kept = np.flatnonzero((counts > 0) & ~stray_classes(counts))
    weight_of, marks = np.zeros(len(counts)), np.zeros((len(counts), len(kept)))
    weight_of[kept] = np.minimum(totals.max() / totals[kept], np.sqrt(counts[kept]))
    marks[kept] = np.diag(((weight_of * totals)[kept] / (weight_of @ totals)) ** -0.5)
    return ClassResponse(weight_of, marks[:, 1:] if len(kept) == 2 else marks)


def amount_space(values: PerRow) -> Space:
    """Give the scale of a numeric target, on which its wild values are pulled in."""
    amounts = vector_rows(values)
    return tame_space(amounts, summarise_columns(amounts)).doubled()


def _weigh(block: Array, weights: Array, n_classes: int) -> Array:
    """Give each class's number of rows that count, and their weight."""
    codes = block[:, 0].astype(np.intp)
    return np.array([np.bincount(codes, each, n_classes) for each in (weights > 0, weights)])


def read_target(y: MatrixLike | None, rows: Rows, target_type: str) -> Target:
    """Check `y`, decide what it is, and encode it."""
    if y is None:
        raise InputError("This selector requires y to be passed, but the target y is None.")
    y = row_vector("y", y, rows)
    values, counts, n_missing = _tally(y)
    if n_missing:
        raise InputError(
            f"The target y is missing (NaN) or infinite in {n_missing} rows. Drop those rows first."
        )
    if len(values) == 1:
        raise InputError(
            f"The target y has only one class or value ({values.tolist()[0]!r}), so no column can "
            "explain it. Give rows with at least 2 different values."
        )
    if target_type == "number" or (target_type == "auto" and not are_classes(values, counts)):
        if values.dtype.kind not in "biuf":
            raise InputError("target_type='number' needs a numeric target, but y holds text.")
        return Target(y.astype(np.float64), None, None)
    if len(values) > MAX_CLASSES or (len(values) > 2 and counts.max() == 1):
        raise InputError(
            f"The target y has too many classes: each row has its own, or there are over "
            f"{MAX_CLASSES}. Merge rare classes, or give an amount as numbers."
        )
    return Target(coded(partial(_encode, classes=values), y), values, counts)


def _tally(y: PerRow) -> tuple[Array, Array, int]:
    """Give the distinct values (only some, if they are many), their counts and the missing."""
    parts = [part for part in each_chunk(_tally_part, y) if len(part[0]) or part[2]]
    if len(parts) == 1:
        return parts[0]
    values, counts, n_missing = zip(*parts, strict=True)
    codes, distinct = pd.factorize(np.concatenate(values), sort=True)
    return distinct, np.bincount(codes, np.concatenate(counts)).astype(np.intp), sum(n_missing)


def _tally_part(y: Array) -> tuple[Array, Array, int]:
    missing = pd.isna(y)
    y = y[~missing]
    if y.dtype.kind == "O":
        y = pd.Series(y, dtype=object).infer_objects().to_numpy()
    if y.dtype.kind == "O":
        codes, values = pd.factorize(y, sort=True)
        counts = np.bincount(codes)
    else:
        values, counts = np.unique(y, return_counts=True)
    n_infinite = np.isinf(y).sum() if y.dtype.kind == "f" else 0
    return values[: MAX_CLASSES + 1], counts[: MAX_CLASSES + 1], int(missing.sum() + n_infinite)


def _encode(y: Array, classes: Array) -> Array:
    if y.dtype.kind in "biuf":
        return np.searchsorted(np.asarray(classes), y)
    return pd.Index(classes).get_indexer(pd.Index(y, dtype=object))
