"""From the landmarks' embedding to any row's, by way of its nearest landmarks."""

from functools import cached_property

import numpy as np

from clustersift.engine.arrays import Array, Block, read_only
from clustersift.engine.compiling import compiled
from clustersift.engine.parts import Part, is_finite, require
from clustersift.engine.threads import in_order
from clustersift.kernel.graph.inverted_lists import InvertedLists
from clustersift.kernel.landmarks import Landmarks
from clustersift.measures.neighbours import NeighbourIndex

N_NEAREST = 4
MAX_SCANNED = 2000  # landmarks; a row is compared with each of so few


class Interpolation(Part, frozen=True, tag="interpolation"):
    """Landmarks and their places in the embedding, which are rows of unit length."""

    landmarks: Landmarks
    places: Array

    def __post_init__(self) -> None:
        require(is_finite(self.places, 2) and self.places.dtype == np.float32, "embedding")
        require(len(self.places) == len(self.landmarks), "embedding")

    @property
    def n_columns(self) -> int:
        return len(self.landmarks.origin)

    @property
    def width(self) -> int:
        return self.places.shape[1]

    def embed(self, block: Block, n_threads: int = 1) -> Array:
        """Give a landmark its own place, and any other row a blend of its neighbours' places."""
        landmarks, search, places = self.landmarks, self._search, read_only(self.places)
        embedded = np.zeros((block.shape[0], self.width), np.float32)

        def fill(span: slice) -> None:
            measured = landmarks.measure(block[span])
            distances, found = search.nearest(measured, min(N_NEAREST, len(landmarks)))
            _blend(distances, found, places, embedded[span])

        list(in_order(fill, search.spans(len(embedded)), n_threads))
        return embedded

    @cached_property
    def _search(self) -> NeighbourIndex | InvertedLists:
        is_quick = self.landmarks.index.has_tree or len(self.landmarks) <= MAX_SCANNED
        return self.landmarks.index if is_quick else InvertedLists(self.landmarks.points)


@compiled
def _blend(distances: Array, found: Array, places: Array, embedded: Array) -> None:
    """Weigh by inverse distance, falling to 0 at the last neighbour so that ties do not matter."""
    last = distances.shape[1] - 1
    for i in range(len(distances)):
        closest, edge = distances[i, 0], distances[i, last]
        for t in range(last + 1):
            weight = 1.0
            if t > 0:
                if not (closest > 0 and distances[i, t] < edge):
                    break
                weight = (edge - distances[i, t]) / (edge - closest) * closest / distances[i, t]
            for j in range(places.shape[1]):
                embedded[i, j] += weight * places[found[i, t], j]
        square = 1e-30
        for j in range(places.shape[1]):
            square += np.float64(embedded[i, j]) ** 2
        for j in range(places.shape[1] if closest > 0 else 0):
            embedded[i, j] /= np.sqrt(square)
