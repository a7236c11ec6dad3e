"""Samples of rows, as ascending row numbers. None depends on how the rows are stored or cut."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.vectors import label_counts, vector_rows

SAMPLE_CELLS = 2**24
FEWEST_OF_A_LABEL = 12


def affordable_rows(wanted: int, row_length: int, fewest: int = 1000) -> int:
    """Lower a sample's size where its rows are long, so that it stays small in memory."""
    return min(wanted, max(SAMPLE_CELLS // row_length, fewest))


def uniform_rows(n_rows: int, size: int, rng: np.random.Generator | int = 0) -> Array:
    """Draw `size` rows, or take all if there are no more."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(rng).choice(n_rows, size, replace=False))


def present_rows(
    n_rows: int, weights: PerRow | None, size: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Draw `size` rows as if those of weight 0 were absent. Also count the others."""
    if weights is None:
        return uniform_rows(n_rows, size, rng), n_rows
    present = np.flatnonzero(np.asarray(weights))
    return present[uniform_rows(len(present), size, rng)], len(present)


def weighted_rows(weights: Array, size: int, rng: np.random.Generator) -> Array:
    """Draw up to `size` rows of a weighted sample, such that they need no weights."""
    chosen = np.flatnonzero(weights)
    if len(chosen) <= size:
        return chosen
    waits = rng.standard_exponential(len(chosen)) / weights[chosen]
    return chosen[np.sort(np.argpartition(waits, size)[:size])]


class Strata(NamedTuple):
    """Sampled rows, their labels, and how many rows of the whole table have each label."""

    rows: Array
    labels: Array
    totals: Array

    @property
    def counts(self) -> Array:
        """How many rows of the whole table each sampled row stands for."""
        return self.totals[self.labels] / np.bincount(self.labels)[self.labels]

    @property
    def weights(self) -> Array:
        """How much each sampled row counts, on the scale of `counts`."""
        return self.counts

    @property
    def shares(self) -> Array:
        """Each label's share of the whole table."""
        return self.totals / self.totals.sum()

    def part(self, size: int) -> "Strata":
        """Draw a smaller sample, whose `rows` are places in this one."""
        return stratified_rows(self.labels, self.totals, size)


class WeightedStrata(Strata):
    """A sample of rows that have weights of their own, which add up to `label_weights`."""

    own: Array
    label_weights: Array

    @classmethod
    def of(cls, sample: Strata, own: Array, label_weights: Array) -> "WeightedStrata":
        """Add the sampled rows' weights to a sample."""
        weighted = cls(*sample)
        weighted.own, weighted.label_weights = own, label_weights
        return weighted

    @property
    def weights(self) -> Array:
        # A label's sampled rows may all weigh nothing.
        own = np.where(np.bincount(self.labels, self.own)[self.labels] > 0, self.own, 1)
        return (
            own
            * (self.totals.sum() * self.shares)[self.labels]
            / np.bincount(self.labels, own)[self.labels]
        )

    @property
    def shares(self) -> Array:
        return self.label_weights / self.label_weights.sum()

    def part(self, size: int) -> Strata:
        part = super().part(size)
        return self.of(part, self.own[part.rows], self.label_weights)


def stratified_rows(labels: PerRow, totals: Array, size: int, seed: int = 0) -> Strata:
    """Draw about `size` rows. A label gets its share of `totals`, or a quarter of an equal one."""
    rows = vector_rows(labels)
    if rows.n_rows <= size:
        return Strata(np.arange(rows.n_rows), np.asarray(labels, np.intp), totals)
    least = max(size // (4 * len(totals)), FEWEST_OF_A_LABEL)
    quotas = np.maximum(np.round(size * totals / totals.sum()), least)
    # Each label's quota goes to its rows of lowest lot, which are all but surely below this bar.
    counts = totals if totals.sum() == rows.n_rows else label_counts(labels, len(totals))
    bars = (quotas + 6 * np.sqrt(quotas) + 10) / np.maximum(counts, 1)
    drawn = rows.summarise(_low_lots, bars, seed, aligned=[range(rows.n_rows)])
    numbers, found, lots = map(np.concatenate, zip(*drawn, strict=True))
    order = np.lexsort((lots, found))
    ranks = np.arange(len(order)) - np.searchsorted(found[order], found[order])
    kept = np.sort(order[ranks < quotas[found[order]]])
    return Strata(numbers[kept], found[kept], totals)


def row_lots(numbers: range, seed: int) -> Array:
    """Give each of these consecutive rows its own uniform number."""
    return np.random.Generator(np.random.PCG64(seed).advance(numbers.start)).random(len(numbers))


def _low_lots(block: Array, numbers: range, bars: Array, seed: int) -> list[tuple[Array, ...]]:
    labels, lots = block[:, 0].astype(np.intp), row_lots(numbers, seed)
    low = np.flatnonzero(lots < bars[labels])
    return [(numbers.start + low, labels[low], lots[low])]
