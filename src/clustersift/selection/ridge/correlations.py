"""The weighted correlations that the default search needs, from a sample or from all rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow, is_sparse
from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Rows
from clustersift.measures.scaling import Space
from clustersift.selection.ridge.shapes import Shapes
from clustersift.selection.ridge.terms import Terms

Summary = TypeVar("Summary")

LARGE_CELLS = 2**20
FULL_PASSES = 3  # the most that one search makes for correlations between terms


class Response(Protocol):
    """What the picked columns should explain."""

    def weights(self, y: Array, n_rows: int) -> Array:
        """Give each row's weight."""

    def values(self, columns: Block, y: Array) -> Array:
        """Give a few numbers for each row, from its scaled columns or its target."""


@dataclass(frozen=True)
class HeldRows:
    """Rows whose terms are in memory, so that a pass is one matrix product."""

    terms: Terms
    weights: Array
    values: Array

    def total(self, function: Callable[..., Summary], *shared: object) -> Summary:
        """Apply a summary to the rows."""
        return function(self.terms, self.weights, lambda: self.values, *shared)

    def part(self, rows: Array) -> "HeldRows":
        """Give some of the rows, without shapes."""
        return HeldRows(Terms(self.terms.columns[rows]), self.weights[rows], self.values[rows])

    def with_shapes(self, shapes: Shapes) -> "HeldRows":
        """Give the same rows with these shapes' terms."""
        return HeldRows(self.terms.with_shapes(shapes), self.weights, self.values)


@dataclass(frozen=True)
class StreamedRows:
    """Rows that are scaled block by block in every pass."""

    rows: Rows
    y: PerRow | None
    weights: PerRow | None
    space: Space
    response: Response
    shapes: Shapes = field(default_factory=Shapes)

    def total(self, function: Callable[..., Summary], *shared: object) -> Summary:
        """Add a summary up over the blocks."""
        recipe, aligned = (self.space, self.response, self.shapes), [self.y, self.weights]
        return self.rows.summarise(_on_terms, recipe, function, shared, aligned=aligned)


class Moments:
    """Each term's correlation with the response, and on demand with the other terms.

    The response is scaled to a total variance of 1. No matrix of all pairs is ever formed.
    """

    def __init__(self, rows: HeldRows | StreamedRows) -> None:
        self.rows = rows
        self.weight, weight_squares, sums, squares, totals, total_squares = rows.total(_first_sums)
        self.n_effective = self.weight**2 / weight_squares
        self.mean = sums[0] / np.float64(self.weight)
        variance = squares / self.weight - self.mean**2
        self.varies = variance > 1e-5 * squares / self.weight
        self.per_deviation = self.varies / np.sqrt(np.where(self.varies, variance, 1))
        self.response_mean = totals / self.weight
        spread = total_squares / self.weight - self.response_mean @ self.response_mean
        self.per_spread = 1 / np.sqrt(spread) if spread > 1e-12 else 0.0
        self.cross = np.ascontiguousarray(sums[1:], np.float32)
        self.cross -= np.outer(totals.astype(np.float32), self.mean.astype(np.float32))
        self._per_sum = (self.per_deviation / self.weight).astype(np.float32)
        self.cross *= self._per_sum * np.float32(self.per_spread)
        self.known: dict[int, Array] = {}
        self.is_streamed = isinstance(rows, StreamedRows)
        self.is_sparse = (
            is_sparse(rows.terms.columns) if isinstance(rows, HeldRows) else rows.rows.is_sparse
        )
        # Whether fetching one term costs enough to try several at once.
        self.is_large = isinstance(rows, HeldRows) and rows.terms.columns.size >= LARGE_CELLS
        self._plain = None
        if isinstance(rows, HeldRows) and rows.terms.is_plain:
            scales = (self.mean * self.weight, self.per_deviation, self._per_sum)
            self._plain = (rows.terms.columns, rows.weights, self.mean, *scales)
        self.passes_left = FULL_PASSES

    def fetch(self, terms: Array | list[int]) -> None:
        """Find these terms' correlations with all terms, in one pass."""
        wanted = [term for term in terms if term not in self.known]
        if len(wanted) == 1 and self._plain is not None:
            found = self.known[wanted[0]] = np.empty(len(self.mean), np.float32)
            self.is_large = _correlate(*self._plain, wanted[0], found) * len(found) >= LARGE_CELLS
        elif wanted:
            numbers = np.array(wanted)
            sums = self.rows.total(_pair_sums, numbers, self.mean[numbers])
            if self.is_sparse:
                sums -= np.outer(self.mean[numbers] * self.weight, self.mean)
            found = np.ascontiguousarray(sums, np.float32)
            found *= np.outer(self.per_deviation[numbers].astype(np.float32), self._per_sum)
            self.known.update(zip(wanted, found, strict=True))
            self.passes_left -= 1

    def within(self, groups: list[list[int]]) -> Array:
        """Find the correlations among each group's terms in one pass, flattened and end to end."""
        scales = [np.outer(*[self.per_deviation[group]] * 2).ravel() for group in groups]
        sums = self.rows.total(_sums_within, groups, self.mean)
        return sums * np.concatenate(scales) / self.weight

    def standardised(self, rows: HeldRows, terms: Array | list[int]) -> tuple[Array, Array]:
        """Give some terms and the response of any rows, on the scale of these moments."""
        picked = (rows.terms.pick(terms) - self.mean[terms]) * self.per_deviation[terms]
        return picked, (rows.values - self.response_mean) * self.per_spread


