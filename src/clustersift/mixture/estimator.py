"""`GlobalMixture`."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from clustersift.engine.arrays import MatrixLike, Names, PerRow, Seed
from clustersift.engine.inputs import as_rows, column_names, new_rows
from clustersift.engine.parameters import check_choice, check_real, check_whole, generator
from clustersift.engine.rows import Rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import row_weights
from clustersift.errors import InputError
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.clusterer import Clusterer, numbered_by_size
from clustersift.measures.separation import has_groups
from clustersift.mixture.assigner import on_all_rows
from clustersift.mixture.frames import level_counts, preparer_for
from clustersift.mixture.search import MOST_AXES, MixtureSample

SAMPLE_ROWS, ROWS_PER_CLUSTER = 3000, 100
BREADTHS = (1, MOST_AXES)
TESTED_PARTITIONS = 5


class GlobalMixture(Clusterer):
    """A full model of each cluster: covariances for numbers, and frequencies for categories.

    Global k-means gives the starts, so there are no random restarts. A missing cell is left out of
    the likelihood and is never filled. The search runs on a sample, and a pass over all rows
    finishes it. A pass costs rows x clusters x the square of at most 20 coordinates.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        With "auto", the best k up to `max_clusters`, or 1 if the rows form no groups.
    max_clusters : int, default=20
        The largest k that "auto" tries.
    categorical : sequence of int or None, default=None
        The places of columns whose numbers are codes 0, 1, 2, ... of categories. In a frame,
        columns of text or categories need no mention.
    robust : bool, default=True
        Guard the model: shorten long tails, draw each covariance toward the pooled one, give ties
        a width, keep columns without groups from steering, and use 20 principal components of
        more numbers than that. False gives the textbook's model, of at most 200 numbers.
    max_iter : int, default=100
        The most steps of EM after the search.
    n_passes : int, default=1
        The most steps of EM over all rows, where the search had only a sample of them.
    tol : float, default=2e-4
        EM stops when a step gains less than this, in nats for each row.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None means all usable cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        Each row's likeliest cluster, numbered from 0 by falling size. Lazy for Dask input.
    n_clusters_ : int
    weights_ : array of shape (n_clusters_,)
        Each cluster's share.
    cluster_centers_ : array of shape (n_clusters_, n_columns)
        Each cluster's middle in the columns' own units, and NaN for a category.
    steering_ : array of bool, shape (n_columns,)
        The columns in which the clusters may differ.
    n_iter_ : int
    choice_ : ClusterChoice or None
        With "auto", the score of each k and whether there are groups at all.
    assigner_ : MixtureAssigner
        The plain arrays behind `predict`. `assigner_.mixture` has the means, covariances and
        frequencies, in the coordinates of `assigner_.space`.
    preparer_ : TablePreparer or None
        What coded a frame of mixed columns. The attributes above count the columns that it uses.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        max_clusters: int = 20,
        categorical: Sequence[int] | None = None,
        robust: bool = True,
        max_iter: int = 100,
        n_passes: int = 1,
        tol: float = 2e-4,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.categorical = categorical
        self.robust = robust
        self.max_iter = max_iter
        self.n_passes = n_passes
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None) -> Self:
        """Cluster the rows of X: an array, a mixed frame, a memory map or a Dask collection."""
        check_choice("robust", self.robust, [True, False])
        check_whole("n_passes", self.n_passes, 0)
        check_real("tol", self.tol, 0)
        rng = generator(self.random_state)
        self.preparer_ = preparer_for(X, self.categorical, self.n_jobs)
        coded = X if self.preparer_ is None else self.preparer_.transform(X)
        rows, _ = self._training_rows(coded, allow_nan=True)
        if rows.is_sparse:
            raise InputError(
                "GlobalMixture takes no sparse matrix. Make it dense, or use cluster_table."
            )
        categorical = self.categorical
        if self.preparer_ is not None:
            categorical = self.preparer_.recipe_.categorical.tolist()
            self.feature_names_in_ = np.array([c.name for c in self.preparer_.columns_], object)
            self.n_features_in_ = len(self.feature_names_in_)
        weights = row_weights(sample_weight, rows)
        most = self.max_clusters if isinstance(self.n_clusters, str) else self.n_clusters
        size, n_levels = max(SAMPLE_ROWS, ROWS_PER_CLUSTER * most), level_counts(rows, categorical)
        sample = MixtureSample(rows, weights, n_levels, size, rng, self.robust)

        self._search: tuple[MixtureSample, Rows, PerRow | None] | None = sample, rows, weights
        self.choice_ = _choose(sample, most) if self.n_clusters == "auto" else None
        self._fit_at(most if self.choice_ is None else self.choice_.n_clusters)
        self._warn_of_shortfall(f"there are only {self.n_clusters_} distinct rows to the model")
        return self

    def at(self, n_clusters: int) -> Self:
        """Give the model for another k, from the sample and the starts that this fit has made.

        It labels the training rows, which must not have changed. A pickle does not keep them.
        """
        check_is_fitted(self)
        check_whole("n_clusters", n_clusters, 1)
        other = copy.copy(self)
        other.n_clusters, other.choice_, other._search = n_clusters, None, self._search
        with serial_blas():
            other._fit_at(n_clusters)
        return other

    def predict(self, X: MatrixLike) -> PerRow:
        """Give each row's likeliest cluster. The result is lazy if X is."""
        rows, names = self._new_rows(X)
        return self.assigner_.predict(rows, names)

    def predict_proba(self, X: MatrixLike) -> PerRow:
        """Give each row's probability of each cluster."""
        rows, names = self._new_rows(X)
        return self.assigner_.memberships(rows, names)

    def transform(self, X: MatrixLike) -> PerRow:
        """As `predict_proba`, for a pipeline."""
        return self.predict_proba(X)

    def score_samples(self, X: MatrixLike) -> PerRow:
        """Give the log-likelihood of each row's known cells, in the columns' own units."""
        rows, names = self._new_rows(X)
        return self.assigner_.log_likelihoods(rows, names)

    def score(
        self, X: MatrixLike, y: object = None, sample_weight: MatrixLike | None = None
    ) -> float:
        """Give the rows' mean log-likelihood."""
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(np.asarray(self.score_samples(X)), weights=weights))

    def bic(self, X: MatrixLike) -> float:
        """Give the Bayesian information criterion. Lower is better."""
        logs, space = np.asarray(self.score_samples(X)), self.assigner_.space
        n_parameters = self.n_clusters_ * space.n_parameters - 1 + space.n_shared_parameters
        return float(n_parameters * np.log(len(logs)) - 2 * logs.sum())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, object]:
        state = super().__getstate__()
        return state | {"_search": None} if "_search" in state else state

    def _new_rows(self, X: MatrixLike) -> tuple[Rows, Names]:
        check_is_fitted(self)
        if self.preparer_ is None:
            return new_rows(self, X), column_names(self)
        return as_rows(self.preparer_.transform(X), self.n_jobs), self.preparer_.recipe_.names

    def _fit_at(self, n_clusters: int) -> None:
        if self._search is None:
            raise InputError("A pickled model holds no training rows. Fit it again to use `at`.")
        sample, rows, weights = self._search
        far = sample.far_groups(n_clusters, strays=True)
        count = n_clusters - len(far)
        is_suspect = sample.may_halve_a_group(sample.rough_fit(count, MOST_AXES))
        others = [sample.pruned_fit(count)] if is_suspect else []
        fit = sample.best_fit(count, BREADTHS, others, tol=self.tol, max_iter=self.max_iter)
        draft, self.n_iter_ = on_all_rows(sample, fit, far, rows, weights, self.tol, self.n_passes)
        self.assigner_, self.labels_, _ = numbered_by_size(draft, rows, weights)
        mixture, space = self.assigner_.mixture, self.assigner_.space
        order = np.argsort(self.assigner_.numbers)
        self.weights_ = mixture.shares[order]
        self.cluster_centers_ = space.restore(mixture.means[order])
        self.n_clusters_ = self._n_features_out = len(order)
        steering = np.r_[space.numbers.columns, space.categories.columns]
        self.steering_ = np.isin(np.arange(rows.n_columns), steering)


def _choose(sample: MixtureSample, most: int) -> ClusterChoice:
    """Take the k of most evidence, if the rows show groups at all."""
    n_far = min(len(sample.far.groups), most - 1)
    path = sample.path(most + 1 - n_far, lambda k: sample.best_fit(k, BREADTHS).mixture)
    likeliest = max(path.values(), key=lambda level: level.evidence)
    partitions = [level.labels for level in (likeliest, *path.values())][:TESTED_PARTITIONS]
    is_split = has_groups(sample.table, sample.weights, partitions, np.random.default_rng(0))
    if n_far and not is_split:
        path = {1: path[1]}
    scores = {k + n_far: level.evidence for k, level in path.items() if k + n_far > 1}
    return ClusterChoice.of(scores, most, is_split or n_far > 0)
