"""EM for normal numbers and categories, one row and one cluster at a time."""

import numpy as np
from scipy.stats import multivariate_normal


def row_logs(numbers, codes, shares, means, covariances, frequencies):
    """Give the log of each cluster's share times each row's likelihood of its known cells."""
    logs = np.zeros((len(numbers), len(shares)))
    for i, h in np.ndindex(logs.shape):
        known = ~np.isnan(numbers[i])
        if known.any():
            normal = multivariate_normal(means[h][known], covariances[h][np.ix_(known, known)])
            logs[i, h] = normal.logpdf(numbers[i][known])
        logs[i, h] += np.log(shares[h]) + np.log(frequencies[codes[i][codes[i] >= 0], h]).sum()
    return logs


def em_step(numbers, codes, weights, mixture, prior):
    """Give the next shares, means, covariances and frequencies, and the present log-likelihood."""
    means, covariances = mixture.means, mixture.covariances
    likelihoods = np.exp(
        row_logs(numbers, codes, mixture.shares, means, covariances, mixture.frequencies)
    )
    memberships = likelihoods / likelihoods.sum(axis=1, keepdims=True) * weights[:, None]
    sizes, new_means, scatters = memberships.sum(axis=0), [], []
    counts = np.tile(prior.pseudo_counts[:, None], len(sizes))
    for h, (mean, covariance) in enumerate(zip(means, covariances, strict=True)):
        filled, doubt = numbers.copy(), np.zeros_like(covariance)
        for i, row in enumerate(filled):
            gap = np.isnan(row)
            slopes = covariance[np.ix_(gap, ~gap)] @ np.linalg.inv(covariance[np.ix_(~gap, ~gap)])
            row[gap] = mean[gap] + slopes @ (row[~gap] - mean[~gap])
            left = covariance[np.ix_(gap, gap)] - slopes @ covariance[np.ix_(~gap, gap)]
            doubt[np.ix_(gap, gap)] += memberships[i, h] * left
            counts[codes[i][codes[i] >= 0], h] += memberships[i, h]
        new_means.append(np.average(filled, axis=0, weights=memberships[:, h]))
        offsets = filled - new_means[-1]
        scatters.append(offsets.T * memberships[:, h] @ offsets + doubt)
    pooled = sum(scatters) / sizes.sum()
    new_covariances = [
        (scatter + prior.pooled_rows * pooled) / (size + prior.pooled_rows) + np.diag(prior.floor)
        for scatter, size in zip(scatters, sizes, strict=True)
    ]
    for category in np.unique(prior.categories):
        counts[prior.categories == category] /= counts[prior.categories == category].sum(axis=0)
    total = weights @ np.log(likelihoods.sum(axis=1))
    return (sizes / sizes.sum(), new_means, new_covariances, counts), total
