"""Whether clusters stand apart: the rows thin out between each one and its nearest others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, xlogy

from clustersift.engine.arrays import Array, Block, dense, squared_lengths
from clustersift.measures.axes import axes_of_rows
from clustersift.measures.wild import wild_square

MOST_COLUMNS, MOST_AXES, ROWS_PER_AXIS = 64, 20, 25
MOST_SPIKES, SPIKE_RATIO = 64, 5
JITTER = 0.35  # of the gap between tied values
COARSE = 0.2  # a gap above this share of the deviation makes a column one of ties
LINK_BAR = 8  # in deviations of the chi-squared statistic
N_NEAREST = 2
EVIDENCE_BAR, SECOND_TRY_BAR = 1.25, 4  # log-likelihood ratios, which both peaks must reach
VALLEY_WIDTHS = (0.2, 0.45, 0.8)  # as shares of the way between two clusters
# Many a column has humps of its own, so a valley that rests on one must be this much thinner.
LONE_DEPTH, LONE_SHARE = 4, 0.8
FEWEST_COLUMNS_FOR_LUMPS, LUMP_SPLIT, LUMP_BAR, SAME_LUMP = 5, 0.68, 2, 0.8


class View(NamedTuple):
    """Rows with their ties smoothed away: the columns that weigh most, and principal axes."""

    columns: Array
    axes: Array
    weights: Array
    tied: Array  # marks the columns that are mostly ties
    linked: bool  # whether the columns depend on one another
    lumps: Array | None = None  # marks one of two lumps that overlap too much for a valley


def view_of(points: Block, weights: Array, rng: np.random.Generator) -> View:
    """Reduce weighted points. No label is used, so the axes cannot flatter any partition."""
    squares = squared_lengths(points).astype(np.float64)
    tamed = weights / np.maximum(squares / (wild_square(squares) or np.inf), 1)
    n_axes = min(max(len(weights) // ROWS_PER_AXIS, 2), MOST_AXES)
    loadings = axes_of_rows(points, tamed, n_axes, rng).astype(np.float64)
    leverage = np.square(loadings).sum(axis=1)
    chosen = np.sort(np.argsort(-leverage, kind="stable")[:MOST_COLUMNS])
    columns = dense(points[:, chosen]).astype(np.float64)
    gaps = np.transpose([_gaps(column) for column in columns.T])
    gaps *= not _rows_repeat(columns)
    jitter = JITTER * gaps * rng.standard_normal(columns.shape)
    columns, axes = columns + jitter, points @ loadings + jitter @ loadings[chosen]
    tied = np.median(gaps, axis=0) > COARSE * columns.std(axis=0)
    view = View(columns, axes, weights, tied, _are_linked(columns))
    return view._replace(lumps=_two_lumps(view))


def _are_linked(columns: Array) -> bool:
    """Add up the chi-squared of every pair of columns' quartiles, and compare that with chance."""
    n_rows, width = columns.shape
    quartiles = columns.argsort(axis=0).argsort(axis=0) * 4 // n_rows
    contrasts = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], np.float32)
    signs = contrasts[quartiles].reshape(n_rows, -1)
    squares = np.square(signs.T @ signs).reshape(width, 3, width, 3).sum(axis=(1, 3)) / n_rows
    pairs = squares[np.triu_indices(width, 1)]
    return bool(pairs.sum() - 9 * len(pairs) > LINK_BAR * np.sqrt(18 * len(pairs)))


