"""Passes that compare rows with many centres, by matrix products. They are fast, but round."""

import numpy as np

from clustersift.engine.arrays import Array, Packed
from clustersift.engine.compiling import by_layout, compiled

TILE_ROWS, FEWEST_TILE_ROWS, TILE_CELLS = 256, 128, 2**16
# Up to this width, a row is too short for a loop of its own.
NARROW = 12
# Expanded squares carry about this many roundings. Closer calls are left to `exact`.
ROUNDINGS = 32


def _dense_products(
    points: Packed, rows: Array, factors: Array, tile: Array, out: Array, norms: Array
) -> None:
    """Set out[h, t] to factors[h] times row t, followed by its squares if `factors` is that wide.

    `norms` gets the rest of the row's cost: its squared length, or 0 if `out` has the squares.
    """
    count, n_columns, width = len(rows), points.shape[1], factors.shape[1]
    norms[:count] = 0
    if n_columns <= NARROW:
        columns = tile[: width * count].reshape(width, count)
        for j in range(n_columns):
            for t in range(count):
                columns[j, t] = points[np.uintp(rows[t]), j]
            squares = columns[n_columns + j] if width > n_columns else norms
            kept = tile.dtype.type(width == n_columns)
            for t in range(count):
                squares[t] = (squares[t] if kept else kept) + columns[j, t] * columns[j, t]
        np.dot(factors, columns, out)
        return
    gathered = tile[: count * width].reshape(count, width)
    for t in range(count):
        i, norm = np.uintp(rows[t]), tile.dtype.type(0)
        if width > n_columns:
            for j in range(n_columns):
                gathered[t, j] = points[i, j]
                gathered[t, np.uintp(n_columns + j)] = points[i, j] * points[i, j]
        else:
            for j in range(n_columns):
                value = gathered[t, j] = points[i, j]
                norm += value * value
            norms[t] = norm
    np.dot(factors, gathered.T, out)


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


def _as_given(points: Packed, factors: Array) -> Array:
    return factors


def _by_column(points: Packed, factors: Array) -> Array:
    return np.ascontiguousarray(factors.T)


