"""The methods that the job offers, and how a table is prepared for each."""

from importlib import import_module

from sklearn.base import BaseEstimator, clone

from clustersift.choosing.estimator import SPACES, AutoClustering
from clustersift.choosing.wide.recognising import FEWEST_COLUMNS, SPACE_NOTES, recognise
from clustersift.engine.inputs import as_rows
from clustersift.engine.parameters import check_choice
from clustersift.engine.sampling import affordable_rows, uniform_rows
from clustersift.errors import InputError, option
from clustersift.jobs.dataset import Dataset, Prepared
from clustersift.tables.columns import NUMBER
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.wording import listed

METHODS = {
    "mixture": ("GlobalMixture", "a mixture model"),
    "weighted": ("WeightedGlobalKMeans", "global k-means with a weight for each column"),
    "kmeans": ("GlobalKMeans", "global k-means"),
    "kernel": ("KernelSwarmClustering", "a kernel embedding and a particle swarm"),
}
RECOGNISED_ROWS, FEWEST_RECOGNISED_ROWS = 2000, 200


def estimator_for(method: str | BaseEstimator, as_published: bool) -> BaseEstimator:
    """Give a new estimator. One that is made from a name chooses its own k."""
    if _name_of(method):
        if as_published:
            raise InputError("Give the estimator's own as_published() as the method instead.")
        return clone(method)
    check_choice("method", method, ["auto", *METHODS], "one of clustersift's clusterers")
    if method == "auto" and not as_published:
        return AutoClustering()
    kind = getattr(import_module("clustersift"), METHODS[method.replace("auto", "weighted")][0])
    if as_published and not hasattr(kind, "as_published"):
        raise InputError(
            f"No patent describes the method {method}. "
            f"{option('as_published', True)} serves the methods weighted and kernel."
        )
    return (kind.as_published if as_published else kind)(n_clusters="auto")


def method_of(estimator: BaseEstimator) -> tuple[str, str]:
    """Give the name of the method that a fitted estimator used, and a sentence about it."""
    if isinstance(estimator, AutoClustering):
        return estimator.method_, estimator.reason_
    name = str(_name_of(estimator))
    kernel = f" The kernel: {estimator.kernel_description_}." if name == "kernel" else ""
    return name, f"The rows were clustered by {METHODS[name][1]}, as asked.{kernel}"


def prepare_for(
    estimator: BaseEstimator, dataset: Dataset, space: str, scaling: str | None
) -> tuple[Prepared, list[str]]:
    """Prepare the table, tell the estimator what its columns are, and give notes."""
    check_choice("space", space, ["auto", *SPACES])
    is_auto, n_jobs = isinstance(estimator, AutoClustering), estimator.n_jobs
    if is_auto and (found := _wide(dataset, space, n_jobs)):
        prepared, space = found
        estimator.set_params(space=space)
        told = f"{SPACE_NOTES[space]} {option('space', 'table')} reads them as a plain table."
        return prepared, [*dataset.preparation_notes(prepared), told]
    if space not in ("auto", "table"):
        raise InputError(f"{option('space', space)} serves the method auto alone.")
    if not (is_auto or _name_of(estimator) == "mixture"):
        prepared = dataset.prepare(TablePreparer(scaling=scaling or "standard", n_jobs=n_jobs))
        as_it_is = ["The matrix is used as it is: nothing is filled, normalised or logged."]
        return prepared, dataset.preparation_notes(prepared) + as_it_is * (not prepared.preparer)
    preparer = TablePreparer(scaling=scaling or "standard", encoding="codes", n_jobs=n_jobs)
    prepared = dataset.prepare(preparer)
    if prepared.preparer:
        estimator.set_params(categorical=prepared.preparer.recipe_.categorical.tolist())
    notes = dataset.preparation_notes(prepared)
    if preparer.scaling != "standard":
        notes.append(
            "This method finds each column's scale itself. To compare the values as they are, "
            f"add {option('method', 'kmeans')}."
        )
    return prepared, notes


def _wide(dataset: Dataset, space: str, n_jobs: int | None) -> tuple[Prepared, str] | None:
    """Give the raw values and their kind, unless they are an ordinary table."""
    used = dataset.used
    categories = [column.name for column in used if column.role != NUMBER]
    if space == "auto":
        if categories or len(used) < FEWEST_COLUMNS or any(column.n_missing for column in used):
            return None
    elif space == "table":
        return None
    elif categories:
        raise InputError(
            f"{option('space', space)} takes only numbers. Leave out {listed(categories)} "
            f"with {option('ignore')}."
        )
    prepared = dataset.prepare(TablePreparer(scaling="none", n_jobs=n_jobs))
    if space == "auto":
        rows = as_rows(prepared.matrix, n_jobs)
        size = affordable_rows(RECOGNISED_ROWS, rows.row_length, FEWEST_RECOGNISED_ROWS)
        space = recognise(rows.take(uniform_rows(rows.n_rows, size)))
    return None if space == "table" else (prepared, space)


def _name_of(estimator: object) -> str | None:
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    return next((method for method, (name, _) in METHODS.items() if name in kinds), None)
