"""The value of each part of a compiled program at some points, with what it needs for the chain rule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyint, polyval

from vsderive.errors import InputError
from vsderive.records import CompiledKernel, Elsewhere, Formula, KernelMean, KernelValue, Part, SampleMean
from vsderive.shape import Shape

PAIRS_PER_BLOCK = 500_000
_GAUSSIAN_REACH = 9.0
_NODES, _WEIGHTS = leggauss(12)


class Source:
    """An estimate at each of m points, as the influence of each of the n rows on it, (m, n)."""

    def __init__(self, influence: np.ndarray) -> None:
        self.influence = influence


class Value(NamedTuple):
    """An array (m, 1), or (m, rows) inside a mean, with its derivative by each source, inner estimate and unknown."""

    value: Any
    slopes: dict[Any, Any]


def combined(value: Any, parts: Iterable[tuple[Any, Value]]) -> Value:
    """The chain rule, from the derivative by each part."""
    slopes: dict[Any, Any] = {}
    for outer, part in parts:
        for key, inner in part.slopes.items():
            slopes[key] = slopes[key] + outer * inner if key in slopes else outer * inner
    return Value(value, slopes)


@dataclass(frozen=True)
class Rows:
    """The data in rising order of the first column. `shares` add to 1."""

    X: np.ndarray
    columns: dict[str, np.ndarray]
    shares: np.ndarray
    kernel: CompiledKernel
    inner: dict[Any, np.ndarray] = field(default_factory=dict)
    """The estimates at the observations that are known so far, for one bandwidth."""

    @cached_property
    def names(self) -> dict[str, np.ndarray]:
        return self.columns | dict(zip(axis_names("X", self.X.shape[1]), self.X.T, strict=True))


def axis_names(stem: str, dim: int) -> list[str]:
    return [stem] if dim == 1 else [f"{stem}_{axis}" for axis in range(dim)]


class Effort(NamedTuple):
    """How far a root is pursued."""

    trials: int
    tolerance: float
    smoothings: int
    """A jump is smoothed over the size of what it jumps in, and then over ever narrower widths."""
    doublings: int
    """Of a window in which there is no value."""


EXACTLY, FOR_A_SEARCH = Effort(100, 1e-10, 13, 6), Effort(25, 1e-5, 4, 1)


@dataclass(frozen=True)
class Scope:
    """Where parts are evaluated: at m points, and inside a mean, over a window of the rows."""

    rows: Rows
    points: np.ndarray
    names: dict[str, Any]
    effort: Effort
    traced: bool
    """Whether influences are wanted."""
    removed: tuple[np.ndarray, np.ndarray] | None = None
    """For each point, a row and the share of it that is left out."""
    window: slice | None = None
    lasting: dict[Any, Value] = field(default_factory=dict)
    """The values that no unknown changes."""
    passing: dict[Any, Value] = field(default_factory=dict)

    def __call__(self, part: Part | str) -> Value:
        if isinstance(part, str):
            return self._named(part)
        scope = self if self.window is None or _sees_rows(part) else replace(self, window=None)
        key = part, scope.window and (scope.window.start, scope.window.stop)
        known = self.lasting if isinstance(part, Formula) and not part.unknowns else self.passing
        if key not in known:
            known[key] = evaluated(part, scope)
        return known[key]

    def _named(self, name: str) -> Value:
        if name in self.rows.names:
            return Value(self.rows.names[name][None, self.window], {})
        if name in (axes := axis_names("x", self.points.shape[1])):
            return Value(self.points[:, axes.index(name), None], {})
        value = self.names[name]
        return value if isinstance(value, Value) else Value(value, {})

    def given(self, **names: Any) -> "Scope":
        return replace(self, names=self.names | names, passing={})

    def moved(self, points: np.ndarray, **changes: Any) -> "Scope":
        return replace(self, points=points, window=None, lasting={}, passing={}, **changes)

    def only(self, chosen: np.ndarray) -> "Scope":
        """For some of the points."""

        def part(value: Any) -> Any:
            if isinstance(value, Value):
                return Value(part(value.value), value.slopes)
            return value[chosen] if np.ndim(value) and len(value) == len(chosen) else value

        removed = self.removed and tuple(map(part, self.removed))
        return self.moved(self.points[chosen], names={k: part(v) for k, v in self.names.items()}, removed=removed)

    def column(self, value: Any) -> np.ndarray:
        shape = len(self.points), 1
        return value if np.shape(value) == shape else np.broadcast_to(value, shape)

    def influence(self, value: Value) -> np.ndarray:
        parts = (slope * key.influence for key, slope in value.slopes.items() if isinstance(key, Source))
        return sum(parts, np.zeros((len(self.points), len(self.rows.X))))

    def as_source(self, value: Value, own: np.ndarray | float = 0.0) -> Value:
        """One source in place of all that it depends on, so that it can stand inside another mean."""
        slopes = {key: slope for key, slope in value.slopes.items() if isinstance(key, str)}
        return Value(value.value, slopes | ({Source(self.influence(value) + own): 1.0} if self.traced else {}))


def _sees_rows(part: Part) -> bool:
    return isinstance(part, Formula | KernelValue) or (isinstance(part, Elsewhere) and part.place is None)


@singledispatch
def evaluated(part: Any, scope: Scope) -> Value:
    raise NotImplementedError


@evaluated.register
def _formula(part: Formula, scope: Scope) -> Value:
    inputs = [scope(each) for each in part.inputs]
    arguments = [each.value for each in inputs]
    if part.slopes is None or not any(each.slopes for each in inputs):
        return Value(part.function(*arguments), {})
    return combined(part.function(*arguments), zip(part.slopes(*arguments), inputs, strict=False))


@evaluated.register
def _kernel(part: KernelValue, scope: Scope) -> Value:
    argument, kernel = scope(part.argument), scope.rows.kernel
    kernel.require_derivative(part.order + bool(argument.slopes) * (part.order > 0))
    value, *slope = (
        shape_derivative(kernel.shape, part.order + k)(argument.value) for k in range(1 + bool(argument.slopes))
    )
    return combined(value, [(each, argument) for each in slope])


def shape_derivative(shape: Shape, order: int) -> Callable[[np.ndarray], np.ndarray]:
    if order >= 0:
        return shape.derivative(order)
    if shape.compact:
        pieces = list(zip(pairwise(shape.breaks), shape.middles, map(polyint, shape.coefficients), strict=True))
        return lambda u: sum(
            (polyval(np.clip(u, *ends) - mid, p) - polyval(ends[0] - mid, p) for ends, mid, p in pieces), np.array(-0.5)
        )
    from scipy.special import ndtr

    # u**k exp(-u**2/2) is the derivative of -u**(k - 1) exp(-u**2/2), but for k - 1 times the power before.
    left, primitive = list(shape.coefficients[0]), [0.0] * len(shape.coefficients[0])
    for k in range(len(left) - 1, 1, -1):
        primitive[k - 1], left[k - 2] = -left[k], left[k - 2] + (k - 1) * left[k]
    return lambda u: Shape((), (tuple(primitive),))(u) + ndtr(u) - 0.5


def _window(part: SampleMean, scope: Scope) -> slice:
    """The rows that count. A Gaussian reaches from the nearest row, so that a point in a gap has a value too."""
    X, shape = scope.rows.X[:, 0], scope.rows.kernel.shape
    if part.window is None or (shape.gaussian and scope.points.shape[1] > 1):
        return slice(0, len(X))
    centre, width = (scope.column(scope(each).value)[:, 0] for each in part.window)
    reach = width * min(shape.radius, _GAUSSIAN_REACH) * (1 + 1e-12)
    if shape.gaussian:
        after = X.searchsorted(centre)
        reach = reach + np.maximum(
            abs(X[np.maximum(after - 1, 0)] - centre), abs(X[np.minimum(after, len(X) - 1)] - centre)
        )
    low, high = np.nanmin(centre - reach, initial=np.inf), np.nanmax(centre + reach, initial=-np.inf)
    return slice(int(X.searchsorted(low)), int(max(X.searchsorted(high, "right"), X.searchsorted(low))))


def _members(part: SampleMean, scope: Scope) -> tuple[slice, np.ndarray]:
    """The window and each row's share in it, which are found once for all the steps towards a root."""
    known: dict[Any, Any] = scope.passing if any(each.unknowns for each in part.window or ()) else scope.lasting
    if (key := (part.window, "members")) not in known:
        window, rows = _window(part, scope), scope.rows
        shares = rows.shares[None, window]
        if scope.removed is not None:
            row, share = (each[:, None] for each in scope.removed)
            shares = (shares - share * (np.arange(len(rows.X))[window] == row)) / (1 - share)
        known[key] = window, shares
    return known[key]


