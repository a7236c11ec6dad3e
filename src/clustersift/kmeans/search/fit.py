"""Global k-means without weights, from a sample of the rows to all of them."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow, squared_lengths, unit_rows
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows
from clustersift.kmeans.all_rows import MOST_STREAMED_PASSES, StreamedPartition, exact_means
from clustersift.kmeans.choice import ClusterChoice, choose_clusters
from clustersift.kmeans.coreset import Coreset, draw_coreset, thinned
from clustersift.kmeans.lloyd import converge, refine, to_means, to_means_patiently
from clustersift.kmeans.partition import FEW_CLUSTERS, Partition, Points
from clustersift.kmeans.search.batches import halving_step, occupied, swap_batches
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
from clustersift.measures.scaling import Space, directions

PATH_ROWS, PATH_ROWS_PER_CLUSTER = 2048, 48
SWAP_ROWS, SWAP_ROWS_PER_CLUSTER, SWAP_SHARE, MOST_SWAP_ROWS = 16384, 256, 8, 2**17
# On the way to many clusters, so many are added singly. Each later sample serves a fourfold growth.
SINGLE_CLUSTERS, GROWTH_PER_SAMPLE = 16, 4
MOST_RESTARTED_CLUSTERS = 9
TOL_OF_FEW, TOL_OF_MANY = 1e-6, 1e-3
# In larger clusters, moving single rows gains nothing that Lloyd's iteration has not.
TRANSFER_ROWS_PER_CLUSTER = 400
# Below this share of the rows' squared lengths, the error is lost in float32's rounding.
FLOAT32_FLOOR = 1e-5


class Settings(NamedTuple):
    """What the user asked of a fit."""

    n_clusters: int | str
    max_clusters: int
    n_candidates: int | str
    max_iter: int
    tol: float | str
    n_random_swaps: int | str = 0
    swaps: bool = True
    init: Array | None = None

    @property
    def most_clusters(self) -> int:
        """The longest path that may be needed."""
        return self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters

    @property
    def in_batches(self) -> bool:
        """Whether the clusters are too many to add one at a time, or to compare with each row."""
        return self.most_clusters > FEW_CLUSTERS and self.n_candidates != "all"


class Found(NamedTuple):
    """The outcome of a search: the clusters at each k, the last ones refined on all rows."""

    space: Space
    path: list[Level]
    n_iter: int
    choice: ClusterChoice | None = None


class Searched(NamedTuple):
    """The outcome of a search on a sample."""

    space: Space
    path: list[Level]
    solution: Solution


def draw_sample(
    rows: Rows,
    weights: PerRow | None,
    settings: Settings,
    rng: np.random.Generator,
    scale: Array | None = None,
    unit_length: bool = False,
) -> Coreset:
    """Draw the rows that the search works on. None has a weight of 0."""
    size = _sample_size(rows, settings)
    if isinstance(rows, LocalRows) and rows.in_memory and rows.n_rows <= size:
        held = np.ones(rows.n_rows) if weights is None else np.asarray(weights)
        sample = Coreset(np.arange(rows.n_rows), rows.block(slice(0, rows.n_rows)), held)
    else:
        sample = draw_coreset(rows, size, rng, weights, scale, unit_length)
    if unit_length:
        sample = sample._replace(points=directions(sample.points))
        # A row of zeros has no direction, so it pulls on no centre.
        if (has_length := squared_lengths(sample.points) > 0).any():
            sample = sample._replace(weights=sample.weights * has_length)
    if sample.weights.all() or not sample.weights.any():
        return sample
    return Coreset(*(values[sample.weights > 0] for values in sample))


def choose_k(
    sample: Coreset, space: Space, settings: Settings, n_threads: int, seed: int
) -> tuple[ClusterChoice | None, int]:
    """Give the k to fit, and for "auto" the reasons, from one path up to the largest k."""
    if not isinstance(settings.n_clusters, str):
        return None, settings.n_clusters
    rng = np.random.default_rng(seed)
    few = thinned(sample, _path_rows(sample, settings.max_clusters), rng, space.scale)
    points = Points(space.points(few.points), few.weights, n_threads)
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


def refine_on_all(
    rows: Rows, weights: PerRow | None, searched: Searched, settings: Settings
) -> Found:
    """Take the sample's best centres to a fixed point of all the rows."""
    space, path, (partition, _, error) = searched
    tol = TOL_OF_MANY if settings.in_batches else TOL_OF_FEW
    least_fall = error * (tol if isinstance(settings.tol, str) else settings.tol)
    partition.spherical = space.unit_length
    partition.move_centres()
    is_whole = partition.points.n_rows == rows.n_rows
    is_enough = stands_for_all(partition.points.n_rows, rows, settings)
    if is_whole or is_enough:
        n_iter = _settle(partition, least_fall, settings.max_iter)
    if is_enough:
        centres = partition.centres
    elif isinstance(rows, LocalRows) and (is_whole or rows.in_memory):
        if not is_whole:
            held = None if weights is None else np.asarray(weights)
            points = Points(space.all_points(rows), held, rows.n_threads)
            partition = Partition(points, partition.centres, near=settings.in_batches)
            partition.spherical = space.unit_length
            n_iter = converge(partition, least_fall, settings.max_iter)
        centres = exact_means(rows, space, partition)
    else:
        streamed = StreamedPartition(rows, weights, space, Level(partition.centres))
        passes = min(settings.max_iter, MOST_STREAMED_PASSES)
        n_iter = refine(streamed, to_means(least_fall), passes)
        centres = streamed.centres
    path = [*path[:-1], Level(occupied(centres, partition) if settings.in_batches else centres)]
    if space.unit_length:
        path = [Level(unit_rows(level.centres.astype(np.float64))) for level in path]
    return Found(space, path, n_iter)


