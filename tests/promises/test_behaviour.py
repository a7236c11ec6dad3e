"""Life among scikit-learn's tools, and the forms that a matrix comes in."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.promises.cases import ALL, DEFAULTS, answer, fingerprint, for_each, four_groups

NAMES = ["age", "income", "visits", "spend", "tenure", "calls"]
AS_FOR_KMEANS = {
    f"check_sample_weight_equivalence_on_{form}_data": "repeats change the draws, as in KMeans"
    for form in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [case.kind.as_published() if case.published else case.kind() for case in ALL],
    expected_failed_checks=lambda _: AS_FOR_KMEANS,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@for_each(ALL)
def test_clones_and_pickles_give_the_same(case):
    X, y = four_groups()
    model = case.fit(3, X, y)
    assert fingerprint(clone(model).fit(X, y)) == fingerprint(model)
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


def test_a_grid_search_in_two_processes_scores_as_in_one():
    X, y = four_groups()
    pipeline = Pipeline([("step", "passthrough"), ("classifier", KNeighborsClassifier())])
    grid = {"step": [case.make(3) for case in ALL]}
    alone, shared = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(X, y)
        for n_jobs in (1, 2)
    )
    scores = shared.cv_results_["mean_test_score"]
    assert_array_equal(scores, alone.cv_results_["mean_test_score"])
    assert scores[: len(DEFAULTS)].min() > 0.7


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@for_each(ALL)
def test_frames_keep_their_names(case, library):
    X, y = four_groups()
    frame = library.DataFrame(dict(zip(NAMES, X.T, strict=True)))
    model = case.make(3)
    output = make_pipeline(model).set_output(transform=library.__name__).fit_transform(frame, y)
    assert list(model.feature_names_in_) == NAMES
    assert isinstance(output, library.DataFrame)
    assert list(output.columns) == list(model.get_feature_names_out())
    assert_array_equal(answer(model), answer(case.fit(3, X, y)))
    if case.selects:
        assert list(output.columns) == [NAMES[column] for column in sorted(model.selected_)]
    with pytest.raises(ValueError, match="feature names"):
        model.transform(frame[NAMES[::-1]])


def _read_only(X, _):
    return np.broadcast_to(X, X.shape)


def _strided(X, _):
    return np.repeat(X, 2, axis=1)[:, ::2]


def _mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def _with_split_cells(X, _):
    """SciPy allows a cell to be stored twice, in any order, and to hold an explicit zero."""
    n_rows, n_columns = X.shape
    columns = np.tile(np.arange(n_columns)[::-1], 2 * n_rows).astype(np.int32)
    starts = (2 * n_columns * np.arange(n_rows + 1)).astype(np.int32)
    return sparse.csr_array((np.tile(X[:, ::-1] / 2, 2).ravel(), columns, starts), X.shape)


FORMS = {
    "array": lambda X, _: X.copy(),
    "read-only": _read_only,
    "fortran": lambda X, _: np.asfortranarray(X),
    "strided": _strided,
    "mapped": _mapped,
    "csr": lambda X, _: sparse.csr_array(X),
    "csc matrix": lambda X, _: sparse.csc_matrix(X),
    "coo": lambda X, _: sparse.coo_array(X),
    "split cells": _with_split_cells,
}


def _stored(table):
    return np.array(table.data if sparse.issparse(table) else table)


def _dense(table):
    return table.toarray() if sparse.issparse(table) else table


@pytest.mark.parametrize("form", FORMS)
@for_each(ALL)
def test_every_form_gives_the_same_answer_and_stays_unchanged(case, form, tmp_path):
    X, y = four_groups()
    X[X < 0.3] = 0
    table = FORMS[form](X, tmp_path)
    if sparse.issparse(table) and not case.takes_sparse:
        with pytest.raises(ValueError, match="no sparse matrix"):
            case.fit(4, table)
        return
    before = _stored(table)
    size = 3 if case.selects else 4
    model, plain = case.fit(size, table, y), case.fit(size, X, y)
    assert_array_equal(answer(model), answer(plain))
    assert_allclose(_dense(model.transform(table)), model.transform(X), rtol=1e-3, atol=1e-3)
    assert_array_equal(_stored(table), before)


@for_each([case for case in DEFAULTS if case.takes_sparse])
def test_auto_on_sparse_counts_is_as_on_dense(case):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    X = rng.poisson(np.where(np.arange(90) // 15 == y[:, None], 4, 0.1)).astype(float)
    on_sparse, on_dense = case.fit("auto", sparse.csr_array(X), y), case.fit("auto", X, y)
    assert_array_equal(answer(on_sparse), answer(on_dense))
    assert case.selects or on_sparse.n_clusters_ == 3
