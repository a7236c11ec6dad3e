"""A fitted kernel model as plain arrays: all that new rows need."""

from functools import cached_property

import numpy as np

from clustersift.engine.arrays import Array, Block, Names, PerRow, dense
from clustersift.engine.inputs import refuse_bad_values
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.rows import LocalRows, Rows
from clustersift.kernel.graph.interpolation import Interpolation
from clustersift.kernel.pca.projection import Projection
from clustersift.kmeans.assigner import Assigner
from clustersift.kmeans.labeller import kept_places
from clustersift.measures.moments import summarise_columns
from clustersift.measures.neighbours import clarity_of
from clustersift.measures.scaling import uniform_space

# Takes rows to the space where they are clustered. None leaves them as they are.
Embedder = Interpolation | Projection | None


class KernelAssigner(Part, frozen=True, tag="embedded centres"):
    """The embedding of rows, the centres in it, and each centre's cluster number.

    Centres stay in the order that the swarm left them, since that order settles exact ties.
    """

    embedder: Embedder
    centres: Array
    numbers: Array

    def __post_init__(self) -> None:
        require(is_finite(self.centres, 2) and self.centres.size, "centres")
        require(self.embedder is None or self.embedder.width == self.centres.shape[1], "centres")
        require(self.in_embedding, "clusters")

    @cached_property
    def in_embedding(self) -> Assigner:
        """The clusters of rows that are already embedded."""
        space = uniform_space(self.centres, summarise_columns(LocalRows(self.centres))).doubled()
        return Assigner(space, np.array(space.points(self.centres)), None, self.numbers)

    @property
    def n_columns(self) -> int:
        """The number of columns that a row must have."""
        return self.centres.shape[1] if self.embedder is None else self.embedder.n_columns

    def predict(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's cluster."""
        return rows.per_row(_labels, self, names, _threads(rows), dtype=np.int32)

    def keeping(self, numbers: Array) -> "KernelAssigner":
        """Give some of the clusters, renumbered in this order."""
        places, numbers = kept_places(self.numbers, numbers)
        return KernelAssigner(self.embedder, self.centres[places], numbers)

    def assess(self, block: Block) -> Array:
        """Give each row's clarity, and how far it lies from its centre or from the landmarks.

        The graph's embedding puts even a row that resembles nothing right at some centre.
        """
        if not isinstance(self.embedder, Interpolation):
            return self.in_embedding.assess(_embed(block, self.embedder, None, 1))
        landmarks = self.embedder.landmarks
        points, labels = landmarks.measure(block), self._landmark_labels
        spacing = landmarks.index.spacing(points)
        distances = np.maximum(landmarks.index.label_distances(points, labels), spacing[:, None])
        return np.c_[clarity_of(distances), spacing]

    def coordinates(self, block: Block) -> Block:
        """Give rows as the neighbour search sees them, or else as they are."""
        is_graph = isinstance(self.embedder, Interpolation)
        return self.embedder.landmarks.measure(block) if is_graph else block  # type: ignore[union-attr]

    @cached_property
    def _landmark_labels(self) -> Array:
        return np.asarray(self.in_embedding.predict(LocalRows(self.embedder.places)))  # type: ignore[union-attr]

    def transform(self, rows: Rows, names: Names = None) -> PerRow:
        """Give each row's place in the embedding."""
        return embed_rows(rows, self.embedder, names)


def embed_rows(rows: Rows, embedder: Embedder, names: Names = None) -> PerRow:
    """Embed all rows, lazily if they are lazy."""
    width = rows.n_columns if embedder is None else embedder.width
    dtype = np.float32 if isinstance(embedder, Interpolation) else np.float64
    return rows.per_row(_embed, embedder, names, _threads(rows), dtype=dtype, width=width)


def _threads(rows: Rows) -> int:
    """A row costs so much here that even a lone block is shared out. Dask has its own threads."""
    return 1 if rows.is_lazy else rows.n_threads


def _embed(block: Block, embedder: Embedder, names: Names, n_threads: int) -> Array:
    refuse_bad_values(block, names)
    return dense(block) if embedder is None else embedder.embed(block, n_threads)


def _labels(block: Block, model: KernelAssigner, names: Names, n_threads: int) -> PerRow:
    return model.in_embedding.predict(LocalRows(_embed(block, model.embedder, names, n_threads)))
