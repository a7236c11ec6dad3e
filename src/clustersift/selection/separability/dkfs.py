"""The procedure of patent CN106022385A: a search on the scatter ratio, then k-means on columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clustersift.engine.arrays import Array, Block, dense, is_sparse
from clustersift.engine.rows import LocalRows
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.scaling import Space
from clustersift.measures.validation.folds import distinct_row_numbers
from clustersift.selection.base import Selection
from clustersift.selection.search import Candidates, Picks, forward_search
from clustersift.selection.separability.column_clusters import cluster_columns, column_points

N_QUANTILE_CLASSES = 4


class ScatterRatio:
    """J(S): the sources' scatter between classes over their scatter within classes."""

    tie = 1e-10

    def __init__(self, between: Array, within: Array) -> None:
        self.between, self.within = between, within
        self.total_between = self.total_within = self.value = 0.0

    def gains(self, is_open: Array) -> Array:
        return (self.total_between + self.between) / (self.total_within + self.within)

    def take(self, source: int) -> float:
        self.total_between += self.between[source]
        self.total_within += self.within[source]
        before, self.value = self.value, self.total_between / self.total_within
        return self.value - before


@dataclass(frozen=True)
class ClassTable:
    """Distinct, complete rows with their classes. Columns are scaled to [0, 1] as they are read."""

    rows: LocalRows
    codes: Array
    columns: ColumnSummary
    candidates: Candidates

    @cached_property
    def space(self) -> Space:
        """Each column's range is 1. Scatter does not depend on the origin, so zeros can stay."""
        low, high = self.columns.low, self.columns.high
        origin = np.clip(0, low, high) if self.rows.is_sparse else self.columns.mean
        return Space(origin, 1 / np.where(high - low > 1e-300, high - low, 1), single=False)

    def unit_interval(self, columns: Array) -> Space:
        """Give the coordinates from 0 to 1 of some columns."""
        return Space(self.columns.low[columns], self.space.scale[columns], single=False)

    def scatter(self, among: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Give each column's scatter between and within classes, over some of the rows."""
        counted = np.zeros(len(self.codes))
        counted[among] = 1
        sizes = np.bincount(self.codes, counted)
        shared = (len(sizes), self.space)
        sums, squares = self.rows.summarise(_class_sums, *shared, aligned=[self.codes, counted])
        explained = (1 / np.maximum(sizes, 1)) @ sums**2
        between = np.maximum(explained - sums.sum(axis=0) ** 2 / sizes.sum(), 0)
        return between, np.maximum(squares - explained, 1e-12)

    def criterion(self, scatter: tuple[Array, Array]) -> ScatterRatio:
        """Add the scatter up by source."""
        source_of, usable = self.candidates.source_of, self.candidates.usable
        between, within = (np.bincount(source_of, part * usable) for part in scatter)
        return ScatterRatio(between, np.maximum(within, 1e-12))

    def preselect(self, scatter: tuple[Array, Array], length: int) -> Array:
        """Give the forward search's first `length` sources."""
        return forward_search(self.criterion(scatter), self.candidates, length).sources

    def scaled(self, sources: Array, rows: Array) -> Array:
        """Give these sources' columns in some rows."""
        kept = np.flatnonzero(np.isin(self.candidates.source_of, sources) & self.candidates.usable)
        return self.unit_interval(kept).points(dense(self.rows.matrix[np.ix_(rows, kept)]))


class Pruner:
    """Clusters the preselected sources and keeps the best of each cluster. Forced ones stay."""

    def __init__(self, table: ClassTable, length: int, *radii: float | None) -> None:
        self.table, self.radii, candidates = table, radii, table.candidates
        self.scatter = table.scatter()
        self.preselected = table.preselect(self.scatter, length)
        self.forced, self.free = np.split(self.preselected, [len(candidates.forced)])
        criterion = table.criterion(self.scatter)
        self.ratios = criterion.between / criterion.within
        column_ratios = self.scatter[0] / self.scatter[1]
        faces = [max(candidates.columns(s), key=column_ratios.item) for s in self.free.tolist()]
        if faces:
            self.points = column_points(table.rows, faces, table.unit_interval(np.array(faces)))

    def keep(self, count: int) -> Selection:
        """Give `count` picks in the order of the search, each with its cluster."""
        groups = [source[None] for source in self.forced]
        if count > len(groups):
            groups += self._clusters(count - len(groups))
        rank_of = {source: rank for rank, source in enumerate(self.preselected)}
        groups.sort(key=lambda group: rank_of[group[0]])
        sources, criterion = np.array([g[0] for g in groups]), self.table.criterion(self.scatter)
        return Selection(Picks(sources, np.array([criterion.take(s) for s in sources])), groups)

    def _clusters(self, count: int) -> list[Array]:
        labels = cluster_columns(self.points, count, *self.radii)
        order = np.argsort(-self.ratios[self.free], kind="stable")
        ranked, labels = self.free[order], labels[order]
        # Equal columns can leave clusters empty; the best of the rest then stand alone.
        rest = np.delete(np.arange(len(ranked)), np.unique(labels, return_index=True)[1])
        alone = rest[: count - (len(ranked) - len(rest))]
        labels[alone] = count + np.arange(len(alone))
        return [ranked[labels == label] for label in np.unique(labels)]


def distinct_rows(matrix: Block, y: Array) -> Array:
    """Give the first row of each set of rows with equal values and equal targets."""
    targets = np.unique(y, return_inverse=True)[1]
    keys = distinct_row_numbers(matrix) * (targets.max() + 1) + targets
    return np.sort(np.unique(keys, return_index=True)[1])


def filled(matrix: Block, incomplete: Array) -> Block:
    """Give a copy in which these columns' missing cells hold the column's median."""
    medians = np.zeros(matrix.shape[1])
    by_column = matrix.tocsc() if is_sparse(matrix) else matrix
    for j in np.flatnonzero(incomplete):
        values = dense(by_column[:, [j]])
        known = values[~np.isnan(values)]
        medians[j] = np.median(known) if len(known) else 0
    if isinstance(matrix, np.ndarray):
        return np.where(np.isnan(matrix), medians.astype(matrix.dtype), matrix)
    matrix = matrix.copy()
    missing = np.isnan(matrix.data)
    matrix.data[missing] = medians[matrix.indices[missing]]
    return matrix


def quantile_classes(y: Array) -> Array:
    """Cut a numeric target into classes, which the patent needs."""
    cuts = np.quantile(y, np.arange(1, N_QUANTILE_CLASSES) / N_QUANTILE_CLASSES)
    sides = np.searchsorted(cuts, y, "left") + np.searchsorted(cuts, y, "right")
    return np.unique(sides, return_inverse=True)[1]


def clustering_accuracy(points: Array, codes: Array) -> float:
    """Cluster the rows, and give the share that the best matching to the classes gets right."""
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix

    from clustersift.kmeans.global_kmeans import GlobalKMeans

    n_clusters = min(len(np.unique(codes)), distinct_row_numbers(points).max() + 1)
    counts = contingency_matrix(GlobalKMeans(n_clusters, n_jobs=1).fit_predict(points), codes)
    return float(counts[linear_sum_assignment(-counts)].sum() / len(codes))


def _class_sums(
    block: Block, codes: Array, counted: Array, n_classes: int, space: Space
) -> tuple[Array, Array]:
    values, members = space.points(block), (codes == np.arange(n_classes)[:, None]) * counted
    return members @ values, counted @ values**2
