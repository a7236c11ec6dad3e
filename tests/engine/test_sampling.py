import numpy as np
import pytest

from clustersift.engine.sampling import stratified_rows, weighted_rows
from clustersift.engine.vectors import label_counts


def test_a_stratified_sample_keeps_small_labels_however_the_rows_are_cut():
    labels = (np.arange(100_000) % 3 == 0).astype(np.int32)
    labels[[7, 99_999]] = 2
    rows, drawn, _ = stratified_rows(labels, np.bincount(labels), 150)
    np.testing.assert_array_equal(drawn, labels[rows])
    assert np.bincount(drawn).tolist() == [100, 50, 2]
    assert (np.diff(rows) > 0).all()
    assert 35_000 < rows.mean() < 65_000
    lazy = pytest.importorskip("dask.array").from_array(labels, 7001)
    np.testing.assert_array_equal(stratified_rows(lazy, label_counts(lazy, 3), 150).rows, rows)


def test_weighted_rows_follow_the_weights():
    weights = np.repeat([0.0, 1, 9], 5000)
    counts = np.bincount(weighted_rows(weights, 500, np.random.default_rng(0)) // 5000)
    assert counts.tolist() == pytest.approx([0, 50, 450], abs=20)
