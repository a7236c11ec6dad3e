"""The particle swarm. A particle is a set of centres; its fitness is a sum of plain distances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled
from clustersift.engine.progress import tracked
from clustersift.kernel.swarm.fitness import Fitness
from clustersift.kmeans.partition import Points

PULL = 2.0  # towards a particle's own best, and towards the swarm's
STALL = 1e-4  # a relative gain below this is no progress


class Swarm(NamedTuple):
    """How the swarm flies. `patience` is the steps without progress that end it, if any do."""

    n_steps: int
    inertia: float
    max_velocity: float
    patience: int | None


def fly(
    points: Array,
    weights: Array,
    positions: Array,
    swarm: Swarm,
    rng: np.random.Generator,
    n_threads: int = 1,
) -> tuple[Array, Array]:
    """Give the best centres, and the best fitness at the start and after each step."""
    fitness = Fitness(points, weights, n_threads)
    limits = swarm.max_velocity * np.ptp(points, axis=0)
    positions, velocities = positions.copy(), np.zeros_like(positions)
    own_best, own_fitness = positions.copy(), fitness(positions)
    leader = own_fitness.argmin()
    history = [own_fitness[leader]]
    for _ in tracked("Flying the swarm", range(swarm.n_steps), swarm.n_steps):
        draws = rng.random((2, *positions.shape))
        _move(positions, velocities, own_best, leader, draws, float(swarm.inertia), limits)
        found = fitness(positions, own_fitness)
        np.copyto(own_best, positions, where=(found < own_fitness)[:, None, None])
        leader = np.minimum(own_fitness, found, out=own_fitness).argmin()
        history.append(own_fitness[leader])
        if _has_stalled(history, swarm.patience):
            break
    return own_best[leader], np.array(history)


def on_random_rows(
    points: Array, n_clusters: int, n_particles: int, rng: np.random.Generator
) -> Array:
    """Start each particle on rows of its own."""
    return points[[rng.choice(len(points), n_clusters, replace=False) for _ in range(n_particles)]]


def around(seed: Array, points: Array, n_particles: int, rng: np.random.Generator) -> Array:
    """Start one particle on the seed, and the others about a cluster's radius from it."""
    radius = _nearest(points, seed)[1].mean() / np.sqrt(seed.shape[1])
    reach = np.linspace(0, radius, n_particles).reshape(-1, 1, 1)
    return seed + reach * rng.standard_normal((n_particles, *seed.shape))


def without_empty(centres: Array, points: Array) -> Array:
    """Move each centre that has no rows to the farthest row, which can only improve fitness."""
    centres = centres.copy()
    for _ in range(len(centres)):
        labels, distances = _nearest(points, centres)
        sizes = np.bincount(labels, minlength=len(centres))
        if sizes.all() or not distances.any():
            break
        centres[sizes.argmin()] = points[distances.argmax()]
    return centres


def _nearest(points: Array, centres: Array) -> tuple[Array, Array]:
    held, centres = Points(points), centres.astype(points.dtype)
    labels = held.nearest(centres)
    return labels, np.sqrt(held.costs(labels, centres))


def _has_stalled(history: Sequence[float], patience: int | None) -> bool:
    if patience is None or len(history) <= patience:
        return False
    return history[-1] >= history[-1 - patience] * (1 - STALL)


@compiled
def _move(
    positions: Array,
    velocities: Array,
    own_best: Array,
    leader: int,
    draws: Array,
    inertia: float,
    limits: Array,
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
