"""A short rule for each cluster, and how well such a rule does on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain.bins import MISSING, MISSING_LEVEL, N_BINS, BinnedColumn
from clustersift.explain.wording import column_label

MAX_TESTS = 4
MIN_GAIN = 0.015  # in F1: what a further test must add to be worth reading
_OPERATORS = ("≤", ">", "=", "≠")
_AT_MOST, _ABOVE, _IS, _IS_NOT = range(4)


@dataclass(frozen=True)
class Condition:
    """One test of a column. An empty number or date fails it. Dates are days since 1970."""

    column: str
    operator: str  # "≤", ">", "=" or "≠"
    value: float | str


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold. The scores are cross-validated, or NaN for too few rows.

    `recall` is the share of the cluster that the rule finds, `precision` the share of the rows
    it finds that are in the cluster, and `accuracy` the share of all rows it judges rightly.
    """

    conditions: tuple[Condition, ...]
    clauses: tuple[str, ...]
    recall: float
    precision: float
    accuracy: float

    @property
    def text(self) -> str:
        """The rule in one line."""
        return " and ".join(self.clauses)


class _Test(NamedTuple):
    column: int
    operator: int
    bin: int


def find_rule(
    columns: Sequence[BinnedColumn],
    rows: Array,
    inside: Array,
    weights: Array,
    folds: Sequence[tuple[Array, Array]],
) -> Rule:
    """Find the rule for the `inside` ones among `rows`, and validate it by redoing the search."""
    search = _Search(columns, rows, inside, weights)
    tests = sorted(search.run(np.arange(len(rows))), key=lambda test: test.operator == _AT_MOST)
    found = np.zeros(len(rows), bool)
    for train, test in folds:
        if fold_tests := search.run(train):
            found[test] = search.passing(fold_tests, test)
    scores = [np.nan] * 3
    if folds and inside.sum() >= 2 * len(folds):
        hits = weights[found & inside].sum()
        scores = [
            hits / weights[inside].sum(),
            hits / max(weights[found].sum(), 1e-300),
            np.average(found == inside, weights=weights),
        ]
    conditions = tuple(_condition(columns[test.column], test) for test in tests)
    clauses = tuple(
        _clause(columns[j], [test for test in tests if test.column == j])
        for j in sorted({test.column for test in tests})
    )
    return Rule(conditions, clauses, *map(float, scores))


class _Search:
    """Adds the test that raises F1 most, then lets each earlier test move, while that pays."""

    def __init__(
        self,
        columns: Sequence[BinnedColumn],
        rows: Array,
        inside: Array,
        weights: Array,
    ) -> None:
        self.codes = np.column_stack([column.codes[rows] for column in columns])
        self.inside, self.weights = inside, weights
        bins = np.arange(len(columns)) * 2 + inside[:, None]
        self.cells = bins * (N_BINS + 1) + self.codes
        self.allowed = np.zeros((len(columns), len(_OPERATORS), N_BINS), bool)
        for allowed, column in zip(self.allowed, columns, strict=True):
            allowed[_AT_MOST:_IS, : len(column.edges)] = True
            allowed[_IS, : len(column.levels)] = column.kind == "category"
            if column.kind == "category" and len(set(column.levels) - {MISSING_LEVEL}) > 2:
                allowed[_IS_NOT, : len(column.levels)] = True

    def run(self, rows: Array) -> list[_Test]:
        wanted = self.weights[rows] @ self.inside[rows]
        tests: list[_Test] = []
        reached = 0.0
        while len(tests) < MAX_TESTS and reached < 1 - MIN_GAIN and wanted > 0:
            added, score = self._best(rows[self.passing(tests, rows)], wanted)
            longer = [*tests, added]
            for at in range(len(tests)):
                rest = longer[:at] + longer[at + 1 :]
                longer[at], score = self._best(rows[self.passing(rest, rows)], wanted)
            if score <= reached + MIN_GAIN * bool(tests):
                break
            tests, reached = longer, score
        return tests

    def passing(self, tests: Sequence[_Test], rows: Array) -> Array:
        passed = np.ones(len(rows), bool)
        for column, operator, edge in tests:
            codes = self.codes[rows, column]
            above = (codes > edge) & (codes != MISSING)
            passed &= (codes <= edge, above, codes == edge, codes != edge)[operator]
        return passed

    def _best(self, rows: Array, wanted: float) -> tuple[_Test, float]:
        width = self.codes.shape[1]
        counts = np.bincount(
            self.cells[rows].ravel(), np.repeat(self.weights[rows], width), width * 2 * (N_BINS + 1)
        ).reshape(width, 2, N_BINS + 1)
        at, below = counts[..., :MISSING], np.cumsum(counts[..., :MISSING], axis=-1)
        kept = np.stack([below, below[..., -1:] - below, at, counts.sum(-1, keepdims=True) - at], 2)
        scores = np.where(self.allowed, 2 * kept[:, 1] / (kept[:, 0] + kept[:, 1] + wanted), -1.0)
        best = scores >= scores.max() - 1e-9
        column, operator, _ = np.unravel_index(best.argmax(), best.shape)
        tied = np.flatnonzero(best[column, operator])
        return _Test(int(column), int(operator), int(tied[len(tied) // 2])), float(scores.max())


def _condition(column: BinnedColumn, test: _Test) -> Condition:
    value = column.levels[test.bin] if test.operator >= _IS else float(column.edges[test.bin])
    return Condition(column.name, _OPERATORS[test.operator], value)


def _clause(column: BinnedColumn, tests: Sequence[_Test]) -> str:
    """Write all tests of one column as one phrase."""
    name = column_label(column.name)
    if column.kind == "category":
        equal = [test for test in tests if test.operator == _IS]
        words = dict.fromkeys(column.levels[test.bin] for test in equal or tests)
        return f"{name} {'=' if equal else '≠'} {', '.join(words)}"
    low = max(
        (column.edges[test.bin] for test in tests if test.operator == _ABOVE), default=-np.inf
    )
    high = min(
        (column.edges[test.bin] for test in tests if test.operator == _AT_MOST), default=np.inf
    )
    passing = column.values[(low < column.values) & (column.values <= high)]
    if column.averaged and len(passing) > 1 and passing.min() == passing.max():
        return f"{name} = {column.text(passing[0], exact=True)}"
    if high == np.inf:
        return f"{name} > {column.text(low, exact=True)}"
    start = f"{column.text(low, exact=True)} < " if low > -np.inf else ""
    return f"{start}{name} ≤ {column.text(high, exact=True)}"
