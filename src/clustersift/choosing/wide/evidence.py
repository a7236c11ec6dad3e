"""Whether clusters stand apart: they are held against a twin of the rows that has no groups."""

import numpy as np
from scipy import sparse

from clustersift.choosing.wide.projection import SMALLEST
from clustersift.engine.arrays import Array, Block, squared_lengths, unit_rows
from clustersift.measures.neighbours import DirectionIndex, nearest_others
from clustersift.measures.scaling import directions

LEAST_EVIDENCE = 1.6  # times what the twin's clusters show
MIXED_ROWS = 32
N_NEIGHBOURS = 30  # more than a graph is cut by, so that no chance gap passes for a border


def gaussian_twin(rows: Block, size: int, rng: np.random.Generator) -> Block:
    """Give all but Gaussian rows with the same mean and covariance. Sparse ones stay sparse.

    Each mixes random rows, by factors whose sum and whose sum of squares are both 1.
    """
    factors = rng.standard_normal((size, MIXED_ROWS))
    factors = unit_rows(factors - factors.mean(axis=1, keepdims=True))
    factors = factors * np.sqrt(1 - 1 / MIXED_ROWS) + 1 / MIXED_ROWS
    picks = rng.integers(rows.shape[0], size=factors.size)
    starts = np.arange(size + 1) * MIXED_ROWS
    return sparse.csr_array((factors.ravel(), picks, starts), (size, rows.shape[0])) @ rows


def shuffled_twin(words: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Deal the same words, with their weights, to rows of the same lengths."""
    order = rng.permutation(words.nnz)
    dealt = words.data[order], words.indices[order], words.indptr.copy()
    shuffled = sparse.csr_array(dealt, words.shape)
    shuffled.sum_duplicates()
    return directions(shuffled)


def verdict_neighbours(projections: Array, n_threads: int) -> Array:
    """Find neighbours with each row at the square root of its length.

    At length 1, even a long Gaussian falls into two poles. At full length, the rows nearest the
    origin draw links from every cluster.
    """
    lengths = np.sqrt(squared_lengths(projections))
    points = unit_rows(projections) * np.sqrt(lengths / lengths.max(initial=SMALLEST))[:, None]
    return nearest_others(DirectionIndex(points), N_NEIGHBOURS, n_threads)[1]


def few_links_cross(
    neighbours: Array, labels: Array, twin_neighbours: Array, twin_labels: Array, n_clusters: int
) -> Array:
    """Tell which clusters' borders are crossed by far fewer links than the twin's are."""
    twin_crossing, twin_chance = _crossings(twin_neighbours, twin_labels, n_clusters)
    usual = twin_crossing.sum(axis=0) / np.maximum(twin_chance.sum(axis=0), SMALLEST)
    crossing, chance = _crossings(neighbours, labels, n_clusters)
    # A small cluster cannot keep many links to itself, so only its rows' nearest count.
    n_links = np.clip(np.bincount(labels, minlength=n_clusters) // 2, 1, len(usual))
    own = np.arange(n_clusters), n_links - 1
    allowed = usual[n_links - 1] * chance[own] / LEAST_EVIDENCE
    # A row's links tend to cross together, which widens the count's deviation.
    return crossing[own] + np.sqrt(allowed * n_links / 2) < allowed


def _crossings(neighbours: Array, labels: Array, n_clusters: int) -> tuple[Array, Array]:
    """Count links over each cluster's border, up to each rank, and those of random labels."""
    ranks = np.arange(neighbours.shape[1])
    rows, crossed = np.nonzero(labels[neighbours] != labels[:, None])
    crossing = np.zeros((n_clusters, len(ranks)))
    for ends in (rows, neighbours[rows, crossed]):
        np.add.at(crossing, (labels[ends], crossed), 0.5)
    sizes = np.bincount(labels, minlength=n_clusters)
    return crossing.cumsum(axis=1), np.outer(sizes * (1 - sizes / len(labels)), ranks + 1)
