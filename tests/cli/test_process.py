"""What only a process of its own can show."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from clustersift.cli import messages
from clustersift.engine.progress import tracked

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and devices")

PRESS_CTRL_C_IN = """
import os, signal, sys, time
from clustersift.cli.main import main
from {module} import {owner} as owner

def press(*arguments):
    os.kill(os.getpid(), signal.{stop})
    time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
owner.{name} = press
sys.exit(main())
"""


def python(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, *arguments], text=True, timeout=240, **streams)


def test_help_loads_no_numerical_library():
    done = python("-X", "importtime", "-m", "clustersift", "cluster", "--help")
    assert "--ignore" in done.stdout
    loaded = {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pandas", "numba", "sklearn", "rich"}


@pytest.mark.parametrize(
    "moment",
    [
        {"module": "clustersift.jobs.clustering", "owner": "job", "name": "prepare_for"},
        {"module": "clustersift.tables.write", "owner": "rows", "name": "write_text"},
    ],
    ids=["working", "writing"],
)
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_a_stop_leaves_no_file_and_no_traceback(run, moment, stop):
    line = ["cluster", "in.csv", "-k", "2", "--out", "out.csv"]
    done = python("-c", PRESS_CTRL_C_IN.format(stop=stop.name, **moment), *line)
    assert (done.returncode, done.stdout) == (-stop, "")
    assert "Traceback" not in done.stderr
    assert list(Path().iterdir()) == [Path("in.csv")]


def test_a_closed_pipe_ends_quietly(run):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = python("-m", "clustersift", "inspect", "in.csv", stdout=pipe)
    assert done.returncode == 141
    assert done.stderr == ""


def test_a_full_disk_under_standard_output_is_named(run):
    with Path("/dev/full").open("w") as full:
        done = python("-m", "clustersift", "inspect", "in.csv", stdout=full)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: No space left on device.")
    assert len(done.stderr.splitlines()) == 1


def test_standard_input_is_read_under_an_address_limit(run):
    code = (
        "import resource; from clustersift.tables.read.sources import Source; "
        "resource.setrlimit(resource.RLIMIT_AS, (6 * 2**30,) * 2); print(Source('-').size)"
    )
    assert python("-c", code, input="a,b\n1,2\n").stdout == "8\n"


def test_an_emptied_compile_cache_is_filled_again(run, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "cache")
    Path("one.py").write_text(
        "from clustersift.engine.compiling import compiled\n"
        "@compiled\ndef one():\n    return 1\nprint(one())"
    )
    assert python("one.py").stdout == "1\n"
    (index,) = Path("cache").rglob("*.nbi")
    index.write_bytes(b"")
    assert python("one.py").stdout == "1\n"
    assert index.stat().st_size


def test_compilation_is_mentioned_once(capsys):
    with messages.Narrator():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("Compiling") == 1


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
@pytest.mark.parametrize(("patience", "shown"), [(-1, True), (600, False)])
def test_only_long_work_shows_progress(monkeypatch, stream, patience, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(messages, "QUIET_SECONDS", patience)
    monkeypatch.setattr(messages, "LOG_SECONDS", patience)
    monkeypatch.setattr(sys, "stderr", stderr := stream())
    with messages.Narrator():
        list(tracked("Adding [b]clusters", range(3), 3))
    assert ("Adding [b]clusters" in stderr.getvalue()) == shown
