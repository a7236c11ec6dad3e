"""The space for pixels and embeddings: principal components of the rows' directions."""

from typing import Self

import numpy as np

from clustersift.choosing.wide.projection import directions, signal_axes, squares_about
from clustersift.choosing.wide.sample import Sample, check_rows
from clustersift.engine.arrays import Array, Block, Names, is_sparse, squared_lengths, unit_rows
from clustersift.engine.parts import Part, is_finite, require

# Directions that vary less differ by rounding. Sparse rows are centred only in float32.
LEAST_VARIANCE, LEAST_SPARSE_VARIANCE = 1e-22, 1e-9


class VectorSpace(Part, frozen=True, tag="vector space"):
    """A row is scaled to length 1, centred on `mean`, and projected on the columns of `axes`."""

    mean: Array
    axes: Array

    def __post_init__(self) -> None:
        require(is_finite(self.mean, 1) and is_finite(self.axes, 2), "axes")
        require(self.axes.size and len(self.axes) == len(self.mean), "axes")

    @classmethod
    def of(cls, sample: Sample, rng: np.random.Generator) -> tuple[Self, Array]:
        """Fit the space, and give the sample's projections too."""
        units = directions(sample.values)
        mean = sample.weights @ units / len(sample.weights)
        if is_sparse(units):
            single = units.astype(np.float32)
            axes = signal_axes(single, mean, sample.weights, rng, LEAST_SPARSE_VARIANCE)
        else:
            # Scaled, since float32 cannot hold high powers of a small spread.
            spread = max(np.ptp(units, axis=0).max(), LEAST_VARIANCE)
            single = ((units - mean) / spread).astype(np.float32)
            least = LEAST_VARIANCE / spread**2
            axes = signal_axes(single, 0 * mean, sample.weights, rng, least) / spread
        space = cls(mean, axes.astype(np.float64))
        return space, space._project(units)

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return len(self.axes)

    @property
    def width(self) -> int:
        """The number of coordinates."""
        return self.axes.shape[1]

    def projections(self, block: Block, names: Names = None) -> Array:
        """Give rows on the axes. A row of zeros has no direction, and lies at the origin."""
        check_rows(block, self.n_columns, names)
        return self._project(directions(block))

    def points(self, block: Block, names: Names = None) -> Array:
        """Give the projections at length 1."""
        return unit_rows(self.projections(block, names))

    def squared_deviations(self, block: Block) -> Array:
        """Give each row's squared distance from the mean, before any projection."""
        return squares_about(directions(block), self.mean)

    def _project(self, units: Block) -> Array:
        return (units @ self.axes - self.mean @ self.axes) * (squared_lengths(units) > 0)[:, None]
