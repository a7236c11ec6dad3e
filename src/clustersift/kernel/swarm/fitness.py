"""The swarm's evaluation, where nearly all of its time goes."""

import numpy as np

from clustersift.engine.arrays import Array, even_spans
from clustersift.engine.compiling import compiled
from clustersift.engine.threads import at_once

TILE_ROWS, VECTOR_ROWS = 512, 32
FARTHEST = 1e15  # so that squares fit in float32
WORK_PER_THREAD = 2**19  # differences; a smaller share is not worth handing to a thread


class Fitness:
    """For each particle, the weighted sum of distances from the rows to its nearest centre.

    Distances are float32, so the rows should be centred and of order 1.
    """

    def __init__(self, points: Array, weights: Array, n_threads: int = 1) -> None:
        # Tiles of rows, column by column, so that the inner loops are vector instructions.
        n_rows, n_columns = points.shape
        n_tiles = -(-n_rows // TILE_ROWS)
        length = -(-n_rows // (n_tiles * VECTOR_ROWS)) * VECTOR_ROWS
        padded = np.zeros((n_tiles * length, -(-n_columns // 4) * 4), np.float32)
        padded[:n_rows, :n_columns] = np.clip(points, -FARTHEST, FARTHEST)
        self.tiles = padded.reshape(n_tiles, length, -1).transpose(0, 2, 1).copy()
        self.weights = np.zeros((n_tiles, length), np.float32)
        self.weights.ravel()[:n_rows] = weights
        self.n_threads = n_threads

    def __call__(self, positions: Array, bars: Array | None = None) -> Array:
        """A particle's sum is left unfinished once it is past its bar."""
        totals = np.zeros(len(positions))
        limits = totals + np.inf if bars is None else bars

        def add(share: slice) -> None:
            _add_distances(self.tiles, self.weights, positions[share], limits[share], totals[share])

        work = self.weights.size * positions.size
        n_shares = min(self.n_threads, work // WORK_PER_THREAD)
        if n_shares < 2:
            add(slice(None))
        else:
            at_once(add, even_spans(len(positions), -(-len(positions) // n_shares)))
        return totals


@compiled
def _add_distances(
    tiles: Array, weights: Array, positions: Array, bars: Array, totals: Array
) -> None:
    n_tiles, width, length = tiles.shape
    n_particles, n_clusters, n_columns = positions.shape
    centres = np.zeros((n_particles, n_clusters, width), np.float32)
    for particle in range(n_particles):
        for h in range(n_clusters):
            for j in range(n_columns):
                centres[particle, h, j] = min(max(positions[particle, h, j], -FARTHEST), FARTHEST)
    least = np.empty(length, np.float32)
    first, second = np.empty(length, np.float32), np.empty(length, np.float32)
    for tile in range(n_tiles):
        for particle in range(n_particles):
            if totals[particle] <= bars[particle]:
                _least_squares(tiles[tile], centres[particle], first, second, least)
                total = np.float32(0)
                for t in range(length):
                    total += weights[tile, t] * np.sqrt(least[t])
                totals[particle] += total


@compiled
def _least_squares(x: Array, centres: Array, first: Array, second: Array, least: Array) -> None:
    """Find each row's squared distance to its nearest centre, two centres and four columns a time.

    The running sums start by a choice of value and not by a loop of their own, which keeps the
    compiler from slow masked stores.
    """
    zero, far = np.float32(0), np.float32(np.inf)
    for h in range(0, len(centres), 2):
        g = min(h + 1, len(centres) - 1)
        for j in range(0, len(x), 4):
            one = centres[h, j], centres[h, j + 1], centres[h, j + 2], centres[h, j + 3]
            two = centres[g, j], centres[g, j + 1], centres[g, j + 2], centres[g, j + 3]
            if j + 4 < len(x):
                for t in range(len(least)):
                    a = (first[t] if j else zero) + _four_squares(x, j, t, one)
                    b = (second[t] if j else zero) + _four_squares(x, j, t, two)
                    first[t], second[t] = a, b
            else:
                for t in range(len(least)):
                    a = (first[t] if j else zero) + _four_squares(x, j, t, one)
                    b = (second[t] if j else zero) + _four_squares(x, j, t, two)
                    square, best = a if a < b else b, least[t] if h else far
                    least[t] = square if square < best else best


@compiled
def _four_squares(x: Array, j: int, t: int, centre: tuple) -> float:
    p, q = x[j, t] - centre[0], x[j + 1, t] - centre[1]
    r, s = x[j + 2, t] - centre[2], x[j + 3, t] - centre[3]
    return p * p + q * q + r * r + s * s
