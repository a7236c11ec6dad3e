"""A file's column in its own units, cut into bins that profiles and rules can count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block, dense
from clustersift.errors import InputError
from clustersift.explain import wording
from clustersift.tables.columns import CATEGORY, NUMBER, Column, Spelling
from clustersift.tables.parse.values import as_numbers
from clustersift.tables.wording import listed

N_BINS = 80
MISSING = N_BINS  # the code of an empty cell, and of the rarest levels of a category
N_GAPS = 8
FEW_VALUES = 10
MAX_LEVELS = 7
DAY = 86_400.0
MISSING_LEVEL = "(missing)"
RARE_LEVEL = "(rare values)"
OTHER_LEVEL = "(other)"  # the levels that are not shown, together
FEW_ROWS = 5  # a value that fewer rows hold could name one of them
FEWEST_ROWS = 3  # a figure from fewer would give a row's own value away


@dataclass(frozen=True)
class BinnedColumn:
    """Numbers and dates lie in bin i if `edges[i - 1] < value <= edges[i]`; a level is its bin.

    Dates are days since 1970. A number with a handful of values also has them as `levels`.
    """

    name: str
    kind: Literal["number", "date", "category"]
    values: Array
    codes: Array
    edges: Array
    levels: tuple[str, ...] = ()
    spread: float = 0.0
    averaged: bool = False  # so many ties that medians would hide the differences

    def text(self, value: float, exact: bool = False) -> str:
        """Write a value of this column."""
        if np.isnan(value):
            return "missing"
        if self.kind == "category":
            return self.levels[int(value)]
        if self.kind == "date":
            moment = np.datetime64(round(value * DAY), "s")
            unit: Any = "D" if self.spread > 10 else "s"
            return str(np.datetime_as_string(moment, unit)).replace("T", " ")
        return wording.exact_number(value) if exact else wording.number(value, self.spread)

    def counts(self, labels: Array, n_labels: int, weights: Array) -> Array:
        """Give each label's weight in each bin, empty cells last."""
        cells = labels * (N_BINS + 1) + self.codes
        return np.bincount(cells, weights, n_labels * (N_BINS + 1)).reshape(n_labels, -1)


@dataclass(frozen=True)
class ShownTable:
    """Sampled rows in the file's own units: the used columns, with their roles."""

    cells: pd.DataFrame | Block
    columns: Sequence[Column]

    @cached_property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]

    def binned(self, positions: Sequence[int]) -> list[BinnedColumn]:
        """Bin the columns at these positions."""
        if isinstance(self.cells, pd.DataFrame):
            cells = [self.cells.iloc[:, j] for j in positions]
        else:
            cells = list(map(pd.Series, dense(self.cells[:, list(positions)]).T))
        pairs = zip((self.columns[j] for j in positions), cells, strict=True)
        return [as_column(column.name, values, column.role) for column, values in pairs]

    def named(self, name: str) -> BinnedColumn:
        """Bin one column."""
        if name not in self.names:
            raise InputError(f"Column {name!r} was not used. Try one of {listed(self.names)}.")
        return self.binned([self.names.index(name)])[0]


def as_column(name: str, cells: pd.Series, role: str) -> BinnedColumn:
    """Bin a category or a number. A date in the role of a number is still told as a date."""
    if role == CATEGORY:
        return _category(name, cells)
    values = np.asarray(as_numbers(cells, Spelling(NUMBER))[0], float)
    return _ordered(name, "date" if cells.dtype.kind == "M" else "number", values)


def _category(name: str, cells: pd.Series) -> BinnedColumn:
    found, levels = pd.factorize(cells)
    words = [f"{v:.15g}" if isinstance(v, float) else str(v) for v in levels]
    words += [MISSING_LEVEL, RARE_LEVEL]
    found = np.where(found < 0, len(levels), found)
    is_rare = np.bincount(found)[found] < np.clip(len(found) // 10, 2, FEW_ROWS)
    found[is_rare & (found < len(levels))] = len(levels) + 1
    counts = np.bincount(found, minlength=len(words))
    kept = sorted(np.flatnonzero(counts), key=lambda level: (-counts[level], words[level]))[:N_BINS]
    code_of = np.full(len(words), MISSING)
    code_of[kept] = np.arange(len(kept))
    codes = code_of[found]
    values = np.where(codes == MISSING, np.nan, codes)
    return BinnedColumn(name, "category", values, codes, np.empty(0), tuple(words[i] for i in kept))


def _ordered(name: str, kind: Literal["number", "date"], values: Array) -> BinnedColumn:
    known = np.sort(values[~np.isnan(values)])
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 2:
        return BinnedColumn(name, kind, values, np.isnan(values) * MISSING, np.empty(0))
    edges = _edges(known, distinct)
    low, high = known[[len(known) // 20, -1 - len(known) // 20]]
    spread = float(high - low or known[-1] - known[0])
    tied = len(distinct) <= FEW_VALUES < len(known) / 2 or counts.max() > len(known) / 2
    if kind == "date" and spread > 10:
        edges = np.unique(np.floor(edges) + (DAY - 1) / DAY)  # the ends of whole days
    codes = np.where(np.isnan(values), MISSING, np.searchsorted(edges, values))
    averaged = bool(tied and kind == "number")
    levels = distinct if averaged and len(distinct) <= MAX_LEVELS else distinct[:0]
    words = tuple(wording.number(value, spread) for value in levels)
    return BinnedColumn(name, kind, values, codes, edges, words, spread, averaged)


def _edges(known: Array, distinct: Array) -> Array:
    """Give round thresholds near even quantiles, and in the widest gaps, where clusters end."""
    if len(distinct) <= N_BINS:
        low, high = distinct[:-1], distinct[1:]
    else:
        marks = known[np.linspace(0, len(known) - 1, N_BINS - N_GAPS).astype(int)]
        gaps = np.argsort(np.diff(distinct))[-N_GAPS:]
        low = np.concatenate([marks[:-1], distinct[gaps]])
        high = np.concatenate([marks[1:], distinct[gaps + 1]])
        # A value that fills several quantiles gets a bin of its own.
        after = distinct[np.minimum(np.searchsorted(distinct, low) + 1, len(distinct) - 1)]
        high = np.where(high > low, high, after)
    return np.unique(_roundest(low[high > low], high[high > low]))


def _roundest(low: Array, high: Array) -> Array:
    """Give a number of few digits from each `low` up to, but not at, each `high`."""
    decade = 10.0 ** np.floor(np.log10(high - low))
    best = low
    for step in (decade / 10, decade, 5 * decade, 10 * decade):
        near = np.round((low + high) / 2 / step) * step
        for candidate in (near - step, near):
            best = np.where((low <= candidate) & (candidate < high), candidate, best)
    return np.array([float(f"{value:.15g}") for value in best])  # 0.3, not 3 * 0.1
