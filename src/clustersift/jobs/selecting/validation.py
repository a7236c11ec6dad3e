"""Scores on rows that neither the preparation nor the selection has seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from clustersift.engine.columns import summarise_columns
from clustersift.engine.inputs import as_rows
from clustersift.engine.progress import listening
from clustersift.explain.sampling import take_rows
from clustersift.jobs.selecting.picking import NamedPicks, Prepared, pick_from, prepare
from clustersift.measures import predictors
from clustersift.measures.folds import Fold

EVERY_SIZE_UP_TO = 12
LUCK = 2.5  # standard errors
Model = Callable[[Any, np.ndarray, Any, bool], np.ndarray]


@dataclass(frozen=True)
class Validation:
    """Held-out scores of the picks, of all columns and of a trivial guess.

    `error` is the standard error of `score`. `scores` has the score at each of `sizes`.
    """

    metric: str
    model: str
    n_folds: int
    score: float
    error: float
    all_columns: float
    baseline: float
    sizes: tuple[int, ...]
    scores: tuple[float, ...]

    @property
    def near_chance(self) -> bool:
        """Whether luck could explain the lead over the trivial guess."""
        return self.score - self.baseline <= max(LUCK * self.error, 0.01)


class Redone(NamedTuple):
    """One fold's own preparation and picks."""

    prepared: Prepared
    order: tuple[str, ...]


def redo(table: Any, names: Sequence[str], y: Any, picks: NamedPicks, count: int) -> Redone:
    """Prepare a fold's training rows and pick `count` columns, or as many as vary in them."""
    prepared = prepare(table, picks.preparer, names)
    varying = np.unique(prepared.sources[summarise_columns(as_rows(prepared.matrix)).varies])
    if len(varying) == 0 or (y is not None and (y == y[0]).all()):
        return Redone(prepared, ())
    selector = clone(picks.selector).set_params(n_features_to_select=min(count, len(varying)))
    if y is not None:
        selector.set_params(target_type="classes" if y.dtype.kind == "i" else "number")
    include = [name for name in picks.include if name in {prepared.names[j] for j in varying}]
    # The longer search may run into copies, which the user did not ask for.
    with listening(None), warnings.catch_warnings(action="ignore", category=UserWarning):
        return Redone(prepared, pick_from(prepared, y, selector, include).columns)


class Validator:
    """Gathers held-out predictions fold by fold. `y` holds class codes or numbers."""

    def __init__(self, y: np.ndarray, n_picks: int, largest: int) -> None:
        self.y, self.n_picks, self.classes = y, n_picks, y.dtype.kind == "i"
        spaced = np.geomspace(min(EVERY_SIZE_UP_TO, largest), largest, 8).round().astype(int)
        self.sizes = sorted({*range(1, spaced[0]), *spaced.tolist(), n_picks})
        self.by_size = np.zeros((len(self.sizes), len(y)), y.dtype)
        self.by_all = np.zeros((2, len(y)), y.dtype)
        self.by_guess = np.zeros_like(y)
        self.tested = np.zeros(len(y), bool)
        self.model: Model | None = None
        self.n_folds = 0

    def add(self, table: Any, fold: Fold, redone: Redone) -> None:
        """Predict a fold's test rows from its own picks at each size, and from all columns."""
        (train, test), (prepared, order) = fold, redone
        self.n_folds += 1
        self.tested[test] = True
        guess = predictors.trivial(self.y[train], self.classes)
        self.by_size[:, test] = self.by_all[:, test] = self.by_guess[test] = guess
        if not order:
            return
        unseen = take_rows(table, test)
        unseen = unseen if prepared.preparer is None else prepared.preparer.transform(unseen)
        seen, unseen = predictors.standardised(prepared.matrix, unseen)

        def predict(model: Model, size: int | None) -> np.ndarray:
            kept = slice(None) if size is None else prepared.positions(order[:size])
            return model(seen[:, kept], self.y[train], unseen[:, kept], self.classes)

        self.model = self.model or self._better_model(predict, self.y[test])
        self.by_size[:, test] = [predict(self.model, size) for size in self.sizes]
        # Neighbours suffer from useless columns, so all columns also get the linear model.
        self.by_all[:, test] = [
            predict(each, None) for each in {self.model: 0, predictors.linear: 0}
        ]

    def result(self) -> Validation:
        """Score the predictions of all folds together."""
        truth = self.y[self.tested]

        def score(guesses: np.ndarray) -> float:
            return predictors.score(truth, guesses[self.tested], self.classes)

        guesses = self.by_size[self.sizes.index(self.n_picks)]
        return Validation(
            metric="balanced accuracy" if self.classes else "R²",
            model="nearest neighbours" if self.model is predictors.neighbours else "linear",
            n_folds=self.n_folds,
            score=score(guesses),
            error=self._error(truth, guesses[self.tested]),
            all_columns=max(map(score, self.by_all)),
            baseline=1 / len(np.unique(truth)) if self.classes else score(self.by_guess),
            sizes=tuple(self.sizes),
            scores=tuple(map(score, self.by_size)),
        )

    def _better_model(self, predict: Callable[..., np.ndarray], truth: np.ndarray) -> Model:
        """Take neighbours only if they lead on the first fold by more than luck would give."""
        plain, near = (predict(m, self.n_picks) for m in (predictors.linear, predictors.neighbours))
        lead = predictors.score(truth, near, self.classes)
        lead -= predictors.score(truth, plain, self.classes)
        clear = lead > 0.02 + 2 * self._error(truth, plain)
        return predictors.neighbours if clear else predictors.linear

    def _error(self, truth: np.ndarray, guesses: np.ndarray) -> float:
        if not self.classes:
            gains = (truth - truth.mean()) ** 2 - (truth - guesses) ** 2
            return float(gains.std() / max(truth.var(), 1e-300) / np.sqrt(len(truth)))
        counts = np.bincount(truth)
        hits, counts = np.bincount(truth, truth == guesses)[counts > 0], counts[counts > 0]
        recalls = (hits + 0.5) / (counts + 1)
        return float(np.sqrt((recalls * (1 - recalls) / counts).sum()) / len(counts))
