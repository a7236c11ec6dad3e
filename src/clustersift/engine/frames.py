"""A frame of mixed columns, in memory or in Dask, behind one interface."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pandas as pd

from clustersift.engine.arrays import Array, PerRow, is_lazy
from clustersift.engine.sampling import uniform_rows

SAMPLE_ROWS = 100_000

Result = TypeVar("Result")
Step = Callable[[pd.DataFrame], pd.DataFrame]


class FrameRows:
    """A frame in memory, which is its own only partition."""

    is_lazy = False

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.frame)

    @property
    def sample(self) -> pd.DataFrame:
        """The rows that stand for all: every one, if they are in memory anyway."""
        return self.frame

    def take(self, numbers: Array) -> pd.DataFrame:
        """Bring the rows with these ascending numbers into memory."""
        return self.frame if len(numbers) == self.n_rows else self.frame.iloc[numbers]

    def mapped(self, step: Step) -> "FrameRows":
        """Change each partition's cells."""
        return FrameRows(step(self.frame))

    def filtered(self, step: Step) -> "FrameRows":
        """Keep some of each partition's rows."""
        return self.mapped(step)

    def matrix(self, function: Callable[[pd.DataFrame], Array], width: int) -> PerRow:
        """Turn each partition into `width` columns of float64."""
        return function(self.frame)

    def each_part(
        self, function: Callable[..., Result], vectors: Sequence[PerRow], together: bool = False
    ) -> Iterator[Result]:
        """Yield `function(number, partition, *the vectors' parts)`, in turn or all together."""
        yield function(0, self.frame, *vectors)


def frame_rows(frame: object) -> FrameRows:
    """Wrap a frame of any library. A Dask array's columns are numbered from 0."""
    if not is_lazy(frame):
        return frame if isinstance(frame, FrameRows) else FrameRows(frame)
    from clustersift.engine.lazy.frames import DaskFrameRows

    return DaskFrameRows.of(frame)


def sample_numbers(n_rows: int) -> Array:
    """Give the rows that stand for a long table: the same ones in memory and in Dask."""
    return uniform_rows(n_rows, SAMPLE_ROWS)
