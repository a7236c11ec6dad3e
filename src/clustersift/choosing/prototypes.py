"""Clusters of any shape, kept as the means of small neighbourhoods so that no row is kept."""

from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from clustersift.choosing.spaces import AnySpace
from clustersift.engine.arrays import Array, Block, Names, PerRow, label_means
from clustersift.engine.compiling import compiled
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import Rows
from clustersift.kmeans.labeller import kept_places, require_numbers
from clustersift.measures.neighbours import NeighbourIndex, clarity_of


class PrototypeAssigner(Part, frozen=True, tag="prototypes"):
    """A row joins the cluster of its nearest prototype in `space`.

    `owners` ascends, and gives each prototype's place in `numbers`.
    """

    space: AnySpace
    prototypes: Array
    owners: Array
    numbers: Array

    def __post_init__(self) -> None:
        require(is_finite(self.prototypes, 2), "prototypes")
        require(self.prototypes.shape == (self.owners.size, self.space.width), "prototypes")
        require_numbers(self.numbers, self.numbers.size)
        require(np.array_equal(np.unique(self.owners), np.arange(self.numbers.size)), "clusters")
        require(self.owners.dtype.kind == "i", "clusters")
        require((np.diff(self.owners) >= 0).all(), "clusters")

    @classmethod
    def of(
        cls, space: AnySpace, points: Array, labels: Array, neighbours: Array, size: int
    ) -> Self:
        """Summarise labelled points by means of about `size`, given each one's nearest others."""
        labels = np.unique(labels, return_inverse=True)[1]
        groups = _neighbourhoods(labels, neighbours.astype(np.intp), size)
        keys, groups = np.unique(labels * len(labels) + groups, return_inverse=True)
        numbers = np.arange(labels.max() + 1, dtype=np.int32)
        return cls(space, label_means(points, groups), keys // len(labels), numbers)

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return self.space.n_columns

    @property
    def centres(self) -> Array:
        """The mean of each cluster's prototypes."""
        return label_means(self.prototypes, self.owners)

    def keeping(self, numbers: Array) -> Self:
        """Give some of the clusters, renumbered in this order."""
        places, numbers = kept_places(self.numbers, numbers)
        kept = np.isin(self.owners, places)
        owners = np.searchsorted(places, self.owners[kept])
        return replace(self, prototypes=self.prototypes[kept], owners=owners, numbers=numbers)

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""
        return rows.per_row(_labels, self, names, dtype=np.int32)

    def coordinates(self, block: Block) -> Array:
        """Give rows in the space where they were clustered."""
        return self.space.points(block)

    def assess(self, block: Block) -> Array:
        """Give each row's clarity, and its distance to the prototypes around it."""
        points = self.space.points(block)
        clarity = clarity_of(self.index.label_distances(points, self.owners))
        return np.c_[clarity, self.index.spacing(points)]

    @cached_property
    def index(self) -> NeighbourIndex:
        """The search among the prototypes."""
        return NeighbourIndex(self.prototypes)


def _labels(block: Block, model: PrototypeAssigner, names: Names) -> Array:
    _, found = model.index.nearest(model.space.points(block, names), 1)
    return model.numbers[model.owners[found[:, 0]]]


@compiled
def _neighbourhoods(labels: Array, neighbours: Array, size: int) -> Array:
    """Group each point with near ones of its own cluster. Only a cluster of one stays alone."""
    groups = np.full(len(labels), -1)
    members = np.empty(size, np.intp)
    for i in range(len(labels)):
        members[0], count = i, 1
        for j in neighbours[i]:
            if count < size and groups[j] < 0 and labels[j] == labels[i]:
                members[count] = j
                count += 1
        if groups[i] < 0 and count == size:
            for j in members:
                groups[j] = i
    # The rest join a neighbour's group, or failing that any group of their cluster.
    spare = np.full(labels.max() + 1, -1)
    for i in range(len(labels)):
        spare[labels[i]] = max(spare[labels[i]], groups[i])
    for i in range(len(labels)):
        for j in neighbours[i]:
            if groups[i] < 0 and labels[j] == labels[i]:
                groups[i] = groups[j]
    for i in range(len(labels)):
        if groups[i] < 0:
            groups[i] = spare[labels[i]] if spare[labels[i]] >= 0 else 0
    return groups
