"""The search for words: k-means on singular vectors, and then topics."""

from functools import cached_property

import numpy as np
from scipy import sparse

from clustersift.choosing.search import Candidate, Search
from clustersift.choosing.wide.evidence import LEAST_EVIDENCE, shuffled_twin
from clustersift.choosing.wide.projection import SMALLEST
from clustersift.choosing.wide.sample import Sample
from clustersift.choosing.wide.text.topics import TopicAssigner, refined_topics, topic_totals
from clustersift.choosing.wide.text.words import WordSpace
from clustersift.engine.arrays import Array, squared_lengths, unit_rows
from clustersift.engine.sampling import uniform_rows
from clustersift.engine.threads import in_order, serial_blas
from clustersift.kmeans.lloyd import refine_from
from clustersift.kmeans.search.path import centre_path
from clustersift.measures.axes import principal_axes
from clustersift.measures.scaling import Standardised

FEWEST_AXES, MOST_AXES, SWEEPS = 32, 256, 8
PATH_ROWS = 2000
LEAST_COSINES = 1e-6  # a smaller sum is rounding
REASON = "A mixture of topics was chosen, since it suits sparse words."


class Topics:
    """Partitions of sparse rows of length 1. Each depends on k and the seed alone."""

    def __init__(self, words: sparse.csr_array, weights: Array, seed: int) -> None:
        # Unused words would only make every step longer.
        self.words = words[:, np.unique(np.r_[0, words.indices])]
        self.weights, self.seed = weights, seed
        self.embeddings: dict[int, Array] = {}

    def embedding(self, width: int) -> Array:
        """Give the rows on the leading singular vectors of the matrix, scaled by its sums."""
        count = min(max(FEWEST_AXES, 1 << int(width - 1).bit_length()), MOST_AXES)
        if count not in self.embeddings:
            by_row, by_word = self.words.sum(axis=1), self.weights @ self.words
            scaled = (self.words * _damping(by_row)[:, None] * _damping(by_word)).tocsr()
            table = Standardised(scaled.astype(np.float32), 0 * by_word, np.ones(len(by_word)))
            rng = np.random.default_rng(self.seed)
            axes, _ = principal_axes(table, count, rng, self.weights, SWEEPS)
            self.embeddings[count] = scaled @ axes if axes.size else np.zeros((len(by_row), 1))
        return unit_rows(self.embeddings[count][:, :width]).astype(np.float32)

    def rough(self, n_clusters: int) -> Array:
        """Give k-means clusters in one dimension more, since the first tells only word use."""
        points, rng = self.embedding(n_clusters + 1), np.random.default_rng([self.seed, n_clusters])
        some = uniform_rows(len(points), max(PATH_ROWS, 20 * n_clusters), rng)
        centres = centre_path(points[some], n_clusters, rng, self.weights[some])[-1]
        return np.unique(refine_from(points, centres, self.weights)[0], return_inverse=True)[1]

    def cut(self, n_clusters: int) -> Array:
        """Give so many topics, or fewer if the rows allow no more."""
        rough = self.rough(n_clusters)
        refined = refined_topics(self.words, rough, self.weights)
        # Where there are no topics, EM drifts toward one cluster of nearly all rows.
        return refined if self.modularity(refined) > self.modularity(rough) / 2 else rough

    def modularity(self, labels: Array) -> float:
        """Give the sum of the clusters' terms."""
        return float(self.excess(labels)[0].sum())

    def excess(self, labels: Array) -> tuple[Array, Array]:
        """Give each cluster's term of the modularity, and the most that it could be.

        The graph links every pair of rows by its cosine, and is never built.
        """
        sums = topic_totals(self.words, labels, self.weights)
        selves = np.bincount(labels, self.weights**2 * squared_lengths(self.words))
        degrees = sums.sum(axis=1) @ sums - selves
        whole = max(degrees.sum(), LEAST_COSINES)
        inside, shares = (squared_lengths(sums.T) - selves) / whole, degrees / whole
        return inside - shares**2, shares - shares**2


class TopicSearch(Search):
    """`sample` numbers the rows that candidates label."""

    def __init__(self, sample: Sample, seed: int, n_threads: int) -> None:
        self.space, self.sample = WordSpace.of(sample), sample.numbers
        self.words, self.n_threads = self.space.points(sample.values), n_threads
        self.topics = Topics(self.words, sample.weights, seed)

    @serial_blas()
    def scores(self, most: int) -> dict[int, float]:
        """Score each k by its modularity."""
        topics, counts = self.topics, range(2, min(most, len(self.sample)) + 1)
        topics.embedding(1)  # once, before the threads need it
        scores: dict[int, float] = {}
        for labels in in_order(topics.rough, counts, self.n_threads):
            scores.setdefault(int(labels.max()) + 1, topics.modularity(labels))
        return {k: score for k, score in scores.items() if k > 1}

    @serial_blas()
    def candidate(self, n_clusters: int) -> Candidate:
        return Candidate(self.topics.cut(n_clusters), "mixture", REASON)

    def labeller(self, candidate: Candidate) -> TopicAssigner:
        totals = topic_totals(self.words, candidate.labels, self.topics.weights)
        numbers = np.arange(totals.shape[1], dtype=np.int32)
        return TopicAssigner(self.space, totals.astype(np.float32), numbers)

    @serial_blas()
    def apart(self, candidate: Candidate) -> Array:
        """Ask that a topic's rows be far more alike than those of topics in shuffled words."""
        n_clusters = int(candidate.labels.max()) + 1
        excess, room = self.topics.excess(candidate.labels)
        twin_excess, twin_room = self._twin.excess(self._twin.rough(n_clusters))
        usual = np.abs(twin_excess).sum() / max(twin_room.sum(), LEAST_COSINES)
        return excess > np.maximum(LEAST_EVIDENCE * usual * room, LEAST_COSINES)

    @cached_property
    def _twin(self) -> Topics:
        words = shuffled_twin(self.topics.words, np.random.default_rng(self.topics.seed))
        return Topics(words, self.topics.weights, self.topics.seed)


def _damping(sums: Array) -> Array:
    """Adding the mean keeps rare words and short rows from taking an axis each."""
    return np.maximum(sums / max(sums.mean(), SMALLEST) + 1, 1) ** -0.5
