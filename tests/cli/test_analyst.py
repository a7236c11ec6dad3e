"""A segmentation and a survey, finished with commands alone."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from clustersift import load
from tests.jobs.shoppers import shoppers

FIT = "cluster shop.xlsx -k 3 --use Mnt* --use Num*Purchases"
ACCURATE = [f"{how} inaccurate" for how in ("Very", "Moderately", "Slightly")]
ACCURATE += [f"{how} accurate" for how in ("Slightly", "Moderately", "Very")]
AGREE = ["Strongly disagree", "Disagree", "Slightly disagree", "Slightly agree", "Agree"]
AGREE += ["Strongly agree"]


def page(path):
    return html.unescape(Path(path).read_text(encoding="utf-8"))


@pytest.fixture
def shop(run):
    frame = shoppers()[0]
    frame.to_excel("shop.xlsx", index=False)
    return frame


def test_one_command_segments_and_a_second_shows_the_movement(run, shop):
    outputs = "--report a.html --out a.xlsx --sql a.sql --save a.model"
    names = "--name", "2=Big <b>spenders", "--name", "0==1+1"
    answer = run(f"{FIT} --describe Income --describe Response --json {outputs}", *names).json
    assert answer["columns_used"] == ["MntWines", "MntMeat", "NumWebPurchases"]
    rows = pd.read_excel("a.xlsx")
    assert set(rows.cluster_name[rows.cluster == 2]) == {"Big <b>spenders"}
    spend = (rows.MntWines + rows.MntMeat).groupby(rows.cluster).sum()
    assert answer["totals"][0]["values"] == pytest.approx(spend.tolist())
    assert f"{spend[2] / spend.sum():.0%} of the total of the 2 columns Mnt*" in page("a.html")
    assert "times as often" in page("a.html")
    assert "<b>spenders" not in Path("a.html").read_text(encoding="utf-8")
    assert "Region =" not in page("a.html")
    profiles = pd.read_excel("a.xlsx", "Profiles", index_col=[0, 1])
    expected = rows.groupby("cluster").Income.mean().tolist()
    assert profiles.loc["Income", "average"].iloc[:3].tolist() == pytest.approx(expected)
    cells = [cell for sheet in openpyxl.load_workbook("a.xlsx") for row in sheet for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
    assert load("a.model").names[2] == "Big <b>spenders"
    assert "\nCASE\n" in Path("a.sql").read_text()

    later, movers = shop[10:].copy(), rows.index[10:][rows.cluster[10:] == 0][:120]
    used = answer["columns_used"]
    later.loc[movers, used] = shop[rows.cluster == 2][used].median().round().to_numpy(int)
    later = pd.concat([later, shop[:4].assign(ID=range(4))]).sample(frac=1, random_state=0)
    later.to_csv("next.csv", index=False)
    line = "apply a.model next.csv --previous a.xlsx --report b.html --out b.csv"
    answer = run(f"{line} --json").json
    moves = answer["movement"]
    assert (moves["counts"][0][2], sum(moves["new"]), sum(moves["gone"])) == (120, 4, 10)
    assert all(each["drifted"] for each in answer["drift"])
    assert "120 of 590 returning rows changed cluster" in page("b.html")
    assert not re.search(rf"\b{shop.ID[movers[0]]}\b", page("b.html"))
    written = pd.read_csv("b.csv")
    moved = written[(written.previous_cluster == 0) & (written.cluster == 2)]
    assert set(moved.ID) == set(shop.ID[movers])
    assert set(written.cluster_name[written.cluster == 0]) == {"'=1+1"}
    assert "The largest move is of 120 rows" in run(line).out


@pytest.mark.parametrize("words", [ACCURATE, AGREE])
def test_a_weighted_survey_in_words_gives_the_segments_of_its_numbers(run, words):
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=400)
    items = np.clip(rng.normal(2.5 + 2 * kind[:, None], 1, (400, 6)).round(), 1, 6)
    numbers = pd.DataFrame(np.where(rng.random(items.shape) < 0.02, np.nan, items)).add_prefix("A")
    worded = numbers.map(lambda step: words[int(step) - 1], na_action="ignore")
    rest = {"age": rng.integers(18, 80, 400), "w": rng.uniform(0.5, 1.5, 400) * (1 + 2 * kind)}
    answers = []
    for name, frame in {"numbers": numbers, "words": worded}.items():
        frame.assign(**rest).to_csv(f"{name}.csv", index=False)
        line = f"cluster {name}.csv -k 2 --use A? --weight w --out {name}-out.csv --json"
        answers.append(run(line).json)
    first, second = (pd.read_csv(f"{name}-out.csv") for name in ("numbers", "words"))
    assert first.cluster.equals(second.cluster)
    assert answers[0]["clusters"] == answers[1]["clusters"]
    assert "cluster_name" not in first
    shares = first.groupby("cluster").w.sum() / first.w.sum()
    assert [each["share"] for each in answers[0]["clusters"]] == pytest.approx(shares.tolist())
    assert shares[0] > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--use Amt*", "No column matches 'Amt*'"),
        ("--describe Amt?", "No column matches 'Amt?'"),
        ("--ignore Amt*", "No column matches 'Amt*'"),
        ("--use ID", "its role is identifier"),
        ("--use Income --ignore Income", "both used and ignored"),
        ("--describe *", "Name those to fit on with --use"),
        ("--weight Balance", "'Balance' is negative in"),
        ("--weight Region", "'Region' must hold numbers"),
        ("--weight Income --method kernel", "cannot weigh rows"),
        ("-k 3 --name 3=Late", "no cluster 3"),
        ("--max-clusters 3 --name 7=Late", "no cluster 7"),
        ("--name Late", "as in 0=Regulars"),
        ("--name 0=a --name 0=b", "two names"),
        ("--name 0=", "not empty"),
        ("--sql shop.xlsx", "never overwritten"),
    ],
)
def test_a_bad_option_is_explained_and_nothing_is_written(run, shop, options, message):
    found = run("cluster shop.xlsx --out o.csv", *shlex.split(options))
    assert (found.status, found.out, Path("o.csv").exists()) == (2, "", False)
    assert message in found.err


def test_a_bad_previous_table_is_explained(run, shop):
    assert run(f"{FIT} --out a.csv --save a.model").status == 0
    rows, line = pd.read_csv("a.csv"), "apply a.model shop.xlsx --previous p.csv"
    faults = {
        "lacks the identifier 'ID'": rows.drop(columns="ID"),
        "no column 'cluster'": rows.drop(columns="cluster"),
        "0 to 2": rows.assign(cluster=rows.cluster + 1),
        "names just one row in both": rows.assign(ID=rows.ID + 10**7),
    }
    for message, frame in faults.items():
        frame.to_csv("p.csv", index=False)
        assert message in run(line).err
    rows.assign(cluster=(rows.cluster + 1) % 3).to_csv("p.csv", index=False)
    assert "If another model made it" in run(line).out
    assert "never overwritten" in run(f"{line} --out p.csv").err
    pd.concat([rows, rows[:2]]).to_csv("p.csv", index=False)
    assert run(f"{line} --id ID --json").json["movement"]["unmatched"] == 6


def test_inspect_shows_what_each_column_is_for(run, shop):
    found = run("inspect shop.xlsx --use Mnt* --weight Income --ignore Bal* --json").json
    actions = {column["name"]: column["action"] for column in found["columns"]}
    assert found["columns_used"] == ["MntWines", "MntMeat"]
    assert [actions[name] for name in ("Region", "Income", "Balance")] == [
        "described, not used",
        "weighs the rows",
        "set aside",
    ]


def test_a_format_1_model_reports_its_shares_and_says_what_it_cannot(run):
    folder = Path(__file__).parents[1] / "jobs" / "format1"
    table = str(folder / "customers.csv")
    assert run("apply --report a.html", str(folder / "kmeans.model"), table).status == 0
    assert "The clusters' shares" in page("a.html")
    assert "keeps no summary of its training columns" in page("a.html")
    refused = run("apply --report b.html", str(folder / "selection.model"), table)
    assert "this model picks columns" in refused.err
