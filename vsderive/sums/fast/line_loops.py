"""The compiled loops of Gaussian sums in one column, over a level of boxes, with a bound on their error."""

import math

import numpy as np

from vsderive.sums.fast.chebyshev import NODES
from vsderive.sums.fast.compiling import compiled, inner
from vsderive.sums.fast.plan import TILE, Program
from vsderive.sums.fast.simd import LANES, POWERS, exp, lane_numbers, lane_sum, load, splat, store
from vsderive.sums.fast.tile import DISTANT, FAR, add_tile, clear_sums, gaussian_tile, read_sum

_TOLERANCE = 1e-12
_ROUNDING = 2e-15

MARGIN = 16.0
"""Bandwidths from a query to the ends of its lattice."""

Frame = tuple[float, float, float, float, float, float]
"""A lattice's origin, step and blur; for how many deviations a Gaussian is followed; and `share` and `least`.

A sum from the lattice is trusted if it exceeds share * (the weight around the query) + least.
"""


@inner
def _first_not_below(table: np.ndarray, row: int, count: int, value: float) -> int:
    """Bisection on one sorted row."""
    low = 0
    while count > 1:
        half = count // 2
        low += half * (table[row, np.uint64(low + half - 1)] < value)
        count -= half
    return low + (count > 0 and table[row, low] < value)


@inner
def _log_interpolation_error(nodes: int, radius: float, gap: float) -> float:
    """For exp(-u**2 / 2) on an interval of this radius, `gap` from 0.

    The derivative of order `nodes` is bounded by Cramér's inequality or, far out, by about u**nodes times the function.
    """
    derivative = 0.5 * math.lgamma(nodes + 1.0) - 0.25 * gap * gap
    if gap * gap > nodes:
        outer = 0.5 * nodes * math.log(gap * gap + 0.4 * nodes) - 0.5 * gap * gap
        derivative = outer if outer < derivative else derivative
    return derivative + nodes * math.log(0.5 * radius) - math.lgamma(nodes + 1.0) + 1.0


@inner
def _variance(out: np.ndarray, spread: tuple[int, int], q: int) -> float:
    """As `Plan.variance`, or the sum of K if there is no need of it."""
    return out[spread[1], q] - out[spread[0], q] * (out[spread[0], q] / out[0, q]) if spread[1] else out[0, q]


@inner
def _is_accurate(
    replaced: np.ndarray, grain: float, x: float, h: float, radius: float, log_scale: float, mass: float, spread: float
) -> bool:
    """Whether the error from the replaced boxes in reach is negligible beside the sum of K and the variance of U."""
    first = last = _first_not_below(replaced, 1, replaced.shape[1], x - radius)
    weight = 0.0
    while last < replaced.shape[1] and replaced[0, last] <= x + radius:
        weight += replaced[2, last]
        last += 1
    if weight == 0 or (log_scale > -0.5 and weight < 50 * mass and weight < 500 * spread):
        return True
    mass_error, spread_error = 0.0, 0.0
    for box in range(first, last):
        low, high = (replaced[0, box] - x) / h, (replaced[1, box] - x) / h
        gap, far = low if low > 0 else -high if high < 0 else 0.0, high if high > -low else -low
        error = _ROUNDING * math.exp(-0.5 * gap * gap - log_scale)
        error += math.exp(_log_interpolation_error(NODES, 0.5 * (high - low), gap) - log_scale)
        if grain > 0:
            error += math.exp(_log_interpolation_error(POWERS, 0.5 * grain / h, gap) - log_scale)
        mass_error += replaced[2, box] * error
        spread_error += replaced[2, box] * error * (far * far if far < 1 else 1.0)
    return mass_error <= _TOLERANCE * mass and spread_error <= 10 * _TOLERANCE * spread


@compiled
def window_sums(
    table: np.ndarray,
    replaced: np.ndarray,
    grain: float,
    reach: float,
    points: np.ndarray,
    h: np.ndarray,
    queries: np.ndarray,
    program: Program,
    spread: tuple[int, int],
    work: np.ndarray,
    place: np.ndarray,
    out: np.ndarray,
    accurate: np.ndarray,
) -> None:
    """Sum over the table at each query that is not yet marked as accurate."""
    count = table.shape[1] - LANES
    for k in range(len(queries)):
        if accurate[k]:
            continue
        q = queries[k]
        x, width = points[q, 0], h[q if len(h) > 1 else 0, 0]
        place[0, 0], place[1, 0], place[2, 0] = x, width, 1 / width
        after = _first_not_below(table, 0, count, x)
        left = x - table[0, after - 1] if after > 0 else math.inf
        right = table[0, after] - x if after < count else math.inf
        gap = (left if left < right else right) / width
        if gap > 1e20:
            continue
        radius = width * math.sqrt(gap * gap + reach) * (1 + 1e-14) + 4e-16 * abs(x)
        start, stop = _first_not_below(table, 0, after, x - radius), _first_not_below(table, 0, count, x + radius)
        clear_sums(program, work)
        # The tile rescales its sums whenever it meets a nearer observation, so it is told the least distance now.
        # Far from the data it must find the nearest observation itself, to measure the others from there.
        nearest = gap * gap * (1 - 1e-15) if gap * gap < DISTANT else FAR / 2
        for i in range(start, stop, TILE):
            size = TILE if i + TILE < stop else stop - i
            nearest = gaussian_tile(table, i, size, place, -1, nearest, program, work)
            add_tile(table, i, size, program, work)
        for basic in range(len(program.outputs)):
            out[basic, q] = read_sum(program, work, basic)
        out[len(program.outputs), q] = -0.5 * nearest
        accurate[k] = _is_accurate(
            replaced, grain, x, width, radius, -0.5 * nearest, out[0, q], _variance(out, spread, q)
        )


