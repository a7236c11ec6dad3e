"""A shortcut to a row's nearest landmarks where there are too many columns for a tree.

The landmarks are cut into inverted lists by k-means, and a row is compared only with the few lists
nearest to it. It may miss a true neighbour, but a landmark always finds itself.
"""

import numpy as np

from clustersift.engine.arrays import Array, Block, dense, even_spans, is_sparse
from clustersift.kmeans.lloyd import refine_from
from clustersift.measures.neighbours import NeighbourIndex, least_of
from clustersift.measures.scaling import single

N_LISTS, N_PROBED = 40, 5
LLOYD_STEPS = 4
SPAN_ROWS, SPAN_CELLS = 4096, 2**20


class InvertedLists:
    """Stands in for a `NeighbourIndex`."""

    def __init__(self, points: Block) -> None:
        rough = single(points)
        seeds = dense(rough[np.linspace(0, points.shape[0] - 1, N_LISTS, dtype=int)])
        centres = refine_from(rough, seeds, max_iter=LLOYD_STEPS)[1].astype(np.float64)
        homes = NeighbourIndex(centres).squares(points).argmin(axis=1)
        self.centres = NeighbourIndex(centres[np.unique(homes)])
        self.members = [np.flatnonzero(homes == home) for home in np.unique(homes)]
        self.parts = [NeighbourIndex(points[members]) for members in self.members]
        self.span_rows = SPAN_ROWS
        if not is_sparse(points):
            self.span_rows = min(SPAN_ROWS, max(SPAN_CELLS // points.shape[1], 64))

    def spans(self, n_rows: int) -> list[slice]:
        """Cut rows into runs that are long enough to be worth a visit to each list."""
        return even_spans(n_rows, self.span_rows)

    def nearest(self, measured: Block, count: int) -> tuple[Array, Array]:
        """Give the distances to `count` near landmarks of each row, ascending, and which."""
        _, visits = least_of(self.centres.squares(measured), N_PROBED)
        squares = np.full((*visits.shape, count), np.inf)
        found = np.zeros(squares.shape, np.intp)
        for number, (part, members) in enumerate(zip(self.parts, self.members, strict=True)):
            rows, turns = np.nonzero(visits == number)
            if len(rows):
                least, which = least_of(part.squares(measured[rows]), count)
                squares[rows, turns, : which.shape[1]] = least
                found[rows, turns, : which.shape[1]] = members[which]
        least, which = least_of(squares.reshape(len(visits), -1), count)
        return np.sqrt(least), np.take_along_axis(found.reshape(len(visits), -1), which, axis=1)
