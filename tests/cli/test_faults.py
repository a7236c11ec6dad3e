import errno
from pathlib import Path

import pytest

from clustersift.jobs import result
from clustersift.jobs.clustering import job as clustering
from clustersift.jobs.model import models
from clustersift.jobs.selecting import job as selecting
from clustersift.tables.reading import read_table

MODEL = Path(__file__).parents[1] / "jobs" / "format1" / "weighted.model"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster absent.csv", "no file absent.csv"),
        ("cluster in.csv -k 241", "only 240 rows"),
        ("cluster in.csv -k 2.5", "whole number"),
        ("cluster in.csv -k nan", "whole number"),
        ("cluster in.csv --method best", "invalid choice: 'best'"),
        ("cluster in.csv --ignore spent", "Did you mean 'spend'"),
        ("cluster in.csv --role age", "COLUMN=ROLE"),
        ("cluster in.csv --role age=colour", "'number' or 'category'"),
        ("cluster in.csv --clarity", "--out"),
        ("cluster in.csv --scheduler=", "--scheduler is for Parquet"),
        ("select in.csv --target absent", "no column 'absent'"),
        ("select in.csv -n 9", "only 5"),
        ("apply in.csv in.csv", "not a clustersift model"),
        ("apply absent.model in.csv", "absent.model: No such file"),
        ("inspect .", "no Parquet file"),
    ],
)
def test_a_fault_ends_with_status_2_and_its_cause(run, line, message):
    status, out, err = run(line, "--json")
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster in.csv --out in.csv", "is the input"),
        ("cluster in.csv --report link.csv", "is the input"),
        ("select in.csv --save ./in.csv", "is the input"),
        ("apply model.csv in.csv --out model.csv", "is the input"),
        ("cluster in.csv --out a.csv --save ./a.csv", "--out and --save both write"),
        ("cluster in.csv --out absent/a.csv", "does not exist"),
        ("cluster in.csv --out a.pdf", ".csv, .tsv, .xlsx or .parquet"),
        ("cluster in.csv --report .", "."),
        ("cluster in.csv --out -", "path of a file"),
    ],
)
def test_outputs_are_checked_before_the_table_is_read(run, monkeypatch, line, message):
    for job in (clustering, selecting, models):
        monkeypatch.setattr(job, "open_dataset", lambda *_, **__: pytest.fail("work began"))
    Path("link.csv").symlink_to("in.csv")
    Path("model.csv").write_bytes(MODEL.read_bytes())
    before = contents()
    status, _, err = run(line)
    assert status == 2
    assert message in err
    assert contents() == before


def test_a_full_disk_leaves_the_earlier_file(run, monkeypatch):
    def fill_the_disk(path, text, encoding):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("page.html").write_text("earlier")
    before = contents()
    monkeypatch.setattr(result.Result, "html", "page")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    status, out, err = run("cluster in.csv -k 2 --json --report page.html")
    assert (status, out) == (2, "")
    assert "Could not write page.html: no space left" in err
    assert contents() == before


def test_running_out_of_memory_names_the_way_out(run, monkeypatch):
    monkeypatch.setattr(clustering, "open_dataset", lambda *_, **__: bytearray(2**62))
    status, _, err = run("cluster in.csv")
    assert status == 2
    assert "not enough memory" in err


def test_a_fault_of_ours_is_not_blamed_on_the_user(run, monkeypatch):
    monkeypatch.setattr(clustering, "open_dataset", lambda *_, **__: int("ours"))
    with pytest.raises(ValueError, match="ours"):
        run("cluster in.csv")


def test_messages_name_flags_for_the_command_and_keywords_for_python(run):
    Path("odd.csv").write_text("1,-999\n2,5\n3,6\n4,7\n5,-999\n")
    err = run("cluster odd.csv -k 2").err
    assert "--header-rows 1 takes one" in err
    assert "--no-guess-codes keeps it" in err
    assert "header_rows=1 takes one" in read_table("odd.csv").attrs["notes"][0]
