"""From a coded table to the cells that the mixture models.

A coded table has NaN for a missing cell, and numbers each category's levels from 0.
"""

from typing import Self

import numpy as np
from msgspec.structs import astuple, replace

from clustersift.engine.arrays import Array, Block, Names, dense, read_only, squared_lengths
from clustersift.engine.inputs import refuse_columns
from clustersift.engine.parts import Part, is_finite, require
from clustersift.mixture.model import Cells
from clustersift.mixture.passes import LOG_TAU, warp_cells

MOST_INDICATORS, FEWEST_INDICATORS = 600, 12  # in all, and for each category


class Warp(Part, frozen=True, tag="warp"):
    """Takes some columns to `asinh((x - centre) / reach) * scale - offset`, within low..high.

    That is linear well within `reach` of the centre, and logarithmic beyond.
    """

    n_columns: int
    columns: Array
    centre: Array
    reach: Array
    scale: Array
    offset: Array
    low: Array
    high: Array

    def __post_init__(self) -> None:
        _require_columns(self.columns, self.n_columns)
        fits = (is_finite(part, 1) and len(part) == self.width for part in astuple(self)[2:])
        require(all(fits) and (self.reach > 0).all() and (self.scale > 0).all(), "scales")

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return len(self.columns)

    def part(self, which: Array) -> "Warp":
        """Give the steps of some of the columns."""
        return Warp(self.n_columns, *(values[which] for values in astuple(self)[1:]))

    def times(self, factors: Array) -> Self:
        """Stretch the coordinates."""
        stretched = ("scale", "offset", "low", "high")
        return replace(self, **{name: getattr(self, name) * factors for name in stretched})

    def values(self, block: Array, limited: bool = True) -> Array:
        """Give the coordinates, with NaN for gaps."""
        steps, values = np.array(astuple(self)[2:]), np.empty((self.width, len(block)))
        if not limited:
            steps[4], steps[5] = -np.inf, np.inf
        warp_cells(read_only(block), self.columns.astype(np.intp), steps, values)
        return values.T

    def points(self, block: Block, names: Names = None) -> Array:
        """Give the coordinates, with a gap at the column's centre."""
        values = self.values(checked(block, names))
        return np.where(np.isnan(values), -self.offset, values)

    def restore(self, values: Array) -> Array:
        """Undo `values`."""
        return np.sinh((values + self.offset) / self.scale) * self.reach + self.centre

    def log_slopes(self, block: Array) -> Array:
        """Give what turns each row's log density of its coordinates into one of its cells."""
        with np.errstate(over="ignore"):
            sizes = np.hypot(self.reach, block.take(self.columns, axis=1) - self.centre)
        return np.nansum(np.log(self.scale) - np.log(sizes), axis=1)

    def reaching(self, block: Array) -> Self:
        """Widen the limits to take in these rows."""
        values = np.vstack([self.values(block, limited=False), self.low, self.high])
        return replace(self, low=np.nanmin(values, axis=0), high=np.nanmax(values, axis=0))


class Coding(Part, frozen=True, tag="coding"):
    """Takes some columns to levels, numbered in one run. `shares` has each level's share.

    A column with a cut is a number, whose two levels are below and above it. Where `blanks` is
    true, a gap is an answer, and is the column's last level.
    """

    n_columns: int
    columns: Array
    sizes: Array
    has_cut: Array
    cuts: Array
    blanks: Array
    shares: Array

    def __post_init__(self) -> None:
        _require_columns(self.columns, self.n_columns)
        require(all(part.shape == self.columns.shape for part in astuple(self)[2:-1]), "levels")
        require(self.sizes.dtype.kind == "i" and (self.sizes > 0).all(), "levels")
        require(self.has_cut.dtype == self.blanks.dtype == bool, "levels")
        require(is_finite(self.shares, 1) and len(self.shares) == self.sizes.sum(), "levels")

    @property
    def categories(self) -> Array:
        """Each level's place in `columns`."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def common_levels(self) -> Array:
        """The levels that get an indicator in distances. Of two, one says it all."""
        categories = self.categories
        most = max(MOST_INDICATORS // max(len(self.sizes), 1), FEWEST_INDICATORS)
        order = np.lexsort((-self.shares, categories))
        ranks = np.arange(len(order)) - np.searchsorted(categories, categories)
        return np.sort(order[ranks < np.where(self.sizes == 2, 1, most)[categories]])

    def part(self, which: Array) -> "Coding":
        """Give the steps of the columns in a mask."""
        per_column = (values[which] for values in astuple(self)[1:-1])
        return Coding(self.n_columns, *per_column, self.shares[which[self.categories]])  # type: ignore[call-arg]

    def codes(self, block: Array) -> Array:
        """Give each cell's level, or -1 for a gap or a level that is not known."""
        if not len(self.columns):
            return np.empty((len(block), 0), np.int32)
        cells = block.take(self.columns, axis=1)
        is_gap, firsts = np.isnan(cells), self.sizes.cumsum() - self.sizes
        levels = np.where(self.has_cut, cells > self.cuts, cells)
        is_known = (levels >= 0) & (levels < self.sizes - self.blanks) & ~is_gap
        blank = np.where(self.blanks, firsts + self.sizes - 1, -1)
        return np.where(is_known, levels + firsts, np.where(is_gap, blank, -1)).astype(np.int32)


