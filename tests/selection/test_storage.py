"""Sparse matrices, memory maps and Dask give the picks that an array gives."""

import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from clustersift import SeparabilitySelector, StructureSelector

SELECTORS = [
    SeparabilitySelector(12),
    SeparabilitySelector(max_features=12, sample_size=400),
    SeparabilitySelector.as_published(n_features_to_select=4, n_preselected=20, sample_size=400),
    StructureSelector(12),
    StructureSelector(max_features=12, sample_size=400),
    StructureSelector.as_published(n_features_to_select=4, n_runs=3, sample_size=400),
]
every_selector = pytest.mark.parametrize("selector", SELECTORS, ids=range(len(SELECTORS)))
CHUNKS = (500, 0, 37, 963)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=1500)
    rates = rng.gamma(0.6, size=300) * np.where(rng.random((4, 300)) < 0.05, 4, 1)
    X = rng.poisson(rates[y]).astype(np.float64)
    X[7, 3] = 300
    return X, y


@pytest.fixture(autouse=True)
def plain_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


def assert_same(selector, counts, X, y):
    expected, found = clone(selector).fit(*counts), clone(selector).fit(X, y)
    np.testing.assert_array_equal(found.selected_, expected.selected_)
    np.testing.assert_allclose(found.scores_, expected.scores_, rtol=0.02)
    return found


@every_selector
def test_sparse_and_mapped(selector, counts, tmp_path):
    X, y = counts
    assert sparse.issparse(
        assert_same(selector, counts, sparse.csc_matrix(X), y).transform(sparse.csr_array(X))
    )
    np.save(tmp_path / "X.npy", X)
    assert_same(selector, counts, np.load(tmp_path / "X.npy", mmap_mode="r"), y)


@every_selector
def test_dask_arrays_with_uneven_and_empty_chunks(selector, counts):
    X, y = counts
    lazy = da.from_array(X, chunks=(CHUNKS, 200))
    fitted = assert_same(selector, counts, lazy, da.from_array(y, chunks=700))
    assert isinstance(fitted.transform(lazy), da.Array)
    np.testing.assert_array_equal(fitted.transform(lazy), fitted.transform(X))


@pytest.mark.parametrize("kind", ["str", "category", "float"])
def test_dask_frames_with_a_lazy_target(counts, kind):
    X, y = counts[0][:, :20], counts[1]
    frame = pd.DataFrame(X).add_prefix("g")
    frame["y"] = (
        y + X[:, 5] / 3 if kind == "float" else pd.Series(np.array(list("dcba"))[y], dtype=kind)
    )
    lazy = dd.from_pandas(frame, npartitions=3)
    table, selector = lazy.drop(columns="y"), SeparabilitySelector(3, sample_size=300)
    fitted = assert_same(selector, (X, frame["y"]), table, lazy["y"])
    kept = fitted.transform(table)
    assert isinstance(kept, dd.DataFrame)
    assert list(kept.columns) == list(fitted.get_feature_names_out())


@pytest.mark.parametrize("kind", [SeparabilitySelector, StructureSelector])
def test_passes_do_not_grow_with_the_picks(kind, counts):
    reads = []

    def read(chunk):
        reads.append(len(chunk))
        return chunk

    X, y = counts
    lazy = da.from_array(X, (500, -1)).map_blocks(read, meta=X[:0])
    kind(60, sample_size=300).fit(lazy, y)
    assert 4 <= sum(reads) / len(X) <= 10


def test_the_search_on_all_rows_is_exact(counts):
    options = {"ridge": 0.1, "interactions": False}
    whole = SeparabilitySelector(20, **options).fit(*counts)
    streamed = SeparabilitySelector(20, sample_size=100, **options).fit(*counts)
    np.testing.assert_array_equal(streamed.selected_, whole.selected_)
    np.testing.assert_allclose(streamed.scores_, whole.scores_, rtol=1e-3)


@pytest.mark.parametrize("selector", [SELECTORS[i] for i in (0, 2, 3, 5)], ids=range(4))
def test_a_sparse_matrix_is_never_made_dense(selector):
    X = sparse.random_array((2000, 20_000), density=0.002, format="csr", rng=0)
    selector = clone(selector).set_params(sample_size="auto").fit(X[:60], np.arange(60) % 2)
    tracemalloc.start()
    selector.fit(X, np.arange(2000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 20_000 * 4 / 4
