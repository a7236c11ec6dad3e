"""The default's compiled parts, against literal versions and SciPy."""

import numpy as np
import pytest
from scipy import linalg, sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_moons

from clustersift.kernel.graph.coarsening import bridges, merge_into_cells
from clustersift.kernel.graph.inverted_lists import InvertedLists
from clustersift.kernel.graph.links import Neighbourhoods, Width
from clustersift.kernel.graph.spectrum import Spectrum
from clustersift.kernel.landmarks import Landmarks


def neighbourhoods(X):
    return Neighbourhoods(Landmarks.of(X), np.ones(len(X)), n_threads=1)


def as_matrix(links):
    size = len(links.starts) - 1
    return sparse.csr_array(tuple(links), (size, size)).toarray()


@pytest.mark.parametrize(
    ("n_columns", "store"), [(3, np.array), (20, np.array), (20, sparse.csr_array)]
)
@pytest.mark.parametrize("count", [4, 12])
def test_every_search_finds_the_nearest_rows(n_columns, store, count):
    X = np.random.default_rng(0).normal(size=(200, n_columns))
    landmarks = Landmarks.of(store(X[:150]))
    distances, found = landmarks.index.nearest(landmarks.measure(X), count)
    expected = cdist(X, X[:150])
    np.testing.assert_array_equal(found, expected.argsort(axis=1)[:, :count])
    np.testing.assert_allclose(distances * landmarks.unit, np.sort(expected, axis=1)[:, :count])


def test_inverted_lists_find_each_landmark_and_most_neighbours():
    X, _ = make_blobs(1500, 12, centers=15, random_state=0)
    landmarks = Landmarks.of(X[:1000])
    distances, found = InvertedLists(landmarks.points).nearest(landmarks.measure(X), 4)
    np.testing.assert_array_equal(found[:1000, 0], np.arange(1000))
    assert not distances[:1000, 0].any()
    assert np.mean(found == landmarks.index.nearest(landmarks.measure(X), 4)[1]) > 0.95


def test_links_follow_the_formula():
    X = np.random.default_rng(0).normal(size=(80, 2))
    distances = cdist(X, X)
    ranked = np.sort(distances, axis=1)
    scales, spacing = ranked[:, 5], ranked[:, 20]
    damping = np.minimum(np.median(spacing) / spacing, 1) ** 4
    expected = np.exp(-2 * distances**2 / np.outer(scales, scales))
    expected *= (
        np.minimum.outer(damping, damping) * (distances > 0) * (distances <= ranked[:, [10]])
    )
    links = neighbourhoods(X).links(Width(10, 2, crowd=20, damping=4))
    np.testing.assert_allclose(as_matrix(links), expected, rtol=1e-4)


def test_alignment_weakens_only_links_across_a_curve():
    along = np.arange(40.0)
    near = neighbourhoods(np.c_[np.tile(along, 2), np.repeat([0, 7], 40)])
    plain, aligned = (as_matrix(near.links(Width(30, 1, alignment=a))) for a in (0, 5))
    np.testing.assert_allclose(aligned[:40, :40], plain[:40, :40], rtol=1e-5)
    assert aligned[20, 60] == pytest.approx(plain[20, 60] * np.exp(-10), rel=1e-4)
    assert plain[20, 60] > 0.1


def test_cells_keep_every_link_and_never_span_a_gap():
    X, y = make_moons(900, noise=0.04, random_state=0)
    links = neighbourhoods(X).links(Width(10, 1))
    matrix = as_matrix(links)
    cells, between = merge_into_cells(links, (matrix + matrix.T).sum(axis=1), 40)
    members = np.eye(cells.max() + 1)[cells]
    np.testing.assert_allclose(as_matrix(between), members.T @ matrix @ members)
    assert 25 <= members.shape[1] <= 44
    assert len(set(zip(cells, y, strict=True))) == members.shape[1]


def test_bridges_are_a_minimum_spanning_tree():
    middles = np.random.default_rng(0).normal(size=(50, 3))
    first, second, _ = bridges(middles, np.zeros((50, 50), bool))
    length = np.linalg.norm(middles[first] - middles[second], axis=1).sum()
    assert length == pytest.approx(minimum_spanning_tree(cdist(middles, middles)).sum())


@pytest.mark.parametrize(("n_cells", "least_cosine"), [(400, 0.9999), (100, 0.95)])
def test_eigenvectors_span_those_of_the_whole_graph(n_cells, least_cosine):
    X, _ = make_blobs(400, centers=[(0, 0), (4, 0), (2, 3.5)], random_state=0)
    links = neighbourhoods(X).links(Width(20, 1))
    kernel = as_matrix(links) + as_matrix(links).T
    _, exact = linalg.eigh(kernel, np.diag(kernel.sum(axis=1)), subset_by_index=(397, 399))
    spectrum = Spectrum(links, X, 3, n_cells)
    angles = linalg.subspace_angles(spectrum.vectors[spectrum.cells], exact)
    assert np.cos(angles).min() > least_cosine
