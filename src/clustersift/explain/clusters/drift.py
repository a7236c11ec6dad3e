"""How a later table differs from the training rows, and how its rows moved between clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc

from clustersift.engine.arrays import Array
from clustersift.engine.parts import Part, require
from clustersift.explain.bins import MISSING_LEVEL, OTHER_LEVEL
from clustersift.explain.clusters.description import CHANCE
from clustersift.explain.contrasts import shares
from clustersift.explain.tallies import Bands

FEWEST_IN_BAND, MOST_BANDED_LEVELS = 10, 6
LEAST_SHIFT = 0.05  # well above what the rounding of a baseline can cause


class Baseline(Part, frozen=True, tag="baseline"):
    """What a model keeps of a column: whole percentages of the rows in a few wide bands."""

    bands: Bands
    percentages: tuple[int, ...]

    def __post_init__(self) -> None:
        require(len(self.percentages) == len(self.bands.labels) + 2, "shares of a column")
        require(min(self.percentages) >= 0 and any(self.percentages), "shares of a column")

    @classmethod
    def of(cls, bands: Bands, counts: Array) -> Self:
        """Round the counts of each band."""
        return cls(bands, tuple(round(100 * share) for share in shares(counts).tolist()))


@dataclass(frozen=True)
class ColumnDrift:
    """`shift` is the share of the rows that would have to change band to be as in training."""

    column: str
    labels: tuple[str, ...]
    then: tuple[float, ...]
    now: tuple[float, ...]
    shift: float
    drifted: bool  # by enough to matter, and beyond chance


@dataclass(frozen=True)
class Movement:
    """`counts[a][b]` rows were in cluster a and are now in b.

    `new` rows, by their cluster, had none before, and `gone` ones have none now. `unmatched` rows
    of either table have an identifier that is empty or repeats.
    """

    previous: str
    identifier: str
    counts: tuple[tuple[int, ...], ...]
    new: tuple[int, ...]
    gone: tuple[int, ...]
    unmatched: int

    @property
    def n_matched(self) -> int:
        """The number of rows that have a cluster in both tables."""
        return int(np.sum(self.counts))

    @property
    def n_moved(self) -> int:
        """How many of those are now in another one."""
        return self.n_matched - int(np.trace(self.counts))


@dataclass(frozen=True)
class Drift:
    """The clusters' shares `then` and `now`, marked 1 or -1 where they differ beyond chance."""

    names: tuple[str, ...]
    sizes: tuple[int, ...]
    then: tuple[float, ...]
    now: tuple[float, ...]
    marks: tuple[int, ...]
    weight: str | None
    columns: tuple[ColumnDrift, ...]  # the most changed first
    n_columns: int  # in the model, which may keep a baseline of only some
    movement: Movement | None
    doubts: tuple[str, ...]  # about the previous table
    of_vectors: bool = False  # whose coordinates are not watched


def share_marks(then: Array, now: Array, n_then: float, n_now: float) -> tuple[int, ...]:
    """Mark the clusters whose share has changed beyond chance."""
    pairs = [(np.array([a, 1 - a]), np.array([b, 1 - b])) for a, b in zip(then, now, strict=True)]
    chances = np.array([_chance(*pair, n_then, n_now) for pair in pairs])
    return tuple((np.sign(now - then) * (chances * len(then) < CHANCE)).astype(int).tolist())


def column_drifts(
    baselines: Sequence[Baseline], counts: Sequence[Array], n_then: int
) -> tuple[ColumnDrift, ...]:
    """Compare each column's counts by band with its baseline."""
    found = []
    for baseline, own in zip(baselines, counts, strict=True):
        then, now = np.array(baseline.percentages) / 100, shares(own)
        shift = float(np.abs(now - shares(then)).sum() / 2)
        is_beyond_chance = _chance(shares(then), now, n_then, own.sum()) * len(baselines) < CHANCE
        labels = np.array([*baseline.bands.labels, OTHER_LEVEL, MISSING_LEVEL], object)
        shown = [tuple(each[then + now > 0].tolist()) for each in (labels, then, now)]
        drifted = bool(is_beyond_chance and shift >= LEAST_SHIFT)
        name = baseline.bands.column.name
        found.append(ColumnDrift(name, shown[0], shown[1], shown[2], shift, drifted))
    return tuple(sorted(found, key=lambda each: (not each.drifted, -each.shift)))


def _chance(then: Array, now: Array, n_then: float, n_now: float) -> float:
    """Give the chi-squared test's chance that two samples of one population differ so much."""
    pooled = (then * n_then + now * n_now) / (n_then + n_now)
    seen = pooled > 1e-12
    statistic = np.sum((then - now)[seen] ** 2 / pooled[seen]) * n_then * n_now / (n_then + n_now)
    return float(chdtrc(seen.sum() - 1, statistic)) if seen.sum() > 1 else 1.0
