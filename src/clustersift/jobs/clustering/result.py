"""The clusters of a table, and all that can be asked of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs
from rich.console import RenderableType

from clustersift.engine.arrays import Array, Frame, PathLike, PerRow
from clustersift.engine.inputs import as_rows
from clustersift.engine.parameters import check_whole
from clustersift.engine.sampling import WeightedStrata, affordable_rows, stratified_rows
from clustersift.engine.threads import serial_blas
from clustersift.engine.vectors import entries, label_counts
from clustersift.errors import InputError
from clustersift.explain.bins import ShownTable
from clustersift.explain.clusters.description import Description
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.explain.clusters.stored import StoredColumn
from clustersift.explain.clusters.wide import MarkerExplanation, VectorExplanation
from clustersift.explain.source import Provenance
from clustersift.jobs.clustering.checks import Checks
from clustersift.jobs.clustering.empty import EmptyRows
from clustersift.jobs.clustering.fitting import Fit, Fitter
from clustersift.jobs.clustering.methods import Plan, method_of
from clustersift.jobs.clustering.naming import GivenNames, checked_names
from clustersift.jobs.dataset import TableLike
from clustersift.jobs.model.assigned import AssignedRows
from clustersift.jobs.model.models import ClusterModel
from clustersift.jobs.profiling import MOST_FITTED, baselines, profiled
from clustersift.jobs.result import Result
from clustersift.jobs.weighing import Weights
from clustersift.report.clusters.sql import case_expression
from clustersift.report.clusters.workbook import profile_rows
from clustersift.report.terminal import cluster_text
from clustersift.tables.columns import DATE, Column
from clustersift.tables.frames import named_columns
from clustersift.tables.wording import counted
from clustersift.tables.write.atomic import whole_file
from clustersift.tables.write.rows import write_frame

PROFILE_ROWS = 20_000


class Job(NamedTuple):
    """What the results for all numbers of clusters share. `sets` are the patterns' columns."""

    plan: Plan
    fitter: Fitter
    weights: Weights | None
    sets: Mapping[str, Sequence[str]]
    empty: EmptyRows | None