def stands_for_all(n_sampled: int, rows: Rows, settings: Settings) -> bool:
    """Among many clusters, tell whether passes over all rows would cost far more than they gain."""
    enough = min(rows.n_rows, SWAP_ROWS_PER_CLUSTER * settings.most_clusters)
    return settings.in_batches and n_sampled >= enough


def _sample_size(rows: Rows, settings: Settings) -> int:
    if settings.n_candidates == "all" and not rows.is_lazy:
        return rows.n_rows
    k = settings.most_clusters
    if settings.in_batches and rows.in_memory:
        return SWAP_ROWS_PER_CLUSTER * k
    wanted = max(SWAP_ROWS, min(rows.n_rows // SWAP_SHARE, MOST_SWAP_ROWS))
    wanted = max(wanted, SWAP_ROWS_PER_CLUSTER * k)
    return affordable_rows(wanted, rows.row_length, max(PATH_ROWS, 32 * k))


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
        few = thinned(sample, _path_rows(sample, n_early), rng, space.scale)
    if settings.in_batches and n_early > SINGLE_CLUSTERS:
        path, solution = _grown(few, space, settings, n_early, n_threads, rng)
    else:
        points = Points(space.points(few.points), few.weights, n_threads)
        start = one_cluster(points, near=settings.in_batches)
        path, solution = grow(start, n_early, plain_step(settings.n_candidates, rng))
    partition = solution.partition
    if few is not sample:
        points = Points(space.points(sample.points), sample.weights, n_threads)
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
    points = Points(space.points(sample.points), sample.weights, n_threads)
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
    few = thinned(sample, _path_rows(sample, n_clusters), rng, space.scale)
    if few is not sample:
        points = Points(space.points(few.points), few.weights, points.n_threads)
    return best_of_restarts(solution, points, rng)


def _step(settings: Settings, n_clusters: int, rng: np.random.Generator) -> Step:
    if settings.in_batches:
        return halving_step(n_clusters)
    return plain_step(settings.n_candidates, rng)


def _path_rows(sample: Coreset, n_clusters: int) -> int:
    """A mean of few rows in many columns is mostly noise, so wide tables need more rows."""
    return max(PATH_ROWS, PATH_ROWS_PER_CLUSTER * n_clusters, sample.points.shape[1] // 2)


def _lost_in_rounding(solution: Solution) -> bool:
    partition = solution.partition
    lengths = np.square(partition.centres, dtype=np.float64).sum(axis=1)
    return solution.error <= FLOAT32_FLOOR * float(partition.sizes.sum(axis=0) @ lengths)


def _settle(partition: Partition, least_fall: float, max_iter: int) -> int:
    """Take turns with Lloyd's and Hartigan's steps until neither helps."""

    def lloyd(n_steps: int) -> int:
        # No pass among near centres is exact, so there it is no use to doubt the bounds.
        if partition.near:
            return refine(partition, to_means(least_fall), n_steps)
        return converge(partition, least_fall, n_steps)

    steps = lloyd(max_iter)
    are_large = partition.points.n_rows > TRANSFER_ROWS_PER_CLUSTER * len(partition.centres)
    if are_large or partition.spherical:
        return steps
    while steps < max_iter and partition.transfer_rows() > least_fall:
        steps += lloyd(max_iter - steps)
    return steps
