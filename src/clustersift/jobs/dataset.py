"""Frames, lazy frames and matrices behind one interface, so that each job is written once."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from clustersift.engine.inputs import as_rows, is_dask
from clustersift.explain.source import ColumnNote, Provenance
from clustersift.jobs.memory import must_be_lazy
from clustersift.jobs.selecting.picking import Prepared
from clustersift.tables.columns import (
    CATEGORY,
    CONSTANT,
    DATE,
    IDENTIFIER,
    NUMBER,
    TARGET,
    TEXT,
    Column,
    Spelling,
)
from clustersift.tables.frames import rows_at, sample_numbers
from clustersift.tables.names import matches, positions
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.reading import open_table
from clustersift.tables.table import Matrix, Table
from clustersift.tables.wording import joined, quoted

_SET_ASIDE = (IDENTIFIER, DATE, TEXT, CONSTANT)


def open_dataset(source: Any, *, lazy: bool | None = None, **reading: Any) -> "Dataset":
    """Open what `open_table` takes. Parquet that would not fit in memory is read lazily."""
    lazy = must_be_lazy(source) if lazy is None else lazy
    table = open_table(source, lazy=lazy, **reading)
    name = _name_of(source)
    if isinstance(table, Matrix):
        return MatrixData(table, name, reading.get("target"))
    for doubt in table.doubts:
        warnings.warn(doubt, stacklevel=3)
    return FrameData(table, name)


class Dataset(ABC):
    """A table as a job sees it. `rows` are ascending row numbers, or None for all rows."""

    def __init__(self, table: Any, name: str) -> None:
        self.table, self.name = table, name

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """Every column, with its role."""

    @abstractmethod
    def prepare(self, scaling: str, n_jobs: int | None) -> Prepared:
        """Learn how the used columns become numbers, and give all rows as a matrix."""

    @abstractmethod
    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        """Give these columns as a matrix, prepared as they were for an earlier fit."""

    @abstractmethod
    def frame(self, names: Sequence[str] | None = None) -> Any:
        """Give these columns in their own units; by default, those that `--out` writes."""

    @abstractmethod
    def shown(self, rows: np.ndarray | None) -> tuple[Any, pd.DataFrame]:
        """Bring rows into memory for an explanation: their used and their identifying columns."""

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
    def preparation_notes(self, prepared: Prepared) -> list[str]:
        """Say what `prepare` did."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.table.n_rows

    def names_with(self, *roles: str) -> list[str]:
        """Give the columns that have one of these roles."""
        return [column.name for column in self.columns if column.role in roles]

    def find(self, names: Sequence[str]) -> list[str]:
        """Give the table's own spelling of these names, or say which it lacks."""
        own = [column.name for column in self.columns]
        return [own[j] for j in positions(names, own)]

    def present(self, names: Sequence[str]) -> list[str]:
        """Give the table's own spelling of those of these names that it has."""
        own = [column.name for column in self.columns]
        return [own[j] for j in matches(names, own) if j is not None]

    def describe(self, notes: Sequence[str]) -> Provenance:
        """Give what a report says of the table."""
        columns = tuple(ColumnNote(c.name, c.role, c.plan, c.reason) for c in self.columns)
        return Provenance(self.name, self.n_rows, len(columns), columns, tuple(notes))


