"""The particle swarm. A particle is a set of centres; its fitness is a sum of plain distances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.compiling import compiled
from clustersift.engine.progress import tracked
from clustersift.engine.rows import read_only
from clustersift.kernel.swarm.fitness import Fitness

PULL = 2.0  # towards a particle's own best, and towards the swarm's
STALL = 1e-4  # a relative gain below this is no progress


class Swarm(NamedTuple):
    """How the swarm flies. `patience` is the steps without progress that end it, if any do."""

    n_steps: int
    inertia: float
    max_velocity: float
    patience: int | None


def fly(
    points: np.ndarray,
    weights: np.ndarray,
    positions: np.ndarray,
    swarm: Swarm,
    rng: np.random.Generator,
    n_threads: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Give the best centres, and the best fitness at the start and after each step."""
    fitness = Fitness(points, weights, n_threads)
    limits = swarm.max_velocity * np.ptp(points, axis=0)
    positions, velocities = positions.copy(), np.zeros_like(positions)
    own_best, own_fitness = positions.copy(), np.full(len(positions), np.inf)
    leader = _remember(positions, fitness(positions), own_best, own_fitness)
    history = [own_fitness[leader]]
    for _ in tracked("Flying the swarm", range(swarm.n_steps), swarm.n_steps):
        draws = rng.random((2, *positions.shape))
        _move(positions, velocities, own_best, leader, draws, float(swarm.inertia), limits)
        leader = _remember(positions, fitness(positions, own_fitness), own_best, own_fitness)
        history.append(own_fitness[leader])
        if _has_stalled(history, swarm.patience):
            break
    return own_best[leader], np.array(history)


def on_random_rows(
    points: np.ndarray, n_clusters: int, n_particles: int, rng: np.random.Generator
) -> np.ndarray:
    """Start each particle on rows of its own."""
    return points[[rng.choice(len(points), n_clusters, replace=False) for _ in range(n_particles)]]


def around(
    seed: np.ndarray, points: np.ndarray, n_particles: int, rng: np.random.Generator
) -> np.ndarray:
    """Start one particle on the seed, and the others about a cluster's radius from it."""
    radius = nearest_centres(points, seed)[1].mean() / np.sqrt(seed.shape[1])
    reach = np.linspace(0, radius, n_particles).reshape(-1, 1, 1)
    return seed + reach * rng.standard_normal((n_particles, *seed.shape))


def without_empty(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move each centre that has no rows to the farthest row, which can only improve fitness."""
    centres = centres.copy()
    for _ in range(len(centres)):
        labels, distances = nearest_centres(points, centres)
        sizes = np.bincount(labels, minlength=len(centres))
        if sizes.all() or not distances.any():
            break
        centres[sizes.argmin()] = points[distances.argmax()]
    return centres


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each row's nearest centre, the first of equals, and the distance to it."""
    labels, distances = np.empty(len(points), np.int32), np.empty(len(points))
    points, centres = (
        read_only(array.astype(np.float64, copy=False)) for array in (points, centres)
    )
    _find_nearest(points, centres, labels, distances)
    return labels, distances


def _has_stalled(history: Sequence[float], patience: int | None) -> bool:
    if patience is None or len(history) <= patience:
        return False
    return history[-1] >= history[-1 - patience] * (1 - STALL)


@compiled
def _move(
    positions: Any,
    velocities: Any,
    own_best: Any,
    leader: int,
    draws: Any,
    inertia: float,
    limits: Any,
) -> None:
    for particle in range(len(positions)):
        for h in range(positions.shape[1]):
            for j in range(positions.shape[2]):
                here = positions[particle, h, j]
                velocity = inertia * velocities[particle, h, j]
                velocity += PULL * draws[0, particle, h, j] * (own_best[particle, h, j] - here)
                velocity += PULL * draws[1, particle, h, j] * (own_best[leader, h, j] - here)
                velocity = min(max(velocity, -limits[j]), limits[j])
                velocities[particle, h, j], positions[particle, h, j] = velocity, here + velocity


@compiled
def _remember(positions: Any, fitness: Any, own_best: Any, own_fitness: Any) -> int:
    """Update each particle's best, and give the particle that has the swarm's."""
    leader = 0
    for particle in range(len(positions)):
        if fitness[particle] < own_fitness[particle]:
            own_fitness[particle] = fitness[particle]
            for h in range(positions.shape[1]):
                for j in range(positions.shape[2]):
                    own_best[particle, h, j] = positions[particle, h, j]
        if own_fitness[particle] < own_fitness[leader]:
            leader = particle
    return leader


@compiled
def _find_nearest(points: Any, centres: Any, labels: Any, distances: Any) -> None:
    for i in range(len(points)):
        least, labels[i] = np.inf, 0
        for h in range(len(centres)):
            square = 0.0
            for j in range(points.shape[1]):
                square += (points[i, j] - centres[h, j]) ** 2
            if square < least:
                least, labels[i] = square, h
        distances[i] = np.sqrt(least)
