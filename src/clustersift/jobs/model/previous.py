"""An earlier output, and which of its rows each row of a later table is."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustersift.engine.arrays import Array
from clustersift.errors import InputError, option
from clustersift.explain.clusters.drift import Movement
from clustersift.jobs.dataset import Dataset
from clustersift.tables.frames import index_columns, named_columns
from clustersift.tables.names import UNNAMED, matches
from clustersift.tables.text import STRING, as_text
from clustersift.tables.wording import counted, listed, quoted

NO_KEY = np.uint64(0)  # the hash that an empty identifier gets


class Matched(NamedTuple):
    """`before` is the earlier cluster of each row of the later table, or -1 if it had none."""

    movement: Movement
    before: Array


def earlier_labels(previous: Dataset, n_clusters: int) -> Array:
    """Read the column of clusters that was added last."""
    names = [c.name for c in previous.columns if re.fullmatch(r"cluster(_\d+)?", c.name)]
    if not names:
        raise InputError(
            f"The previous table has no column 'cluster'. Give {option('previous')} an earlier "
            "output of this model."
        )
    labels = np.asarray(pd.to_numeric(np.asarray(previous.column(names[-1])), errors="coerce"))
    if not np.isin(labels, np.arange(-1, n_clusters)).all():
        raise InputError(
            f"Column {quoted(names[-1])} of the previous table must hold this model's clusters, "
            f"0 to {n_clusters - 1}, in every row."
        )
    return labels.astype(np.intp)


def match_rows(
    previous: Dataset,
    before: Array,
    later: Dataset,
    labels: Array,
    n_clusters: int,
    identifier: str | None,
) -> Matched:
    """Pair the rows by an identifier. It takes some 50 bytes a row, also for a lazy table."""
    name, earlier_name = _shared_identifier(previous, later, identifier)
    keys, earlier_keys = _keys(later, name), _keys(previous, earlier_name)
    unclear = np.concatenate([[NO_KEY], _repeated(keys), _repeated(earlier_keys)])
    clear, was_clear = ~np.isin(keys, unclear), ~np.isin(earlier_keys, unclear)
    places = pd.Index(earlier_keys[was_clear]).get_indexer(keys)
    if (places < 0).all():
        raise InputError(
            f"No value of {quoted(name)} names just one row in both tables. Give a column that "
            f"does with {option('identifier')}."
        )
    before = before[was_clear]
    was = np.where(places < 0, -1, before[places])
    stays = (was >= 0) & (labels >= 0)
    counts = np.bincount(was[stays] * n_clusters + labels[stays], minlength=n_clusters**2)
    counts = counts.reshape(n_clusters, -1)
    new = np.bincount(labels[clear & (was < 0) & (labels >= 0)], minlength=n_clusters)
    gone = np.bincount(before[before >= 0], minlength=n_clusters) - counts.sum(axis=1)
    movement = Movement(
        previous.name,
        name,
        tuple(map(tuple, counts.tolist())),
        tuple(new.tolist()),
        tuple(gone.tolist()),
        int((~clear).sum() + (~was_clear).sum()),
    )
    return Matched(movement, was)


def _shared_identifier(previous: Dataset, later: Dataset, given: str | None) -> tuple[str, str]:
    columns = {column.name: column for column in later.columns}

    def doubt(name: str) -> tuple[bool, int]:
        column = columns.get(name)
        return name.startswith(UNNAMED), -column.n_distinct if column else 0

    own = sorted(later.identifiers, key=doubt)
    if given is not None:
        own = [given] if given in own else later.find([given])
    if not own:
        raise InputError(
            f"The table has no identifier by which to find its {counted(later.n_rows, 'row')} in "
            f"the previous one. Name the column with {option('identifier')}."
        )
    names = [*(column.name for column in previous.columns), *previous.identifiers]
    names = list(dict.fromkeys(names))
    # Another column, such as a postcode, could pair the wrong rows.
    if (at := matches(own[:1], names)[0]) is None:
        raise InputError(
            f"The previous table lacks the identifier {quoted(own[0])}. It has {listed(names)}. "
            f"Name a column that both have with {option('identifier')}."
        )
    return own[0], names[at]


def _keys(dataset: Dataset, name: str) -> Array:
    parts = dataset.stored([name]).each_part(partial(_hashed, name), [], together=True)
    return np.concatenate(list(parts))


def _hashed(name: str, number: int, part: pd.DataFrame) -> Array:
    """Hash identifiers as text, so that 17 in a workbook is 17 or 17.0 in a CSV file."""
    cells = (index_columns(part.index) | named_columns(part))[name]
    text = pa.array(cells).cast(STRING) if cells.dtype.kind in "iu" else as_text(cells)
    text = pc.replace_substring_regex(pc.utf8_trim_whitespace(text), r"^(\d+)\.0$", r"\1")
    words = np.asarray(text.fill_null("").to_numpy(zero_copy_only=False), object)
    return np.where(words == "", NO_KEY, pd.util.hash_array(words, categorize=False))


def _repeated(keys: Array) -> Array:
    return keys[pd.Index(keys).duplicated()]
