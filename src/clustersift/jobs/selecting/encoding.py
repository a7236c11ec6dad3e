"""Terms that are learnt with the target: a date's telling parts, and a code's mean outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array
from clustersift.jobs.selecting.effects import differs
from clustersift.tables.columns import CATEGORY, DATE, NUMBER, Column
from clustersift.tables.frames import named_columns
from clustersift.tables.parse.roles import MOST_LEVELS
from clustersift.tables.parse.values import as_levels, as_numbers
from clustersift.tables.wording import joined, quoted

CALENDAR = {"month": "month", "day of the month": "day", "weekday": "day_of_week", "hour": "hour"}
N_PERIODS = 8
N_PARTS = 10  # of the rows; each is encoded by the others
PSEUDO_ROWS = 5  # of average outcome, added to each code


class DateParts(NamedTuple):
    """Indicators of the `levels` of those parts of a date between which the target differs."""

    column: Column
    period_ends: Array
    levels: dict[str, Array]

    @classmethod
    def fit(cls, column: Column, frame: pd.DataFrame, outcomes: Array) -> "DateParts":
        """Test each part. Periods let the target rise and fall with the date's age."""
        days = _days(frame, column)
        days = days[~np.isnan(days)]
        ends = np.quantile(days, np.arange(1, N_PERIODS) / N_PERIODS) if len(days) else days
        parts = _parts(frame, column, ends).items()
        telling = {part: np.unique(rows)[1:] for part, rows in parts if differs(outcomes, rows)}
        return cls(column, ends, telling)

    @property
    def width(self) -> int:
        """The number of terms."""
        return sum(map(len, self.levels.values()))

    @property
    def note(self) -> str:
        """What was done."""
        return f"Used the {joined(['age', *self.levels])} of {quoted(self.column.name)}."

    def terms(self, frame: pd.DataFrame, parts_of_rows: Array) -> Array:
        """Give the indicators."""
        parts = _parts(frame, self.column, self.period_ends)
        return np.hstack([parts[part][:, None] == levels for part, levels in self.levels.items()])


class CodeMeans(NamedTuple):
    """Each code's mean outcomes less the overall mean, by part of the rows, code and outcome.

    A part's means come from the other parts, and the last ones from all rows. The last code stands
    for those never seen.
    """

    column: Column
    keys: pd.Index
    means: Array

    @classmethod
    def fit(
        cls, column: Column, frame: pd.DataFrame, outcomes: Array, weights: Array, parts: Array
    ) -> "CodeMeans":
        """Learn the means, and none where the target does not differ between the codes."""
        keys, levels = code_levels(frame, column)
        if not differs(outcomes, levels):
            return cls(column, keys, np.empty((0, 0, 0)))
        centred = outcomes - np.average(outcomes, axis=0, weights=weights)
        sums = np.zeros((N_PARTS + 1, len(keys) + 1, outcomes.shape[1] + 1))
        np.add.at(sums, (parts, levels), np.column_stack([centred * weights[:, None], weights]))
        others = sums.sum(axis=0) - sums
        return cls(column, keys, others[..., :-1] / (others[..., -1:] + PSEUDO_ROWS))

    @property
    def width(self) -> int:
        """The number of terms."""
        return self.means.shape[2]

    @property
    def note(self) -> str:
        """What was done."""
        return (
            f"Rated each value of {quoted(self.column.name)} by the target in other rows with that "
            "value. That helps only where new rows share the values."
        )

    def terms(self, frame: pd.DataFrame, parts_of_rows: Array) -> Array:
        """Give each row's means."""
        keys, levels = code_levels(frame, self.column)
        return self.means[parts_of_rows, self.keys.get_indexer(keys)[levels]]


@dataclass(frozen=True)
class Encoding:
    """The further terms of some columns. Rows that agree in `together` are in one part."""

    encoders: Sequence[DateParts | CodeMeans] = ()
    together: Sequence[str] = ()

    @staticmethod
    def is_needed(columns: Sequence[Column]) -> bool:
        """Tell whether there is any date or code."""
        return any(_is_date(column) or _is_code(column) for column in columns)

    @classmethod
    def fit(
        cls,
        columns: Sequence[Column],
        frame: pd.DataFrame,
        outcomes: Array,
        weights: Array,
        together: Sequence[str],
    ) -> "Encoding":
        """Learn from the rows that have weight."""
        frame, outcomes, weights = frame[weights > 0], outcomes[weights > 0], weights[weights > 0]
        parts, weights = _parts_of_rows(frame, together), weights / weights.mean()
        encoders: list[DateParts | CodeMeans] = [
            *(DateParts.fit(c, frame, outcomes) for c in columns if _is_date(c)),
            *(CodeMeans.fit(c, frame, outcomes, weights, parts) for c in columns if _is_code(c)),
        ]
        return cls([encoder for encoder in encoders if encoder.width], together)

    def terms(self, frame: pd.DataFrame, are_seen: bool) -> list[Array]:
        """Give each encoder's terms. No row that the fit saw is told its own target."""
        parts = _parts_of_rows(frame, self.together) if are_seen else np.full(len(frame), N_PARTS)
        return [encoder.terms(frame, parts) for encoder in self.encoders]


def code_levels(frame: pd.DataFrame, column: Column) -> tuple[pd.Index, Array]:
    """Give a column's distinct values, a gap among them, and each row's place in those."""
    keys, _, rows = as_levels(named_columns(frame[[column.name]])[column.name], column.spelling)
    numbers, distinct = pd.factorize(np.array([key or "" for key in keys], object))
    return pd.Index(distinct), numbers[rows]


def _is_date(column: Column) -> bool:
    return column.role == NUMBER and column.spelling.kind == DATE


def _is_code(column: Column) -> bool:
    return column.role == CATEGORY and column.n_distinct > MOST_LEVELS


def _parts_of_rows(frame: pd.DataFrame, together: Sequence[str]) -> Array:
    """Deal rows by their cells, so that the parts do not depend on how the table is cut."""
    hashes = pd.util.hash_pandas_object(frame[list(together)], index=False).to_numpy()
    return ((hashes >> np.uint64(32)) % np.uint64(N_PARTS)).astype(np.intp)


def _days(frame: pd.DataFrame, column: Column) -> Array:
    return as_numbers(frame[column.name], column.spelling)[0]


def _parts(frame: pd.DataFrame, column: Column, period_ends: Array) -> dict[str, Array]:
    """Give each part's levels, with -1 for a gap."""
    days, cells = _days(frame, column), frame[column.name]
    parts = {"period": np.searchsorted(period_ends, days)}
    if cells.dtype.kind == "M":  # times of day have no calendar
        parts |= {part: getattr(cells.dt, field).to_numpy() for part, field in CALENDAR.items()}
    return {part: np.where(np.isnan(days), -1, levels) for part, levels in parts.items()}
