"""The space for counts, such as of genes: principal components, with the rows' depth taken out.

A row's depth is its total. Scaling to one total does not remove it: a shallow row has more zeros,
and so lower logarithms.
"""

from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from clustersift.choosing.wide.projection import SMALLEST, rows_over, signal_axes, squares_about
from clustersift.choosing.wide.sample import Sample, check_rows
from clustersift.engine.arrays import (
    Array,
    Block,
    Names,
    dense,
    is_sparse,
    label_means,
    unit_rows,
    with_values,
)
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import uniform_rows
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path

N_DISPERSED = 2000
N_DEPTHS, DEPTH_MARGIN = 64, 2.0  # in logarithms: later rows may be deeper or shallower
SLOPE_ROWS, SLOPE_CLUSTERS, SLOPE_RIDGE = 2000, 10, 0.1
LEAST_VARIANCE = 1e-9


class CountSpace(Part, frozen=True, tag="count space"):
    """A row is scaled to the total `depth`, and the logarithms of its `columns` are projected.

    Then the origin for its own total is taken off. `origins` has one for each of `log_depths`.
    """

    n_columns: int
    columns: Array
    depth: float
    mean: Array
    axes: Array
    log_depths: Array
    origins: Array

    def __post_init__(self) -> None:
        require(self.columns.ndim == 1 and self.columns.dtype.kind == "i", "columns")
        require(((self.columns >= 0) & (self.columns < self.n_columns)).all(), "columns")
        require(is_finite(self.axes, 2) and self.axes.size, "axes")
        require(is_finite(self.mean, 1), "means")
        require(len(self.axes) == len(self.mean) == len(self.columns), "axes")
        require(0 < self.depth < np.inf and is_finite(self.log_depths, 1), "depths")
        require(len(self.log_depths) > 1 and (np.diff(self.log_depths) > 0).all(), "depths")
        require(is_finite(self.origins, 2), "origins")
        require(self.origins.shape == (len(self.log_depths), self.width), "origins")

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> tuple[Self, Array]:
        """Fit the space to sparse rows, and give their projections too."""
        _, counts, weights = sample
        n_columns = counts.shape[1]
        check_rows(counts, n_columns, None, "counts")
        totals = _totals(counts)
        depth, own = max(float(np.median(totals)), SMALLEST), _log(totals)
        grid = np.linspace(own.min() - DEPTH_MARGIN, own.max() + DEPTH_MARGIN, N_DEPTHS)
        columns = _most_dispersed(LocalRows(counts), totals, weights)
        counts = counts[:, columns]

        profile = weights @ counts / max(weights @ totals, SMALLEST)
        expected = _expected_logarithms(profile, np.exp(grid), depth).astype(np.float32)
        mixes = _interpolation(own, grid)
        residuals = dense(_logarithms(counts, totals, depth))
        centre = weights.astype(np.float32) @ residuals / len(weights)
        residuals -= mixes.astype(np.float32) @ expected
        mean = weights.astype(np.float32) @ residuals / len(weights)
        axes = signal_axes(residuals, mean, weights, LEAST_VARIANCE)
        projections = (residuals @ axes - mean @ axes).astype(np.float64)

        slope = _depth_slope(projections, own, rng)
        trend = np.outer(np.clip(grid, own.min(), own.max()) - own.mean(), slope)
        origins = (expected + mean) @ axes + trend
        space = cls(n_columns, columns, depth, centre, axes, grid, origins)
        return space, projections - mixes @ trend

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return self.axes.shape[1]

    def projections(self, block: Block, names: Names = None) -> Array:
        """Give rows of raw counts on the axes. A row of zeros lies at the origin."""
        check_rows(block, self.n_columns, names, "counts")
        totals = _totals(block)
        logarithms = _logarithms(block[:, self.columns], totals, self.depth)
        origins = _interpolation(_log(totals), self.log_depths) @ self.origins
        return (logarithms @ self.axes - origins) * (totals > 0)[:, None]

    def points(self, block: Block, names: Names = None) -> Array:
        """Give the projections at length 1."""
        return unit_rows(self.projections(block, names))

    def squared_deviations(self, block: Block) -> Array:
        """Give the squared distance of each row's logarithms from their mean."""
        logarithms = _logarithms(block[:, self.columns], _totals(block), self.depth)
        return squares_about(logarithms, self.mean)


def _totals(counts: Block) -> Array:
    return counts @ np.ones(counts.shape[1])


def _log(totals: Array) -> Array:
    return np.log(np.maximum(totals, SMALLEST))


def _logarithms(counts: Block, totals: Array, depth: float) -> Block:
    scaled = rows_over(counts, totals / depth)
    if is_sparse(scaled):
        return with_values(scaled, np.log1p(scaled.data).astype(np.float32))
    return np.log1p(scaled).astype(np.float32)


def _interpolation(values: Array, grid: Array) -> sparse.csr_array:
    """Give a row for each value, which mixes the two places of the grid around it."""
    places = np.interp(values, grid, np.arange(len(grid)))
    below = np.minimum(places.astype(np.intp), len(grid) - 2)
    shares, ends = np.c_[below + 1 - places, places - below], np.c_[below, below + 1]
    starts = 2 * np.arange(len(values) + 1)
    return sparse.csr_array((shares.ravel(), ends.ravel(), starts), (len(values), len(grid)))


def _most_dispersed(counts: LocalRows, totals: Array, weights: Array) -> Array:
    """Give the columns with most variance for their mean. Chance alone gives all the same."""
    mean, square = counts.summarise(_share_moments, aligned=(totals, weights / weights.sum()))
    dispersion = square / np.maximum(mean, SMALLEST) - mean
    return np.sort(np.argsort(-dispersion, kind="stable")[:N_DISPERSED])


def _share_moments(counts: sparse.csr_array, totals: Array, weights: Array) -> tuple[Array, Array]:
    shares = rows_over(counts, totals)
    return weights @ shares, weights @ with_values(shares, np.square(shares.data))


def _expected_logarithms(profile: Array, totals: Array, depth: float) -> Array:
    """Give the mean logarithms of Poisson rows that share one profile, at each of these totals."""
    rates, counts = np.geomspace(1e-4, 400, 100), np.arange(600)
    chances = np.exp(np.outer(np.log(rates), counts) - rates[:, None] - gammaln(counts + 1))
    # The mean logarithm, as a share of the mean's logarithm, levels off at both ends of the rates.
    factors = np.clip(depth / totals, 1e-30, 1e30)
    shares = np.log1p(np.outer(factors, counts)) @ chances.T / np.log1p(np.outer(factors, rates))
    return np.log1p(depth * profile) * [
        np.interp(_log(total * profile), np.log(rates), share)
        for total, share in zip(totals, shares, strict=True)
    ]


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
