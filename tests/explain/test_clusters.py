import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_blobs, make_circles

from clustersift.jobs.clustering.job import cluster_table
from clustersift.kernel.estimator import KernelSwarmClustering
from clustersift.kmeans.global_kmeans import GlobalKMeans
from clustersift.kmeans.weighted.estimator import WeightedGlobalKMeans
from tests.explain.tables import explain_clusters, explain_labels, shoppers


@pytest.fixture(scope="module")
def known():
    """The shoppers, explained by their true groups."""
    frame, group = shoppers()
    matrix = frame[["income", "age (years)"]].to_numpy() / [4_000, 2]
    return frame, group, explain_labels(frame, matrix, group, GlobalKMeans(3).fit(matrix))


def test_traits_are_medians_and_shares_in_the_files_units(known):
    frame, group, explanation = known
    assert [profile.size for profile in explanation.profiles] == [300, 200, 100]
    rich = explanation.profiles[0].traits[0]
    assert (rich.column, rich.direction) == ("income", "high")
    assert rich.value == frame.income[group == 0].median()
    assert rich.others == frame.income[group != 0].median()
    young = {trait.column: trait for trait in explanation.profiles[2].traits}
    assert (young["plan"].level, young["plan"].value, young["plan"].others) == ("basic", 1, 0)
    assert all(trait.column != "noise" for each in explanation.profiles for trait in each.traits)


def test_names_are_short_and_say_what_stands_out(known):
    names = [profile.name.lower() for profile in known[2].profiles]
    assert "high income" in names[0]
    assert "high age" in names[1]
    assert "years" not in names[1]
    assert all(name.count(",") <= 1 for name in names)


def test_typical_rows_are_members_with_their_own_cells(known):
    frame, group, explanation = known
    for cluster, rows in enumerate(explanation.typical_rows):
        assert [group[each.row] for each in rows] == [cluster] * 3
        assert min(each.clarity for each in rows) > 0.95
    first = explanation.typical_rows[0][0]
    assert first.cells["income"] == f"{frame.income[first.row]:,.0f}"


def test_distributions_match_pandas(known):
    frame, group, explanation = known
    expected = frame.groupby(group).income.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()
    np.testing.assert_allclose(explanation.distribution("income").values, expected)
    plans = explanation.distribution("plan")
    expected = pd.crosstab(group, frame.plan, normalize="index")[list(plans.levels)]
    np.testing.assert_allclose(plans.values, expected)
    with pytest.raises(ValueError, match="'nothing' was not used"):
        explanation.distribution("nothing")


@pytest.mark.parametrize("method", [GlobalKMeans, WeightedGlobalKMeans, KernelSwarmClustering])
def test_every_method_is_explained_in_full(method):
    X, _ = make_blobs(300, centers=[[0, 0, 0], [12, 0, 0], [0, 12, 0]], random_state=0)
    explanation = explain_clusters(X, "auto", method, names=["a", "b", "c"])
    assert explanation.grouped
    assert explanation.stability.min() > 0.95
    assert min(rule.recall for rule in explanation.rules) > 0.95
    assert explanation.borderline.max() < 0.02
    assert explanation.key_columns[-1] == "c"
    best, *others = explanation.alternatives
    assert (best.n_clusters, best.smallest, best.chosen) == (3, 100, True)
    assert len(others) == 2
    assert all(each.stability < best.stability for each in others if each.n_clusters > 3)
    json.dumps(explanation.to_dict(), allow_nan=False)


def test_cuts_through_a_round_cloud_are_unstable():
    X = np.random.default_rng(0).normal(size=(400, 6))
    assert explain_clusters(X, 4).stability.mean() < 0.6


def test_clarity_compares_the_two_nearest_centres():
    result = cluster_table(np.array([[-2.5], [0], [2.5], [9.5], [10.5]]), 2, method="kmeans")
    np.testing.assert_allclose(result.clarity[:3], [1 - 2.5 / 12.5, 1, 1 - 2.5 / 7.5], atol=1e-6)


