"""Rows of a Dask array. Each chunk is worked as `LocalRows`, so the passes are the same ones."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from dask.delayed import Delayed
from numpy.typing import DTypeLike
from scipy import sparse

from clustersift.engine.arrays import Array, Block, Lazy, PerRow, float_type, is_sparse, stack
from clustersift.engine.rows import LocalRows, Merge, Pass, Rows

MERGE_FAN_IN = 8

Result = TypeVar("Result")


class DaskRows(Rows):
    """Runs on the active `distributed` client, or on Dask's local scheduler without one."""

    is_lazy = True
    in_memory = False

    def __init__(self, array: da.Array, n_threads: int = 1) -> None:
        self.array = array.rechunk({1: -1}) if array.numblocks[1] > 1 else array
        self.n_threads = n_threads
        self.n_columns = array.shape[1]
        self.dtype = float_type(array.dtype)
        self.is_sparse = is_sparse(meta_from_array(array))

    @property
    def n_rows(self) -> int:
        return self._spans[-1].stop

    @cached_property
    def _chunks(self) -> list[Any]:
        return list(self.array.to_delayed().ravel())

    @cached_property
    def _spans(self) -> list[slice]:
        edges = np.cumsum([0, *with_known_length(self.array).chunks[0]]).tolist()
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def _summarise(self, function: Pass, shared: tuple, aligned: Sequence, merge: Merge) -> Any:
        # One node holds what all chunks share, so that it travels once to each worker.
        job = as_node((function, shared, merge))
        cut = [self._cut(values) for values in aligned]
        summaries = [
            dask.delayed(_summarise_chunk)(chunk, job, *parts)
            for chunk, span, *parts in zip(self._chunks, self._spans, *cut, strict=True)
            if span.stop > span.start
        ]
        while len(summaries) > 1:
            summaries = [
                dask.delayed(_merge_all)(job, *summaries[start : start + MERGE_FAN_IN])
                for start in range(0, len(summaries), MERGE_FAN_IN)
            ]
        return summaries[0].compute()

    def per_row(
        self, function: Pass, *shared: object, dtype: DTypeLike, width: int | None = None
    ) -> PerRow:
        shape: dict[str, Any] = (
            {"drop_axis": 1} if width is None else {"chunks": (self.array.chunks[0], (width,))}
        )
        meta = np.empty((0,) if width is None else (0, width), dtype)
        job = as_node((function, shared, dtype, width))
        return self.array.map_blocks(_chunk_per_row, job, dtype=dtype, meta=meta, **shape)

    def take(self, indices: Array) -> Block:
        ends = np.searchsorted(indices, [span.stop for span in self._spans[:-1]])
        parts = [
            dask.delayed(_take_from_chunk)(chunk, wanted - span.start)
            for chunk, span, wanted in zip(
                self._chunks, self._spans, np.split(indices, ends), strict=True
            )
            if len(wanted)
        ]
        return stack(dask.compute(*parts))

    def _cut(self, values: PerRow | None) -> list[Any]:
        """Cut a vector or matrix, lazy or not, as the rows are cut."""
        if not isinstance(values, da.Array):
            return [None if values is None else as_node(values[span]) for span in self._spans]
        lengths = tuple(span.stop - span.start for span in self._spans)
        chunks = (lengths, *[-1] * (values.ndim - 1))
        return list(with_known_length(values).rechunk(chunks).to_delayed().ravel())


def as_dask_array(table: Any) -> Any:
    """Give a Dask array, series or dataframe as a lazy array, and compute nothing."""
    if isinstance(table, da.Array):
        return table
    if table.ndim == 2 and not all(dtype == np.float32 for dtype in table.dtypes):
        table = table.astype(np.float64)
    return table.to_dask_array()


def with_known_length(array: Any) -> Any:
    """Give the same array with its chunks' lengths counted, if they were unknown."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


class Opaque:
    """Keeps Dask from searching a value for tasks and from rebuilding its dataclasses."""

    def __init__(self, value: Any) -> None:
        self.value = value


def as_node(value: object) -> Delayed:
    """Give a value that travels once to each worker."""
    return dask.delayed(Opaque(value), traverse=False, pure=False)


def _local(chunk: Block) -> LocalRows:
    return LocalRows(sparse.csr_array(chunk) if is_sparse(chunk) else np.asarray(chunk))


def _summarise_chunk(chunk: Block, job: Opaque, *aligned: Any) -> Any:
    function, shared, merge = job.value
    parts = [part.value if isinstance(part, Opaque) else part for part in aligned]
    return _local(chunk).summarise(function, *shared, aligned=parts, merge=merge)


def _merge_all(job: Opaque, *summaries: Any) -> Any:
    return reduce(job.value[-1], summaries)


def _chunk_per_row(chunk: Block, job: Opaque) -> Array:
    function, shared, dtype, width = job.value
    return _local(chunk).per_row(function, *shared, dtype=dtype, width=width)


def _take_from_chunk(chunk: Block, indices: Array) -> Block:
    return _local(chunk).take(indices)


def lazy_vector(values: Lazy) -> Lazy:
    """Give an array or a series of any type as an array of known length."""
    is_array = isinstance(values, da.Array) or values.ndim > 1
    return with_known_length(
        as_dask_array(values) if is_array else values.map_partitions(np.asarray)
    )


def chunk_results(function: Callable[[Array], Result], vector: Lazy) -> list[Result]:
    """Give a function's result for each chunk."""
    return list(dask.compute(*map(dask.delayed(function), vector.to_delayed())))
