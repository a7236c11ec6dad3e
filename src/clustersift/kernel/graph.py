"""The neighbour kernel: sparse links between landmarks, at several widths from one search."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from clustersift.engine.rows import even_spans
from clustersift.engine.threads import in_order
from clustersift.kernel.landmarks import Landmarks

SEARCH_ROWS = 1024
DENSITY_NEIGHBOUR = 10
DENSITY_POWER = 4
FAINTEST = 60.0  # exp(-60): no row is ever left without links
TIE = 1 + 1e-9


class Width(NamedTuple):
    """One neighbour kernel, exp(-sharpness * d_ij**2 / (s_i * s_j)).

    s_i is the distance to the middle one of row i's `neighbours`. With `damped`, links of rows in
    sparse places are weakened, so that noise does not join dense shapes.
    """

    neighbours: int
    sharpness: float
    damped: bool

    def __str__(self) -> str:
        damping = ", links in sparse places weakened" if self.damped else ""
        return f"{self.neighbours} nearest neighbours, sharpness {self.sharpness:g}{damping}"


class Neighbourhoods:
    """Each landmark's nearest others, and the kernels that follow from them."""

    def __init__(self, landmarks: Landmarks, masses: np.ndarray, count: int, n_threads: int):
        n_rows = len(landmarks)
        count = min(count + 2, n_rows)  # with the row itself, and one more to see a tie at the end
        spans = even_spans(n_rows, SEARCH_ROWS)
        parts = in_order(
            lambda span: landmarks.nearest(landmarks.points[span], count), spans, n_threads
        )
        distances, indices = (np.vstack(part)[:, 1:] for part in zip(*parts, strict=True))
        self.indices = indices.astype(np.int32)
        self.distances = np.maximum(distances, 1e-150)
        self.root_masses = np.sqrt(masses / np.median(masses))
        spacing = self.distances[:, min(DENSITY_NEIGHBOUR, count - 1) - 1]
        self.damping = np.clip(np.median(spacing) / spacing, 1e-3, 1) ** DENSITY_POWER

    def links(self, width: Width) -> sparse.csr_array:
        """Give the links that each row makes. The kernel is this matrix plus its transpose."""
        n_rows, found = self.indices.shape
        count = min(width.neighbours, found)
        indices, distances = self.indices[:, :count], self.distances[:, :count]
        scales = self.distances[:, (count - 1) // 2]
        exponents = width.sharpness * (distances / scales[:, None]) * (distances / scales[indices])
        strengths = np.exp(-np.minimum(exponents, FAINTEST))
        strengths *= self.root_masses[:, None] * self.root_masses[indices]
        if width.damped:
            strengths *= np.minimum(self.damping[:, None], self.damping[indices])
        starts = np.arange(n_rows + 1, dtype=np.int32) * count
        return sparse.csr_array((strengths.ravel(), indices.ravel(), starts), (n_rows, n_rows))
