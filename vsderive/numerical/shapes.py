"""Even functions as piecewise polynomials, to rounding error."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev, hermite, legendre, polynomial
from numpy.typing import NDArray

from vsderive.shape import Shape

Array = NDArray[np.float64]

DEGREE = 12
TOLERANCE = 4e-15
MAX_SPLITS = 400


def fit_even_shape(function: Callable[[Array], Array], breaks: Sequence[float]) -> Shape:
    """Fit a function that is smooth between the breaks, which run from 0 to its radius. The worst piece is halved."""
    peak = np.abs(function(breaks[-1] * np.geomspace(1e-12, 0.999, 200))).max()

    def fit(low: float, high: float) -> tuple[float, float, float, Array]:
        nodes = chebyshev.chebpts1(DEGREE + 3)
        series = np.linalg.solve(
            chebyshev.chebvander(nodes, DEGREE + 2), function((low + high + nodes * (high - low)) / 2)
        )
        # Where the function is steep, rounding u alone moves it this much, and no fit can do better.
        noise = np.finfo(float).eps * high * abs(series[1]) / (high - low) * 4
        error = (np.abs(series[-2:]).max() - noise) / peak if high - low > 1e-13 * high else 0.0
        return error, low, high, np.asarray(series[:-2], float)

    pieces = [fit(low, high) for low, high in pairwise(breaks)]
    for _ in range(MAX_SPLITS):
        worst = max(range(len(pieces)), key=lambda k: pieces[k][0])
        error, low, high, _ = pieces[worst]
        if error < TOLERANCE:
            break
        pieces[worst : worst + 1] = fit(low, (low + high) / 2), fit((low + high) / 2, high)
    right = []
    for _, low, high, series in pieces:
        powers = chebyshev.cheb2poly(chebyshev.chebtrim(series, TOLERANCE * peak / 4))
        right.append(powers / ((high - low) / 2) ** np.arange(len(powers)))
    left = [powers * (-1) ** np.arange(len(powers)) for powers in reversed(right)]
    ends = [piece[2] for piece in pieces]
    return Shape(
        (*(-end for end in reversed(ends)), 0.0, *ends), tuple(tuple(powers.tolist()) for powers in left + right)
    )


@lru_cache(maxsize=32)
def self_convolution(shape: Shape) -> tuple[Shape, float]:
    """L and w for which (K ∗ K)(u) = L(u/w)/w. L is of the same kind as K, and has the same radius."""
    return _gaussian_convolution(shape) if shape.gaussian else _piecewise_convolution(shape)


def _gaussian_convolution(shape: Shape) -> tuple[Shape, float]:
    (factor,) = shape.coefficients
    nodes, weights = hermite.hermgauss(len(factor))
    width, total = float(np.sqrt(2)), polynomial.Polynomial([0.0])
    for node, weight in zip(nodes, weights, strict=True):
        above, below = (
            polynomial.Polynomial(factor)(polynomial.Polynomial([side * node, width / 2])) for side in (1, -1)
        )
        total += weight * above * below
    coefficients = width * np.asarray(total.coef, float)
    coefficients[1::2] = 0
    return Shape((), (tuple(coefficients.tolist()),)), width


def _piecewise_convolution(shape: Shape) -> tuple[Shape, float]:
    breaks = np.array(shape.breaks)
    nodes, weights = legendre.leggauss(max(map(len, shape.coefficients)))

    def value(u: float) -> float:
        ends = np.unique(np.clip(np.r_[breaks, 2 * u - breaks], 2 * u - shape.radius, shape.radius))
        half = np.diff(ends)[:, None] / 2
        places = ends[:-1, None] + half * (1 + nodes)
        return 2 * np.sum(half * weights * shape(places) * shape(2 * u - places))

    # A fitted kernel's many joints are smooth, so only an exact kernel's are kinks of the convolution.
    kinks = breaks if len(breaks) < 10 else breaks[[0, -1]]
    ends = np.unique(np.abs(np.add.outer(kinks, kinks)) / 2)
    return fit_even_shape(np.vectorize(value), ends.tolist()), 2.0
