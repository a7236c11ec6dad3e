"""Global k-means without weights, on a sample of the rows."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.kmeans.choice import ClusterChoice, choose_clusters
from clustersift.kmeans.coreset import Coreset, thinned
from clustersift.kmeans.lloyd import refine, to_means, to_means_patiently
from clustersift.kmeans.partition import Partition
from clustersift.kmeans.search.batches import halving_step, swap_batches
from clustersift.kmeans.search.path import (
    N_CANDIDATES,
    SWAP_TOL,
    Level,
    Solution,
    Step,
    best_of_restarts,
    grow,
    one_cluster,
    plain_step,
    swap_centres,
)
from clustersift.kmeans.search.sample import path_rows, points_of
from clustersift.kmeans.search.settings import Searched, Settings
from clustersift.measures.scaling import Space

# On the way to many clusters, so many are added singly. Each later sample serves a fourfold growth.
SINGLE_CLUSTERS, GROWTH_PER_SAMPLE = 16, 4
MOST_RESTARTED_CLUSTERS = 9
# Below this share of the rows' squared lengths, the error is lost in float32's rounding.
FLOAT32_FLOOR = 1e-5


def choose_k(
    sample: Coreset, space: Space, settings: Settings, n_threads: int, seed: int
) -> tuple[ClusterChoice | None, int]:
    """Give the k to fit, and for "auto" the reasons, from one path up to the largest k."""
    if not isinstance(settings.n_clusters, str):
        return None, settings.n_clusters
    rng = np.random.default_rng(seed)
    few = thinned(
        sample, path_rows(sample, settings.max_clusters), rng, space.scale, space.unit_length
    )
    points = points_of(few, space, n_threads)
    path, last = grow(one_cluster(points), settings.max_clusters, plain_step(N_CANDIDATES, rng))
    if space.single and _lost_in_rounding(last):
        return choose_k(sample, space.doubled(), settings, n_threads, seed)
    choice = choose_clusters(points.matrix, points.weights, [level.centres for level in path], rng)
    return choice, choice.n_clusters


def search_sample(
    sample: Coreset, space: Space, settings: Settings, n_threads: int, seed: int
) -> Searched:
    """Grow the path on a few rows and swap centres on the whole sample, in float32 if it serves."""
    rng = np.random.default_rng(seed)
    if settings.init is not None:
        path, solution = _grown_from(settings.init, sample, space, settings, n_threads, rng)
    else:
        path, solution = _grown(sample, space, settings, settings.most_clusters, n_threads, rng)
        if settings.swaps:
            solution = _swapped(solution, sample, space, settings, rng)
    if space.single and _lost_in_rounding(solution):
        return search_sample(sample, space.doubled(), settings, n_threads, seed)
    return Searched(space, path, solution)


def _grown(
    sample: Coreset,
    space: Space,
    settings: Settings,
    n_clusters: int,
    n_threads: int,
    rng: np.random.Generator,
) -> tuple[list[Level], Solution]:
    """Grow the path on as few rows as each k needs. The last solution is on the whole sample."""
    n_early, few = n_clusters, sample
    if settings.in_batches:
        n_early = max(n_clusters // GROWTH_PER_SAMPLE, SINGLE_CLUSTERS)
    if settings.n_candidates != "all":
        few = thinned(sample, path_rows(sample, n_early), rng, space.scale, space.unit_length)
    if settings.in_batches and n_early > SINGLE_CLUSTERS:
        path, solution = _grown(few, space, settings, n_early, n_threads, rng)
    else:
        points = points_of(few, space, n_threads)
        start = one_cluster(points, near=settings.in_batches)
        path, solution = grow(start, n_early, plain_step(settings.n_candidates, rng))
    partition = solution.partition
    if few is not sample:
        points = points_of(sample, space, n_threads)
        partition = Partition(points, path[-1].centres, near=settings.in_batches)
        n_iter = min(settings.max_iter, 2) if settings.in_batches else settings.max_iter
        refine(partition, to_means_patiently(SWAP_TOL * solution.error), n_iter)
    more, solution = grow(partition, n_clusters, _step(settings, n_clusters, rng))
    return path + more[1:], solution


def _grown_from(
    init: Array,
    sample: Coreset,
    space: Space,
    settings: Settings,
    n_threads: int,
    rng: np.random.Generator,
) -> tuple[list[Level], Solution]:
    """Refine the user's centres, drop those that win no row, and add as many as are missing."""
    points = points_of(sample, space, n_threads)
    partition = Partition(points, space.points(init), near=settings.in_batches)
    partition.spherical = space.unit_length
    refine(partition, to_means(0), 1)
    is_empty = partition.sizes.sum(axis=0) <= points.least_size
    if len(init) - is_empty.sum() < settings.most_clusters:
        partition = partition.without_centres(np.flatnonzero(is_empty))
        partition.spherical = False
        refine(partition, to_means(0), 1)
    return grow(partition, settings.most_clusters, _step(settings, settings.most_clusters, rng))


def _swapped(
    solution: Solution, sample: Coreset, space: Space, settings: Settings, rng: np.random.Generator
) -> Solution:
    if settings.in_batches:
        return swap_batches(solution)
    solution = swap_centres(solution, settings.n_random_swaps, rng)
    points, n_clusters = solution.partition.points, len(solution.partition.centres)
    if not (settings.n_random_swaps and 1 < n_clusters <= MOST_RESTARTED_CLUSTERS):
        return solution
    few = thinned(sample, path_rows(sample, n_clusters), rng, space.scale, space.unit_length)
    if few is not sample:
        points = points_of(few, space, points.n_threads)
    return best_of_restarts(solution, points, rng)


def _step(settings: Settings, n_clusters: int, rng: np.random.Generator) -> Step:
    if settings.in_batches:
        return halving_step(n_clusters)
    return plain_step(settings.n_candidates, rng)


def _lost_in_rounding(solution: Solution) -> bool:
    partition = solution.partition
    lengths = np.square(partition.centres, dtype=np.float64).sum(axis=1)
    return solution.error <= FLOAT32_FLOOR * float(partition.sizes.sum(axis=0) @ lengths)
