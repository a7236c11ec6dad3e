"""What a specialist would run on each kind of data. Each takes raw values, k and a seed."""

import warnings
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Memory
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture

from benchmarks.harness.datasets import z_scores

# The peers' answers do not change with our code, and some take minutes.
_answers = Memory(Path(__file__).parents[1] / ".cache", verbose=0)


def gaussian_mixture(X, k, seed):
    return GaussianMixture(k, reg_covar=0.01, n_init=2, random_state=seed).fit_predict(_scaled(X))


def silhouette_sweep(X, k, seed):
    X = _scaled(X)
    partitions = (KMeans(count, random_state=seed).fit_predict(X) for count in range(2, 21))
    return max(partitions, key=lambda labels: silhouette_score(X, labels))


def fit_stepmix(X, k, seed):
    """Give the model with five starts, and the coded table that it takes."""
    from stepmix.stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    numbers = list(X.select_dtypes("number"))
    categories = [name for name in X if name not in numbers]
    coded = X.assign(**{name: pd.factorize(X[name])[0] for name in categories})
    coded[categories] = coded[categories].where(coded[categories] >= 0)
    kinds = {"continuous_nan": numbers, "categorical_nan": categories}
    table, model = get_mixed_descriptor(coded, **{kind: n for kind, n in kinds.items() if n})
    quiet = {"verbose": 0, "progress_bar": 0}
    return StepMix(k, measurement=model, n_init=5, random_state=seed, **quiet).fit(table), table


def stepmix(X, k, seed):
    model, table = fit_stepmix(X, k, seed)
    return model.predict(table)


def lumbermark(X, k, seed):
    from lumbermark import Lumbermark

    return Lumbermark(k).fit_predict(X.to_numpy())


def hdbscan(X, k, seed):
    return HDBSCAN(15, copy=True).fit_predict(X)


def umap_kmeans(X, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(_umap(X, seed))


def umap_hdbscan(X, k, seed):
    return HDBSCAN(max(15, X.shape[0] // 200), copy=True).fit_predict(_umap(X, seed))


def leiden(X, k, seed):
    import scanpy

    return _communities(scanpy.AnnData(_old_style(X).astype(np.float32)), None, seed)


def scanpy_chosen(X, k, seed):
    return scanpy_given(X, None, seed)


def scanpy_given(X, k, seed):
    import scanpy

    cells = scanpy.AnnData(sparse.csr_matrix(X, dtype=np.float32, copy=True))
    scanpy.pp.normalize_total(cells)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=min(2000, cells.n_vars), subset=True)
    return _communities(cells, k, seed)


# For each kind, the peer with k given and the one that chooses k.
SPECIALISTS: dict[str, dict[str, Callable]] = {
    "tables": {"Gaussian mixture": gaussian_mixture, "silhouette sweep": silhouette_sweep},
    "mixed": {"StepMix": stepmix, "silhouette sweep": silhouette_sweep},
    "shapes": {"Lumbermark": lumbermark, "HDBSCAN": hdbscan},
    "vectors": {"UMAP and KMeans": umap_kmeans, "Leiden": leiden},
    "counts": {"scanpy, tuned to k": scanpy_given, "scanpy": scanpy_chosen},
    "text": {"UMAP and KMeans": umap_kmeans, "Leiden": leiden},
}


def answer_of(peer: Callable, X: object, k: int, seed: int) -> np.ndarray:
    """Give a peer's labels, which are kept on disk."""
    with warnings.catch_warnings(action="ignore"):
        return _answers.cache(peer)(X, k, seed)


def _scaled(frame):
    numbers = frame.select_dtypes("number")
    scores = z_scores(numbers.fillna(numbers.median()).to_numpy(float))
    others = frame.drop(columns=list(numbers))
    return np.c_[scores, pd.get_dummies(others).to_numpy(float)] if others.shape[1] else scores


def _old_style(X):
    return sparse.csr_matrix(X) if sparse.issparse(X) else X


def _umap(X, seed):
    from umap import UMAP

    return UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed).fit_transform(
        _old_style(X)
    )


def _communities(cells, k, seed):
    """Run Leiden at resolution 0.5, or bisect the resolution until it gives k."""
    import scanpy

    scanpy.pp.pca(cells, 50, random_state=seed or 0)
    # On many rows scanpy asks PyNNDescent's sparse array for a method that only matrices have.
    with mock.patch.object(sparse.csr_array, "getnnz", sparse.csr_matrix.getnnz, create=True):
        scanpy.pp.neighbors(cells, random_state=seed or 0)
    low, high = 0.01, 25.0
    for _ in range(12):
        resolution = (low * high) ** 0.5
        scanpy.tl.leiden(cells, resolution, flavor="igraph", n_iterations=2, random_state=seed or 0)
        labels = cells.obs["leiden"].astype(int).to_numpy()
        if k in (None, labels.max() + 1):
            break
        low, high = (resolution, high) if labels.max() + 1 < k else (low, resolution)
    return labels
