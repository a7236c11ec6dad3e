"""The global search: grow the clusters one at a time, then move the least useful ones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, dense
from clustersift.engine.progress import tracked
from clustersift.engine.sampling import weighted_rows
from clustersift.engine.threads import serial_blas
from clustersift.kmeans.lloyd import refine, to_means, to_means_patiently
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.candidates import next_centre, promising_centres, splitting_centres

N_CANDIDATES = 32
PATH_TOL, PATH_ITER = 1e-3, 20
SWAP_TOL, SWAP_ITER = 2e-4, 40
WIDEST_SWAP = 6
N_RESTARTS = 8
LONELY_ROWS, MANY_COLUMNS = 16, 100
GROWN_ITER, RANDOM_SWAP_ITER = 5, 2
RANDOM_SWAP_CELLS, FEWEST_RANDOM_SWAPS = 600_000, 2
ACCEPTED_LOSS = 0.1  # of one cluster's share of the error
# Lloyd's iteration stalls early in clusters this small, so Hartigan's step joins in.
SMALL_CLUSTER_ROWS, TRANSFER_ROUNDS = 64, 5


class Solution(NamedTuple):
    """A partition, with each row's cost and their weighted sum."""

    partition: Partition
    costs: Array
    error: float


# Gives a refined partition with more clusters.
Step = Callable[[Solution], Partition]


def measured(partition: Partition) -> Solution:
    """Cost a partition's rows."""
    costs = partition.costs()
    return Solution(partition, costs, float(partition.points.weights @ costs))


def one_cluster(points: Points, near: bool = False) -> Partition:
    """Put all rows in one cluster, about their centroid."""
    partition = Partition(points, np.zeros((1, points.n_columns)), near=near)
    refine(partition, to_means(0), 1)
    return partition


class Level(NamedTuple):
    """The clusters at one k of the path."""

    centres: Array
    metric: Array | None = None


def level_between(lower: Level, upper: Level, n_clusters: int) -> Level:
    """Give a level that a step skipped: the one before it, and the first centres that it added.

    A centre that is then the nearest of just one later centre, as after halving, becomes that one.
    """
    n_lower = len(lower.centres)
    both = np.concatenate([lower.centres, upper.centres])
    picks = np.r_[:n_lower, 2 * n_lower : n_lower + min(n_clusters, len(upper.centres))]
    owners = Points(upper.centres).nearest(both[picks])
    sole = np.flatnonzero(np.bincount(owners)[owners] == 1)
    picks[owners[sole]] = n_lower + sole
    if lower.metric is None or upper.metric is None:
        return Level(both[picks])
    return Level(both[picks], np.concatenate([lower.metric, upper.metric])[picks])


def grow(start: Partition, n_clusters: int, step: Step) -> tuple[list[Level], Solution]:
    """Take steps until there are `n_clusters`. Give the level after each, and the last solution.

    The path ends early when no row is left to part from its centre.
    """
    solution = measured(start)
    path = [Level(start.centres, start.metric)]
    sizes = range(len(start.centres) + 1, n_clusters + 1)
    for size in tracked("Adding clusters", sizes, len(sizes)):
        if len(path[-1].centres) >= size:
            continue
        grown = step(solution) if solution.error > 0 else solution.partition
        if len(grown.centres) < size:
            break
        solution = measured(grown)
        path.append(Level(grown.centres, grown.metric))
    return path, solution


def plain_step(n_candidates: int | str, rng: np.random.Generator) -> Step:
    """The step of unweighted k-means, trying "all" rows or a sample of candidates."""

    def step(solution: Solution) -> Partition:
        new = next_centre(solution.partition, solution.costs, n_candidates, rng)
        return _with_more(solution, new, PATH_TOL, PATH_ITER, rng)

    return step


def best_of_restarts(best: Solution, few: Points, rng: np.random.Generator) -> Solution:
    """Also try k-means from random rows, first on the `few` of them, and keep the best solution.

    Among few clusters the best one may share no centre with the path's, so no swap leads to it.
    """
    points, n_clusters = best.partition.points, len(best.partition.centres)
    least_fall, trials = PATH_TOL * best.error, []
    for _ in range(N_RESTARTS):
        partition = Partition(few, dense(few.matrix[weighted_rows(few.weights, n_clusters, rng)]))
        refine(partition, to_means(least_fall), PATH_ITER)
        if few is not points:
            partition = Partition(points, partition.centres)
            refine(partition, to_means(least_fall), 2)
        trials.append(measured(partition))
    trial = min(trials, key=lambda solution: solution.error)
    refine(trial.partition, to_means(SWAP_TOL * best.error), SWAP_ITER)
    return min(best, measured(trial.partition), key=lambda solution: solution.error)


