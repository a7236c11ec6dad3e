"""Embed the rows by default: landmarks, a self-tuned neighbour kernel, and its eigenvectors."""

import numpy as np

from clustersift.engine.rows import Rows
from clustersift.kernel.assigner import embed_rows
from clustersift.kernel.cells import cell_means
from clustersift.kernel.graph import Neighbourhoods
from clustersift.kernel.fitting import Embedded, Settings
from clustersift.kernel.interpolation import Interpolation
from clustersift.kernel.landmarks import Landmarks
from clustersift.kernel.tuning import Trials
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.sampling import covering_sample

N_LANDMARKS = 10_000


def embed_by_neighbours(rows: Rows, settings: Settings, rng: np.random.Generator) -> Embedded:
    """Embed landmarks with the width that suits them best, and all other rows through those."""
    sample = covering_sample(rows, settings.landmark_count(rows.n_rows, N_LANDMARKS), rng)
    landmarks, numbers = Landmarks.of(sample.points).distinct()
    masses = np.bincount(numbers, sample.weights)
    k, choice = min(settings.most_clusters, len(landmarks)), None
    if settings.n_clusters == "auto":
        k = min(k, len(landmarks) - 1)
        choice = ClusterChoice(1, False, (), (), False)
    if len(landmarks) == k or k < 2:
        places = np.eye(len(landmarks)) if k > 1 else np.ones((len(landmarks), 1))
        points, weights, description, k = places, masses, "no kernel was needed", max(k, 1)
    else:
        trials = Trials(
            Neighbourhoods(landmarks, masses, rows.n_threads),
            np.bincount(numbers),
            k,
            k,
            rows.n_threads,
        )
        if choice:
            sizes = tuple(range(2, k + 1))
            scores = tuple(-float(np.log(trials.best(size).blur)) for size in sizes)
            best = sizes[int(np.argmax(scores))]
            choice = ClusterChoice(best, max(scores) > 2, sizes, scores, best == k)
            k = choice.n_clusters
        trial = trials.best(k)
        places, description = trial.spectrum.embedding(k), str(trial.width)
        points, weights = (
            cell_means(places, trial.spectrum.cells),
            np.bincount(trial.spectrum.cells).astype(float),
        )
    embedder = Interpolation(landmarks, places.astype(np.float32))
    shortfall = f"there are only {len(landmarks)} distinct rows."
    embedding = embed_rows(rows, embedder)
    return Embedded(embedder, embedding, points, weights, k, choice, description, shortfall)
