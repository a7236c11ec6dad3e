"""Labelled sets of each kind as a user has them: frames, arrays or sparse matrices."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.harness.datasets import Data

KINDS = ("tables", "mixed", "shapes", "vectors", "counts", "text")
TABLE_ROWS = 2000


class RawSet(NamedTuple):
    """Raw values with their classes, where -1 marks noise."""

    name: str
    X: pd.DataFrame | np.ndarray | sparse.csr_array
    y: np.ndarray

    @property
    def k(self) -> int:
        """The number of classes."""
        return len(np.unique(self.y[self.y != -1]))


def raw_sets(data: Data, kind: str) -> Iterator[RawSet]:
    """Yield the sets of one kind. Tables and mixed tables are cut to 2,000 random rows."""
    for name, X, y in _whole_sets(data, kind):
        if kind in ("tables", "mixed"):
            kept = np.sort(np.random.default_rng(0).permutation(len(y))[:TABLE_ROWS])
            X, y = X.iloc[kept].reset_index(drop=True), y[kept]
        yield RawSet(name, X, y)


def generated(kind: str, n_rows: int, n_columns: int, k: int = 10) -> RawSet:
    """Make "mixed" rows, "vectors", "counts" or "text" in k groups."""
    rng = np.random.default_rng(n_rows + n_columns)
    y, name = rng.integers(k, size=n_rows), f"{kind} {n_rows:,} by {n_columns:,}"
    if kind == "mixed":
        frame = pd.DataFrame(rng.normal(size=(k, 3))[y] * 2 + rng.normal(size=(n_rows, 3)))
        for j in range(3, n_columns):
            levels = np.where(
                rng.random(n_rows) < 0.6, rng.integers(4, size=k)[y], rng.integers(4, size=n_rows)
            )
            frame[j] = np.array(list("abcd"))[levels]
        return RawSet(name, frame.add_prefix("x"), y)
    if kind == "vectors":
        hidden = rng.normal(size=(k, 30))[y] + 1.3 * rng.normal(size=(n_rows, 30))
        X = hidden @ rng.normal(size=(30, n_columns)) + 4 * rng.normal(size=(n_rows, n_columns))
        return RawSet(name, X.astype(np.float32), y)
    # Each row draws its own number of tokens from its group's profile.
    rates = rng.lognormal(0, 1.5, n_columns) * np.where(rng.random((k, n_columns)) < 0.04, 4, 1)
    depths = rng.lognormal(np.log(800 if kind == "counts" else 60), 0.4, n_rows).astype(int) + 1
    rows = np.repeat(np.arange(n_rows, dtype=np.int32), depths)
    tokens = np.empty(len(rows), np.int32)
    for h, own in enumerate(rates):
        mine = np.repeat(y == h, depths)
        tokens[mine] = rng.choice(n_columns, mine.sum(), p=own / own.sum())
    X = sparse.csr_array((np.ones(len(rows), np.float32), (rows, tokens)), (n_rows, n_columns))
    return RawSet(name, X if kind == "counts" else TfidfTransformer().fit_transform(X), y)


def _whole_sets(data: Data, kind: str) -> Iterator[RawSet]:
    if kind in ("tables", "shapes"):
        yield from (RawSet(s.name, pd.DataFrame(s.X).add_prefix("x"), s.y) for s in data.sets(kind))
    elif data.folder is None:
        yield generated(kind, 1500, {"mixed": 12, "vectors": 200}.get(kind, 3000), 5)
    else:
        for path in data.files(kind):
            if path.suffix == ".parquet":
                frame = pd.read_parquet(path)
                yield RawSet(path.stem, frame.drop(columns="y"), pd.factorize(frame["y"])[0])
                continue
            with np.load(path) as stored:
                if "X" in stored:
                    X = stored["X"].astype(np.float64)
                else:
                    parts = stored["data"].astype(np.float64), stored["indices"], stored["indptr"]
                    X = sparse.csr_array(parts, tuple(stored["shape"]))
                yield RawSet(path.stem, X, stored["y"].astype(int))
