"""The mixture itself: its parameters, and the two halves of a step of EM.

A normal log density is linear in the products of (numbers, 1), and those products' sums are all
that an update needs. So each half of a step is one matrix product with them.
"""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.parts import Part, is_finite, require
from clustersift.mixture import passes


class Cells:
    """Rows as the mixture sees them: `numbers` with NaN for gaps, and `codes` with -1.

    Codes number the levels of all categories in one run.
    """

    def __init__(self, numbers: Array, codes: Array) -> None:
        self.numbers, self.codes = numbers, np.ascontiguousarray(codes, np.int32)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])

    @cached_property
    def gappy(self) -> Array:
        """The rows that miss a number, with those that miss the same ones together."""
        if not np.isnan(self.numbers).any():
            return np.empty(0, np.intp)
        rows = np.flatnonzero(np.isnan(self.numbers).any(axis=1))
        return rows[np.lexsort(np.packbits(np.isnan(self.numbers[rows]), axis=1).T)]

    @cached_property
    def products(self) -> Array:
        """A row for each pair of (numbers, 1). Rows with gaps have zeros."""
        width = self.numbers.shape[1] + 1
        values = np.ones((width, len(self)))
        values[:-1] = self.numbers.T
        values[:, self.gappy] = 0
        products = np.empty((width * (width + 1) // 2, len(self)))
        passes.multiply_pairs(values, products)
        return products


class Totals(NamedTuple):
    """What an update needs of the rows. Those of two blocks add up."""

    moments: Array  # for each cluster, the sums of the products of (numbers, 1)
    counts: Array  # a row for each level, a column for each cluster
    log_likelihood: float


class Mixture(Part, frozen=True, tag="mixture"):
    """Each cluster's share, and its mean and covariance. `frequencies` has a row for each level."""

    shares: Array
    means: Array
    covariances: Array
    frequencies: Array

    def check(self) -> None:
        """Refuse arrays that do not fit together. Too slow for each step of a fit."""
        require(is_finite(self.shares, 1) and is_finite(self.means, 2), "means")
        require(is_finite(self.covariances, 3) and is_finite(self.frequencies, 2), "covariances")
        count, width = self.means.shape
        require(0 < count == len(self.shares) == self.frequencies.shape[1], "clusters")
        require(self.covariances.shape == (count, width, width), "covariances")
        require((self.shares > 0).all() and (self.frequencies > 0).all(), "shares")
        require((np.linalg.eigvalsh(self.covariances) > 0).all(), "covariances")

    def keeping(self, clusters: Array) -> "Mixture":
        """Give some of the clusters, in this order."""
        shares, frequencies = self.shares[clusters], self.frequencies[:, clusters]
        parts = self.means[clusters], self.covariances[clusters], np.ascontiguousarray(frequencies)
        return Mixture(shares / shares.sum(), *parts)

    def joined(self, cells: Cells, share: float, prior: "Prior") -> "Mixture":
        """Add a cluster of these rows, which is as wide as they and the other clusters together."""
        own = prior.update(prior.blank(1).totals_of(cells, np.ones((1, len(cells)))))
        pooled = np.tensordot(self.shares, self.covariances, 1)
        return Mixture(
            np.r_[self.shares * (1 - share), share],
            np.vstack([self.means, own.means]),
            np.vstack([self.covariances, own.covariances + pooled]),
            np.hstack([self.frequencies, own.frequencies]),
        )

    def squares(self, cells: Cells, clusters: Array) -> Array:
        """Give each row's squared Mahalanobis distance in a cluster, plus its levels' deviance."""
        _, levels, _ = self._terms
        n_known = np.count_nonzero(~np.isnan(cells.numbers), axis=1)
        # The spread of the missing numbers would count against a row.
        gaps = np.isnan(cells.numbers) * np.log(np.diagonal(self._terms[0], 0, 1, 2))[clusters]
        peaks = levels[clusters] - (n_known * passes.LOG_TAU + gaps.sum(axis=1)) / 2
        return 2 * (peaks - self.logs(cells)[clusters, np.arange(len(cells))])

    def logs(self, cells: Cells) -> Array:
        """Give, in a row for each cluster, the log of its share times each row's likelihood."""
        _, levels, coefficients = self._terms
        logs = coefficients @ cells.products
        if len(cells.gappy):
            unweighted = np.zeros((len(logs), len(cells.gappy)))
            logs[:, cells.gappy] = self._integrate(cells, unweighted)[0] + levels[:, None]
        if cells.codes.size:
            passes.add_category_logs(cells.codes, np.log(self.frequencies), logs)
        return logs

    def totals(self, cells: Cells, weights: Array) -> Totals:
        """The E-step."""
        memberships, likelihoods = normalised(self.logs(cells))
        memberships *= weights
        return self.totals_of(cells, memberships, float(weights @ likelihoods))

    def totals_of(self, cells: Cells, memberships: Array, log_likelihood: float = 0.0) -> Totals:
        """Add up rows by weighted memberships. The mixture only stands in for their gaps."""
        moments = (memberships @ cells.products.T)[:, _pairs(self.means.shape[1] + 1).places]
        if len(cells.gappy):
            moments += self._integrate(cells, memberships.take(cells.gappy, axis=1))[1]
        counts = np.zeros(self.frequencies.shape)
        if cells.codes.size:
            passes.count_levels(cells.codes, memberships, counts)
        return Totals(moments, counts, log_likelihood)

    def _integrate(self, cells: Cells, weights: Array) -> tuple[Array, Array]:
        count, width = self.means.shape
        logs, moments = np.empty(weights.shape), np.zeros((count, width + 1, width + 1))
        numbers, means = np.ascontiguousarray(cells.numbers[cells.gappy]), self.means.copy()
        passes.integrate_gaps(numbers, means, self._terms[0], weights, logs, moments)
        return logs, moments

    @cached_property
    def _terms(self) -> tuple[Array, Array, Array]:
        """The precisions, the log density's constant, and its coefficients on the products."""
        count, width = self.means.shape
        precisions, log_determinants = np.empty((count, width, width)), np.empty(count)
        passes.invert_all(self.covariances.copy(), precisions, log_determinants)
        levels = np.log(self.shares) - log_determinants / 2
        pulls = (precisions @ self.means[:, :, None])[:, :, 0]
        form = np.empty((count, width + 1, width + 1))
        form[:, :-1, :-1], form[:, :-1, -1] = precisions, -pulls
        form[:, -1, -1] = (pulls * self.means).sum(axis=1) + width * passes.LOG_TAU - 2 * levels
        pairs = _pairs(width + 1)
        return precisions, levels, form[:, pairs.first, pairs.second] * pairs.factors


class Prior(NamedTuple):
    """What keeps a cluster's model sound where its rows are few or tied."""

    pooled_rows: float  # the weight of the pooled covariance in each cluster's
    floor: Array  # added to each covariance's diagonal
    pseudo_counts: Array  # for each level
    categories: Array  # each level's category, ascending

    def update(self, totals: Totals) -> Mixture:
        """The M-step."""
        sums = totals.moments[:, :-1, -1]
        sizes = np.maximum(totals.moments[:, -1, -1], 1e-100)
        means = sums / sizes[:, None]
        scatters = totals.moments[:, :-1, :-1] - sums[:, :, None] * means[:, None]
        scatters += scatters.sum(axis=0) * (self.pooled_rows / sizes.sum())
        covariances = scatters / (sizes + self.pooled_rows)[:, None, None] + np.diag(self.floor)
        counts = totals.counts + self.pseudo_counts[:, None]
        if len(counts):
            firsts = np.searchsorted(self.categories, np.arange(self.categories[-1] + 1))
            counts /= np.add.reduceat(counts, firsts)[self.categories]
        return Mixture(sizes / sizes.sum(), means, covariances, counts)

    def blank(self, n_clusters: int) -> Mixture:
        """Give clusters that are all alike, with standard normal numbers."""
        width, ones = len(self.floor), np.ones(n_clusters)
        covariances = np.tile(np.eye(width), (n_clusters, 1, 1))
        frequencies = np.outer(self.pseudo_counts, ones)
        return Mixture(ones / n_clusters, np.zeros((n_clusters, width)), covariances, frequencies)


def normalised(logs: Array) -> tuple[Array, Array]:
    """Turn `Mixture.logs` into memberships, in place. Also give each row's log-likelihood."""
    highest = logs.max(axis=0)
    logs -= highest
    # Products of numbers near the smallest float are very slow.
    memberships = np.exp(np.maximum(logs, -200, out=logs), out=logs)
    totals = memberships.sum(axis=0)
    memberships /= totals
    return memberships, highest + np.log(totals)


class _Pairs(NamedTuple):
    first: Array
    second: Array
    factors: Array  # turn a symmetric form's entries into coefficients of minus half of it
    places: Array  # of each entry of a symmetric matrix among the pairs


@cache
def _pairs(width: int) -> _Pairs:
    first, second = np.triu_indices(width)
    places = np.empty((width, width), np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return _Pairs(first, second, np.where(first == second, -0.5, -1.0), places)
