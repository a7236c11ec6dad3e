"""The global search among many clusters, which halves and swaps a batch of them at a time."""

import math

import numpy as np

from clustersift.engine.arrays import Array, dense
from clustersift.engine.progress import tracked
from clustersift.kmeans.lloyd import refine, to_means
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.path import Solution, Step, measured

HALVED_SHARE, HALVING_ITER = 0.7, 1
MOST_SWAPS, SWAP_ITER, LEAST_SWAP_GAIN = 8, 2, 5e-3
# Once the centres around it have moved in, a removed cluster loses about this share of its loss.
LASTING_LOSS = 0.5


def halving_step(n_clusters: int) -> Step:
    """The step that halves the clusters which gain most by it, up to `n_clusters` in all."""

    def step(solution: Solution) -> Partition:
        partition, costs, _ = solution
        size, halves = len(partition.centres), partition.halves(costs)
        count = min(math.ceil(HALVED_SHARE * size), n_clusters - size)
        homes = np.argsort(-halves.gains, kind="stable")[:count]
        grown = partition.with_halves(halves, homes[halves.gains[homes] > 0])
        refine(grown, to_means(0), HALVING_ITER)
        return grown

    return step


def swap_batches(best: Solution) -> Solution:
    """Halve some clusters and remove as many of the least useful, for as long as that pays."""
    for _ in tracked("Moving clusters", range(MOST_SWAPS), MOST_SWAPS):
        partition, costs, error = best
        halves = partition.halves(costs)
        homes, gone = _worthwhile_swaps(halves.gains, partition.losses(costs), partition.heirs())
        swapped = partition.with_halves(halves, homes).without_centres(gone)
        refine(swapped, to_means(0), SWAP_ITER)
        trial = measured(swapped)
        best = trial if trial.error < error else best
        if trial.error >= (1 - LEAST_SWAP_GAIN) * error:
            break
    return best


def occupied(centres: Array, partition: Partition) -> Array:
    """Move the centres that may win no row, once rows meet all centres, onto costly rows.

    A centre is safe if it wins the row that lies nearest to it in `partition`.
    """
    points, centres, costs = partition.points, centres.copy(), partition.costs()
    by_cost = np.argsort(costs)
    witnesses, costliest = np.zeros((2, len(centres)), np.intp)
    witnesses[partition.labels[by_cost[::-1]]] = by_cost[::-1]
    costliest[partition.labels[by_cost]] = by_cost
    spare = np.setdiff1d(costliest, witnesses)
    spare = spare[costs[spare] > 0]
    spare = spare[np.argsort(-costs[spare], kind="stable")]
    while True:
        owners = Points(points.matrix[witnesses]).nearest(centres)
        idle = np.flatnonzero(owners != np.arange(len(centres)))[: len(spare)]
        if not len(idle):
            return centres
        witnesses[idle], spare = spare[: len(idle)], spare[len(idle) :]
        centres[idle] = dense(points.matrix[witnesses[idle]])


def _worthwhile_swaps(gains: Array, losses: Array, heirs: Array) -> tuple[Array, Array]:
    """Pair the clusters that gain most by halving with those that lose least by removal.

    A removed cluster's heir takes over most of its rows, so it has to stay.
    """
    to_halve = iter(np.argsort(-gains, kind="stable").tolist())
    homes, is_gone, is_kept = [], np.zeros(len(gains), bool), np.zeros(len(gains), bool)
    for h in np.argsort(losses, kind="stable").tolist():
        if is_kept[h] or is_gone[heirs[h]]:
            continue
        home = next((other for other in to_halve if other != h and not is_gone[other]), None)
        if home is None or gains[home] <= LASTING_LOSS * max(losses[h], 0):
            break
        homes.append(home)
        is_gone[h] = is_kept[home] = is_kept[heirs[h]] = True
    return np.array(homes, np.intp), np.flatnonzero(is_gone)
