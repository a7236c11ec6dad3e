"""The search for vectors and counts: communities of the rows' neighbour graph."""

import math
from collections import Counter
from functools import cached_property
from itertools import count

import numpy as np

from clustersift.choosing.search import Candidate, Search
from clustersift.choosing.wide.assigner import DirectionAssigner
from clustersift.choosing.wide.counts import CountSpace
from clustersift.choosing.wide.evidence import few_links_cross, gaussian_twin, verdict_neighbours
from clustersift.choosing.wide.sample import Sample
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.engine.arrays import Array, is_sparse, unit_rows
from clustersift.engine.sampling import uniform_rows
from clustersift.engine.threads import serial_blas
from clustersift.kernel.graph.communities import (
    CORE_RESOLUTION,
    Graph,
    contracted,
    cores,
    louvain,
    merged_down,
    modularity,
    moved,
    neighbour_graph,
)
from clustersift.measures.neighbours import DirectionIndex, nearest_others

N_NEIGHBOURS = 10
LOWEST_RESOLUTION, STEPS_TO_DOUBLE, N_RUNS = 0.25, 4, 10
SCORED_STEPS = 8  # k is chosen among resolutions up to 1
FIRST_STEP = 6  # a given k is sought from 0.7 up, since merging finer communities beats coarse ones
LONG_PLATEAU = 0.25  # of the scored resolutions
VERDICT_ROWS, USUAL_ROWS = 2000, 300
REASON = "A graph of nearest neighbours was chosen, since in so many columns a mixture fails."


