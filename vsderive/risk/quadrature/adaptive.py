"""Adaptive cubature: split the boxes with the largest errors."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
import sympy as sp

from vsderive.evaluation.arrays import EPSILON
from vsderive.risk.quadrature.features import Peaks, Switches
from vsderive.risk.quadrature.program import Names, Program, product
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.rule import NODES, Plan, apply_rule

TOLERANCE = {1: 1e-11, 2: 1e-8, 3: 1e-7, 4: 1e-7}
# Evaluations after which a looser bound is accepted. One above _ROUGH earns _PATIENCE times as many.
_BUDGET = {1: 300_000, 2: 3_000_000, 3: 5_000_000, 4: 6_000_000}
_ROUGH, _PATIENCE = 1e-3, 6
# Off centre, because the zeros of symmetric scenarios lie at the centre, and a root just outside a box is costly.
_CUTS = {1: (0, 0.233, 0.479, 0.761, 1), 2: (0, 0.317, 0.671, 1), 3: (0, 0.479, 1), 4: (0, 0.479, 1)}
_BATCH = 100_000  # nodes at a time, before lines are cut


@dataclass(frozen=True)
class Boxes:
    """The last axis of every field runs over the boxes."""

    low: np.ndarray
    high: np.ndarray
    value: np.ndarray
    size: np.ndarray
    error: np.ndarray
    axis: np.ndarray  # along which to split; -1 if splitting cannot help
    cost: np.ndarray

    def replaced(self, gone: np.ndarray, new: "Boxes") -> "Boxes":
        parts = [(getattr(self, field.name), getattr(new, field.name)) for field in fields(self)]
        return Boxes(*(np.concatenate([np.delete(old, gone, axis=-1), more], axis=-1) for old, more in parts))


def split(low: np.ndarray, high: np.ndarray, axis: np.ndarray, cuts: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The boxes that come of cutting each box along its axis, at the given shares of its width."""
    each, shares = np.arange(len(axis)), np.array(cuts)
    marks = low[axis, each, None] * (1 - shares) + high[axis, each, None] * shares
    low, high = (np.repeat(corner[:, :, None], len(cuts) - 1, axis=2) for corner in (low, high))
    low[axis, each], high[axis, each] = marks[:, :-1], marks[:, 1:]
    return low.reshape(len(low), -1), high.reshape(len(low), -1)


