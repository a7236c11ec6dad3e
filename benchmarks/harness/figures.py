"""A measured figure with its target, and the arithmetic that the suites share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import geometric_mean as _geometric_mean
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score


@dataclass(frozen=True)
class Figure:
    """One row of the page. Whether the target is met follows from `ours` and the limits."""

    what: str
    ours: float
    peer: str = ""  # the peer's name and value, such as "KMeans 0.443"
    at_least: float | None = None
    at_most: float | None = None
    form: str = "{:.3f}"  # how `ours` and the limits are shown, such as "{:.1f}x" or "{:.0%}"
    method: str = ""  # one line
    detail: Sequence[Mapping[str, Any]] = ()  # a row for each input, from heading to value

    @property
    def target(self) -> str:
        limits = (("at least", self.at_least), ("at most", self.at_most))
        return " and ".join(
            f"{words} {self.form.format(limit)}" for words, limit in limits if limit is not None
        )

    @property
    def met(self) -> bool | None:
        """None where there is no target. NaN meets none."""
        if not self.target:
            return None
        high_enough = self.at_least is None or self.ours >= self.at_least
        return bool(high_enough and (self.at_most is None or self.ours <= self.at_most))


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """Give the adjusted Rand index, without the rows whose true label is -1."""
    labelled = np.asarray(truth) != -1
    return float(adjusted_rand_score(np.asarray(truth)[labelled], np.asarray(labels)[labelled]))


def geometric_mean(ratios: Iterable[float]) -> float:
    """Average ratios, so that twice as fast and twice as slow cancel."""
    return _geometric_mean([float(ratio) for ratio in ratios])
