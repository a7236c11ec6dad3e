"""Where should the next centre go? The exact search and the sampled one."""

import numpy as np

from clustersift.engine.arrays import Array, dense, even_spans
from clustersift.engine.compiling import compiled
from clustersift.engine.threads import in_order
from clustersift.kmeans.partition import Partition, Points
from clustersift.kmeans.passes.products import candidate_gains
from clustersift.measures.axes import axes_of_rows

EXACT_BATCH = 256
EVALUATION_ROWS = 768
EVALUATION_ROWS_PER_CLUSTER = 24
# In many dimensions a row is far from all others, and a point part of the way to it gains more.
STRIDES = np.array([1, 0.5, 1, 0.25], np.float32)
SPLITTING_STRIDE = 0.002


def next_centre(
    partition: Partition, costs: Array, n_candidates: int | str, rng: np.random.Generator
) -> Array:
    """Give the best of "all" rows, or of so many drawn candidates, as a matrix of one row."""
    if isinstance(n_candidates, str):
        return best_row(partition.points, costs)
    return promising_centres(partition, costs, 1, n_candidates, rng)


def best_row(points: Points, costs: Array) -> Array:
    """Try every row as a centre, and give the one that saves the most. Ties go to the first."""

    def gains(batch: slice) -> Array:
        candidates = np.array(dense(points.matrix[batch]))
        return candidate_gains(points.packed, points.numbers, points.weights, costs, candidates)

    batches = even_spans(points.n_rows, max(min(EXACT_BATCH, 2**21 // points.n_columns), 1))
    saved = np.concatenate(list(in_order(gains, batches, points.n_threads)))
    saved[points.weights == 0] = -1
    best = int(np.argmax(saved >= saved.max() * (1 - 64 * np.finfo(points.dtype).eps)))
    return np.array(dense(points.matrix[best : best + 1]))


def promising_centres(
    partition: Partition,
    costs: Array,
    count: int,
    n_candidates: int,
    rng: np.random.Generator,
) -> Array:
    """Give up to `count` new centres, each from a different cluster, the most promising first.

    Candidates are drawn in proportion to cost, and so is the sample that evaluates them.
    """
    points = partition.points
    sample_size = max(EVALUATION_ROWS, EVALUATION_ROWS_PER_CLUSTER * len(partition.centres))
    sources, sample, shares = _draw(
        points.weights, costs, rng.random(n_candidates + 1), sample_size
    )
    homes = partition.labels[sources]
    starts = partition.centres[homes]
    strides = STRIDES.take(np.arange(len(sources)), mode="wrap")[:, None]
    candidates = starts + strides * (dense(points.matrix[sources]) - starts)
    gains = candidate_gains(points.packed, sample, shares, costs[sample], candidates)
    best_in_cluster: dict[int, int] = {}
    for at in (-gains).argsort(kind="stable").tolist():
        best_in_cluster.setdefault(homes[at], at)
        if len(best_in_cluster) == count:
            break
    return candidates.take(list(best_in_cluster.values()), axis=0)


def splitting_centres(
    partition: Partition, costs: Array, count: int, rng: np.random.Generator
) -> Array:
    """Give centres that each cut one of the costliest clusters in half, across its length."""
    points, labels = partition.points, partition.labels
    mass = points.weights * costs
    homes = np.argsort(-np.bincount(labels, mass), kind="stable")[:count]
    centres = partition.centres[homes]
    for centre, home in zip(centres, homes, strict=True):
        members = np.flatnonzero(labels == home)
        if mass[members].any():
            axis = axes_of_rows(points.matrix[members], points.weights[members], 1, rng)[:, 0]
            centre += axis * (SPLITTING_STRIDE * float(np.sqrt(np.median(costs[members]))))
    return centres


@compiled
def _draw(
    weights: Array, costs: Array, uniforms: Array, sample_size: int
) -> tuple[Array, Array, Array]:
    """Draw one source from each equal slice of the total cost, and a weighted evaluation sample.

    A source is in that sample with its own weight alone, or it would overrate itself.
    """
    total = 0.0
    for i in range(len(costs)):
        total += weights[i] * costs[i]
    n_sources = len(uniforms) - 1
    sources = np.zeros(n_sources, np.intp)
    sample, shares = np.empty(len(costs), np.intp), np.empty(len(costs))
    step = total / sample_size if sample_size < len(costs) else 0.0
    next_source, next_step = uniforms[0] * total / n_sources, uniforms[-1] * step
    drawn = taken = 0
    passed = 0.0
    for i in range(len(costs)):
        mass = weights[i] * costs[i]
        passed += mass
        certain = mass >= step
        while passed > next_source and drawn < n_sources:
            sources[drawn], certain = i, True
            drawn += 1
            next_source = (drawn + uniforms[drawn]) * total / n_sources
        if certain:
            sample[taken], shares[taken] = i, weights[i]
            taken += 1
            next_step += mass
        elif passed > next_step:
            sample[taken], shares[taken] = i, step / costs[i]
            taken += 1
            next_step += step
    return sources, sample[:taken], shares[:taken]
