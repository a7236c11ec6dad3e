import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from clustersift.engine.rows import LocalRows
from clustersift.measures.moments import summarise_columns
from clustersift.measures.wild import Ends, tame_space


def limits_of(X):
    rows = LocalRows(X)
    return tame_space(rows, summarise_columns(rows)).limits


@given(st.integers(0, 1000), st.sampled_from([3, 12, 150, 40_000]))
def test_a_pass_over_dense_or_sparse_rows_agrees_with_a_sort(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n_rows, 3)) * (rng.random((n_rows, 3)) < [1, 0.5, 0.02])
    expected = Ends.of_sorted(np.sort(X.T), np.full(3, n_rows)).tame_range()
    np.testing.assert_array_equal(limits_of(X), expected)
    np.testing.assert_array_equal(limits_of(sparse.csr_array(X)), expected)


@pytest.mark.parametrize(("n_far", "highest"), [(1, 1), (3, 1), (4, 50)])
def test_a_few_far_cells_are_wild_and_more_are_a_group(n_far, highest):
    X = np.r_[np.linspace(0, 1, 1000), [50] * n_far][:, None]
    assert limits_of(X).ravel().tolist() == [0, highest]
