"""Embed the rows by default: landmarks, a self-tuned neighbour kernel, and its eigenvectors."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from clustersift.engine.arrays import Array, label_means, unit_rows
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows
from clustersift.errors import InputError
from clustersift.kernel.assigner import embed_rows
from clustersift.kernel.fitting import Embedded, KernelSettings
from clustersift.kernel.graph.choosing import choose_count
from clustersift.kernel.graph.interpolation import Interpolation
from clustersift.kernel.graph.links import Neighbourhoods
from clustersift.kernel.graph.tuning import WidthTrials
from clustersift.kernel.landmarks import Landmarks
from clustersift.kmeans.choice import ClusterChoice
from clustersift.kmeans.coreset import draw_coreset
from clustersift.measures.neighbours import MAX_TREE_COLUMNS, NeighbourIndex
from clustersift.measures.scaling import directions, middle
from clustersift.measures.wild import wild_square

NARROW_LANDMARKS, WIDE_LANDMARKS = 8000, 4000
FEWEST_LANDMARKS = 1000
MAX_CLUSTERS = 500
FORCED_RATIO = 0.25  # above this, the last cluster may be a cut through a group


class Placed(NamedTuple):
    """The landmarks' places in the embedding, their cells, and how the places were found."""

    places: Array
    cells: Array
    description: str
    gap_ratio: float


def embed_by_neighbours(rows: Rows, settings: KernelSettings, rng: np.random.Generator) -> Embedded:
    """Embed landmarks with the width that suits them best, and all other rows through those."""
    if min(settings.most_clusters, rows.n_rows) > MAX_CLUSTERS:
        raise InputError(
            f"The neighbour kernel finds at most {MAX_CLUSTERS} clusters; "
            f"got {settings.most_clusters}. Ask for fewer, or use GlobalKMeans."
        )
    landmarks, numbers, weights = _draw_landmarks(rows, settings, rng)
    copies, is_whole = np.bincount(numbers), len(numbers) == rows.n_rows
    n_clusters = min(settings.most_clusters, len(landmarks))
    choice = ClusterChoice(1, False, (), (), False) if settings.n_clusters == "auto" else None
    if n_clusters > 1:
        near = Neighbourhoods(landmarks, np.bincount(numbers, weights), rows.n_threads)
        if choice:
            choice = choose_count(near, numbers, weights, n_clusters, rows.n_threads)
            n_clusters = choice.n_clusters
    seen = "" if is_whole else " among the landmarks"
    if n_clusters == 1:
        embedder = Interpolation(landmarks.keeping(np.arange(1)), np.ones((1, 1), np.float32))
        embedding, one = embed_rows(rows, embedder), np.ones((1, 1))
        return Embedded(embedder, embedding, one, one[0], 1, choice, "no kernel", seen)

    places, cells, description, gap_ratio = _place(
        near, copies, n_clusters, settings.n_components, rows.n_threads
    )
    embedder = Interpolation(landmarks, places.astype(np.float32))
    if is_whole and not rows.is_lazy:
        embedding = embedder.places[numbers]
    else:
        embedding = embed_rows(rows, embedder)
    description += "" if is_whole else f", among {len(landmarks):,} landmark rows"
    points, sizes = label_means(places, cells), np.bincount(cells, copies)
    return Embedded(
        embedder, embedding, points, sizes, n_clusters, choice, description, seen, gap_ratio
    )


def _draw_landmarks(
    rows: Rows, settings: KernelSettings, rng: np.random.Generator
) -> tuple[Landmarks, Array, Array]:
    """Give the distinct rows of a sample, and each drawn row's landmark and weight."""
    usual = NARROW_LANDMARKS if rows.n_columns <= MAX_TREE_COLUMNS else WIDE_LANDMARKS
    if not rows.is_sparse:
        # Landmarks are float64 and are copied once, so half the rows cost twice a float32 table.
        usual = affordable_rows(usual, rows.n_columns, min(FEWEST_LANDMARKS, rows.n_rows // 2))
    _, points, weights = draw_coreset(rows, settings.landmark_count(rows.n_rows, usual), rng)
    is_cosine = settings.metric == "cosine"
    drawn = replace(
        Landmarks.of(directions(points) if is_cosine else points), unit_length=is_cosine
    )
    del points  # a wide sample is large, and need not be held three times
    return *drawn.distinct(), weights


def _place(
    near: Neighbourhoods, copies: Array, n_clusters: int, n_components: int | None, n_threads: int
) -> Placed:
    """Embed the landmarks. Wild rows get a cluster only if the other rows have one to spare."""
    trials = WidthTrials(near, copies, n_clusters, max(n_clusters, n_components or 0), n_threads)
    best = trials.best(n_clusters)
    if n_components:  # past the first eigenvector, which is constant
        vectors = best.spectrum.embedding(min(n_components + 1, best.spectrum.vectors.shape[1]))
        return Placed(
            unit_rows(vectors[:, 1:]), best.spectrum.cells, str(best.width), best.gap_ratio
        )
    if n_clusters > 2 and best.gap_ratio > FORCED_RATIO and (wild := _wild(near.landmarks)).any():
        gap_ratio, width, spectrum = trials.best(n_clusters - 1)
        tame_clusters = np.unique(spectrum.rough_labels(n_clusters - 1)[~wild])
        if gap_ratio < best.gap_ratio / 2 and len(tame_clusters) == n_clusters - 1:
            places = np.c_[spectrum.embedding(n_clusters - 1) * ~wild[:, None], wild]
            cells = np.unique(np.where(wild, -1, spectrum.cells), return_inverse=True)[1]
            return Placed(places, cells, str(width), gap_ratio)
    return Placed(
        best.spectrum.embedding(n_clusters), best.spectrum.cells, str(best.width), best.gap_ratio
    )


def _wild(landmarks: Landmarks) -> Array:
    """Mark the landmarks that are far beyond the bulk of the table."""
    squares = NeighbourIndex(middle(landmarks.points)[None]).squares(landmarks.points)[:, 0]
    return squares > wild_square(squares)
