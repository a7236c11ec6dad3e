"""How a table is read, and what a job would do with each column."""

from typing import Any

from rich.console import RenderableType

from clustersift.jobs.dataset import Dataset, TableLike, open_dataset
from clustersift.report.terminal import inspect_text
from clustersift.tables.columns import TARGET
from clustersift.tables.prepare.preparer import TablePreparer


def inspect_table(table: TableLike, **reading: Any) -> "Inspection":
    """Read a table and plan its preparation, but fit no method."""
    return Inspection(open_dataset(table, **reading))


class Inspection:
    """What `clustersift inspect` shows."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._used = [column.name for column in dataset.used]
        self._notes = list(dataset.table.notes)
        if self._used:
            scaling = "unless_shared" if dataset.names_with(TARGET) else "standard"
            self._notes += dataset.preparation_notes(
                dataset.sampled().prepare(TablePreparer(scaling=scaling))
            )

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
