"""The rule "vs": h₀ V(x)^η, where V is the factor of the derived variance that varies with x.

For least squares V is σ²/f, and σ² comes from the iteration of Nishida and Kanazawa, section 3.1.3.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.rules.multiples import best_multiple, smooth_floor
from vsderive.estimators.rules.pilots import ANCHORS, DesignDensity, MeanSquares, Pilots, design_density
from vsderive.estimators.rules.tuner import Tuner
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.least_squares import THIN_PENALTY, LeastSquares
from vsderive.generated import estimators, pointwise
from vsderive.numerical import optimal_ratios

MOST_ROUNDS = 30
_FREE_ROUNDS = 3
_UNDAMPED_ROUNDS = 7
_LARGE_SAMPLE = 20_000
_VARIANCE_POINTS, _DENSITY_POINTS = 50, 200
_VARIANCE_FLOOR, _ROUNDING = 1e-3, 1e-14
_H0_TOLERANCE, _VARIANCE_TOLERANCE = 1e-3, 1e-2
_MOST_LOCAL_RATIO = 10.0
_RUINOUS = 100.0  # times the error of the best constant bandwidth
_HELD_DOWN = "There is almost no noise to even out, so the bandwidth was kept within the best constant one."
_FACTOR_FLOOR = 0.05  # of its median, where it is not found by iteration


@dataclass(frozen=True)
class Round:
    """One round of the iteration: the global constant, and the bandwidth of σ̂² along each column."""

    h0: float
    h_v: np.ndarray


@dataclass(frozen=True)
class LocalRatios:
    """The ratios between the bandwidths that η* gives at each x, drawn towards constant ones."""

    squared_bias: MeanSquares
    varying: np.ndarray
    typical: np.ndarray
    trust: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        ratios = np.ones(points.shape)
        sizes = np.sqrt(self.squared_bias(points) / self.typical)[:, self.varying]
        ratios[:, self.varying] = optimal_ratios(sizes, _MOST_LOCAL_RATIO) ** self.trust
        return ratios


@dataclass(frozen=True)
class SmoothedSquares:
    """σ̂², a local mean of squared residuals: equation (3.15) of Nishida and Kanazawa."""

    local_mean: Fit
    h: np.ndarray
    floor: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.maximum(self.local_mean.solver.estimate(points, self.h).value, self.floor)


@dataclass(frozen=True)
class Profile:
    """V̂^ηᵢ along each axis. `balance` undoes what the units of x and y do to unequal exponents."""

    pilots: Pilots
    density: DesignDensity
    variance: SmoothedSquares | None
    eta: np.ndarray
    balance: np.ndarray
    floor: float = 0.0
    ratios: LocalRatios | None = None

    def __call__(self, points: np.ndarray) -> np.ndarray:
        h = pointwise.h_vs(self.balance, np.maximum(self.factor(points), self.floor)[:, None], self.eta)
        # Without the floors, f̂ can be zero and σ̂²/f̂ infinite.
        return np.minimum(h, 1e150) if self.ratios is None else h * self.ratios(points)

    def factor(self, points: np.ndarray) -> np.ndarray:
        levels = {"f": self.density} | ({"sigma2": self.variance} if self.variance else {})
        return self.pilots.variance_factor(points, levels)

    def is_floored(self, points: np.ndarray) -> np.ndarray:
        low = self.variance(points) <= self.variance.floor if self.variance else self.factor(points) <= self.floor
        return low | (self.density(points) <= self.density.floor)


@dataclass(frozen=True)
class Iteration:
    profile: Profile
    rounds: tuple[Round, ...]
    converged: bool
    h0: float

    def unreached(self, fit: Fit, points: np.ndarray) -> np.ndarray:
        """Where a limit, and not the formula, sets the bandwidth."""
        selection, h = fit.selection, fit.selection(points)
        ceiling = selection.most if selection.bend is None else np.minimum(selection.bend, selection.most)
        held = ((h <= selection.lowest(points)) | (h >= ceiling))[:, fit.data.axes.varying].any(axis=1)
        return self.profile.is_floored(points) | held | (fit.solver.growth(points, h)[:, 0] > 1 + 1e-9)


@dataclass(frozen=True)
class Stabilizing:
    """`eta` is None for η*. A fit that is not cautious gets the iteration as published, with no safeguards."""

    eta: np.ndarray | None = None

    def choose(self, fit: Fit) -> Selection:
        tuner, data = Tuner(fit), fit.data
        noise = tuner.close_noise()
        if isinstance(fit.solver, LeastSquares) and data.two_values is None and not dependence_of(data):
            stages = (_safeguarded_rounds if fit.cautious else _published_rounds)(
                tuner, tuner.pilots_with(noise), self.eta
            )
            selection, profile, rounds, converged = _iterated(stages, data, settled=fit.cautious)
        else:
            selection, profile = _at_once(tuner, self.eta)
            rounds, converged = [Round(_global_constant(data, selection), noise.width)], True
        if self.eta is None and data.free > 1:
            selection, profile = _with_local_ratios(tuner, selection, profile)
        notes = (f"The iteration did not converge in {MOST_ROUNDS} rounds; this is its last.",) * (not converged)
        if fit.cautious and selection.loss > _RUINOUS * tuner.fixed.loss:
            selection = replace(selection, most=np.maximum(tuner.fixed.factor, selection.least))
            notes += (_HELD_DOWN,)
        found = Iteration(profile, tuple(rounds), converged, _global_constant(data, selection))
        fixed = tuner.fixed.factor if fit.cautious else None
        return replace(selection, notes=selection.notes + notes, noise=noise, fixed=fixed, stabilized=found)


Stages = Iterator[tuple[Selection, Profile]]


def _iterated(stages: Stages, data: Data, settled: bool) -> tuple[Selection, Profile, list[Round], bool]:
    """Estimate σ² and m in turn, until h₀ stands still; and σ̂² too, if it must be `settled`."""
    probes = data.X[data.scored_rows(1000)]
    rounds: list[Round] = []
    logs, converged = np.zeros(len(probes)), False
    while not converged and len(rounds) < MOST_ROUNDS:
        selection, profile = next(stages)
        assert profile.variance is not None
        earlier, logs = logs, np.log(profile.variance(probes))
        rounds.append(Round(_global_constant(data, selection), profile.variance.h))
        if len(rounds) > 1 and abs(np.log(rounds[-1].h0 / rounds[-2].h0)) < _H0_TOLERANCE:
            converged = not settled or bool(np.abs(logs - earlier).max() < _VARIANCE_TOLERANCE)
    return selection, profile, rounds, converged


def _at_once(tuner: Tuner, eta: np.ndarray | None) -> tuple[Selection, Profile]:
    """From the pilots, where squared residuals are not what the variance is made of, or would mislead."""
    data, pilots, fixed = tuner.data, tuner.pilots, tuner.fixed.factor
    exponents = _exponents(data, eta) * data.free / pilots.variance_order
    profile = Profile(pilots, _smooth_density(data), None, exponents, np.ones(data.dim))
    profile = replace(profile, floor=max(_FACTOR_FLOOR * data.median(profile.factor)[0], 1e-300))
    ratios = None if eta is None else data.scales.spread / data.median(profile)
    return tuner.best(profile, ratios=ratios, least=smooth_floor(tuner.fit, fixed)), profile


def _published_rounds(tuner: Tuner, pilots: Pilots, eta: np.ndarray | None) -> Stages:
    fit, data, ones = tuner.fit, tuner.data, np.ones(tuner.data.dim)
    assert isinstance(fit.solver, LeastSquares)
    density = design_density(data, fit.kernel)
    squares = (data.y[data.pilot_rows] - np.average(data.y, weights=data.weights)) ** 2
    while True:
        local_mean = Fit(estimators.LEAST_SQUARES[0], _with_squares(data, squares), fit.kernel, cautious=False)
        h_v = best_multiple(local_mean, ratios=data.scales.spread).factor
        variance = SmoothedSquares(local_mean, h_v, _ROUNDING * _mean(local_mean.data))
        profile = Profile(pilots, density, variance, _exponents(data, eta), ones)
        selection = tuner.best(profile, ratios=None if eta is None else ones)
        yield selection, profile
        squares = fit.solver.residuals(data.pilot_rows, selection.for_sums())[0] ** 2


def _safeguarded_rounds(tuner: Tuner, pilots: Pilots, eta: np.ndarray | None) -> Stages:
    data, fixed, fit = tuner.data, tuner.fixed, tuner.fit.changed()
    assert isinstance(fit.solver, LeastSquares)
    fit.solver.penalty = THIN_PENALTY
    density, least_h_v = _smooth_density(data), np.minimum(data.holding(_VARIANCE_POINTS), data.reference)
    exponents = _exponents(data, eta)
    balance, ratios = _balance(data, exponents), None if eta is None else np.ones(data.dim)
    least = smooth_floor(fit, fixed.factor)
    # A large sample's criterion has one valley, and a scan of its narrowest bandwidths would take most of the time.
    large = len(data.X) > (_LARGE_SAMPLE if data.dim == 1 else _LARGE_SAMPLE / 10)
    squares, h_v, factor = _left_out_squares(fit.solver, fixed, fixed), density.h, None
    for done in count():
        free = done < _FREE_ROUNDS
        local_mean = Fit(estimators.LEAST_SQUARES[0], _with_squares(data, squares), GAUSSIAN)
        if free:
            near = h_v if large else None
            h_v = best_multiple(local_mean, ratios=data.scales.spread, start=near, least=least_h_v).factor
        variance = SmoothedSquares(local_mean, h_v, _VARIANCE_FLOOR * _mean(local_mean.data))
        profile = Profile(pilots, density, variance, exponents, balance)
        start = fixed.factor / data.median(profile) if factor is None else factor
        near = None if free and not large else start
        selection = best_multiple(fit, profile, ratios=ratios if free else start, start=near, least=least)
        yield selection, profile
        # Shrinking steps end a cycle between two valleys of the criterion.
        step, factor = 0.6 ** max((done - _UNDAMPED_ROUNDS) // 2 + 1, 0), selection.factor
        squares = (1 - step) * squares + step * _left_out_squares(fit.solver, selection, fixed)


def _smooth_density(data: Data) -> DesignDensity:
    """h follows every ripple of σ̂² and f̂, and in a small sample cross-validation leaves them many."""
    density = design_density(data, rule="lscv" if data.dim < 3 else "silverman")
    least = np.minimum(data.holding(_DENSITY_POINTS), data.reference)
    return replace(density, h=np.maximum(density.h, least)).floored()


def _with_squares(data: Data, squares: np.ndarray) -> Data:
    """Not centred, so that a small mean of them keeps its digits."""
    return (data if len(squares) == len(data.X) else data.part(data.pilot_rows)).with_response(squares, centred=False)


def _exponents(data: Data, eta: np.ndarray | None) -> np.ndarray:
    return data.axes.varying / data.free if eta is None else eta


def _balance(data: Data, eta: np.ndarray) -> np.ndarray:
    """Factors of product 1 that apply η as if each column, and y, had been standardised."""
    varying, spread = data.axes.varying, data.scales.spread
    volume = spread[varying].prod()
    factors = spread / volume ** (1 / data.free) * ((data.y_variance or 1.0) * volume) ** (1 / data.free - eta)
    return np.where(varying, factors, 1.0)


def _global_constant(data: Data, selection: Selection) -> float:
    return float(selection.factor[data.axes.varying].prod() ** (1 / data.free))


def _mean(data: Data) -> float:
    rows = data.scored_rows(100_000)
    return float(np.average(data.y[rows], weights=data.weights_of(rows))) or 1.0


def _left_out_squares(solver: LeastSquares, selection: Selection, fixed: Selection) -> np.ndarray:
    """Squared residuals that do not feed on themselves.

    An ordinary residual shrinks with the bandwidth, which shrinks σ̂² and so the bandwidth again. In a wide window,
    bias swells it instead.
    """
    narrowed = replace(selection, most=np.minimum(selection.most, 2 * fixed.factor))
    residual, own, _ = solver.residuals(solver.data.pilot_rows, narrowed.for_sums())
    return (residual / np.maximum(1 - own, 1e-3)) ** 2


def _with_local_ratios(tuner: Tuner, selection: Selection, profile: Profile) -> tuple[Selection, Profile]:
    """Let the ratios between the bandwidths follow the estimated η*, as far as the criterion agrees."""
    data, rows = tuner.data, tuner.data.scored_rows(ANCHORS)
    h = np.minimum(data.median(selection) / gaussian_units(tuner.fit.kernel), data.extent)
    pilots = tuner.pilots_with(Noise(data, np.maximum(h, data.reference / 2)))
    powers, coefficients = pilots.bias(data.X[rows])
    along = (powers == pilots.bias_order).T @ coefficients
    squared_bias, error = MeanSquares(data, rows, along, data.reference), tuner.criterion()
    candidates, typical = [(selection, profile)], data.median(squared_bias)
    for trust in (0.5, 1.0):
        local = replace(profile, ratios=LocalRatios(squared_bias, data.axes.varying, typical, trust))
        candidates.append((tuner.best(local, start=selection.factor, least=selection.least), local))
    return min(candidates, key=lambda candidate: error(candidate[0]))
