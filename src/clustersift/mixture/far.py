"""Rows that lie far beyond all the others: groups where enough of them agree, and else strays."""

from functools import partial
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, PerRow, dense
from clustersift.engine.rows import Rows
from clustersift.measures.neighbours import NeighbourIndex

MOST_FAR_SHARE = 0.05
GAP_RATIO = 3  # far rows are so many times farther from the middle than any other row
FEWEST_IN_GROUP = 5
MOST_SOUGHT = 512


class FarRows(NamedTuple):
    """What is far in a coded table. Groups come largest first."""

    ordinary: Array  # marks the sample's other rows
    groups: list[Array]
    farthest: Array  # the farthest stray, as a table of one row or none
    columns: Array  # those in which these lie farthest out


def far_rows(
    rows: Rows, weights: PerRow | None, drawn: Array, n_present: int, sample: Array, numeric: Array
) -> FarRows:
    """Find them in the `numeric` columns of all rows, since the `drawn` ones may well miss them."""
    ordered = np.sort(sample[:, numeric], axis=0)
    last = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=0) - 1, 0)
    outer = np.ceil(MOST_FAR_SHARE * last).astype(int)
    low, middle, high = np.take_along_axis(ordered, np.array([outer, last // 2, last - outer]), 0)
    spread = high > low
    offsets = partial(_offsets, numeric[spread], middle[spread], (high - low)[spread])
    cells = sample
    if len(drawn) < n_present:
        aligned = (range(rows.n_rows), weights)
        _, found = rows.summarise(_remotest, offsets, aligned=aligned, merge=_merge)
        cells = np.vstack([sample, dense(rows.take(np.setdiff1d(found, drawn)))])
    points = offsets(cells)
    remoteness = np.abs(points).max(axis=1, initial=0)
    most = max(int(MOST_FAR_SHARE * len(sample)), 1) + len(cells) - len(sample)
    ranked = np.sort(remoteness)[::-1][: most + 1]
    gaps = np.flatnonzero(ranked[:-1] > GAP_RATIO * np.maximum(ranked[1:], 1))
    is_far = remoteness >= (ranked[gaps[-1]] if len(gaps) else np.inf)
    cells, points = cells[is_far], points[is_far]
    groups, strays = _agreeing(points)
    farthest = strays[np.argsort(-remoteness[is_far][strays])[:1]]
    leaders = [*(group[0] for group in groups), *farthest]
    columns = numeric[spread][[np.abs(points[row]).argmax() for row in leaders]]
    return FarRows(~is_far[: len(sample)], [cells[g] for g in groups], cells[farthest], columns)


def _offsets(columns: Array, middle: Array, spread: Array, cells: Array) -> Array:
    with np.errstate(over="ignore"):
        offsets = (cells.take(columns, axis=1) - middle) / spread
    offsets[np.isnan(offsets)] = 0
    return np.clip(offsets, -1e100, 1e100, out=offsets)


def _remotest(
    block: Block, numbers: range, weights: Array | None, offsets: partial[Array]
) -> tuple[Array, Array]:
    remoteness = np.abs(offsets(dense(block))).max(axis=1, initial=0)
    present = np.flatnonzero(np.ones(len(numbers)) if weights is None else weights)
    return _highest(remoteness[present], numbers.start + present)


def _merge(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return _highest(np.r_[first[0], second[0]], np.r_[first[1], second[1]])


def _highest(remoteness: Array, numbers: Array) -> tuple[Array, Array]:
    near = np.flatnonzero(remoteness > 1)
    kept = near[np.lexsort((numbers[near], -remoteness[near]))[:MOST_SOUGHT]]
    return remoteness[kept], numbers[kept]


def _agreeing(points: Array) -> tuple[list[Array], Array]:
    """Rows agree if they are far nearer to one of them than that is to the middle."""
    groups, left = [], np.ones(len(points), bool)
    if len(points) >= FEWEST_IN_GROUP:
        index = NeighbourIndex(points)
        agree = index.squares(points) * (2 * GAP_RATIO) ** 2 < index.lengths[:, None]
        while (counts := (agree & left).sum(axis=1) * left).max() >= FEWEST_IN_GROUP:
            members = agree[counts.argmax()] & left
            groups.append(np.flatnonzero(members))
            left &= ~members
    return groups, np.flatnonzero(left)
