import json
import pickle
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustersift import KernelSwarmClustering, cluster_table, load
from clustersift.jobs.model import file as model_file
from clustersift.jobs.model.file import save_model
from clustersift.jobs.model.format1 import to_format_2
from tests.jobs.samples import customers, pack, unpack

STORED = Path(__file__).parent / "format1"
ANSWERS = json.loads((STORED / "answers.json").read_text())
LANDMARKS = "assigner.embedder.landmarks"


def place_of(manifest, dotted):
    """Give the fields that hold a dotted name, and its last part."""
    *parents, last = dotted.split(".")
    return reduce(lambda part, name: part["fields"][name], parents, manifest["model"])[
        "fields"
    ], last


def test_format_1_still_fills_bounds_and_labels_empty_rows():
    model = load(STORED / "weighted.model")
    numbers = [column.name for column in model.recipe.columns if column.role == "number"]
    blank = {name: [None, None] for name in model.columns}
    labels = model.apply(blank | {name: [None, "<0"] for name in numbers}).labels
    assert labels[0] == labels[1] >= 0


@pytest.mark.parametrize("migrated", [False, True])
@pytest.mark.parametrize("name", ANSWERS)
def test_stored_files_of_format_1_give_their_answers(name, migrated, tmp_path):
    answer, path = ANSWERS[name], STORED / f"{name}.model"
    if migrated:
        save_model(load(path), path := tmp_path / "again", ())
    applied = load(path).apply(STORED / answer["table"])
    if "labels" in answer:
        assert "".join(map(str, applied.labels)) == answer["labels"]
    else:
        assert list(applied.to_frame()) == answer["columns"]


@pytest.mark.parametrize("name", ANSWERS)
def test_loading_and_saving_loses_nothing(name, tmp_path):
    save_model(load(STORED / f"{name}.model"), tmp_path / "again", ())
    (manifest, arrays), (stored, stored_arrays) = map(
        unpack, [tmp_path / "again", STORED / f"{name}.model"]
    )
    assert (manifest["format"], manifest["model"]) == (2, to_format_2(stored["model"]))
    assert "Assigner" not in str(manifest)
    np.testing.assert_equal(arrays, stored_arrays)


def test_the_same_fit_gives_the_same_bytes_at_exactly_the_path_given(tmp_path):
    for name in ("first", "second"):
        cluster_table(customers()[0], 3).save(tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["first", "second"]
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps({"model": 1})])
def test_other_files_are_refused(content, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ValueError, match="not a clustersift model"):
        load(tmp_path / "m")


def test_another_kind_of_archive_is_refused():
    with pytest.raises(ValueError, match="not a clustersift model"):
        load(STORED / "cells.npz")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    manifest, arrays = unpack(STORED / "weighted.model")
    with pytest.raises(ValueError, match=r"format 3, from a newer.*Upgrade"):
        load(pack(tmp_path / "m", manifest | {"format": 3, "model": "unknown"}, arrays))


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    manifest, arrays = unpack(STORED / "weighted.model")
    arrays["arrays/padding.npy"] = np.zeros(2**18)
    path = pack(tmp_path / "m", manifest, arrays, zipfile.ZIP_DEFLATED)
    assert load(path).sizes
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**20)
    assert path.stat().st_size < 2**20
    with pytest.raises(ValueError, match=r"too large.*1 MiB"):
        load(path)


def test_a_model_too_large_to_load_is_not_saved(tmp_path, monkeypatch):
    model = load(STORED / "kernel.model")
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="cannot be saved"):
        save_model(model, tmp_path / "m", ())
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "field", "damage"),
    [
        ("weighted", "assigner.centres", lambda a: a[:, :-1]),
        ("weighted", "assigner.centres", lambda a: a.astype(object)),
        ("weighted", "assigner.metric", lambda a: a * np.nan),
        ("weighted", "assigner.numbers", lambda a: a + 1),
        ("weighted", "assigner.space.origin", lambda a: a[:-1]),
        ("weighted", "recipe.scaling.scale", lambda a: a * 0),
        ("kernel", "assigner.embedder.places", lambda a: a[:-1]),
        ("kernel", f"{LANDMARKS}.values", lambda a: np.full(a.shape, 1e308)),
        ("sparse-kernel", f"{LANDMARKS}.columns", lambda a: a + 10**6),
        ("sparse-kernel", f"{LANDMARKS}.starts", lambda a: -a),
        ("sparse-kernel", f"{LANDMARKS}.starts", lambda a: np.append(a[:-1], -1)),
    ],
)
def test_arrays_that_compiled_code_would_trust_are_checked(name, field, damage, tmp_path):
    manifest, arrays = unpack(STORED / f"{name}.model")
    member = getitem(*place_of(manifest, field))["array"]
    with pytest.raises(ValueError, match="is damaged"):
        load(pack(tmp_path / "m", manifest, arrays | {member: damage(arrays[member])}))


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("assigner", {"class": "ReadOptions", "fields": {}}),
        ("assigner", None),
        ("assigner.space.unit", "1"),
        ("assigner.space.single", 1),
        ("assigner.space.origin", {"array": "arrays/absent.npy"}),
        ("assigner.space.origin", {"array": "arrays/0.npy"}),
        ("columns", ["age"]),
        ("names", ["one", 2, "three"]),
        ("sizes", [0, 0, 0]),
    ],
)
def test_fields_are_checked(field, value, tmp_path):
    manifest, arrays = unpack(STORED / "weighted.model")
    fields, last = place_of(manifest, field)
    fields[last] = value
    with pytest.raises(ValueError, match="is damaged"):
        load(pack(tmp_path / "m", manifest, arrays))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, where, change, cut):
    content = bytearray((STORED / "kmeans.model").read_bytes())
    at = int(where * len(content))
    content[at] ^= change
    path = tmp_path_factory.mktemp("damaged") / "m"
    path.write_bytes(content[:at] if cut else content)
    try:
        model = load(path)
    except ValueError:
        return
    labels = model.predict(STORED / "customers.csv")
    assert "".join(map(str, labels)) == ANSWERS["kmeans"]["labels"]


def test_a_kernel_given_as_a_function_is_not_saved(tmp_path):
    method = KernelSwarmClustering.as_published(kernel=lambda a, b: a @ b.T)
    with pytest.raises(ValueError, match="holds no code"):
        cluster_table(customers()[0], 3, method=method).save(tmp_path / "m")
    assert not any(tmp_path.iterdir())
