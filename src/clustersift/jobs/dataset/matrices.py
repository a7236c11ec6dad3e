"""A matrix as a job sees it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from msgspec import structs

from clustersift.engine.arrays import Array, Block, Frame, PerRow, dense, even_spans, is_lazy
from clustersift.engine.frames import FrameRows, Result, sample_numbers
from clustersift.engine.inputs import as_rows
from clustersift.engine.sampling import affordable_rows
from clustersift.explain.bins import ShownTable
from clustersift.jobs.dataset.base import Dataset, Prepared
from clustersift.tables.columns import (
    IDENTIFIER,
    NUMBER,
    TARGET,
    Column,
    Spelling,
)
from clustersift.tables.names import positions
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.table import Matrix

if TYPE_CHECKING:
    from clustersift.tables.prepare.preparer import TablePreparer


class MatrixData(Dataset):
    """Numbers of one kind: sparse, mapped or from AnnData. A fit takes them as they are."""

    table: Matrix

    def __init__(self, table: Matrix, name: str, target: str | None = None) -> None:
        super().__init__(table, name)
        self.target = target

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        numbers, text, amounts = self.table.names, Spelling(), Spelling(NUMBER)
        labels = self.table.row_info.columns.difference(numbers, sort=False)
        columns = [Column(name, IDENTIFIER, "it describes the rows", text) for name in labels]
        columns += [Column(name, NUMBER, "part of the matrix", amounts) for name in numbers]
        if self.target is not None:
            (at,) = positions([self.target], [*labels, *numbers])
            columns[at] = Column(columns[at].name, TARGET, "you chose it", columns[at].spelling)
        beside = {c.name: c for c in self.table.beside.columns} if self.table.beside else {}
        for name in beside.keys() & numbers:
            beside[name] = structs.replace(beside[name], left_out=False)
        return tuple(({column.name: column for column in columns} | beside).values())

    def prepare(self, preparer: "TablePreparer") -> Prepared:
        names = [column.name for column in self.used]
        return Prepared(self.table.take(names), names, None)

    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        if recipe is None:
            return self.table.take(names)
        return recipe.transform(self.frame(names), n_jobs)

    def frame(self, names: Sequence[str] | None = None) -> Frame:
        info = self.table.row_info
        if names is None:
            return info.set_index(info.columns[0]) if info.shape[1] else info
        numbers = set(self.table.names)
        frame = self.table.to_frame([name for name in names if name in numbers])
        for name in names:
            if name not in numbers:
                frame[name] = info[name].array
        return frame[list(names)]

    def shown(self, rows: Array) -> tuple[ShownTable, pd.DataFrame]:
        values = self.table.take([column.name for column in self.used])
        labels = self.table.row_info.iloc[:, :1]
        return ShownTable(as_rows(values).take(rows), self.used), labels.iloc[rows]

    def cells(self, rows: Array, names: Sequence[str]) -> pd.DataFrame:
        return next(self._frames(names, [rows]))

    def each_part(
        self, function: Callable[..., Result], names: Sequence[str], vectors: Sequence[PerRow]
    ) -> Iterator[Result]:
        spans = even_spans(self.n_rows, affordable_rows(self.n_rows, len(names) + 1))
        frames = self._frames(names, [np.arange(span.start, span.stop) for span in spans])
        for number, (span, frame) in enumerate(zip(spans, frames, strict=True)):
            yield function(number, frame, *(np.asarray(vector[span]) for vector in vectors))

    def stored(self, names: Sequence[str]) -> FrameRows:
        return FrameRows(self.table.row_info)

    def _frames(self, names: Sequence[str], parts: Sequence[Array]) -> Iterator[pd.DataFrame]:
        info = self.table.row_info
        annotations = info[info.columns.intersection(names).difference(self.table.names)]
        beside = self.table.beside.sample if self.table.beside else annotations
        own = [name for name in names if name not in beside]
        numbers = as_rows(self.table.take(own)) if own else None
        for rows in parts:
            values = dense(numbers.take(rows)) if numbers else np.empty((len(rows), 0))
            frames = [beside.iloc[rows].reset_index(drop=True)] if beside.shape[1] else []
            yield pd.concat([pd.DataFrame(values, columns=own), *frames], axis=1)

    def column(self, name: str) -> Any:
        if self.table.beside and name in self.table.beside.sample:
            return self.table.beside.sample[name]
        if name not in self.table.names:
            return self.table.row_info[name]
        rows = as_rows(self.table.take([name]))
        return pd.Series(np.asarray(rows.per_row(_only_column, dtype=rows.dtype)), name=name)

    def sampled_column(self, name: str) -> pd.Series:
        return self.column(name)

    def with_columns(self, changed: Sequence[Column]) -> Self:
        if not (changed and self.table.beside):
            return self
        table = replace(self.table, beside=self.table.beside.with_columns(changed))
        return type(self)(table, self.name, self.target)

    def without_gaps(self, name: str) -> Self:
        filled = np.flatnonzero(self.column(name).notna())
        return self if len(filled) == self.n_rows else self._of(self.table.values[filled], filled)

    def sampled(self) -> Self:
        if not is_lazy(self.table.values):
            return self
        rows = sample_numbers(self.n_rows)
        return self._of(as_rows(self.table.values).take(rows), rows)

    def preparation_notes(self, prepared: Prepared | None) -> list[str]:
        return []

    def _of(self, values: Block, rows: Array) -> Self:
        table = replace(self.table, values=values, row_info=self.table.row_info.iloc[rows])
        return type(self)(table, self.name, self.target)


def _only_column(block: Block) -> Array:
    return block @ np.ones(1)
