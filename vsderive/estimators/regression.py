"""Local polynomial regression as the regressor and the command line both ask for it."""

from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Sample
from vsderive.estimators.derivatives import MOST_DEGREE
from vsderive.estimators.families import check_family, family_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import STABILIZING, fit_sample, without_categories
from vsderive.estimators.kernels import require_nonnegative
from vsderive.estimators.quantile_fit import QuantileFit, fit_quantile
from vsderive.estimators.report import DEGREE_NAMES, summarize
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.summary import Summary


def fit_regression(
    sample: Sample,
    bandwidth: Any,
    kernel: Any,
    degree: Any,
    *,
    quantile: Any = None,
    family: Any = "gaussian",
    **options: Any,
) -> Fit:
    """The arguments are those of `KernelRegressor`, unchecked."""
    chosen = check_family(family)
    compiled = chosen.models[regression_degree(bandwidth, kernel, degree, quantile, family)]
    sample = chosen.checked(sample)
    if compiled.equations is not None:
        require_nonnegative(inputs.check_kernel(kernel), "a local likelihood")
        if quantile is not None or options.get("as_published"):
            raise InputError(f"{'as_published' if quantile is None else 'quantile'} does not go with family={family!r}")
    if quantile is not None:
        sample = without_categories(sample, {"quantile": True})
        return fit_quantile(compiled, quantile, sample, bandwidth, inputs.check_kernel(kernel), **options)
    return fit_sample(compiled, sample, bandwidth, inputs.check_kernel(kernel), **options)


def regression_degree(bandwidth: Any, kernel: Any, degree: Any, quantile: Any = None, family: Any = "gaussian") -> int:
    """The degree that these arguments ask for, with the default filled in."""
    higher_order = inputs.check_kernel(kernel).order > 2
    if degree is None:
        # A local constant quantile would take the slope of the curve for spread.
        as_in_the_paper = isinstance(bandwidth, str) and bandwidth in STABILIZING and quantile is None
        return 0 if higher_order or (as_in_the_paper and family == "gaussian") else 1
    if isinstance(degree, bool) or not isinstance(degree, int | np.integer) or not 0 <= degree <= MOST_DEGREE:
        raise InputError(f"degree must be 0, 1, 2 or 3; got {degree!r}")
    if degree and higher_order:
        raise InputError("a kernel of higher order has no second moment, so it needs degree=0")
    return int(degree)


def regression_name(fit: Fit) -> str:
    if isinstance(fit, QuantileFit):
        return f"{DEGREE_NAMES[fit.degree] if fit.degree else 'Local constant'} {fit.compiled.level:g} quantile"
    if isinstance(fit.solver, Newton):
        return f"{DEGREE_NAMES[fit.degree] if fit.degree else 'Local constant'} {family_of(fit.compiled).label}"
    return DEGREE_NAMES[fit.degree]


def regression_summary(fit: Fit) -> Summary:
    title = f"{regression_name(fit)} regression of {fit.data.target} on {', '.join(fit.data.columns)}"
    own: dict[str, Any] = {"degree": fit.degree}
    if isinstance(fit.solver, Newton) and len(fit.data.X) > 1:
        own["dispersion"] = fit.noise.dispersion(fit.solver.model).typical
    return summarize(fit, title, **own)
