"""How a file holds a column, which is what a query on it has to ask for."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from clustersift.explain.bins import MISSING, MISSING_LEVEL, RARE_LEVEL, BinnedColumn
from clustersift.tables.columns import NUMBER, Column
from clustersift.tables.parse.numbers import plain_numbers
from clustersift.tables.text import as_text, is_missing

TRUTHS = ("true", "false")


@dataclass(frozen=True)
class StoredColumn:
    """`meanings` has the level or the number that each spelling was read as, and `empty` a gap's.

    "codes" are the numbers of a category. A column `needs_parsing` if its numbers or dates are
    written in a way that a database would not read.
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
            filled = text.filter(~is_missing(text, spelling)).drop_null()
            is_plain = cells.dtype.kind in "biufM" or plain_numbers(filled) is not None
            return cls(kind, {}, empty, codes, not is_plain)
        words = np.array([*read.levels, *[RARE_LEVEL] * (MISSING + 1)], object)
        values = (words[read.codes] if is_category else read.values).tolist()
        meanings = dict(zip(text.to_pylist(), values, strict=True))
        empty = meanings.pop(None, "False" if spelling.ticked else empty)
        lowered = {cell.strip().lower(): meaning for cell, meaning in meanings.items()}
        if {cell for cell in lowered if lowered[cell] != MISSING_LEVEL} <= set(TRUTHS):
            return cls("truths", lowered, empty, ())
        if spelling.kind == NUMBER and not (spelling.scale or spelling.ticked):
            levels = [level for level in read.levels if level not in (MISSING_LEVEL, RARE_LEVEL)]
            return cls("codes", {level: level for level in levels}, empty, codes)
        return cls("words", meanings, empty, ())
