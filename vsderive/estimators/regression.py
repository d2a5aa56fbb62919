"""Local polynomial regression as the regressor and the command line both ask for it."""

from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.data import Sample
from vsderive.estimators.derivatives import MOST_DEGREE
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import STABILIZING, fit_sample
from vsderive.estimators.report import DEGREE_NAMES, summarize
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators


def fit_regression(sample: Sample, bandwidth: Any, kernel: Any, degree: Any, **options: Any) -> Fit:
    """The arguments are those of `KernelRegressor`, unchecked."""
    compiled = estimators.LEAST_SQUARES[regression_degree(bandwidth, kernel, degree)]
    return fit_sample(compiled, sample, bandwidth, inputs.check_kernel(kernel), **options)


def regression_degree(bandwidth: Any, kernel: Any, degree: Any) -> int:
    """The degree that these arguments ask for, with the default filled in."""
    higher_order = inputs.check_kernel(kernel).order > 2
    if degree is None:
        return 0 if higher_order or (isinstance(bandwidth, str) and bandwidth in STABILIZING) else 1
    if isinstance(degree, bool) or not isinstance(degree, int | np.integer) or not 0 <= degree <= MOST_DEGREE:
        raise InputError(f"degree must be 0, 1, 2 or 3; got {degree!r}")
    if degree and higher_order:
        raise InputError("a kernel of higher order has no second moment, so it needs degree=0")
    return int(degree)


def regression_name(fit: Fit) -> str:
    return DEGREE_NAMES[fit.degree]


def regression_summary(fit: Fit) -> Summary:
    title = f"{regression_name(fit)} regression of {fit.data.target} on {', '.join(fit.data.columns)}"
    return summarize(fit, title, degree=fit.degree)
