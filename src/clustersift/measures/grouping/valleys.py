"""Whether the density of weighted points on a line has a valley between two peaks."""

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.compiling import compiled

SHALLOWEST = 0.9  # a valley counts only as far as it is below this share of both peaks
N_BINS = 20
N_GAPS = 3


def has_valley(positions: Array, weights: Array, bar: float) -> bool:
    """Is some stretch thinner than one on each side of it, by a log-likelihood ratio over `bar`?"""
    order = np.argsort(positions)
    return _scan(_totals_at_cuts(positions[order], weights[order]), float(bar))


@compiled
def _totals_at_cuts(ordered: Array, weights: Array) -> Array:
    """Cut at even ranks, more finely in the tails, and on both sides of the widest gaps.

    Give each cut's position, and the sums of the weights and of their squares up to it.
    """
    last = len(ordered) - 1
    is_cut = np.zeros(last + 1)
    for step in range(N_BINS + 1):
        is_cut[last * step // N_BINS] = 1
    rank = 8
    while rank < last // N_BINS:
        is_cut[rank] = is_cut[last - rank] = 1
        rank *= 3
    ceiling = np.inf
    for _ in range(N_GAPS):
        widest, at = 0.0, 0
        for i in range(3, last - 3):
            if widest < ordered[i + 1] - ordered[i] < ceiling:
                widest, at = ordered[i + 1] - ordered[i], i
        is_cut[at] = is_cut[min(at + 1, last)] = 1
        ceiling = widest
    totals = np.zeros((last + 1, 3))
    n_cuts, mass, squares = 0, 0.0, 0.0
    for i in range(last + 1):
        weight = (weights[max(i - 1, 0)] + weights[i]) / 2
        mass, squares = mass + weight, squares + weight * weight
        if is_cut[i]:
            totals[n_cuts, 0], totals[n_cuts, 1], totals[n_cuts, 2] = ordered[i], mass, squares
            n_cuts += 1
    return totals[:n_cuts]


@compiled
def _scan(totals: Array, bar: float) -> bool:
    """Try every stretch between two cuts as the valley."""
    last = len(totals) - 1
    for start in range(1, last - 1):
        for stop in range(start + 1, last):
            if _has_peak(totals[: start + 1], totals[start], totals[stop], bar) and _has_peak(
                totals[stop:], totals[start], totals[stop], bar
            ):
                return True
    return False


@compiled
def _has_peak(side: Array, start: Array, stop: Array, bar: float) -> bool:
    """Compare each stretch of one side with the valley, as two binomial counts."""
    room, few, squares = SHALLOWEST * (stop[0] - start[0]), stop[1] - start[1], stop[2] - start[2]
    for a in range(len(side) - 1):
        for b in range(a + 1, len(side)):
            width, many = max(side[b, 0] - side[a, 0], 1e-12 * room), side[b, 1] - side[a, 1]
            excess = many * room - few * width
            # Unequal weights make the two stretches worth fewer observations than they have points.
            needed = bar * (squares + side[b, 2] - side[a, 2])
            # The chi-squared statistic bounds the ratio from above, and needs no logarithm.
            if excess > 0 and excess * excess > needed * width * room:
                density = (many + few) / (width + room)
                ratio = many * np.log(many / width / density) + few * np.log(few / room / density)
                if ratio * (many + few) > needed:
                    return True
    return False
