"""From cells to typed columns with roles: the same steps for every file and frame."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from msgspec.structs import replace

from clustersift.engine.arrays import Array
from clustersift.engine.threads import in_order, thread_count
from clustersift.errors import InputError, option
from clustersift.tables.columns import (
    CATEGORY,
    DATE,
    IDENTIFIER,
    IGNORED,
    NUMBER,
    TARGET,
    TEXT,
    VECTOR,
    WEIGHT,
    Column,
    Spelling,
)
from clustersift.tables.frames import is_nested
from clustersift.tables.names import matches, positions
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse import roles
from clustersift.tables.parse.codes import NumberSummary, missing_codes, summary_of
from clustersift.tables.parse.notes import answer_notes, merge_notes, spelling_notes, stray_notes
from clustersift.tables.parse.numbers import LARGEST_EXACT
from clustersift.tables.parse.spellings import (
    Draft,
    as_scale,
    blank_spellings,
    first_look,
    settle_dates,
    settle_decimals,
    settle_na,
    tick_boxes,
)
from clustersift.tables.parse.values import kind_of, one_spelling_each, read_column, without_codes
from clustersift.tables.parse.vectors import vector_length
from clustersift.tables.text import CellColumn, as_text, cell_text, matching
from clustersift.tables.wishes import Wishes
from clustersift.tables.wording import listed, quoted

MATRIX_WIDTH = 100  # more number columns than this are measurements of one kind
_THREADED_ROWS = 20_000
_KIND_OF_ROLE = {NUMBER: NUMBER, WEIGHT: NUMBER, DATE: DATE, IDENTIFIER: TEXT, TEXT: TEXT}


class Meaning(NamedTuple):
    """Typed values and what is known of them. Doubts are guesses that the cells do not support."""

    values: dict[str, CellColumn]
    columns: tuple[Column, ...]
    notes: list[str]
    doubts: list[str]


def understand(
    cells: Mapping[str, CellColumn],
    wishes: Wishes,
    options: ReadOptions,
    separator: str | None = None,
    row_numbers: Array | None = None,
) -> Meaning:
    """Type each column, catch missing-value codes, and give each column its role."""
    names = list(cells)
    wished = wishes.roles_among(names)
    found = matches([column.name for column in wishes.known], names)
    known = {names[j]: old for j, old in zip(found, wishes.known, strict=True) if j is not None}
    each = _mapper(len(cells[names[0]]))
    blank = blank_spellings(options)

    kinds = {name: _KIND_OF_ROLE.get(role) for name, role in wished.items()}
    if wishes.target is not None:
        wished[names[positions([wishes.target], names)[0]]] = TARGET

    def look(name: str) -> Draft:
        if name in known:
            return _look_again(name, cells[name], blank, known[name])
        draft = first_look(name, cells[name], blank, kinds.get(name))
        may_be_scale = wished.get(name, NUMBER) == NUMBER and not (known or wishes.as_written)
        if may_be_scale and kind_of(draft.cells) == "O":
            draft = as_scale(name, cells[name], blank[NUMBER], name in wished) or draft
        draft.unused = wished.get(name) == IGNORED or bool(known)
        return draft

    drafts = each(look, names)
    needed = {name for name, role in wished.items() if role in (NUMBER, TARGET, WEIGHT)}
    needed |= {name for name, old in known.items() if old.used}
    settle_na(drafts, cells, set(known))
    doubts = settle_decimals(drafts, options, separator, set(known))
    doubts += settle_dates(drafts, options, set(known), needed)
    notes = spelling_notes(drafts)
    profiles = dict(zip(names, each(_read, drafts), strict=True))
    notes += stray_notes(drafts)
    if not wishes.as_written:
        notes += merge_notes(dict(each(_merge, [d for d in drafts if d.spelling.kind == TEXT])))
    if not (known or wishes.as_written):
        _find_ticks([d for d in drafts if wished.get(d.name, CATEGORY) == CATEGORY], profiles)
        notes += answer_notes(drafts)
    if options.guess_codes and not known:
        notes += _drop_codes(drafts, profiles)
    described = {name: profile for name, profile in profiles.items() if profile is not None}
    in_matrix, long = len(described) > MATRIX_WIDTH, roles.only_long_column(described)

    def judge(j: int) -> Column:
        name = names[j]
        place = roles.Place(name, j, in_matrix, row_numbers, name == long)
        return _overridden(_judged(drafts[j], place, profiles[name]), wished, known)

    judged = each(judge, range(len(names)))
    lengths = {c.name: vector_length(cells[c.name]) for c in judged if c.role == VECTOR}
    columns = wishes.purposed(judged, lengths)
    pairs = zip(drafts, columns, strict=True)
    values = {d.name: _presented(d, c, cells[d.name], profiles[d.name]) for d, c in pairs}
    return Meaning(values, columns, notes, doubts)


def _mapper(n_rows: int) -> Callable[..., list[Any]]:
    n_threads = thread_count(None) if n_rows >= _THREADED_ROWS else 1
    return lambda function, items: list(in_order(function, items, n_threads))


def _look_again(name: str, cells: CellColumn, blank: Mapping[str, Spelling], old: Column) -> Draft:
    """Read a column as a saved model did. Only a % sign is its own, so that a change shows."""
    if old.spelling.scale or old.spelling.ticked:
        return Draft(name, cells, old.spelling)
    # A category's cells may be spelt as another kind, such as TRUE for 1.
    kind = None if old.role == CATEGORY and old.spelling.kind == NUMBER else old.spelling.kind
    draft = first_look(name, cells, blank, kind)
    if draft.spelling.kind == old.spelling.kind:
        codes = old.spelling.missing_codes + blank[NUMBER].missing_codes
        words = old.spelling.missing_words + blank[NUMBER].missing_words
        unit = old.spelling.unit
        if {unit, draft.spelling.unit} == {"", "%"}:
            unit = draft.spelling.unit
        fractions = old.spelling.fractions or draft.spelling.fractions
        draft.spelling = replace(
            old.spelling, missing_codes=codes, missing_words=words, unit=unit, fractions=fractions
        )
    return draft


def _read(draft: Draft) -> NumberSummary | None:
    """Replace a draft's cells by their values, and describe them if they are numbers."""
    cells = draft.cells
    draft.cells, draft.strays = read_column(cells, draft.spelling)
    if draft.spelling.kind != NUMBER:
        return None
    if kind_of(cells) == "f" and isinstance(cells.dtype, np.dtype):
        draft.strays = ["inf"] * np.count_nonzero(np.isinf(np.asarray(cells)))
    return summary_of(draft.cells)


