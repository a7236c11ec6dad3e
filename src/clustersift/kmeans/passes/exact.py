"""Passes that take each row by itself: costs from differences, and sums in float64."""

import numpy as np

from clustersift.engine.arrays import Array, Packed
from clustersift.engine.compiling import by_layout, compiled

POWER_STEPS, TWO_MEANS_STEPS = 2, 2


def _dense_costs(
    points: Packed,
    rows: Array,
    clusters: Array,
    centres: Array,
    metric: Array,
    norms: Array,
    out: Array,
) -> None:
    """Set out[t] to the cost of rows[t] in clusters[t], from differences where rows are dense."""
    for t in range(len(rows)):
        i, h = np.uintp(rows[t]), np.uintp(clusters[t])
        cost = centres.dtype.type(0)
        if len(metric):
            for j in range(points.shape[1]):
                cost += metric[h, j] * (points[i, j] - centres[h, j]) ** 2
        else:
            for j in range(points.shape[1]):
                cost += (points[i, j] - centres[h, j]) ** 2
        out[t] = cost


def _sparse_costs(
    points: Packed,
    rows: Array,
    clusters: Array,
    centres: Array,
    metric: Array,
    norms: Array,
    out: Array,
) -> None:
    values, columns, starts, _ = points
    for t in range(len(rows)):
        h = clusters[t]
        cost = norms[h]
        for at in range(starts[rows[t]], starts[rows[t] + 1]):
            j, value = np.uintp(columns[at]), np.float64(values[at])
            change = value * (value - 2 * centres[h, j])
            cost += metric[h, j] * change if len(metric) else change
        out[t] = cost if cost > 1e-14 * norms[h] else 0.0


def _add_dense(
    points: Packed, rows: Array, clusters: Array, amounts: Array, sums: Array, sizes: Array
) -> None:
    """Add amounts[t] of rows[t] to clusters[t], with its squares too if `sums` is that wide."""
    n_columns = points.shape[1]
    for t in range(len(rows)):
        i, h, amount = np.uintp(rows[t]), np.uintp(clusters[t]), amounts[t]
        sizes[h] += amount
        for j in range(n_columns):
            sums[h, j] += amount * points[i, j]
        for j in range(sums.shape[1] - n_columns):
            sums[h, np.uintp(n_columns + j)] += amount * points[i, j] * points[i, j]


def _add_sparse(
    points: Packed, rows: Array, clusters: Array, amounts: Array, sums: Array, sizes: Array
) -> None:
    values, columns, starts, n_columns = points
    for t in range(len(rows)):
        h, amount = clusters[t], amounts[t]
        sizes[h] += amount
        for at in range(starts[rows[t]], starts[rows[t] + 1]):
            sums[h, columns[at]] += amount * values[at]
            if sums.shape[1] > n_columns:
                sums[h, n_columns + columns[at]] += amount * values[at] * values[at]


def _no_norms(points: Packed, centres: Array, metric: Array) -> Array:
    return np.empty(len(centres))


def _sparse_norms(points: Packed, centres: Array, metric: Array) -> Array:
    """Give the cost of the zero row in each cluster, which a sparse row's cost starts from."""
    norms = np.empty(len(centres))
    for h in range(len(centres)):
        norm = 0.0
        for j in range(centres.shape[1]):
            square = np.float64(centres[h, j]) ** 2
            norm += metric[h, j] * square if len(metric) else square
        norms[h] = norm
    return norms


_costs = by_layout(_dense_costs, _sparse_costs)
_add_rows = by_layout(_add_dense, _add_sparse)
_norms = by_layout(_no_norms, _sparse_norms)


@compiled
def measure_rows(
    points: Packed, rows: Array, clusters: Array, centres: Array, metric: Array, out: Array
) -> None:
    """Set out[t] to the cost of rows[t] in clusters[t]."""
    _costs(points, rows, clusters, centres, metric, _norms(points, centres, metric), out)


@compiled
def total_rows(
    points: Packed, rows: Array, labels: Array, weights: Array, sums: Array, sizes: Array
) -> None:
    """Add each of the rows to its cluster's sum and size."""
    _add_rows(points, rows, labels, weights, sums, sizes)


