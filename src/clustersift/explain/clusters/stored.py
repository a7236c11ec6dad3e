"""How a file holds a column, which is what a query on it has to ask for."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from clustersift.explain.bins import MISSING, MISSING_LEVEL, RARE_LEVEL, BinnedColumn
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.parse.numbers import plain_numbers
from clustersift.tables.text import as_text

MOST_GAPS = 5


@dataclass(frozen=True)
class StoredColumn:
    """`meanings` has the level or the number that each spelling was read as, and `empty` a gap's.

    Of "numbers", it has only the words for a gap. "codes" are the numbers of a category. A column
    `needs_parsing` if its numbers or dates are written in a way that a database would not read.
    """

    kind: Literal["numbers", "dates", "codes", "truths", "words"]
    meanings: dict[str, float | str]
    empty: float | str
    missing_codes: tuple[float, ...]
    needs_parsing: bool = False

    @classmethod
    def of(cls, column: Column, read: BinnedColumn, cells: pd.Series) -> Self:
        """Compare the sampled cells with what they were read as."""
        spelling, text = column.spelling, as_text(cells)
        is_category, codes = read.kind == "category", spelling.missing_codes
        empty: float | str = MISSING_LEVEL if is_category else np.nan
        if not is_category and not spelling.scale:
            kind: Literal["numbers", "dates"] = "dates" if read.kind == "date" else "numbers"
            if cells.dtype.kind in "biufM":
                return cls(kind, {}, empty, codes)
            is_gap = np.isnan(read.values)
            gaps = set(text.filter(is_gap).drop_null().to_pylist()) - {""}
            # Such words make a database load the whole column as text.
            words = sorted({gap.strip() for gap in gaps if not _is_code(gap, codes)})
            is_plain = plain_numbers(text.filter(~is_gap)) is not None and len(words) <= MOST_GAPS
            return cls(
                kind, dict.fromkeys(words if is_plain else (), empty), empty, codes, not is_plain
            )
        levels = np.array([*read.levels, *[RARE_LEVEL] * (MISSING + 1)], object)
        values = (levels[read.codes] if is_category else read.values).tolist()
        meanings = dict(zip(text.to_pylist(), values, strict=True))
        empty = meanings.pop(None, "False" if spelling.ticked else empty)
        lowered = {cell.strip().lower(): meaning for cell, meaning in meanings.items()}
        said = {cell for cell in lowered if lowered[cell] != MISSING_LEVEL}
        # A database may load yes and no as booleans, which cannot be compared with a gap's word.
        if said <= {"true", "false"} or (said <= {"yes", "no"} and len(said) < len(lowered)):
            return cls("truths", lowered, empty, ())
        if spelling.kind == NUMBER and not (spelling.scale or spelling.ticked):
            named = [level for level in read.levels if level not in (MISSING_LEVEL, RARE_LEVEL)]
            return cls("codes", {level: level for level in named}, empty, codes)
        if spelling.ticked and all(cell.isdigit() for cell in meanings if cell):
            return cls("codes", {cell: meanings[cell] for cell in meanings if cell}, empty, ())
        return cls("words", meanings, empty, ())


def _is_code(cell: str, codes: tuple[float, ...]) -> bool:
    return bool(np.isin(pd.to_numeric(cell, errors="coerce"), codes))
