"""Which partition into k clusters is best: one of the mixtures, or the graph's own cut."""

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from clustersift.choosing.tables.graph import Cut, RowGraph
from clustersift.engine.arrays import Array
from clustersift.kernel.graph.fit import MAX_CLUSTERS
from clustersift.measures.neighbours import MAX_TREE_COLUMNS, NeighbourIndex, nearest_others
from clustersift.measures.separation import View, apart_clusters, view_of
from clustersift.mixture.em import Fit
from clustersift.mixture.search import MAX_ITER, MOST_AXES, TOL, MixtureSample

BREADTHS = (1, 4, MOST_AXES)
NATS_PER_MODULARITY = (20, 10)
# Gap ratios. A long even strip, which has no groups, gives 0.25.
CLEAR_RATIO, FAIR_RATIO = 0.2, 0.85
MISFIT_NATS = 0.1  # by which a mixture may trail the neighbours' density and still suit the rows
SAME_SHARE, CATEGORY_SHARE = 0.98, 0.95
DENSITY_NEIGHBOURS = 5
FEWEST_FOR_GRAPH, FEWEST_VALUES = 12, 20


class Winner(NamedTuple):
    """The best mixture, and the graph's cut if that beats it. `labels` are the winner's."""

    labels: Array
    fit: Fit
    cut: Cut | None
    reason: str
    is_clean: bool = False  # the graph falls into just these pieces


