"""Seeded property tests: order, units and threads do not matter, and no small table crashes."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from tests.promises.cases import (
    ALL,
    DEFAULT_CLUSTERERS,
    DEFAULT_SELECTORS,
    DEFAULTS,
    answer,
    fingerprint,
    for_each,
    four_groups,
    same_groups,
)

seeds = st.integers(0, 2**16)
cells = st.sampled_from([0.0, 1.0, -1.0, 2.0, 1e-9, 1e9]) | st.floats(-100, 100, width=32)
small_tables = arrays(np.float64, st.tuples(st.integers(1, 14), st.integers(1, 4)), elements=cells)
few = settings(max_examples=8)

# A refusal has to speak of the user's table or request, not of some array inside.
CLEAR = re.compile(r"n_clusters|n_features_to_select|n_samples|\b(rows?|columns?|class|target)\b")


@for_each(DEFAULT_CLUSTERERS)
@few
@given(seed=seeds, size=st.sampled_from([4, "auto"]))
def test_shuffled_rows_and_columns_give_the_same_groups(case, seed, size):
    X, _ = four_groups(seed=seed)
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    assert_array_equal(case.fit(size, X[rows][:, columns]).labels_, case.fit(size, X).labels_[rows])


@for_each(DEFAULT_SELECTORS)
@few
@given(seed=seeds)
def test_shuffled_rows_and_columns_give_the_same_names(case, seed):
    X, y = four_groups(seed=seed)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    names = case.fit(3, shuffled, y[shuffled.index]).get_feature_names_out()
    assert set(names) == set(case.fit(3, frame, y).get_feature_names_out())


@for_each(DEFAULTS)
@few
@given(seed=seeds)
def test_column_order_does_not_matter_even_without_clear_groups(case, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 3)) @ rng.normal(size=(3, 7)) + rng.normal(size=(120, 7))
    y, columns = X[:, :3].argmax(axis=1), rng.permutation(7)
    plain, shuffled = answer(case.fit(3, X, y)), answer(case.fit(3, X[:, columns], y))
    assert set(columns[shuffled]) == set(plain) if case.selects else same_groups(plain, shuffled)


@for_each(DEFAULTS)
@few
@given(seed=seeds, exponent=st.floats(-150, 150))
def test_any_unit_gives_the_same_answer(case, seed, exponent):
    X, y = four_groups(seed=seed)
    size = 3 if case.selects else 4
    assert_array_equal(answer(case.fit(size, X * 10**exponent, y)), answer(case.fit(size, X, y)))


@for_each(ALL)
@settings(max_examples=3)
@given(seed=seeds, n_jobs=st.integers(2, 5))
def test_any_thread_count_gives_the_same_bits(case, seed, n_jobs):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(600, 40)), rng.integers(3, size=600)
    alone, shared = (case.fit(4, X, y, n_jobs=n, random_state=seed) for n in (1, n_jobs))
    assert fingerprint(alone) == fingerprint(shared)


@pytest.mark.filterwarnings("ignore::UserWarning:(clustersift|tests)")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@for_each(ALL)
@settings(max_examples=60)
@given(
    X=small_tables,
    size=st.sampled_from([1, 2, 3, "auto"]),
    form=st.sampled_from([np.asarray, np.float32, sparse.csr_array]),
    n_classes=st.integers(1, 3),
)
def test_any_small_table_gives_a_valid_result_or_a_clear_error(case, X, size, form, n_classes):
    table, refusal = form(X) if case.takes_sparse else X, None
    try:
        model = case.fit(size, table, np.arange(len(X)) % n_classes)
    except ValueError as error:
        refusal = str(error)
    if refusal is not None:
        assert CLEAR.search(refusal)
    elif case.selects:
        picks = list(model.selected_)
        assert 0 < len(picks) == len(set(picks))
        assert np.ptp(X[:, picks], axis=0).all()
        assert np.isfinite(model.scores_).all()
    else:
        _, first, kinds = np.unique(X, axis=0, return_index=True, return_inverse=True)
        assert set(model.labels_) == set(range(model.n_clusters_))
        assert size == "auto" or model.n_clusters_ <= size
        assert_array_equal(model.labels_, model.labels_[first][kinds])
        assert_array_equal(model.predict(table), model.labels_)
        assert np.isfinite(model.transform(table)).all()
