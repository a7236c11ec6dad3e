"""The searches for wide data on any storage and on hard inputs, and their saved parts."""

import tracemalloc
from functools import partial

import dask.array as da
import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from clustersift import cluster_table
from clustersift.choosing.wide import sample
from clustersift.engine.inputs import as_rows
from clustersift.errors import InputError
from clustersift.jobs.model.assigners import AnyAssigner
from tests.choosing.wide_samples import MAKERS, best_k, cells, labels_of, searched

each_kind = pytest.mark.parametrize("kind", MAKERS)


@each_kind
def test_storage_and_threads_change_nothing(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 400)
    X, groups = MAKERS[kind]()
    np.save(tmp_path / "X.npy", X)
    lazy = da.from_array(X, chunks=(170, -1))
    expected = labels_of(searched(X, kind), 6, X)
    for stored in (
        X,
        sparse.csr_array(X),
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        lazy,
        lazy.map_blocks(sparse.csr_matrix),
    ):
        assert np.array_equal(labels_of(searched(stored, kind, n_jobs=2), 6, stored), expected)
    assert adjusted_rand_score(groups, labels_of(searched(X, kind), 4, X)) > 0.95


@each_kind
def test_the_number_of_clusters_may_be_a_numpy_integer(kind):
    X, groups = MAKERS[kind]()
    result = cluster_table(X, np.int64(4), space=kind)
    assert adjusted_rand_score(groups, result.labels) > 0.95


@each_kind
def test_earlier_questions_change_no_answer(kind):
    X, _ = MAKERS[kind]()
    asked = searched(X, kind)
    asked.scores(34)
    asked.apart(asked.candidate(9))
    assert np.array_equal(asked.candidate(6).labels, searched(X, kind).candidate(6).labels)


@each_kind
def test_rows_of_weight_zero_are_as_if_absent(kind):
    X, _ = MAKERS[kind]()
    weights = (np.arange(len(X)) % 3 > 0).astype(float)
    with_them, without = searched(X, kind, weights=weights), searched(X[weights > 0], kind)
    assert np.array_equal(labels_of(with_them, 6, X), labels_of(without, 6, X))


@each_kind
def test_a_very_wide_sparse_matrix_stays_sparse(kind):
    X, groups = MAKERS[kind](300)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((300, 100_000))], format="csr")
    labels_of(searched(X, kind), 4, X)  # compiling takes memory too
    tracemalloc.start()
    labels = labels_of(searched(wide, kind), 4, wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 300 * 100_000 / 2
    assert adjusted_rand_score(groups, labels) > 0.95


def _amounts(*shape):
    return np.random.default_rng(0).poisson(3, shape).astype(float)


HARD = {
    "one row": _amounts(1, 60),
    "two rows": _amounts(2, 60),
    "three rows": _amounts(3, 200),
    "one column": _amounts(40, 1),
    "two columns": _amounts(40, 2),
    "constant": np.full((200, 200), 3.0),
    "zeros": np.zeros((30, 60)),
    "some zeros": _amounts(40, 60) * (np.arange(40) % 2)[:, None],
    "copies": np.repeat(_amounts(3, 200), 60, axis=0),
    "identity": np.eye(70),
    "wide identity": np.eye(140),
    "tiny": _amounts(40, 60) * 1e-200,
    "huge": _amounts(40, 60) * 1e200,
    "huge singles": (_amounts(40, 60) * 1e30).astype(np.float32),
    "far": _amounts(40, 60) + 1e9,
    "wild cell": _amounts(40, 60) + 1e12 * np.eye(40, 60) * (np.arange(60) == 0),
    "fractions": _amounts(40, 60) / 977,
}


@pytest.mark.parametrize("name", HARD)
@each_kind
def test_hard_inputs_give_sound_answers(kind, name):
    X = HARD[name]
    search, copies = searched(X, kind), np.unique(X, axis=0, return_inverse=True)[1]
    scores = search.scores(5)
    assert all(1 < k <= copies.max() + 1 and np.isfinite(score) for k, score in scores.items())
    for n_clusters in {1, 2, 5, max(len(X) - 1, 1), len(X) + 1}:
        candidate = search.candidate(n_clusters)
        found, model = candidate.labels.max() + 1, search.labeller(candidate)
        assert len(np.unique(candidate.labels)) == found <= min(n_clusters, copies.max() + 1)
        assert len(model.numbers) == len(search.apart(candidate)) == found
        labels = model.predict(as_rows(X))
        assert len(set(zip(copies, labels, strict=True))) == copies.max() + 1
        clarity, misfit = model.assess(X).T
        assert ((clarity >= 0) & (clarity <= 1) & np.isfinite(misfit)).all()
        assert np.isfinite(model.coordinates(X)).all()


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_the_unit_of_vectors_does_not_matter(factor):
    X, groups = MAKERS["vectors"]()
    assert adjusted_rand_score(groups, labels_of(searched(X * factor, "vectors"), 4, X)) == 1


def test_vectors_far_from_the_origin_are_told_apart():
    X, groups = MAKERS["vectors"]()
    assert adjusted_rand_score(groups, labels_of(searched(X + 1e9, "vectors"), 4, X + 1e9)) == 1


def test_copies_of_every_row_change_no_k():
    assert best_k(searched(np.repeat(MAKERS["vectors"](120)[0], 15, axis=0), "vectors")) == 4


@each_kind
def test_a_row_of_zeros_is_unclear_and_fits_worst(kind):
    X, _ = MAKERS[kind]()
    search = searched(X, kind)
    assessed = search.labeller(search.candidate(4)).assess(np.zeros((1, X.shape[1])))
    assert assessed[0] == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("kind", "value", "message"),
    [
        ("counts", -1, "Column 7 holds a negative value"),
        ("words", -1, "Column 7 holds a negative value"),
        *[(kind, np.nan, "NaN or infinity in column 7") for kind in MAKERS],
    ],
)
def test_bad_values_are_named(kind, value, message, store):
    X, _ = MAKERS[kind](100)
    search = searched(X, kind)
    X[5, 7] = value
    with pytest.raises(InputError, match=message):
        searched(store(X), kind)
    with pytest.raises(InputError, match=message):
        labels_of(search, 2, store(X))


def _model(kind):
    X, _ = MAKERS[kind](200)
    search = searched(X, kind)
    return X, search.labeller(search.candidate(4))


def _set_aside(arrays, array):
    arrays.append(array)
    return len(arrays) - 1


@each_kind
def test_a_labeller_is_renumbered_saved_and_read(kind):
    (X, model), arrays = _model(kind), []
    numbers = np.array([2, 0, 3, 1], np.int32)
    text = msgspec.json.encode(
        replace(model, numbers=numbers), enc_hook=partial(_set_aside, arrays)
    )
    read = msgspec.json.decode(text, type=AnyAssigner, dec_hook=lambda _, place: arrays[place])
    assert np.array_equal(read.predict(as_rows(X)), numbers[model.predict(as_rows(X))])


@each_kind
def test_a_part_with_any_array_cut_short_is_refused(kind):
    _, model = _model(kind)
    for part in (model, model.space):
        fields = msgspec.structs.asdict(part)
        for name in [name for name, value in fields.items() if isinstance(value, np.ndarray)]:
            with pytest.raises(ValueError, match="the model has wrong"):
                type(part)(**fields | {name: fields[name][:-1]})


def test_no_prototype_is_a_row():
    X, _ = cells()
    search = searched(X, "counts")
    model = search.labeller(search.candidate(4))
    assert (model.coordinates(X) @ model.prototypes.T).max() < 0.999
