"""Types for the cells of a text file, where a format has types and they lose nothing."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from clustersift.tables.columns import DATE, IDENTIFIER, NUMBER, Column
from clustersift.tables.text import STRING, Text, matching

_GAPS = pa.array(["", "NA", "NaN", "nan", "null", "NULL"], STRING)
_GROUPED = {".": r"^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$", ",": r"^-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"}


def typed(text: Text, column: Column) -> pa.ChunkedArray:
    """Give a column as numbers or dates if these spell each cell again, and else as it is."""
    is_gap = pc.is_in(text, _GAPS)
    if column.spelling.kind not in (NUMBER, DATE) or len(pc.unique(text.filter(is_gap))) > 1:
        return text
    cells = pc.if_else(is_gap, pa.scalar(None, STRING), text)
    if column.spelling.kind == DATE:
        readers = [_dates]
    elif column.role == IDENTIFIER:
        readers = [_integers]
    else:
        cells = _with_point(cells, column.spelling.decimal)
        readers = [_integers, _floats, _decimals]
    for read in readers:
        with suppress(pa.ArrowInvalid):
            read(cells.slice(0, 64))  # Arrow goes on after a bad cell, and each costs much
            if (values := read(cells)) is not None:
                return values
    return text


def _with_point(cells: Text, decimal: str) -> Text:
    """Take off the file's own marks for thousands and decimals, which are no part of a value."""
    thousands = ".,".replace(decimal, "")
    if pc.any(marked := pc.match_substring(cells, thousands)).as_py():
        if not matching(cells.filter(marked), _GROUPED[decimal]).all():
            return cells
        cells = pc.replace_substring(cells, thousands, "")
    return cells if decimal == "." else pc.replace_substring(cells, ",", ".")


def _changed(cells: Text, values: pa.ChunkedArray) -> Text:
    return cells.filter(pc.not_equal(cells, values.cast(STRING)))


def _integers(cells: Text) -> pa.ChunkedArray | None:
    values = cells.cast(pa.int64())
    return None if len(_changed(cells, values)) else values


def _floats(cells: Text) -> pa.ChunkedArray | None:
    values = cells.cast(pa.float64())
    others = pc.unique(_changed(cells, values)).to_pylist()  # such as 3.0 and 1e-05
    spelt_again = all(cell in (repr(float(cell)), f"{float(cell):.15g}") for cell in others)
    return values if spelt_again else None


def _decimals(cells: Text) -> pa.ChunkedArray | None:
    """Keep the zeros of prices such as 4.50, where all have as many decimals."""
    filled = cells.drop_null()
    scale = len(filled[0].as_py().partition(".")[2]) if len(filled) else 0
    if not 0 < scale < 18:
        return None
    values = cells.cast(pa.decimal128(38, scale))
    return None if len(_changed(cells, values)) else values


def _dates(cells: Text) -> pa.ChunkedArray | None:
    # Any other spelling was a guess, or has a zone.
    is_iso = matching(cells.drop_null(), r"^\d{4}-\d\d-\d\d( [\d:]+)?$").all()
    return cells.cast(pa.timestamp("us")) if is_iso else None
