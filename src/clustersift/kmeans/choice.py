"""Which number of clusters is best, and whether the rows form groups at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersift.engine.rows import Block
from clustersift.engine.threads import serial_blas
from clustersift.kmeans.choice_scores import Trial, judge, usefulness
from clustersift.kmeans.partition import Points
from clustersift.measures.grouping import falls_apart, has_groups

SIZES_TO_SEARCH = (2, 3, 4, 6, 10, 16)
FEWEST_ROWS_PER_CLUSTER = 3
CLEAR_SILHOUETTE = 0.5
# The powers of k that scores are divided by. Cutting a continuum finely tells nothing new.
THRIFT_WITH_GROUPS, THRIFT_WITHOUT = 0.05, 0.4


@dataclass(frozen=True)
class ClusterChoice:
    """What `n_clusters="auto"` found.

    Attributes
    ----------
    best : int
        The most useful number of clusters: 2 or more where the rows allow, even without groups.
    grouped : bool
        Whether there is evidence of real groups, as opposed to one continuum.
    sizes, scores : tuple
        The numbers of clusters tried, ascending from 2, and their scores. Higher is better.
    at_edge : bool
        Whether a larger `max_clusters` may well give a better answer.
    """

    best: int
    grouped: bool
    sizes: tuple[int, ...]
    scores: tuple[float, ...]
    at_edge: bool

    @property
    def ranked(self) -> tuple[int, ...]:
        """The numbers of clusters tried, best first."""
        score = dict(zip(self.sizes, self.scores, strict=True))
        return tuple(sorted(score, key=lambda k: (k != self.best, -score[k]))) or (self.best,)

    @property
    def n_clusters(self) -> int:
        """The estimator's answer: `best` where there are groups, and otherwise 1."""
        return self.best if self.grouped else 1


@serial_blas()
def choose_clusters(
    points: Block, weights: np.ndarray | None, path: Sequence[np.ndarray], rng: np.random.Generator
) -> ClusterChoice:
    """Choose among the k-means solutions in `path`, which has the centres for k = 1, 2, ...

    `points` is a sample in memory, dense or CSR, and `weights` says how much each stands for.
    """
    if len(path) < 2:
        return ClusterChoice(1, False, (), (), False)
    if weights is not None:
        points, weights = points[weights > 0], weights[weights > 0] / weights.max()
    held = Points(points, weights)
    trials = [judge(held, centres) for centres in path]
    sizes = np.arange(2, len(path) + 1)
    merits = usefulness(trials)
    scores = merits / sizes**THRIFT_WITH_GROUPS
    best = int(sizes[scores.argmax()])

    if _needs_more(held, trials[-1], rng):
        best, grouped = len(path), True
    else:
        most = max(held.n_rows // FEWEST_ROWS_PER_CLUSTER, 2)
        others = [k for k in SIZES_TO_SEARCH if k != best and k <= min(most, len(path))]
        partitions = [trials[k - 1].labels for k in (best, *others)]
        grouped = has_groups(points, held.weights, partitions, rng)
    if not grouped:
        scores = merits / sizes**THRIFT_WITHOUT
        best = int(sizes[scores.argmax()])
    at_edge = grouped and best == len(path) and trials[-1].error > 0
    return ClusterChoice(best, grouped, tuple(sizes.tolist()), tuple(scores.tolist()), at_edge)


def _needs_more(points: Points, last: Trial, rng: np.random.Generator) -> bool:
    """Are the most clusters allowed well apart, and is the loosest of them still several groups?"""
    if last.silhouette < CLEAR_SILHOUETTE or last.error == 0:
        return False
    members = np.flatnonzero(last.labels == last.loosest)
    if len(members) < 4 * FEWEST_ROWS_PER_CLUSTER:
        return False
    return falls_apart(points.matrix[members], points.weights[members], rng)
