"""Whether rows form groups at all, as opposed to one continuum of any skew or correlation.

Each of five signs is enough. docs/choosing-k.md says why these, and what they miss. The bars are
set on simulated noise, so that all signs together take about one such table in twenty for groups.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import entr, ndtri

from clustersift.engine.arrays import Array, Block
from clustersift.measures.grouping.valleys import has_valley
from clustersift.measures.grouping.view import View, view_of

# More rows give chance more stretches to work on, so the bar for a valley rises with them.
VALLEY_ROWS, VALLEY_BARS = (6, 30, 250, 2000), (5.0, 8.5, 8.5, 11.5)
PLAIN_VALLEY_BAR, TIGHTNESS_BAR, SPLIT_BAR = 15.0, 3.0, 2.8
FEWEST_REPEATS = 3
SPOKES_PER_PARTITION = 5
TUBE_SHARES, FEWEST_IN_TUBE = (1, 0.3, 0.08), 30
SPLIT_AXES = 3
# The share of its variance that the best cut explains, in a normal and in a uniform variable.
BELL_SPLIT, FLAT_SPLIT = 2 / np.pi, 3 / 4
FEWEST_COLUMNS_FOR_BELL = 4
# With many rows, real lumps show a valley, and a slight flatness is only a broad continuum.
LUMP_ROWS, LUMP_SPLITS = (600, 2000), (0.68, 0.72)


def has_groups(
    points: Block,
    weights: Array | None,
    partitions: Sequence[Array],
    rng: np.random.Generator,
) -> bool:
    """Say whether a few thousand weighted rows, dense or CSR, show real groups.

    `partitions` are labels from any clusterer, best first and ideally for several k. They only say
    where to look: groups of any shape count, whether or not a partition follows them.
    """
    weights = np.ones(points.shape[0]) if weights is None else weights / weights.max()
    view = view_of(points, weights, rng)
    kinds = _kinds_of_row(view)
    if _rows_repeat(view, kinds):
        return True
    if _has_copied_rows(view, kinds):
        _, firsts = np.unique(kinds, return_index=True)
        view = view_of(points[firsts], np.bincount(kinds, weights), rng)
        partitions = [labels[firsts] for labels in partitions]
    return (
        any(_are_tight(view, labels) for labels in partitions)
        or _splits_better_than_flat(view)
        or _has_valley(view, partitions)
        or _splits_better_than_bell(view)
    )


def falls_apart(points: Block, weights: Array, rng: np.random.Generator) -> bool:
    """Say whether one cluster's rows are plainly several groups. Quicker and less keen."""
    view = view_of(points, weights / weights.max(), rng)
    return _splits_better_than_flat(view) or has_valley(
        view.axes[0], view.weights, PLAIN_VALLEY_BAR
    )


def _kinds_of_row(view: View) -> Array:
    """Number the rows so that equal ones, and only those, share a number."""
    kinds = np.zeros(len(view.weights), np.intp)
    for column in view.varying:
        _, kinds = np.unique(kinds * len(column.values) + column.places, return_inverse=True)
        if kinds.max() == len(kinds) - 1:
            break
    return kinds


def _rows_repeat(view: View, kinds: Array) -> bool:
    """Are there few distinct rows, and far fewer than independent columns would make?"""
    n_kinds = kinds.max() + 1
    if not 1 < n_kinds <= min(len(kinds) / FEWEST_REPEATS, 3 * np.sqrt(len(kinds))):
        return False
    if len(view.varying) == 1:
        return bool(n_kinds <= 3)
    apart = sum(_entropy(column.places, view.weights) for column in view.varying)
    return apart > 1.5 * _entropy(kinds, view.weights)


def _has_copied_rows(view: View, kinds: Array) -> bool:
    """Rows that agree in two fine-grained columns are one observation, entered more than once."""
    n_kinds = kinds.max() + 1
    n_fine = sum(len(column.values) > 0.7 * n_kinds for column in view.varying)
    return bool(n_fine >= 2 and FEWEST_IN_TUBE <= n_kinds < 0.95 * len(kinds))


def _entropy(labels: Array, weights: Array) -> float:
    return float(entr(np.bincount(labels, weights) / weights.sum()).sum())


def _are_tight(view: View, labels: Array) -> bool:
    """Are two or more clusters far narrower than the gaps between them? A few rows can show it."""
    counts = np.bincount(labels)
    kept = counts > 1
    if kept.sum() < 2:
        return False
    _, means = _means(view, labels)
    squares = np.square(view.axes - means[:, labels]).sum(axis=0)
    widths = 4 * np.sqrt(np.bincount(labels, squares)[kept] / (counts[kept] - 1))
    gaps = np.linalg.norm(means[:, kept, None] - means[:, None, kept], axis=0)
    np.fill_diagonal(gaps, np.inf)
    evidence = (counts[kept] - 1) * np.log(np.maximum(gaps.min(axis=0) / (widths + 1e-200), 1))
    # The core of one heavy-tailed cloud is tight too, so the tightest cluster does not count.
    return bool(evidence.sum() - evidence.max() > TIGHTNESS_BAR + len(widths) / 2)


