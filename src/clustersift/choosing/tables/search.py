"""Fit the mixture and the neighbour graph on one sample, and judge them without labels."""

from functools import cached_property

import numpy as np

from clustersift.choosing.prototypes import PrototypeAssigner
from clustersift.choosing.search import Candidate, Search
from clustersift.choosing.tables.counts import count_scores
from clustersift.choosing.tables.graph import graphs_of
from clustersift.choosing.tables.judge import Judge, Winner
from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows, present_rows
from clustersift.engine.vectors import entries
from clustersift.kmeans.labeller import Labeller
from clustersift.measures.neighbours import MAX_TREE_COLUMNS, NeighbourIndex, nearest_others
from clustersift.mixture.assigner import on_all_rows
from clustersift.mixture.search import TOL, MixtureSample

NARROW_ROWS, WIDE_ROWS, ROWS_PER_CLUSTER = 8000, 4000, 40
REFINING_ROWS = 50_000
PROTOTYPE_ROWS, PROTOTYPE_NEIGHBOURS = 3, 8


class TableSearch(Search):
    """Far groups are set aside first. In a candidate's labels their rows follow the sample's."""

    def __init__(
        self,
        rows: Rows,
        weights: PerRow | None,
        n_levels: Array,
        most_clusters: int,
        rng: np.random.Generator,
    ) -> None:
        size = NARROW_ROWS if rows.n_columns <= MAX_TREE_COLUMNS else WIDE_ROWS
        size = max(size, ROWS_PER_CLUSTER * most_clusters)
        self.rows, self.weights = rows, weights
        self.sample = MixtureSample(rows, weights, n_levels, size, rng)
        self._made: list[tuple[Candidate, int]] = []
        self._counts_far_groups = False

    @cached_property
    def judge(self) -> Judge:
        """Holds the graphs."""
        return Judge(self.sample, graphs_of(self.sample, self.rows.n_threads))

    def scores(self, most: int) -> dict[int, float]:
        n_far = min(len(self.sample.far.groups), max(most - 2, 0))
        self._counts_far_groups = True
        scores = count_scores(self.judge, most - n_far, may_be_one=n_far > 0)
        return {k + n_far: score for k, score in scores.items()}

    def candidate(self, n_clusters: int) -> Candidate:
        winner, far_groups = self._parts(n_clusters)
        sizes = [len(group) for group in far_groups]
        far_labels = np.repeat(winner.labels.max() + 1 + np.arange(len(sizes)), sizes)
        method, ratio = ("kernel", winner.cut.gap_ratio) if winner.cut else ("mixture", np.nan)
        candidate = Candidate(
            np.r_[winner.labels, far_labels].astype(int), method, winner.reason, ratio
        )
        self._made.append((candidate, n_clusters))
        return candidate

    def labeller(self, candidate: Candidate) -> Labeller:
        winner, far_groups = self._parts_of(candidate)
        if winner.cut is None:
            return on_all_rows(self.sample, winner.fit, far_groups, *self._more_rows, TOL, 2)[0]
        block = np.vstack([self.sample.block, *far_groups])
        warp = winner.cut.graph.warp.reaching(block)
        index = NeighbourIndex(warp.points(block))
        _, neighbours = nearest_others(index, PROTOTYPE_NEIGHBOURS, self.rows.n_threads)
        return PrototypeAssigner.of(
            warp, index.points, candidate.labels, neighbours, PROTOTYPE_ROWS
        )

    def apart(self, candidate: Candidate) -> Array:
        winner, far_groups = self._parts_of(candidate)
        return np.r_[self.judge.apart(winner), np.ones(len(far_groups), bool)]

    def _parts(self, n_clusters: int) -> tuple[Winner, list[Array]]:
        far_groups = self.sample.far_groups(n_clusters)
        if self._counts_far_groups:
            far_groups = max(far_groups, self.sample.far.groups[: max(n_clusters - 2, 0)], key=len)
        return self.judge.winner(n_clusters - len(far_groups)), far_groups

    def _parts_of(self, candidate: Candidate) -> tuple[Winner, list[Array]]:
        return self._parts(next(k for made, k in self._made if made is candidate))

    @cached_property
    def _more_rows(self) -> tuple[Rows, Array | None]:
        """A larger sample, past which a mixture has nothing more to learn, and its weights."""
        size = affordable_rows(REFINING_ROWS, self.rows.n_columns)
        rng = np.random.default_rng(self.sample.seed)
        drawn, _ = present_rows(self.rows.n_rows, self.weights, size, rng)
        return self.rows.held(drawn), None if self.weights is None else entries(self.weights, drawn)
