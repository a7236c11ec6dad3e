import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from clustersift.kernel.swarm.fitness import Fitness
from clustersift.kernel.swarm.flight import Swarm, around, fly, on_random_rows, without_empty


@given(st.integers(1, 600), st.integers(1, 13), st.integers(1, 4))
def test_fitness_is_the_weighted_sum_of_plain_distances(n_rows, n_columns, k):
    rng = np.random.default_rng(n_rows)
    points, weights = rng.normal(size=(n_rows, n_columns)), rng.random(n_rows)
    particles = rng.normal(size=(3, k, n_columns))
    expected = [cdist(points, centres).min(axis=1) @ weights for centres in particles]
    np.testing.assert_allclose(Fitness(points, weights)(particles), expected, rtol=1e-5)


def test_threads_change_nothing():
    rng = np.random.default_rng(0)
    points, particles = rng.normal(size=(9000, 5)), rng.normal(size=(30, 5, 5))
    one, four = (Fitness(points, np.ones(9000), n)(particles) for n in (1, 4))
    np.testing.assert_array_equal(one, four)


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0], [9], [18]], 30, axis=0)


def test_the_best_fitness_never_rises_and_a_stall_ends_the_flight(points):
    def history(patience):
        rng = np.random.default_rng(0)
        starts = on_random_rows(points, 3, 20, rng)
        return fly(points, np.ones(90), starts, Swarm(200, 0.72, 0.2, patience), rng)[1]

    whole, stopped = history(None), history(5)
    assert len(stopped) < len(whole) == 201
    assert (np.diff(whole) <= 0).all()
    assert whole[-1] < whole[0]


def test_the_swarm_is_never_worse_than_its_seed(points):
    rng, seed = np.random.default_rng(0), points.reshape(3, 30, 2).mean(axis=1)
    _, history = fly(
        points, np.ones(90), around(seed, points, 5, rng), Swarm(3, 0.72, 0.2, None), rng
    )
    assert history[0] <= cdist(points, seed).min(axis=1).sum() * (1 + 1e-6)


def test_an_empty_cluster_does_no_harm(points):
    starts = np.array([[[0.0, 0], [9, 9], [1e6, 1e6]]] * 4)
    swarm = Swarm(10, 0.72, 0.2, None)
    centres, history = fly(points, np.ones(90), starts, swarm, np.random.default_rng(0))
    distances = cdist(points, without_empty(centres, points))
    assert np.bincount(distances.argmin(axis=1)).tolist() == [30, 30, 30]
    assert distances.min(axis=1).sum() < history[-1]
