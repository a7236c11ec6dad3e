"""Frozen preparation: plain numbers and strings that turn any later table into the same matrix."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from msgspec.structs import astuple

from clustersift.engine.arrays import Array, PerRow, even_spans
from clustersift.engine.frames import frame_rows
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.threads import in_order, thread_count
from clustersift.tables.columns import CATEGORY, NUMBER, Column
from clustersift.tables.frames import named_columns
from clustersift.tables.names import positions
from clustersift.tables.parse.values import as_levels, raw_numbers, without_codes
from clustersift.tables.text import CellColumn

_TILE_COLUMNS, _TILE_ROWS = 64, 4096  # a tile stays in the cache through all steps


class NumberSteps(Part, frozen=True, tag="numbers"):
    """The steps for the number columns, in order. Each array has one entry per column."""

    fill: Array
    low: Array  # values are pulled in to low..high
    high: Array
    log_unit: Array  # where above 0, x becomes log(1 + x / log_unit)
    centre: Array
    scale: Array

    def __post_init__(self) -> None:
        fits = (
            is_finite(values, 1) and values.shape == self.fill.shape for values in astuple(self)
        )
        require(all(fits), "steps for its numbers")
        require((self.scale > 0).all() and (self.low <= self.high).all(), "scales or limits")
        require((self.low[self.log_unit > 0] >= 0).all(), "logarithms")

    def part(self, which: slice) -> "NumberSteps":
        """Give the steps of some columns."""
        return NumberSteps(*(values[which] for values in astuple(self)))

    def apply(self, tile: Array) -> Array:
        """Prepare a tile in place. It has a row for each of the table's columns."""
        np.copyto(tile, self.fill[:, None], where=~np.isfinite(tile))
        np.clip(tile, self.low[:, None], self.high[:, None], out=tile)
        logged = self.log_unit > 0
        if logged.any():
            tile[logged] = np.log1p(tile[logged] / self.log_unit[logged, None])
        tile -= self.centre[:, None]
        tile /= self.scale[:, None]
        return tile


class Levels(Part, frozen=True, tag="category"):
    """A category's values. The first `len(shares)` have a 0/1 column each."""

    keys: tuple[str, ...]
    labels: tuple[str, ...]  # as the file spells those with a column
    shares: Array  # what a missing or unseen value gets, so that it leans to no side

    def __post_init__(self) -> None:
        require(is_finite(self.shares, 1), "shares of a category")
        require(len(self.shares) == len(self.labels) <= len(self.keys), "values of a category")

    def indicators(self, keys: Sequence[str | None]) -> Array:
        """Give the row of 0/1 values for each key."""
        place: dict[str | None, int] = {key: j for j, key in enumerate(self.keys)}
        found = np.array([place.get(key, -1) for key in keys], dtype=np.intp)[:, None]
        return np.where(found < 0, self.shares, found == np.arange(len(self.shares)))

    def codes(self, keys: Sequence[str | None]) -> Array:
        """Give each key's code, in a column. Values without a 0/1 column share the last code."""
        place: dict[str | None, int] = {key: j for j, key in enumerate(self.keys)}
        return np.minimum([place.get(key, np.nan) for key in keys], len(self.shares))[:, None]


class Recipe(Part, frozen=True, tag="recipe"):
    """What `TablePreparer` learnt. Columns are found by name, and read as they were then."""

    columns: tuple[Column, ...]  # the used ones, in the file's order
    scaling: NumberSteps  # of those that are numbers
    levels: tuple[Levels, ...]  # of those that are categories
    # Numbers stay as they are, a category is one column of codes, and a gap is NaN.
    coded: bool = False

    def __post_init__(self) -> None:
        roles = [column.role for column in self.columns]
        counts = (len(self.scaling.fill), len(self.levels))
        require((roles.count(NUMBER), roles.count(CATEGORY)) == counts, "steps for its columns")
        require(len(set(self.names)) == len(roles) == sum(counts), "columns")

    @property
    def names(self) -> tuple[str, ...]:
        """The file's columns that are used."""
        return tuple(column.name for column in self.columns)

    @property
    def sources(self) -> Array:
        """For each output column, the index in `names` of the column that it comes from."""
        widths = np.ones(len(self.columns), dtype=int)
        if not self.coded:
            widths[~self._is_number] = [len(levels.labels) for levels in self.levels]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def output_names(self) -> tuple[str, ...]:
        """The output's columns: a number's own name, and name=value for a category."""
        levels = iter(self.levels)
        names: list[str] = []
        for column in self.columns:
            if column.role == NUMBER or self.coded:
                names.append(column.name)
            else:
                names += [f"{column.name}={label}" for label in next(levels).labels]
        return tuple(names)

    @property
    def categorical(self) -> Array:
        """The places of the output's columns that hold codes."""
        return np.flatnonzero(~self._is_number & self.coded)

    @property
    def _is_number(self) -> Array:
        return np.array([column.role == NUMBER for column in self.columns], dtype=bool)

    def transform(self, frame: object, n_jobs: int | None = None) -> PerRow:
        """Give the float64 matrix of a frame, typed or not. A Dask frame gives a lazy array."""
        return frame_rows(frame).matrix(partial(self._matrix, n_jobs=n_jobs), len(self.sources))

    def _matrix(self, frame: pd.DataFrame, n_jobs: int | None) -> Array:
        sources, cells = self.sources, self.cells(frame)
        matrix = np.empty((len(cells[0]), len(sources)))
        starts = np.searchsorted(sources, np.arange(len(cells) + 1))
        n_threads = thread_count(n_jobs)
        for run, step in self.steps():
            out = matrix[:, starts[run.start] : starts[run.stop]]
            if isinstance(step, Levels):
                keys, _, rows = as_levels(cells[run.start], self.columns[run.start].spelling)
                out[:] = (step.codes if self.coded else step.indicators)(keys).take(rows, axis=0)
            else:
                pairs = zip(cells[run], self.columns[run], strict=True)
                numbers = [raw_numbers(x, c.spelling) for x, c in pairs]
                _fill(out, numbers, _finite if self.coded else step.apply, n_threads)
        return matrix

    def cells(self, frame: object) -> list[CellColumn]:
        """Find the used columns in a frame."""
        columns = named_columns(frame)
        cells = list(columns.values())
        return [cells[j] for j in positions(self.names, list(columns))]

    def surprises(self, frame: object) -> list[str]:
        """Say what a new table holds that the training rows did not. Dask frames are sampled."""
        from clustersift.tables.prepare.surprises import surprises_in

        return surprises_in(self, frame)

    def steps(self) -> Iterator[tuple[slice, NumberSteps | Levels]]:
        """Yield each category, and each short run of neighbouring number columns."""
        is_number, levels = self._is_number.tolist(), iter(self.levels)
        start = n_numbers = 0
        while start < len(is_number):
            length = [*is_number[start : start + _TILE_COLUMNS], False].index(False)
            step = (
                self.scaling.part(slice(n_numbers, n_numbers + length)) if length else next(levels)
            )
            yield slice(start, start + max(length, 1)), step
            start, n_numbers = start + max(length, 1), n_numbers + length


def _finite(tile: Array) -> Array:
    return without_codes(tile, ())


def _fill(out: Array, columns: list[Array], step: Callable[[Array], Array], n_threads: int) -> None:
    def fill(span: slice) -> None:
        out[span] = step(np.array([column[span] for column in columns], dtype=np.float64)).T

    length = _TILE_ROWS * _TILE_COLUMNS // (4 * len(columns)) + _TILE_ROWS // 2
    for _ in in_order(fill, even_spans(len(out), length), n_threads):
        pass
