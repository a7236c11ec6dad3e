"""Saving and loading the models of both jobs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clustersift.jobs.archive import read_archive, write_archive
from clustersift.jobs.models import ClusterModel, SelectionModel
from clustersift.kernel.assigner import KernelAssigner
from clustersift.kernel.interpolation import Interpolation
from clustersift.kernel.kernels import Formula
from clustersift.kernel.landmarks import Landmarks
from clustersift.kernel.projection import Projection
from clustersift.kmeans.assigner import Assigner
from clustersift.kmeans.space import Space
from clustersift.tables.atomic import whole_file
from clustersift.tables.columns import Column, Spelling
from clustersift.tables.recipe import Levels, Recipe, Scaling

# The names of these classes and of their fields are the file format.
PARTS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(ClusterModel, SelectionModel),
        *(Column, Spelling, Recipe, Scaling, Levels),
        *(Assigner, Space),
        *(KernelAssigner, Interpolation, Landmarks, Projection, Formula),
    )
}


def load(path: Any) -> ClusterModel | SelectionModel:
    """Read a model that a result's `save` or the option `--save` wrote.

    `model.apply(table)` serves both kinds. A `ClusterModel` also has `predict`, and a
    `SelectionModel` has `transform`. The file holds no code, and none of it is run. A damaged,
    newer or oversized one raises a ValueError.
    """
    return read_archive(Path(path).expanduser(), ClusterModel | SelectionModel, PARTS)


def save_model(model: ClusterModel | SelectionModel, path: Any, inputs: Iterable[Path]) -> None:
    """Write a model whole or not at all, and never over one of `inputs`."""
    with whole_file(path, inputs) as temporary, temporary.open("wb") as stream:
        write_archive(stream, model, PARTS)
