"""Embed the rows as the patent does: a dense kernel, and its principal components."""

import numpy as np

from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.errors import InputError
from clustersift.kernel.assigner import embed_rows
from clustersift.kernel.fitting import Embedded, KernelSettings
from clustersift.kernel.graph.fit import embed_by_neighbours
from clustersift.kernel.landmarks import Landmarks
from clustersift.kernel.pca.kernels import ORIGIN_FREE, Formula, Precomputed
from clustersift.kernel.pca.projection import Projection, kernel_pca

MAX_EXACT_ROWS = 5000
N_LANDMARKS = 2000  # above that
MAX_DENSE_ROWS = 10_000  # a kernel matrix of 0.8 GB


def embed_as_published(rows: Rows, settings: KernelSettings, rng: np.random.Generator) -> Embedded:
    """Project the rows on the kernel's components, or leave them as they are without a kernel.

    The patent does not choose k, so "auto" leaves that to the neighbour kernel.
    """
    choice = None
    if settings.n_clusters == "auto":
        if settings.kernel == "precomputed":
            raise InputError("With a precomputed kernel, n_clusters must be a number.")
        choice = embed_by_neighbours(rows, settings, rng).choice
        settings = settings._replace(n_clusters=choice.n_clusters if choice else 1)
    if settings.kernel is None:
        if rows.is_sparse:
            raise InputError('kernel=None would make sparse rows dense. Use kernel="linear".')
        projection, description = None, "no kernel"
        seen = ""
    else:
        projection = _projection(rows, settings, rng)
        description = _describe(projection, settings, rows.n_rows)
        seen = f" as the {projection.kernel} sees them"
    embedding = embed_rows(rows, projection)
    fewest = max(MAX_EXACT_ROWS, settings.most_clusters)
    most = affordable_rows(rows.n_rows, 4 * embedding.shape[1], fewest)
    points = as_rows(embedding).take(uniform_rows(rows.n_rows, most, rng))
    weights = np.full(len(points), rows.n_rows / len(points))
    return Embedded(
        projection, embedding, points, weights, settings.most_clusters, choice, description, seen
    )


def _projection(rows: Rows, settings: KernelSettings, rng: np.random.Generator) -> Projection:
    if settings.kernel == "precomputed" and rows.n_rows != rows.n_columns:
        raise InputError(
            f"A precomputed kernel must be square; got shape {(rows.n_rows, rows.n_columns)}."
        )
    usual = rows.n_rows if rows.n_rows <= MAX_EXACT_ROWS else N_LANDMARKS
    count = settings.landmark_count(rows.n_rows, usual)
    if count > MAX_DENSE_ROWS:
        raise InputError(
            f"A dense kernel on {count:,} rows needs {8 * count**2 / 1e9:,.1f} GB, and the limit "
            f'is {MAX_DENSE_ROWS:,} rows. Use n_landmarks="auto", or kernel="neighbours".'
        )
    chosen = uniform_rows(rows.n_rows, count, rng)
    points = rows.take(chosen)
    kernel: Formula | Precomputed
    if settings.kernel == "precomputed":
        kernel = Precomputed(rows.n_columns, chosen)
    else:
        landmarks = Landmarks.of(points, centred=settings.kernel in ORIGIN_FREE, scaled=False)
        gamma = float(settings.gamma or 1 / rows.n_columns)
        function = settings.kernel if callable(settings.kernel) else None
        name = getattr(function, "__name__", "function") if function else str(settings.kernel)
        degree, coef0 = int(settings.degree), float(settings.coef0)
        kernel = Formula(name, gamma, degree, coef0, landmarks, function)
    n_components = settings.n_components or settings.most_clusters
    landmark_rows = LocalRows(points, rows.n_threads)
    return kernel_pca(landmark_rows, kernel, n_components, settings.components, settings.rescale)


def _describe(projection: Projection, settings: KernelSettings, n_rows: int) -> str:
    plural = "s" if projection.width > 1 else ""
    words = f"{projection.kernel}; {projection.width} {settings.components} component{plural}"
    count = len(projection.kernel)
    return words if count == n_rows else f"{words}; {count:,} landmark rows"
