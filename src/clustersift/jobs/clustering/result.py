"""The clusters of a table, and all that can be asked of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

from rich.console import RenderableType

from clustersift.engine.arrays import Frame, PathLike, PerRow
from clustersift.engine.parameters import check_whole
from clustersift.engine.sampling import affordable_rows, stratified_rows
from clustersift.engine.vectors import label_counts
from clustersift.errors import InputError
from clustersift.explain.clusters.explanation import ClusterExplanation
from clustersift.jobs.clustering.checks import Checks
from clustersift.jobs.clustering.fitting import Fit, Fitter
from clustersift.jobs.clustering.methods import method_of
from clustersift.jobs.dataset import Dataset, Prepared, TableLike
from clustersift.jobs.model.models import AssignedRows, ClusterModel
from clustersift.jobs.result import Result
from clustersift.report.terminal import cluster_text
from clustersift.tables.wording import counted

PROFILE_ROWS = 20_000


class ClusterResult(Result):
    """The clusters of a table.

    Attributes
    ----------
    labels : array
        Each row's cluster, numbered from 0 by falling size. Lazy for a lazy table.
    n_clusters : int
    method, reason : str
        The method that was used, and a sentence on why. "kernel" is the neighbour graph.
    n_rows, columns_used, notes
        `notes` tell every guess and repair, and how the columns were prepared.
    estimator, preparer
        The fitted parts. A matrix has no preparer.
    """

    CHARTS: ClassVar = {"map": "plot_map", "heat_map": "plot_heat_map", "k": "plot_cluster_counts"}

    def __init__(
        self, dataset: Dataset, prepared: Prepared, notes: Sequence[str], fitter: Fitter, fit: Fit
    ) -> None:
        super().__init__(dataset, prepared.names, notes)
        self.estimator, self.preparer = fit.estimator, prepared.preparer
        self.labels, self.n_clusters = fit.labels, len(fit.kept)
        self.method, self.reason = method_of(fit.estimator)
        self._prepared, self._own_notes, self._fitter, self._fit = prepared, notes, fitter, fit

    def at(self, n_clusters: int) -> "ClusterResult":
        """Give the result for another number of clusters, with no reading or preparing."""
        check_whole("n_clusters", n_clusters, 1)
        if n_clusters > self.n_rows:
            raise InputError(f"The table has only {counted(self.n_rows, 'row')}. Ask for fewer.")
        if n_clusters == self.n_clusters:
            return self
        fit = self._fitter.at(n_clusters)
        return ClusterResult(self._dataset, self._prepared, self._own_notes, self._fitter, fit)

    @property
    def grouped(self) -> bool:
        """Whether some of these clusters stand apart from the others, and come back in a refit."""
        return self.explanation.verdict.grouped

    @cached_property
    def explanation(self) -> ClusterExplanation:
        """Profiles, rules, stability and the verdict, as plain data."""
        rows = self._fitter.rows
        size = affordable_rows(PROFILE_ROWS, rows.row_length)
        sample = stratified_rows(self.labels, label_counts(self.labels, self.n_clusters), size)
        table, identifiers = self._dataset.shown(sample.rows)
        checks = Checks(self._fit, rows.take(sample.rows), sample)
        return ClusterExplanation(
            sample, table, identifiers, checks, self._fitter.choice, self.reason
        )

    @property
    def clarity(self) -> PerRow:
        """How clearly each row belongs, from 0 to 1: for a mixture, its cluster's probability."""
        return self._assigned.clarity

    @property
    def unusual(self) -> PerRow:
        """Whether each row fits no cluster. It still has the label of the nearest."""
        return self._assigned.unusual

    @cached_property
    def model(self) -> ClusterModel:
        """What `save` writes."""
        return ClusterModel(
            tuple(self.columns_used),
            tuple(profile.name for profile in self.explanation.profiles),
            tuple(self.explanation.sizes.tolist()),
            None if self.preparer is None else self.preparer.recipe_,
            self._fit.assigner,  # type: ignore[arg-type]
            self._dataset.layer,
            self.explanation.unusual_above,
        )

    def predict(self, table: TableLike, **reading: Any) -> PerRow:
        """Give the clusters of another table's rows."""
        return self.model.predict(table, **reading)

    def to_frame(self) -> Frame:
        return self._assigned.to_frame()

    def write(self, path: PathLike, clarity: bool = False) -> list[str]:
        """Write every row unchanged, with `cluster` and, if asked, `clarity` and `unusual`."""
        return self._assigned.write(path, clarity)

    def __rich__(self) -> RenderableType:
        return cluster_text(self.explanation, self._source())

    @cached_property
    def _assigned(self) -> AssignedRows:
        return AssignedRows(self._dataset, self._fitter.rows, self.labels, self.model)

    def _draw_page(self, show_rows: bool) -> str:
        from clustersift.report.page import cluster_page

        return cluster_page(self.explanation, self._source(show_rows=show_rows))

    def _answer(self) -> dict[str, object]:
        at_edge = self.explanation.is_best and self._fitter.choice and self._fitter.choice.at_edge
        verdict = {"grouped": self.grouped, "at_edge": bool(at_edge)}
        return {
            "n_clusters": self.n_clusters,
            **verdict,
            "method": self.method,
            "reason": self.reason,
        }
