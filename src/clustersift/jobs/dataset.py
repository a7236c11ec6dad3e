"""Frames, lazy frames and matrices behind one interface, so that each job is written once."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from msgspec import structs

from clustersift.engine.arrays import Array, Block, Frame, Lazy, PerRow, dense, even_spans, is_lazy
from clustersift.engine.frames import FrameRows, Result, sample_numbers
from clustersift.engine.inputs import as_rows
from clustersift.engine.sampling import affordable_rows
from clustersift.explain.bins import ShownTable
from clustersift.explain.source import Provenance
from clustersift.jobs.memory import must_be_lazy
from clustersift.tables.columns import (
    CONSTANT,
    DATE,
    IDENTIFIER,
    NUMBER,
    TARGET,
    TEXT,
    Column,
    Spelling,
)
from clustersift.tables.frames import assembled
from clustersift.tables.names import matches, picked, positions
from clustersift.tables.parse.roles import repeated_identifier
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.reading import open_table
from clustersift.tables.table import Cells, Matrix, Table
from clustersift.tables.wording import joined, quoted

if TYPE_CHECKING:
    from clustersift.tables.prepare.preparer import TablePreparer

TableLike: TypeAlias = object  # a path, a frame of any library, a matrix or AnnData

_SET_ASIDE = (IDENTIFIER, DATE, TEXT, CONSTANT)


def open_dataset(source: object, *, lazy: bool | None = None, **reading: Any) -> "Dataset":
    """Open what `open_table` takes. Parquet that would not fit in memory is read lazily."""
    lazy = must_be_lazy(source) if lazy is None else lazy
    table = open_table(source, lazy=lazy, **reading)
    name = _name_of(source)
    if isinstance(table, Matrix):
        return MatrixData(table, name, reading.get("target"))
    for doubt in table.doubts:
        warnings.warn(doubt, stacklevel=3)
    return FrameData(table, name)


class Prepared(NamedTuple):
    """A table as numbers, the file's columns that are in it, and what prepared them."""

    matrix: Block | Lazy
    names: Sequence[str]
    preparer: "TablePreparer | None"

    @property
    def sources(self) -> Array:
        """For each column of the matrix, its place in `names`."""
        return self.preparer.recipe_.sources if self.preparer else np.arange(len(self.names))

    def positions(self, columns: Sequence[str]) -> Array:
        """Give the matrix's columns that come from these columns of the file."""
        wanted = set(columns)
        return np.flatnonzero(np.array([name in wanted for name in self.names])[self.sources])


class Dataset(ABC):
    """A table as a job sees it. `rows` are ascending row numbers."""

    def __init__(self, table: Table | Matrix, name: str) -> None:
        self.table, self.name = table, name

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """Every column, with its role."""

    @abstractmethod
    def prepare(self, preparer: "TablePreparer") -> Prepared:
        """Learn how the used columns become numbers, and give all rows as a matrix."""

    @abstractmethod
    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        """Give these columns as a matrix, prepared as they were for an earlier fit."""

    @abstractmethod
    def frame(self, names: Sequence[str] | None = None) -> Frame:
        """Give these columns in their own units; by default, those that `write` writes."""

    @abstractmethod
    def shown(self, rows: Array) -> tuple[ShownTable, pd.DataFrame]:
        """Bring rows into memory for an explanation: their used and their identifying columns."""

    @abstractmethod
    def cells(self, rows: Array, names: Sequence[str]) -> pd.DataFrame:
        """Bring some rows of a few columns into memory, typed."""

    @abstractmethod
    def each_part(
        self, function: Callable[..., Result], names: Sequence[str], vectors: Sequence[PerRow]
    ) -> Iterator[Result]:
        """As `FrameRows.each_part`, on parts that hold at least these columns, typed."""

    @abstractmethod
    def stored(self, names: Sequence[str]) -> FrameRows:
        """Give at least these columns as the file has them, if they were read by a spelling."""

    @abstractmethod
    def column(self, name: str) -> Any:
        """Give one column's values, lazily if the table is lazy."""

    @abstractmethod
    def without_gaps(self, name: str) -> Self:
        """Give the rows that have a value in this column."""

    @abstractmethod
    def sampled(self) -> Self:
        """Give a uniform sample in memory if the table is lazy, and otherwise the table."""

    @abstractmethod
    def preparation_notes(self, prepared: Prepared | None) -> list[str]:
        """Say what is set aside, and what `prepare` did."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.table.n_rows

    @property
    def layer(self) -> str | None:
        """The layer of AnnData that was read, unless it was the main one."""
        return self.table.layer if isinstance(self.table, Matrix) else None

    @property
    def used(self) -> list[Column]:
        """The columns that a fit sees."""
        return [column for column in self.columns if column.used]

    @property
    def described(self) -> list[Column]:
        """The columns that are profiled by cluster."""
        return [column for column in self.columns if column.described]

    @property
    def identifiers(self) -> list[str]:
        """The columns that may tell which row is which, with the levels of a frame's index."""
        original = getattr(self.table, "original", None)
        return [
            *self.names_with(IDENTIFIER),
            *(original.index if isinstance(original, Cells) else ()),
        ]

    def names_with(self, *roles: str) -> list[str]:
        """Give the columns that have one of these roles."""
        return [column.name for column in self.columns if column.role in roles]

    def find(self, names: Sequence[str]) -> list[str]:
        """Give the table's own spelling of these names, or say which it lacks."""
        own = [column.name for column in self.columns]
        return [own[j] for j in positions(names, own)]

    def matching(self, wanted: Sequence[str]) -> list[str]:
        """Give the columns that these names or patterns pick. A pattern picks only used ones."""
        found = picked(wanted, [column.name for column in self.columns])
        used = {column.name for column in self.used}
        return [name for name, in_full in found.items() if in_full or name in used] or list(found)

    def present(self, names: Sequence[str]) -> list[str]:
        """Give the table's own spelling of those of these names that it has."""
        own = [column.name for column in self.columns]
        return [own[j] for j in matches(names, own) if j is not None]

    def describe(self, notes: Sequence[str], show_rows: bool = True) -> Provenance:
        """Give what a report says of the table. Only with `show_rows` do notes quote cells."""
        told = tuple(note if show_rows else getattr(note, "gist", note) for note in notes)
        return Provenance(self.name, self.n_rows, len(self.columns), self.columns, told, show_rows)


