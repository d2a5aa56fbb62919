"""Kernel estimates of the integrals of a density times its own derivatives, with a Gaussian pilot kernel."""

import math
from collections import Counter
from functools import cache, cached_property
from itertools import product

import numpy as np
from numpy.polynomial.hermite_e import herme2poly

from vsderive.estimators.kde.design import Design
from vsderive.sums import Term

Derivative = tuple[int, ...]  # the order on each axis
_STEP, _MARGIN = 0.35, 12  # in pilot bandwidths, and in steps; they leave a relative error under 1e-10
_SHORT = 1000  # steps, too few to be worth looking for gaps


class Functionals:
    """ψ_r = ∫f D^r f for the columns divided by their scales, with the diagonal terms (Jones and Sheather, 1991)."""

    def __init__(self, design: Design, full: bool) -> None:
        self.design, self.full = design, full
        self._known: dict[tuple[tuple[Derivative, ...], float], np.ndarray] = {}

    def laplacian(self, order: int, g: float) -> float:
        """∫f Δ^(order/2) f with the pilot bandwidth g."""
        orders, counts = _laplacian(self.design.dim, order)
        return float(counts @ self._estimate(orders, g))

    def curvature(self, g: float) -> np.ndarray:
        """The tensor ∫∂a∂b f ∂c∂d f. For diagonal bandwidths only the entries with a = b and c = d are filled in."""
        orders, places = _tensor(self.design.dim, self.full)
        return np.append(self._estimate(orders, g), 0.0)[places]

    def _estimate(self, orders: tuple[Derivative, ...], g: float) -> np.ndarray:
        if (orders, g) not in self._known:
            nodes = self._nodes(g)
            found = self._by_pairs(orders, g) if nodes is None else self._by_quadrature(orders[0][0], g, nodes)
            self._known[orders, g] = found
        return self._known[orders, g]

    def _by_pairs(self, orders: tuple[Derivative, ...], g: float) -> np.ndarray:
        design = self.design
        terms, hermite = _expansion(orders)
        total = self.design.sums.total(
            lambda sums: hermite @ sums.unscaled(), terms, leave_out=False, where=design.original
        )
        return np.atleast_1d(total(g * design.scale)) / (design.count**2 * g ** (design.dim + sum(orders[0])))

    def _nodes(self, g: float) -> np.ndarray | None:
        """Even steps over each run of one column's values, if they are fewer than the values."""
        design = self.design
        if design.dim > 1 or design.original is not None:
            return None
        x, step = design.X[:, 0], _STEP * g * design.scale[0]
        # Far from zero, the nodes would be rounded off their places.
        if abs(x[len(x) // 2]) > 1e8 * step or max(-x[0], x[-1]) > 1e11 * step:
            return None
        if x[-1] - x[0] < _SHORT * step:
            return x[0] + step * np.arange(-_MARGIN, (x[-1] - x[0]) / step + _MARGIN)
        ends = np.flatnonzero(self._gaps > 2 * _MARGIN * step)
        lows, highs = x[np.append(0, ends + 1)], x[np.append(ends, -1)]
        counts = ((highs - lows) / step).astype(int) + 2 * _MARGIN + 1
        if counts.sum() > len(x):
            return None
        places = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts) - _MARGIN
        return np.repeat(lows, counts) + step * places

    @cached_property
    def _gaps(self) -> np.ndarray:
        return np.diff(self.design.X[:, 0])

    def _by_quadrature(self, order: int, g: float, nodes: np.ndarray) -> np.ndarray:
        """The sum over all pairs is ±∫(f̂^(r/2))² at bandwidth g/√2, and for Gaussians the trapezoid rule is exact."""
        terms, hermite = _expansion(((order // 2,),))
        narrow = g / math.sqrt(2)
        slope = hermite @ self.design.sums.at(nodes, narrow * self.design.scale, terms).unscaled()
        return (
            (-1) ** (order // 2) * _STEP * g * (slope**2).sum(axis=1) / (self.design.count**2 * narrow ** (order + 2))
        )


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
    """Derivatives of the Gaussian, up to the sign (-1)^order, as combinations of the Gaussian times powers of U."""
    rows = []
    for derivative in orders:
        factors = [[(j, c) for j, c in enumerate(herme2poly([0] * order + [1])) if c] for order in derivative]
        rows.append({tuple(j for j, _ in parts): math.prod(c for _, c in parts) for parts in product(*factors)})
    powers = sorted({power for row in rows for power in row})
    return [Term(None, power) for power in powers], np.array([[row.get(p, 0.0) for p in powers] for row in rows])
