"""Entropy and conditional mutual information, in nats, of columns cut into quantile bins."""

from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.compiling import compiled
from clustersift.engine.rows import Block
from clustersift.measures.ordering import SortedColumns, each_sorted


class Bins(NamedTuple):
    """Column j is in bin `usual[j]`, but for the `rows` and `codes` from `starts[j]` on."""

    n_rows: int
    n_bins: int
    usual: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    codes: np.ndarray

    def column(self, j: int) -> np.ndarray:
        """Give every row's bin in one column."""
        listed = slice(self.starts[j], self.starts[j + 1])
        codes = np.full(self.n_rows, self.usual[j], np.intp)
        codes[self.rows[listed]] = self.codes[listed]
        return codes


def quantile_bins(matrix: Block, n_bins: int, n_threads: int = 1) -> Bins:
    """Cut each column at its quantiles. A value's bin is the number of cuts below it."""
    n_rows = matrix.shape[0]
    cuts = (n_rows - 1) * np.arange(1, n_bins) // n_bins

    def cut(columns: SortedColumns) -> tuple[np.ndarray, ...]:
        n_columns, n_stored = len(columns.starts) - 1, len(columns.values)
        usual, lengths = np.zeros((2, n_columns), np.intp)
        rows, codes = np.empty(n_stored, np.int32), np.empty(n_stored, np.uint8)
        _cut_columns(*columns, n_rows, cuts, usual, lengths, rows, codes)
        return usual, lengths, rows[: lengths.sum()].copy(), codes[: lengths.sum()].copy()

    parts = zip(*each_sorted(cut, matrix, n_threads), strict=True)
    usual, lengths, rows, codes = map(np.concatenate, parts)
    return Bins(n_rows, n_bins, usual, np.concatenate([[0], lengths.cumsum()]), rows, codes)


def entropy(labels: np.ndarray) -> float:
    """Give the entropy of labels numbered from 0."""
    counts = np.bincount(labels)
    shares = counts[counts > 0] / len(labels)
    return float(-shares @ np.log(shares))


def conditional_information(bins: Bins, labels: np.ndarray, given: np.ndarray) -> np.ndarray:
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
def _cut_columns(
    values: Any,
    owners: Any,
    starts: Any,
    n_rows: int,
    cuts: Any,
    usual: Any,
    lengths: Any,
    rows: Any,
    codes: Any,
) -> None:
    """Bin sorted columns. The bin of zero is the usual one, so sparse columns list little."""
    edges, listed = np.empty(len(cuts)), 0
    for j in range(len(usual)):
        stored = values[starts[j] : starts[j + 1]]
        n_zeros, n_negative = n_rows - len(stored), 0
        while n_negative < len(stored) and stored[n_negative] < 0:
            n_negative += 1
        for at in range(len(cuts)):
            if cuts[at] < n_negative:
                edges[at] = stored[cuts[at]]
            else:
                edges[at] = stored[cuts[at] - n_zeros] if cuts[at] >= n_negative + n_zeros else 0
            usual[j] += edges[at] < 0
        code = 0
        for at in range(len(stored)):
            while code < len(cuts) and edges[code] < stored[at]:
                code += 1
            if code != usual[j]:
                rows[listed], codes[listed] = owners[starts[j] + at], code
                listed += 1
                lengths[j] += 1


@compiled
def _uncertainty_left(
    usual: Any,
    starts: Any,
    rows: Any,
    codes: Any,
    cells: Any,
    totals: Any,
    n_labels: int,
    count_logs: Any,
    table: Any,
    left: Any,
) -> None:
    """Find n H(labels | column, given) for each column."""
    n_bins, n_cells = table.shape
    for j in range(len(usual)):
        for code in range(n_bins):
            for cell in range(n_cells):
                table[code, cell] = 0
        listed_rows, listed_codes = (
            rows[starts[j] : starts[j + 1]],
            codes[starts[j] : starts[j + 1]],
        )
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
