import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from clustersift.engine.arrays import dense
from clustersift.engine.inputs import as_rows
from clustersift.measures.moments import summarise_columns

rng = np.random.default_rng(0)
X = rng.normal(3, size=(70_000, 5)) * (rng.random((70_000, 5)) < 0.4)


def memory_map(folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


FORMS = {
    "array": lambda folder: X,
    "fortran": lambda folder: np.asfortranarray(X),
    "pandas": lambda folder: pd.DataFrame(X),
    "polars": lambda folder: pl.DataFrame(X),
    "memory map": memory_map,
    "csc": lambda folder: sparse.csc_matrix(X),
    "uneven dask": lambda folder: da.from_array(X, chunks=((10, 0, 49_990, 20_000), (2, 3))),
    "dask frame": lambda folder: dd.from_pandas(pd.DataFrame(X), npartitions=11),
}


@pytest.fixture(params=FORMS)
def rows(request, tmp_path):
    return as_rows(FORMS[request.param](tmp_path))


def weighted_sum(block, weights, numbers, absent, factor):
    assert absent is None
    return factor * (weights @ block), sum(numbers)


def doubled(block):
    return 2 * dense(block)


def row_sums(block):
    return block.sum(axis=1)


def test_summaries_see_every_row_with_its_aligned_values(rows):
    weights = np.linspace(0, 1, len(X))
    total, numbers = rows.summarise(weighted_sum, 2, aligned=(weights, range(len(X)), None))
    np.testing.assert_allclose(total, 2 * weights @ X)
    assert numbers == sum(range(len(X)))


def test_per_row_and_take_keep_the_order(rows):
    np.testing.assert_array_equal(rows.per_row(doubled, dtype=float, width=5), 2 * X)
    np.testing.assert_allclose(np.asarray(rows.per_row(row_sums, dtype=float)), X.sum(axis=1))
    wanted = np.array([0, 9, 10, 50_000, 69_999])
    np.testing.assert_array_equal(dense(rows.take(wanted)), X[wanted])


def test_column_summary_matches_numpy(rows):
    columns = summarise_columns(rows)
    np.testing.assert_allclose(columns[1:], [X.mean(0), X.std(0), X.min(0), X.max(0)])


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_column_summary_survives_extreme_units(unit, form):
    columns = summarise_columns(as_rows(form(X * unit)))
    np.testing.assert_allclose(columns.deviation / unit, X.std(axis=0))


def test_memory_maps_are_not_loaded(tmp_path):
    assert not as_rows(memory_map(tmp_path)).in_memory
    assert as_rows(X).in_memory


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_is_named(frame):
    with pytest.raises(ValueError, match="'town'"):
        as_rows(frame({"size": [1.0, 2.0], "town": ["Oslo", "Lima"]}))
