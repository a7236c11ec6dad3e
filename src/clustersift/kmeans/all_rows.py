"""Passes over all the rows, after a search on a sample of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow
from clustersift.engine.rows import LocalRows, Rows
from clustersift.kmeans.assigner import Assigner, numbers_by_size
from clustersift.kmeans.partition import EMPTY_SHARE, FEW_CLUSTERS, Clusters, Partition, Points
from clustersift.kmeans.passes.exact import total_rows
from clustersift.kmeans.search.path import Level, level_between
from clustersift.measures.scaling import Space

MOST_STREAMED_PASSES = 8
# Labelling the rows at every k costs k**2 / 2 distances and k bytes a row, so it has limits.
MOST_LABELLED_LEVELS = 128
MOST_STORED_LABELS = 2**27
# On the way to many clusters it would outweigh the search, so it gets only so many multiply-adds.
MOST_LABELLING_WORK = 2**31


class StreamedPartition(Clusters):
    """A partition of rows that are not held: each `assign` is one full pass, with no bounds."""

    def __init__(self, rows: Rows, weights: PerRow | None, space: Space, level: Level) -> None:
        super().__init__(level.centres, level.metric, space.dtype)
        self.rows, self.weights, self.space = rows, weights, space
        self.spherical = space.unit_length

    def assign(self) -> None:
        """Add up each cluster's rows."""
        level = Level(self.centres, self.metric)
        sums, sizes = self.rows.summarise(_tally, self.space, level, aligned=(self.weights,))
        self.sums, self.sizes = sums[None], sizes[None]
        self.least_size = EMPTY_SHARE * float(sizes.sum())


def exact_means(rows: LocalRows, space: Space, partition: Partition) -> Array:
    """Give the clusters' means from the rows as given, free of float32's rounding."""
    aligned = (partition.points.weights, partition.labels)
    shared = (space.doubled(), len(partition.centres))
    sums, sizes = rows.summarise(_exact_sums, *shared, aligned=aligned)
    sizes = sizes[:, None]
    return np.divide(sums, sizes, out=partition.centres.astype(np.float64), where=sizes > 0)


class Model(NamedTuple):
    """A fitted k: the model, its cost over all rows, and the rows' labels if they were kept."""

    assigner: Assigner
    cost: float
    labels: PerRow | None


def filled_path(rows: Rows, path: list[Level]) -> list[Level]:
    """Add the levels that the search skipped, as far as they can be labelled."""
    filled, largest = path[:1], _largest_labelled(rows, path)
    for lower, upper in pairwise(path):
        skipped = range(len(lower.centres) + 1, min(len(upper.centres), largest + 1))
        filled += [*(level_between(lower, upper, size) for size in skipped), upper]
    return filled


def label_path(rows: Rows, weights: PerRow | None, space: Space, path: list[Level]) -> list[Model]:
    """Assign all rows at each k in one pass, and number each k's clusters by falling size.

    A k past the limits keeps its centres, but has no labels and NaN for a cost.
    """
    drafts, largest = [draft_model(space, level) for level in path], _largest_labelled(rows, path)
    n_early = sum(len(level.centres) <= largest for level in path[:-1])
    labelled = [*drafts[:n_early], drafts[-1]]
    places = None
    if not rows.is_lazy:
        places = np.empty((len(labelled), rows.n_rows), np.min_scalar_type(len(path[-1].centres)))
    aligned = (weights, None if places is None else places.T)
    costs, *sizes = rows.summarise(_label, labelled, aligned=aligned)
    models = []
    for at, draft in enumerate(labelled):
        assigner, numbers = _by_size(draft, sizes[at])
        if places is not None:
            places[at] = numbers.astype(places.dtype).take(places[at])
        labels = assigner.predict(rows) if places is None else places[at]
        models.append(Model(assigner, float(costs[at]), labels))
    unlabelled = [Model(draft, np.nan, None) for draft in drafts[n_early:-1]]
    return [*models[:-1], *unlabelled, models[-1]]


def draft_model(space: Space, level: Level) -> Assigner:
    """Give a model whose clusters are numbered as the search left them."""
    metric = None if level.metric is None else level.metric.astype(np.float64)
    numbers = np.arange(len(level.centres), dtype=np.int32)
    return Assigner(space, level.centres.astype(np.float64), metric, numbers)


def _largest_labelled(rows: Rows, path: list[Level]) -> int:
    """Give the largest k, short of the last, at which the rows are labelled."""
    largest = MOST_LABELLED_LEVELS
    if not rows.is_lazy:
        largest = min(largest, MOST_STORED_LABELS // rows.n_rows)
    if len(path[-1].centres) > FEW_CLUSTERS:
        work = np.cumsum(np.arange(largest) + 24.0) * rows.n_rows * (rows.row_length + 12)
        largest = np.count_nonzero(work <= MOST_LABELLING_WORK)
    return largest


def _by_size(draft: Assigner, sizes: Array) -> tuple[Assigner, Array]:
    """Drop centres without rows, and number the rest."""
    numbers, kept = numbers_by_size(draft.centres, sizes), sizes > 0
    metric = None if draft.metric is None else draft.metric[kept]
    return Assigner(draft.space, draft.centres[kept], metric, numbers[kept]), numbers


def _tally(block: Block, weights: Array | None, space: Space, level: Level) -> tuple[Array, ...]:
    partition = Partition(Points(space.points(block), weights), *level)
    partition.assign()
    return partition.sums.sum(axis=0), partition.sizes.sum(axis=0)


def _exact_sums(
    block: Block, weights: Array, labels: Array, space: Space, n_clusters: int
) -> tuple[Array, ...]:
    points = Points(space.points(block), weights)
    sums, sizes = np.zeros((n_clusters, points.n_columns)), np.zeros(n_clusters)
    total_rows(points.packed, points.numbers, labels, points.weights, sums, sizes)
    return sums, sizes


def _label(
    block: Block, weights: Array | None, out: Array | None, models: list[Assigner]
) -> tuple[Array, ...]:
    """Give each model's cost and cluster sizes, and write the rows' places into `out`."""
    last = models[-1]
    points = Points(last.space.points(block), weights)
    # A row of weight 0 still needs its cluster to exist.
    presence = None if weights is None else np.maximum(weights, 1e-300)
    costs, sizes = np.empty(len(models)), []
    for at, model in enumerate(models):
        places = model.nearest(points)
        measured = last.exact_points(block, weights) if model is last else points
        costs[at] = model.cost_of(measured, places)
        sizes.append(np.bincount(places, presence, len(model.centres)))
        if out is not None:
            out[:, at] = places
    return costs, *sizes