class ClusterResult(Result):
    """The clusters of a table.

    Attributes
    ----------
    labels : array
        Each row's cluster, numbered from 0 by falling size; -1 for a row without any value in the
        columns used. Lazy for a lazy table.
    n_clusters : int
    method, reason : str
        The method that was used, and a sentence on why. "kernel" is the neighbour graph.
    n_rows, columns_used, notes
        `notes` tell every guess and repair, and how the columns were prepared.
    estimator, preparer
        The fitted parts. A matrix has no preparer.
    """

    CHARTS: ClassVar = {"map": "plot_map", "heat_map": "plot_heat_map", "k": "plot_cluster_counts"}

    def __init__(self, job: Job, fit: Fit, names: Mapping[int, str] | None = None) -> None:
        plan = job.plan
        super().__init__(plan.dataset, plan.prepared.names, plan.notes)
        self.estimator, self.preparer = fit.estimator, plan.prepared.preparer
        self.labels, self.n_clusters = fit.labels, len(fit.kept)
        self.method, self.reason = method_of(fit.estimator)
        self._job, self._fitter, self._fit = job, job.fitter, fit
        self._names = checked_names(names, self.n_clusters)
        self._rows = job.fitter.rows
        if job.empty:
            self._rows = as_rows(plan.prepared.matrix, fit.estimator.n_jobs)
            with serial_blas():
                self.labels = np.where(job.empty.marks, -1, fit.assigner.predict(self._rows))

    def at(self, n_clusters: int) -> "ClusterResult":
        """Give the result for another number of clusters, with no reading or preparing.

        Those are other clusters, so names that were given are not carried over.
        """
        check_whole("n_clusters", n_clusters, 1)
        if n_clusters > (n_rows := self._fitter.rows.n_rows):
            raise InputError(f"The table has only {counted(n_rows, 'row')}. Ask for fewer.")
        if n_clusters == self.n_clusters:
            return self
        return ClusterResult(self._job, self._fitter.at(n_clusters))

    def named(self, names: GivenNames) -> "ClusterResult":
        """Give the same clusters under your own names, by number or as a list, with no refit."""
        return ClusterResult(self._job, self._fit, self._names | checked_names(names, None))

    @property
    def grouped(self) -> bool:
        """Whether some of these clusters stand apart from the others, and come back in a refit."""
        return self.explanation.verdict.grouped

    @cached_property
    def explanation(self) -> ClusterExplanation:
        """Profiles, rules, stability and the verdict, as plain data."""
        rows, labels, empty = self._rows, self._fit.labels, self._job.empty
        size = affordable_rows(PROFILE_ROWS, rows.row_length)
        sample = stratified_rows(labels, label_counts(labels, self.n_clusters), size)
        if empty:
            sample = sample._replace(rows=empty.in_table(sample.rows))
        if weights := self._job.weights:
            fitted = empty.left_out_of(weights.values) if empty else weights.values
            sums = label_counts(labels, self.n_clusters, fitted)
            sample = WeightedStrata.of(sample, entries(weights.values, sample.rows), sums)
        kind, matrix = self._job.plan.kind, rows.take(sample.rows)
        table, identifiers = self._dataset.shown(sample.rows)
        table, texts = self._beside(sample.rows) if kind == "vectors" else (table, None)
        facts = (
            sample,
            table,
            identifiers,
            Checks(self._fit, matrix, sample),
            self._fitter.choice,
            self.reason,
            self._names,
            weights.column.name if weights else None,
            (lambda: self._description) if self._dataset.described else None,
        )
        if kind == "vectors":
            return VectorExplanation(*facts).of(texts)
        if kind == "table":
            return ClusterExplanation(*facts)
        return MarkerExplanation(*facts).of(matrix, kind)

    def markers(self) -> pd.DataFrame:
        """Rank every column of counts or words for each cluster; of vectors, a text's words.

        All rows are first scaled to the median total. `score` is the difference from the other
        rows in the logarithms, in standard deviations, and `share` counts rows above zero.
        Markers come first: 1.5 times as high, beyond chance, and in five rows or more.
        """
        return self.explanation.marker_table()

    def write_markers(self, path: PathLike) -> list[str]:
        """Write `markers()` in the format that the path's suffix names. Gives notes."""
        return write_frame(self.markers(), path, self._dataset.table.inputs)

    @cached_property
    def sql(self) -> str:
        """The rules as one `CASE ... END` expression on the table as the file holds it."""
        explanation, columns = self.explanation, {c.name: c for c in self._dataset.columns}
        if not explanation.has_rules:
            raise InputError(
                "No column of the file tells these clusters apart by a rule, so there is no SQL "
                "to write. Save the model, and apply it to label other rows."
            )
        asked, stored, rows = explanation.tree.columns, {}, explanation.sampled_rows
        cells = named_columns(self._dataset.stored(asked).take(rows)) if asked else {}
        for name in asked:
            read = explanation.column(name)
            own = cells[name] if name in cells else pd.Series(read.values)
            stored[name] = StoredColumn.of(columns[name], read, own)
        return case_expression(explanation.tree, self._cluster_names, stored)

    def write_sql(self, path: PathLike) -> None:
        """Write `sql` to a file."""
        text = self.sql
        with whole_file(path, self._dataset.table.inputs) as temporary:
            temporary.write_bytes(text.encode(errors="replace"))  # line breaks in values stay

    def profiles(self) -> pd.DataFrame:
        """Give averages, shares and totals over all rows, with a column for each cluster."""
        heading, *rows = profile_rows(self._description)
        return pd.DataFrame(rows, columns=heading).set_index(heading[:2])

    @property
    def clarity(self) -> PerRow:
        """How clearly each row belongs, from 0 to 1: for a mixture, its cluster's probability."""
        return self._assigned.clarity

    @property
    def unusual(self) -> PerRow:
        """Whether each row fits no cluster. It still has the label of the nearest."""
        return self._assigned.unusual

    @cached_property
    def model(self) -> ClusterModel:
        """What `save` writes."""
        return structs.replace(self._labelling, baselines=baselines(self._dataset, self._telling))

    def predict(self, table: TableLike, **reading: Any) -> PerRow:
        """Give the clusters of another table's rows."""
        return self._labelling.predict(table, **reading)

    def to_frame(self) -> Frame:
        return self._assigned.to_frame()

    def write(self, path: PathLike, clarity: bool = False) -> list[str]:
        """Write every row unchanged, with `cluster` and, if asked, `clarity` and `unusual`.

        Given names add `cluster_name`, and a workbook has `profiles()` on a second sheet.
        """
        return self._assigned.write(path, clarity)

    def __rich__(self) -> RenderableType:
        return cluster_text(self.explanation, self._source())

    @cached_property
    def _assigned(self) -> AssignedRows:
        rows, model = self._rows, self._labelling
        return AssignedRows(
            self._dataset, rows, self.labels, model, None, lambda: self._description
        )

    @cached_property
    def _labelling(self) -> ClusterModel:
        """The model without its baselines, which take a pass over the table."""
        weights = self._job.weights
        return ClusterModel(
            tuple(self.columns_used),
            self._cluster_names,
            tuple(self.explanation.sizes.tolist()),
            None if self.preparer is None else self.preparer.recipe_,
            self._fit.assigner,  # type: ignore[arg-type]
            self._dataset.layer,
            self.explanation.unusual_above,
            is_named=bool(self._names),
            weight=weights.column if weights else None,
            weighted_shares=tuple(self.explanation.shares.tolist()) if weights else (),
            vector=self._job.plan.vector,
            holds_vectors=self._job.plan.kind == "vectors",
        )

    def _beside(self, rows: Array) -> tuple[ShownTable, pd.Series | None]:
        """Give some rows of what may describe vectors: numbers and categories, and prose."""
        columns = [column for column in self._dataset.described if column.role != DATE]
        names, text = [column.name for column in columns], self._dataset.text_column
        wanted = [*names, text] if text else names
        cells = self._dataset.cells(rows, wanted) if wanted else pd.DataFrame(index=rows)
        return ShownTable(cells[names], columns), cells[text] if text else None

    def _source(self, *more: str, show_rows: bool = False) -> Provenance:
        return self._dataset.describe([*self.notes, *more], show_rows, self._job.plan.kind)

    @property
    def _cluster_names(self) -> tuple[str, ...]:
        return tuple(profile.name for profile in self.explanation.profiles)

    @property
    def _telling(self) -> list[Column]:
        """The columns that were used or, of a wide table, those that tell most."""
        names = set(self.explanation.key_columns[:MOST_FITTED]) & set(self.columns_used)
        return [column for column in self._dataset.columns if column.name in names]

    @cached_property
    def _description(self) -> Description:
        dataset, weights, explanation = self._dataset, self._job.weights, self.explanation
        columns = list({c.name: c for c in [*self._telling, *dataset.described]}.values())
        vectors = [self.labels, *([weights.values] if weights else [])]
        return Description(
            self._cluster_names,
            tuple(explanation.sizes.tolist()),
            tuple(explanation.shares.tolist()),
            explanation.weight,
            *profiled(dataset, columns, vectors, self.n_clusters, self._job.sets),
        )

    def _draw_page(self, show_rows: bool) -> str:
        from clustersift.report.page import cluster_page

        return cluster_page(self.explanation, self._source(show_rows=show_rows))

    def _answer(self) -> dict[str, object]:
        at_edge = self.explanation.is_best and self._fitter.choice and self._fitter.choice.at_edge
        verdict = {"grouped": self.grouped, "at_edge": bool(at_edge)}
        return {
            "n_clusters": self.n_clusters,
            **verdict,
            "method": self.method,
            "reason": self.reason,
        }
