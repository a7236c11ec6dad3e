"""Scoring each size on held-out rows, with the search redone inside each fold."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from clustersift.engine.progress import listening, tracked
from clustersift.engine.rows import Block, dense
from clustersift.engine.threads import in_order
from clustersift.measures.folds import Fold, make_folds
from clustersift.selection.ridge.correlations import HeldRows
from clustersift.selection.ridge.fit import Search

EVERY_SIZE_UP_TO = 10


class SizeScores(NamedTuple):
    """The mean held-out score at each size tried, and its standard error."""

    sizes: np.ndarray
    scores: np.ndarray
    errors: np.ndarray

    def best(self) -> int:
        """Give the smallest size with the best score."""
        return int(self.sizes[np.argmax(self.scores >= self.scores.max() - 1e-12)])

    def smallest_good(self) -> int:
        """Give the smallest size within one standard error of the best."""
        best = self.scores.argmax()
        bar = self.scores[best] - max(self.errors[best], 1e-6 * abs(self.scores[best]))
        return int(self.sizes[np.argmax(self.scores >= bar)])


class Judge(NamedTuple):
    """Scores a set of columns with a scikit-learn estimator. None stands for the defaults."""

    estimator: Any
    scoring: Any
    y: np.ndarray
    is_classes: bool

    def score(self, known: Block, unseen: Block, fold: Fold) -> float:
        """Fit on a fold's training rows, and score on its test rows."""
        from sklearn.metrics import check_scoring

        train, test = fold
        model = self._model(self.y[train]).fit(dense(known), self.y[train])
        return float(check_scoring(model, self.scoring)(model, dense(unseen), self.y[test]))

    def _model(self, y: np.ndarray) -> Any:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        if self.is_classes and (y == y[0]).all():
            return DummyClassifier()
        if self.estimator is not None:
            return clone(self.estimator)
        model = LogisticRegression(max_iter=1000) if self.is_classes else Ridge()
        return make_pipeline(StandardScaler(), model)


def sample_folds(
    matrix: Any, y: np.ndarray, numbers: np.ndarray, cv: Any, groups: Any, **options: Any
) -> list[Fold]:
    """Make folds of the rows with these `numbers`. Ready-made folds number the whole table."""
    if hasattr(cv, "test_fold"):  # PredefinedSplit
        cv = cv.split()
    if hasattr(cv, "__iter__") and not isinstance(cv, (str, Integral)):
        cv = [tuple(_positions(part, numbers) for part in fold) for fold in cv]
    folds = make_folds(matrix, y, cv, groups, **options)
    folds = [(train, test) for train, test in folds if len(train) and len(test)]
    if not folds:
        raise ValueError("cv gave no fold with both training and test rows.")
    return folds


def validate(
    score_sizes: Callable[[Fold], Any], sizes: np.ndarray, folds: list[Fold], n_threads: int
) -> SizeScores:
    """Average `score_sizes(fold)`, which gives a score for each size, over the folds."""

    def quietly(fold: Fold) -> Any:
        with listening(None):
            return score_sizes(fold)

    results = tracked("Validating sizes", in_order(quietly, folds, n_threads), len(folds))
    scores = np.array(list(results))
    scores = scores[np.isfinite(scores).all(axis=1)]
    if not len(scores):
        raise ValueError("The score is undefined in every fold. Use fewer folds or other scoring.")
    errors = scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))
    return SizeScores(sizes, scores.mean(axis=0), errors)


def spaced_sizes(least: int, most: int) -> np.ndarray:
    """Give every small size, then sizes a quarter apart: each costs a fit in every fold."""
    sizes = [least]
    while sizes[-1] < most:
        step = 1 if sizes[-1] < EVERY_SIZE_UP_TO else sizes[-1] // 4
        sizes.append(min(sizes[-1] + step, most))
    return np.array(sizes)


def explained_shares(search: Search, test: HeldRows) -> np.ndarray:
    """Give the held-out R² of the search's own ridge regression after each pick."""
    criterion = search.criterion
    test = test.with_products(criterion.pairs, criterion.moments.mean)
    directions, loadings, left = criterion.fitted_parts(test)
    weights = test.weights / test.weights.sum()
    errors = [weights @ np.square(left).sum(axis=1)]
    for direction, loading in zip(directions.T, loadings, strict=True):
        left -= direction[:, None] * loading
        errors.append(weights @ np.square(left).sum(axis=1))
    return 1 - np.array(errors)[criterion.n_taken_at]


def _positions(part: Any, numbers: np.ndarray) -> np.ndarray:
    part = np.asarray(part)
    return np.flatnonzero(part[numbers] if part.dtype == bool else np.isin(numbers, part))