def _merge(draft: Draft) -> tuple[str, list[str]]:
    draft.cells, gone = one_spelling_each(draft.cells, draft.spelling)
    return draft.name, gone


def _find_ticks(drafts: Sequence[Draft], profiles: dict[str, NumberSummary | None]) -> None:
    """Turn the columns of a question with tick boxes into yes and no."""
    only = {d.name: value for d in drafts if (value := _only_value(d, profiles[d.name]))}
    for draft in tick_boxes(drafts, only):
        draft.spelling = replace(draft.spelling, kind=NUMBER, ticked=True)
        profiles[draft.name] = _read(draft)


def _only_value(draft: Draft, profile: NumberSummary | None) -> str | None:
    """Give the value of a column that has just one, beside blanks."""
    if profile is not None:
        is_lone = profile.n_distinct == 1 and profile.n_filled < len(draft.cells)
        return cell_text(profile.lows[0]) if is_lone and profile.lows[0] > 0 else None
    if draft.spelling.kind != TEXT or is_nested(draft.cells) or draft.undated:
        return None
    text = as_text(draft.cells)
    values = pc.unique(text).drop_null() if 0 < text.null_count < len(text) - 1 else []
    return values[0].as_py() if len(values) == 1 else None


def _drop_codes(drafts: Sequence[Draft], profiles: dict[str, NumberSummary | None]) -> list[str]:
    codes = missing_codes({name: p for name, p in profiles.items() if p is not None})
    holders: dict[float, list[str]] = {}
    for draft in drafts:
        if not (own := codes.get(draft.name)):
            continue
        draft.spelling = replace(draft.spelling, missing_codes=draft.spelling.missing_codes + own)
        for code in own:
            holders.setdefault(code, []).append(draft.name)
        draft.cells = without_codes(draft.cells, own)
        profiles[draft.name] = summary_of(draft.cells)
    return [
        f"Took {code:.10g} as a code for missing in {listed(names)}; "
        f"{option('guess_codes', False)} keeps it."
        for code, names in holders.items()
    ]


