import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

from clustersift.jobs.selecting.predictors import linear
from clustersift.measures.validation.scoring import held_out_score
from clustersift.tables.prepare.preparer import TablePreparer
from tests.explain.tables import explain_picks, shoppers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_category_is_one_pick_under_its_own_name(rng):
    frame = pd.DataFrame({"x": rng.normal(size=400), "noise": rng.normal(size=400)})
    frame["town"] = rng.choice(list("abcd"), 400)
    frame["x again"] = 3 * frame.x + 7
    y = frame.town.map({"a": 0, "b": 9, "c": -4, "d": 3}) + frame.x + rng.normal(0, 0.1, 400)
    explanation = explain_picks(frame, y, 2)
    town, x = explanation.picks.columns
    assert town == "town"
    assert {x, *explanation.picks.stands_for[1]} == {"x", "x again"}
    assert explanation.frequency["town"] == 1
    validation = explanation.validation
    assert (validation.metric, validation.near_chance) == ("R²", False)
    assert validation.scores[0] < 0.98 < validation.score
    assert validation.baseline == pytest.approx(0, abs=0.03)
    json.dumps(explanation.to_dict(), allow_nan=False)


def test_a_target_of_two_classes_is_shown_as_rates_by_level_and_by_band():
    frame, group = shoppers()
    left = pd.Series(np.where(group == 2, "no", "yes"))
    explanation = explain_picks(frame, left, 1)
    plans = explanation.distribution("plan")
    assert (plans.levels, plans.groups[-1], plans.sizes[-1]) == (("no", "yes"), "basic", 100)
    assert plans.values[:, 1].tolist() == [1, 1, 0]
    ages = explanation.distribution("age (years)")
    assert ages.sizes == pytest.approx([120] * 5, abs=12)
    assert ages.values[0, 0] == pytest.approx(100 / ages.sizes[0])


def test_included_columns_come_first():
    frame, group = shoppers()
    picks = explain_picks(frame, group, 2, include=["noise"]).picks
    assert picks.columns[0] == "noise"


@pytest.mark.parametrize("count", ["auto", 20])
def test_pure_noise_scores_near_chance(rng, count):
    found = [
        explain_picks(rng.normal(size=(100, 5000)), rng.permutation(100) % 2, count) for _ in "abc"
    ]
    assert np.mean([each.validation.score for each in found]) < 0.58
    assert all(each.validation.near_chance and each.leaks == () for each in found)


def test_duplicate_rows_do_not_flatter_the_score(rng):
    X, y = np.repeat(rng.normal(size=(60, 100)), 6, axis=0), np.repeat(np.arange(60) % 2, 6)
    validation = explain_picks(X, y, 30).validation
    assert max(validation.score, validation.all_columns) < 0.7


def test_preparation_never_sees_the_rows_it_is_scored_on(monkeypatch):
    frame, group = shoppers()
    explanation = explain_picks(frame, group, 2)
    fitted, fit = [], TablePreparer.fit
    monkeypatch.setattr(
        TablePreparer, "fit", lambda self, X, y=None: fitted.append(X.index) or fit(self, X)
    )
    assert explanation.validation.score > 0.98
    assert np.bincount(np.concatenate(fitted)).tolist() == [4] * len(frame)


def test_columns_that_help_only_together_are_scored_by_trees(rng):
    X = rng.normal(size=(1000, 6))
    validation = explain_picks(X, X[:, 1] * X[:, 4] > 0, 2).validation
    assert validation.model == "tree"
    assert validation.score > 0.9


@pytest.mark.parametrize("kind", ["level", "number", "emptiness"])
def test_a_column_that_gives_the_target_away_is_flagged(rng, kind):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["honest", "noise"])
    left = frame.honest + rng.normal(0, 0.4, 300) > 0.5
    frame["leak"] = {
        "level": np.where(left, "closed", rng.choice(["open", "new"], 300)),
        "number": left + rng.uniform(0, 0.9, 300),
        "emptiness": np.where(left, rng.normal(size=300), np.nan),
    }[kind]
    assert [leak.column for leak in explain_picks(frame, left).leaks] == ["leak"]


def test_a_transformed_copy_of_a_numeric_target_is_flagged(rng):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["honest", "log price"])
    frame["honest"] += 2 * frame["log price"]
    found = explain_picks(frame, np.exp(2 * frame["log price"])).leaks
    assert [leak.column for leak in found] == ["log price"]


def test_a_class_with_one_row_and_a_sparse_matrix_are_validated(rng):
    X = rng.poisson(0.3, (90, 200)).astype(float)
    y = np.array(["a", "b"] * 44 + ["a", "lone"])
    X[y == "b", 17] += 5
    explanation = explain_picks(sparse.csr_array(X), y, 1, names=[f"g{j}" for j in range(200)])
    assert explanation.picks.columns == ("g17",)
    assert explanation.validation.score == pytest.approx(1, abs=0.02)
    assert explanation.validation.baseline == pytest.approx(1 / 2)


def test_without_a_target_there_are_frequencies_but_no_score():
    explanation = explain_picks(shoppers()[0], None, 2)
    assert explanation.validation is None
    assert explanation.to_frame().frequency.iloc[0] >= 0.6


@pytest.mark.parametrize("shape", [(200, 5), (30, 80)])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_linear_model_is_scikit_learns_ridge(rng, shape, layout):
    X, y = 2 + rng.normal(size=shape), rng.normal(size=shape[0])
    penalty = shape[1] * min(1, shape[1] / shape[0]) + 1e-6 * shape[0]
    expected = Ridge(penalty).fit(X, y).predict(X[:9] + 0.1)
    np.testing.assert_allclose(
        linear(layout(X), y, np.ones(len(y)), layout(X[:9] + 0.1)), expected, atol=1e-3
    )


def test_the_linear_classifier_and_the_scores_are_scikit_learns(rng):
    y = rng.choice(3, 900, p=[0.7, 0.1, 0.2])
    X = rng.normal(size=(900, 4)) + y[:, None]
    guesses, weights = linear(X, y, np.ones(900), X).argmax(axis=1), rng.uniform(size=900)
    peer = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit(X, y)
    assert np.mean(guesses == peer.predict(X)) > 0.98
    expected = metrics.balanced_accuracy_score(y, guesses, sample_weight=weights)
    assert held_out_score(y, guesses, weights) == pytest.approx(expected)
    expected = metrics.r2_score(*X.T[:2], sample_weight=weights)
    assert held_out_score(X[:, 0], X[:, 1], weights) == pytest.approx(expected)
