"""The compiled loop that slides a window's moments along sorted data, for a piecewise polynomial kernel.

The moments are taken about a centre near the window, and afresh whenever moving on would cost digits.
"""

from typing import Any, NamedTuple

import numpy as np

from vsderive.sums.fast.compiling import compiled, inner
from vsderive.sums.fast.simd import (
    LANES,
    POWERS,
    add_powers,
    if_less,
    lane_min,
    lane_numbers,
    lane_sum,
    load,
    splat,
    store,
)

_NUDGE = 0.02  # the share of the window's half-width that a batch of queries may span and still move together


class Recipe(NamedTuple):
    breaks: np.ndarray
    origins: np.ndarray
    polynomials: np.ndarray
    rows: np.ndarray
    """The row of weights behind each basic term."""
    orders: np.ndarray
    """How many moments each row of weights needs."""
    stride: int
    slack: float


@inner
def _seek(table: np.ndarray, i: int, x: float, edge: float, closed: bool) -> int:
    """The first observation with X - x >= edge, or > edge if `closed`, galloping from observation i."""
    count, low, high, step = table.shape[1] - LANES, i, i, 1
    while high < count and (table[0, high] - x < edge or (closed and table[0, high] - x == edge)):
        low, high, step = high + 1, high + step, step + (step if high > i + 2 else 0)
    while low > 0 and not (table[0, low - 1] - x < edge or (closed and table[0, low - 1] - x == edge)):
        high, low, step = low - 1, low - step if low > step else 0, 2 * step
    high = high if high < count else count
    while low < high:
        middle = (low + high) // 2
        if table[0, middle] - x < edge or (closed and table[0, middle] - x == edge):
            low = middle + 1
        else:
            high = middle
    return low


@inner
def _load_run(table: np.ndarray, row: int, i: int, stop: int, frame: tuple[float, float, float]) -> tuple[Any, Any]:
    """Vectors of t and of one row of weights, which are 0 from `stop` on."""
    (centre, scale, origin), left, i = frame, float(stop - i), i if i < stop else stop
    t = if_less(lane_numbers(), left, (load(table, i) - centre) * scale - origin, 0.0)
    return t, if_less(lane_numbers(), left, load(table, (row + 1) * table.shape[1] + i), 0.0)


