"""Kernel averages of any compiled definition, and the averages of their products that a standard error needs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.polynomial import Polynomial

from vsderive.estimators.regression.design import Design
from vsderive.shape import Shape
from vsderive.sums import Term

_BELL = Shape((), ((1.0,),))
_PAIRS_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class Factor:
    """u^power shape(u) along one axis, where u = (Xᵢ - x) / (width * the common bandwidth)."""

    shape: Shape
    width: float
    power: int

    def __mul__(self, other: "Factor") -> "Factor":
        width = (self.width**-2 + other.width**-2) ** -0.5 if self.shape.gaussian else min(self.width, other.width)
        a, b = width / self.width, width / other.width
        constant = a**self.power * b**other.power
        breaks: tuple[float, ...] = ()
        middles = [0.0]
        if not self.shape.gaussian:
            edge = min(self.shape.radius / a, other.shape.radius / b)
            both = np.unique(
                np.clip([*np.divide(self.shape.breaks, a), *np.divide(other.shape.breaks, b)], -edge, edge)
            )
            breaks = tuple(both[np.r_[True, np.diff(both) > 1e-12]].tolist())
            middles = [sum(ends) / 2 for ends in pairwise(breaks)]
        pieces = [constant * _piece(self.shape, a, middle) * _piece(other.shape, b, middle) for middle in middles]
        return Factor(
            Shape(breaks, tuple(tuple(map(float, piece.coef)) for piece in pieces)), width, self.power + other.power
        )


@dataclass(frozen=True)
class Request:
    """Σᵢ weightᵢ channelᵢ Πₐ factorₐ(Xᵢₐ - xₐ)."""

    channel: int
    factors: tuple[Factor, ...]


class Channels:
    """Some functions of y at the points of a design, and their sums."""

    def __init__(self, design: Design, values: list[np.ndarray]) -> None:
        self.design, self.values, self.engine = design, values, design.sums(values)


def sum_requests(
    channels: Channels, requests: Sequence[Request], points: np.ndarray, h: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sums, (requests, m), each divided by the exponential of its row of the second array."""
    values, log_scale = np.zeros((2, len(requests), len(points)))
    groups: dict[tuple[Shape, tuple[float, ...]], list[tuple[int, Term, float]]] = defaultdict(list)
    for row, request in enumerate(requests):
        shapes, widths = {factor.shape for factor in request.factors}, tuple(f.width for f in request.factors)
        if request.factors[0].shape.gaussian:
            groups[_BELL, widths] += [(row, term, weight) for term, weight in _expanded(request)]
        elif len(shapes) == 1:
            term = Term(request.channel, tuple(factor.power for factor in request.factors))
            groups[shapes.pop(), widths].append((row, term, 1.0))
        else:
            values[row] = _unlike_axes(channels, request, points, h)
    for (shape, widths), members in groups.items():
        terms = list(dict.fromkeys(term for _, term, _ in members))
        sums = channels.engine.with_shape(shape).at(points, h * widths, terms)
        for row, term, weight in members:
            values[row] += weight * sums[term]
            log_scale[row] = sums.log_scale
    return values, log_scale


def _piece(shape: Shape, stretch: float, middle: float) -> Polynomial:
    """The polynomial part of shape(stretch * u) near u = middle, in powers of u - middle."""
    if shape.gaussian:
        return Polynomial(shape.coefficients[0])(Polynomial([0, stretch]))
    k = int(np.searchsorted(shape.breaks, stretch * middle)) - 1
    origin = (shape.breaks[k] + shape.breaks[k + 1]) / 2
    return Polynomial(shape.coefficients[k])(Polynomial([stretch * middle - origin, stretch]))


def _expanded(request: Request) -> list[tuple[Term, float]]:
    """A product of polynomials times Gaussians, as a combination of monomials times the plain Gaussian."""
    axes = [
        [(factor.power + j, weight) for j, weight in enumerate(factor.shape.coefficients[0]) if weight]
        for factor in request.factors
    ]
    return [
        (Term(request.channel, tuple(power for power, _ in choice)), math.prod(weight for _, weight in choice))
        for choice in product(*axes)
    ]


def _unlike_axes(channels: Channels, request: Request, points: np.ndarray, h: np.ndarray) -> np.ndarray:
    """A compact kernel differentiated along only some axes is not one shape on all, as the fast sums require."""
    mass = channels.values[request.channel] * channels.design.weights_of(slice(None))
    values, h = np.empty(len(points)), np.broadcast_to(h, points.shape)
    for block in np.array_split(np.arange(len(points)), len(points) * len(mass) // _PAIRS_PER_BLOCK + 1):
        weights = np.ones((len(block), len(mass)))
        for axis, factor in enumerate(request.factors):
            u = (channels.design.X[:, axis] - points[block, axis, None]) / (h[block, axis, None] * factor.width)
            weights *= factor.shape(u) * u**factor.power
        values[block] = weights @ mass
    return values
