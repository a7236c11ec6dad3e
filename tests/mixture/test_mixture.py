import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import trapezoid
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.mixture import GaussianMixture

from clustersift import GlobalMixture, InputError
from clustersift.mixture.model import Cells, Mixture, Prior
from tests.mixture import literal


def mixed_frame(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    answers = np.where(rng.random(n_rows) < 0.9, group, rng.integers(3, size=n_rows))
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)) + 6 * np.eye(3)[group], columns=list("abc"))
    frame["plan"] = np.array(["basic", "plus", "gold"])[answers]
    return frame.mask(rng.random(frame.shape) < 0.05), group


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 3), st.integers(1, 4), st.sampled_from([0, 0.2, 0.7]))
def test_a_step_is_the_literal_one(seed, n_clusters, width, gap_share):
    rng = np.random.default_rng(seed)
    numbers = np.where(rng.random((20, width)) < gap_share, np.nan, rng.normal(size=(20, width)))
    codes = np.c_[rng.integers(3, size=20), rng.integers(3, 5, size=20)]
    codes[rng.random(codes.shape) < gap_share] = -1
    roots = rng.normal(size=(n_clusters, width, width))
    mixture = Mixture(
        rng.dirichlet(np.full(n_clusters, 5)),
        rng.normal(size=(n_clusters, width)),
        roots @ roots.transpose(0, 2, 1) + np.eye(width),
        np.vstack([rng.dirichlet(np.ones(size), n_clusters).T for size in (3, 2)]),
    )
    prior = Prior(3, rng.random(width), rng.random(5), np.array([0, 0, 0, 1, 1]))
    weights = rng.random(20) + 0.1
    totals = mixture.totals(Cells(numbers, codes), weights)
    expected, log_likelihood = literal.em_step(numbers, codes, weights, mixture, prior)
    assert totals.log_likelihood == pytest.approx(log_likelihood)
    for found, wanted in zip(astuple(prior.update(totals)), expected, strict=True):
        assert_allclose(found, wanted, atol=1e-9)


def test_the_plain_model_is_scikit_learns():
    X, _ = make_blobs(500, 3, centers=3, cluster_std=2.5, random_state=2)
    X = X @ np.random.default_rng(0).normal(size=(3, 3)) * [1, 50, 1000]
    ours = GlobalMixture(3, robust=False, tol=1e-10, max_iter=1000).fit(X)
    theirs = GaussianMixture(3, tol=1e-10, max_iter=1000, n_init=3, random_state=0).fit(X)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=0.01)
    assert ours.bic(X) == pytest.approx(theirs.bic(X), abs=0.01)
    order = np.argsort(-np.bincount(theirs.predict(X)))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X)[:, order], atol=0.01)
    assert_allclose(ours.cluster_centers_, theirs.means_[order], rtol=0.01)
    assert GlobalMixture(3).fit(X).score(X) > theirs.score(X) - 0.1


@pytest.mark.filterwarnings("ignore")
def test_the_plain_model_of_categories_with_gaps_is_stepmixs():
    from stepmix.stepmix import StepMix  # here, since importing it warns

    rng = np.random.default_rng(0)
    group = rng.integers(2, size=(400, 1))
    X = np.where(rng.random((400, 6)) < 0.5, 2 * group, rng.integers(3, size=(400, 6))) * 1.0
    X[rng.random(X.shape) < 0.1] = np.nan
    ours = GlobalMixture(2, categorical=range(6), robust=False, tol=1e-10).fit(X)
    theirs = StepMix(2, measurement="categorical_nan", random_state=0, verbose=0, progress_bar=0)
    assert ours.score(X) == pytest.approx(theirs.fit(X).score(X), abs=1e-5)


def test_the_density_of_a_long_tail_integrates_to_one():
    X = np.random.default_rng(0).lognormal(size=(800, 1))
    grid = np.sinh(np.linspace(-12, 12, 20001))
    density = np.exp(GlobalMixture(2).fit(X).score_samples(grid[:, None]))
    assert trapezoid(density, grid) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("n_columns", [4, 40])
