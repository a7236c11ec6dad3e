"""Reading files

Each file is read and prepared with no option. pandas only reads it, with its defaults.
"""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure, ari
from benchmarks.harness.timing import footprint, race
from clustersift.tables.prepare.preparer import TablePreparer
from clustersift.tables.reading import open_table
from clustersift.tables.write.rows import write_rows

LARGE_BYTES = 500e6


def mixed_table(n_rows: int, n_numbers: int = 16) -> pd.DataFrame:
    """Give an identifier, a date, two categories and numbers, some skewed or with gaps."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(50, 10, (n_rows, n_numbers))
    numbers[:, ::4] = rng.lognormal(3, 1, numbers[:, ::4].shape)
    numbers[rng.random(n_rows) < 0.02, 1] = np.nan
    others = {
        "customer_id": np.arange(n_rows),
        "joined": np.datetime64("2020-01-01") + rng.integers(0, 1500, n_rows),
        "region": rng.choice(["North", "South", "East", "West"], n_rows),
        "plan": rng.choice(["basic", "premium"], n_rows),
    }
    return pd.DataFrame(others).join(pd.DataFrame(numbers.round(4)).add_prefix("x"))


def numeric_table(n_rows: int, n_columns: int = 30) -> pd.DataFrame:
    """Give numbers with all their digits."""
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")


def read_and_prepare(path: Path) -> tuple[int, ...]:
    table = open_table(path)
    return TablePreparer(columns=table.columns).fit_transform(table.frame).shape


def _pandas_shape(path: Path) -> tuple[int, ...]:
    readers = {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}
    return readers[path.suffix](path).shape


def _beside_pandas(what: str, path: Path, at_most: float | None = None) -> Figure:
    result = race(partial(read_and_prepare, path), partial(_pandas_shape, path))
    return Figure(
        f"Time to read and prepare {what}, over pandas' time to read it",
        1 / result.speedup,
        peer=f"pandas {result.peer.seconds:.2f} s",
        at_most=at_most,
        form="{:.2f}x",
    )


def measure_large_csv(data: Data) -> Iterator[Figure]:
    """Files: a 500 MB CSV"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        for what, make in (("mixed columns", mixed_table), ("30 numbers", numeric_table)):
            write_rows(open_table(make(10_000)), path)
            write_rows(open_table(make(int(10_000 * LARGE_BYTES / path.stat().st_size))), path)
            yield _beside_pandas(f"a 500 MB CSV of {what}", path, at_most=1.5)
            used = footprint(partial(Path, path), read_and_prepare).working_bytes
            yield Figure(
                "Memory for that, over the file's size", used / LARGE_BYTES, form="{:.1f}x"
            )


def measure_formats(data: Data) -> Iterator[Figure]:
    """Files: reading each format"""
    cases = {
        "a CSV of 1,000 rows": ("csv", partial(mixed_table, 1000)),
        "a CSV of 500 rows by 20,000 columns": ("csv", partial(numeric_table, 500, 20_000)),
        "a workbook of 20,000 rows": ("xlsx", partial(mixed_table, 20_000)),
        "a million rows of Parquet": ("parquet", partial(mixed_table, 10**6)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for what, (suffix, make) in cases.items():
            path = Path(folder) / f"table.{suffix}"
            write_rows(open_table(make()), path)
            yield _beside_pandas(what, path)


def measure_writing(data: Data) -> Iterator[Figure]:
    """Files: writing each format"""
    with tempfile.TemporaryDirectory() as folder:
        for suffix, n_rows in (("csv", 200_000), ("xlsx", 10_000), ("parquet", 10**6)):
            frame, path = mixed_table(n_rows), Path(folder) / f"out.{suffix}"
            writer = getattr(frame, "to_excel" if suffix == "xlsx" else f"to_{suffix}")
            ours = partial(write_rows, open_table(frame), path)
            result = race(ours, partial(writer, path, index=False))
            yield Figure(
                f"Speed of writing {n_rows:,} rows as .{suffix}",
                result.speedup,
                peer=f"pandas {result.peer.seconds:.2f} s",
                form="{:.1f}x",
            )


def _is_as_expected(path: Path, expected: dict) -> bool:
    table = open_table(path)
    checked = table.frame.iloc[:, expected["mean_indexes"]]
    identifiers = [j for j, column in enumerate(table.columns) if column.role == "identifier"]
    return (
        table.frame.shape == (expected["rows"], expected["columns"])
        and identifiers == expected["id_indexes"]
        and checked.count().tolist() == expected["non_missing"]
        and np.allclose(checked.mean(), list(expected["means"].values()), atol=1e-5)
    )


def measure_published_files(data: Data) -> Iterator[Figure]:
    """Files: tables as published"""
    files = {path.name: path for path in data.files("raw")}
    if "expected.json" in files:
        expected = json.loads(files["expected.json"].read_text())
        right = {name: _is_as_expected(files[name], expected[name]) for name in expected}
        yield Figure(
            "Published files that are read right",
            float(np.mean(list(right.values()))),
            at_least=1,
            form="{:.0%}",
            method="Shape, identifiers, means and gaps, against model-labelled readings.",
            detail=[{"file": name, "right": "yes" if ok else "no"} for name, ok in right.items()],
        )
    if "penguins_raw.csv" in files:
        from clustersift import WeightedGlobalKMeans

        frame = open_table(files["penguins_raw.csv"]).frame
        labels = WeightedGlobalKMeans(3).fit_predict(
            TablePreparer(ignore=["Species"]).fit_transform(frame)
        )
        species = pd.factorize(frame["Species"])[0]
        yield Figure(
            "ARI of the species in the raw penguins file", ari(species, labels), at_least=0.9
        )
