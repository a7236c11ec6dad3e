"""docs/benchmarks.md: a section for each measure, replaced when that measure is run."""

import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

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

Every measured figure of the project stands here, losses included. Each links to its method below,
and [benchmarks-by-input.md](benchmarks-by-input.md) has the tables behind them.

| subject | measure | ours | peer | target | verdict |
| --- | --- | --- | --- | --- | --- |
"""
METHODS = """\
The pages are generated: install the `bench` extra and run `python -m benchmarks --data DATA
--write`, or one section's command. `DATA` is a folder of public sets, which the project does not
ship. Its `tables/`, `shapes/`, `vectors/`, `counts/`, `text/`, `wide/`, `large/` and `singlecell/`
hold `.npz` files with classes `y` and a matrix `X`, or CSR's arrays; `mixed/` and `tall/` hold
Parquet files with a column `y`; and `raw/` holds files as published. Without `--data`, the suites
use generated data and scikit-learn's bundled sets. ARI is the adjusted Rand index, without rows
labelled -1. A ratio of times comes from one run, with both sides warm and on the same threads.
Ratios of times under a second vary by up to a fifth between runs.

Why targets are missed:

- **Mixed tables.** The likeliest clusters are often not the classes. More starts, consensus among
  fits and other pseudo-counts do not help.
- **The verdict.** Most clusters that it doubts have no dip in density between them, and neither
  has skewed noise.
- **Counts beside scanpy.** Our fixed cost is spread over recognising, components and the graph.
  The lead grows with the rows.
- **K-means and the kernel method.** In few columns the peers' passes are nearly free, and our
  search or graph is not.
- **Supervised selection.** Splines and pairs take time on long tables. Wide ones have too few rows
  to pay for them.
- **Selection beside MCFS.** On a hundred rows MCFS has little to do.
- **Commands.** Numba takes over 0.4 s to import and to load compiled code, and `select` also
  validates with trees. On the large table every command beats its script.
"""
DETAILS_OPENING = "# Benchmarks by input\n\nThe tables behind [the figures](benchmarks.md).\n"
_MARK = r"<!-- (\w+\.\w+) -->"


class Section(NamedTuple):
    """A measure as Markdown: its rows of the summary, how to measure it again, and its tables."""

    rows: str
    method: str
    details: str


def render_section(measure: Measure, figures: Sequence[Figure], data: Data) -> Section:
    """Write out a measure's figures."""
    title, text = measure.title_and_text
    link = f"[{title}](#{re.sub(r'[^a-z0-9_ -]', '', title.lower()).replace(' ', '-')})"
    rows = [
        (link * (f is figures[0]), f.what, f.form.format(f.ours), f.peer, f.target, VERDICTS[f.met])
        for f in figures
    ]
    command = f"python -m benchmarks {measure.suite} --only {measure.name}"
    method = [
        f"## {title}",
        text,
        "\n".join(f"- {figure.what}: {figure.method}" for figure in figures if figure.method),
        f"`{command}{' --data DATA' if data.folder else ''}` on {_machine()}.",
    ]
    return Section(
        "".join(f"| <!-- {measure.key} -->{' | '.join(map(_cell, row))} |\n" for row in rows),
        "\n\n".join(filter(None, method)) + "\n",
        "\n".join(f"## {title}: {f.what}\n\n{_table(f.detail)}\n" for f in figures if f.detail),
    )


def write_section(page: Path, measure: Measure, section: Section, names: Sequence[str]) -> None:
    """Put a section on both pages. `names` orders its suite's sections, and drops any others."""
    details_page = page.with_stem(f"{page.stem}-by-input")
    sections = _sections_on(page, details_page) | {measure.key: section}
    own = [f"{measure.suite}.{name}" for name in names]
    keys = [
        key
        for suite in SUITES
        for key in (own if suite == measure.suite else sections)
        if key.startswith(f"{suite}.") and key in sections
    ]
    summary = OPENING + "".join(sections[key].rows for key in keys)
    methods = [f"<!-- {key} -->\n{sections[key].method}" for key in keys]
    page.write_text("\n".join([summary, METHODS, *methods]), "utf-8")
    details = [f"<!-- {key} -->\n{sections[key].details}" for key in keys if sections[key].details]
    details_page.write_text("\n".join([DETAILS_OPENING, *details]), "utf-8")


def _sections_on(page: Path, details_page: Path) -> dict[str, Section]:
    def marked(text: str) -> dict[str, str]:
        pieces = re.split(rf"(?m)^{_MARK}\n", text)
        return {
            key: part.strip() + "\n" for key, part in zip(pieces[1::2], pieces[2::2], strict=True)
        }

    text, tables = (
        path.read_text("utf-8") if path.exists() else "" for path in (page, details_page)
    )
    rows, details = re.findall(rf"(?m)^(\| {_MARK}.*\n)", text), marked(tables)
    return {
        key: Section("".join(row for row, own in rows if own == key), method, details.get(key, ""))
        for key, method in marked(text).items()
    }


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
