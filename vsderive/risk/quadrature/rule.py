"""One Gauss rule on each of many boxes, with every line of nodes cut where a switch vanishes.

Cutting the outer axes where a switch meets the faces of the box follows Saye (2015), "High-order quadrature
methods for implicitly defined surfaces and volumes in hyperrectangles".
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial import Polynomial, legendre

from vsderive.evaluation.arrays import EPSILON
from vsderive.risk.quadrature.features import Switches
from vsderive.risk.quadrature.program import Program
from vsderive.risk.quadrature.roots import bracketed_roots

NODES = {1: 24, 2: 24, 3: 16, 4: 13}
_SCAN = np.linspace(0, 1, 8)


@dataclass(frozen=True)
class _Rule:
    nodes: np.ndarray  # (4, n) on (0, 1): plain, or crowded towards the start, the end or both
    slopes: np.ndarray  # (4, n): the derivatives of those four maps
    weights: np.ndarray
    tail: np.ndarray  # (n, 4): values -> the last coefficients in orthonormal Legendre polynomials


@cache
def _rule(dim: int) -> _Rule:
    count = NODES[dim]
    t, weights = legendre.leggauss(count)
    degrees = np.arange(count - (4 if dim < 3 else 2), count)
    tail = legendre.legvander(t, count - 1)[:, degrees] * np.sqrt(2 * degrees + 1) * weights[:, None] / 2
    # Crowding turns a root singularity at an end into a high power, which Gauss rules integrate well.
    s = Polynomial([0, 1])
    one, both = (s**3, s**3 * (10 - 15 * s + 6 * s**2)) if dim < 3 else (s**2, s**2 * (3 - 2 * s))
    maps = [s, one, 1 - one(1 - s), both]
    t = (t + 1) / 2
    return _Rule(np.array([m(t) for m in maps]), np.array([m.deriv()(t) for m in maps]), weights / 2, tail)


class NotFinite(Exception):
    """The integrand numbered `component` is `value` at the working coordinates `u`."""

    def __init__(self, component: int, value: float, u: np.ndarray) -> None:
        self.component, self.value, self.u = component, value, u


@dataclass(frozen=True)
class Plan:
    """Boxes with corners (p, m), their order of axes (m, p), and which switches (s, m) may vanish in them."""

    low: np.ndarray
    high: np.ndarray
    order: np.ndarray
    present: np.ndarray


def apply_rule(integrand: Program, switches: Switches, plan: Plan) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Each box's integrals (k, m), their sizes without cancellation, their errors by axis (p, k, m), and the cost.

    An error is that of interpolating the integrand, which is far above that of the Gauss rule where the integrand
    is smooth, and still above it at a kink or an integrable pole.
    """
    dim, count = plan.low.shape
    rule = _rule(dim)
    jumps = plan.present[switches.jumps].any()
    points, owner, levels = plan.low, np.arange(count), []
    for level in range(dim):
        line, start, end, crowding = _pieces(switches, plan, points, owner, level)
        length = (end - start)[:, None]
        # A node within rounding error of an end, where there may be a pole, is moved in and counted as all error.
        first = start[:, None] + np.minimum(16 * EPSILON * abs(start)[:, None], length / 2)
        last = end[:, None] - np.minimum(16 * EPSILON * abs(end)[:, None], length / 2)
        exact = start[:, None] + length * rule.nodes[crowding]
        nodes = np.minimum(np.maximum(exact, first), last)
        # The place of a jump is known only to rounding error.
        slips = 4 * EPSILON * abs(np.stack([start, end], axis=1)) * (crowding > 0)[:, None] if jumps else None
        firsts = np.flatnonzero(np.diff(line, prepend=-1))
        levels.append((firsts, length * rule.slopes[crowding], nodes != exact, slips))
        owner, points = owner[line], np.repeat(points[:, line, None], len(rule.weights), axis=2)
        points[plan.order[owner, level], np.arange(len(line))] = nodes
        points = points.reshape(dim, -1)
        owner = np.repeat(owner, len(rule.weights)) if level < dim - 1 else owner
    values = integrand(points)
    if not np.isfinite(values).all():
        component, where = np.argwhere(~np.isfinite(values))[0]
        raise NotFinite(component, values[component, where], points[:, where])

    sums = values[None]  # rows: the integral, its size, and the error of each level from the innermost
    for firsts, scale, moved, slips in reversed(levels):
        heights = sums.reshape(*sums.shape[:2], *scale.shape)
        terms = heights * scale
        totals = terms @ rule.weights
        if len(sums) == 1:
            totals = np.concatenate([totals, np.abs(totals)])
        error = 2 * np.abs(terms[0] @ rule.tail).sum(axis=-1)
        if moved.any():
            error += 10 * np.abs(terms[0] * moved) @ rule.weights
        if slips is not None:
            error += (np.abs(heights[0][..., [0, -1]]) * slips).sum(axis=-1)
        sums = np.add.reduceat(np.concatenate([totals, error[None]]), firsts, axis=-1)
    by_axis = np.take_along_axis(sums[:1:-1], np.argsort(plan.order).T[:, None, :], axis=0)
    return sums[0], sums[1], by_axis, points.shape[1]


