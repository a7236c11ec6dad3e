"""Formats that a library reads whole: JSON records, Stata and SPSS."""

import struct
from collections.abc import Mapping

import msgspec
import pandas as pd
import pyarrow as pa

from clustersift.errors import InputError, missing_extra
from clustersift.tables.frames import named_columns, pandas_column
from clustersift.tables.names import distinct_names
from clustersift.tables.parse.answers import scale_of
from clustersift.tables.read.sources import Source
from clustersift.tables.table import Cells
from clustersift.tables.text import CellColumn


def read_json(source: Source) -> Cells:
    """Read a list of objects, or one object to a line. Nested objects give columns such as a.b."""
    data = source.read().removeprefix(b"\xef\xbb\xbf")
    with source.blamed("JSON file", msgspec.DecodeError):
        values = msgspec.json.Decoder().decode_lines(data)
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    are_objects = all(isinstance(record, dict) for record in records)
    if not are_objects or (len(values) == 1 and _holds_a_table(values[0])):
        raise InputError(
            f"{source.name} is JSON, but not records. Save a list of objects, or one object to a "
            'line, as pandas does with orient="records".'
        )
    found = _fields(records, "")
    names = distinct_names(name for name, _ in found)
    return Cells({name: cells for name, (_, cells) in zip(names, found, strict=True)})


def _holds_a_table(value: object) -> bool:
    return isinstance(value, dict) and any(isinstance(v, list | dict) for v in value.values())


def _fields(records: list[dict[str, object]], prefix: str) -> list[tuple[str, CellColumn]]:
    found = []
    for key in dict.fromkeys(key for record in records for key in record):
        cells = [record.get(key) for record in records]
        kinds = set(map(type, cells)) - {type(None)}
        if kinds == {dict} and any(cells):
            inner = [cell if isinstance(cell, dict) else {} for cell in cells]
            found += _fields(inner, f"{prefix}{key}.")
            continue
        try:
            found.append((prefix + key, pandas_column(pa.chunked_array([pa.array(cells)]))))
        except (pa.ArrowException, OverflowError):  # cells of several types
            found.append((prefix + key, pd.Series(cells, dtype=object)))
    return found


def read_stata(source: Source) -> Cells:
    """Read a .dta file, with its value labels."""
    with source.blamed("Stata file", struct.error):
        codes, words = (
            pd.read_stata(source.place, convert_categoricals=labelled, compression=None)
            for labelled in (False, True)
        )
    columns = named_columns(codes)
    for name in words.select_dtypes("category"):
        pairs = zip(codes[name], words[name], strict=True)
        labels = {code: word for code, word in pairs if isinstance(word, str)}
        columns[name] = _labelled(codes[name], labels, False)
    return Cells(columns)


def read_spss(source: Source) -> Cells:
    """Read a .sav file, with its value labels. Values that it declares missing are gaps."""
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra("Reading SPSS", "spss") from None
    with source.blamed("SPSS file", pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        codes, about = pyreadstat.read_sav(source.place)
    columns = named_columns(codes)
    for name, labels in about.variable_value_labels.items():
        is_ordinal = about.variable_measure.get(name) == "ordinal"
        columns[name] = _labelled(columns[name], labels, is_ordinal)
    return Cells(columns)


def _labelled(codes: pd.Series, labels: Mapping[float, str], is_ordinal: bool) -> pd.Series:
    """Put words for codes, in the codes' order. Where only some have a word, all stay numbers."""
    present = sorted(codes.dropna().unique())
    if not all(code in labels for code in present):
        return codes
    words = list(dict.fromkeys(labels[code] for code in present))
    if not is_ordinal and scale_of(words):
        return codes.map(labels)  # these formats declare no order, so the words may
    return codes.map(labels).astype(pd.CategoricalDtype(words, ordered=is_ordinal))
