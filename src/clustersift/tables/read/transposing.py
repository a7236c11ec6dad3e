"""Turning a table whose samples are columns, as gene-by-sample files have them."""

import numpy as np
import pyarrow as pa

from clustersift.errors import InputError, option
from clustersift.tables.columns import NUMBER
from clustersift.tables.names import UNNAMED, distinct_names, tidy
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.roles import Place, named_as_identifier
from clustersift.tables.parse.spellings import blank_spellings, first_look
from clustersift.tables.parse.values import kind_of
from clustersift.tables.read.matrices import ROW_NAME
from clustersift.tables.table import Cells
from clustersift.tables.text import STRING, as_text
from clustersift.tables.wording import listed

_MOST_LABEL_COLUMNS = 10


def transposed_cells(cells: Cells) -> Cells:
    """Make the header the first column, and the first column the header."""
    names, columns = list(cells.columns), list(cells.columns.values())
    n_labels = _count_labels(cells)
    notes = list(cells.notes)
    if n_labels > 1:
        notes.append(
            f"Left out {listed(names[1:n_labels])}, which described the rows before turning."
        )
    if n_labels == len(columns):
        raise InputError(
            f"The table has only a column of names, so {option('transpose', True)} leaves no rows."
        )
    n_rows, body = len(columns[0]), columns[n_labels:]
    header = [tidy(c or "") for c in as_text(columns[0]).to_pylist()] if n_labels else range(n_rows)
    if all(isinstance(getattr(c, "dtype", None), np.dtype) and kind_of(c) in "iuf" for c in body):
        turned = list(np.column_stack(body))
    else:
        flat = pa.concat_arrays([chunk for column in body for chunk in as_text(column).chunks])
        flat = flat.take(np.arange(len(flat)).reshape(len(body), n_rows).T.ravel())
        turned = [pa.chunked_array([flat.slice(i * len(body), len(body))]) for i in range(n_rows)]
    if names != [str(j) for j in range(len(names))]:
        header = [ROW_NAME, *header]
        turned.insert(0, pa.chunked_array([names[n_labels:]], STRING))
    columns_by_name = dict(zip(distinct_names(header), turned, strict=True))
    return Cells(columns_by_name, notes, cells.separator, cells.from_text)


def _count_labels(cells: Cells) -> int:
    """Count the columns of names and descriptions that stand before the numbers."""
    blank = blank_spellings(ReadOptions())
    first = list(cells.columns.items())[:_MOST_LABEL_COLUMNS]
    for j, (name, column) in enumerate(first):
        labels = name.startswith(UNNAMED) or (j == 0 and named_as_identifier(Place(name, 0, False)))
        if not labels and first_look(name, column, blank, None).spelling.kind == NUMBER:
            return j
    return 1
