"""Published estimators by name. Each is only a definition, with the options under which its paper studies it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vsderive.errors import InputError


@dataclass(frozen=True)
class Published:
    title: str
    source: str
    """Empty where no citation has been checked."""
    text: str
    parameters: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Defaults for those of `derive`."""

    def parameters_with(self, given: Mapping[str, Any]) -> dict[str, Any]:
        own = [*self.parameters, *["y"] * bool(re.search(r"\by\b", self.text))]
        if stray := sorted(given.keys() - set(own)):
            raise InputError(f"{stray[0]} is no parameter of this estimator, which has {', '.join(own) or 'none'}")
        return {**self.parameters, **given}


def published(name: Any) -> Published | None:
    return PUBLISHED.get(re.sub(r"[\s_–]", "-", name.strip().lower())) if isinstance(name, str) else None


_TAU, _EDGE, _TRIANGULAR = {"tau": "(0, 1)"}, {"boundary": True}, {"kernel": "triangular"}
_JUMP = 'jump(g) = fit(g, {0}, side="right") - fit(g, {0}, side="left"); '

DENSITIES = {
    "geometric-extrapolation": Published(
        "Geometric extrapolation", "Terrell and Scott (1980)", "avg(1)**(4/3)*avg(1, 2*h)**(-1/3)"
    ),
    "twicing": Published("Twicing", "Newey, Hsieh and Robins (2004)", "2*avg(1) - kint(at(avg(1), X))"),
    "multiplicative-correction": Published(
        "Multiplicative bias correction", "Jones, Linton and Nielsen (1995)", "avg(1)*avg(1/at(avg(1), X))"
    ),
    "parametric-start": Published(
        "Parametric start", "Hjort and Glad (1995)", "f0(x)*avg(1/f0(X))", {"f0": "positive function"}
    ),
    "local-log-linear": Published(
        "Local log-linear density",
        "Hjort and Jones (1996); Loader (1996)",
        "l = a + b*U; exp(argmin(kint(exp(l)) - avg(l), (a, b))[0])",
    ),
    "local-log-quadratic": Published(
        "Local log-quadratic density",
        "Hjort and Jones (1996); Loader (1996)",
        "l = a + b*U + c*U**2; exp(argmin(kint(exp(l)) - avg(l), (a, b, c))[0])",
        options={"kernel": "gaussian"},
    ),
    "square-root-law": Published("Square-root law, in its ideal form", "Abramson (1982)", "avg(1, h/sqrt(f(X)))"),
    "boundary-kernel": Published(
        "Linear boundary kernel",
        "Jones (1993)",
        "(mu_2c*avg(1) - mu_1c*avg(U))/(mu_0c*mu_2c - mu_1c**2)",
        options=_EDGE,
    ),
    "reflection": Published("Reflection", "Schuster (1985)", "avg(1) + at(avg(1), 2*x_lo - x)", options=_EDGE),
    "gamma-kernel": Published("Gamma kernel", "Chen (2000)", "mean(gamma_pdf(X, x/h + 1, h))"),
    "beta-kernel": Published("Beta kernel", "Chen (1999)", "mean(beta_pdf(X, x/h + 1, (1 - x)/h + 1))"),
    "circular-density": Published(
        "Circular density", "Hall, Watson and Cabrera (1987)", "mean(vonmises_pdf(X, x, 1/h**2))"
    ),
    "length-biased": Published("Density from length-biased data", "Jones (1991)", "avg(1/X)/mean(1/X)"),
    "distribution": Published("Distribution function", "Azzalini (1981)", "mean(W(-U))"),
    "hazard": Published("Hazard rate", "Watson and Leadbetter (1964)", "avg(1/at(mean(Indicator(X >= x)), X))"),
    "mode": Published("Mode", "Parzen (1962)", "argmin(-at(avg(1), t), t)"),
    "density-functional": Published(
        "The density functional of order 4",
        "Hall and Marron (1987); Jones and Sheather (1991)",
        "mean(at(diff(avg(1), x, 4), X))",
    ),
}

