"""Columns to use and to describe, weights, names, and what a model keeps to show drift."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from clustersift import InputError, cluster_table, load, select_columns
from clustersift.tables.names import picked
from tests.jobs.samples import marked_cells, unpack
from tests.jobs.shoppers import shoppers

USE = ["Mnt*", "Num*"]


def fit(table, k=3, **options):
    return cluster_table(table, k, **{"method": "kmeans", "use": USE} | options)


def figures(result):
    return {each.label: each for each in result.explanation.description.figures}


def test_a_name_wins_over_a_pattern():
    names = ["a*", "ab", "Why?", "Why!", "p [USD] 1", "AC"]
    assert list(picked(["a*", "why?"], names)) == ["a*", "Why?"]
    assert list(picked(["p [USD]*", "?c"], names)) == ["p [USD] 1", "AC"]
    result = fit(shoppers()[0], use=["MntMeat", "Num*"], ignore=["Mnt*", "Region"])
    assert result.columns_used == ["MntMeat", "NumWebPurchases"]
    described = [each.column for each in figures(result).values() if not each.fitted]
    assert described == ["Income", "Response", "Balance"]


def test_a_selection_takes_patterns_too():
    found = select_columns(shoppers()[0], "Response", 2, include="Mnt*", ignore="Re*")
    assert found.selected == ["MntWines", "MntMeat"]
    assert "Region" not in found.columns_used


def test_described_columns_have_no_say_in_the_fit():
    frame = shoppers()[0]
    alone = fit(frame[["MntWines", "MntMeat", "NumWebPurchases"]], use=())
    beside = fit(frame, use=(), describe=["Income", "Re*", "Balance"])
    np.testing.assert_array_equal(alone.labels, beside.labels)
    assert alone.explanation.description is None


def test_figures_are_weighted_and_come_from_all_rows():
    frame = shoppers(25_000)[0].astype({"Income": float})
    frame["w"] = np.random.default_rng(0).exponential(1000, len(frame))
    frame.loc[::7, "Income"], frame.loc[::9, "Region"], frame.loc[::50, "w"] = np.nan, None, np.nan
    result = fit(frame, weight="w")
    assert result.explanation.n_sampled < len(frame)
    w, found = frame.w.fillna(0), figures(result)

    def sums(values):
        return (values * w).groupby(result.labels).sum()

    np.testing.assert_allclose(found["Income"].values, sums(frame.Income) / sums(frame.Income > 0))
    np.testing.assert_allclose(
        found["Region = West"].values, sums(frame.Region == "West") / sums(1)
    )
    np.testing.assert_allclose(result.summary()["share"], sums(1) / w.sum())
    totals = {each.label: each.values for each in result.explanation.description.totals}
    np.testing.assert_allclose(totals["Income"], sums(frame.Income))
    assert "Balance" not in totals
    assert any("500 rows with a weight that is 0 or empty" in note for note in result.notes)


def test_weights_move_the_fit_and_their_unit_does_not():
    frame, group = shoppers()
    frame["w"] = np.where(group == 2, 10.0, 1)
    small, large = (fit(frame.assign(w=frame.w * x), method="auto", weight="w") for x in (1, 1024))
    np.testing.assert_array_equal(small.labels, large.labels)
    assert set(small.labels[group == 2]) == {0}
    assert small.model.apply(frame).drift.now == pytest.approx(small.summary()["share"].tolist())
    assert "count rows" in small.model.apply(frame.drop(columns="w")).notes[-1]


def test_only_differences_beyond_chance_are_marked():
    frame = shoppers()[0]
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.lognormal(0, 1.5, (len(frame), 80))).add_prefix("noise")
    found = figures(fit(frame.join(noise)))
    assert {label for label in found if any(found[label].marks)} == {"Income", "Response = 1"}
    assert found["Income"].marks[::2] == (-1, 1)


def test_one_rows_value_is_never_shown():
    frame, group = shoppers()
    frame["Bonus"] = np.where(group == 0, frame.Income, np.nan)
    frame.loc[np.flatnonzero(group == 2)[0], ["Bonus", "Region"]] = 987_654, "Eve's farm"
    result = fit(frame)
    assert not [text for text in ("987,654", "farm") if text in result.html + result.explain()]


def test_names_belong_to_one_number_of_clusters():
    result = fit(shoppers()[0], names={1: "Online"})
    assert result.named(["Quiet"]).summary()["name"][:2].tolist() == ["Quiet", "Online"]
    assert result.to_frame().cluster_name[result.labels == 1].eq("Online").all()
    other = result.at(2)
    assert "Online" not in other.explain()
    assert "cluster_name" not in other.to_frame()
    assert len(figures(other)["Income"].values) == 2
    with pytest.raises(InputError, match="no cluster 2"):
        other.named({2: "Late"})


def test_a_generated_name_needs_a_difference_that_matters_and_holds_for_most_rows():
    rng = np.random.default_rng(0)
    group = np.arange(4000) % 2
    frame = pd.DataFrame(
        {
            "x": rng.normal(20 * group),
            "slight": np.clip(rng.normal(3.3 + 0.5 * group, 1.4).round(), 1, 6),
            "rare": np.where(rng.random(4000) < 0.4 * group, "yes", None),
        }
    ).fillna("no")
    names = fit(frame, 2, use=(), scaling="none").summary()["name"]
    assert {name.split(",")[0] for name in names} == {"High x", "Low x"}
    assert not names.str.contains("slight|yes").any()


def test_a_lazy_table_gives_the_same_figures_and_outputs(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    frame = shoppers()[0].assign(w=lambda frame: 1.0 + frame.Response)
    parts = [frame[:250], frame[:0], frame[250:]]
    lazy = dd.from_map(lambda at: parts[at], range(3), meta=frame[:0])
    whole, cut = (fit(table, weight="w", names=["Quiet"]) for table in (frame, lazy))
    pd.testing.assert_frame_equal(whole.profiles(), cut.profiles())
    assert whole.sql == cut.sql
    cut.write(tmp_path / "first")
    later = cut.model.apply(lazy, previous=tmp_path / "first")
    assert (later.drift.movement.n_matched, later.drift.movement.n_moved) == (600, 0)
    later.write(tmp_path / "second.csv")
    for rows in (pd.read_csv(tmp_path / "second.csv"), later.to_frame().compute()):
        assert rows.previous_cluster.tolist() == whole.labels.tolist()
        assert rows.cluster_name.tolist() == whole.to_frame().cluster_name.tolist()


def test_anndata_is_described_by_its_annotations(tmp_path):
    anndata = pytest.importorskip("anndata")
    values, group = marked_cells()
    obs = pd.DataFrame({"tissue": np.array(["gut", "skin", "lung"])[group], "w": 1.0 + group})
    data = anndata.AnnData(sparse.csr_matrix(values), obs.set_axis([f"c{i}" for i in obs.index]))
    data.var_names = [f"g{j}" for j in range(12)] + [f"mt{j}" for j in range(28)]
    result = fit(data, use="g*", describe=["tissue", "mt3"], weight="w")
    found = figures(result)
    assert len(result.columns_used) == 12
    assert sorted(found["tissue = gut"].values) == [0, 0, 1]
    assert found["mt3"].overall == pytest.approx(np.average(values.toarray()[:, 15], weights=obs.w))
    assert "tissue = gut" in figures(fit(data, use="g*"))
    assert '"g' in result.sql
    result.write(tmp_path / "cells.xlsx")
    later = result.model.apply(data, previous=tmp_path / "cells.xlsx")
    assert "0 of 150 returning rows" in later.html


def test_a_model_keeps_only_coarse_shares_and_finds_only_real_drift(tmp_path):
    frame = shoppers()[0]
    frame.loc[3, ["Income", "Region"]] = 987_654, "Eve's farm"
    fit(frame, use=()).save(tmp_path / "model")
    kept = unpack(tmp_path / "model")[0]["model"]["baselines"]
    assert not [text for text in ("987", "farm") if text in json.dumps(kept)]
    assert all(min(each["percentages"][:-2]) >= 2 for each in kept)
    model, later = load(tmp_path / "model"), shoppers(seed=1)[0]
    same = model.apply(later).drift
    assert not any([*same.marks, *(each.drifted for each in same.columns)])
    later = later.assign(Balance=later.Balance + 60, Region=later.Region.str.upper())
    columns = model.apply(later.rename(columns=str.lower)).drift.columns
    assert [each.column for each in columns if each.drifted] == ["Balance"]


def test_an_earlier_output_is_clustered_as_its_input_was(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3))).add_prefix("x")
    cluster_table(table, 2).write(tmp_path / "first.parquet", clarity=True)
    again = cluster_table(tmp_path / "first.parquet", 3)
    assert np.array_equal(again.labels, cluster_table(table, 3).labels)
    assert "an earlier result" in " ".join(again.notes)
    assert (
        "cluster" in cluster_table(tmp_path / "first.parquet", 3, use="*").to_dict()["columns_used"]
    )
