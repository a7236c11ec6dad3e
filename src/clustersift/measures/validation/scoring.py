"""Scores on held-out rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from clustersift.engine.arrays import Array
from clustersift.engine.progress import tracked
from clustersift.engine.threads import in_order
from clustersift.errors import InputError
from clustersift.measures.validation.folds import Fold

EVERY_SIZE_UP_TO = 10


class SizeScores(NamedTuple):
    """The mean held-out score at each size tried, and its standard error."""

    sizes: Array
    scores: Array
    errors: Array

    def best(self) -> int:
        """Give the smallest size with the best score."""
        return int(self.sizes[np.argmax(self.scores >= self.scores.max() - 1e-12)])

    @property
    def is_good(self) -> Array:
        """Which sizes are within one standard error of the best."""
        best = self.scores.argmax()
        return self.scores >= self.scores[best] - max(
            self.errors[best], 1e-6 * abs(self.scores[best])
        )

    def smallest_good(self) -> int:
        """Give the smallest of those."""
        return int(self.sizes[self.is_good.argmax()])


def validate(
    score_sizes: Callable[[Fold], ArrayLike], sizes: Array, folds: list[Fold], n_threads: int
) -> SizeScores:
    """Average `score_sizes(fold)`, which gives a score for each size, over the folds."""

    results = tracked("Validating sizes", in_order(score_sizes, folds, n_threads), len(folds))
    scores = np.array(list(results)).reshape(-1, len(sizes))
    scores = scores[np.isfinite(scores).all(axis=1)]
    if not len(scores):
        raise InputError("The score is undefined in every fold. Use fewer folds or other scoring.")
    errors = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    return SizeScores(sizes, scores.mean(axis=0), errors)


def spaced_sizes(least: int, most: int) -> Array:
    """Give every small size, then sizes a quarter apart: each costs a fit in every fold."""
    sizes = [least]
    while sizes[-1] < most:
        step = 1 if sizes[-1] < EVERY_SIZE_UP_TO else sizes[-1] // 4
        sizes.append(min(sizes[-1] + step, most))
    return np.array(sizes)


def held_out_score(truth: Array, guesses: Array, weights: Array) -> float:
    """Give the balanced accuracy of class codes, or the R² of numbers."""
    if truth.dtype.kind == "i":
        totals, hits = np.bincount(truth, weights), np.bincount(truth, weights * (truth == guesses))
        return float(np.mean(hits[totals > 0] / totals[totals > 0]))
    return float(weights @ _gains(truth, guesses, weights) / weights.sum())


def score_error(truth: Array, guesses: Array, weights: Array) -> float:
    """Give that score's standard error."""
    if truth.dtype.kind != "i":
        gains, shares = _gains(truth, guesses, weights), weights / weights.sum()
        return float(np.linalg.norm(shares * (gains - shares @ gains)))
    parts = weights, weights * (truth == guesses), weights**2
    totals, hits, squares = (np.bincount(truth, part)[np.unique(truth)] for part in parts)
    counts = totals**2 / squares  # as many rows of equal weight would tell as much
    recalls = (hits / totals * counts + 0.5) / (counts + 1)
    return float(np.sqrt((recalls * (1 - recalls) / counts).sum()) / len(counts))


def _gains(truth: Array, guesses: Array, weights: Array) -> Array:
    """Give how much each guess improves on the mean, in units of the variance."""
    squares = (truth - np.average(truth, weights=weights)) ** 2
    return (squares - (truth - guesses) ** 2) / max(np.average(squares, weights=weights), 1e-30)