@evaluated.register
def _mean(part: SampleMean, scope: Scope) -> Value:
    (window, shares), rows = _members(part, scope), scope.rows
    inside = replace(scope, window=window)
    weight, summand = inside(part.weight), inside(part.summand)

    def weighted(factor: Any) -> np.ndarray:
        product = np.multiply(weight.value, factor, out=np.empty((len(scope.points), shares.shape[1])))
        # What is averaged need not be defined where its weight is 0.
        return product if np.isfinite(product.sum()) else np.where(weight.value == 0, 0.0, product)

    terms = weighted(summand.value)
    value, slopes = np.einsum("mn,mn->m", terms, shares)[:, None], {}
    own = np.zeros((len(value), len(rows.X))) - value if scope.traced else np.zeros(0)
    if scope.traced:
        own[:, window] += terms
    for key in weight.slopes | summand.slopes:
        slope = weighted(summand.slopes[key]) if key in summand.slopes else np.zeros(terms.shape)
        if key in weight.slopes:
            slope = slope + weight.slopes[key] * summand.value
        if isinstance(key, Formula):
            own += _through_inner(key, slope * shares, inside)
        else:
            slopes[key] = np.einsum("mn,mn->m", slope, shares)[:, None]
    return scope.as_source(Value(value, slopes), own)


