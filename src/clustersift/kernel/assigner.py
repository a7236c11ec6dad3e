"""A fitted kernel model as plain arrays: all that new rows need."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clustersift.engine.inputs import refuse_bad_values
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import Block, Rows, dense
from clustersift.kernel.graph.interpolation import Interpolation
from clustersift.kernel.pca.projection import Projection
from clustersift.kernel.swarm.flight import nearest_centres

Names = Sequence[str] | None

# Takes rows to the space where they are clustered. None leaves them as they are.
Embedder = Interpolation | Projection | None


class KernelAssigner(Part, frozen=True, tag="embedded centres"):
    """The embedding of rows, the centres in it, and each centre's cluster number.

    Centres stay in the order that the swarm left them, since that order settles exact ties.
    """

    embedder: Embedder
    centres: np.ndarray
    numbers: np.ndarray

    def __post_init__(self) -> None:
        require(is_finite(self.centres, 2) and self.centres.size, "centres")
        require(self.embedder is None or self.embedder.width == self.centres.shape[1], "centres")
        require(self.numbers.ndim == 1 and self.numbers.dtype.kind == "i", "cluster numbers")
        in_order = np.sort(self.numbers)
        require(np.array_equal(in_order, np.arange(len(self.centres))), "cluster numbers")

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return self.centres.shape[1] if self.embedder is None else self.embedder.n_columns

    def predict(self, rows: Rows, names: Names = None) -> Any:
        """Give each row's cluster."""
        return self._checked(rows).per_row(_labels, self, names, _threads(rows), dtype=np.int32)

    def transform(self, rows: Rows, names: Names = None) -> Any:
        """Give each row's place in the embedding."""
        return embed_rows(self._checked(rows), self.embedder, names)

    def _checked(self, rows: Rows) -> Rows:
        if rows.n_columns != self.n_columns:
            raise ValueError(f"The model needs {self.n_columns} columns; got {rows.n_columns}.")
        return rows


def embed_rows(rows: Rows, embedder: Embedder, names: Names = None) -> Any:
    """Embed all rows, lazily if they are lazy."""
    width = rows.n_columns if embedder is None else embedder.width
    dtype = np.float32 if isinstance(embedder, Interpolation) else np.float64
    return rows.per_row(_embed, embedder, names, _threads(rows), dtype=dtype, width=width)


def _threads(rows: Rows) -> int:
    """A row costs so much here that even a lone block is shared out. Dask has its own threads."""
    return 1 if rows.is_lazy else rows.n_threads


def _embed(block: Block, embedder: Embedder, names: Names, n_threads: int) -> np.ndarray:
    refuse_bad_values(block, names)
    return dense(block) if embedder is None else embedder.embed(block, n_threads)


def _labels(block: Block, model: KernelAssigner, names: Names, n_threads: int) -> np.ndarray:
    embedded = _embed(block, model.embedder, names, n_threads)
    return model.numbers[nearest_centres(embedded, model.centres)[0]]