def swap_centres(best: Solution, n_random_swaps: int | str, rng: np.random.Generator) -> Solution:
    """Add a few centres, remove as many of the least useful, and keep the result if it is better.

    Each failure narrows the swap by one. After those come random swaps, with more chance in their
    picks, which may also go on from a slightly worse result. With "auto", small tables get many,
    as they are cheap there.
    """
    points, n_clusters = best.partition.points, len(best.partition.centres)
    widest = min(WIDEST_SWAP, (n_clusters + 1) // 2)
    if isinstance(n_random_swaps, str):
        affordable = RANDOM_SWAP_CELLS // (
            (points.n_rows + 8 * n_clusters) * (points.n_columns + 32)
        )
        n_random_swaps = min(n_clusters**3 // 14, max(affordable, FEWEST_RANDOM_SWAPS))
    tries = [(count, False) for count in range(widest, 0, -1)]
    tries += [(max(widest - attempt % 3, 1), True) for attempt in range(n_random_swaps)]
    current = best
    for count, at_random in tracked("Moving clusters", tries, len(tries)):
        while best.error > 0 and n_clusters > 1:
            trial = _swap(current, count, at_random, rng)
            gain = 1 - trial.error / best.error
            if gain > 0:
                best = trial
            if gain > (-ACCEPTED_LOSS / n_clusters if at_random else 0):
                current = trial
            if gain < SWAP_TOL:
                break
    return best


def _swap(solution: Solution, count: int, at_random: bool, rng: np.random.Generator) -> Solution:
    partition, costs, error = solution
    n_candidates = 2 * count if at_random else N_CANDIDATES + 4 * count
    new = promising_centres(partition, costs, count, n_candidates, rng)
    grown = _with_more(solution, new, SWAP_TOL, RANDOM_SWAP_ITER if at_random else GROWN_ITER, rng)
    losses = grown.losses(grown.costs())
    if at_random:
        losses *= rng.lognormal(0, 0.5, len(losses))
    n_extra = len(grown.centres) - len(partition.centres)
    shrunk = grown.without_centres(_least_useful(grown.centres, losses, n_extra))
    refine(shrunk, to_means(SWAP_TOL * error), SWAP_ITER)
    if partition.points.n_rows < SMALL_CLUSTER_ROWS * len(shrunk.centres):
        for _ in range(TRANSFER_ROUNDS):
            if shrunk.transfer_rows() <= SWAP_TOL * error:
                break
    return measured(shrunk)


def _with_more(
    solution: Solution, new: Array, tol: float, max_iter: int, rng: np.random.Generator
) -> Partition:
    """Add centres and refine.

    With very many columns a new centre may win hardly a row but the one it came from. Then try
    cutting clusters in half.
    """
    partition, costs, error = solution
    grown = partition.with_centres(new, costs)
    refine(grown, to_means(tol * error), max_iter)
    n_won = np.count_nonzero(grown.labels >= len(partition.centres))
    if n_won > LONELY_ROWS * len(new) or partition.points.n_columns < MANY_COLUMNS:
        return grown
    halved = partition.with_centres(splitting_centres(partition, costs, len(new), rng), costs)
    refine(halved, to_means_patiently(tol * error), PATH_ITER)
    return min(grown, halved, key=lambda option: measured(option).error)


def _least_useful(centres: Array, losses: Array, count: int) -> Array:
    """Pick the centres of least loss, but spare each one's nearest neighbour: it gains rows."""
    gone = [int(losses.argmin())]
    while len(gone) < count:
        gaps = np.square(centres - centres[gone[-1]]).sum(axis=1)
        gaps[gone] = losses[gone] = np.inf
        losses[gaps.argmin()] = np.finfo(float).max
        gone.append(int(losses.argmin()))
    return np.array(gone)


@serial_blas()
def centre_path(
    points: Block, max_k: int, rng: np.random.Generator, weights: Array | None = None
) -> list[Array]:
    """Give k-means centres for k = 1..max_k on rows in memory (float32 or float64, of order 1).

    The list is shorter if the rows run out of distinct values.
    """
    path, _ = grow(one_cluster(Points(points, weights)), max_k, plain_step(N_CANDIDATES, rng))
    return [level.centres for level in path]
