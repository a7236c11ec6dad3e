"""What a job keeps of a fit, and what that does to later tables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustersift.engine.arrays import Array, Frame, PathLike, PerRow
from clustersift.engine.inputs import as_rows
from clustersift.engine.parts import Part, require
from clustersift.engine.threads import serial_blas
from clustersift.errors import InputError, option
from clustersift.explain.clusters.drift import Baseline
from clustersift.explain.wording import percent
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.jobs.dataset.vectors import VectorColumn
from clustersift.jobs.model.assigned import AssignedRows, Previous
from clustersift.jobs.model.assigners import AnyAssigner
from clustersift.jobs.model.previous import earlier_labels, match_rows
from clustersift.report.text import printable
from clustersift.tables.columns import NUMBER, VECTOR, Column, Spelling
from clustersift.tables.parse.vectors import vector_length
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.prepare.surprises import empty_rows, refuse_other_percentages
from clustersift.tables.table import Table
from clustersift.tables.wording import counted, joined
from clustersift.tables.write.rows import write_rows

MOST_DIFFERING = 0.02


class ClusterModel(Part, frozen=True, tag="clustering"):
    """Gives new rows their clusters. Nothing is refitted: a row's cluster depends on it alone.

    `columns` are those that a new table needs. `names` and `sizes` describe the clusters as they
    were in training. `recipe` is None where the fit took a matrix as it was, and `layer`
    is the one of AnnData that it took. A row with no value at all gets no cluster, which is -1.
    """

    columns: tuple[str, ...]
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    recipe: Recipe | None
    assigner: AnyAssigner
    layer: str | None = None
    unusual_above: float | None = None  # the misfit beyond which a row fits no cluster
    assigns_empty_rows: bool = False  # as models of format 1 do
    is_named: bool = False  # the user gave names, so outputs have them
    baselines: tuple[Baseline, ...] = ()  # of the most telling columns, to show drift
    weight: Column | None = None
    weighted_shares: tuple[float, ...] = ()
    vector: VectorColumn | None = None  # the only column, if its cells are vectors
    holds_vectors: bool = False  # so no column of the fit is profiled

    def __post_init__(self) -> None:
        width = len(self.columns) if self.recipe is None else len(self.recipe.sources)
        names = self.columns if self.recipe is None else self.recipe.names
        if self.vector:
            width, names = self.vector.length, (self.vector.name,)
        require(0 < width == self.assigner.n_columns, "centres for its columns")
        require(names == self.columns and len(set(names)) == len(names), "columns")
        require(len(self.names) == len(self.sizes) == len(self.assigner.numbers), "clusters")
        require(min(self.sizes) >= 0 and any(self.sizes), "sizes")
        require(len(self.weighted_shares) == len(self.sizes) * bool(self.weight), "shares")
        require({each.bands.column.name for each in self.baselines} <= set(names), "baselines")

    def __repr__(self) -> str:
        clusters = counted(len(self.names), "cluster")
        return f"<ClusterModel: {clusters} on {counted(len(self.columns), 'column')}>"

    def apply(
        self,
        table: TableLike,
        *,
        previous: TableLike | None = None,
        identifier: str | None = None,
        n_jobs: int | None = None,
        **reading: Any,
    ) -> AssignedRows:
        """Give a file, frame or matrix its clusters. `reading` is as for `read_table`.

        `previous` is an earlier output, whose rows are matched with the table's to show who moved.
        `identifier` names the column to match by, where the table's own identifier will not do.
        """
        if identifier is not None and previous is None:
            raise InputError(
                f"{option('identifier')} matches rows with {option('previous')}, so give that too."
            )
        dataset = open_dataset(table, known=self._known, known_layer=self.layer, **reading)
        assigned = self._assigned(dataset, n_jobs)
        if previous is not None:
            earlier = open_dataset(previous, known=self._known)
            before, count = earlier_labels(earlier, len(self.names)), len(self.names)
            labels = np.asarray(assigned.labels)
            matched = match_rows(earlier, before, dataset, labels, count, identifier)
            assigned.previous = Previous(
                matched.movement,
                matched.before,
                earlier.table.inputs,
                self._doubts(earlier, before, n_jobs),
            )
        return assigned

    @property
    def _known(self) -> list[Column]:
        used = _as_numbers(self.columns) if self.recipe is None else self.recipe.columns
        if self.vector:
            used = [Column(self.vector.name, VECTOR, "", Spelling())]
        return [*used, *filter(None, [self.weight])]

    def _assigned(self, dataset: Dataset, n_jobs: int | None) -> AssignedRows:
        if self.vector:
            rows = as_rows(self.vector.matrix(dataset, allow_gaps=True), n_jobs)
            with serial_blas():
                labels = self.vector.without_gaps(self.assigner.predict(rows), dataset)
            return AssignedRows(dataset, rows, labels, self)
        if self.recipe is not None:
            refuse_other_percentages(self.recipe, dataset.columns, dataset.frame(self.columns))
        rows = as_rows(dataset.matrix(self.columns, self.recipe, n_jobs), n_jobs)
        names = self.columns if self.recipe is None else self.recipe.output_names
        with serial_blas():
            labels = self.assigner.predict(rows, names)
        if self.recipe and isinstance(dataset.table, Table) and not self.assigns_empty_rows:
            labels = np.where(empty_rows(self.recipe, dataset.table.rows), -1, labels)
        return AssignedRows(dataset, rows, labels, self)

    def _doubts(self, earlier: Dataset, labels: Array, n_jobs: int | None) -> list[str]:
        """Say so if an earlier output is not this model's, which only its columns can show."""
        if len(earlier.present(self.columns)) < len(self.columns):
            return []
        if self.vector and not vector_length(earlier.sampled_column(*earlier.find(self.columns))):
            return []  # a text file has only their spelling
        differing = np.mean(np.asarray(self._assigned(earlier, n_jobs).labels) != labels)
        doubt = (
            f"This model would put {percent(differing)} of the previous table's rows in other "
            "clusters than they have there. If another model made it, the moves mean nothing."
        )
        return [doubt] * bool(differing > MOST_DIFFERING)

    def predict(self, table: TableLike, **reading: Any) -> PerRow:
        """Give each row's cluster, lazily for a lazy table. Surprises in it are warned of."""
        assigned = self.apply(table, **reading)
        for surprise in assigned.surprises:
            warnings.warn(surprise, stacklevel=2)
        return assigned.labels


