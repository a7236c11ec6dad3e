"""Measure the product, print the figures and, with --write, put them on docs/benchmarks.md."""

import argparse
import os
import sys
import traceback
from pathlib import Path


def main() -> int:
    # These slow the peers, and OpenBLAS reads them when NumPy is first imported.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    from benchmarks.harness.datasets import Data
    from benchmarks.harness.page import PAGE, render_section, write_section
    from benchmarks.harness.suites import SUITES, measures_of

    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="holds labelled sets, laid out as docs/benchmarks.md says; "
        "without it, generated data and scikit-learn's bundled sets are used",
    )
    parser.add_argument("--only", action="append", metavar="NAME", help="run this measure alone")
    parser.add_argument("--write", action="store_true", help="rewrite the measured sections")
    options = parser.parse_args()

    if unknown := sorted(set(options.suites) - set(SUITES)):
        parser.error(f"no suite is called {unknown[0]!r}; choose from {', '.join(SUITES)}")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    measures = [measure for suite in options.suites or SUITES for measure in measures_of(suite)]
    names = [measure.name for measure in measures]
    if unknown := sorted(set(options.only or ()) - set(names)):
        parser.error(f"no measure is called {unknown[0]!r}; choose from {', '.join(names)}")

    data = Data(options.data)
    failed = False
    for measure in measures:
        if options.only and measure.name not in options.only:
            continue
        try:
            figures = list(measure.function(data))
        except Exception:  # a run takes long, so the other measures go on
            traceback.print_exc()
            failed = True
            continue
        if not figures:
            print(f"{measure.key} has nothing to measure on this data.", file=sys.stderr)
            continue
        section = render_section(measure, figures, data)
        print(*section, sep="\n", flush=True)
        if options.write:
            write_section(PAGE, measure, section, [m.name for m in measures_of(measure.suite)])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
