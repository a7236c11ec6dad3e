import errno
import json
import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from scipy import sparse

from clustersift.tables.frames import assembled
from clustersift.tables.reading import open_table, read_table
from clustersift.tables.write.atomic import whole_file
from clustersift.tables.write.rows import check_destination, write_rows

TEXT = (
    "id,card,level,said\n"
    "0007,12345678901234567891,1.5,=1+1\n"
    '0008,12345678901234567892,-999,"a, ""b""\nc"\n'
    "0009,12345678901234567893,-999, <r>x</r>\n"
    "0010,12345678901234567894,2.25,<r>x</r>\n"
    "0011,12345678901234567895,3,http://example.org\n"
)


def test_csv_rows_are_written_as_they_were(opened, tmp_path):
    table = opened(TEXT)
    assert table.frame["level"].isna().sum() == 2
    write_rows(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == TEXT


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_typed_formats_keep_text_as_text_and_numbers_as_numbers(opened, tmp_path, suffix):
    path, table = tmp_path / f"out.{suffix}", opened(TEXT)
    write_rows(table, path, add={"cluster": np.arange(5)})
    if suffix == "xlsx":
        names, *rows = (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
        written = pd.DataFrame(rows, columns=names)
    else:
        written = pd.read_parquet(path)
    levels = {"level": [1.5, -999, -999, 2.25, 3], "cluster": [0, 1, 2, 3, 4]}
    assert written.to_dict("list") == assembled(table.original.columns).to_dict("list") | levels


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.xlsx", "t.parquet", "t"])
def test_a_frame_survives_each_format(tmp_path, customers, name):
    write_rows(open_table(customers), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert read_table(tmp_path / name).to_dict("list") == customers.to_dict("list")


def test_a_column_of_numbers_and_words_keeps_both_in_a_workbook(tmp_path):
    cells = [1.234, "n/a", "007", 5]
    write_rows(open_table(pd.DataFrame({"x": cells, "y": 1})), tmp_path / "o.xlsx")
    assert assembled(open_table(tmp_path / "o.xlsx").original.columns)["x"].tolist() == cells


def test_an_added_column_never_replaces_one(opened, tmp_path):
    notes = write_rows(opened("x,cluster\n1,a\n2,b\n"), tmp_path / "o.csv", {"cluster": [0, 1]})
    assert (tmp_path / "o.csv").read_text() == "x,cluster,cluster_2\n1,a,0\n2,b,1\n"
    assert "'cluster_2'" in notes[0]


def test_a_matrix_gives_its_rows_and_kept_columns(tmp_path):
    write_rows(open_table(sparse.eye_array(2)), tmp_path / "o.csv", {"cluster": [0, 1]}, keep=["1"])
    assert (tmp_path / "o.csv").read_text() == "row,1,cluster\n0,0,0\n1,1,1\n"


@pytest.mark.parametrize("name", ["parts", "all.csv"])
def test_a_lazy_table_is_written_in_order(tmp_path, customers, name):
    dd = pytest.importorskip("dask.dataframe")
    table = open_table(dd.from_pandas(customers, npartitions=4))
    add = {"twice": table.frame["visits"].to_dask_array() * 2, "row": np.arange(60)}
    write_rows(table, tmp_path / name, add)
    expected = customers.assign(twice=2 * customers["visits"], row=np.arange(60))
    assert read_table(tmp_path / name).to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(saved, tmp_path, link):
    path = out = saved(TEXT)
    if link:
        link(path, out := tmp_path / "link.csv")
    with pytest.raises(ValueError, match="is the input"):
        write_rows(open_table(path), out, {"cluster": np.arange(5)})
    assert path.read_text() == TEXT


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, tmp_path, failure):
    path = saved("old")

    def write():
        with whole_file(path) as temporary:
            temporary.write_text("half")
            raise failure

    with pytest.raises(type(failure)):
        write()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_replaced_file_stays_private(saved):
    path = saved("old")
    path.chmod(0o600)
    write_rows(open_table(pd.DataFrame({"a": [1]})), path)
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "a\n1\n")


@pytest.mark.parametrize(
    ("name", "said"),
    [("a.json", "End it in"), ("no/a.csv", "does not exist"), (".", "is a folder")],
)
def test_bad_destinations_are_refused_early(tmp_path, name, said):
    with pytest.raises((ValueError, OSError), match=said):
        check_destination(tmp_path / name, table=True)


@pytest.mark.parametrize("cells", [np.zeros(2**20), ["x" * 40_000]])
def test_what_excel_would_cut_short_is_refused(tmp_path, cells):
    with pytest.raises(ValueError, match=r"Write \.csv or \.parquet"):
        write_rows(open_table(pd.DataFrame({"a": cells})), tmp_path / "o.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("cell", ["+491702345678", "251.10", "6E6", "unknown", "0x1F", "-0"])
def test_a_column_is_typed_only_if_that_loses_nothing(opened, tmp_path, cell):
    cells = [*map(str, range(20)), cell]
    write_rows(opened("\n".join(["x", *cells])), tmp_path / "o.parquet")
    assert [
        str(found).removesuffix(".0") for found in pd.read_parquet(tmp_path / "o.parquet")["x"]
    ] == cells


def test_lists_intervals_and_bytes_are_written_whole(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(2, 1536))
    frame = pd.DataFrame(
        {"v": list(vectors), "cut": pd.cut([1, 7], [0, 5, 9]), "b": [b"abc", b"\xff"]}
    )
    for name in ("o.csv", "o.parquet", "o.xlsx"):
        write_rows(open_table(frame), tmp_path / name)
        assert read_table(tmp_path / name)["cut"].tolist() == ["(0, 5]", "(5, 9]"]
    found = pd.read_csv(tmp_path / "o.csv")
    assert list(map(json.loads, found["v"])) == vectors.tolist()
    assert found["b"].tolist() == ["abc", "0xff"]


def test_a_named_index_is_written(tmp_path):
    write_rows(
        open_table(pd.DataFrame({"x": [1, 2]}, pd.Index([7, 9], name="who"))), tmp_path / "o"
    )
    assert (tmp_path / "o").read_text() == "who,x\n7,1\n9,2\n"


def test_semicolons_and_decimal_commas_are_kept(opened, tmp_path):
    write_rows(opened("a;b\n1,125;1\n2,375;2\n", decimal=","), tmp_path / "o.csv", {"c": [0.5, 1]})
    assert (tmp_path / "o.csv").read_text() == "a;b;c\n1,125;1;0,5\n2,375;2;1\n"


def test_text_does_not_become_a_formula(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "@x", "-2+3", "-5", "+4917", "-"]})
    notes = write_rows(open_table(frame), tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().split() == [
        "'=a",
        "'=1+1",
        "'@x",
        "'-2+3",
        "-5",
        "+4917",
        "-",
    ]
    assert "formula" in notes[0]


def test_all_parts_get_one_schema(tmp_path):
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    prices = [Decimal("1.5"), Decimal("2.5"), Decimal("1000.125"), Decimal(7)]
    with dask.config.set({"dataframe.convert-string": False}):
        table = open_table(dd.from_pandas(pd.DataFrame({"price": prices}), npartitions=2))
    write_rows(table, tmp_path / "parts")
    assert pd.read_parquet(tmp_path / "parts")["price"].tolist() == prices
