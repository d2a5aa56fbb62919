"""The rule "cv": the constant bandwidth with the least loss on held-out rows."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import quantiles
from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.rules.multiples import best_multiple, search_range
from vsderive.estimators.rules.pilots import design_density
from vsderive.estimators.rules.search import minimize_bandwidth
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.records import CompiledEstimator

_WORTHWHILE = 0.7  # the share of its error that the typical row must be left with
_NARROWED = "A few noisy rows decide the squared error, so the bandwidth was narrowed where the noise is low."


class CrossValidation:
    def choose(self, fit: Fit) -> Selection:
        if fit.has_loss:
            fixed = best_multiple(fit, parsimonious=True)
            if not fit.is_local_model:
                return fixed
            # The search has fitted the noise a little, so a share as small as chance gives counts for nothing.
            explained = fit.explained(fixed) - (fit.data.free + 1) / fit.data.observations
            fixed = replace(fixed, weakness=(1 - explained) / max(explained, 1e-6))
            return _narrowed(fit, fixed) if _neglects_quiet_rows(fit, fixed) else fixed
        compiled = fit.compiled
        if isinstance(compiled, CompiledEstimator) and compiled.asymptotics and len(compiled.averages) == 1:
            (average,) = compiled.averages
            if compiled.asymptotics.target == "density" and not (average.power or average.factor):
                return Selection(design_density(fit.data, fit.kernel).h / average.scale)
        raise InputError(
            "'cv' needs an estimate that held-out rows can score, such as a conditional mean, and this is none; "
            "use 'plugin', 'var', 'vs' or 'vs-exact', which work from its derived bias and variance"
        )


def _neglects_quiet_rows(fit: Fit, fixed: Selection) -> bool:
    """Whether a narrower window would predict the typical row far better, as when the noise grows with the mean."""
    data = fit.data
    if not isinstance(fit.solver, LeastSquares) or data.two_values is not None or data.dependence or len(data.X) < 30:
        return False
    rows = data.scored_rows(120)

    def typical_miss(h: np.ndarray) -> float:
        misses = np.abs(fit.solver.left_out(rows, h) - data.centre - data.y[rows])
        return float(quantiles(misses, 0.5, None if data.weights is None else data.weights[rows]))

    # With even, normal errors the median is two thirds of the root mean square.
    if (miss := typical_miss(fixed.factor)) > 0.45 * np.sqrt(fixed.loss):
        return False
    narrow = np.minimum(fixed.factor / 3, gaussian_units(fit.kernel) * data.reference)
    return typical_miss(np.maximum(narrow, search_range(fit)[0])) < _WORTHWHILE * miss


@dataclass(frozen=True)
class _ByNoise:
    """A power of σ², over its largest value."""

    noise: Noise
    largest: float
    power: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (self.noise(points)[:, None] / self.largest) ** self.power


def _narrowed(fit: Fit, fixed: Selection) -> Selection:
    """`fixed` at the noisiest rows, and narrower elsewhere, as the errors in units of each row's noise ask."""
    data, units = fit.data, gaussian_units(fit.kernel)
    noise, rows = Noise(data, np.minimum(fixed.factor / units, data.reference) / 2), data.scored_rows(1000)
    variances, least = noise(data.X[rows]), search_range(fit)[0]
    widest, weights = np.minimum(fixed.factor, units * data.extent), data.weights_of(rows) / [variances**0, variances]

    def member(power: float) -> Selection:
        profile = _ByNoise(noise, float(variances.max()), power)
        return replace(fixed, factor=widest, profile=profile, least=least, most=fixed.factor, noise=noise)

    def errors(selection: Selection) -> np.ndarray:
        estimates = fit.solver.left_out(rows, selection.for_sums(data.X[rows])).clip(*fit.limits)
        return weights @ (estimates - data.centre - data.y[rows]) ** 2

    power = minimize_bandwidth(lambda power: errors(member(power))[1], 0.02, 0.5, tolerance=0.02).h[0]
    plain, scaled = errors(member(power)) / errors(fixed)
    if not (scaled < _WORTHWHILE and plain < 1 / _WORTHWHILE):
        return fixed
    return replace(member(power), notes=(_NARROWED,), fixed=fixed.factor)