def _on_terms(
    block: Block,
    y: Array,
    given: Array | None,
    recipe: tuple[Space, Response, Shapes],
    function: Callable[..., Summary],
    shared: tuple,
) -> Summary:
    space, response, shapes = recipe
    terms = Terms(space.points(block)).with_shapes(shapes)
    weights = response.weights(y, block.shape[0]) * (1 if given is None else given)
    return function(terms, weights, lambda: response.values(terms.columns, y), *shared)


def _sums_within(
    terms: Terms, weights: Array, _: object, groups: list[list[int]], mean: Array
) -> Array:
    return terms.sums_within(groups, weights, mean)


def _first_sums(terms: Terms, weights: Array, respond: Callable[[], Array]) -> tuple:
    values = respond()
    weighted = values * weights[:, None]
    return (
        weights.sum(),
        weights @ weights,
        terms.sums(np.column_stack([weights, weighted])),
        terms.squares(weights),
        weighted.sum(axis=0),
        np.vdot(weighted, values),
    )


def _pair_sums(terms: Terms, weights: Array, _: object, wanted: Array, mean: Array) -> Array:
    picked = terms.pick(wanted)
    if not isinstance(terms.columns, np.ndarray):  # centred afterwards, so that zeros cost nothing
        picked *= weights[:, None]
        return terms.sums(picked)
    # Centring one side centres the product.
    picked -= mean.astype(picked.dtype)
    picked *= weights.astype(picked.dtype)[:, None]
    return terms.sums(picked)


@compiled
def _correlate(
    columns: Array,
    weights: Array,
    mean: Array,
    totals: Array,
    per_deviation: Array,
    per_sum: Array,
    term: int,
    found: Array,
) -> int:
    """Correlate one column with all, and say how many rows that took.

    It is measured from its usual value, if it has one, so that the rows with that value drop out.
    """
    n_rows = len(columns)
    values, rows = np.empty(n_rows + 3, np.float32), np.zeros(n_rows + 3, np.intp)
    usual, lead, count = columns[0, term], 0, 0
    for i in range(n_rows):  # Boyer and Moore's majority vote
        values[i] = columns[i, term]
        usual = values[i] if lead == 0 else usual
        lead += 1 if values[i] == usual else -1
    usual = usual if lead > n_rows // 4 else np.float32(mean[term])
    for i in range(n_rows):
        if values[i] != usual:
            values[count], rows[count] = (values[i] - usual) * weights[i], i
            count += 1
    values[count] = values[count + 1] = values[count + 2] = 0
    for j in range(len(found)):
        found[j] = (usual - mean[term]) * totals[j]
    for i in range(0, count, 4):
        a, b = columns[rows[i]], columns[rows[i + 1]]
        c, d = columns[rows[i + 2]], columns[rows[i + 3]]
        p, q, r, s = values[i], values[i + 1], values[i + 2], values[i + 3]
        for j in range(len(found)):
            found[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    own = np.float32(per_deviation[term])
    for j in range(len(found)):
        found[j] *= own * per_sum[j]
    return count