class TableSpace(Part, frozen=True, tag="table space"):
    """The columns that steer the clusters, and the idle ones, which are alike in all clusters.

    With `axes`, the clusters differ only along those, and `residual` is the variance across them.
    """

    numbers: Warp
    categories: Coding
    idle_numbers: Warp
    idle_categories: Coding
    axes: Array | None = None
    residual: float = 1.0

    def __post_init__(self) -> None:
        require(len({part.n_columns for part in astuple(self)[:4]}) == 1, "columns")
        if self.axes is not None:
            require(is_finite(self.axes, 2) and len(self.axes) == self.numbers.width, "axes")
        require(0 < self.residual < np.inf, "axes")

    @property
    def width(self) -> int:
        """The number of coordinates that have covariances."""
        return self.numbers.width if self.axes is None else self.axes.shape[1]

    @property
    def n_parameters(self) -> int:
        """The free parameters of one cluster."""
        free_levels = len(self.categories.shares) - len(self.categories.columns)
        return 1 + self.width * (self.width + 3) // 2 + free_levels

    @property
    def n_shared_parameters(self) -> int:
        """The free parameters that all clusters share."""
        idle_levels = len(self.idle_categories.shares) - len(self.idle_categories.columns)
        across = self.numbers.width - self.width
        return 2 * self.idle_numbers.width + idle_levels + across * (self.width + 1)

    def restore(self, means: Array) -> Array:
        """Give points in the table's own units, with NaN for the categories."""
        rows = np.full((len(means), self.numbers.n_columns), np.nan)
        steering = means if self.axes is None else means @ self.axes.T
        rows[:, self.numbers.columns] = self.numbers.restore(steering)
        rows[:, self.idle_numbers.columns] = self.idle_numbers.restore(np.zeros((1, 1)))
        return rows

    def cells(self, block: Array, limited: bool = True) -> Cells:
        """Give what the clusters model. Unless `limited`, wild cells are not pulled in."""
        numbers = self.numbers.values(block, limited)
        if self.axes is not None:
            numbers = np.nan_to_num(numbers, copy=False) @ self.axes
        return Cells(numbers, self.categories.codes(block))

    def shared_logs(self, block: Array) -> Array:
        """Give the part of each row's log-likelihood that is the same in every cluster."""
        logs = self.numbers.log_slopes(block) + self.idle_numbers.log_slopes(block)
        n_idle = np.count_nonzero(~np.isnan(block[:, self.idle_numbers.columns]), axis=1)
        across = (self.numbers.width - self.width) * (LOG_TAU + np.log(self.residual))
        return logs - (self.shared_squares(block) + n_idle * LOG_TAU + across) / 2

    def shared_squares(self, block: Array) -> Array:
        """Give the squared z-scores and the deviance of what the clusters do not model."""
        squares = np.nansum(np.square(self.idle_numbers.values(block, limited=False)), axis=1)
        logs = np.log(np.append(self.idle_categories.shares, 1.0))
        squares -= 2 * logs[self.idle_categories.codes(block)].sum(axis=1)
        if self.axes is not None:
            numbers = np.nan_to_num(self.numbers.values(block, limited=False))
            squares += squared_lengths(numbers - numbers @ self.axes @ self.axes.T) / self.residual
        return squares


def checked(block: Block, names: Names) -> Array:
    """Give a block as an array, unless it holds infinity."""
    cells = dense(block)
    if np.isinf(cells).any():
        refuse_columns(np.isinf(cells).any(axis=0), names)
    return cells


def _require_columns(columns: Array, n_columns: int) -> None:
    require(columns.ndim == 1 and columns.dtype.kind == "i", "columns")
    require(((columns >= 0) & (columns < n_columns)).all(), "columns")
