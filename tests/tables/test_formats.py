"""Workbooks, ARFF, Parquet and matrices."""

import gzip
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from scipy import io, sparse

from clustersift.tables.read.parquet import memory_needed
from clustersift.tables.reading import open_table, read_table

COUNTS = sparse.csr_array(np.array([[0, 2.0, 0], [1, 0, 0], [0, 0, 3], [4, 0, 0]]))


def test_a_workbook_is_read_past_its_cover_and_title(tmp_path, customers):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["Our customers"]}).to_excel(book, sheet_name="Cover", index=False)
        customers.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"].write(0, 0, "Customers in 2024")
    for sheet in (None, "data", 2, "2"):
        assert read_table(path, sheet=sheet).to_dict("list") == customers.to_dict("list")
    with pytest.raises(ValueError, match="It has 'Cover' and 'Data'"):
        read_table(path, sheet="Other")
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match="damaged"):
        read_table(path)


def test_a_workbook_with_a_far_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 16_000, 1)
    with pytest.raises(ValueError, match="spans more than"):
        read_table(tmp_path / "far.xlsx")


@pytest.mark.parametrize(
    "rows", ["1.5, 'a, b'\n% remark\n\n?,c\n0,c\n", "{0 1.5, 1 'a, b'}\n{0 ?}\n{}\n"]
)
def test_arff_is_read(saved, rows):
    header = "% about\n@RELATION r\n@attribute 'the size' real\n@attribute kind {c,'a, b'}\n@data\n"
    frame = read_table(saved(header + rows, "t.arff"))
    assert frame.fillna({"the size": -1}).to_dict("list") == {
        "the size": [1.5, -1, 0],
        "kind": ["a, b", "c", "c"],
    }


def test_parquet_keeps_long_integers_and_its_index(tmp_path):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None, 2**60 + 2]), "x": [1.5, 2, 3]})
    frame.set_index(pd.Index(list("abc"), name="who")).to_parquet(tmp_path / "t.parquet")
    read = read_table(tmp_path / "t.parquet")
    assert list(read) == ["who", "id", "x"]
    assert [int(cell) for cell in read["id"].dropna()] == [2**60 + 1, 2**60 + 2]


@pytest.fixture
def folder(tmp_path, customers):
    (tmp_path / "parts").mkdir()
    for at in range(12):
        customers[5 * at : 5 * at + 5].to_parquet(
            tmp_path / f"parts/part.{at}.parquet", index=False
        )
    (tmp_path / "parts/_SUCCESS").touch()
    return tmp_path / "parts"


def test_a_folder_or_glob_is_one_table_in_natural_order(folder, customers):
    for path in (folder, folder / "*.parquet"):
        assert read_table(path).to_dict("list") == customers.to_dict("list")
    assert 0.3 < memory_needed(folder) / customers.memory_usage(deep=True).sum() < 5
    customers[["city"]].to_parquet(folder / "other.parquet")
    with pytest.raises(ValueError, match="differ in the columns"):
        read_table(folder)


def test_folders_named_by_a_key_give_a_column(tmp_path, customers):
    customers.to_parquet(tmp_path / "by", partition_cols=["city"], index=False)
    frame = read_table(tmp_path / "by").sort_values("customer_id")
    assert frame["city"].tolist() == customers["city"].tolist()


def test_a_lazy_table_is_understood_as_one_in_memory(folder):
    pytest.importorskip("dask.dataframe")
    lazy, whole = open_table(folder, lazy=True), open_table(folder)
    assert (lazy.rows.is_lazy, lazy.n_rows, lazy.columns) == (True, 60, whole.columns)
    assert lazy.frame.compute().to_dict("list") == whole.frame.to_dict("list")


def test_a_missing_extra_says_what_to_install(folder, saved, monkeypatch):
    monkeypatch.delitem(sys.modules, "clustersift.engine.lazy.frames", raising=False)
    for module in ("dask", "h5py"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=r'pip install "\.\[dask\]"'):
        read_table(folder, lazy=True)
    with pytest.raises(ValueError, match=r'pip install "\.\[anndata\]"'):
        read_table(saved(b"\x89HDF", "t.h5ad"))


def test_npy_is_mapped_when_large(tmp_path, monkeypatch):
    path, values = tmp_path / "t.npy", np.random.default_rng(0).random((9, 3), dtype=np.float32)
    np.save(path, values)
    np.testing.assert_array_equal(read_table(path), values, strict=True)
    monkeypatch.setattr("clustersift.tables.reading.MOST_ARRAY_BYTES", 10)
    assert isinstance(open_table(path).values, np.memmap)


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[{}, {}]]))
    with pytest.raises(ValueError, match="plain values"):
        read_table(tmp_path / "t.npy")


def test_sparse_files_stay_sparse(tmp_path):
    sparse.save_npz(tmp_path / "t.npz", COUNTS)
    io.mmwrite(tmp_path / "t.mtx", COUNTS)
    for path in (tmp_path / "t.npz", tmp_path / "t.mtx"):
        matrix = open_table(path, ignore=["1"])
        assert (matrix.names, (matrix.values != COUNTS[:, [0, 2]]).nnz) == (("0", "2"), 0)
        frame = read_table(path)
        np.testing.assert_array_equal(frame.sparse.to_dense(), COUNTS.toarray())
        assert open_table(frame).values.nnz == 4


def test_a_sparse_file_with_wild_indices_is_refused(tmp_path):
    parts = {"data": [1.0], "indices": [7], "indptr": [0, 1], "shape": [1, 2], "format": b"csr"}
    np.savez(tmp_path / "t.npz", **parts)
    with pytest.raises(ValueError, match="damaged"):
        open_table(tmp_path / "t.npz")


def test_names_beside_a_matrix_market_file_are_used(tmp_path, saved):
    io.mmwrite(tmp_path / "matrix.mtx", COUNTS.T)
    saved(gzip.compress(b"E1\tMYC\nE2\tTP53\nE3\tMYC\n"), "features.tsv.gz")
    saved("a\nb\nc\nd\n", "barcodes.tsv")
    matrix = open_table(tmp_path / "matrix.mtx", transpose=True)
    assert matrix.names == ("MYC", "TP53", "MYC.1")
    assert matrix.row_info["name"].tolist() == list("abcd")
    assert len(matrix.inputs) == 3


@pytest.mark.filterwarnings("ignore:::anndata")
def test_h5ad_gives_names_annotations_and_layers(tmp_path):
    anndata = pytest.importorskip("anndata")
    rows = pd.DataFrame({"kind": list("xxyy")}, index=list("abcd"))
    data = anndata.AnnData(
        COUNTS, rows, pd.DataFrame(index=list("pqr")), layers={"two": COUNTS * 2}
    )
    data.write_h5ad(tmp_path / "t.h5ad")
    backed = anndata.read_h5ad(tmp_path / "t.h5ad", backed="r")
    assert open_table(backed).values.sum() == 10
    backed.file.close()
    for source in (tmp_path / "t.h5ad", data):
        matrix = open_table(source, layer="two")
        assert (matrix.names, matrix.values.sum(), matrix.values.nnz) == (tuple("pqr"), 20, 4)
        assert matrix.row_info.to_dict("list") == {"name": list("abcd"), "kind": list("xxyy")}
        with pytest.raises(ValueError, match="among: 'X' and 'two'"):
            open_table(source, layer="three")


def test_a_polars_frame_is_understood(customers):
    polars = pytest.importorskip("polars")
    frame = polars.from_pandas(customers).with_columns(polars.col("city").cast(polars.Categorical))
    assert open_table(frame).columns == open_table(customers).columns
