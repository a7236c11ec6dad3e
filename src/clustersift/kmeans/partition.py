"""Rows shared out among centres: the state that Lloyd's iteration works on."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from clustersift.engine.arrays import Array, Block, even_spans, is_sparse, read_only, unpacked
from clustersift.engine.rows import LocalRows
from clustersift.engine.threads import at_once
from clustersift.kmeans import passes

BLOCK_ROWS = 2048
MAX_BLOCKS = 32
# Multiply-adds in a pass below which waking threads costs more than it saves.
THREADED_WORK = 2.5e7
# Running sums of weights do not return to exactly 0 when a cluster empties.
EMPTY_SHARE = 1e-13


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
        self.packed: Any = (
            (*unpacked(matrix), self.n_columns) if is_sparse(matrix) else read_only(matrix)
        )

    def edges(self, n_clusters: int) -> Array:
        """Cut the rows into a power of two of blocks, each long enough to outweigh its sums."""
        shortest = max(BLOCK_ROWS, 16 * n_clusters * self.n_columns // self.row_length)
        n_blocks = min(1 << max((self.n_rows // shortest).bit_length() - 1, 0), MAX_BLOCKS)
        return np.arange(n_blocks + 1) * self.n_rows // n_blocks

    def share(self, run: Callable[[slice], Any], count: int, work: float) -> list[Any]:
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
            passes.measure_rows(
                self.packed, chosen[part], clusters[part], centres, factors, costs[part]
            )

        self.share(run, len(chosen), 8 * len(chosen) * (self.row_length + 8))
        return costs

    def nearest(self, centres: Array, metric: Array | None = None) -> Array:
        """Give each row's cheapest cluster."""
        partition = Partition(self, centres, metric, keep_sums=False)
        partition.assign()
        return partition.labels


class Clusters(ABC):
    """Centres, their metric if they have one, and the sums of their rows in each block.

    With a metric, the sums of the columns are followed by the sums of their squares.
    """

    sums: Array
    sizes: Array
    least_size: float

    def __init__(self, centres: Array, metric: Array | None, dtype: np.dtype) -> None:
        self.centres = np.array(centres, dtype, order="C")
        self.metric = None if metric is None else np.array(metric, dtype, order="C")
        self.travel = np.zeros(len(centres), np.float32)

    @abstractmethod
    def assign(self) -> None:
        """Give the rows their clusters, and bring the sums up to date."""

    def move_centres(self) -> float:
        """Move the centres to their rows' means, and give the fall in squared error."""
        return passes.move_centres(
            self.sums, self.sizes, self.least_size, self.centres, self.travel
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
    """

    def __init__(
        self,
        points: Points,
        centres: Array,
        metric: Array | None = None,
        keep_sums: bool = True,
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

    def assign(self) -> None:
        """Move every row that is due to its cheapest cluster."""
        points = self.points
        metric = self.centres[:0] if self.metric is None else self.metric

        def run(blocks: slice) -> int:
            return passes.assign_rows(
                points.packed,
                points.weights,
                self.edges[blocks.start : blocks.stop + 1],
                self.centres,
                metric,
                self.travel,
                self.labels,
                self.rivals,
                self.slack,
                self.sums[blocks],
                self.sizes[blocks],
            )

        work = self.n_due * (len(self.centres) + 24) * (points.row_length + 12) + 40 * points.n_rows
        self.n_due = sum(points.share(run, len(self.edges) - 1, work))

    def forget_bounds(self) -> None:
        super().forget_bounds()
        self.slack.fill(-np.inf)
        self.labels.fill(-1)
        self.n_due = self.points.n_rows

    def impose(self, labels: Array) -> None:
        """Start from these labels in place of a first `assign`."""
        points = self.points
        self.labels[:] = labels
        passes.total_rows(
            points.packed, points.numbers, self.labels, points.weights, self.sums[0], self.sizes[0]
        )

    def costs(self) -> Array:
        """Give each row's cost in its own cluster."""
        return self.points.costs(self.labels, self.centres, self.metric)

    def losses(self) -> Array:
        """Give what each cluster's rows would lose by going to their runners-up."""
        extra = self.points.costs(self.rivals, self.centres) - self.costs()
        return np.bincount(self.labels, self.points.weights * extra, len(self.centres))

    def with_centres(self, new: Array, costs: Array) -> Self:
        """Add centres. Only the rows for which one comes first or second lose their bounds."""
        old = len(self.centres)
        grown = self._copy(
            centres=np.concatenate([self.centres, new]),
            sums=np.concatenate([self.sums, np.zeros((len(self.sums), *new.shape))], axis=1),
            sizes=np.concatenate([self.sizes, np.zeros((len(self.sums), len(new)))], axis=1),
            travel=np.concatenate([self.travel, np.zeros(len(new), np.float32)]),
        )
        clusters, distances = np.empty_like(self.labels), np.sqrt(costs)
        for cluster in range(old, old + len(new)):
            clusters.fill(cluster)
            offered = self.points.costs(clusters, grown.centres)
            passes.offer_rival(
                cluster, offered, distances, grown.travel, grown.labels, grown.rivals, grown.slack
            )
        return grown

    def without_centres(self, gone: list[int]) -> Self:
        """Remove centres. Only the rows that had one first or second lose their bounds."""
        kept = np.ones(len(self.centres), bool)
        kept[gone] = False
        renumbered = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        labels, rivals = renumbered.take(self.labels), renumbered.take(self.rivals)
        return self._copy(
            centres=self.centres[kept],
            sums=self.sums.compress(kept, axis=1),
            sizes=self.sizes.compress(kept, axis=1),
            travel=self.travel[kept],
            labels=labels,
            rivals=np.maximum(rivals, 0),
            slack=np.where((labels | rivals) < 0, np.float32(-np.inf), self.slack),
        )

    def transfer_rows(self) -> float:
        """Move single rows where that pays once both means follow; give the fall in error."""
        points, sizes = self.points, self.sizes.sum(axis=0)
        # Leaving a cluster of size s saves s / (s - 1) times the cost, so only near ties can pay.
        reach = 1 + 4 * points.weights / np.maximum(sizes, points.least_size).take(self.labels)
        near = points.costs(self.rivals, self.centres) < reach * self.costs()
        self.sums[0], self.sizes[0] = self.sums.sum(axis=0), sizes
        self.sums[1:] = self.sizes[1:] = 0
        return passes.transfer_rows(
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

    def _copy(self, **changed: Any) -> Self:
        other = copy.copy(self)
        for name in ("labels", "rivals", "slack"):
            if name not in changed:
                changed[name] = getattr(self, name).copy()
        vars(other).update(changed)
        return other
