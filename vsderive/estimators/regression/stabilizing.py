"""The rule "vs": the iteration of Nishida and Kanazawa, section 3.1.3, and its extension to several columns."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.regression import pilots
from vsderive.estimators.regression.design import GAUSSIAN, Design, gaussian_units
from vsderive.estimators.regression.selection import Selection, affordable_criterion, cross_validate
from vsderive.estimators.regression.smoother import Smoother
from vsderive.generated import pointwise
from vsderive.numerical import optimal_ratios

MOST_ROUNDS = 30
_FREE_ROUNDS = 3
_UNDAMPED_ROUNDS = 8
_LARGE_SAMPLE = 20_000
_VARIANCE_FLOOR = 1e-3
_H0_TOLERANCE, _VARIANCE_TOLERANCE = 1e-3, 1e-2
_MOST_LOCAL_RATIO = 10.0
# Over h0 the error is nearly flat, and at small n its minimum is often a fit through single points.
_THIN_PENALTY = 6.0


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
        return self.rounds[-1].h0

    def unreached(self, smoother: Smoother, points: np.ndarray) -> np.ndarray:
        """Where a floor, and not the formula, sets the bandwidth."""
        variance, density, h = self.profile.variance, self.profile.density, self.selection(points)
        floored = (variance(points) <= variance.floor) | (density(points) <= density.floor)
        held = ((h <= self.selection.least) | (h >= self.selection.most))[:, smoother.design.axes.varying].any(axis=1)
        return floored | held | (smoother.estimate(points, h).growth > 1 + 1e-9)


def stabilize(smoother: Smoother, eta: np.ndarray | None, fixed: Selection | None) -> Iteration:
    """Estimate σ² and m in turn. `eta` is None for η*.

    The safeguards start from `fixed`, the cross-validated constant bandwidth. Without it, this is as published.
    """
    design, published = smoother.design, fixed is None
    if published:
        density = pilots.design_density(design, smoother.kernel)
    else:
        smoother = Smoother(design, smoother.kernel, smoother.degree, penalty=_THIN_PENALTY)
        density = pilots.design_density(design, rule="lscv" if design.dim < 3 else "silverman").floored()
    exponents = design.axes.varying / design.free if eta is None else eta
    balance = np.ones(design.dim) if published else _balance(design, exponents)
    ratios = None if eta is None else np.ones(design.dim)
    probes = design.X[design.scored_rows(1000)]
    widest = np.inf if fixed is None else 2 * fixed.factor
    centred = design.y - np.average(design.y, weights=design.weights)
    squares = centred**2 if fixed is None else _squared_residuals(smoother, fixed, widest)
    # A large sample's criterion has one valley, and a scan of its narrowest bandwidths would take most of the time.
    large = fixed is not None and len(design.X) > _LARGE_SAMPLE
    rounds: list[Round] = []
    start, h_v, logs, converged = None, None, np.zeros(len(probes)), False
    while True:
        frozen = not published and len(rounds) >= _FREE_ROUNDS
        variance = _smoothed(
            smoother, squares, h_v if frozen else None, density.h if large and h_v is None else h_v if large else None
        )
        profile = Profile(variance, density, exponents, balance)
        if large and start is None:
            start = fixed.factor / design.median(profile)
        selection = cross_validate(
            smoother,
            profile,
            ratios=start if frozen and ratios is None else ratios,
            start=start if frozen or large else None,
        )
        start, h_v, earlier, logs = selection.factor, variance.h, logs, np.log(variance(probes))
        rounds.append(Round(_global_constant(design, selection), h_v))
        if len(rounds) > 1 and abs(np.log(rounds[-1].h0 / rounds[-2].h0)) < _H0_TOLERANCE:
            converged = published or bool(np.abs(logs - earlier).max() < _VARIANCE_TOLERANCE)
        if converged or len(rounds) == MOST_ROUNDS:
            break
        # Shrinking steps end a cycle between two valleys of the criterion.
        step = (
            1.0 if published or len(rounds) < _UNDAMPED_ROUNDS else 0.6 ** (1 + (len(rounds) - _UNDAMPED_ROUNDS) // 2)
        )
        squares = (1 - step) * squares + step * _squared_residuals(smoother, selection, widest)
    if eta is None and design.free > 1:
        selection, profile = _with_local_ratios(smoother, selection, profile)
        rounds[-1] = replace(rounds[-1], h0=_global_constant(design, selection))
    notes = () if converged else (f"The iteration did not converge in {MOST_ROUNDS} rounds; this is its last.",)
    return Iteration(replace(selection, notes=selection.notes + notes), profile, tuple(rounds), converged)


def _balance(design: Design, eta: np.ndarray) -> np.ndarray:
    """Factors of product 1 that apply η as if each column, and y, had been standardised."""
    varying, spread = design.axes.varying, design.scales.spread
    volume = spread[varying].prod()
    variance = np.average((design.y - np.average(design.y, weights=design.weights)) ** 2, weights=design.weights)
    factors = spread / volume ** (1 / design.free) * ((variance or 1.0) * volume) ** (1 / design.free - eta)
    return np.where(varying, factors, 1.0)


def _global_constant(design: Design, selection: Selection) -> float:
    return float(selection.factor[design.axes.varying].prod() ** (1 / design.free))


def _smoothed(
    smoother: Smoother, squares: np.ndarray, h: np.ndarray | None, start: np.ndarray | None
) -> pilots.SmoothedSquares:
    design = smoother.design
    kernel, share = (GAUSSIAN, _VARIANCE_FLOOR) if smoother.cautious else (smoother.kernel, 1e-14)
    local_mean = Smoother(design.with_response(squares), kernel, 0, smoother.cautious)
    if h is None:
        h = cross_validate(local_mean, ratios=design.scales.spread, start=start).factor
    rows = design.scored_rows(100_000)
    return pilots.SmoothedSquares(
        local_mean, h, share * (np.average(squares[rows], weights=design.weights_of(rows)) or 1)
    )


def _squared_residuals(smoother: Smoother, selection: Selection, widest: np.ndarray | float) -> np.ndarray:
    # Bias in a residual swells σ̂², which widens the window and adds to the bias.
    narrowed = replace(selection, most=np.minimum(selection.most, widest))
    residual, own, _ = smoother.residuals(slice(None), narrowed.for_sums())
    # An ordinary residual shrinks with the bandwidth, which shrinks σ̂², which shrinks the bandwidth again.
    return (residual / np.maximum(1 - own, 1e-3) if smoother.cautious else residual) ** 2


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
        candidates.append((cross_validate(smoother, local, start=selection.factor), local))
    return min(candidates, key=lambda candidate: error(candidate[0]))