def _judged(draft: Draft, place: roles.Place, profile: NumberSummary | None) -> Column:
    if profile is not None:
        n_filled, n_distinct = profile.n_filled, profile.n_distinct
        role, reason = roles.number_role(place, draft.cells, profile)
        if draft.spelling.ticked:
            role, reason = CATEGORY, "it is a box that some rows tick"
        elif draft.spelling.scale and n_distinct > 1:
            role, reason = NUMBER, "its values are steps of a scale"
    elif is_nested(draft.cells):
        n_filled, n_distinct = int(pd.notna(draft.cells).sum()), 0
        role, reason = TEXT, "it holds lists or records"
        if length := vector_length(draft.cells):
            role, reason = VECTOR, f"it holds lists of {length:,} numbers"
    elif draft.spelling.kind == DATE:
        filled = draft.cells[~np.isnat(draft.cells)]
        n_filled, n_distinct = len(filled), len(pd.unique(filled))
        role, reason = DATE, "it holds " + ("dates" if filled.dtype.kind == "M" else "times")
    else:
        text = as_text(draft.cells)
        counts = pc.value_counts(text.drop_null()).field("counts").to_numpy()
        n_filled, n_distinct = int(counts.sum()), len(counts)
        role, reason = roles.text_role(place, text, counts)
        if draft.undated:
            role, reason = DATE, "it holds dates, whose order of day and month is not known"
    n_missing = len(draft.cells) - n_filled
    return Column(draft.name, role, reason, draft.spelling, n_missing, n_distinct, role == VECTOR)


def _overridden(column: Column, wished: Mapping[str, str], known: Mapping[str, Column]) -> Column:
    if column.name in known and column.name not in wished:
        return replace(column, role=known[column.name].role, reason="the model has it so")
    if column.name not in wished:
        return column
    if wished[column.name] == NUMBER and not column.n_distinct:
        raise InputError(f"Column {quoted(column.name)} holds no number. Give it another role.")
    if wished[column.name] == WEIGHT and (column.spelling.kind != NUMBER or not column.n_distinct):
        raise InputError(f"The weight {quoted(column.name)} must hold numbers.")
    return replace(column, role=wished[column.name], left_out=False, reason="you chose so")


def _presented(
    draft: Draft, column: Column, cells: CellColumn, profile: NumberSummary | None
) -> CellColumn:
    """Give integers, booleans and typed cells in their own type, where none is missing."""
    if draft.spelling.ticked:
        return draft.cells > 0
    is_declared = isinstance(getattr(cells, "dtype", None), pd.CategoricalDtype)
    if is_declared and draft.spelling.kind == TEXT and as_text(cells).equals(as_text(draft.cells)):
        return cells
    if column.n_missing or draft.spelling.kind == DATE or is_nested(draft.cells):
        return draft.cells
    if profile is None:
        text = as_text(draft.cells)
        truths = column.n_distinct <= 2 and matching(pc.unique(text), "^(true|false)$").all()
        return matching(text, "t") if truths else draft.cells
    if kind_of(cells) in "biuf":
        return cells
    exact = profile.is_whole and max(-profile.lows[0], profile.highs[0]) < LARGEST_EXACT
    return draft.cells.astype(np.int64) if exact else draft.cells
