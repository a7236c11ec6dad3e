import numpy as np
import pytest

from benchmarks.harness.datasets import Data, Labelled
from benchmarks.harness.figures import Figure, ari
from benchmarks.harness.page import render_section, write_section
from benchmarks.harness.suites import Measure


@pytest.mark.parametrize(
    ("ours", "limits", "met"),
    [
        (5, {"at_least": 5}, True),
        (4.99, {"at_least": 5}, False),
        (0.2, {"at_most": 0.15}, False),
        (np.nan, {"at_most": 1}, False),
        (1, {}, None),
    ],
)
def test_the_verdict_follows_from_the_limits(ours, limits, met):
    assert Figure("speed", ours, **limits).met is met


def test_ari_leaves_out_noise():
    assert ari([0, 0, 1, 1, -1, -1], [1, 1, 0, 0, 0, 1]) == 1


def test_decoys_are_shuffled_copies():
    X = np.arange(100.0).reshape(50, 2)
    wider = Labelled("ramps", X, np.zeros(50)).with_decoys().X
    np.testing.assert_array_equal(np.sort(wider, axis=0), np.tile(X, 5))
    assert (wider == np.tile(X, 5)).all(axis=0).tolist() == [True] * 2 + [False] * 8


def test_a_run_replaces_only_its_own_section(tmp_path):
    page = tmp_path / "page.md"
    for suite, name, value in [
        ("kernel", "b", 1),
        ("kernel", "a", 2),
        ("kmeans", "a", 3),
        ("kernel", "b", 4),
    ]:
        measure = Measure(suite, name, ari)
        section = render_section(
            measure,
            [Figure("figure", value, at_least=4, form="{}", detail=[{"input": value}])],
            Data(),
        )
        write_section(page, measure, section, ["a", "b"])
    rows = [line for line in page.read_text().splitlines() if "| figure" in line]
    assert [row.split("|")[3].strip() for row in rows] == ["3", "2", "4"]
    assert ["missed" in row for row in rows] == [True, True, False]
    by_input = (tmp_path / "page-by-input.md").read_text().splitlines()
    assert [line for line in by_input if line[2:3].isdigit()] == ["| 3 |", "| 2 |", "| 4 |"]
