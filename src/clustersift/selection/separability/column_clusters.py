"""The k-means on columns of patent CN106022385A: weighted distance and seeding by density."""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from clustersift.engine.arrays import Array, Block, dense
from clustersift.engine.rows import Rows
from clustersift.kmeans.lloyd import refine
from clustersift.kmeans.partition import Clusters, Partition, Points
from clustersift.measures.scaling import Space

DENSITY_QUANTILE, SEED_QUANTILE = 0.5, 0.25
MAX_STEPS = 300


def column_points(rows: Rows, columns: list[int], space: Space) -> Array:
    """Give each column a point with few coordinates that keeps the patent's weighted distances."""
    gram, total = rows.summarise(_weighted_gram, columns, space)
    squares, axes = np.linalg.eigh(gram / max(total, 1e-300))
    return np.ascontiguousarray(axes * np.sqrt(squares * (squares > 1e-13 * squares[-1])))


def cluster_columns(
    points: Array, count: int, density_radius: float | None, seed_radius: float | None
) -> Array:
    """Give each column's cluster."""
    if count == len(points):
        return np.arange(count)
    distances = pdist(points)
    if density_radius is None:
        density_radius = float(np.quantile(distances, DENSITY_QUANTILE))
    if seed_radius is None:
        seed_radius = min(float(np.quantile(distances, SEED_QUANTILE)), density_radius)
    seeds = _dense_seeds(squareform(distances), count, density_radius, seed_radius)
    partition = Partition(Points(points), points[seeds])
    refine(partition, _plain_step, MAX_STEPS)
    partition.assign()
    return partition.labels


def _weighted_gram(block: Block, columns: list[int], space: Space) -> tuple[Array, float]:
    values = space.points(dense(block[:, columns]))
    values = values - values.mean(axis=1, keepdims=True)
    deviations = values.std(axis=1)
    return values.T @ (values * deviations[:, None]), deviations.sum()


def _dense_seeds(
    distances: Array, count: int, density_radius: float, seed_radius: float
) -> list[int]:
    density = (distances < density_radius).sum(axis=1)
    seeds = [int(density.argmax())]
    while len(seeds) < count:
        nearest = distances[seeds].min(axis=0)
        nearest[seeds] = -1
        is_far = nearest > seed_radius
        seeds.append(int((density * is_far if is_far.any() else nearest).argmax()))
    return seeds


def _plain_step(partition: Clusters) -> bool:
    """Move the centres and trust no bound, so that every step is the textbook's."""
    fall = partition.move_centres()
    partition.forget_bounds()
    return fall <= 1e-20
