"""A smooth function that has no formula, and is computed in floating point."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import arb

ACCURACY = 1e-12
"""The relative error that such a function is taken to have."""


class Computed(sp.Function):
    """A subclass gives `fdiff` and `numeric`. Its enclosures are estimates, and no proof."""

    is_real = True
    numeric: Callable[..., np.ndarray]
    """The values at arrays of floats, one for each argument."""


def estimated_range(numeric: Callable[..., np.ndarray], ranges: Sequence[tuple[Any, Any]]) -> tuple[Any, Any]:
    """The value in the middle, give or take twice its changes towards the ends of each argument's range."""
    middles = [(low + high) / 2 for low, high in ranges]
    centre = numeric(*middles)
    radius = ACCURACY * np.abs(centre)
    for k, ends in enumerate(ranges):
        moved = [numeric(*middles[:k], end, *middles[k + 1 :]) for end in ends]
        radius = radius + 2 * np.maximum(*np.abs(np.subtract(moved, centre)))
    return centre - radius, centre + radius


def on_a_ball(numeric: Callable[..., np.ndarray], *arguments: Any) -> arb:
    with np.errstate(all="ignore"):
        return arb(float(numeric(*(np.float64(float(each)) for each in arguments)))) * arb(1, ACCURACY)
