"""The manual's code runs, and what its text says of the outcome is true."""

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.jobs.pages import EXAMPLES, run_page


def test_customer_segments(tmp_path):
    names = run_page(EXAMPLES / "customer-segments.md", tmp_path)
    result = names["result"]
    assert (result.n_clusters, result.grouped) == (4, True)
    assert result.summary()["share"].tolist() == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.04)
    assert result.profiles()["Higher in"].to_dict()["Response", "share with 1"] == "3"
    stayed, to_online, *_ = names["later"].drift.movement.counts[0]
    assert to_online / (stayed + to_online) == pytest.approx(0.25, abs=0.05)
    assert set(pd.read_csv(tmp_path / "next-month-segments.csv")["cluster"]) == {0, 1, 2, 3}


def test_gene_selection(tmp_path):
    names = run_page(EXAMPLES / "gene-selection.md", tmp_path)
    panel, control = names["panel"], names["control"]
    assert {int(gene[1:]) // 5 for gene in panel.selected} == {0, 1}
    assert all(len(others) == 4 for others in panel.summary()["stands_for"])
    assert panel.score > 0.85
    assert control.score == pytest.approx(control.baseline, abs=0.15)


def test_pipeline(tmp_path):
    names = run_page(EXAMPLES / "pipeline.md", tmp_path)
    assert names["accuracy"] > 0.9
    assert set(names["names"]) < set(names["X"])
    assert names["weights"].shape == (2, 6)


def test_single_cell(tmp_path):
    pytest.importorskip("anndata")
    names = run_page(EXAMPLES / "single-cell.md", tmp_path)
    assert names["result"].n_clusters == 5
    assert adjusted_rand_score(names["kind"], names["result"].labels) > 0.95
    assert all(int(gene[1:]) < 125 for gene in names["markers"].selected)
