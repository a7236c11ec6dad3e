"""All five estimators on a real cluster of two worker processes, against the same in memory."""

import os
from functools import cache, partial
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from clustersift import cluster_table
from tests.promises.cases import ALL, DEFAULTS, answer, for_each, four_groups

# More rows than any estimator's sample, so that the passes over all rows count.
X, y = four_groups(24_000)
UNEVEN = (5000, 0, 1, 12_000, 6999, 0)
NAMES = list("abcdef")


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def no_cluster():
    with dask.config.set(scheduler="threads"):
        yield


def size_for(case):
    return 3 if case.selects else 4


@cache
def in_memory(case, size):
    return case.fit(size, X, y)


def assert_same_answer(case, model, expected):
    if case.selects:
        assert_array_equal(answer(model), answer(expected))
    else:
        assert adjusted_rand_score(answer(model), answer(expected)) > 0.99


def uneven():
    return da.from_array(X, chunks=(UNEVEN, (4, 2))), da.from_array(y, chunks=7000)


def unknown():
    table, target = da.from_array(X, chunks=(UNEVEN, 6)), da.from_array(y, chunks=(UNEVEN,))
    return table[target >= 0], target[target >= 0]


def frame():
    whole = dd.from_pandas(pd.DataFrame(X, columns=NAMES).assign(y=y), npartitions=3)
    return whole[NAMES], whole["y"]


@pytest.mark.parametrize("form", [uneven, unknown, frame])
@for_each(DEFAULTS)
def test_a_cluster_gives_the_answer_in_memory(client, case, form):
    table, target = form()
    model = case.fit(size_for(case), table, target)
    assert_same_answer(case, model, in_memory(case, size_for(case)))
    if form is frame:
        assert list(model.feature_names_in_) == NAMES


@for_each(DEFAULTS)
def test_auto_on_the_local_scheduler_gives_the_answer_in_memory(no_cluster, case):
    assert_same_answer(case, case.fit("auto", *uneven()), in_memory(case, "auto"))


@for_each([case for case in ALL if case.published])
def test_the_published_methods_take_dask_too(no_cluster, case):
    lazy = case.fit(size_for(case), da.from_array(X[:300], chunks=((99, 0, 201), 6)), y[:300])
    assert_same_answer(case, lazy, case.fit(size_for(case), X[:300], y[:300]))


def _refuse_to_compute(*_, **__):
    pytest.fail("a lazy call computed something")


@pytest.mark.parametrize("form", [uneven, unknown, frame])
@for_each(DEFAULTS)
def test_predict_and_transform_stay_lazy(no_cluster, case, form):
    table, _ = form()
    local = pd.DataFrame(X, columns=NAMES) if form is frame else X
    model = case.fit(size_for(case), local[:500], y[:500])
    for method in [model.transform] if case.selects else [model.transform, model.predict]:
        with dask.config.set(scheduler=_refuse_to_compute):
            lazy = method(table)
        assert dask.is_dask_collection(lazy)
        assert_allclose(lazy.compute(), method(local), rtol=1e-4, atol=1e-4)


def _die_on_second_reading(folder: Path, chunk):
    """End the worker that runs this, once, when the fit is past its first pass."""
    visits = len(list(folder.iterdir()))
    (folder / str(visits)).touch()
    if visits == 1:
        os._exit(1)
    return chunk


@for_each(DEFAULTS)
def test_a_worker_lost_during_a_fit_changes_nothing(client, case, tmp_path):
    client.wait_for_workers(2, timeout=60)
    workers = set(client.nthreads())
    table = da.from_array(X, chunks=(6000, 6))
    fatal = table[-6000:].map_blocks(partial(_die_on_second_reading, tmp_path), meta=X[:0])
    model = case.fit(size_for(case), da.concatenate([table[:-6000], fatal]), y)
    assert_same_answer(case, model, in_memory(case, size_for(case)))
    assert len(workers - set(client.nthreads())) == 1


def test_a_job_makes_no_key_in_two_ways():
    needs = {}

    def recording(graph, keys, **options):
        graph = dict(graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph)
        for key, task in graph.items():
            if "_typed" in str(key):
                needs.setdefault(key, set()).add(frozenset(task.dependencies))
        return dask.get(graph, keys, **options)

    frame = dd.from_pandas(pd.DataFrame(X[:600], columns=NAMES), 3)
    with dask.config.set(scheduler=recording):
        cluster_table(frame, 2, method="kmeans").profiles()
    assert {len(ways) for ways in needs.values()} == {1}
