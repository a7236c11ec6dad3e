"""A weighted sample of the rows that keeps small clusters."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from clustersift.engine.rows import Block, LocalRows, Rows, dense
from clustersift.kmeans.partition import Points
from clustersift.measures.space import Space, middle, round_unit

PILOT_ROWS = 1024
PILOT_CELLS = 2**22
N_ANCHORS = 24
MOST_BOOST = 256


class Coreset(NamedTuple):
    """Rows' ascending numbers, their values as given, and how much weight each stands for."""

    indices: np.ndarray
    points: Block
    weights: np.ndarray


def draw_coreset(
    rows: Rows,
    size: int,
    rng: np.random.Generator,
    sample_weight: Any = None,
    scale: np.ndarray | None = None,
) -> Coreset:
    """Draw `size` rows, or take all if there are no more than that.

    A row far from a few random anchors is up to `MOST_BOOST` times likelier to be drawn, and
    stands for that much less. `scale` multiplies the columns in those distances. The draw depends
    on row numbers alone, so it is the same however the rows are stored and cut.
    """
    n_rows = rows.n_rows
    if n_rows <= size:
        weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight)
        return Coreset(np.arange(n_rows), rows.take(np.arange(n_rows)), weights)
    draw = _pilot(rows, size, rng, scale)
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


def thinned(sample: Coreset, size: int, rng: np.random.Generator, scale: np.ndarray) -> Coreset:
    """Give a covering sample of a sample, unless that is at most twice `size` already."""
    if len(sample.indices) <= 2 * size:
        return sample
    thin = draw_coreset(LocalRows(sample.points), size, rng, sample.weights, scale)
    return thin._replace(indices=sample.indices[thin.indices])


class _Draw(NamedTuple):
    space: Space
    anchors: np.ndarray
    usual_cost: float
    size: int
    seed: int


def _pilot(rows: Rows, size: int, rng: np.random.Generator, scale: np.ndarray | None) -> _Draw:
    """Pick the anchors, and see how far from them a usual row lies."""
    count = min(rows.n_rows, PILOT_ROWS, max(PILOT_CELLS // rows.n_columns, 4 * N_ANCHORS))
    pilot = dense(rows.take(np.sort(rng.choice(rows.n_rows, count, replace=False))))
    pilot = pilot[rng.permutation(count)]
    origin = middle(pilot)
    scale = np.ones(rows.n_columns) if scale is None else np.maximum(scale, 1e-300)
    reach = np.sort(np.abs(pilot - origin) @ scale)
    space = Space(origin, scale / round_unit(reach[count * 9 // 10] or reach[-1]))
    points = space.points(pilot)
    anchors = points[: min(N_ANCHORS, count // 2)].copy()
    costs = _anchor_costs(points[len(anchors) :], anchors)
    costs = np.minimum(costs, np.sort(costs)[len(costs) * 98 // 100])
    usual_cost = max(float(np.sqrt(np.mean(costs**2))), 1e-30)
    return _Draw(space, anchors, usual_cost, size, int(rng.integers(2**62)))


def _anchor_costs(points: Block, anchors: np.ndarray) -> np.ndarray:
    held = Points(points)
    return held.costs(held.nearest(anchors), anchors)


def _draw_from_block(
    block: Block, numbers: range, weights: np.ndarray | None, draw: _Draw
) -> tuple[np.ndarray, ...]:
    weights = np.ones(len(numbers)) if weights is None else weights
    remoteness = _anchor_costs(draw.space.points(block), draw.anchors) / draw.usual_cost
    chances = weights * np.minimum(1 + remoteness**2, MOST_BOOST)
    stream = np.random.PCG64(draw.seed).advance(numbers.start)
    priorities = chances / (1 - np.random.Generator(stream).random(len(numbers)))
    indices = np.arange(numbers.start, numbers.stop)
    return _highest(draw.size + 1, (priorities, indices, weights, chances))


def _merge_draws(
    count: int, first: tuple[np.ndarray, ...], second: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, ...]:
    return _highest(count, tuple(np.concatenate(pair) for pair in zip(first, second, strict=True)))


def _highest(count: int, draws: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Keep the rows of highest priority, in their order."""
    if len(draws[0]) <= count:
        return draws
    kept = np.flatnonzero(draws[0] >= np.partition(draws[0], -count)[-count])
    return tuple(values[kept] for values in draws)
