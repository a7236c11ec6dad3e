"""Which of several classes a picked column marks."""

from dataclasses import dataclass

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain.bins import MISSING, BinnedColumn
from clustersift.explain.contrasts import contrast

LEAST_STRENGTH = 0.1
CHANCE = 2.0  # over the root of a class's rows: a lead that its rows seldom reach by luck


@dataclass(frozen=True)
class Mark:
    """The class `label` is "high", "low" or in the "middle" of a column, or has one `level`."""

    column: str
    label: str
    direction: str
    level: str | None


def mark_of(column: BinnedColumn, target: BinnedColumn, y: Array, weights: Array) -> Mark | None:
    """Find the class whose rows differ most from the others, if any does beyond luck."""
    found = contrast(column, y, y.max() + 1, weights)
    sure = found.strength - CHANCE / np.sqrt(np.bincount(y))
    best = int(sure.argmax())
    code, direction = target.codes[np.argmax(y == best)], str(found.direction[best])
    if sure[best] <= 0 or found.strength[best] < LEAST_STRENGTH or code == MISSING:
        return None
    level = column.levels[found.first[best]] if direction == "level" else None
    return Mark(column.name, target.levels[code], direction, level)
