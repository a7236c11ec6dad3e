"""`KernelSwarmClustering`."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from clustersift.engine.arrays import MatrixLike, PerRow, Seed
from clustersift.engine.inputs import column_names, new_rows
from clustersift.engine.parameters import check_choice, check_real, check_whole, generator
from clustersift.engine.threads import serial_blas
from clustersift.errors import InputError
from clustersift.kernel.fitting import KernelChoice, KernelSettings, find_centres, label_rows
from clustersift.kernel.graph.fit import embed_by_neighbours
from clustersift.kernel.pca.fit import embed_as_published
from clustersift.kernel.pca.kernels import FORMULAS
from clustersift.kmeans.clusterer import Clusterer


class KernelSwarmClustering(Clusterer):
    """Clusters of any shape: embed the rows with a kernel, then let a particle swarm find centres.

    The default needs no tuning. It links each row to its neighbours, tries several widths of that
    kernel, and keeps the one at which the clusters stand out most. It scales the table as a whole,
    so standardise columns that have different units. Large tables are embedded through a sample of
    landmark rows, and time and memory are then linear in the rows.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        With "auto", the best k up to `max_clusters`, or 1 if the rows form no groups.
    max_clusters : int, default=20
        The largest k that "auto" tries.
    kernel : str, callable or None, default="neighbours"
        "neighbours" tunes itself. "rbf", "poly", "sigmoid", "linear", "precomputed" or a function
        of two matrices, such as `sklearn.metrics.pairwise.laplacian_kernel`, give the patent's
        kernel PCA. None clusters the rows as they are.
    metric : "euclidean" or "cosine", default="euclidean"
        With "cosine", the neighbour kernel compares rows by direction alone.
    gamma, degree, coef0 : default=None, 3, 1.0
        As in scikit-learn's `KernelPCA`. A gamma of None is one over the number of columns.
    n_components : int or None, default=None
        How many components the embedding keeps. None means `n_clusters`.
    components : "largest" or "smallest", default="largest"
        The end of the non-zero eigenvalues from which kernel PCA keeps them.
    rescale : bool, default=True
        Whether kernel PCA scales each component to unit variance.
    n_landmarks : int, "auto" or None, default="auto"
        How many rows the kernel is built on. None means all of them.
    optimizer : "swarm" or "kmeans", default="swarm"
    init : "global" or "random", default="global"
        Start from global k-means, or from random rows.
    n_particles : int, default=30
    max_iter : int, default=100
        The most steps of the optimizer.
    patience : int or None, default=10
        The swarm stops after this many steps without progress. None lets it run to `max_iter`.
    inertia : float, default=0.72
        The share of its velocity that a particle keeps.
    max_velocity : float, default=0.2
        The longest step along a component, as a share of that component's range.
    random_state : int, Generator, RandomState or None, default=0
    n_jobs : int or None, default=None
        Threads; None means all usable cores. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and equal sizes by their centres.
    embedding_ : array of shape (n_rows, n_components)
        The training rows as `transform` gives them. It and `labels_` are lazy for Dask input.
    embedding_centers_ : array of shape (n_clusters_, n_components)
    n_clusters_ : int
    kernel_description_ : str
        The kernel and width that were used, in plain words.
    gap_ratio_ : float
        Near 0 where the neighbour graph falls cleanly into the clusters. NaN for other kernels.
    fitness_history_ : array
        The best sum of distances at the swarm's start and after each of its `n_iter_` steps.
    choice_ : ClusterChoice or None
        With "auto", the score of each k and whether there are groups at all.
    assigner_ : KernelAssigner
        The plain arrays behind `predict`. They include the landmarks, which are training rows.
    """

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        max_clusters: int = 20,
        kernel: KernelChoice = "neighbours",
        metric: str = "euclidean",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int | None = None,
        components: str = "largest",
        rescale: bool = True,
        n_landmarks: int | str | None = "auto",
        optimizer: str = "swarm",
        init: str = "global",
        n_particles: int = 30,
        max_iter: int = 100,
        patience: int | None = 10,
        inertia: float = 0.72,
        max_velocity: float = 0.2,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.kernel = kernel
        self.metric = metric
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.components = components
        self.rescale = rescale
        self.n_landmarks = n_landmarks
        self.optimizer = optimizer
        self.init = init
        self.n_particles = n_particles
        self.max_iter = max_iter
        self.patience = patience
        self.inertia = inertia
        self.max_velocity = max_velocity
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def as_published(cls, **overrides: Any) -> Self:
        """Give the patent's procedure: an RBF kernel, and a swarm that starts on random rows."""
        published: dict[str, Any] = {"kernel": "rbf", "init": "random", "patience": None}
        return cls(**published | overrides)

    @serial_blas()
    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Cluster the rows of X: an array, frame, sparse matrix, memory map or Dask collection."""
        settings = self._checked_settings()
        rng = generator(self.random_state)
        rows, _ = self._training_rows(X)

        embed = embed_by_neighbours if self.kernel == "neighbours" else embed_as_published
        embedded = embed(rows, settings, rng)
        centres, history = find_centres(embedded, settings, rng, rows.n_threads)
        self.assigner_, self.labels_ = label_rows(embedded, centres, rows.n_threads)

        self.embedding_, self.choice_ = embedded.embedding, embedded.choice
        self.embedding_centers_ = self.assigner_.centres[np.argsort(self.assigner_.numbers)]
        self.n_clusters_, self._n_features_out = self.embedding_centers_.shape
        self.kernel_description_, self.gap_ratio_ = embedded.description, embedded.gap_ratio
        self.fitness_history_, self.n_iter_ = history, max(len(history) - 1, 1)
        self._warn_of_shortfall(f"there are only {self.n_clusters_} distinct rows{embedded.seen}")
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> PerRow:
        """Fit, and give `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: MatrixLike) -> PerRow:
        """Give each row's place in the embedding. The result is lazy if X is."""
        rows = new_rows(self, X)
        return self.assigner_.transform(rows, column_names(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel is not None
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = [
            "float32" if self.kernel == "neighbours" else "float64"
        ]
        return tags

    def _checked_settings(self) -> KernelSettings:
        if not callable(self.kernel):
            kernels = ["neighbours", *FORMULAS, "precomputed", None]
            check_choice("kernel", self.kernel, kernels, "a function of two matrices")
        check_real("gamma", self.gamma, 0, above=True, also=[None])
        check_whole("degree", self.degree, 1)
        check_real("coef0", self.coef0)
        check_whole("n_components", self.n_components, 1, also=[None])
        check_choice("components", self.components, ["largest", "smallest"])
        check_choice("rescale", self.rescale, [True, False])
        check_whole("n_landmarks", self.n_landmarks, 2, also=["auto", None])
        check_choice("optimizer", self.optimizer, ["swarm", "kmeans"])
        check_choice("init", self.init, ["global", "random"])
        check_whole("n_particles", self.n_particles, 1)
        check_whole("patience", self.patience, 1, also=[None])
        check_real("inertia", self.inertia, 0)
        check_real("max_velocity", self.max_velocity, 0, above=True)
        check_choice("metric", self.metric, ["euclidean", "cosine"])
        if self.kernel != "neighbours" and self.metric == "cosine":
            raise InputError("metric='cosine' serves the neighbour kernel alone.")
        if self.kernel == "neighbours" and self.gamma is not None:
            raise InputError(
                "The neighbour kernel tunes its own width, and cannot use gamma. "
                "Leave that out, or give a kernel such as kernel='rbf'."
            )
        return KernelSettings(*(getattr(self, name) for name in KernelSettings._fields))
