"""A column of vectors as a matrix."""

from functools import partial

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, PerRow, unit_rows
from clustersift.engine.parts import Part, require
from clustersift.errors import InputError
from clustersift.jobs.dataset.base import Dataset
from clustersift.tables.parse.vectors import stacked_vectors
from clustersift.tables.table import Table
from clustersift.tables.wording import quoted


class VectorColumn(Part, frozen=True, tag="vector column"):
    """The column that holds each row's vector. With `unit_length`, only its direction is kept."""

    name: str
    length: int
    unit_length: bool

    def __post_init__(self) -> None:
        require(self.length > 0, "vectors")

    def matrix(self, dataset: Dataset, allow_gaps: bool) -> PerRow:
        """Give a row for each vector, lazily if the table is lazy. A gap becomes zeros."""
        table, name = self._found_in(dataset)
        return table.rows.matrix(partial(self._rows, name, allow_gaps), self.length)

    def without_gaps(self, labels: PerRow, dataset: Dataset) -> PerRow:
        """Give -1 to the rows that have no vector."""
        table, name = self._found_in(dataset)
        is_filled = table.rows.matrix(partial(self._filled, name), 1)[:, 0]
        return (np.multiply(np.add(labels, 1), is_filled) - 1).astype(np.int32)

    def _found_in(self, dataset: Dataset) -> tuple[Table, str]:
        if not isinstance(dataset.table, Table):
            raise InputError(f"The model needs a table with vectors in {quoted(self.name)}.")
        return dataset.table, dataset.find([self.name])[0]

    def _rows(self, name: str, allow_gaps: bool, part: pd.DataFrame) -> Array:
        matrix = stacked_vectors(part[name], name, self.length)
        gaps = np.isnan(matrix[:, 0])
        if gaps.any() and not allow_gaps:
            raise InputError(
                f"Some rows have no vector in {quoted(name)}, or one with a gap in it. Remove "
                "them to find the clusters; a saved model then gives such rows the cluster -1."
            )
        matrix[gaps] = 0
        return unit_rows(matrix) if self.unit_length else matrix

    def _filled(self, name: str, part: pd.DataFrame) -> Array:
        return 1.0 - np.isnan(stacked_vectors(part[name], name, self.length)[:, :1])
