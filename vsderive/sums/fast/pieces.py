"""A compact kernel's terms as polynomials on each piece, for the methods that work with moments over a window."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import Polynomial

from vsderive.shape import Shape


@lru_cache(maxsize=64)
def local_pieces(shape: Shape) -> tuple[np.ndarray, tuple[Polynomial, ...]]:
    """Each piece's origin, and the kernel there in powers of u - origin.

    A piece that touches 0 is expanded about 0 if that costs few digits, so that sums of powers of U keep their
    relative accuracy where every U is small. Any other is expanded about its middle.
    """
    origins, polynomials = [], []
    for (low, high), middle, row in zip(pairwise(shape.breaks), shape.middles, shape.coefficients, strict=True):
        about_middle = Polynomial(row)
        about_zero = about_middle(Polynomial([-middle, 1]))
        at_zero = low <= 0 <= high and _size(about_zero, max(-low, high)) <= 100 * _size(about_middle, high - middle)
        origins.append(0.0 if at_zero else middle)
        polynomials.append((about_zero if at_zero else about_middle).trim())
    return np.array(origins), tuple(polynomials)


def _size(polynomial: Polynomial, radius: float) -> float:
    return float(Polynomial(np.abs(polynomial.coef))(radius))


def term_polynomials(shape: Shape, factors: list[tuple[int, bool]]) -> np.ndarray:
    """(pieces, factors, coefficients): u**power times the kernel or its square, for each (power, squared)."""
    origins, kernels = local_pieces(shape)
    degree = max(kernel.degree() for kernel in kernels)
    out = np.zeros((len(kernels), len(factors), max(degree * (1 + squared) + power + 1 for power, squared in factors)))
    for piece, (origin, kernel) in enumerate(zip(origins, kernels, strict=True)):
        for k, (power, squared) in enumerate(factors):
            row = kernel.coef.astype(float)
            row = np.convolve(row, row) if squared else row
            for _ in range(power):
                row = np.convolve(row, [origin, 1.0])
            out[piece, k, : len(row)] = row
    return out
