import io
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustersift import __version__
from clustersift.tables.options import ReadOptions
from tests.jobs.samples import USED, customers

FRAME, GROUP = customers()
ROOT = Path(__file__).parents[2]
COMMANDS = ["cluster", "select", "apply", "inspect"]


def test_cluster_prints_the_answer_and_keeps_notes_apart(run):
    status, out, err = run("cluster in.csv")
    assert status == 0
    assert "240 rows fall into 3 groups" in out
    assert "Note:" not in out
    assert "Set aside 'customer_id'" in err


def test_cluster_writes_every_line_unchanged(run):
    answer = run("cluster in.csv -k 3 --json --out out.csv --report page.html --save model").json
    expected = {"n_rows": 240, "columns_used": USED, "n_clusters": 3, "grouped": True}
    assert answer.items() >= expected.items()
    lines = zip(Path("in.csv").read_text().splitlines(), ["cluster", *GROUP], strict=True)
    assert Path("out.csv").read_text().splitlines() == [f"{line},{end}" for line, end in lines]
    assert "3 groups" in Path("page.html").read_text(encoding="utf-8")
    assert run("apply model in.csv --out again.csv").status == 0
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


def test_too_low_a_maximum_is_flagged(run):
    assert run("cluster in.csv --max-clusters 2 --json").json["at_edge"] is True
    assert run("cluster in.csv --json").json["at_edge"] is False


def test_apply_reports_shares_and_unseen_categories(run):
    run("cluster in.csv -k 3 --save model")
    FRAME[GROUP == 1].assign(plan="student", cluster="mine").to_parquet("next.parquet")
    _, out, err = run("apply model next.parquet --out out.csv")
    assert re.search(rf"1 +{sum(GROUP == 1)} +100% +{np.mean(GROUP == 1):.0%}", out)
    assert "'student'" in err
    assert "'cluster_2'" in err
    assert pd.read_csv("out.csv").iloc[0, -2:].tolist() == ["mine", 1]
    assert [each["size"] for each in run("apply model in.csv --json").json["clusters"]] == list(
        np.bincount(GROUP)
    )


def test_select_and_apply_reduce_alike(run):
    answer = run("select in.csv --target age -n 1 --json --out out.csv --save model").json
    assert answer["selected"] == ["visits"]
    assert answer["columns_used"] == USED[1:]
    assert answer["score"] > 0.8 > answer["baseline"]
    assert "customer_id, visits and age" in run("apply model in.csv --out again.csv").out
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


def test_select_takes_a_fraction(run):
    assert len(run("select in.csv -n 0.4 --json").json["selected"]) == 2


def test_inspect_gives_roles_and_obeys_overrides(run):
    answer = run("inspect in.csv --json --role visits=identifier --ignore noise --target age").json
    roles = [column["role"] for column in answer["columns"]]
    assert roles == ["identifier", "target", "number", "identifier", "category", "ignored"]
    assert answer["columns_used"] == ["spend", "plan"]
    assert re.search(r"customer_id +identifier +set aside", run("inspect in.csv").out)


def test_reading_options_reach_the_reader(run):
    Path("odd.txt").write_text("1|2\n3|4\n5|7\n8|9\n")
    assert run("inspect odd.txt --json --separator |").json["n_rows"] == 4
    answer = run("inspect odd.txt --json --separator | --header-rows 1 --footer-rows 1").json
    assert (answer["n_rows"], [c["name"] for c in answer["columns"]]) == (2, ["1", "2"])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_offered_and_documented(run, command):
    offered = set(re.findall(r"^  (?:-\w.*, )?(--[a-z-]+)", run(f"{command} --help").out, re.M))
    reading = {"--" + field.name.replace("_", "-") for field in fields(ReadOptions)}
    assert reading <= {option.replace("--no-", "--") for option in offered}
    manual = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert offered <= set(re.findall(r"--[a-z-]+", manual))


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("in.csv").read_bytes())))
    assert run("cluster - -k 3 --json --out out.csv").json["n_rows"] == 240


def test_the_example_is_clustered_by_cultivar(run):
    run("cluster --ignore cultivar --out out.csv", str(ROOT / "examples" / "wine.csv"))
    wine = pd.read_csv("out.csv")
    counts = pd.crosstab(wine["cluster"], wine["cultivar"])
    assert len(counts) == 3
    assert counts.max().sum() > 0.9 * len(wine)


def test_a_warning_becomes_a_note(run):
    Path("twins.csv").write_text("a,b\n" + "0.5,1.5\n5.5,7.5\n" * 5)
    found = run("cluster twins.csv -k 3 --json")
    assert found.json["n_clusters"] == 2
    assert "Note: Found 2 of the 3 clusters" in found.err


def test_text_stays_text(run):
    FRAME.rename(columns={"age": "[bold]x", "customer_id": "\x1b[2Jid"}).to_parquet("in.parquet")
    for command in ("cluster", "select", "inspect"):
        _, out, err = run(f"{command} in.parquet")
        assert "[bold]x" in out
        assert "\x1b" not in out + err


def test_version(run):
    assert run("--version") == (0, f"clustersift {__version__}\n", "")
