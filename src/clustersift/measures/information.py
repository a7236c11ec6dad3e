"""Entropy and conditional mutual information, in nats, of columns cut into quantile bins."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block
from clustersift.engine.compiling import compiled
from clustersift.measures.ordering import SortedColumns, each_sorted


class Bins(NamedTuple):
    """Column j is in bin `usual[j]`, but for the `rows` and `codes` from `starts[j]` on."""

    n_rows: int
    n_bins: int
    usual: Array
    starts: Array
    rows: Array
    codes: Array

    def column(self, j: int) -> Array:
        """Give every row's bin in one column."""
        listed = slice(self.starts[j], self.starts[j + 1])
        codes = np.full(self.n_rows, self.usual[j], np.intp)
        codes[self.rows[listed]] = self.codes[listed]
        return codes


def quantile_bins(matrix: Block, n_bins: int, n_threads: int = 1) -> Bins:
    """Cut each column at its quantiles. A value's bin is the number of cuts below it."""
    n_rows = matrix.shape[0]
    cuts = (n_rows - 1) * np.arange(1, n_bins) // n_bins

    def cut(columns: SortedColumns) -> tuple[Array, ...]:
        values, rows, starts = columns
        n_stored = np.diff(starts)
        owners = np.repeat(np.arange(len(n_stored)), n_stored)
        # The zeros that are not stored stand between the negative values and the others.
        past_negative = cuts[:, None] - np.bincount(owners, values < 0, len(n_stored))
        skipped = (past_negative >= 0) * (n_rows - n_stored)
        edges = np.append(values, 0).take(starts[:-1] + cuts[:, None] - skipped, mode="clip")
        edges[(past_negative >= 0) & (past_negative < skipped)] = 0
        usual, codes = (edges < 0).sum(axis=0), (edges[:, owners] < values).sum(axis=0)
        listed = codes != usual[owners]
        lengths = np.bincount(owners[listed], minlength=len(usual))
        return usual, lengths, rows[listed].astype(np.int32), codes[listed].astype(np.uint8)

    parts = zip(*each_sorted(cut, matrix, n_threads), strict=True)
    usual, lengths, rows, codes = map(np.concatenate, parts)
    return Bins(n_rows, n_bins, usual, np.concatenate([[0], lengths.cumsum()]), rows, codes)


def entropy(labels: Array) -> float:
    """Give the entropy of labels numbered from 0."""
    counts = np.bincount(labels)
    shares = counts[counts > 0] / len(labels)
    return float(-shares @ np.log(shares))


def conditional_information(bins: Bins, labels: Array, given: Array) -> Array:
    """Give I(column; labels | given) for every column. A constant `given` conditions on nothing."""
    shape = (given.max() + 1, labels.max() + 1)
    cells = (given * shape[1] + labels).astype(np.int32)
    totals = np.bincount(cells, minlength=shape[0] * shape[1])
    counts = np.arange(bins.n_rows + 1)
    count_logs = counts * np.log(np.maximum(counts, 1))
    left = np.empty(len(bins.usual))
    table = np.empty((bins.n_bins, len(totals)), np.intp)
    _uncertainty_left(*bins[2:], cells, totals, shape[1], count_logs, table, left)
    return entropy(cells) - entropy(given) - left / bins.n_rows


@compiled
def _uncertainty_left(
    usual: Array,
    starts: Array,
    rows: Array,
    codes: Array,
    cells: Array,
    totals: Array,
    n_labels: int,
    count_logs: Array,
    table: Array,
    left: Array,
) -> None:
    """Find n H(labels | column, given) for each column."""
    n_bins, n_cells = table.shape
    for j in range(len(usual)):
        for code in range(n_bins):
            for cell in range(n_cells):
                table[code, cell] = 0
        listed_rows = rows[starts[j] : starts[j + 1]]
        listed_codes = codes[starts[j] : starts[j + 1]]
        for at in range(len(listed_rows)):
            table[listed_codes[at], cells[np.uint32(listed_rows[at])]] += 1
        for cell in range(n_cells):
            unlisted = totals[cell]
            for code in range(n_bins):
                unlisted -= table[code, cell]
            table[usual[j], cell] = unlisted
        total = 0.0
        for code in range(n_bins):
            for first in range(0, n_cells, n_labels):
                count = 0
                for cell in range(first, first + n_labels):
                    count += table[code, cell]
                    total -= count_logs[table[code, cell]]
                total += count_logs[count]
        left[j] = total
