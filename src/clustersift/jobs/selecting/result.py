"""What the selection job gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import pandas as pd
from rich.console import RenderableType

from clustersift.engine.arrays import Array, Frame, PathLike, PerRow
from clustersift.engine.sampling import affordable_rows, stratified_rows
from clustersift.explain.bins import BinnedColumn, as_column
from clustersift.explain.selection.explanation import (
    NamedPicks,
    SampledTarget,
    SelectionExplanation,
    WholeTable,
)
from clustersift.explain.wording import json_ready
from clustersift.jobs.dataset import Dataset, Prepared, TableLike
from clustersift.jobs.model.models import SelectionModel
from clustersift.jobs.result import Result
from clustersift.jobs.selecting.checks import Reselector
from clustersift.jobs.selecting.guides import Guides
from clustersift.measures.scaling import Standardised
from clustersift.measures.validation.folds import stray_classes
from clustersift.measures.wild import tame_ends
from clustersift.report.terminal import selection_text
from clustersift.selection.base import Selector
from clustersift.tables.columns import CATEGORY, NUMBER
from clustersift.tables.wording import counted, listed, quoted, with_cells

SAMPLE_ROWS = 10_000
FAR_GAP = 4  # times the other values' range, which a long tail seldom leaps
WIDE_SAMPLE_ROWS = 3_000  # scoring all columns of a wide table takes a rows-by-rows matrix


@dataclass(frozen=True)
class Fit:
    """A finished selection, and the rows that it was made on."""

    rows: Dataset
    guides: Guides
    selector: Selector
    include: Sequence[str]
    picks: NamedPicks

    @property
    def has_classes(self) -> bool:
        """Whether there is a target of classes."""
        return getattr(self.selector, "classes_", None) is not None

    @property
    def notes(self) -> list[str]:
        """Say which values of the target do not count as they are."""
        return self._stray_notes() if self.has_classes else self._far_notes()

    @cached_property
    def scored_range(self) -> Array:
        """What a numeric target is pulled in to, as one slipped digit would swamp every score."""
        if self.selector.estimator is not None or self.selector.scoring is not None:
            return np.array([-np.inf, np.inf])  # the user's own score sees the values as they are
        return tame_ends(self._amounts, FAR_GAP)

    @cached_property
    def _amounts(self) -> Array:
        return np.asarray(self.rows.sampled_column(str(self.guides.target)), float)

    def _far_notes(self) -> list[str]:
        if self.guides.target is None:
            return []
        far = self._amounts[self._amounts != np.clip(self._amounts, *self.scored_range)]
        values = f"{counted(len(far), 'value')} of {quoted(self.guides.target)}"
        gist = f"For the scores, pulled in {values} far beyond all others"
        note = with_cells(gist, map("{:.10g}".format, far), " Check for a typing error.")
        return [note] if len(far) else []

    def _stray_notes(self) -> list[str]:
        strays = getattr(self.selector, "stray_classes_", [])
        if not len(strays):
            return []
        left = "scores" if self.picks.published else "selection and its scores"
        return [
            f"Left out of the {left}: {counted(len(strays), 'value')} of "
            f"{quoted(str(self.guides.target))} with too few rows, {listed(map(str, strays))}. "
            "Check for a mistyped label."
        ]

    def counted_rows(self, data: Dataset) -> tuple[Array, Array, Array]:
        """Give the rows that have weight and no stray class, with their classes and weights."""
        told = self.guides.values(data)
        weights = np.ones(data.n_rows) if told.weights is None else np.asarray(told.weights, float)
        rows = np.flatnonzero(weights)
        codes = np.zeros(len(rows), np.intp)
        if self.has_classes:
            codes = pd.factorize(np.asarray(told.y)[rows], sort=True)[0]
            is_kept = ~stray_classes(np.bincount(codes))[codes]
            rows, codes = rows[is_kept], np.unique(codes[is_kept], return_inverse=True)[1]
        return rows, codes, weights[rows] / weights[rows].mean()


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
        prepared: Prepared,
        fit: Fit,
        identifiers: Sequence[str],
        notes: Sequence[str],
    ) -> None:
        super().__init__(dataset, prepared.names, [*notes, *fit.notes])
        self.selected, self.target = list(fit.picks.columns), fit.guides.target
        self.selector, self.preparer = fit.selector, prepared.preparer
        self._fit, self._identifiers = fit, identifiers

    @cached_property
    def explanation(self) -> SelectionExplanation:
        """The validated scores, how often each pick recurs, and leaks, as plain data."""
        fit, width, data = self._fit, len(self.columns_used), self._fit.rows.sampled()
        rows, codes, weights = fit.counted_rows(data)
        most = WIDE_SAMPLE_ROWS if width > WIDE_SAMPLE_ROWS else SAMPLE_ROWS
        sample = stratified_rows(codes, np.bincount(codes), affordable_rows(most, width))
        numbers, stands_for = rows[sample.rows], sample.weights * weights[sample.rows]
        table, target, whole = data.shown(numbers)[0], None, None
        if self.target is not None:
            column = self._column(data, numbers, self.target)
            y = sample.labels
            if not fit.has_classes:
                amounts = np.clip(column.values, *fit.scored_range)
                y = Standardised.of(amounts[:, None]).pick([0])[:, 0]
            target = SampledTarget(column, y, stands_for)
            scale = fit.rows.n_rows / data.n_rows
            whole_column = partial(self._column, data, rows)
            whole = WholeTable(whole_column(self.target), whole_column, weights, scale)
        told, by = fit.guides.values(data).at(numbers), fit.guides.groups
        checks = Reselector(
            table,
            numbers,
            stands_for,
            told,
            target and target.y,
            by,
            self.preparer,
            self.selector,
            fit.include,
            fit.picks,
        )
        picks = replace(fit.picks, adds=checks.adds)
        n_rows = fit.rows.n_rows - (data.n_rows - len(rows))
        return SelectionExplanation(table, target, whole, picks, checks, n_rows)

    def _column(self, data: Dataset, rows: Array, name: str) -> BinnedColumn:
        role = next(column.role for column in data.columns if column.name == name)
        if name == self.target:
            role = CATEGORY if self._fit.has_classes else NUMBER
        return as_column(name, data.column(name).iloc[rows], role)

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

    @property
    def auc(self) -> float | None:
        """The held-out area under the ROC curve, for a target of two classes."""
        return getattr(self.explanation.validation, "auc", None)

    @cached_property
    def model(self) -> SelectionModel:
        """What `save` writes."""
        columns = {column.name: column for column in self._dataset.columns}
        return SelectionModel(
            tuple(columns[name] for name in self._identifiers if name not in self.selected),
            tuple(columns[name] for name in self.selected),
            None if self.target is None else columns[self.target],
            self._dataset.layer,
        )

    def transform(self, table: TableLike, **reading: object) -> PerRow:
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
        scores = {name: getattr(self, name) for name in ("metric", "score", "baseline", "auc")}
        return {"selected": self.selected, "target": self.target, **json_ready(scores)}
