"""Weka's ARFF. Only the names are taken from its header, as declared types are often wrong."""

import re

import numpy as np
import pyarrow.compute as pc

from clustersift.errors import InputError, option
from clustersift.tables.names import distinct_names, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.read.body import taken, text_columns
from clustersift.tables.read.decoding import Dialect, as_utf8
from clustersift.tables.read.splitting import check_lengths, split_rows
from clustersift.tables.table import Cells
from clustersift.tables.wording import quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)[ \t]*(.*)")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_FIRST_LEVEL = re.compile(rf"\{{\s*({_QUOTED}|[^,}}]*)")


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
    body = re.sub(rb"(?m)^[ \t]*(%.*|\r)?$", b"", data[marker.end() :])
    first_line = header.count("\n") + 1
    if not body.strip():
        raise InputError("The ARFF file has no rows after @data.")
    if body.lstrip().startswith(b"{"):
        columns = text_columns(_sparse_rows(body.decode(), attributes, first_line), len(names))
    else:
        first = body.lstrip().partition(b"\n")[0]
        separator = "," if b"," in first or len(names) == 1 else " "
        quote = '"' if body.count(b'"') > body.count(b"'") else "'"
        dialect = Dialect(options.separator or separator, quote, "\\")
        padded = b"\n" * (first_line - 1) + body
        columns, lines, lengths = split_rows(padded, dialect, first_line, len(names))
        filled = np.any([np.asarray(pc.binary_length(text)) for text in columns], axis=0)
        notes += check_lengths(lines[filled], lengths[filled], len(names), len(names))
        columns = [taken(text, np.flatnonzero(filled)) for text in columns]
    return Cells(dict(zip(names, columns, strict=True)), notes, ",", from_text=True)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell


def _sparse_rows(body: str, attributes: list[tuple[str, str]], first_line: int) -> list[list[str]]:
    """Fill in what a sparse row leaves out: 0, or a category's first value."""
    levels = [_FIRST_LEVEL.match(kind) for _, kind in attributes]
    defaults = [_unquoted(level[1]) if level else "0" for level in levels]
    rows = []
    for number, line in enumerate(body.split("\n"), first_line):
        if not (line := line.strip()):
            continue
        cells = {int(j): _unquoted(cell) for j, cell in _SPARSE_CELL.findall(line)}
        if line[0] != "{" or line[-1] != "}" or max(cells, default=0) >= len(defaults):
            raise InputError(f"Line {number} is no sparse row of these attributes: {quoted(line)}.")
        rows.append([cells.get(j, default) for j, default in enumerate(defaults)])
    return rows
