"""How each cluster differs from the other rows, column by column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block, dense, label_means
from clustersift.explain.bins import MISSING, MISSING_LEVEL, N_BINS, BinnedColumn, ShownTable
from clustersift.measures.scaling import Standardised
from clustersift.tables.columns import NUMBER

NEARLY_ALL = 0.9
MIN_SCREENED = 60
SCREENED_PER_CLUSTER = 4


@dataclass(frozen=True)
class Contrast:
    """One column against all clusters. Each array has an entry for each cluster.

    A cluster stands out in the bins from `first` to `last`. `strength` is the share of its rows
    there minus the share of the other rows there. `lean` runs from -1 (all its values are below
    the other rows') to 1 (all above).
    """

    column: BinnedColumn
    counts: Array
    direction: Array  # "high", "low", "middle" or "level"
    first: Array
    last: Array
    strength: Array
    lean: Array

    def holds(self, cluster: int) -> Array:
        """Tell which rows have values like this cluster's."""
        codes = self.column.codes
        return (self.first[cluster] <= codes) & (codes <= self.last[cluster])


def contrast(column: BinnedColumn, labels: Array, n_clusters: int, weights: Array) -> Contrast:
    """Compare each cluster with the other rows in one column."""
    counts = column.counts(labels, n_clusters, weights)
    own, others = shares(counts), shares(counts.sum(axis=0) - counts)
    excess = ((own - others) * others.any(axis=1, keepdims=True))[:, :MISSING]
    if column.kind == "category":
        return _by_level(column, counts, excess)
    found = _by_range(column, counts, own[:, :MISSING], others[:, :MISSING])
    if column.levels:
        # Where nearly all rows have one value, that value says more than "high" does.
        level = own[:, :MISSING].argmax(axis=1)
        at = np.arange(n_clusters), level
        plain = (own[at] >= NEARLY_ALL) & (excess[at] >= NEARLY_ALL * found.strength)
        found.direction[plain], found.strength[plain] = "level", excess[at][plain]
        found.first[plain] = found.last[plain] = level[plain]
    return found


def shares(counts: Array) -> Array:
    """Scale counts so that each row adds up to 1, or stays 0."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300)


def _by_level(column: BinnedColumn, counts: Array, excess: Array) -> Contrast:
    excess = excess[:, : len(column.levels)]
    # Being empty says less about a cluster than a value does.
    level = (excess * [0.5 if word == MISSING_LEVEL else 1 for word in column.levels]).argmax(
        axis=1
    )
    strength = np.maximum(excess[np.arange(len(level)), level], 0)
    return Contrast(column, counts, np.full(len(level), "level"), level, level, strength, strength)


def _by_range(column: BinnedColumn, counts: Array, own: Array, others: Array) -> Contrast:
    # Empty cells take no side, but a column that is mostly empty says that much less.
    known = np.minimum(own.sum(axis=1), others.sum(axis=1))
    own, others = shares(own), shares(others)
    gap = np.cumsum(own - others, axis=1)
    lows, highs = gap.max(axis=1), -gap.min(axis=1)
    top, bottom = gap.argmax(axis=1), gap.argmin(axis=1)
    one_sided = np.maximum(lows, highs)
    lean = (own * (2 * np.cumsum(others, axis=1) - others)).sum(axis=1) - 1
    lesser = np.minimum(lows, highs)
    balanced = (lesser > 0.5 * one_sided) | (np.abs(lean) < 0.5 * one_sided)
    middle = (bottom < top) & (lesser > 0.15) & balanced
    low = ~middle & (lows > highs)
    return Contrast(
        column,
        counts,
        direction=np.where(middle, "middle", np.where(low, "low", "high")),
        first=np.where(low, 0, bottom + 1),
        last=np.where(middle | low, top, N_BINS - 1),
        strength=np.maximum(np.where(middle, lows + highs, one_sided) * known, 0),
        lean=lean * known,
    )


def telling_columns(table: ShownTable, labels: Array, n_clusters: int) -> list[int]:
    """Give the positions of the columns worth a close look: all, unless the table is wide.

    Of a wide table's numbers, each cluster keeps those in which its mean is furthest out.
    """
    room = max(MIN_SCREENED, SCREENED_PER_CLUSTER * n_clusters)
    numeric = np.array([c.role == c.spelling.kind == NUMBER for c in table.columns])
    if numeric.sum() <= room:
        return list(range(len(numeric)))
    matrix = table.cells
    if isinstance(matrix, pd.DataFrame):
        matrix = matrix.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    distances = np.abs(_standard_means(matrix, labels, n_clusters))
    in_turn = pd.unique(np.argsort(-distances, axis=1, kind="stable")[:, :room].T.ravel())
    return sorted([*np.flatnonzero(numeric)[in_turn[:room]], *np.flatnonzero(~numeric)])


def _standard_means(matrix: Block, labels: Array, n_clusters: int) -> Array:
    """Give each cluster's mean in each column as a z-score. Empty cells lean to no side."""
    if isinstance(matrix, np.ndarray) and not (known := np.isfinite(matrix)).all():
        means = np.sum(matrix, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        matrix = np.where(known, matrix, means)
    table = Standardised.of(matrix)
    return (dense(label_means(matrix, labels, n_clusters)) - table.mean) * table.scale
