"""A coreset: a weighted sample of the rows that keeps small clusters."""

from functools import partial
from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, Block, MatrixLike, dense
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.sampling import affordable_rows, row_lots, uniform_rows
from clustersift.kmeans.partition import Points
from clustersift.measures.scaling import Space, directions, middle, round_unit

PILOT_ROWS = 1024
N_ANCHORS = 24
MOST_BOOST = 256


class Coreset(NamedTuple):
    """Rows' ascending numbers, their values as given, and how much weight each stands for."""

    indices: Array
    points: Block
    weights: Array


def draw_coreset(
    rows: Rows,
    size: int,
    rng: np.random.Generator,
    sample_weight: MatrixLike | None = None,
    scale: Array | None = None,
    unit_length: bool = False,
) -> Coreset:
    """Draw `size` rows, or take all if there are no more than that.

    A row far from a few random anchors is up to `MOST_BOOST` times likelier to be drawn, and
    stands for that much less. `scale` multiplies the columns in those distances, and `unit_length`
    makes them distances between directions. The draw depends on row numbers alone, so it is the
    same however the rows are stored and cut.
    """
    n_rows = rows.n_rows
    if n_rows <= size:
        weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight)
        return Coreset(np.arange(n_rows), rows.take(np.arange(n_rows)), weights)
    draw = _pilot(rows, size, rng, scale, unit_length)
    priorities, indices, weights, chances = rows.summarise(
        _draw_from_block,
        draw,
        aligned=(range(n_rows), sample_weight),
        merge=partial(_merge_draws, size + 1),
    )
    # Priority sampling: the best row left out sets the bar, which makes the weights unbiased.
    bar = priorities.min() if len(priorities) > size else 0.0
    kept = priorities > bar
    weights = weights[kept] * np.maximum(1, bar / chances[kept])
    return Coreset(indices[kept], rows.take(indices[kept]), weights)


def thinned(
    sample: Coreset, size: int, rng: np.random.Generator, scale: Array, unit_length: bool = False
) -> Coreset:
    """Give a coreset of a coreset, unless that is at most twice `size` already."""
    if len(sample.indices) <= 2 * size:
        return sample
    thin = draw_coreset(LocalRows(sample.points), size, rng, sample.weights, scale, unit_length)
    return thin._replace(indices=sample.indices[thin.indices])


class _Draw(NamedTuple):
    space: Space
    anchors: Array
    usual_cost: float
    size: int
    seed: int


def _pilot(
    rows: Rows, size: int, rng: np.random.Generator, scale: Array | None, unit_length: bool
) -> _Draw:
    """Pick the anchors, and see how far from them a usual row lies."""
    count = min(affordable_rows(PILOT_ROWS, 4 * rows.n_columns, 4 * N_ANCHORS), rows.n_rows)
    pilot = dense(rows.take(uniform_rows(rows.n_rows, count, rng)))
    pilot = pilot[rng.permutation(count)]
    pilot = directions(pilot) if unit_length else pilot
    origin = middle(pilot)
    scale = np.ones(rows.n_columns) if scale is None else np.maximum(scale, 1e-300)
    reach = np.sort(np.abs(pilot - origin) @ scale)
    unit = round_unit(reach[count * 9 // 10] or reach[-1])
    space = Space(origin, scale / unit, unit_length=unit_length)
    points = space.points(pilot)
    anchors = points[: min(N_ANCHORS, count // 2)].copy()
    costs = _anchor_costs(points[len(anchors) :], anchors)
    costs = np.minimum(costs, np.sort(costs)[len(costs) * 98 // 100])
    usual_cost = max(float(np.sqrt(np.mean(costs**2))), 1e-30)
    return _Draw(space, anchors, usual_cost, size, int(rng.integers(2**62)))


def _anchor_costs(points: Block, anchors: Array) -> Array:
    held = Points(points)
    return held.costs(held.nearest(anchors), anchors)


def _draw_from_block(
    block: Block, numbers: range, weights: Array | None, draw: _Draw
) -> tuple[Array, ...]:
    weights = np.ones(len(numbers)) if weights is None else weights
    remoteness = _anchor_costs(draw.space.points(block), draw.anchors) / draw.usual_cost
    chances = weights * np.minimum(1 + remoteness**2, MOST_BOOST)
    priorities = chances / (1 - row_lots(numbers, draw.seed))
    indices = np.arange(numbers.start, numbers.stop)
    return _highest(draw.size + 1, (priorities, indices, weights, chances))


def _merge_draws(
    count: int, first: tuple[Array, ...], second: tuple[Array, ...]
) -> tuple[Array, ...]:
    return _highest(count, tuple(np.concatenate(pair) for pair in zip(first, second, strict=True)))


def _highest(count: int, draws: tuple[Array, ...]) -> tuple[Array, ...]:
    """Keep the rows of highest priority, in their order."""
    if len(draws[0]) <= count:
        return draws
    kept = np.flatnonzero(draws[0] >= np.partition(draws[0], -count)[-count])
    return tuple(values[kept] for values in draws)
