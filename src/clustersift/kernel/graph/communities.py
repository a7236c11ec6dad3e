"""Communities of high modularity, by the Louvain method.

A graph is a symmetric CSR matrix of link weights. Its diagonal holds the links inside a node.
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse

from clustersift.engine.arrays import Array, label_means, squared_lengths
from clustersift.engine.compiling import compiled
from clustersift.engine.threads import in_order

Graph: TypeAlias = sparse.csr_array

CORE_RUNS, CORE_RESOLUTION = 8, 2.0
LEAST_GAIN = 1e-9  # of a node's degree, so that rounding cannot move it back and forth


def neighbour_graph(neighbours: Array, weights: Array) -> Graph:
    """Link each point to its neighbours, with the weight given for that link."""
    n_points, count = neighbours.shape
    starts = np.arange(n_points + 1) * count
    links = Graph((weights.flatten(), neighbours.flatten(), starts), (n_points, n_points))
    return links + links.T


def contracted(graph: Graph, labels: Array) -> Graph:
    """Give the graph whose nodes are the communities, which are numbered without gaps."""
    members = np.argsort(labels, kind="stable")
    size = int(labels.max()) + 1
    weights, ends = np.zeros(graph.nnz), np.zeros(graph.nnz, np.int32)
    starts = np.zeros(size + 1, np.int32)
    _contract(*_arrays(graph), labels.astype(np.intp), members, weights, ends, starts)
    return Graph((weights[: starts[-1]], ends[: starts[-1]], starts), (size, size))


def modularity(graph: Graph, labels: Array, resolution: float) -> float:
    """Give the share of links inside communities, less `resolution` times that due to chance."""
    inside = graph.data[np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices]].sum()
    degrees = np.bincount(labels, graph.sum(axis=1))
    return float((inside - resolution * (degrees @ degrees) / degrees.sum()) / degrees.sum())


def louvain(graph: Graph, resolution: float, rng: np.random.Generator) -> Array:
    """Move nodes to better communities, contract those, and repeat until none moves."""
    size = graph.shape[0]
    labels = moved(graph, np.arange(size), resolution, rng)
    if labels.max() + 1 == size:
        return labels
    merged = louvain(contracted(graph, labels), resolution, rng)[labels]
    # A node that suited its small community may not suit the large one that this has joined.
    return moved(graph, merged, resolution, rng)


def moved(graph: Graph, labels: Array, resolution: float, rng: np.random.Generator) -> Array:
    """Move single nodes between communities while that raises the modularity."""
    labels = labels.astype(np.intp)
    _move_nodes(*_arrays(graph), labels, rng.permutation(len(labels)), float(resolution))
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def cores(graph: Graph, rng: np.random.Generator, n_threads: int = 1) -> Array:
    """Label the sets of nodes that several fine runs all keep together."""
    labels = np.zeros(graph.shape[0], np.intp)
    seeds = rng.integers(2**62, size=CORE_RUNS).tolist()
    for run in in_order(
        lambda seed: louvain(graph, CORE_RESOLUTION, np.random.default_rng(seed)), seeds, n_threads
    ):
        labels = np.unique(labels * len(run) + run, return_inverse=True)[1]
    return labels


def merged_down(graph: Graph, labels: Array, count: int, resolution: float, points: Array) -> Array:
    """Join communities two at a time, each time at the least loss, until `count` are left.

    Where the pair has no links, the smaller one joins that with the nearest mean of `points`.
    """
    graph = contracted(graph, labels)
    while graph.shape[0] > count:
        degrees, links = graph.sum(axis=1), sparse.triu(graph, 1)
        chance = resolution * degrees / degrees.sum()
        gains = links.data - chance[links.row] * degrees[links.col]
        gone, kept = np.argsort(degrees, kind="stable")[:2]
        if gains.max(initial=-np.inf) > -chance[gone] * degrees[kept]:
            gone, kept = links.row[gains.argmax()], links.col[gains.argmax()]
        else:
            means = label_means(points, labels)
            gaps = squared_lengths(means - means[gone])
            gaps[gone] = np.inf
            kept = gaps.argmin()
        joined = np.arange(len(degrees))
        joined[gone] = kept
        joined -= joined > gone
        graph, labels = contracted(graph, joined), joined[labels]
    return labels


def _arrays(graph: Graph) -> tuple[Array, Array, Array]:
    return (
        graph.data.astype(np.float64, copy=False),
        graph.indices.astype(np.int32, copy=False),
        graph.indptr.astype(np.int32, copy=False),
    )


@compiled
def _move_nodes(
    weights: Array, ends: Array, starts: Array, labels: Array, queue: Array, resolution: float
) -> None:
    """Visit the nodes in `queue`, a ring to which a moved node's neighbours are added again."""
    size, whole = len(labels), 0.0
    degrees, totals, links = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(size):
        for at in range(starts[i], starts[i + 1]):
            degrees[i] += weights[at]
        totals[labels[i]] += degrees[i]
        whole += degrees[i]
    met, is_idle = np.zeros(len(ends) + 1, np.intp), np.zeros(size, np.intp)
    head, tail = 0, size
    while head < tail:
        i = queue[head % size]
        head += 1
        is_idle[i], own, n_met = 1, labels[i], 0
        for at in range(starts[i], starts[i + 1]):
            if ends[at] != i:
                other = labels[ends[at]]
                met[n_met] = other
                n_met += links[other] == 0
                links[other] += weights[at]
        totals[own] -= degrees[i]
        chance = resolution * degrees[i] / whole
        best, most = own, links[own] - chance * totals[own] + LEAST_GAIN * degrees[i]
        for place in range(n_met):
            other = met[place]
            gain, links[other] = links[other] - chance * totals[other], 0.0
            if gain > most and other != own:
                best, most = other, gain
        totals[best] += degrees[i]
        if best != own:
            labels[i] = best
            for at in range(starts[i], starts[i + 1]):
                j = ends[at]
                if is_idle[j] and labels[j] != best:
                    queue[tail % size], is_idle[j] = j, 0
                    tail += 1


@compiled
def _contract(
    weights: Array,
    ends: Array,
    starts: Array,
    labels: Array,
    members: Array,
    new_weights: Array,
    new_ends: Array,
    new_starts: Array,
) -> None:
    filled_to, n_links = np.zeros(len(new_starts), np.intp), 0  # just past each end's last link
    for i in members:
        own = labels[i]
        for at in range(starts[i], starts[i + 1]):
            other = labels[ends[at]]
            if filled_to[other] <= new_starts[own]:
                new_ends[n_links] = other
                n_links += 1
                filled_to[other] = n_links
            new_weights[filled_to[other] - 1] += weights[at]
        new_starts[own + 1] = n_links
