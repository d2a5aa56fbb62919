"""Kernel estimates of the integrals of a density times its own derivatives, with a Gaussian pilot kernel."""

import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import herme2poly

from vsderive.estimators.data.distinct import Distinct
from vsderive.estimators.rules.density.spectrum import Spectrum, measure_spectrum
from vsderive.sums import Term

Derivative = tuple[int, ...]  # the order on each axis


class Functionals:
    """ψ_r = ∫f D^r f for the columns divided by their scales, with the diagonal terms (Jones and Sheather, 1991)."""

    def __init__(self, data: Distinct, full: bool) -> None:
        self.data, self.full = data, full
        self._spectrum: Spectrum | None = None

    def laplacian(self, order: int, g: float) -> float:
        """∫f Δ^(order/2) f with the pilot bandwidth g."""
        orders, counts = _laplacian(self.data.dim, order)
        return float(counts @ self._estimate(orders, g))

    def curvature(self, g: float) -> np.ndarray:
        """The tensor ∫∂a∂b f ∂c∂d f. For diagonal bandwidths only the entries with a = b and c = d are filled in."""
        orders, places = _tensor(self.data.dim, self.full)
        return self._estimate(orders, g)[places] * (places >= 0)

    def _estimate(self, orders: tuple[Derivative, ...], g: float) -> np.ndarray:
        if not (self._spectrum and self._spectrum.serves(g)):
            self._spectrum = measure_spectrum(self.data, g)
        return np.array([self._spectrum.functional(orders[0][0], g)]) if self._spectrum else self._by_pairs(orders, g)

    def _by_pairs(self, orders: tuple[Derivative, ...], g: float) -> np.ndarray:
        data = self.data
        terms, hermite = _expansion(orders)
        total = self.data.sums.total(
            lambda sums: hermite @ sums.unscaled(), terms, leave_out=False, where=data.original
        )
        return np.atleast_1d(total(g * data.scale)) / (data.count**2 * g ** (data.dim + sum(orders[0])))


def _orders(axes: tuple[int, ...], dim: int) -> Derivative:
    return tuple(axes.count(axis) for axis in range(dim))


@cache
def _laplacian(dim: int, order: int) -> tuple[tuple[Derivative, ...], np.ndarray]:
    """A power of the Laplacian as a sum of derivatives, and how often each occurs."""
    counts = Counter(_orders(axes * 2, dim) for axes in product(range(dim), repeat=order // 2))
    return tuple(counts), np.array(list(counts.values()), dtype=float)


@cache
def _tensor(dim: int, full: bool) -> tuple[tuple[Derivative, ...], np.ndarray]:
    """The distinct fourth derivatives, and which of them each entry of the tensor is; -1 for none."""
    orders: dict[Derivative, int] = {}
    places = np.full((dim,) * 4, -1)
    for a, b, c, d in product(range(dim), repeat=4):
        if full or (a == b and c == d):
            places[a, b, c, d] = orders.setdefault(_orders((a, b, c, d), dim), len(orders))
    return tuple(orders), places


@cache
def _expansion(orders: tuple[Derivative, ...]) -> tuple[list[Term], np.ndarray]:
    """Derivatives of the Gaussian of even total order, as combinations of the Gaussian times powers of U."""
    rows = []
    for derivative in orders:
        factors = [[(j, c) for j, c in enumerate(herme2poly([0] * order + [1])) if c] for order in derivative]
        rows.append({tuple(j for j, _ in parts): math.prod(c for _, c in parts) for parts in product(*factors)})
    powers = sorted({power for row in rows for power in row})
    return [Term(None, power) for power in powers], np.array([[row.get(p, 0.0) for p in powers] for row in rows])
