"""Supervised selection by class scatter (patent CN106022385A)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from clustersift.engine.arrays import Array, MatrixLike, Seed
from clustersift.engine.parameters import check_choice, check_real, check_whole, generator
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import row_vector, row_weights
from clustersift.errors import InputError
from clustersift.measures.moments import ColumnSummary, summarise_columns, training_rows
from clustersift.measures.validation.folds import Fold, Splitter
from clustersift.measures.validation.scoring import SizeScores
from clustersift.selection.base import Columns, Selection, Selector
from clustersift.selection.judging import ModelJudge, Scorer
from clustersift.selection.limits import search_space
from clustersift.selection.ridge.correlations import HeldRows, StreamedRows
from clustersift.selection.ridge.fit import Plan, Search, ridge_for, search_all, search_held
from clustersift.selection.ridge.terms import Terms
from clustersift.selection.search import Candidates
from clustersift.selection.separability.dkfs import ClassTable, Pruner, quantile_classes
from clustersift.selection.separability.dkfs_sizes import validated_counts, validated_length
from clustersift.selection.separability.sample import Sample, draw_sample
from clustersift.selection.separability.sizes import size_by_model, size_by_tests
from clustersift.selection.separability.targets import read_target, response_to
from clustersift.selection.storage import cheapest_form

SAMPLE_ROWS = 20_000
LENGTH_PER_PICK = 4  # the longest published search tried, for each column to select


class SeparabilitySelector(Selector):
    """Pick the columns that together say most about a target of classes or numbers.

    Each step adds the column that explains most of what the earlier picks left unexplained, so
    copies are passed over and columns that help only together are found. A step costs one pass
    over a table in memory; a larger table is read a few times in all. See docs/separability.md.

    Parameters
    ----------
    n_features_to_select : int, float or "auto"
        A number of columns, a fraction of them, or those that surely add something, unless
        cross-validation finds a clearly better size.
    max_features : int
        The largest size that "auto" tries.
    include, exclude : column names, numbers or a mask
        Columns to pick first, and columns never to pick.
    target_type : "auto", "classes" or "number"
    criterion : "ridge" or "ratio"
        "ratio" is the patent's procedure; see `as_published`.
    ridge : float or "auto"
        Higher values trust single columns more than combinations. Try 0.01 to 3.
    interactions : bool
        Also look for bends in a column, and for pairs of columns that act together.
    cv : int, splitter or iterable of folds
    estimator, scoring : as in scikit-learn
        With either, "auto" is the smallest size that scores within a standard error of the best.
    n_preselected : int or None
        "ratio" only: the length of the forward search. None validates it.
    density_radius, seed_radius : float or None
        "ratio" only: the patent's d1 and d2, for seeding the clusters of columns.
    validation : "classifier" or "clustering"
        "ratio" only: how a set of columns is scored.
    sample_size : int, "auto" or None
        The most rows to hold in memory. None holds all rows of a table that is in memory.
    random_state : int, Generator or None
    n_jobs : int or None

    Attributes
    ----------
    selected_ : column numbers in the order picked
    scores_ : what each pick adds to the criterion, by default a share of the target's variance
    score_path_ : the criterion at each size
    groups_ : for each pick, the columns that it stands for, itself first
    selected_sources_ : the picks as numbers from `column_sources`, which `groups_` then uses too
    validation_ : `sizes`, held-out `scores` and their `errors`; None if the size was given
    classes_ : the target's classes, or None for a number
    stray_classes_ : those with too few rows to learn from, which the default leaves out
    preselected_ : "ratio" only: the forward search's picks
    """

    def __init__(
        self,
        n_features_to_select: int | float | str = "auto",
        *,
        max_features: int = 50,
        include: Columns = None,
        exclude: Columns = None,
        target_type: str = "auto",
        criterion: str = "ridge",
        ridge: float | str = "auto",
        interactions: bool = True,
        cv: Splitter = 5,
        estimator: BaseEstimator | None = None,
        scoring: Scorer = None,
        n_preselected: int | None = None,
        density_radius: float | None = None,
        seed_radius: float | None = None,
        validation: str = "classifier",
        sample_size: int | str | None = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.target_type = target_type
        self.criterion = criterion
        self.ridge = ridge
        self.interactions = interactions
        self.cv = cv
        self.estimator = estimator
        self.scoring = scoring
        self.n_preselected = n_preselected
        self.density_radius = density_radius
        self.seed_radius = seed_radius
        self.validation = validation
        self.sample_size = sample_size
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def as_published(cls, **overrides: object) -> Self:
        """Give the patent's procedure: a search on the scatter ratio, then k-means on columns."""
        return cls(criterion="ratio", sample_size=None).set_params(**overrides)

    @serial_blas()
    def fit(
        self,
        X: MatrixLike,
        y: MatrixLike,
        groups: MatrixLike | None = None,
        column_sources: ArrayLike | None = None,
        sample_weight: MatrixLike | None = None,
    ) -> Self:
        """Pick columns.

        `groups` labels rows that must share a fold. `column_sources` gives each column a number;
        columns with the same number, such as a category's indicators, count as one pick.
        The patent's procedure drops repeated rows, so of `sample_weight` it heeds only zeros.
        """
        self._check_parameters()
        rng = generator(self.random_state)
        rows, columns = training_rows(self, X, allow_nan=self.criterion == "ratio")
        if self.criterion == "ridge" and self.estimator is None:  # a model gets the values given
            rows, columns = cheapest_form(rows, columns)
        target = read_target(y, rows, self.target_type)
        weights, size = row_weights(sample_weight, rows), self._sample_size(rows, SAMPLE_ROWS)
        groups = None if groups is None else row_vector("groups", groups, rows)
        sample, stands_for = draw_sample(rows, target, groups, weights, size, rng)
        self.classes_, self.stray_classes_ = target.classes, target.strays
        self.validation_: SizeScores | None = None
        if self.criterion == "ridge":
            candidates = self._candidates(columns.varies, rows.n_rows, column_sources)
            space, response = search_space(rows, columns), response_to(target, weights)
            table = StreamedRows(rows, target.values, weights, space, response)
            selection = self._search(table, sample, stands_for, candidates, rng)
        else:
            sample = sample.cleaned(np.isnan(columns.mean))
            columns = summarise_columns(sample.rows)
            candidates = self._candidates(columns.varies, rows.n_rows, column_sources)
            selection = self._search_and_prune(sample, columns, candidates, rng)
        self._store(selection, candidates)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.criterion == "ratio"
        return tags

    def _check_parameters(self) -> None:
        self._check_request()
        check_choice("target_type", self.target_type, ["auto", "classes", "number"])
        check_choice("criterion", self.criterion, ["ridge", "ratio"])
        check_choice("interactions", self.interactions, [True, False])
        check_whole("n_preselected", self.n_preselected, 1, also=[None])
        check_real("density_radius", self.density_radius, 0, above=True, also=[None])
        check_real("seed_radius", self.seed_radius, 0, also=[None])
        if self.density_radius and self.seed_radius and self.seed_radius >= self.density_radius:
            raise InputError("seed_radius must be below density_radius.")
        check_choice("validation", self.validation, ["classifier", "clustering"])

    def _search(
        self,
        table: StreamedRows,
        sample: Sample,
        stands_for: Array,
        candidates: Candidates,
        rng: np.random.Generator,
    ) -> Selection:
        rows, response, y = table.rows, table.response, sample.y
        scaled, weights = table.space.all_points(sample.rows), response.weights(y, len(y))
        near = HeldRows(
            Terms(scaled, rows.n_threads), weights * stands_for, response.values(scaled, y)
        )
        plan = Plan(candidates, ridge_for(self.ridge, len(y), candidates), self.interactions)
        if count := self._count(candidates):
            search = search_held(near, plan, count)
        else:
            search, plan = self._search_for_size(near, sample, plan, rng)
            count = len(search.picks.sources)
        if self._sample_size(rows, SAMPLE_ROWS) < rows.n_rows:
            plan = plan._replace(ridge=ridge_for(self.ridge, rows.n_rows, candidates))
            search = search_all(table, plan, search, count)
        return search.selection(count)

    def _search_for_size(
        self, near: HeldRows, sample: Sample, plan: Plan, rng: np.random.Generator
    ) -> tuple[Search, Plan]:
        most = self._most(plan.candidates)
        folds, judge = self._folds(sample, rng), self._judge(sample)
        if self.estimator is None and self.scoring is None:
            search, plan, self.validation_ = size_by_tests(near, plan, most, folds)
            return search, plan

        def score(columns: Array, fold: Fold) -> float:
            part = sample.rows.matrix[:, columns]
            return judge.score(part[fold[0]], part[fold[1]], fold)

        self.validation_ = size_by_model(near, plan, most, folds, score)
        return search_held(near, plan, self.validation_.smallest_good()), plan

    def _search_and_prune(
        self,
        sample: Sample,
        columns: ColumnSummary,
        candidates: Candidates,
        rng: np.random.Generator,
    ) -> Selection:
        count, length = self._count(candidates), self.n_preselected
        least = count or max(len(candidates.forced), 1)
        codes = quantile_classes(sample.y) if self.classes_ is None else sample.y
        table, judge = ClassTable(sample.rows, codes, columns, candidates), self._judge(sample)
        folds = [] if count and length else self._folds(sample, rng)
        if length is None:
            most = min(max(LENGTH_PER_PICK * least, 2 * self.max_features), candidates.count)
            length = validated_length(table, least, most, judge, folds)
        if not least <= length <= candidates.count:
            raise InputError(
                f"n_preselected={length} must be at least the {least} columns to select, and at "
                f"most the {candidates.count} usable columns."
            )
        pruner = Pruner(table, length, self.density_radius, self.seed_radius)
        self.preselected_ = pruner.preselected
        if count is None:
            by_classifier = self.validation == "classifier"
            self.validation_ = validated_counts(pruner, judge if by_classifier else None, folds)
            count = self.validation_.best()
        return pruner.keep(count)

    def _judge(self, sample: Sample) -> ModelJudge:
        has_classes = self.classes_ is not None
        labels = sample.y if self.classes_ is None else self.classes_[sample.y]
        return ModelJudge(self.estimator, self.scoring, labels, has_classes, sample.weights)

    def _folds(self, sample: Sample, rng: np.random.Generator) -> list[Fold]:
        return sample.folds(self.cv, self.classes_ is not None, rng)
