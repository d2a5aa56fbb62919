"""Sums of a piecewise polynomial kernel in one column, from running moments of a window that slides along the data.

The moments are taken about a centre near the window, and afresh whenever moving on would cost digits.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vsderive.sums.boxes import Ladder, by_level
from vsderive.sums.compiling import compiled, frozen, inner, workspace
from vsderive.sums.pieces import local_pieces, term_polynomials
from vsderive.sums.plan import Basic, Plan
from vsderive.sums.sample import sorting_order
from vsderive.sums.shape import Shape
from vsderive.sums.simd import LANES, POWERS, add_powers, if_less, lane_numbers, lane_sum, load, splat, store
from vsderive.sums.terms import rows_of
from vsderive.sums.threads import in_chunks

_BOXES_IN_RADIUS = 16
_GROWTH = 300.0  # how much a change of centre may magnify rounding errors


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


@lru_cache(maxsize=64)
def recipe_for(shape: Shape, basics: tuple[Basic, ...]) -> Recipe:
    polynomials = term_polynomials(shape, [(basic.power[0], basic.squared) for basic in basics])
    rows = np.array([basic.row for basic in basics], dtype=np.intp)
    lengths = (polynomials.any(axis=0) * np.arange(1, polynomials.shape[2] + 1)).max(axis=1)
    orders = np.array([lengths[rows == row].max(initial=0) for row in range(rows.max() + 1)], dtype=np.intp)
    stride, slack = -(-int(orders.max()) // POWERS) * POWERS, min(3.0, _GROWTH ** (1 / orders.max()))
    return Recipe(np.array(shape.breaks), local_pieces(shape)[0], polynomials, rows, orders, stride, float(slack))


class CompactLine:
    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder

    def sums(self, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms with the log scale as a last row, and the queries at which they are not accurate."""
        if not plan.rough:
            return _sums(self._ladder.sample.table, points, h, plan)
        # Nodes stand in exactly for all but the narrow boxes that the ends of a piece cut through.
        out, failed = np.empty((len(plan.basics) + 1, len(points))), []
        for level, queries in by_level(plan.shape.radius / _BOXES_IN_RADIUS, h, len(points)):
            table = self._ladder.level(level).table
            out[:, queries], doubts = _sums(table, frozen(points[queries]), rows_of(h, queries), plan)
            failed.append(queries[doubts])
        return out, np.concatenate(failed)


def _sums(table: np.ndarray, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    x = points[:, 0]
    # A few rising runs, such as one for each bandwidth of a grid, are best left as they are.
    order = sorting_order(x) if 32 * np.count_nonzero(x[1:] < x[:-1]) > len(x) else np.arange(len(x))
    out = slide(table, points, h, order, recipe_for(plan.shape, plan.basics))
    return out[:-2], doubtful(out, plan)


def slide(table: np.ndarray, points: np.ndarray, h: np.ndarray, order: np.ndarray, recipe: Recipe) -> np.ndarray:
    """The basic terms; a log scale of 0; the window's weight; and that times the square of the largest U in it."""
    out, size = np.zeros((len(recipe.rows) + 3, len(points))), len(recipe.orders) * recipe.stride

    def job(start: int, stop: int) -> None:
        scratch = workspace(size), workspace(recipe.stride * LANES), workspace((size + 3) * LANES)
        _sweep(table, points, h, order[start:stop], recipe, *scratch, out)

    in_chunks(job, len(points), len(recipe.origins) * (3 * size + table.shape[1] / len(points)))
    return out


def doubtful(out: np.ndarray, plan: Plan) -> np.ndarray:
    """The queries whose sums are so small beside the weight in the window that the polynomials have cancelled."""
    weight, *spreads = out[len(plan.basics) + 1 :]
    small = out[0] < (0.02 if plan.squared else 0.003) * plan.peak * weight
    for axis, spread in enumerate(spreads):
        if any(plan.spreads[axis]):
            small |= plan.variance(out, axis) < 1e-4 * plan.peak * spread
    return (small & plan.shape.nonnegative).nonzero()[0]


@inner
def seek(table: np.ndarray, i: int, x: float, edge: float, closed: bool) -> int:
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
def shift_moments(batch: np.ndarray, base: int, orders: int, shift: Any) -> None:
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
        shift_moments(batch, base, orders, shift)
    for basic in range(len(recipe.rows)):
        row, total = recipe.rows[basic], splat(0.0)
        for k in range(recipe.orders[row]):
            total += load(batch, (row * recipe.stride + k) * LANES) * recipe.polynomials[piece, basic, k]
        store(batch, tail + 2 * LANES, total)
        for lane in range(len(queries)):
            out[basic, queries[lane]] += batch[tail + 2 * LANES + lane]


@compiled
def _sweep(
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
    pieces = len(recipe.origins)
    for piece in range(pieces):
        origin, first, last = recipe.origins[piece], 0, 0
        centre, scale, extent, heaviest = 0.0, 1.0, 0.0, 0.0
        for k in range(len(order)):
            q, lane = order[k], k % LANES
            x, width = points[q, 0], h[q if len(h) > 1 else 0, 0]
            inverse = 1.0 / width
            start = seek(table, first, x, recipe.breaks[piece] * width, False)
            stop = seek(table, last, x, recipe.breaks[piece + 1] * width, piece == pieces - 1)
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
            first, last = start, stop
            extent = extent if stretch * extent > span + abs(shift) else (span + abs(shift)) / stretch
            for row in range(len(recipe.orders)):
                for i in range(row * recipe.stride, row * recipe.stride + recipe.orders[row]):
                    batch[i * LANES + lane] = moments[i]
            batch[len(moments) * LANES + lane], batch[(len(moments) + 1) * LANES + lane] = stretch, shift
            out[len(out) - 2, q] += moments[0]
            out[len(out) - 1, q] += moments[0] * (abs(origin) + span) ** 2
            if lane == LANES - 1 or k == len(order) - 1:
                _add_piece(piece, order[k - lane : k + 1], recipe, batch, out)