class Communities:
    """Partitions of points of length 1, on a ladder of resolutions."""

    def __init__(self, points: Array, weights: Array, seed: int, n_threads: int) -> None:
        self.points, self.seed = points, seed
        wanted = min(N_NEIGHBOURS, math.isqrt(len(points) - 1))
        _, self.neighbours = nearest_others(DirectionIndex(points), wanted, n_threads)
        links = np.broadcast_to(weights[:, None], self.neighbours.shape)
        self.graph = neighbour_graph(self.neighbours, links)
        self.cores = cores(self.graph, np.random.default_rng(seed), n_threads)
        self.core_graph = contracted(self.graph, self.cores)
        self.ladder: dict[int, Array] = {}

    def at(self, step: int) -> Array:
        """Give the best of a few runs at one step of the ladder."""
        if step not in self.ladder:
            resolution, rng = _resolution(step), np.random.default_rng([self.seed, step])
            graph, nodes = self._graph_for(resolution)
            runs = [louvain(graph, resolution, rng) for _ in range(N_RUNS)]
            self.ladder[step] = max(runs, key=lambda run: modularity(graph, run, resolution))[nodes]
        return self.ladder[step]

    @cached_property
    def winners(self) -> list[Array]:
        """The best of the scored steps' partitions, at each of many resolutions in their range."""
        if len(self.points) == 1:
            return [self.cores]
        found = [self.at(step) for step in range(SCORED_STEPS + 1)]
        # Modularity is a line in the resolution, so two values give all others.
        inside, at_one = np.array([[modularity(self.graph, p, r) for p in found] for r in (0, 1)])
        resolutions = np.geomspace(_resolution(0), _resolution(SCORED_STEPS), 8 * SCORED_STEPS + 1)
        return [found[np.argmax(inside + r * (at_one - inside))] for r in resolutions]

    def cut(self, n_clusters: int) -> Array:
        """Give so many communities, or one for each point."""
        fitting = [labels for labels in self.winners if labels.max() + 1 == n_clusters]
        # A partition that wins only at the lowest resolutions is worse than a merged one.
        if len(fitting) > LONG_PLATEAU * len(self.winners):
            return fitting[len(fitting) // 2]
        return self.merged(n_clusters)

    def merged(self, n_clusters: int) -> Array:
        """As `cut`, but always by merging finer communities, and letting their nodes settle."""
        if n_clusters >= len(self.points):
            return np.arange(len(self.points))
        step = next(step for step in count(FIRST_STEP) if self.at(step).max() + 1 >= n_clusters)
        resolution = _resolution(step)
        merged = merged_down(self.graph, self.at(step), n_clusters, resolution, self.points)
        graph, nodes = self._graph_for(resolution)
        start = merged[np.unique(nodes, return_index=True)[1]]
        settled = moved(graph, start, resolution, np.random.default_rng(self.seed))[nodes]
        return settled if settled.max() + 1 == n_clusters else merged

    def _graph_for(self, resolution: float) -> tuple[Graph, Array]:
        """Give a graph, and each point's node. Coarse runs move whole cores, so seeds agree."""
        if resolution <= CORE_RESOLUTION:
            return self.core_graph, self.cores
        return self.graph, np.arange(len(self.points))


class CommunitySearch(Search):
    """Equal points count as one of more weight. `sample` numbers the rows that stand for them."""

    def __init__(self, kind: str, sample: Sample, rng: np.random.Generator, n_threads: int) -> None:
        self.space: VectorSpace | CountSpace
        if kind == "counts":
            self.space, projections = CountSpace.of(sample, rng)
        else:
            self.space, projections = VectorSpace.of(sample)
        points = unit_rows(projections)
        kept, copies = _distinct(points)
        self.sample, self.n_threads = sample.numbers[kept], n_threads
        weights, self.seed = np.bincount(copies, sample.weights), int(rng.integers(2**62))
        self.communities = Communities(points[kept], weights, self.seed, n_threads)
        self.usual_rows = sample.values[uniform_rows(len(points), USUAL_ROWS, rng)]

        self.judged = uniform_rows(len(kept), VERDICT_ROWS, rng)
        self.projections, size = projections[kept[self.judged]], len(self.judged)
        if is_sparse(sample.values):  # whose mixtures would fill up
            self.twin = gaussian_twin(projections, size, rng)
        else:  # scaling to length 1 bends the rows, so it must bend the twin too
            self.twin = self.space.projections(gaussian_twin(sample.values, size, rng))

    def scores(self, most: int) -> dict[int, float]:
        """Score each k by the share of resolutions at which it is best."""
        counts = [int(labels.max()) + 1 for labels in self.communities.winners]
        wins, middle = Counter(counts), counts[len(counts) // 2]
        offered = {*range(2, min(most, len(self.sample)) + 1), *counts} - {1}
        # Nearness to the middle resolution's k orders those that win equally often, or never.
        return {
            k: (wins[k] - abs(k - middle) / (k + middle)) / len(counts) for k in sorted(offered)
        }

    def candidate(self, n_clusters: int) -> Candidate:
        return Candidate(self.communities.cut(n_clusters), "kernel", REASON)

    @serial_blas()
    def labeller(self, candidate: Candidate) -> DirectionAssigner:
        points, neighbours = self.communities.points, self.communities.neighbours
        return DirectionAssigner.of_directions(
            self.space, points, candidate.labels, neighbours, self.usual_rows
        )

    @serial_blas()
    def apart(self, candidate: Candidate) -> Array:
        """Hold each cluster against as many communities of one Gaussian."""
        n_clusters = int(candidate.labels.max()) + 1
        if n_clusters == 1:
            return np.zeros(1, bool)
        neighbours, twin_neighbours, twin = self._evidence
        labels = candidate.labels[self.judged]
        return few_links_cross(
            neighbours, labels, twin_neighbours, twin.merged(n_clusters), n_clusters
        )

    @cached_property
    def _evidence(self) -> tuple[Array, Array, Communities]:
        return (
            verdict_neighbours(self.projections, self.n_threads),
            verdict_neighbours(self.twin, self.n_threads),
            Communities(unit_rows(self.twin), np.ones(len(self.twin)), self.seed, self.n_threads),
        )


def _resolution(step: int) -> float:
    return LOWEST_RESOLUTION * 2 ** (step / STEPS_TO_DOUBLE)


def _distinct(points: Array) -> tuple[Array, Array]:
    """Give the first of each set of points that differ only by rounding, and each one's set."""
    cells = np.round(points * 2**16).astype(np.int32)
    keys = cells.view(f"V{cells.itemsize * cells.shape[1]}")[:, 0]
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(firsts[sets], return_inverse=True)
