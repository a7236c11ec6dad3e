"""The methods that the job offers, and how a table is prepared for each."""

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from sklearn.base import BaseEstimator, clone

from clustersift.choosing.estimator import SPACES, AutoClustering
from clustersift.choosing.wide.recognising import SPACE_NOTES
from clustersift.engine.parameters import check_choice
from clustersift.errors import InputError, option
from clustersift.jobs.clustering.wide import (
    are_coordinates,
    family_alone,
    meaning_of,
    wide_values,
    with_flags_as_numbers,
    with_text_described,
)
from clustersift.jobs.dataset import Dataset, Prepared
from clustersift.jobs.dataset.vectors import VectorColumn
from clustersift.tables.parse.vectors import vector_length
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.table import Matrix
from clustersift.tables.wording import quoted

METHODS = {
    "mixture": ("GlobalMixture", "a mixture model"),
    "weighted": ("WeightedGlobalKMeans", "global k-means with a weight for each column"),
    "kmeans": ("GlobalKMeans", "global k-means"),
    "kernel": ("KernelSwarmClustering", "a kernel embedding and a particle swarm"),
}


class Plan(NamedTuple):
    """A table that is ready for a fit, with each column's purpose settled.

    `kind` says how its clusters are explained: as those of a "table", "vectors", "counts",
    "logged counts" or "words". `vector` is the column that holds the data, if one does.
    """

    dataset: Dataset
    prepared: Prepared
    notes: list[str]
    kind: str = "table"
    vector: VectorColumn | None = None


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
    estimator: BaseEstimator,
    dataset: Dataset,
    space: str,
    scaling: str | None,
    use: Sequence[str] = (),
    describe: Sequence[str] | None = None,
) -> Plan:
    """Prepare the table, and tell the estimator what its columns are."""
    check_choice("space", space, ["auto", *SPACES])
    is_auto = isinstance(estimator, AutoClustering)
    if not is_auto and space not in ("auto", "table"):
        raise InputError(f"{option('space', space)} serves the method auto alone.")
    plan: Plan | None
    if dataset.holds_vectors:
        plan = _of_vectors(estimator, dataset, "vectors" if space == "auto" else space)
    else:
        plan = _of_wide(estimator, dataset, space, use, describe) if is_auto else None
    if plan is None:
        # Whoever asks for a weight for each column wants to hear of columns.
        may_be_vectors = space == "auto" and _name_of(estimator) not in (None, "weighted")
        kind = "vectors" if may_be_vectors and are_coordinates(dataset) else "table"
        if kind == "vectors" and describe is None:
            dataset = with_text_described(dataset)
        return Plan(dataset, *_of_table(estimator, dataset, scaling), kind)
    dataset = plan.dataset
    if plan.kind == "vectors" and describe is None:
        dataset = with_text_described(dataset)
    notes = [*dataset.preparation_notes(plan.prepared), *plan.notes]
    return plan._replace(dataset=dataset, notes=notes)


def _of_vectors(estimator: BaseEstimator, dataset: Dataset, space: str) -> Plan:
    """Plan for a column of vectors, or an embedding from AnnData, which need no recognising."""
    by_direction, vector, notes = space == "vectors", None, []
    if isinstance(dataset.table, Matrix):
        prepared = dataset.prepare(TablePreparer())
    else:
        name = dataset.used[0].name
        vector = VectorColumn(name, vector_length(dataset.sampled_column(name)), by_direction)
        prepared = Prepared(vector.matrix(dataset, allow_gaps=False), [name], None)
        notes.append(
            f"Took the vectors of {vector.length:,} numbers in {quoted(name)} as the data. "
            f"{option('ignore', name)} clusters the other columns instead."
        )
    settings = estimator.get_params()
    if isinstance(estimator, AutoClustering):
        estimator.set_params(space=space)
        if told := SPACE_NOTES.get(space):
            notes.append(told.replace("The columns", "Their numbers", 1) if vector else told)
    elif by_direction and "metric" in settings and settings.get("kernel") in (None, "neighbours"):
        estimator.set_params(metric="cosine")
        notes.append("Rows were compared by direction, with the cosine.")
    elif by_direction and vector:
        notes.append("Each vector was scaled to length 1, so that only its direction counts.")
    return Plan(dataset, prepared, notes, "vectors", vector)


def _of_wide(
    estimator: BaseEstimator,
    dataset: Dataset,
    space: str,
    use: Sequence[str],
    describe: Sequence[str] | None,
) -> Plan | None:
    """Plan for many columns of one kind: a numbered family of them, or else all that are used."""
    family = None if use else family_alone(dataset, describe is None)
    for each, notes in filter(None, [family, (dataset, [])]):
        candidate = with_flags_as_numbers(each)
        if found := wide_values(candidate, space, estimator.n_jobs):
            prepared, space = found
            estimator.set_params(space=space)
            told = f"{SPACE_NOTES[space]} {option('space', 'table')} reads them as a plain table."
            return Plan(
                candidate,
                prepared,
                [*notes, told],
                meaning_of(prepared.matrix, prepared.names, space),
            )
    return None


def _of_table(
    estimator: BaseEstimator, dataset: Dataset, scaling: str | None
) -> tuple[Prepared, list[str]]:
    n_jobs = estimator.n_jobs
    if not (isinstance(estimator, AutoClustering) or _name_of(estimator) == "mixture"):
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


def _name_of(estimator: object) -> str | None:
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    return next((method for method, (name, _) in METHODS.items() if name in kinds), None)