def apart_clusters(view: View, labels: Array, bar: float = EVIDENCE_BAR) -> Array:
    """Tell the clusters that a valley parts from both nearest others, or that are a lump."""
    members = [np.flatnonzero(labels == h) for h in range(labels.max() + 1)]
    tested = [h for h, rows in enumerate(members) if len(rows) > 1]
    apart = np.zeros(len(members), bool)
    if len(tested) < 2:
        return apart
    means = np.array([view.axes[members[h]].mean(axis=0) for h in tested])
    residuals = np.vstack([view.axes[members[h]] - means[at] for at, h in enumerate(tested)])
    steps = means[:, None] - means
    gaps = np.einsum("abi,abi->ab", steps @ np.linalg.inv(_scatter(residuals)), steps)
    np.fill_diagonal(gaps, np.inf)
    nearest = np.argsort(gaps, axis=1)[:, : min(N_NEAREST, len(tested) - 1)]
    for h, others in zip(tested, nearest, strict=True):
        apart[h] = all(_valley(view, members[h], members[tested[at]]) > bar for at in others)
    if view.lumps is not None:
        for side in (view.lumps, ~view.lumps):
            shared, sizes = np.bincount(labels, side), np.bincount(labels)
            apart |= shared > SAME_LUMP * (sizes + side.sum() - shared)
    return apart


def has_groups(
    points: Block, weights: Array, partitions: Sequence[Array], rng: np.random.Generator
) -> bool:
    """Say whether the rows show any groups, given a few partitions of them, best first."""
    view = view_of(points, weights, rng)
    bars = [EVIDENCE_BAR] + [SECOND_TRY_BAR] * len(partitions)
    tries = zip(partitions, bars, strict=False)
    return any(apart_clusters(view, *each).any() for each in tries) or view.lumps is not None


def _two_lumps(view: View) -> Array | None:
    """Cut the main axis, if it splits better than a bell even once every column is made normal.

    In a few columns, a mere slanted box does so too.
    """
    n_rows, width = view.columns.shape
    if width < FEWEST_COLUMNS_FOR_LUMPS or not view.linked:
        return None
    shares, ranks = view.weights / view.weights.sum(), view.columns.argsort(axis=0).argsort(axis=0)
    normal = ndtri((ranks + 0.5) / n_rows) * view.columns.std(axis=0)
    axis = normal @ axes_of_rows(normal, shares, 1, np.random.default_rng(0))[:, 0]
    split, cut = _split(view.axes[:, 0], shares)
    split = min(split, _split(axis, shares)[0])
    # Engelman and Hartigan's test, in which log(total / within variance) is nearly normal.
    excess = np.log((1 - 2 / np.pi) / max(1 - split, 1e-12)) - 2.4 / n_rows
    is_sure = split > LUMP_SPLIT and excess / np.sqrt(shares @ shares) > LUMP_BAR
    return view.axes[:, 0] > cut if is_sure else None


def _split(values: Array, shares: Array) -> tuple[float, float]:
    """Give the share of variance that the best cut with a tenth each side explains, and the cut."""
    order = np.argsort(values)
    offsets, shares = (values - shares @ values)[order], shares[order]
    below, moment = shares.cumsum(), (shares * offsets).cumsum()
    between = (np.abs(below - 0.5) <= 0.4) * moment**2 / np.maximum(below * (1 - below), 0.09)
    return between.max() / (shares @ offsets**2 + 1e-200), values[order[between.argmax()]]


def _rows_repeat(columns: Array) -> bool:
    """Tell a few distinct rows, far fewer than independent columns would make: they are groups."""
    n_distinct = len(np.unique(columns @ np.sqrt(np.arange(columns.shape[1]) + np.pi)))
    n_values = (np.diff(np.sort(columns, axis=0), axis=0) > 0).sum(axis=0) + 1
    return 2 < n_distinct <= len(columns) ** 0.5 and np.log(n_values).sum() > 1.5 * np.log(
        n_distinct
    )


def _gaps(column: Array) -> Array:
    """Give each row the gap from its value to the next that is as common, or 0 if it is unique."""
    values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    if not 2 < counts.max() < len(column) - 1:
        return np.zeros(len(column))
    gaps = np.diff(values)
    below, above = np.append(gaps[0], gaps), np.append(gaps, gaps[-1])
    widths = np.minimum((below + above) / 2, 2 * np.minimum(below, above)) * (counts > 1)
    # A value far commoner than those beside it is a round number, a zero, a cap or a filling.
    for spike in np.argsort(-counts)[: min(MOST_SPIKES, (counts >= 2 * SPIKE_RATIO).sum())]:
        offsets = np.abs(values - values[spike])
        rivals = offsets[(SPIKE_RATIO * counts >= counts[spike]) & (offsets > 0)]
        reach = rivals.min() if len(rivals) else np.median(offsets[places][places != spike])
        widened = slice(None) if 3 * counts[spike] > len(column) else spike
        widths[widened] = np.maximum(widths[widened], reach)
    return widths[places]


