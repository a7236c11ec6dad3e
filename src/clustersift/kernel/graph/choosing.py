"""The number of clusters that the neighbour kernel shows most clearly, if it shows any."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.kernel.graph.links import Neighbourhoods
from clustersift.kernel.graph.tuning import WidthTrial, WidthTrials
from clustersift.kmeans.choice import ClusterChoice
from clustersift.measures.separation import has_groups

FEW_CLUSTERS = 3  # kernels reach as far as they would for so many clusters
LOOK_AHEAD = 30  # k is scored at least this far, to tell whether `max_clusters` is too low
COHESION_POWER = 0.12
PLAIN_RATIO = 0.05  # a partition as clear as this stands, however many pieces it has
RESOLUTION = 0.4  # of the modularity by which k is chosen; at 1 it cuts groups into parts
BULK = 0.9
PIECE_EIGENVALUE = 1e-4  # that of a piece of the graph which only a bridge holds
TESTED_ROWS, TESTED_PARTITIONS = 3000, 3


def choose_count(
    near: Neighbourhoods, numbers: Array, weights: Array, most: int, n_threads: int
) -> ClusterChoice:
    """Score each k from 2 to `most`, given each drawn row's landmark and weight."""
    copies = np.bincount(numbers)
    ahead = min(max(most + most // 2, LOOK_AHEAD), len(copies))
    trials = WidthTrials(near, copies, FEW_CLUSTERS, ahead, n_threads)
    found = {k: trials.best(k) for k in range(2, ahead + 1)}
    scores = {k: eigengap_score(trial, k) for k, trial in found.items()}
    clearest = max(scores, key=scores.__getitem__)
    if not near.index.has_tree and not _is_plain(found[clearest], clearest, copies):
        # In many columns the widest eigengap only cuts off a few strays.
        cuts = {k: trial.spectrum.rough_labels(k) for k, trial in found.items()}
        scores = {k: near.modularity(labels, RESOLUTION) for k, labels in cuts.items()}
    ranked = sorted(scores, key=lambda k: -scores[k])
    sizes, gap_ratio = tuple(range(2, most + 1)), found[ranked[0]].gap_ratio
    if gap_ratio > PLAIN_RATIO and trials.plainest.eigenvalues[ahead] < PIECE_EIGENVALUE:
        best, grouped = most, True  # the graph has more pieces than were looked for
    else:
        partitions = [found[k].spectrum.rough_labels(k) for k in ranked[:TESTED_PARTITIONS]]
        grouped = gap_ratio < PLAIN_RATIO or _shows_groups(near, numbers, weights, partitions)
        best = min(ranked[0], most) if grouped else max(sizes, key=scores.__getitem__)
    at_edge = grouped and best == most < len(copies)
    return ClusterChoice(best, grouped, sizes, tuple(scores[k] for k in sizes), at_edge)


def eigengap_score(trial: WidthTrial, n_clusters: int) -> float:
    """Of two clear partitions, prefer the one whose clusters are harder to split again."""
    cohesion = min(trial.spectrum.eigenvalues[n_clusters], 1)
    return float((1 - np.sqrt(trial.gap_ratio)) * cohesion**COHESION_POWER)


def _is_plain(trial: WidthTrial, n_clusters: int, copies: Array) -> bool:
    largest = np.bincount(trial.spectrum.rough_labels(n_clusters), copies).max() / copies.sum()
    return trial.gap_ratio < PLAIN_RATIO and largest < BULK


def _shows_groups(
    near: Neighbourhoods, numbers: Array, weights: Array, partitions: list[Array]
) -> bool:
    rng = np.random.default_rng(0)
    # Drawn in the landmarks' order, so that the order of the input does not matter.
    tested = rng.permutation(np.argsort(numbers, kind="stable"))[:TESTED_ROWS]
    which = numbers[tested]
    labels = [partition[which] for partition in partitions]
    return has_groups(near.landmarks.points[which], weights[tested], labels, rng)
