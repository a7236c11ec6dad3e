"""The space for pixels and embeddings: principal components of the rows' directions."""

from typing import Self

import numpy as np

from clustersift.choosing.wide.projection import signal_axes, squares_about
from clustersift.choosing.wide.sample import Sample, check_rows
from clustersift.engine.arrays import Array, Block, Names, is_sparse, squared_lengths, unit_rows
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows
from clustersift.measures.scaling import Space, directions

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
    def of(cls, sample: Sample) -> tuple[Self, Array]:
        """Fit the space, and give the sample's projections too."""
        _, values, weights = sample
        if is_sparse(values):
            units = directions(values)
            mean = weights @ units / len(weights)
            axes = signal_axes(units.astype(np.float32), mean, weights, LEAST_SPARSE_VARIANCE)
        else:
            units = LocalRows(values).per_row(directions, dtype=np.float64, width=values.shape[1])
            mean = weights @ units / len(weights)
            # Centred and scaled, since float32 would lose a small spread.
            spread = max(np.ptp(units, axis=0).max(), LEAST_VARIANCE)
            single = Space(mean, np.full(len(mean), 1 / spread)).points(units)
            axes = signal_axes(single, 0 * mean, weights, LEAST_VARIANCE / spread**2) / spread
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
