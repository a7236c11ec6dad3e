import json
from typing import NamedTuple

import pytest

from clustersift.cli.main import main
from tests.jobs.samples import customers


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a folder that holds `in.csv`."""
    monkeypatch.chdir(tmp_path)
    customers()[0].to_csv("in.csv", index=False)

    def run(line, *more):
        status = main([*line.split(), *more])
        return Run(status, *capsys.readouterr())

    return run
