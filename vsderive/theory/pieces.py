"""A user's formula for a kernel, cut into smooth pieces on u ≥ 0 and examined."""

from itertools import combinations, pairwise
from math import inf, log10
from typing import NamedTuple

import sympy as sp
from sympy import Expr
from sympy.core.relational import Relational

from vsderive.errors import InputError
from vsderive.theory.integration import DIGITS, evaluate
from vsderive.theory.symbols import u

MAX_PIECES = 16
_SWITCHES = (sp.Abs, sp.sign, sp.Heaviside, sp.Min, sp.Max, Relational)
_REGULAR = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.tanh, sp.atan, sp.erf, sp.And, sp.Or)


class _Undefined(InputError):
    def __init__(self) -> None:
        super().__init__("a function of u is not defined everywhere on the kernel's support")


class Piece(NamedTuple):
    low: Expr
    high: Expr
    expr: Expr

    def probes(self) -> list[Expr]:
        if self.high is sp.oo:
            return [self.low + sp.Rational(7, 5) ** k for k in range(-20, 21, 4)]
        return [self.low + (self.high - self.low) * sp.Rational(k, 23) for k in (1, 5, 9, 14, 18, 22)]


def smooth_pieces(expr: Expr, radius: Expr) -> tuple[Piece, ...]:
    """Cut at every kink and jump. Pieces beyond the last that is not zero are dropped."""
    pieces = _cut(Piece(sp.S.Zero, radius, expr))
    while pieces and pieces[-1].expr == 0:
        pieces.pop()
    return tuple(pieces)


def _cut(piece: Piece) -> list[Piece]:
    switches = [each for each in sp.postorder_traversal(piece.expr) if isinstance(each, _SWITCHES) and each.has(u)]
    if not switches:
        return [piece]
    switch = switches[0]
    gaps = [left - right for left, right in combinations(switch.args, 2)]
    levels = gaps if isinstance(switch, sp.Min | sp.Max | Relational) else switch.args[:1]
    roots = sorted({root for level in levels for root in _roots(level) if piece.low < root < piece.high})
    pieces = []
    for low, high in pairwise([piece.low, *roots, piece.high]):
        inside = low + 1 if high is sp.oo else (low + high) / 2
        pieces += _cut(Piece(low, high, piece.expr.xreplace({switch: _branch(switch, inside)})))
        if len(pieces) > MAX_PIECES:
            raise InputError(f"a kernel may have at most {MAX_PIECES} pieces on each side")
    return pieces


def _roots(level: Expr) -> list[Expr]:
    if not level.is_polynomial(u) or sp.degree(level, u) > 2:
        raise InputError(f"cannot find where {level} changes sign; give the kernel's pieces by bounds on Abs(u)")
    return [root for root in sp.roots(level, u) if root.is_real]


def _branch(switch: Expr, inside: Expr) -> Expr:
    if isinstance(switch, sp.Abs):
        return sp.sign(switch.args[0].subs(u, inside)) * switch.args[0]
    if isinstance(switch, sp.Min | sp.Max):
        return (min if isinstance(switch, sp.Min) else max)(switch.args, key=lambda each: each.subs(u, inside))
    return switch.subs(u, inside)


def _values(expr: Expr, places: list[Expr]) -> list[Expr]:
    values = [evaluate(expr, 3 * DIGITS, place) for place in places]
    if sp.nan in values:
        raise _Undefined
    return values


def decay(piece: Piece) -> float:
    """The a for which the last piece falls like u**-a; inf if it ends or falls faster than any power."""
    if piece.high is not sp.oo:
        return inf
    # Tested outward, so that a tower of exponentials is never evaluated far out.
    heights = []
    for distance in (10, 10**3, 10**6, 10**12):
        places = [piece.low + distance + sp.Rational(k, 3) for k in range(8)]
        heights.append(max(map(abs, _values(piece.expr, places))))
        if not 1e-300 < heights[-1] < 1e100:
            return inf if heights[-1] < 1 else -inf
    return log10(heights[-2] / heights[-1]) / 6


def fault(expr: Expr, radius: Expr, pieces: tuple[Piece, ...]) -> str | None:
    """Why a formula is no symmetric, bounded, real function with a finite integral, if it is not."""
    if not pieces:
        return "it is zero for u > 0, so it is not a symmetric function that integrates to 1"
    try:
        for piece in (*pieces, *smooth_pieces(expr.subs(u, -u), radius)):
            if reason := _fault_within(expr, piece):
                return reason
    except _Undefined:
        return "it is not defined everywhere on its support"
    if decay(pieces[-1]) < 1.01:
        return "∫|K| over the whole line diverges, so it does not integrate to 1; give support=(low, high)"
    for piece in pieces:
        if piece.high is not sp.oo and evaluate(sp.Integral(piece.expr, (u, piece.low, piece.high)), 10) is sp.nan:
            return f"it cannot be integrated between {piece.low} and {piece.high}; it may have a pole there"
    return None


def _fault_within(expr: Expr, piece: Piece) -> str | None:
    if piece.high is sp.oo and evaluate(piece.expr, DIGITS, piece.low + 10) is not sp.nan and decay(piece) < 0:
        return None
    for place in piece.probes():
        right, left = (evaluate(expr, DIGITS, side * place) for side in (1, -1))
        if not (right.is_real and left.is_real):
            return f"it is not a real number at u = ±{float(place):.3g}; give support=(low, high)"
        if abs(right - left) > 1e-20 * abs(right):
            return f"it is not symmetric: K(u) and K(-u) differ at u = {float(place):.3g}"
    for end, inward in ((piece.low, 1), (piece.high, -1)):
        if end is not sp.oo:
            near, nearer = map(abs, _values(piece.expr, [end + inward * sp.Rational(1, 10**k) for k in (20, 30)]))
            if nearer > 1.1 * near + 1e-9:
                return f"it is unbounded at u = {end}"
    return None


def require_integrable(shape: Expr, tail: Piece) -> None:
    """Refuse a function of u unless it is real and bounded near every point, and its product with a tail decays."""
    for part in sp.preorder_traversal(shape):
        if part.is_Pow and part.has(u):
            regular = part.base.is_positive or (
                part.exp.is_positive and (part.exp.is_integer or part.base.is_nonnegative)
            )
        elif isinstance(part, sp.Piecewise):
            regular = part.args[-1].cond is sp.true
        else:
            regular = not (part.is_Function and part.has(u)) or isinstance(part, (*_SWITCHES, *_REGULAR))
        if not regular:
            raise InputError(f"{part.xreplace({u: sp.Symbol('U')})} is not real and finite for every U")
    if any(decay(tail._replace(expr=tail.expr * shape.xreplace({u: side}))) < 1.01 for side in (u, -u)):
        raise InputError(f"the integral of {shape} against the kernel diverges")
