"""The course of every command: check the outputs, work, write, and print."""

import io
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console

from clustersift.cli.messages import Narrator
from clustersift.cli.process import stopping_tidily
from clustersift.jobs.destinations import check_outputs
from clustersift.jobs.memory import must_be_lazy
from clustersift.jobs.scheduler import working_on
from clustersift.tables.parquet import memory_needed

WIDTH_WITHOUT_TERMINAL = 100


@dataclass(frozen=True)
class Outputs:
    """What the user wants of a result. `protected` are inputs besides the table."""

    as_json: bool
    table: Path | None = None
    report: Path | None = None
    model: Path | None = None
    table_options: Mapping[str, Any] = field(default_factory=dict)
    protected: Sequence[Path] = ()


def run(
    job: Callable[..., Any], file: str, outputs: Outputs, scheduler: str | None, **settings: Any
) -> None:
    """Run `job(file, **settings)`. Standard output stays empty unless every file was written."""
    with Narrator() as narrator:
        settings["lazy"] = _is_lazy(file, settings.get("lazy"), scheduler, narrator)
        paths = {"--out": outputs.table, "--report": outputs.report, "--save": outputs.model}
        check_outputs(paths, file, settings["lazy"], outputs.protected)
        with working_on(scheduler):
            narrator.step("Reading the table")
            result = job(file, **settings)
            narrator.step("Explaining")
            text = _as_json(result) if outputs.as_json else _as_text(result)
            narrator.note(getattr(result, "notes", ()))
            _write(result, outputs, narrator)
    _print(text)


def _is_lazy(file: str, wish: bool | None, scheduler: str | None, narrator: Narrator) -> bool:
    if scheduler is not None:
        if wish is False or (Path(file).exists() and memory_needed(file) is None):
            raise ValueError(
                "--scheduler is for Parquet files that are read in parts. Leave it out."
            )
        return True
    if wish is None and must_be_lazy(file):
        narrator.note(
            ["The table may not fit in memory, so it is read in parts (see --in-memory)."]
        )
        return True
    return bool(wish)


def _write(result: Any, outputs: Outputs, narrator: Narrator) -> None:
    if outputs.report:
        narrator.step("Drawing the report")
        result.html  # noqa: B018  (drawn now, while Ctrl-C need not wait)
    narrator.step("Writing")
    with stopping_tidily():
        if outputs.table:
            narrator.note(result.write(outputs.table, **outputs.table_options))
            narrator.say(f"Wrote the table to {outputs.table}")
        if outputs.report:
            result.report(outputs.report)
            narrator.say(f"Wrote the report to {outputs.report}")
        if outputs.model:
            result.save(outputs.model)
            narrator.say(f"Wrote the model to {outputs.model}")


def _as_json(result: Any) -> str:
    return json.dumps(result.to_dict(), indent=2, allow_nan=False)


def _as_text(result: Any) -> str:
    if not hasattr(result, "__rich__"):
        return str(result)
    console = Console(width=None if sys.stdout.isatty() else WIDTH_WITHOUT_TERMINAL)
    with console.capture() as captured:
        console.print(result)
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _print(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(text, flush=True)
