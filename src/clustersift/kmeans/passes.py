"""The compiled passes of k-means.

`points` is a dense array or an unpacked CSR matrix. The cost of a row in cluster h is
sum_j metric[h, j] * (x_j - centres[h, j])**2; a `metric` with no rows stands for all ones.
Only the three primitives at the top know how rows are stored.
"""

import numpy as np

from clustersift.engine.arrays import Array, Packed
from clustersift.engine.compiling import by_layout, compiled

TILE_ROWS = 256
TILE_CELLS = 2**16
# Expanded squares carry about this many roundings. Closer calls are settled by differences.
ROUNDINGS = 32


def _dense_products(
    points: Packed, rows: Array, factors: Array, tile: Array, out: Array, norms: Array
) -> None:
    """Set out[h, t] to factors[:, h] times row t, and its squares too if `factors` is that long."""
    n_columns = points.shape[1]
    if len(factors) > n_columns:
        for t in range(len(rows)):
            i = np.uintp(rows[t])
            norms[t] = 0
            for j in range(n_columns):
                tile[t, j] = points[i, j]
                tile[t, np.uintp(n_columns + j)] = points[i, j] * points[i, j]
    else:
        for t in range(len(rows)):
            i, norm = np.uintp(rows[t]), tile.dtype.type(0)
            for j in range(n_columns):
                value = tile[t, j] = points[i, j]
                norm += value * value
            norms[t] = norm
    np.dot(factors.T, tile[: len(rows)].T, out)


def _sparse_products(
    points: Packed, rows: Array, factors: Array, tile: Array, out: Array, norms: Array
) -> None:
    values, columns, starts, n_columns = points
    products = np.empty(len(out), out.dtype)
    for t in range(len(rows)):
        products[:] = 0
        first, end = starts[rows[t]], starts[rows[t] + 1]
        norms[t] = 0
        if len(factors) == n_columns:
            for at in range(first, end):
                norms[t] += values[at] * values[at]
        for offset in range(0, len(factors), n_columns):
            # Four values at a time, since the inner loop is too short to pay for its own start.
            for at in range(first, end - 3, 4):
                a, b, c, d = values[at], values[at + 1], values[at + 2], values[at + 3]
                if offset:
                    a, b, c, d = a * a, b * b, c * c, d * d
                p, q = np.uintp(offset + columns[at]), np.uintp(offset + columns[at + 1])
                r, s = np.uintp(offset + columns[at + 2]), np.uintp(offset + columns[at + 3])
                for h in range(len(products)):
                    pair = a * factors[p, h] + b * factors[q, h]
                    products[h] += pair + c * factors[r, h] + d * factors[s, h]
            for at in range(end - (end - first) % 4, end):
                a = values[at] * values[at] if offset else values[at]
                for h in range(len(products)):
                    products[h] += a * factors[offset + columns[at], h]
        for h in range(len(products)):
            out[h, t] = products[h]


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


_products = by_layout(_dense_products, _sparse_products)
_costs = by_layout(_dense_costs, _sparse_costs)
_add_rows = by_layout(_add_dense, _add_sparse)


@compiled
def _centre_norms(centres: Array, metric: Array) -> Array:
    """Give the cost of the zero row in each cluster."""
    norms = np.empty(len(centres))
    for h in range(len(centres)):
        norm = 0.0
        for j in range(centres.shape[1]):
            square = np.float64(centres[h, j]) ** 2
            norm += metric[h, j] * square if len(metric) else square
        norms[h] = norm
    return norms


