"""The `clustersift` command. It imports no numerical library until a command runs."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

from clustersift import __version__
from clustersift.cli import options, process
from clustersift.cli.options import count_from, roles_from, with_reading_options

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class Method(StrEnum):
    weighted = "weighted"
    kmeans = "kmeans"
    kernel = "kernel"


class TargetType(StrEnum):
    auto = "auto"
    classes = "classes"
    number = "number"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    try:
        with process.stopping_at_once():
            app(arguments, prog_name="clustersift")
    except SystemExit as ending:
        return int(ending.code or 0)
    except (ValueError, OSError, MemoryError) as fault:
        return process.status_after(fault)
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        print(f"clustersift {__version__}")
        raise typer.Exit


@app.callback()
def clustersift(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Which groups do the rows of a table form, and which columns matter?"""


@app.command()
@with_reading_options
def cluster(
    file: options.File,
    clusters: Annotated[
        str, Option("-k", "--clusters", metavar="N", help="The number of clusters.")
    ] = "auto",
    method: Annotated[
        Method,
        Option(
            metavar="weighted|kmeans|kernel",
            help="weighted learns which columns define each cluster, kmeans counts all alike, "
            "and kernel finds rings and other shapes.",
        ),
    ] = Method.weighted,
    ignore: options.Ignore = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Write every row with its cluster, as .csv, .tsv, .xlsx or .parquet.",
        ),
    ] = None,
    report: options.Report = None,
    save: options.Save = None,
    json: options.Json = False,
    max_clusters: Annotated[
        int, Option(metavar="N", min=2, help="The most clusters that auto tries.")
    ] = 20,
    clarity: Annotated[
        bool, Option("--clarity", help="Add to --out how clearly each row belongs, from 0 to 1.")
    ] = False,
    scale: options.Scale = True,
    role: options.Role = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Find the groups that the rows form."""
    n_clusters, roles = count_from(clusters, "-k"), roles_from(role)
    if clarity and out is None:
        raise BadParameter("it adds a column to --out, so give that too.", param_hint="--clarity")
    from clustersift.cli.running import Outputs, run
    from clustersift.jobs.clustering import cluster_table

    run(
        cluster_table,
        file,
        Outputs(json, out, report, save, {"clarity": clarity}),
        scheduler,
        n_clusters=n_clusters,
        method=method.value,
        max_clusters=max_clusters,
        ignore=ignore or (),
        roles=roles,
        scaling="standard" if scale else "none",
        random_state=seed,
        n_jobs=threads,
        **reading,
    )


@app.command()
@with_reading_options
def select(
    file: options.File,
    target: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The column to predict. Without one, the picks keep the table's own structure.",
        ),
    ] = None,
    columns: Annotated[
        str, Option("-n", "--columns", metavar="N", help="How many columns to pick, or a fraction.")
    ] = "auto",
    ignore: options.Ignore = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Write the identifiers, picks and target, as .csv, .tsv, .xlsx or .parquet.",
        ),
    ] = None,
    report: options.Report = None,
    save: options.Save = None,
    json: options.Json = False,
    include: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Pick this column first. Repeat for more.")
    ] = None,
    groups: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Keep rows with one value here, say a patient, in one fold."),
    ] = None,
    target_type: Annotated[
        TargetType, Option(metavar="auto|classes|number", help="What the target's values are.")
    ] = TargetType.auto,
    scale: options.Scale = True,
    role: options.Role = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Pick the columns that matter."""
    count, roles = count_from(columns, "-n", fraction=True), roles_from(role)
    from clustersift.cli.running import Outputs, run
    from clustersift.jobs.selecting import select_columns

    run(
        select_columns,
        file,
        Outputs(json, out, report, save),
        scheduler,
        target=target,
        n_features_to_select=count,
        include=include or (),
        ignore=ignore or (),
        roles=roles,
        groups=groups,
        target_type=target_type.value,
        scaling="unless_shared" if scale else "none",
        random_state=seed,
        n_jobs=threads,
        **reading,
    )


@app.command()
@with_reading_options
def apply(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save wrote.")],
    file: options.File,
    out: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write the rows with their clusters, or the reduced table."),
    ] = None,
    json: options.Json = False,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Apply a saved model to another table."""
    from clustersift.cli.running import Outputs, run
    from clustersift.jobs.model_file import load

    outputs = Outputs(json, out, protected=[model])
    run(load(model).apply, file, outputs, scheduler, n_jobs=threads, **reading)


@app.command()
@with_reading_options
def inspect(
    file: options.File,
    json: options.Json = False,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Show the table as `select --target` sees it.")
    ] = None,
    ignore: options.Ignore = None,
    role: options.Role = None,
    scheduler: options.Scheduler = None,
    **reading: Any,
) -> None:
    """Show how each column is read, and what will be done with it."""
    roles = roles_from(role)
    from clustersift.cli.running import Outputs, run
    from clustersift.jobs.inspecting import inspect_table

    wishes = {"target": target, "ignore": ignore or (), "roles": roles}
    run(inspect_table, file, Outputs(json), scheduler, **wishes, **reading)
