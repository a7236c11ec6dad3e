"""The partitions of a Dask frame."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed

from clustersift.engine.arrays import Array, Lazy, PerRow, is_lazy
from clustersift.engine.frames import FrameRows, Result, Step, sample_numbers
from clustersift.engine.lazy.rows import Opaque, as_node


class DaskFrameRows(FrameRows):
    """The partitions' lengths are counted once, when they are first needed."""

    is_lazy = True

    def __init__(self, frame: Lazy, lengths: Sequence[int] | None = None) -> None:
        super().__init__(frame)
        self._lengths = lengths

    @classmethod
    def of(cls, table: Lazy) -> "DaskFrameRows":
        """Wrap a frame or an array."""
        if not hasattr(table, "columns"):
            table = table.to_dask_dataframe(columns=[str(j) for j in range(table.shape[1])])
        # Once some columns are picked, Dask merges partitions, and not alike for every use.
        fixed = table.optimize()
        keys = fixed.__dask_keys__()
        divisions, name = (None,) * (len(keys) + 1), f"fixed-{fixed._name}"
        return cls(dd.from_graph(fixed.__dask_graph__(), fixed._meta, divisions, keys, name))

    @classmethod
    def reading(
        cls, readers: Sequence[Callable[[], pd.DataFrame]], empty: pd.DataFrame, lengths: list[int]
    ) -> "DaskFrameRows":
        """Make a partition of what each reader gives."""
        with dask.config.set({"dataframe.convert-string": False}):
            return cls(dd.from_map(_read, readers, meta=empty, enforce_metadata=False), lengths)

    @cached_property
    def parts(self) -> list[Delayed]:
        """The partitions."""
        return self.frame.to_delayed()

    @property
    def n_rows(self) -> int:
        return int(self._edges[-1])

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.take(sample_numbers(self.n_rows))

    def take(self, numbers: Array) -> pd.DataFrame:
        wanted = np.split(numbers, np.searchsorted(numbers, self._edges[1:-1]))
        parts = [
            dask.delayed(pd.DataFrame.take)(part, rows - start)
            for part, rows, start in zip(self.parts, wanted, self._edges, strict=False)
            if len(rows)
        ]
        taken = pd.concat(_computed(parts) or [self.frame._meta]).set_axis(numbers)
        # Joining parts that hold different categories forgets that they are categories.
        declared = self.frame._meta.select_dtypes("category")
        return taken.astype(dict.fromkeys(declared, "category")) if declared.shape[1] else taken

    def mapped(self, step: Step) -> FrameRows:
        changed = self.frame.map_partitions(
            step, meta=step(self.frame._meta), enforce_metadata=False
        )
        return DaskFrameRows(changed, self._lengths)

    def filtered(self, step: Step) -> FrameRows:
        return DaskFrameRows(self.mapped(step).frame)

    def matrix(self, function: Callable[[pd.DataFrame], Array], width: int) -> PerRow:
        parts = [
            da.from_delayed(part, (np.nan, width), np.float64) for part in self._each(function)
        ]
        whole = da.concatenate(parts)  # given the lengths, it would drop the empty parts
        chunks = (tuple(self._lengths or whole.chunks[0]), (width,))
        return type(whole)(whole.dask, whole.name, chunks, dtype=np.float64)

    def each_part(
        self, function: Callable[..., Result], vectors: Sequence[PerRow], together: bool = False
    ) -> Iterator[Result]:
        # A lazy vector was made from these partitions, so it is already cut as they are.
        cut = [
            np.ravel(v.to_delayed(optimize_graph=False))
            if is_lazy(v)
            else np.split(np.asarray(v), self._edges[1:-1])
            for v in vectors
        ]
        job, numbers = as_node(function), range(len(self.parts))
        tasks = [dask.delayed(_call)(job, *a) for a in zip(numbers, self.parts, *cut, strict=True)]
        for batch in [tasks] if together else [[task] for task in tasks]:
            yield from _computed(batch)

    @property
    def _edges(self) -> Array:
        self._lengths = self._lengths or _computed(self._each(len))
        return np.cumsum([0, *self._lengths])

    def _each(self, function: Callable[[pd.DataFrame], object]) -> list[Delayed]:
        job = as_node(function)
        return [dask.delayed(_call)(job, part) for part in self.parts]


def _computed(tasks: Sequence[Delayed]) -> tuple:
    """Fuse tasks as an array's are, since a scheduler must never see one key made in two ways."""
    with dask.config.set(delayed_optimize=da.optimize):
        return dask.compute(*tasks)


def _call(job: Opaque, *arguments: object) -> object:
    return job.value(*arguments)


def _read(reader: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    return reader()
