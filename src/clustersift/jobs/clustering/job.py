"""The clustering job: from a file to explained clusters."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from rich.console import RenderableType
from sklearn.base import BaseEstimator, clone

from clustersift.engine.arrays import Array, Block, Frame, MatrixLike, PathLike, PerRow, Seed
from clustersift.engine.inputs import as_rows
from clustersift.engine.parameters import check_choice, check_whole
from clustersift.engine.rows import LocalRows
from clustersift.engine.sampling import affordable_rows, stratified_rows, uniform_rows
from clustersift.engine.vectors import label_counts
from clustersift.errors import EdgeWarning, InputError
from clustersift.explain.clusters.explanation import ClusterExplanation, clarity_of
from clustersift.jobs.clustering.checks import Refitter
from clustersift.jobs.dataset import Dataset, Prepared, TableLike, open_dataset
from clustersift.jobs.model.assigners import AnyAssigner
from clustersift.jobs.model.models import AssignedRows, ClusterModel
from clustersift.jobs.result import Result
from clustersift.kmeans.choice import ClusterChoice
from clustersift.report.terminal import cluster_text
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.wording import counted

METHODS = {
    "weighted": ("WeightedGlobalKMeans", "global k-means with a weight for each column"),
    "kmeans": ("GlobalKMeans", "global k-means"),
    "kernel": ("KernelSwarmClustering", "a kernel embedding and a particle swarm"),
}
GROUP_TEST_ROWS = PROFILE_ROWS = 20_000


def cluster_table(
    table: TableLike,
    n_clusters: int | str = "auto",
    *,
    method: str | BaseEstimator = "weighted",
    max_clusters: int = 20,
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    scaling: str = "standard",
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **reading: Any,
) -> "ClusterResult":
    """Read a table, prepare it, and find the groups that its rows form.

    Parameters
    ----------
    table : path, frame, array, sparse matrix, AnnData or Dask collection
        Sparse matrices and AnnData are clustered as they are, without preparation.
    n_clusters : int or "auto", default="auto"
        Where "auto" finds no real groups it still gives the most useful segments, and the result's
        `grouped` is False.
    method : "weighted", "kmeans", "kernel" or one of their estimators, default="weighted"
        An estimator is copied, and takes `n_clusters`, `max_clusters`, `random_state` and `n_jobs`
        from this call.
    max_clusters : int, default=20
    ignore, roles, scaling
        As for `TablePreparer`.
    random_state : int, default=0
    n_jobs : int or None, default=None
    **reading
        Options of `read_table`, such as `sheet` or `layer`.
    """
    check_whole("n_clusters", n_clusters, 1, also=["auto"])
    check_whole("max_clusters", max_clusters, 2)
    estimator = _estimator_for(method).set_params(
        n_clusters=n_clusters, max_clusters=max_clusters, random_state=random_state, n_jobs=n_jobs
    )
    dataset = open_dataset(table, ignore=ignore, roles=roles, **reading)
    if n_clusters != "auto" and int(n_clusters) > dataset.n_rows:
        raise InputError(
            f"{n_clusters} clusters were asked for, but the table has only "
            f"{counted(dataset.n_rows, 'row')}. Ask for fewer."
        )
    prepared = dataset.prepare(TablePreparer(scaling=scaling, n_jobs=n_jobs))
    with warnings.catch_warnings(action="ignore", category=EdgeWarning):  # the result says it
        estimator.fit(prepared.matrix)
    choice = estimator.choice_ or _test_for_groups(estimator, prepared.matrix)
    if n_clusters == "auto" and choice.n_clusters != choice.best:
        estimator.set_params(n_clusters=choice.best).fit(prepared.matrix)
    return ClusterResult(dataset, prepared, estimator, choice)


class ClusterResult(Result):
    """The clusters of a table.

    Attributes
    ----------
    labels : array
        Each row's cluster, numbered from 0 by falling size. Lazy for a lazy table.
    n_clusters : int
    grouped : bool
        Whether there is evidence of real groups, as opposed to one continuum.
    n_rows, columns_used, notes
        `notes` tell every guess and repair, and how the columns were prepared.
    estimator, preparer
        The fitted parts. A matrix has no preparer.
    """

    CHARTS: ClassVar = {"map": "plot_map", "heat_map": "plot_heat_map", "k": "plot_cluster_counts"}

    def __init__(
        self, dataset: Dataset, prepared: Prepared, estimator: BaseEstimator, choice: ClusterChoice
    ) -> None:
        super().__init__(dataset, prepared.names, dataset.preparation_notes(prepared))
        self.estimator, self.preparer = estimator, prepared.preparer
        self.labels, self.n_clusters = estimator.labels_, int(estimator.n_clusters_)
        self.grouped = bool(choice.grouped)
        self._rows, self._choice = as_rows(prepared.matrix, estimator.n_jobs), choice

    @cached_property
    def explanation(self) -> ClusterExplanation:
        """Profiles, rules, stability and typical rows, as plain data."""
        size = affordable_rows(PROFILE_ROWS, self._rows.row_length)
        sample = stratified_rows(self.labels, label_counts(self.labels, self.n_clusters), size)
        table, identifiers = self._dataset.shown(sample.rows)
        matrix = self._rows.take(sample.rows)
        checks = Refitter(self.estimator, matrix, sample)
        return ClusterExplanation(sample, table, matrix, identifiers, checks, self._choice)

    @cached_property
    def clarity(self) -> PerRow:
        """How clearly each row belongs: 0 on a border between clusters, 1 at its own centre."""
        return self._rows.per_row(_clarity, self.estimator.assigner_, dtype=np.float64)

    @cached_property
    def model(self) -> ClusterModel:
        """What `save` writes."""
        return ClusterModel(
            tuple(self.columns_used),
            tuple(profile.name for profile in self.explanation.profiles),
            tuple(self.explanation.sizes.tolist()),
            None if self.preparer is None else self.preparer.recipe_,
            self.estimator.assigner_,
            self._dataset.layer,
        )

    def predict(self, table: TableLike, **reading: Any) -> PerRow:
        """Give the clusters of another table's rows."""
        return self.model.predict(table, **reading)

    def to_frame(self) -> Frame:
        return AssignedRows(self._dataset, self.labels, self.model).to_frame()

    def write(self, path: PathLike, clarity: bool = False) -> list[str]:
        """Write every row unchanged, with its `cluster` and, if asked, `clarity`. Gives notes."""
        more = {"clarity": self.clarity.round(3)} if clarity else {}
        return AssignedRows(self._dataset, self.labels, self.model).write(path, **more)

    def __rich__(self) -> RenderableType:
        return cluster_text(self.explanation, self._source())

    def _draw_page(self, show_rows: bool) -> str:
        from clustersift.report.page import cluster_page

        note = f"The rows were clustered by {METHODS[self._method][1]}."
        if self._method == "kernel":
            note += f" The kernel: {self.estimator.kernel_description_}."
        return cluster_page(self.explanation, self._source(note, show_rows=show_rows))

    def _answer(self) -> dict[str, object]:
        choice = {"grouped": self.grouped, "at_edge": bool(self._choice.at_edge)}
        return {"n_clusters": self.n_clusters, **choice, "method": self._method}

    @property
    def _method(self) -> str:
        return str(_method_of(self.estimator))


def _clarity(block: Block, assigner: AnyAssigner) -> Array:
    return clarity_of(np.asarray(assigner.distances(LocalRows(block))))


def _estimator_for(method: str | BaseEstimator) -> BaseEstimator:
    if _method_of(method):
        return clone(method)
    check_choice("method", method, list(METHODS), "one of clustersift's clusterers")
    return getattr(import_module("clustersift"), METHODS[method][0])()


def _method_of(estimator: BaseEstimator) -> str | None:
    kinds = {kind.__name__ for kind in type(estimator).__mro__}
    return next((method for method, (name, _) in METHODS.items() if name in kinds), None)


def _test_for_groups(estimator: BaseEstimator, matrix: MatrixLike) -> ClusterChoice:
    """Ask what the method's "auto" would have found, where the user gave the number of clusters."""
    rows = as_rows(matrix)
    matrix = rows.take(uniform_rows(rows.n_rows, affordable_rows(GROUP_TEST_ROWS, rows.row_length)))
    shared = {name: getattr(estimator, name) for name in ("max_clusters", "random_state", "n_jobs")}
    chooser = _estimator_for(_method_of(estimator)).set_params(n_clusters="auto", **shared)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return replace(chooser.fit(matrix).choice_, at_edge=False)