class FrameData(Dataset):
    """Columns of mixed kinds, in pandas or in Dask. They are prepared before a fit."""

    table: Table

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    def prepare(self, preparer: "TablePreparer") -> Prepared:
        recipe = preparer.set_params(columns=self.columns).fit(self.table.sample).recipe_
        matrix = self.matrix(recipe.names, recipe, preparer.n_jobs)
        return Prepared(matrix, recipe.names, preparer)

    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        return self.frame(names) if recipe is None else recipe.transform(self.table.rows, n_jobs)

    def frame(self, names: Sequence[str] | None = None) -> Frame:
        return self.table.frame if names is None else self.table.frame[self.find(names)]

    def shown(self, rows: Array) -> tuple[ShownTable, pd.DataFrame]:
        frame = self.table.rows.take(rows)
        identifiers = frame[self.names_with(IDENTIFIER)]
        if frame.index.dtype.kind == "O" and frame.index.nlevels == 1:
            labels = frame.index.to_frame(name=frame.index.name or "row")
            identifiers = pd.concat([labels, identifiers], axis=1)
        unused = [column.name for column in self.columns if not column.used]
        return ShownTable(frame.drop(columns=unused) if unused else frame, self.used), identifiers

    def cells(self, rows: Array, names: Sequence[str]) -> pd.DataFrame:
        return self.table.rows.mapped(itemgetter(list(names))).take(rows)

    def each_part(
        self, function: Callable[..., Result], names: Sequence[str], vectors: Sequence[PerRow]
    ) -> Iterator[Result]:
        return self.table.rows.each_part(function, vectors, together=True)

    def stored(self, names: Sequence[str]) -> FrameRows:
        if not isinstance(original := self.table.original, Cells):
            return original
        cells = original.index | original.columns
        return FrameRows(assembled({name: cells[name] for name in names}))

    def column(self, name: str) -> Any:
        return self.table.frame[name]

    def without_gaps(self, name: str) -> Self:
        step, table = partial(_filled_rows, name=name), self.table
        filled = replace(table, rows=table.rows.filtered(step), sample=step(table.sample))
        return type(self)(filled, self.name)

    def sampled(self) -> Self:
        sample = self.table.sample
        return type(self)(replace(self.table, rows=FrameRows(sample)), self.name)

    def preparation_notes(self, prepared: Prepared | None) -> list[str]:
        aside = [column for column in self.columns if column.role in _SET_ASIDE]
        names = joined([f"{quoted(c.name)} ({c.role})" for c in aside], 8)
        notes = [f"Set aside {names}."] * bool(aside)
        if not self.names_with(TARGET):
            notes += repeated_identifier(self.columns, len(self.table.sample))
        return notes + list(prepared.preparer.notes_ if prepared and prepared.preparer else ())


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
        beside = self.table.beside.sample if self.table.beside else self.table.row_info.iloc[:, :0]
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


def _name_of(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        return "Table"
    return "Standard input" if source == "-" else Path(source).absolute().name


def _filled_rows(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    filled = frame[name].notna().to_numpy()
    return frame if filled.all() else frame[filled]


def _only_column(block: Block) -> Array:
    return block @ np.ones(1)
