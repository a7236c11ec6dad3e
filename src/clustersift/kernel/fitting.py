"""What follows the embedding, for every kernel: find the centres, and label the rows."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import Block, LocalRows, Rows
from clustersift.kernel.assigner import Embedder, KernelAssigner
from clustersift.kernel.landmarks import Landmarks, for_kmeans
from clustersift.kernel.swarm.fitness import Fitness
from clustersift.kernel.swarm.flight import (
    Swarm,
    around,
    fly,
    nearest_centres,
    on_random_rows,
    without_empty,
)
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path


class KernelSettings(NamedTuple):
    """The estimator's parameters, checked."""

    n_clusters: int | str
    max_clusters: int
    kernel: Any
    gamma: float | None
    degree: int
    coef0: float
    n_components: int | None
    components: str
    rescale: bool
    n_landmarks: int | str | None
    optimizer: str
    init: str
    n_particles: int
    max_iter: int
    patience: int | None
    inertia: float
    max_velocity: float

    @property
    def most_clusters(self) -> int:
        """The largest k that may be needed."""
        return int(self.max_clusters if self.n_clusters == "auto" else self.n_clusters)

    def landmark_count(self, n_rows: int, usual: int) -> int:
        """Say how many of the rows are landmarks, where "auto" means `usual`."""
        if self.n_landmarks == "auto":
            return min(max(usual, 4 * self.most_clusters), n_rows)
        count = min(int(self.n_landmarks or n_rows), n_rows)
        if self.n_clusters != "auto" and count < self.most_clusters:
            raise ValueError(f"n_landmarks={count} is too few for {self.n_clusters} clusters.")
        return count


class Embedded(NamedTuple):
    """All rows in the embedding, and the weighted `points` of it that the centres are fitted to."""

    embedder: Embedder
    embedding: Any
    points: np.ndarray
    weights: np.ndarray
    n_clusters: int
    choice: ClusterChoice | None
    description: str
    seen: str  # ends the sentence "there are only so many distinct rows", should it be needed


def find_centres(
    embedded: Embedded, settings: KernelSettings, rng: np.random.Generator, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give the centres, and the history of their fitness."""
    frame = Landmarks.of(embedded.points)
    points, weights = frame.points, embedded.weights
    n_clusters = min(embedded.n_clusters, len(points))
    if settings.init == "global":
        seed = centre_path(for_kmeans(points), n_clusters, rng, weights)[-1]
        starts = around(seed, points, settings.n_particles, rng)
    else:
        starts = on_random_rows(points, n_clusters, settings.n_particles, rng)
    if settings.optimizer == "swarm":
        swarm = Swarm(settings.max_iter, settings.inertia, settings.max_velocity, settings.patience)
        centres, history = fly(points, weights, starts, swarm, rng, n_threads)
    else:
        _, centres = refine_from(for_kmeans(points), starts[0], weights, settings.max_iter, tol=0)
        centres = centres.astype(np.float64)
        history = Fitness(points, weights)(centres[None])
    return without_empty(centres, points) * frame.unit + frame.origin, history * frame.unit


def rows_of(embedding: Any, n_threads: int = 1) -> Rows:
    """Give an embedding as rows, without the checks that a user's array needs."""
    if isinstance(embedding, np.ndarray):
        return LocalRows(embedding, n_threads)
    return as_rows(embedding, n_threads)


def label_rows(
    embedded: Embedded, centres: np.ndarray, n_threads: int
) -> tuple[KernelAssigner, Any]:
    """Drop centres without rows, number the others by falling size, and give the rows' labels."""
    rows = rows_of(embedded.embedding, n_threads)
    sizes, firsts = rows.summarise(_tally, centres, aligned=(range(rows.n_rows),), merge=_merge)
    kept = sizes > 0
    numbers = np.argsort(np.lexsort((firsts[kept], -sizes[kept])))
    in_embedding = KernelAssigner(None, centres[kept], numbers)
    return replace(in_embedding, embedder=embedded.embedder), in_embedding.predict(rows)


def _tally(block: Block, numbers: range, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each centre's count of rows, and its first row."""
    labels, _ = nearest_centres(block, centres)
    firsts = np.full(len(centres), np.iinfo(np.int64).max)
    np.minimum.at(firsts, labels, np.arange(numbers.start, numbers.stop))
    return np.bincount(labels, minlength=len(centres)), firsts


def _merge(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return first[0] + second[0], np.minimum(first[1], second[1])
