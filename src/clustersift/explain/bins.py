"""A file's column in its own units, cut into bins that profiles and rules can count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from clustersift.engine.rows import dense
from clustersift.explain import wording

N_BINS = 80
MISSING = N_BINS  # the code of an empty cell, and of the rarest levels of a category
N_GAPS = 8
FEW_VALUES = 10
MAX_LEVELS = 7
DAY = 86_400.0
MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class BinnedColumn:
    """Numbers and dates lie in bin i if `edges[i - 1] < value <= edges[i]`; a level is its bin.

    Dates are days since 1970. A column of only 0 and 1 is a category. A number with a handful of
    values also has them as `levels`.
    """

    name: str
    kind: Literal["number", "date", "category"]
    values: np.ndarray
    codes: np.ndarray
    edges: np.ndarray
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

    def counts(self, labels: np.ndarray, n_labels: int, weights: np.ndarray) -> np.ndarray:
        """Give each label's weight in each bin, empty cells last."""
        cells = labels * (N_BINS + 1) + self.codes
        return np.bincount(cells, weights, n_labels * (N_BINS + 1)).reshape(n_labels, -1)


def names_of(table: Any, names: Sequence[Any] | None) -> list[str]:
    """Give the names of a frame's or a matrix's columns."""
    if names is None:
        names = table.columns if isinstance(table, pd.DataFrame) else range(table.shape[1])
    return [str(name) for name in names]


def columns_of(table: Any, names: Sequence[str], positions: Sequence[int]) -> list[BinnedColumn]:
    """Bin the columns at these positions of a frame or a matrix."""
    if isinstance(table, pd.DataFrame):
        return [as_column(names[j], table.iloc[:, j]) for j in positions]
    block = dense(table[:, list(positions)])
    return [as_column(names[j], pd.Series(block[:, at])) for at, j in enumerate(positions)]


def as_column(name: str, cells: pd.Series) -> BinnedColumn:
    """Bin one column, by its type."""
    if cells.dtype.kind == "M":
        days = (cells.dt.tz_localize(None) - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(days=1)
        return _ordered(name, "date", days.to_numpy(float, na_value=np.nan))
    if cells.dtype.kind not in "iuf":
        return _category(name, cells)
    values = cells.to_numpy(float, na_value=np.nan)
    values = np.where(np.isfinite(values), values, np.nan)
    if (np.isnan(values) | (values == 0) | (values == 1)).all():
        return _category(name, pd.Series(values))
    return _ordered(name, "number", values)


def _category(name: str, cells: pd.Series) -> BinnedColumn:
    found, levels = pd.factorize(cells)
    words = [f"{v:.15g}" if isinstance(v, float) else str(v) for v in levels] + [MISSING_LEVEL]
    found = np.where(found < 0, len(levels), found)
    counts = np.bincount(found, minlength=len(words))
    kept = sorted(np.flatnonzero(counts), key=lambda level: (-counts[level], words[level]))[:N_BINS]
    code_of = np.full(len(words), MISSING)
    code_of[kept] = np.arange(len(kept))
    codes = code_of[found]
    values = np.where(codes == MISSING, np.nan, codes)
    return BinnedColumn(name, "category", values, codes, np.empty(0), tuple(words[i] for i in kept))


def _ordered(name: str, kind: Literal["number", "date"], values: np.ndarray) -> BinnedColumn:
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


def _edges(known: np.ndarray, distinct: np.ndarray) -> np.ndarray:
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


def _roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Give a number of few digits from each `low` up to, but not at, each `high`."""
    decade = 10.0 ** np.floor(np.log10(high - low))
    best = low
    for step in (decade / 10, decade, 5 * decade, 10 * decade):
        near = np.round((low + high) / 2 / step) * step
        for candidate in (near - step, near):
            best = np.where((low <= candidate) & (candidate < high), candidate, best)
    return np.array([float(f"{value:.15g}") for value in best])  # 0.3, not 3 * 0.1
