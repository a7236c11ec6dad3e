"""Unsupervised selection by an ensemble of k-means runs (patent CN106503731A)."""

from typing import Any, Self

import numpy as np

from clustersift.engine.inputs import training_rows
from clustersift.engine.parameters import generator
from clustersift.engine.rows import dense
from clustersift.engine.threads import serial_blas
from clustersift.kmeans.lloyd import refine_from
from clustersift.selection.base import Selector
from clustersift.selection.moments import HeldRows
from clustersift.selection.ridge_search import Plan, search_held
from clustersift.selection.terms import Terms, tame_scaling


class StructureSelector(Selector):
    """Pick the columns that best reproduce the groups among the rows."""

    def __init__(
        self,
        n_features_to_select: int | float | str = "auto",
        *,
        max_features: int = 50,
        include: Any = None,
        exclude: Any = None,
        sample_size: int | str | None = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    @serial_blas()
    def fit(self, X: Any, y: Any = None, column_sources: Any = None) -> Self:
        """Pick columns. Columns with the same number in `column_sources` count as one pick."""
        self._check_request()
        rng = generator(self.random_state)
        rows, columns = training_rows(self, X)
        candidates = self._candidates(columns.varies, rows.n_rows, column_sources)
        numbers = np.sort(rng.permutation(rows.n_rows)[:2000])
        scaled = dense(tame_scaling(rows, columns).apply(rows.take(numbers)))
        points = (scaled - scaled.mean(axis=0)) / (scaled.std(axis=0) + 1e-9)
        sizes = rng.integers(2, max(min(30, int(len(points) ** 0.5)), 2) + 1, 10)
        runs = [refine_from(points, points[rng.permutation(len(points))[:k]])[0] for k in sizes]
        values = np.hstack([np.eye(k)[labels] for k, labels in zip(sizes, runs, strict=True)])
        near = HeldRows(Terms(scaled), np.ones(len(points)), values)
        count = self._count(candidates)
        search = search_held(near, Plan(candidates, 0.5), count or self._most(candidates))
        path = np.cumsum(search.picks.gains)
        self._store(
            search.selection(count or int(np.argmax(path >= 0.9 * path[-1])) + 1), candidates
        )
        return self
