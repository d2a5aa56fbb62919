"""Spread observations onto a lattice in two or three columns, and gather sums from it.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule on a lattice gives that integral to
rounding error. Powers of U come from Hermite polynomials on the gathering side.

A lattice has the shape (rows of weights, axis 2, axis 0, axis 1). With two columns, axis 2 has one node.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from vsderive.sums.fast.compiling import compiled, inner
from vsderive.sums.fast.plan import Plan, Program
from vsderive.sums.fast.simd import LANES, exp, if_less, lane_sum, load, splat, store
from vsderive.sums.fast.tile import piecewise

WIDEST = 8 * LANES
"""The most nodes that one query reads along an axis."""
FACTORS_AT_ONCE = 3
HIGHEST_POWER = 10
_GROUP = 4
_TOTALS = FACTORS_AT_ONCE * WIDEST  # where the running sums start in the workspace of `gather`


def resolution(plan: Plan) -> tuple[float, float]:
    """The step in bandwidths, and for how many deviations the narrower Gaussians are followed.

    The error is about 1e-13, or 1e-6 for a rough plan.
    """
    if plan.degree <= 2:
        return (0.55, 6.2) if plan.rough else (0.38, 8.2)
    return (0.33, 8.9) if plan.degree <= 6 else (0.29, 9.4)


class Axes(NamedTuple):
    """Nodes, (columns, count), as offsets from `origin`.

    `blur` is the standard deviation with which observations are spread; 0 shares each between the nearest two nodes.
    An axis with a step of 0 has the distinct values as its nodes or, if it is `interpolated`, LANES Chebyshev nodes.
    `sizes` is the number of nodes on each axis.
    """

    origin: np.ndarray
    step: np.ndarray
    blur: np.ndarray
    nodes: np.ndarray
    sizes: np.ndarray
    interpolated: np.ndarray
    deviations: float


@inner
def _window(axes: Axes, axis: int, low: float, high: float, multiple: int) -> tuple[int, int]:
    """The first node above `low`, and how many to read to cover those up to `high`."""
    step = axes.step[axis]
    if step == 0:
        return 0, (axes.sizes[axis] + multiple - 1) // multiple * multiple
    return int(low / step + 1), (int((high - low) / step) + multiple) // multiple * multiple


@inner
def _lagrange(nodes: np.ndarray, axis: int, x: float) -> Any:
    """Each of the first LANES nodes' Lagrange polynomial at x."""
    value, own = splat(1.0), load(nodes, axis * nodes.shape[1])
    for k in range(LANES):
        gap = own - nodes[axis, k]
        value *= if_less(0.0, if_less(gap, 0.0, 0.0 - gap, gap), (x - nodes[axis, k]) / gap, 1.0)
    return value


@inner
def _fill_shares(table: np.ndarray, group: np.ndarray, axes: Axes, axis: int, work: np.ndarray) -> tuple[int, int]:
    """Each member's share for each node in the window that the group covers."""
    blur, step, low, high = axes.blur[axis], axes.step[axis], math.inf, -math.inf
    for i in group:
        x = table[axis, i] - axes.origin[axis]
        low, high = x if x < low else low, x if x > high else high
    radius = axes.deviations * blur if blur else step
    first, count = _window(axes, axis, low - radius, high + radius, 1)
    inverse, height = 1 / blur, step / (math.sqrt(2 * math.pi) * blur)
    for member in range(_GROUP):
        x = table[axis, group[member if member < len(group) else 0]] - axes.origin[axis]
        for k in range(0, count, LANES):
            offset = load(axes.nodes, axis * axes.nodes.shape[1] + first + k) - x
            if member >= len(group):
                share = splat(0.0)
            elif axes.interpolated[axis]:
                share = splat(0.0) if k else _lagrange(axes.nodes, axis, x)
            elif blur:
                offset *= inverse
                share = exp(offset * offset * -0.5) * height
            else:
                offset = if_less(offset, 0.0, 0.0 - offset, offset)
                share = if_less(offset, step, 1.0 - offset / step, 0.0) if step else if_less(0.0, offset, 0.0, 1.0)
            store(work, (axis * _GROUP + member) * WIDEST + k, share)
    return first, count


@inner
def _is_close(table: np.ndarray, i: int, j: int, axes: Axes) -> bool:
    close = True
    for axis in range(len(axes.step)):
        close &= axes.step[axis] == 0 or abs(table[axis, i] - table[axis, j]) <= 6 * axes.step[axis]
    return close


