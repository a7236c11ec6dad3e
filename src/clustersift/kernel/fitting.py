"""What follows the embedding, for every kernel: find the centres, and label the rows."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow
from clustersift.engine.inputs import as_rows
from clustersift.engine.vectors import coded, label_counts
from clustersift.errors import InputError
from clustersift.kernel.assigner import Embedder, KernelAssigner
from clustersift.kernel.landmarks import Landmarks
from clustersift.kernel.swarm.fitness import Fitness
from clustersift.kernel.swarm.flight import Swarm, around, fly, on_random_rows, without_empty
from clustersift.kmeans.assigner import numbers_by_size
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path
from clustersift.measures.scaling import single

KernelChoice: TypeAlias = str | Callable[[Block, Block], Block] | None


class KernelSettings(NamedTuple):
    """The estimator's parameters, checked."""

    n_clusters: int | str
    max_clusters: int
    kernel: KernelChoice
    metric: str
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
            raise InputError(f"n_landmarks={count} is too few for {self.n_clusters} clusters.")
        return count


class Embedded(NamedTuple):
    """All rows in the embedding, and the weighted `points` of it that the centres are fitted to."""

    embedder: Embedder
    embedding: PerRow
    points: Array
    weights: Array
    n_clusters: int
    choice: ClusterChoice | None
    description: str
    seen: str  # ends the sentence "there are only so many distinct rows", should it be needed
    gap_ratio: float = np.nan


def find_centres(
    embedded: Embedded, settings: KernelSettings, rng: np.random.Generator, n_threads: int
) -> tuple[Array, Array]:
    """Give the centres, and the history of their fitness."""
    frame = Landmarks.of(embedded.points)
    points, weights = frame.points, embedded.weights
    n_clusters = min(embedded.n_clusters, len(points))
    if settings.init == "global":
        seed = centre_path(single(points), n_clusters, rng, weights)[-1]
        starts = around(seed, points, settings.n_particles, rng)
    else:
        starts = on_random_rows(points, n_clusters, settings.n_particles, rng)
    if settings.optimizer == "swarm":
        swarm = Swarm(settings.max_iter, settings.inertia, settings.max_velocity, settings.patience)
        centres, history = fly(points, weights, starts, swarm, rng, n_threads)
    else:
        _, centres = refine_from(single(points), starts[0], weights, settings.max_iter, tol=0)
        centres = centres.astype(np.float64)
        history = Fitness(points, weights)(centres[None])
    return without_empty(centres, points) * frame.unit + frame.origin, history * frame.unit


def label_rows(embedded: Embedded, centres: Array, n_threads: int) -> tuple[KernelAssigner, PerRow]:
    """Drop centres without rows, number the others by falling size, and give the rows' labels."""
    draft = KernelAssigner(None, centres, np.arange(len(centres), dtype=np.int32)).in_embedding
    places = draft.predict(as_rows(embedded.embedding, n_threads))
    sizes = label_counts(places, len(centres))
    numbers = numbers_by_size(draft.centres, sizes)
    assigner = KernelAssigner(embedded.embedder, centres[sizes > 0], numbers[sizes > 0])
    return assigner, coded(numbers.take, places).astype(np.int32)
