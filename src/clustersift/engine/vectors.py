"""One value for each row, such as a weight, a target or a label. It is lazy if the rows are."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from clustersift.engine.arrays import Array, MatrixLike, PerRow, dense, is_lazy
from clustersift.engine.inputs import as_rows
from clustersift.engine.rows import LocalRows, Rows
from clustersift.errors import InputError

Result = TypeVar("Result")


def row_vector(name: str, values: MatrixLike, rows: Rows) -> PerRow:
    """Check that a user's vector has an entry for each row."""
    vector: PerRow
    if is_lazy(values) and rows.is_lazy:
        from clustersift.engine.lazy.rows import lazy_vector

        vector = lazy_vector(values)
    else:
        vector = np.asarray(dense(values))
    if vector.shape not in [(rows.n_rows,), (rows.n_rows, 1)]:
        raise InputError(
            f"{name} must have one value for each of the {rows.n_rows} rows of X; "
            f"got shape {vector.shape}."
        )
    return vector if vector.ndim == 1 else vector[:, 0]


def row_weights(sample_weight: MatrixLike | None, rows: Rows) -> PerRow | None:
    """Check `sample_weight`, and give it as float64."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows.n_rows, sample_weight)
    weights = row_vector("sample_weight", sample_weight, rows).astype(np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero; at least one must be positive.")
    return weights


def vector_rows(vector: PerRow) -> Rows:
    """Give a vector of numbers as a table of one column."""
    return as_rows(vector[:, None]) if is_lazy(vector) else LocalRows(vector[:, None])


def entries(vector: PerRow, numbers: Array) -> Array:
    """Bring some entries into memory."""
    return np.asarray(vector[numbers])


def label_counts(labels: PerRow, n_labels: int, weights: PerRow | None = None) -> Array:
    """Count the rows that have each label, or add up their weights."""
    if weights is not None:
        return vector_rows(labels).summarise(_label_weights, n_labels, aligned=(weights,))
    return sum(
        each_chunk(partial(np.bincount, minlength=n_labels), labels), np.zeros(n_labels, int)
    )


def each_chunk(function: Callable[[Array], Result], vector: PerRow) -> list[Result]:
    """Give a function's result for each chunk of a vector of any type, text too."""
    if not is_lazy(vector):
        return [function(np.asarray(vector))]
    from clustersift.engine.lazy.rows import chunk_results

    return chunk_results(function, vector)


def coded(function: Callable[[Array], Array], vector: PerRow) -> PerRow:
    """Turn each entry into a whole number."""
    if is_lazy(vector):
        return vector.map_blocks(function, meta=np.empty(0, np.intp))
    return function(np.asarray(vector))


def _label_weights(block: Array, weights: Array, n_labels: int) -> Array:
    return np.bincount(block[:, 0].astype(np.intp), weights, n_labels)
