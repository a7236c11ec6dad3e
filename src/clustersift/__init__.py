"""Which groups do the rows of a table form, and which columns matter?"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clustersift.errors import EdgeWarning as EdgeWarning
    from clustersift.errors import InputError as InputError
    from clustersift.jobs.clustering.job import cluster_table as cluster_table
    from clustersift.jobs.model.file import load as load
    from clustersift.jobs.selecting.job import select_columns as select_columns
    from clustersift.kernel.estimator import KernelSwarmClustering as KernelSwarmClustering
    from clustersift.kmeans.global_kmeans import GlobalKMeans as GlobalKMeans
    from clustersift.kmeans.weighted.estimator import WeightedGlobalKMeans as WeightedGlobalKMeans
    from clustersift.measures.modularity import feature_modularity as feature_modularity
    from clustersift.mixture.estimator import GlobalMixture as GlobalMixture
    from clustersift.selection.separability.estimator import (
        SeparabilitySelector as SeparabilitySelector,
    )
    from clustersift.selection.structure.estimator import StructureSelector as StructureSelector
    from clustersift.tables.prepare.preparer import TablePreparer as TablePreparer
    from clustersift.tables.reading import read_table as read_table

__version__ = "0.1.0"

# Names are imported on first use, so that `clustersift --help` loads no numerical library.
_MODULE_OF = {
    "EdgeWarning": "errors",
    "InputError": "errors",
    "GlobalKMeans": "kmeans.global_kmeans",
    "GlobalMixture": "mixture.estimator",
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
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
