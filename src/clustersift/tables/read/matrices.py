"""Matrices of numbers: .npy, .npz, Matrix Market and AnnData. Sparse ones stay sparse."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from clustersift.engine.arrays import Array, is_sparse
from clustersift.errors import InputError, missing_extra, option
from clustersift.tables.names import distinct_names
from clustersift.tables.options import ReadOptions
from clustersift.tables.parse.vectors import SHORTEST_VECTOR
from clustersift.tables.read.sources import Source
from clustersift.tables.table import Matrix
from clustersift.tables.text import CellColumn
from clustersift.tables.wording import joined, listed

MOST_SIDE = 2**28  # rows or columns of a sparse matrix; each costs memory, even when empty
ROW_NAME = "name"


def as_matrix(
    values: CellColumn, names: Sequence[Any] | None = None, row_info: pd.DataFrame | None = None
) -> Matrix:
    """Wrap an array or a sparse matrix. Columns without names are numbered from 0."""
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(
            f"A table needs rows and columns, but the array's shape is {values.shape}."
        )
    if values.dtype.kind not in "biuf":
        raise InputError(f"The matrix holds {values.dtype} values. Save it with real numbers.")
    if is_sparse(values):
        if max(values.shape) > MOST_SIDE:
            raise InputError(
                f"The matrix's shape is {values.shape}; the limit is {MOST_SIDE:,} a side."
            )
        if hasattr(values, "check_format"):
            values.check_format()  # compiled code trusts the indices
        values = sparse.csr_array(values)
    names = distinct_names(range(values.shape[1]) if names is None else names)
    if row_info is None:
        row_info = pd.DataFrame(
            index=pd.RangeIndex(0 if np.isnan(values.shape[0]) else values.shape[0])
        )
    return Matrix(values, tuple(names), row_info)


def transposed(matrix: Matrix) -> Matrix:
    """Swap rows and columns, with their names."""
    names = matrix.row_info.iloc[:, 0] if matrix.row_info.shape[1] else None
    numbered = matrix.names == tuple(map(str, range(len(matrix.names))))
    row_info = None if numbered else pd.DataFrame({ROW_NAME: matrix.names})
    turned = as_matrix(matrix.values.T, names, row_info)
    return replace(turned, notes=matrix.notes, inputs=matrix.inputs, layer=matrix.layer)


def read_npy(source: Source) -> Array:
    """Map an array from its file. Arrays of Python objects are refused, as loading runs code."""
    with source.blamed("NumPy array of plain values"):
        return np.load(source.place, mmap_mode="r" if source.data is None else None)


def read_npz(source: Source) -> tuple[Any, list[str]]:
    """Give a SciPy sparse matrix, or the one table among an archive's arrays."""
    members = source.members()
    source.check_unpacked(sum(members.values()), max(source.most_unpacked, 2**30))
    with source.blamed(".npz archive of plain values"), source.open() as file:
        if "format.npy" in members:
            return sparse.load_npz(file), []
        with np.load(file) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
    tables = [name for name, array in arrays.items() if array.ndim == 2 and array.shape[1] > 1]
    if len(tables) != 1 and len(arrays) != 1:
        raise InputError(
            f"{source.name} holds the arrays {listed(arrays)}, and no single table among them. "
            "Save one with numpy.save or scipy.sparse.save_npz."
        )
    name = (tables or list(arrays))[0]
    others = [other for other in arrays if other != name]
    return arrays[name], [f"Read the array {name!r}, and not {listed(others)}."] * bool(others)


def read_matrix_market(source: Source, options: ReadOptions) -> Matrix:
    """Read a matrix, with the names that 10x Genomics keeps in files beside it."""
    from scipy.io import mmread

    with source.blamed("Matrix Market file", OverflowError), source.open() as file:
        matrix = as_matrix(mmread(file, spmatrix=False))
    genes = _names_beside(source.path, ("features", "genes"), matrix.n_rows)
    cells = _names_beside(source.path, ("barcodes",), len(matrix.names))
    files = tuple(found[0] for found in (genes, cells) if found)
    if not files:
        return matrix
    row_info = pd.DataFrame({ROW_NAME: genes[1]}) if genes else None
    named = as_matrix(matrix.values, cells[1] if cells else None, row_info)
    note = f"Took names from {joined([file.name for file in files])}."
    if not options.transpose:
        note += f" The file's rows are genes; with {option('transpose', True)} they are cells."
    return replace(named, notes=(note,), inputs=files)


