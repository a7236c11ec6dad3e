"""The course of every command: check the outputs, work, write, and print."""

import io
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from rich.console import Console, RichCast

import clustersift
from clustersift.cli.destinations import check_outputs, files_of
from clustersift.cli.messages import Narrator
from clustersift.cli.process import stopping_tidily
from clustersift.cli.scheduler import working_on
from clustersift.errors import InputError
from clustersift.jobs.memory import must_be_lazy
from clustersift.report.clusters.findings import agreement_sentence
from clustersift.report.terminal import rendered
from clustersift.tables.read.parquet import memory_needed
from clustersift.tables.read.sources import Source
from clustersift.tables.write.annotated import is_h5ad, not_anndata

WIDTH_WITHOUT_TERMINAL = 100

_OUTPUTS = ("out", "report", "save", "sql", "markers")
# By name, so that a command imports only its own job.
_JOBS = {
    "cluster": "clustersift:cluster_table",
    "select": "clustersift:select_columns",
    "inspect": "clustersift.jobs.inspecting:inspect_table",
}


def run(
    command: str,
    file: str,
    model: Path | None = None,
    *,
    json: bool = False,
    clarity: bool = False,
    show_rows: bool = False,
    lazy: bool | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> None:
    """Run a command. Standard output stays empty unless every file was written."""
    outputs = {f"--{n}": Path(settings.pop(n)) for n in _OUTPUTS if n in settings}
    if clarity and "--out" not in outputs:
        raise InputError("--clarity adds a column to --out, so give that too.")
    if show_rows and "--report" not in outputs:
        raise InputError("--show-rows adds a section to --report, so give that too.")
    if "roles" in settings:
        settings["roles"] = dict(settings["roles"])
    if "names" in settings:
        settings["names"] = _once_each(settings["names"])
    also_read = [model] if model else []
    if "previous" in settings:
        also_read += files_of(settings["previous"])
    with Narrator() as narrator:
        lazy = _is_lazy(file, lazy, scheduler, narrator)
        if is_h5ad(outputs.get("--out", "")) and not _has_anndata(command, file, settings):
            raise not_anndata(outputs["--out"])
        check_outputs(outputs, file, lazy, also_read)
        job = (saved := clustersift.load(model)).apply if model else resolve_name(_JOBS[command])
        if model and not hasattr(saved, "predict"):
            asked = {"--clarity": clarity, "--report": "--report" in outputs}
            asked |= {"--previous": "previous" in settings, "--id": "identifier" in settings}
            for flag in filter(asked.get, asked):
                raise InputError(f"{flag} is for clusters, but this model picks columns.")
        with working_on(scheduler):
            narrator.step("Reading the table")
            result = job(file, lazy=lazy, **settings)
            narrator.step("Explaining")
            text = _as_json(result) if json else _as_text(result)
            narrator.note(getattr(result, "notes", ()))
            _write(result, outputs, clarity, show_rows, narrator)
        if model and not outputs and not json:
            narrator.note(["No file was written. Add --out TABLE for the rows."])
    _print(text)


def _once_each(names: list[tuple[int, str]]) -> dict[int, str]:
    for number, name in names:
        if dict(names)[number] != name:
            raise InputError(
                f"Cluster {number} is given two names. Give --name {number}=TEXT once."
            )
    return dict(names)


def _has_anndata(command: str, file: str, settings: Mapping[str, object]) -> bool:
    """Tell whether the command gives clusters to the rows of an AnnData file."""
    if command == "select" or settings.get("transpose"):
        return False
    is_file = Path(file).expanduser().is_file()
    return (settings.get("format") or (is_file and Source(file).format())) == "h5ad"


def _is_lazy(file: str, wish: bool | None, scheduler: str | None, narrator: Narrator) -> bool:
    if scheduler is not None:
        if wish is False or (Path(file).exists() and memory_needed(file) is None):
            raise InputError("--scheduler is for Parquet that is read in parts. Leave it out.")
        return True
    if wish is None and must_be_lazy(file):
        narrator.note(["The table may not fit in memory, so it is read in parts."])
        return True
    return bool(wish)


def _write(
    result: Any, outputs: dict[str, Path], clarity: bool, show_rows: bool, narrator: Narrator
) -> None:
    if "--report" in outputs:
        narrator.step("Drawing the report")
        result.html  # noqa: B018  (drawn now, while Ctrl-C need not wait)
    if "--sql" in outputs:
        result.sql  # noqa: B018  (it may be refused, and then nothing is written)
    if "--markers" in outputs:
        result.markers()  # as may these
    if "--save" in outputs:
        result.model  # noqa: B018
    narrator.step("Writing")
    # The table comes last, since it alone can be refused, as too long for a workbook.
    with stopping_tidily():
        if path := outputs.get("--save"):
            result.save(path)
            narrator.say(f"Wrote the model to {path}")
        if path := outputs.get("--report"):
            result.report(path, show_rows=show_rows)
            narrator.say(f"Wrote the report to {path}")
        if path := outputs.get("--sql"):
            result.write_sql(path)
            narrator.say(
                f"Wrote the rules to {path}. {agreement_sentence(result.explanation.tree)}"
            )
        if path := outputs.get("--markers"):
            narrator.note(result.write_markers(path))
            narrator.say(f"Wrote the markers to {path}")
        if path := outputs.get("--out"):
            narrator.note(result.write(path, clarity=True) if clarity else result.write(path))
            narrator.say(f"Wrote the table to {path}")


def _as_json(result: Any) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False)


def _as_text(result: object) -> str:
    if not isinstance(result, RichCast):
        return str(result)
    return rendered(result, Console(width=None if sys.stdout.isatty() else WIDTH_WITHOUT_TERMINAL))


def _print(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(text, flush=True)
