"""The labeller for vectors and counts."""

from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from clustersift.choosing.prototypes import PrototypeAssigner
from clustersift.choosing.wide.counts import CountSpace
from clustersift.choosing.wide.sample import filled_rows
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.engine.arrays import Array, Block, squared_lengths, unit_rows
from clustersift.engine.parts import require
from clustersift.measures.neighbours import DirectionIndex, NeighbourIndex, clarity_of

PROTOTYPE_ROWS = 5
ROUNDING = 1e-6  # of squared projections, which are of order 1


class DirectionAssigner(PrototypeAssigner, frozen=True, tag="directions"):
    """A row joins the cluster of the prototype that is nearest in direction.

    A row's residual is its squared distance from that prototype's ray, off the axes too.
    """

    space: VectorSpace | CountSpace
    usual_residual: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.numbers.size and np.abs(self.prototypes).max() <= 1.001, "prototypes")
        require(0 < self.usual_residual < np.inf, "residuals")

    @classmethod
    def of_directions(
        cls,
        space: VectorSpace | CountSpace,
        points: Array,
        labels: Array,
        neighbours: Array,
        usual_rows: Block,
    ) -> Self:
        """Summarise labelled points, given each one's nearest others and some raw rows."""
        means = cls.of(space, points, labels, neighbours, PROTOTYPE_ROWS)
        model = replace(means, prototypes=unit_rows(means.prototypes).astype(np.float32))
        return replace(model, usual_residual=float(np.median(model._measure(usual_rows)[1])))

    def assess(self, block: Block) -> Array:
        """Give each row's clarity, and its misfit: 0.5 is usual, and a row of zeros has 1.

        A row off every topic still points somewhere on the axes. Only its residual shows it up.
        """
        clarity, residuals = self._measure(block)
        fit = filled_rows(block) * self.usual_residual / residuals
        return np.c_[clarity * np.minimum(fit, 1) ** 2, 1 / (1 + fit)]

    @cached_property
    def index(self) -> NeighbourIndex:
        """The search among the prototypes."""
        return DirectionIndex(self.prototypes)

    def _measure(self, block: Block) -> tuple[Array, Array]:
        projections = self.space.projections(block)
        distances = self.index.label_distances(unit_rows(projections), self.owners)
        cosines = np.maximum(1 - distances.min(axis=1) ** 2 / 2, 0)
        whole = self.space.squared_deviations(block) * squared_lengths(self.space.axes.T).max()
        residuals = whole - cosines**2 * squared_lengths(projections)
        return clarity_of(distances), np.maximum(residuals, ROUNDING)
