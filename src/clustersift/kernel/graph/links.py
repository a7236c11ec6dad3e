"""The neighbour kernel: sparse links between landmarks, at several widths from one search."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array, read_only
from clustersift.engine.compiling import compiled
from clustersift.kernel.landmarks import Landmarks
from clustersift.measures.neighbours import NeighbourIndex, nearest_others

N_NEIGHBOURS = 30
SPARE_NEIGHBOURS = 2  # so that ties for the last place are settled by us, not by the search
TANGENT_NEIGHBOURS, MODULARITY_LINKS = 6, 10
FAINTEST = 60.0  # exp(-60): no row is ever left without links


class Width(NamedTuple):
    """One neighbour kernel, exp(-sharpness * d_ij**2 / (s_i * s_j)), and what else weakens a link.

    s_i is the distance to the middle one of row i's `neighbours`. `damping` weakens rows whose
    `crowd`-th neighbour is unusually far, so that noise does not join dense shapes. `alignment`
    weakens links that run across the rows' local tangent, and `straightness` the rows that have no
    clear tangent, so that curves can pass close by or cross.
    """

    neighbours: int
    sharpness: float
    crowd: int = 1
    damping: float = 0
    alignment: float = 0
    straightness: float = 0

    def __str__(self) -> str:
        words = f"links to each row's {self.neighbours} nearest neighbours"
        words += f" at sharpness {self.sharpness:g}"
        words += ", weakened where rows are sparse" * bool(self.damping)
        words += ", following curves" * bool(self.alignment)
        return words + " through crossings" * bool(self.straightness)


class Links(NamedTuple):
    """The links that each node makes, as CSR. The kernel is this matrix plus its transpose."""

    strengths: Array
    targets: Array
    starts: Array


class Neighbourhoods:
    """Each landmark's nearest others, and the kernels that follow from them.

    `masses` is how many rows each landmark stands for.
    """

    def __init__(self, landmarks: Landmarks, masses: Array, n_threads: int) -> None:
        self.landmarks, self.masses, self.index = landmarks, masses, landmarks.index
        # Constant columns would make a table of few coordinates look like one of many.
        if not self.index.is_sparse and not (varies := np.ptp(landmarks.points, axis=0) > 0).all():
            self.index = NeighbourIndex(np.ascontiguousarray(landmarks.points[:, varies]))
        self.distances, self.indices = _search(self.index, n_threads)
        self.log_masses = np.log(masses / np.median(masses)).astype(np.float32)
        self.has_tangents = self.index.has_tree and self.index.points.shape[1] > 1
        if self.has_tangents:
            self.crossings, self.straightness = self._tangents()

    def modularity(self, labels: Array, resolution: float = 1) -> float:
        """Give the share of near links inside clusters, less `resolution` times that of chance."""
        inside = (labels[self.indices[:, :MODULARITY_LINKS]] == labels[:, None]).mean(axis=1)
        shares = np.bincount(labels, self.masses) / self.masses.sum()
        return float(np.average(inside, weights=self.masses) - resolution * shares @ shares)

    def links(self, width: Width) -> Links:
        """Give the links of one kernel."""
        n_rows, found = self.indices.shape
        count = min(width.neighbours, found)
        per_scale = np.float32(width.sharpness**0.5) / self.distances[:, (count - 1) // 2]
        spacing = self.distances[:, min(width.crowd, found) - 1]
        sparseness = np.zeros(n_rows, np.float32)
        if width.damping:
            sparseness += width.damping * np.log(np.maximum(spacing / np.median(spacing), 1))
        own = self.log_masses / -2
        if width.straightness:
            own -= width.straightness * np.log(self.straightness)
        exponents = np.zeros((n_rows, count), np.float32)
        if width.alignment:
            np.multiply(self.crossings[:, :count], width.alignment, out=exponents)
        _add_exponents(self.distances, self.indices, per_scale, sparseness, own, exponents)
        starts = np.arange(n_rows + 1, dtype=np.int32) * count
        strengths = np.exp(exponents, out=exponents).ravel().astype(np.float64)
        return Links(strengths, self.indices[:, :count].flatten(), starts)

    def _tangents(self) -> tuple[Array, Array]:
        """Give each link's squared sines to the tangents at its ends, and how clear those are."""
        points = read_only(self.index.points)
        tangents, straightness = np.zeros(points.shape), np.empty(len(points), np.float32)
        scatter = np.empty((points.shape[1], points.shape[1]))
        _find_tangents(
            points, self.indices, scatter, np.empty(len(scatter)), tangents, straightness
        )
        crossings = np.empty(self.indices.shape, np.float32)
        _measure_crossings(points, self.indices, tangents, crossings)
        return crossings, straightness