def _has_valley(view: View, partitions: Sequence[Array]) -> bool:
    """Does the density dip between two peaks along an axis, a column or a tube?"""
    bar = float(np.interp(np.log(len(view.weights)), np.log(VALLEY_ROWS), VALLEY_BARS))
    column_bar = bar + np.log(max(len(view.columns) / 4, 1))
    return (
        any(has_valley(axis, view.weights, bar) for axis in view.axes)
        or any(has_valley(column, view.weights, column_bar) for column in view.columns)
        or any(has_valley(*tube, bar) for tube in _tubes(view, partitions))
    )


def _tubes(view: View, partitions: Sequence[Array]) -> Iterator[tuple[Array, Array]]:
    """Yield the positions and weights of the rows near lines from one cluster to another.

    A tube is convex and passes through the thick of the rows. So it has one peak if they have,
    which is not true of the union of two clusters.
    """
    n_rows = len(view.weights)
    counts = {min(max(int(share * n_rows), FEWEST_IN_TUBE), n_rows) for share in TUBE_SHARES}
    for labels in partitions:
        for hub, direction, discriminant in _spokes(view, labels):
            offsets = view.axes - hub[:, None]
            along, across = direction @ offsets, discriminant @ offsets
            aside = np.einsum("ap,ap->p", offsets, offsets) - along**2
            for count in counts:
                tube = np.argpartition(aside, count - 1)[:count]
                yield along[tube], view.weights[tube]
                yield across[tube], view.weights[tube]


def _spokes(view: View, labels: Array) -> Iterator[tuple[Array, ...]]:
    """Yield the largest cluster's mean, the way to another, and Fisher's direction between them."""
    masses, means = _means(view, labels)
    residuals = (view.axes - means[:, labels]) * np.sqrt(view.weights)
    n_axes, n_rows = residuals.shape
    prior = residuals @ residuals.T * n_axes / n_rows
    prior += np.eye(n_axes) * (1e-9 * prior.trace() + 1e-200)
    hub, *others = np.argsort(-masses, kind="stable")[: SPOKES_PER_PARTITION + 1]
    for other in others:
        step = means[:, other] - means[:, hub]
        step /= np.linalg.norm(step) + 1e-200
        pair = residuals[:, (labels == hub) | (labels == other)]
        scatter = pair @ pair.T + prior
        yield means[:, hub], step, np.linalg.solve(scatter / scatter.trace(), step)


def _means(view: View, labels: Array) -> tuple[Array, Array]:
    masses = np.bincount(labels, view.weights)
    sums = np.array([np.bincount(labels, view.weights * axis) for axis in view.axes])
    return masses, sums / (masses + 1e-200)


def _splits_better_than_flat(view: View) -> bool:
    """Does a main axis fall in two more cleanly than a uniform variable, the flattest one peak?"""
    shares = view.weights / view.weights.sum()
    return any(_beats(_split(axis, shares), FLAT_SPLIT, shares) for axis in view.axes[:SPLIT_AXES])


def _splits_better_than_bell(view: View) -> bool:
    """Once every column is made normal, is a main axis still two overlapping lumps?

    In a few columns, a mere slanted box looks the same.
    """
    if len(view.varying) < FEWEST_COLUMNS_FOR_BELL:
        return False
    shares = view.weights / view.weights.sum()
    order = np.argsort(view.columns, axis=1)
    ranks = np.clip(shares[order].cumsum(axis=1) - shares[order] / 2, 1e-9, 1 - 1e-9)
    scores = np.empty_like(view.columns)
    np.put_along_axis(scores, order, ndtri(ranks), axis=1)
    centred = view.columns - (view.columns @ shares)[:, None]
    scores *= (np.abs(centred * scores) @ shares)[:, None]
    normal_axes = view.axes + view.loadings @ (scores - view.columns)
    splits = (
        min(_split(axis, shares), _split(normal, shares))
        for axis, normal in zip(view.axes[:SPLIT_AXES], normal_axes, strict=False)
    )
    least = np.interp(len(shares), LUMP_ROWS, LUMP_SPLITS)
    return any(split > least and _beats(split, BELL_SPLIT, shares) for split in splits)


def _split(values: Array, shares: Array) -> float:
    """Give the share of the variance that the best cut explains, with a tenth or more each side."""
    order = np.argsort(values)
    values, shares = (values - shares @ values)[order], shares[order]
    below, moment = shares.cumsum()[2:-3], (shares * values).cumsum()[2:-3]
    fair = np.abs(below - 0.5) <= 0.4
    between = moment[fair] ** 2 / (below[fair] * (1 - below[fair]))
    return float(between.max(initial=0) / (shares @ values**2 + 1e-200))


def _beats(split: float, usual: float, shares: Array) -> bool:
    """Engelman and Hartigan's test, in which log(total / within variance) is nearly normal."""
    freedom = max(1 / (shares @ shares) - 2, 1)
    excess = np.log((1 - usual) / max(1 - split, 1e-12)) - 2.4 / freedom
    return bool(excess * np.sqrt(freedom) > SPLIT_BAR)
