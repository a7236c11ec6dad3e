"""A table of mixed columns as a job sees it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from clustersift.engine.arrays import Array, Frame, PerRow
from clustersift.engine.frames import FrameRows, Result
from clustersift.errors import option
from clustersift.explain.bins import ShownTable
from clustersift.jobs.dataset.base import Dataset, Prepared
from clustersift.tables.columns import (
    CONSTANT,
    DATE,
    IDENTIFIER,
    TARGET,
    TEXT,
    VECTOR,
    Column,
)
from clustersift.tables.frames import assembled
from clustersift.tables.parse.roles import repeated_identifier
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.table import Cells, Table
from clustersift.tables.wishes import earlier_clusters
from clustersift.tables.wording import joined, listed, quoted

if TYPE_CHECKING:
    from clustersift.tables.prepare.preparer import TablePreparer

_SET_ASIDE = (IDENTIFIER, DATE, TEXT, CONSTANT, VECTOR)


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

    def sampled_column(self, name: str) -> pd.Series:
        return self.table.sample[name]

    def with_columns(self, changed: Sequence[Column]) -> Self:
        return type(self)(self.table.with_columns(changed), self.name)

    def without_gaps(self, name: str) -> Self:
        step, table = partial(_filled_rows, name=name), self.table
        filled = replace(table, rows=table.rows.filtered(step), sample=step(table.sample))
        return type(self)(filled, self.name)

    def sampled(self) -> Self:
        sample = self.table.sample
        return type(self)(replace(self.table, rows=FrameRows(sample)), self.name)

    def preparation_notes(self, prepared: Prepared | None) -> list[str]:
        aside = [c for c in self.columns if c.role in _SET_ASIDE and not (c.used or c.described)]
        names = joined([f"{quoted(c.name)} ({c.role})" for c in aside], 8)
        notes = [f"Set aside {names}."] * bool(aside)
        if earlier := [c.name for c in earlier_clusters(self.columns) if c.left_out]:
            notes.append(
                f"Took {listed(earlier)} for an earlier result, which is left out of the fit. "
                f"{option('use', '*')} fits on all."
            )
        if not self.names_with(TARGET):
            notes += repeated_identifier(self.columns, len(self.table.sample))
        return notes + list(prepared.preparer.notes_ if prepared and prepared.preparer else ())


def _filled_rows(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    filled = frame[name].notna().to_numpy()
    return frame if filled.all() else frame[filled]
