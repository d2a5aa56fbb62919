"""The rule "vs": the iteration of Nishida and Kanazawa, section 3.1.3, and its extension to several columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.regression import pilots
from vsderive.estimators.regression.cross_validation import affordable_criterion, cross_validate, smooth_floor
from vsderive.estimators.regression.design import Design, gaussian_units
from vsderive.estimators.regression.selection import Selection
from vsderive.estimators.regression.smoother import THIN_PENALTY, Smoother
from vsderive.generated import pointwise
from vsderive.numerical import optimal_ratios

MOST_ROUNDS = 30
_FREE_ROUNDS = 3
_UNDAMPED_ROUNDS = 7
_LARGE_SAMPLE = 20_000
_VARIANCE_POINTS, _DENSITY_POINTS = 50, 200
_VARIANCE_FLOOR, _ROUNDING = 1e-3, 1e-14
_H0_TOLERANCE, _VARIANCE_TOLERANCE = 1e-3, 1e-2
_MOST_LOCAL_RATIO = 10.0


@dataclass(frozen=True)
class Round:
    """One round of the iteration: the global constant, and the bandwidth of σ̂² along each column."""

    h0: float
    h_v: np.ndarray


@dataclass(frozen=True)
class LocalRatios:
    """The ratios between the bandwidths that η* gives at each x, drawn towards constant ones."""

    squared_bias: pilots.MeanSquares
    varying: np.ndarray
    typical: np.ndarray
    trust: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        ratios = np.ones(points.shape)
        sizes = np.sqrt(self.squared_bias(points) / self.typical)[:, self.varying]
        ratios[:, self.varying] = optimal_ratios(sizes, _MOST_LOCAL_RATIO) ** self.trust
        return ratios


@dataclass(frozen=True)
class Profile:
    """(σ̂²/f̂)^ηᵢ along each axis. `balance` undoes what the units of x and y do to unequal exponents."""

    variance: pilots.SmoothedSquares
    density: pilots.DesignDensity
    eta: np.ndarray
    balance: np.ndarray
    ratios: LocalRatios | None = None

    def __call__(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            h = pointwise.h_vs(self.balance, self.variance(points)[:, None], self.density(points)[:, None], self.eta)
        # Without the floors, f̂ can be zero and σ̂²/f̂ infinite.
        return np.minimum(h, 1e150) if self.ratios is None else h * self.ratios(points)


@dataclass(frozen=True)
class Iteration:
    selection: Selection
    profile: Profile
    rounds: tuple[Round, ...]
    converged: bool

    @property
    def h0(self) -> float:
        return _global_constant(self.profile.density.design, self.selection)

    def unreached(self, smoother: Smoother, points: np.ndarray) -> np.ndarray:
        """Where a limit, and not the formula, sets the bandwidth."""
        variance, density, h = self.profile.variance, self.profile.density, self.selection(points)
        floored = (variance(points) <= variance.floor) | (density(points) <= density.floor)
        ceiling = self.selection.most if self.selection.bend is None else self.selection.bend
        held = ((h <= self.selection.least) | (h >= ceiling))[:, smoother.design.axes.varying].any(axis=1)
        return floored | held | (smoother.growth(points, h)[:, 0] > 1 + 1e-9)


def stabilize(smoother: Smoother, eta: np.ndarray | None, fixed: Selection | None) -> Iteration:
    """Estimate σ² and m in turn. `eta` is None for η*.

    The safeguards start from `fixed`, the cross-validated constant bandwidth. Without it, this is as published.
    """
    design = smoother.design
    stages = _published_rounds(smoother, eta) if fixed is None else _safeguarded_rounds(smoother, eta, fixed)
    probes = design.X[design.scored_rows(1000)]
    rounds: list[Round] = []
    logs, converged = np.zeros(len(probes)), False
    while not converged and len(rounds) < MOST_ROUNDS:
        selection, profile = next(stages)
        earlier, logs = logs, np.log(profile.variance(probes))
        rounds.append(Round(_global_constant(design, selection), profile.variance.h))
        if len(rounds) > 1 and abs(np.log(rounds[-1].h0 / rounds[-2].h0)) < _H0_TOLERANCE:
            converged = fixed is None or bool(np.abs(logs - earlier).max() < _VARIANCE_TOLERANCE)
    if eta is None and design.free > 1:
        selection, profile = _with_local_ratios(smoother, selection, profile)
    notes = () if converged else (f"The iteration did not converge in {MOST_ROUNDS} rounds; this is its last.",)
    return Iteration(replace(selection, notes=selection.notes + notes), profile, tuple(rounds), converged)


def _published_rounds(smoother: Smoother, eta: np.ndarray | None) -> Iterator[tuple[Selection, Profile]]:
    design, ones = smoother.design, np.ones(smoother.design.dim)
    density = pilots.design_density(design, smoother.kernel)
    squares = (design.y[design.pilot_rows] - np.average(design.y, weights=design.weights)) ** 2
    while True:
        local_mean = Smoother(design.with_response(squares), smoother.kernel, 0, cautious=False)
        h_v = cross_validate(local_mean, ratios=design.scales.spread).factor
        variance = pilots.SmoothedSquares(local_mean, h_v, _ROUNDING * _mean(local_mean.design))
        profile = Profile(variance, density, _exponents(design, eta), ones)
        selection = cross_validate(smoother, profile, ratios=None if eta is None else ones)
        yield selection, profile
        squares = smoother.residuals(design.pilot_rows, selection.for_sums())[0] ** 2


def _safeguarded_rounds(
    smoother: Smoother, eta: np.ndarray | None, fixed: Selection
) -> Iterator[tuple[Selection, Profile]]:
    design = smoother.design
    smoother = Smoother(design, smoother.kernel, smoother.degree, penalty=THIN_PENALTY)
    # h follows every ripple of σ̂² and f̂, and in a small sample cross-validation leaves them many.
    reference = pilots.reference_bandwidth(design)
    least_h_v, least_h_f = (np.minimum(design.holding(k), reference) for k in (_VARIANCE_POINTS, _DENSITY_POINTS))
    density = pilots.design_density(design, rule="lscv" if design.dim < 3 else "silverman")
    density = replace(density, h=np.maximum(density.h, least_h_f)).floored()
    exponents = _exponents(design, eta)
    balance, ratios = _balance(design, exponents), None if eta is None else np.ones(design.dim)
    least = smooth_floor(smoother, fixed.factor)
    # A large sample's criterion has one valley, and a scan of its narrowest bandwidths would take most of the time.
    large = len(design.X) > (_LARGE_SAMPLE if design.dim == 1 else _LARGE_SAMPLE / 10)
    squares, h_v, factor = _left_out_squares(smoother, fixed, fixed), density.h, None
    for done in count():
        free = done < _FREE_ROUNDS
        local_mean = Smoother(design.with_response(squares), GAUSSIAN, 0)
        if free:
            h_v = cross_validate(
                local_mean, ratios=design.scales.spread, start=h_v if large else None, least=least_h_v
            ).factor
        variance = pilots.SmoothedSquares(local_mean, h_v, _VARIANCE_FLOOR * _mean(local_mean.design))
        profile = Profile(variance, density, exponents, balance)
        start = fixed.factor / design.median(profile) if factor is None else factor
        selection = cross_validate(
            smoother,
            profile,
            ratios=ratios if free else start,
            start=None if free and not large else start,
            least=least,
        )
        yield selection, profile
        # Shrinking steps end a cycle between two valleys of the criterion.
        step, factor = 0.6 ** max((done - _UNDAMPED_ROUNDS) // 2 + 1, 0), selection.factor
        squares = (1 - step) * squares + step * _left_out_squares(smoother, selection, fixed)


def _exponents(design: Design, eta: np.ndarray | None) -> np.ndarray:
    return design.axes.varying / design.free if eta is None else eta


def _balance(design: Design, eta: np.ndarray) -> np.ndarray:
    """Factors of product 1 that apply η as if each column, and y, had been standardised."""
    varying, spread = design.axes.varying, design.scales.spread
    volume = spread[varying].prod()
    rows = design.scored_rows(100_000)
    y, weights = design.y[rows], design.weights_of(rows)
    variance = float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights))
    factors = spread / volume ** (1 / design.free) * ((variance or 1.0) * volume) ** (1 / design.free - eta)
    return np.where(varying, factors, 1.0)


def _global_constant(design: Design, selection: Selection) -> float:
    return float(selection.factor[design.axes.varying].prod() ** (1 / design.free))


def _mean(design: Design) -> float:
    rows = design.scored_rows(100_000)
    return float(np.average(design.y[rows], weights=design.weights_of(rows))) or 1.0


def _left_out_squares(smoother: Smoother, selection: Selection, fixed: Selection) -> np.ndarray:
    """Squared residuals that do not feed on themselves.

    An ordinary residual shrinks with the bandwidth, which shrinks σ̂² and so the bandwidth again. In a wide window,
    bias swells it instead.
    """
    narrowed = replace(selection, most=np.minimum(selection.most, 2 * fixed.factor))
    residual, own, _ = smoother.residuals(smoother.design.pilot_rows, narrowed.for_sums())
    return (residual / np.maximum(1 - own, 1e-3)) ** 2


def _with_local_ratios(smoother: Smoother, selection: Selection, profile: Profile) -> tuple[Selection, Profile]:
    """Let the ratios between the bandwidths follow the estimated η*, as far as cross-validation agrees."""
    design = smoother.design
    h = np.minimum(design.median(selection) / gaussian_units(smoother.kernel), design.extent)
    width = pilots.reference_bandwidth(design)
    rows = pilots.anchor_rows(design)
    bias = pilots.bias_coefficients(design, smoother.degree, design.X[rows], np.maximum(h, width / 2))
    sizes = np.abs(bias).max(axis=1, keepdims=True)
    squared_bias = pilots.MeanSquares(design, rows, bias / np.where(sizes > 0, sizes, 1), width)
    typical, error = design.median(squared_bias), affordable_criterion(smoother)
    candidates = [(selection, profile)]
    for trust in (0.5, 1.0):
        local = replace(profile, ratios=LocalRatios(squared_bias, design.axes.varying, typical, trust))
        candidates.append((cross_validate(smoother, local, start=selection.factor, least=selection.least), local))
    return min(candidates, key=lambda candidate: error(candidate[0]))
