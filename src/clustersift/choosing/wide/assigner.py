"""The labeller for vectors and counts."""

from functools import cached_property
from typing import Self

import numpy as np

from clustersift.choosing.prototypes import PrototypeAssigner
from clustersift.choosing.wide.counts import CountSpace
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.engine.arrays import Array, Block, unit_rows
from clustersift.engine.parts import require
from clustersift.measures.neighbours import DirectionIndex, NeighbourIndex, clarity_of

PROTOTYPE_ROWS = 5


class DirectionAssigner(PrototypeAssigner, frozen=True, tag="directions"):
    """A row joins the cluster of the prototype that is nearest in direction."""

    space: VectorSpace | CountSpace

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.numbers.size and np.abs(self.prototypes).max() <= 1.001, "prototypes")

    @classmethod
    def of_directions(
        cls, space: VectorSpace | CountSpace, points: Array, labels: Array, neighbours: Array
    ) -> Self:
        """Summarise labelled points of length 1, given each one's nearest others."""
        means = cls.of(space, points, labels, neighbours, PROTOTYPE_ROWS)
        prototypes = unit_rows(means.prototypes).astype(np.float32)
        return cls(space, prototypes, means.owners, means.numbers)

    def assess(self, block: Block) -> Array:
        """Give each row's clarity, and how badly it fits, both from 0 to 1.

        A row off every topic has a short projection, which scaling to length 1 would hide.
        """
        projections = self.space.projections(block)
        distances = self.cluster_distances(unit_rows(projections))
        cosines = np.maximum(1 - distances.min(axis=1) ** 2 / 2, 0)
        reach = cosines * np.linalg.norm(projections, axis=1)
        return np.c_[clarity_of(distances) * np.minimum(reach, 1), 1 / (1 + reach)]

    @cached_property
    def index(self) -> NeighbourIndex:
        """The search among the prototypes."""
        return DirectionIndex(self.prototypes)
