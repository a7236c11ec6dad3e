"""What the caller has settled about columns: their roles, and which to use and to describe."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from msgspec.structs import replace

from clustersift.engine.parameters import check_choice
from clustersift.errors import InputError, option
from clustersift.tables.columns import (
    CATEGORY,
    CONSTANT,
    DATE,
    FREE_ROLES,
    IGNORED,
    NUMBER,
    TARGET,
    VECTOR,
    WEIGHT,
    Column,
)
from clustersift.tables.names import picked, positions
from clustersift.tables.parse.vectors import SHORTEST_VECTOR
from clustersift.tables.wording import listed, quoted

_ADDED = re.compile(r"(cluster|cluster_name|previous_cluster|clarity|unusual)(_\d+)?")


@dataclass(frozen=True)
class Wishes:
    """`ignore`, `use` and `describe` hold names or patterns."""

    roles: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    target: str | None = None
    known: Sequence[Column] = ()  # as a saved model read them
    as_written: bool = False  # merge no spellings, and turn no answers into numbers
    use: Sequence[str] = ()
    describe: Sequence[str] | None = ()  # None: the numbers and categories that `use` leaves out
    weight: str | None = None
    for_clustering: bool = False  # a column of vectors may be the data, and `obs` describes it

    def roles_among(self, names: Sequence[str]) -> dict[str, str]:
        """Give the wished roles under the table's own names. The target's is left to the caller."""

        def own(name: str) -> str:
            return names[positions([name], names)[0]]

        for name, role in self.roles.items():
            check_choice(f"The role of {name!r}", role, FREE_ROLES)
        found = {own(name): role for name, role in self.roles.items()}
        needed = {
            name: what
            for what, wanted in (("used", self.use), ("described", self.describe or ()))
            for name, in_full in picked(wanted, names).items()
            if in_full
        }
        if self.weight is not None:
            if what := needed.get(weight := own(self.weight)):
                raise InputError(f"Column {quoted(weight)} cannot be both the weight and {what}.")
            found[weight], needed[weight] = WEIGHT, "the weight"
        if self.target is not None:
            needed[own(self.target)] = "the target"
        for name, in_full in picked(self.ignore, names).items():
            if in_full or name not in needed:
                found[name] = IGNORED
        for name, what in needed.items():
            if found.get(name) == IGNORED:
                raise InputError(f"Column {quoted(name)} cannot be both {what} and ignored.")
        return found

    def purposed(self, columns: Sequence[Column], lengths: Mapping[str, int]) -> tuple[Column, ...]:
        """Mark the columns that are left out of the fit, and those that are described.

        `lengths` are those of the columns of vectors.
        """
        usable = (NUMBER, CATEGORY, VECTOR) if self.for_clustering else (NUMBER, CATEGORY)
        use = _suitable(self.use, columns, "used", usable)
        if self.for_clustering and lengths:
            use = _with_vectors(use, columns, lengths)
        shown = _suitable(self.describe or (), columns, "described", (NUMBER, CATEGORY, DATE))
        if self.for_clustering and not use:
            shown |= {c.name for c in earlier_clusters(columns) if c.used} - set(self.roles)
        if not use and not shown:
            return tuple(columns)

        def marked(column: Column) -> Column:
            if column.role == VECTOR:
                return replace(column, left_out=column.name not in use)
            left_out = column.used and (column.name not in use if use else column.name in shown)
            described = left_out if self.describe is None else column.name in shown
            return replace(column, left_out=left_out, described=described)

        found = tuple(map(marked, columns))
        if shown and not any(column.used for column in found):
            raise InputError(
                f"Every number and category is only described. Name those to fit on with "
                f"{option('use')}."
            )
        return found


def earlier_clusters(columns: Sequence[Column]) -> Sequence[Column]:
    """Give the last columns if a job added them, since they would steer a fit to its old answer."""
    ours = list(takewhile(lambda column: _ADDED.fullmatch(column.name), reversed(columns)))[::-1]
    added = list(dropwhile(lambda column: column.name != "cluster", ours))
    return added if any(column.used for column in columns[: len(columns) - len(added)]) else []


def _with_vectors(use: set[str], columns: Sequence[Column], lengths: Mapping[str, int]) -> set[str]:
    """Give the columns to use. One of vectors is the data, unless others were asked for."""
    if not use:
        shortest = SHORTEST_VECTOR if any(column.used for column in columns) else 0
        use = {name for name, length in lengths.items() if length >= shortest}
    if len(use) > 1 and use & lengths.keys():
        raise InputError(
            f"A column of vectors is clustered alone, but there are {listed(sorted(use))}. "
            f"Pick one with {option('use', next(name for name in lengths if name in use))}."
        )
    return use


def _suitable(
    wanted: Sequence[str], columns: Sequence[Column], what: str, roles: Sequence[str]
) -> set[str]:
    """Give the wanted columns that have one of these roles. Each name or pattern must have one."""
    named, found = {column.name: column for column in columns}, set()
    for text in wanted:
        matched = [named[name] for name in ([text] if text in named else picked(text, list(named)))]
        if not (suitable := [column.name for column in matched if column.role in roles]):
            first = matched[0]
            message = f"Column {quoted(first.name)} cannot be {what}, as its role is {first.role}."
            if first.role not in (CONSTANT, IGNORED, TARGET, WEIGHT, VECTOR):
                role = NUMBER if first.spelling.kind in (NUMBER, DATE) else CATEGORY
                message += f" Give it another with {option('roles', {first.name: role})}."
            raise InputError(message)
        found.update(suitable)
    return found