def _scatter(residuals: Array) -> Array:
    """Give a covariance, drawn toward a round one where the rows are few."""
    n_rows, width = residuals.shape
    scatter = residuals.T @ residuals / n_rows
    return scatter + np.eye(width) * (scatter.trace() / n_rows + 1e-100)


def _valley(view: View, first: Array, second: Array) -> float:
    """Give the evidence that rows are thinner at the border than amid either cluster."""
    own, other = _held_out_positions(view.axes, first, second)
    positions, weights = np.r_[own, other], view.weights[np.r_[first, second]]
    (start, start_width), (stop, stop_width) = _peak(own), _peak(other)
    if stop <= start:
        return 0.0
    is_suspect = not view.linked or _differ_in_one_tied_column(view, first, second)
    depth = LONE_DEPTH if is_suspect else 1
    border = np.clip(start_width / (start_width + stop_width), 0.25, 0.75)

    def rows_within(low: float, high: float) -> tuple[float, float]:
        """Give the weight in a stretch, and the sum of the squared weights."""
        inside = weights[(positions >= low) & (positions <= high)]
        return inside.sum(), inside @ inside

    def evidence(middle: float, half_width: float, share: float) -> float:
        centre, room = start + border * (stop - start), share * (stop - start)
        few, few_squares = rows_within(centre - border * room, centre + (1 - border) * room)
        many, many_squares = rows_within(middle - half_width, middle + half_width)
        counts, widths = np.array([many, few]), np.array([2 * half_width * depth, room])
        if many * widths[1] <= few * widths[0]:
            return 0.0
        ratio = xlogy(counts, counts / counts.sum() * widths.sum() / widths).sum()
        # Unequal weights are worth fewer observations than there are rows.
        return float(ratio * counts.sum() / (many_squares + few_squares))

    return max(
        min(evidence(start, start_width, share), evidence(stop, stop_width, share))
        for share in VALLEY_WIDTHS
    )


def _held_out_positions(axes: Array, first: Array, second: Array) -> tuple[Array, Array]:
    """Place each half of the rows along the other half's Fisher direction, from 0 to 1."""
    placed = np.empty(len(first)), np.empty(len(second))
    for half in (0, 1):
        taught = axes[first[half::2]], axes[second[half::2]]
        start, stop = (rows.mean(axis=0) for rows in taught)
        scatter = _scatter(np.vstack([taught[0] - start, taught[1] - stop]))
        direction = np.linalg.solve(scatter / scatter.trace(), stop - start)
        direction /= direction @ (stop - start) + 1e-200
        for positions, rows in zip(placed, (first, second), strict=True):
            positions[1 - half :: 2] = (axes[rows[1 - half :: 2]] - start) @ direction
    return placed


def _peak(positions: Array) -> tuple[float, float]:
    """Give a cluster's middle, and a half width that holds most of its rows, or all of a few."""
    middle = float(np.median(positions))
    share = min(0.6 + 4 / len(positions), 1)
    width = np.quantile(np.abs(positions - middle), share) * (1 + 2 / len(positions))
    return middle, max(float(width), 1e-9)


def _differ_in_one_tied_column(view: View, first: Array, second: Array) -> bool:
    own, other = view.columns[first], view.columns[second]
    spreads = own.var(axis=0) + other.var(axis=0) + 1e-200
    chance = (1 / len(first) + 1 / len(second)) / 2
    sizes = np.square(own.mean(axis=0) - other.mean(axis=0)) / spreads - chance
    return bool(view.tied[sizes.argmax()] and sizes.max() > LONE_SHARE * sizes.sum())
