"""The particle swarm. A particle is a set of centres; its fitness is a sum of plain distances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.compiling import compiled
from clustersift.engine.progress import tracked
from clustersift.engine.rows import even_spans, read_only
from clustersift.engine.threads import in_order

PULL = 2.0  # towards a particle's own best, and towards the swarm's
STALL = 1e-4  # a relative gain below this is no progress
TILE_ROWS = 256
WORK_PER_THREAD = 2**20  # differences; a smaller share is not worth handing to a thread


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
        leader = _remember(positions, fitness(positions), own_best, own_fitness)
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


class Fitness:
    """For each particle, the weighted sum of distances from the rows to its nearest centre."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, n_threads: int = 1) -> None:
        # Tiles of rows, column by column, so that the inner loops are vector instructions.
        length = min(TILE_ROWS, -(-len(points) // 16) * 16)
        padding = -len(points) % length
        padded = np.pad(points.astype(np.float64), ((0, padding), (0, 0)), mode="edge")
        self.tiles = padded.reshape(-1, length, points.shape[1]).transpose(0, 2, 1).copy()
        self.weights = np.pad(weights.astype(np.float64), (0, padding)).reshape(-1, length)
        self.n_threads = n_threads

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        work = self.weights.size * positions.size
        n_shares = min(self.n_threads, work // WORK_PER_THREAD)
        if n_shares < 2:
            return self._of(positions)
        spans = even_spans(len(positions), -(-len(positions) // n_shares))
        shares = [positions[span] for span in spans]
        return np.concatenate(list(in_order(self._of, shares, self.n_threads)))

    def _of(self, positions: np.ndarray) -> np.ndarray:
        totals = np.zeros(len(positions))
        room = np.empty((2, self.tiles.shape[2]))
        _add_distances(self.tiles, self.weights, positions, room[0], room[1], totals)
        return totals


def _has_stalled(history: Sequence[float], patience: int | None) -> bool:
    if patience is None or len(history) <= patience:
        return False
    return history[-1] >= history[-1 - patience] * (1 - STALL)


@compiled
def _add_distances(
    tiles: Any, weights: Any, positions: Any, least: Any, squares: Any, totals: Any
) -> None:
    n_tiles, n_columns, length = tiles.shape
    for tile in range(n_tiles):
        for particle in range(len(positions)):
            for t in range(length):
                least[t], squares[t] = np.inf, 0.0
            for h in range(positions.shape[1]):
                for j in range(n_columns - 1):
                    centre = positions[particle, h, j]
                    for t in range(length):
                        squares[t] += (tiles[tile, j, t] - centre) ** 2
                centre = positions[particle, h, n_columns - 1]
                for t in range(length):
                    square = squares[t] + (tiles[tile, n_columns - 1, t] - centre) ** 2
                    best = least[t]
                    least[t], squares[t] = square if square < best else best, 0.0
            total = 0.0
            for t in range(length):
                total += weights[tile, t] * np.sqrt(least[t])
            totals[particle] += total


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
