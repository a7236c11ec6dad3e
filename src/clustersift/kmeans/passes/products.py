"""Passes that compare rows with many centres, by matrix products. They are fast, but round."""

import numpy as np

from clustersift.engine.arrays import Array, Packed
from clustersift.engine.compiling import by_layout, compiled

TILE_ROWS, FEWEST_TILE_ROWS, TILE_CELLS = 256, 128, 2**16
# Up to this width, a row is too short for a loop of its own.
NARROW = 12
# BLAS first repacks the rows, which takes longer than to multiply them by a few centres.
MOST_WITHOUT_BLAS = 64
# Expanded squares carry about this many roundings. Closer calls are left to `exact`.
ROUNDINGS = 32
LEAST_SOUND_COST = 1e-5  # in float64, as a share of the centre's squared length


def _dense_products(
    points: Packed,
    shift: Array | None,
    rows: Array,
    factors: Array,
    tile: Array,
    out: Array,
    norms: Array,
) -> None:
    """Set out[h, t] to factors[h] times row t, followed by its squares if `factors` is that wide.

    `norms` gets the rest of the row's cost: its squared length, or 0 if `out` has the squares.
    With a `shift`, row x stands for (x - shift[0]) * shift[1].
    """
    count, n_columns, width = len(rows), points.shape[1], factors.shape[1]
    kind = tile.dtype.type
    norms[:count] = 0
    if n_columns <= NARROW:
        columns = tile[: width * count].reshape(width, count)
        for j in range(n_columns):
            for t in range(count):
                columns[j, t] = _shifted(points[np.uintp(rows[t]), j], shift, j)
            if width > n_columns:
                for t in range(count):
                    columns[np.uintp(n_columns + j), t] = columns[j, t] * columns[j, t]
            else:
                for t in range(count):
                    norms[t] += columns[j, t] * columns[j, t]
        _times_columns(factors, columns, out)
        return
    gathered = tile[: count * width].reshape(count, width)
    for t in range(count):
        i, norm = np.uintp(rows[t]), kind(0)
        if width > n_columns:
            for j in range(n_columns):
                value = gathered[t, j] = kind(_shifted(points[i, j], shift, j))
                gathered[t, np.uintp(n_columns + j)] = value * value
        else:
            for j in range(n_columns):
                value = gathered[t, j] = kind(_shifted(points[i, j], shift, j))
                norm += value * value
            norms[t] = norm
    if len(factors) <= min(width // 2, MOST_WITHOUT_BLAS):
        _times_rows(factors, gathered, out)
    else:
        np.dot(factors, gathered.T, out)


@compiled
def _times_rows(factors: Array, rows: Array, out: Array) -> None:
    """Set `out` to factors @ rows.T, four rows by two centres at a time. The last ones repeat."""
    last = len(rows) - 1
    for t in range(0, len(rows), 4):
        u, v, w = min(t + 1, last), min(t + 2, last), min(t + 3, last)
        a, b, c, d = rows[t], rows[u], rows[v], rows[w]
        for g in range(0, len(factors), 2):
            h = min(g + 1, len(factors) - 1)
            p, q = factors[g], factors[h]
            ap = bp = cp = dp = aq = bq = cq = dq = out.dtype.type(0)
            for j in range(len(a)):
                x, y = p[j], q[j]
                ap, bp, cp, dp = ap + a[j] * x, bp + b[j] * x, cp + c[j] * x, dp + d[j] * x
                aq, bq, cq, dq = aq + a[j] * y, bq + b[j] * y, cq + c[j] * y, dq + d[j] * y
            out[g, t], out[g, u], out[g, v], out[g, w] = ap, bp, cp, dp
            out[h, t], out[h, u], out[h, v], out[h, w] = aq, bq, cq, dq


@compiled
def _times_columns(factors: Array, columns: Array, out: Array) -> None:
    """Set `out` to factors @ columns, four columns at a time. Past the last, factors are 0."""
    last, zero = len(columns) - 1, out.dtype.type(0)
    for j in range(0, len(columns), 4):
        u, v, w = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        a, b, c, d = columns[j], columns[u], columns[v], columns[w]
        for h in range(len(factors)):
            p, q = factors[h, j], factors[h, u] if u > j else zero
            r, s = factors[h, v] if v > u else zero, factors[h, w] if w > v else zero
            for t in range(len(a)):
                out[h, t] = (out[h, t] if j else zero) + p * a[t] + q * b[t] + r * c[t] + s * d[t]


@compiled
def _shifted(value: float, shift: Array | None, column: int) -> float:
    if shift is None:
        return value
    return (value - shift[0, column]) * shift[1, column]


def _sparse_products(
    points: Packed, shift: None, rows: Array, factors: Array, tile: Array, out: Array, norms: Array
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
def nearest_centres(
    points: Packed, shift: Array | None, factors: Array, offsets: Array, edges: Array, labels: Array
) -> int:
    """Set labels[s, i] to row i's cheapest among the clusters edges[s] to edges[s + 1].

    One that is a close call, or not finite, gets -1. Count those.
    """
    tile, length = _tile(points, factors)
    buffer, norms = np.empty(len(offsets) * length, tile.dtype), np.empty(length, tile.dtype)
    least, nearest = np.empty((2, length), tile.dtype), np.empty((2, length), np.int32)
    n_close = 0
    for start in range(0, labels.shape[1], length):
        rows = np.arange(start, min(start + length, labels.shape[1]))
        products = buffer[: len(offsets) * len(rows)].reshape(len(offsets), len(rows))
        _products(points, shift, rows, factors, tile, products, norms)
        for s in range(len(labels)):
            first, stop = edges[s], edges[s + 1]
            _two_least(products[first:stop], offsets[first:stop], norms, least, nearest)
            for t in range(len(rows)):
                is_close = least[0, t] == -np.inf
                labels[s, np.uintp(start + t)] = -1 if is_close else nearest[0, t]
                n_close += is_close
    return n_close


@compiled
def distances_to_centres(
    points: Packed, shift: Array | None, factors: Array, offsets: Array, unit: float, out: Array
) -> int:
    """Set the root of each row's cost in each cluster, in `unit`s.

    One that is lost in the rounding of expanded squares, or not finite, gets -1. Count those.
    """
    tile, length = _tile(points, factors)
    buffer, norms = np.empty(len(offsets) * length, tile.dtype), np.empty(length, tile.dtype)
    n_lost = 0
    for start in range(0, len(out), length):
        rows = np.arange(start, min(start + length, len(out)))
        products = buffer[: len(offsets) * len(rows)].reshape(len(offsets), len(rows))
        _products(points, shift, rows, factors, tile, products, norms)
        for h, offset in enumerate(offsets):
            for t in range(len(rows)):
                cost = products[h, t] + norms[t] + offset
                is_sound = (cost >= LEAST_SOUND_COST * offset) & (cost < np.inf)
                products[h, t] = np.sqrt(abs(cost)) * unit if is_sound else -1.0
                n_lost += not is_sound
        for t in range(len(rows)):
            for h in range(len(offsets)):
                out[np.uintp(start + t), h] = products[h, t]
    return n_lost


@compiled
def _find_due(
    rows: Array, travel: Array, labels: Array, rivals: Array, slack: Array, due: Array
) -> tuple[int, int]:
    """Fill `due` from `rows`. Give how many are due, and how many were looked at."""
    count = 0
    for at in range(len(rows)):
        i = np.uintp(rows[at])
        if slack[i] <= travel[np.uint32(max(labels[i], 0))] + travel[np.uint32(rivals[i])]:
            due[np.uintp(count)] = i
            count += 1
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
    slack. Each group g from `first` to `stop` holds the rows order[edges[g]:edges[g + 1]], and
    picks among the clusters choices[g], or among all if there are no `choices`. Gives how many rows
    were due; those that moved or are close calls; their former labels; and each group's first.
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
            _products(points, None, due[:count], factors, tile, products, norms)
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
        _products(points, None, rows[start : start + count], factors, tile, products, room)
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
        _products(points, None, rows, factors, tile, products, room)
        own, rival, left, cost = labels[start:], rivals[start:], slack[start:], costs[start:]
        for t in range(len(rows)):
            reach[t] = left[t] - travel[np.uint32(own[t])] - travel[np.uint32(rival[t])]
        for t in range(len(rows)):
            room[t] = (np.sqrt(tile.dtype.type(cost[t])) + reach[t]) ** 2 - sure * room[t]
        for h in range(len(new)):
            for t in range(len(rows)):
                is_closer = products[h, t] + sure * offsets[h] <= room[t]
                left[t] = np.float32(-np.inf) if is_closer else left[t]
