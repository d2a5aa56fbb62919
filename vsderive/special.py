"""The few special functions that a fit needs. Importing scipy's takes longer than a small fit does."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_MOST_FREEDOM = 1e15


def _elementwise(function: Callable[[float], float]) -> Callable[[ArrayLike], Any]:
    each = np.frompyfunc(function, 1, 1)
    return lambda x: np.asarray(each(x), dtype=float)[()]


gamma = _elementwise(math.gamma)
normal_cdf = _elementwise(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
normal_quantile = NormalDist().inv_cdf


@lru_cache(maxsize=1024)
def student_point(tail: float, freedom: float = math.inf) -> float:
    """The value that Student's t exceeds with probability `tail`, which is at most 1/2.

    With t = √freedom sinh u, the density of u is proportional to cosh(u)^-freedom. That is log-concave, so Newton's
    method on the logarithm of its tail converges from any start.
    """
    normal = -normal_quantile(tail)
    if not freedom < _MOST_FREEDOM:
        return normal
    u, wanted = math.asinh(normal / math.sqrt(freedom)), math.log(2 * tail * _tail_over_density(0.0, freedom))
    for _ in range(50):
        ratio = _tail_over_density(u, freedom)
        step = ratio * (math.log(ratio) - freedom * float(_log_cosh(u)) - wanted)
        u += step
        if abs(step) <= 1e-7 * u:
            break
    return math.sqrt(freedom) * math.sinh(u)


def student_points(tail: float, freedoms: ArrayLike) -> np.ndarray:
    """For many degrees of freedom, taken as 2 at the least. The point is nearly linear in their inverse."""
    known = np.linspace(1e-16, 0.5, 41)
    return np.interp(1 / np.fmax(freedoms, 2.0), known, [student_point(tail, 1 / each) for each in known.tolist()])


def _tail_over_density(u: float, freedom: float) -> float:
    """By Gauss's rule, out to where the density has fallen by a factor e^36."""
    (nodes, weights), start = _gauss_rule(), _log_cosh(u)
    end = float(start) + 36 / freedom
    half = (end + math.log1p(math.sqrt(-math.expm1(-2 * end))) - u) / 2  # half of acosh(exp(end)) - u
    return half * float(weights @ np.exp(freedom * (start - _log_cosh(u + half * (1 + nodes)))))


def _log_cosh(u: Any) -> Any:
    return np.log1p(2 * np.sinh(u / 2) ** 2)


@cache
def _gauss_rule() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(48)
