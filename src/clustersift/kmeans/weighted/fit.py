"""Global k-means with feature weights: the patent's search, and the default one."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow, is_sparse
from clustersift.engine.progress import tracked
from clustersift.engine.rows import Rows
from clustersift.kmeans.all_rows import MOST_STREAMED_PASSES, StreamedPartition
from clustersift.kmeans.coreset import Coreset, thinned
from clustersift.kmeans.lloyd import refine
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.candidates import next_centre
from clustersift.kmeans.search.fit import choose_k, search_sample
from clustersift.kmeans.search.path import (
    N_CANDIDATES,
    Level,
    Solution,
    grow,
    one_cluster,
    plain_step,
)
from clustersift.kmeans.search.sample import points_of
from clustersift.kmeans.search.settings import Found, Settings
from clustersift.kmeans.weighted.weights import WeightedUpdate, WeightRule, moments, moments_of
from clustersift.measures.scaling import Space

START_ROWS, START_ROWS_PER_CLUSTER = 2500, 100
LEVEL_ROWS, LEVEL_ROWS_PER_CLUSTER, LEVEL_ITER = 1000, 30, 2
SAMPLE_ITER, MANY_CLUSTERS_ITER = 30, 4
# With fewer clusters, two starts already try what a swap of centres would.
FEWEST_TO_SWAP = 4
# Rounding must not decide between two starts.
CLEARLY_TIGHTER = 1e-4
# Among clusters that overlap, a diagonal likelihood is too rough a judge of which to join.
SPARE_CLUSTERS, FAR_TIGHTER = 3, 0.3
# Values this many deviations out escape the squashing of tails, so a wild cell stays apart.
FAR_OUT = 1000


class Weighting(NamedTuple):
    """The coordinates of a weighted fit, its rule for weights, and when a refinement ends."""

    space: Space
    rule: WeightRule
    tol: float
    atol: float

    def update(self) -> WeightedUpdate:
        """Give the update for one refinement."""
        unit = self.space.unit
        return WeightedUpdate(self.rule, self.tol, self.atol / unit / unit)

    def screened_space(self) -> Space:
        """Give coordinates in which plain distance heeds the columns' relevance."""
        factors = np.sqrt(np.maximum(self.rule.relevance, 1e-12))
        return Space(self.space.origin, self.space.scale * factors)


def search_with_weights(
    sample: Coreset, weighting: Weighting, settings: Settings, n_threads: int, seed: int
) -> Found:
    """The patent's search: every new cluster is placed and refined under the weights."""
    choice, n_clusters = choose_k(sample, weighting.screened_space(), settings, n_threads, seed)
    space, even = weighting.space.doubled(), weighting.rule.even_metric()
    points = points_of(sample, space, n_threads)
    rng, steps = np.random.default_rng(seed), [1]

    def step(solution: Solution) -> Partition:
        partition, costs, _ = solution
        assert partition.metric is not None
        # A candidate has even weights, so its cost is a multiple of the plain squared distance.
        new = next_centre(partition, costs / even.max(), settings.n_candidates, rng)
        centres = np.concatenate([partition.centres, new])
        grown = Partition(points, centres, np.concatenate([partition.metric, even]))
        steps.append(refine(grown, weighting.update(), settings.max_iter))
        grown.assign()
        return grown

    if settings.init is None:
        start = Partition(points, one_cluster(points).centres, even)
    else:
        start = Partition(points, space.points(settings.init), even.repeat(len(settings.init), 0))
        steps.append(refine(start, weighting.update(), settings.max_iter))
    start.assign()
    path, _ = grow(start, n_clusters, step)
    return Found(space, path, steps[-1], choice)


