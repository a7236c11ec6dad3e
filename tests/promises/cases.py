"""The estimators that the promises are made for, and tables to try them on."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustersift import (
    GlobalKMeans,
    GlobalMixture,
    KernelSwarmClustering,
    SeparabilitySelector,
    StructureSelector,
    WeightedGlobalKMeans,
)


@dataclass(frozen=True)
class Case:
    """An estimator class, as it is by default or as published."""

    kind: type
    published: bool = False

    def __str__(self):
        return self.kind.__name__ + "-published" * self.published

    @property
    def selects(self):
        return self.kind in (SeparabilitySelector, StructureSelector)

    @property
    def takes_sparse(self):
        return self.make(2).__sklearn_tags__().input_tags.sparse

    def make(self, size, **options):
        """Ask for `size` clusters or columns."""
        options["n_features_to_select" if self.selects else "n_clusters"] = size
        return (self.kind.as_published if self.published else self.kind)(**options)

    def fit(self, size, X, y=None, **options):
        """Only the supervised selector is shown y."""
        supervised = self.kind is SeparabilitySelector
        return self.make(size, **options).fit(X, y if supervised else None)


DEFAULT_CLUSTERERS = [
    Case(GlobalKMeans),
    Case(WeightedGlobalKMeans),
    Case(GlobalMixture),
    Case(KernelSwarmClustering),
]
DEFAULT_SELECTORS = [Case(SeparabilitySelector), Case(StructureSelector)]
DEFAULTS = DEFAULT_CLUSTERERS + DEFAULT_SELECTORS
ALL = DEFAULTS + [Case(c.kind, published=True) for c in DEFAULTS if hasattr(c.kind, "as_published")]
CLUSTERERS = [case for case in ALL if not case.selects]
SELECTORS = [case for case in ALL if case.selects]

TELLING = (1, 3, 4)


def for_each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def four_groups(n_rows=240, seed=0):
    """Four clear groups of unequal size, which differ in the `TELLING` columns out of six."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.searchsorted([0.34, 0.62, 0.84], np.arange(n_rows) / n_rows))
    X = rng.normal(size=(n_rows, 6))
    X[:, TELLING] += np.array([[0, 0, 0], [22, 0, 16], [0, 19, 16], [22, 19, 0]])[y]
    return X, y


def answer(model):
    """The picks in order, or the labels."""
    return np.asarray(model.selected_ if hasattr(model, "selected_") else model.labels_)


def fingerprint(model):
    """The bytes of the answer and of the numbers behind it."""
    names = ("cluster_centers_", "embedding_centers_", "scores_")
    numbers = next(getattr(model, name) for name in names if hasattr(model, name))
    return answer(model).tobytes() + np.asarray(numbers).tobytes()


def same_groups(first, second):
    return adjusted_rand_score(first, second) == 1


def square_corners():
    """A table with two equally good answers for k = 2, so that any wobble shows."""
    X = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 500, axis=0)
    return X, np.repeat([0, 1, 1, 2], 500)


def repeatable_fits(case, **options):
    """Fingerprints on a table with a tie, and on one where the seed decides."""
    X, y = four_groups()
    tied = case.fit(1 if case.selects else 2, *square_corners(), **options)
    return fingerprint(tied), fingerprint(case.fit(5, X, y, **options))
