"""Generated vectors, counts and words, with their true groups."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from clustersift.choosing.wide.search import search_wide
from clustersift.engine.inputs import as_rows


def embeddings(n_rows=600, n_groups=4, shares=None, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.choice(n_groups, n_rows, p=shares)
    centres = np.random.default_rng(1).normal(size=(n_groups, 150))
    return centres[groups] + rng.normal(size=(n_rows, 150)), groups


def cells(n_rows=600, n_groups=4, depths=None, seed=0):
    """Poisson counts, by default at two depths that differ by a factor of 8."""
    rng = np.random.default_rng(seed)
    groups = np.arange(n_rows) % n_groups
    rates = rng.gamma(0.5, size=800) * np.where(rng.random((n_groups, 800)) < 0.08, 4, 1)
    depths = rng.choice([400, 3200], n_rows) if depths is None else depths
    shares = rates / rates.sum(axis=1, keepdims=True)
    return rng.poisson(shares[groups] * depths[:, None]).astype(float), groups


def documents(n_rows=600, n_groups=4, seed=0):
    """Raw counts of words with Zipf's frequencies."""
    rng = np.random.default_rng(seed)
    groups = np.arange(n_rows) % n_groups
    rates = np.where(rng.random((n_groups, 1500)) < 0.1, 15, 1) / np.arange(10, 1510)
    shares = rates / rates.sum(axis=1, keepdims=True)
    return rng.poisson(shares[groups] * rng.uniform(30, 90, (n_rows, 1))).astype(float), groups


MAKERS = {"vectors": embeddings, "counts": cells, "words": documents}


def searched(X, kind, seed=0, weights=None, n_jobs=1):
    return search_wide(as_rows(X, n_jobs), kind, np.random.default_rng(seed), weights)


def best_k(search):
    scores = search.scores(10)
    return max(scores, key=scores.get)


def labels_of(search, n_clusters, X):
    return np.asarray(search.labeller(search.candidate(n_clusters)).predict(as_rows(X)))


def tf_idf(counts):
    return sparse.csr_array(TfidfTransformer().fit_transform(counts))
