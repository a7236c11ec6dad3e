"""Preparation and selection as one step, in the file's own columns, so that folds can redo it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from clustersift.explain.bins import names_of


@dataclass(frozen=True)
class NamedPicks:
    """The picked columns in order, what each adds and stands for, and what picked them."""

    columns: tuple[str, ...]
    adds: tuple[float, ...]
    stands_for: tuple[tuple[str, ...], ...]
    selector: Any
    preparer: Any
    include: tuple[str, ...] = ()

    @property
    def published(self) -> bool:
        """Whether a patent's criterion picked them, so that `adds` are not shares."""
        return self.selector.criterion in ("ratio", "modularity")


@dataclass(frozen=True)
class Prepared:
    """A table as numbers. Column j of `matrix` comes from the file's `names[sources[j]]`."""

    matrix: Any
    names: Sequence[str]
    sources: np.ndarray
    preparer: Any

    def positions(self, columns: Sequence[str]) -> np.ndarray:
        """Give the matrix's columns that come from these columns of the file."""
        wanted = set(columns)
        return np.flatnonzero(np.array([name in wanted for name in self.names])[self.sources])


def pick_columns(
    table: Any,
    target: Any,
    selector: Any,
    preparer: Any = None,
    names: Sequence[Any] | None = None,
    include: Sequence[str] = (),
    groups: Any = None,
) -> NamedPicks:
    """Fit copies of the preparer and the selector. A category counts as one column.

    Without a preparer, `table` is a matrix with these `names`. `include` names columns to pick
    first, and `groups` labels rows that must share a fold.
    """
    return pick_from(prepare(table, preparer, names), target, selector, include, groups)


def prepare(table: Any, preparer: Any, names: Sequence[Any] | None) -> Prepared:
    """Fit a copy of the preparer, if there is one."""
    if preparer is None:
        return Prepared(table, names_of(table, names), np.arange(table.shape[1]), None)
    # `clone` would copy the description of every column, which is slow on a wide table.
    preparer = type(preparer)(**preparer.get_params())
    matrix = preparer.fit_transform(table)
    return Prepared(matrix, preparer.recipe_.names, np.asarray(preparer.recipe_.sources), preparer)


def pick_from(
    prepared: Prepared, target: Any, selector: Any, include: Sequence[str] = (), groups: Any = None
) -> NamedPicks:
    """Fit a copy of the selector to a prepared table."""
    selector = clone(selector)
    if include:
        forced = np.concatenate([prepared.positions([name])[:1] for name in include])
        selector.set_params(include=forced.tolist())
    options = {} if groups is None else {"groups": groups}
    selector.fit(prepared.matrix, target, column_sources=prepared.sources, **options)
    names = prepared.names
    return NamedPicks(
        tuple(names[source] for source in selector.selected_sources_),
        tuple(map(float, selector.scores_)),
        tuple(tuple(names[source] for source in group[1:]) for group in selector.groups_),
        selector,
        prepared.preparer,
        tuple(include),
    )
