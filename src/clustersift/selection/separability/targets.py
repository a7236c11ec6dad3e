"""A target as one number for each row, lazy if it came so, and the response made from it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from clustersift.engine.columns import summarise_columns
from clustersift.engine.inputs import is_dask
from clustersift.engine.rows import Block, LocalRows, Rows
from clustersift.measures.folds import MAX_CLASSES, are_classes
from clustersift.selection.ridge.scaling import Scaling, tame_scaling


class Target(NamedTuple):
    """Class codes or amounts. `classes` and `counts` are None for amounts."""

    values: Any
    classes: np.ndarray | None
    counts: np.ndarray | None

    @property
    def rows(self) -> Rows:
        """The values as a table of one column."""
        if not is_dask(self.values):
            return LocalRows(self.values[:, None])
        from clustersift.engine.lazy.rows import DaskRows

        return DaskRows(self.values[:, None])


@dataclass(frozen=True)
class ClassResponse:
    """Class indicators, scaled so that the criterion is the trace of the class scatter."""

    weight_of: np.ndarray
    shares: np.ndarray

    def weights(self, y: np.ndarray, n_rows: int) -> np.ndarray:
        return self.weight_of[y]

    def values(self, columns: Block, y: np.ndarray) -> np.ndarray:
        if len(self.shares) == 2:
            return y[:, None].astype(np.float64)
        return np.diag(self.shares**-0.5)[y]


@dataclass(frozen=True)
class AmountResponse:
    """A numeric target, tamed like a column."""

    scaling: Scaling

    def weights(self, y: np.ndarray, n_rows: int) -> np.ndarray:
        return np.ones(n_rows)

    def values(self, columns: Block, y: np.ndarray) -> np.ndarray:
        scaling = self.scaling
        return (np.clip(y[:, None], scaling.low, scaling.high) - scaling.origin) * scaling.factor


def response_to(target: Target) -> ClassResponse | AmountResponse:
    """Give the response that the search aims at.

    Rows of a small class weigh more, up to equal classes. The weight stops at the square root of
    the class's size, since a few rows weighted heavily would make noise look like signal.
    """
    if target.counts is None:
        return AmountResponse(tame_scaling(target.rows, summarise_columns(target.rows)))
    weights = np.minimum(target.counts.max() / target.counts, np.sqrt(target.counts))
    return ClassResponse(weights, weights * target.counts / (weights @ target.counts))


def read_target(y: Any, rows: Rows, target_type: str) -> Target:
    """Check `y`, decide what it is, and encode it."""
    if y is None:
        raise ValueError("This selector requires y to be passed, but the target y is None.")
    y = row_vector("y", y, rows)
    values, counts, n_missing = _tally(y)
    if n_missing:
        raise ValueError(
            f"The target y is missing (NaN) or infinite in {n_missing} rows. Drop those rows first."
        )
    if len(values) == 1:
        raise ValueError(
            f"The target y has only one class or value ({values.tolist()[0]!r}), so no column can "
            "explain it. Give rows with at least 2 different values."
        )
    if target_type == "number" or (target_type == "auto" and not are_classes(values, counts)):
        if values.dtype.kind not in "biuf":
            raise ValueError("target_type='number' needs a numeric target, but y holds text.")
        return Target(y.astype(np.float64), None, None)
    if len(values) > MAX_CLASSES or (len(values) > 2 and counts.max() == 1):
        raise ValueError(
            f"The target y has too many classes: each row has its own, or there are over "
            f"{MAX_CLASSES}. Merge rare classes, or give an amount as numbers."
        )
    if is_dask(y):
        return Target(
            y.map_blocks(_encode, pd.Index(values), meta=np.empty(0, np.intp)), values, counts
        )
    return Target(_encode(y, values), values, counts)


def row_vector(name: str, values: Any, rows: Rows) -> Any:
    """Give one entry for each row as an array, which stays lazy if the rows are."""
    if is_dask(values) and rows.is_lazy:
        from clustersift.engine.lazy.rows import with_known_length

        lazy = values if hasattr(values, "chunks") else values.map_partitions(np.asarray)
        values = with_known_length(lazy)
    else:
        values = np.asarray(values)
    if values.shape not in [(rows.n_rows,), (rows.n_rows, 1)]:
        raise ValueError(
            f"{name} must have one value for each of the {rows.n_rows} rows of X; "
            f"got shape {values.shape}."
        )
    return values if values.ndim == 1 else values[:, 0]


def _tally(y: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """Give the distinct values (only some, if they are many), their counts and the missing."""
    if not is_dask(y):
        return _tally_part(y)
    import dask

    parts = dask.compute(*[dask.delayed(_tally_part)(chunk) for chunk in y.to_delayed()])
    values, counts, n_missing = zip(
        *[part for part in parts if len(part[0]) or part[2]], strict=True
    )
    codes, distinct = pd.factorize(np.concatenate(values), sort=True)
    return distinct, np.bincount(codes, np.concatenate(counts)).astype(np.intp), sum(n_missing)


def _tally_part(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    missing = pd.isna(y)
    y = y[~missing]
    if y.dtype.kind == "O":
        y = pd.Series(y, dtype=object).infer_objects().to_numpy()
    if y.dtype.kind == "O":
        codes, values = pd.factorize(y, sort=True)
        counts = np.bincount(codes)
    else:
        values, counts = np.unique(y, return_counts=True)
    n_infinite = np.isinf(y).sum() if y.dtype.kind == "f" else 0
    return values[: MAX_CLASSES + 1], counts[: MAX_CLASSES + 1], int(missing.sum() + n_infinite)


def _encode(y: np.ndarray, classes: Any) -> np.ndarray:
    if y.dtype.kind in "biuf":
        return np.searchsorted(np.asarray(classes), y)
    return pd.Index(classes).get_indexer(pd.Index(y, dtype=object))
