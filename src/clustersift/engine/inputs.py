"""The door: any matrix that a user brings becomes checked `Rows`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from clustersift.engine.columns import ColumnSummary, summarise_columns
from clustersift.engine.rows import Block, LocalRows, Rows, dense
from clustersift.engine.threads import thread_count


def is_dask(data: Any) -> bool:
    """Tell a Dask collection without importing Dask."""
    return hasattr(data, "__dask_graph__")


def as_rows(X: Any, n_jobs: int | None = None, estimator: Any = None) -> Rows:
    """Check a matrix's shape and type. Arrays, memory maps and CSR matrices are not copied."""
    n_threads = thread_count(n_jobs)
    _refuse_text_columns(X)
    if is_dask(X):
        from clustersift.engine.lazy.rows import DaskRows, as_dask_array

        array = as_dask_array(X)
        if array.ndim != 2 or array.shape[1] == 0:
            raise ValueError(f"X must be a table with 1 column or more; got shape {array.shape}.")
        return DaskRows(array, n_threads)
    matrix = check_array(
        X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator, input_name="X"
    )
    if matrix.dtype.kind not in "biuf":
        matrix = matrix.astype(np.float64)
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    return LocalRows(matrix, n_threads)


def training_rows(estimator: Any, X: Any, allow_nan: bool = False) -> tuple[Rows, ColumnSummary]:
    """Check the input of `fit`, record its column names and count, and describe its columns."""
    rows = _rows_for(estimator, X, reset=True)
    if rows.n_rows == 0:
        raise ValueError("X has no rows; at least 1 is needed.")
    columns = summarise_columns(rows)
    spoilt = np.isinf(columns.low) | np.isinf(columns.high)
    if not allow_nan:
        spoilt |= ~np.isfinite(columns.mean)
    refuse_columns(spoilt, column_names(estimator))
    return rows, columns


def new_rows(estimator: Any, X: Any) -> Rows:
    """Check the input of `predict` or `transform`. Their passes call `refuse_bad_values`."""
    check_is_fitted(estimator)
    return _rows_for(estimator, X, reset=False)


def column_names(estimator: Any) -> Sequence[str] | None:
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


def refuse_columns(spoilt: np.ndarray, names: Sequence[str] | None) -> None:
    """Raise an error that names the columns marked as holding NaN or infinity."""
    if spoilt.any():
        found = np.flatnonzero(spoilt)
        shown = ", ".join(str(j) if names is None else repr(names[j]) for j in found[:5])
        more = f" and {len(found) - 5} more" if len(found) > 5 else ""
        raise ValueError(
            f"X holds NaN or infinity in column {shown}{more}. "
            "Fill or drop those cells, for example with TablePreparer."
        )


def row_weights(sample_weight: Any, rows: Rows) -> Any:
    """Check `sample_weight`: None, or a float64 vector that is lazy if it came so."""
    if sample_weight is None:
        return None
    if is_dask(sample_weight) and rows.is_lazy:
        from clustersift.engine.lazy.rows import as_dask_array, with_known_length

        weights = with_known_length(as_dask_array(sample_weight)).astype(np.float64)
    else:
        weights = np.array(dense(sample_weight), dtype=np.float64)
        if weights.ndim == 0:
            weights = np.full(rows.n_rows, weights)
    if weights.shape != (rows.n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; "
            f"it needs one value for each of the {rows.n_rows} rows."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")
    return weights


def _rows_for(estimator: Any, X: Any, reset: bool) -> Rows:
    rows = as_rows(X, estimator.n_jobs, estimator)
    # scikit-learn would load a Dask collection to count its columns, so it gets an empty stand-in.
    if is_dask(X):
        X = X._meta if hasattr(X, "columns") else np.empty((0, rows.n_columns))
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return rows


def _refuse_text_columns(X: Any) -> None:
    """Name a frame's column that is not numeric, which scikit-learn's own error does not."""
    if not (hasattr(X, "columns") and hasattr(X, "dtypes")):
        return
    for name, dtype in zip(X.columns, X.dtypes, strict=True):
        numeric = dtype.kind in "biufc" if hasattr(dtype, "kind") else not dtype.is_temporal()
        if numeric and str(dtype) not in ("String", "Categorical"):
            continue
        if is_dask(X) or getattr(dtype, "kind", "O") != "O" or not _converts(X[name]):
            raise ValueError(
                f"Column {name!r} holds {dtype} values, not numbers. "
                "Drop it, or turn the table into numbers with TablePreparer."
            )


def _converts(column: Any) -> bool:
    try:
        np.asarray(column, dtype=np.float64)
    except (TypeError, ValueError):
        return False
    return True
