"""Opening any table for a job."""

import os
import warnings
from pathlib import Path
from typing import Any

from clustersift.jobs.dataset.base import Dataset
from clustersift.jobs.dataset.frames import FrameData
from clustersift.jobs.dataset.matrices import MatrixData
from clustersift.jobs.memory import must_be_lazy
from clustersift.tables.reading import open_table
from clustersift.tables.table import Matrix


def open_dataset(source: object, *, lazy: bool | None = None, **reading: Any) -> Dataset:
    """Open what `open_table` takes. Parquet that would not fit in memory is read lazily."""
    lazy = must_be_lazy(source) if lazy is None else lazy
    table = open_table(source, lazy=lazy, **reading)
    name = _name_of(source)
    if isinstance(table, Matrix):
        return MatrixData(table, name, reading.get("target"))
    for doubt in table.doubts:
        warnings.warn(doubt, stacklevel=3)
    return FrameData(table, name)


def _name_of(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        return "Table"
    return "Standard input" if source == "-" else Path(source).absolute().name
