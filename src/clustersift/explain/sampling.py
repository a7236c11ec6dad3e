"""Bounded samples in which every cluster or class is heard."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

MAX_CELLS = 10_000_000
MIN_ROWS = 1_000


def affordable_rows(table: Any, wanted: int) -> int:
    """Lower a sample size for wide tables, so that the sample stays small in memory."""
    width = table.nnz / table.shape[0] if sparse.issparse(table) else table.shape[1]
    return min(wanted, max(MIN_ROWS, int(MAX_CELLS / max(width, 1))))


def stratified_sample(
    labels: np.ndarray, size: int, rng: np.random.Generator, totals: np.ndarray | None = None
) -> np.ndarray:
    """Give the ascending numbers of about `size` rows, or of all rows if there are no more.

    Each label gets its share of `totals`, but at least a quarter of an equal share.
    """
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.bincount(labels)
    shares = counts / len(labels) if totals is None else totals[: len(counts)] / totals.sum()
    floor = -(-size // (4 * len(counts)))
    quotas = np.minimum(counts, np.maximum(np.round(size * shares).astype(int), floor))
    # NumPy sorts small whole numbers in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(len(counts))), kind="stable")
    members = np.split(order, np.cumsum(counts)[:-1])
    drawn = [rng.choice(rows, n, replace=False) for rows, n in zip(members, quotas, strict=True)]
    return np.sort(np.concatenate(drawn))


def weights_for(labels: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Give how many rows of the whole table each sampled row stands for."""
    return totals[labels] / np.bincount(labels)[labels]


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """Give these rows of a frame, an array or a CSR matrix."""
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def indicators(labels: np.ndarray, n_labels: int) -> Any:
    """Give the sparse labels-by-rows matrix whose product with a table sums each label's rows."""
    n_rows = len(labels)
    return sparse.csr_array((np.ones(n_rows), (labels, np.arange(n_rows))), (n_labels, n_rows))
