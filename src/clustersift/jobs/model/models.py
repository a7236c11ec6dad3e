"""What a job keeps of a fit, and what that does to later tables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clustersift.engine.arrays import Array, Block, Frame, PathLike, PerRow
from clustersift.engine.frames import frame_rows
from clustersift.engine.inputs import as_rows
from clustersift.engine.parts import Part, require
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import coded, label_counts
from clustersift.explain.wording import percent
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.jobs.model.assigners import AnyAssigner
from clustersift.report.cluster_findings import unusual_sentence
from clustersift.report.text import printable
from clustersift.tables.columns import NUMBER, Column, Spelling
from clustersift.tables.prepare.recipe import Recipe
from clustersift.tables.prepare.surprises import (
    empty_row_notes,
    refuse_other_percentages,
    surprises_in,
    without_empty_rows,
)
from clustersift.tables.table import Table
from clustersift.tables.wording import counted, joined
from clustersift.tables.write.rows import named_apart, write_rows

ASSESSED_ROWS = 20_000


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

    def __post_init__(self) -> None:
        width = len(self.columns) if self.recipe is None else len(self.recipe.sources)
        names = self.columns if self.recipe is None else self.recipe.names
        require(0 < width == self.assigner.n_columns, "centres for its columns")
        require(names == self.columns and len(set(names)) == len(names), "columns")
        require(len(self.names) == len(self.sizes) == len(self.assigner.numbers), "clusters")
        require(min(self.sizes) >= 0 and any(self.sizes), "sizes")

    def __repr__(self) -> str:
        clusters, columns = (
            counted(len(self.names), "cluster"),
            counted(len(self.columns), "column"),
        )
        return f"<ClusterModel: {clusters} on {columns}>"

    def apply(
        self, table: TableLike, *, n_jobs: int | None = None, **reading: Any
    ) -> "AssignedRows":
        """Give a file, frame or matrix its clusters. `reading` is as for `read_table`."""
        known = _as_numbers(self.columns) if self.recipe is None else self.recipe.columns
        dataset = open_dataset(table, known=known, known_layer=self.layer, **reading)
        if self.recipe is not None:
            refuse_other_percentages(self.recipe, dataset.columns, dataset.frame(self.columns))
        rows = as_rows(dataset.matrix(self.columns, self.recipe, n_jobs), n_jobs)
        names = self.columns if self.recipe is None else self.recipe.output_names
        with serial_blas():
            labels = self.assigner.predict(rows, names)
        if self.recipe and isinstance(dataset.table, Table) and not self.assigns_empty_rows:
            labels = without_empty_rows(labels, self.recipe, dataset.table.rows)
        return AssignedRows(dataset, rows, labels, self)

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
class AssignedRows:
    """A table and its rows' clusters."""

    dataset: Dataset
    rows: Rows  # as prepared
    labels: PerRow
    model: ClusterModel

    @cached_property
    def surprises(self) -> list[str]:
        """What the table holds that the training rows did not, such as unseen categories."""
        recipe = self.model.recipe
        if recipe is None:
            return []
        frame = frame_rows(self.dataset.frame(recipe.names)).sample
        empty = [] if self.model.assigns_empty_rows else empty_row_notes(recipe, frame)
        return surprises_in(recipe, frame, sum(self.model.sizes)) + empty

    @property
    def notes(self) -> list[str]:
        """How the table was read, and its surprises."""
        return [*self.dataset.table.notes, *self._unusual_note, *self.surprises]

    @property
    def clarity(self) -> PerRow:
        """How clearly each row belongs to its cluster, from 0 to 1."""
        return self._assessment[:, 0] * np.greater_equal(self.labels, 0)

    @property
    def unusual(self) -> PerRow:
        """Whether each row fits no cluster. A format 1 model cannot tell, and marks none."""
        bar = self.model.unusual_above
        return self._assessment[:, 1] > (np.inf if bar is None else bar)

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each cluster."""
        return label_counts(coded(_from_one, self.labels), len(self.model.names) + 1)[1:]

    def to_frame(self) -> Frame:
        """Give the table with a `cluster` column; of a matrix, the rows' annotations."""
        frame = self.dataset.frame()
        return frame.assign(**named_apart({"cluster": self.labels}, list(frame.columns))[0])

    def write(self, path: PathLike, clarity: bool = False) -> list[str]:
        """Write every row unchanged, with `cluster` and, if asked, `clarity` and `unusual`."""
        more = {"clarity": self.clarity.round(3), "unusual": self.unusual} if clarity else {}
        return write_rows(self.dataset.table, path, add={"cluster": self.labels, **more})

    @cached_property
    def _assessment(self) -> PerRow:
        return self.rows.per_row(_assess, self.model.assigner, dtype=np.float64, width=2)

    @cached_property
    def _unusual_note(self) -> list[str]:
        if self.model.unusual_above is None:
            return []
        sample = self.rows.take(
            uniform_rows(self.rows.n_rows, affordable_rows(ASSESSED_ROWS, self.rows.row_length))
        )
        share = np.mean(self.model.assigner.assess(sample)[:, 1] > self.model.unusual_above)
        return [unusual_sentence(share, sample.shape[0], self.rows.n_rows)] if share else []

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        clusters = enumerate(zip(self.model.names, self.sizes.tolist(), strict=True))
        return {
            "n_rows": self.dataset.n_rows,
            "columns_used": self.dataset.find(self.model.columns),
            "n_clusters": len(self.sizes),
            "clusters": [{"number": h, "name": name, "size": size} for h, (name, size) in clusters],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        n_rows, model = self.dataset.n_rows, self.model
        lines = [f"{self.dataset.name}: {counted(self.sizes.sum(), 'row')} assigned", ""]
        lines.append(f"Cluster  {'Rows':>11}  Share  In training  Name")
        for h, size in enumerate(self.sizes):
            now, then = percent(size / n_rows), percent(model.sizes[h] / sum(model.sizes))
            lines.append(f"{h:>7}  {size:>11,}  {now:>5}  {then:>11}  {model.names[h]}")
        return "\n".join(map(printable, lines))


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


def _from_one(labels: Array) -> Array:
    return labels + 1


def _assess(block: Block, assigner: AnyAssigner) -> Array:
    return assigner.assess(block)


def _as_numbers(names: Sequence[str]) -> list[Column]:
    spelling = Spelling(NUMBER)
    return [Column(name, NUMBER, "", spelling) for name in names]
