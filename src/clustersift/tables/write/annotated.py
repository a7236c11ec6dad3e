"""Writing AnnData whole, with further columns in `obs`."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from clustersift.engine.arrays import Array, PathLike
from clustersift.errors import InputError
from clustersift.tables.read.sources import Source


def is_h5ad(path: PathLike) -> bool:
    """Tell a destination for AnnData."""
    return Path(path).suffix.lower() == ".h5ad"


def not_anndata(path: PathLike) -> InputError:
    """Give the refusal for anything but the clusters of AnnData."""
    return InputError(
        f"Cannot write {path}: an .h5ad output is a copy of an AnnData input, with its rows' "
        "clusters. End the path in .csv, .tsv, .xlsx or .parquet."
    )


def write_annotated(origin: object, added: Mapping[str, Array], file: Path) -> None:
    """Copy a file or an AnnData object, and add to `obs`. A file's matrices are never loaded."""
    import anndata
    import h5py

    if isinstance(origin, Source):
        with origin.open() as source, file.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    with (
        h5py.File(file, "r+" if isinstance(origin, Source) else "w") as store,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        if isinstance(origin, anndata.AnnData):
            anndata.io.write_elem(store, "/", origin.to_memory() if origin.isbacked else origin)
        obs = store["obs"]
        for name, values in added.items():
            anndata.io.write_elem(obs, name, _annotation(values))
        obs.attrs["column-order"] = [*obs.attrs["column-order"], *added]


def _annotation(values: Array) -> Array | pd.Categorical:
    """Give clusters and their names as categories, which is what plotting tools colour by."""
    if values.dtype.kind in "bf":
        return values
    codes, levels = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=np.asarray(levels).dtype))
