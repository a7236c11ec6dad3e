"""The `clustersift` command. It imports no numerical library until a command runs."""

import sys
from collections.abc import Sequence

from clustersift.cli import process
from clustersift.cli.arguments import make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    try:
        with process.stopping_at_once(), process.sparing_collections():
            status = _run(arguments)
            sys.stdout.flush()
    except (ValueError, OSError, MemoryError) as fault:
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

    run(**settings)
    return 0
