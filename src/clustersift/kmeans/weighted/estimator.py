"""`WeightedGlobalKMeans`."""

from typing import Self

import numpy as np

from clustersift.engine.arrays import MatrixLike, PerRow, Seed
from clustersift.engine.parameters import check_choice, check_real
from clustersift.engine.rows import Rows
from clustersift.kmeans.all_rows import Model
from clustersift.kmeans.coreset import Coreset
from clustersift.kmeans.estimator import KMeansEstimator
from clustersift.kmeans.search.path import N_CANDIDATES
from clustersift.kmeans.search.sample import draw_sample, stands_for_all
from clustersift.kmeans.search.settings import Found, Settings
from clustersift.kmeans.weighted.fit import (
    Weighting,
    refine_weights_on_all,
    search_then_weigh,
    search_with_weights,
)
from clustersift.kmeans.weighted.screening import screen_columns
from clustersift.kmeans.weighted.weights import WeightRule
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.scaling import Space, uniform_space


class WeightedGlobalKMeans(KMeansEstimator):
    """Global k-means in which each cluster learns which columns define it (CN102254020A).

    A column in which a cluster is tight counts for more there. By default units do not matter,
    and columns that show no sign of groups count for little. Time and memory are linear in the
    rows. `as_published()` gives the patent's procedure.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        With "auto", the best k up to `max_clusters`, or 1 if the rows form no groups.
    max_clusters : int, default=20
        The largest k that "auto" tries.
    init : array of shape (n_centres, n_columns) or None, default=None
        Centres to refine in place of a search, in the columns' own units. The search adds those
        that are missing from `n_clusters`.
    beta : float in (1, 20] or None, default=None
        The patent's exponent. Near 1, a cluster's tightest column takes all the weight. None is
        the mildest rule: weights in inverse proportion to variance.
    shrinkage : float in [0, 1], default=0.05
        How far a cluster's variances move toward the whole table's before they become weights.
        0 lets a column that is constant in a cluster take over; 1 gives all clusters one weighting.
    standardize : bool, default=True
        Divide each column by its standard deviation, leaving out wild cells. A column of two
        values becomes 0 and 1, and its weight does not follow its spread.
    screen : bool, default=True
        Damp the columns that neither depend on others nor have modes of their own.
    weighted_search : bool, default=False
        Place and refine every new cluster under the weights, as the patent does. Otherwise the
        weighted refinement starts from unweighted solutions.
    n_candidates : int or "all", default=32
        How many places are tried for each new centre. "all" tries every row, in quadratic time.
    max_iter : int, default=300
        The most Lloyd steps in a refinement.
    tol, atol : float, default=1e-4 and 0
        A refinement ends when the objective J changes by at most `atol + tol * J`.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None means all usable cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and equal sizes by their centres' values,
        first column first.
    cluster_centers_ : array of shape (n_clusters_, n_columns)
        In the columns' own units.
    feature_weights_ : array of shape (n_clusters_, n_columns)
        Each cluster's weights, which add up to 1.
    objective_ : float
        The sum of the rows' costs in their own clusters.
    n_clusters_ : int
    n_iter_ : int
    choice_ : ClusterChoice or None
        With "auto", the score of each k and whether there are groups at all.
    assigner_ : Assigner
        The plain arrays behind `predict`.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        max_clusters: int = 20,
        init: MatrixLike | None = None,
        beta: float | None = None,
        shrinkage: float = 0.05,
        standardize: bool = True,
        screen: bool = True,
        weighted_search: bool = False,
        n_candidates: int | str = N_CANDIDATES,
        max_iter: int = 300,
        tol: float = 1e-4,
        atol: float = 0.0,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.init = init
        self.beta = beta
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.screen = screen
        self.weighted_search = weighted_search
        self.n_candidates = n_candidates
        self.max_iter = max_iter
        self.tol = tol
        self.atol = atol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def as_published(cls, **overrides: object) -> Self:
        """Give the estimator set to the patent's procedure, whose search takes quadratic time."""
        published: dict[str, object] = {
            "beta": 1.8,
            "shrinkage": 0.0,
            "standardize": False,
            "screen": False,
            "weighted_search": True,
            "n_candidates": "all",
            "tol": 0.0,
            "atol": 1e-3,
        }
        return cls().set_params(**(published | overrides))

    def _search(
        self,
        rows: Rows,
        columns: ColumnSummary,
        weights: PerRow | None,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Found:
        check_real("beta", self.beta, 1, 20, above=True, also=[None])
        check_real("shrinkage", self.shrinkage, 0, 1)
        check_real("tol", self.tol, 0)
        check_real("atol", self.atol, 0)
        for name in ("standardize", "screen", "weighted_search"):
            check_choice(name, getattr(self, name), [True, False])

        scale = 1 / columns.units if self.standardize else None
        sample = draw_sample(rows, weights, settings, rng, scale)
        weighting = self._weighting(sample, columns, rng)
        self._rule = weighting.rule
        search = search_with_weights if self.weighted_search else search_then_weigh
        found = search(sample, weighting, settings, rows.n_threads, int(rng.integers(2**62)))
        is_exact = len(sample.indices) == rows.n_rows and not found.space.single
        if is_exact or stands_for_all(len(sample.indices), rows, settings):
            return found
        return refine_weights_on_all(rows, weights, found, weighting, self.max_iter)

    def _weighting(
        self, sample: Coreset, columns: ColumnSummary, rng: np.random.Generator
    ) -> Weighting:
        space = uniform_space(sample.points, columns)
        relevance, two_valued = np.ones(len(space.origin)), np.zeros(len(space.origin), bool)
        variance = np.maximum((columns.deviation * space.scale) ** 2, 1e-200)
        if (self.standardize or self.screen) and columns.varies.any():
            screen = screen_columns(sample, columns, rng)
            relevance = screen.relevance if self.screen else columns.varies.astype(np.float64)
            if self.standardize:
                space, variance = Space(space.origin, 1 / screen.unit), np.ones(len(variance))
                two_valued = screen.two_valued
        rule = WeightRule(self.beta, self.shrinkage, relevance, variance, two_valued)
        return Weighting(space, rule, self.tol, self.atol)

    def _publish(self, models: dict[int, Model]) -> None:
        assigner, self.objective_, _ = models[max(models)]
        assert assigner.metric is not None
        self.feature_weights_ = self._rule.feature_weights(
            assigner.in_public_order(assigner.metric)
        )
