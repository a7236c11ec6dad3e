"""Make the stored models: `python -m tests.jobs.format1.make`.

They stand for files that users have saved. Once format 1 is released, a change that fails their
test needs a new format number, not new files.
"""

import json
from pathlib import Path

from scipy import sparse

from clustersift import KernelSwarmClustering, cluster_table, select_columns
from tests.jobs.samples import customers, marked_cells

HERE = Path(__file__).parent


def make():
    table, matrix = HERE / "customers.csv", HERE / "cells.npz"
    customers(90)[0].to_csv(table, index=False)
    sparse.save_npz(matrix, marked_cells(60, 20)[0])
    clusterings = {
        "weighted": (table, "weighted"),
        "kmeans": (table, "kmeans"),
        "kernel": (table, "kernel"),
        "kernel-pca": (table, KernelSwarmClustering.as_published()),
        "sparse-kernel": (matrix, "kernel"),
    }
    answers = {}
    for name, (path, method) in clusterings.items():
        result = cluster_table(path, 3, method=method)
        result.save(HERE / f"{name}.model")
        answers[name] = {"table": path.name, "labels": "".join(map(str, result.labels))}
    result = select_columns(table, "spend", 2)
    result.save(HERE / "selection.model")
    answers["selection"] = {"table": table.name, "columns": list(result.to_frame())}
    (HERE / "answers.json").write_text(json.dumps(answers, indent=2) + "\n")


if __name__ == "__main__":
    make()
