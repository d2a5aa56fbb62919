"""The sums at given points, with an observation left out as asked."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.fast.methods import Methods
from vsderive.sums.fast.plan import Plan, plan_for
from vsderive.sums.terms import Bandwidth, Sums, Term, bandwidths_at, frozen, rows_of

_LEAST_REMAINDER = 1 / 32
"""A sum from which subtracting an observation leaves less than this share is taken again without it."""


@dataclass(frozen=True)
class Probes:
    """Points at which to take sums, and the observation that stands at each, if any.

    An interpolation node has an imagined observation, with no row. The points are then repeated for each of several
    such observations, and `doubt` marks those at which leaving it out cancels.
    """

    points: np.ndarray
    own: np.ndarray
    rows: np.ndarray | None = None
    removed: np.ndarray | float | None = None
    repeats: int = 1
    doubt: np.ndarray | None = None
    places: np.ndarray | None = None
    """Each point's index in `doubt`."""

    def subset(self, index: np.ndarray) -> Probes:
        def pick(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[index]

        removed = self.removed[index] if isinstance(self.removed, np.ndarray) else self.removed
        points = frozen(self.points[index])
        return Probes(points, self.own[:, index], pick(self.rows), removed, 1, self.doubt, pick(self.places))


@dataclass(frozen=True)
class Evaluator:
    """A sample and a kernel, and how much weight leaving an observation out removes."""

    methods: Methods
    shape: Shape
    removed: np.ndarray | float
    searching: bool = False

    def at_points(self, points: np.ndarray) -> Probes:
        return Probes(frozen(points), np.empty((0, len(points))))

    def at_rows(self, rows: np.ndarray, leave_out: bool) -> Probes:
        sample = self.methods.sample
        removed = self.removed[rows] if isinstance(self.removed, np.ndarray) else self.removed
        points = frozen(sample.design.X.take(rows, axis=0))
        return Probes(points, sample.channels.take(rows, axis=1), rows, removed if leave_out else None)

    def at_nodes(self, x: np.ndarray, prototypes: np.ndarray, removed: float | None) -> Probes:
        """Every node for the first column of `prototypes`, which is (channels, k); then for the second, and so on."""
        count = prototypes.shape[1]
        points, places = frozen(np.concatenate([x] * count)[:, None]), np.concatenate([np.arange(len(x))] * count)
        return Probes(points, prototypes.repeat(len(x), axis=1), None, removed, count, np.zeros(len(x), bool), places)

    def sums(self, probes: Probes, h: Bandwidth, terms: tuple[Term, ...]) -> Sums:
        points = probes.points[: len(probes.points) // probes.repeats]
        plan, widths = plan_for(self.shape, terms, points.shape[1], self.searching), frozen(bandwidths_at(h, points))
        if max(basic.row for basic in plan.basics) > len(self.methods.sample.channels):
            raise IndexError("a term names a channel that the sample does not have")
        if len(points) and terms:
            out, widths = self._basics(probes, points, widths, plan)
        else:
            out = np.zeros((len(plan.basics) + 1, len(points)))

        def again(index: np.ndarray, h: Bandwidth) -> Sums:
            return self.sums(probes.subset(index), h, terms)

        widths = widths if len(widths) == len(probes.points) else widths.repeat(len(probes.points), axis=0)
        return Sums(plan.combine(out) if terms else out[:0], out[-1], probes.points, widths, terms, probes.own, again)

    def _basics(self, probes: Probes, points: np.ndarray, h: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        """The basic terms and log scale, and the bandwidths, for every repeat of the points."""
        method = self.methods.choose(points, h, plan)
        skipping = method is None and probes.rows is not None and probes.removed is not None
        out = self._skipping(probes, h, plan) if skipping else self.methods.sums(method, points, h, plan)
        if probes.repeats > 1:
            out = np.concatenate([out] * probes.repeats, axis=1)
            h = h if len(h) == 1 else np.concatenate([h] * probes.repeats)
        if probes.removed is not None and not skipping:
            self._leave_out(probes, probes.removed, h, plan, out)
        return out, h

    def _leave_out(
        self, probes: Probes, removed: np.ndarray | float, h: np.ndarray, plan: Plan, out: np.ndarray
    ) -> None:
        inverse = np.exp(np.minimum(-out[-1], 50.0))
        cancelled, owned = np.zeros(len(inverse), dtype=bool), []
        for index, basic, value in plan.central:
            own = (inverse * inverse if basic.squared else inverse) * (removed * value)
            if basic.row:
                own = own * probes.own[basic.row - 1]
            if not basic.row or (probes.rows is not None and self.methods.sample.nonnegative[basic.row]):
                cancelled |= np.abs(own) > (1 - _LEAST_REMAINDER) * np.abs(out[index])
            owned.append((index, own))
        redo = cancelled.nonzero()[0]
        for index, own in owned:
            own[redo] = 0.0
            out[index] -= own
        if probes.doubt is not None and probes.places is not None:
            probes.doubt[probes.places[redo]] = True
        elif len(redo):
            out[:, redo] = self._skipping(probes.subset(redo), rows_of(h, redo), plan)

    def _skipping(self, probes: Probes, h: np.ndarray, plan: Plan) -> np.ndarray:
        sample = self.methods.sample
        assert probes.rows is not None and probes.removed is not None
        weights = sample.design.weights[probes.rows] if sample.design.weights.size else np.ones(len(probes.points))
        shares = np.divide(weights - probes.removed, weights, out=np.zeros(len(weights)), where=weights > 0)
        return self.methods.tree.sums(probes.points, h, plan, sample.places(probes.rows), shares)
