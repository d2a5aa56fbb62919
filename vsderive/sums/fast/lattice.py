"""Spread observations onto a lattice in the plane, and gather sums from it.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule on a lattice gives that integral to
rounding error. Powers of U come from Hermite polynomials on the gathering side.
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


def resolution(plan: Plan) -> tuple[float, float]:
    """The step in bandwidths, and for how many deviations the narrower Gaussians are followed.

    The error is about 1e-13, or 1e-6 for a rough plan.
    """
    if plan.degree <= 2:
        return (0.55, 6.2) if plan.rough else (0.38, 8.2)
    return (0.33, 8.9) if plan.degree <= 6 else (0.29, 9.4)


class Axes(NamedTuple):
    """Nodes, (2, count), as offsets from `origin`.

    `blur` is the standard deviation with which observations are spread; 0 shares each between the nearest two nodes.
    An axis with a step of 0 has the distinct values as its nodes or, if it is `interpolated`, LANES Chebyshev nodes.
    """

    origin: np.ndarray
    step: np.ndarray
    blur: np.ndarray
    nodes: np.ndarray
    interpolated: np.ndarray
    deviations: float


@inner
def _window(axes: Axes, axis: int, low: float, high: float, multiple: int) -> tuple[int, int]:
    """The first node above `low`, and how many to read to cover those up to `high`."""
    step = axes.step[axis]
    if step == 0:
        return 0, 2 * LANES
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
def _is_close(table: np.ndarray, i: int, j: int, axes: Axes, axis: int) -> bool:
    return axes.step[axis] == 0 or abs(table[axis, i] - table[axis, j]) <= 6 * axes.step[axis]


@compiled
def spread(
    table: np.ndarray, chosen: np.ndarray, rows: np.ndarray, axes: Axes, work: np.ndarray, lattice: np.ndarray
) -> None:
    """Add the given rows of weights of the chosen observations to the lattice, which is (rows, nodes, nodes).

    Writing to the lattice is what takes the time, so up to four neighbours are added in one go.
    """
    start = 0
    while start < len(chosen):
        stop, leader = start + 1, chosen[start]
        while stop < len(chosen) and stop < start + _GROUP:
            if not (
                _is_close(table, leader, chosen[stop], axes, 0) and _is_close(table, leader, chosen[stop], axes, 1)
            ):
                break
            stop += 1
        group, top, height, left, width = chosen[start:stop], 0, 0, 0, 0
        for axis in range(2):
            top, height = left, width
            left, width = _fill_shares(table, group, axes, axis, work)
        for row in range(len(rows)):
            weights, size = table[2 + rows[row]], len(group)
            for k in range(0, width, LANES):
                a = load(work, 4 * WIDEST + k) * weights[leader]
                b = load(work, 5 * WIDEST + k) * weights[group[1 if size > 1 else 0]]
                c = load(work, 6 * WIDEST + k) * weights[group[2 if size > 2 else 0]]
                d = load(work, 7 * WIDEST + k) * weights[group[size - 1]]
                at = (row * lattice.shape[1] + top) * lattice.shape[2] + left + k
                for j in range(height):
                    added = load(lattice, at) + a * work[j] + b * work[WIDEST + j]
                    store(lattice, at, added + c * work[2 * WIDEST + j] + d * work[3 * WIDEST + j])
                    at += lattice.shape[2]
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
    first, count = _window(axes, axis, x - radius, x + radius, LANES if axis else 2)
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
    """Each row of `wanted` is (layer of the lattice, power on axis 0, power on axis 1, row of out), in rising order."""
    stride = lattice.shape[2]
    for q in queries:
        top, height, left, width = 0, 0, 0, 0
        for axis in range(2):
            top, height = left, width
            x, bandwidth = points[q, axis] - axes.origin[axis], h[q if len(h) > 1 else 0, axis]
            left, width = _fill_factors(axes, axis, x, bandwidth, squared, program, factors)
        layer, base = -1, 0
        for term in range(len(wanted)):
            if wanted[term, 0] != layer or wanted[term, 1] >= base + FACTORS_AT_ONCE:
                # Sum down axis 0 for three powers at once, since loading the lattice is what takes the time.
                layer, base = wanted[term, 0], wanted[term, 1] // FACTORS_AT_ONCE * FACTORS_AT_ONCE
                first, second, third = factors[0, base], factors[0, base + 1], factors[0, base + 2]
                for k in range(0, width, LANES):
                    a = b = c = d = e = f = splat(0.0)
                    at = (layer * lattice.shape[1] + top) * stride + left + k
                    for pair in range(height // 2):
                        even, odd, i, j = load(lattice, at), load(lattice, at + stride), 2 * pair, 2 * pair + 1
                        a, b, c = a + even * first[i], b + even * second[i], c + even * third[i]
                        d, e, f = d + odd * first[j], e + odd * second[j], f + odd * third[j]
                        at += 2 * stride
                    store(work, k, a + d)
                    store(work, WIDEST + k, b + e)
                    store(work, 2 * WIDEST + k, c + f)
            total, across = splat(0.0), (factors.shape[1] + wanted[term, 2]) * WIDEST
            for k in range(0, width, LANES):
                total += load(work, (wanted[term, 1] - base) * WIDEST + k) * load(factors, across + k)
            out[wanted[term, 3], q] = lane_sum(total)
