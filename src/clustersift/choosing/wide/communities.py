"""The search for vectors and counts: communities of the rows' neighbour graph."""

from collections import Counter
from functools import cached_property
from itertools import count

import numpy as np

from clustersift.choosing.search import Candidate, Search
from clustersift.choosing.wide.assigner import DirectionAssigner
from clustersift.choosing.wide.counts import CountSpace
from clustersift.choosing.wide.sample import Sample
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.engine.arrays import Array, unit_rows
from clustersift.engine.sampling import uniform_rows
from clustersift.engine.threads import serial_blas
from clustersift.kernel.graph.communities import (
    CORE_RESOLUTION,
    contracted,
    cores,
    louvain,
    merged_down,
    modularity,
    neighbour_graph,
)
from clustersift.measures.neighbours import DirectionIndex, nearest_others

N_NEIGHBOURS = 10
LOWEST_RESOLUTION, STEPS_TO_DOUBLE, N_RUNS = 0.25, 4, 3
SCORED_STEPS = range(2 * STEPS_TO_DOUBLE + 1)
FIRST_STEP = 6
VERDICT_ROWS, VERDICT_NEIGHBOURS = 2500, 30
LEAST_EVIDENCE = 1.6
REASON = "Each row was linked to the rows most like it, and few links run between these clusters."