class Judge:
    """Compares candidates on a sample, whose first graph measures them all."""

    def __init__(self, sample: MixtureSample, graphs: list[RowGraph]) -> None:
        self.sample, self.graphs, self.graph = sample, graphs, graphs[0]
        self._winners: dict[int, Winner] = {}

    @cached_property
    def may_have_shapes(self) -> bool:
        """Whether the graph's own cut may stand. A category, or coarse ties, cut it into pieces."""
        numbers = self.sample.screened.numbers
        if self.sample.cells.codes.size or numbers.shape[1] < 2:
            return False
        n_values = (np.diff(np.sort(numbers, axis=0), axis=0) > 0).sum(axis=0) + 1
        return bool(np.median(n_values) >= FEWEST_VALUES and n_values.min() >= FEWEST_VALUES / 2)

    def blend(self, weights: tuple[float, float]) -> float:
        """Mix a weight for numbers with one for categories, whose graph is the rougher."""
        counts = self.sample.space.numbers.width, len(self.sample.space.categories.columns)
        return float(np.dot(weights, counts) / max(sum(counts), 1))

    @cached_property
    def counting_graph(self) -> RowGraph:
        """The graph that tells k. A few categories would only multiply the numbers' groups."""
        width = self.graph.warp.width
        if not 0 < self.sample.cells.codes.shape[1] < width:
            return self.graph
        points = self.graph.landmarks.points[self.graph.places, :width]
        return RowGraph(points, self.sample.weights, self.graph.warp, self.graph.n_threads)

    def can_cut(self, n_clusters: int) -> bool:
        """Whether there are enough distinct rows for the graph to say anything."""
        enough = len(self.graph.copies) >= max(FEWEST_FOR_GRAPH, 2 * n_clusters)
        return enough and 1 < n_clusters <= MAX_CLUSTERS

    def winner(self, n_clusters: int) -> Winner:
        """Fit and judge."""
        if n_clusters not in self._winners:
            self._winners[n_clusters] = self._judge(n_clusters)
        return self._winners[n_clusters]

    def merits(self, fits: list[Fit]) -> Array:
        """Weigh each mixture's likelihood with the modularity of its clusters."""
        partitions = [self.sample.labels(fit.mixture) for fit in fits]
        modularity = np.array([self.graph.modularity(labels) for labels in partitions])
        logs = np.array([fit.log_likelihood for fit in fits])
        # Any category's values have a high modularity, whether or not they are groups.
        most = [modularity[logs.argmax()] if self._is_a_category(p) else 1 for p in partitions]
        merits = logs + self.blend(NATS_PER_MODULARITY) * np.minimum(modularity, most)
        # Modularity likes even sizes, so it must not overrule clusters that all stand apart.
        is_overruled = logs.max() - logs[merits.argmax()] > TOL
        if is_overruled and apart_clusters(self.view, partitions[logs.argmax()]).all():
            return logs
        return merits

    def misfit(self, fit: Fit) -> float:
        """Give the nats for each row by which a mixture trails the neighbours' density."""
        return self._density - fit.log_likelihood

    def apart(self, winner: Winner) -> Array:
        """Tell the clusters that a gap parts from their neighbours."""
        if winner.is_clean:
            return np.ones(winner.labels.max() + 1, bool)
        return apart_clusters(self.view, winner.labels)

    @cached_property
    def view(self) -> View:
        """The rows as the test for gaps sees them."""
        return view_of(self.sample.table, self.sample.weights, np.random.default_rng(0))

    def _judge(self, n_clusters: int) -> Winner:
        sample = self.sample
        if not self.can_cut(n_clusters):
            fit = sample.best_fit(n_clusters, BREADTHS)
            return self._mixture(fit, "the neighbour graph has nothing to add at this size")
        cuts = [graph.cut(n_clusters, sample.seed) for graph in self.graphs]
        cut = min(cuts, key=lambda each: each.gap_ratio)
        fit, is_clean = sample.fit(cut.labels), cut.gap_ratio < CLEAR_RATIO
        if is_clean and self._agrees(fit, cut):  # no other start can find better clusters
            fit = sample.improve(fit, TOL, MAX_ITER)
        else:
            others = [fit, sample.pruned_fit(n_clusters)]
            fit = sample.best_fit(n_clusters, BREADTHS, others, partial(self._merits_beside, cut))
        if sample.cells.codes.size:
            return self._mixture(fit, "it models categories as well as numbers")
        if not self.may_have_shapes:
            return self._mixture(fit, "a neighbour graph needs two or more finely measured numbers")
        if self._agrees(fit, cut):
            why = "the neighbour graph finds the same clusters"
            return self._mixture(fit, why)._replace(is_clean=is_clean)
        if is_clean:
            why = "it falls cleanly into pieces whose shapes a mixture cannot follow"
        elif cut.gap_ratio < FAIR_RATIO and self.misfit(fit) > MISFIT_NATS:
            why = "the rows form shapes that a mixture's ellipses fit poorly"
        else:
            return self._mixture(fit, "the neighbour graph shows no clearer division")
        labels = np.unique(cut.labels, return_inverse=True)[1]
        reason = f"A graph of nearest neighbours was chosen, since {why}."
        return Winner(labels, fit, cut, reason, is_clean)

    def _merits_beside(self, cut: Cut, fits: list[Fit]) -> Array:
        """A mixture that agrees with the cut wins, if that is clean or this the likeliest."""
        logs = np.array([fit.log_likelihood for fit in fits])
        agrees = np.array([self._agrees(fit, cut) for fit in fits])
        if agrees[logs.argmax()] or (agrees.any() and cut.gap_ratio < CLEAR_RATIO):
            return np.where(agrees, logs, -np.inf)
        return self.merits(fits)

    def _agrees(self, fit: Fit, cut: Cut) -> bool:
        if not self.may_have_shapes:
            return False
        labels = self.sample.labels(fit.mixture)
        return min(_agreement(cut.labels, labels), _agreement(labels, cut.labels)) >= SAME_SHARE

    def _mixture(self, fit: Fit, why: str) -> Winner:
        kept, labels = np.unique(self.sample.labels(fit.mixture), return_inverse=True)
        fit = fit._replace(mixture=fit.mixture.keeping(kept))
        return Winner(labels, fit, None, f"A mixture model was chosen, since {why}.")

    def _is_a_category(self, labels: Array) -> bool:
        codes = self.sample.cells.codes + 1
        return any(_agreement(column, labels) >= CATEGORY_SHARE for column in codes.T)

    @cached_property
    def _density(self) -> float:
        """Estimate a row's mean log density from its neighbours' distance, with no model."""
        points = self.sample.screened.numbers
        n_rows, width = points.shape
        if width > MAX_TREE_COLUMNS or len(self.sample.cells.gappy) > n_rows // 20:
            return -np.inf
        distances, _ = nearest_others(NeighbourIndex(points), DENSITY_NEIGHBOURS, 1)
        log_radius = np.log(np.maximum(distances[:, -1], 1e-3)).mean()
        log_ball = width / 2 * np.log(np.pi) - gammaln(width / 2 + 1) + width * log_radius
        return float(digamma(DENSITY_NEIGHBOURS) - digamma(n_rows) - log_ball)


def _agreement(first: Array, second: Array) -> float:
    """Give the share of rows whose second label is the commonest for their first."""
    width = second.max() + 1
    both = np.bincount(first * width + second, minlength=(first.max() + 1) * width)
    return float(both.reshape(-1, width).max(axis=1).sum() / len(first))
