"""Slow versions of the published methods, written straight from their descriptions."""

import numpy as np
from sklearn.metrics import mutual_info_score


def links(column, labels):
    """Row i's links to its nearest rows, with the rows tied at the edge sharing what is left."""
    found = np.zeros((len(column), len(column)))
    for i in range(len(column)):
        wanted = np.count_nonzero(labels == labels[i]) - 1
        if wanted:
            distances = np.abs(column - column[i])
            distances[i] = np.inf
            edge = np.sort(distances)[wanted - 1]
            inside, tied = distances < edge, distances == edge
            found[i] = inside + tied * (wanted - inside.sum()) / tied.sum()
    return found


def modularity(column, labels):
    made = links(column, labels)
    if not made.any():
        return 0.0
    adjacency, twice = made + made.T, 2 * made.sum()
    degrees = adjacency.sum(axis=1)
    together = labels[:, None] == labels
    return ((adjacency / twice - np.outer(degrees, degrees) / twice**2) * together).sum()


def bins(column, n_bins=4):
    return np.digitize(column, np.quantile(column, np.arange(1, n_bins) / n_bins), right=True)


def information_given(first, labels, given):
    return sum(
        np.mean(given == value) * mutual_info_score(first[given == value], labels[given == value])
        for value in np.unique(given)
    )


def unit_range(values):
    values = np.array(values)
    return (values - values.min()) / (np.ptp(values) or 1)


def structure_run(X, labels, count, weight=0.3):
    quality = unit_range([modularity(column, labels) for column in X.T])
    binned, entropy = [bins(column) for column in X.T], mutual_info_score(labels, labels)
    taken, relevance = [int(quality.argmax())], np.zeros(X.shape[1])
    while len(taken) < count:
        rest, last = [f for f in range(X.shape[1]) if f not in taken], binned[taken[-1]]
        for f in rest:
            both = information_given(binned[f], labels, last)
            relevance[f] += (both + information_given(last, labels, binned[f])) / (2 * entropy)
        ratings = weight * quality[rest] + (1 - weight) * unit_range(relevance[rest])
        taken.append(rest[ratings.argmax()])
    return taken


def structure_vote(X, runs, count):
    picks = [structure_run(X, labels, count) for labels in runs]

    def standing(f):
        places = [run.index(f) for run in picks if f in run]
        return -len(places), sum(places)

    return sorted(range(X.shape[1]), key=standing)[:count]


def dkfs(X, y, length, count):
    """Give the preselected columns, and each kept column's cluster."""
    first = np.unique(np.column_stack([np.nan_to_num(X, nan=1e99), y]), axis=0, return_index=True)[
        1
    ]
    X, y = X[np.sort(first)], y[np.sort(first)]
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    usable = np.flatnonzero(np.ptp(X, axis=0) > 0).tolist()
    X = np.column_stack([unit_range(column) for column in X.T])
    classes = [X[y == label] for label in np.unique(y)]
    between = sum(len(rows) * (rows.mean(axis=0) - X.mean(axis=0)) ** 2 for rows in classes)
    within = sum(((rows - rows.mean(axis=0)) ** 2).sum(axis=0) for rows in classes)
    taken = []
    for _ in range(length):
        rest = [f for f in usable if f not in taken]
        taken.append(
            max(rest, key=lambda f: between[[*taken, f]].sum() / within[[*taken, f]].sum())
        )
    labels = column_clusters(X[:, taken].T, count)
    clusters = [np.array(taken)[labels == label] for label in range(count)]
    return taken, {max(c, key=lambda f: between[f] / within[f]): set(c) for c in clusters}


def column_clusters(points, count):
    weights = points.std(axis=0) / points.std(axis=0).sum()

    def distances_to(others):
        return np.sqrt(((points[:, None] - others) ** 2 * weights).sum(axis=2))

    distances = distances_to(points)
    d1, d2 = np.quantile(distances[np.triu_indices(len(points), 1)], [0.5, 0.25])
    density = (distances < d1).sum(axis=1) - 1
    seeds = [density.argmax()]
    while len(seeds) < count:
        nearest = distances[seeds].min(axis=0)
        far = np.flatnonzero(nearest > d2)
        seeds.append(far[density[far].argmax()] if len(far) else nearest.argmax())
    centres = points[seeds]
    for _ in range(100):
        labels = distances_to(centres).argmin(axis=1)
        centres = np.array([points[labels == label].mean(axis=0) for label in range(count)])
    return labels
