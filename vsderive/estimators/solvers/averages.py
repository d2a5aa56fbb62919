"""A definition in closed form: a generated function of kernel averages, with standard errors from its gradient."""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Data
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.estimators.solvers.requests import Request, RequestedSums, Weight
from vsderive.records import CompiledEstimator, CompiledKernel, Function
from vsderive.sums import Bandwidth, Term, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

_FEWEST_POINTS = 3.5
_ROUNDING = 1e-13


class Averages:
    """Each named bandwidth is its entry of `widths` times the h that the methods are given."""

    def __init__(
        self,
        compiled: CompiledEstimator,
        data: Data,
        kernel: CompiledKernel,
        cautious: bool,
        widths: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.compiled, self.data, self.kernel, self.cautious = compiled, data, kernel, cautious
        self.widths = widths or dict.fromkeys(compiled.bandwidths, np.ones(data.dim))
        self.is_ratio, self.offset, self.responses = compiled.homogeneity == 0, 0.0, []
        if compiled.responses:
            # Powers of a y that is far from 0 cancel, so it is centred wherever the definition allows.
            y, centre = data.y + data.centre, 0.0 if compiled.shift is None else data.typical_y
            self.responses = [response_values(response, y - centre) for response in compiled.responses]
            self.offset = (compiled.shift or 0) * centre
        requests, flat = [], (0,) * data.dim
        for each in compiled.averages:
            kernel.require_derivative(max(each.derivative, default=0))
            width = tuple((each.scale * self.widths[each.bandwidth]).tolist())
            weight = Weight(width, each.power or flat, each.derivative or flat, each.factor)
            requests.append(Request(each.response, (weight,)))
        self.requests = tuple(requests)
        self.degree = min(max(sum(each.power) + 2 * sum(each.derivative) for each in compiled.averages) // 2, 2)
        self._log_volumes = np.array([[sum(map(math.log, weight.width))] for _, (weight,) in requests])
        self._with_products: tuple[Noise, RequestedSums] | None = None

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        h = self._widened(points, bandwidths_at(h, points))
        degree = np.broadcast_to(self.degree, len(points))
        value, *error = (
            self._sums.map(self._value, points, h)[None] if noise is None else self._with_errors(points, h, noise)
        )
        return Estimate(value + self.offset if self.offset else value, error[0] if error else np.empty(0), degree)

    def logarithms(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        """Of the estimate. They stay exact where it underflows, if it scales with its averages as a density does."""

        def finish(values: np.ndarray, logs: np.ndarray, points: np.ndarray, h: np.ndarray) -> np.ndarray:
            arguments, _, log_size = self._arguments(values, logs, points, h)
            with np.errstate(divide="ignore"):
                return np.log(np.maximum(self.compiled.combine(*arguments), 0.0)) + log_size

        return self._sums.map(finish, points, self._widened(points, bandwidths_at(h, points)), scale=1.0)

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        """A ratio widens as a local polynomial does. It cannot lower its degree, so it widens there too."""
        if not self.is_ratio:
            return np.ones((len(points), 1))
        h, narrowest = bandwidths_at(h, points), np.min([weight.width for _, (weight,) in self.requests], axis=0)
        guide = LeastSquares(self.data, self.kernel, self.degree)
        if self.cautious:
            return guide.growth(points, h * narrowest)
        unsound = ~np.isfinite(self._sums.map(self._nudged_value, points, h))
        if self.degree:
            plain = LeastSquares(self.data, self.kernel, self.degree, cautious=False)
            unsound |= plain.estimate(points, h * narrowest).degree < plain.degree - 0.5
        growth = np.ones((len(points), 1))
        if unsound.any():
            growth[unsound] = guide.growth(points[unsound], np.broadcast_to(h, points.shape)[unsound] * narrowest)
        return growth

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        points = self.data.X[rows]
        return self._sums.left_out(self._value, rows, self._widened(points, bandwidths_at(h, points))) + self.offset

    @cached_property
    def _sums(self) -> RequestedSums:
        return RequestedSums(self.data, self.kernel, self.responses, self.requests)

    def _widened(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        return h * growth if self.is_ratio and ((growth := self.growth(points, h)) > 1).any() else h

    def _arguments(self, values: np.ndarray, logs: np.ndarray, points: np.ndarray, h: np.ndarray) -> tuple[Any, ...]:
        """Those of `combine`; the log of what divides each sum to give them; and the log of what the result lacks.

        A factor common to all the averages is kept out of a homogeneous function, since far away it would underflow.
        """
        count, power = len(self.requests), self.compiled.homogeneity
        divisors = self._log_volumes + (np.log(h).sum(axis=1) + math.log(self.data.count))
        common = 0.0 if power is None else (logs[:count] - divisors).max(axis=0)
        divisors = divisors + common
        arguments = [*(values[:count] * np.exp(logs[:count] - divisors))]
        if self.compiled.placed:
            arguments += [*(column for width in self.widths.values() for column in (h * width).T), *points.T]
        return arguments, divisors, common * (power or 0.0)

    def _value(self, values: np.ndarray, logs: np.ndarray, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        arguments, _, log_size = self._arguments(values, logs, points, h)
        return self.compiled.combine(*arguments) * np.exp(log_size)

    def _nudged_value(self, values: np.ndarray, *rest: np.ndarray) -> np.ndarray:
        """Not finite if rounding could make it so, as with the logarithm of the variance of one point."""
        nudges = 1e-12 * np.cos(np.arange(len(values)) ** 2)[:, None]
        return self._value(values * (1 + nudges), *rest) + self._value(values * (1 - nudges), *rest)

    def _with_errors(self, points: np.ndarray, h: np.ndarray, noise: "Noise") -> np.ndarray:
        """A row's influence is the gradient times its terms, so its square is a combination of their products."""
        if self._with_products is None or self._with_products[0] is not noise:
            self._with_products = noise, self._products(noise)
        (first, second), count = np.array(self._pairs).T, len(self.requests)
        moments = self._pair_moments[:, None] if self.is_ratio and not self.compiled.conditional else None

        @np.errstate(all="ignore")
        def finish(values: np.ndarray, logs: np.ndarray, points: np.ndarray, h: np.ndarray) -> np.ndarray:
            arguments, divisors, log_size = self._arguments(values, logs, points, h)
            slopes = np.array(self.compiled.gradient(*arguments))
            factors = (2 - (first == second))[:, None] * slopes[first] * slopes[second]
            products = values[count:].reshape(-1, *factors.shape)
            products = products * np.exp(logs[count:].reshape(products.shape) - divisors[first] - divisors[second])
            variance = (factors * products[0]).sum(axis=0)
            if not self.compiled.conditional:
                variance -= (slopes * arguments[:count]).sum(axis=0) ** 2 / self.data.count
            error = np.sqrt(np.maximum(variance, 0)) * np.exp(log_size)
            if moments is not None:
                parts = factors * products[1] * moments
                least = (parts.sum(axis=0) + _ROUNDING * np.abs(parts).sum(axis=0)) * self._pooled_share(points, h)
                error = np.fmax(error, np.sqrt(least))
            elif self.compiled.homogeneity == 1:
                error = np.fmax(error, self._one_row(slopes, h))
            return np.array([self.compiled.combine(*arguments) * np.exp(log_size), error])

        return self._with_products[1].map(finish, points, h)

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        """Of the averages that are random: given X, those of 1 are not."""
        random = [
            k for k, each in enumerate(self.requests) if each.channel is not None or not self.compiled.conditional
        ]
        return list(combinations_with_replacement(random, 2))

    @cached_property
    def _pair_moments(self) -> np.ndarray:
        """The mean over all rows of each pair's product of responses."""
        columns = [np.ones(len(self.data.X)) if k is None else self.responses[k] for k, _ in self.requests]
        return np.array([np.average(columns[a] * columns[b], weights=self.data.weights) for a, b in self._pairs])

    def _products(self, noise: "Noise") -> RequestedSums:
        channels, places = list(self.responses), dict[tuple[int, ...], int | None]()
        inflation = None if self.compiled.conditional else noise.inflation
        if inflation is None:
            places |= {(): None} | {(k,): k for k in range(len(channels))}
        requests = []
        for a, b in ((self.requests[first], self.requests[second]) for first, second in self._pairs):
            key = tuple(sorted(k for k in (a.channel, b.channel) if k is not None))
            if key not in places:
                places[key] = len(channels)
                factors = [self.responses[k] for k in key] + ([] if inflation is None else [inflation])
                channels.append(noise.at_rows() if self.compiled.conditional else np.prod(factors, axis=0))
            requests.append(Request(places[key], a.weights + b.weights))
        if self.is_ratio and not self.compiled.conditional:
            requests += [Request(None, request.weights) for request in requests]
        return RequestedSums(self.data, self.kernel, channels, (*self.requests, *requests))

    def _pooled_share(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """A few points say little of the noise, and one says that there is none. All the y stand in for theirs.

        A binary response can show no noise in a full window too, so there they count for one observation.
        """
        narrowest = np.min([weight.width for _, (weight,) in self.requests], axis=0)
        mass, squares = self.data.engine(self.kernel).at(points, h * narrowest, [Term(), Term(squared=True)]).values
        points_held = mass**2 / (self.data.unit * squares)
        binary = bool(self.responses) and self.data.two_values is not None
        return np.where(points_held < _FEWEST_POINTS, 1.0, binary / points_held)

    def _one_row(self, slopes: np.ndarray, h: np.ndarray) -> np.ndarray:
        """What one typical row would add. An empty window shows that a density is small, and not that it is 0."""
        sizes = [1.0 if k is None else self._response_sizes[k] for k, _ in self.requests]
        logs = self.data.dim * math.log(self.kernel.roughness) - np.log(h).sum(axis=1) - self._log_volumes
        return np.abs((slopes * np.exp(logs)).T * sizes).max(axis=1) / self.data.observations

    @cached_property
    def _response_sizes(self) -> list[float]:
        return [float(np.median(np.abs(values))) for values in self.responses]


def response_values(response: Function, y: np.ndarray) -> np.ndarray:
    values = response(y)
    if not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        raise InputError(f"the definition averages a function of Y that is not finite at y = {y[row]:g}, in row {row}")
    return values
