"""Rows without any value, which take no part in a fit and get no cluster, as in a later table."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.jobs.clustering.methods import Plan
from clustersift.tables.prepare.surprises import empty_rows
from clustersift.tables.table import Table


class EmptyRows(NamedTuple):
    """A mark for each row of the table, and the numbers of the marked ones."""

    marks: PerRow
    numbers: Array

    @classmethod
    def of(cls, plan: Plan) -> "EmptyRows | None":
        """Find them, if there are any."""
        table, preparer = plan.dataset.table, plan.prepared.preparer
        if preparer is None or not isinstance(table, Table):
            return None
        marks = empty_rows(preparer.recipe_, table.rows)
        numbers = np.asarray(np.flatnonzero(marks))
        return cls(marks, numbers) if len(numbers) else None

    def left_out_of(self, values: PerRow) -> PerRow:
        """Give the other rows of a matrix or a vector."""
        return values[np.logical_not(self.marks)]

    def in_table(self, fitted: Array) -> Array:
        """Turn places among the other rows into the table's row numbers."""
        others_above = self.numbers - np.arange(len(self.numbers))
        return fitted + np.searchsorted(others_above, fitted, side="right")
