"""The innermost loop: add the terms of up to TILE observations to running sums, with vector instructions.

A table has one row for each column of X, then the weight, then the weight times each channel.
"""

import math
from typing import Any

import numpy as np

from vsderive.sums.compiling import inner
from vsderive.sums.plan import KERNEL_ROW, SPARE_ROW, SQUARED_ROW, TILE, U_ROW, Program
from vsderive.sums.simd import LANES, exp, if_less, lane_min, lane_numbers, lane_sum, load, splat, store

FAR = 1e300
"""The squared distance of an observation that does not count."""
_LARGEST_U = 1e30  # so that 0 * U is never NaN
_KERNEL, _SQUARED, _DISTANCE = KERNEL_ROW * TILE, SQUARED_ROW * TILE, SPARE_ROW * TILE


@inner
def clear_sums(program: Program, work: np.ndarray) -> None:
    for step in range(len(program.steps)):
        store(work, program.sums_offset + step * LANES, splat(0.0))


@inner
def read_sum(program: Program, work: np.ndarray, basic: int) -> float:
    return lane_sum(load(work, program.sums_offset + program.outputs[basic] * LANES))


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
    """Fill in U and the kernel, leaving out observation `skip`. `place` has rows for the query, h and 1 / h.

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
            u = (load(table, row + i) - x) * inverse
            u = if_less(u, _LARGEST_U, u, _LARGEST_U)
            u = if_less(-_LARGEST_U, u, u, -_LARGEST_U)
            distance = load(work, _DISTANCE + i) + u * u
            least = if_less(distance, least, distance, least)
            store(work, (U_ROW + axis) * TILE + i, u)
            store(work, _DISTANCE + i, distance)
    closest = lane_min(least)
    if closest < nearest:
        shrink = math.exp(0.5 * (closest - nearest))
        for step in range(len(program.steps)):
            at = program.sums_offset + step * LANES
            store(work, at, load(work, at) * (shrink * shrink if program.steps[step, 3] else shrink))
        nearest = closest
    for i in range(0, count, LANES):
        kernel = exp((nearest - load(work, _DISTANCE + i)) * 0.5)
        store(work, _KERNEL + i, kernel)
        store(work, _SQUARED + i, kernel * kernel)
    return nearest


@inner
def piecewise(u: Any, program: Program) -> Any:
    """A compact kernel at a vector of u."""
    breaks, coefficients = program.breaks, program.coefficients
    degree, kernel = coefficients.shape[1] - 1, splat(0.0)
    for piece in range(len(coefficients)):
        v, value = u - program.origins[piece], splat(coefficients[piece, degree])
        for order in range(degree - 1, -1, -1):
            value = value * v + coefficients[piece, order]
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
            u = if_less(u, _LARGEST_U, u, _LARGEST_U)
            store(work, (U_ROW + axis) * TILE + i, if_less(-_LARGEST_U, u, u, -_LARGEST_U))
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
        total = load(work, program.sums_offset + step * LANES)
        for i in range(0, count, LANES):
            value = load(work, left + i) * load(source, right + i)
            store(work, target + i, value)
            total += value
        store(work, program.sums_offset + step * LANES, total)
