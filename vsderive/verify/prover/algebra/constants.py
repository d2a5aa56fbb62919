"""Constants: algebraic numbers, and sums of their logarithms or of their inverse trigonometric functions."""

from __future__ import annotations

import sympy as sp
from sympy.core.evalf import get_integer_part
from sympy.functions.elementary import integers
from sympy.polys.polyerrors import NotAlgebraic

from vsderive.language import OPERATORS
from vsderive.language.doubtful import is_doubtful
from vsderive.verify.prover.algebra.normal_form import Field, in_field, is_zero, simplified, tidy
from vsderive.verify.prover.core import Context, NoProof
from vsderive.verify.prover.core.numbers import enclosure

_LARGEST_MULTIPLE = 240


def is_zero_constant(expression: sp.Expr, context: Context) -> bool:
    """For a constant, or a sum of constants times independent terms."""
    if expression.has(*OPERATORS):
        return False

    def coefficients(field: Field) -> list[sp.Expr]:
        numerator, collected = field(expression).top, dict[sp.Expr, sp.Expr]()
        for term in sp.Add.make_args(field.ring.expression(numerator)):
            number, rest = term.as_independent(*term.free_symbols, as_Add=False)
            collected[rest] = collected.get(rest, 0) + number
        return list(collected.values())

    numbers = [expression] if expression.is_number else in_field(context, coefficients)
    return all(_is_small(number) for number in numbers) and all(_vanishes(number, context) for number in numbers)


def _is_small(number: sp.Expr) -> bool:
    size = abs(number.evalf(30, maxn=60))
    return bool(size.is_Number and size < 1e-25)


def _vanishes(number: sp.Expr, context: Context) -> bool:
    try:
        return _is_algebraic_zero(number)
    except NotAlgebraic:
        pass
    try:
        plain = sp.expand(tidy(number, context))
    except NoProof:
        return False
    groups: dict[tuple[sp.Expr, bool], sp.Expr] = {}
    for term in sp.Add.make_args(plain):
        algebraic, rest = term.as_independent(sp.log, sp.atan, sp.asin, sp.pi, as_Add=False)
        rational, irrational = algebraic.as_coeff_Mul()
        key = irrational, rest.has(sp.log)
        groups[key] = groups.get(key, 0) + rational * rest
    return _is_zero_turn(plain, context) or all(_is_zero_turn(group, context) for group in groups.values())


def _is_zero_turn(plain: sp.Expr, context: Context) -> bool:
    """For a rational combination of angles, or of logarithms."""
    if not _is_small(plain):
        return False
    multiple = sp.ilcm(1, *(term.as_coeff_Mul(rational=True)[0].q for term in sp.Add.make_args(plain)))
    # The number is tiny, so it is zero if its sine is, or if its exponential is 1.
    image = sp.sin(multiple * plain) if plain.has(sp.atan, sp.asin) else sp.exp(multiple * plain) - 1
    try:
        return multiple <= _LARGEST_MULTIPLE and (is_zero(image, context) or _is_algebraic_zero(tidy(image, context)))
    except (NotAlgebraic, NoProof):
        return False


def _is_algebraic_zero(number: sp.Expr) -> bool:
    try:
        return bool(sp.minimal_polynomial(number).is_Symbol)
    except NotImplementedError as error:
        raise NotAlgebraic from error


def check_sympys_rounding() -> None:
    """For a process that only decides claims. sympy takes floor(erf(40)) for 1, wherever a method puts in a value."""
    integers.get_integer_part = _integer_part


def _integer_part(number: sp.Expr, side: int, options: dict, return_ints: bool = False) -> tuple[int, int]:
    """The floor (side -1) or the ceiling (side 1) of a constant, and of its imaginary part."""
    if is_doubtful(number) and not (number := simplified(number, Context())).is_Rational:
        if (value := enclosure(number)) is None:
            raise NoProof
        nearest = int((value.mid() + 0.5).floor().mid().unique_fmpz())
        if (gap := enclosure(number - nearest)) is None or not abs(gap) < 1:
            raise NoProof
        return nearest + side * bool(side * gap > 0), 0
    return get_integer_part(number, side, options, return_ints)