@compiled
def spread_line(table: np.ndarray, frame: Frame, lattice: np.ndarray) -> None:
    """Spread every row of weights onto the nodes origin + k * step, as `lattice.spread` does in the plane."""
    origin, step, blur, deviations, _, _ = frame
    count, radius, nodes = table.shape[1] - LANES, deviations * blur / step, lattice.shape[1] - LANES
    width, decay, height = int(2 * radius) + 1, -0.5 * (step / blur) ** 2, step / (math.sqrt(2 * math.pi) * blur)
    for i in range(_first_not_below(table, 0, count, origin), count):
        place = (table[0, i] - origin) / step
        if place + radius + 1 >= nodes:
            break
        if place < radius:
            continue
        # Whole, aligned vectors let each load take its value straight from the store before it.
        first = int(place - radius + 1)
        for k in range(first // 8 * 8, first + width, LANES):
            offset = lane_numbers() + (k - place)
            share = exp(offset * offset * decay) * height
            for row in range(len(lattice)):
                at = row * lattice.shape[1] + k
                store(lattice, at, load(lattice, at) + share * table[row + 1, i])


@compiled
def gather_line(
    lattice: np.ndarray,
    frame: Frame,
    replaced: np.ndarray,
    grain: float,
    reach: float,
    points: np.ndarray,
    h: np.ndarray,
    queries: np.ndarray,
    wanted: np.ndarray,
    spread: tuple[int, int],
    work: np.ndarray,
    out: np.ndarray,
    accurate: np.ndarray,
) -> None:
    """Each row of `wanted` is (squared, power, row of weights, row of out), in rising order."""
    origin, step, blur, deviations, share, least = frame
    for k in range(len(queries)):
        q = queries[k]
        x, width = points[q, 0], h[q if len(h) > 1 else 0, 0]
        place, margin = (x - origin) / step, MARGIN * width / step
        if not margin < place < lattice.shape[1] - 2 * LANES - margin:
            continue
        squared, power, first, count, noise, nearby = -1, 0, 0, 0, 0.0, splat(0.0)
        for term in range(len(wanted)):
            if wanted[term, 0] != squared:
                squared, power = wanted[term, 0], 0
                ratio, stride = blur / width, step / width
                variance = (0.5 if squared else 1.0) - ratio * ratio
                gain, radius = 1 + ratio * ratio / variance, deviations * math.sqrt(variance) / stride
                first, count, noise = int(place - radius + 1), int(2 * radius) + 1, gain * ratio * ratio
                decay, height, slope = -0.5 * stride * stride / variance, math.sqrt(gain), gain * stride
                for i in range(0, count, LANES):
                    offset = lane_numbers() + (first + i - place)
                    store(work, 3 * i, exp(offset * offset * decay) * height)
                    store(work, 3 * i + LANES, splat(0.0))
                    store(work, 3 * i + 2 * LANES, offset * slope)
                    if not squared:
                        nearby += load(lattice, first + i)
            while power < wanted[term, 1]:
                for i in range(0, 3 * count, 3 * LANES):
                    value = load(work, i)
                    store(work, i, value * load(work, i + 2 * LANES) - load(work, i + LANES) * (power * noise))
                    store(work, i + LANES, value)
                power += 1
            total, at = splat(0.0), wanted[term, 2] * lattice.shape[1] + first
            for i in range(0, count, LANES):
                total += load(work, 3 * i) * load(lattice, at + i)
            out[wanted[term, 3], q] = lane_sum(total)
        out[len(wanted), q], floor = 0.0, share * abs(lane_sum(nearby)) + least
        if out[0, q] > floor and _variance(out, spread, q) > floor:
            radius = width * math.sqrt(reach + 16)
            accurate[k] = _is_accurate(replaced, grain, x, width, radius, 0.0, out[0, q], _variance(out, spread, q))
