"""Compiled steps on one block. Tables of rows by clusters have a row for each cluster."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled

LOG_TAU = np.log(2 * np.pi)


@compiled
def warp_cells(block: Array, columns: Array, steps: Array, values: Array) -> None:
    """`steps` has rows of centres, reaches, scales, offsets, and lower and upper limits."""
    for j in range(len(columns)):
        centre, reach, scale, offset = steps[0, j], steps[1, j], steps[2, j], steps[3, j]
        for i in range(len(block)):
            x = (block[i, columns[j]] - centre) / reach
            square = x * x
            if square < 0.004:  # most cells; the series is exact to rounding, and far quicker
                x *= 1 - square * (
                    1 / 6 - square * (3 / 40 - square * (5 / 112 - square * 35 / 1152))
                )
            else:
                size = min(abs(x), 1e150)
                x = np.sign(x) * np.log(size + np.sqrt(size * size + 1))
            x = x * scale - offset
            values[j, i] = steps[4, j] if x < steps[4, j] else steps[5, j] if x > steps[5, j] else x


@compiled
def multiply_pairs(values: Array, products: Array) -> None:
    """Give `products` a row for each pair of rows of `values`."""
    at = 0
    for a in range(len(values)):
        for b in range(a, len(values)):
            for i in range(values.shape[1]):
                products[at, i] = values[a, i] * values[b, i]
            at += 1


@compiled
def add_category_logs(codes: Array, log_frequencies: Array, logs: Array) -> None:
    """Add each row's log-likelihood of its levels. `log_frequencies` has a row for each level."""
    total = np.empty(len(logs))
    for i in range(len(codes)):
        for h in range(len(total)):
            total[h] = 0.0
        for level in codes[i]:
            if level >= 0:
                for h in range(len(total)):
                    total[h] += log_frequencies[level, h]
        for h in range(len(total)):
            logs[h, i] += total[h]


@compiled
def count_levels(codes: Array, memberships: Array, counts: Array) -> None:
    """Add each row's memberships to the counts of its levels."""
    own = np.empty(len(memberships))
    for i in range(len(codes)):
        for h in range(len(own)):
            own[h] = memberships[h, i]
        for level in codes[i]:
            if level >= 0:
                for h in range(len(own)):
                    counts[level, h] += own[h]


@compiled
def invert_all(matrices: Array, inverses: Array, log_determinants: Array) -> None:
    """Invert positive definite matrices."""
    size = matrices.shape[1]
    factor = np.empty((size, size))
    for h in range(len(matrices)):
        log_determinants[h] = _invert(matrices[h], size, factor, inverses[h])


@compiled
def integrate_gaps(
    numbers: Array, means: Array, precisions: Array, weights: Array, logs: Array, moments: Array
) -> None:
    """Serve rows with missing numbers; runs of rows that miss the same ones share their work.

    `logs` gets each row's log density of the numbers that it has, less half the cluster's log
    determinant. `moments` gains, by `weights`, the expected products of (numbers, 1).
    """
    width = numbers.shape[1]
    gaps, offsets, row = np.empty(width, np.intp), np.empty(width), np.ones(width + 1)
    pulls, part = np.empty(width), np.empty((width, width))
    factor, doubt = np.empty((width, width)), np.empty((width, width))
    for h in range(len(means)):
        precision, n_gaps, log_determinant = precisions[h], -1, 0.0
        for i in range(len(numbers)):
            count, same = 0, True
            for j in range(width):
                offsets[j] = numbers[i, j] - means[h, j]
                if np.isnan(offsets[j]):
                    same = same and count < n_gaps and gaps[count] == j
                    gaps[count], offsets[j] = j, 0.0
                    count += 1
            if not (same and count == n_gaps):
                n_gaps = count
                for a in range(n_gaps):
                    for b in range(n_gaps):
                        part[a, b] = precision[gaps[a], gaps[b]]
                log_determinant = _invert(part, n_gaps, factor, doubt)
            square = 0.0
            for j in range(width):
                pull = 0.0
                for t in range(width):
                    pull += precision[j, t] * offsets[t]
                pulls[j], row[j] = pull, numbers[i, j]
                square += pull * offsets[j]
            for a in range(n_gaps):
                shift = 0.0
                for b in range(n_gaps):
                    shift += doubt[a, b] * pulls[gaps[b]]
                row[gaps[a]] = means[h, gaps[a]] - shift
                square -= shift * pulls[gaps[a]]
            logs[h, i] = -(square + log_determinant + (width - n_gaps) * LOG_TAU) / 2
            weight = weights[h, i]
            if weight > 0:
                for a in range(width + 1):
                    for b in range(width + 1):
                        moments[h, a, b] += weight * row[a] * row[b]
                for a in range(n_gaps):
                    for b in range(n_gaps):
                        moments[h, gaps[a], gaps[b]] += weight * doubt[a, b]


@compiled
def _invert(matrix: Array, size: int, factor: Array, inverse: Array) -> float:
    """Invert a matrix's leading block by Cholesky's method, and give its log determinant."""
    log_determinant = 0.0
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for t in range(b):
                rest -= factor[a, t] * factor[b, t]
            factor[a, b] = rest / factor[b, b] if b < a else np.sqrt(max(rest, 1e-100))
        log_determinant += 2 * np.log(factor[a, a])
    # The factor's inverse goes, transposed, where the factor has no entries.
    for b in range(size):
        factor[b, b] = 1 / factor[b, b]
    for b in range(size):
        for a in range(b + 1, size):
            total = 0.0
            for t in range(b, a):
                total += factor[a, t] * factor[b, t]
            factor[b, a] = -total * factor[a, a]
    for a in range(size):
        for b in range(a + 1):
            total = 0.0
            for t in range(a, size):
                total += factor[a, t] * factor[b, t]
            inverse[a, b] = inverse[b, a] = total
    return log_determinant
