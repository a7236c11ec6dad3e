"""Wide data through the whole job: what is taken as the data, and how clusters are told of."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from clustersift import cluster_table, load
from clustersift.cli.main import main
from clustersift.errors import InputError

RNG = np.random.default_rng(0)
TOPIC = np.repeat([0, 1, 2], [130, 100, 70])
WORDS = np.array(["goal", "shares", "rocket"])
DIRECTIONS = 0.1 * (RNG.normal(size=(3, 64))[TOPIC] + RNG.normal(0, 0.6, (300, 64)))
VECTORS = DIRECTIONS * RNG.lognormal(0, 1, (300, 1))
COORDINATE = re.compile(r"\be\d+\b")


def articles():
    texts = [f"the latest {WORDS[h]} story number {i} today" for i, h in enumerate(TOPIC)]
    texts[:4] = [f"{text} zanzibar" for text in texts[:4]]
    desks = np.array(["sport", "money", "science"])[TOPIC]
    return pd.DataFrame({"text": texts, "desk": desks, "embedding": list(VECTORS)})


def family():
    return pd.DataFrame(DIRECTIONS, columns=[f"e{j}" for j in range(64)])


def counts(depths):
    rates = np.tile(np.random.default_rng(1).gamma(2, 0.5, 400), (3, 1))
    for h in range(3):
        rates[h, 10 * h : 10 * h + 10] += 6
    return sparse.csr_array(np.random.default_rng(2).poisson(rates[TOPIC] * depths[:, None]))


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture
def cells():
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": pd.Categorical(WORDS[TOPIC])}, index=[f"c{i}" for i in range(300)])
    matrix = sparse.csr_matrix(counts(np.ones(300)))
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield anndata.AnnData(matrix, obs, obsm={"X_pca": VECTORS[:, :20]}, uns={"by": "us"})


@pytest.mark.parametrize(
    "flags",
    [[], ["--lazy"], *(["--method", m] for m in ("kmeans", "kernel", "mixture", "weighted"))],
)
def test_a_parquet_column_is_clustered_by_direction_and_applied(flags, tmp_path):
    if "--lazy" in flags:
        pytest.importorskip("dask.dataframe")
    file, out, model = (tmp_path / name for name in ("a.parquet", "out.parquet", "model"))
    articles().to_parquet(file, row_group_size=120)
    outputs = "--out", out, "--save", model, "--report", tmp_path / "a.html"
    assert run("cluster", file, "-k", 3, *outputs, *flags) == 0
    written = pd.read_parquet(out)
    assert adjusted_rand_score(TOPIC, written["cluster"]) > 0.97
    np.testing.assert_array_equal(np.stack(written["embedding"]), VECTORS)
    lazy = [flag for flag in flags if flag == "--lazy"]
    outputs = "--out", tmp_path / "b.csv", "--report", tmp_path / "b.html"
    assert run("apply", model, file, *outputs, *lazy) == 0
    again = pd.read_csv(tmp_path / "b.csv")
    assert again["cluster"].tolist() == written["cluster"].tolist()
    assert json.loads(again["embedding"][0]) == VECTORS[0].tolist()


def test_json_and_polars_hold_vectors_too(tmp_path, capsys):
    articles().to_json(tmp_path / "a.json", orient="records")
    assert run("inspect", tmp_path / "a.json", "--json") == 0
    assert json.loads(capsys.readouterr().out)["columns_used"] == ["embedding"]
    frame = pytest.importorskip("polars").DataFrame({"embedding": VECTORS})
    assert adjusted_rand_score(TOPIC, cluster_table(frame, 3).labels) == 1


def test_vectors_are_named_by_words_that_several_rows_use():
    result = cluster_table(articles(), 3)
    assert result.summary()["name"].tolist() == WORDS.tolist()
    assert "desk = sport" in result.explain()
    assert "desk" in result.sql
    assert "zanzibar" not in result.html + result.markers().to_csv()
    assert not any("Set aside" in note for note in result.notes)


def test_one_of_several_vector_columns_must_be_picked():
    table = articles().assign(other=list(VECTORS[::-1]))
    with pytest.raises(InputError, match="clustered alone"):
        cluster_table(table)
    assert cluster_table(table, 3, use=["other"]).columns_used == ["other"]
    assert cluster_table(table, 3, ignore=["other"]).columns_used == ["embedding"]
    assert cluster_table(table, 3, use=["desk"]).columns_used == ["desk"]


def test_missing_and_ragged_vectors():
    result = cluster_table(articles(), 3)
    gappy = articles().assign(embedding=[None, *VECTORS[1:]])
    ragged = articles().assign(embedding=[VECTORS[0, :9], *VECTORS[1:]])
    with pytest.raises(InputError, match="no vector"):
        cluster_table(gappy)
    with pytest.warns(UserWarning, match="1 row without a vector"):
        assert result.predict(gappy).tolist() == [-1, *result.labels[1:]]
    for job in (cluster_table, result.predict):
        with pytest.raises(InputError, match="one has 9"):
            job(ragged)


def test_a_numbered_family_is_the_data_and_the_rest_describe_it():
    table = family().assign(price=100.0 * TOPIC + RNG.normal(size=300), shop=["a", "b"] * 150)
    result = cluster_table(table, 3)
    assert result.columns_used == list(family())
    assert result.summary()["name"][0] == "Low price"
    assert not COORDINATE.search(result.explain() + result.sql + result.profiles().to_csv())
    assert "price" in cluster_table(table, 3, use=["*"]).columns_used


def test_bare_vectors_get_neutral_names_and_no_rules():
    result = cluster_table(family(), 3)
    assert result.summary()["name"].tolist() == ["Cluster 0", "Cluster 1", "Cluster 2"]
    page = re.sub(r"<(details|style|svg).*?</\1>", "", result.html, flags=re.S)
    later = result.model.apply(family()).html
    told = json.dumps(result.to_dict()["clusters"]) + "".join(result.explanation.map.axes)
    assert not COORDINATE.search(result.explain() + page + told + later)
    assert "What defines" not in page
    with pytest.raises(InputError, match="no SQL"):
        result.write_sql("unwritten.sql")
    with pytest.raises(InputError, match="no marker"):
        result.markers()


def test_markers_are_not_confounded_by_depth(tmp_path):
    sparse.save_npz(tmp_path / "m.npz", counts(np.where(TOPIC == 0, 6.0, 1.0)))
    outputs = "--markers", tmp_path / "m.csv", "--report", tmp_path / "m.html"
    assert run("cluster", tmp_path / "m.npz", "-k", 3, *outputs, "--sql", tmp_path / "m.sql") == 0
    table = pd.read_csv(tmp_path / "m.csv")
    assert len(table) == 3 * 400
    first = table[table["rank"] <= 10]
    assert (first["column"] // 10 == first["cluster"]).all()
    assert table[table["cluster"] == 0]["is_marker"].sum() <= 15


def test_rows_that_differ_only_in_depth_are_not_cut_by_it():
    rng = np.random.default_rng(3)
    is_deep = np.arange(800) % 2
    result = cluster_table(rng.poisson(np.outer(1 + 7 * is_deep, rng.gamma(1, 0.6, 700))))
    assert not result.grouped
    assert adjusted_rand_score(is_deep, result.labels) < 0.05


def test_an_entry_of_obsm_is_clustered_and_the_file_is_written_whole(cells, tmp_path):
    file, out, model = (tmp_path / name for name in ("in.h5ad", "out.h5ad", "model"))
    cells.write_h5ad(file)
    outputs = "--out", out, "--save", model, "--clarity", "--name", "0=Big"
    assert run("cluster", file, "-k", 3, "--layer", "X_pca", *outputs) == 0
    written = pytest.importorskip("anndata").read_h5ad(out)
    assert adjusted_rand_score(TOPIC, written.obs["cluster"]) > 0.95
    assert written.obs["cluster_name"].iloc[[0, -1]].tolist() == ["Big", "kind = rocket"]
    assert (written.X != cells.X).nnz == 0
    assert (written.uns["by"], list(written.obsm)) == ("us", ["X_pca"])
    assert load(model).predict(cells).tolist() == written.obs["cluster"].tolist()


def test_anndata_in_memory_is_written_and_left_unchanged(cells, tmp_path):
    result = cluster_table(cells, 3)
    result.write(tmp_path / "out.h5ad")
    written = pytest.importorskip("anndata").read_h5ad(tmp_path / "out.h5ad")
    assert written.obs["cluster"].tolist() == result.labels.tolist()
    assert list(cells.obs) == ["kind"]


def test_other_inputs_are_not_written_as_h5ad(tmp_path, capsys):
    family().to_csv(tmp_path / "a.csv")
    assert run("cluster", tmp_path / "a.csv", "--out", tmp_path / "a.h5ad") != 0
    assert "AnnData input" in capsys.readouterr().err
    assert not (tmp_path / "a.h5ad").exists()


def test_a_large_array_of_wide_data_is_not_copied(monkeypatch):
    monkeypatch.setattr("clustersift.jobs.clustering.wide.LARGE_CELLS", 1000)
    result = cluster_table(DIRECTIONS, 3)
    assert result.preparer is None
    assert result.predict(DIRECTIONS).tolist() == TOPIC.tolist()


def test_k_means_names_no_coordinate_either():
    assert not COORDINATE.search(cluster_table(family(), 3, method="kmeans").explain())


def test_a_matrix_of_words_is_told_by_their_shares():
    result = cluster_table(counts(np.full(300, 0.1)), 3, space="words")
    first = result.to_dict()["clusters"][0]["traits"][0]
    assert (int(first["column"]) < 10, first["statistic"]) == (True, "share")
    assert "What defines" in result.html
    assert "Rule:" not in result.html


def test_pixels_are_vectors_though_a_corner_has_two_values(tmp_path):
    pixels, digits = load_digits(return_X_y=True)
    result = cluster_table(pixels, 10)
    assert result.estimator.space == "vectors"
    assert adjusted_rand_score(digits, result.labels) > 0.75
    result.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(pixels), result.labels)
