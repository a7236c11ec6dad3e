"""Pick the neighbour kernel's width without labels."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.arrays import Array
from clustersift.engine.progress import tracked
from clustersift.engine.threads import in_order
from clustersift.kernel.graph.links import Neighbourhoods, Width
from clustersift.kernel.graph.spectrum import Spectrum

WIDTHS = (
    Width(10, 1),
    Width(30, 8),
    Width(6, 2, crowd=10, damping=4),
    Width(10, 1, crowd=30, damping=8),
    Width(20, 2, crowd=20, damping=8),
)
CURVE_WIDTHS = (Width(30, 1, alignment=30), Width(30, 1, alignment=10, straightness=8))
BROAD_WIDTHS = (Width(30, 1),)
FEWEST_CELLS, USUAL_CELLS, MOST_CELLS = 50, 120, 600
ROWS_PER_CELL, CELLS_PER_CLUSTER, CELLS_PER_VECTOR = 3, 6, 3
THREADED_ROWS = 2000
EMPTY_RATIO = 1e3
CHANCE_ROWS = 2  # so few rows stand apart by chance in any table


class WidthTrial(NamedTuple):
    """One width at one number of clusters. A clear eigengap gives a `gap_ratio` near 0."""

    gap_ratio: float
    width: Width
    spectrum: Spectrum


class WidthTrials:
    """The spectra of all widths, for clusters of about `n_clusters`, and up to `most` of them.

    `copies` is how often each landmark was drawn.
    """

    def __init__(
        self, near: Neighbourhoods, copies: Array, n_clusters: int, most: int, n_threads: int
    ) -> None:
        self.copies = copies
        n_cells = _cell_count(len(copies), n_clusters, most)
        widths = _widths(near, len(copies) // n_clusters)

        def solve(width: Width) -> Spectrum:
            return Spectrum(near.links(width), near.landmarks.points, most + 1, n_cells)

        spectra = in_order(solve, widths, n_threads if len(copies) > THREADED_ROWS else 1)
        self.spectra = dict(
            zip(widths, tracked("Trying kernels", spectra, len(widths)), strict=True)
        )

    @property
    def plainest(self) -> Spectrum:
        """The spectrum of the first width, which is neither sharp nor damped."""
        return next(iter(self.spectra.values()))

    def best(self, n_clusters: int) -> WidthTrial:
        """Give the width at which so many clusters stand out most."""
        gaps = {
            width: spectrum.eigenvalues[n_clusters - 1] / spectrum.eigenvalues[n_clusters]
            for width, spectrum in self.spectra.items()
        }
        least_chance = CHANCE_ROWS * n_clusters / self.copies.sum()
        trials: list[WidthTrial] = []
        for width in sorted(gaps, key=gaps.__getitem__):
            if any(trial.gap_ratio <= gaps[width] + least_chance for trial in trials):
                break  # even clusters of equal size would not make up for this gap
            spectrum = self.spectra[width]
            trials.append(
                WidthTrial(self._gap_ratio(spectrum, n_clusters, gaps[width]), width, spectrum)
            )
        return min(trials, key=lambda trial: trial.gap_ratio)

    def _gap_ratio(self, spectrum: Spectrum, n_clusters: int, gap: float) -> float:
        """Hold against the gap that clusters are unequal, or that one rests on a few rows."""
        labels, degrees = spectrum.rough_labels(n_clusters), spectrum.degrees
        sizes, totals, squares = (
            np.bincount(labels, values, n_clusters)
            for values in (self.copies, degrees, degrees**2 / self.copies)
        )
        if not sizes.all():
            return EMPTY_RATIO
        supports = totals**2 / squares  # the rows that in effect carry each cluster's links
        return float(gap * np.sqrt(sizes.mean() / sizes.min()) + CHANCE_ROWS / supports.min())


def _cell_count(n_rows: int, n_clusters: int, n_vectors: int) -> int:
    for_rows = min(max(n_rows // ROWS_PER_CELL, FEWEST_CELLS), USUAL_CELLS)
    for_clusters = min(CELLS_PER_CLUSTER * n_clusters, MOST_CELLS)
    return max(for_rows, for_clusters, CELLS_PER_VECTOR * n_vectors)


def _widths(near: Neighbourhoods, cluster_size: int) -> list[Width]:
    """Give the widths worth trying, none of which reaches past a cluster of the mean size."""
    reach = max(cluster_size - 1, 2)
    widths = WIDTHS + (CURVE_WIDTHS if near.has_tangents else BROAD_WIDTHS)
    narrowed = (
        width._replace(
            neighbours=min(width.neighbours, reach), crowd=min(width.crowd, max(reach // 2, 2))
        )
        for width in widths
    )
    return list(dict.fromkeys(narrowed))
