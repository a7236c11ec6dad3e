"""The door: any matrix that a user brings becomes checked `Rows`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeGuard, cast

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from clustersift.engine.arrays import Array, Block, MatrixLike, is_lazy, is_sparse, made_plain
from clustersift.engine.rows import LocalRows, Rows
from clustersift.engine.threads import thread_count
from clustersift.errors import InputError


def as_rows(
    X: MatrixLike, n_jobs: int | None = None, estimator: BaseEstimator | None = None
) -> Rows:
    """Check a matrix's shape and type. Arrays, memory maps and CSR matrices are not copied."""
    n_threads = thread_count(n_jobs)
    _refuse_text_columns(X)
    if is_lazy(X):
        from clustersift.engine.lazy.rows import DaskRows, as_dask_array

        array = as_dask_array(X)
        if array.ndim != 2 or array.shape[1] == 0:
            raise InputError(f"X must be a table with 1 column or more; got shape {array.shape}.")
        return DaskRows(array, n_threads)
    matrix = X.to_numpy() if _is_plain_frame(X) else X
    if not _is_plain_matrix(matrix):
        with _as_input_error():
            matrix = check_array(
                X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator, input_name="X"
            )
    matrix = cast(Block, matrix)
    if matrix.dtype.kind not in "biuf":
        matrix = matrix.astype(np.float64)
    if is_sparse(matrix):
        matrix = sparse.csr_array(matrix)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    return LocalRows(matrix, n_threads)


def new_rows(estimator: BaseEstimator, X: MatrixLike) -> Rows:
    """Check the input of `predict` or `transform`. Their passes call `refuse_bad_values`."""
    check_is_fitted(estimator)
    return rows_for(estimator, X, reset=False)


def column_names(estimator: BaseEstimator) -> Sequence[str] | None:
    """Give the names that `fit` saw, if it saw a frame."""
    return getattr(estimator, "feature_names_in_", None)


def refuse_bad_values(block: Block, names: Sequence[str] | None = None) -> None:
    """Name the columns of a block that hold NaN or infinity, if any do."""
    if isinstance(block, np.ndarray):
        finite = np.isfinite(block)
        if not finite.all():
            refuse_columns(np.count_nonzero(~finite, axis=0) > 0, names)
    else:
        refuse_columns(np.bincount(block.indices[~np.isfinite(block.data)]) > 0, names)


def refuse_columns(spoilt: Array, names: Sequence[str] | None) -> None:
    """Raise an error that names the columns marked as holding NaN or infinity."""
    if spoilt.any():
        found = np.flatnonzero(spoilt)
        shown = ", ".join(str(j) if names is None else repr(names[j]) for j in found[:5])
        more = f" and {len(found) - 5} more" if len(found) > 5 else ""
        raise InputError(
            f"X holds NaN or infinity in column {shown}{more}. "
            "Fill or drop those cells, for example with TablePreparer."
        )


def rows_for(estimator: BaseEstimator, X: MatrixLike, reset: bool) -> Rows:
    """Check an estimator's input, and record or compare its columns' names and count."""
    X = made_plain(X)
    rows = as_rows(X, estimator.n_jobs, estimator)
    is_nameless = _is_plain_matrix(X) and column_names(estimator) is None
    if not reset and is_nameless and rows.n_columns == estimator.n_features_in_:
        return rows
    # scikit-learn would load a Dask collection to count its columns, so it gets an empty stand-in.
    if is_lazy(X):
        X = X._meta if hasattr(X, "columns") else np.empty((0, rows.n_columns))
    with _as_input_error():
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return rows


def is_numeric(dtype: Any) -> bool:
    """Tell a type of numbers, in NumPy, pandas or polars."""
    if hasattr(dtype, "kind"):
        return dtype.kind in "biufc"
    return dtype.is_numeric() or str(dtype) == "Boolean"


def _refuse_text_columns(X: pd.DataFrame) -> None:
    """Name a frame's column that is not numeric, which scikit-learn's own error does not."""
    if not (hasattr(X, "columns") and hasattr(X, "dtypes")):
        return
    for name, dtype in zip(X.columns, X.dtypes, strict=True):
        if is_numeric(dtype):
            continue
        if is_lazy(X) or getattr(dtype, "kind", "O") != "O" or not _converts(X[name]):
            raise InputError(
                f"Column {name!r} holds {dtype} values, not numbers. "
                "Drop it, or turn the table into numbers with TablePreparer."
            )


def _is_plain_frame(X: object) -> TypeGuard[pd.DataFrame]:
    return isinstance(X, pd.DataFrame) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes
    )


def _is_plain_matrix(X: Block) -> bool:
    """Tell what `check_array` would pass as it is. That takes longer than to label a few rows."""
    is_plain = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix)
    return is_plain and len(X.shape) == 2 and min(X.shape) > 0 and X.dtype.kind in "biuf"


def _converts(column: pd.Series) -> bool:
    try:
        np.asarray(column, dtype=np.float64)
    except (TypeError, ValueError):
        return False
    return True


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
