"""The search for a mixture on a sample: global k-means gives the starts, and EM the rest."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import entr

from clustersift.engine.arrays import Array, PerRow, dense
from clustersift.engine.progress import tracked
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows, present_rows
from clustersift.engine.vectors import entries
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path
from clustersift.measures.axes import axes_of_rows
from clustersift.measures.scaling import single, z_space
from clustersift.mixture.em import Fit, improve
from clustersift.mixture.far import far_rows
from clustersift.mixture.model import Mixture, normalised
from clustersift.mixture.screening import screen

TOL, ROUGH_TOL, MAX_ITER = 2e-4, 2e-3, 100
NUMBER_WEIGHT = 0.5  # an indicator's deviation is at most this, so both count alike
MOST_AXES = 64
START_TOL, START_ITER = 1e-3, 20
CLUSTERS_PER_FAR_GROUP = 4  # up to one cluster in so many goes to a far group without question
MOST_SPARES = 12
SURE, DOUBTFUL = 0.001, 0.1  # the share of a cluster's rows that others may claim
PATIENCE = 4
BENT = 3  # in reaches of the warp


class Level(NamedTuple):
    """The sample's labels at one k, and the evidence for them."""

    labels: Array
    evidence: float


class MixtureSample:
    """A sample of a coded table's ordinary rows, ready to be fitted at any k.

    `n_levels` is 0 for a number. Unless `robust`, the model is the textbook's.
    """

    def __init__(
        self,
        rows: Rows,
        weights: PerRow | None,
        n_levels: Array,
        size: int,
        rng: np.random.Generator,
        robust: bool = True,
    ) -> None:
        drawn, self.n_present = present_rows(
            rows.n_rows, weights, affordable_rows(size, rows.n_columns), rng
        )
        block = dense(rows.take(drawn)).astype(np.float64, copy=False)
        numeric = np.flatnonzero((n_levels == 0) & robust)
        self.far = far_rows(rows, weights, drawn, self.n_present, block, numeric)
        self.is_whole, self.block = len(drawn) == self.n_present, block[self.far.ordinary]
        masses = np.ones(len(drawn)) if weights is None else entries(weights, drawn)
        self.unit_weight = masses.mean()
        self.weights = masses[self.far.ordinary] / self.unit_weight
        self.screened = screen(self.block, n_levels, self.far, robust, rng)
        self.space, self.prior = self.screened.space, self.screened.prior
        self.cells = self.space.cells(self.block)
        self.seed = int(rng.integers(2**62))
        self._paths: dict[int, list[Array]] = {}
        self._rough: dict[tuple[int, int], Fit] = {}

    @cached_property
    def table(self) -> Array:
        """The steering columns without gaps, scaled by their relevance."""
        _, _, numbers, indicators, relevance = self.screened
        table = np.c_[NUMBER_WEIGHT * numbers, indicators] * np.sqrt(relevance)
        return table - table.mean(axis=0) if table.size else np.zeros((len(table), 1))

    @cached_property
    def components(self) -> Array:
        """The table's principal components."""
        rng = np.random.default_rng(self.seed)
        return self.table @ axes_of_rows(self.table, self.weights, MOST_AXES, rng)

    def rough_fit(self, n_clusters: int, breadth: int = 1) -> Fit:
        """Run some EM from global k-means on about `breadth` times k - 1 components.

        The means of k clusters span k - 1 axes, and further ones often only mislead.
        """
        n_axes = min(breadth << max(int(n_clusters) - 2, 0).bit_length(), self.components.shape[1])
        n_axes = n_axes if 3 * n_axes < 2 * self.components.shape[1] else self.components.shape[1]
        if (n_clusters, n_axes) not in self._rough:
            self._rough[n_clusters, n_axes] = self.fit(self._start(n_clusters, n_axes))
        return self._rough[n_clusters, n_axes]

    def pruned_fit(self, n_clusters: int) -> Fit:
        """Fit spare clusters too, and drop those whose rows the others can best take over.

        This finds small or slanted groups, for which k-means would rather halve a large one.
        """
        n_spare = min(n_clusters + 1, MOST_SPARES, len(self.cells) // 3 - n_clusters)
        fit = self.rough_fit(n_clusters + max(n_spare, 0), MOST_AXES)
        while len(fit.mixture.shares) > n_clusters:
            memberships, _ = normalised(fit.mixture.logs(self.cells))
            losses = -np.log(np.maximum(1 - memberships, 1e-12)) @ self.weights
            losses += np.log1p(-fit.mixture.shares) * self.weights.sum()  # the others' shares grow
            rest = fit.mixture.keeping(np.delete(np.arange(len(losses)), losses.argmin()))
            fit = self.improve(Fit(rest, -np.inf, 0), ROUGH_TOL, START_ITER)
        return fit

    def may_halve_a_group(self, fit: Fit) -> bool:
        """Tell a fit in which some clusters run together although another lies far from all."""
        memberships, _ = normalised(fit.mixture.logs(self.cells))
        doubts = (memberships * (1 - memberships)).sum(axis=1) / memberships.sum(axis=1)
        return bool(doubts.min() < SURE and doubts.max() > DOUBTFUL)

    def best_fit(
        self,
        n_clusters: int,
        breadths: Sequence[int],
        others: Sequence[Fit] = (),
        merits: Callable[[list[Fit]], Array] | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
    ) -> Fit:
        """Finish the start of most merit, by default the likeliest, that keeps all its clusters."""
        fits = [*{id(f): f for f in (self.rough_fit(n_clusters, b) for b in breadths)}.values()]
        fits += [*self._plain_fits(n_clusters), *others]
        scores = np.array([fit.log_likelihood for fit in fits]) if merits is None else merits(fits)
        for at in np.argsort(-scores, kind="stable"):
            for fit in (self.improve(fits[at], tol, max_iter), fits[at]):
                if len(np.unique(self.labels(fit.mixture))) == n_clusters:
                    return fit
        # EM merges clusters that the likelihood does not need, but k was asked for.
        return self.fit(self._start(n_clusters, self.components.shape[1]), max_iter=0)

    def fit(self, labels: Array, max_iter: int = MAX_ITER) -> Fit:
        """Run some EM from these labels."""
        memberships = (labels == np.unique(labels)[:, None]) * self.weights
        mixture = self.prior.blank(len(memberships))
        mixture = self.prior.update(mixture.totals_of(self.cells, memberships))
        return self.improve(Fit(mixture, -np.inf, 0), ROUGH_TOL, max_iter)

    def improve(self, fit: Fit, tol: float, max_iter: int) -> Fit:
        """Go on with EM."""
        return improve(fit, lambda m: m.totals(self.cells, self.weights), self.prior, tol, max_iter)

    def labels(self, mixture: Mixture) -> Array:
        """Give each row's likeliest cluster."""
        return mixture.logs(self.cells).argmax(axis=0)

    def evidence(self, mixture: Mixture) -> float:
        """Give a row's log-likelihood with its cluster known, less Akaike's penalty.

        Unlike BIC, it does not grow when a cluster is fitted better by two that overlap. The
        clusters may share one covariance, so that few rows in many columns can afford them.
        """
        count, width = mixture.means.shape
        own = self._fit_to_rows(mixture) - count * self.space.n_parameters
        pooled = np.tensordot(mixture.shares, mixture.covariances, 1)
        tied = replace(mixture, covariances=np.tile(pooled, (count, 1, 1)))
        spared = (count - 1) * width * (width + 1) // 2
        shared = self._fit_to_rows(tied) - count * self.space.n_parameters + spared
        return max(own, shared) / len(self.cells)

    def _fit_to_rows(self, mixture: Mixture) -> float:
        memberships, likelihoods = normalised(mixture.logs(self.cells))
        return float(self.weights @ (likelihoods - entr(memberships).sum(axis=0)))

    def path(self, most: int, fit_at: Callable[[int], Mixture]) -> dict[int, Level]:
        """Fit k = 1, 2, ... until more clusters have long brought no more evidence."""
        path = {}
        for k in tracked("Trying numbers of clusters", range(1, most + 1), most):
            labels = self.labels(mixture := fit_at(k))
            if len(np.unique(labels)) == k:
                path[k] = Level(labels, self.evidence(mixture))
            if k >= max(path, key=lambda each: path[each].evidence) + max(PATIENCE, k // 2):
                break
        return path

    def far_groups(self, n_clusters: int, strays: bool = False) -> list[Array]:
        """Give the far rows that get clusters: some, and more if the other rows can spare one."""
        groups = self.far.groups + [self.far.farthest] * bool(strays and len(self.far.farthest))
        count = min(len(self.far.groups), n_clusters // CLUSTERS_PER_FAR_GROUP)
        while count < min(len(groups), n_clusters - 1):
            left = n_clusters - count
            fewer, more = (self.best_fit(k, [1, MOST_AXES]).mixture for k in (left - 1, left))
            if self.evidence(more) > self.evidence(fewer) + ROUGH_TOL:
                break
            count += 1
        return groups[:count]

    def _plain_fits(self, n_clusters: int) -> list[Fit]:
        """Start from the numbers alone and unbent, since a short tail draws far groups together."""
        warp = self.space.numbers
        points = np.sinh((self.screened.numbers + warp.offset) / warp.scale)
        if not warp.width or not (self.cells.codes.size or np.abs(points).max() > BENT):
            return []
        points = z_space(points).points(points) * np.sqrt(self.screened.relevance[: warp.width])
        rng = np.random.default_rng(self.seed)
        centres = centre_path(single(points), n_clusters, rng, self.weights)[-1]
        return [
            self.fit(refine_from(single(points), centres, self.weights, START_ITER, START_TOL)[0])
        ]

    def _start(self, n_clusters: int, n_axes: int) -> Array:
        points = single(np.ascontiguousarray(self.components[:, :n_axes]))
        if len(self._paths.get(n_axes, ())) < n_clusters:
            # Where one k follows another, the path is not grown afresh for each.
            longest = n_clusters * (2 if n_axes in self._paths else 1)
            rng = np.random.default_rng(self.seed)
            self._paths[n_axes] = centre_path(points, longest, rng, self.weights)
        centres = self._paths[n_axes][:n_clusters][-1]
        return refine_from(points, centres, self.weights, START_ITER, START_TOL)[0]
