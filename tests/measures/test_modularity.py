import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from clustersift import feature_modularity
from clustersift.measures.modularity import modularities
from tests.selection import literal


def assert_matches_dense_graph(X, labels):
    expected = [literal.modularity(column, labels) for column in X.T]
    for form in (np.asarray, sparse.csr_array):
        np.testing.assert_allclose(feature_modularity(form(X), labels), expected, atol=1e-12)


@pytest.mark.parametrize("n_clusters", [1, 2, 7, 60])
def test_matches_a_dense_graph(n_clusters):
    rng = np.random.default_rng(n_clusters)
    labels = np.sort(rng.integers(n_clusters, size=120))
    smooth = rng.normal(size=(120, 3)) + labels[:, None] % 3
    mostly_zero = smooth * (rng.random((120, 3)) < 0.3)
    constant = np.tile([0.0, 1.0], (120, 1))
    X = np.hstack(
        [smooth, smooth.round(), smooth.round(1), mostly_zero, -abs(mostly_zero), constant]
    )
    assert_matches_dense_graph(X, labels)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 3)), min_size=1, max_size=25))
def test_any_tied_column_matches_a_dense_graph(rows):
    values, labels = np.array(rows).T
    assert_matches_dense_graph(np.column_stack([values, values * 0.1, values**3]), labels)


def test_matches_networkx():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=70)
    column = rng.normal(size=70) + labels
    graph = nx.MultiGraph(list(zip(*np.nonzero(literal.links(column, labels)), strict=True)))
    expected = nx.community.modularity(graph, [np.flatnonzero(labels == c) for c in range(4)])
    assert feature_modularity(column[:, None], labels)[0] == pytest.approx(expected, abs=1e-12)


def test_runs_and_batches_of_columns_are_independent():
    rng = np.random.default_rng(0)
    X, runs = rng.normal(size=(3000, 100)), rng.integers([[2], [9]], size=(2, 3000))
    alone = [feature_modularity(X[:, -3:], labels) for labels in runs]
    np.testing.assert_allclose(modularities(X, runs, 2)[:, -3:], alone, atol=1e-12)


def test_a_constant_column_in_a_sorted_file_scores_nothing():
    frame = pd.DataFrame({"ones": np.ones(100), "telling": np.repeat([0.0, 1.0], 50)})
    assert feature_modularity(frame, np.repeat(["a", "b"], 50)) == pytest.approx([0, 0.5], abs=0.01)


def test_bad_input_is_named():
    frame = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [1.0, np.nan, 2.0]})
    with pytest.raises(ValueError, match="column 'b'"):
        feature_modularity(frame, [0, 0, 1])
    with pytest.raises(ValueError, match="each of the 3 rows"):
        feature_modularity(frame[["a"]], [0, 1])
    with pytest.raises(ValueError, match="missing"):
        feature_modularity(frame[["a"]], [0, None, 1])