def _pieces(
    switches: Switches, plan: Plan, points: np.ndarray, owner: np.ndarray, level: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Cut the line through each point. Gives each piece's line, start, end, and row of `_Rule.nodes`."""
    axis, lines = plan.order[owner, level], np.arange(len(owner))
    start, end = plan.low[axis, owner], plan.high[axis, owner]
    if not plan.present.any():
        return lines, start, end, np.zeros(len(lines), int)
    cut_lines, cuts = _zeros(switches, plan, points, owner, level)
    # Two surfaces that cross leave a kink in an outer integrand, which could hide between a face and the last node.
    dim = len(points)
    curved = (switches.depends.sum(axis=1) > 1) & (switches.jumps | (dim == 2))
    guarded = (level < dim - 1) & (plan.present[curved].sum(axis=0) > 1)[owner]
    line = np.concatenate([lines, cut_lines, lines])
    place = np.concatenate([start, cuts, end])
    singular = np.concatenate([guarded, np.ones(len(cuts), bool), guarded])
    order = np.lexsort((place, line))
    line, place, singular = line[order], place[order], singular[order]
    least = 1e-14 * (end - start) * (not switches.jumps.any())  # between two jumps, any sliver may count
    distinct = np.diff(line, prepend=-1).astype(bool) | (np.diff(place, prepend=0) > least[line])
    singular = np.logical_or.reduceat(singular, np.flatnonzero(distinct))
    line, place = line[distinct], place[distinct]
    inside = line[1:] == line[:-1]
    return line[1:][inside], place[:-1][inside], place[1:][inside], (singular[:-1] + 2 * singular[1:])[inside]


def _zeros(
    switches: Switches, plan: Plan, points: np.ndarray, owner: np.ndarray, level: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lines on which a switch vanishes, with the inner axes at any corner of the box, and the places."""
    dim = len(points)
    inner = plan.order[:, level + 1 :]
    # A switch that varies with two inner axes is smoothed enough by their integrals.
    sought = plan.present & switches.depends[:, plan.order[:, level]] & (switches.depends[:, inner].sum(axis=2) <= 1)
    lines = np.flatnonzero(sought.any(axis=0)[owner])
    corners = np.array(list(product([False, True], repeat=dim - level - 1)), bool)
    corner, lines = np.tile(corners, (len(lines), 1)), np.repeat(lines, len(corners))
    box, each = owner[lines], np.arange(len(lines))
    base = points[:, lines]
    for upper, axes in zip(corner.T, inner[box].T, strict=True):
        base[axes, each] = np.where(upper, plan.high[axes, box], plan.low[axes, box])
    axis = plan.order[box, level]
    marks = plan.low[axis, box, None] * (1 - _SCAN) + plan.high[axis, box, None] * _SCAN
    grid = np.repeat(base[:, :, None], len(_SCAN), axis=2)
    grid[axis, each] = marks
    values = switches.program(grid.reshape(dim, -1)).reshape(len(sought), *marks.shape)
    signs = np.sign(values)
    changes = (signs[..., 1:] * signs[..., :-1] <= 0) & (signs[..., 1:] != signs[..., :-1])
    switch, row, step = np.nonzero(changes & sought[:, box, None])

    def along(place: np.ndarray, which: np.ndarray) -> np.ndarray:
        moved, index = base[:, row[which]], np.arange(len(which))
        moved[axis[row[which]], index] = place
        return switches.program(moved)[switch[which], index]

    ends = marks[row, step], marks[row, step + 1], values[switch, row, step], values[switch, row, step + 1]
    return lines[row], bracketed_roots(along, *ends)
