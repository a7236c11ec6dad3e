"""The rules as SQL, run in two databases on the table as the user has it."""

import re
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

from clustersift import cluster_table

HOSTILE = ["O'Brien", 'say "hi"; --', "back\\", "%_? $1 :a", "金", "x'); DROP TABLE t; --"]
OFTEN = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
N_ROWS = 800


def telling_column(kind, group, rng):
    blurred = np.where(rng.random(N_ROWS) < 0.1, rng.integers(3, size=N_ROWS), group)
    gaps, number = rng.random(N_ROWS) < 0.1, rng.normal(10 + 5 * blurred).round(2)
    words = pd.Series(np.array(HOSTILE)[2 * blurred + rng.integers(2, size=N_ROWS)], dtype=object)
    return {
        "numbers": np.where(gaps, np.nan, number),
        "empty means something": np.where(blurred == 1, np.nan, number),
        "missing codes": np.where(gaps, -999, number),
        "numbers among words": np.where(gaps, rng.choice([" ", "NA"], N_ROWS), number.astype(str)),
        "words": words.mask(gaps, None),
        "spellings": words.mask(gaps, words.str.upper() + " "),
        "scale": pd.Series(OFTEN[2 * blurred], dtype=object).mask(gaps, None),
        "truths": blurred == 1,
        "codes": np.where(gaps, np.nan, blurred == 1),
        "dates": pd.Timestamp("2024-01-01") + pd.to_timedelta((10 * number).round(), "D"),
    }[kind]


def in_both_databases(frame, sql):
    query = f"SELECT {sql} FROM t ORDER BY place"
    t = frame.assign(place=range(len(frame)))
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        t.to_sql("t", lite, index=False)
        duck.register("t", t)
        return [np.ravel(base.execute(query).fetchall()) for base in (lite, duck)]


@pytest.mark.parametrize(
    "kind",
    [
        *("numbers", "empty means something", "missing codes", "words", "spellings"),
        *("scale", "truths", "codes", "dates", "numbers among words"),
    ],
)
def test_the_sql_gives_the_agreement_that_it_states(kind):
    rng = np.random.default_rng(0)
    group, name = rng.integers(3, size=N_ROWS), 'it\'s "x"\n*/ -- ; select'
    frame = pd.DataFrame({name: telling_column(kind, group, rng)})
    frame[["from", "a.b", "[c]"]] = rng.normal(2.0 * group[:, None], 1.5, (N_ROWS, 3))
    if kind in ("words", "spellings"):  # so that the rules have to name the values
        frame = frame[[name]]
    roles = {name: "number"} if kind == "dates" else None
    result = cluster_table(frame, 3, method="kmeans", roles=roles, names=["a\nEND; --"])
    tree = result.explanation.tree
    assert name in tree.columns
    stated = float(re.search(r"on ([\d.]+)% of rows", result.sql)[1])
    lite, duck = in_both_databases(frame, result.sql)
    np.testing.assert_array_equal(lite, duck)
    agreement = np.mean((lite == result.labels)[result.explanation.sampled_rows[tree.held_out]])
    assert agreement == pytest.approx(tree.agreement)
    assert 70 < stated <= 100 * agreement + 1e-9 < stated + 0.1


def test_one_cluster_has_sql_too():
    frame = pd.DataFrame({"x": np.arange(30.0) ** 2})
    found = in_both_databases(frame, cluster_table(frame, 1, method="kmeans").sql)
    assert np.unique(found).tolist() == [0]


@pytest.mark.parametrize(("yes", "no"), [("Yes", "No"), ("True", "False"), ("1", "")])
def test_the_sql_runs_on_a_file_as_duckdb_reads_it(tmp_path, yes, no):
    rng = np.random.default_rng(0)
    said = rng.choice([yes, no, ""], N_ROWS)
    frame = pd.DataFrame(
        {"said": said, "again": np.where(said == "", no, said), "x": rng.normal(size=N_ROWS)}
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = cluster_table(tmp_path / "t.csv", len({yes, no, ""}), method="kmeans", ignore="x")
    with duckdb.connect() as duck:
        found = duck.execute(f"SELECT {result.sql} FROM read_csv(?)", [str(tmp_path / "t.csv")])
        np.testing.assert_array_equal(np.ravel(found.fetchall()), result.labels)
