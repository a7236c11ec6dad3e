"""The rows that a selector holds in memory. They are the same rows for any chunking."""

from typing import Any

import numpy as np

from clustersift.engine.rows import Block, LocalRows, Rows
from clustersift.measures.folds import scrambled
from clustersift.selection.separability.targets import Target

SAMPLE_CELLS = 2**24
FEWEST_ROWS = 2000  # but down to a quarter of that where they would be over 8 times the cells
NEVER_DENSE = 2**29  # cells; a sparse matrix this large has no dense twin to agree with
CLASS_SHARE = 0.25  # of the sample is set aside, in equal parts, for the classes


def sample_size(asked: Any, rows: Rows, most: int) -> int:
    """Turn the `sample_size` parameter into a number of rows."""
    if asked is None and rows.in_memory:
        return rows.n_rows
    if asked not in (None, "auto"):
        return int(asked)
    is_huge_and_sparse = rows.is_sparse and rows.n_rows * rows.n_columns > NEVER_DENSE
    cells = SAMPLE_CELLS * (16 if is_huge_and_sparse else 1)
    fewest = np.clip(8 * cells // rows.n_columns, FEWEST_ROWS // 4, FEWEST_ROWS)
    return int(np.clip(cells // rows.n_columns, fewest, most))


def draw_rows(target: Target, size: int, rng: np.random.Generator) -> np.ndarray:
    """Give the ascending numbers of about `size` rows, among which every class is present."""
    n_rows = len(target.values)
    if n_rows <= size:
        return np.arange(n_rows)
    if target.counts is None:
        return np.sort(rng.choice(n_rows, size, replace=False))
    least = max(CLASS_SHARE * size / len(target.counts), 20)
    rates = np.maximum(size / n_rows, least / target.counts)
    salt = rng.integers(2**62, dtype=np.uint64)
    return np.concatenate(target.rows.summarise(_draw, rates, salt, aligned=[range(n_rows)]))


def held(rows: Rows, numbers: np.ndarray) -> LocalRows:
    """Bring rows into memory, with no copy if they are all the rows and are already here."""
    if isinstance(rows, LocalRows) and len(numbers) == rows.n_rows:
        return rows
    return LocalRows(rows.take(numbers), rows.n_threads)


def entries(vector: Any, numbers: np.ndarray) -> np.ndarray:
    """Give these entries of a vector that may be lazy."""
    return np.asarray(vector[numbers])


def _draw(codes: Block, span: range, rates: np.ndarray, salt: np.uint64) -> list[np.ndarray]:
    numbers = np.arange(span.start, span.stop)
    luck = scrambled(numbers.astype(np.uint64) + salt) / 2.0**64
    return [numbers[luck < rates[codes[:, 0].astype(np.intp)]]]
