"""A fitted k-means model as plain arrays: all that new rows need."""

from functools import cached_property

import numpy as np

from clustersift.engine.arrays import Array, Block, Names, PerRow, dense, is_sparse, squared_lengths
from clustersift.engine.parts import Part, require
from clustersift.engine.rows import Rows
from clustersift.kmeans.partition import Expansion, Points
from clustersift.measures.scaling import Space


class Assigner(Part, frozen=True, tag="centres"):
    """Centres in `space`, each cluster's factors on squared differences, and its public number.

    Centres stay in the order that the search left them, since that order settles exact ties.
    """

    space: Space
    centres: Array
    metric: Array | None
    numbers: Array

    def __post_init__(self) -> None:
        numbers, count = self.numbers, self.numbers.size
        require(count and numbers.ndim == 1 and numbers.dtype.kind == "i", "cluster numbers")
        require(np.array_equal(np.sort(numbers), np.arange(count)), "cluster numbers")
        for values in (self.centres, self.centres if self.metric is None else self.metric):
            require(values.shape == (count, self.n_columns), "centres")
            require(values.dtype == np.float64, "centres")
            require((np.abs(values) <= 2 * self.space.farthest).all(), "centres")

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return len(self.space.origin)

    def in_public_order(self, per_centre: Array) -> Array:
        """Sort values that have an entry for each centre by cluster number."""
        return per_centre[np.argsort(self.numbers)]

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""
        return rows.per_row(_labels, self, names, dtype=np.int32)

    def distances(self, rows: Rows, names: Names = None) -> PerRow:
        """Give the root of each row's cost in each cluster, or the cosine distance."""
        width = len(self.centres)
        return rows.per_row(_distances, self, names, dtype=rows.dtype, width=width)

    def total_cost(self, rows: Rows, weights: PerRow | None, names: Names = None) -> float:
        """Give the weighted sum of the rows' costs in their own clusters."""
        return rows.summarise(_total_cost, self, names, aligned=(weights,))

    def nearest(self, points: Points) -> Array:
        """Give each point's centre, by its place in `centres`."""
        form = is_sparse(points.matrix), points.dtype
        if form not in self._expansions:
            self._expansions[form] = Expansion.of(points, self.centres, self.metric)
        return self._expansions[form].nearest(points)

    def cost_of(self, points: Points, places: Array) -> float:
        """Add up the points' costs at these centres, in the user's units."""
        centres = self.centres.astype(points.dtype, copy=False)
        metric = None if self.metric is None else self.metric.astype(points.dtype, copy=False)
        total = float(points.weights @ points.costs(places, centres, metric))
        if self.space.unit_length:  # a row of zeros is as far off as one at right angles
            total += float(points.weights @ (squared_lengths(points.matrix) == 0))
        return total * self.space.unit * self.space.unit

    def exact_points(
        self, block: Block, weights: Array | None = None, names: Names = None
    ) -> Points:
        """Give a block's coordinates in float64, whatever type the search worked in."""
        return Points(self.space.doubled().points(block, names), weights)

    @cached_property
    def _expansions(self) -> dict[tuple[bool, np.dtype], Expansion]:
        return {}


def numbers_by_size(centres: Array, sizes: Array) -> Array:
    """Number clusters by falling size. Equal sizes go by their centres, first column first."""
    ranked = np.argsort(-sizes)
    if (np.diff(sizes[ranked]) == 0).any():
        # Rounded, so that the order of adding up cannot decide between equal values.
        ranked = np.lexsort([*centres[:, :100].round(6).T[::-1], -sizes])
    return np.argsort(ranked).astype(np.int32)


def _places(block: Block, model: Assigner, names: Names) -> Array:
    return model.nearest(Points(model.space.points(block, names)))


def _labels(block: Block, model: Assigner, names: Names) -> Array:
    return model.numbers.take(_places(block, model, names))


def _total_cost(block: Block, weights: Array | None, model: Assigner, names: Names) -> float:
    places = _places(block, model, names)
    return model.cost_of(model.exact_points(block, weights), places)


def _distances(block: Block, model: Assigner, names: Names) -> Array:
    points = model.exact_points(block, names=names)
    centres = model.in_public_order(model.centres)
    metric = None if model.metric is None else model.in_public_order(model.metric)
    matrix = points.matrix
    if model.space.unit_length:
        return np.clip(1 - matrix @ centres.T, 0, 2)
    if metric is None:
        scaled, own = centres, ((matrix * matrix) @ np.ones(points.n_columns))[:, None]
    else:
        scaled, own = metric * centres, dense((matrix * matrix) @ metric.T)
    costs = dense(matrix @ (-2 * scaled.T))
    costs += own
    costs += (scaled * centres).sum(axis=1)
    # Expanded squares lose a short distance in their rounding, so those are measured again.
    rows, clusters = np.divmod(np.flatnonzero(costs < 1e-5 * own), len(centres))
    costs[rows, clusters] = points.costs(clusters.astype(np.int32), centres, metric, rows)
    return np.multiply(np.sqrt(costs, out=costs), model.space.unit, out=costs)
