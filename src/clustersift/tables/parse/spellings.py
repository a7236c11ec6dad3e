"""How each column is spelt. Where its own cells leave doubt, the other columns decide."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from msgspec.structs import replace

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.columns import DATE, NUMBER, TEXT, Spelling
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.dates import survey_dates
from clustersift.tables.parse.numbers import (
    LARGEST_EXACT,
    Survey,
    is_zero_padded,
    may_group_thousands,
    plain_numbers,
    survey_numbers,
)
from clustersift.tables.parse.values import kind_of
from clustersift.tables.text import MISSING, CellColumn, Text, as_text, is_missing, matching, spread
from clustersift.tables.wording import listed, quoted

SURVEYED_CELLS = 4000
_DIGIT = re.compile(r"\d")
_WITH_COMMA = re.compile(r"-?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?|NA")
_NO_THOUSANDS = re.compile(r",(\d\d?|\d{4,})$")
_DOUBLED_LETTER = re.compile(r"([a-z])\1", re.IGNORECASE)


@dataclass
class Draft:
    """A column while it is being understood."""

    name: str
    cells: CellColumn  # typed values, or text
    spelling: Spelling
    shows_decimal: str | None = None
    shows_day_first: bool | None = None
    doubtful: str | None = None  # a cell that reads in two ways
    harmless_doubt: bool = False  # either reading gives the same groups
    strays: list[str] = field(default_factory=list)


def first_look(
    name: str, cells: CellColumn, blank: Mapping[str, Spelling], kind: str | None
) -> Draft:
    """See what a column's own cells show. `kind` is what it must be read as, if that is settled."""
    letter = kind_of(cells)
    if letter == "c":
        raise InputError(f"Complex data not supported: column {quoted(name)} must be split in two.")
    if letter in "Mm":
        return Draft(name, cells, blank[DATE])
    too_long = letter in "iu" and kind != NUMBER and _greatest(cells) >= LARGEST_EXACT
    if letter in "biuf" and kind != TEXT and not too_long:
        return Draft(name, cells, blank[NUMBER])
    text = as_text(cells)
    if kind != TEXT and (draft := _as_amounts(name, text, blank, kind)):
        return draft
    return Draft(name, text, _text_spelling(text, blank[TEXT]))


def _greatest(integers: CellColumn) -> int:
    greatest = integers.max() if isinstance(integers, np.ndarray) else pd.Series(integers).max()
    return 0 if pd.isna(greatest) else int(greatest)


def _as_amounts(
    name: str, text: Text, blank: Mapping[str, Spelling], kind: str | None
) -> Draft | None:
    numbers = plain_numbers(text) if blank[NUMBER].decimal == "." else None
    if numbers is not None:
        fractional = numbers > np.floor(numbers)
        if not fractional.any():
            are_codes = kind != NUMBER and _are_codes(text, numbers)
            return None if are_codes else Draft(name, numbers, blank[NUMBER])
        if not may_group_thousands(text, fractional):
            return Draft(name, numbers, blank[NUMBER], shows_decimal=".")
    sample = spread(text, SURVEYED_CELLS)
    if len(text) > SURVEYED_CELLS and is_missing(sample.fill_null(""), blank[NUMBER]).mean() > 0.9:
        sample = spread(text.filter(~is_missing(text.fill_null(""), blank[NUMBER])), SURVEYED_CELLS)
    spelt = [cell for cell in pc.unique(sample).to_pylist() if cell]
    if kind is None and not any(map(_DIGIT.search, spelt)):
        return None
    if _have_decimal_commas(spelt):
        return Draft(name, text, blank[NUMBER], shows_decimal=",")
    survey = survey_numbers(sample, blank[NUMBER])
    if survey.is_numeric:
        if kind != NUMBER and matching(sample, r"^\s*(0\d{2,}|\d{16,})\s*$").any():
            return None
        return _number_draft(name, text, blank[NUMBER], survey)
    are_dates, day_first, doubtful = survey_dates(sample, blank[DATE])
    if are_dates:
        return Draft(name, text, blank[DATE], shows_day_first=day_first, doubtful=doubtful)
    return Draft(name, text, blank[kind]) if kind else None


def _have_decimal_commas(cells: list[str]) -> bool:
    """Tell the usual case, 1,5 and 2, without a full survey of each of thousands of columns."""
    return all(map(_WITH_COMMA.fullmatch, cells)) and any(map(_NO_THOUSANDS.search, cells))


def _number_draft(name: str, text: Text, blank: Spelling, survey: Survey) -> Draft:
    spelling = replace(blank, unit=survey.unit) if survey.unit else blank
    return Draft(name, text, spelling, survey.decimal, None, survey.doubtful, survey.all_doubtful)


