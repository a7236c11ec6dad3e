"""`cluster --out` keeps every cell, whatever the two formats are."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

ODD = ["+491702345678", "251.10", "6E6", "007", "unknown", "1,5", "-0", "0x1F", "12", "3.5", "1/2"]
WORDS = ["fox,", "it's", '"so"', "a;b", "x\ty", "end\n", "Köln", "#5"]


def random_table(seed, n_rows=40):
    rng = np.random.default_rng(seed)
    columns = {
        "x": rng.normal(size=n_rows),
        "count": rng.integers(-5, 10**12, n_rows),
        "gappy": np.where(rng.random(n_rows) < 0.2, np.nan, rng.integers(0, 999, n_rows) / 8),
        "code": rng.choice(rng.choice(ODD, 3, replace=False), n_rows),
        "long": [str(10**19 + int(number)) for number in rng.integers(0, 10**9, n_rows)],
        "said": [" ".join([*rng.choice(WORDS, rng.integers(1, 400)), "."]) for _ in range(n_rows)],
        "vector": rng.normal(size=(n_rows, 30)).tolist(),
    }
    index = pd.Index([f"k{number}" for number in rng.permutation(n_rows)], name="key")
    return pd.DataFrame(columns, index)[list(rng.permutation(list(columns)))]


def save(frame, path):
    if path.endswith("parquet"):
        frame.to_parquet(path)
    elif path.endswith("jsonl"):
        records = frame.reset_index().astype(object).replace({np.nan: None}).to_dict("records")
        with open(path, "w") as file:  # noqa: PTH123
            file.writelines(json.dumps(record) + "\n" for record in records)
    elif path.endswith("xlsx"):
        frame.to_excel(path)
    else:
        frame.to_csv(path, sep="\t" if path.endswith("tsv") else ",")


def reread(path):
    if path.endswith("parquet"):
        return pd.read_parquet(path)
    as_they_are = {"dtype": object, "keep_default_na": False}
    if path.endswith("xlsx"):
        return pd.read_excel(path, **as_they_are)
    return pd.read_csv(path, sep="\t" if path.endswith("tsv") else ",", **as_they_are)


def is_same(cell, found):
    if isinstance(cell, list):
        return cell == (json.loads(found) if isinstance(found, str) else list(found))
    if isinstance(cell, str):
        return cell == str(found)
    return (found == "" or pd.isna(found)) if pd.isna(cell) else float(cell) == float(found)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", ["t.csv", "t.tsv", "t.xlsx", "t.parquet", "t.jsonl"])
def test_every_cell_is_found_again(run, source, seed):
    frame = random_table(seed)
    frame["x"] = frame["x"].round(14 if source == "t.xlsx" else 17)  # pandas writes 16 digits
    save(frame, source)
    for out in ("o.csv", "o.tsv", "o.xlsx", "o.parquet"):
        done = run(f"cluster {source} -k 2 --method kmeans --json --out {out}")
        assert done.status == 0, done.err
        found = reread(out)
        assert list(found) == ["key", *frame, "cluster"]
        for name, cells in frame.reset_index().items():
            assert all(map(is_same, cells, found[name])), (out, name)
        assert len(found) == len(frame)


def test_prices_keep_their_zeros_and_stay_numbers(run):
    prices = [f"{cents / 100:.2f}" for cents in range(400, 1200, 10)]
    pd.DataFrame({"price": prices}).to_csv("t.csv", index=False)
    assert run("cluster t.csv -k 2 --out o.parquet").status == 0
    assert [repr(cell) for cell in reread("o.parquet")["price"]] == [
        repr(Decimal(p)) for p in prices
    ]
