"""Published estimators, and others, with the numbers at which the harness compares them."""

import sympy as sp
from scipy.optimize import brentq
from scipy.special import ndtr

from tests.theory.harness import Case
from tests.theory.worlds import HUMPED, x

MODE = float(sp.nsolve(HUMPED[0].diff(x), 0.2))
QUANTILE = brentq(lambda t: (2 * ndtr(t) + ndtr(t - 1)) / 3 - 0.3, -3, 3)
_TAU, _Y = {"tau": 0.75}, {"y": 3.6}
TRANSFORMED = "mean(K(log(X) - log(x), h))/x"
_SIDED_MEDIAN = "argmin(avg(Indicator(U {} 0)*check(0.5, Y - a - b*U)), (a, b))[0]"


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

# Made up once the engine was finished, to see how it does on definitions that it was not built around.
FURTHER_CASES = named(
    Case("exp(argmin(avg(Y*exp(-a - b*U - c*U**2) + a + b*U + c*U**2), (a, b, c))[0])", h=0.06, start=1),
    Case(
        "argmin(avg(check(0.75, Y - a - b*U)), (a, b))[0] - argmin(avg(check(0.25, Y - a)), a)",
        h=0.07,
    ),
    Case("argmin(avg(log(1 + (Y - a - b*U)**2)), (a, b))[0]"),
    Case("e = fit(Y, 0); e + fit(Y - at(e, X), 0)", "gaussian", 0.01, reach=14),
    Case("e = fit(Y, 1); e*fit(Y/at(e, X), 1)", "gaussian", 0.01, reach=14),
    Case("avg(1, h/sqrt(at(avg(1), X)))", "gaussian", 0.01, reach=16),
    Case("k = gamma_pdf(X, x/h + 1, h); mean(k*Y)/mean(k)", h=0.0005),
    Case("solve(at(mean(W(-U)), t) - 0.3, t)", "biweight", 0.05, density=HUMPED, point=QUANTILE, start=QUANTILE),
    Case("fit(W(y - Y, b), 1)", "gaussian", 0.01, _Y | {"b": 1.5}),
    Case(
        "r = Y - at(fit(Y, 1), X); s = Z - at(fit(Z, 1), X); fit(r*s, 1)/sqrt(fit(r**2, 1)*fit(s**2, 1))",
        "gaussian",
        0.005,
        reach=14,
    ),
    Case("solve(fit(W(t - Y, b), 1) - 0.75, t)", "gaussian", 0.01, {"b": 1.5}, start=3.7),
    Case("q = argmin(avg(check(0.75, Y - a - b*U)), (a, b))[0]; q + 4*fit(Max(Y - q, 0), 1)", h=0.1),
    Case("argmin(avg(s + c*U + (Y - a - b*U)**2*exp(-s - c*U)), (a, b, s, c))[2]", h=0.03),
    Case('fit(Y, 2, derivative=1, side="right") - fit(Y, 2, derivative=1, side="left")', "triangular", 0.005),
    Case("mean(K(at(x + h*avg(U)/avg(1)/2, X) - x, h))", "gaussian", reach=16),
    Case(TRANSFORMED, "gaussian"),
    Case("fit(K(Y - y, b), 1)/(1 - fit(Indicator(Y <= y), 1))", "gaussian", 0.008, _Y | {"b": 1.5}),
    Case(f"{_SIDED_MEDIAN.format('>')} - {_SIDED_MEDIAN.format('<')}", "triangular", 0.03),
    Case("e = avg(Y)/avg(1); fit(Abs(Y - at(e, X)), 1)", "gaussian", 0.04, reach=14),
    Case(
        "k = lognormal_pdf(X, log(x), h); s1 = mean(k*(X - x)); s2 = mean(k*(X - x)**2); "
        "(s2*mean(k*Y) - s1*mean(k*(X - x)*Y))/(mean(k)*s2 - s1**2)"
    ),
)
