import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import mutual_info_score

from clustersift.measures.information import conditional_information, entropy, quantile_bins
from tests.selection import literal


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_bins", [2, 4, 7])
def test_matches_scikit_learn_on_the_same_bins(form, n_bins):
    rng = np.random.default_rng(0)
    labels, given = rng.integers(5, size=203), rng.integers(3, size=203)
    smooth = rng.normal(size=(203, 2)) + labels[:, None] - 2
    X = np.hstack([smooth, smooth.round(), smooth * (smooth > 1), smooth.clip(max=0), 0 * smooth])
    bins = quantile_bins(form(X), n_bins)
    plain = conditional_information(bins, labels, np.zeros_like(labels))
    conditional = conditional_information(bins, labels, given)
    for j, column in enumerate(X.T):
        codes = literal.bins(column, n_bins)
        np.testing.assert_array_equal(bins.column(j), codes)
        assert plain[j] == pytest.approx(mutual_info_score(codes, labels), abs=1e-12)
        assert conditional[j] == pytest.approx(
            literal.information_given(codes, labels, given), abs=1e-12
        )
    assert entropy(labels) == pytest.approx(mutual_info_score(labels, labels))
