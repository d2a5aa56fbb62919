"""Spread observations onto a lattice in the plane, and gather sums from it.

A Gaussian is the convolution of two narrower ones, and the trapezoid rule on a lattice gives that integral to
rounding error. Powers of U come from Hermite polynomials on the gathering side.
"""

import math
from typing import NamedTuple

import numpy as np

from vsderive.sums.compiling import compiled, inner
from vsderive.sums.plan import Program
from vsderive.sums.simd import LANES, exp, if_less, lane_sum, load, splat, store
from vsderive.sums.tile import piecewise

WIDEST = 8 * LANES
"""The most nodes that one query reads along an axis."""
FACTORS_AT_ONCE = 3
HIGHEST_POWER = 10


def resolution(degree: int) -> tuple[float, float]:
    """For powers of U up to this degree: the step in bandwidths, and how far the narrower Gaussians are followed."""
    if degree <= 2:
        return 0.38, 8.2
    return (0.33, 8.9) if degree <= 6 else (0.29, 9.4)


class Axes(NamedTuple):
    """Nodes, (2, count), as offsets from `origin`. An axis with a step of 0 has the distinct values as its nodes.

    `blur` is the standard deviation with which observations are spread; 0 shares each between the nearest two nodes.
    """

    origin: np.ndarray
    step: np.ndarray
    blur: np.ndarray
    nodes: np.ndarray
    deviations: float


@inner
def _window(axes: Axes, axis: int, x: float, radius: float, multiple: int) -> tuple[int, int]:
    """The first node within the radius of x, and how many to read."""
    step = axes.step[axis]
    if step == 0:
        return 0, 2 * LANES
    count = (int(2 * radius / step) + multiple) // multiple * multiple
    return int((x - radius) / step + 1), count


@compiled
def spread(
    table: np.ndarray, chosen: np.ndarray, rows: np.ndarray, axes: Axes, work: np.ndarray, lattice: np.ndarray
) -> None:
    """Add the given rows of weights of the chosen observations to the lattice, which is (rows, nodes, nodes)."""
    for i in chosen:
        top, height, left, width = 0, 0, 0, 0
        for axis in range(2):
            x, blur, step = table[axis, i] - axes.origin[axis], axes.blur[axis], axes.step[axis]
            top, height = left, width
            left, width = _window(
                axes, axis, x, axes.deviations * blur if blur else 0.9999 * step, LANES if axis else 1
            )
            for k in range(0, width, LANES):
                offset = load(axes.nodes, axis * axes.nodes.shape[1] + left + k) - x
                if blur:
                    share = exp(offset * offset * (-0.5 / (blur * blur))) * (step / (math.sqrt(2 * math.pi) * blur))
                else:
                    offset = if_less(offset, 0.0, 0.0 - offset, offset)
                    share = if_less(offset, step, 1.0 - offset / step, 0.0) if step else if_less(0.0, offset, 0.0, 1.0)
                store(work, axis * WIDEST + k, share)
        for row in range(len(rows)):
            for k in range(0, width, LANES):
                across = load(work, WIDEST + k) * table[2 + rows[row], i]
                at = (row * lattice.shape[1] + top) * lattice.shape[2] + left + k
                for j in range(height):
                    store(lattice, at, load(lattice, at) + across * work[np.uint64(j)])
                    at += lattice.shape[2]


@inner
def _fill_factors(
    axes: Axes, axis: int, x: float, h: float, squared: bool, program: Program, factors: np.ndarray
) -> tuple[int, int]:
    """factors[axis, j] gets what stands for K(U) U**j at the nodes around x."""
    compact, blur = len(program.breaks) > 0, axes.blur[axis]
    variance = (0.5 * h * h if squared else h * h) - blur * blur
    radius = axes.deviations * math.sqrt(variance)
    if compact:
        right = program.breaks[len(program.breaks) - 1]
        radius = h * (right if right > -program.breaks[0] else -program.breaks[0])
    first, count = _window(axes, axis, x, radius, 2 * LANES if axis else 1)
    gain = 1 + blur * blur / variance
    noise = gain * blur * blur / (h * h)
    for k in range(0, count, LANES):
        offset = load(axes.nodes, axis * axes.nodes.shape[1] + first + k) - x
        if compact:
            u = offset / h
            value = piecewise(u, program)
            value = value * value if squared else value
        else:
            u, value = offset * (gain / h), exp(offset * offset * (-0.5 / variance)) * math.sqrt(gain)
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
                for k in range(0, width, 2 * LANES):
                    a = b = c = d = e = f = splat(0.0)
                    at = (layer * lattice.shape[1] + top) * stride + left + k
                    for j in range(np.uint64(height)):
                        near, far = load(lattice, at), load(lattice, at + LANES)
                        a, b, c = a + near * first[j], b + near * second[j], c + near * third[j]
                        d, e, f = d + far * first[j], e + far * second[j], f + far * third[j]
                        at += stride
                    store(work, k, a)
                    store(work, WIDEST + k, b)
                    store(work, 2 * WIDEST + k, c)
                    store(work, k + LANES, d)
                    store(work, WIDEST + k + LANES, e)
                    store(work, 2 * WIDEST + k + LANES, f)
            total, across = splat(0.0), (factors.shape[1] + wanted[term, 2]) * WIDEST
            for k in range(0, width, LANES):
                total += load(work, (wanted[term, 1] - base) * WIDEST + k) * load(factors, across + k)
            out[wanted[term, 3], q] = lane_sum(total)
