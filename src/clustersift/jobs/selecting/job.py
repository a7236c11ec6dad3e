"""The selection job: from a file to the columns that matter."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from numbers import Integral

import numpy as np
from sklearn.base import clone

from clustersift.engine.arrays import Seed
from clustersift.errors import InputError, option
from clustersift.jobs.dataset import Dataset, FrameData, TableLike, open_dataset
from clustersift.jobs.selecting.candidates import dates_and_codes, ignored, set_aside, with_columns
from clustersift.jobs.selecting.guides import Guides
from clustersift.jobs.selecting.picking import Encoded, pick_from
from clustersift.jobs.selecting.result import Fit, SelectionResult
from clustersift.measures.validation.folds import LaterRows
from clustersift.selection.base import Columns, Selector
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.selection.structure.estimator import StructureSelector
from clustersift.tables.columns import IDENTIFIER
from clustersift.tables.names import as_names, picked
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.wording import counted, quoted


def select_columns(
    table: TableLike,
    target: str | None = None,
    n_features_to_select: int | float | str | None = None,
    *,
    use: Sequence[str] = (),
    include: Sequence[str] = (),
    ignore: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
    groups: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    target_type: str | None = None,
    selector: Selector | None = None,
    as_published: bool = False,
    scaling: str | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
    lazy: bool | None = None,
    **reading: object,
) -> SelectionResult:
    """Read a table, prepare it, and pick the columns that matter. A category counts as one column.

    Parameters
    ----------
    table : path, frame, array, sparse matrix, AnnData or Dask collection
    target : str or None, default=None
        The column to predict; of AnnData, also a column of `obs`. Rows that lack it are left out of
        the fit. With None, the picks are those that keep the table's own structure.
    n_features_to_select : int, fraction or "auto", optional
    use : sequence of column names or patterns
        The only columns that may be picked; by default, all.
    include : sequence of column names
        Columns to pick first, whatever they add.
    ignore, roles
        As for `TablePreparer`.
    groups : str, optional
        A column, such as a patient's number, whose rows must share a fold. It is never picked.
    time : str, optional
        A column of dates or numbers. Every score then comes from later rows than the fit saw. It is
        never picked.
    weight : str, optional
        A column that says how much each row counts. It is never picked.
    target_type : "auto", "classes" or "number", optional
    selector : SeparabilitySelector or StructureSelector, optional
        It is copied. Its settings hold unless this call gives `n_features_to_select`,
        `target_type`, `time`, `random_state` or `n_jobs`. Its `cv`, `estimator` and `scoring` make
        the reported score. Without one, the size and target type are "auto" and the seed is 0.
    as_published : bool, default=False
        Follow the patent's procedure, on numbers that only have their gaps filled.
    scaling : str, optional
        As for `TablePreparer`: "unless_shared", or "none" with `as_published`.
    random_state : int, optional
    n_jobs : int, optional
    lazy : bool, optional
        Whether to read Parquet in parts; by default, if memory would not suffice.
    **reading
        Options of `read_table`, such as `sheet` or `layer`.
    """
    guides = Guides(target, weight, groups, time)
    for what, name in guides._asdict().items():
        if not isinstance(name, str | int | None):
            raise InputError(
                f"{what} must be a column's name. Add the values to the table as a column."
            )
    selector = _selector_for(selector, guides, as_published)
    given = {
        "n_features_to_select": n_features_to_select,
        "target_type": None if target is None else target_type,
        "random_state": random_state,
        "n_jobs": n_jobs,
    }
    selector.set_params(**{name: value for name, value in given.items() if value is not None})
    if groups is not None:
        roles = {**(roles or {}), groups: IDENTIFIER}
    dataset = open_dataset(
        table, lazy=lazy, target=target, use=use, ignore=ignore, roles=roles, **reading
    )
    guides = guides.found_in(dataset)
    dataset = with_columns(dataset, set_aside(dataset, guides))
    include = as_names(include) or _named(dataset, selector.include)
    dataset = with_columns(dataset, ignored(dataset, _named(dataset, selector.exclude)))
    identifiers = dataset.names_with(IDENTIFIER)
    known, gap_notes = guides.known_rows(dataset)
    if guides.target is not None and selector.criterion == "ridge":
        wished = [name for name, role in (roles or {}).items() if role == IDENTIFIER]
        settled = [*dataset.find(wished), *filter(None, guides)]
        more = dates_and_codes(known, settled, guides.target, selector.target_type)
        allowed = picked(as_names(use), [column.name for column in dataset.columns])
        more = [column for column in more if not use or column.name in allowed]
        dataset, known = with_columns(dataset, more), with_columns(known, more)
    _check_count(selector.n_features_to_select, len(dataset.used))
    include = _usable(dataset, include)
    selector.set_params(include=None, exclude=None)

    scaling = scaling or ("none" if as_published else "unless_shared")
    prepared = known.prepare(TablePreparer(scaling=scaling, n_jobs=selector.n_jobs))
    encoded = Encoded(prepared, prepared.matrix)
    if isinstance(known, FrameData):
        told = guides.values(known.sampled())
        encoded = Encoded.of(prepared, known.table.rows, told, selector, guides.groups)
    picks = pick_from(encoded, guides.values(known), selector, include)
    # The guides are identifiers only so as to be written, which is nothing to tell.
    told_of = with_columns(dataset, ignored(dataset, list(filter(None, guides))))
    notes = told_of.preparation_notes(prepared) + [each.note for each in encoded.encoding.encoders]
    fit = Fit(known, guides, selector, include, picks)
    return SelectionResult(dataset, prepared, fit, identifiers, notes + gap_notes)


def _selector_for(given: Selector | None, guides: Guides, as_published: bool) -> Selector:
    kind = StructureSelector if guides.target is None else SeparabilitySelector
    if given is not None and not isinstance(given, kind):
        case = "Without" if guides.target is None else "With"
        raise InputError(f"{case} a target, selector must be a {kind.__name__}; got {given!r}.")
    selector = kind() if given is None else copy(given)
    if isinstance(getattr(selector, "cv", None), Iterator):  # the folds are needed more than once
        selector.cv = list(selector.cv)
    selector = clone(selector)
    if as_published:
        published = kind.as_published()
        selector.set_params(criterion=published.criterion, sample_size=published.sample_size)
    if guides.weight is not None and selector.criterion != "ridge":
        raise InputError(f"The patents' procedures have no weights. Leave out {option('weight')}.")
    if guides.time is not None and guides.target is not None:
        n_folds = selector.cv if isinstance(selector.cv, Integral) else 5
        selector.set_params(cv=LaterRows(int(n_folds)))
    return selector


def _named(dataset: Dataset, columns: Columns) -> list[str]:
    """Read a selector's `include` or `exclude`. Numbers and masks count the used columns."""
    if columns is None:
        return []
    if np.asarray(columns).dtype == bool:
        columns = np.flatnonzero(columns)
    used = dict(enumerate(column.name for column in dataset.used))
    given = np.atleast_1d(np.asarray(columns, object)).tolist()
    return [dataset.find([used.get(column, column)])[0] for column in given]


def _check_count(asked: object, n_usable: int) -> None:
    if isinstance(asked, int) and asked > n_usable > 0:
        raise InputError(
            f"{asked} columns were asked for, but the table has only "
            f"{counted(n_usable, 'usable column')}. Ask for fewer."
        )


def _usable(dataset: Dataset, include: Sequence[str]) -> list[str]:
    names = dataset.matching(include)
    for column in dataset.columns if names else ():
        if column.name in names and not column.used:
            raise InputError(
                f"Column {quoted(column.name)} cannot be included, as its role is {column.role}. "
                "Give it the role number or category."
            )
    return names
