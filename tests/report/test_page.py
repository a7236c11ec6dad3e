import html
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from clustersift.explain.source import Provenance
from clustersift.report.page import cluster_page, for_notebook, selection_page
from clustersift.report.text import printable
from clustersift.tables.columns import Column, Spelling
from tests.explain.tables import explain_clusters, explain_picks, shoppers

SOURCE = Provenance("shoppers.csv", 600, 4)


def test_the_cluster_page_opens_with_the_answer_and_holds_every_part(clusters, source):
    page = cluster_page(clusters, source)
    assert (
        re.search("<h1>(.*)</h1>", page)[1]
        == f"The 600 rows fall into {clusters.n_clusters} groups"
    )
    text = html.unescape(page)
    assert all(printable(each.name) in text for each in clusters.profiles)
    branches = [branch for rule in clusters.rules for branch in rule.branches]
    assert all(printable(each.text) in text for branch in branches for each in branch)
    assert page.count("<svg") == 2
    assert "<script" not in page
    assert "\x1b" not in page


def test_a_page_neither_follows_nor_changes_the_users_matplotlib_settings(picks, source):
    page = selection_page(picks, source)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        settings = dict(matplotlib.rcParams.copy())
        assert selection_page(picks, source) == page
        assert dict(matplotlib.rcParams.copy()) == settings


@pytest.mark.parametrize("target", [None, "income"])
def test_selection_pages_with_no_target_or_a_numeric_one(target):
    frame = shoppers()[0]
    explanation = explain_picks(frame, frame.pop(target) if target else None, 2)
    page = selection_page(explanation, SOURCE)
    assert all(name in page for name in explanation.picks.columns)
    assert ("trivial guess" in page) == bool(target)
    assert not re.search(r"\bnan\b", page)


@pytest.mark.parametrize(("values", "k"), [([1.0, 5.0], 2), ([1.0, 2.0, 4.0], 1)])
def test_the_smallest_tables_get_a_page(values, k):
    page = cluster_page(explain_clusters(np.array(values)[:, None], k), SOURCE)
    assert f"The {len(values)} rows" in page
    assert not re.search(r"\bnan\b", page)


def test_identifiers_stay_off_the_page():
    frame = shoppers()[0]
    addresses = pd.DataFrame({"mail": [f"person{row}@example.org" for row in frame.index]})
    explanation = explain_clusters(frame.join(addresses))
    first = explanation.typical_rows[0][0]
    assert first.identifiers == {"mail": addresses.mail[first.row]}
    assert "example.org" not in cluster_page(explanation, SOURCE)


def test_many_clusters_and_columns_keep_the_page_small():
    X, _ = make_blobs(400, 120, centers=50, random_state=0)
    notes = tuple(Column(f"column {j}", "number", "", Spelling()) for j in range(20_000))
    source = Provenance("wide.csv", 400, 20_000, notes, ("A note." * 1000,) * 20_000)
    page = cluster_page(explain_clusters(pd.DataFrame(X).add_suffix(" level"), 50), source)
    assert page.count("<article") == 50
    assert len(page.encode()) < 1_000_000


def test_the_notebook_gets_one_frame_with_the_page_inside(picks, source):
    page = selection_page(picks, source)
    inside = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', for_notebook(page))
    assert html.unescape(inside[1]) == page
