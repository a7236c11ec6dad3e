import dataclasses
import subprocess
import sys

import numpy as np
import pytest
from rich.console import Console
from sklearn.datasets import load_iris

from clustersift.explain.source import Provenance
from clustersift.kmeans.choice import ClusterChoice
from clustersift.report.terminal import cluster_text, inspect_text, rendered, selection_text
from clustersift.selection.separability.estimator import SeparabilitySelector
from clustersift.selection.structure.estimator import StructureSelector
from clustersift.tables.columns import Column, Spelling
from tests.explain.tables import explain_clusters, explain_picks, shoppers

SOURCE = Provenance("shoppers.csv", 600, 4)


def flat(renderable):
    return " ".join(rendered(renderable).split())


def test_clusters_come_with_sizes_and_values_in_the_files_units():
    frame, group = shoppers()
    explanation = explain_clusters(frame[["income", "age (years)"]])
    text = flat(cluster_text(explanation, SOURCE))
    assert "Group 0 300 rows (50%)" in text
    assert f"income {frame.income[group == 0].median():,.0f} median" in text
    assert not {"rules", "map", "heat"} & set(vars(explanation))


def test_a_continuum_is_called_one_and_other_counts_are_offered():
    explanation = explain_clusters(np.random.default_rng(0).normal(size=(200, 3)))
    explanation.choice = ClusterChoice(3, False, (2, 3, 4, 5), (0.1, 0.4, 0.3, 0.2), False)
    text = flat(cluster_text(explanation, SOURCE))
    assert "divided into 3 segments" in text
    assert "continuum" in text
    assert "edge" not in text
    assert [each.n_clusters for each in explanation.alternatives] == [3, 4, 5]
    explanation.choice = dataclasses.replace(explanation.choice, grouped=True, at_edge=True)
    text = flat(cluster_text(explanation, SOURCE))
    assert "edge of the range" in text


def test_picks_come_with_three_scores(picks):
    validation, text = picks.validation, flat(selection_text(picks, SOURCE))
    assert f"score {validation.score:.1%}" in text
    assert f"{validation.all_columns:.1%} for all columns and 33.3% for a trivial guess" in text


@pytest.mark.parametrize("kind", [SeparabilitySelector, StructureSelector])
def test_a_patents_own_scores_are_not_called_shares(kind):
    X, y = load_iris(return_X_y=True)
    y = y if kind is SeparabilitySelector else None
    explanation = explain_picks(X, y, 2, selector=kind.as_published())
    picks, text = explanation.picks, flat(selection_text(explanation, SOURCE))
    assert f" {picks.adds[0]:.3g} " in text
    assert "patent's own criterion" in text


def test_noise_and_leaks_are_named():
    X = np.random.default_rng(0).normal(size=(200, 30))
    noise = explain_picks(X, np.arange(200) % 2, 3)
    assert "no better than luck" in flat(selection_text(noise, SOURCE))
    leak = explain_picks(X, 2 * X[:, 4], 1, names=[f"x{j}" for j in range(30)])
    assert "x4 alone gives y away" in flat(selection_text(leak, SOURCE))


@pytest.mark.parametrize("job", ["cluster", "select", "inspect"])
def test_users_text_stays_text(job, clusters, picks, source):
    shown = {
        "cluster": cluster_text(clusters, source),
        "select": selection_text(picks, source),
        "inspect": inspect_text(source),
    }[job]
    text = rendered(shown, Console(width=200, color_system=None))
    assert all(
        name in text for name in ("<script>alert(1)</script>", "$x^$ [bold]", "套餐 Société")
    )
    assert "\x1b" not in text
    assert job == "cluster" or r"\x1b[2Jnoise" in text


def test_inspect_lists_the_odd_columns_of_a_wide_table():
    notes = [Column(f"g{j}", "number", "", Spelling()) for j in range(20_000)]
    notes[15_000] = Column("sample", "identifier", "", Spelling())
    text = rendered(inspect_text(Provenance("wide.csv", 10, 20_000, tuple(notes))))
    assert "identifier" in text
    assert "19,700 with the role number" in text


def test_terminal_text_needs_neither_matplotlib_nor_jinja():
    code = (
        "import sys, clustersift.report.terminal; print({'matplotlib', 'jinja2'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"
