"""From what users give `GlobalMixture` to a coded table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clustersift.engine.arrays import Array, Block, MatrixLike, dense
from clustersift.engine.inputs import is_numeric
from clustersift.engine.rows import Rows
from clustersift.errors import InputError

if TYPE_CHECKING:
    from clustersift.tables.prepare.preparer import TablePreparer

MOST_LEVELS = 1000


def preparer_for(
    X: MatrixLike, categorical: Sequence[int] | None, n_jobs: int | None
) -> "TablePreparer | None":
    """Give a fitted preparer if X is a frame with other columns than numbers."""
    if not hasattr(X, "dtypes") or not hasattr(X, "columns") or all(map(is_numeric, X.dtypes)):
        return None
    from clustersift.tables.prepare.preparer import TablePreparer

    names = [str(name) for name in X.columns]
    roles = {name: "number" for name, kind in zip(names, X.dtypes, strict=True) if is_numeric(kind)}
    roles |= {names[j]: "category" for j in _places(categorical, len(names))}
    return TablePreparer(roles=roles, encoding="codes", guess_codes=False, n_jobs=n_jobs).fit(X)


def level_counts(rows: Rows, categorical: Sequence[int] | None) -> Array:
    """Give each column's number of levels, which is 0 for a number."""
    places, counts = _places(categorical, rows.n_columns), np.zeros(rows.n_columns, np.intp)
    if len(places):
        highest = rows.summarise(_highest_codes, places, merge=np.maximum)
        if (highest >= MOST_LEVELS).any():
            raise InputError(
                f"Column {places[highest.argmax()]} is categorical, so it must hold only whole "
                f"numbers from 0 to {MOST_LEVELS - 1}, and NaN."
            )
        counts[places] = highest + 1
    return counts


def _places(categorical: Sequence[int] | None, n_columns: int) -> Array:
    places = np.asarray([] if categorical is None else categorical)
    is_whole = places.ndim == 1 and (places.dtype.kind in "iu" or not places.size)
    if not is_whole or not ((places >= 0) & (places < n_columns)).all():
        raise InputError(
            f"categorical must list places of columns, from 0 to {n_columns - 1}; "
            f"got {categorical!r}."
        )
    return places.astype(np.intp)


def _highest_codes(block: Block, places: Array) -> Array:
    codes = np.nan_to_num(dense(block[:, places]))
    return np.where((codes >= 0) & (codes == np.floor(codes)), codes, np.inf).max(axis=0, initial=0)
