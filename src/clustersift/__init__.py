"""Which groups do the rows of a table form, and which columns matter?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from clustersift.jobs.clustering.job import cluster_table
    from clustersift.jobs.model.file import load
    from clustersift.jobs.selecting.job import select_columns
    from clustersift.kernel.estimator import KernelSwarmClustering
    from clustersift.kmeans.global_kmeans import GlobalKMeans
    from clustersift.kmeans.weighted.estimator import WeightedGlobalKMeans
    from clustersift.measures.modularity import feature_modularity
    from clustersift.selection.separability.estimator import SeparabilitySelector
    from clustersift.selection.structure.estimator import StructureSelector
    from clustersift.tables.prepare.preparer import TablePreparer
    from clustersift.tables.reading import read_table

__version__ = "0.1.0"

__all__ = [
    "GlobalKMeans",
    "KernelSwarmClustering",
    "SeparabilitySelector",
    "StructureSelector",
    "TablePreparer",
    "WeightedGlobalKMeans",
    "cluster_table",
    "feature_modularity",
    "load",
    "read_table",
    "select_columns",
]

# Names are imported on first use, so that `clustersift --help` loads no numerical library.
_MODULE_OF = {
    "GlobalKMeans": "kmeans.global_kmeans",
    "KernelSwarmClustering": "kernel.estimator",
    "SeparabilitySelector": "selection.separability.estimator",
    "StructureSelector": "selection.structure.estimator",
    "TablePreparer": "tables.prepare.preparer",
    "WeightedGlobalKMeans": "kmeans.weighted.estimator",
    "cluster_table": "jobs.clustering.job",
    "feature_modularity": "measures.modularity",
    "load": "jobs.model.file",
    "read_table": "tables.reading",
    "select_columns": "jobs.selecting.job",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
