"""The default criterion of both selectors: tr((S_t + ridge I)^-1 S_b) over standardised terms.

It is the share of the response's variance that a ridge regression on the picks explains. A
Cholesky factor grows by one row for each term taken, and the rest is a rank-one update.
"""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from clustersift.engine.compiling import compiled
from clustersift.selection.moments import HeldRows, Moments
from clustersift.selection.search import Candidates, first_best, highest

STREAMED_BATCH = 128  # terms whose correlations one full pass fetches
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
        pairs: np.ndarray,
        merit: np.ndarray | None = None,
    ) -> None:
        self.moments, self.candidates, self.ridge, self.merit = moments, candidates, ridge, merit
        self.n_columns = len(candidates.source_of)
        self.pairs, self.parents = pairs, candidates.source_of[pairs]
        self.is_picked = np.zeros(len(candidates.widths), bool)
        self.cross = moments.cross.copy()
        n_terms = self.cross.shape[1]
        self.variance = np.full(n_terms, 1 + ridge, np.float32)
        self.term_gains = np.einsum("ij,ij->j", self.cross, self.cross) / self.variance
        self.factor = np.empty((32, n_terms), np.float32)
        self.taken: list[int] = []
        self.loadings: list[np.ndarray] = []
        self.n_taken_at: list[int] = []  # terms taken after each pick
        # A difference far below the ridge cannot help, yet the ridge would reward the repeat.
        self.copy_bar = np.float32(np.sqrt(1 - max(1e-4, 0.02 * min(ridge, 1))))
        self.is_copy = np.zeros(n_terms, bool)
        self.wide = candidates.wide

    def expect(self, sources: Any) -> None:
        """Fetch in one pass what these likely picks and the present favourites will need."""
        terms = [j for source in (*sources, *self.wide) for j in self.candidates.columns(source)]
        products = range(self.n_columns, len(self.term_gains))
        gains = np.where(self.candidates.usable, self.term_gains[: self.n_columns], -np.inf)
        gains[[j for j in self.moments.known if j < self.n_columns]] = -np.inf
        best = highest(gains, STREAMED_BATCH).tolist()
        self.moments.fetch(sorted({*terms, *products, *best, *self.pairs.ravel().tolist()}))

    def gains(self, is_open: np.ndarray) -> np.ndarray:
        gains = self.candidates.best_of_each(self.term_gains[: self.n_columns])
        if self.wide:
            gains = self._with_wide_sources(gains, is_open)
        if len(self.parents):
            gains = gains + self._product_gains()
        if self.merit is not None:
            gains = np.where(gains > 0, gains * self.merit, gains)
        return self._within_reach(gains, is_open) if self.moments.is_streamed else gains

    def take(self, source: int) -> float:
        self.is_picked[source] = True
        terms = self.candidates.columns(source)
        if len(self.parents):
            completed = self.is_picked[self.parents].all(axis=1) & (self.parents == source).any(1)
            terms += (self.n_columns + np.flatnonzero(completed)).tolist()
        self.moments.fetch(terms)
        added = sum(self._take_term(term) for term in terms if not self.is_copy[term])
        self.n_taken_at.append(len(self.taken))
        return added

    def fitted_parts(self, rows: HeldRows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Give (directions, loadings, response) for any rows.

        The first t directions times the first t loadings predict the response from t terms.
        """
        picked, response = self.moments.standardised(rows, self.taken)
        triangle = self.factor[: len(self.taken), self.taken].astype(np.float64)
        directions = solve_triangular(triangle, picked.T, trans="T", check_finite=False).T
        return directions, np.reshape(self.loadings, (-1, response.shape[1])), response

    def _take_term(self, term: int) -> float:
        step = len(self.taken)
        if step == len(self.factor):
            self.factor = np.concatenate([self.factor, np.empty_like(self.factor)])
        correlations, earlier, row = self.moments.known[term], self.factor[:step], self.factor[step]
        deviation = np.sqrt(self.variance[term])
        np.subtract(correlations, earlier[:, term] @ earlier, out=row)
        row[term] = self.variance[term]
        row /= deviation
        loading = self.cross[:, term] / deviation
        _deflate(self.cross, self.variance, row, loading, np.float32(self.ridge), self.term_gains)
        _mark_copies(correlations, self.copy_bar, self.is_copy, self.term_gains)
        self.taken.append(term)
        self.loadings.append(loading)
        return float(loading @ loading)

    def _with_wide_sources(self, gains: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """Rate each source of several columns as a whole, less what its width gains by chance."""
        self.moments.fetch([j for terms in self.wide.values() for j in terms])
        unexplained = max(1 - sum(float(loading @ loading) for loading in self.loadings), 0)
        for source, terms in self.wide.items():
            if is_open[source] and gains[source] > 0:
                earlier, cross = self.factor[: len(self.taken), terms], self.cross[:, terms]
                within = np.array([self.moments.known[j][terms] for j in terms], np.float64)
                within += self.ridge * np.eye(len(terms)) - earlier.T @ earlier
                joint = np.vdot(cross.T, np.linalg.solve(within, cross.T))
                chance = (len(terms) - 1) * unexplained / self.moments.n_effective
                gains[source] = max(joint - chance / (1 + self.ridge), 0)
        return gains

    def _product_gains(self) -> np.ndarray:
        """Credit each source with its best product: in full if it completes one, else by half."""
        first, second = self.parents.T
        completes = self.is_picked[first] | self.is_picked[second] | (first == second)
        shares = self.term_gains[self.n_columns :] * np.where(completes, 1, 0.5)
        credit = np.zeros(len(self.is_picked))
        np.maximum.at(credit, self.parents, shares[:, None])
        return credit

    def _within_reach(self, gains: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """Spend a pass if the best source needs one. With none left, keep to what is fetched."""
        if self.moments.passes_left > 0:
            best = first_best(np.where(is_open, gains, -np.inf), self.tie)
            if self.candidates.columns(best)[0] not in self.moments.known:
                self.expect(highest(np.where(is_open, gains, -np.inf), STREAMED_BATCH).tolist())
            return gains
        is_known = np.zeros(len(gains), bool)
        is_known[
            self.candidates.source_of[[j for j in self.moments.known if j < self.n_columns]]
        ] = 1
        return np.where(is_known, gains, np.minimum(gains, OUT_OF_REACH))


@compiled
def _deflate(cross: Any, variance: Any, row: Any, loading: Any, floor: Any, gains: Any) -> None:
    """Remove the new direction from every term, and rate the terms again."""
    for j in range(len(row)):
        gains[j] = 0
    for m in range(len(loading)):
        load = loading[m]
        for j in range(len(row)):
            left = cross[m, j] - load * row[j]
            cross[m, j] = left
            gains[j] += left * left
    for j in range(len(row)):
        left = variance[j] - row[j] * row[j]
        variance[j] = left if left > floor else floor
        gains[j] /= variance[j]


@compiled
def _mark_copies(correlations: Any, bar: Any, is_copy: Any, gains: Any) -> None:
    for j in range(len(gains)):
        is_copy[j] |= abs(correlations[j]) >= bar
        gains[j] = np.float32(LAST_RESORT) if is_copy[j] else gains[j]