class Communities:
    """Partitions of points of length 1, on a ladder of resolutions."""

    def __init__(self, points: Array, weights: Array, seed: int, n_threads: int) -> None:
        self.points, self.seed = points, seed
        wanted = min(N_NEIGHBOURS, len(points).bit_length() - 1)
        _, self.neighbours = nearest_others(DirectionIndex(points), wanted, n_threads)
        links = np.broadcast_to(weights[:, None], self.neighbours.shape)
        self.graph = neighbour_graph(self.neighbours, links)
        self.cores = cores(self.graph, np.random.default_rng(seed), n_threads)
        self.core_graph = contracted(self.graph, self.cores)
        self.ladder: dict[int, Array] = {}

    def at(self, step: int) -> Array:
        """Give the best of a few runs. Coarse ones move whole cores, so that seeds agree."""
        if step not in self.ladder:
            resolution, rng = _resolution(step), np.random.default_rng([self.seed, step])
            coarse = resolution <= CORE_RESOLUTION
            graph = self.core_graph if coarse else self.graph
            runs = [louvain(graph, resolution, rng) for _ in range(N_RUNS)]
            best = max(runs, key=lambda labels: modularity(graph, labels, resolution))
            self.ladder[step] = best[self.cores] if coarse else best
        return self.ladder[step]

    @cached_property
    def winners(self) -> list[Array]:
        """The best of all scored partitions at each of many resolutions in their range."""
        found = [self.at(step) for step in SCORED_STEPS]
        if len(self.points) < 2:
            return found
        # Modularity is a line in the resolution, so two values give all others.
        inside, at_one = np.array([[modularity(self.graph, p, r) for p in found] for r in (0, 1)])
        resolutions = np.geomspace(LOWEST_RESOLUTION, _resolution(SCORED_STEPS[-1]), 65)
        return [found[np.argmax(inside + r * (at_one - inside))] for r in resolutions]

    def cut(self, n_clusters: int) -> Array:
        """Give so many communities, or one for each point."""
        if n_clusters >= len(self.points):
            return np.arange(len(self.points))
        fitting = [labels for labels in self.winners if labels.max() + 1 == n_clusters]
        if fitting:
            return fitting[len(fitting) // 2]
        step = next(step for step in count(FIRST_STEP) if self.at(step).max() + 1 >= n_clusters)
        return merged_down(self.graph, self.at(step), n_clusters, _resolution(step), self.points)


class CommunitySearch(Search):
    """Equal points count as one of more weight. `sample` numbers the rows that stand for them."""

    def __init__(
        self,
        space: VectorSpace | CountSpace,
        projections: Array,
        sample: Sample,
        seed: int,
        n_threads: int,
    ) -> None:
        points = unit_rows(projections)
        kept, copies = _distinct(points)
        self.space, self.seed, self.n_threads = space, seed, n_threads
        self.sample, self.projections = sample.numbers[kept], projections[kept]
        weights = np.bincount(copies, sample.weights)
        self.communities = Communities(points[kept], weights, seed, n_threads)

    def scores(self, most: int) -> dict[int, float]:
        """Score each k by the share of resolutions at which it is best."""
        counts = [int(labels.max()) + 1 for labels in self.communities.winners]
        wins, middle = Counter(counts), counts[len(counts) // 2]
        offered = {*range(2, min(most, len(self.sample)) + 1), *counts} - {1}
        # Nearness to the middle resolution's k orders those that win equally often, or never.
        return {k: (wins[k] - abs(k - middle) / (k + middle)) / len(counts) for k in sorted(offered)}

    def candidate(self, n_clusters: int) -> Candidate:
        return Candidate(self.communities.cut(n_clusters), "communities", REASON)

    def labeller(self, candidate: Candidate) -> DirectionAssigner:
        points, neighbours = self.communities.points, self.communities.neighbours
        return DirectionAssigner.of_directions(self.space, points, candidate.labels, neighbours)

    @serial_blas()
    def apart(self, candidate: Candidate) -> Array:
        """Ask that far fewer links leave a cluster than leave the parts of one Gaussian."""
        n_clusters = int(candidate.labels.max()) + 1
        if n_clusters == 1:
            return np.zeros(1, bool)
        rng = np.random.default_rng(self.seed)
        some = uniform_rows(len(self.sample), VERDICT_ROWS, rng)
        labels, real = candidate.labels[some], self.projections[some]
        twin = rng.multivariate_normal(
            np.zeros(real.shape[1]), np.atleast_2d(np.cov(real.T)), len(real), check_valid="ignore"
        )
        parts = Communities(unit_rows(twin), np.ones(len(twin)), self.seed, self.n_threads)
        twin_leaving, twin_chance = self._leaks(twin, parts.cut(n_clusters), n_clusters)
        leaving, chance = self._leaks(real, labels, n_clusters)
        usual = twin_leaving.sum(axis=0) / twin_chance.sum(axis=0)
        # A small cluster cannot keep many links to itself, so only its rows' nearest count.
        last = np.clip(np.bincount(labels, minlength=n_clusters) // 2, 1, len(usual)) - 1
        own = np.arange(n_clusters), last
        allowed = usual[last] * chance[own] / LEAST_EVIDENCE
        return leaving[own] + np.sqrt(allowed * (last + 1)) < allowed

    def _leaks(self, projections: Array, labels: Array, n_clusters: int) -> tuple[Array, Array]:
        """Count links that leave each cluster, and that would by chance, up to each rank.

        The rows keep their lengths: scaled to 1, even a long Gaussian falls into two poles.
        """
        index = DirectionIndex(projections / np.linalg.norm(projections, axis=1).max())
        _, neighbours = nearest_others(index, VERDICT_NEIGHBOURS, self.n_threads)
        leaving = np.zeros((n_clusters, neighbours.shape[1]))
        np.add.at(leaving, labels, np.cumsum(labels[neighbours] != labels[:, None], axis=1))
        sizes = np.bincount(labels, minlength=n_clusters)
        ranks = np.arange(1, neighbours.shape[1] + 1)
        return leaving, np.outer(sizes * (1 - sizes / len(labels)), ranks)


def _resolution(step: int) -> float:
    return LOWEST_RESOLUTION * 2 ** (step / STEPS_TO_DOUBLE)


def _distinct(points: Array) -> tuple[Array, Array]:
    """Give the first of each set of points that differ only by rounding, and each one's set."""
    cells = np.round(points * 2**16).astype(np.int32)
    keys = cells.view(f"V{cells.itemsize * cells.shape[1]}")[:, 0]
    _, firsts, sets = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(firsts[sets], return_inverse=True)