class Job:
    """The integrands, compiled, with what is known of their peaks and switches."""

    def __init__(self, integrands: list[sp.Expr], region: Region, peaks: Peaks, names: Names) -> None:
        self.region, self.peaks, self.count = region, peaks, len(integrands)
        self.integrand = Program([product(integrand, region.jacobian) for integrand in integrands], region, names)
        self.switches = Switches(integrands, region, names)

    def refine(self, tolerance: float) -> Boxes:
        dim = self.region.dim
        boxes = self._measure(self.region.low[:, None], self.region.high[:, None])
        spent = boxes.cost.sum()
        while True:
            with np.errstate(over="ignore"):
                # Until the bulk is found, the errors themselves must rank the boxes.
                unknown = np.where(boxes.error < 1e290, boxes.error, 0).max(axis=1, keepdims=True)
                scale = np.maximum(boxes.size.sum(axis=1, keepdims=True), np.maximum(1e-6 * unknown, 1e-300))
                share = (boxes.error / scale).max(axis=0)
            share = np.where(boxes.axis < 0, 0, np.minimum(share, 1e9))
            budget = _BUDGET[dim] * (_PATIENCE if share.sum() > _ROUGH else 1)
            if share.sum() <= tolerance or spent > budget:
                return boxes
            worst = np.argsort(-share, kind="stable")
            needed = np.cumsum(share[worst][::-1])[::-1] > tolerance / 2
            # Short rounds give a pole the depth that shows whether it is integrable.
            affordable = np.cumsum(boxes.cost[worst]) - boxes.cost[worst] < budget / 50
            chosen = worst[needed & affordable & (share[worst] > share.max() * (1e-6 if dim < 3 else 1e-2))]
            new = self._measure(*split(boxes.low[:, chosen], boxes.high[:, chosen], boxes.axis[chosen], _CUTS[dim]))
            boxes, spent = boxes.replaced(chosen, new), spent + new.cost.sum()

    def _measure(self, low: np.ndarray, high: np.ndarray, wary: bool = True) -> Boxes:
        """Apply the rule where nothing can hide from it. Elsewhere interval arithmetic gives the bound."""
        (dim, count), width = low.shape, high - low
        blur = 16 * EPSILON * np.maximum(abs(low), abs(high)) / width  # of the nodes' places, against the width
        divisible = (blur < 0.02) & (width > 1e-40 * self.region.unit[:, None])
        order, present, turning = self.switches.survey(low, high)
        blind, mild, axis = self._hiding_places(low, high, turning)
        blind &= wary & divisible[axis, np.arange(count)]

        value, size, error = np.zeros((3, self.count, count))
        cost = np.full(count, 30.0 * dim**2)
        if blind.any():
            lower, upper = self.integrand.enclose(low[:, blind], high[:, blind])
            with np.errstate(over="ignore"):
                error[:, blind] = np.maximum(abs(lower), abs(upper)) * width[:, blind].prod(axis=0)
            # Far out on an infinite axis no enclosure may be finite, and splitting for a mere kink would never end.
            blind &= ~(mild & np.isinf(error).any(axis=0) & self.region.stretched.any())
        seen, batch = np.flatnonzero(~blind), _BATCH // NODES[dim] ** dim
        for part in (seen[start : start + batch] for start in range(0, len(seen), batch)):
            plan = Plan(low[:, part], high[:, part], order[part], present[:, part])
            value[:, part], size[:, part], errors, points = apply_rule(self.integrand, self.switches, plan)
            error[:, part], cost[part] = errors.sum(axis=0), points / len(part)
            removable = errors * (divisible[:, None, part] & (errors > blur[:, None, part] * size[:, part]))
            gain = (removable / np.maximum(size[:, part], 1e-300)).max(axis=1)
            # Next to an unresolved pole, what another axis gains is noise.
            stuck = (removable.sum(axis=0) <= 0.01 * error[:, part]).all(axis=0)
            axis[part] = np.where(stuck, -1, gain.argmax(axis=0))
        return Boxes(low, high, value, size, error, axis, cost)

    def _hiding_places(self, low: np.ndarray, high: np.ndarray, turning: np.ndarray) -> tuple[np.ndarray, ...]:
        """The boxes that could hide something from the nodes, those with only kinks to hide, and the axis to split."""
        dim, relative = len(low), (high - low) / self.region.unit[:, None]
        # Where the integrand is continuous, a pair of zeros too close to be seen costs little.
        turning = turning & (self.switches.jumps[:, None] | ((relative.max(axis=0) > 0.02) & (dim < 3)))
        steep = self.peaks.span(low, high) > NODES[dim] / 3
        axis = np.zeros(len(steep), int)
        if turning.any():
            axis = np.argmax(relative * (self.switches.depends.T @ turning), axis=0)
        if steep.any() and dim > 1:
            axis[steep] = self.peaks.steepest_axis(low[:, steep], high[:, steep])
        return steep | turning.any(axis=0), ~steep & ~turning[self.switches.jumps].any(axis=0), axis

    def is_plain_near(self, upper: bool) -> bool:
        """Whether no peak or jump lies on the approach to an end, in one dimension."""
        start, end = self.region.approaches(0, upper)
        inside = np.sort([start, end + 1e-6 * (start - end)], axis=0)
        jumps = self.switches.survey(*inside)[1][self.switches.jumps]
        return bool(self.peaks.span(*np.sort([start, end], axis=0)) < 1) and not jumps.any()

    def tails(self, boxes: Boxes) -> dict[tuple[int, bool], np.ndarray]:
        """The size of the integrals over the last stretch of each infinite end."""
        tails = {}
        for axis, upper in self.region.ends(unbounded=True):
            touching = boxes.high[axis] == self.region.high[axis] if upper else boxes.low[axis] == self.region.low[axis]
            touching &= (boxes.size > 1e-30 * boxes.size.sum(axis=1, keepdims=True)).any(axis=0)
            if touching.any():
                low, high = boxes.low[:, touching], boxes.high[:, touching]
                if upper:
                    low[axis] = high[axis] - self.region.last_stretch
                else:
                    high[axis] = low[axis] + self.region.last_stretch
                tails[axis, upper] = self._measure(low, high, wary=False).size.sum(axis=1)
        return tails

    def audit(self, boxes: Boxes) -> tuple[np.ndarray, list[tuple[int, bool]]]:
        """The effect of rounding on each box's integrals, and the faces at which an integrand may be unbounded.

        One run of interval arithmetic gives both: at three points of each box, and on the approaches to the faces.
        """
        width, (faces, slabs) = boxes.high - boxes.low, _slabs(self.region)
        shares = (0.13 + np.outer(np.arange(1, self.region.dim + 1) ** 0.5, [0.19, 0.41, 0.67])) % 1
        points = (boxes.low[:, :, None] + width[:, :, None] * shares[:, None]).reshape(len(width), -1)
        bounds = np.array(self.integrand.enclose(*np.concatenate([[points, points], *slabs], axis=2)))
        lower, upper = bounds[:, :, : points.shape[1]].reshape(2, self.count, -1, 3)
        unbounded = np.isinf(bounds[:, :, points.shape[1] :]).any(axis=(0, 1)).reshape(len(faces) or 1, -1).any(axis=1)
        with np.errstate(all="ignore"):
            spread = np.where(np.isfinite(upper - lower), upper - lower, 0) * width.prod(axis=0)[:, None]
        # Where cancellation leaves no digit, the box's own size says nothing of what was lost.
        spread = np.where((lower <= 0) & (upper >= 0), spread, np.minimum(spread, 4 * boxes.size[:, :, None]))
        return spread.max(axis=2), [faces[k] for k in np.flatnonzero(unbounded)]


@lru_cache(maxsize=16)
def _slabs(region: Region) -> tuple[list[tuple[int, bool]], list[np.ndarray]]:
    """The finite faces, and the lower and upper corners of the approaches to each."""
    faces = region.ends(unbounded=False)
    return faces, [np.sort(region.approaches(*face), axis=0) for face in faces]
