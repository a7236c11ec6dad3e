"""The compiled passes beside plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from clustersift.kmeans.assigner import Assigner
from clustersift.kmeans.lloyd import refine, to_means
from clustersift.kmeans.partition import Partition, Points
from clustersift.measures.scaling import Space

SEEDS = st.integers(0, 1000)
LAYOUTS = st.sampled_from([np.asarray, sparse.csr_array])


@given(SEEDS, st.sampled_from([1, 5, 12, 13, 41]), st.integers(1, 23), st.booleans(), LAYOUTS)
def test_labels_and_distances_of_new_rows(seed, n_columns, k, has_metric, layout):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(k, 600), n_columns)) * 3 + 1e4
    space = Space(np.full(n_columns, 1e4), rng.uniform(0.1, 1, n_columns), unit=2.0)
    points = (X - space.origin) * space.scale
    metric = rng.uniform(0.1, 2, (k, n_columns)) if has_metric else None
    model = Assigner(space, points[:k], metric, rng.permutation(k).astype(np.int32))
    costs = ((points[:, None] - points[:k]) ** 2 * (metric if has_metric else 1)).sum(axis=2)
    found = np.take_along_axis(costs, model.places(layout(X))[:, None], axis=1)[:, 0]
    np.testing.assert_allclose(found, costs.min(axis=1), atol=1e-5)
    expected = model.in_public_order(2 * np.sqrt(costs).T).T
    np.testing.assert_allclose(model.block_distances(layout(X)), expected, atol=1e-9)


@given(SEEDS, st.integers(1, 20), LAYOUTS)
def test_halves_are_the_means_of_their_rows_and_gain_what_they_say(seed, n_columns, layout):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(200, n_columns)), rng.uniform(0.1, 2, 200)
    partition = Partition(Points(layout(X), weights), X[:6])
    refine(partition, to_means(0), 2)
    costs = partition.costs()
    halves = partition.halves(costs)
    homes = np.flatnonzero(halves.gains)[::2]
    grown = partition.with_halves(halves, homes)
    assert weights @ (costs - grown.costs()) == pytest.approx(halves.gains[homes].sum())
    assert grown.move_centres() == pytest.approx(0, abs=1e-12)


@given(SEEDS, st.sampled_from([2, 20]))
def test_a_row_takes_the_best_of_its_centres_neighbours(seed, n_columns):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(5000, n_columns)), rng.integers(140, size=5000)
    partition = Partition(Points(X), X[:140], near=True)
    partition.impose(labels)
    partition.assign()
    choices = cdist(X[:140], X[:140]).argsort(axis=1)[labels, :48]
    best = np.take_along_axis(cdist(X, X[:140]), choices, axis=1).argmin(axis=1)
    np.testing.assert_array_equal(partition.labels, choices[np.arange(5000), best])
    sums = np.eye(140)[partition.labels].T @ X
    np.testing.assert_allclose(partition.sums.sum(axis=0), sums, atol=1e-9)


@given(SEEDS, LAYOUTS)
def test_bounds_outlive_adding_and_removing_centres(seed, layout):
    X = np.random.default_rng(seed).normal(size=(400, 3))
    partition = Partition(Points(layout(X)), X[:6])
    partition.assign()
    for changed in (
        partition.with_centres(X[6:9], partition.costs()),
        partition.without_centres(np.array([1, 4])),
    ):
        changed.assign()
        np.testing.assert_array_equal(changed.labels, cdist(X, changed.centres).argmin(axis=1))
