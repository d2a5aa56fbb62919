"""Many bracketed roots at once."""

from collections.abc import Callable

import numpy as np

from vsderive.evaluation.arrays import EPSILON


def bracketed_roots(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    a: np.ndarray,
    b: np.ndarray,
    at_a: np.ndarray,
    at_b: np.ndarray,
) -> np.ndarray:
    """Where `function(x, which)` changes sign between a and b, to rounding error, by the Anderson-Björck method.

    scipy's `find_root` does the same, but its cost a call would be most of the cost of a table.
    """
    roots, which = np.where(at_a == 0, a, b), np.flatnonzero((at_a != 0) & (at_b != 0))
    a, b, at_a, at_b = a[which], b[which], at_a[which], at_b[which]
    tolerance = 2 * EPSILON * np.maximum(abs(a), abs(b)) + 1e-300
    with np.errstate(all="ignore"):
        for step in range(100):
            if not len(which):
                break
            # A jump, or a function of wild scale, defeats interpolation; halving always ends.
            share = at_b / (at_b - at_a) if step < 10 else 0.5
            least = tolerance / abs(a - b)
            x = b + (a - b) * np.fmin(np.fmax(share, least), 1 - least)
            at_x = function(x, which)
            crossed = (at_x > 0) != (at_b > 0)
            damping = 1 - at_x / at_b
            a, at_a = np.where(crossed, b, a), np.where(crossed, at_b, at_a * np.where(damping > 0, damping, 0.5))
            b, at_b, roots[which] = x, at_x, x
            going = (abs(a - b) > 2 * tolerance) & (at_x != 0)
            if not going.all():
                which, a, b, at_a, at_b, tolerance = (part[going] for part in (which, a, b, at_a, at_b, tolerance))
    return roots