REGRESSIONS = {
    "skewed-local-linear": Published(
        "Skewed local linear",
        "Choi and Hall (1998); for a weight that stabilises the variance, Nishida (arXiv:1704.04356)",
        "l = h*sqrt((1 + 2*lam)*mu_2/(2*lam)); "
        "(lam*fit(Y, 1, centre=x + l) + fit(Y, 1) + lam*fit(Y, 1, centre=x - l))/(1 + 2*lam)",
        {"lam": "positive"},
    ),
    "fixed-design": Published(
        "Kernel regression on a fixed design",
        "Priestley and Chao (1972); Gasser and Müller (1979)",
        "avg(Y/f(X))",
        options={"design": "fixed"},
    ),
    "direct-variance": Published("Direct variance", "Härdle and Tsybakov (1997)", "fit(Y**2, 1) - fit(Y, 1)**2"),
    "residual-variance": Published(
        "Variance from residuals", "Fan and Yao (1998)", "fit((Y - at(fit(Y, 1), X))**2, 1)"
    ),
    "relative-error": Published("Relative-error regression", "", "avg(1/Y)/avg(1/Y**2)"),
    "circular-response": Published(
        "Circular response", "Di Marzio, Panzera and Taylor (2013)", "atan2(avg(sin(Y)), avg(cos(Y)))"
    ),
    "varying-coefficient": Published("Varying coefficient", "Hastie and Tibshirani (1993)", "fit(Y, 1, on=[Z])"),
    "mixed-data": Published(
        "A discrete column, with the weight c h² on its other cells",
        "Racine and Li (2004)",
        "w = Indicator(Z == z) + c*h**2*Indicator(Z != z); avg(w*Y)/avg(w)",
        {"z": "real", "c": "nonnegative"},
    ),
    "local-logistic": Published(
        "Local linear logistic regression",
        "Fan, Heckman and Wand (1995)",
        "l = a + b*U; argmin(avg(log(1 + exp(l)) - Y*l), (a, b))[0]",
        options={"response": "binary"},
    ),
    "quantile": Published(
        "Local linear quantile",
        "Fan, Hu and Truong (1994); Yu and Jones (1998)",
        "argmin(avg(check(tau, Y - a - b*U)), (a, b))[0]",
        _TAU,
    ),
    "expectile": Published(
        "Local linear expectile",
        "",
        "r = Y - a - b*U; argmin(avg(Abs(tau - Indicator(r < 0))*r**2), (a, b))[0]",
        _TAU,
    ),
    "robust": Published(
        "Local linear M-estimator, with Huber's loss",
        "Fan, Hu and Truong (1994)",
        "argmin(avg(huber(k, Y - a - b*U)), (a, b))[0]",
        {"k": "positive"},
    ),
    "modal": Published("Local linear modal regression", "", "argmin(-avg(K(Y - a - c*U, b)), (a, c))[0]"),
    "sharp-discontinuity": Published(
        "Sharp regression discontinuity",
        "Hahn, Todd and van der Klaauw (2001)",
        _JUMP.format(1) + "jump(Y)",
        options=_TRIANGULAR,
    ),
    "corrected-discontinuity": Published(
        "Bias-corrected discontinuity, with one bandwidth",
        "Calonico, Cattaneo and Titiunik (2014)",
        _JUMP.format(2) + "jump(Y)",
        options=_TRIANGULAR,
    ),
    "fuzzy-discontinuity": Published(
        "Fuzzy regression discontinuity",
        "Hahn, Todd and van der Klaauw (2001)",
        _JUMP.format(1) + "jump(Y)/jump(Z)",
        options=_TRIANGULAR,
    ),
}

CONDITIONAL_DISTRIBUTIONS = {
    "conditional-distribution": Published(
        "Local linear conditional distribution", "Yu and Jones (1998)", "fit(Indicator(Y <= y), 1)"
    ),
    "weighted-nadaraya-watson": Published(
        "Weighted Nadaraya–Watson conditional distribution",
        "Hall, Wolff and Yao (1999)",
        "w = 1/(1 + t*U*K(U)); t = argmin(mean(log(w)), t); avg(w*Indicator(Y <= y))/avg(w)",
    ),
    "conditional-density": Published(
        "Kernel conditional density", "Hyndman, Bashtannyk and Grunwald (1996)", "avg(K(Y - y, b))/avg(1)"
    ),
    "local-linear-conditional-density": Published(
        "Local linear conditional density", "Fan, Yao and Tong (1996)", "fit(K(Y - y, b), 1)"
    ),
}

PUBLISHED = DENSITIES | REGRESSIONS | CONDITIONAL_DISTRIBUTIONS
