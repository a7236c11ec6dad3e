"""A later file is read as the training file was, or refused."""

import numpy as np
import pandas as pd
import pytest

from clustersift import cluster_table, load, select_columns
from tests.jobs.samples import customers, marked_cells

SHARES = pd.DataFrame({"share": np.r_[10:30, 70:90] / 100})
PERCENTS = SHARES.map("{:.0%}".format)


@pytest.mark.parametrize("size", [1, 2, 40])
@pytest.mark.parametrize(("first", "later"), [(SHARES, PERCENTS), (PERCENTS, SHARES)])
def test_fractions_and_percentages_are_not_confused(first, later, size):
    result = cluster_table(first, 2)
    with pytest.raises(ValueError, match="45%"):
        result.predict(later[-size:])
    np.testing.assert_array_equal(result.predict(first[-size:]), result.labels[-size:])


@pytest.mark.parametrize(("first", "later"), [(100 * SHARES, PERCENTS), (PERCENTS, 100 * SHARES)])
def test_percentages_may_gain_or_lose_their_sign(first, later):
    result = cluster_table(first, 2)
    np.testing.assert_array_equal(result.predict(later), result.labels)


def test_a_lone_amount_in_shorthand_is_read_as_in_training():
    frame = pd.DataFrame({"worth": [*map(str, range(100_000, 120_000, 999)), "1.1m", "1.2m"] * 3})
    result = cluster_table(frame, 2)
    assert result.predict(frame[-1:]).tolist() == [1]


def test_a_model_remembers_its_layer(tmp_path):
    anndata = pytest.importorskip("anndata")
    values, group = marked_cells()
    data = anndata.AnnData(np.ones(values.shape), layers={"log": values.toarray()})
    data.obs["kind"] = group
    result = cluster_table(data, 3, layer="log")
    result.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(data), result.labels)
    picks = select_columns(data, "kind", 2, layer="log")
    assert (picks.transform(data).to_numpy() != 1).all()


def test_blank_columns_are_named():
    frame = customers()[0]
    later = frame.assign(plan=None, age=frame["age"].where(frame.index % 2 == 0))
    notes = " ".join(cluster_table(frame, 3).model.apply(later).notes)
    assert "Every cell of 'plan'" in notes
    assert "Far more cells of 'age'" in notes


@pytest.mark.parametrize("lazy", [False, True])
def test_a_row_without_any_value_gets_no_cluster(tmp_path, lazy):
    frame = customers()[0]
    result = cluster_table(frame, 3)
    frame.iloc[7, 1:] = None
    if lazy:
        frame = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    assigned = result.model.apply(frame)
    assigned.write(tmp_path / "out.csv")
    expected = np.where(np.arange(240) == 7, -1, result.labels)
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv")["cluster"], expected)
    assert assigned.sizes.sum() == 239
    assert "no cluster (-1) to 1 row" in assigned.notes[-1]


def test_a_later_date_in_doubt_is_refused():
    frame = pd.DataFrame({"day": pd.date_range("2024", periods=40).astype(str)})
    result = cluster_table(frame, 2, roles={"day": "number"})
    with pytest.raises(ValueError, match="day or the month first"):
        result.predict(pd.DataFrame({"day": ["01/02/2024"]}))


@pytest.mark.parametrize(("method", "lazy"), [("auto", False), ("kmeans", False), ("kmeans", True)])
def test_training_rows_without_values_get_no_cluster_either(method, lazy):
    rng, groups = np.random.default_rng(0), np.arange(300) % 2
    table = pd.DataFrame(rng.normal(size=(300, 2)) + 9 * groups[:, None], columns=["a", "b"])
    table = table.assign(w=rng.uniform(1, 2, 300))
    table.loc[empty := rng.random(300) < 0.3, ["a", "b"]] = np.nan
    given = pytest.importorskip("dask.dataframe").from_pandas(table, 3) if lazy else table
    result = cluster_table(given, 2, method=method, weight="w")
    labels = np.asarray(result.labels)
    assert np.array_equal(labels == -1, empty)
    assert np.array_equal(labels, result.model.apply(table).labels)
    assert result.explanation.sizes.tolist() == np.bincount(labels[~empty]).tolist()
    assert all(labels[row.row] == 1 for row in result.explanation.typical_rows[1])
    assert f"no cluster (-1) to {empty.sum()} rows" in " ".join(result.notes)
    assert not np.asarray(result.unusual)[empty].any()
    assert f"The {(~empty).sum()} rows" in result.html
