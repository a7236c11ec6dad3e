"""The default criterion of both selectors: tr((S_t + ridge I)^-1 S_b) over standardised terms.

It is the share of the response's variance that a ridge regression on the picks explains. A
Cholesky factor grows by one row for each term taken, and the rest is a rank-one update.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled
from clustersift.selection.ridge.correlations import HeldRows, Moments
from clustersift.selection.search import Candidates, first_best, highest

STREAMED_BATCH = 128  # terms whose correlations one full pass fetches
HELD_BATCH, STREAK = 24, 3
LAST_RESORT = -1.0  # the gain of a copy
OUT_OF_REACH = -0.5  # the gain of a term whose correlations would need one pass too many


class RidgeScatter:
    """`pairs` names the two columns of each product term. `merit` multiplies a source's gain."""

    tie = 2e-5  # the sums are in float32

    def __init__(
        self,
        moments: Moments,
        candidates: Candidates,
        ridge: float,
        pairs: Array,
        merit: Array | None = None,
    ) -> None:
        self.moments, self.candidates, self.ridge, self.merit = moments, candidates, ridge, merit
        self.n_columns = len(candidates.source_of)
        self.pairs, self.parents = pairs, np.ascontiguousarray(candidates.source_of[pairs])
        self.products_of: dict[int, list[tuple[int, int]]] = {}  # (term, the other source)
        for term, (first, second) in enumerate(self.parents.tolist(), self.n_columns):
            for source, other in {(first, second), (second, first)}:
                self.products_of.setdefault(source, []).append((term, other))
        self.is_picked = np.zeros(len(candidates.widths), bool)
        self.cross = moments.cross.copy()
        n_terms = self.cross.shape[1]
        self.variance = np.full(n_terms, 1 + ridge, np.float32)
        self.term_gains = np.einsum("ij,ij->j", self.cross, self.cross) / self.variance
        self.factor = np.empty((32, n_terms), np.float32)
        self.taken: list[int] = []
        self.loadings: list[Array] = []
        self.explained = 0.0
        self.n_taken_at: list[int] = []  # terms taken after each pick
        # A difference far below the ridge cannot help, yet the ridge would reward the repeat.
        self.copy_bar = np.float32(np.sqrt(1 - max(1e-4, 0.02 * min(ridge, 1))))
        self.is_copy = np.zeros(n_terms, bool)
        self.wide = candidates.wide
        self.head_start = self._head_start() if merit is None else None
        self.favourites: list[int] = []
        self.streak = 0  # successive picks that were among the favourites

    def expect(self, sources: Sequence[int]) -> None:
        """Fetch in one pass what these likely picks and the present favourites will need."""
        terms = [j for source in (*sources, *self.wide) for j in self.candidates.columns(source)]
        products = range(self.n_columns, len(self.term_gains))
        gains = np.where(self.candidates.usable, self.term_gains[: self.n_columns], -np.inf)
        gains[[j for j in self.moments.known if j < self.n_columns]] = -np.inf
        best = highest(gains, STREAMED_BATCH).tolist()
        self.moments.fetch(sorted({*terms, *products, *best, *self.pairs.ravel().tolist()}))

    def gains(self, is_open: Array) -> Array:
        gains = self.candidates.best_of_each(self.term_gains[: self.n_columns])
        if self.wide:
            gains = self._with_wide_sources(gains, is_open)
        if len(self.parents):
            gains = gains + self._product_gains()
        if self.head_start is not None:
            gains = gains + self.head_start * max(1 - self.explained, 0.0)
        if self.merit is not None:
            gains = np.where(gains > 0, gains * self.merit, gains)
        if self.moments.is_streamed:
            return self._within_reach(gains, is_open)
        if self.moments.is_large and self.candidates.are_columns:
            self._fetch_ahead(gains, is_open)
        return gains

    def take(self, source: int) -> float:
        self.is_picked[source] = True
        terms = self.candidates.columns(source)
        terms += [term for term, other in self.products_of.get(source, ()) if self.is_picked[other]]
        self.moments.fetch(terms)
        before = self.explained
        for term in terms:
            if not self.is_copy[term]:
                self._take_term(term)
        self.n_taken_at.append(len(self.taken))
        return self.explained - before

    def fitted_parts(self, rows: HeldRows) -> tuple[Array, Array, Array]:
        """Give (directions, loadings, response) for any rows.

        The first t directions times the first t loadings predict the response from t terms.
        """
        picked, response = self.moments.standardised(rows, self.taken)
        triangle = self.factor[: len(self.taken), self.taken].astype(np.float64)
        directions = solve_triangular(triangle, picked.T, trans="T", check_finite=False).T
        return directions, np.reshape(self.loadings, (-1, response.shape[1])), response

    def _head_start(self) -> Array | None:
        """Credit the sources that matter on their own with the most that noise gains by chance.

        Once the real gains are spent, a column that repeats real ones harms less than noise does.
        Where columns outnumber rows, real gains are no larger than chance, and none is given.
        """
        n_rows, usable = self.moments.n_effective, self.candidates.usable
        if n_rows < np.count_nonzero(usable):
            return None
        n_directions = max(len(self.cross) - 1, 1)
        chance = chdtri(n_directions, 0.05 / np.count_nonzero(usable)) / (n_directions * n_rows)
        chance /= 1 + self.ridge
        is_proven = self.term_gains[: self.n_columns] > chance
        is_proven[self.pairs] = True
        return (self.candidates.best_of_each(is_proven * chance)).clip(0).astype(np.float32)

    def _take_term(self, term: int) -> None:
        step = len(self.taken)
        if step == len(self.factor):
            self.factor = np.concatenate([self.factor, np.empty_like(self.factor)])
        correlations, loading = self.moments.known[term], np.empty(len(self.cross), np.float32)
        _extend(self.factor, step, term, correlations, self.variance[term])
        self.explained += _deflate(
            self.cross, self.variance, self.factor[step], term, self.ridge, loading, self.term_gains
        )
        _mark_copies(correlations, self.copy_bar, self.is_copy, self.term_gains)
        self.taken.append(term)
        self.loadings.append(loading)

    def _with_wide_sources(self, gains: Array, is_open: Array) -> Array:
        """Rate each source of several columns as a whole, less what its width gains by chance."""
        self.moments.fetch([j for terms in self.wide.values() for j in terms])
        unexplained = max(1 - self.explained, 0)
        for source, terms in self.wide.items():
            if is_open[source] and gains[source] > 0:
                earlier, cross = self.factor[: len(self.taken), terms], self.cross[:, terms]
                within = np.array([self.moments.known[j][terms] for j in terms], np.float64)
                within += self.ridge * np.eye(len(terms)) - earlier.T @ earlier
                joint = np.vdot(cross.T, np.linalg.solve(within, cross.T))
                chance = (len(terms) - 1) * unexplained / self.moments.n_effective
                gains[source] = max(joint - chance / (1 + self.ridge), 0)
        return gains

    def _product_gains(self) -> Array:
        """Credit each source with its best product: in full if it completes one, else by half."""
        credit = np.zeros(len(self.is_picked), np.float32)
        completes = self.is_picked[self.parents].any(axis=1) | np.equal(*self.parents.T)
        shares = self.term_gains[self.n_columns :] / (2 - completes)
        np.maximum.at(credit, self.parents.ravel(), shares.repeat(2).astype(np.float32))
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
            if self.candidates.columns(best)[0] not in self.moments.known:
                self.expect(_favourites(gains, is_open, STREAMED_BATCH))
            return gains
        is_known = np.zeros(len(gains), bool)
        is_known[
            self.candidates.source_of[[j for j in self.moments.known if j < self.n_columns]]
        ] = 1
        return np.where(is_known, gains, np.minimum(gains, OUT_OF_REACH))


