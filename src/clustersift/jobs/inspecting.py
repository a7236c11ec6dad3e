"""How a table is read, and what a job would do with each column."""

from typing import Any

from rich.console import RenderableType

from clustersift.choosing.estimator import AutoClustering
from clustersift.jobs.clustering.methods import prepare_for
from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.report.terminal import inspect_text
from clustersift.tables.columns import TARGET
from clustersift.tables.prepare.preparer import TablePreparer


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
        if self._used and dataset.names_with(TARGET):
            prepared = dataset.sampled().prepare(TablePreparer(scaling="unless_shared"))
            self._notes += dataset.preparation_notes(prepared)
        elif self._used:
            self._notes += prepare_for(AutoClustering(), dataset.sampled(), space, None)[1]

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
