"""What reading gives: a table of mixed columns, or a matrix that is too large or sparse for one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from scipy import sparse

from clustersift.engine.arrays import Block, Frame, Lazy, is_sparse
from clustersift.engine.frames import FrameRows
from clustersift.tables.columns import Column
from clustersift.tables.names import positions
from clustersift.tables.text import CellColumn


@dataclass
class Cells:
    """A file's table, found but not yet understood."""

    columns: dict[str, CellColumn]  # Arrow text, or typed arrays
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    from_text: bool = False  # the file has no types, so 39.1 is text here
    index: dict[str, CellColumn] = field(default_factory=dict)  # a frame's, which is only written


@dataclass(frozen=True, eq=False)
class Table:
    """A table as its author meant it, beside its cells as they were written."""

    rows: FrameRows  # typed
    sample: pd.DataFrame  # the frame itself, unless it is lazy
    columns: tuple[Column, ...]
    notes: tuple[str, ...]  # every guess and repair
    doubts: tuple[str, ...]  # those of the notes where the file could mean something else
    inputs: tuple[Path, ...]
    original: Cells | FrameRows  # unchanged: codes such as -200 and padding are still there

    @property
    def frame(self) -> Frame:
        """The typed columns."""
        return self.rows.frame

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.rows.n_rows

    def with_columns(self, changed: Sequence[Column]) -> "Table":
        """Give the table with these in the place of the columns of the same names."""
        columns = {column.name: column for column in (*self.columns, *changed)}
        return replace(self, columns=tuple(columns.values()))


@dataclass(frozen=True, eq=False)
class Matrix:
    """Numbers of one kind that stay sparse, mapped or lazy. Estimators take `values` as it is."""

    values: Block | Lazy
    names: tuple[str, ...]
    row_info: pd.DataFrame  # row names and AnnData's annotations; it may have no column
    notes: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()
    layer: str | None = None  # of AnnData
    beside: Table | None = None  # the columns that are described, and the weight
    is_embedding: bool = False  # coordinates from AnnData's `obsm`
    origin: object = None  # the AnnData, or its file's `Source`, to be written again whole

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.values.shape[0]

    def take(self, names: Sequence[str]) -> Block:
        """Give these columns in this order, or say which are missing."""
        found = positions(names, self.names)
        return self.values if found == list(range(len(self.names))) else self.values[:, found]

    def to_frame(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """Give the columns as a frame that is indexed by the rows' names, and as sparse as they."""
        names = self.names if names is None else names
        values = self.take(names)
        index = pd.Index(self.row_info.iloc[:, 0]) if self.row_info.shape[1] else None
        if not is_sparse(values):
            return pd.DataFrame(values, index=index, columns=names, copy=False)
        # pandas' own `from_spmatrix` may take the cells that are not stored to be NaN.
        by_column = sparse.csc_array(values)
        columns = (
            pd.arrays.SparseArray.from_spmatrix(by_column[:, [j]]) for j in range(len(names))
        )
        return pd.DataFrame(dict(zip(names, columns, strict=True)), index=index, copy=False)
