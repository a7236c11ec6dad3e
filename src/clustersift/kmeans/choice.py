"""Which number of clusters is best, and whether the rows form groups at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustersift.engine.arrays import Array, Block
from clustersift.engine.threads import serial_blas
from clustersift.kmeans.choice_scores import ScoredPartition, judge_path, usefulness
from clustersift.kmeans.partition import Points
from clustersift.kmeans.search.path import centre_path
from clustersift.measures.separation import has_groups

SIZES_TO_SEARCH = (2, 3, 4, 6, 10, 16)
FEWEST_ROWS_PER_CLUSTER = 3
CLEAR_SILHOUETTE = 0.5
# The powers of k that scores are divided by. Cutting a continuum finely tells nothing new.
THRIFT_WITH_GROUPS, THRIFT_WITHOUT = 0.07, 0.4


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

    @classmethod
    def of(cls, scores: Mapping[int, float], most: int, grouped: bool = True) -> "ClusterChoice":
        """Take the best of some scores. If that k is above `most`, take the edge of the range."""
        sizes = tuple(sorted(k for k in scores if k <= most))
        if not sizes:
            return cls(1, False, (), (), False)
        at_edge = max(scores, key=scores.__getitem__) > most
        best = sizes[-1] if at_edge else max(sizes, key=scores.__getitem__)
        return cls(best, grouped, sizes, tuple(scores[k] for k in sizes), at_edge and grouped)

    def preferring(self, best: int) -> "ClusterChoice":
        """Give the same scores with another winner."""
        return replace(self, best=best, at_edge=self.at_edge and best == self.best)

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
    points: Block, weights: Array | None, path: Sequence[Array], rng: np.random.Generator
) -> ClusterChoice:
    """Choose among the k-means solutions in `path`, which has the centres for k = 1, 2, ...

    `points` is a sample in memory, dense or CSR, and `weights` says how much each stands for.
    """
    if weights is not None and not weights.all():
        points, weights = points[weights > 0], weights[weights > 0]
    held = Points(points, weights)
    trials = judge_path(held, path)
    if len(trials) < 2:
        return ClusterChoice(1, False, (), (), False)
    sizes = np.arange(2, len(trials) + 1)
    merits = usefulness(trials)
    scores = merits / sizes**THRIFT_WITH_GROUPS
    best = int(sizes[scores.argmax()])

    most = max(held.n_rows // FEWEST_ROWS_PER_CLUSTER, 2)
    others = [k for k in SIZES_TO_SEARCH if k != best and k <= min(most, len(trials))]
    partitions = [trials[k - 1].labels for k in (best, *others)]
    grouped, at_edge = has_groups(points, held.weights, partitions, rng), False
    if grouped:
        best, at_edge = _look_past_edge(held, trials, best, rng)
    else:
        scores = merits / sizes**THRIFT_WITHOUT
        best = int(sizes[scores.argmax()])
    return ClusterChoice(best, grouped, tuple(sizes.tolist()), tuple(scores.tolist()), at_edge)


def _look_past_edge(
    points: Points, trials: Sequence[ScoredPartition], best: int, rng: np.random.Generator
) -> tuple[int, bool]:
    """Give the best k, and whether there may be more groups than the longest solution has.

    The last k has no knee to speak for it. It wins if it is as clear as the best, and even its
    loosest cluster is still several groups.
    """
    last = trials[-1]
    if last.error == 0:
        return best, False
    loosest = points.matrix[last.loosest], points.weights[last.loosest]
    if last.silhouette > CLEAR_SILHOUETTE and _falls_apart(*loosest, rng):
        return len(trials) if last.silhouette >= trials[best - 1].silhouette else best, True
    return best, best == len(trials)


def _falls_apart(points: Block, weights: Array, rng: np.random.Generator) -> bool:
    halves = Points(points, weights).nearest(centre_path(points, 2, rng, weights)[-1])
    return has_groups(points, weights, [halves], rng)