def test_clarity_of_the_kernel_method_follows_the_shapes():
    X, _ = make_circles(300, factor=0.3, noise=0.03, random_state=0)
    assert cluster_table(X, 2, method="kernel").clarity.min() > 0.7


def test_the_map_never_stretches_a_distance():
    X, _ = make_blobs(200, 8, centers=3, random_state=1)
    points = explain_clusters(X).map.points
    plane = np.linalg.lstsq(X - X.mean(axis=0), points)[0]
    np.testing.assert_allclose(plane.T @ plane / (plane[:, 0] @ plane[:, 0]), np.eye(2), atol=1e-8)
    assert points.var(axis=0).sum() / (plane[:, 0] @ plane[:, 0]) > 0.9 * X.var(axis=0).sum()


def test_a_sample_keeps_a_tiny_cluster_and_exact_sizes():
    frame, group = shoppers((6000, 3000, 8))
    matrix = frame[["income", "age (years)"]].to_numpy() / [4_000, 2]
    model = GlobalKMeans(3).fit(matrix)
    explanation = explain_labels(
        frame, matrix, group, model, np.array([600_000, 300_000, 800]), 300
    )
    assert explanation.n_sampled < 320
    assert explanation.n_rows == 900_800
    assert (explanation.map.labels == 2).sum() == 8
    basic = next(row for row in explanation.heat if row.level == "basic")
    assert (basic.texts, basic.overall) == (("0%", "0%", "100%"), "<1%")


def test_a_wide_sparse_matrix_is_explained_like_its_dense_twin():
    rng = np.random.default_rng(0)
    X = rng.poisson(0.05, (240, 900)).astype(float)
    X[:150, 700] += 9
    X[150:, 33] += 7
    names = [f"gene{j}" for j in range(900)]
    found, twin = (explain_clusters(each, 2, names=names) for each in (sparse.csr_array(X), X))
    assert set(found.key_columns[:2]) == {"gene700", "gene33"}
    assert [each.name for each in found.profiles] == [each.name for each in twin.profiles]
    assert found.rules == twin.rules
    assert np.corrcoef(found.map.points[:, 0], twin.map.points[:, 0])[0, 1] > 0.999


def test_a_code_is_told_as_its_value_and_copies_of_it_once():
    frame = pd.DataFrame({"channel": [1] * 60 + [2] * 30 + [3] * 20})
    frame["web"] = np.where(frame.channel == 2, "yes", "no")
    first, second, _ = explain_clusters(frame).profiles
    assert first.name == "channel = 1"
    assert len(second.traits) == 1


def test_dates_are_told_as_dates():
    days = np.r_[np.arange(100), 1000 + np.arange(60)]
    frame = pd.DataFrame({"joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")})
    matrix = days[:, None].astype(float)
    model = GlobalKMeans(2).fit(matrix)
    explanation = explain_labels(frame, matrix, model.labels_, model)
    assert [each.name for each in explanation.profiles] == ["Early joined", "Late joined"]
    assert explanation.profiles[0].traits[0].value_text == "2020-02-19"
    cutoff = explanation.rules[0].text.removeprefix("joined ≤ ")
    assert (frame.joined <= cutoff).sum() == 100


cells = st.sampled_from([0.0, 1.0, 2.5, -3.0, 1e9, 1e-9, np.nan])


@given(
    st.lists(st.tuples(cells, cells, st.sampled_from(["a", "b", None])), min_size=2, max_size=30)
)
def test_any_small_table_is_explained(rows):
    frame = pd.DataFrame(rows, columns=["x", "y", "kind"])
    matrix = np.column_stack([frame[["x", "y"]].fillna(0), np.arange(len(frame))])
    model = GlobalKMeans(2).fit(matrix)
    explanation = explain_labels(frame, matrix, model.labels_, model)
    summary = explanation.to_frame()
    assert summary["size"].sum() == len(frame)
    assert summary["name"].is_unique
    assert np.isfinite(explanation.map.points).all()
    assert all(abs(lean) <= 1 + 1e-9 for row in explanation.heat for lean in row.leans)
    assert all(len(explanation.distribution(name).values) == 2 for name in frame)
    assert all(explanation.typical_rows)
