"""CN102254020A step by step, with no thought for speed."""

import numpy as np


def costs(X, centres, weights, beta):
    return np.array(
        [((X - z) ** 2 * w**beta).sum(axis=1) for z, w in zip(centres, weights, strict=True)]
    ).T


def cluster_weights(rows, beta):
    spread = ((rows - rows.mean(axis=0)) ** 2).sum(axis=0)
    flat = np.ptp(rows, axis=0) == 0
    if flat.any():
        return flat / flat.sum()
    return np.array([1 / ((own / spread) ** (1 / (beta - 1))).sum() for own in spread])


def weighted_global_kmeans(X, n_clusters, beta=1.8):
    """Give the labels, centres, weights and objective."""
    even = np.full(X.shape[1], 1 / X.shape[1])
    centres, weights = [X.mean(axis=0)], [even]
    while len(centres) < n_clusters:
        weights.append(even)
        tried = [costs(X, [*centres, row], weights, beta).min(axis=1).sum() for row in X]
        centres.append(X[np.argmin(tried)])
        last, objective = np.inf, -np.inf
        while abs(last - objective) > 1e-3:
            labels = costs(X, centres, weights, beta).argmin(axis=1)
            for h in np.unique(labels):
                centres[h] = X[labels == h].mean(axis=0)
                weights[h] = cluster_weights(X[labels == h], beta)
            last, objective = (
                objective,
                costs(X, centres, weights, beta)[range(len(X)), labels].sum(),
            )
    final = costs(X, centres, weights, beta)
    return final.argmin(axis=1), np.array(centres), np.array(weights), final.min(axis=1).sum()