def _blocks(indices: np.ndarray, rows: Rows) -> list[np.ndarray]:
    return np.array_split(indices, len(indices) * len(rows.X) // PAIRS_PER_BLOCK + 1) if len(indices) else []


def _through_inner(estimate: Formula, slope: np.ndarray, scope: Scope) -> np.ndarray:
    """Each row moves the inner estimate at the observations near it, and those move the mean."""
    assert scope.window is not None
    rows, total = scope.rows, np.zeros((len(scope.points), len(scope.rows.X)))
    for block in _blocks(np.flatnonzero(slope.any(axis=0)), rows):
        there = scope.moved(rows.X[scope.window][block], removed=None)
        total += slope[:, block] @ np.nan_to_num(there.influence(there(estimate)))
    return total


@evaluated.register
def _elsewhere(part: Elsewhere, scope: Scope) -> Value:
    if part.place is None:
        rows = scope.rows
        known = rows.inner.setdefault(part.estimate, np.full(len(rows.X), np.nan))
        wanted = np.arange(len(known))[scope.window]
        for block in _blocks(wanted[np.isnan(known[wanted])], rows):
            there = scope.moved(rows.X[block], traced=False, removed=None)
            known[block] = there.column(there(part.estimate).value)[:, 0]
        return Value(known[None, scope.window], {part.estimate: 1.0} if scope.traced else {})
    place = scope(part.place)
    points = scope.column(place.value)
    found = scope.moved(points)(part.estimate)
    if not place.slopes:
        return found
    step = 1e-4 * scope.names["finest"]
    ahead, behind = (scope.moved(points + side * step, traced=False)(part.estimate).value for side in (1, -1))
    return combined(found.value, [(1.0, found), ((ahead - behind) / (2 * step), place)])


@evaluated.register
def _integral(part: KernelMean, scope: Scope) -> Value:
    shape = scope.rows.kernel.shape
    breaks = sorted({*shape.breaks, 0.0}) if shape.compact else np.linspace(-_GAUSSIAN_REACH, _GAUSSIAN_REACH, 7)
    lowest = -np.inf if part.cut is None else -scope(part.cut).value
    if np.any(lowest > 0):
        raise InputError("this definition is for points at or above the lowest X")
    parts = []
    for low, high in pairwise(breaks):
        start = np.clip(lowest, low, high)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            u = start + (high - start) * (1 + node) / 2
            parts.append((shape(u) * weight * (high - start) / 2, scope.given(U=u)(part.integrand)))
    return scope.as_source(combined(sum(weight * each.value for weight, each in parts), parts))
