"""Pilot estimates of the unknowns in a definition's derived bias and variance."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from vsderive.estimators.data import HUGE_SAMPLE, Data
from vsderive.estimators.fit import Fit
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.rules.density.rule import select_bandwidth
from vsderive.estimators.selection import Field, Selection
from vsderive.estimators.solvers.averages import response_values
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.requests import Request, RequestedSums, Weight
from vsderive.generated import estimators
from vsderive.records import Asymptotics, CompiledKernel, CompiledTerm, Pilot
from vsderive.sums import KernelSums, Term

ANCHORS = 1000
_DENSITY_FLOOR = 0.05
_BIAS_FLOOR = 0.1
_HIGHEST_DEGREE = 4


@dataclass(frozen=True)
class DesignDensity:
    """f̂, normalised on the region, over the columns that vary."""

    data: Data
    kernel: CompiledKernel
    h: np.ndarray
    floor: float = np.finfo(float).tiny

    def __call__(self, points: np.ndarray) -> np.ndarray:
        data, constant = self.data, ~self.data.axes.varying
        factor = data.count / data.total_weight(data.inside) * (self.h[constant] / self.kernel(0.0)).prod()
        values = Fit(estimators.DENSITY, data, self.kernel).solver.estimate(points, self.h).value
        return np.maximum(factor * values, self.floor)

    def floored(self) -> "DesignDensity":
        return replace(self, floor=_DENSITY_FLOOR * float(self.data.median(self)[0]))


def design_density(data: Data, kernel: CompiledKernel = GAUSSIAN, rule: str = "lscv") -> DesignDensity:
    rows = data.pilot_rows if data.connected is None else data.rows_of(data.connected, HUGE_SAMPLE // 2)
    sample = data.as_sample().take(rows)
    sample = sample if sample.weights is None else replace(sample, weights=sample.weights / data.unit)
    return DesignDensity(data, kernel, select_bandwidth(rule, sample, kernel).h)


class MeanSquares:
    """Local means of the squares of some values at anchor points, plus a tenth of their overall means.

    A bias coefficient passes through zero, where a bandwidth formula would be infinite. This never does.
    """

    def __init__(self, data: Data, rows: np.ndarray, values: np.ndarray, h: np.ndarray) -> None:
        weights, sizes = data.weights_of(rows), np.abs(values).max(axis=1, keepdims=True)
        squares = (values / np.where(sizes > 0, sizes, 1)) ** 2
        self._floors = np.maximum(_BIAS_FLOOR * np.average(squares, axis=1, weights=weights), 1e-77)
        self._sums, self._h = KernelSums(data.X[rows], list(squares), GAUSSIAN.shape, weights), h

    def __call__(self, points: np.ndarray) -> np.ndarray:
        terms = [Term(), *(Term(channel) for channel in range(len(self._floors)))]
        means = self._sums.map(
            lambda sums: sums.values[1:] / sums.values[0], points, self._h, terms, scale=self._floors
        )
        return np.maximum(means.T, 0) + self._floors


@dataclass(frozen=True)
class Pilots:
    """The generated terms at estimates of their unknowns. `noise.width` sets the pilots' scale."""

    asymptotics: Asymptotics
    noise: Noise
    fit: Fit

    def bias(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's powers of the Gaussian bandwidths, (terms, p), and its coefficient, (terms, m)."""
        terms = [moved for term in self.asymptotics.bias for moved in self._along_all_axes(term)]
        return np.array([term.powers for term in terms]), self._coefficients(terms, points)

    def variance(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for n times the variance."""
        terms, varying = self.asymptotics.variance, self.noise.data.axes.varying
        coefficients = self._coefficients(list(terms), points)
        if not self.asymptotics.any_columns:
            return np.array([term.powers for term in terms]), coefficients
        further = GAUSSIAN.roughness ** (self.noise.data.free - len(terms[0].powers))
        return np.array([term.powers[0] * varying for term in terms]), coefficients * further

    def variance_factor(self, points: np.ndarray, levels: Mapping[str, Field] | None = None) -> np.ndarray:
        """A rule that has its own estimate of "f" or of "sigma2" gives it in `levels`."""
        term, levels = self.asymptotics.variance_factor, levels or {}
        own = {
            pilot: levels[pilot.name](points) for pilot in term.pilots if pilot.name in levels and not any(pilot.orders)
        }
        return self._coefficients([term], points, own)[0]

    @property
    def bias_order(self) -> float:
        return sum(self.asymptotics.bias[0].powers)

    @property
    def variance_order(self) -> float:
        return self.noise.data.free if self.asymptotics.any_columns else -sum(self.asymptotics.variance[0].powers)

    @cached_property
    def density(self) -> Field:
        data = self.noise.data
        h = self.noise.width if data.y is None else data.reference
        return DesignDensity(data, GAUSSIAN, h).floored()

    def _along_all_axes(self, term: CompiledTerm) -> Iterator[CompiledTerm]:
        """A built-in's term for its first axes, on every choice of as many."""
        if not self.asymptotics.any_columns:
            yield term
            return
        data, count = self.noise.data, sum(map(bool, term.powers))
        for axes in combinations(np.flatnonzero(data.axes.varying).tolist() or [0], count):
            moves = np.eye(data.dim, dtype=int)[list(axes)]
            pilots = [replace(each, orders=tuple((each.orders[:count] @ moves).tolist())) for each in term.pilots]
            yield replace(term, powers=tuple(term.powers[:count] @ moves), pilots=tuple(pilots))

    def _coefficients(
        self, terms: list[CompiledTerm], points: np.ndarray, own: dict[Pilot, np.ndarray] | None = None
    ) -> np.ndarray:
        known = own or {}
        for pilot in (pilot for term in terms for pilot in term.pilots if pilot not in known):
            known[pilot] = self._estimate(pilot, points)
        values = [np.broadcast_to(term.coefficient(*map(known.get, term.pilots)), len(points)) for term in terms]
        return np.nan_to_num(values, posinf=1e150, neginf=-1e150)

    def _estimate(self, pilot: Pilot, points: np.ndarray) -> np.ndarray:
        data, order = self.noise.data, sum(pilot.orders)
        if pilot.name == "x":
            return data.axes.original(points)[:, pilot.orders.index(1)]
        if pilot.name == "bias":
            return self._own_bias(pilot.orders.index(1), points)
        if pilot.name == "variance":
            return self._own_variance(points)
        if pilot.name in ("f", "f0", "f1"):
            return self.density(points) * self._relative_density(pilot, points)
        if pilot.name == "sigma2" and not order:
            return self.noise(points)
        # A function of the residuals is noisier than y, and gets a window no narrower than the density's.
        h = self.noise.width if pilot.name in ("m", "mean") and order else np.maximum(self.noise.width, data.reference)
        response = self._response(replace(pilot, orders=()))
        if not order and pilot.name.startswith("moment"):
            # Taken in units of σ, it cannot fall below the power of σ² that a variance subtracts from it.
            power = int(pilot.name[len("moment") :]) / 2
            shape = data.with_response((response.y + response.centre) / self.noise(data.X) ** power)
            return LeastSquares(shape, GAUSSIAN, 0).estimate(points, 2 * h).value * self.noise(points) ** power
        if not order:
            return LeastSquares(response, GAUSSIAN, 0).estimate(points, h).value
        highest = max(sum(each.orders) for term in self.asymptotics.bias for each in term.pilots)
        fit = LeastSquares(response, GAUSSIAN, min(highest, _HIGHEST_DEGREE))
        return fit.estimate(points, np.minimum(2 * h, data.extent), {pilot.orders: 1.0}).value

    @cached_property
    def _own_width(self) -> np.ndarray:
        """The local linear fit's Gaussian bandwidth, moved to the rate of this definition's best one."""
        data = self.noise.data
        rate = 1 / (data.free + 4) - 1 / (2 * self.bias_order + self.variance_order)
        return np.minimum(self.noise.width * data.observations**rate, data.scales.spread / 2)

    def _own_bias(self, axis: int, points: np.ndarray) -> np.ndarray:
        """The coefficient of the derived power of h, from how far the fit moves when one bandwidth doubles."""
        h, power = self._own_width * gaussian_units(self.fit.kernel), self.bias_order
        narrow, wide = (self.fit.estimate_with(h * k ** np.eye(len(h))[axis], points).value for k in (1, 2))
        return (wide - narrow) / ((2**power - 1) * self._own_width[axis] ** power)

    def _own_variance(self, points: np.ndarray) -> np.ndarray:
        """The same from the fit's standard error. A rule allows for dependence itself, so none is assumed here."""
        data = self.fit.data.part(slice(None))
        h = np.maximum(1.5 * self._own_width, self.fit.data.reference)
        # The derived variance is the interior's. Near an end the fit's own is several times that.
        margin = np.minimum(2 * h, self.fit.data.extent / 4)
        points = points.clip(self.fit.data.bounds[0] + margin, self.fit.data.bounds[1] - margin)
        fit = self.fit.changed(data=data).at(Selection(h * gaussian_units(self.fit.kernel)))
        variance = fit.estimate(points, errors=True).error ** 2
        return variance * data.count / (h ** self.asymptotics.variance[0].powers).prod()

    @cached_property
    def _responses(self) -> dict[Pilot, Data]:
        return {}

    def _response(self, pilot: Pilot) -> Data:
        """The data whose conditional mean this unknown is."""
        if pilot not in self._responses:
            data, values = self.noise.data, self.noise.data.y + self.noise.data.centre
            if pilot.response is not None:
                values = response_values(pilot.response, values)
            elif pilot.name != "m":
                residuals = LeastSquares(data.with_response(values), GAUSSIAN, 1).residuals(
                    slice(None), self.noise.width
                )
                values = residuals[0] ** int(pilot.name[-1] if pilot.name == "sigma2" else pilot.name[len("moment") :])
            self._responses[pilot] = data.with_response(values)
        return self._responses[pilot]

    def _relative_density(self, pilot: Pilot, points: np.ndarray) -> np.ndarray | float:
        """A derivative of the density of X, or of one class, over the density of X."""
        data, order = self.noise.data, sum(pilot.orders)
        if pilot.name == "f" and not order:
            return 1.0
        width = self.noise.width
        h = width if data.y is None else np.maximum(np.minimum(width, data.extent), data.reference)
        # The best bandwidth for a functional of higher derivatives shrinks more slowly.
        h = h * data.observations ** (1 / (data.free + 4) - 1 / (data.free + 4 + 2 * (order // 2)))
        ones, flat = (1.0,) * data.dim, (0,) * data.dim
        channels = [] if pilot.name == "f" else [np.abs(data.y + data.centre - (pilot.name == "f0"))]
        slope = Request(0 if channels else None, (Weight(ones, flat, pilot.orders if order else flat),))
        sums = RequestedSums(data, GAUSSIAN, channels, (slope, Request(None, (Weight(ones, flat, flat),))))
        ratio = sums.map(lambda values, *_: values[0] / values[1], points, h[None], scale=1.0)
        return ratio / math.prod((-h) ** pilot.orders) if order else np.maximum(ratio, 1e-3)
