"""The space for counts, such as of genes: principal components, with the rows' depth taken out."""

from typing import Self

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from clustersift.choosing.wide.projection import SMALLEST, rows_over, signal_axes
from clustersift.choosing.wide.sample import Sample, check_rows
from clustersift.engine.arrays import (
    Array,
    Block,
    Names,
    is_sparse,
    label_means,
    unit_rows,
    with_values,
)
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.sampling import uniform_rows
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path

N_DISPERSED = 2000
HALVED_ROWS = 1000
SLOPE_ROWS, SLOPE_CLUSTERS, SLOPE_RIDGE = 2000, 10, 0.1
LEAST_VARIANCE = 1e-9


class CountSpace(Part, frozen=True, tag="count space"):
    """A row is scaled to the usual total. The logarithms of its `columns` are then projected.

    `depths` holds the lowest, the usual and the highest total that the fit saw. `slope` is how
    the projections of like rows move with the logarithm of their total.
    """

    n_columns: int
    columns: Array
    depths: Array
    axes: Array
    offset: Array
    slope: Array

    def __post_init__(self) -> None:
        require(self.columns.ndim == 1 and self.columns.dtype.kind == "i", "columns")
        require(((self.columns >= 0) & (self.columns < self.n_columns)).all(), "columns")
        require(is_finite(self.depths, 1) and len(self.depths) == 3, "depths")
        require((self.depths > 0).all(), "depths")
        require(is_finite(self.axes, 2) and self.axes.size, "axes")
        for vector in (self.offset, self.slope):
            require(is_finite(vector, 1), "axes")
            require(self.axes.shape == (len(self.columns), len(vector)), "axes")

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> tuple[Self, Array]:
        """Fit the space to sparse rows, and give their projections too."""
        _, counts, weights = sample
        check_rows(counts, counts.shape[1], None, "counts")
        totals = _totals(counts)
        depths = np.maximum(np.percentile(totals, [0, 50, 100]), SMALLEST)
        columns = _most_dispersed(rows_over(counts, totals), weights)
        counts = counts[:, columns]
        logs = _logarithms(counts, totals, depths[1])
        centred = logs.toarray()
        mean = weights @ logs / len(weights)
        centred -= mean.astype(np.float32)
        drift = _halving_direction(counts, totals, depths[1], rng)
        centred -= np.outer(centred @ drift, drift)
        axes = signal_axes(centred, 0 * mean, weights, rng, LEAST_VARIANCE)
        axes -= np.outer(drift, drift @ axes)
        flat = cls(sample.values.shape[1], columns, depths, axes, mean @ axes, 0.0 * axes[0])
        deeper = flat._log_depths(totals)
        slope = _depth_slope(flat._project(logs, totals), deeper, rng)
        space = replace(flat, slope=slope, offset=flat.offset - slope * deeper.mean())
        return space, space._project(logs, totals)

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return self.axes.shape[1]

    def projections(self, block: Block, names: Names = None) -> Array:
        """Give rows of raw counts on the axes. A row of zeros lies at the origin."""
        check_rows(block, self.n_columns, names, "counts")
        totals = _totals(block)
        return self._project(_logarithms(block[:, self.columns], totals, self.depths[1]), totals)

    def points(self, block: Block, names: Names = None) -> Array:
        """Give the projections at length 1."""
        return unit_rows(self.projections(block, names))

    def _project(self, logs: Block, totals: Array) -> Array:
        shifts = self.offset + np.outer(self._log_depths(totals), self.slope)
        return (logs @ self.axes - shifts) * (totals > 0)[:, None]

    def _log_depths(self, totals: Array) -> Array:
        lowest, usual, highest = self.depths
        return np.log(np.clip(totals, lowest, highest)) - np.log(usual)


def _totals(counts: Block) -> Array:
    return counts @ np.ones(counts.shape[1])


def _logarithms(counts: Block, totals: Array, depth: float) -> Block:
    scaled = rows_over(counts, totals / depth)
    if is_sparse(scaled):
        return with_values(scaled, np.log1p(scaled.data).astype(np.float32))
    return np.log1p(scaled).astype(np.float32)


def _most_dispersed(shares: sparse.csr_array, weights: Array) -> Array:
    """Give the columns with most variance for their mean. Chance alone gives all the same."""
    weights = weights / weights.sum()
    mean = weights @ shares
    variance = weights @ with_values(shares, shares.data**2) - mean**2
    return np.sort(np.argsort(-variance / np.maximum(mean, SMALLEST), kind="stable")[:N_DISPERSED])


def _halving_direction(
    counts: sparse.csr_array, totals: Array, depth: float, rng: np.random.Generator
) -> Array:
    """Give the direction in which rows move when each count is kept by the toss of a coin."""
    some = uniform_rows(len(totals), HALVED_ROWS, rng)
    counts, totals = counts[some], totals[some]
    whole = np.minimum(counts.data, 2.0**50).astype(np.int64)
    halved = with_values(counts, rng.binomial(whole, 0.5) + (counts.data - whole) / 2)
    moves = _logarithms(halved, totals / 2, depth) - _logarithms(counts, totals, depth)
    return unit_rows(np.ones((1, len(some))) @ moves)[0].astype(np.float32)


def _depth_slope(projections: Array, log_depths: Array, rng: np.random.Generator) -> Array:
    """Regress on depth within coarse clusters, since kinds of row may truly differ in depth."""
    some = uniform_rows(len(log_depths), SLOPE_ROWS, rng)
    projections, log_depths = projections[some], log_depths[some]
    points = unit_rows(projections).astype(np.float32)
    labels, _ = refine_from(points, centre_path(points, SLOPE_CLUSTERS, rng)[-1])
    within = log_depths - label_means(log_depths, labels)[labels]
    # Where the clusters follow depth, little is left to regress on, and the ridge takes over.
    ridge = len(some) * (SLOPE_RIDGE * log_depths.var() + LEAST_VARIANCE)
    return within @ projections / (within @ within + ridge)
