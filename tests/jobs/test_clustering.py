import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from clustersift import WeightedGlobalKMeans, cluster_table, load, read_table
from tests.jobs.samples import USED, customers

FRAME, GROUP = customers()


@pytest.fixture(scope="module")
def result():
    return cluster_table(FRAME)


def cloud(n_rows=400):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 4)), columns=list("abcd"))


def test_the_default_finds_the_groups_and_their_number(result):
    assert (result.n_clusters, result.grouped) == (3, True)
    assert result.method == "mixture"
    assert result.columns_used == USED
    np.testing.assert_array_equal(result.labels, GROUP)
    assert any("customer_id" in note for note in result.notes)


@pytest.mark.parametrize("method", ["auto", "mixture", "weighted", "kmeans", "kernel"])
def test_a_continuum_is_cut_into_segments_that_are_not_called_groups(method):
    result = cluster_table(cloud(), method=method)
    assert result.grouped is False
    assert result.n_clusters == len(set(result.labels)) > 1
    assert "continuum" in result.explain()


def test_groups_are_tested_for_when_k_is_given():
    given = cluster_table(customers(600)[0], 2)
    assert (given.n_clusters, given.grouped) == (2, True)
    assert cluster_table(cloud(), 3).grouped is False


@pytest.mark.parametrize("method", ["auto", "mixture", "weighted", "kmeans", "kernel"])
def test_a_saved_model_gives_training_rows_their_own_clusters(method, tmp_path):
    FRAME.to_csv(tmp_path / "all.csv", index=False)
    result = cluster_table(tmp_path / "all.csv", 4, method=method)
    result.save(tmp_path / "model")
    part = FRAME[GROUP != 0].sample(40, random_state=0)
    part[USED[::-1]].rename(columns=str.upper).to_excel(tmp_path / "part.xlsx", index=False)
    model = load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict(tmp_path / "part.xlsx"), result.labels[part.index])
    assert model.predict(part.iloc[:1]) == result.labels[part.index[0]]


def test_a_category_coded_as_numbers_is_explained_by_its_levels():
    result = cluster_table(FRAME.assign(channel=GROUP + 1), 3, roles={"channel": "category"})
    assert result.explanation.distribution("channel").levels == ("1", "2", "3")


def test_missing_columns_are_named(result):
    with pytest.raises(ValueError, match="'age' and 'plan'"):
        result.predict(FRAME.drop(columns=["age", "plan"]))


def test_unseen_categories_are_reported_and_do_no_harm(result):
    with pytest.warns(UserWarning, match="'plan'.*unseen.*'student'"):
        labels = result.predict(FRAME.assign(plan="student"))
    np.testing.assert_array_equal(labels, GROUP)


def test_the_frame_keeps_its_index_and_an_earlier_cluster_column():
    table = FRAME.assign(cluster="old").set_index("customer_id")
    before = table.copy()
    frame = cluster_table(table, 3).to_frame()
    pd.testing.assert_frame_equal(table, before)
    assert frame.index.equals(table.index)
    assert (frame["cluster"] == "old").all()
    np.testing.assert_array_equal(frame["cluster_2"], GROUP)


def test_writing_adds_the_clusters_and_clarity_on_request(result, tmp_path):
    result.write(tmp_path / "out.parquet", clarity=True)
    written = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(written[list(FRAME)], FRAME, check_dtype=False)
    np.testing.assert_array_equal(written["cluster"], GROUP)
    np.testing.assert_allclose(written["clarity"], result.clarity, atol=1e-3)


@pytest.mark.parametrize("output", ["write", "report", "save"])
def test_no_output_goes_over_the_input(output, tmp_path):
    FRAME.to_csv(path := tmp_path / "in.csv", index=False)
    with pytest.raises(ValueError, match="is the input"):
        getattr(cluster_table(path, 3), output)(path)
    assert list(read_table(path)) == list(FRAME)


def test_the_result_explains_and_shows_itself(result):
    assert "3 groups" in repr(result)
    assert result.summary()["size"].tolist() == np.bincount(GROUP).tolist()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_rows"] == len(FRAME)
    assert "mixture model" in result.html
    assert result._repr_html_().startswith("<iframe")


@pytest.mark.parametrize("options", [{}, {"kind": "heat_map"}, {"kind": "k"}, {"column": "AGE"}])
def test_charts_go_on_the_axes_given(result, options):
    ax = Figure().subplots()
    assert result.plot(**options, ax=ax) is ax
    assert ax.has_data()


def test_an_estimator_serves_as_the_method_and_is_left_unfitted():
    estimator = WeightedGlobalKMeans.as_published()
    result = cluster_table(FRAME[["age", "spend", "visits"]], 3, method=estimator)
    assert adjusted_rand_score(GROUP, result.labels) == 1
    assert result.estimator.beta == estimator.beta
    assert not hasattr(estimator, "labels_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 241}, "only 240 rows"),
        ({"space": "pictures"}, "'counts' or 'words'"),
        ({"space": "counts"}, "only numbers.*'plan'"),
        ({"method": "kmeans", "as_published": True}, "No patent"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"method": "dbscan"}, "'weighted' or 'kmeans' or 'kernel'"),
        ({"method": KMeans()}, "clustersift's clusterers"),
        ({"ignore": ["spent"]}, "Did you mean 'spend'"),
        ({"sheeet": 1}, "no option 'sheeet'"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        cluster_table(FRAME, **options)
