"""Pick the neighbour kernel's width, and the number of clusters, without labels."""

from typing import NamedTuple

import numpy as np

from clustersift.engine.progress import tracked
from clustersift.engine.threads import in_order
from clustersift.kernel.cells import merge_into_cells
from clustersift.kernel.graph import Neighbourhoods, Width
from clustersift.kernel.landmarks import Landmarks
from clustersift.kernel.spectrum import Spectrum

WIDTHS = (
    Width(10, 1, False),
    Width(30, 8, False),
    Width(30, 1, False),
    Width(6, 2, True),
    Width(10, 3, True),
    Width(30, 8, True),
    Width(20, 1, True),
    Width(30, 1, True),
)
MERGING_WIDTH = Width(10, 2, False)
MIN_CELLS, CELLS_PER_CLUSTER = 200, 6


class Trial(NamedTuple):
    """One width at one number of clusters. `blur` is low where the clusters stand apart."""

    blur: float
    n_clusters: int
    width: Width
    spectrum: Spectrum


class Trials:
    """The spectra of all widths, which serve any number of clusters up to `most`."""

    def __init__(self, landmarks: Landmarks, masses: np.ndarray, most: int, n_threads: int):
        count = max(width.neighbours for width in WIDTHS)
        neighbourhoods = Neighbourhoods(landmarks, masses, count, n_threads)
        n_cells = max(MIN_CELLS, CELLS_PER_CLUSTER * most)
        self.cells = merge_into_cells(
            landmarks.points, neighbourhoods.links(MERGING_WIDTH), n_cells
        )
        cap = max(len(landmarks) // most, 2)
        widths = list(dict.fromkeys(w._replace(neighbours=min(w.neighbours, cap)) for w in WIDTHS))
        spectra = in_order(
            lambda width: Spectrum(neighbourhoods.links(width), self.cells, most + 1),
            widths,
            n_threads,
        )
        self.spectra = dict(
            zip(widths, tracked("Trying widths", spectra, len(widths)), strict=True)
        )

    def best(self, n_clusters: int) -> Trial:
        """Give the width at which so many clusters stand out most."""
        trials = (
            Trial(_blur(spectrum, n_clusters), n_clusters, width, spectrum)
            for width, spectrum in self.spectra.items()
        )
        return min(trials, key=lambda trial: trial.blur)


def _blur(spectrum: Spectrum, n_clusters: int) -> float:
    sizes = spectrum.group_sizes(n_clusters)
    gap = spectrum.leaks[n_clusters - 1] / spectrum.leaks[n_clusters]
    return float(gap * sizes.mean() / max(sizes.min(), 0.1))
