"""The rule "adaptive": a bandwidth that grows along a long tail."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.data.tails import Warp, find_warp
from vsderive.estimators.fit import Fit
from vsderive.estimators.rules.tuner import Tuner
from vsderive.estimators.selection import Rule, Selection

_POWERS = (0.5, 1.0)
_OFF_TARGET, _FLOOR, _ENOUGH_ROWS = 0.25, 0.8, 60
_HELD_UP = "No bandwidth flattens the variance along so long a tail, so the narrowest windows were widened."


@dataclass(frozen=True)
class _Stretch:
    warp: Warp
    power: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.warp.stretch(points) ** self.power


@dataclass(frozen=True)
class Adaptive:
    """At the power 1, the window is constant on the scale that makes each column normal. The criterion picks it."""

    warp: Warp | None = None

    def choose(self, fit: Fit) -> Selection:
        tuner, warp = Tuner(fit), self.warp or find_warp(fit.data)
        if not warp.bends(fit.data.core):
            return tuner.fixed
        best = min((tuner.best(_Stretch(warp, power)) for power in _POWERS), key=lambda each: each.loss)
        return replace(best, fixed=tuner.fixed.factor)


@dataclass(frozen=True)
class KeptSmooth:
    """A stabilising rule. It can serve a long tail only by shrinking every other window to a few rows, to no gain."""

    rule: Rule

    def choose(self, fit: Fit) -> Selection:
        chosen, data = self.rule.choose(fit), fit.data
        if not (fit.cautious and data.long_tailed.any() and (warp := find_warp(data)).bends(data.core)):
            return chosen
        assert chosen.stabilized is not None
        rows = data.scored_rows(200)
        missed = chosen.stabilized.unreached(fit.at(chosen), data.X[rows])
        if np.average(missed, weights=data.weights_of(rows)) < _OFF_TARGET:
            return chosen
        floor = Adaptive(warp).choose(fit)
        # A window that holds enough rows is smooth already, and to widen it further would only cost flatness.
        enough = data.holding(_ENOUGH_ROWS, fit.kernel) / data.median(floor)
        floor = replace(floor, factor=min(_FLOOR, enough[data.axes.varying].max()) * floor.factor)
        if (chosen(data.X[rows]) >= floor(data.X[rows])).all():
            return chosen
        return replace(chosen, floor=floor, notes=(*chosen.notes, _HELD_UP))
