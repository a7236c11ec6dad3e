"""How each column is spelt. Where its own cells leave doubt, the other columns decide."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.tables.columns import DATE, NUMBER, TEXT, Scale, Spelling
from clustersift.tables.frames import is_nested
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.answers import LEAST_STEPS, answer_key, is_tick, scale_of
from clustersift.tables.parse.dates import survey_dates
from clustersift.tables.parse.numbers import (
    LARGEST_EXACT,
    Survey,
    is_zero_padded,
    may_group_thousands,
    plain_numbers,
    survey_numbers,
)
from clustersift.tables.parse.roles import MOST_LEVELS
from clustersift.tables.parse.values import kind_of
from clustersift.tables.text import MISSING, CellColumn, Text, as_text, is_missing, matching, spread
from clustersift.tables.wording import listed, quoted, with_cells

SURVEYED_CELLS = 4000
_DIGIT = re.compile(r"\d")
_WITH_COMMA = re.compile(r"-?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?|NA")
_NO_THOUSANDS = re.compile(r",(\d\d?|\d{4,})$")
_VERSION = re.compile(r"\d+\.(\d|[1-9][1-9]|[12]0)")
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
    contested: bool = False  # its cells prove both decimal marks
    unused: bool = False
    undated: bool = False  # dates that stay text, for want of the order of day and month
    strays: list[str] = field(default_factory=list)


def first_look(
    name: str, cells: CellColumn, blank: Mapping[str, Spelling], kind: str | None
) -> Draft:
    """See what a column's own cells show. `kind` is what it must be read as, if that is settled."""
    if is_nested(cells):
        return Draft(name, cells, blank[TEXT])
    if isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype):
        if cells.dtype.categories.dtype.kind in "Mm":
            cells = pd.Series(cells).astype(cells.dtype.categories.dtype)
        elif kind is None and not cells.dtype.ordered and not _spell_dates(cells, blank[DATE]):
            kind = TEXT  # a declared category is one, whatever its values look like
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
    is_declared = isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype)
    return Draft(name, text, _text_spelling(text, blank[TEXT], is_declared))


def _spell_dates(cells: CellColumn, blank: Spelling) -> bool:
    return survey_dates(spread(as_text(cells.dtype.categories), SURVEYED_CELLS), blank)[0]


def as_scale(name: str, cells: CellColumn, blank: Spelling, is_asked: bool) -> Draft | None:
    """Take an ordered category, or answers such as Never to Always, as the steps of a scale.

    If a number `is_asked` for, so is a category whose values were declared in an order of their
    own, as an Enum's may be.
    """
    scale: Scale
    dtype = getattr(cells, "dtype", None)
    if is_nested(cells):
        return None
    if isinstance(dtype, pd.CategoricalDtype) and (
        dtype.ordered or (is_asked and not dtype.categories.is_monotonic_increasing)
    ):
        words = as_text(dtype.categories)
        has_own_order = plain_numbers(words) is not None or dtype.categories.dtype.kind in "Mm"
        words = words.filter(~is_missing(words, blank))
        scale = tuple((answer_key(word),) for word in words.to_pylist() if not has_own_order)
    else:
        cells = as_text(cells)
        words = pc.unique(spread(cells, SURVEYED_CELLS)).drop_null()
        if len(words) > MOST_LEVELS:
            return None
        scale = scale_of(words.filter(~is_missing(words, blank)).to_pylist())
    return Draft(name, cells, replace(blank, scale=scale)) if len(scale) >= LEAST_STEPS else None


def tick_boxes(drafts: Sequence[Draft], only_values: Mapping[str, str]) -> list[Draft]:
    """Pick, of the columns that have one value and blanks, those where a blank means no.

    The value is a tick, or a word beside another such column whose blanks are in other rows.
    """
    in_a_grid = {
        draft.name
        for pair in pairwise(drafts)
        if all(only_values.get(draft.name, "")[:1].isalpha() for draft in pair)
        and not np.array_equal(*(pd.isna(draft.cells) for draft in pair))
        for draft in pair
    }
    ticked = {name for name, value in only_values.items() if is_tick(value, name)}
    return [draft for draft in drafts if draft.name in ticked or draft.name in in_a_grid]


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
        if kind is None and _are_versions(text, numbers):
            return None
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
    spelling = replace(blank, unit=survey.unit, fractions=survey.fractions)
    doubt = survey.doubtful, survey.all_doubtful, survey.contested
    return Draft(name, text, spelling, survey.decimal, None, *doubt)


def _are_versions(text: Text, numbers: Array) -> bool:
    """Tell numbers of releases or sections, among which 3.1 is not 3.10."""
    if any(abs(round(number, 2) - number) > 0 for number in numbers[:5].tolist()):
        return False
    cells = pc.unique(spread(text, SURVEYED_CELLS)).drop_null()
    values = set(cells.to_pylist()) - {""} if len(cells) <= MOST_LEVELS else set()
    return _has_twins(values) and all(map(_VERSION.fullmatch, values))


