"""Global k-means with feature weights: the patent's search, and the default one."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.progress import tracked
from clustersift.engine.rows import Block, Rows
from clustersift.kmeans.all_rows import MOST_STREAMED_PASSES, StreamedPartition
from clustersift.kmeans.candidates import next_centre
from clustersift.kmeans.lloyd import refine
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.plain_fit import Found, Searched, Settings, choose_k, search_sample
from clustersift.kmeans.sampling import Sample, thinned
from clustersift.kmeans.search import Level, Solution, grow, one_cluster
from clustersift.kmeans.space import Space
from clustersift.kmeans.weights import WeightedUpdate, WeightRule

START_ROWS, START_ROWS_PER_CLUSTER = 2500, 100
LEVEL_ROWS, LEVEL_ROWS_PER_CLUSTER, LEVEL_ITER = 1000, 30, 2
SAMPLE_ITER = 30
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
    sample: Sample, weighting: Weighting, settings: Settings, n_threads: int, seed: int
) -> Found:
    """The patent's search: every new cluster is placed and refined under the weights."""
    choice, n_clusters = choose_k(sample, weighting.screened_space(), settings, n_threads, seed)
    space, even = weighting.space.doubled(), weighting.rule.even_metric()
    points = Points(space.points(sample.points), sample.weights, n_threads)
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

    start = Partition(points, one_cluster(points).centres, even)
    start.assign()
    path, _ = grow(start, n_clusters, step)
    return Found(space, path, steps[-1], choice)


def search_then_weigh(
    sample: Sample, weighting: Weighting, settings: Settings, n_threads: int, seed: int
) -> Found:
    """The default search: refine unweighted solutions with weights, and keep the tighter.

    One is found on the columns as they are and one with their tails squashed, since long tails
    draw plain k-means away from the groups.
    """
    screened = weighting.screened_space()
    choice, n_clusters = choose_k(sample, screened, settings, n_threads, seed)
    settings = settings._replace(n_clusters=n_clusters)
    rng = np.random.default_rng(seed)
    few = sample
    if settings.n_candidates != "all":
        size = max(START_ROWS, START_ROWS_PER_CLUSTER * n_clusters, len(screened.scale) // 2)
        few = thinned(sample, size, rng, screened.scale)
    factors = screened.scale / weighting.space.scale
    squashed = few._replace(points=_squashed(weighting.space.doubled().points(few.points)))
    starts = [(few, screened), (squashed, Space(np.zeros(len(factors)), factors))]
    plain, tamed = (search_sample(*start, settings, n_threads, seed) for start in starts)

    single = plain.space.single and weighting.rule.beta is None
    space = weighting.space if single else weighting.space.doubled()
    points = Points(space.points(few.points), few.weights, n_threads)
    usable = [plain, tamed] if len(tamed.path) == len(plain.path) else [plain]
    refined = [_weighed(points, start, weighting, settings.max_iter) for start in usable]
    _, last, n_iter = min(refined, key=lambda outcome: outcome[0])
    if len(few.indices) < len(sample.indices):
        partition = Partition(Points(space.points(sample.points), sample.weights, n_threads), *last)
        n_iter = refine(partition, weighting.update(), min(settings.max_iter, SAMPLE_ITER))
        last = Level(partition.centres, partition.metric)

    fewer = thinned(few, max(LEVEL_ROWS, LEVEL_ROWS_PER_CLUSTER * n_clusters), rng, screened.scale)
    points = Points(space.points(fewer.points), fewer.weights)
    centres = [level.centres / factors for level in plain.path[:-1]]
    return Found(space, [*_weighed_levels(points, centres, weighting), last], n_iter, choice)


def refine_weights_on_all(
    rows: Rows, weights: Any, found: Found, weighting: Weighting, max_iter: int
) -> Found:
    """Take the last level from the sample to all the rows, in a few passes."""
    streamed = StreamedPartition(rows, weights, found.space, found.path[-1])
    n_iter = refine(streamed, weighting.update(), min(max_iter, MOST_STREAMED_PASSES))
    last = Level(streamed.centres, streamed.metric)
    return found._replace(path=[*found.path[:-1], last], n_iter=n_iter)


def _squashed(scores: Block) -> Block:
    """Draw in the tails of standardised columns, and restore their spread. Zeros stay zeros."""
    squashed = scores.copy()
    values = squashed.data if sparse.issparse(squashed) else squashed
    np.arcsinh(2 * values, out=values)
    before, after = (
        (part * part).mean(axis=0) - part.mean(axis=0) ** 2 for part in (scores, squashed)
    )
    return squashed * np.sqrt(np.clip(before, 0, 1) / np.maximum(after, 1e-12)) + scores / FAR_OUT


def _weighed(
    points: Points, start: Searched, weighting: Weighting, max_iter: int
) -> tuple[float, Level, int]:
    """Refine an unweighted solution with weights. Give its looseness, clusters and steps."""
    n_clusters = len(start.path)
    metric = np.repeat(weighting.rule.even_metric(), n_clusters, axis=0)
    partition = Partition(points, np.zeros_like(metric), metric)
    partition.impose(start.solution.partition.labels)
    weighting.update()(partition)
    n_iter = refine(partition, weighting.update(), max_iter)
    partition.assign()
    return weighting.rule.looseness(partition), Level(partition.centres, partition.metric), n_iter


def _weighed_levels(points: Points, path: list[np.ndarray], weighting: Weighting) -> list[Level]:
    """Give weights to the unweighted solutions at the smaller k, in a few steps each."""
    levels = []
    for centres in tracked("Weighing columns", path, len(path)):
        metric = np.repeat(weighting.rule.even_metric(), len(centres), axis=0)
        partition = Partition(points, centres, metric)
        refine(partition, weighting.update(), LEVEL_ITER)
        levels.append(Level(partition.centres, partition.metric))
    return levels
