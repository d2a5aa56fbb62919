"""A fit's values as a user gets them: with a warning wherever they are not what was asked for."""

import warnings
from typing import Any

import numpy as np

from vsderive.estimators.derivatives import check_derivative
from vsderive.estimators.fit import Fit


class DegreeWarning(UserWarning):
    """At some points the local polynomial was ill-conditioned, and a lower degree was used."""


def predict(fit: Fit, points: np.ndarray, derivative: Any, return_std: bool) -> tuple[np.ndarray, Any]:
    """The values at points in the fit's own coordinates, and their standard errors if those are asked for."""
    value, error, degree = fit.estimate(points, check_derivative(derivative, fit), return_std)
    if lowered := np.count_nonzero(degree < fit.degree - 0.5):
        message = f"the data cannot support degree {fit.degree} at {lowered} of {len(points)} points"
        warnings.warn(f"{message}, so it was lowered there; see degree_at", DegreeWarning, stacklevel=3)
    if not fit.is_local_model and len(undefined := np.flatnonzero(~np.isfinite(value))):
        message = f"the definition has no finite value at {len(undefined)} of {len(points)} points"
        warnings.warn(f"{message}, first in row {undefined[0]}, even in a full window", RuntimeWarning, stacklevel=3)
    return value, error
