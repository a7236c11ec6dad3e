"""Scores on held-out rows, and the quick models by which a set of columns is judged."""

from collections.abc import Callable
from inspect import signature
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from clustersift.engine.arrays import Array, Block, dense, label_means
from clustersift.engine.progress import tracked
from clustersift.engine.sampling import uniform_rows
from clustersift.engine.threads import in_order, serial_openmp
from clustersift.errors import InputError
from clustersift.measures.folds import Fold

EVERY_SIZE_UP_TO = 10
N_NEIGHBOURS, MOST_NEIGHBOUR_ROWS = 15, 2000

Scorer = str | Callable[..., float] | None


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
        return self.scores >= self.scores[best] - max(self.errors[best], 1e-6 * abs(self.scores[best]))

    def smallest_good(self) -> int:
        """Give the smallest of those."""
        return int(self.sizes[self.is_good.argmax()])


class Judge(NamedTuple):
    """Scores a set of columns with a scikit-learn estimator. None stands for the defaults."""

    estimator: BaseEstimator | None
    scoring: Scorer
    y: Array
    is_classes: bool
    weights: Array | None = None

    def score(self, known: Block, unseen: Block, fold: Fold) -> float:
        """Fit on a fold's training rows, and score on its test rows."""
        from sklearn.metrics import check_scoring

        train, test = fold
        model, (known, unseen) = self._model(self.y[train]), (dense(known), dense(unseen))
        if self.estimator is None:
            mean, deviation = known.mean(axis=0), np.where(np.ptp(known, axis=0), known.std(axis=0), 1)
            known, unseen = (known - mean) / deviation, (unseen - mean) / deviation
        model.fit(known, self.y[train], **self._weighted(train, has_fit_parameter(model, "sample_weight")))
        scorer = check_scoring(model, self.scoring)
        takes_weights = not callable(self.scoring) or "sample_weight" in signature(scorer).parameters
        return float(scorer(model, unseen, self.y[test], **self._weighted(test, takes_weights)))

    def _weighted(self, rows: Array, is_taken: bool) -> dict[str, Array]:
        return {"sample_weight": self.weights[rows]} if is_taken and self.weights is not None else {}

    def _model(self, y: Array) -> BaseEstimator:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression, Ridge

        if self.is_classes and (y == y[0]).all():
            return DummyClassifier()
        if self.estimator is not None:
            return clone(self.estimator)
        return LogisticRegression(max_iter=1000) if self.is_classes else Ridge()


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


def held_out_score(truth: Array, guesses: Array) -> float:
    """Give the balanced accuracy of class codes, or the R² of numbers."""
    if truth.dtype.kind == "i":
        counts = np.bincount(truth)
        return float(np.mean(np.bincount(truth, truth == guesses)[counts > 0] / counts[counts > 0]))
    return float(1 - np.mean((truth - guesses) ** 2) / max(truth.var(), 1e-300))


def score_error(truth: Array, guesses: Array) -> float:
    """Give that score's standard error."""
    if truth.dtype.kind != "i":
        gains = (truth - truth.mean()) ** 2 - (truth - guesses) ** 2
        return float(gains.std() / max(truth.var(), 1e-300) / np.sqrt(len(truth)))
    counts = np.bincount(truth)
    hits, counts = np.bincount(truth, truth == guesses)[counts > 0], counts[counts > 0]
    recalls = (hits + 0.5) / (counts + 1)
    return float(np.sqrt((recalls * (1 - recalls) / counts).sum()) / len(counts))


def linear_guesses(train: Block, y: Array, test: Block) -> Array:
    """Predict by ridge regression, or for class codes by the discriminant that it leads to."""
    from sklearn.linear_model import Ridge

    n_rows, n_columns = train.shape
    # More columns for each row offer more ways to fit by chance.
    ridge = Ridge(n_columns * min(1.0, n_columns / n_rows) + 1e-6 * n_rows)
    if y.dtype.kind != "i":
        return np.clip(ridge.fit(train, y).predict(test), y.min(), y.max())
    present, codes = np.unique(y, return_inverse=True)
    fitted = ridge.fit(train, np.eye(len(present))[codes]).predict(train)
    means = label_means(fitted, codes)
    spread, floor = fitted - means[codes], 1e-4 * fitted.var(axis=0).sum() + 1e-12
    directions = np.linalg.solve(spread.T @ spread / n_rows + floor * np.eye(len(means)), means.T)
    merits = ridge.predict(test) @ directions - (means.T * directions).sum(axis=0) / 2
    return present[merits.argmax(axis=1)]


def neighbour_guesses(train: Block, y: Array, test: Block) -> Array:
    """Predict from the nearest training rows, which also sees curves and interactions."""
    from sklearn.neighbors import KNeighborsRegressor

    kept = uniform_rows(len(y), MOST_NEIGHBOUR_ROWS)
    model = KNeighborsRegressor(min(N_NEIGHBOURS, int(len(kept) ** 0.5 / 2) + 1), algorithm="brute")
    train, y = train[kept], y[kept]
    with serial_openmp():
        if y.dtype.kind != "i":
            return model.fit(train, y).predict(test)
        votes = np.eye(y.max() + 1)[y] / np.bincount(y)[y, None]  # every class counts equally
        return model.fit(train, votes).predict(test).argmax(axis=1)
