"""Which number of clusters is best, and whether the rows form groups at all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersift.engine.rows import Block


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


def choose_clusters(
    points: Block, weights: np.ndarray | None, path: Sequence[np.ndarray], rng: np.random.Generator
) -> ClusterChoice:
    """Choose among the k-means solutions in `path`, which has the centres for k = 1, 2, ..."""
    if len(path) < 2:
        return ClusterChoice(1, False, (), (), False)
    scores = tuple(_silhouette(points, weights, centres) for centres in path[1:])
    best = 2 + int(np.argmax(scores))
    return ClusterChoice(best, True, tuple(range(2, len(path) + 1)), scores, best == len(path))


def _silhouette(points: Block, weights: np.ndarray | None, centres: np.ndarray) -> float:
    lengths = np.asarray((points * points).sum(axis=1)).reshape(-1, 1)
    squares = lengths - 2 * (points @ centres.T) + (centres**2).sum(axis=1)
    own, other = np.sqrt(np.maximum(np.partition(squares, 1, axis=1)[:, :2], 1e-300)).T
    return float(np.average(1 - own / other, weights=weights))
