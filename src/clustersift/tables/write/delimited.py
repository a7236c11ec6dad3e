"""Writing CSV and TSV."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import even_spans
from clustersift.engine.threads import in_order, thread_count
from clustersift.tables.text import STRING, cell_text
from clustersift.tables.wording import listed

_BATCH_CELLS = 2**20
_FORMULA = r"^\s*([=@].|[-+].*([^\d\s.,eE%+-]|\d\s*[-+]\s*\d))"
_NOTHING = pa.scalar("", STRING)


class Style(NamedTuple):
    """How a text file is spelt."""

    separator: str
    decimal: str = "."
    guards_formulas: bool = True  # cells that come from a text file were as exposed there
    n_added: int = 0  # the last columns, which are new and so always guarded


def write_text(tables: Iterable[pa.Table], file: Path, suffix: str, style: Style) -> list[str]:
    """Write tables one below the other, packed as `suffix` says. Gives notes."""
    guarded: dict[str, None] = {}
    packing = {".gz": "gzip", ".bz2": "bz2"}.get(suffix.lower())
    with pa.output_stream(file, compression=packing) as stream:
        for at, table in enumerate(tables):
            names = table.column_names
            length = max(_BATCH_CELLS // table.num_columns, 1000)
            batches = [[pa.chunked_array([[name]], STRING) for name in names]] * (at == 0)
            batches += [table[span].columns for span in even_spans(table.num_rows, length)]
            for lines, places in in_order(partial(_lines, style), batches, thread_count(None)):
                stream.write(lines)
                guarded |= dict.fromkeys(names[j] for j in places)
    note = (
        f"In {listed(guarded)}, put ' before text that a spreadsheet would run as a formula. "
        "Write .xlsx or .parquet to keep it as it is."
    )
    return [note] * bool(guarded)


def _lines(style: Style, columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Buffer, list[int]]:
    """Join cells into lines, and say which columns had formulas.

    Arrow's own writer would put quotes around every cell of text.
    """
    cells, guarded = [], []
    for j, column in enumerate(columns):
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        text = _spelt(column.combine_chunks(), is_number)
        if is_number and style.decimal != ".":
            text = pc.replace_substring(text, ".", style.decimal)
        is_guarded = style.guards_formulas or j >= len(columns) - style.n_added
        may_run = is_guarded and not is_number and not pa.types.is_temporal(column.type)
        if may_run and pc.any(runs := pc.match_substring_regex(text, _FORMULA)).as_py():
            text = pc.if_else(runs, _joined(pa.scalar("'", STRING), text), text)
            guarded.append(j)
        cells.append(_quoted(text, style.separator, alone=len(columns) == 1))
    rows = pc.binary_join_element_wise(*cells, pa.scalar(style.separator, STRING))
    whole = pa.LargeListArray.from_arrays([0, len(rows)], _joined(rows, pa.scalar("\n", STRING)))
    return pc.binary_join(whole, _NOTHING)[0].as_buffer(), guarded


def _spelt(column: pa.Array, is_number: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _spelt(column.dictionary, False).take(column.indices).fill_null("")
    if is_number or column.type in (pa.string(), STRING):
        return column.cast(STRING).fill_null("")
    if pa.types.is_timestamp(column.type) or pa.types.is_boolean(column.type):
        text = pa.array(column.to_pandas().astype(str), STRING)
        return pc.if_else(column.is_valid(), text, _NOTHING)
    return pa.array([cell_text(cell) or "" for cell in column.to_pylist()], STRING)


def _quoted(text: pa.Array, separator: str, alone: bool) -> pa.Array:
    content = text.buffers()[2].to_pybytes() if text.buffers()[2] else b""
    if not alone and not any(mark in content for mark in (separator.encode(), b'"', b"\n", b"\r")):
        return text
    quote = pa.scalar('"', STRING)
    needs = pc.match_substring_regex(text, f'["\r\n{separator}]' + "|^$" * alone)
    return pc.if_else(needs, _joined(quote, pc.replace_substring(text, '"', '""'), quote), text)


def _joined(*pieces: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, _NOTHING)