class SelectionModel(Part, frozen=True, tag="selection"):
    """Reduces a table to the picked columns, with its identifiers and target where it has them."""

    identifiers: tuple[Column, ...]
    picks: tuple[Column, ...]
    target: Column | None
    layer: str | None = None

    def __post_init__(self) -> None:
        require(self.picks and len({c.name for c in self._known}) == len(self._known), "columns")

    def __repr__(self) -> str:
        return f"<SelectionModel: {printable(joined(self.columns))}>"

    @property
    def columns(self) -> tuple[str, ...]:
        """The picked columns in order, which a new table needs."""
        return tuple(column.name for column in self.picks)

    def apply(
        self, table: TableLike, *, n_jobs: int | None = None, **reading: Any
    ) -> "ReducedTable":
        """Reduce a file, frame or matrix. `reading` is as for `read_table`."""
        return self.reduce(
            open_dataset(table, known=self._known, known_layer=self.layer, **reading)
        )

    def transform(self, table: TableLike, **reading: Any) -> PerRow:
        """Give a frame of the picked columns alone, in their own units."""
        reduced = self.apply(table, **reading)
        return reduced.dataset.frame(reduced.selected)

    def reduce(self, dataset: Dataset) -> "ReducedTable":
        """Reduce a table that is already open."""
        selected = dataset.find(self.columns)
        return ReducedTable(dataset, selected, dataset.present([c.name for c in self._known]))

    @property
    def _known(self) -> tuple[Column, ...]:
        return (*self.identifiers, *self.picks, *filter(None, [self.target]))


@dataclass(eq=False, repr=False)
class ReducedTable:
    """A table, its picked columns, and all the columns that are `kept` with them."""

    dataset: Dataset
    selected: list[str]
    kept: list[str]

    @property
    def notes(self) -> list[str]:
        """How the table was read."""
        return list(self.dataset.table.notes)

    def to_frame(self) -> Frame:
        """Give the identifiers, the picks and the target."""
        return self.dataset.frame(self.kept)

    def write(self, path: PathLike) -> list[str]:
        """Write those columns of every row, unchanged. Gives notes."""
        return write_rows(self.dataset.table, path, keep=self.kept)

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        names = {"columns_used": self.selected, "selected": self.selected}
        return {"n_rows": self.dataset.n_rows, **names, "notes": self.notes}

    def __repr__(self) -> str:
        size = f"{counted(self.dataset.n_rows, 'row')}, {counted(len(self.kept), 'column')} kept"
        return printable(f"{self.dataset.name}: {size}: {joined(self.kept, 30)}")


def _as_numbers(names: Sequence[str]) -> list[Column]:
    spelling = Spelling(NUMBER)
    return [Column(name, NUMBER, "", spelling) for name in names]