@compiled
def spread(
    table: np.ndarray, chosen: np.ndarray, rows: np.ndarray, axes: Axes, work: np.ndarray, lattice: np.ndarray
) -> None:
    """Add the given rows of weights of the chosen observations to the lattice.

    Writing to the lattice is what takes the time, so up to four neighbours are added in one go.
    """
    start, columns = 0, len(axes.step)
    for member in range(_GROUP):
        work[(8 + member) * WIDEST] = 1.0  # the share of the one node on axis 2, if there is no third column
    while start < len(chosen):
        stop, leader = start + 1, chosen[start]
        while stop < len(chosen) and stop < start + _GROUP and _is_close(table, leader, chosen[stop], axes):
            stop += 1
        group, top, height, left, width, front, depth = chosen[start:stop], 0, 0, 0, 0, 0, 1
        for axis in range(columns - 1, -1, -1):
            if axis == 1 and columns == 3:
                front, depth = top, height
            left, width = top, height
            top, height = _fill_shares(table, group, axes, axis, work)
        for row in range(len(rows)):
            weights, size = table[columns + rows[row]], len(group)
            for layer in range(depth):
                p = work[8 * WIDEST + layer] * weights[leader]
                q = work[9 * WIDEST + layer] * weights[group[1 if size > 1 else 0]]
                r = work[10 * WIDEST + layer] * weights[group[2 if size > 2 else 0]]
                s = work[11 * WIDEST + layer] * weights[group[size - 1]]
                corner = ((row * lattice.shape[1] + front + layer) * lattice.shape[2] + top) * lattice.shape[3] + left
                for k in range(0, width, LANES):
                    a, b = load(work, 4 * WIDEST + k) * p, load(work, 5 * WIDEST + k) * q
                    c, d = load(work, 6 * WIDEST + k) * r, load(work, 7 * WIDEST + k) * s
                    at = corner + k
                    for j in range(height):
                        added = load(lattice, at) + a * work[j] + b * work[WIDEST + j]
                        store(lattice, at, added + c * work[2 * WIDEST + j] + d * work[3 * WIDEST + j])
                        at += lattice.shape[3]
        start = stop


@inner
def _fill_factors(
    axes: Axes, axis: int, x: float, h: float, squared: bool, program: Program, factors: np.ndarray
) -> tuple[int, int]:
    """factors[axis, j] gets what stands for K(U) U**j at the nodes around x."""
    compact, blur = len(program.breaks) > 0, axes.blur[axis] / h
    variance = (0.5 if squared else 1.0) - blur * blur
    radius = h * axes.deviations * math.sqrt(variance)
    if compact:
        right = program.breaks[len(program.breaks) - 1]
        radius = h * (right if right > -program.breaks[0] else -program.breaks[0])
    first, count = _window(axes, axis, x - radius, x + radius, LANES if axis == 1 else 1)
    gain = 1 + blur * blur / variance
    noise = gain * blur * blur
    for k in range(0, count, LANES):
        offset = load(axes.nodes, axis * axes.nodes.shape[1] + first + k) - x
        if compact:
            u = offset / h
            value = piecewise(u, program)
            value = value * value if squared else value
        else:
            offset *= 1 / h
            u, value = offset * gain, exp(offset * offset * (-0.5 / variance)) * math.sqrt(gain)
        before = splat(0.0)
        for power in range(factors.shape[1]):
            store(factors, (axis * factors.shape[1] + power) * WIDEST + k, value)
            value, before = u * value - before * (power * noise), value
    return first, count


@inner
def _sum_down(
    lattice: np.ndarray, corner: int, height: int, width: int, factors: np.ndarray, base: int, work: np.ndarray
) -> None:
    """Sum a window along axis 0, for three powers from `base` at once, since loading the lattice takes the time."""
    first, second, third, stride = factors[0, base], factors[0, base + 1], factors[0, base + 2], lattice.shape[3]
    for k in range(0, width, LANES):
        a = b = c = splat(0.0)
        at = corner + k
        for i in range(height):
            values = load(lattice, at)
            a, b, c = a + values * first[i], b + values * second[i], c + values * third[i]
            at += stride
        store(work, k, a)
        store(work, WIDEST + k, b)
        store(work, 2 * WIDEST + k, c)


@compiled
def gather(
    lattice: np.ndarray,
    axes: Axes,
    points: np.ndarray,
    h: np.ndarray,
    queries: np.ndarray,
    wanted: np.ndarray,
    squared: bool,
    program: Program,
    factors: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each row of `wanted` is (row of the lattice, the powers on axes 0, 1 and 2, row of out), in rising order."""
    columns = len(axes.step)
    factors[2, 0, 0] = 1.0  # for the one node on axis 2, if there is no third column
    for q in queries:
        top, height, left, width, front, depth = 0, 0, 0, 0, 0, 1
        for axis in range(columns - 1, -1, -1):
            if axis == 1 and columns == 3:
                front, depth = top, height
            left, width = top, height
            x, bandwidth = points[q, axis] - axes.origin[axis], h[q if len(h) > 1 else 0, axis]
            top, height = _fill_factors(axes, axis, x, bandwidth, squared, program, factors)
        for term in range(len(wanted)):
            store(work, _TOTALS + term * LANES, splat(0.0))
        for layer in range(depth):
            row, base = -1, 0
            for term in range(len(wanted)):
                if wanted[term, 0] != row or wanted[term, 1] >= base + FACTORS_AT_ONCE:
                    row, base = wanted[term, 0], wanted[term, 1] // FACTORS_AT_ONCE * FACTORS_AT_ONCE
                    corner = ((row * lattice.shape[1] + front + layer) * lattice.shape[2] + top) * lattice.shape[3]
                    _sum_down(lattice, corner + left, height, width, factors, base, work)
                total, across = splat(0.0), (factors.shape[1] + wanted[term, 2]) * WIDEST
                for k in range(0, width, LANES):
                    total += load(work, (wanted[term, 1] - base) * WIDEST + k) * load(factors, across + k)
                at = _TOTALS + term * LANES
                store(work, at, load(work, at) + total * factors[2, wanted[term, 3], layer])
        for term in range(len(wanted)):
            out[wanted[term, 4], q] = lane_sum(load(work, _TOTALS + term * LANES))
