"""Whether the clusters shown are real groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.explain.bins import BinnedColumn

DISSOLVED = 0.5  # a cluster that overlaps its best match by less has not come back
TELLS_ALL, TELLS_LITTLE = 0.85, 0.35  # shares of the errors that knowing a column spares


@dataclass(frozen=True)
class Verdict:
    """`distinct` clusters stand apart and come back. `column` alone decides them, if any does."""

    distinct: tuple[int, ...]
    column: str | None

    @property
    def grouped(self) -> bool:
        """Whether any cluster is a real group."""
        return bool(self.distinct)

    @classmethod
    def of(
        cls, apart: Array, stability: Array, columns: Sequence[BinnedColumn], labels: Array
    ) -> "Verdict":
        """Judge clusters by the checks' findings, and by the columns of the labelled sample."""
        distinct = apart & ~(stability < DISSOLVED)
        deciding = _deciding_column(columns, labels)
        if deciding is not None and deciding.kind == "category":
            distinct[:] = False  # any category's values stand apart
        name = deciding.name if deciding is not None and len(columns) > 1 else None
        return cls(tuple(np.flatnonzero(distinct).tolist()), name)


def _deciding_column(columns: Sequence[BinnedColumn], labels: Array) -> BinnedColumn | None:
    told = np.array([_share_told(each, labels) for each in columns])
    is_alone = np.count_nonzero(told >= TELLS_LITTLE) == 1 and told.max() >= TELLS_ALL
    return columns[int(told.argmax())] if is_alone else None


def _share_told(column: BinnedColumn, labels: Array) -> float:
    """Give the share of the errors of always guessing the largest cluster that a column spares."""
    counts = column.counts(labels, labels.max() + 1, np.ones(len(labels)))
    # Each bin's rows are guessed from its other rows, since a bin of one row tells nothing.
    others = counts[:, column.codes] - (np.arange(len(counts))[:, None] == labels)
    if column.kind != "category":
        beside = np.pad(counts, [(0, 0), (1, 1)])
        others += (beside[:, column.codes] + beside[:, column.codes + 2]) / 2
    blind = np.count_nonzero(labels != np.bincount(labels).argmax())
    return float(1 - np.count_nonzero(others.argmax(axis=0) != labels) / blind) if blind else 0.0
