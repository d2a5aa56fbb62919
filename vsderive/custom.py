"""`vd.estimator`: any definition in terms of kernel averages, compiled and fitted to data."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin

from vsderive.codegen import compile_estimator
from vsderive.errors import InputError
from vsderive.estimators import inputs, plotting
from vsderive.estimators.averages import Channels, Factor, Request, sum_requests
from vsderive.estimators.regression import plots
from vsderive.estimators.regression.design import Design, gaussian_units
from vsderive.estimators.regression.pilots import reference_bandwidth
from vsderive.estimators.regression.smoother import Smoother
from vsderive.estimators.summary import Summary
from vsderive.estimators.symmetries import is_ratio, response_values, shift_factor
from vsderive.records import CompiledEstimator, CompiledKernel
from vsderive.sums import Term

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS_TRIED = 10
_FEWEST_POINTS = 3.5
_ROUNDING = 1e-13


def estimator(definition: str, bandwidth: Any = None, kernel: Any = "gaussian") -> "DefinedEstimator":
    """An estimator, to be fitted, for a definition such as "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"."""
    errors = []
    # The number of columns is not known yet, but a definition that suits none is wrong already.
    for dim in range(1, _MOST_COLUMNS_TRIED + 1):
        try:
            compile_estimator(definition, dim)
        except InputError as error:
            errors.append(error)
        else:
            return DefinedEstimator(definition, bandwidth, kernel)
    raise errors[0]


class DefinedEstimator(RegressorMixin, BaseEstimator):
    """A smooth function of kernel averages, with standard errors by the delta method.

    Parameters
    ----------
    definition : text that `vd.derive` accepts
    bandwidth : a number, one for each column, a function of X, or a mapping such as {"a": 0.1, "c": 0.2}
        None takes the normal reference bandwidth of X, which is only a starting point.
    kernel : a name, or a kernel from `vd.kernel`
    """

    def __init__(self, definition: str = "avg(Y)/avg(1)", bandwidth: Any = None, kernel: Any = "gaussian") -> None:
        self.definition = definition
        self.bandwidth = bandwidth
        self.kernel = kernel

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """y may be left out if the definition has no Y. Weights are frequencies."""
        self.__dict__.pop("_fit", None)
        kernel = inputs.check_kernel(self.kernel)
        sample = inputs.check_sample(self, X, y, sample_weight, target=None if y is None else "numbers")
        compiled = compile_estimator(self.definition, self.n_features_in_)
        if y is None and compiled.uses_response:
            raise InputError("the definition has Y in it, so fit requires y to be passed, but the target y is None")
        self._fit = _Fit(compiled, kernel, sample, self.bandwidth)
        self.n_samples_ = sample.count
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The estimate, and with `return_std` its standard error, which ignores the bias."""
        points = inputs.check_queries(self, X)
        value, error = self._fit.evaluate(points, return_std)
        return (value, error) if return_std else value

    def bandwidth_at(self, X: ArrayLike, name: str | None = None) -> np.ndarray:
        """The bandwidths in use, (m, p). `name` picks one of several; the first is the default."""
        points = inputs.check_queries(self, X)
        widths = self._fit.widths
        width = widths[inputs.check_choice(name or next(iter(widths)), widths, "bandwidth")]
        return np.broadcast_to(self._fit.common_bandwidth(points) * width, points.shape).copy()

    def summary(self) -> Summary:
        inputs.require_fitted(self)
        fit = self._fit
        facts = {"definition": self.definition, "observations": fit.design.count, "kernel": fit.kernel.name}
        for name, width in fit.widths.items():
            facts[f"bandwidth {name}"] = "given function" if fit.function else width
        notes = ["The bandwidth is the normal reference for X; it is not tuned to this definition."]
        title = f"Kernel estimate over {', '.join(fit.design.columns)}"
        return Summary(title, facts, notes=notes if self.bandwidth is None else [])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the estimate over one column, with two standard errors either side, or over two as contours."""
        inputs.require_fitted(self)
        design = self._fit.design
        points = plots.grid(design)
        ax = plotting.new_axes(ax)
        value, error = self._fit.evaluate(points, design.dim == 1)
        if error is None:
            plots.draw_surface(ax, design, points, value, self.definition, "estimate")
        else:
            band = value - 2 * error, value + 2 * error, "± 2 standard errors"
            plots.draw_curve(ax, design, points[:, 0], value, self.definition, band, with_data=False)
            plotting.label(ax, x=design.columns[0])
        return ax

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)


class _Fit:
    """Each named bandwidth is its entry of `widths` times a common one, which alone may vary with x."""

    def __init__(self, compiled: CompiledEstimator, kernel: CompiledKernel, sample: inputs.Sample, bandwidth: Any):
        self.compiled, self.kernel = compiled, kernel
        y = np.zeros(len(sample.X)) if sample.y is None else sample.y
        self.design = Design(inputs.Sample(sample.X, y, sample.weights, sample.columns, sample.target))
        self.function = bandwidth if callable(bandwidth) else None
        self.widths = self._checked_widths(1.0 if self.function else bandwidth)
        responses, self.offset = _responses(compiled, y), 0.0
        # Powers of a y that is far from 0 cancel, so it is centred wherever the definition allows.
        if self.design.centre and (factor := shift_factor(compiled, y, self.design.centre)) is not None:
            responses, self.offset = _responses(compiled, self.design.y), factor * self.design.centre
        self.channels = Channels(self.design, responses)
        self.requests = []
        for average in compiled.averages:
            kernel.require_derivative(max(average.derivative))
            widths = (average.scale * self.widths[average.bandwidth]).tolist()
            shapes = [kernel.shape.derivative(order) for order in average.derivative]
            self.requests.append(Request(average.response, tuple(map(Factor, shapes, widths, average.power))))
        self.narrowest = np.min([[factor.width for factor in request.factors] for request in self.requests], axis=0)
        self.is_ratio = is_ratio(compiled)

    def common_bandwidth(self, points: np.ndarray) -> np.ndarray:
        h = inputs.call_bandwidth(self.function, points) if self.function else np.ones((1, self.design.dim))
        if not self.is_ratio or self.kernel.shape.gaussian:
            return h
        local_mean = Smoother(self.design, self.kernel, 0, cautious=False)
        return h * local_mean.growth(points, h * self.narrowest)

    def evaluate(self, points: np.ndarray, errors: bool) -> tuple[np.ndarray, np.ndarray | None]:
        h = self.common_bandwidth(points)
        sums, log_scale = sum_requests(self.channels, self.requests, points, h)
        # A factor common to all the averages cancels from a ratio, and far from the data it would underflow.
        shift = log_scale.max(axis=0) if self.is_ratio else 0.0
        volumes = np.array([[np.prod([factor.width for factor in request.factors])] for request in self.requests])
        divisors = self.design.count * volumes * h.prod(axis=1)
        averages = sums * np.exp(log_scale - shift) / divisors
        arguments = [*averages, *(column for width in self.widths.values() for column in (h * width).T)]
        with np.errstate(all="ignore"):
            value = np.broadcast_to(self.compiled.combine(*arguments), len(points)) + self.offset
            if not errors:
                return value, None
            slopes = np.array([np.broadcast_to(slope, len(points)) for slope in self.compiled.gradient(*arguments)])
            square = self._squared_influence(points, h, slopes / divisors, shift)
            variance = square - (slopes * averages).sum(axis=0) ** 2 / self.design.count
        return value, np.sqrt(np.maximum(variance, 0))

    def _squared_influence(self, points: np.ndarray, h: np.ndarray, weights: np.ndarray, shift: Any) -> np.ndarray:
        """The sum over the rows of the square of their terms' combination with these weights."""
        channels, requests, (first, second) = self._products
        factors = (2 - (first == second))[:, None] * weights[first] * weights[second]
        products, log_scale = sum_requests(channels, requests, points, h)
        square = (factors * products * np.exp(log_scale - 2 * shift)).sum(axis=0)
        if self.is_ratio and len(thin := self._thin(points, h)):
            # A few points say little of the noise, and one says that there is none. All the y stand in for theirs.
            means = [np.average(values, weights=self.design.weights) for values in channels.values]
            ones = Channels(self.design, [np.ones(len(self.design.X))])
            masses, log_scale = sum_requests(
                ones, [Request(0, each.factors) for each in requests], points[thin], h[thin] if len(h) > 1 else h
            )
            pooled = masses * [[means[each.channel]] for each in requests] * np.exp(log_scale - 2 * shift[thin])
            parts = factors[:, thin] * pooled
            square[thin] = np.maximum(square[thin], parts.sum(axis=0) + _ROUNDING * np.abs(parts).sum(axis=0))
        return square

    def _thin(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        terms = [Term(), Term(squared=True)]
        mass, squares = self.design.engine(self.kernel).at(points, h * self.narrowest, terms).values
        return np.flatnonzero(mass**2 < _FEWEST_POINTS * self.design.unit * squares)

    @cached_property
    def _products(self) -> tuple[Channels, list[Request], np.ndarray]:
        """The sums of the products of each pair of averages' terms, and which pair each is."""
        channels = self.channels.values
        couples = list(combinations_with_replacement(range(len(channels)), 2))
        pairs = list(combinations_with_replacement(range(len(self.requests)), 2))
        requests = []
        for a, b in ((self.requests[first], self.requests[second]) for first, second in pairs):
            channel = couples.index((min(a.channel, b.channel), max(a.channel, b.channel)))
            requests.append(Request(channel, tuple(f * g for f, g in zip(a.factors, b.factors, strict=True))))
        return (
            Channels(self.design, [channels[a] * channels[b] for a, b in couples]),
            requests,
            np.array(pairs).T,
        )

    def _checked_widths(self, bandwidth: Any) -> dict[str, np.ndarray]:
        names, dim = self.compiled.bandwidths, self.design.dim
        if bandwidth is None:
            bandwidth = reference_bandwidth(self.design) * gaussian_units(self.kernel)
        if not isinstance(bandwidth, Mapping):
            one_each = dim == 1 and len(names) > 1 and np.shape(bandwidth) == (len(names),)
            bandwidth = dict(zip(names, bandwidth, strict=True)) if one_each else dict.fromkeys(names, bandwidth)
        if set(bandwidth) != set(names):
            raise InputError(
                f"the definition's bandwidths are {', '.join(names)}; got {', '.join(map(str, bandwidth))}"
            )
        return {name: inputs.check_bandwidth(bandwidth[name], dim) for name in names}


def _responses(compiled: CompiledEstimator, y: np.ndarray) -> list[np.ndarray]:
    responses = response_values(compiled, y)
    for response in responses:
        if not np.isfinite(response).all():
            row = int(np.argmin(np.isfinite(response)))
            raise InputError(
                f"the definition averages a function of Y that is not finite at y = {y[row]:g}, in row {row}"
            )
    return responses
