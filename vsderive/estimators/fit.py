"""`Fit`: a compiled definition on some data at some bandwidth. Every estimator is one, or is made of several."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from vsderive.estimators.affordable import Affordable
from vsderive.estimators.criteria import Criterion, held_out_loss, loss_of
from vsderive.estimators.data import HUGE_SAMPLE, Data
from vsderive.estimators.data.scales import slices
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.averages import Averages, response_values
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.estimators.solvers.protocol import Derivative, Estimate, Solver
from vsderive.estimators.solvers.quantile import Quantile
from vsderive.records import Compiled, CompiledEstimator, CompiledKernel, CompiledProgram, LocalModel, LocalQuantile
from vsderive.sums import Bandwidth

# Until it has freed one large block, glibc hands the arrays of each step of a solver back to the system. Fetching them
# again doubles the time of a fit.
np.empty(2_000_000)


def _local_solver(fit: "Fit") -> Solver:
    model = fit.compiled
    assert isinstance(model, LocalModel)
    if model.equations is None:
        return LeastSquares(fit.data, fit.kernel, model.degree, fit.cautious, model)
    return Newton(model, fit.data, fit.kernel, fit.cautious)


SOLVERS: dict[type, Callable[[Any], Solver]] = {
    LocalModel: _local_solver,
    LocalQuantile: lambda fit: Quantile(fit.compiled, fit.data, fit.kernel, fit.cautious),
    CompiledEstimator: lambda fit: Averages(fit.compiled, fit.data, fit.kernel, fit.cautious, fit.widths),
    CompiledProgram: lambda fit: Program(fit.compiled, fit.data, fit.kernel, fit.cautious, fit.widths),
}
"""The solver for each kind of compiled record."""


class Fit:
    """Points are in the data's coordinates. Until `at` gives it a bandwidth, a fit serves only a rule.

    Args:
        cautious: whether thin windows are guarded against, as they are under a rule. Otherwise it is the textbook's.
        widths: for a definition with several named bandwidths, each as a multiple of the fit's.
    """

    selection: Selection

    def __init__(
        self,
        compiled: Compiled,
        data: Data,
        kernel: CompiledKernel = GAUSSIAN,
        cautious: bool = True,
        widths: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        if isinstance(compiled, LocalModel) and compiled.response(glimpse := data.y[:1]) is not glimpse:
            data = data.with_response(response_values(compiled.response, data.y + data.centre))
            compiled = replace(compiled, response=np.asarray)
        self.compiled, self.data, self.kernel, self.cautious, self.widths = compiled, data, kernel, cautious, widths
        self.solver = SOLVERS[type(compiled)](self)

    def at(self, selection: Selection) -> Self:
        other = copy(self)
        for name in ("typical_bandwidth", "noise", "cv_error", "affordable"):
            vars(other).pop(name, None)
        other.selection = selection
        if selection.weakness and isinstance(self.solver, LeastSquares | Newton):
            other.solver = self.solver.for_weak_signal(selection.weakness)
        return other

    def changed(self, **changes: Any) -> "Fit":
        """With some of the constructor's arguments replaced, and no bandwidth yet."""
        names = ("compiled", "data", "kernel", "cautious", "widths")
        return Fit(**{name: getattr(self, name) for name in names} | changes)

    def estimate(self, points: np.ndarray, derivative: Derivative | None = None, errors: bool = False) -> Estimate:
        """The value at each point, and on request its standard error, which ignores the bias."""
        if len(points) <= HUGE_SAMPLE:
            return self.estimate_with(self.selection.for_sums(points), points, derivative, errors and self.noise)
        whole = Estimate(np.empty(len(points)), np.empty(len(points) if errors else 0), np.empty(len(points), np.int8))
        step = min(len(points) // 16 + 1, HUGE_SAMPLE)
        for block in slices(len(points), step):
            part = self.estimate(points[block], derivative, errors)
            whole.value[block], whole.error[block], whole.degree[block] = part.value, part.error, np.rint(part.degree)
        return whole

    def estimate_with(
        self, h: Bandwidth, points: np.ndarray, derivative: Derivative | None = None, noise: Any = None
    ) -> Estimate:
        """At any bandwidth. A cautious mean stays within what y can be: a polynomial may overshoot."""
        estimate = self.solver.estimate(points, h, derivative, noise or None)
        if self.cautious and not derivative and np.isfinite(self.limits[0]):
            np.clip(estimate.value, *self.limits, out=estimate.value)
        return estimate

    def bandwidths(self, points: np.ndarray) -> np.ndarray:
        """Those in use at each point, widening included."""
        h = self.selection.for_sums(points)
        return h * self.solver.growth(points, h)

    def criterion(self, most: int | None = None) -> Criterion:
        """The mean loss on held-out rows, of which it scores at most `most`, as a function of the bandwidth."""
        return held_out_loss(self, most)

    def explained(self, chosen: Selection) -> float:
        """The share of the variance of y that the fit predicts on held-out rows."""
        error, variance = chosen.loss, self.data.y_variance
        if not isinstance(self.solver, LeastSquares) or np.isnan(error):
            error = held_out_loss(self, loss=lambda value, y: (y - value) ** 2)(chosen.factor)
        return 1 - error / variance if variance else 1.0

    @property
    def degree(self) -> int:
        return self.solver.degree

    @property
    def is_local_model(self) -> bool:
        return isinstance(self.compiled, LocalModel)

    @property
    def models_noise(self) -> bool:
        """Whether standard errors rest on a model of the noise, and not on the scatter within each window."""
        return self.is_local_model or getattr(self.compiled, "conditional", False)

    @property
    def has_loss(self) -> bool:
        return loss_of(self.compiled) is not None

    @property
    def limits(self) -> tuple[float, float]:
        return self.data.limits if self.is_local_model else (-np.inf, np.inf)

    @cached_property
    def affordable(self) -> Affordable:
        return Affordable.of(self)

    @cached_property
    def typical_bandwidth(self) -> np.ndarray:
        return self.selection.factor if self.selection.profile is None else self.data.median(self.selection)

    @cached_property
    def noise(self) -> Noise:
        if self.selection.noise is not None:
            return self.selection.noise
        data, width = self.noisy_data, self.typical_bandwidth / gaussian_units(self.kernel)
        if data.y is None:
            return Noise(data, width)
        # Only a cross-validated bandwidth is known to follow the curve.
        follows = self.selection.rule == "cv" and self.has_loss
        return Noise(data, width, (width if follows else np.minimum(width, data.reference)) * 0.5 ** (1 / data.free))

    @cached_property
    def noisy_data(self) -> Data:
        """With the function of y whose noise the standard errors need."""
        compiled, data = self.compiled, self.data
        if isinstance(compiled, CompiledEstimator) and compiled.conditional:
            return data.with_response(compiled.responses[0](data.y + data.centre))
        return data

    @cached_property
    def cv_error(self) -> float:
        if len(self.data.X) < 2 or not self.has_loss:
            return np.nan
        return self.criterion()(self.selection.for_sums(), exact=self.selection.profile is None)
