"""Unsupervised selection by an ensemble of k-means runs (patent CN106503731A)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from clustersift.engine.arrays import Array, MatrixLike, PerRow, Seed
from clustersift.engine.parameters import check_choice, check_real, check_whole, generator
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import row_weights
from clustersift.kmeans.coreset import draw_coreset
from clustersift.measures.moments import training_rows
from clustersift.measures.relevance import LIKELY, column_relevance
from clustersift.measures.scaling import Space, Standardised
from clustersift.selection.base import Columns, Selection, Selector
from clustersift.selection.limits import search_space
from clustersift.selection.ridge.correlations import HeldRows, Moments, StreamedRows
from clustersift.selection.ridge.fit import Plan, ridge_for, search_all, search_held
from clustersift.selection.ridge.groups import with_groups
from clustersift.selection.ridge.terms import Terms
from clustersift.selection.search import Candidates, Picks
from clustersift.selection.storage import cheapest_form
from clustersift.selection.structure.ensemble import ensemble_response
from clustersift.selection.structure.far_groups import far_group_columns
from clustersift.selection.structure.voting import random_runs, search_and_vote

SAMPLE_ROWS = 5000
MOST_CLUSTERS = 30
NOISE_MERIT = 1e-8
ENOUGH = 0.95  # "auto" stops at this share of what the largest size reaches


class StructureSelector(Selector):
    """Pick the columns that best reproduce the groups among the rows, with no target.

    The rows are clustered several times over, and each step adds the column that explains most
    of what the earlier picks left unexplained about those clusters. Columns that are unrelated
    to all others and have no modes of their own come last. See docs/structure.md.

    Parameters
    ----------
    n_features_to_select : int, float or "auto"
        A number of columns, a fraction of them, or the smallest size that reaches 95% of the
        score of `max_features` columns, and holds no noise.
    max_features : int
        The largest size that "auto" tries.
    include, exclude : column names, numbers or a mask
        Columns to pick first, and columns never to pick.
    criterion : "ridge" or "modularity"
        "modularity" is the patent's procedure; see `as_published`.
    ridge : float or "auto"
        Higher values trust single columns more than combinations. Try 0.01 to 3.
    n_runs : int
        The number of k-means runs.
    min_clusters, max_clusters : int
        The range of their k. None means the square root of the number of rows, and at most 30.
    modularity_weight : float
        "modularity" only: the weight of Q against conditional mutual information.
    n_bins : int
        "modularity" only: the quantile bins for mutual information.
    sample_size : int, "auto" or None
        The most rows to hold in memory. None holds all rows of a table that is in memory.
    random_state : int, Generator or None
    n_jobs : int or None

    Attributes
    ----------
    selected_ : column numbers in the order picked
    scores_ : the share of the clusters' variance that each pick adds; as published, of the votes
    score_path_ : the sum of the scores at each size
    groups_ : for each pick, the columns that it stands for, itself first
    selected_sources_ : the picks as numbers from `column_sources`, which `groups_` then uses too
    """

    def __init__(
        self,
        n_features_to_select: int | float | str = "auto",
        *,
        max_features: int = 50,
        include: Columns = None,
        exclude: Columns = None,
        criterion: str = "ridge",
        ridge: float | str = "auto",
        n_runs: int = 10,
        min_clusters: int = 2,
        max_clusters: int | None = None,
        modularity_weight: float = 0.3,
        n_bins: int = 4,
        sample_size: int | str | None = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.criterion = criterion
        self.ridge = ridge
        self.n_runs = n_runs
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.modularity_weight = modularity_weight
        self.n_bins = n_bins
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def as_published(cls, **overrides: object) -> Self:
        """Give the patent's procedure: modularity and information for each run, then a vote."""
        return cls(criterion="modularity", sample_size=None).set_params(**overrides)

    @serial_blas()
    def fit(
        self,
        X: MatrixLike,
        y: object = None,
        column_sources: ArrayLike | None = None,
        sample_weight: MatrixLike | None = None,
    ) -> Self:
        """Pick columns; `y` is ignored.

        `column_sources` gives each column a number; columns with the same number, such as a
        category's indicators, count as one pick. Of `sample_weight`, the patent's procedure heeds
        only zeros.
        """
        self._check_parameters()
        rng = generator(self.random_state)
        rows, columns = training_rows(self, X)
        if self.criterion == "ridge":
            rows, columns = cheapest_form(rows, columns)
        candidates = self._candidates(columns.varies, rows.n_rows, column_sources)
        count = self._count(candidates)
        space = search_space(rows, columns)
        given = row_weights(sample_weight, rows)
        sample, weights = self._sample(rows, given, space, candidates, rng)
        if self.criterion == "ridge":
            selection = self._search(rows, given, sample, weights, space, candidates, count, rng)
        else:
            selection = self._vote(sample, space, candidates, count, rng)
        self._store(selection, candidates)
        return self

    def _check_parameters(self) -> None:
        self._check_request()
        check_choice("criterion", self.criterion, ["ridge", "modularity"])
        check_whole("n_runs", self.n_runs, 1)
        check_whole("min_clusters", self.min_clusters, 2)
        check_whole("max_clusters", self.max_clusters, self.min_clusters, also=[None])
        check_real("modularity_weight", self.modularity_weight, 0, 1)
        check_whole("n_bins", self.n_bins, 2)
        check_real("n_bins", self.n_bins, 2, 255)

    def _sample(
        self,
        rows: Rows,
        given: PerRow | None,
        space: Space,
        candidates: Candidates,
        rng: np.random.Generator,
    ) -> tuple[LocalRows, Array]:
        """Give the rows to hold, and how many of all the rows each stands for."""
        size = self._sample_size(rows, SAMPLE_ROWS)
        if rows.n_rows <= size:
            weights = np.ones(rows.n_rows) if given is None else np.asarray(given)
            return rows.held(np.flatnonzero(weights)), weights[weights > 0]
        drawn = draw_coreset(rows, size, rng, given, space.scale * candidates.usable)
        return LocalRows(drawn.points, rows.n_threads), drawn.weights

    def _cluster_range(self, n_rows: int) -> tuple[int, int]:
        most = self.max_clusters or max(min(MOST_CLUSTERS, int(n_rows**0.5)), self.min_clusters)
        return min(self.min_clusters, n_rows), min(most, n_rows)

    def _search(
        self,
        rows: Rows,
        given: PerRow | None,
        sample: LocalRows,
        weights: Array,
        space: Space,
        candidates: Candidates,
        count: int | None,
        rng: np.random.Generator,
    ) -> Selection:
        scaled = space.all_points(sample)
        table = Standardised.of(scaled)
        table = table._replace(scale=table.scale * candidates.usable)
        evidence, evenness = relevance = column_relevance(table, weights, candidates.source_of, rng)
        evidence[far_group_columns(table, relevance)] = 1
        # Columns without evidence are picked only when nothing else is left.
        merits = np.maximum(evidence**2, NOISE_MERIT if evidence.max() ** 2 >= LIKELY else 1)
        # A column that is mostly one value says little about most rows.
        widths = candidates.widths[candidates.source_of].clip(1)
        emphasis = evenness * np.sqrt(merits / widths)
        sizes = (
            np.linspace(*self._cluster_range(sample.n_rows)[::-1], self.n_runs).round().astype(int)
        )
        response, values = ensemble_response(table, emphasis, weights, sizes, rng)
        ridge = ridge_for(self.ridge, sample.n_rows, candidates)
        plan = Plan(candidates, ridge, merit=candidates.best_of_each(merits * evenness))
        length = count or self._most(candidates)
        search = search_held(HeldRows(Terms(scaled, rows.n_threads), weights, values), plan, length)
        if self._sample_size(rows, SAMPLE_ROWS) < rows.n_rows:
            search = search_all(
                StreamedRows(rows, None, given, space, response), plan, search, length
            )
        return search.selection(count or _enough(search.picks, merits, candidates))

    def _vote(
        self,
        sample: LocalRows,
        space: Space,
        candidates: Candidates,
        count: int | None,
        rng: np.random.Generator,
    ) -> Selection:
        least, most = self._cluster_range(sample.n_rows)
        sizes = rng.integers(least, most + 1, self.n_runs)
        clustered = sample
        if self.exclude is not None:
            clustered = LocalRows(sample.matrix[:, candidates.usable], sample.n_threads)
        self.run_labels_ = random_runs(clustered, sizes, rng)
        half = max(candidates.count // 2, len(candidates.forced), 1)
        length = count or min(half, self._most(candidates))
        picks = search_and_vote(
            sample, self.run_labels_, candidates, length, self.modularity_weight, self.n_bins
        )
        if count is None:
            picks = picks.first(max(int((picks.gains > 0.5).sum()), 1))
        ones = np.ones(sample.n_rows)
        moments = Moments(HeldRows(Terms(space.all_points(sample)), ones, ones[:, None]))
        return with_groups(picks, moments, candidates)


def _enough(picks: Picks, merits: Array, candidates: Candidates) -> int:
    """Give the size that "auto" settles on."""
    path = np.cumsum(picks.gains * (candidates.best_of_each(merits)[picks.sources] >= LIKELY))
    return max(int(np.argmax(path >= ENOUGH * path[-1])) + 1, len(candidates.forced))
