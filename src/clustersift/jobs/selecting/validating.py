"""Held-out scores of each fold's picks, beside all columns and a trivial guess."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, dense
from clustersift.engine.progress import tracked
from clustersift.engine.rows import LocalRows
from clustersift.explain.selection.explanation import Validation
from clustersift.jobs.selecting.picking import Encoded
from clustersift.jobs.selecting.predictors import Predictor, level_ranks, linear, tree_model
from clustersift.measures.scaling import z_space
from clustersift.measures.validation.folds import Fold
from clustersift.measures.validation.scoring import held_out_score, score_error, spaced_sizes
from clustersift.selection.judging import ModelJudge

SAME_SCORE = 0.002  # trees must lead by more to take the linear model's place


class _Picked(NamedTuple):
    """A fold's picks in its training and test rows, and the place of each column's pick."""

    fold: Fold
    seen: Array
    unseen: Array
    ranks: Array

    @classmethod
    def of(cls, fold: Fold, seen: Block, unseen: Block, places: list[Array]) -> "_Picked":
        kept = np.concatenate([np.empty(0, np.intp), *places])
        ranks = np.repeat(np.arange(len(places)), list(map(len, places)))
        return cls(fold, dense(seen[:, kept]), dense(unseen[:, kept]), ranks)

    def first(self, size: int) -> tuple[Array, Array]:
        return self.seen[:, self.ranks < size], self.unseen[:, self.ranks < size]


class Validator:
    """Gathers the folds one by one. `y` has class codes or numbers. `judge` is the user's model."""

    def __init__(
        self, y: Array, weights: Array, n_picks: int, largest: int, judge: ModelJudge | None
    ) -> None:
        self.y, self.weights, self.n_picks, self.judge = y, weights, n_picks, judge
        self.has_classes = y.dtype.kind == "i"
        self.sizes = sorted({*spaced_sizes(1, largest).tolist(), n_picks})
        self.picked: list[_Picked] = []
        self.ranked: list[_Picked] = []  # the same, as trees take them
        self.trees: Predictor | None = None
        self.by_all: dict[Predictor, list[Array]] = {}
        self.judged_all: list[float] = []

    def add(self, table: Encoded, unseen: Block, fold: Fold, order: Sequence[str]) -> None:
        """Predict a fold's test rows from all columns, and keep its picks."""
        seen, y, groups = table.matrix, self.y[fold[0]], table.level_groups
        places = [table.positions([name]) for name in order]
        ranked = [seen, unseen]
        if groups[-1] + 1 < len(groups):
            ranks = level_ranks(seen, y, groups)
            ranked = [dense(part @ ranks) for part in ranked]
        self.trees = self.trees or tree_model(ranked[0], y)
        self.by_all.setdefault(self.trees, []).append(
            self._predict(self.trees, ranked[0], ranked[1], fold)
        )
        self.ranked.append(
            _Picked.of(fold, ranked[0], ranked[1], [np.unique(groups[each]) for each in places])
        )
        if self.judge is None:
            space = z_space(seen)
            seen, unseen = (space.all_points(LocalRows(part)) for part in (seen, unseen))
        else:
            self.judged_all.append(self.judge.score(seen, unseen, fold))
        self.by_all.setdefault(linear, []).append(self._predict(linear, seen, unseen, fold))
        self.picked.append(_Picked.of(fold, seen, unseen, places))

    def result(self, is_forward: bool) -> Validation:
        """Score the predictions of all folds together."""
        trees, _ = self.by_all
        by_picks = {model: self._at_size(model, self.n_picks) for model in self.by_all}
        lead = self._score(by_picks[trees]) - self._score(by_picks[linear])
        model = trees if lead > SAME_SCORE else linear
        sizes = self.sizes if self.judge is None else [self.n_picks]
        scores = [
            self._score(by_picks[model] if size == self.n_picks else self._at_size(model, size))
            for size in tracked("Scoring sizes", sizes, len(sizes))
        ]
        found = Validation(
            metric="balanced accuracy" if self.has_classes else "R²",
            model="linear" if model is linear else "tree",
            n_folds=len(self.picked),
            score=scores[sizes.index(self.n_picks)],
            error=score_error(*self._pooled(by_picks[model])),
            all_columns=max(map(self._score, self.by_all.values())),
            baseline=self._baseline(),
            sizes=tuple(sizes),
            scores=tuple(scores),
            tree_loss=self._score(self.by_all[trees]) - self._score(by_picks[trees]),
            auc=self._auc(by_picks[model]),
            on_later_rows=is_forward,
        )
        return found if self.judge is None else self._judged(found, self.judge)

    def _judged(self, found: Validation, judge: ModelJudge) -> Validation:
        """Put the scores of the user's model and metric in the place of our own."""
        scores = np.array(
            [
                [judge.score(*each.first(size), each.fold) for each in self.picked]
                for size in tracked("Scoring sizes", self.sizes, len(self.sizes))
            ]
        )
        own = scores[self.sizes.index(self.n_picks)]
        return replace(
            found,
            metric=judge.metric,
            model=judge.model_name,
            score=float(own.mean()),
            error=float(own.std() / np.sqrt(max(len(own) - 1, 1))),
            all_columns=float(np.mean(self.judged_all)),
            baseline=float(
                np.mean([judge.score(*each.first(0), each.fold) for each in self.picked])
            ),
            sizes=tuple(self.sizes),
            scores=tuple(scores.mean(axis=1).tolist()),
            auc=None,
        )

    def _at_size(self, model: Predictor, size: int) -> list[Array]:
        folds = self.picked if model is linear else self.ranked
        return [self._predict(model, *each.first(size), each.fold) for each in folds]

    def _predict(self, model: Predictor, seen: Block, unseen: Block, fold: Fold) -> Array:
        y, weights = self.y[fold[0]], self.weights[fold[0]]
        if seen.shape[1] and (y != y[0]).any():
            return model(seen, y, weights, unseen)
        guess = np.bincount(y, weights) if self.has_classes else np.average(y, weights=weights)
        return np.array([guess] * len(fold[1]))

    def _pooled(self, predictions: list[Array]) -> tuple[Array, Array, Array]:
        """Give the truth, the guesses and the weights of all folds' test rows."""
        rows = np.concatenate([each.fold[1] for each in self.picked])
        guesses = [each.argmax(axis=1) if self.has_classes else each for each in predictions]
        return self.y[rows], np.concatenate(guesses), self.weights[rows]

    def _score(self, predictions: list[Array]) -> float:
        return held_out_score(*self._pooled(predictions))

    def _baseline(self) -> float:
        trivial = self._at_size(linear, 0)
        if self.has_classes:
            return 1 / len(np.unique(self._pooled(trivial)[0]))
        return self._score(trivial)

    def _auc(self, predictions: list[Array]) -> float | None:
        """Average over the folds that have both classes, since each has a scale of its own."""
        from sklearn.metrics import roc_auc_score

        if not (self.has_classes and self.y.max() == 1):
            return None
        areas = [
            roc_auc_score(self.y[test], np.diff(merits)[:, 0], sample_weight=self.weights[test])
            for merits, ((train, test), *_) in zip(predictions, self.picked, strict=True)
            if np.ptp(self.y[train]) and np.ptp(self.y[test])
        ]
        return float(np.mean(areas)) if areas else None
