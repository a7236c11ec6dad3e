"""What a file or frame declares beats a guess."""

import errno
import io
import json
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse
from scipy.io import mmwrite

from clustersift import GlobalKMeans, TablePreparer
from clustersift.tables.reading import open_table, read_table

CODES = [1, 2, 3, 4, 5, 6] * 5


def roles(table):
    return [column.role for column in table.columns]


def test_a_declared_category_is_a_category(tmp_path, saved):
    pl = pytest.importorskip("polars")
    pd.DataFrame({"soil": pd.Categorical(CODES)}).to_parquet(tmp_path / "t.parquet")
    arff = "@relation r\n@attribute soil {1,2,3,4,5,6}\n@data\n" + "\n".join(map(str, CODES))
    enum = pl.DataFrame({"soil": pl.Series(list(map(str, CODES)), dtype=pl.Enum(list("123456")))})
    for source in (tmp_path / "t.parquet", saved(arff, "t.arff"), enum, enum.lazy()):
        assert roles(open_table(source)) == ["category"]
        assert roles(open_table(read_table(source))) == ["category"]


def test_a_polars_query_is_run():
    query = pytest.importorskip("polars").DataFrame({"a": [1.0, 2, 5], "b": [3.0, 9, 4]}).lazy()
    assert TablePreparer().fit_transform(query).shape == (3, 2)
    assert len(GlobalKMeans(2).fit(query).predict(query)) == 3


def test_masked_cells_are_missing():
    masked = np.ma.masked_greater([[1, 2], [3, 800], [5, 6]], 100)
    assert read_table(masked)["1"].isna().tolist() == [False, True, False]
    assert TablePreparer(scaling="none").fit_transform(masked)[1, 1] == 4
    with pytest.raises(ValueError, match="NaN or infinity in column 1"):
        GlobalKMeans(2).fit(masked)
    records = np.genfromtxt(
        ["a,b", "1,", "2,5"], delimiter=",", names=True, usemask=True, dtype=int
    )
    assert read_table(records)["b"].isna().tolist() == [True, False]


ARFF = "@relation r\n@attribute x real\n@attribute w {a,'b c',\"d'e\"}\n"


def test_arff_rows_are_read_as_weka_reads_them(saved):
    rows = "1.5,'b c' % a remark\n{0 2, 1 \"d'e\"}\n{0 3}\n4,a\n"
    frame = read_table(saved(f"{ARFF}@data\n{rows}", "t.arff"))
    assert frame.to_dict("list") == {"x": [1.5, 2, 3, 4], "w": ["b c", "d'e", "a", "a"]}
    with pytest.raises(ValueError, match="weight"):
        read_table(saved(f"{ARFF}@data\n1,a,{{5}}\n", "t.arff"))


def test_arff_dates_follow_their_format(saved):
    text = f'{ARFF}@attribute day date "dd/MM/yyyy"\n@data\n1,a,01/02/2024\n'
    assert read_table(saved(text, "t.arff"))["day"].tolist() == [pd.Timestamp("2024-02-01")]


def test_a_10x_folder_gives_named_cells_even_with_shared_features(tmp_path):
    mmwrite(tmp_path / "S1-matrix.mtx", sparse.coo_array([[1, 0], [0, 2], [3, 4]]))
    (tmp_path / "S1-barcodes.tsv").write_text("AAC\nGGT\n")
    (tmp_path / "ALL_features.tsv").write_text("e1\tA\ne2\tB\ne3\tC\n")
    for frame in (read_table(tmp_path), read_table(tmp_path / "S1-matrix.mtx", transpose=True)):
        assert (list(frame.index), list(frame)) == (["AAC", "GGT"], list("ABC"))


def test_a_delta_lake_is_refused(tmp_path, customers):
    (tmp_path / "_delta_log").mkdir()
    customers.to_parquet(tmp_path / "part.parquet")
    with pytest.raises(ValueError, match="Delta Lake"):
        read_table(tmp_path)


