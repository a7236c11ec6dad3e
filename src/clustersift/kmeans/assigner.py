"""A fitted k-means model as plain arrays: all that new rows need."""

from functools import cached_property

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import (
    Array,
    Block,
    Names,
    Packed,
    PerRow,
    is_sparse,
    read_only,
    squared_lengths,
)
from clustersift.engine.parts import Part, require
from clustersift.engine.rows import LocalRows, Rows
from clustersift.kmeans.labeller import kept_places, require_numbers
from clustersift.kmeans.partition import Expansion, Points
from clustersift.kmeans.passes import products
from clustersift.measures.neighbours import clarity_of
from clustersift.measures.scaling import Space

# So few multiply-adds take less time than to hold BLAS to one thread, and it would use no more.
SLIGHT_WORK = 2**17


class Assigner(Part, frozen=True, tag="centres"):
    """Centres in `space`, each cluster's factors on squared differences, and its public number.

    Centres stay in the order that the search left them, since that order settles exact ties.
    """

    space: Space
    centres: Array
    metric: Array | None
    numbers: Array

    def __post_init__(self) -> None:
        count = self.numbers.size
        require_numbers(self.numbers, count)
        for values in [self.centres] if self.metric is None else [self.centres, self.metric]:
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
        if (
            isinstance(rows, LocalRows)
            and rows.n_rows * rows.row_length * len(self.centres) <= SLIGHT_WORK
        ):
            return _labels(rows.block(slice(0, rows.n_rows)), self, names)
        return rows.per_row(_labels, self, names, dtype=np.int32)

    def distances(self, rows: Rows, names: Names = None) -> PerRow:
        """Give the root of each row's cost in each cluster, or the cosine distance."""
        width = len(self.centres)
        return rows.per_row(_distances, self, names, dtype=rows.dtype, width=width)

    def keeping(self, numbers: Array) -> "Assigner":
        """Give some of the clusters, renumbered in this order."""
        places, numbers = kept_places(self.numbers, numbers)
        metric = None if self.metric is None else self.metric[places]
        return Assigner(self.space, self.centres[places], metric, numbers)

    def assess(self, block: Block) -> Array:
        """Give each row's clarity, and its distance to its centre."""
        distances = self.block_distances(block)
        return np.c_[clarity_of(distances), distances.min(axis=1)]

    def coordinates(self, block: Block) -> Block:
        """Give rows with each column stretched by its mean weight."""
        points = self.space.doubled().points(block)
        if self.metric is None:
            return points
        factors = np.sqrt(self.metric.mean(axis=0) / (self.metric.max() or 1))
        return sparse.csr_array(points * factors) if is_sparse(points) else points * factors

    def total_cost(self, rows: Rows, weights: PerRow | None, names: Names = None) -> float:
        """Give the weighted sum of the rows' costs in their own clusters."""
        return rows.summarise(_total_cost, self, names, aligned=(weights,))

    def nearest(self, points: Points) -> Array:
        """Give each point's centre, by its place in `centres`."""
        return self._expansion(points.packed, points.dtype).nearest(points)

    def cost_of(self, points: Points, places: Array) -> float:
        """Add up the points' costs at these centres, in the user's units."""
        centres = self.centres.astype(points.dtype, copy=False)
        metric = None if self.metric is None else self.metric.astype(points.dtype, copy=False)
        return summed_cost(points, places, centres, metric, self.space)

    def exact_points(
        self, block: Block, weights: Array | None = None, names: Names = None
    ) -> Points:
        """Give a block's coordinates in float64, whatever type the search worked in."""
        return Points(self.space.doubled().points(block, names), weights)

    def places(self, block: Block, names: Names = None) -> Array:
        """Give the centre of each row as the user has it, by its place in `centres`."""
        if not self._shifts_in_passing(block):
            return self.nearest(Points(self.space.points(block, names)))
        block, places = read_only(block), np.empty(len(block), np.int32)
        _, _, factors, offsets = self._expansion(block, self.space.dtype)
        edges = np.array([0, len(offsets)])
        if products.nearest_centres(block, self._shift, factors, offsets, edges, places[None]):
            doubtful = np.flatnonzero(places < 0)
            places[doubtful] = self.nearest(Points(self.space.points(block[doubtful], names)))
        return places

    def block_distances(self, block: Block, names: Names = None) -> Array:
        """As `distances`, for one block."""
        if self.space.unit_length:
            cosines = self.exact_points(block, names=names).matrix @ self.centres.T
            return np.clip(1 - cosines, 0, 2)[:, np.argsort(self.numbers)]
        if self._shifts_in_passing(block):
            packed, shift = read_only(block), self._shift
        else:
            packed, shift = self.exact_points(block, names=names).packed, None
        centres, metric, *expanded = self._expansion(packed, np.dtype(np.float64), public=True)
        found, unit = np.empty((block.shape[0], len(centres)), block.dtype), float(self.space.unit)
        if products.distances_to_centres(packed, shift, *expanded, unit, found):
            rows, clusters = np.divmod(np.flatnonzero(found < 0), len(centres))
            doubtful, at = np.unique(rows, return_inverse=True)
            points = self.exact_points(block[doubtful], names=names)
            costs = points.costs(clusters.astype(np.int32), centres, metric, at)
            found[rows, clusters] = np.sqrt(costs) * unit
        return found

    def _shifts_in_passing(self, block: Block) -> bool:
        """Tell whether a pass can work out the coordinates itself, which spares it a copy."""
        require(block.shape[1] == self.n_columns, "columns")
        return not (is_sparse(block) or self.space.unit_length or self.space.limits is not None)

    def _expansion(self, packed: Packed, dtype: np.dtype, public: bool = False) -> Expansion:
        form = type(packed), dtype, public
        if form not in self._expansions:
            order = np.argsort(self.numbers) if public else slice(None)
            metric = None if self.metric is None else self.metric[order]
            self._expansions[form] = Expansion.of(packed, self.centres[order], metric, dtype)
        return self._expansions[form]

    @cached_property
    def _expansions(self) -> dict[tuple[type, np.dtype, bool], Expansion]:
        return {}

    @cached_property
    def _shift(self) -> Array:
        return np.array([self.space.origin, self.space.scale])


def summed_cost(
    points: Points, places: Array, centres: Array, metric: Array | None, space: Space
) -> float:
    """Add up the points' costs at these centres, of the points' type, in the user's units."""
    total = float(points.weights @ points.costs(places, centres, metric))
    if space.unit_length:  # a row of zeros is as far off as one at right angles
        total += float(points.weights @ (squared_lengths(points.matrix) == 0))
    return total * space.unit * space.unit


def numbers_by_size(centres: Array, sizes: Array) -> Array:
    """Number clusters by falling size. Equal sizes go by their centres, first column first."""
    ranked = np.argsort(-sizes)
    if (np.diff(sizes[ranked]) == 0).any():
        # Rounded, so that the order of adding up cannot decide between equal values.
        ranked = np.lexsort([*centres[:, :100].round(6).T[::-1], -sizes])
    return np.argsort(ranked).astype(np.int32)


def _labels(block: Block, model: Assigner, names: Names) -> Array:
    return model.numbers.take(model.places(block, names))


def _total_cost(block: Block, weights: Array | None, model: Assigner, names: Names) -> float:
    places = model.places(block, names)
    return model.cost_of(model.exact_points(block, weights), places)


def _distances(block: Block, model: Assigner, names: Names) -> Array:
    return model.block_distances(block, names)
