"""The neighbour graph of a sample: a source of partitions, and a measure of any partition."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from clustersift.engine.arrays import Array, label_means
from clustersift.kernel.graph.choosing import FEW_CLUSTERS
from clustersift.kernel.graph.links import Neighbourhoods
from clustersift.kernel.graph.tuning import WidthTrial, WidthTrials
from clustersift.kernel.landmarks import Landmarks
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path
from clustersift.measures.scaling import single
from clustersift.mixture.search import MixtureSample
from clustersift.mixture.space import Warp

NUMBER_RANGE = 2.5  # gives a bell-shaped number the deviation of an even yes/no column
MANY_INDICATORS, MOST_AXES = 200, 20
MOST_COORDINATES, SAME_UNIT_RATIO = 3, 10


class Cut(NamedTuple):
    """A partition by the graph's eigenvectors. A clear eigengap gives a `gap_ratio` near 0."""

    labels: Array
    gap_ratio: float
    graph: "RowGraph"


class RowGraph:
    """Links each of `points` to its nearest others. `warp` gives their numbers for any row."""

    def __init__(self, points: Array, weights: Array, warp: Warp, n_threads: int) -> None:
        self.warp, self.n_threads = warp, n_threads
        self.landmarks, self.places = Landmarks.of(points).distinct()
        self.copies, self.masses = np.bincount(self.places), np.bincount(self.places, weights)

    @cached_property
    def near(self) -> Neighbourhoods:
        """Each distinct point's nearest others."""
        return Neighbourhoods(self.landmarks, self.masses, self.n_threads)

    def modularity(self, labels: Array, resolution: float = 1) -> float:
        """Give the modularity of the rows' labels."""
        own = np.zeros(len(self.masses), np.intp)
        own[self.places] = labels
        return self.near.modularity(own, resolution)

    def cut(self, n_clusters: int, seed: int) -> Cut:
        """Cut the graph with the kernel width that suits this k best."""
        trials = WidthTrials(self.near, self.copies, n_clusters, n_clusters, self.n_threads)
        ratio, _, spectrum = trials.best(n_clusters)
        places, cells = spectrum.embedding(n_clusters), spectrum.cells
        means, sizes = single(label_means(places, cells)), np.bincount(cells, self.masses)
        centres = centre_path(means, n_clusters, np.random.default_rng(seed), sizes)[-1]
        return Cut(
            refine_from(single(places), centres, self.masses, 3)[0][self.places], ratio, self
        )

    def rough_cuts(self, most: int) -> dict[int, WidthTrial]:
        """Give the best width at each k from 2 to `most`, all from one spectrum for each width."""
        trials = WidthTrials(self.near, self.copies, FEW_CLUSTERS, most, self.n_threads)
        return {k: trials.best(k) for k in range(2, most + 1)}


def graphs_of(sample: MixtureSample, n_threads: int) -> list[RowGraph]:
    """Give the graph of the columns by their ranges, and of a few coordinates as they are."""
    space, _, numbers, indicators, relevance = sample.screened
    warp, factors = space.numbers, np.sqrt(relevance)
    factors[: warp.width] *= NUMBER_RANGE / np.maximum(np.ptp(numbers, axis=0), 1)
    points = np.c_[numbers, indicators] * factors if factors.size else sample.table
    if indicators.shape[1] > MANY_INDICATORS:
        # Among so many, chance agreements decide who is nearest.
        points = sample.components[:, :MOST_AXES]
    graphs = [RowGraph(points, sample.weights, warp.times(factors[: warp.width]), n_threads)]
    if 1 < warp.width <= MOST_COORDINATES and not indicators.size:
        cells = sample.block[:, warp.columns]
        ranges = np.fmax.reduce(cells) - np.fmin.reduce(cells)
        if ranges.max() < SAME_UNIT_RATIO * ranges.min():
            ones = np.ones(warp.width)
            linear = {"reach": 1e6 * ranges.max() * ones, "scale": 1e6 * ones, "offset": 0 * ones}
            warp = replace(warp, **linear, low=-2 * ones, high=2 * ones)
            graphs.append(RowGraph(warp.points(sample.block), sample.weights, warp, n_threads))
    return graphs