def search_then_weigh(
    sample: Coreset, weighting: Weighting, settings: Settings, n_threads: int, seed: int
) -> Found:
    """The default search: refine unweighted solutions with weights, and keep the tightest.

    The first is found on the columns as they are. The second has their tails squashed, since long
    tails draw plain k-means away from the groups. The third has its clusters joined by likelihood.
    """
    screened = weighting.screened_space()
    choice, n_clusters = choose_k(sample, screened, settings, n_threads, seed)
    settings = settings._replace(n_clusters=n_clusters, swaps=n_clusters >= FEWEST_TO_SWAP)
    rng = np.random.default_rng(seed)
    few = sample
    if settings.n_candidates != "all":
        size = max(START_ROWS, START_ROWS_PER_CLUSTER * n_clusters, len(screened.scale) // 2)
        few = thinned(sample, size, rng, screened.scale)
    factors = screened.scale / weighting.space.scale
    searched, path, plain = search_sample(few, screened, settings, n_threads, seed)
    labels, n_found, max_iter = plain.partition.labels, len(path[-1].centres), settings.max_iter
    if settings.in_batches:
        del plain  # its rows may be as large as the input
        max_iter = min(max_iter, MANY_CLUSTERS_ITER)
    single = searched.single and weighting.rule.beta is None
    space = weighting.space if single else weighting.space.doubled()
    points = points_of(few, space, n_threads)

    def weighed(labels: Array) -> _Weighed:
        start = _imposed(points, labels, n_found, weighting.rule, settings.in_batches)
        return _weighed(start, weighting, max_iter)

    best = weighed(labels)
    if settings.init is None and not settings.in_batches and n_found > 1:
        squashed = few._replace(points=_squashed(space.doubled().points(few.points)))
        second = search_sample(squashed, Space(0 * factors, factors), settings, n_threads, seed)
        if len(second.path) == len(path):
            other = weighed(second.solution.partition.labels)
            best = other if other.looseness < best.looseness - CLEARLY_TIGHTER else best
        other = weighed(_merged_down(plain, points, weighting.rule, rng))
        best = other if other.looseness < best.looseness - FAR_TIGHTER else best
    last, n_iter, _ = best
    if len(few.indices) < len(sample.indices):
        points = points_of(sample, space, n_threads)
        partition = Partition(points, *last, near=settings.in_batches)
        n_iter = refine(partition, weighting.update(), min(max_iter, SAMPLE_ITER))
        last = Level(partition.centres, partition.metric)

    fewer = thinned(few, max(LEVEL_ROWS, LEVEL_ROWS_PER_CLUSTER * n_clusters), rng, screened.scale)
    points = points_of(fewer, space)
    centres = [level.centres / factors for level in path[:-1]]
    return Found(space, [*_weighed_levels(points, centres, weighting), last], n_iter, choice)


def refine_weights_on_all(
    rows: Rows, weights: PerRow | None, found: Found, weighting: Weighting, max_iter: int
) -> Found:
    """Take the last level from the sample to all the rows, in a few passes."""
    streamed = StreamedPartition(rows, weights, found.space, found.path[-1])
    n_iter = refine(streamed, weighting.update(), min(max_iter, MOST_STREAMED_PASSES))
    last = Level(streamed.centres, streamed.metric)
    return found._replace(path=[*found.path[:-1], last], n_iter=n_iter)


def _squashed(scores: Block) -> Block:
    """Draw in the tails of standardised columns, and restore their spread. Zeros stay zeros."""
    squashed = scores.copy()
    values = squashed.data if is_sparse(squashed) else squashed
    np.arcsinh(2 * values, out=values)
    before, after = (
        (part * part).mean(axis=0) - part.mean(axis=0) ** 2 for part in (scores, squashed)
    )
    return squashed * np.sqrt(np.clip(before, 0, 1) / np.maximum(after, 1e-12)) + scores / FAR_OUT


class _Weighed(NamedTuple):
    level: Level
    n_iter: int
    looseness: float


def _merged_down(
    start: Solution, points: Points, rule: WeightRule, rng: np.random.Generator
) -> Array:
    """Add a few clusters, and join the neighbours that cost the least likelihood. Give the labels.

    Squared error gains more by halving a large cluster than by finding a small one.
    """
    n_clusters = len(start.partition.centres)
    _, finer = grow(start.partition, n_clusters + SPARE_CLUSTERS, plain_step(N_CANDIDATES, rng))
    labels, count = finer.partition.labels, len(finer.partition.centres)
    partition = _imposed(points, labels, count, rule)
    totals = np.column_stack([partition.sizes.sum(axis=0), partition.sums.sum(axis=0)])
    total = totals[:, 0].sum()

    def looseness(totals: Array) -> Array:
        sizes, _, variances = moments_of(totals[:, 0], totals[:, 1:])
        return rule.looseness(sizes / total, variances)

    heirs, numbers = finer.partition.heirs(), np.arange(count)
    for _ in range(count - n_clusters):
        # Each cluster may join its heir, or else the one before it, so that some pair is left.
        ones = numbers
        others = np.where(numbers[heirs] == numbers, np.roll(numbers, 1), numbers[heirs])
        own = looseness(totals)
        prices = looseness(totals[ones] + totals[others]) - own[ones] - own[others]
        cheapest = np.where(ones == others, np.inf, prices).argmin()
        totals[others[cheapest]] += totals[ones[cheapest]]
        numbers = np.where(numbers == ones[cheapest], others[cheapest], numbers)
    return np.unique(numbers, return_inverse=True)[1][labels]


def _imposed(
    points: Points, labels: Array, n_clusters: int, rule: WeightRule, near: bool = False
) -> Partition:
    metric = np.repeat(rule.even_metric(), n_clusters, axis=0)
    partition = Partition(points, np.zeros_like(metric), metric, near=near)
    partition.impose(labels)
    return partition


def _weighed(partition: Partition, weighting: Weighting, max_iter: int) -> _Weighed:
    """Refine an unweighted solution with weights."""
    weighting.update()(partition)
    n_iter = refine(partition, weighting.update(), max_iter)
    partition.assign()
    sizes, _, variances = moments(partition)
    level = Level(partition.centres, partition.metric)
    return _Weighed(level, n_iter, weighting.rule.looseness(sizes / sizes.sum(), variances).sum())


def _weighed_levels(points: Points, path: list[Array], weighting: Weighting) -> list[Level]:
    """Give weights to the unweighted solutions at the smaller k, in a few steps each."""
    levels = []
    for centres in tracked("Weighing columns", path, len(path)):
        metric = np.repeat(weighting.rule.even_metric(), len(centres), axis=0)
        partition = Partition(points, centres, metric, near=True)
        refine(partition, weighting.update(), LEVEL_ITER)
        levels.append(Level(partition.centres, partition.metric))
    return levels
