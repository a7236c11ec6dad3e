import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from clustersift import cluster_table, select_columns
from clustersift.jobs import memory
from tests.jobs.samples import USED, customers

distributed = pytest.importorskip("distributed")

FRAME, GROUP = customers(600)
FRAME["kind"] = pd.Series(np.array(["a", "b", "c"])[GROUP]).mask(FRAME.index % 50 == 0)


@pytest.fixture
def parts(run):
    """Uneven parts, one of them empty."""
    Path("parts").mkdir()
    for number, rows in enumerate(np.split(np.arange(len(FRAME)), [50, 50, 400])):
        FRAME.iloc[rows].to_parquet(f"parts/{number}.parquet", index=False)


@pytest.fixture(scope="module")
def scheduler():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


def test_a_table_too_large_for_memory_is_read_and_written_in_parts(run, parts, monkeypatch):
    assert "in parts" not in run("cluster parts --ignore kind -k 3").err
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    done = run("cluster parts --ignore kind --json --out out --save model --report page.html")
    assert "in parts" in done.err
    assert (done.json["n_rows"], done.json["columns_used"]) == (600, USED)
    assert [each["size"] for each in done.json["clusters"]] == list(np.bincount(GROUP))
    assert len(list(Path("out").iterdir())) > 1
    written = pd.read_parquet("out")
    assert written["customer_id"].tolist() == FRAME["customer_id"].tolist()
    np.testing.assert_array_equal(written["cluster"], GROUP)
    assert run("apply model parts/*.parquet --out all.csv").status == 0
    np.testing.assert_array_equal(pd.read_csv("all.csv")["cluster"], GROUP)


@pytest.mark.parametrize("options", ["--target kind", "--ignore kind"])
def test_picks_are_those_made_in_memory(run, parts, options):
    line = f"select parts -n 2 --json {options}"
    lazy, eager = run(f"{line} --lazy --out out.parquet").json, run(line).json
    assert lazy["selected"] == eager["selected"]
    assert lazy["score"] == pytest.approx(eager["score"])
    assert len(pd.read_parquet("out.parquet")) == len(FRAME)


def test_the_scheduler_does_the_work(run, parts, scheduler):
    line = f"cluster parts -k 3 --ignore kind --out out --scheduler {scheduler.scheduler_address}"
    assert run(line).status == 0
    np.testing.assert_array_equal(pd.read_parquet("out")["cluster"], GROUP)
    assert sum(worker.state.executed_count for worker in scheduler.workers.values()) > 0


def test_workers_without_the_package_are_named(run, parts, scheduler, monkeypatch):
    def lacking(*_):
        raise ModuleNotFoundError("No module named 'clustersift'")

    monkeypatch.setattr("distributed.Client.run", lacking)
    status, _, err = run(f"cluster parts --scheduler {scheduler.scheduler_address}")
    assert status == 2
    assert "lacks clustersift" in err


def test_partitions_that_dask_would_merge_serve_every_job(tmp_path):
    import dask.dataframe as dd

    wide = FRAME.assign(**{f"more{j}": j for j in range(20)})
    dd.from_pandas(wide, npartitions=6).to_parquet(tmp_path, write_index=False)
    frame = dd.read_parquet(tmp_path)[list(FRAME)]
    result = cluster_table(frame, 3, ignore=["kind"])
    np.testing.assert_array_equal(result.to_frame().compute()["cluster"], GROUP)
    np.testing.assert_array_equal(result.predict(frame).compute(), GROUP)
    assert len(select_columns(frame, "kind", 1).to_frame().compute()) == len(FRAME)


def test_a_scheduler_that_does_not_answer_is_named(run, parts, monkeypatch):
    monkeypatch.setattr("clustersift.cli.scheduler.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, err = run(f"cluster parts --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert status == 2
    assert "No Dask scheduler answers" in err
    assert "needs an address" in run("cluster parts --scheduler=").err


def test_a_failed_part_leaves_no_folder(run, parts, monkeypatch):
    def fail_in_the_end(table, path):
        if "000000" not in path:
            raise OSError(28, "No space left on device")
        Path(path).write_bytes(b"first part")

    monkeypatch.setattr("pyarrow.parquet.write_table", fail_in_the_end)
    assert run("cluster parts -k 3 --lazy --out out").status == 2
    assert sorted(map(str, Path().iterdir())) == ["in.csv", "parts"]


def test_the_output_may_not_join_the_input(run, parts):
    assert "part of the input" in run("cluster parts --out parts/out.parquet").err
    assert "is the input" in run("cluster parts/*.parquet --lazy --out parts").err


@pytest.mark.parametrize("option", ["--lazy", "--scheduler="])
def test_without_the_extra_the_message_says_what_to_install(run, parts, monkeypatch, option):
    monkeypatch.setitem(sys.modules, "dask", None)
    monkeypatch.delitem(sys.modules, "clustersift.engine.lazy.frames", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = run(f"cluster parts {option}")
    assert status == 2
    assert "pip install" in err
    assert "[dask]" in err


@pytest.mark.parametrize("method", ["weighted", "kernel"])
def test_a_dask_frame_stays_lazy(method):
    import dask.dataframe as dd

    frame = dd.from_pandas(FRAME.set_axis(FRAME.index * 2), npartitions=3)
    result = cluster_table(frame, 3, method=method, ignore=["kind"])
    np.testing.assert_array_equal(result.to_frame().compute()["cluster"], GROUP)
    np.testing.assert_array_equal(result.predict(frame).compute(), GROUP)
    assert result.clarity.compute().shape == (len(FRAME),)
    assert len(select_columns(frame, "kind", 1).to_frame().compute()) == len(FRAME)
