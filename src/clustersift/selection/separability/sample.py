"""The rows that the supervised selector holds in memory."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.parameters import check_whole
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import stratified_rows, uniform_rows
from clustersift.engine.vectors import entries
from clustersift.measures.validation.folds import Fold, Splitter, given_folds, make_folds
from clustersift.selection.base import refuse_weightless
from clustersift.selection.separability.dkfs import distinct_rows, filled
from clustersift.selection.separability.targets import Target


class Sample(NamedTuple):
    """The rows in memory, with their numbers in the whole table, targets, groups and weights."""

    rows: LocalRows
    numbers: Array
    y: Array
    groups: Array | None
    weights: Array | None

    def cleaned(self, incomplete: Array) -> "Sample":
        """Drop duplicate rows, and with them weights. Fill the gaps in the columns marked."""
        matrix, kept = self.rows.matrix, distinct_rows(self.rows.matrix, self.y)
        if len(kept) < len(self.y):
            matrix = matrix[kept]
        if incomplete.any():
            matrix = filled(matrix, incomplete)
        groups = None if self.groups is None else self.groups[kept]
        rows = LocalRows(matrix, self.rows.n_threads)
        return Sample(rows, self.numbers[kept], self.y[kept], groups, None)

    def folds(self, cv: Splitter, has_classes: bool, rng: np.random.Generator) -> list[Fold]:
        """Turn the `cv` parameter into folds of these rows."""
        matrix, cv = self.rows.matrix, 5 if cv is None else cv
        if not isinstance(cv, Integral):
            return given_folds(cv, matrix, self.y, self.numbers, self.groups)
        check_whole("cv", cv, 2)
        return make_folds(matrix, self.y if has_classes else None, int(cv), self.groups, rng)


def draw_sample(
    rows: Rows,
    target: Target,
    groups: PerRow | None,
    weights: PerRow | None,
    size: int,
    rng: np.random.Generator,
) -> tuple[Sample, Array]:
    """Draw rows that have weight, small classes more densely. Say how many each stands for."""
    if target.counts is None:
        numbers = uniform_rows(rows.n_rows, size, rng)
        stands_for = np.ones(len(numbers))
    else:
        strata = stratified_rows(target.values, target.counts, size, int(rng.integers(2**62)))
        numbers, stands_for = strata.rows, strata.weights
    own = None
    if weights is not None:
        own = entries(weights, numbers)
        refuse_weightless(own)
        numbers, stands_for, own = numbers[own > 0], stands_for[own > 0], own[own > 0]
        stands_for = stands_for * own
    labels = None if groups is None else entries(groups, numbers)
    y = entries(target.values, numbers)
    return Sample(rows.held(numbers), numbers, y, labels, own), stands_for
