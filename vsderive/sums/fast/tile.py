"""The innermost loop: add the terms of up to TILE observations to running sums, with vector instructions.

A table has one row for each column of X, then the weight, then the weight times each channel.
"""

import math
from typing import Any

import numpy as np

from vsderive.sums.fast.compiling import inner
from vsderive.sums.fast.plan import KERNEL_ROW, SPARE_ROW, SQUARED_ROW, TILE, U_ROW, Program
from vsderive.sums.fast.simd import LANES, exp, if_less, lane_min, lane_numbers, lane_sum, load, splat, store

FAR = 1e300
"""The squared distance of an observation that does not count."""
DISTANT = 1e3
"""Beyond this squared distance, its rounding error would show in the weights."""
SATURATED = 1e59
"""From this squared distance on, U may have been capped."""
_LARGEST_U = 1e30  # so that 0 * U is never NaN
_KERNEL, _SQUARED, _DISTANCE = KERNEL_ROW * TILE, SQUARED_ROW * TILE, SPARE_ROW * TILE


@inner
def clear_sums(program: Program, work: np.ndarray) -> None:
    for vector in range(2 * len(program.steps)):
        store(work, program.sums_offset + vector * LANES, splat(0.0))


@inner
def read_sum(program: Program, work: np.ndarray, basic: int) -> float:
    return lane_sum(load(work, program.sums_offset + program.outputs[basic] * 2 * LANES))


