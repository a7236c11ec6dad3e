"""A table whose rows have their clusters: writing it, and comparing it with the training rows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs
from rich.console import RenderableType

from clustersift.engine.arrays import Array, Block, Frame, PathLike, PerRow
from clustersift.engine.frames import frame_rows
from clustersift.engine.rows import Rows
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.engine.vectors import coded, entries, label_counts
from clustersift.explain.clusters.description import Description
from clustersift.explain.clusters.drift import Drift, Movement, column_drifts, share_marks
from clustersift.explain.contrasts import shares
from clustersift.explain.source import Provenance
from clustersift.explain.wording import json_ready
from clustersift.jobs.dataset import Dataset
from clustersift.jobs.model.assigners import AnyAssigner
from clustersift.jobs.profiling import MOST_FITTED, band_counts, profiled
from clustersift.jobs.weighing import Weights, weights_of
from clustersift.report.clusters.findings import unusual_sentence
from clustersift.report.clusters.workbook import profile_sheets
from clustersift.report.terminal import drift_text, rendered
from clustersift.tables.prepare.surprises import empty_row_notes, surprises_in
from clustersift.tables.wording import counted, quoted
from clustersift.tables.write.atomic import whole_file
from clustersift.tables.write.rows import named_apart, write_rows

if TYPE_CHECKING:
    from clustersift.jobs.model.models import ClusterModel

ASSESSED_ROWS = 20_000


class Previous(NamedTuple):
    """What an earlier output tells. `labels` are the clusters that the rows had in it, or -1."""

    movement: Movement
    labels: Array
    inputs: tuple[Path, ...]
    doubts: list[str]


@dataclass(eq=False, repr=False)
class AssignedRows:
    """A table and its rows' clusters."""

    dataset: Dataset
    rows: Rows  # as prepared
    labels: PerRow
    model: "ClusterModel"
    previous: Previous | None = None
    describer: Callable[[], Description] | None = None  # by default, of the model's columns

    @cached_property
    def surprises(self) -> list[str]:
        """What the table holds that the training rows did not, such as unseen categories."""
        recipe = self.model.recipe
        count = self.dataset.n_rows - int(self.sizes.sum())
        if self.model.vector and count:
            return [f"Gave the cluster -1 to {counted(count, 'row')} without a vector."]
        if recipe is None:
            return []
        frame = frame_rows(self.dataset.frame(recipe.names)).sample
        return surprises_in(recipe, frame, sum(self.model.sizes)) + empty_row_notes(count)

    @property
    def notes(self) -> list[str]:
        """How the table was read, and its surprises."""
        notes = [*self.dataset.table.notes, *self._unusual_note, *self.surprises]
        if self.model.weight and not self._weights:
            notes.append(
                f"The table has no weight {quoted(self.model.weight.name)}, so the shares count "
                "rows, now and in training."
            )
        return notes

    @property
    def clarity(self) -> PerRow:
        """How clearly each row belongs to its cluster, from 0 to 1."""
        return self._assessment[:, 0] * np.greater_equal(self.labels, 0)

    @property
    def unusual(self) -> PerRow:
        """Whether each row fits no cluster. A format 1 model cannot tell, and marks none."""
        bar = self.model.unusual_above
        is_far = self._assessment[:, 1] > (np.inf if bar is None else bar)
        return is_far & np.greater_equal(self.labels, 0)

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each cluster."""
        return self._counted(None)

    @cached_property
    def shares(self) -> Array:
        """Each cluster's share of the rows that have one, weighted as in training if it can be."""
        return shares(self._counted(self._weights.values) if self._weights else self.sizes)

    @cached_property
    def drift(self) -> Drift:
        """How the shares and the columns differ from training, and who moved since `previous`."""
        baselines = self.model.baselines
        names = self.dataset.find([each.bands.column.name for each in baselines])
        cuts = [
            structs.replace(each.bands, column=structs.replace(each.bands.column, name=name))
            for each, name in zip(baselines, names, strict=True)
        ]
        columns = column_drifts(baselines, band_counts(self.dataset, cuts), sum(self.model.sizes))
        return replace(self._share_drift, columns=columns)

    def to_frame(self) -> Frame:
        """Give the table with a `cluster` column; of a matrix, the rows' annotations."""
        frame = self.dataset.frame()
        return frame.assign(**named_apart(self._added(), list(frame.columns))[0])

    def write(self, path: PathLike, clarity: bool = False) -> list[str]:
        """Write every row unchanged, with `cluster` and, if asked, `clarity` and `unusual`."""
        more = {"clarity": self.clarity.round(3), "unusual": self.unusual} if clarity else {}
        describer = self.describer or self._description
        return write_rows(
            self.dataset.table,
            path,
            add=self._added() | more,
            inputs=self._inputs,
            sheets=lambda: profile_sheets(describer()),
        )

    @cached_property
    def html(self) -> str:
        """The report on drift and movement, as one page that needs no network."""
        return self._draw_page(False)

    def report(self, path: PathLike, *, show_rows: bool = False) -> None:
        """Write the report. Only with `show_rows` does it hold the cells that notes quote."""
        page = self._draw_page(True) if show_rows else self.html
        with whole_file(path, self._inputs) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        drift = self.drift
        facts = zip(drift.names, drift.sizes, drift.now, drift.then, strict=True)
        keys = "name", "size", "share", "training_share"
        return {
            "n_rows": self.dataset.n_rows,
            "columns_used": self.dataset.find(self.model.columns),
            "n_clusters": len(self.sizes),
            "clusters": [
                {"number": h, **dict(zip(keys, each, strict=True))} for h, each in enumerate(facts)
            ],
            "drift": json_ready(asdict(drift)["columns"]),
            "movement": json_ready(asdict(drift)["movement"]),
            "notes": [*self.notes, *drift.doubts],
        }

    def __rich__(self) -> RenderableType:
        # The columns' drift takes a pass over the table, which a plain run is spared.
        return drift_text(self._share_drift, self._source(True))

    def __repr__(self) -> str:
        return rendered(self.__rich__())

    def _added(self) -> dict[str, PerRow]:
        added = {"cluster": self.labels}
        if self.model.is_named:
            names = np.array([*self.model.names, None], object)  # -1 takes the last
            added["cluster_name"] = coded(names.take, self.labels).astype(object)
        if self.previous:
            # Adding to the labels cuts these into the same parts, if those are lazy.
            added["previous_cluster"] = np.multiply(self.labels, 0) + self.previous.labels
        return added

    def _counted(self, weights: PerRow | None) -> Array:
        return label_counts(coded(_from_one, self.labels), len(self.model.names) + 1, weights)[1:]

    def _description(self) -> Description:
        used = self.dataset.find(
            () if self.model.holds_vectors else self.model.columns[:MOST_FITTED]
        )
        columns = [column for column in self.dataset.columns if column.name in used]
        vectors = [self.labels, *([self._weights.values] if self._weights else [])]
        found = profiled(self.dataset, columns, vectors, len(self.sizes), {})
        drift = self._share_drift
        return Description(drift.names, drift.sizes, drift.now, drift.weight, *found)

    def _draw_page(self, show_rows: bool) -> str:
        from clustersift.report.page import drift_page

        return drift_page(self.drift, self._source(show_rows))

    def _source(self, show_rows: bool) -> Provenance:
        return replace(self.dataset.describe(self.notes, show_rows), columns=())

    @property
    def _inputs(self) -> list[Path]:
        return [*self.dataset.table.inputs, *(self.previous.inputs if self.previous else ())]

    @cached_property
    def _weights(self) -> Weights | None:
        return weights_of(self.dataset)

    @cached_property
    def _share_drift(self) -> Drift:
        model, weights = self.model, self._weights
        then = np.array(model.weighted_shares) if weights else shares(np.array(model.sizes))
        # Unequal weights make fewer rows' worth of evidence; about as much so in training.
        worth = weights.n_effective / self.dataset.n_rows if weights else 1
        marks = share_marks(then, self.shares, worth * sum(model.sizes), worth * self.sizes.sum())
        return Drift(
            model.names,
            tuple(self.sizes.tolist()),
            tuple(then.tolist()),
            tuple(self.shares.tolist()),
            marks,
            weights.column.name if weights else None,
            (),
            len(model.columns),
            self.previous.movement if self.previous else None,
            tuple(self.previous.doubts) if self.previous else (),
            model.holds_vectors,
        )

    @cached_property
    def _assessment(self) -> PerRow:
        return self.rows.per_row(_assess, self.model.assigner, dtype=np.float64, width=2)

    @cached_property
    def _unusual_note(self) -> list[str]:
        if self.model.unusual_above is None:
            return []
        rows = uniform_rows(self.rows.n_rows, affordable_rows(ASSESSED_ROWS, self.rows.row_length))
        is_far = self.model.assigner.assess(self.rows.take(rows))[:, 1] > self.model.unusual_above
        if is_far.any():  # lazy labels take a pass
            is_far &= entries(self.labels, rows) >= 0
        share = float(is_far.mean())
        return [unusual_sentence(share, len(rows), self.rows.n_rows)] if share else []


def _from_one(labels: Array) -> Array:
    return labels + 1


def _assess(block: Block, assigner: AnyAssigner) -> Array:
    return assigner.assess(block)
