import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score

from clustersift import cluster_table, load, select_columns
from clustersift.tables import reading
from tests.jobs.samples import marked_cells

MATRIX, GROUP = marked_cells()
GENES = [f"gene{j}" for j in range(MATRIX.shape[1])]


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata")
    kinds = pd.Categorical(np.array(["B", "T", "NK"])[GROUP])
    kinds[:4] = None
    obs = pd.DataFrame({"kind": kinds}, index=[f"cell{i}" for i in range(len(GROUP))])
    shuffled = MATRIX[np.random.default_rng(0).permutation(len(GROUP))]
    return anndata.AnnData(shuffled, obs, pd.DataFrame(index=GENES), layers={"good": MATRIX})


@pytest.mark.parametrize("method", ["weighted", "kmeans", "kernel"])
def test_sparse_files_are_clustered_saved_and_applied(method, tmp_path):
    sparse.save_npz(tmp_path / "m.npz", MATRIX)
    io.mmwrite(tmp_path / "m.mtx", MATRIX[:20])
    result = cluster_table(tmp_path / "m.npz", 3, method=method)
    np.testing.assert_array_equal(result.labels, GROUP)
    result.save(tmp_path / "model")
    load(tmp_path / "model").apply(tmp_path / "m.mtx").write(tmp_path / "out.csv")
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out.csv")["cluster"], GROUP[:20])


def test_models_cross_between_matrices_and_frames():
    frame = pd.DataFrame(MATRIX.toarray())
    np.testing.assert_array_equal(cluster_table(MATRIX, 3).predict(frame.iloc[:, ::-1]), GROUP)
    from_frame = cluster_table(frame, 3)
    np.testing.assert_array_equal(from_frame.predict(MATRIX), from_frame.labels)


def test_a_large_array_is_worked_in_place(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ARRAY_BYTES", 1000)
    np.save(tmp_path / "m.npy", MATRIX.toarray())
    result = cluster_table(tmp_path / "m.npy")
    assert result.preparer is None
    assert result.summary()["size"].tolist() == np.bincount(GROUP).tolist()


def test_a_column_of_the_matrix_can_be_the_target():
    result = select_columns(MATRIX, "5", 1)
    assert "5" not in result.columns_used
    assert result.selected[0] in {"4", "6", "7"}
    assert list(result.to_frame()) == [*result.selected, "5"]


def test_anndata_is_clustered_on_the_layer_asked_for(cells):
    frame = cluster_table(cells, 3, layer="good").to_frame()
    assert frame.index.tolist() == cells.obs_names.tolist()
    assert list(frame) == ["kind", "cluster"]
    np.testing.assert_array_equal(frame["cluster"], GROUP)
    assert adjusted_rand_score(GROUP, cluster_table(cells, 3).labels) < 0.1


def test_an_annotation_is_the_target_of_an_h5ad_file(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    result = select_columns(tmp_path / "cells.h5ad", "kind", 2, layer="good")
    assert len({GENES.index(name) // 4 for name in result.selected} & {0, 1, 2}) == 2
    assert result.score > 0.95
    result.write(tmp_path / "out.csv")
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["name", "kind", *result.selected]
    picked = cells[:, result.selected].layers["good"].toarray()
    np.testing.assert_allclose(written[result.selected], picked)
