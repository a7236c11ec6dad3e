"""Columns whose cells are vectors, and families of numbered columns that are one vector."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.errors import InputError
from clustersift.tables.frames import as_nested, is_nested
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import quoted

SHORTEST_VECTOR = 4  # shorter lists are places or colours, whose direction means little
_NUMBERED = re.compile(r"(.*?)\d+(\D?)", re.DOTALL)


def vector_length(cells: CellColumn) -> int:
    """Give the usual length of a column's vectors, or 0 if it holds anything else."""
    lists = _number_lists(cells)
    if lists is None:
        return 0
    counts = np.bincount(_lengths(lists), minlength=2)[1:]
    length, share = int(counts.argmax()) + 1, counts.max() / max(counts.sum(), 1)
    # Lists of many lengths are baskets or histories. A few odd ones among embeddings are faults.
    may_be_faulty = pa.types.is_floating(lists.type.value_type) and length >= SHORTEST_VECTOR
    return length if length > 1 and (share == 1 or (may_be_faulty and share >= 0.5)) else 0


def stacked_vectors(cells: CellColumn, name: str, length: int) -> Array:
    """Give a row for each cell. That of a cell without a vector is all NaN."""
    matrix = np.full((len(cells), length), np.nan)
    if (lists := _number_lists(cells)) is None:
        if pd.notna(cells).any():
            raise InputError(
                f"Column {quoted(name)} must hold lists of {length:,} numbers. "
                "Parquet and JSON keep such lists."
            )
        return matrix
    lengths = _lengths(lists)
    if len(odd := lengths[(lengths != length) & (lengths > 0)]):
        raise InputError(
            f"The vectors in {quoted(name)} must all have {length:,} numbers, but one has "
            f"{odd[0]:,}. Make them all in the same way."
        )
    matrix[lengths > 0] = pc.list_flatten(lists).to_numpy().reshape(-1, length)
    matrix[~np.isfinite(matrix).all(axis=1)] = np.nan
    return matrix


def numbered_family(names: Sequence[str]) -> list[str]:
    """Give the most names that differ only in a closing number, as e0, e1 and e2 do."""
    stems = {name: found.groups() for name in names if (found := _NUMBERED.fullmatch(name))}
    commonest = [stem for stem, _ in Counter(stems.values()).most_common(1)]
    return [name for name, stem in stems.items() if stem in commonest]


def _number_lists(cells: CellColumn) -> pa.ChunkedArray | None:
    if not is_nested(cells) or not isinstance((cells := as_nested(cells)).dtype, pd.ArrowDtype):
        return None
    kind = cells.dtype.pyarrow_dtype
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return None
    if not (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)):
        return None
    lists = pa.array(cells)
    return lists if isinstance(lists, pa.ChunkedArray) else pa.chunked_array([lists])


def _lengths(lists: pa.ChunkedArray) -> Array:
    return pc.list_value_length(lists).fill_null(0).to_numpy()
