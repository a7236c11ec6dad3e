"""Selection in the file's own columns, where a category, a date or a code counts as one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from clustersift.engine.arrays import Array, Block, PerRow, dense, is_sparse
from clustersift.engine.frames import FrameRows
from clustersift.engine.rows import LocalRows
from clustersift.explain.selection.explanation import NamedPicks
from clustersift.jobs.dataset import Prepared
from clustersift.jobs.selecting.effects import outcomes
from clustersift.jobs.selecting.encoding import Encoding
from clustersift.jobs.selecting.guides import Guidance
from clustersift.measures.moments import summarise_columns
from clustersift.measures.wild import tame_space
from clustersift.selection.base import Selector
from clustersift.selection.ridge.correlations import HeldRows
from clustersift.selection.ridge.fit import Plan, ridge_for, search_held
from clustersift.selection.ridge.terms import Terms
from clustersift.selection.search import Candidates
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.tables.prepare.recipe import Recipe

SPARSE_WIDTH, SPARSE_RATIO = 500, 10


@dataclass(frozen=True)
class Encoded:
    """What a selector sees: the prepared columns, and then the terms of dates and codes."""

    prepared: Prepared
    matrix: Block | PerRow
    encoding: Encoding = field(default_factory=Encoding)

    @classmethod
    def of(
        cls, prepared: Prepared, rows: FrameRows, told: Guidance, selector: Selector, by: str | None
    ) -> "Encoded":
        """Learn the terms from the sample of `rows` that `told` is about. `by` names groups."""
        if prepared.preparer is None or told.y is None or selector.criterion != "ridge":
            return cls(prepared, prepared.matrix)
        recipe = prepared.preparer.recipe_
        if not Encoding.is_needed(recipe.columns):
            return cls(prepared, _lean(recipe, prepared.matrix))
        values = outcomes(told.y, selector.target_type)
        weights = np.ones(len(values)) if told.weights is None else np.asarray(told.weights, float)
        together = recipe.names if by is None else [by]
        encoding = Encoding.fit(recipe.columns, rows.sample, values, weights, together)
        width = len(recipe.sources) + sum(encoder.width for encoder in encoding.encoders)
        matrix = rows.matrix(partial(_matrix, recipe, encoding, True), width)
        return cls(prepared, _lean(recipe, matrix), encoding)

    @cached_property
    def sources(self) -> Array:
        """For each column of the matrix, the place of its name among the prepared ones."""
        names, encoders = self.prepared.names, self.encoding.encoders
        more = [np.full(each.width, names.index(each.column.name)) for each in encoders]
        return np.concatenate([self.prepared.sources, *more])

    def positions(self, columns: Sequence[str]) -> Array:
        """Give the matrix's columns that come from these columns of the file."""
        wanted = set(columns)
        return np.flatnonzero(np.array([n in wanted for n in self.prepared.names])[self.sources])

    @property
    def level_groups(self) -> Array:
        """Number the matrix's columns such that only one category's indicators share a number."""
        own = self.prepared.sources
        return np.append(own, own.max() + 1 + np.arange(len(self.sources) - len(own)))

    def unseen(self, cells: pd.DataFrame | Block) -> Block:
        """Give the matrix of other rows."""
        if self.prepared.preparer is None:
            return cells
        matrix = _matrix(self.prepared.preparer.recipe_, self.encoding, False, cells)
        return sparse.csr_array(matrix) if is_sparse(self.matrix) else matrix


def pick_from(
    table: Encoded, told: Guidance, selector: Selector, include: Sequence[str] = ()
) -> NamedPicks:
    """Fit the selector. `include` names columns to pick first."""
    if include:
        forced = np.concatenate([table.positions([name])[:1] for name in include])
        selector.set_params(include=forced.tolist())
    options = {} if told.groups is None or told.y is None else {"groups": told.groups}
    selector.fit(
        table.matrix, told.y, column_sources=table.sources, sample_weight=told.weights, **options
    )
    names = table.prepared.names
    return NamedPicks(
        tuple(names[source] for source in selector.selected_sources_),
        tuple(map(float, selector.scores_)),
        tuple(tuple(names[source] for source in group[1:]) for group in selector.groups_),
        selector.criterion != "ridge",
    )


def plain_shares(
    table: Encoded,
    picks: Sequence[str],
    codes: Array,
    weights: Array,
    selector: SeparabilitySelector,
) -> tuple[float, ...]:
    """Give what each pick adds when every row counts the same, and small classes no more."""
    places = [table.positions([name]) for name in picks]
    rows = LocalRows(dense(table.matrix[:, np.concatenate(places)]))
    columns, order = summarise_columns(rows), np.arange(len(picks))
    source_of = np.repeat(order, list(map(len, places)))
    varying = np.unique(source_of[columns.varies])
    candidates, shares = Candidates(source_of, columns.varies, tuple(varying)), np.zeros(len(picks))
    if len(varying):
        ridge = ridge_for(selector.ridge, len(codes), candidates)
        marks = np.eye(codes.max() + 1)[codes]
        held = HeldRows(Terms(tame_space(rows, columns).all_points(rows)), weights, marks)
        plan = Plan(candidates, ridge, selector.interactions)
        shares[varying] = search_held(held, plan, len(varying)).picks.gains
    return tuple(shares.tolist())


def _lean(recipe: Recipe, matrix: PerRow) -> Block | PerRow:
    """Store a matrix in memory as sparse if nearly all of it is the indicators' zeros."""
    is_empty = len(recipe.sources) > max(SPARSE_WIDTH, SPARSE_RATIO * len(recipe.names))
    return sparse.csr_array(matrix) if is_empty and isinstance(matrix, np.ndarray) else matrix


def _matrix(recipe: Recipe, encoding: Encoding, are_seen: bool, frame: pd.DataFrame) -> Array:
    return np.hstack([np.asarray(recipe.transform(frame)), *encoding.terms(frame, are_seen)])
