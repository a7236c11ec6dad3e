"""Generated tables with known answers, and a way to damage model files."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
from scipy import sparse

USED = ["age", "spend", "visits", "plan", "noise"]


def customers(n_rows=240, seed=0):
    """Give a mixed table with three groups of unequal size, and each row's group."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame(
        {
            "customer_id": [f"{number:06}" for number in range(1, n_rows + 1)],
            "age": rng.normal(np.array([25, 45, 65])[group], 2).round(1),
            "spend": rng.normal(np.array([300, 900, 500])[group], 30).round(2),
            "visits": rng.normal(np.array([30, 20, 8])[group], 1.5).round(1),
            "plan": rng.choice(["basic", "plus", "family"], n_rows),
            "noise": rng.normal(size=n_rows).round(3),
        }
    )
    frame.loc[5, "noise"] = np.nan
    return frame, group


def marked_cells(n_rows=150, n_columns=40, seed=0):
    """Give a sparse matrix whose three groups each fill four of its first 12 columns."""
    rng = np.random.default_rng(seed)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    values = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.3)
    values[:, :12] = (np.arange(12) // 4 == group[:, None]) * rng.normal(3, 0.3, (n_rows, 12))
    return sparse.csr_array(values), group


def unpack(path):
    """Give a model file's manifest and its arrays."""
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("model.json"))
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return manifest, {name: np.load(io.BytesIO(archive.read(name))) for name in names}


def pack(path, manifest, arrays, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(manifest))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)
    return path