def test_columns_that_do_not_steer_still_count_in_the_likelihood(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, n_columns + 5))
    X[:, :n_columns] += 5 * rng.integers(2, size=(2000, 1))
    model = GlobalMixture(2).fit(X)
    true_score = -np.log(2) - X.shape[1] * (1 + np.log(2 * np.pi)) / 2
    assert model.score(X) == pytest.approx(true_score, rel=0.01)
    assert n_columns > 4 or model.steering_.tolist() == [True] * 4 + [False] * 5


def test_a_mixed_frame_with_gaps():
    frame, group = mixed_frame()
    model = GlobalMixture("auto").fit(frame)
    assert ari(group, model.labels_) > 0.98
    assert_array_equal(model.predict(frame[frame.columns[::-1]]), model.labels_)
    empty = pd.DataFrame({name: [np.nan] for name in frame})
    assert_allclose(model.predict_proba(empty)[0], model.weights_)
    assert model.score_samples(empty) == pytest.approx(0, abs=1e-9)
    gold = model.predict_proba(empty.assign(plan="gold"))
    assert gold.argmax() == 2


def test_at_gives_a_fresh_fits_answer_and_bic_prefers_the_true_k():
    frame, _ = mixed_frame()
    model = GlobalMixture(5).fit(frame)
    assert_array_equal(model.at(3).labels_, GlobalMixture(3).fit(frame).labels_)
    assert np.argmin([model.at(k).bic(frame) for k in range(1, 6)]) + 1 == 3
    assert model.n_clusters_ == 5


def test_a_pickle_holds_no_training_row():
    X, _ = make_blobs(200, 3, random_state=0)
    stored = pickle.dumps(GlobalMixture(3).fit(X))
    assert X[7].tobytes() not in stored
    with pytest.raises(InputError, match="Fit it again"):
        pickle.loads(stored).at(2)


@pytest.mark.parametrize("n_rows", [300, 8000])
def test_weights_set_the_shares_and_rows_of_no_weight_are_absent(n_rows):
    X, group = make_blobs(n_rows, centers=[[0, 0], [9, 0]], random_state=0)
    weights = np.where(group == 1, 3.0, 1.0)
    model = GlobalMixture(2).fit(X, sample_weight=weights)
    assert_allclose(model.weights_, [0.75, 0.25], atol=1e-3)
    more = GlobalMixture(2).fit(np.vstack([X, X + 500]), sample_weight=np.r_[weights, 0 * weights])
    assert_allclose(more.cluster_centers_, model.cluster_centers_)


def test_a_tied_column_does_not_take_the_model_over():
    rng = np.random.default_rng(0)
    X, group = make_blobs(600, centers=[[0, 0], [4, 4]], random_state=0)
    mostly_zero = rng.exponential(size=600) * (rng.random(600) < 0.4)
    assert ari(group, GlobalMixture(2).fit_predict(np.c_[X, mostly_zero, np.ones(600)])) > 0.95


@pytest.mark.parametrize("gap_share", [0, 0.2])
def test_a_table_too_wide_for_covariances_gets_a_smaller_model(gap_share):
    X, group = make_blobs(60, 700, centers=3, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < gap_share] = np.nan
    model = GlobalMixture(3).fit(X)
    assert ari(group, model.labels_) == 1
    assert np.isfinite(model.score_samples(X)).all()
    with pytest.raises(InputError, match="at most 200 columns"):
        GlobalMixture(3, robust=False).fit(X)


@pytest.mark.parametrize(("places", "message"), [([0], "whole numbers"), ([5], "from 0 to 1")])
def test_wrong_categories_are_named(places, message):
    with pytest.raises(InputError, match=message):
        GlobalMixture(2, categorical=places).fit(make_blobs(random_state=0)[0])


def test_a_mixed_frame_keeps_its_names():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=60), "kind": rng.choice(list("abc"), 60)})
    model = GlobalMixture(2).fit(frame.assign(same="x"))
    assert list(model.feature_names_in_) == ["size", "kind", "same"]
    assert model.n_features_in_ == 3
    assert np.array_equal(model.predict(frame.assign(same="x")), model.labels_)
