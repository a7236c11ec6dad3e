"""The same answer from any thread or process, and no trace left in it."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info

import clustersift
from clustersift import SeparabilitySelector
from tests.promises.cases import (
    ALL,
    DEFAULTS,
    Case,
    fingerprint,
    for_each,
    four_groups,
    repeatable_fits,
)

ROOT = Path(__file__).parents[2]
fits_here = cache(repeatable_fits)


def large_fit(case, n_jobs):
    """Enough rows for several blocks, so that the pool is really used."""
    X, y = four_groups(70_000)
    return fingerprint(case.fit(3 if case.selects else 6, X, y, n_jobs=n_jobs))


large_fit_here = cache(large_fit)


@for_each(ALL)
def test_a_tie_is_settled_alike_on_one_thread_and_four(case):
    assert fits_here(case) == repeatable_fits(case, n_jobs=1) == repeatable_fits(case, n_jobs=4)


@for_each(DEFAULTS)
def test_many_blocks_give_the_same_on_one_thread_and_four(case):
    assert large_fit(case, 1) == large_fit_here(case, 4)


def test_fits_from_many_threads_at_once():
    expected, pools = [fits_here(case) for case in ALL], threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(repeatable_fits, ALL * 2)) == expected * 2
    assert threadpool_info() == pools


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@for_each(DEFAULTS)
def test_a_forked_child_can_fit_after_its_parent_did(case):
    expected = large_fit_here(case, 4)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(large_fit, (case, 4)).get(timeout=120) == expected


def fit_elsewhere(folder, cases, *import_paths, **environment):
    """Fit in a fresh process whose working and temporary folder is empty, and must stay so."""
    empty, destination = folder / "empty", folder / "outcome"
    empty.mkdir()
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    own = {"TMPDIR": str(empty), "PYTHONPATH": os.pathsep.join(map(str, [*import_paths, ROOT]))}
    finished = subprocess.run(
        [sys.executable, "-m", "tests.promises.fit_everything", destination, *map(str, cases)],
        cwd=empty,
        env=inherited | own | environment,
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
    assert not list(empty.iterdir())
    return pickle.loads(destination.read_bytes())


def test_another_process_gives_the_same_and_is_left_as_it_was(tmp_path):
    expected = {str(case): fits_here(case) for case in ALL}
    fingerprints, changed, _ = fit_elsewhere(tmp_path, ALL)
    assert changed == []
    assert fingerprints == expected


def test_an_install_with_nowhere_to_write(tmp_path):
    """All five are imported. One is fitted, since nothing compiled can be kept."""
    install = tmp_path / "install"
    package = install / "clustersift"
    shutil.copytree(clustersift.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # Files stand where the cache folders would go: permissions would not stop a superuser.
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    blocked = str(package / "__pycache__")
    files = sorted(install.rglob("*"))
    case = Case(SeparabilitySelector)
    fingerprints, _, source = fit_elsewhere(
        tmp_path, [case], install, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=""
    )
    assert Path(source).parent == package
    assert fingerprints == {str(case): fits_here(case)}
    assert sorted(install.rglob("*")) == files
