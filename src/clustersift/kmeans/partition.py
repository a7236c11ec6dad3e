"""Rows shared out among centres: the state that Lloyd's iteration works on."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self, TypeVar

import numpy as np

from clustersift.engine.arrays import (
    Array,
    Block,
    Packed,
    even_spans,
    is_sparse,
    read_only,
    unpacked,
)
from clustersift.engine.rows import LocalRows
from clustersift.engine.threads import at_once, in_order
from clustersift.kmeans.passes import exact, products
from clustersift.kmeans.passes.labels import commonest_rivals, group_rows, renumber, totals
from clustersift.measures.neighbours import NeighbourIndex

BLOCK_ROWS = 2048
MAX_BLOCKS = 32
# Multiply-adds in a pass below which waking threads costs more than it saves.
THREADED_WORK = 2.5e7
# Running sums of weights do not return to exactly 0 when a cluster empties.
EMPTY_SHARE = 1e-13
# Beyond so many clusters, it pays to compare a row only with the centres near its own.
FEW_CLUSTERS, NEAR_CENTRES = 128, 48

Result = TypeVar("Result")


class Points:
    """Weighted rows in memory, in working coordinates and cut into blocks."""

    def __init__(self, matrix: Block, weights: Array | None = None, n_threads: int = 1):
        self.matrix = matrix
        self.n_rows, self.n_columns = matrix.shape
        self.dtype = matrix.dtype
        self.n_threads = n_threads
        self.weights = np.ones(self.n_rows) if weights is None else np.array(weights, np.float64)
        self.least_size = EMPTY_SHARE * float(self.weights.sum())
        self.numbers = np.arange(self.n_rows)
        self.row_length = LocalRows(matrix).row_length
        self.packed: Packed = (
            (*unpacked(matrix), self.n_columns) if is_sparse(matrix) else read_only(matrix)
        )

    def edges(self, n_clusters: int) -> Array:
        """Cut the rows into a power of two of blocks, each long enough to outweigh its sums."""
        shortest = max(BLOCK_ROWS, 16 * n_clusters * self.n_columns // self.row_length)
        n_blocks = min(1 << max((self.n_rows // shortest).bit_length() - 1, 0), MAX_BLOCKS)
        return np.arange(n_blocks + 1) * self.n_rows // n_blocks

    def share(self, run: Callable[[slice], Result], count: int, work: float) -> list[Result]:
        """Run on slices of `count` items, side by side if there is enough work."""
        if work < THREADED_WORK or self.n_threads == 1:
            return [run(slice(0, count))]
        return at_once(run, even_spans(count, -(-count // self.n_threads)))

    def costs(
        self,
        clusters: Array,
        centres: Array,
        metric: Array | None = None,
        rows: Array | None = None,
    ) -> Array:
        """Give the cost of each row, or of each of `rows`, in the cluster named for it."""
        chosen = self.numbers if rows is None else rows
        costs, factors = np.empty(len(chosen)), centres[:0] if metric is None else metric

        def run(part: slice) -> None:
            exact.measure_rows(
                self.packed, chosen[part], clusters[part], centres, factors, costs[part]
            )

        self.share(run, len(chosen), 8 * len(chosen) * (self.row_length + 8))
        return costs

    def nearest(self, centres: Array, metric: Array | None = None) -> Array:
        """Give each row's cheapest cluster."""
        return Expansion.of(self.packed, centres, metric, self.dtype).nearest(self)


class Expansion(NamedTuple):
    """Centres made ready to meet many rows of one layout, dense or sparse."""

    centres: Array
    metric: Array
    factors: Array
    offsets: Array

    @classmethod
    def of(cls, packed: Packed, centres: Array, metric: Array | None, dtype: np.dtype) -> Self:
        """Write the costs as a matrix product."""
        centres = np.array(centres, dtype, order="C")
        metric = centres[:0] if metric is None else np.array(metric, dtype, order="C")
        return cls(centres, metric, *products.expansion(packed, centres, metric))

    def nearest(self, points: Points) -> Array:
        """Give each row's cheapest cluster. Ties go to the first."""
        return self.nearest_in_each(points, np.array([0, len(self.centres)]))[0]

    def nearest_in_each(self, points: Points, edges: Array) -> Array:
        """As `nearest`, for each of the solutions whose centres are edges[s] to edges[s + 1]."""
        labels = np.empty((len(edges) - 1, points.n_rows), np.int32)
        if products.nearest_centres(points.packed, None, self.factors, self.offsets, edges, labels):
            for found, own in zip(labels, map(slice, edges, edges[1:]), strict=True):
                exact.settle_close_calls(points.packed, self.centres[own], self.metric[own], found)
        return labels


class Halves(NamedTuple):
    """Each cluster cut in two: both means, the fall in error, and the rows of the second half."""

    means: Array
    gains: Array
    in_second: Array


