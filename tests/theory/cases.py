"""Published estimators, and others, with the numbers at which the harness compares them."""

import sympy as sp

from tests.theory.harness import Case
from tests.theory.worlds import HUMPED, x

MODE = float(sp.nsolve(HUMPED[0].diff(x), 0.2))
_TAU, _Y = {"tau": 0.75}, {"y": 3.6}


def named(*cases):
    return {case.estimator + " at the boundary" * bool(case.options.get("boundary")): case for case in cases}


PUBLISHED_CASES = named(
    Case("avg(1)"),
    Case("diff(avg(1), x, 2)", "gaussian"),
    Case("avg(Y)/avg(1)"),
    Case("fit(Y, 1)"),
    Case("fit(Y, 2)"),
    Case("fit(Y, 2, derivative=1)"),
    Case("fit(Y, 1)", "gaussian", 0.002, options={"boundary": True}),
    Case("geometric-extrapolation"),
    Case("twicing", "gaussian", 0.01, reach=14),
    Case("multiplicative-correction", "gaussian", 0.01, reach=14),
    Case("parametric-start", values={"f0": 1 + x**2}),
    Case("local-log-linear", start=0),
    Case("local-log-quadratic", "gaussian", 0.04, start=0),
    Case("square-root-law", "gaussian", 0.01),
    Case("boundary-kernel", "gaussian", 0.002),
    Case("reflection", "gaussian", 0.002),
    Case("gamma-kernel", h=0.0005),
    Case("beta-kernel", h=0.0005),
    Case("circular-density", h=0.005),
    Case("length-biased", h=0.005),
    Case("distribution"),
    Case("hazard", h=0.01),
    Case("mode", "gaussian", 0.05, density=HUMPED, point=MODE, start=MODE),
    Case("density-functional", "gaussian", 0.12, density=HUMPED, n=1e16),
    Case("skewed-local-linear", "gaussian", 0.01, {"lam": 0.3}, reach=10),
    Case("fixed-design"),
    Case("direct-variance"),
    Case("residual-variance", "gaussian", 0.005, reach=14),
    Case("relative-error"),
    Case("circular-response"),
    Case("varying-coefficient"),
    Case("mixed-data", values={"z": 1, "c": 2}),
    Case("local-logistic", start=0),
    Case("quantile", h=0.07, values=_TAU),
    Case("expectile", h=0.07, values=_TAU),
    Case("robust", h=0.07, values={"k": 0.3}),
    Case("modal", "gaussian", 0.015, {"b": 1.5}, start=3.5, reach=6),
    Case("sharp-discontinuity", "triangular", 0.005),
    Case("corrected-discontinuity", "triangular", 0.005),
    Case("fuzzy-discontinuity", "triangular", 0.005),
    Case("conditional-distribution", h=0.06, values=_Y),
    Case("weighted-nadaraya-watson", h=0.06, values=_Y, start=0),
    Case("conditional-density", "gaussian", 0.008, _Y | {"b": 1.5}),
    Case("local-linear-conditional-density", "gaussian", 0.008, _Y | {"b": 1.5}),
)