@compiled
def _expansion(centres: Array, metric: Array) -> tuple[Array, Array]:
    """Write the costs as a matrix product: give its factors, and a tile to gather rows in."""
    n_clusters, n_columns = centres.shape
    width = 2 * n_columns if len(metric) else n_columns
    factors = np.empty((width, n_clusters), centres.dtype)
    for h in range(n_clusters):
        for j in range(n_columns):
            factors[j, h] = -2 * centres[h, j]
            if len(metric):
                factors[j, h] *= metric[h, j]
                factors[n_columns + j, h] = metric[h, j]
    tile_rows = min(TILE_ROWS, max(TILE_CELLS // width, 32))
    return factors, np.empty((tile_rows, width), centres.dtype)


@compiled
def _two_least(products: Array, offsets: Array, least: Array, nearest: Array) -> None:
    """For each column of `products` plus `offsets`, find the two least values and their rows."""
    first, second, winner, rival = least[0], least[1], nearest[0], nearest[1]
    for t in range(products.shape[1]):
        first[t] = second[t] = np.inf
        winner[t] = rival[t] = 0
    for h in range(len(products)):
        offset, cluster = products.dtype.type(offsets[h]), np.int32(h)
        for t in range(products.shape[1]):
            # Written so that no store is conditional: masked writes make this loop twice as slow.
            value, best, next_best = products[h, t] + offset, first[t], second[t]
            leader, follower = winner[t], rival[t]
            follower = cluster if value < next_best else follower
            rival[t] = leader if value < best else follower
            winner[t] = max(leader, cluster if value < best else np.int32(0))
            second[t] = min(max(value, best), next_best)
            first[t] = min(value, best)


@compiled
def _find_due(
    start: int, stop: int, travel: Array, labels: Array, rivals: Array, slack: Array, due: Array
) -> tuple[int, int]:
    """Fill `due` with rows from `start` on. Give how many, and the row to go on from."""
    count = 0
    for i in range(start, stop):
        at = np.uintp(i)
        spent = travel[np.uint32(max(labels[at], 0))] + travel[np.uint32(rivals[at])]
        if slack[at] <= spent:
            due[np.uintp(count)] = i
            count += 1
            if count == len(due):
                return count, i + 1
    return count, stop


@compiled
def assign_rows(
    points: Packed,
    weights: Array,
    edges: Array,
    centres: Array,
    metric: Array,
    travel: Array,
    labels: Array,
    rivals: Array,
    slack: Array,
    sums: Array,
    sizes: Array,
) -> int:
    """Move each row that is due to its cheapest cluster, and count the rows that were due.

    A row is due once its own centre and its runner-up have together travelled farther than its
    slack. Block b holds the rows edges[b] to edges[b + 1], and keeps its running `sums[b]` and
    `sizes[b]`, unless those are empty. A label of -1 is in no sum yet. Ties go to the first centre.
    """
    n_clusters = len(centres)
    centre_norms = _centre_norms(centres, metric)
    factors, tile = _expansion(centres, metric)
    length = len(tile)
    doubt = ROUNDINGS * np.finfo(centres.dtype).eps
    buffer = np.empty(n_clusters * length, centres.dtype)
    least, row_norms = np.empty((2, length), centres.dtype), np.empty(length, centres.dtype)
    nearest, due = np.empty((2, length), np.int32), np.empty(length, np.intp)
    movers, moved_to = np.empty(2 * length, np.intp), np.empty(2 * length, np.int32)
    amounts = np.empty(2 * length)
    one_row, every_cluster = np.empty(n_clusters, np.intp), np.empty(n_clusters, np.int32)
    exact = np.empty(n_clusters)
    n_due = 0
    for block in range(len(edges) - 1):
        i = edges[block]
        while i < edges[block + 1]:
            count, i = _find_due(i, edges[block + 1], travel, labels, rivals, slack, due)
            if count == 0:
                break
            n_due += count
            products = buffer[: n_clusters * count].reshape(n_clusters, count)
            _products(points, due[:count], factors, tile, products, row_norms)
            _two_least(products, centre_norms, least, nearest)
            n_moves = 0
            for t in range(count):
                at, winner, rival = np.uintp(due[t]), nearest[0, t], nearest[1, t]
                cost = np.float64(least[0, t] + row_norms[t])
                rival_cost = np.float64(least[1, t] + row_norms[t])
                noise = doubt * (centre_norms[winner] + centre_norms[rival] + abs(cost))
                if not rival_cost - cost > noise:
                    for h in range(n_clusters):
                        one_row[h], every_cluster[h] = due[t], h
                    _costs(points, one_row, every_cluster, centres, metric, centre_norms, exact)
                    cost = rival_cost = np.float64(np.inf)
                    for h in range(n_clusters):
                        if exact[h] < cost:
                            rival, rival_cost, winner, cost = winner, cost, np.int32(h), exact[h]
                        elif exact[h] < rival_cost:
                            rival, rival_cost = np.int32(h), exact[h]
                if len(sums) and labels[at] != winner:
                    movers[n_moves], moved_to[n_moves] = due[t], winner
                    amounts[n_moves] = weights[at]
                    movers[n_moves + 1], moved_to[n_moves + 1] = due[t], labels[at]
                    amounts[n_moves + 1] = -weights[at]
                    n_moves += 2 if labels[at] >= 0 else 1
                labels[at], rivals[at] = winner, rival
                if len(sums):
                    margin = np.sqrt(abs(rival_cost)) - np.sqrt(abs(cost))
                    slack[at] = margin + travel[winner] + travel[rival]
            if n_moves:
                _add_rows(points, movers[:n_moves], moved_to, amounts, sums[block], sizes[block])
    return n_due


@compiled
def move_centres(
    sums: Array, sizes: Array, least_size: float, centres: Array, travel: Array
) -> float:
    """Merge the blocks' sums in order, move centres to the means, and give the fall in cost."""
    fall = 0.0
    total = np.empty(centres.shape[1])
    for h in range(len(centres)):
        size = step = 0.0
        total[:] = 0
        for block in range(len(sums)):
            size += sizes[block, h]
            for j in range(len(total)):
                total[j] += sums[block, h, j]
        if size > least_size:
            for j in range(len(total)):
                mean = centres.dtype.type(total[j] / size)
                step += np.float64(mean - centres[h, j]) ** 2
                centres[h, j] = mean
            fall += size * step
            travel[h] += np.sqrt(step / min(len(total), 32))
    return fall


@compiled
def measure_rows(
    points: Packed, rows: Array, clusters: Array, centres: Array, metric: Array, out: Array
) -> None:
    """Set out[t] to the cost of rows[t] in clusters[t]."""
    _costs(points, rows, clusters, centres, metric, _centre_norms(centres, metric), out)


@compiled
def total_rows(
    points: Packed, rows: Array, labels: Array, weights: Array, sums: Array, sizes: Array
) -> None:
    """Add each of the rows to its cluster's sum and size."""
    _add_rows(points, rows, labels, weights, sums, sizes)


@compiled
def candidate_gains(
    points: Packed, rows: Array, weights: Array, costs: Array, candidates: Array
) -> Array:
    """For each candidate centre, add up weights[t] * max(costs[t] - its distance**2, 0)."""
    plain = candidates[:0]
    candidate_norms = _centre_norms(candidates, plain)
    factors, tile = _expansion(candidates, plain)
    buffer = np.empty(len(candidates) * len(tile), tile.dtype)
    room, share = np.empty(len(tile), tile.dtype), np.empty(len(tile), tile.dtype)
    gains, zero = np.zeros(len(candidates)), tile.dtype.type(0)
    for start in range(0, len(rows), len(tile)):
        count = min(len(tile), len(rows) - start)
        products = buffer[: len(candidates) * count].reshape(len(candidates), count)
        _products(points, rows[start : start + count], factors, tile, products, room)
        for t in range(count):
            room[t], share[t] = costs[start + t] - room[t], weights[start + t]
        for h in range(len(candidates)):
            gain, offset = zero, tile.dtype.type(candidate_norms[h])
            for t in range(count):
                saving = room[t] - products[h, t] - offset
                gain += share[t] * (saving if saving > zero else zero)
            gains[h] += gain
    return gains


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
    norms = _centre_norms(centres, plain)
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
def offer_rival(
    cluster: int,
    offered: Array,
    distances: Array,
    travel: Array,
    labels: Array,
    rivals: Array,
    slack: Array,
) -> None:
    """Make a new centre the runner-up of each row for which it comes closer than the last."""
    for i in range(len(labels)):
        own = travel[np.uint32(labels[i])]
        reach = distances[i] + slack[i] - own - travel[np.uint32(rivals[i])]
        if offered[i] < reach * abs(reach):
            rivals[i], slack[i] = cluster, np.sqrt(offered[i]) - distances[i] + own
