"""What every job may ask of a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, Block, Frame, Lazy, PerRow
from clustersift.engine.frames import FrameRows, Result
from clustersift.explain.bins import ShownTable
from clustersift.explain.source import Provenance
from clustersift.tables.columns import (
    IDENTIFIER,
    TEXT,
    VECTOR,
    Column,
)
from clustersift.tables.names import matches, picked, positions
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.table import Cells, Matrix, Table

if TYPE_CHECKING:
    from clustersift.tables.prepare.preparer import TablePreparer

TableLike: TypeAlias = object  # a path, a frame of any library, a matrix or AnnData


class Prepared(NamedTuple):
    """A table as numbers, the file's columns that are in it, and what prepared them."""

    matrix: Block | Lazy
    names: Sequence[str]
    preparer: "TablePreparer | None"

    @property
    def sources(self) -> Array:
        """For each column of the matrix, its place in `names`."""
        return self.preparer.recipe_.sources if self.preparer else np.arange(len(self.names))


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
    def sampled_column(self, name: str) -> pd.Series:
        """Give one column in memory: whole, or a sample if the table is lazy."""

    @abstractmethod
    def with_columns(self, changed: Sequence[Column]) -> Self:
        """Give the same table, with another purpose for some columns."""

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
    def holds_vectors(self) -> bool:
        """Whether the data is a column of vectors, or an embedding from AnnData."""
        if isinstance(self.table, Matrix):
            return self.table.is_embedding
        return any(column.role == VECTOR for column in self.used)

    @property
    def used(self) -> list[Column]:
        """The columns that a fit sees."""
        return [column for column in self.columns if column.used]

    @property
    def described(self) -> list[Column]:
        """The columns that are profiled by cluster."""
        return [column for column in self.columns if column.described and column.role != TEXT]

    @property
    def text_column(self) -> str | None:
        """The column whose words describe the clusters."""
        return next((c.name for c in self.columns if c.described and c.role == TEXT), None)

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

    def describe(
        self, notes: Sequence[str], show_rows: bool = True, kind: str = "table"
    ) -> Provenance:
        """Give what a report says of the table. Only with `show_rows` do notes quote cells."""
        told = tuple(note if show_rows else getattr(note, "gist", note) for note in notes)
        size = self.n_rows, len(self.columns)
        return Provenance(self.name, *size, self.columns, told, show_rows, kind)