@inner
def _add_run(
    table: np.ndarray,
    start: int,
    stop: int,
    sign: float,
    frame: tuple[float, float, float],
    recipe: Recipe,
    moments: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """Add sign * weight * t**k over a run, or take it off if start > stop. t = (X - centre) * scale - origin."""
    centre, scale, origin = frame
    if start > stop:
        start, stop, sign = stop, start, -sign
    if stop - start < LANES:
        for i in range(start, stop):
            t = (table[0, i] - centre) * scale - origin
            for row in range(len(recipe.orders)):
                weight = sign * table[row + 1, i]
                for k in range(0, recipe.orders[row], POWERS):
                    add_powers(moments, row * recipe.stride + k, t, weight)
                    weight *= t**POWERS
        return
    for row in range(len(recipe.orders)):
        for k in range(recipe.orders[row]):
            store(lanes, k * LANES, splat(0.0))
        for i in range(start, stop, 4 * LANES):
            # Four vectors at a time, for a quarter of the stores.
            p, a = _load_run(table, row, i, stop, frame)
            q, b = _load_run(table, row, i + LANES, stop, frame)
            r, c = _load_run(table, row, i + 2 * LANES, stop, frame)
            s, d = _load_run(table, row, i + 3 * LANES, stop, frame)
            for k in range(recipe.orders[row]):
                store(lanes, k * LANES, load(lanes, k * LANES) + ((a + b) + (c + d)))
                a, b, c, d = a * p, b * q, c * r, d * s
        for k in range(recipe.orders[row]):
            moments[row * recipe.stride + k] += sign * lane_sum(load(lanes, k * LANES))


@inner
def _shift_moments(batch: np.ndarray, base: int, orders: int, shift: Any) -> None:
    """Turn vectors of sums of t**k into sums of (t + shift)**k."""
    for done in range(1, orders):
        for k in range(orders - 1, done - 1, -1):
            at = base + k * LANES
            store(batch, at, load(batch, at) + shift * load(batch, at - LANES))


@inner
def _add_piece(piece: int, queries: np.ndarray, recipe: Recipe, batch: np.ndarray, out: np.ndarray) -> None:
    """Move a batch of moments from t to each query's own v = stretch * t + shift, and apply the polynomials."""
    tail = len(recipe.orders) * recipe.stride * LANES
    stretch, shift = load(batch, tail), load(batch, tail + LANES)
    for row in range(len(recipe.orders)):
        base, orders, power = row * recipe.stride * LANES, recipe.orders[row], stretch
        for k in range(1, orders):
            store(batch, base + k * LANES, load(batch, base + k * LANES) * power)
            power *= stretch
        _shift_moments(batch, base, orders, shift)
    consecutive = len(queries) == LANES
    for lane in range(len(queries)):
        consecutive &= queries[lane] == queries[0] + lane
    for basic in range(len(recipe.rows)):
        row, total = recipe.rows[basic], splat(0.0)
        for k in range(recipe.orders[row]):
            total += load(batch, (row * recipe.stride + k) * LANES) * recipe.polynomials[piece, basic, k]
        if consecutive:
            at = basic * out.shape[1] + queries[0]
            store(out, at, load(out, at) + total)
            continue
        store(batch, tail + 2 * LANES, total)
        for lane in range(len(queries)):
            out[basic, np.uint64(queries[lane])] += batch[tail + 2 * LANES + lane]


@inner
def _move_together(
    table: np.ndarray,
    window: tuple[int, int],
    x: Any,
    edges: tuple[float, float, bool],
    frame: tuple[float, float, float],
    recipe: Recipe,
    moments: np.ndarray,
    batch: np.ndarray,
) -> tuple[int, int]:
    """From the moments of the first query's window, those for a vector of rising x. Returns the last one's window.

    Each observation at an end is added to the lanes that it concerns, so there is no branch for each query.
    The result is (-1, -1) if too many observations or too much weight would move.
    """
    (centre, scale, origin), (start, stop), (low, high, closed) = frame, window, edges
    last_x = -lane_min(0.0 - x)
    new_start, new_stop = _seek(table, start, last_x, low, False), _seek(table, stop, last_x, high, closed)
    steps, moved = new_start - start if new_start - start > new_stop - stop else new_stop - stop, 0.0
    if steps > 4 * LANES:
        return -1, -1
    for i in range(start, new_start):
        moved += table[1, i]
    if 2 * moved > moments[0]:
        return -1, -1
    for row in range(len(recipe.orders)):
        for k in range(row * recipe.stride, row * recipe.stride + recipe.orders[row]):
            store(batch, k * LANES, splat(moments[k]))
    for step in range(steps):
        i, j = start + step if start + step < new_start else start, stop + step if stop + step < new_stop else start
        leaves, enters = 1.0 * (start + step < new_start), 1.0 * (stop + step < new_stop)
        left = if_less(table[0, i] - x, low, -leaves, 0.0)
        right = if_less(high, table[0, j] - x, 0.0, enters) if closed else if_less(table[0, j] - x, high, enters, 0.0)
        s, t = (table[0, i] - centre) * scale - origin, (table[0, j] - centre) * scale - origin
        for row in range(len(recipe.orders)):
            a, b = table[row + 1, i], table[row + 1, j]
            for k in range(row * recipe.stride, row * recipe.stride + recipe.orders[row]):
                store(batch, k * LANES, load(batch, k * LANES) + left * a + right * b)
                a, b = a * s, b * t
    return new_start, new_stop


@inner
def _are_close(points: np.ndarray, queries: np.ndarray, room: float, batch: np.ndarray, at: int) -> bool:
    """Whether these LANES queries rise, by no more than `room` in all. If so, their positions go into batch[at:]."""
    if len(queries) < LANES or not points[queries[LANES - 1], 0] - points[queries[0], 0] <= room:
        return False
    rising, before = True, points[queries[0], 0]
    for lane in range(LANES):
        x = points[np.uint64(queries[lane]), 0]
        batch[at + lane], rising, before = x, rising & (x >= before), x
    return rising


@compiled
def sweep(
    table: np.ndarray,
    points: np.ndarray,
    h: np.ndarray,
    order: np.ndarray,
    recipe: Recipe,
    moments: np.ndarray,
    lanes: np.ndarray,
    batch: np.ndarray,
    out: np.ndarray,
) -> None:
    pieces, tail = len(recipe.origins), len(moments) * LANES
    for piece in range(pieces):
        origin, first, last = recipe.origins[piece], 0, 0
        centre, scale, extent, heaviest = 0.0, 1.0, 0.0, 0.0
        left, right, closed, k = recipe.breaks[piece], recipe.breaks[piece + 1], piece == pieces - 1, 0
        half = origin - left if origin - left > right - origin else right - origin
        while k < len(order):
            q, lane = order[k], k % LANES
            x, width = points[q, 0], h[q if len(h) > 1 else 0, 0]
            inverse = 1.0 / width
            start, stop = _seek(table, first, x, left * width, False), _seek(table, last, x, right * width, closed)
            span = 0.0
            if stop > start:
                low, high = origin - (table[0, start] - x) * inverse, (table[0, stop - 1] - x) * inverse - origin
                span = low if low > high else high
            stretch, shift = inverse / scale, (centre - x) * inverse + origin * (inverse / scale - 1)
            fresh = abs(start - first) + abs(stop - last) >= stop - start or not 1e-3 < stretch < 1e3
            # `extent` bounds |t| over all that was ever added, and so the rounding errors that the moments carry.
            fresh |= stretch * extent + abs(shift) > recipe.slack * span or span + 2 * abs(shift) > recipe.slack * span
            while True:
                if fresh:
                    centre, scale, extent, heaviest, stretch, shift = x, inverse, 0.0, 0.0, 1.0, 0.0
                    first = last = start
                    for i in range(len(moments)):
                        moments[i] = 0.0
                for end in range(2):
                    old, new, sign = (first, start, -1.0) if end else (last, stop, 1.0)
                    _add_run(table, old, new, sign, (centre, scale, origin), recipe, moments, lanes)
                    heaviest = moments[0] if moments[0] > heaviest else heaviest
                if fresh or 16 * moments[0] >= heaviest:
                    break
                fresh = True
            first, last, together = start, stop, False
            # Queries move together only if observations fill the window to its ends: then one `span` holds for all.
            full = not lane and len(h) == 1 and span >= (1 - _NUDGE) * half
            if full and _are_close(points, order[k:], _NUDGE * span * width, batch, tail):
                xs, edges, frame = load(batch, tail), (left * width, right * width, closed), (centre, scale, origin)
                ends = _move_together(table, (start, stop), xs, edges, frame, recipe, moments, batch)
                together = ends[0] >= 0
            if together:
                (first, last), span, k = ends, span * (1 + 2 * _NUDGE), k + LANES - 1
                store(batch, tail, splat(stretch))
                store(batch, tail + LANES, (centre - xs) * inverse + origin * (stretch - 1))
                for i in range(len(moments)):
                    moments[i] = batch[i * LANES + LANES - 1]
            else:
                for row in range(len(recipe.orders)):
                    for i in range(row * recipe.stride, row * recipe.stride + recipe.orders[row]):
                        batch[i * LANES + lane] = moments[i]
                batch[tail + lane], batch[tail + LANES + lane] = stretch, shift
            extent = extent if stretch * extent > span + abs(shift) else (span + abs(shift)) / stretch
            for i in range(lane, k % LANES + 1):
                q = order[k - k % LANES + i]
                out[len(out) - 2, q] += batch[i]
                out[len(out) - 1, q] += batch[i] * (abs(origin) + span) ** 2
            k += 1
            if k % LANES == 0 or k == len(order):
                _add_piece(piece, order[(k - 1) // LANES * LANES : k], recipe, batch, out)