def test_an_index_in_the_metadata_alone_is_a_column(tmp_path):
    pd.DataFrame({"x": 0.5}, pd.RangeIndex(7, 10, name="who")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")["who"].tolist() == [7, 8, 9]


def test_far_int96_dates_do_not_wrap(tmp_path):
    table = pa.table({"end": [datetime(9999, 12, 31), datetime(2020, 1, 1)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "t.parquet")["end"].dt.year.tolist() == [9999, 2020]


@pytest.mark.parametrize("sides", [["east", "west", None], ["east"] * 3])
def test_hive_partitions_are_a_column(tmp_path, sides):
    pq.write_to_dataset(pa.table({"x": [1, 2, 3], "side": sides}), tmp_path, ["side"])
    found = read_table(tmp_path).sort_values("x")["side"]
    assert [None if pd.isna(side) else side for side in found] == sides


def test_a_glob_passes_over_metadata(tmp_path):
    pq.write_table(table := pa.table({"x": [1, 2]}), tmp_path / "part.parquet")
    pq.write_metadata(table.schema, tmp_path / "_metadata")
    assert read_table(tmp_path / "*")["x"].tolist() == [1, 2]


def test_a_list_column_stays_one_of_arrow(tmp_path):
    frame = pd.DataFrame({"vector": list(np.eye(4)), "x": range(4)})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        column = pa.array(open_table(source).frame["vector"])
        assert pa.types.is_list(column.type)
        assert column.to_pylist() == np.eye(4).tolist()


def test_a_matrix_that_does_not_fit_is_not_called_damaged(tmp_path, monkeypatch):
    def exhausted(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    np.save(tmp_path / "t.npy", np.eye(2))
    monkeypatch.setattr(np, "load", exhausted)
    with pytest.raises(MemoryError, match="does not fit"):
        read_table(tmp_path / "t.npy")


def test_errors_and_unsaved_formulas_are_not_lost(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], ["#N/A", 4], [5, "=A2+1"], [7, 8]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    table = open_table(tmp_path / "t.xlsx")
    assert table.original.columns["a"].tolist() == [1, "#N/A", 5, 7]
    assert any("no saved value" in note and "B4" in note for note in table.notes)


@pytest.mark.parametrize("as_lines", [False, True])
def test_json_records_are_read(saved, as_lines):
    records = [{"id": "007", "at": {"x": 1.5}}, {"id": "008", "at": {"x": 2}, "n": 3}]
    text = "\n".join(map(json.dumps, records)) if as_lines else json.dumps(records, indent=1)
    frame = read_table(saved(text, "t.json")).fillna({"n": -1})
    assert frame.to_dict("list") == {"id": ["007", "008"], "at.x": [1.5, 2], "n": [-1, 3]}


def test_stata_gives_its_value_labels(tmp_path):
    frame = pd.DataFrame({"pet": pd.Categorical(["cat", "dog", "eel"] * 4), "x": np.arange(12) / 2})
    frame.to_stata(tmp_path / "t.dta", write_index=False)
    assert read_table(tmp_path / "t.dta").to_dict("list") == frame.to_dict("list")
    assert roles(open_table(io.BytesIO((tmp_path / "t.dta").read_bytes()))) == [
        "category",
        "number",
    ]


def test_spss_gives_its_value_labels_and_their_order(tmp_path):
    pytest.importorskip("pyreadstat").write_sav(
        pd.DataFrame({"size": [1.0, 3, 2, 9], "pet": [2.0, 1, 1, 3]}),
        path := tmp_path / "t.sav",
        variable_value_labels={"size": {1: "S", 2: "M", 3: "L"}, "pet": {1: "a", 2: "b", 3: "c"}},
        variable_measure={"size": "ordinal"},
        missing_ranges={"size": [9]},
    )
    assert read_table(path)["size"].tolist()[:3] == ["S", "L", "M"]
    frame = open_table(path).frame.fillna({"size": -1})
    assert frame.to_dict("list") == {"size": [1, 3, 2, -1], "pet": list("baac")}


@pytest.mark.parametrize(("start", "name"), [(b"ARROW1\0\0", "Arrow"), (b"RDX3\nX\n", "R data")])
def test_a_format_that_is_not_read_is_named(saved, start, name):
    with pytest.raises(ValueError, match=name):
        read_table(saved(start + bytes(40)))


def test_an_enum_has_its_declared_order_as_a_number():
    pl = pytest.importorskip("polars")
    enum = pl.DataFrame({"size": pl.Series(list("LSM") * 5, dtype=pl.Enum(list("SML")))})
    assert read_table(enum)["size"].cat.categories.tolist() == list("SML")
    assert open_table(enum, roles={"size": "number"}).frame["size"][:3].tolist() == [3, 1, 2]


def test_arff_text_keeps_its_line_breaks(saved):
    arff = "@relation r\n@attribute a real\n@attribute s string\n@data\n1,'a\\nb'\n2,c\n"
    assert read_table(saved(arff, "t.arff"))["s"][0] == "a\nb"
