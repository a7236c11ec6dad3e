"""Cells as text: Arrow arrays of it, the words for "missing", and the spellings of a category."""

import json
import re
import unicodedata
from datetime import date, datetime
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.tables.columns import Spelling
from clustersift.tables.names import tidy

Text: TypeAlias = pa.ChunkedArray  # of large strings
# A column as it was read or given: Arrow's, NumPy's or pandas', of any type.
CellColumn: TypeAlias = Any
STRING = pa.large_string()
# Text whose gaps are NaN: the default from pandas 3 on, and spelt otherwise before 2.3.
_OLD_PANDAS = pd.__version__.startswith("2.2.")
TEXT_DTYPE = pd.StringDtype("pyarrow_numpy") if _OLD_PANDAS else pd.StringDtype("pyarrow", np.nan)

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "(null)", "\\n", "?"}
    | {".", "..", "...", "--", "---", "\u2013", "\u2014", "(blank)", "#n/a", "#na", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
)
# These can be categories, but never numbers or dates.
MISSING_AMOUNT = MISSING | {"-", "none", "nil", "missing", "unknown", "nd", "n.d.", "n/d", "*", ":"}

_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+([.,]0+|\.[0-9]*)?")
LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")


def as_text(values: CellColumn) -> Text:
    """Give a column of any type as text, with nulls where it has none."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes = pd.Categorical(values).codes
        return as_text(values.dtype.categories).take(pa.array(codes, mask=codes < 0))
    if isinstance(values.dtype, pd.StringDtype):
        text = pa.array(values, from_pandas=True).cast(STRING)
    else:
        try:
            text = pa.array(values, from_pandas=True).cast(STRING) if _all_text(values) else None
        except UnicodeError:  # a lone surrogate
            text = None
    if text is None:
        text = pa.array([_beyond_doubt(cell) for cell in values], STRING)
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def _all_text(values: CellColumn) -> bool:
    return pd.api.types.infer_dtype(values, skipna=True) == "string"


def _beyond_doubt(cell: object) -> str | None:
    """Spell the number 1.234 as 1.2340, so that its point is never taken for a thousands mark."""
    spelt = cell_text(cell)
    doubtful = spelt and not isinstance(cell, str) and LIKE_THOUSANDS.fullmatch(spelt)
    return f"{spelt}0" if doubtful else spelt


def cell_text(cell: object) -> str | None:
    """Spell a cell of any type, or give None for a gap."""
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, float | np.floating):
        return None if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, date) and not isinstance(cell, datetime):
        return cell.isoformat()
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        return text if text.isprintable() else f"0x{cell.hex()}"
    if isinstance(cell, list | tuple | dict | np.ndarray):
        return cell_text(json.dumps(_plain(cell), ensure_ascii=False, default=cell_text))
    return str(cell)


def _plain(cell: object) -> object:
    """Give a list or record without NumPy's types, which print with parts left out."""
    if isinstance(cell, np.ndarray | np.generic) and cell.dtype.kind in "biuf":
        return cell.tolist()
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    return list(map(_plain, cell)) if isinstance(cell, list | tuple | np.ndarray) else cell


def as_pandas(text: Text) -> CellColumn:
    """Wrap text as a pandas array, without a copy."""
    return TEXT_DTYPE.__from_arrow__(text)


def distinct(text: Text) -> tuple[pa.Array, Array]:
    """Give the distinct cells, with "" for null, and each row's index among them."""
    encoded = text.fill_null("").dictionary_encode().combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


def matching(text: Text, pattern: str) -> Array:
    """Mark the cells in which a regular expression is found, whatever their letter case."""
    return marks(pc.match_substring_regex(text, pattern, ignore_case=True))


def mentions(text: Text, *parts: bytes) -> bool:
    """Tell from its bytes, far faster than cell by cell, whether a column may hold a part."""
    stored = (chunk.buffers()[2] for chunk in text.chunks)
    lowered = (data.to_pybytes().lower() for data in stored if data)
    return any(part in data for data in lowered for part in parts)


def marks(flags: pa.Array) -> Array:
    """Give Arrow's booleans to NumPy, with False for null."""
    return np.asarray(flags.fill_null(False))


def is_missing(cells: CellColumn, spelling: Spelling, usual: frozenset[str] = MISSING) -> Array:
    """Mark the cells that say that there is no value."""
    words = usual.union(spelling.missing_words).difference(spelling.real_words)
    lowered = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    return marks(pc.is_in(lowered, pa.array(words, STRING)))


def category_key(cell: str, keep_case: bool = False) -> str:
    """Give what all spellings of a category share: 1, 1.0 and TRUE, or "Male" and " male"."""
    key = tidy(unicodedata.normalize("NFKC", cell)).translate(_STRAIGHT)
    if _PLAIN_NUMBER.fullmatch(key) and not (keep_case and key[-2:] != ".0"):
        whole, _, fraction = key.replace(",", ".").partition(".")
        digits = whole.lstrip("+-").lstrip("0") or "0"
        number = f"{digits}.{fraction.rstrip('0')}".rstrip(".")
        return "-" + number if key[0] == "-" and number != "0" else number
    key = key.removesuffix(".") or key
    return key if keep_case else _TRUTHS.get(key.casefold(), key.casefold())


def spread(text: Text, size: int) -> Text:
    """Give at most `size` cells from all over a column."""
    if len(text) <= size:
        return text
    # Arrow's `take` would first join all chunks of the column.
    run = 20
    starts = np.linspace(0, len(text) - run, size // run).astype(int)
    return pa.chunked_array([part for at in starts for part in text.slice(at, run).chunks], STRING)


def taken(text: Text, rows: Array) -> Text:
    """Give some of a column's rows, in order. A run of rows is not copied."""
    if len(rows) == len(text):
        return text
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return text.slice(rows[0], len(rows))
    wanted = np.zeros(len(text), dtype=bool)
    wanted[rows] = True
    return text.filter(wanted)
