"""Scoring a set of columns with a scikit-learn estimator."""

from collections.abc import Callable
from inspect import signature
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import has_fit_parameter

from clustersift.engine.arrays import Array, Block, dense
from clustersift.measures.validation.folds import Fold

Scorer = str | Callable[..., float] | None


class ModelJudge(NamedTuple):
    """Scores a set of columns with a scikit-learn estimator. None stands for the defaults."""

    estimator: BaseEstimator | None
    scoring: Scorer
    y: Array
    is_classes: bool
    weights: Array | None = None

    @property
    def metric(self) -> str:
        """The name of what `score` gives."""
        if self.scoring is None:
            return "accuracy" if self.is_classes else "R²"
        return self.scoring if isinstance(self.scoring, str) else "the given score"

    @property
    def model_name(self) -> str:
        """What kind of model is fitted."""
        return "linear" if self.estimator is None else type(self.estimator).__name__

    def score(self, known: Block, unseen: Block, fold: Fold) -> float:
        """Fit on a fold's training rows, and score on its test rows. No columns give a guess."""
        from sklearn.metrics import check_scoring

        (train, test), known, unseen = fold, dense(known), dense(unseen)
        model = self._model(self.y[train], known.shape[1])
        if self.estimator is None:
            mean, unit = known.mean(axis=0), np.where(np.ptp(known, axis=0), known.std(axis=0), 1)
            known, unseen = (known - mean) / unit, (unseen - mean) / unit
        takes_weights = has_fit_parameter(model, "sample_weight")
        model.fit(known, self.y[train], **self._weighted(train, takes_weights))
        scorer = check_scoring(model, self.scoring)
        takes_weights = (
            not callable(self.scoring) or "sample_weight" in signature(scorer).parameters
        )
        return float(scorer(model, unseen, self.y[test], **self._weighted(test, takes_weights)))

    def _weighted(self, rows: Array, is_taken: bool) -> dict[str, Array]:
        return (
            {"sample_weight": self.weights[rows]} if is_taken and self.weights is not None else {}
        )

    def _model(self, y: Array, n_columns: int) -> BaseEstimator:
        from sklearn.dummy import DummyClassifier, DummyRegressor
        from sklearn.linear_model import LogisticRegression, Ridge

        if n_columns == 0 or (self.is_classes and (y == y[0]).all()):
            return DummyClassifier() if self.is_classes else DummyRegressor()
        if self.estimator is not None:
            return clone(self.estimator)
        return LogisticRegression(max_iter=1000) if self.is_classes else Ridge()
