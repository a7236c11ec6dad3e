"""The compiled steps by which the ridge criterion takes one more term."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled

LAST_RESORT = -1.0  # the gain of a copy


@compiled
def extend(
    factor: Array, first: int, step: int, term: int, correlations: Array, variance: Array
) -> None:
    """Write a term's row of the Cholesky factor. Rows before `first` are already taken out."""
    row, per_deviation = factor[step], np.float32(1 / np.sqrt(variance))
    for j in range(len(row)):
        row[j] = correlations[j] * per_deviation
    for k in range(first, step):
        earlier, overlap = factor[k], factor[k, term] * per_deviation
        for j in range(len(row)):
            row[j] -= overlap * earlier[j]
    row[term] = 1 / per_deviation


@compiled
def deflate(
    cross: Array, variance: Array, row: Array, term: int, ridge: float, loading: Array, gains: Array
) -> float:
    """Remove the new direction from every term, rate them again, and give what it explained."""
    added, floor = 0.0, np.float32(ridge)
    for j in range(len(row)):
        gains[j] = 0
    for m in range(len(loading)):
        load = loading[m] = cross[m, term] / row[term]
        added += load * load
        for j in range(len(row)):
            left = cross[m, j] - load * row[j]
            cross[m, j] = left
            gains[j] += left * left
    for j in range(len(row)):
        left = variance[j] - row[j] * row[j]
        variance[j] = left if left > floor else floor
        gains[j] /= variance[j]
    return added


@compiled
def mark_copies(correlations: Array, bar: Array, is_copy: Array, gains: Array) -> None:
    for j in range(len(gains)):
        is_copy[j] |= abs(correlations[j]) >= bar
        gains[j] = np.float32(LAST_RESORT) if is_copy[j] else gains[j]
