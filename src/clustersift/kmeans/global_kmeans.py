"""`GlobalKMeans`."""

import numpy as np

from clustersift.engine.arrays import MatrixLike, PerRow, Seed
from clustersift.engine.parameters import check_choice, check_real, check_whole
from clustersift.engine.rows import Rows
from clustersift.kmeans.all_rows import Model
from clustersift.kmeans.estimator import KMeansEstimator
from clustersift.kmeans.search.closing import refine_on_all
from clustersift.kmeans.search.fit import choose_k, search_sample
from clustersift.kmeans.search.path import N_CANDIDATES
from clustersift.kmeans.search.sample import draw_sample
from clustersift.kmeans.search.settings import Found, Settings
from clustersift.measures.moments import ColumnSummary
from clustersift.measures.scaling import Space, uniform_space


class GlobalKMeans(KMeansEstimator):
    """K-means that adds centres where they help most, and so needs no `n_init`.

    It can replace scikit-learn's `KMeans`, and like it does no scaling of its own. One fit also
    holds the solution for every smaller k. Time and memory are linear in the rows and columns.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        With "auto", the best k up to `max_clusters`, or 1 if the rows form no groups.
    max_clusters : int, default=20
        The largest k that "auto" tries.
    metric : "euclidean" or "cosine", default="euclidean"
        With "cosine" only a row's direction counts. The centres have length 1, and `transform`,
        `inertia_` and `score` use the cosine distance.
    init : array of shape (n_centres, n_columns) or None, default=None
        Centres to refine in place of a search, such as last month's. The search adds those that
        are missing from `n_clusters`, and replaces those that win no row.
    n_candidates : int or "all", default=32
        How many places are tried for each new centre. "all" tries every row, in quadratic time.
    n_gambles : int or "auto", default="auto"
        How many random swaps of centres follow the likeliest ones. More can lower the squared
        error a little. "auto" tries dozens on a small table and two on a large one. Up to 9
        clusters, a few random restarts follow. 0 turns both off; beyond 128 there are neither.
    max_iter : int, default=300
        The most Lloyd steps in the closing refinement.
    tol : float or "auto", default="auto"
        That refinement ends when a step lowers the squared error by this share or less. "auto" is
        1e-6 up to 128 clusters, and 1e-3 beyond.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None means all usable cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and equal sizes by their centres' values,
        first column first.
    cluster_centers_ : array of shape (n_clusters_, n_columns)
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    inertia_path_ : array
        Entry k - 1 is the inertia of `at(k)`, or NaN where the rows were not labelled.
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
        metric: str = "euclidean",
        init: MatrixLike | None = None,
        n_candidates: int | str = N_CANDIDATES,
        n_gambles: int | str = "auto",
        max_iter: int = 300,
        tol: float | str = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.metric = metric
        self.init = init
        self.n_candidates = n_candidates
        self.n_gambles = n_gambles
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _search(
        self,
        rows: Rows,
        columns: ColumnSummary,
        weights: PerRow | None,
        settings: Settings,
        rng: np.random.Generator,
    ) -> Found:
        check_whole("n_gambles", self.n_gambles, 0, also=["auto"])
        check_real("tol", self.tol, 0, also=["auto"])
        check_choice("metric", self.metric, ["euclidean", "cosine"])
        sample = draw_sample(rows, weights, settings, rng, unit_length=self.metric == "cosine")
        if self.metric == "cosine":
            # Between unit vectors, the cosine distance is half the squared distance.
            ones = np.ones(rows.n_columns)
            space = Space(0 * ones, ones, unit=0.5**0.5, unit_length=True)
        else:
            space = uniform_space(sample.points, columns)
        seed = int(rng.integers(2**62))
        choice, n_clusters = choose_k(sample, space, settings, rows.n_threads, seed)
        settings = settings._replace(n_clusters=n_clusters, n_random_swaps=self.n_gambles)
        searched = search_sample(sample, space, settings, rows.n_threads, seed)
        return refine_on_all(rows, weights, searched, settings)._replace(choice=choice)

    def _publish(self, models: dict[int, Model]) -> None:
        self.inertia_path_ = np.full(max(models), np.nan)
        self.inertia_path_[np.array(list(models)) - 1] = [model.cost for model in models.values()]
        self.inertia_ = models[max(models)].cost
