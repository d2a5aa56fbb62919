"""A fitted regression: the smoother, the bandwidth that its rule chose, and what is computed only when asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.inputs import GAUSSIAN, HUGE_SAMPLE, call_bandwidth
from vsderive.estimators.regression import pilots
from vsderive.estimators.regression.cross_validation import affordable_criterion, cross_validate
from vsderive.estimators.regression.design import gaussian_units
from vsderive.estimators.regression.exact import FlatVariance, flatten
from vsderive.estimators.regression.local_rule import local_bandwidth
from vsderive.estimators.regression.noise import ROWS_TO_STABILIZE, Noise, fit_noise
from vsderive.estimators.regression.plug_in import plug_in
from vsderive.estimators.regression.selection import Selection
from vsderive.estimators.regression.smoother import Derivative, Estimate, Smoother
from vsderive.estimators.regression.stabilizing import Iteration, stabilize
from vsderive.sums import KernelSums

RULES = ("cv", "plugin", "var", "vs", "vs-exact")
STABILIZING = ("vs", "vs-exact")


@dataclass(frozen=True)
class Stabilization:
    """How flat a variance-stabilised fit's estimated variance is over the data, and what that costs."""

    variance: float
    """The median variance of the fit."""
    flatness: float
    """Its largest variance over its smallest: 1 is flat."""
    flatness_fixed: float
    """The same for the constant bandwidth that cross-validation chooses, at the same degree."""
    unreached: float
    """The share of the data at which the rule could not reach its target."""
    cv_error: float
    cv_error_fixed: float

    @property
    def price(self) -> float:
        """The leave-one-out error, over that of the constant bandwidth."""
        return self.cv_error / self.cv_error_fixed if self.cv_error_fixed else 1.0


@dataclass(frozen=True)
class _UsersFunction:
    function: Callable[[np.ndarray], Any]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return call_bandwidth(self.function, points)


class Model:
    """`bandwidth` is a checked array, a function, or one of RULES. `eta` is None for η*."""

    def __init__(self, smoother: Smoother, bandwidth: Any, eta: np.ndarray | None) -> None:
        self.smoother, self.design = smoother, smoother.design
        self.rule = bandwidth if isinstance(bandwidth, str) else None
        self.stabilized: Iteration | FlatVariance | None = None
        if self.rule and len(self.design.X) < 2:
            raise InputError(f"the rule {self.rule!r} cannot choose a bandwidth from 1 sample; give a number")
        self.selection = self._select(bandwidth, eta)

    def _select(self, bandwidth: Any, eta: np.ndarray | None) -> Selection:
        if callable(bandwidth):
            return Selection(np.ones(self.design.dim), _UsersFunction(bandwidth))
        if self.rule is None:
            return Selection(bandwidth)
        if self.rule == "cv":
            return self.fixed
        if self.rule == "plugin":
            return plug_in(self.smoother)
        if self.rule == "var":
            return local_bandwidth(self.smoother, self.fixed.factor, self.noise)
        if self.rule == "vs":
            self.stabilized = stabilize(self.smoother, eta, self.fixed if self.smoother.cautious else None)
        else:
            common = None if eta is None else cross_validate(self.smoother, ratios=self.design.scales.spread)
            self.stabilized = flatten(self.smoother, self.noise, (common or self.fixed).factor)
        return self.stabilized.selection

    def estimate(self, points: np.ndarray, derivative: Derivative | None = None, errors: bool = False) -> Estimate:
        noise = self.noise_sums if errors else None
        if len(points) <= HUGE_SAMPLE:
            return self.smoother.estimate(points, self.selection.for_sums(points), derivative, noise)
        whole = Estimate(np.empty(len(points)), np.empty(len(points) if errors else 0), np.empty(len(points), np.int8))
        step = min(len(points) // 16 + 1, HUGE_SAMPLE)
        for block in (slice(start, start + step) for start in range(0, len(points), step)):
            part = self.estimate(points[block], derivative, errors)
            whole.value[block], whole.error[block], whole.degree[block] = part.value, part.error, np.rint(part.degree)
        return whole

    def unreached(self, points: np.ndarray) -> np.ndarray:
        """Marks the points at which a stabilising rule misses its target."""
        if isinstance(self.stabilized, FlatVariance):
            return self.stabilized.misses(self.estimate(points, errors=True).error ** 2)
        assert self.stabilized is not None
        return self.stabilized.unreached(self.smoother, points)

    def bandwidths(self, points: np.ndarray) -> np.ndarray:
        """The bandwidths in use along the fit's own axes, widening included."""
        h = self.selection.for_sums(points)
        return h * self.smoother.growth(points, h)

    @cached_property
    def cautious(self) -> Smoother:
        smoother = self.smoother
        return smoother if smoother.cautious else Smoother(self.design, smoother.kernel, smoother.degree)

    @cached_property
    def fixed(self) -> Selection:
        return cross_validate(self.cautious)

    @cached_property
    def typical_bandwidth(self) -> np.ndarray:
        return self.selection.factor if self.selection.profile is None else self.design.median(self.selection)

    @cached_property
    def linear_bandwidth(self) -> np.ndarray:
        """The Gaussian bandwidth of the cross-validated local linear fit."""
        if self.smoother.degree == 1:
            return self.fixed.factor / gaussian_units(self.smoother.kernel)
        return cross_validate(Smoother(self.design, GAUSSIAN, 1)).factor

    @cached_property
    def noise(self) -> Noise:
        """Bias would inflate the residuals, so they come from a fit that follows the data closely."""
        if self.rule in STABILIZING:
            return fit_noise(self.design, self.linear_bandwidth, ROWS_TO_STABILIZE)
        units = gaussian_units(self.smoother.kernel)
        if self.rule in ("cv", "var"):
            h = self.fixed.factor / units
        else:
            h = np.minimum(self.typical_bandwidth / units, pilots.reference_bandwidth(self.design))
        return fit_noise(self.design, np.maximum(h * 0.5 ** (1 / self.design.free), self.design.scales.finest))

    @cached_property
    def noise_sums(self) -> KernelSums:
        """The sums whose channels are y and σ̂²(Xᵢ)."""
        return self.design.sums([self.design.y, self.noise(self.design.X)], self.smoother.kernel)

    @cached_property
    def cv_error(self) -> float:
        if len(self.design.X) < 2:
            return np.nan
        return affordable_criterion(self.smoother)(self.selection.for_sums(), exact=self.selection.profile is None)

    @cached_property
    def stabilization(self) -> Stabilization:
        design = self.design
        rows = design.scored_rows(2000)
        points, weights = design.X[rows], design.weights_of(rows)
        if design.dim == 1:
            x = design.X[:, 0] if design.scored is None else design.X[design.scored, 0]
            ends = np.array([[x.min()], [x.max()]])
            points, weights = np.vstack([points, ends]), np.r_[weights, 0, 0]
        variance = self.estimate(points, errors=True).error ** 2
        variance_fixed = self.cautious.estimate(points, self.fixed.factor, noise=self.noise_sums).error ** 2
        return Stabilization(
            float(np.median(variance)),
            float(variance.max() / variance.min()),
            float(variance_fixed.max() / variance_fixed.min()),
            float(np.average(self.unreached(points), weights=weights)),
            self.cv_error,
            affordable_criterion(self.cautious)(self.fixed.factor),
        )
