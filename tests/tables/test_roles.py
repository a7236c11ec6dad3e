import numpy as np
import pandas as pd
import pytest

from clustersift.tables.reading import open_table

N = 200
rng = np.random.default_rng(0)
DISTINCT = rng.choice(np.arange(20_000, 900_000), N, replace=False)
REPEATING = rng.integers(1, 40, N)
SMALL = rng.integers(1, 5, N)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("CustomerID", DISTINCT, "identifier"),
        ("CUSTOMERID", REPEATING, "identifier"),
        ("store_id", REPEATING, "identifier"),
        ("Sample Number", REPEATING, "identifier"),
        ("zip code", DISTINCT, "identifier"),
        ("row", rng.permutation(N), "identifier"),
        ("n", np.arange(1, N + 1), "identifier"),
        ("subject", REPEATING, "identifier"),
        ("who", [f"P{i}" for i in range(N)], "identifier"),
        ("who", [f"P{i // 2}" for i in range(N)], "identifier"),
        ("income", DISTINCT, "number"),
        ("income", np.sort(DISTINCT), "number"),
        ("bid", DISTINCT, "number"),
        ("year", np.arange(1820, 1820 + N), "number"),
        ("age", np.arange(N), "number"),
        ("amount paid", DISTINCT, "number"),
        ("uric acid", REPEATING, "number"),
        ("number of visits", REPEATING, "number"),
        ("copy number", REPEATING, "number"),
        ("NO", REPEATING, "number"),
        ("ID", rng.normal(size=N), "number"),
        ("hours on phone", REPEATING % 12, "number"),
        ("phone", np.array(["Apple", "Samsung", "Nokia"])[SMALL % 3], "category"),
        ("phone", 5_550_000 + DISTINCT // 100, "identifier"),
        ("loan", DISTINCT, "number"),
        ("stock", DISTINCT, "number"),
        ("loan", 7000 + rng.permutation(N), "identifier"),
        ("soil", pd.Categorical(REPEATING), "category"),
        ("", [f"\ufeff{i}" if i % 20 == 0 else str(i) for i in range(1, N + 1)], "identifier"),
        ("rating", SMALL, "number"),
        ("Region", SMALL, "category"),
        ("has_id", SMALL % 2, "category"),
        ("colour", rng.choice(["red", "green", "blue"], N), "category"),
        ("said", [f"it was about {i} times too slow" for i in range(N)], "text"),
        ("Comments", ["Nest was empty.", "No blood taken."] + [None] * (N - 2), "text"),
        ("start", pd.date_range("2020", periods=N), "date"),
        ("order date", 45_000 + REPEATING, "date"),
        ("site", ["x"] * N, "constant"),
        ("notes", [None] * N, "constant"),
    ],
)
def test_roles(name, values, role):
    column = open_table(pd.DataFrame({name: values})).columns[0]
    assert (column.role, column.used) == (role, role in ("number", "category"))


@pytest.mark.parametrize(
    ("long", "identifiers"),
    [
        ({0: DISTINCT}, ["0"]),
        ({2: 520_000 + DISTINCT // 60}, ["2"]),
        ({2: DISTINCT}, []),
        ({0: DISTINCT, 1: DISTINCT[::-1]}, []),
    ],
)
def test_identifiers_without_a_name(long, identifiers):
    table = open_table(pd.DataFrame(dict.fromkeys(range(5), REPEATING) | long))
    assert [column.name for column in table.columns if not column.used] == identifiers


def test_wishes_override_roles(customers):
    roles = {"Customer ID": "number", "visits": "category"}
    table = open_table(customers, roles=roles, ignore=["CITY"], target="active")
    found = [column.role for column in table.columns]
    assert found == ["number", "ignored", "date", "number", "category", "target"]
    assert table.frame["customer_id"].iloc[6] == 7


@pytest.mark.parametrize(
    ("wishes", "said"),
    [
        ({"ignore": ["balanse"]}, "Did you mean 'balance'"),
        ({"roles": {"city": "place"}}, "must be 'number' or"),
        ({"roles": {"city": "number"}}, "'city' holds no number"),
        ({"target": "city", "ignore": ["city"]}, "both the target and ignored"),
    ],
)
def test_wrong_wishes_are_named(customers, wishes, said):
    with pytest.raises(ValueError, match=said):
        open_table(customers, **wishes)


def test_a_counter_with_a_few_marked_cells_is_an_identifier():
    cells = [f"{i}a" if i % 30 == 1 else str(i) for i in range(1, N + 1)]
    table = open_table(pd.DataFrame({"x": SMALL, "line": cells}))
    assert table.columns[1].role == "identifier"