@compiled
def _two_cheapest(
    points: Packed, row: int, chosen: Array, centres: Array, metric: Array, norms: Array
) -> tuple[int, int, float]:
    """Give a row's two cheapest of the chosen clusters, and the margin between their distances."""
    costs = np.empty(len(chosen))
    _costs(points, np.full(len(chosen), row), chosen, centres, metric, norms, costs)
    first = costs.argmin()
    cost, costs[first] = costs[first], np.inf
    second = costs.argmin()
    return chosen[first], chosen[second], np.sqrt(costs[second]) - np.sqrt(cost)


@compiled
def settle_close_calls(points: Packed, centres: Array, metric: Array, labels: Array) -> None:
    """Give the rows labelled -1 their cheapest cluster. Ties go to the first."""
    norms, every = _norms(points, centres, metric), np.arange(len(centres)).astype(np.int32)
    for i in np.flatnonzero(labels < 0):
        labels[i] = _two_cheapest(points, i, every, centres, metric, norms)[0]


@compiled
def record_moves(
    points: Packed,
    weights: Array,
    moved: Array,
    former: Array,
    starts: Array,
    trusting: bool,
    centres: Array,
    metric: Array,
    travel: Array,
    labels: Array,
    rivals: Array,
    slack: Array,
    sums: Array,
    sizes: Array,
) -> None:
    """Finish `assign_rows`: settle the close calls, and bring the sums up to date if there are any.

    Block b has the moves starts[b] to starts[b + 1]. A label of -1 is in no sum yet. If `trusting`,
    a close call is between the two clusters that the products named.
    """
    norms = _norms(points, centres, metric)
    chosen = np.arange(2 if trusting else len(centres)).astype(np.int32)
    rows, clusters, amounts = np.empty(512, np.intp), np.empty(512, np.int32), np.empty(512)
    for block in range(len(starts) - 1):
        count = 0
        for at in range(starts[block], starts[block + 1]):
            i = moved[at]
            if slack[i] == -np.inf:
                if trusting:
                    chosen[0], chosen[1] = min(labels[i], rivals[i]), max(labels[i], rivals[i])
                winner, rival, margin = _two_cheapest(points, i, chosen, centres, metric, norms)
                labels[i], rivals[i] = winner, rival
                slack[i] = margin + travel[winner] + travel[rival]
            if labels[i] != former[at]:
                rows[count], clusters[count], amounts[count] = i, labels[i], weights[i]
                rows[count + 1], clusters[count + 1] = i, former[at]
                amounts[count + 1] = -weights[i]
                count += 2 if former[at] >= 0 else 1
            if count > len(rows) - 2 or at == starts[block + 1] - 1:
                if len(sums):
                    _add_rows(points, rows[:count], clusters, amounts, sums[block], sizes[block])
                count = 0


@compiled
def move_centres(
    sums: Array, sizes: Array, least_size: float, spherical: bool, centres: Array, travel: Array
) -> float:
    """Merge the blocks' sums in order, move centres to the means, and give the fall in cost.

    If `spherical`, the means are scaled to length 1.
    """
    fall = 0.0
    total = np.empty(centres.shape[1])
    for h in range(len(centres)):
        size = step = 0.0
        total[:] = 0
        for block in range(len(sums)):
            size += sizes[block, h]
            for j in range(len(total)):
                total[j] += sums[block, h, j]
        if spherical and size > least_size:
            size = np.sqrt(np.sum(total * total))
        if size > least_size:
            for j in range(len(total)):
                mean = centres.dtype.type(total[j] / size)
                step += np.float64(mean - centres[h, j]) ** 2
                centres[h, j] = mean
            fall += size * step
            travel[h] += np.sqrt(step / min(len(total), 32))
    return fall


