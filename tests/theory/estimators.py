"""Each estimator twice: as `derive` takes it, and as plain Python over a numerical `avg`, with its true limit."""

from collections.abc import Callable
from dataclasses import dataclass, field

import mpmath
import sympy as sp

from vsderive.theory import substitute

x = sp.Symbol("x", real=True)
POINT = sp.Rational(2, 5)
F = sp.exp(x) / (sp.E - 1)
M = sp.Rational(1, 4) + sp.sin(2 * x) / 3 + x**7 / 5
# The noise is SCALE (E - 1) with E standard exponential, so it is skewed.
SCALE = (1 + x**2) / 5
VALUES = {"f": F, "m": M, "sigma2": SCALE**2, "moment3": 2 * SCALE**3, "moment4": 9 * SCALE**4}
VALUES |= {"f1": 7 * F * M, "f0": 3 * F * (1 - M)}


def biweight(u, slope=0):
    return 15 * [(1 - u**2) ** 2, -4 * u * (1 - u**2), 12 * u**2 - 4][slope] / 16


def value(expr, **numbers):
    return substitute(expr, VALUES).subs({s: numbers.get(s.name, POINT) for s in expr.free_symbols}).evalf(60)


def polynomial(degree, derivative):
    def estimate(avg, h, lib):
        powers = range(degree + 1)
        sums = [avg(u=j) for j in range(2 * degree + 1)]
        rows = [[sums[j + k] for k in powers] for j in powers]
        return (
            lib.solve(rows, [avg(y=1, u=j) for j in powers])[derivative]
            * int(mpmath.factorial(derivative))
            / h**derivative
        )

    options = {"degree": degree, "derivative": derivative}
    return Case("local-polynomial", estimate, M.diff(x, derivative), options)


@dataclass
class Case:
    text: str
    estimate: Callable
    limit: sp.Expr
    options: dict = field(default_factory=dict)

    @property
    def binary(self):
        return self.text == "binary" or "response" in self.options


def _variance(avg, h, lib):
    return avg(y=2) / avg() - (avg(y=1) / avg()) ** 2


CASES = {
    "nadaraya-watson": Case("nadaraya-watson", lambda avg, h, lib: avg(y=1) / avg(), M),
    "local-linear": Case("local-linear", polynomial(1, 0).estimate, M),
    **{
        f"degree {d}, derivative {k}": polynomial(d, k)
        for d, k in [(0, 0), (1, 1), (2, 0), (2, 1), (3, 1), (3, 2), (5, 0)]
    },
    "density": Case("density", lambda avg, h, lib: avg(), F),
    "density slope": Case("density", lambda avg, h, lib: -avg(slope=1) / h, F.diff(x), {"derivative": 1}),
    "density curvature": Case("density", lambda avg, h, lib: avg(slope=2) / h**2, F.diff(x, 2), {"derivative": 2}),
    # Here c = 2 a.
    "binary": Case("binary", lambda avg, h, lib: avg(y=1) / (avg(y=1) + avg(scale=2) - avg(y=1, scale=2)), M),
    "conditional variance": Case("avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2", _variance, SCALE**2),
    "conditional deviation": Case(
        "sqrt(avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2)", lambda avg, h, lib: _variance(avg, h, lib) ** 0.5, SCALE
    ),
    "log density": Case("log(avg(1))", lambda avg, h, lib: lib.log(avg()), sp.log(F)),
    "logit": Case(
        "log(avg(Y)/avg(1 - Y))",
        lambda avg, h, lib: lib.log(avg(y=1) / (avg() - avg(y=1))),
        sp.log(M / (1 - M)),
        {"response": "binary"},
    ),
    "jackknife": Case(
        "(4*avg(Y)/avg(1) - avg(Y, 2*h)/avg(1, 2*h))/3",
        lambda avg, h, lib: (4 * avg(y=1) / avg() - avg(y=1, scale=2) / avg(scale=2)) / 3,
        M,
    ),
    "two free bandwidths": Case("avg(Y, c)/avg(1, a)", lambda avg, h, lib: avg(y=1, scale=2) / avg(), M),
    "slope of the regression": Case(
        "diff(avg(Y)/avg(1), x)",
        lambda avg, h, lib: (avg(y=1) * avg(slope=1) / avg() ** 2 - avg(y=1, slope=1) / avg()) / h,
        M.diff(x),
    ),
    "powers and slopes at two scales": Case(
        "diff(avg(U**2, 2*h), x) - avg(U)/h + avg(U*Y, 2*h)/h",
        lambda avg, h, lib: (
            -(2 * avg(u=1, scale=2) + avg(u=2, slope=1, scale=2)) / (2 * h) + (avg(y=1, u=1, scale=2) - avg(u=1)) / h
        ),
        2 * (F * M).diff(x) / 7,
    ),
    "coefficient of variation": Case(
        "sqrt(avg(Y**2)*avg(1) - avg(Y)**2)/Abs(avg(Y - 1))",
        lambda avg, h, lib: _variance(avg, h, lib) ** 0.5 / abs(avg(y=1) / avg() - 1),
        SCALE / (1 - M),
    ),
    "mean shift": Case("7*avg(U)/avg(1)/h", lambda avg, h, lib: 7 * avg(u=1) / avg() / h, F.diff(x) / F),
}
