"""Labelled sets from a data folder, or stand-ins for them, and the usual preparations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn import datasets


@dataclass(frozen=True)
class Labelled:
    """A table with its classes, where -1 marks noise. Each preparation gives a new one."""

    name: str
    X: np.ndarray
    y: np.ndarray

    @property
    def k(self) -> int:
        """The number of classes."""
        return len(np.unique(self.y[self.y != -1]))

    def at_most(self, n_rows: int) -> "Labelled":
        """Keep a seeded sample of the rows."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.X))[:n_rows])
        return replace(self, X=self.X[kept], y=self.y[kept])

    def z_scored(self) -> "Labelled":
        return replace(self, X=z_scores(self.X))

    def scaled_as_a_whole(self) -> "Labelled":
        centred = self.X - self.X.mean(axis=0)
        return replace(self, X=centred / centred.std())

    def with_decoys(self) -> "Labelled":
        """Append min(4d, 300) copies of the d columns, each shuffled on its own."""
        n_columns = self.X.shape[1]
        copies = self.X[:, np.arange(min(4 * n_columns, 300)) % n_columns]
        return replace(
            self, X=np.hstack([self.X, np.random.default_rng(0).permuted(copies, axis=0)])
        )


@dataclass(frozen=True)
class Data:
    """What every measure is given. Without a folder, the sets are generated or bundled."""

    folder: Path | None = None

    def sets(self, kind: str) -> Iterator[Labelled]:
        """Yield "tables", "shapes", "wide", "large" or "singlecell" sets, as float64."""
        if self.folder is None:
            for name, (X, y) in _stand_ins(kind).items():
                yield Labelled(name, X.astype(np.float64), y)
            return
        for path in sorted((self.folder / kind).glob("*.npz")):
            with np.load(path) as stored:
                yield Labelled(path.stem, stored["X"].astype(np.float64), stored["y"].astype(int))

    def files(self, kind: str = "raw") -> list[Path]:
        """List a subfolder's files; there are none without a data folder."""
        return sorted((self.folder / kind).glob("*")) if self.folder else []


def z_scores(X: np.ndarray) -> np.ndarray:
    """Standardise the columns; constant ones become zero."""
    return (X - X.mean(axis=0)) / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)


def _stand_ins(kind: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if kind == "tables":
        names = ("iris", "wine", "breast_cancer", "digits")
        return {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    if kind == "shapes":
        return {
            "moons": datasets.make_moons(1000, noise=0.06, random_state=0),
            "circles": datasets.make_circles(1000, noise=0.04, factor=0.5, random_state=0),
            "blobs": datasets.make_blobs(3000, centers=12, cluster_std=0.4, random_state=1),
            "unequal_blobs": datasets.make_blobs([2000, 300, 50], cluster_std=0.7, random_state=2),
        }
    if kind == "wide":
        return {
            f"classes_{n}x{d}": datasets.make_classification(
                n, d, n_informative=12, n_redundant=40, n_classes=k, class_sep=2, random_state=0
            )
            for n, d, k in ((100, 3000, 2), (300, 1000, 4), (1500, 500, 6))
        }
    if kind == "large":
        return {
            f"blobs_{n}x{d}": datasets.make_blobs(n, d, centers=k, cluster_std=sd, random_state=0)
            for n, d, k, sd in ((100_000, 2, 50, 0.3), (10_000, 200, 10, 12))
        }
    if kind == "singlecell":
        rng = np.random.default_rng(0)
        types = rng.integers(6, size=700)
        rates = rng.gamma(0.5, size=800) * np.where(rng.random((6, 800)) < 0.03, 5, 1)
        return {"counts": (rng.poisson(rates[types]), types)}
    raise ValueError(f"There are no sets of kind {kind!r}.")
