"""How a table is read, and what a job would do with each column."""

from collections.abc import Sequence
from typing import Any

from rich.console import RenderableType

import clustersift
from clustersift.choosing.wide.recognising import FEWEST_COLUMNS
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.report.terminal import inspect_text
from clustersift.tables.columns import TARGET
from clustersift.tables.names import as_names


def inspect_table(table: TableLike, space: str = "auto", **reading: Any) -> "Inspection":
    """Read a table and plan its preparation, but fit no method."""
    if reading.get("target") is None:
        reading = {"describe": None, "for_clustering": True} | reading
    dataset = open_dataset(table, **reading)
    return Inspection(dataset, space, as_names(reading.get("use")), reading.get("describe"))


class Inspection:
    """What `clustersift inspect` shows."""

    def __init__(
        self, dataset: Dataset, space: str, use: Sequence[str], describe: Sequence[str] | None
    ) -> None:
        planned, notes, kind = _planned(dataset.sampled(), space, use, describe)
        self._dataset = dataset.with_columns(
            [c for c in planned.columns if c.left_out or c.described]
        )
        self._used = [column.name for column in self._dataset.used]
        self._notes = [*dataset.table.notes, *notes]
        self._source = self._dataset.describe(self._notes, kind=kind)

    def __rich__(self) -> RenderableType:
        return inspect_text(self._source)

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        columns = [
            {"name": c.name, "role": c.role, "action": self._source.plan(c), "reason": c.reason}
            for c in self._dataset.columns
        ]
        always = {"n_rows": self._dataset.n_rows, "columns_used": self._used}
        return always | {"n_columns": len(columns), "columns": columns, "notes": self._notes}


def _planned(
    dataset: Dataset, space: str, use: Sequence[str], describe: Sequence[str] | None
) -> tuple[Dataset, list[str], str]:
    """An ordinary table is clustered as it is, and is told of without loading scikit-learn."""
    if not dataset.used:
        return dataset, [], "table"
    if dataset.names_with(TARGET):
        prepared = dataset.prepare(clustersift.TablePreparer(scaling="unless_shared"))
        return dataset, dataset.preparation_notes(prepared), "table"
    if space == "auto" and len(dataset.used) < FEWEST_COLUMNS and not dataset.holds_vectors:
        return dataset, dataset.preparation_notes(None), "table"
    from clustersift.jobs.clustering.methods import estimator_for, prepare_for

    plan = prepare_for(estimator_for("auto", False), dataset, space, None, use, describe)
    return plan.dataset, plan.notes, plan.kind