class Clusters(ABC):
    """Centres, their metric if they have one, and the sums of their rows in each block.

    With a metric, the sums of the columns are followed by the sums of their squares.
    """

    sums: Array
    sizes: Array
    least_size: float
    spherical = False  # whether the centres keep a length of 1

    def __init__(self, centres: Array, metric: Array | None, dtype: np.dtype) -> None:
        self.centres = np.array(centres, dtype, order="C")
        self.metric = None if metric is None else np.array(metric, dtype, order="C")
        self.travel = np.zeros(len(centres), np.float32)

    @abstractmethod
    def assign(self) -> None:
        """Give the rows their clusters, and bring the sums up to date."""

    def move_centres(self) -> float:
        """Move the centres to their rows' means, and give the fall in squared error."""
        return exact.move_centres(
            self.sums, self.sizes, self.least_size, self.spherical, self.centres, self.travel
        )

    def forget_bounds(self) -> None:
        """Make the next pass look at every row and add up the sums afresh."""
        self.sums.fill(0)
        self.sizes.fill(0)


class Partition(Clusters):
    """Clusters of rows that are held in memory, with each row's label.

    Each row remembers its runner-up and the margin by which that lost. It is looked at again only
    when the two centres have travelled far enough to close the margin. These bounds outlive the
    adding and removing of centres. They are optimistic, since a centre seldom heads straight for
    a row, so a result that must be exact ends with `forget_bounds` and one more pass.

    Where `near` allows it and the clusters are many, a dense row is compared only with the centres
    nearest to its own. That is not exact either.
    """

    def __init__(
        self,
        points: Points,
        centres: Array,
        metric: Array | None = None,
        keep_sums: bool = True,
        near: bool = False,
    ) -> None:
        super().__init__(centres, metric, points.dtype)
        self.points, self.least_size = points, points.least_size
        self.edges = points.edges(len(centres))
        n_sums = len(self.edges) - 1 if keep_sums else 0
        width = points.n_columns * (1 if metric is None else 2)
        self.sums = np.zeros((n_sums, len(centres), width))
        self.sizes = np.zeros((n_sums, len(centres)))
        self.labels = np.full(points.n_rows, -1, np.int32)
        self.rivals = np.zeros(points.n_rows, np.int32)
        self.slack = np.full(points.n_rows, -np.inf, np.float32)
        self.n_due = points.n_rows
        self.near = near and not is_sparse(points.matrix)
        self._is_placed = False
        self._neighbours: Array | None = None

    def assign(self) -> None:
        """Move every row that is due to its cheapest cluster."""
        points, n_clusters = self.points, len(self.centres)
        metric = self.centres[:0] if self.metric is None else self.metric
        state = self.centres, metric, self.travel, self.labels, self.rivals, self.slack
        order, edges, choices = points.numbers, self.edges, np.empty((0, n_clusters), np.int32)
        firsts = np.arange(len(edges))
        if self.near and self._is_placed and n_clusters > FEW_CLUSTERS:
            order, edges = group_rows(self.labels, self.rivals, n_clusters)
            choices, firsts = self.neighbours(), np.searchsorted(edges, self.edges)

        def run(blocks: slice) -> int:
            groups = firsts[blocks.start : blocks.stop + 1]
            start, stop = groups[0], groups[-1]
            n_due, moved, former, starts = products.assign_rows(
                points.packed, order, edges, start, stop, choices, *state
            )
            exact.record_moves(
                points.packed,
                points.weights,
                moved,
                former,
                starts[groups - start],
                len(choices) > 0,
                *state,
                self.sums[blocks],
                self.sizes[blocks],
            )
            return n_due

        work = self.n_due * (choices.shape[1] + 24) * (points.row_length + 12) + 40 * points.n_rows
        self.n_due = sum(points.share(run, len(self.edges) - 1, work))
        self._is_placed = True

    def neighbours(self) -> Array:
        """Give each centre's nearest centres, itself among them, in ascending numbers."""
        if self._neighbours is None:
            centres = self.centres
            if self.metric is not None:
                centres = centres * np.sqrt(self.metric.mean(axis=0))
            index = NeighbourIndex(centres)

            def nearest(span: slice) -> Array:
                scores = index.products(centres[span])
                np.subtract(index.lengths / 2, scores, out=scores)
                return np.sort(scores.argpartition(NEAR_CENTRES)[:, :NEAR_CENTRES])

            found = in_order(nearest, even_spans(len(centres), 128), self.points.n_threads)
            self._neighbours = np.concatenate(list(found), dtype=np.int32)
        return self._neighbours

    def forget_bounds(self) -> None:
        super().forget_bounds()
        self.slack.fill(-np.inf)
        np.copyto(self.rivals, self.labels, where=self.labels >= 0)
        self.labels.fill(-1)
        self.n_due = self.points.n_rows

    def impose(self, labels: Array) -> None:
        """Start from these labels in place of a first `assign`."""
        points = self.points
        self.labels[:], self._is_placed = labels, True
        exact.total_rows(
            points.packed, points.numbers, self.labels, points.weights, self.sums[0], self.sizes[0]
        )

    def costs(self) -> Array:
        """Give each row's cost in its own cluster."""
        return self.points.costs(self.labels, self.centres, self.metric)

    def losses(self, costs: Array) -> Array:
        """Give what each cluster's rows would lose by going to their runners-up."""
        extra = self.points.costs(self.rivals, self.centres) - costs
        return totals(self.labels, self.points.weights * extra, len(self.centres))

    def heirs(self) -> Array:
        """Give the cluster that would take over most of each cluster's rows."""
        order, edges = group_rows(self.labels, self.rivals, len(self.centres))
        return commonest_rivals(order, edges, self.rivals)

    def with_centres(self, new: Array, costs: Array) -> Self:
        """Add centres. Only the rows for which one comes first or second lose their bounds."""
        grown = self._grown(new)
        products.offer_centres(
            self.points.packed, new, costs, grown.travel, grown.labels, grown.rivals, grown.slack
        )
        return grown

    def halves(self, costs: Array) -> Halves:
        """Try cutting each cluster in two. The centres must be their rows' means."""
        points, (n_clusters, n_columns) = self.points, self.centres.shape
        order, edges = group_rows(self.labels, self.rivals, n_clusters)
        means = np.empty((n_clusters, 2, n_columns), points.dtype)
        halves = Halves(means, np.empty(n_clusters), np.zeros(points.n_rows, bool))

        def run(part: slice) -> None:
            exact.halve_clusters(
                points.packed,
                points.weights,
                costs,
                order,
                edges[part.start : part.stop + 1],
                self.centres[part],
                means[part],
                halves.gains[part],
                halves.in_second,
            )

        points.share(run, n_clusters, 64 * points.n_rows * (points.row_length + 8))
        return halves

    def with_halves(self, halves: Halves, homes: Array) -> Self:
        """Put the first halves in the place of the clusters `homes`, and add the second ones."""
        points, grown = self.points, self._grown(halves.means[homes, 1])
        grown.centres[homes] = halves.means[homes, 0]
        seconds = np.full(len(self.centres), -1, np.int32)
        seconds[homes] = np.arange(len(self.centres), len(grown.centres))
        rows = np.flatnonzero(halves.in_second & (seconds >= 0).take(self.labels))
        grown.labels[rows] = seconds.take(self.labels[rows])
        for labels, sign in ((self.labels, -1), (grown.labels, 1)):
            amounts = sign * points.weights[rows]
            exact.total_rows(
                points.packed, rows, labels[rows], amounts, grown.sums[0], grown.sizes[0]
            )
        grown.slack.fill(-np.inf)
        grown.n_due = points.n_rows
        return grown

    def without_centres(self, gone: Array) -> Self:
        """Remove centres. Only the rows that had one first or second lose their bounds."""
        kept = np.ones(len(self.centres), bool)
        kept[gone] = False
        shrunk = self._copy(
            self.centres[kept],
            self.sums.compress(kept, axis=1),
            self.sizes.compress(kept, axis=1),
            self.travel[kept],
        )
        numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        heirs = numbers.copy()
        heirs[gone] = Points(self.centres[gone]).nearest(shrunk.centres)
        renumber(numbers, heirs, shrunk.labels, shrunk.rivals, shrunk.slack)
        return shrunk

    def transfer_rows(self) -> float:
        """Move single rows where that pays once both means follow; give the fall in error."""
        points, sizes = self.points, self.sizes.sum(axis=0)
        # Leaving a cluster of size s saves s / (s - 1) times the cost, so only near ties can pay.
        reach = 1 + 4 * points.weights / np.maximum(sizes, points.least_size).take(self.labels)
        near = points.costs(self.rivals, self.centres) < reach * self.costs()
        self.sums[0], self.sizes[0] = self.sums.sum(axis=0), sizes
        self.sums[1:] = self.sizes[1:] = 0
        return exact.transfer_rows(
            points.packed,
            points.weights,
            np.flatnonzero(near),
            points.least_size,
            self.centres,
            self.labels,
            self.rivals,
            self.sums[0],
            self.sizes[0],
        )

    def _grown(self, new: Array) -> Self:
        """Give a copy with more centres, which have no rows yet."""
        old, count = len(self.centres), len(self.centres) + len(new)
        edges = self.points.edges(count)
        n_blocks, width = len(edges) - 1, self.sums.shape[2]
        sums, sizes = np.zeros((n_blocks, count, width)), np.zeros((n_blocks, count))
        if n_blocks == len(self.sums):
            sums[:, :old], sizes[:, :old] = self.sums, self.sizes
        else:
            sums[0, :old], sizes[0, :old] = self.sums.sum(axis=0), self.sizes.sum(axis=0)
        travel = np.concatenate([self.travel, np.zeros(len(new), np.float32)])
        grown = self._copy(np.concatenate([self.centres, new]), sums, sizes, travel)
        grown.edges = edges
        return grown

    def _copy(self, centres: Array, sums: Array, sizes: Array, travel: Array) -> Self:
        other = copy.copy(self)
        other.centres, other.sums, other.sizes, other.travel = centres, sums, sizes, travel
        other.labels, other.rivals = self.labels.copy(), self.rivals.copy()
        other.slack, other._neighbours = self.slack.copy(), None
        return other
