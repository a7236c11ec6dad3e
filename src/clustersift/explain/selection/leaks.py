"""Columns that alone give the target away, which often means that they were made from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array
from clustersift.explain.bins import MISSING, BinnedColumn
from clustersift.measures.validation.folds import Fold
from clustersift.measures.validation.scoring import held_out_score

GIVES_AWAY, GIVES_MOST = 0.98, 0.9
NEVER_WRONG = 0.98  # of the rows that a column says are of the rarer class
MIN_ROWS = 30
MIN_CLASS_ROWS = 5


@dataclass(frozen=True)
class Leak:
    """A column and its own held-out score: balanced accuracy, or R² of the target's ranks."""

    column: str
    score: float

    @property
    def is_whole(self) -> bool:
        """Whether it gives all of the target away, and not only most."""
        return self.score >= GIVES_AWAY


def find_leaks(
    columns: Sequence[BinnedColumn], y: Array, weights: Array, folds: Sequence[Fold]
) -> tuple[Leak, ...]:
    """Predict `y` from each column's bins alone. Whether a cell is empty counts as a bin."""
    classes = y.dtype.kind == "i"
    judged = np.zeros(len(y), bool)
    judged[np.concatenate([test for _, test in folds])] = True
    if classes:
        judged &= np.bincount(y)[y] >= MIN_CLASS_ROWS
    if judged.sum() < MIN_ROWS or len(np.unique(y[judged])) < 2:
        return ()
    y = y if classes else pd.Series(y).rank().to_numpy()
    found = []
    for column in columns:
        guesses, nearness = np.zeros_like(y), _nearness(column)
        for train, test in folds:
            by_bin = _guess_by_bin(column.codes[train], y[train], nearness, classes)
            guesses[test] = by_bin[column.codes[test]]
        score = held_out_score(y[judged], guesses[judged], weights[judged])
        if score >= GIVES_MOST or (classes and _betrays_a_class(y[judged], guesses[judged])):
            found.append(Leak(column.name, score))
    return tuple(sorted(found, key=lambda leak: -leak.score))


def _betrays_a_class(y: Array, guesses: Array) -> bool:
    """Tell whether most of the rarer of two classes is named, and hardly any other row with it."""
    counts = np.bincount(y)
    if len(counts) != 2:
        return False
    named = y[guesses == counts.argmin()]
    n_right = np.count_nonzero(named == counts.argmin())
    return bool(n_right > max(counts.min() / 2, MIN_ROWS) and n_right >= NEVER_WRONG * len(named))


def _nearness(column: BinnedColumn) -> Array:
    """Give weights by which a bin without training rows borrows from the nearest one with some."""
    steps = np.abs(np.subtract.outer(*[np.arange(MISSING + 1)] * 2))
    if column.kind == "category":
        return 1e-3 ** (MISSING * (steps > 0))
    steps[MISSING, :MISSING] = steps[:MISSING, MISSING] = MISSING
    return 1e-3**steps


def _guess_by_bin(codes: Array, y: Array, nearness: Array, classes: bool) -> Array:
    n_bins = len(nearness)
    if not classes:
        return (
            nearness @ np.bincount(codes, y, n_bins) / (nearness @ np.bincount(codes, None, n_bins))
        )
    counts = np.bincount(y * n_bins + codes, minlength=(y.max() + 1) * n_bins).reshape(-1, n_bins)
    return (counts @ nearness / np.maximum(counts.sum(axis=1, keepdims=True), 1)).argmax(axis=0)