def _favourites(gains: Array, is_open: Array, count: int) -> list[int]:
    best = highest(np.where(is_open, gains, -np.inf), count)
    return best[is_open[best]].tolist()


@compiled
def _extend(factor: Array, step: int, term: int, correlations: Array, variance: Array) -> None:
    """Write a term's row of the Cholesky factor."""
    row, per_deviation = factor[step], np.float32(1 / np.sqrt(variance))
    for j in range(len(row)):
        row[j] = correlations[j] * per_deviation
    for k in range(step):
        earlier, overlap = factor[k], factor[k, term] * per_deviation
        for j in range(len(row)):
            row[j] -= overlap * earlier[j]
    row[term] = 1 / per_deviation


@compiled
def _deflate(
    cross: Array, variance: Array, row: Array, term: int, ridge: float, loading: Array, gains: Array
) -> float:
    """Remove the new direction from every term, rate them again, and give what it explained."""
    added, floor = 0.0, np.float32(ridge)
    for j in range(len(row)):
        gains[j] = 0
    for m in range(len(loading)):
        load = loading[m] = cross[m, term] / row[term]
        added += load * load
        for j in range(len(row)):
            left = cross[m, j] - load * row[j]
            cross[m, j] = left
            gains[j] += left * left
    for j in range(len(row)):
        left = variance[j] - row[j] * row[j]
        variance[j] = left if left > floor else floor
        gains[j] /= variance[j]
    return added


@compiled
def _mark_copies(correlations: Array, bar: Array, is_copy: Array, gains: Array) -> None:
    for j in range(len(gains)):
        is_copy[j] |= abs(correlations[j]) >= bar
        gains[j] = np.float32(LAST_RESORT) if is_copy[j] else gains[j]
