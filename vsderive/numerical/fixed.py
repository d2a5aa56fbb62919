"""The best fixed bandwidths, when there are several: one for each axis, or one for each class."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vsderive.errors import InputError

Array = NDArray[np.float64]

_REACH = 20
_NO_MINIMUM = "no fixed bandwidths are best: the leading bias vanishes, or can be cancelled, as some of them grow"


@np.errstate(all="ignore")
def best_bandwidths(
    gram: ArrayLike, bias_powers: ArrayLike, variances: ArrayLike, variance_powers: ArrayLike, n: float = 1
) -> tuple[Array, float]:
    """The bandwidths that minimise the AMISE, and that minimum.

    The AMISE is Σⱼₖ gram[j, k] h^bias_powers[j] h^bias_powers[k] + Σₗ variances[l] / (n h^variance_powers[l]).
    """
    from scipy.optimize import minimize

    gram, rising, falling = (np.atleast_2d(np.asarray(each, float)) for each in (gram, bias_powers, variance_powers))
    size = rising.shape[1]
    weights = np.r_[gram.ravel(), np.ravel(variances) / n]
    powers = np.r_[(rising[:, None] + rising).reshape(-1, size), -falling]

    def terms(t: Array) -> Array:
        return weights * np.exp(powers @ t)

    def slope(t: Array) -> Array:
        return terms(t) @ powers / terms(t).sum()

    def curvature(t: Array) -> Array:
        return (powers.T * terms(t)) @ powers / terms(t).sum() - np.outer(slope(t), slope(t))

    # The search starts where the terms are most nearly equal, which makes it blind to the units.
    pure = np.r_[np.eye(len(gram), dtype=bool).ravel(), np.ones(len(falling), bool)] & (weights > 0)
    centre = np.linalg.lstsq(np.c_[powers[pure], np.ones(pure.sum())], -np.log(weights[pure]))[0][:size]
    # Only cross terms of opposite signs can make several local minima.
    shifts = [
        np.zeros(size),
        *(step * axis for step, axis in product((-2, -0.5, 0.5, 2), np.eye(size)) if gram.min() < 0),
    ]

    def log_risk(t: Array) -> tuple[float, Array]:
        """It is flat far from the centre, where a risk with no minimum leads."""
        if not np.abs(t - centre).max() < _REACH:
            return log_risk(centre + 0.99 * _REACH * (t - centre) / np.abs(t - centre).max())[0], np.zeros(size)
        return np.log(max(terms(t).sum(), 1e-15 * np.abs(terms(t)).sum())), slope(t)

    found = [minimize(log_risk, centre + shift, jac=True, method="BFGS") for shift in shifts]
    t = min(found, key=lambda each: each.fun).x
    for _ in range(8):
        if not np.isfinite(curvature(t)).all() or np.linalg.eigvalsh(curvature(t))[0] < 1e-7:
            raise InputError(_NO_MINIMUM)
        t = t - np.linalg.solve(curvature(t), slope(t))
    if not np.abs(slope(t)).max() < 1e-5 or terms(t).sum() < 1e-10 * np.abs(terms(t)).sum():
        raise InputError(_NO_MINIMUM)
    return np.exp(t), float(terms(t).sum())