def _has_twins(cells: set[str]) -> bool:
    return any(cell.endswith(".10") and cell[:-1] in cells for cell in cells)


def _are_codes(text: Text, numbers: Array) -> bool:
    """Tell digits that would not survive as numbers: 0007, or more than a float holds."""
    if (numbers >= LARGEST_EXACT).any() and matching(text, r"^\d{16,}$").any():
        return True
    return is_zero_padded(text, numbers)


def _text_spelling(text: Text, blank: Spelling, is_declared: bool) -> Spelling:
    """Keep NA if declared or among codes such as EU, and Na. Keep Aa from AA, and 3.10 from 3.1."""
    cells = {(cell or "").strip() for cell in pc.unique(spread(text, SURVEYED_CELLS)).to_pylist()}
    values = {cell for cell in cells if cell.lower() not in MISSING}
    pairs = [cell for cell in values if len(cell) == 2]
    are_codes = all(cell.isalpha() and cell.isupper() and len(cell) <= 5 for cell in values)
    regional = {"EU", "EMEA", "APAC", "LATAM"} & values or len(pairs) == len(values) > 1
    is_meant = (is_declared and "NA" in cells) or cells & {"NA", "Na", "na"} == {"Na"}
    if (is_meant or (are_codes and regional)) and "na" not in blank.missing_words:
        return replace(blank, real_words=("na",))
    if _has_twins(values) or (len(pairs) > 1 and all(map(_DOUBLED_LETTER.fullmatch, values))):
        return replace(blank, keep_case=True)
    return blank


def settle_na(drafts: Sequence[Draft], cells: Mapping[str, CellColumn], known: set[str]) -> None:
    """Take NA as a gap after all, if the file writes its gaps so in columns of other kinds."""
    keepers = [d for d in drafts if d.spelling.real_words and d.name not in known]
    others = (cells[d.name] for d in drafts if keepers and not d.spelling.real_words)
    if any(pc.any(pc.equal(c, "NA")).as_py() for c in others if isinstance(c, pa.ChunkedArray)):
        for draft in keepers:
            if not matching(pc.unique(draft.cells), "^(EU|EMEA|APAC|LATAM)$").any():
                draft.spelling = replace(draft.spelling, real_words=())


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
        if draft.contested and not (options.decimal or draft.unused):
            raise _two_readings(draft, "its other cells have both marks")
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
    if not (draft.harmless_doubt or draft.unused) and separator not in (",", None):
        raise _two_readings(draft, "no other cell shows which")
    mark = "," if separator == ";" and "," in cell else "."
    reading = "decimals" if mark in cell else "thousands"
    return mark, with_cells(
        f"In column {quoted(draft.name)}, numbers could be read in two ways, and were taken to "
        f"have {reading}",
        [cell],
        f" {option('decimal')} gives the decimal mark.",
    )


def _two_readings(draft: Draft, why: str) -> InputError:
    return InputError(
        f"In column {quoted(draft.name)}, {draft.doubtful} may have decimals or a thousands mark, "
        f"and {why}. Give the decimal mark: {option('decimal', '.')} or {option('decimal', ',')}."
    )


def settle_dates(
    drafts: Sequence[Draft], options: ReadOptions, known: set[str], needed: set[str]
) -> list[str]:
    """Give each date column its order of day and month. With none, it stays text or is refused."""
    shown = {draft.shows_day_first for draft in drafts} - {None}
    agreed = shown.pop() if len(shown) == 1 else None
    way_out = f"{option('day_first', True)} or {option('day_first', False)}"
    for draft in drafts:
        if draft.spelling.kind != DATE:
            continue
        earlier = draft.spelling.day_first if draft.name in known else None
        dotted = re.match(r"\D*\d+\.", draft.doubtful or "") and True  # nobody has the month first
        choices = (options.day_first, draft.shows_day_first, agreed, earlier, dotted)
        day_first = next((choice for choice in choices if choice is not None), None)
        draft.spelling = replace(draft.spelling, day_first=day_first)
        if day_first is None and draft.doubtful:
            if draft.name in needed:
                raise InputError(
                    f"In column {quoted(draft.name)}, {draft.doubtful} may have the day or the "
                    f"month first, and no other cell shows which. Give {way_out}."
                )
            draft.spelling, draft.undated = replace(draft.spelling, kind=TEXT), True
    names = [draft.name for draft in drafts if draft.undated]
    note = (
        f"Left {listed(names)} as text: no date shows whether the day comes first. Give {way_out}."
    )
    return [note] * bool(names)