def _are_codes(text: Text, numbers: Array) -> bool:
    """Tell digits that would not survive as numbers: 0007, or more than a float holds."""
    if (numbers >= LARGEST_EXACT).any() and matching(text, r"^\d{16,}$").any():
        return True
    return is_zero_padded(text, numbers)


def _text_spelling(text: Text, blank: Spelling) -> Spelling:
    """Keep NA among codes such as EU and DE, and keep the case of genotypes such as Aa."""
    cells = {(cell or "").strip() for cell in pc.unique(spread(text, SURVEYED_CELLS)).to_pylist()}
    values = {cell for cell in cells if cell.lower() not in MISSING}
    pairs = [cell for cell in values if len(cell) == 2]
    if all(cell.isalpha() and cell.isupper() and len(cell) <= 5 for cell in values):
        regional = {"EU", "EMEA", "APAC", "LATAM"} & values or len(pairs) > 60
        if regional and "na" not in blank.missing_words:
            return replace(blank, real_words=("na",))
    if len(pairs) > 1 and all(_DOUBLED_LETTER.fullmatch(cell) for cell in values):
        return replace(blank, keep_case=True)
    return blank


def blank_spellings(options: ReadOptions) -> dict[str, Spelling]:
    """Give the spelling of each kind of column before any cell is seen."""
    words = tuple(str(word).strip().lower() for word in options.missing)
    codes = tuple(
        float(word) for word in words if re.fullmatch(r"[-+]?\d+\.?\d*(e[-+]?\d+)?", word)
    )
    decimal = options.decimal or "."
    return {
        kind: Spelling(kind, decimal, missing_codes=codes, missing_words=words)
        for kind in (NUMBER, DATE, TEXT)
    }


def settle_decimals(
    drafts: Sequence[Draft], options: ReadOptions, separator: str | None, known: set[str]
) -> list[str]:
    """Give each number column its decimal mark. Return notes on what had to be guessed."""
    shown = {draft.shows_decimal for draft in drafts} - {None}
    agreed = shown.pop() if len(shown) == 1 else None
    doubts = []
    for draft in drafts:
        if draft.spelling.kind != NUMBER or kind_of(draft.cells) != "O":
            continue
        mark = options.decimal or draft.shows_decimal
        # A column that the model read with commas keeps them, unless this file shows a point.
        mark = mark or agreed or (draft.spelling.decimal if draft.name in known else None)
        if mark is None and draft.doubtful:
            mark, doubt = _guess_decimal(draft, separator)
            doubts += [doubt] * bool(doubt)
        draft.spelling = replace(draft.spelling, decimal=mark or ".")
    return doubts[:3]


def _guess_decimal(draft: Draft, separator: str | None) -> tuple[str, str]:
    cell = str(draft.doubtful)
    if "." in cell and separator != ";":
        return ".", ""
    if not draft.harmless_doubt and separator not in (",", None):
        raise InputError(
            f"In column {quoted(draft.name)}, {cell} may have decimals or a thousands mark, and no "
            f"other cell shows which. Give the decimal mark: {option('decimal', '.')} or "
            f"{option('decimal', ',')}."
        )
    mark = "," if separator == ";" and "," in cell else "."
    reading = "decimals" if mark in cell else "thousands"
    return mark, (
        f"In column {quoted(draft.name)}, {cell} could be read in two ways, and was taken to have "
        f"{reading}. {option('decimal')} gives the decimal mark."
    )


def settle_dates(
    drafts: Sequence[Draft], options: ReadOptions, separator: str | None, known: set[str]
) -> list[str]:
    """Give each date column its order of day and month. Return notes on what had to be guessed."""
    shown = {draft.shows_day_first for draft in drafts} - {None}
    agreed = shown.pop() if len(shown) == 1 else None
    continental = separator == ";" or any(draft.spelling.decimal == "," for draft in drafts)
    guessed: dict[bool, list[str]] = {}
    for draft in drafts:
        if draft.spelling.kind != DATE:
            continue
        earlier = draft.spelling.day_first if draft.name in known else None
        choices = (options.day_first, draft.shows_day_first, agreed, earlier)
        day_first = next((choice for choice in choices if choice is not None), None)
        if day_first is None and draft.doubtful:
            day_first = continental or "/" not in draft.doubtful
            guessed.setdefault(day_first, []).append(draft.name)
        draft.spelling = replace(draft.spelling, day_first=bool(day_first))
    return [
        f"The dates in {listed(names)} could be read in two ways, and were taken to have the "
        f"{'day' if day_first else 'month'} first. "
        f"{option('day_first', not day_first)} changes that."
        for day_first, names in guessed.items()
    ]
