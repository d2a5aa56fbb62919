"""A local minimum in a few variables. scipy's optimisers take longer to load than most tables take to compute."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_MOST_STEPS = 300
_SHARES = 0.5 ** np.arange(40)


def descend(objective: Callable[[Array], tuple[float, Array]], x: Array, flat: float) -> Array:
    """By BFGS from `x`, until the slope is below `flat` or no step gains. The objective gives its value and slope."""
    (value, slope), inverse = objective(x), np.eye(len(x))
    for _ in range(_MOST_STEPS):
        if not np.abs(slope).max() > flat:
            break
        direction = -inverse @ slope
        for step in np.outer(_SHARES, direction / max(1, np.abs(direction).max())):
            new_value, new_slope = objective(x + step)
            # Near the minimum the gain is lost in rounding, while the slope still shows the way.
            if new_value <= value + 1e-4 * step @ slope + 1e-14 * (1 + abs(value)):
                break
        else:
            break
        if (curvature := step @ (new_slope - slope)) > 0:
            turn = np.eye(len(x)) - np.outer(step, new_slope - slope) / curvature
            inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
        x, value, slope = x + step, new_value, new_slope
    return x
