"""The selection job: from a file to the columns that matter."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from rich.console import RenderableType
from sklearn.base import clone

from clustersift.engine.arrays import Frame, PathLike, PerRow, Seed
from clustersift.engine.sampling import affordable_rows, stratified_rows
from clustersift.errors import InputError
from clustersift.explain.bins import as_column
from clustersift.explain.selection.explanation import (
    NamedPicks,
    SampledTarget,
    SelectionExplanation,
)
from clustersift.explain.wording import json_ready
from clustersift.jobs.dataset import Dataset, Prepared, TableLike, open_dataset
from clustersift.jobs.model.models import SelectionModel
from clustersift.jobs.result import Result
from clustersift.jobs.selecting.checks import Reselector
from clustersift.jobs.selecting.picking import pick_from
from clustersift.measures.scaling import Standardised
from clustersift.report.terminal import selection_text
from clustersift.selection.base import Selector
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.selection.structure.estimator import StructureSelector
from clustersift.tables.columns import CATEGORY, DATE, IDENTIFIER, NUMBER, TARGET
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.wording import counted, quoted

SAMPLE_ROWS = 10_000
WIDE_SAMPLE_ROWS = 3_000  # scoring all columns of a wide table takes a rows-by-rows matrix


def select_columns(
    table: TableLike,
    target: str | None = None,
    n_features_to_select: int | float | str = "auto",
    *,
    include: Sequence[str] = (),
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    groups: str | None = None,
    target_type: str = "auto",
    selector: Selector | None = None,
    scaling: str = "unless_shared",
    random_state: Seed = 0,
    n_jobs: int | None = None,
    **reading: Any,
) -> "SelectionResult":
    """Read a table, prepare it, and pick the columns that matter. A category counts as one column.

    Parameters
    ----------
    table : path, frame, array, sparse matrix, AnnData or Dask collection
    target : str or None, default=None
        The column to predict; of AnnData, also a column of `obs`. Rows that lack it are left out of
        the fit. With None, the picks are those that keep the table's own structure.
    n_features_to_select : int, fraction or "auto", default="auto"
    include : sequence of column names
        Columns to pick first, whatever they add.
    ignore, roles, scaling
        As for `TablePreparer`.
    groups : str or None, default=None
        A column, such as a patient's number, whose rows must share a fold. It is never picked.
    target_type : "auto", "classes" or "number", default="auto"
    selector : SeparabilitySelector, StructureSelector or None, default=None
        It is copied, and takes `n_features_to_select`, `target_type`, `random_state` and `n_jobs`
        from this call.
    random_state : int, default=0
    n_jobs : int or None, default=None
    **reading
        Options of `read_table`, such as `sheet` or `layer`.
    """
    if not isinstance(target, str | int | None):
        raise InputError("target must be a column's name. Add the values to the table as a column.")
    selector = _selector_for(selector, target is not None, target_type).set_params(
        n_features_to_select=n_features_to_select, random_state=random_state, n_jobs=n_jobs
    )
    if groups is not None:
        roles = {**(roles or {}), groups: IDENTIFIER}
    dataset = open_dataset(table, target=target, ignore=ignore, roles=roles, **reading)
    target = next(iter(dataset.names_with(TARGET)), None)
    groups = None if groups is None else dataset.find([groups])[0]
    if groups is not None and groups == target:
        raise InputError(f"Column {quoted(groups)} cannot be both the target and the groups.")
    n_usable = len(dataset.used)
    if isinstance(n_features_to_select, int) and n_features_to_select > n_usable > 0:
        raise InputError(
            f"{n_features_to_select} columns were asked for, but the table has only "
            f"{counted(n_usable, 'usable column')}. Ask for fewer."
        )
    known = dataset if target is None else _rows_with_target(dataset, target)
    prepared = known.prepare(TablePreparer(scaling=scaling, n_jobs=n_jobs))
    include = _usable(dataset, [include] if isinstance(include, str) else include)
    picks = pick_from(
        prepared,
        None if target is None else known.column(target),
        selector,
        include,
        None if groups is None or target is None else known.column(groups),
    )
    notes = dataset.preparation_notes(prepared)
    if known.n_rows < dataset.n_rows:
        lacking = counted(dataset.n_rows - known.n_rows, "row")
        notes.append(
            f"Left out of the selection: {lacking} with no value in {quoted(str(target))}."
        )
    return SelectionResult(dataset, known, prepared, selector, picks, notes, include, groups)


class SelectionResult(Result):
    """The columns picked from a table.

    Attributes
    ----------
    selected : list of str
        The picks, in order and under the table's own names.
    n_rows, columns_used, notes
        `columns_used` are the candidates. `notes` tell every guess, repair and preparation.
    target : str or None
    selector, preparer
        The fitted parts. A matrix has no preparer.
    """

    CHARTS: ClassVar = {"score": "plot_score_by_size", "picks": "plot_picks"}

    def __init__(
        self,
        dataset: Dataset,
        fitted_on: Dataset,
        prepared: Prepared,
        selector: Selector,
        picks: NamedPicks,
        notes: Sequence[str],
        include: Sequence[str],
        groups: str | None,
    ) -> None:
        super().__init__(dataset, prepared.names, notes)
        self.selected, self.target = (
            list(picks.columns),
            next(iter(dataset.names_with(TARGET)), None),
        )
        self.selector, self.preparer = selector, prepared.preparer
        self._fitted_on, self._picks, self._include, self._groups = (
            fitted_on,
            picks,
            include,
            groups,
        )

    @cached_property
    def explanation(self) -> SelectionExplanation:
        """The validated scores, how often each pick recurs, and leaks, as plain data."""
        data, width = self._fitted_on.sampled(), len(self.columns_used)
        has_classes = self.target is not None and self.selector.classes_ is not None
        strata = np.zeros(data.n_rows, np.intp)
        if has_classes:
            strata = pd.factorize(data.column(str(self.target)))[0]
        most = WIDE_SAMPLE_ROWS if width > WIDE_SAMPLE_ROWS else SAMPLE_ROWS
        sample = stratified_rows(strata, np.bincount(strata), affordable_rows(most, width))
        table, target, y = data.shown(sample.rows)[0], None, None
        if self.target is not None:
            cells = data.column(self.target).iloc[sample.rows]
            column = as_column(self.target, cells, CATEGORY if has_classes else NUMBER)
            y = (
                sample.labels
                if has_classes
                else Standardised.of(column.values[:, None]).pick([0])[:, 0]
            )
            target = SampledTarget(column, y, sample.weights * self._fitted_on.n_rows / data.n_rows)
        groups = None if self._groups is None else data.column(self._groups).to_numpy()[sample.rows]
        checks = Reselector(
            table, y, groups, self.preparer, self.selector, self._include, self._picks
        )
        return SelectionExplanation(table, target, self._picks, checks, self._fitted_on.n_rows)

    @property
    def metric(self) -> str | None:
        """What `score` measures. It, `score` and `baseline` are None without a target."""
        return getattr(self.explanation.validation, "metric", None)

    @property
    def score(self) -> float | None:
        """The cross-validated score, with preparation and selection redone in each fold."""
        return getattr(self.explanation.validation, "score", None)

    @property
    def baseline(self) -> float | None:
        """The score of a trivial guess."""
        return getattr(self.explanation.validation, "baseline", None)

    @cached_property
    def model(self) -> SelectionModel:
        """What `save` writes."""
        columns = {column.name: column for column in self._dataset.columns}
        return SelectionModel(
            tuple(columns[name] for name in self._dataset.names_with(IDENTIFIER)),
            tuple(columns[name] for name in self.selected),
            None if self.target is None else columns[self.target],
            self._dataset.layer,
        )

    def transform(self, table: TableLike, **reading: Any) -> PerRow:
        """Give a frame of another table's picked columns."""
        return self.model.transform(table, **reading)

    def to_frame(self) -> Frame:
        return self.model.reduce(self._dataset).to_frame()

    def write(self, path: PathLike) -> list[str]:
        """Write the identifiers, the picks and the target of every row. Gives notes."""
        return self.model.reduce(self._dataset).write(path)

    def __rich__(self) -> RenderableType:
        return selection_text(self.explanation, self._source())

    def _draw_page(self, show_rows: bool) -> str:
        from clustersift.report.page import selection_page

        aim = "the table's own clusters" if self.target is None else "the target"
        note = f"Columns were picked one by one, each for what it adds in explaining {aim}."
        return selection_page(self.explanation, self._source(note, show_rows=show_rows))

    def _answer(self) -> dict[str, object]:
        scores = {"metric": self.metric, "score": self.score, "baseline": self.baseline}
        return {"selected": self.selected, "target": self.target, **json_ready(scores)}


def _selector_for(selector: Selector | None, supervised: bool, target_type: str) -> Selector:
    kind = SeparabilitySelector if supervised else StructureSelector
    if selector is not None and not isinstance(selector, kind):
        case = "With" if supervised else "Without"
        raise InputError(f"{case} a target, selector must be a {kind.__name__}; got {selector!r}.")
    selector = kind() if selector is None else clone(selector)
    return selector.set_params(target_type=target_type) if supervised else selector


def _rows_with_target(dataset: Dataset, target: str) -> Dataset:
    if any(c.name == target and c.spelling.kind == DATE for c in dataset.columns):
        raise InputError(
            f"The target {quoted(target)} holds dates. Give a column of classes or numbers."
        )
    known = dataset.without_gaps(target)
    if known.n_rows == 0:
        raise InputError(f"The target {quoted(target)} is missing in every row. Give another.")
    return known


def _usable(dataset: Dataset, include: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(dataset.find([name])[0] for name in include))
    for column in dataset.columns if names else ():
        if column.name in names and not column.used:
            raise InputError(
                f"Column {quoted(column.name)} cannot be included, as its role is {column.role}. "
                "Give it the role number or category."
            )
    return names
