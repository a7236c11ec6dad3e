"""The closing refinement, from the sample's centres to those of all the rows."""

import numpy as np

from clustersift.engine.arrays import PerRow, unit_rows
from clustersift.engine.rows import LocalRows, Rows
from clustersift.kmeans.all_rows import MOST_STREAMED_PASSES, StreamedPartition, exact_means
from clustersift.kmeans.lloyd import converge, refine, to_means
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.search.batches import occupied
from clustersift.kmeans.search.path import (
    Level,
)
from clustersift.kmeans.search.sample import stands_for_all
from clustersift.kmeans.search.settings import Found, Searched, Settings

TOL_OF_FEW, TOL_OF_MANY = 1e-6, 1e-3
# In larger clusters, moving single rows gains nothing that Lloyd's iteration has not.
TRANSFER_ROWS_PER_CLUSTER = 400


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
