"""Refusing a formula that is not real, or not positive, somewhere on the domain."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.risk.quadrature import Program, Region, minimum


def scattered(region: Region, count: int) -> np.ndarray:
    """Working coordinates of fixed points all over the region. On an infinite axis most are near the origin."""
    shares = np.random.default_rng(0).random((count, region.dim))
    centre = np.clip(0, region.low, region.high)
    bunched = np.where(shares < 0.5, region.low - centre, region.high - centre) * (2 * shares - 1) ** 6
    return np.where(region.stretched, centre + bunched, region.low + (region.high - region.low) * shares).T


def require_defined(what: str, expression: sp.Expr, region: Region, place: np.ndarray | None) -> None:
    """At the one place, or else as `require_real`, with a search for narrow dips under logarithms and roots."""
    if place is not None:
        if np.isnan(Program([expression], region)(place)).any():
            raise InputError(f"{what} is not a real number at {region.place(place[:, 0])}")
        return
    require_real(what, expression, region)
    if expression.has(sp.Piecewise):  # a branch need not be defined where it is not taken
        return
    roots = [power.base for power in expression.atoms(sp.Pow) if not power.exp.is_integer]
    for argument in [*roots, *(call.args[0] for call in expression.atoms(sp.log))]:
        if argument.is_nonnegative:
            continue
        least = minimum(argument, region, None, enough=0)
        if least.value < 0 and Program([argument], region).enclose(least.u[:, None], least.u[:, None])[1] < 0:
            raise InputError(f"{what} is not a real number at {region.place(least.u)}")


def require_real(what: str, expression: sp.Expr, region: Region) -> None:
    u = region.low[:, None] + (region.high - region.low)[:, None] * np.random.default_rng(0).random((region.dim, 500))
    u = np.hstack([u, scattered(region, 500)]) if region.stretched.any() else u
    undefined = np.isnan(Program([expression], region)(u)[0])
    if undefined.any():
        nearest = np.abs(u).sum(axis=0)[undefined].argmin()
        raise InputError(f"{what} is not a real number at {region.place(u[:, undefined][:, nearest])}")


def require_positive(
    what: str, expression: sp.Expr, region: Region, names: Mapping[Any, Any] | None = None, or_zero: bool = False
) -> None:
    """Refuse an expression that is not positive inside the region. It may fall to zero at a face."""
    if expression.is_positive:
        return
    require_real(what, expression.xreplace(names or {}), region)
    least = minimum(expression, region, names, enough=0)
    if or_zero and least.value >= 0 and expression != 0:
        return
    step = 1e-4 * region.unit
    inside = (least.u - step > region.low) & (least.u + step < region.high)
    program = Program([expression], region, names)
    around = [program((least.u + sign * step * np.eye(region.dim)[inside]).T)[0] for sign in (-1, 1)]
    # A zero inside is met only to rounding error, so it shows as a value far below those on both sides.
    touches = (least.value < 1e-9 * np.minimum(*around)).any()
    inward = program(np.clip(least.u, region.low + step, region.high - step)[:, None])[0, 0]
    rounded_zero = not inside.all() and inward > 0 and program.enclose(least.u[:, None], least.u[:, None])[1] >= 0
    if touches or not (least.value > 0 or rounded_zero):
        value = "not a real number" if math.isnan(least.value) else f"{min(least.value, 0):.6g}"
        raise InputError(f"{what} must be positive on the domain, but it is {value} at {region.place(least.u)}")
