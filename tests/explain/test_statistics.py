"""The binned and sampled statistics, against literal versions and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clustersift.engine.sampling import stratified_rows
from clustersift.explain import wording
from clustersift.explain.bins import MISSING, as_column
from clustersift.explain.clusters.rules import grow_tree
from clustersift.explain.contrasts import contrast
from clustersift.jobs.clustering.checks import best_overlaps


def tree_for(frame, inside):
    """Grow a tree, and give for each rule's branches the rows that pass."""
    columns = {
        name: as_column(name, frame[name], "category" if name == "kind" else "number")
        for name in frame
    }
    held_out = np.arange(0, len(frame), 4)
    tree = grow_tree(list(columns.values()), inside.astype(int), np.ones(len(frame)), held_out)
    passed = [
        [np.all([frame[c.column].map(c.passes) for c in branch], axis=0) for branch in r.branches]
        for r in tree.rules
    ]
    return tree, passed


def test_strength_and_lean_are_the_kolmogorov_smirnov_and_mann_whitney_statistics():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=500)
    values = rng.poisson(5 + 3 * labels).astype(float)
    found = contrast(as_column("x", pd.Series(values), "number"), labels, 2, np.ones(500))
    ones, zeros = values[labels == 1], values[labels == 0]
    assert list(found.direction) == ["low", "high"]
    assert found.strength[1] == pytest.approx(stats.ks_2samp(ones, zeros).statistic)
    wins = stats.mannwhitneyu(ones, zeros).statistic / len(ones) / len(zeros)
    assert found.lean[1] == pytest.approx(2 * wins - 1)


@given(st.integers(0, 10**6), st.sampled_from([1e-150, 1e-3, 1, 1e150]), st.sampled_from([0, 1e9]))
def test_bins_follow_their_edges_in_any_units(seed, unit, origin):
    values = (origin + np.random.default_rng(seed).lognormal(size=400)) * unit
    column = as_column("x", pd.Series(values), "number")
    assert 40 < len(column.edges) < MISSING
    edges = np.r_[-np.inf, column.edges, np.inf]
    assert ((edges[column.codes] < values) & (values <= edges[column.codes + 1])).all()
    assert len({column.text(value) for value in np.quantile(values, [0.25, 0.5, 0.75])}) == 3


def test_a_rule_recovers_a_box_and_a_level():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(10, size=(2000, 3)), columns=["a", "b", "c"])
    frame["kind"] = rng.choice(["x", "y", "z"], 2000)
    inside = (frame.a.between(3, 6) & (frame.kind != "y")).to_numpy()
    tree, passed = tree_for(frame, inside)
    assert set(tree.rules[1].text.split(" and ")) == {"2 < a ≤ 6", "kind ≠ y"}
    assert (passed[1][0] == inside).all()
    assert (tree.agreement, tree.rules[1].recall, tree.rules[1].precision) == (1, 1, 1)


def test_rules_for_random_rows_partition_them_and_are_not_flattered():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 12))).add_prefix("x")
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    inside = rng.random(200) < 0.5
    tree, passed = tree_for(frame, inside)
    assert (np.sum([*passed[0], *passed[1]], axis=0) == 1).all()
    assert np.mean(np.any(passed[1], axis=0) == inside) > 0.65 > tree.agreement


def test_overlaps_are_jaccard_indices():
    first, second = np.random.default_rng(0).integers([[3], [4]], size=(2, 90))
    expected = [
        max(
            ((first == a) & (second == b)).sum() / ((first == a) | (second == b)).sum()
            for b in range(4)
        )
        for a in range(3)
    ]
    np.testing.assert_allclose(best_overlaps(first, second, np.ones(90)), expected)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=8))
def test_a_sample_is_bounded_and_its_weights_restore_the_sizes(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows, _, _ = sample = stratified_rows(labels, np.array(sizes), 400)
    assert len(rows) <= 510
    assert (np.diff(rows) > 0).all()
    assert (np.bincount(labels[rows]) >= np.minimum(sizes, 12)).all()
    weights = sample.weights
    np.testing.assert_allclose(np.bincount(labels[rows], weights), sizes)


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (52247.25, 65000, "52,247"),
        (1970, 40, "1970"),
        (43.921, 17, "43.9"),
        (-0.0001, 2, "0"),
        (1e9 + 10.5, 11, "1,000,000,010.5"),
        (1.23456e-150, 1e-150, "1.23e-150"),
        (np.nan, 1, "missing"),
    ],
)
def test_numbers_keep_the_digits_that_matter(value, spread, text):
    assert wording.number(value, spread) == text


def test_percentages_never_round_to_none_or_all():
    assert [wording.percent(each) for each in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
