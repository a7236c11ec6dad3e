"""Global k-means without weights, from a sample of the rows to all of them."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import PerRow
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows
from clustersift.kmeans.all_rows import MOST_STREAMED_PASSES, StreamedPartition, exact_means
from clustersift.kmeans.choice import ClusterChoice, choose_clusters
from clustersift.kmeans.coreset import Coreset, thinned
from clustersift.kmeans.lloyd import converge, refine, to_means, to_means_patiently
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.path import (
    N_CANDIDATES,
    SWAP_TOL,
    Level,
    Solution,
    grow,
    one_cluster,
    plain_step,
    swap_centres,
)
from clustersift.measures.scaling import Space

PATH_ROWS, PATH_ROWS_PER_CLUSTER = 2048, 48
SWAP_ROWS, SWAP_ROWS_PER_CLUSTER, SWAP_SHARE, MOST_SWAP_ROWS = 16384, 256, 8, 2**17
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
    tol: float
    n_random_swaps: int | str = 0
    swaps: bool = True

    @property
    def most_clusters(self) -> int:
        """The longest path that may be needed."""
        return self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters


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


def sample_size(rows: Rows, settings: Settings) -> int:
    """Say how many rows the search works on."""
    if settings.n_candidates == "all" and not rows.is_lazy:
        return rows.n_rows
    k = settings.most_clusters
    wanted = max(SWAP_ROWS, min(rows.n_rows // SWAP_SHARE, MOST_SWAP_ROWS))
    wanted = max(wanted, SWAP_ROWS_PER_CLUSTER * k)
    return affordable_rows(wanted, rows.row_length, max(PATH_ROWS, 32 * k))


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
    rng, n_clusters = np.random.default_rng(seed), settings.most_clusters
    few = sample
    if settings.n_candidates != "all":
        few = thinned(sample, _path_rows(sample, n_clusters), rng, space.scale)
    points = Points(space.points(few.points), few.weights, n_threads)
    path, solution = grow(one_cluster(points), n_clusters, plain_step(settings.n_candidates, rng))
    if few is not sample:
        points = Points(space.points(sample.points), sample.weights, n_threads)
        partition = Partition(points, path[-1].centres)
        refine(partition, to_means_patiently(SWAP_TOL * solution.error), settings.max_iter)
        more, solution = grow(partition, n_clusters, plain_step(N_CANDIDATES, rng))
        path += more[1:]
    if settings.swaps:
        solution = swap_centres(solution, settings.n_random_swaps, rng)
    if space.single and _lost_in_rounding(solution):
        return search_sample(sample, space.doubled(), settings, n_threads, seed)
    return Searched(space, path, solution)


def refine_on_all(
    rows: Rows, weights: PerRow | None, searched: Searched, settings: Settings
) -> Found:
    """Take the sample's best centres to a fixed point of all the rows."""
    space, path, (partition, _, error) = searched
    least_fall = settings.tol * error
    if isinstance(rows, LocalRows) and partition.points.n_rows == rows.n_rows:
        n_iter = _settle(partition, least_fall, settings.max_iter)
        centres = exact_means(rows, space, partition)
    elif isinstance(rows, LocalRows) and rows.in_memory:
        held = None if weights is None else np.asarray(weights)
        points = Points(space.all_points(rows), held, rows.n_threads)
        partition = Partition(points, partition.centres)
        n_iter = converge(partition, least_fall, settings.max_iter)
        centres = exact_means(rows, space, partition)
    else:
        if partition.points.n_rows == rows.n_rows:
            _settle(partition, least_fall, settings.max_iter)
        streamed = StreamedPartition(rows, weights, space, Level(partition.centres))
        passes = min(settings.max_iter, MOST_STREAMED_PASSES)
        n_iter = refine(streamed, to_means(least_fall), passes)
        centres = streamed.centres
    return Found(space, [*path[:-1], Level(centres)], n_iter)


def _path_rows(sample: Coreset, n_clusters: int) -> int:
    """A mean of few rows in many columns is mostly noise, so wide tables need more rows."""
    return max(PATH_ROWS, PATH_ROWS_PER_CLUSTER * n_clusters, sample.points.shape[1] // 2)


def _lost_in_rounding(solution: Solution) -> bool:
    partition = solution.partition
    lengths = np.square(partition.centres, dtype=np.float64).sum(axis=1)
    return solution.error <= FLOAT32_FLOOR * float(partition.sizes.sum(axis=0) @ lengths)


def _settle(partition: Partition, least_fall: float, max_iter: int) -> int:
    """Take turns with Lloyd's and Hartigan's steps until neither helps."""
    steps = converge(partition, least_fall, max_iter)
    if partition.points.n_rows > TRANSFER_ROWS_PER_CLUSTER * len(partition.centres):
        return steps
    while steps < max_iter and partition.transfer_rows() > least_fall:
        steps += converge(partition, least_fall, max_iter - steps)
    return steps