@compiled
def transfer_rows(
    points: Packed,
    weights: Array,
    rows: Array,
    least_size: float,
    centres: Array,
    labels: Array,
    rivals: Array,
    sums: Array,
    sizes: Array,
) -> float:
    """Hartigan's step: move each row in turn to its runner-up, if that pays once both means follow.

    Gives the fall in cost.
    """
    plain = centres[:0]
    norms = _norms(points, centres, plain)
    twice, pair = np.empty(2, np.intp), np.empty(2, np.int32)
    costs, amounts = np.empty(2), np.empty(2)
    fall = 0.0
    for i in rows:
        weight, own, rival = weights[i], labels[i], rivals[i]
        if sizes[own] - weight <= least_size or own == rival:
            continue
        twice[0], twice[1], pair[0], pair[1] = i, i, own, rival
        _costs(points, twice, pair, centres, plain, norms, costs)
        saved = weight * costs[0] * sizes[own] / (sizes[own] - weight)
        spent = weight * costs[1] * sizes[rival] / (sizes[rival] + weight)
        if spent < saved * (1 - 1e-5):
            amounts[0], amounts[1], labels[i], rivals[i] = -weight, weight, rival, own
            _add_rows(points, twice, pair, amounts, sums, sizes)
            fall += saved - spent
            for h in pair:
                norm, per_row = 0.0, 1 / sizes[h]
                for j in range(centres.shape[1]):
                    centres[h, j] = sums[h, j] * per_row
                    norm += np.float64(centres[h, j]) ** 2
                norms[h] = norm
    return fall


@compiled
def halve_clusters(
    points: Packed,
    weights: Array,
    costs: Array,
    order: Array,
    edges: Array,
    centres: Array,
    halves: Array,
    gains: Array,
    in_second: Array,
) -> None:
    """Cut each cluster in two. Set the halves' means, the fall in cost, and each row's side.

    Cluster h has the rows order[edges[h]:edges[h + 1]], whose mean is centres[h]. The power method
    turns the direction of its costliest row towards its longest axis, and 2-means takes over.
    """
    axis, sums, sizes = np.empty(centres.shape[1]), np.empty((1, centres.shape[1])), np.empty(1)
    probe, plain = centres[:1].copy(), centres[:0]
    for h, centre in enumerate(centres):
        rows = order[edges[h] : edges[h + 1]]
        first, amounts = np.zeros(len(rows), np.int32), np.ones(len(rows))
        total = error = most = length = gains[h] = 0.0
        costliest = 0
        for t, i in enumerate(rows):
            total, error = total + weights[i], error + weights[i] * costs[i]
            if weights[i] * costs[i] > most:
                most, costliest = weights[i] * costs[i], t
        if error == 0:
            continue
        reach, share, pulling = np.sqrt(error / total), 0.5, rows[costliest : costliest + 1]
        for step in range(POWER_STEPS + TWO_MEANS_STEPS + 1):
            sums[0, :], sizes[0] = 0, 0
            _add_rows(points, pulling, first, amounts, sums, sizes)
            span = 0.0
            for j in range(len(axis)):
                axis[j] = (sums[0, j] - sizes[0] * centre[j]) / total
                span += axis[j] * axis[j]
            span = np.sqrt(span)
            if step > POWER_STEPS:
                share = sizes[0] / total
                length = span / share
            if step == POWER_STEPS + TWO_MEANS_STEPS or not (span > 0 and 0 < share < 1 - 1e-12):
                break
            for j in range(len(axis)):
                probe[0, j] = centre[j] + reach / span * axis[j]
            # How far a row lies along the axis follows from its costs at two points on it.
            _costs(points, rows, first, probe, plain, _norms(points, probe, plain), amounts)
            midway, pulling = length * (1 - share / (1 - share)) / 2, rows
            for t, i in enumerate(rows):
                along = (costs[i] + reach * reach - amounts[t]) / (2 * reach)
                in_second[i] = along > midway
                amounts[t] = weights[i] * (along / reach if step < POWER_STEPS else in_second[i])
        if length > 0 and 0 < share < 1 - 1e-12:
            gains[h] = total * share / (1 - share) * length * length
            for j in range(len(axis)):
                halves[h, 0, j] = centre[j] - axis[j] / (1 - share)
                halves[h, 1, j] = centre[j] + axis[j] / share
