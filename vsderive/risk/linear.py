"""The exact bias and variance of an estimator that is a linear combination of kernel averages.

Such an estimator is a mean of independent terms. Its expectation and its second moment are then convolutions of the
kernels, and of their products, with f(x) times a conditional mean.
"""

from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from vsderive.codegen.kernels import Kernel
from vsderive.risk.convolution import Convolver, Tabulated, on_grid
from vsderive.risk.legendre_grid import Edges, integrals, nodes_of, resolved
from vsderive.risk.model import Model
from vsderive.risk.quadrature import Estimate
from vsderive.risk.solution import NoAnswer
from vsderive.theory.symbols import widths

_GAUSSIAN_BREAKS = np.linspace(-10.5, 10.5, 15)
_TOLERANCE = 1e-10
_ROUNDING = 1e-12  # of an expectation


def is_linear(model: Model) -> bool:
    definition = model.method.definition(model.dim)
    symbols = [symbol for symbol, _ in definition.averages]
    plain = definition.is_plain and not (definition.is_shaped or definition.response_bandwidths)
    if not (plain and symbols and definition.function.is_polynomial(*symbols)):
        return False
    return sp.Poly(definition.function, *symbols, domain="EX").total_degree() == 1


class LinearEstimator:
    def __init__(self, model: Model) -> None:
        if not is_linear(model):
            raise NoAnswer("this estimator is no linear combination of kernel averages, so it has no exact MISE")
        self.model, definition, population = model, model.method.definition(model.dim), model.population
        if model.dim > 2 or not population.masses or population.place is not None:
            raise NoAnswer("an exact MISE needs a normalised density in one or two dimensions, and no single point")
        self._bandwidths = definition.bandwidths
        symbols, self._averages = zip(*definition.averages, strict=True)
        self._weights = [definition.function.diff(symbol) for symbol in symbols]
        self._constant = definition.function.xreplace(dict.fromkeys(symbols, sp.S.Zero))
        kernel = Kernel.of(model.method.kernel).compiled()
        kernel.require_derivative(max(max(average.derivative) for average in self._averages))
        self._shape = kernel.shape
        singles = range(len(symbols))
        # Each average by itself, for the expectation; then each pair, for the second moment.
        self._products = [*((k,) for k in singles), *combinations_with_replacement(singles, 2)]
        responses = [sp.Mul(*(self._averages[k].response for k in product)) for product in self._products]
        distinct = list(dict.fromkeys(responses))
        self._sources = [distinct.index(response) for response in responses]
        f = population.functions["f"]
        self._table = Tabulated([f * model.supplied.mean(response) for response in distinct], population)

    def parts(self, h: np.ndarray, target: sp.Expr) -> tuple[Estimate, Estimate]:
        """The integrated squared bias, and n times the integrated variance, at one bandwidth for each axis."""
        model = self.model
        values = {
            width: sp.Float(size, 17)
            for name in self._bandwidths
            for width, size in zip(widths(name, model.dim), h, strict=True)
        }
        factors = [model.supplied.filled_in(each.xreplace(values)) for each in (self._constant, *self._weights)]
        program = model.program([model.weight, target, *factors])
        breaks = [self._breaks(size) for size in h]
        convolvers = [
            Convolver(source, partial(self._kernels, axis, size), breaks[axis])
            for axis, (source, size) in enumerate(zip(self._table.edges, h, strict=True))
        ]

        def integrands(edges: Edges) -> np.ndarray:
            weight, truth, constant, *weights = on_grid(program, [nodes_of(along)[0] for along in edges])
            matrices = [convolver.matrices(along) for convolver, along in zip(convolvers, edges, strict=True)]
            mean, square = np.zeros((2, *weight.shape))
            for k, (product, source) in enumerate(zip(self._products, self._sources, strict=True)):
                smoothed = matrices[0][k] @ self._table.series[source]
                term = smoothed if model.dim == 1 else smoothed @ matrices[1][k].T
                term *= np.prod([weights[each] for each in product], axis=0) * len(set(product))
                (mean if len(product) == 1 else square)[...] += term
            parts = np.array([(constant + mean - truth) ** 2, square - mean**2, mean**2])
            return np.where(weight != 0, weight * parts, 0.0)

        def floor(sizes: np.ndarray) -> np.ndarray:
            """A small bias is a difference of two numbers of the size of the mean, whose rounding limits it."""
            return np.array([sizes[0] + 1e-4 * np.sqrt(sizes[0] * sizes[2]) + 1e-17 * sizes[2], sizes[1], np.inf])

        edges, found, errors = resolved(integrands, self._first_edges(breaks), _TOLERANCE, floor)
        bias, variance, size = integrals(found, edges).tolist()
        return (
            Estimate(bias, errors[0] + 2 * _ROUNDING * np.sqrt(bias * size) + model.slack * bias),
            Estimate(variance, errors[1] + (_ROUNDING + model.slack) * variance),
        )

    def _place(self, average: Any, h: float) -> tuple[float, float]:
        """The middle and the width of an average's kernel."""
        width = float(average.scale) * h
        return float(average.shift) * width, width

    def _breaks(self, h: float) -> np.ndarray:
        own = np.array(self._shape.breaks) if self._shape.compact else _GAUSSIAN_BREAKS
        return np.unique([middle + width * own for middle, width in (self._place(each, h) for each in self._averages)])

    def _kernels(self, axis: int, h: float, offsets: np.ndarray) -> np.ndarray:
        factors = []
        for average in self._averages:
            middle, width = self._place(average, h)
            u = (offsets - middle) / width
            factors.append(u ** average.power[axis] * self._shape.derivative(average.derivative[axis])(u) / width)
        return np.array([np.prod([factors[k] for k in product], axis=0) for product in self._products])

    def _first_edges(self, breaks: list[np.ndarray]) -> Edges:
        """The source's panels, and more within a window of each end: inside a finite one, outside an infinite one."""
        edges = []
        for source, window, unbounded in zip(self._table.edges, breaks, self.model.region.unbounded, strict=True):
            steps = np.abs(window).max() * np.array([0.15, 0.4, 1])
            outward = np.where(unbounded, 1, -1) * [-1, 1]
            near = source[[0, -1], None] + outward[:, None] * steps
            low, high = np.where(unbounded, near[:, -1], source[[0, -1]])
            edges.append(np.unique(np.r_[source, near.ravel()].clip(low, high)))
        return edges
