"""Sums by cluster over all rows, a part at a time: of a column's values, or of its bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array
from clustersift.engine.parts import Part, require
from clustersift.explain.bins import BinnedColumn, as_column
from clustersift.explain.wording import exact_number
from clustersift.tables.columns import CATEGORY, NUMBER, Column, Spelling
from clustersift.tables.parse.values import as_levels, as_numbers

N_BANDS = 5


class Bands(Part, frozen=True, tag="bands"):
    """A column cut into ranges at `edges`, or into the levels with these `keys`.

    Two further bands follow those with `labels`: any other level, and the empty cells.
    """

    column: Column
    labels: tuple[str, ...]
    edges: tuple[float, ...] = ()
    keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        count = len(self.keys) if self.column.role == CATEGORY else len(self.edges) + 1
        require(len(self.labels) == count and list(self.edges) == sorted(self.edges), "bands")

    @classmethod
    def of(cls, column: Column, cells: pd.Series, fewest: int, most_levels: int) -> Self:
        """Cut a sample such that no band with a label has under `fewest` of its rows."""
        if column.role != CATEGORY:
            binned = as_column(column.name, cells, NUMBER)
            edges = _coarse_edges(binned, fewest)
            return cls(column, _range_labels(binned, edges), edges)
        keys, spelt, rows = as_levels(cells, column.spelling)
        levels = pd.DataFrame(
            {"key": keys, "label": spelt, "n": np.bincount(rows, None, len(keys))}
        )
        levels = levels.groupby("key").agg(label=("label", "first"), n=("n", "sum"))
        kept = levels[levels.n >= fewest].sort_values("n", ascending=False, kind="stable")
        kept = kept[:most_levels]
        return cls(column, tuple(kept.label), keys=tuple(kept.index))

    def tally(self, cells: pd.Series, labels: Array, weights: Array, n_clusters: int) -> Array:
        """Give the weights and the squared weights, each by cluster and band."""
        other, width = len(self.labels), len(self.labels) + 2
        if self.column.role == CATEGORY:
            keys, _, rows = as_levels(cells, self.column.spelling)
            places = {None: other + 1} | {key: at for at, key in enumerate(self.keys)}
            codes = np.array([places.get(key, other) for key in keys], np.intp)[rows]
        else:
            values = _numbers(cells)
            codes = np.where(np.isnan(values), other + 1, np.searchsorted(self.edges, values))
        at = labels * width + codes
        sums = [np.bincount(at, each, n_clusters * width) for each in (weights, weights**2)]
        return np.reshape(sums, (2, n_clusters, width))


@dataclass(frozen=True)
class Amounts:
    """A column of numbers. Its sums are of (value - `origin`) / `unit`, which keeps them exact."""

    column: Column
    sampled: BinnedColumn
    origin: float
    unit: float

    @classmethod
    def of(cls, column: Column, cells: pd.Series) -> Self:
        """Find the origin and the unit in a sample."""
        binned = as_column(column.name, cells, NUMBER)
        known = binned.values[~np.isnan(binned.values)]
        return cls(column, binned, float(np.median(known)) if len(known) else 0, binned.spread or 1)

    def tally(self, cells: pd.Series, labels: Array, weights: Array, n_clusters: int) -> Array:
        """Give by cluster the sums of w, w², wx and wx², and the count of negative values."""
        values = _numbers(cells)
        x = np.nan_to_num((values - self.origin) / self.unit)
        w = weights * ~np.isnan(values)
        terms = w, w**2, w * x, w * x**2, values < 0
        return np.array([np.bincount(labels, each, n_clusters) for each in terms])


def tally_part(
    columns: Sequence[Bands | Amounts],
    n_clusters: int,
    number: int,
    part: pd.DataFrame,
    labels: Array | None = None,
    weights: Array | None = None,
) -> list[Array]:
    """Tally one part of a table. Rows without a cluster count for nothing."""
    labels = np.zeros(len(part), np.intp) if labels is None else np.asarray(labels, np.intp)
    weights = (labels >= 0) * (1.0 if weights is None else np.asarray(weights))
    labels = np.maximum(labels, 0)
    return [each.tally(part[each.column.name], labels, weights, n_clusters) for each in columns]


def _numbers(cells: pd.Series) -> Array:
    return np.asarray(as_numbers(cells, Spelling(NUMBER))[0], float)


def _coarse_edges(column: BinnedColumn, fewest: int) -> tuple[float, ...]:
    """Pick the round thresholds that come nearest to cutting the values into fifths."""
    counts = np.bincount(column.codes[~np.isnan(column.values)], minlength=len(column.edges) + 1)
    below, total = np.cumsum(counts)[:-1], counts.sum()
    edges, last = [], 0
    for fifth in range(1, N_BANDS) if len(below) else ():
        at = np.abs(below - total * fifth / N_BANDS).argmin()
        if min(below[at] - last, total - below[at]) >= fewest:
            edges.append(float(column.edges[at]))
            last = below[at]
    return tuple(edges)


def _range_labels(column: BinnedColumn, edges: Sequence[float]) -> tuple[str, ...]:
    if not edges:
        return ("any value",)
    texts = [column.text(edge, exact=True) for edge in edges]
    inner = [f"over {low}, to {high}" for low, high in pairwise(texts)]
    if column.kind == "number" and not np.nansum(column.values % 1):
        spans = [(np.floor(low) + 1, np.floor(high)) for low, high in pairwise(edges)]
        inner = [" to ".join(dict.fromkeys(map(exact_number, span))) for span in spans]
    return f"up to {texts[0]}", *inner, f"over {texts[-1]}"
