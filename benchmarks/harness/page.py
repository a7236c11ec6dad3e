"""docs/benchmarks.md: a section for each measure, replaced when that measure is run."""

import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import psutil

from benchmarks.harness.datasets import Data
from benchmarks.harness.figures import Figure
from benchmarks.harness.suites import SUITES, Measure

PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"
LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas")
VERDICTS = {True: "met", False: "**missed**", None: ""}
OPENING = """\
# Benchmarks

Every measured figure of the project stands here, misses included. The page is generated: install
the `bench` extra and run `python -m benchmarks --data DATA --write`, or one section's command.

`DATA` is a folder of public sets, which the project does not ship. Its `tables/`, `shapes/`,
`wide/`, `large/` and `singlecell/` hold `.npz` files with a matrix `X` and classes `y`, and `raw/`
holds files as published. Without `--data`, the suites use generated data and scikit-learn's bundled
sets. ARI is the adjusted Rand index, without rows labelled -1. A ratio of times comes from one run,
with both sides warm and on the same threads.
"""


def render_section(measure: Measure, figures: Sequence[Figure], data: Data) -> str:
    """Give a measure's figures as Markdown, with what it takes to measure them again."""
    title, text = measure.title_and_text
    rows = [
        {
            "measure": figure.what,
            "ours": figure.form.format(figure.ours),
            "peer": figure.peer,
            "target": figure.target,
            "verdict": VERDICTS[figure.met],
        }
        for figure in figures
    ]
    command = f"python -m benchmarks {measure.suite} --only {measure.name}"
    parts = [
        f"## {title}",
        text,
        _table(rows),
        "\n".join(f"- {figure.what}: {figure.method}" for figure in figures if figure.method),
        *(
            f"<details><summary>{figure.what}, by input</summary>\n\n"
            f"{_table(figure.detail)}\n\n</details>"
            for figure in figures
            if figure.detail
        ),
        f"`{command}{' --data DATA' if data.folder else ''}` on {_machine()}.",
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def write_section(page: Path, measure: Measure, section: str, names: Sequence[str]) -> None:
    """Put a section on the page. `names` orders its suite's sections, and drops any others."""
    pieces = re.split(r"<!-- (\w+)\.(\w+) -->\n", page.read_text("utf-8") if page.exists() else "")
    sections = dict(zip(zip(pieces[1::3], pieces[2::3], strict=True), pieces[3::3], strict=True))
    sections[measure.suite, measure.name] = section
    order = [
        key
        for suite in SUITES
        for key in ([(suite, name) for name in names] if suite == measure.suite else sections)
        if key[0] == suite and key in sections
    ]
    marked = [
        f"<!-- {suite}.{name} -->\n{sections[suite, name].strip()}\n" for suite, name in order
    ]
    page.write_text("\n".join([OPENING, *marked]), "utf-8")


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings)]
    lines += [[_cell(row.get(heading, "")) for heading in headings] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).replace("|", r"\|")


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return (
        f"{joblib.cpu_count()} cores of {models[0] if models else platform.machine()} with "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB; Python {platform.python_version()}, "
        + ", ".join(f"{library} {version(library)}" for library in LIBRARIES)
    )