def _dense_tile(points: Packed, factors: Array) -> tuple[Array, int]:
    """Give room to gather rows in, and how many it holds."""
    length = min(TILE_ROWS, max(TILE_CELLS // factors.shape[1], FEWEST_TILE_ROWS), len(points) + 1)
    return np.empty(length * factors.shape[1], factors.dtype), length


def _no_tile(points: Packed, factors: Array) -> tuple[Array, int]:
    return np.empty(0, factors.dtype), TILE_ROWS


_products = by_layout(_dense_products, _sparse_products)
_laid_out = by_layout(_as_given, _by_column)
_tile = by_layout(_dense_tile, _no_tile)


@compiled
def expansion(points: Packed, centres: Array, metric: Array) -> tuple[Array, Array]:
    """Write the costs as a matrix product: give its factors, and each cost of the zero row."""
    n_clusters, n_columns = centres.shape
    factors = np.empty((n_clusters, n_columns * (2 if len(metric) else 1)), centres.dtype)
    offsets = np.empty(n_clusters, centres.dtype)
    for h in range(n_clusters):
        offset = 0.0
        for j in range(n_columns):
            scaled = metric[h, j] * centres[h, j] if len(metric) else centres[h, j]
            factors[h, j] = -2 * scaled
            offset += np.float64(scaled) * centres[h, j]
        for j in range(factors.shape[1] - n_columns):
            factors[h, np.uintp(n_columns + j)] = metric[h, j]
        offsets[h] = offset
    return _laid_out(points, factors), offsets


@compiled
def _two_least(products: Array, offsets: Array, norms: Array, least: Array, nearest: Array) -> None:
    """Give each column's two cheapest rows, and in least[0] the margin between their distances.

    The margin is -inf if rounding may have decided.
    """
    n_clusters, count = products.shape
    first, second, winner, rival = least[0], least[1], nearest[0], nearest[1]
    kind = products.dtype.type
    for t in range(count):
        first[t] = second[t] = np.inf
        winner[t] = rival[t] = 0
    # Four rows at a time, and no store is conditional: loads and stores are what takes the time.
    for h in range(0, n_clusters, 4):
        last = n_clusters - 1
        p, q, r = min(h + 1, last), min(h + 2, last), min(h + 3, last)
        a, b = offsets[h], offsets[p] if p > h else kind(np.inf)
        c, d = offsets[q] if q > p else kind(np.inf), offsets[r] if r > q else kind(np.inf)
        one, two, three, four = products[h], products[p], products[q], products[r]
        for t in range(count):
            state = first[t], second[t], winner[t], rival[t]
            state = _offer(_offer(state, one[t] + a, h), two[t] + b, p)
            state = _offer(_offer(state, three[t] + c, q), four[t] + d, r)
            first[t], second[t], winner[t], rival[t] = state
    doubt = kind(ROUNDINGS * np.finfo(products.dtype).eps)
    for t in range(count):
        cost, rival_cost = abs(first[t] + norms[t]), abs(second[t] + norms[t])
        noise = doubt * (offsets[np.uint32(winner[t])] + offsets[np.uint32(rival[t])] + cost)
        margin = np.sqrt(rival_cost) - np.sqrt(cost)
        first[t] = margin if second[t] - first[t] > noise else kind(-np.inf)


@compiled
def _offer(
    state: tuple[float, float, np.int32, np.int32], value: float, row: int
) -> tuple[float, float, np.int32, np.int32]:
    best, next_best, leader, follower = state
    wins, loser = value < best, best if value < best else value
    return (
        value if wins else best,
        loser if loser < next_best else next_best,
        np.int32(row) if wins else leader,
        leader if wins else (np.int32(row) if value < next_best else follower),
    )


@compiled
def nearest_centres(points: Packed, factors: Array, offsets: Array, labels: Array) -> int:
    """Set each row's cheapest cluster, or -1 where that is a close call, and count those."""
    tile, length = _tile(points, factors)
    buffer, norms = np.empty(len(offsets) * length, tile.dtype), np.empty(length, tile.dtype)
    least, nearest = np.empty((2, length), tile.dtype), np.empty((2, length), np.int32)
    n_close = 0
    for start in range(0, len(labels), length):
        rows = np.arange(start, min(start + length, len(labels)))
        products = buffer[: len(offsets) * len(rows)].reshape(len(offsets), len(rows))
        _products(points, rows, factors, tile, products, norms)
        _two_least(products, offsets, norms, least, nearest)
        for t in range(len(rows)):
            is_close = least[0, t] == -np.inf
            labels[np.uintp(start + t)] = -1 if is_close else nearest[0, t]
            n_close += is_close
    return n_close


@compiled
def _find_due(
    rows: Array, travel: Array, labels: Array, rivals: Array, slack: Array, due: Array
) -> tuple[int, int]:
    """Fill `due` from `rows`. Give how many are due, and how many were looked at."""
    count = 0
    for at in range(len(rows)):
        i = np.uintp(rows[at])
        due[np.uintp(count)] = i
        count += slack[i] <= travel[np.uint32(max(labels[i], 0))] + travel[np.uint32(rivals[i])]
        if count == len(due):
            return count, at + 1
    return count, len(rows)


@compiled
def assign_rows(
    points: Packed,
    order: Array,
    edges: Array,
    first: int,
    stop: int,
    choices: Array,
    centres: Array,
    metric: Array,
    travel: Array,
    labels: Array,
    rivals: Array,
    slack: Array,
) -> tuple[int, Array, Array, Array]:
    """Move each row that is due to its cheapest cluster. Ties go to the first.

    A row is due once its own centre and its runner-up have together travelled farther than its
    slack. Each group g from `first` to `stop` holds the rows order[edges[g]:edges[g + 1]], and picks
    among the clusters choices[g], or among all if there are no `choices`. Gives the number of rows that were due;
    those that moved or are close calls; their former labels; and where each group's begin.
    """
    all_factors, all_offsets = factors, offsets = expansion(points, centres, metric)
    chosen = np.arange(len(centres)).astype(np.int32)
    if len(choices):
        factors, offsets = factors[: choices.shape[1]].copy(), offsets[: choices.shape[1]].copy()
    tile, length = _tile(points, factors)
    buffer, norms = np.empty(len(offsets) * length, tile.dtype), np.empty(length, tile.dtype)
    least, nearest = np.empty((2, length), tile.dtype), np.empty((2, length), np.int32)
    due, starts = np.empty(length, np.intp), np.zeros(stop - first + 1, np.intp)
    n_rows = edges[stop] - edges[first]
    moved, former = np.empty(n_rows, np.intp), np.empty(n_rows, np.int32)
    n_due = n_moved = 0
    for group in range(first, stop):
        rows = order[edges[group] : edges[group + 1]]
        while len(rows):
            count, n_seen = _find_due(rows, travel, labels, rivals, slack, due)
            rows, n_due = rows[n_seen:], n_due + count
            if count == 0:
                break
            if len(choices):
                chosen = choices[group]
                for at, h in enumerate(chosen):
                    offsets[at] = all_offsets[h]
                    for j in range(factors.shape[1]):
                        factors[at, j] = all_factors[h, j]
            products = buffer[: len(offsets) * count].reshape(len(offsets), count)
            _products(points, due[:count], factors, tile, products, norms)
            _two_least(products, offsets, norms, least, nearest)
            for t in range(count):
                i, margin = np.uintp(due[t]), least[0, t]
                winner, rival = chosen[np.uint32(nearest[0, t])], chosen[np.uint32(nearest[1, t])]
                moved[np.uintp(n_moved)], former[np.uintp(n_moved)] = i, labels[i]
                n_moved += (labels[i] != winner) | (margin == -np.inf)
                labels[i], rivals[i] = winner, rival
                slack[i] = margin + travel[np.uint32(winner)] + travel[np.uint32(rival)]
                if len(choices) and winner != group:  # its new cluster has other neighbours
                    slack[i] = min(slack[i], 0)
        starts[group - first + 1] = n_moved
    return n_due, moved[:n_moved], former[:n_moved], starts


@compiled
def candidate_gains(
    points: Packed, rows: Array, weights: Array, costs: Array, candidates: Array
) -> Array:
    """For each candidate centre, add up weights[t] * max(costs[t] - its distance**2, 0)."""
    factors, offsets = expansion(points, candidates, candidates[:0])
    tile, length = _tile(points, factors)
    buffer = np.empty(len(candidates) * length, tile.dtype)
    room, share = np.empty(length, tile.dtype), np.empty(length, tile.dtype)
    gains, zero = np.zeros(len(candidates)), tile.dtype.type(0)
    for start in range(0, len(rows), length):
        count = min(length, len(rows) - start)
        products = buffer[: len(candidates) * count].reshape(len(candidates), count)
        _products(points, rows[start : start + count], factors, tile, products, room)
        for t in range(count):
            room[t], share[t] = costs[start + t] - room[t], weights[start + t]
        for h in range(len(candidates)):
            gain, offset = zero, offsets[h]
            for t in range(count):
                saving = room[t] - products[h, t] - offset
                gain += share[t] * (saving if saving > zero else zero)
            gains[h] += gain
    return gains


@compiled
def offer_centres(
    points: Packed,
    new: Array,
    costs: Array,
    travel: Array,
    labels: Array,
    rivals: Array,
    slack: Array,
) -> None:
    """Make the rows due for which a new centre comes closer than their runner-up."""
    factors, offsets = expansion(points, new, new[:0])
    tile, length = _tile(points, factors)
    buffer, room = np.empty(len(new) * length, tile.dtype), np.empty(length, tile.dtype)
    reach = np.empty(length, np.float32)
    sure = tile.dtype.type(1 - 2 * ROUNDINGS * np.finfo(tile.dtype).eps)
    for start in range(0, len(costs), length):
        rows = np.arange(start, min(start + length, len(costs)))
        products = buffer[: len(new) * len(rows)].reshape(len(new), len(rows))
        _products(points, rows, factors, tile, products, room)
        own, rival, left, cost = labels[start:], rivals[start:], slack[start:], costs[start:]
        for t in range(len(rows)):
            reach[t] = left[t] - travel[np.uint32(own[t])] - travel[np.uint32(rival[t])]
        for t in range(len(rows)):
            room[t] = (np.sqrt(tile.dtype.type(cost[t])) + reach[t]) ** 2 - sure * room[t]
        for h in range(len(new)):
            for t in range(len(rows)):
                is_closer = products[h, t] + sure * offsets[h] <= room[t]
                left[t] = np.float32(-np.inf) if is_closer else left[t]
