"""Benchmarks of answers, speed and memory. Run `python -m benchmarks --help`."""

import os

# These slow the peers, and OpenBLAS reads them when NumPy is first imported.
for _variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_variable, None)
