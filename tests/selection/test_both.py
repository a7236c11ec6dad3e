"""What both selectors promise, as published and by default."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine

from clustersift import SeparabilitySelector, StructureSelector

DEFAULTS = [SeparabilitySelector(), StructureSelector()]
PUBLISHED = [SeparabilitySelector.as_published(cv=2), StructureSelector.as_published(n_runs=3)]
defaults = pytest.mark.parametrize("selector", DEFAULTS, ids=repr)
every_face = pytest.mark.parametrize("selector", DEFAULTS + PUBLISHED, ids=repr)
FRAME, Y = load_wine(return_X_y=True, as_frame=True)
X = FRAME.to_numpy()


def fit(selector, table, size, y=Y, **parameters):
    return clone(selector).set_params(n_features_to_select=size, **parameters).fit(table, y)


@every_face
def test_columns_are_forced_in_and_out_by_name(selector):
    best = FRAME.columns[fit(selector, FRAME, 1).selected_[0]]
    fitted = fit(selector, FRAME, 0.31, include=["ash", 4], exclude=best)
    assert fitted.selected_[:2].tolist() == [2, 4]
    assert len(fitted.selected_) == len(fitted.scores_) == len(fitted.groups_) == 4
    assert best not in fitted.get_feature_names_out()
    np.testing.assert_array_equal(fitted.transform(FRAME), X[:, np.sort(fitted.selected_)])
    assert fit(selector, FRAME, "auto", include=range(7)).selected_[:7].tolist() == list(range(7))


@every_face
def test_sources_are_picked_whole(selector):
    sources = np.arange(13) // 3
    fitted = clone(selector).set_params(n_features_to_select=2).fit(X, Y, column_sources=sources)
    assert len(set(fitted.selected_sources_)) == 2
    np.testing.assert_array_equal(fitted.get_support(), np.isin(sources, fitted.selected_sources_))


@defaults
@pytest.mark.parametrize(
    ("size", "parameters", "message"),
    [
        (14, {}, "more than the 13 usable columns"),
        (13, {"exclude": [0]}, "more than the 12 usable columns"),
        (0, {}, "n_features_to_select must be"),
        (1.5, {}, "n_features_to_select must be"),
        (1, {"include": [0, 1]}, "include names 2 columns"),
        (1, {"include": ["ones"]}, "'ones', which is constant"),
        (1, {"exclude": ["taste"]}, "'taste', which X does not have"),
        (1, {"exclude": range(13)}, "No column can be picked"),
    ],
)
def test_bad_requests_are_named(selector, size, parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(selector, FRAME.assign(ones=1.0), size, **parameters)


@defaults
def test_copies_come_last_with_a_warning(selector):
    with pytest.warns(UserWarning, match="1 of the 3 picks are copies"):
        fitted = fit(selector, X[:, [6, 6, 0]], 3)
    assert (fitted.selected_[-1], fitted.scores_[-1]) == (1, 0)


@defaults
def test_units_origin_and_order_do_not_matter(selector):
    rng, expected = np.random.default_rng(0), fit(selector, X, 6).selected_
    factors = rng.choice([-1e150, 1e-150, 1e-3, 1e3], 13)
    for changed in (X * factors, X + 1e9, X.astype(np.float32), sparse.csr_array(X + 1e9)):
        np.testing.assert_array_equal(fit(selector, changed, 6).selected_, expected)
    rows, columns = rng.permutation(len(X)), rng.permutation(13)
    shuffled = fit(selector, X[rows][:, columns], 6, y=Y[rows])
    np.testing.assert_array_equal(columns[shuffled.selected_], expected)


@every_face
@given(
    table=arrays(
        np.float64,
        st.tuples(st.integers(2, 12), st.integers(1, 4)),
        elements=st.sampled_from([0, 0, 1, -2.5, 1e-200, 1e9, 1e9 + 1]),
    ),
    size=st.sampled_from([1, 1.0, "auto"]),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_any_small_table_gives_picks_or_a_clear_error(selector, table, size, form):
    varies, y = np.ptp(table, axis=0) > 0, np.arange(len(table)) % 2
    if not varies.any():
        with pytest.raises(ValueError, match="constant"):
            fit(selector, form(table), size, y)
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*picks are copies")
        fitted = fit(selector, form(table), size, y)
    assert varies[fitted.selected_].all()
    assert len(set(fitted.selected_)) == len(fitted.selected_) > 0
    assert np.isfinite(fitted.scores_).all()
