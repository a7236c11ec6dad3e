"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

File = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="Text (CSV, TSV, spaces; compressed too), Excel, ARFF, Parquet (a file, a folder or "
        "a quoted glob), .npy, sparse .npz, .mtx or .h5ad; - for standard input.",
    ),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave this column out. Repeat for more.")
]
Role = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=ROLE",
        help="Treat a column as number, category, date, identifier or text. Repeat for more.",
    ),
]
Report = Annotated[
    Path | None, Option(metavar="PAGE.html", help="Write a report as one self-contained page.")
]
Save = Annotated[Path | None, Option(metavar="MODEL", help="Save the model, for `apply`.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Scale = Annotated[
    bool,
    Option(
        "--scale/--no-scale", help="Log skewed columns and put all on one scale, or only fill gaps."
    ),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seed of the random choices.")]
Threads = Annotated[
    int | None, Option(metavar="N", min=1, help="Threads to work on.  [default: all cores]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on Parquet files on this Dask cluster.")
]


def _reading(
    format: Annotated[
        str | None, Option(metavar="KIND", help="The file's format, where its name misleads.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")
    ] = None,
    layer: Annotated[
        str | None, Option(metavar="NAME", help="The layer of an .h5ad file.  [default: X]")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What stands between cells, or tab or space.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="CHAR", help="The decimal mark: a point or a comma.")
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None,
    skip_rows: Annotated[
        int | None, Option(metavar="N", min=0, help="Lines above the table.")
    ] = None,
    header_rows: Annotated[
        int | None, Option(metavar="N", min=0, help="Lines of column names; 0 for none.")
    ] = None,
    footer_rows: Annotated[
        int | None, Option(metavar="N", min=0, help="Lines below the table, such as totals.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="A further word or code for a missing cell. Repeat for more."),
    ] = None,
    guess_codes: Annotated[
        bool | None,
        Option(
            "--guess-codes/--no-guess-codes",
            help="Look for codes such as -999 that stand for missing.  [default: on]",
        ),
    ] = None,
    transpose: Annotated[
        bool | None, Option("--transpose", help="Swap rows and columns, as for genes by samples.")
    ] = None,
    lazy: Annotated[
        bool | None,
        Option(
            "--lazy/--in-memory",
            help="Work through Parquet files piece by piece, with Dask.  "
            "[default: when they would not fit in memory]",
        ),
    ] = None,
) -> None:
    """Only the signature counts: it lists the options that override a reading guess."""


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading options to a command, which gets those that were given as `**reading`."""
    own = inspect.signature(command)
    added = inspect.signature(_reading).parameters

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(**{k: v for k, v in values.items() if k not in added or v is not None})

    parameters = [*list(own.parameters.values())[:-1], *added.values()]
    run.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def roles_from(pairs: list[str] | None) -> dict[str, str]:
    """Read the values of --role. A column's name may itself hold an equals sign."""
    roles = {}
    for pair in pairs or ():
        name, sign, role = pair.rpartition("=")
        if not sign:
            raise BadParameter(f"write COLUMN=ROLE, as in {pair}=category.", param_hint="--role")
        roles[name] = role.strip().lower()
    return roles


def count_from(text: str, option: str, fraction: bool = False) -> Any:
    """Read "auto", a whole number from 1 up or, where it is allowed, a fraction."""
    if text.strip().lower() == "auto":
        return "auto"
    try:
        number = float(text)
    except ValueError:
        number = 0.0
    if fraction and 0 < number < 1:
        return number
    if number >= 1 and number.is_integer():
        return int(number)
    allowed = "a whole number from 1 up" + ", a fraction such as 0.2" * fraction
    raise BadParameter(f"give {allowed}, or auto; got {text!r}.", param_hint=option)
