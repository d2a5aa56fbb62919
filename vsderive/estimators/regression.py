"""Local polynomial regression as the regressor and the command line both ask for it."""

from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Sample
from vsderive.estimators.derivatives import MOST_DEGREE
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import STABILIZING, fit_sample
from vsderive.estimators.quantile_fit import QuantileFit, fit_quantile
from vsderive.estimators.report import DEGREE_NAMES, summarize
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators


def fit_regression(
    sample: Sample, bandwidth: Any, kernel: Any, degree: Any, *, quantile: Any = None, **options: Any
) -> Fit:
    """The arguments are those of `KernelRegressor`, unchecked."""
    compiled = estimators.LEAST_SQUARES[regression_degree(bandwidth, kernel, degree, quantile)]
    if quantile is not None:
        return fit_quantile(compiled, quantile, sample, bandwidth, inputs.check_kernel(kernel), **options)
    return fit_sample(compiled, sample, bandwidth, inputs.check_kernel(kernel), **options)


def regression_degree(bandwidth: Any, kernel: Any, degree: Any, quantile: Any = None) -> int:
    """The degree that these arguments ask for, with the default filled in."""
    higher_order = inputs.check_kernel(kernel).order > 2
    if degree is None:
        # A local constant quantile would take the slope of the curve for spread.
        as_in_the_paper = isinstance(bandwidth, str) and bandwidth in STABILIZING and quantile is None
        return 0 if higher_order or as_in_the_paper else 1
    if isinstance(degree, bool) or not isinstance(degree, int | np.integer) or not 0 <= degree <= MOST_DEGREE:
        raise InputError(f"degree must be 0, 1, 2 or 3; got {degree!r}")
    if degree and higher_order:
        raise InputError("a kernel of higher order has no second moment, so it needs degree=0")
    return int(degree)


def regression_name(fit: Fit) -> str:
    if isinstance(fit, QuantileFit):
        return f"{DEGREE_NAMES[fit.degree] if fit.degree else 'Local constant'} {fit.compiled.level:g} quantile"
    return DEGREE_NAMES[fit.degree]


def regression_summary(fit: Fit) -> Summary:
    title = f"{regression_name(fit)} regression of {fit.data.target} on {', '.join(fit.data.columns)}"
    return summarize(fit, title, degree=fit.degree)