@inner
def _shrink_sums(program: Program, work: np.ndarray, shrink: float) -> None:
    for vector in range(2 * len(program.steps)):
        at = program.sums_offset + vector * LANES
        store(work, at, load(work, at) * (shrink * shrink if program.steps[vector // 2, 3] else shrink))


@inner
def _capped(u: Any, most: float) -> Any:
    u = if_less(u, most, u, most)
    return if_less(-most, u, u, -most)


@inner
def _excess_distances(table: np.ndarray, start: int, count: int, place: np.ndarray, work: np.ndarray) -> None:
    """Each squared distance less the anchor's, as (a - b)(a + b), in the kernel's row."""
    for i in range(0, count, LANES):
        excess = if_less(load(work, _DISTANCE + i), FAR, 0.0, FAR)
        for axis in range(place.shape[1]):
            x, inverse, anchor = place[0, axis], place[2, axis], place[3, axis]
            step = _capped((load(table, axis * table.shape[1] + start + i) - anchor) * inverse, 10 * _LARGEST_U)
            excess += step * (step + 2 * ((anchor - x) * inverse))
        store(work, _KERNEL + i, excess)


@inner
def _measure_from_anchor(
    table: np.ndarray, start: int, count: int, place: np.ndarray, anchored: bool, program: Program, work: np.ndarray
) -> None:
    """Far from the data, replace the squared distances by their excess over that of the nearest observation so far."""
    row = _DISTANCE
    for attempt in range(int(anchored), 4):
        if attempt:
            _excess_distances(table, start, count, place, work)
            row = _KERNEL
        best = 0
        for i in range(count):
            best = i if work[row + i] < work[row + best] else best
        if attempt == 3 or (attempt and work[row + best] >= 0):
            break
        _shrink_sums(program, work, math.exp(0.5 * work[row + best]) if attempt else 0.0)
        for axis in range(place.shape[1]):
            place[3, axis] = table[axis, start + best]
    for i in range(0, count, LANES):
        store(work, _DISTANCE + i, if_less(load(work, _KERNEL + i), 0.0, 0.0, load(work, _KERNEL + i)))


@inner
def gaussian_tile(
    table: np.ndarray,
    start: int,
    count: int,
    place: np.ndarray,
    skip: int,
    nearest: float,
    program: Program,
    work: np.ndarray,
) -> float:
    """Fill in U and the kernel, leaving out observation `skip`. `place` has rows for the query, h, 1 / h and an anchor.

    The sums are kept relative to the kernel at the least squared distance so far, `nearest`, which is returned.
    """
    for i in range(0, count, LANES):
        store(work, _DISTANCE + i, if_less(lane_numbers(), float(count - i), 0.0, FAR))
    if start <= skip < start + count:
        work[_DISTANCE + skip - start] = FAR
    least = splat(FAR)
    for axis in range(place.shape[1]):
        x, inverse, row = place[0, axis], place[2, axis], axis * table.shape[1] + start
        least = splat(FAR)
        for i in range(0, count, LANES):
            u = _capped((load(table, row + i) - x) * inverse, _LARGEST_U)
            distance = load(work, _DISTANCE + i) + u * u
            least = if_less(distance, least, distance, least)
            store(work, (U_ROW + axis) * TILE + i, u)
            store(work, _DISTANCE + i, distance)
    closest = lane_min(least)
    closest = reference = closest if closest < nearest else nearest
    if DISTANT < closest < SATURATED:
        _measure_from_anchor(table, start, count, place, nearest < SATURATED, program, work)
        reference = 0.0
    elif closest < nearest:
        _shrink_sums(program, work, math.exp(0.5 * (closest - nearest)))
    for i in range(0, count, LANES):
        kernel = exp((reference - load(work, _DISTANCE + i)) * 0.5)
        store(work, _KERNEL + i, kernel)
        store(work, _SQUARED + i, kernel * kernel)
    return closest


@inner
def piecewise(u: Any, program: Program) -> Any:
    """A compact kernel at a vector of u."""
    breaks, orders, coefficients, kernel = program.breaks, program.orders, program.coefficients, splat(0.0)
    for piece in range(len(coefficients)):
        v, value = u - program.origins[piece], splat(coefficients[piece, orders[piece, 2]])
        for order in range(orders[piece, 2] - 1, -1, -1):
            value = value * v + coefficients[piece, order]
        for _ in range(orders[piece, 0]):
            value *= u - breaks[piece]
        for _ in range(orders[piece, 1]):
            value *= breaks[piece + 1] - u
        kernel = if_less(u, breaks[piece], kernel, value)
    return if_less(breaks[len(coefficients)], u, 0.0, kernel)


@inner
def compact_tile(
    table: np.ndarray, start: int, count: int, place: np.ndarray, program: Program, work: np.ndarray
) -> None:
    """Fill in U and a piecewise polynomial kernel."""
    for i in range(0, count, LANES):
        kernel = if_less(lane_numbers(), float(count - i), 1.0, 0.0)
        for axis in range(place.shape[1]):
            # A true division, so that an observation exactly at the edge of the window is on the right side of it.
            u = (load(table, axis * table.shape[1] + start + i) - place[0, axis]) / place[1, axis]
            kernel *= piecewise(u, program)
            store(work, (U_ROW + axis) * TILE + i, _capped(u, _LARGEST_U))
        store(work, _KERNEL + i, kernel)
        store(work, _SQUARED + i, kernel * kernel)


@inner
def discount(work: np.ndarray, lane: int, share: float) -> None:
    """Count only a share of one observation's weight."""
    work[_KERNEL + lane] *= share
    work[_SQUARED + lane] *= share


@inner
def add_tile(table: np.ndarray, start: int, count: int, program: Program, work: np.ndarray) -> None:
    """Add each product, over the observations whose U and kernel have been filled in, to its running sum."""
    steps = program.steps
    for step in range(len(steps)):
        left, right, target = steps[step, 0], steps[step, 1], steps[step, 2]
        source = work
        if step < program.seeds:
            source, right = table[0], right * table.shape[1] + start
        # Kahan's summation over the tiles: the rounding errors of tied observations would all lean one way.
        at = program.sums_offset + step * 2 * LANES
        before, total = load(work, at), load(work, at + LANES)
        for i in range(0, count, LANES):
            value = load(work, left + i) * load(source, right + i)
            store(work, target + i, value)
            total += value
        after = before + total
        store(work, at, after)
        store(work, at + LANES, total - (after - before))
