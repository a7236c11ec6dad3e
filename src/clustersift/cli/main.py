"""The `clustersift` command. It imports no numerical library until a command runs."""

import sys
from collections.abc import Sequence
from contextvars import copy_context

from clustersift.cli import process
from clustersift.cli.arguments import as_flag, make_parser
from clustersift.errors import InputError, option_speller


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    try:
        with process.stopping_at_once(), process.sparing_collections():
            status = _run(arguments)
            sys.stdout.flush()
    except (InputError, OSError, MemoryError) as fault:
        return process.status_after(fault)
    return status


def _run(arguments: Sequence[str] | None) -> int:
    parser = make_parser()
    try:
        settings = vars(parser.parse_args(arguments))
    except SystemExit as ending:  # after --help, --version or a message about the arguments
        return int(ending.code or 0)
    if settings["command"] is None:
        parser.print_help(sys.stderr)
        return process.FAULT
    from clustersift.cli.running import run

    with_flags = copy_context()
    with_flags.run(option_speller.set, as_flag)
    with_flags.run(run, **settings)
    return 0
