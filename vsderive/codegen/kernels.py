"""Kernels that can be compiled for fitting."""

from contextlib import suppress
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from vsderive import theory
from vsderive.codegen.printing import compile_expression
from vsderive.errors import InputError
from vsderive.records import CompiledKernel
from vsderive.shape import Shape
from vsderive.theory.integration import to_float
from vsderive.theory.pieces import Piece
from vsderive.theory.symbols import u

HIGHEST_MOMENT = 10
HIGHEST_DEGREE = 3


class Kernel(theory.Kernel):
    def compiled(self) -> CompiledKernel:
        """The record that estimators use: the same kernel, with no sympy in it."""
        return _compile(self)


def kernel(name: str | theory.Kernel, support: tuple[Any, Any] | None = None, *, order: int | None = None) -> Kernel:
    """A built-in kernel, or the kernel that a formula in u gives on `support` (by default the whole line).

    The built-in ones are uniform, triangular, epanechnikov, biweight, triweight, tricube and gaussian.
    `order=4` multiplies it by the even polynomial that makes the second moment vanish, and so on.
    """
    base = Kernel.of(name, support)
    return base if order is None else base.with_order(order)


@lru_cache(maxsize=64)
def _compile(source: Kernel) -> CompiledKernel:
    powers = range(HIGHEST_MOMENT + 1)
    constants = {}
    for degree in range(1, HIGHEST_DEGREE + 1):
        for derivative in range(1 - degree % 2, degree, 2):
            with suppress(InputError):
                constants[derivative, degree] = to_float(source.plugin_constant(derivative, degree))
    return CompiledKernel(
        name=source.name,
        shape=_shape(source.pieces),
        order=source.order,
        smoothness=source.smoothness,
        moments=tuple(to_float(source.moment(j)) if source.has_moment(j) else inf for j in powers),
        square_moments=tuple(to_float(source.square_moment(j)) if source.has_moment(j, 2) else inf for j in powers),
        canonical_factor=to_float(source.canonical_factor),
        plugin_constants=constants,
    )


def _coefficients(polynomial: Expr) -> tuple[float, ...]:
    return tuple(map(to_float, reversed(sp.Poly(polynomial, u).all_coeffs())))


def _is_even_polynomial(expr: Expr) -> bool:
    return bool(expr.is_polynomial(u)) and not any(_coefficients(expr)[1::2])


def _shape(pieces: tuple[Piece, ...]) -> Shape:
    first = pieces[0]
    if first.high is sp.oo and _is_even_polynomial(factor := sp.expand(first.expr * sp.exp(u**2 / 2))):
        return Shape((), (_coefficients(factor),))
    if not all(piece.expr.is_polynomial(u) for piece in pieces):
        return _fitted(pieces)
    mirrored = [Piece(-piece.high, -piece.low, piece.expr.subs(u, -u)) for piece in reversed(pieces)]
    whole = [*mirrored, *pieces]
    if _is_even_polynomial(first.expr):
        whole = [*mirrored[:-1], first._replace(low=-first.high), *pieces[1:]]
    return Shape(
        tuple(map(to_float, [whole[0].low, *(piece.high for piece in whole)])),
        tuple(_coefficients(piece.expr.subs(u, u + (piece.low + piece.high) / 2)) for piece in whole),
    )


def _fitted(pieces: tuple[Piece, ...]) -> Shape:
    from vsderive.numerical import fit_even_shape

    values = compile_expression(sp.Piecewise(*((piece.expr, u <= piece.high) for piece in pieces)), [u])
    breaks = [0.0, *(to_float(piece.high) for piece in pieces)]
    if breaks[-1] == inf:
        # An endless tail is cut where it falls below the rounding error of the peak.
        places = breaks[-2] + 2.0 ** np.arange(-20, 40, 0.25)
        heights = np.abs(np.nan_to_num(values(places)))
        peak = max(heights.max(), abs(values(0.0)))
        breaks[-1] = float(places[np.flatnonzero(heights[:-1] > 1e-17 * peak)[-1] + 1])
    return fit_even_shape(values, breaks)
