"""How a table is read, and what a job would do with each column."""

from typing import Any

from rich.console import RenderableType

import clustersift
from clustersift.choosing.wide.recognising import FEWEST_COLUMNS
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.report.terminal import inspect_text
from clustersift.tables.columns import TARGET


def inspect_table(table: TableLike, space: str = "auto", **reading: Any) -> "Inspection":
    """Read a table and plan its preparation, but fit no method."""
    if reading.get("target") is None:
        reading = {"describe": None} | reading  # as clustering would have it
    return Inspection(open_dataset(table, **reading), space)


class Inspection:
    """What `clustersift inspect` shows."""

    def __init__(self, dataset: Dataset, space: str) -> None:
        self._dataset = dataset
        self._used = [column.name for column in dataset.used]
        self._notes = list(dataset.table.notes)
        self._notes += _preparation_notes(dataset.sampled(), space) if self._used else []

    def __rich__(self) -> RenderableType:
        return inspect_text(self._dataset.describe(self._notes))

    def to_dict(self) -> dict[str, object]:
        """Give the answer, ready for JSON."""
        columns = [
            {"name": c.name, "role": c.role, "action": c.plan, "reason": c.reason}
            for c in self._dataset.columns
        ]
        always = {"n_rows": self._dataset.n_rows, "columns_used": self._used}
        return always | {"n_columns": len(columns), "columns": columns, "notes": self._notes}


def _preparation_notes(dataset: Dataset, space: str) -> list[str]:
    """An ordinary table is clustered as it is, and is told of without loading scikit-learn."""
    if dataset.names_with(TARGET):
        prepared = dataset.prepare(clustersift.TablePreparer(scaling="unless_shared"))
        return dataset.preparation_notes(prepared)
    if space == "auto" and len(dataset.used) < FEWEST_COLUMNS:
        return dataset.preparation_notes(None)
    from clustersift.jobs.clustering.methods import estimator_for, prepare_for

    return prepare_for(estimator_for("auto", False), dataset, space, None)[1]
