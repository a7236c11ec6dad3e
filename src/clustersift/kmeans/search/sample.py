"""The rows that each stage of the search works on."""

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows
from clustersift.kmeans.coreset import Coreset, draw_coreset
from clustersift.kmeans.partition import Points
from clustersift.kmeans.search.settings import Settings
from clustersift.measures.scaling import Space

PATH_ROWS, PATH_ROWS_PER_CLUSTER = 2048, 48
SWAP_ROWS, SWAP_ROWS_PER_CLUSTER, SWAP_SHARE, MOST_SWAP_ROWS = 16384, 256, 8, 2**17


def draw_sample(
    rows: Rows,
    weights: PerRow | None,
    settings: Settings,
    rng: np.random.Generator,
    scale: Array | None = None,
    unit_length: bool = False,
) -> Coreset:
    """Draw the rows that the search works on. None has a weight of 0."""
    size = _sample_size(rows, settings)
    if isinstance(rows, LocalRows) and rows.in_memory and rows.n_rows <= size:
        held = np.ones(rows.n_rows) if weights is None else np.asarray(weights)
        sample = Coreset(np.arange(rows.n_rows), rows.block(slice(0, rows.n_rows)), held)
    else:
        sample = draw_coreset(rows, size, rng, weights, scale, unit_length)
    # A row of zeros has no direction, so it pulls on no centre.
    if unit_length and (has_length := (sample.points != 0).sum(axis=1) > 0).any():
        sample = sample._replace(weights=sample.weights * has_length)
    if sample.weights.all() or not sample.weights.any():
        return sample
    return Coreset(*(values[sample.weights > 0] for values in sample))


def points_of(sample: Coreset, space: Space, n_threads: int = 1) -> Points:
    """Give a sample in working coordinates."""
    if space.unit_length:  # block by block, or there would be two copies
        return Points(space.all_points(LocalRows(sample.points)), sample.weights, n_threads)
    return Points(space.points(sample.points), sample.weights, n_threads)


def path_rows(sample: Coreset, n_clusters: int) -> int:
    """A mean of few rows in many columns is mostly noise, so wide tables need more rows."""
    return max(PATH_ROWS, PATH_ROWS_PER_CLUSTER * n_clusters, sample.points.shape[1] // 2)


def stands_for_all(n_sampled: int, rows: Rows, settings: Settings) -> bool:
    """Among many clusters, tell whether passes over all rows would cost far more than they gain."""
    enough = min(rows.n_rows, SWAP_ROWS_PER_CLUSTER * settings.most_clusters)
    return settings.in_batches and n_sampled >= enough


def _sample_size(rows: Rows, settings: Settings) -> int:
    if settings.n_candidates == "all" and not rows.is_lazy:
        return rows.n_rows
    k = settings.most_clusters
    if settings.in_batches and rows.in_memory:
        # A sample is a copy, so one of more than half the rows would take more memory than all.
        wanted = SWAP_ROWS_PER_CLUSTER * k
        return wanted if 2 * wanted < rows.n_rows else rows.n_rows
    wanted = max(SWAP_ROWS, min(rows.n_rows // SWAP_SHARE, MOST_SWAP_ROWS))
    wanted = max(wanted, SWAP_ROWS_PER_CLUSTER * k)
    return affordable_rows(wanted, rows.row_length, max(PATH_ROWS, 32 * k))
