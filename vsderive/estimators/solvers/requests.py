"""The sums behind any kernel averages, and behind the products of their terms that a standard error needs."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from vsderive.estimators.data import Data
from vsderive.records import CompiledKernel, Function
from vsderive.shape import BELL, Shape
from vsderive.sums import KernelSums, Sums, Term

_PAIRS_PER_BLOCK = 200_000
GAUSSIAN_REACH = 9.0  # bandwidths, past which the kernel is below the rounding error of its peak


class Weight(NamedTuple):
    """factor(U) Πₐ Uₐ^power[a] K^(derivative[a])(Uₐ), where Uₐ = (Xᵢₐ − xₐ)/(width[a] hₐ)."""

    width: tuple[float, ...]
    power: tuple[int, ...]
    derivative: tuple[int, ...]
    factor: Function | None = None


class Request(NamedTuple):
    """The sum over the rows of their own weight, times a channel (None for 1), times one `Weight` or two."""

    channel: int | None
    weights: tuple[Weight, ...]


class _Group(NamedTuple):
    """Requests that one pass of the fast sums serves: each is a combination of the terms."""

    width: np.ndarray
    terms: list[Term]
    rows: np.ndarray
    matrix: np.ndarray
    log_size: np.ndarray


Finish = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the sums, (requests, m), the logarithms of what each was divided by, the points and h, to rows of results."""


class RequestedSums:
    """By the fast sums where they have the shapes for it, and otherwise row by row."""

    def __init__(self, data: Data, kernel: CompiledKernel, channels: list[np.ndarray], requests: tuple[Request, ...]):
        self.data, self.shape, self.channels, self.requests = data, kernel.shape, channels, requests
        self.groups = _groups(requests, kernel.shape)
        engine = data.sums(channels, kernel) if channels else data.engine(kernel)
        self.engine: KernelSums = engine.with_shape(BELL) if kernel.shape.gaussian else engine

    def map(self, finish: Finish, points: np.ndarray, h: np.ndarray, scale: float = 0.0) -> np.ndarray:
        if not self.groups:
            return finish(*self._directly(points, h), points, np.broadcast_to(h, points.shape))
        first, *others = self.groups

        def rows(*sums: Sums) -> np.ndarray:
            return finish(*self._collected(sums), sums[0].points, sums[0].h / first.width)

        also = [(h * group.width, group.terms) for group in others]
        return self.engine.map(rows, points, h * first.width, first.terms, scale=scale, also=also)

    def left_out(self, finish: Finish, rows: np.ndarray, h: np.ndarray) -> np.ndarray:
        points = self.data.X[rows]
        sums = [self.engine.at_data(h * group.width, group.terms, rows) for group in self.groups]
        found = self._collected(sums) if sums else self._directly(points, h, rows)
        return finish(*found, points, np.broadcast_to(h, points.shape))

    def _collected(self, sums: tuple[Sums, ...] | list[Sums]) -> tuple[np.ndarray, np.ndarray]:
        values, logs = np.empty((2, len(self.requests), len(sums[0].points)))
        for group, each in zip(self.groups, sums, strict=True):
            values[group.rows], logs[group.rows] = group.matrix @ each.values, each.log_scale + group.log_size
        return values, logs

    def _directly(
        self, points: np.ndarray, h: np.ndarray, own: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Neighbouring queries go together, and meet only the rows in their reach along the first column."""
        data, h, values = self.data, np.broadcast_to(h, points.shape), np.zeros((len(self.requests), len(points)))
        weights = dict.fromkeys(weight for request in self.requests for weight in request.weights)
        reach = h[:, 0] * max(weight.width[0] for weight in weights) * min(self.shape.radius, 4 * GAUSSIAN_REACH)
        blocks = min(len(points) * len(data.X) // _PAIRS_PER_BLOCK + 1, len(points))
        for block in np.array_split(points[:, 0].argsort(), blocks) if blocks else ():
            x = points[block, 0]
            rows = np.flatnonzero(np.abs(data.X[:, 0] - x.mean()) <= np.ptp(x) + 1.001 * reach[block].max())
            U, mass = (data.X[rows] - points[block, None]) / h[block, None], data.weights_of(rows)
            if own is not None:
                mass = mass - (rows == own[block, None]) * (1.0 if data.removed is None else data.removed[rows])
            known = {weight: _evaluated(weight, self.shape, U) for weight in weights}
            for row, (channel, factors) in zip(values, self.requests, strict=True):
                terms = math.prod((known[factor] for factor in factors), start=mass)
                row[block] = terms.sum(axis=1) if channel is None else terms @ self.channels[channel][rows]
        return values, np.zeros_like(values)


def _evaluated(weight: Weight, shape: Shape, U: np.ndarray) -> np.ndarray:
    columns = np.moveaxis(U / weight.width, -1, 0)
    axes = zip(columns, weight.power, weight.derivative, strict=True)
    plain = np.prod([u**power * shape.derivative(order)(u) for u, power, order in axes], axis=0)
    return plain if weight.factor is None else np.where(plain == 0, 0.0, weight.factor(*columns)) * plain


@lru_cache(maxsize=64)
def _groups(requests: tuple[Request, ...], shape: Shape) -> list[_Group]:
    """Empty if any request is beyond the fast sums."""
    members: dict[tuple[float, ...], dict[int, dict[Term, float]]] = defaultdict(dict)
    for row, (channel, weights) in enumerate(requests):
        widths = np.array([weight.width for weight in weights])
        if any(weight.factor for weight in weights):
            return []
        if shape.gaussian:
            width = (widths**-2.0).sum(axis=0) ** -0.5 if len(weights) > 1 else widths[0]
            members[tuple(width)][row] = _as_bells(channel, weights, shape, width / widths)
        elif (widths == widths[0]).all() and not any(any(weight.derivative) for weight in weights):
            power = tuple(np.sum([weight.power for weight in weights], axis=0).tolist())
            members[tuple(widths[0])][row] = {Term(channel, power, squared=len(weights) > 1): 1.0}
        else:
            return []
    groups = []
    for key, rows in members.items():
        terms = list(dict.fromkeys(term for parts in rows.values() for term in parts))
        matrix = np.array([[parts.get(term, 0.0) for term in terms] for parts in rows.values()])
        sizes = np.array([[len(requests[row].weights) * len(key) * math.log(_size(shape))] for row in rows])
        groups.append(_Group(np.array(key), terms, np.array(list(rows)), matrix, sizes))
    return groups


def _as_bells(channel: int | None, weights: tuple[Weight, ...], shape: Shape, ratios: np.ndarray) -> dict[Term, float]:
    """A product of Gaussians is a narrower one, and their polynomials multiply out into powers of its U."""
    axes = []
    for axis in range(ratios.shape[1]):
        polynomial = np.ones(1)
        for weight, ratio in zip(weights, ratios[:, axis], strict=True):
            own = np.r_[np.zeros(weight.power[axis]), shape.derivative(weight.derivative[axis]).coefficients[0]]
            polynomial = np.convolve(polynomial, own * ratio ** np.arange(len(own)) / _size(shape))
        axes.append([(power, value) for power, value in enumerate(polynomial.tolist()) if value])
    return {
        Term(channel, tuple(power for power, _ in choice)): math.prod(value for _, value in choice)
        for choice in product(*axes)
    }


def _size(shape: Shape) -> float:
    """A Gaussian's constant is carried as a logarithm, since its power would underflow in many columns."""
    return max(map(abs, shape.coefficients[0])) if shape.gaussian else 1.0
