"""An ensemble of k-means runs, and the response that the default search aims at."""

from dataclasses import dataclass

import numpy as np

from clustersift.engine.arrays import Array, Block
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.partition import Points
from clustersift.measures.axes import principal_axes
from clustersift.measures.scaling import Standardised

N_COMPONENTS = 20
N_RESPONSES = 32
ROUGH_ITER, ROUGH_TOL = 12, 1e-3  # the runs' variety matters more than their convergence


@dataclass(frozen=True)
class Embedding:
    """Places rows by their leading components, and draws them towards one sphere.

    How far out a row lies mostly reflects its length, brightness or depth, and a few far rows
    would take clusters for themselves. Near the centre, distances are kept.
    """

    mean: Array
    scale: Array
    axes: Array
    softening: float

    def place(self, columns: Block) -> Array:
        """Give the coordinates of scaled rows."""
        points = Standardised(columns, self.mean, self.scale).times(self.axes)
        points /= np.sqrt(np.einsum("ij,ij->i", points, points) + self.softening)[:, None]
        return np.ascontiguousarray(points, np.float32)


@dataclass(frozen=True)
class EnsembleResponse:
    """A row's clusters in all runs, and its coordinates, condensed to a few numbers."""

    embedding: Embedding
    centres: list[Array]
    mixes: Array  # a row for each coordinate, then one for each cluster of each run

    def weights(self, y: Array, n_rows: int) -> Array:
        return np.ones(n_rows)

    def values(self, columns: Block, y: Array) -> Array:
        return _memberships(self.embedding.place(columns), self.centres) @ self.mixes


def ensemble_response(
    table: Standardised,
    emphasis: Array,
    weights: Array,
    sizes: Array,
    rng: np.random.Generator,
) -> tuple[EnsembleResponse, Array]:
    """Cluster a sample once for each of `sizes`, and give the response and the sample's values."""
    embedding = _embed(table, emphasis, rng)
    points = embedding.place(table.columns)
    centres = [
        refine_from(points, _seeds(points, k, rng), None, ROUGH_ITER, ROUGH_TOL)[1] for k in sizes
    ]
    memberships = _memberships(points, centres)
    shares, width = (weights / weights.sum()).astype(np.float32), points.shape[1]
    mean = shares @ memberships
    centred = (memberships - mean) * np.sqrt(shares)[:, None]
    covariance = (centred.T @ centred).astype(np.float64)
    # Every cluster has the same say, however small. The coordinates have half as much as all.
    scales = np.concatenate([np.ones(width), np.maximum(mean[width:], shares.min()) ** -0.5])
    variances = np.diag(covariance) * scales**2
    scales[:width] *= np.sqrt(0.5 * max(variances[width:].sum(), 1) / variances[:width].sum())
    mixes = np.linalg.eigh(covariance * np.outer(scales, scales))[1][:, -N_RESPONSES:]
    mixes = (mixes * scales[:, None]).astype(np.float32)
    return EnsembleResponse(embedding, centres, mixes), memberships @ mixes


def _embed(table: Standardised, emphasis: Array, rng: np.random.Generator) -> Embedding:
    """Whiten halfway, so that one strong component does not drown the rest."""
    table = table._replace(scale=table.scale * emphasis)
    axes, variances = principal_axes(table, N_COMPONENTS, rng)
    # A component weaker than a single column is mostly the noise between columns that agree.
    axes *= np.sqrt(np.minimum(variances / (emphasis**2 @ axes**2), 1))
    axes = axes * (variances / variances[0]) ** -0.25 / np.sqrt(variances[0])
    points = table.times(axes)
    axes *= np.where((points * np.abs(points)).sum(axis=0) < 0, -1, 1)  # signs fixed by the data
    squares = np.square(points).mean(axis=0)
    softening = 2 * squares @ squares / squares.sum()
    return Embedding(table.mean, table.scale, axes.astype(np.float32), float(softening))


def _seeds(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Take the rows nearest to random places, which does not depend on the order of the rows."""
    places = (rng.standard_normal((count, N_COMPONENTS))[:, : points.shape[1]]) * points.std(axis=0)
    distances = np.einsum("ij,ij->i", points, points) - 2 * places.astype(np.float32) @ points.T
    return points[distances.argmin(axis=1)]


def _memberships(points: Array, centres: list[Array]) -> Array:
    """Give the coordinates, followed by an indicator for each cluster of each run."""
    starts = np.cumsum([points.shape[1], *map(len, centres)])
    memberships = np.zeros((len(points), starts[-1]), np.float32)
    memberships[:, : starts[0]] = points
    held = Points(points)
    for start, run in zip(starts, centres, strict=False):
        memberships[held.numbers, start + held.nearest(run)] = 1
    return memberships
