"""The columns that guide a selection and are never picked: target, weight, groups and time."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, PerRow
from clustersift.errors import InputError, option
from clustersift.jobs.dataset import Dataset
from clustersift.jobs.weighing import checked_sums
from clustersift.tables.columns import DATE, NUMBER
from clustersift.tables.wording import counted, quoted


class Guides(NamedTuple):
    """Their names."""

    target: str | None
    weight: str | None
    groups: str | None
    time: str | None

    def found_in(self, dataset: Dataset) -> "Guides":
        """Give them in the table's own spelling, once they are checked."""
        found = Guides(*(None if name is None else dataset.find([name])[0] for name in self))
        for what, name in found._asdict().items():
            if name is not None and (first := found._fields[found.index(name)]) != what:
                raise InputError(
                    f"Column {quoted(name)} cannot be both the {first} and the {what}."
                )
        if any(c.name == found.target and c.spelling.kind == DATE for c in dataset.columns):
            raise InputError(
                f"The target {quoted(str(found.target))} holds dates. Give a column of classes or "
                "numbers."
            )
        if found.time is not None:
            _check_time(dataset, found, found.time)
        if found.weight is not None:
            checked_sums(dataset, found.weight)
        return found

    def known_rows(self, dataset: Dataset) -> tuple[Dataset, list[str]]:
        """Give the rows that have a target, a weight and a time, and notes on the others."""
        notes = []
        for what, name in self._asdict().items():
            if name is not None and what != "groups":
                n_rows, dataset = dataset.n_rows, dataset.without_gaps(name)
                if dataset.n_rows == 0:
                    raise InputError(
                        f"The {what} {quoted(name)} is missing in every row. Give another."
                    )
                if dataset.n_rows < n_rows:
                    lacking = f"{counted(n_rows - dataset.n_rows, 'row')} with no value"
                    notes.append(f"Left out of the selection: {lacking} in {quoted(name)}.")
        return dataset, notes

    def values(self, dataset: Dataset) -> "Guidance":
        """Give their cells, lazily if the table is lazy."""
        names = self.target, self.weight, self.time or self.groups
        return Guidance(*(None if name is None else dataset.column(name) for name in names))


class Guidance(NamedTuple):
    """What a selector is told of each row. `groups` are the times, if there are any."""

    y: PerRow | None
    weights: PerRow | None
    groups: PerRow | None

    def at(self, rows: Array) -> "Guidance":
        """Give some of the rows that are in memory."""
        return Guidance(*(None if each is None else np.asarray(each)[rows] for each in self))


def _check_time(dataset: Dataset, guides: Guides, name: str) -> None:
    if guides.target is None:
        raise InputError(
            f"{option('time')} says how to validate a prediction, so give {option('target')} too."
        )
    if guides.groups is not None:
        raise InputError(
            f"{option('time')} and {option('groups')} each set the folds. Give one of them."
        )
    cells = dataset.sampled().column(name)
    if cells.dtype.kind not in "iufmM":
        raise InputError(
            f"The time {quoted(name)} must hold dates or numbers. If it does, give it its role "
            f"with {option('roles', {name: DATE})} or {option('roles', {name: NUMBER})}."
        )
    if cells.nunique() == 1:
        raise InputError(f"The time {quoted(name)} has one value, so no row is later than another.")
