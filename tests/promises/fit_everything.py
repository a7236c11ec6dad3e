"""Run as a script: fit the estimators named, and pickle what they gave and what they changed."""

import logging
import os
import pickle
import random
import signal
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from threadpoolctl import threadpool_info

# These add warning filters and environment variables of their own when imported.
LIBRARIES = ("numba", "scipy.stats", "scipy.sparse.linalg", "sklearn.cluster", "sklearn.neighbors")


def settings():
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = [handler for logger in loggers for handler in getattr(logger, "handlers", ())]
    return {
        "environment": dict(os.environ),
        "log handlers": [h for h in handlers if not isinstance(h, logging.NullHandler)],
        "log level": logging.root.level,
        "warning filters": list(warnings.filters),
        "floating-point errors": np.geterr(),
        "printing": np.get_printoptions(),
        "NumPy's seed": pickle.dumps(np.random.get_state()),  # noqa: NPY002
        "Python's seed": random.getstate(),
        "scikit-learn": sklearn.get_config(),
        "pandas": pd.get_option("mode.chained_assignment"),
        "threads": sorted((pool["filepath"], pool["num_threads"]) for pool in threadpool_info()),
        "Ctrl-C": signal.getsignal(signal.SIGINT),
        "recursion": sys.getrecursionlimit(),
    }


def main(destination, *names):
    for library in LIBRARIES:
        import_module(library)
    before = settings()
    cases = import_module("tests.promises.cases")
    fingerprints = {
        str(case): cases.repeatable_fits(case) for case in cases.ALL if str(case) in names
    }
    changed = [name for name, value in settings().items() if value != before[name]]
    source = import_module("clustersift").__file__
    Path(destination).write_bytes(pickle.dumps((fingerprints, changed, source)))


if __name__ == "__main__":
    main(*sys.argv[1:])
