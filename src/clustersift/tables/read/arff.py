"""Weka's ARFF, with the categories and date formats that its header declares."""

import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.errors import InputError, option
from clustersift.tables.names import distinct_names, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.numbers import plain_numbers
from clustersift.tables.parse.roles import MOST_LEVELS
from clustersift.tables.read.decoding import Dialect, as_utf8
from clustersift.tables.read.grid.body import text_columns
from clustersift.tables.read.splitting import split_clean
from clustersift.tables.table import Cells
from clustersift.tables.text import STRING, CellColumn, Text
from clustersift.tables.wording import quoted

_FEW_CODES = 10
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(.*)")
_CELL = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m"}
_DATE_FIELDS |= {"dd": "%d", "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "a": "%p"}
_DATE_FIELDS |= {"mm": "%M", "ss": "%S", "SSS": "%f", "Z": "%z", "X": "%z", "XXX": "%z"}


def read_arff(data: bytes, options: ReadOptions) -> Cells:
    """Read dense or sparse ARFF."""
    data, notes = as_utf8(data, options.encoding)
    marker = re.search(rb"(?im)^[ \t]*@data\b.*\n?", data)
    header = data[: marker.end()].decode() if marker else ""
    attributes = _ATTRIBUTE.findall(header)
    if not attributes or marker is None:
        raise InputError(
            f"An ARFF file needs @attribute lines and then @data. Try {option('format', 'text')}."
        )
    if any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InputError("The ARFF file nests tables in a relational attribute. Save a flat table.")
    names = distinct_names(tidy(_unquoted(name)) for name, _ in attributes)
    kinds = [kind for _, kind in attributes]
    body, first_line = data[marker.end() :], header.count("\n") + 1
    plain = not re.search(rb"""[%{'" \t]""", body)
    columns = split_clean(body.strip(), Dialect(","), 1, len(names)) if plain else None
    if columns is None or re.search(rb"\n\r?\n", body.strip()):
        columns = text_columns(list(_rows(body.decode(), kinds, first_line)), len(names))
    if not len(columns[0]):
        raise InputError("The ARFF file has no rows after @data.")
    # Converters list every value of a measurement as if it were a category.
    if any(_lists_amounts(kind, MOST_LEVELS) for kind in kinds):
        kinds = ["numeric" if _lists_amounts(kind, _FEW_CODES) else kind for kind in kinds]
    declared = map(_as_declared, names, kinds, columns)
    return Cells(dict(zip(names, declared, strict=True)), notes, ",", from_text=True)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda at: _ESCAPES.get(at[1], at[1]), cell[1:-1])


def _tokens(line: str) -> list[str]:
    """Cut a line at commas and spaces, as Weka does, and leave out its comment."""
    return [token for token in _CELL.findall(line) if token[0] != "%"]


def _levels(kind: str) -> list[str]:
    return [*dict.fromkeys(map(_unquoted, _tokens(kind)[1:-1]))] if kind.startswith("{") else []


def _rows(body: str, kinds: list[str], first_line: int) -> Iterator[list[str]]:
    """Yield dense and sparse rows. The latter leave out 0, and a category's first value."""
    defaults = {str(j): (_levels(kind) or ["0"])[0] for j, kind in enumerate(kinds)}
    for number, line in enumerate(body.split("\n"), first_line):
        tokens = _tokens(line)
        if "{" in tokens[1:]:
            raise InputError(
                f"Line {number} gives its row a weight in braces. Save the weights as a column."
            )
        cells = list(map(_unquoted, tokens))
        if tokens[:1] == ["{"] and tokens[-1] == "}" and len(tokens) % 2 == 0:
            cells = [*(defaults | dict(zip(cells[1:-1:2], cells[2::2], strict=True))).values()]
        if tokens and len(cells) != len(kinds):
            raise InputError(
                f"Line {number} is no row of these {len(kinds)} attributes: {quoted(line)}. "
                "Put quotes around a value that holds a comma or a space."
            )
        if tokens:
            yield cells


def _lists_amounts(kind: str, most_codes: int) -> bool:
    levels = _levels(kind)
    numbers = plain_numbers(pa.chunked_array([levels], STRING))
    return numbers is not None and (len(levels) > most_codes or bool((numbers % 1 > 0).any()))


def _as_declared(name: str, kind: str, text: Text) -> CellColumn:
    text = pc.if_else(pc.equal(text, "?"), pa.scalar("", STRING), text)
    if kind.lower().startswith("date"):
        return _dates(name, text, "".join(map(_unquoted, _tokens(kind)[1:2])))
    levels = _levels(kind)
    if not levels:
        return text
    levels = [level for level in dict.fromkeys(levels + pc.unique(text).to_pylist()) if level]
    codes = pc.index_in(text, pa.array(levels, STRING)).fill_null(-1)
    are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,14}", level) for level in levels)
    values = list(map(int, levels)) if are_whole else levels
    return pd.Series(pd.Categorical.from_codes(codes.to_numpy(), values))


def _dates(name: str, text: Text, declared: str) -> CellColumn:
    """Read dates by a format in Java's letters, or else as ISO 8601."""
    cells = text.to_pandas()
    try:
        fields = r"'([^']*)'|([a-zA-Z])\2*"
        format = re.sub(fields, lambda at: at[1] or _DATE_FIELDS[at[0]], declared) or "ISO8601"
        return pd.to_datetime(cells.where(cells != ""), format=format, utc="%z" in format)
    except (KeyError, ValueError):
        raise InputError(
            f"The dates in {quoted(name)} cannot be read by their declared format "
            f"{quoted(declared or 'ISO 8601')}. Mend it, or declare them as string."
        ) from None
