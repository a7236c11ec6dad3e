"""What a wild cell or row is: one of a very few that lie far beyond all the others."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block
from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Rows
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.scaling import Space

GAP = 0.5  # between a wild cell and the others, as a share of their range
WILD_RADII = 10  # times the distance from the middle that nine rows in ten stay within


class Ends(NamedTuple):
    """Each column's most extreme values, outermost first, as a row for each rank."""

    lowest: Array
    highest: Array
    n_spared: Array  # how many of them may be wild

    @classmethod
    def of_sorted(cls, ordered: Array, counts: Array) -> "Ends":
        """Take them from a row of `counts` ascending values for each column."""
        n_spared, last = spared(counts), np.maximum(counts - 1, 0)
        ranks, at = np.minimum(np.arange(n_spared.max() + 1)[:, None], last), np.arange(len(last))
        return cls(ordered[at, ranks], ordered[at, last - ranks], n_spared)

    @property
    def inner(self) -> tuple[Array, Array]:
        """The range that is surely tame."""
        at = self.n_spared, np.arange(self.lowest.shape[1])
        return self.lowest[at], self.highest[at]

    def tame_range(self, gap: float = GAP) -> Array:
        """Widen the inner range by each next value, until a gap. Give a row for each end.

        Where the inner values are all equal, the rare others are all that the column has to say.
        """
        low, high = self.inner
        gaps = np.where(high > low, gap, np.inf)
        for below, above in zip(self.lowest[-2::-1], self.highest[-2::-1], strict=True):
            reach = gaps * np.maximum(high - low, 1e-300)
            low = np.where(low - below <= reach, np.minimum(below, low), low)
            high = np.where(above - high <= reach, np.maximum(above, high), high)
        return np.array([low, high])


def spared(counts: Array) -> Array:
    """Say how many values at each end may be wild. More rows than that are a group."""
    return np.where(counts < 10, 0, np.log10(np.maximum(counts, 100)).astype(int))


def tame_ends(values: Array, gap: float) -> Array:
    """Give `Ends.tame_range` for the values of one column."""
    return Ends.of_sorted(np.sort(values)[None], np.array([len(values)])).tame_range(gap)[:, 0]


def tame_space(rows: Rows, columns: ColumnSummary) -> Space:
    """Give coordinates with wild cells pulled in, in units of each column's range. One pass."""
    return range_space(tame_limits(rows), columns, rows.is_sparse)


def tame_limits(rows: Rows) -> Array:
    """Give a row of each column's lowest tame values, and a row of its highest. One pass."""
    n_spared = np.full(rows.n_columns, spared(np.array(rows.n_rows)))
    outermost = rows.summarise(_block_ends, int(n_spared[0]) + 1, merge=_merge_ends)
    return Ends(-outermost[0], outermost[1], n_spared).tame_range()


def range_space(limits: Array, columns: ColumnSummary, is_sparse: bool) -> Space:
    """Give coordinates with cells pulled in to these limits, in units of their range."""
    low, high = limits
    origin = np.clip(columns.mean * (not is_sparse), low, high)
    scale = 1 / np.where(high - low > 1e-300, high - low, 1)
    return Space(origin, scale, single=not is_sparse, limits=limits)


def wild_square(squares: Array) -> float:
    """Give the squared distance from the middle beyond which a row is wild, given all rows'."""
    return float(WILD_RADII**2 * np.quantile(squares, 0.9, method="lower"))


def _block_ends(block: Block, count: int) -> Array:
    """Give each column's `count` highest values, after those of its negative."""
    ends = np.full((2, count, block.shape[1]), -np.inf)
    if isinstance(block, np.ndarray):
        _offer_dense(block, ends[0], ends[1])
        return ends
    _offer_stored(block.data, block.indices, ends[0], ends[1])
    n_zeros = block.shape[0] - np.bincount(block.indices, minlength=block.shape[1])
    return _merge_ends(ends, np.where(np.arange(count)[:, None] < n_zeros, 0, [[[-np.inf]]] * 2))


def _merge_ends(first: Array, second: Array) -> Array:
    return np.sort(np.concatenate([first, second], axis=1), axis=1)[:, : -first.shape[1] - 1 : -1]


@compiled
def _offer_dense(block: Array, lowest: Array, highest: Array) -> None:
    """Pass each row down the ranks. There is no branch, so the loops are vector instructions."""
    down, up = np.empty(block.shape[1]), np.empty(block.shape[1])
    for i in range(len(block)):
        for j in range(len(up)):
            down[j], up[j] = -block[i, j], block[i, j]
        for rank in range(len(lowest)):
            _keep_higher(lowest[rank], down)
            _keep_higher(highest[rank], up)


@compiled
def _keep_higher(held: Array, offered: Array) -> None:
    for j in range(len(held)):
        a, b = held[j], offered[j]
        held[j], offered[j] = a if a > b else b, b if a > b else a


@compiled
def _offer_stored(values: Array, columns: Array, lowest: Array, highest: Array) -> None:
    for at in range(len(values)):
        j, down, up = columns[at], -np.float64(values[at]), np.float64(values[at])
        if down > lowest[-1, j] or up > highest[-1, j]:
            for rank in range(len(lowest)):
                lowest[rank, j], down = max(lowest[rank, j], down), min(lowest[rank, j], down)
                highest[rank, j], up = max(highest[rank, j], up), min(highest[rank, j], up)