def matrix_in(folder: object) -> Path | None:
    """Give the matrix of a 10x Genomics folder, or None for any other input."""
    if not isinstance(folder, str | os.PathLike) or not Path(folder).expanduser().is_dir():
        return None
    found = sorted(Path(folder).expanduser().glob("*matrix.mtx*"))
    if len(found) > 1:
        raise InputError(f"{folder} holds {listed(file.name for file in found)}. Name one of them.")
    return found[0] if found else None


def _names_beside(
    path: Path | None, kinds: Sequence[str], count: int
) -> tuple[Path, list[str]] | None:
    """Read the matrix's own file of names, or the only one in its folder, as samples share one."""
    if path is None:
        return None
    ends = tuple(f"{kind}.tsv{packed}" for kind in kinds for packed in ("", ".gz"))
    files = sorted(file for file in path.parent.iterdir() if file.name.endswith(ends))
    prefix = path.name.partition("matrix")[0] if "matrix" in path.name else ""
    own = [file for file in files if file.name.removeprefix(prefix) in ends]
    for file in own or files * (len(files) == 1):
        lines = Source(file).read().decode(errors="replace").splitlines()
        if len(lines) == count:  # a gene's line has its identifier, and then its symbol
            return file, [line.split("\t")[:2][-1] for line in lines]
    return None


def read_h5ad(source: Source, layer: str | None) -> Matrix:
    """Read one layer of an AnnData file, and leave the others on disk."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise missing_extra("Reading .h5ad", "anndata") from None
    with source.blamed("AnnData file"):
        file = h5py.File(source.place, "r")
    with file:
        layers = [*file.get("layers", ()), *["raw"] * ("raw/X" in file)]
        entries = [name for name in file.get("obsm", ()) if name not in [*layers, "X"]]
        _check_layer(layer, layers + entries, "X" in file)
        raw = layer == "raw" and "layers/raw" not in file
        where = "raw/X" if raw else f"layers/{layer}" if layer in layers else "X"
        where = f"obsm/{layer}" if layer in entries else where
        with source.blamed("AnnData file", TypeError), warnings.catch_warnings(action="ignore"):
            values, rows, columns = (
                read_elem(file[k]) for k in (where, "obs", "raw/var" if raw else "var")
            )
    names = None if layer in entries else pd.DataFrame(columns).index
    return _annotated(source, values, pd.DataFrame(rows), names, layer, layers + entries)


def from_anndata(data: Any, layer: str | None) -> Matrix:
    """Take one layer of an AnnData object."""
    layers = [*(name for name in data.layers if name), *["raw"] * (data.raw is not None)]
    entries = [name for name in data.obsm if name not in [*layers, "X"]]
    _check_layer(layer, layers + entries, data.X is not None)
    if layer in entries:
        return _annotated(data, data.obsm[layer], data.obs, None, layer, layers + entries)
    holder = data.raw if layer == "raw" and layer not in data.layers else data
    values = data.layers[layer] if layer and layer in data.layers else holder.X
    if data.isbacked:
        values = values.to_memory() if hasattr(values, "to_memory") else values[:]
    return _annotated(data, values, data.obs, holder.var.index, layer, layers + entries)


def _check_layer(layer: str | None, layers: Sequence[str], has_main: bool) -> None:
    if layer not in layers and not (has_main and layer in (None, "X")):
        choices = listed(["X"] * has_main + list(layers)) or "none"
        raise InputError(
            f"There is no layer {layer or 'X'!r}. {option('layer')} picks among: {choices}."
        )


def _annotated(
    origin: object,
    values: CellColumn,
    rows: pd.DataFrame,
    columns: Sequence[str] | None,
    layer: str | None,
    layers: Sequence[str],
) -> Matrix:
    """Join a matrix with its names. An entry of `obsm` has no `columns`, unless it is a frame."""
    is_embedding = False
    if isinstance(values, pd.DataFrame):
        values, columns = values.to_numpy(), list(values.columns)
    elif columns is None:
        if len(getattr(values, "shape", ())) != 2:
            raise InputError(f"The entry {layer!r} is not a matrix. Pick another.")
        columns = [f"{layer}_{j}" for j in range(values.shape[1])]
        is_embedding = len(columns) >= SHORTEST_VECTOR and bool(values.min() < 0)
    if values.shape != (len(rows), len(columns)):
        raise InputError("The AnnData's names do not fit its matrix. Save it again.")
    row_info = rows.reset_index(allow_duplicates=True)
    row_info.columns = distinct_names([*rows.columns, rows.index.name or ROW_NAME])[-1:] + [
        str(name) for name in rows.columns
    ]
    notes = [f"Read the main matrix; {option('layer')} picks among {listed(layers)}."]
    matrix = as_matrix(values, columns, row_info)
    told = tuple(notes if layers and layer is None else ())
    return replace(matrix, notes=told, layer=layer, is_embedding=is_embedding, origin=origin)
