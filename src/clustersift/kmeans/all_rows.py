"""Passes over all the rows, after a search on a sample of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow
from clustersift.engine.rows import LocalRows, Rows
from clustersift.kmeans.assigner import Assigner, numbers_by_size, summed_cost
from clustersift.kmeans.partition import (
    EMPTY_SHARE,
    FEW_CLUSTERS,
    Clusters,
    Expansion,
    Partition,
    Points,
)
from clustersift.kmeans.passes.exact import total_rows
from clustersift.kmeans.passes.labels import totals
from clustersift.kmeans.search.path import Level, level_between
from clustersift.measures.scaling import Space

MOST_STREAMED_PASSES = 8
# Labelling the rows at every k costs k**2 / 2 distances and k bytes a row, so it has limits.
MOST_LABELLED_LEVELS = 128
MOST_STORED_LABELS = 2**27
# On the way to many clusters it would outweigh the search, so it gets only so many multiply-adds.
MOST_LABELLING_WORK = 2**31
STACKED_CENTRES = 256  # so that their products with a tile of rows stay in the cache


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
    largest, last = _largest_labelled(rows, path), draft_model(space, path[-1])
    early = [level for level in path[:-1] if len(level.centres) <= largest]
    places = None
    if not rows.is_lazy:
        places = np.empty((len(early) + 1, rows.n_rows), np.min_scalar_type(len(last.centres)))
    aligned = (weights, None if places is None else places.T)
    costs, *sizes = rows.summarise(_label, _stacked(early), last, aligned=aligned)
    models = []
    for at, level in enumerate([*early, path[-1]]):
        numbers, kept = numbers_by_size(level.centres.astype(np.float64), sizes[at]), sizes[at] > 0
        assigner = _assigner(space, level, numbers, kept)
        if places is not None:
            places[at] = numbers.astype(places.dtype).take(places[at])
        labels = assigner.predict(rows) if places is None else places[at]
        models.append(Model(assigner, float(costs[at]), labels))
    unlabelled = [Model(draft_model(space, level), np.nan, None) for level in path[len(early) : -1]]
    return [*models[:-1], *unlabelled, models[-1]]


def draft_model(space: Space, level: Level) -> Assigner:
    """Give a model whose clusters are numbered as the search left them."""
    return _assigner(space, level, np.arange(len(level.centres), dtype=np.int32), slice(None))


def _assigner(space: Space, level: Level, numbers: Array, kept: Array | slice) -> Assigner:
    metric = None if level.metric is None else level.metric[kept].astype(np.float64)
    return Assigner(space, level.centres[kept].astype(np.float64), metric, numbers[kept])


def _largest_labelled(rows: Rows, path: list[Level]) -> int:
    """Give the largest k, short of the last, at which the rows are labelled."""
    largest = MOST_LABELLED_LEVELS
    if not rows.is_lazy:
        largest = min(largest, MOST_STORED_LABELS // rows.n_rows)
    if len(path[-1].centres) > FEW_CLUSTERS:
        work = np.cumsum(np.arange(largest) + 24.0) * rows.n_rows * (rows.row_length + 12)
        largest = int(np.count_nonzero(work <= MOST_LABELLING_WORK))
    return largest


class _Stack(NamedTuple):
    """Levels that are labelled in one matrix product. Level s is edges[s] to edges[s + 1]."""

    level: Level
    edges: Array


def _stacked(levels: list[Level]) -> list[_Stack]:
    ends = np.cumsum([len(level.centres) for level in levels], dtype=np.intp)
    stacks = []
    for turn in np.unique(ends // STACKED_CENTRES):
        members = [levels[at] for at in np.flatnonzero(ends // STACKED_CENTRES == turn)]
        centres = [level.centres for level in members]
        metrics = [level.metric for level in members if level.metric is not None]
        stacked = Level(np.concatenate(centres), np.concatenate(metrics) if metrics else None)
        stacks.append(_Stack(stacked, np.cumsum([0, *map(len, centres)])))
    return stacks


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
    block: Block, weights: Array | None, out: Array | None, early: list[_Stack], last: Assigner
) -> tuple[Array, ...]:
    """Give each level's cost and cluster sizes, and write the rows' places into `out`."""
    # A row of weight 0 still needs its cluster to exist.
    presence = np.ones(block.shape[0]) if weights is None else np.maximum(weights, 1e-300)
    costs: list[float] = []
    sizes: list[Array] = []

    def record(points: Points, places: Array, centres: Array, metric: Array | None) -> None:
        if out is not None:
            out[:, len(costs)] = places
        costs.append(summed_cost(points, places, centres, metric, last.space))
        sizes.append(totals(places, presence, len(centres)))

    points = Points(last.space.points(block), weights)
    for level, edges in early:
        stack = Expansion.of(points.packed, *level, points.dtype)
        found = stack.nearest_in_each(points, edges)
        for places, own in zip(found, map(slice, edges, edges[1:]), strict=True):
            record(points, places, stack.centres[own], stack.metric[own])
    record(last.exact_points(block, weights), last.nearest(points), last.centres, last.metric)
    return np.array(costs), *sizes
