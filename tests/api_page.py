"""The API page, from the docstrings and the command's parser. Run this module to rewrite it."""

import argparse
import inspect
import re
from pathlib import Path

import clustersift
from clustersift.cli.arguments import make_parser
from clustersift.jobs.clustering.result import ClusterResult
from clustersift.jobs.model.models import ClusterModel, SelectionModel
from clustersift.jobs.selecting.result import SelectionResult

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
OPENING = """\
# API reference

This page is generated from the docstrings and `--help`. Every name comes from `clustersift`.

Estimators take arrays, pandas and polars frames and [large data](large-data.md), and never change
them. They work with `clone`, pickle, `Pipeline`, `GridSearchCV` and `set_output`, after a fork and
from several threads. A plain call repeats its answer bit for bit, given the same processor type and
BLAS kernels, on any number of threads. `n_jobs=None` means as many as `OMP_NUM_THREADS` and
joblib's workers allow. A fault in the input raises `InputError`, a `ValueError`. Fewer clusters
than were asked for give a `ConvergenceWarning`, and a best k at the edge an `EdgeWarning`.
"""
FIRST = ("cluster_table", "select_columns", "load", "read_table")
RETURNED = (ClusterResult, SelectionResult, ClusterModel, SelectionModel)


def public_things():
    names = dict.fromkeys([*FIRST, *clustersift.__all__])
    things = [getattr(clustersift, name) for name in names]
    return [each for each in things if not (inspect.isclass(each) and issubclass(each, Exception))]


def api_page():
    sections = [_section(thing) for thing in [*public_things(), *RETURNED]]
    return "\n".join([OPENING, *sections, *_commands()])


def _section(thing):
    text, *lists = re.split(r"\n+(Parameters|Attributes|Returns)\n-+\n", inspect.getdoc(thing))
    call = "" if thing in RETURNED else f"`{thing.__name__}{_signature(thing)}`\n\n"
    parts = [f"## {thing.__name__}\n\n{call}{text}\n"]
    for heading, body in zip(lists[::2], lists[1::2], strict=True):
        entries = [(name.partition(" : "), " ".join(rest.split())) for name, rest in _entries(body)]
        rows = [(f"`{name}`", kind, meaning) for (name, _, kind), meaning in entries]
        parts.append(_table((heading, "Type", "Meaning"), rows))
    if inspect.isclass(thing) and (members := list(_members(thing))):
        parts.append(_table(("Members", "Meaning"), members))
    return "\n".join(parts)


def _entries(body):
    return re.findall(r"(?m)^(\S.*)((?:\n +.*)*)", body)


def _signature(function):
    kept = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in kept]))


def _members(kind):
    """Yield what we define ourselves, since scikit-learn's part differs between its versions."""
    ours = [vars(base) for base in kind.__mro__ if base.__module__.startswith("clustersift")]
    for name in sorted({name for each in ours for name in each if re.fullmatch("[a-z].*", name)}):
        member, own = getattr(kind, name), [each[name] for each in ours if name in each]
        doc = next(filter(None, (getattr(each, "__doc__", None) for each in own)), None)
        if doc and not name.endswith("_request") and not inspect.ismemberdescriptor(member):
            call = _signature(member) if inspect.isroutine(member) and callable(member) else ""
            yield f"`{name}{call}`", " ".join(doc.split())


def _commands():
    actions = make_parser()._actions
    commands = next(a for a in actions if isinstance(a, argparse._SubParsersAction)).choices
    options = {name: [_option(a) for a in parser._actions[1:]] for name, parser in commands.items()}
    shared = [row for row in options["inspect"] if all(row in rows for rows in options.values())]
    for name, rows in options.items():
        table = _table(("Option", "Meaning"), [row for row in rows if row not in shared])
        yield f"## clustersift {name}\n\n{commands[name].description}\n\n{table}"
    yield f"## Options of every command\n\n{_table(('Option', 'Meaning'), shared)}"


def _option(action):
    value = action.metavar or "|".join(action.choices or ())
    return (
        f"`{' '.join(filter(None, [', '.join(action.option_strings), value]))}`",
        action.help % (),
    )


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |\n" for line in lines
    )


if __name__ == "__main__":
    PAGE.write_text(api_page(), "utf-8")
