"""The commands' arguments, under the job functions' names. Only those given are passed on."""

import shlex
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from clustersift import __version__

TABLE_FORMATS = ".csv, .tsv, .xlsx or .parquet"


def make_parser() -> ArgumentParser:
    """Give the parser of all four commands."""
    parser = ArgumentParser(
        "clustersift",
        description="Which groups do the rows of a table form, and which columns matter?",
        epilog="To begin: clustersift cluster FILE --report report.html",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"clustersift {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, add_arguments in _COMMANDS.items():
        command = commands.add_parser(
            name,
            prog=f"clustersift {name}",
            usage=f"%(prog)s {'MODEL ' * (name == 'apply')}FILE [options]",
            help=add_arguments.__doc__,
            description=add_arguments.__doc__,
            argument_default=SUPPRESS,
            allow_abbrev=False,
        )
        add_arguments(command)
        _reading(command)
    return parser


def as_flag(name: str, value: object) -> str:
    """Spell a job function's option as the command takes it."""
    for add_arguments in _COMMANDS.values():
        command = ArgumentParser()
        add_arguments(command)
        _reading(command)
        for action in command._actions:
            if action.dest == name and action.const in (None, value):
                if isinstance(value, dict):
                    value = " ".join(f"{key}={item}" for key, item in value.items())
                given = value is not None and action.const is None
                return action.option_strings[-1] + f" {shlex.quote(str(value))}" * given
    raise KeyError(name)


def _cluster(command: ArgumentParser) -> None:
    """Find the groups that the rows form."""
    add = partial(_option, command)
    add("-k --clusters N", "how many clusters (default: auto)", "n_clusters", type=_count)
    add("--max-clusters N", "the most that auto tries (default: 20)", type=_whole(2))
    add(
        "--min-size SHARE", "the least share of rows in a cluster, such as 0.05 or 5%%", type=_share
    )
    add(
        "--method",
        "auto (the default) picks what suits the rows; mixture models each cluster in full, "
        "weighted learns which columns define each, kmeans counts all alike, and kernel finds "
        "rings and other shapes",
        choices=["auto", "mixture", "weighted", "kmeans", "kernel"],
    )
    add("--as-published", "follow the patent's own procedure: weighted, or kernel", const=True)
    _describing(command)
    add(
        "--name N=TEXT",
        "call cluster N by this name; repeat for more",
        "names",
        action="append",
        type=_name,
    )
    _space(command)
    _outputs(command, "write every row with its cluster (AnnData also as .h5ad)")
    add("--sql FILE", "write the rules as one SQL expression that gives the cluster")
    add("--markers TABLE", "write each cluster's ranking of the genes, counts or words")
    _clarity(command)
    add("--show-rows", "add to --report typical rows, and the cells that notes quote", const=True)
    _fitting(command)


def _select(command: ArgumentParser) -> None:
    """Pick the columns that matter."""
    add = partial(_option, command)
    add("--target COLUMN", "the column to predict; without one, picks keep the table's structure")
    add(
        "-n --columns N",
        "how many columns to pick, or a fraction (default: auto)",
        "n_features_to_select",
        type=partial(_count, fraction=True),
    )
    _use(command)
    _outputs(command, "write the identifiers, picks and target")
    add(
        "--include COLUMN",
        "pick this column, or a pattern's, first; repeat for more",
        action="append",
    )
    add("--groups COLUMN", "keep rows with one value here, such as a patient's, in one fold")
    add("--time COLUMN", "score on rows that are later by this column than those trained on")
    _weight(command)
    add("--as-published", "follow the patent's own procedure", const=True)
    add("--target-type", "what the target's values are", choices=["auto", "classes", "number"])
    _fitting(command)


def _apply(command: ArgumentParser) -> None:
    """Apply a saved model to another table."""
    command.add_argument("model", metavar="MODEL", type=Path, help="a file that --save wrote")
    add = partial(_option, command)
    add("--out TABLE", f"write the rows with their clusters, or the picks, as {TABLE_FORMATS}")
    _clarity(command)
    add("--report PAGE.html", "write a page on how the shares and columns differ from training")
    add("--show-rows", "add to --report the cells that notes quote", const=True)
    add("--previous TABLE", "an earlier --out of this model, to show who moved between clusters")
    add("--id COLUMN", "match --previous by this column (default: the identifier)", "identifier")
    _threads(command)


def _inspect(command: ArgumentParser) -> None:
    """Show how each column is read, and what will be done with it."""
    _option(command, "--target COLUMN", "show the table as select --target sees it")
    _describing(command)
    _space(command)
    _roles(command)


_COMMANDS = {"cluster": _cluster, "select": _select, "apply": _apply, "inspect": _inspect}


def _outputs(command: ArgumentParser, table_help: str) -> None:
    add = partial(_option, command)
    add("--out TABLE", f"{table_help}, as {TABLE_FORMATS}")
    add("--report PAGE.html", "write a report as one self-contained page")
    add("--save MODEL", "save the model, for apply")


def _use(command: ArgumentParser) -> None:
    help = "fit on this column, or on those that match a pattern such as 'Mnt*'; repeat for more"
    _option(command, "--use COLUMN", help, action="append")


def _describing(command: ArgumentParser) -> None:
    _use(command)
    help = "profile a column or pattern by cluster (default: those that --use leaves out); repeat"
    _option(command, "--describe COLUMN", f"{help} for more", action="append")
    _weight(command)


def _weight(command: ArgumentParser) -> None:
    _option(command, "--weight COLUMN", "count each row as much as this column says")


def _space(command: ArgumentParser) -> None:
    kinds = ["auto", "table", "vectors", "counts", "words"]
    _option(command, "--space", "what the columns hold (default: recognised)", choices=kinds)


def _clarity(command: ArgumentParser) -> None:
    help = "add to --out how clearly each row belongs, from 0 to 1, and whether it is unusual"
    _option(command, "--clarity", help, const=True)


def _fitting(command: ArgumentParser) -> None:
    _roles(command)
    add = partial(_option, command)
    add("--no-scale", "only fill gaps: take no logarithms or z-scores", "scaling", const="none")
    add("--seed N", "the seed of random choices (default: 0)", "random_state", type=_whole(0))
    _threads(command)


def _threads(command: ArgumentParser) -> None:
    _option(command, "--threads N", "how many (default: all cores)", "n_jobs", type=_whole(1))


def _roles(command: ArgumentParser) -> None:
    add = partial(_option, command, action="append")
    add("--ignore COLUMN", "leave out this column, or those that match a pattern; repeat for more")
    roles = "number, category, date, identifier or text"
    add("--role COLUMN=ROLE", f"treat a column as {roles}; repeat for more", "roles", type=_role)


def _reading(command: ArgumentParser) -> None:
    command.add_argument(
        "file",
        metavar="FILE",
        help="text (CSV, TSV or spaces; compressed too), Excel, Parquet (a file, a folder or a "
        "quoted glob), JSON, Stata, SPSS, ARFF, .npy, sparse .npz, .mtx, a 10x folder or .h5ad; "
        "- for standard input",
    )
    _option(command, "--json", "print one JSON object instead of text", const=True)
    add = partial(_option, command.add_argument_group("overriding how the file is read"))
    add("--format KIND", "text, excel, parquet, json, stata, spss, arff, npy, npz, mtx or h5ad")
    add("--sheet NAME", "a workbook's sheet, by name or by number from 1")
    add("--layer NAME", "a layer of an .h5ad file, an entry of its obsm such as X_pca, or raw")
    add("--separator CHAR", "what stands between cells, or tab, space, comma or semicolon")
    add("--encoding NAME", "the text's encoding, such as cp1252")
    add("--decimal CHAR", "the decimal mark: a point or a comma")
    add("--day-first", "01/02/2024 is in February", const=True)
    add("--month-first", "01/02/2024 is in January", "day_first", const=False)
    add("--skip-rows N", "lines above the table", type=_whole(0))
    add("--header-rows N", "lines of column names; 0 for none", type=_whole(0))
    add("--footer-rows N", "lines below the table, such as totals", type=_whole(0))
    add("--missing TEXT", "a further word or code for missing; repeat for more", action="append")
    add("--no-guess-codes", "keep codes such as -999 as numbers", "guess_codes", const=False)
    add("--transpose", "swap rows and columns, as for genes by samples", const=True)
    add = partial(_option, command.add_argument_group("large Parquet tables"))
    add("--lazy", "work in parts, with Dask (default: if memory would not suffice)", const=True)
    add("--in-memory", "read the table whole", "lazy", const=False)
    add("--scheduler ADDRESS", "work on this Dask cluster")


def _option(group: Any, usage: str, help: str, name: str | None = None, **settings: Any) -> None:
    """Add the option that `usage` spells. `name` is the job's own, where that differs."""
    flags = usage.split()
    if not flags[-1].startswith("-"):
        settings["metavar"] = flags.pop()
    if "const" in settings:
        settings["action"] = "store_const"
    group.add_argument(*flags, dest=name, help=help, **settings)


def _role(text: str) -> tuple[str, str]:
    name, sign, role = text.rpartition("=")  # a column's name may hold an equals sign too
    if not sign:
        raise ArgumentTypeError(f"write COLUMN=ROLE, as in {text + '=category'!r}")
    return name, role.strip().lower()


def _name(text: str) -> tuple[int, str]:
    number, sign, name = text.partition("=")
    if not sign or not number.strip().isdecimal():
        raise ArgumentTypeError(
            f"write the cluster's number and its name, as in 0=Regulars; got {text!r}"
        )
    return int(number), name


def _whole(low: int, or_else: str = "") -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.strip().isdecimal() or int(text) < low:
            raise ArgumentTypeError(f"give a whole number from {low} up{or_else}; got {text!r}")
        return int(text)

    return read


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 0.5:
        raise ArgumentTypeError(f"give a share up to a half, such as 0.05 or 5%; got {text!r}")
    return share


def _count(text: str, fraction: bool = False) -> int | float | str:
    if text.lower() == "auto":
        return "auto"
    whole, point, decimals = text.partition(".")
    if fraction and point and whole in ("", "0") and decimals.isdecimal() and int(decimals):
        return float(text)
    return _whole(1, ", a fraction such as 0.2," * fraction + " or auto")(text)
