"""A column's values, given its spelling. Cells that are already typed pass through."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import DATE, NUMBER, TEXT, Spelling
from clustersift.tables.frames import as_nested, is_nested
from clustersift.tables.names import tidy
from clustersift.tables.parse.answers import read_steps, read_ticks
from clustersift.tables.parse.dates import as_days, read_dates
from clustersift.tables.parse.numbers import read_numbers
from clustersift.tables.text import (
    STRING,
    CellColumn,
    Text,
    as_pandas,
    as_text,
    category_key,
    cell_text,
    distinct,
    is_missing,
)

MOST_SPELLINGS = 5000  # a column with more distinct cells is no category, and is only trimmed


def kind_of(cells: CellColumn) -> str:
    """Give NumPy's letter for the type of a pandas, NumPy or Arrow column; "O" is text or mixed."""
    return "O" if isinstance(cells, pa.ChunkedArray) else getattr(cells.dtype, "kind", "O")


def read_column(cells: CellColumn, spelling: Spelling) -> tuple[CellColumn, list[str]]:
    """Give a column's values, and its cells that could not be read."""
    kind = kind_of(cells)
    if spelling.kind == NUMBER:
        return as_numbers(cells, spelling)
    if spelling.kind == DATE:
        return (_moments(cells), []) if kind in "Mm" else read_dates(as_text(cells), spelling)
    if is_nested(cells):
        return as_nested(cells), []
    return as_pandas(_trimmed(as_text(cells), spelling)), []


def as_numbers(cells: CellColumn, spelling: Spelling) -> tuple[Array, list[str]]:
    """Give a column as floats, with NaN for each gap and code, and dates as days."""
    kind, strays = kind_of(cells), list[str]()
    if spelling.ticked:
        is_typed = kind in "biuf"
        return 1.0 * (_floats(cells) > 0) if is_typed else read_ticks(as_text(cells), spelling), []
    if kind in "biuf":
        numbers = _floats(cells)
    elif spelling.scale:
        numbers, strays = read_steps(as_text(cells), spelling.scale)
    elif kind in "Mm" or spelling.kind == DATE:
        moments, strays = read_column(cells, Spelling(DATE, day_first=spelling.day_first))
        numbers = as_days(moments)
    else:
        numbers, strays = read_numbers(as_text(cells), spelling)
    return without_codes(numbers, spelling.missing_codes), strays


def raw_numbers(cells: CellColumn, spelling: Spelling) -> Array:
    """As `as_numbers`, but an array of numbers passes unchecked, with any infinities in it."""
    is_plain = not spelling.missing_codes and not spelling.ticked
    if is_plain and isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf":
        return cells
    return as_numbers(cells, spelling)[0]


def without_codes(numbers: Array, codes: tuple[float, ...]) -> Array:
    """Turn missing-value codes and infinities to NaN, in a copy if there are any."""
    gaps = np.isinf(numbers)
    for code in codes:
        gaps |= numbers == code
    return np.where(gaps, np.nan, numbers) if gaps.any() else numbers


def _floats(cells: CellColumn) -> Array:
    if not isinstance(cells.dtype, np.dtype):
        return cells.to_numpy(np.float64, na_value=np.nan)
    numbers = np.asarray(cells)
    return numbers if numbers.dtype == np.float32 else numbers.astype(np.float64, copy=False)


def _moments(cells: CellColumn) -> Array:
    if kind_of(cells) == "m":
        return pd.TimedeltaIndex(cells).to_numpy()
    moments = pd.DatetimeIndex(cells)
    return (moments if moments.tz is None else moments.tz_convert(None)).to_numpy()


def _trimmed(text: Text, spelling: Spelling) -> Text:
    """Trim cells, and make gaps null."""

    def trim(cells: CellColumn) -> CellColumn:
        gaps = is_missing(cells, spelling)
        return pc.if_else(gaps, pa.scalar(None, STRING), pc.utf8_trim_whitespace(cells))

    cells = text if _are_many(text) else pc.unique(text)
    if (trimmed := trim(cells)).equals(cells):
        return text
    return trimmed if cells is text else trim(text)


def _are_many(text: Text) -> bool:
    """Tell from its start that a column has more values than a category."""
    return len(pc.unique(text.slice(0, 2 * MOST_SPELLINGS))) > MOST_SPELLINGS


def one_spelling_each(values: CellColumn, spelling: Spelling) -> tuple[CellColumn, list[str]]:
    """Spell each category in its commonest way. Also give the spellings that went."""
    if spelling.kind != TEXT or is_nested(values):
        return values, []
    text = as_text(values)
    if _are_many(text):
        return values, []
    cells, counts = pc.value_counts(text.drop_null()).flatten()
    if len(cells) > MOST_SPELLINGS or 2 * len(cells) > len(text) > 20:
        return values, []  # identifiers, where 007 and 7 or ab and AB may differ
    before = cells.to_pylist()
    after = _commonest(before, counts.to_numpy(), spelling)
    if after == before:
        return values, []
    merged = pa.array(after, STRING).take(pc.index_in(text, cells))
    gone = [old for old, new in zip(before, after, strict=True) if tidy(old) != new]
    return as_pandas(merged), gone


def _commonest(cells: list[str], counts: Array, spelling: Spelling) -> list[str]:
    uses: Counter[str] = Counter()
    for cell, count in zip(cells, counts.tolist(), strict=True):
        uses[tidy(cell)] += count
    rarest_first = sorted(uses, key=lambda cell: (uses[cell], cell))
    chosen = {category_key(cell, spelling.keep_case): cell for cell in rarest_first}
    return [chosen[category_key(tidy(cell), spelling.keep_case)] for cell in cells]


def as_levels(cells: CellColumn, spelling: Spelling) -> tuple[list[str | None], list[str], Array]:
    """Give a category's distinct keys (None for a gap), their spellings, and each row's index."""
    if spelling.kind == DATE or spelling.ticked or spelling.scale:
        cells = read_column(cells, spelling)[0]
    if kind_of(cells) == "O":
        found, rows = distinct(as_text(cells))
        found = _respelt(found, spelling) if spelling.kind == NUMBER else found
    else:
        rows, values = pd.factorize(cells, use_na_sentinel=False)
        found = pa.array([cell_text(value) or "" for value in values], STRING)
    spelt = found.to_pylist()
    codes = {category_key(str(code)) for code in spelling.missing_codes}
    keys = [category_key(cell, spelling.keep_case) for cell in spelt]
    gaps = is_missing(found, spelling)
    return (
        [None if gap or k in codes else k for k, gap in zip(keys, gaps, strict=True)],
        spelt,
        rows,
    )


def _respelt(cells: pa.Array, spelling: Spelling) -> pa.Array:
    """Spell numbers plainly, and keep the words among them, which may be TRUE and FALSE."""
    numbers, words = as_numbers(pa.chunked_array([cells]), spelling)
    kept, pairs = set(words), zip(cells.to_pylist(), numbers, strict=True)
    return pa.array([c if c in kept else cell_text(number) or "" for c, number in pairs], STRING)