def _search(index: NeighbourIndex, n_threads: int) -> tuple[Array, Array]:
    """Give distances in units of the usual one, rounded so that the table's own leave no trace."""
    count = N_NEIGHBOURS + SPARE_NEIGHBOURS
    distances, indices = nearest_others(index, count, n_threads)
    distances /= np.median(distances[:, -1]) or 1
    distances = np.clip(distances, 1e-15, 1e15, out=distances).astype(np.float32)
    indices = indices.astype(np.int32)
    _settle_ties(distances, indices)
    return distances, indices


@compiled
def _settle_ties(distances: Array, indices: Array) -> None:
    """Put equally distant neighbours in the landmarks' own order."""
    for i in range(len(indices)):
        for t in range(1, indices.shape[1]):
            at = t
            while at and distances[i, at - 1] == distances[i, at]:
                if indices[i, at - 1] > indices[i, at]:
                    indices[i, at - 1], indices[i, at] = indices[i, at], indices[i, at - 1]
                at -= 1


@compiled
def _add_exponents(
    distances: Array,
    indices: Array,
    per_scale: Array,
    sparseness: Array,
    own: Array,
    exponents: Array,
) -> None:
    """Turn `exponents` from a cost of each link into the logarithm of its strength."""
    for i in range(len(exponents)):
        for t in range(exponents.shape[1]):
            j, distance = np.uint32(indices[i, t]), distances[i, t]
            cost = exponents[i, t] + (distance * per_scale[i]) * (distance * per_scale[j])
            cost += max(sparseness[i], sparseness[j]) + own[i] + own[j]
            exponents[i, t] = -min(cost, np.float32(FAINTEST))


@compiled
def _find_tangents(
    points: Array,
    indices: Array,
    scatter: Array,
    turned: Array,
    tangents: Array,
    straightness: Array,
) -> None:
    """Find the main axis of the directions to a row's nearest neighbours, by power iteration."""
    n_rows, n_columns = points.shape
    count = min(TANGENT_NEIGHBOURS, indices.shape[1])
    for i in range(n_rows):
        for a in range(n_columns):
            tangents[i, a] = points[indices[i, 0], a] - points[i, a]
            for b in range(n_columns):
                scatter[a, b] = 0.0
        for t in range(count):
            square = 1e-300
            for a in range(n_columns):
                turned[a] = points[indices[i, t], a] - points[i, a]
                square += turned[a] ** 2
            for a in range(n_columns):
                for b in range(n_columns):
                    scatter[a, b] += turned[a] * turned[b] / square
        length = 0.0
        for _ in range(8):
            square = 1e-300
            for a in range(n_columns):
                total = 0.0
                for b in range(n_columns):
                    total += scatter[a, b] * tangents[i, b]
                turned[a] = total
                square += total**2
            length = np.sqrt(square)
            for a in range(n_columns):
                tangents[i, a] = turned[a] / length
        straightness[i] = max(length / count, 0.1)


@compiled
def _measure_crossings(points: Array, indices: Array, tangents: Array, crossings: Array) -> None:
    for i in range(len(indices)):
        for t in range(indices.shape[1]):
            j = np.uint32(indices[i, t])
            square, along_own, along_other = 1e-300, 0.0, 0.0
            for a in range(points.shape[1]):
                step = points[j, a] - points[i, a]
                square += step * step
                along_own += step * tangents[i, a]
                along_other += step * tangents[j, a]
            crossings[i, t] = 2 - (along_own**2 + along_other**2) / square
