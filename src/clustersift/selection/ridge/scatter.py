"""The default criterion of both selectors: tr((S_t + ridge I)^-1 S_b) over standardised terms.

It is the share of the response's variance that a ridge regression on the picks explains. A
Cholesky factor grows by one row for each term taken, and the rest is a rank-one update.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri

from clustersift.engine.arrays import Array
from clustersift.selection.ridge.blocks import Blocks
from clustersift.selection.ridge.correlations import HeldRows, Moments
from clustersift.selection.ridge.shapes import Shapes
from clustersift.selection.ridge.updates import LAST_RESORT, deflate, extend, mark_copies
from clustersift.selection.search import Candidates, first_best, highest

STREAMED_BATCH = 128  # terms whose correlations one full pass fetches
HELD_BATCH, STREAK = 24, 3
OUT_OF_REACH = -0.5  # the gain of a term whose correlations would need one pass too many
PATIENCE = 5  # picks in a row that chance could explain, after which a search is spent


class Step(NamedTuple):
    """A pick: its place among the terms taken, its gain, and what was left to explain before it."""

    source: int
    terms: slice
    gain: float
    unexplained: float
    beats_chance: bool


class RidgeScatter:
    """`merit` multiplies a source's gain. `barred` sources are taken only if nothing else is."""

    tie = 2e-5  # the sums are in float32

    def __init__(
        self,
        moments: Moments,
        candidates: Candidates,
        ridge: float,
        shapes: Shapes,
        merit: Array | None = None,
        barred: Sequence[int] = (),
    ) -> None:
        self.moments, self.candidates, self.ridge, self.merit = moments, candidates, ridge, merit
        self.shapes, self.barred = shapes, list(barred)
        self.n_columns = len(candidates.source_of)
        self.n_directions = max(len(moments.cross) - 1, 1)
        self.terms_of = {source: list(terms) for source, terms in candidates.wide.items()}
        for term, source in enumerate(candidates.source_of[shapes.bent].tolist(), self.n_columns):
            self.terms_of.setdefault(source, candidates.columns(source)).append(term)
        self.blocks = None
        if self.terms_of:
            self.blocks = Blocks(self.terms_of, moments.within([*self.terms_of.values()]), ridge)
        self.first_pair = self.n_columns + len(shapes.bent)
        self.parents = candidates.source_of[shapes.pairs]
        self.pairs_of: dict[int, list[tuple[int, int]]] = {}  # (term, the other source)
        for term, (first, second) in enumerate(self.parents.tolist(), self.first_pair):
            for source, other in {(first, second), (second, first)}:
                self.pairs_of.setdefault(source, []).append((term, other))
        self.is_picked = np.zeros(len(candidates.widths), bool)
        self.cross = moments.cross.copy()
        n_terms = self.cross.shape[1]
        self.variance = np.full(n_terms, 1 + ridge, np.float32)
        self.term_gains = np.einsum("ij,ij->j", self.cross, self.cross) / self.variance
        self.factor = np.empty((32, n_terms), np.float32)
        self.taken: list[int] = []
        self.loadings: list[Array] = []
        self.explained = 0.0
        self.steps: list[Step] = []
        # A difference far below the ridge cannot help, yet the ridge would reward the repeat.
        self.copy_bar = np.float32(np.sqrt(1 - max(1e-4, 0.02 * min(ridge, 1))))
        self.is_copy = np.zeros(n_terms, bool)
        self.head_start = self._head_start() if merit is None else None
        self.favourites: list[int] = []
        self.streak = 0  # successive picks that were among the favourites

    @property
    def unexplained(self) -> float:
        """The share of the response that the picks leave."""
        return max(1 - self.explained, 0.0)

    @property
    def n_sure_terms(self) -> int:
        """How many terms were taken up to the last pick that beat chance."""
        return max((step.terms.stop for step in self.steps if step.beats_chance), default=0)

    def is_spent(self) -> bool:
        """Whether the latest picks all gained no more than noise would."""
        latest = self.steps[len(self.candidates.forced) :][-PATIENCE:]
        return len(latest) == PATIENCE and not any(step.beats_chance for step in latest)

    def expect(self, sources: Sequence[int]) -> None:
        """Fetch in one pass what these likely picks and the present favourites will need."""
        gains = np.where(self.candidates.usable, self.term_gains[: self.n_columns], -np.inf)
        gains[[j for j in self.moments.known if j < self.n_columns]] = -np.inf
        best = highest(gains, STREAMED_BATCH).tolist()
        sources = [*sources, *self.candidates.source_of[self.shapes.pairs.ravel()].tolist()]
        terms = [j for source in sources for j in self._terms(source)]
        self.moments.fetch(sorted({*terms, *best, *range(self.n_columns, len(self.term_gains))}))

    def gains(self, is_open: Array) -> Array:
        gains = self.candidates.best_of_each(self.term_gains[: self.n_columns])
        if self.blocks is not None:
            gains = self._with_blocks(self.blocks, gains.copy(), is_open)
        if len(self.parents):
            gains = gains + self._pair_gains()
        if self.head_start is not None:
            gains = gains + self.head_start * self.unexplained
        if self.merit is not None:
            gains = np.where(gains > 0, gains * self.merit, gains)
        if self.barred:
            gains = gains.copy()
            gains[self.barred] = LAST_RESORT
        if self.moments.is_streamed:
            return self._within_reach(gains, is_open)
        if self.moments.is_large and self.candidates.are_columns:
            self._fetch_ahead(gains, is_open)
        return gains

    def take(self, source: int) -> float:
        self.is_picked[source] = True
        pairs = [term for term, other in self.pairs_of.get(source, ()) if self.is_picked[other]]
        terms, first, before = self._terms(source) + pairs, len(self.taken), self.explained
        unexplained = self.unexplained
        self.moments.fetch(terms)
        rows, removed = [self.moments.known[term] for term in terms], 0
        if len(terms) > 1:  # one product takes the earlier picks out of them all
            rows, removed = list(rows - self.factor[:first, terms].T @ self.factor[:first]), first
        for term, row in zip(terms, rows, strict=True):
            if not self.is_copy[term]:
                self._take_term(term, row, removed)
        gain, width = self.explained - before, max(len(self.taken) - first, 1)
        beats_chance = gain > self._chance(width) * unexplained
        self.steps.append(
            Step(source, slice(first, len(self.taken)), gain, unexplained, beats_chance)
        )
        return gain

    def fitted_parts(self, rows: HeldRows, count: int | None = None) -> tuple[Array, Array, Array]:
        """Give (directions, loadings, response) for any rows, from the first `count` terms or all.

        The first t directions times the first t loadings predict the response from t terms.
        """
        taken = self.taken[:count]
        picked, response = self.moments.standardised(rows, taken)
        if taken:
            triangle = self.factor[: len(taken), taken].astype(np.float64)
            picked = solve_triangular(triangle, picked.T, trans="T", check_finite=False).T
        return picked, np.reshape(self.loadings[:count], (-1, response.shape[1])), response

    def _terms(self, source: int) -> list[int]:
        return self.terms_of.get(source) or self.candidates.columns(source)

    def _chance(self, width: int) -> float:
        """Give the most that any source of so many noise terms is likely to gain."""
        largest = _largest_chi_square(width * self.n_directions, self.candidates.count)
        return largest / (self.n_directions * self.moments.n_effective * (1 + self.ridge))

    def _head_start(self) -> Array | None:
        """Credit the sources that matter on their own with the most that noise gains by chance.

        Once the real gains are spent, a column that repeats real ones harms less than noise does.
        Where columns outnumber rows, real gains are no larger than chance, and none is given.
        """
        if self.moments.n_effective < np.count_nonzero(self.candidates.usable):
            return None
        chance = self._chance(1)
        is_proven = self.term_gains[: self.n_columns] > chance
        is_proven[self.shapes.pairs] = is_proven[self.shapes.bent] = True
        return (self.candidates.best_of_each(is_proven * chance)).clip(0).astype(np.float32)

    def _take_term(self, term: int, correlations: Array, n_removed: int) -> None:
        step, loading = len(self.taken), np.empty(len(self.cross), np.float32)
        if step == len(self.factor):
            self.factor = np.concatenate([self.factor, np.empty_like(self.factor)])
        extend(self.factor, n_removed, step, term, correlations, self.variance[term])
        self.explained += deflate(
            self.cross, self.variance, self.factor[step], term, self.ridge, loading, self.term_gains
        )
        mark_copies(self.moments.known[term], self.copy_bar, self.is_copy, self.term_gains)
        self.taken.append(term)
        self.loadings.append(loading)

    def _cost(self, freedom: Array) -> Array:
        """Give what further free numbers gain here by chance, and lose again on unseen rows."""
        return 2 * freedom * self.unexplained / (self.moments.n_effective * (1 + self.ridge))

    def _with_blocks(self, blocks: Blocks, gains: Array, is_open: Array) -> Array:
        """Rate each source of several terms as a whole, less the cost of its width."""
        joint = blocks.joint_gains(self.factor[: len(self.taken)], self.cross, is_open)
        best = gains[blocks.sources]
        # A source is worth at least its best column, less the luck of being the best of several.
        # The last floor keeps the sources that are worth nothing in order.
        luck = self._cost(np.log(self.candidates.widths[blocks.sources]))
        floor = np.maximum(best - luck, 1e-3 * joint)
        rated = np.maximum(joint - self._cost(blocks.widths - 1), floor)
        gains[blocks.sources] = np.where(best >= 0, rated, best)
        return gains

    def _pair_gains(self) -> Array:
        """Credit each source with its best pair: in full if it completes one, else by half."""
        credit = np.zeros(len(self.is_picked), np.float32)
        completes = self.is_picked[self.parents].any(axis=1) | np.equal(*self.parents.T)
        gains = (
            self.term_gains[self.first_pair :]
            - self._cost(self.shapes.freedom) / 2 / self.n_directions
        )
        shares = (gains / (2 - completes)).astype(np.float32)
        np.maximum.at(credit, self.parents.ravel(), shares.repeat(2))
        return credit

    def _fetch_ahead(self, gains: Array, is_open: Array) -> None:
        """While picks leave the ranking as it was, one product serves several of them."""
        best = first_best(gains, is_open, self.tie)
        if best not in self.favourites:
            self.streak, self.favourites = 0, _favourites(gains, is_open, HELD_BATCH)
        elif self.streak >= STREAK and best not in self.moments.known:
            self.favourites = _favourites(gains, is_open, HELD_BATCH)
            self.moments.fetch(self.favourites)
        self.streak += 1

    def _within_reach(self, gains: Array, is_open: Array) -> Array:
        """Spend a pass if the best source needs one. With none left, keep to what is fetched."""
        if self.moments.passes_left > 0:
            best = first_best(gains, is_open, self.tie)
            if not all(term in self.moments.known for term in self._terms(best)):
                count = max(STREAMED_BATCH // len(self._terms(best)), PATIENCE)
                self.expect([best, *_favourites(gains, is_open, count)])
            return gains
        is_known = np.ones(len(gains), bool)
        lacking = self.candidates.usable.copy()
        lacking[[j for j in self.moments.known if j < self.n_columns]] = False
        is_known[self.candidates.source_of[lacking]] = False
        return np.where(is_known, gains, np.minimum(gains, OUT_OF_REACH))


@lru_cache(maxsize=256)
def _largest_chi_square(freedom: int, count: int) -> float:
    return float(chdtri(freedom, 0.05 / count))


def _favourites(gains: Array, is_open: Array, count: int) -> list[int]:
    best = highest(np.where(is_open, gains, -np.inf), count)
    return best[is_open[best]].tolist()
