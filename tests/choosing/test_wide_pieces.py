"""The fast pieces of the wide searches, beside slow ones and other libraries."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import poisson
from sklearn.datasets import load_digits

from clustersift.choosing.wide.counts import CountSpace, _expected_logarithms
from clustersift.choosing.wide.evidence import gaussian_twin
from clustersift.choosing.wide.recognising import recognise
from clustersift.choosing.wide.sample import draw_sample
from clustersift.choosing.wide.text.search import Topics
from clustersift.choosing.wide.vectors import VectorSpace
from clustersift.engine.arrays import unit_rows
from clustersift.engine.inputs import as_rows
from clustersift.kernel.graph import communities
from clustersift.measures.neighbours import DirectionIndex
from tests.choosing.wide_samples import cells, documents, embeddings, tf_idf


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def graph(rng):
    points = unit_rows(rng.normal(size=(400, 4)))
    neighbours = cdist(points, points).argsort(axis=1)[:, 1:8]
    return communities.neighbour_graph(neighbours, rng.uniform(0.5, 2, neighbours.shape))


def _their_modularity(graph, labels, resolution=1):
    sets = [set(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    return nx.community.modularity(nx.from_scipy_sparse_array(graph), sets, resolution=resolution)


@pytest.mark.parametrize("resolution", [0.3, 1, 4])
def test_louvain_is_as_good_as_that_of_networkx(graph, rng, resolution):
    labels = communities.louvain(graph, resolution, rng)
    ours = communities.modularity(graph, labels, resolution)
    assert ours == pytest.approx(_their_modularity(graph, labels, resolution))
    theirs = nx.from_scipy_sparse_array(graph)
    found = nx.community.louvain_communities(theirs, resolution=resolution, seed=0)
    assert ours > nx.community.modularity(theirs, found, resolution=resolution) - 0.01


def test_contracting_sums_the_links(graph, rng):
    labels = rng.integers(9, size=400)
    members = np.eye(9)[labels]
    assert np.allclose(communities.contracted(graph, labels).toarray(), members.T @ graph @ members)


def test_merging_takes_the_pair_of_least_loss(graph, rng):
    labels = communities.louvain(graph, 1, rng)
    count = labels.max() + 1
    merged = communities.merged_down(graph, labels, count - 1, 1, np.zeros((400, 1)))
    pairs = [np.where(labels == a, b, labels) for a in range(count) for b in range(a)]
    best = max(_their_modularity(graph, joined) for joined in pairs)
    assert _their_modularity(graph, merged) == pytest.approx(best)


@pytest.mark.parametrize("count", [1, 12])
def test_the_float32_search_finds_the_nearest(rng, count):
    points, rows = rng.uniform(-0.2, 0.2, (2100, 20)), rng.uniform(-0.2, 0.2, (300, 20))
    distances, found = DirectionIndex(points).nearest(rows, count)
    exact = cdist(rows, points)
    assert np.allclose(distances, np.sort(exact, axis=1)[:, :count], atol=1e-5)
    assert np.allclose(distances, np.take_along_axis(exact, found, axis=1), atol=1e-5)


def test_expected_logarithms_are_those_of_poisson_counts():
    profile, totals, counts = (
        np.geomspace(1e-7, 0.3, 30),
        np.array([50, 700, 9000]),
        np.arange(4000),
    )
    exact = [
        poisson.pmf(counts, total * profile[:, None]) @ np.log1p(counts * 700 / total)
        for total in totals
    ]
    assert np.allclose(_expected_logarithms(profile, totals, 700), exact, rtol=5e-3)


@pytest.mark.parametrize(("space", "make"), [(VectorSpace, embeddings), (CountSpace, cells)])
def test_a_frozen_space_gives_what_its_fit_saw(rng, space, make):
    X, _ = make()
    sample = draw_sample(as_rows(X), None, rng, space is CountSpace)
    fitted, seen = space.of(sample, rng) if space is CountSpace else space.of(sample)
    for block in (X, sparse.csr_array(X)):
        assert np.allclose(fitted.projections(block), seen, atol=1e-4)


def test_the_twin_keeps_the_moments_and_loses_the_gap(rng):
    rows = rng.normal(size=(2000, 2)) + np.outer(rng.integers(2, size=2000), [20, 5])
    twin = gaussian_twin(rows, 20_000, rng)
    assert np.allclose(twin.mean(axis=0), rows.mean(axis=0), atol=0.3)
    assert np.allclose(np.cov(twin.T), np.cov(rows.T), rtol=0.05)
    assert np.mean(np.abs(twin[:, 0] - 10) < 10) == pytest.approx(0.68, abs=0.03)


def test_the_modularity_of_words_is_that_of_the_graph_of_cosines():
    counts, groups = documents(60)
    words = tf_idf(counts)
    cosines = sparse.csr_array((words @ words.T).toarray() * (1 - np.eye(60)))
    excess, _ = Topics(words, np.ones(60), 0).excess(groups)
    assert excess.sum() == pytest.approx(_their_modularity(cosines, groups))


def _per_ten_thousand(counts):
    return 1e4 * counts / counts.sum(axis=1, keepdims=True)


KINDS = {
    "embeddings": ("vectors", lambda rng: embeddings()[0] / 20),
    "rounded embeddings": ("vectors", lambda rng: np.round(20 * embeddings()[0])),
    "pixels": ("vectors", lambda rng: load_digits().data),
    "logged counts": ("vectors", lambda rng: np.log1p(_per_ten_thousand(cells()[0]))),
    "genes": ("counts", lambda rng: cells()[0]),
    "scaled genes": ("counts", lambda rng: _per_ten_thousand(cells()[0])),
    "equal rates": ("counts", lambda rng: rng.poisson(rng.uniform(3, 24, (300, 1)), (300, 200))),
    "word counts": ("words", lambda rng: documents()[0]),
    "words present": ("words", lambda rng: np.sign(documents()[0])),
    "tf-idf": ("words", lambda rng: tf_idf(documents()[0]).toarray()),
    "a few related columns among decoys": (
        "table",
        lambda rng: np.c_[load_digits().data[:, 20:40], rng.normal(5, 4, (1797, 80))],
    ),
    "independent columns": ("table", lambda rng: rng.random((300, 90))),
    "narrow": ("table", lambda rng: embeddings()[0][:, :40]),
    "many units": ("table", lambda rng: rng.random((300, 90)) * np.geomspace(1, 1e4, 90)),
    "z-scores": ("table", lambda rng: rng.normal(size=(900, 90))),
    "ratings": ("table", lambda rng: rng.integers(1, 6, (300, 90))),
    "indicators": ("table", lambda rng: rng.random((300, 200)) < 0.05),
    "indicators and an income": (
        "table",
        lambda rng: np.c_[rng.random((300, 200)) < 0.05, rng.integers(10**5, size=300)],
    ),
    "constant": ("table", lambda rng: np.full((300, 90), 0.1)),
    "zeros": ("table", lambda rng: np.zeros((300, 90))),
    "one row": ("table", lambda rng: rng.random((1, 90))),
}


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", KINDS)
def test_kinds_are_recognised(rng, name, store):
    kind, make = KINDS[name]
    assert recognise(store(make(rng).astype(float))) == kind