class FrameData(Dataset):
    """Columns of mixed kinds, in pandas or in Dask. They are prepared before a fit."""

    table: Table

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.table.columns

    def prepare(self, scaling: str, n_jobs: int | None) -> Prepared:
        preparer = TablePreparer(columns=self.columns, scaling=scaling, n_jobs=n_jobs)
        recipe = preparer.fit(self.table.sample).recipe_
        matrix = self.matrix(recipe.names, recipe, n_jobs)
        return Prepared(matrix, recipe.names, recipe.sources, preparer)

    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        if recipe is None:
            return self.frame(names)
        matrix = recipe.transform(self.table.frame, n_jobs)
        return _cut_at(matrix, self.table.edges) if is_dask(matrix) else matrix

    def frame(self, names: Sequence[str] | None = None) -> Any:
        return self.table.frame if names is None else self.table.frame[self.find(names)]

    def shown(self, rows: np.ndarray | None) -> tuple[Any, pd.DataFrame]:
        frame = self.table.frame
        if rows is not None:
            frame = rows_at(frame, rows, self.table.edges) if is_dask(frame) else frame.iloc[rows]
        identifiers = frame[self.names_with(IDENTIFIER)]
        if frame.index.dtype.kind == "O" and frame.index.nlevels == 1:
            labels = frame.index.to_frame(name=frame.index.name or "row")
            identifiers = pd.concat([labels, identifiers], axis=1)
        unused = [column.name for column in self.columns if not column.used]
        frame = frame.drop(columns=unused) if unused else frame
        # An explanation goes by a column's type, and would average a category's codes.
        coded = [name for name in self.names_with(CATEGORY) if frame[name].dtype.kind in "iufM"]
        return frame.astype(dict.fromkeys(coded, "category")) if coded else frame, identifiers

    def column(self, name: str) -> Any:
        return self.table.frame[name]

    def without_gaps(self, name: str) -> Self:
        table = self.table
        filled = table.frame[name].notnull()
        if not table.is_lazy:
            frame = table.frame if filled.all() else table.frame[filled.to_numpy()]
            return type(self)(
                replace(table, frame=frame, sample=frame, n_rows=len(frame)), self.name
            )
        edges = np.cumsum([0, *filled.map_partitions(np.count_nonzero).compute()])
        frame = table.frame.map_partitions(_filled_rows, name, meta=table.frame._meta)
        sample = _filled_rows(table.sample, name)
        table = replace(table, frame=frame, sample=sample, n_rows=int(edges[-1]), edges=edges)
        return type(self)(table, self.name)

    def sampled(self) -> Self:
        sample = self.table.sample
        return type(self)(replace(self.table, frame=sample, n_rows=len(sample)), self.name)

    def preparation_notes(self, prepared: Prepared) -> list[str]:
        aside = [column for column in self.columns if column.role in _SET_ASIDE]
        names = joined([f"{quoted(c.name)} ({c.role})" for c in aside], 8)
        return [f"Set aside {names}."] * bool(aside) + list(prepared.preparer.notes_)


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
        return tuple(columns)

    def prepare(self, scaling: str, n_jobs: int | None) -> Prepared:
        names = self.names_with(NUMBER)
        return Prepared(self.table.take(names), names, np.arange(len(names)), None)

    def matrix(self, names: Sequence[str], recipe: Recipe | None, n_jobs: int | None) -> Any:
        if recipe is None:
            return self.table.take(names)
        return recipe.transform(self.frame(names), n_jobs)

    def frame(self, names: Sequence[str] | None = None) -> Any:
        info = self.table.row_info
        if names is None:
            return info.set_index(info.columns[0]) if info.shape[1] else info
        numbers = set(self.table.names)
        frame = self.table.to_frame([name for name in names if name in numbers])
        for name in names:
            if name not in numbers:
                frame[name] = info[name].array
        return frame[list(names)]

    def shown(self, rows: np.ndarray | None) -> tuple[Any, pd.DataFrame]:
        values, labels = self.table.take(self.names_with(NUMBER)), self.table.row_info.iloc[:, :1]
        return (values, labels) if rows is None else (as_rows(values).take(rows), labels.iloc[rows])

    def column(self, name: str) -> Any:
        if name not in self.table.names:
            return self.table.row_info[name]
        rows = as_rows(self.table.take([name]))
        return pd.Series(np.asarray(rows.per_row(_only_column, dtype=rows.dtype)), name=name)

    def without_gaps(self, name: str) -> Self:
        filled = np.flatnonzero(self.column(name).notna())
        return self if len(filled) == self.n_rows else self._of(self.table.values[filled], filled)

    def sampled(self) -> Self:
        if not is_dask(self.table.values):
            return self
        rows = sample_numbers(self.n_rows)
        return self._of(as_rows(self.table.values).take(rows), rows)

    def preparation_notes(self, prepared: Prepared) -> list[str]:
        return ["The matrix is used as it is: nothing is filled, normalised or logged."]

    def _of(self, values: Any, rows: np.ndarray) -> Self:
        table = replace(self.table, values=values, row_info=self.table.row_info.iloc[rows])
        return type(self)(table, self.name, self.target)


def _name_of(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        return "Table"
    return "Standard input" if source == "-" else Path(source).absolute().name


def _cut_at(matrix: Any, edges: np.ndarray) -> Any:
    """Tell Dask the chunks' lengths, which every pass would otherwise count again."""
    chunks = (tuple(np.diff(edges).tolist()), *matrix.chunks[1:])
    return type(matrix)(matrix.dask, matrix.name, chunks, dtype=matrix.dtype)


def _filled_rows(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    return frame[frame[name].notna().to_numpy()]


def _only_column(block: Any) -> np.ndarray:
    return block @ np.ones(1)
