"""Widening of the windows that hold too little data."""

from collections.abc import Callable

import numpy as np

from vsderive.sums import Sums

_MOST_STEPS = 60
_SECANT_STEPS = 10
_LATTICE = 2.0**17


def widen(
    sums: Sums,
    thin: np.ndarray,
    support: Callable[[np.ndarray], np.ndarray],
    most: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Multiply h at the points `thin` until `support` of the sums reaches 1, but by no more than `most`.

    Returns the sums' values and log scale at those points, and the factors.
    """

    def shortfall(values: np.ndarray) -> np.ndarray:
        # The aim lies just inside, so that the last step ends with enough support.
        return np.log(np.clip(support(values), 0.02, 50)) - tolerance / 2

    values, h, top = sums.values[:, thin], sums.h[thin], np.log(np.maximum(most, 1))
    low, high = np.zeros(len(thin)), np.full(len(thin), np.inf)
    last, last_gap = low.copy(), shortfall(values)
    t = np.minimum(np.clip(-last_gap / h.shape[1], 0.02, 0.7), top)
    log_scale, growth, active = sums.log_scale[thin], low.copy(), np.arange(len(thin))
    for step in range(_MOST_STEPS):
        # On a lattice of factors, rounding in the sums cannot make one call's bandwidth differ from another's.
        t = np.ceil(t * _LATTICE) / _LATTICE
        trial = sums.again(thin[active], h[active] * np.exp(t)[:, None])
        gap = shortfall(trial.values)
        enough = (gap >= -tolerance / 2) | (t >= top)
        done = active[enough]
        values[:, done], log_scale[done], growth[done] = trial.values[:, enough], trial.log_scale[enough], t[enough]
        low, high = np.where(enough, low, t), np.where(enough, t, high)
        going = ~(enough & (gap <= tolerance / 2)) & (high - low > tolerance)
        if not going.any():
            break
        with np.errstate(all="ignore"):
            secant = t - gap * (t - last) / (gap - last_gap)
        ceiling = np.minimum(high, 2 * t + 0.3)
        trusted = (low < secant) & (secant < ceiling) & (step < _SECANT_STEPS)
        following = np.minimum(np.where(trusted, secant, np.where(high < np.inf, (low + high) / 2, ceiling)), top)
        active, last, last_gap, t, low, high, top = (
            part[going] for part in (active, t, gap, following, low, high, top)
        )
    return values, log_scale, np.exp(growth)
