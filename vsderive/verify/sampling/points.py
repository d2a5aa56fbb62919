"""A choice of value for every name in a claim."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TypeAlias

import sympy as sp
from flint import fmpq

from vsderive.functions.balls import Value

# An exact number: a rational, or a sympy constant such as pi/2.
Number: TypeAlias = fmpq | sp.Expr
FunctionKey = tuple[str, int]


@dataclass(frozen=True)
class Point:
    """Numbers for the free variables; a style, or a shape of its own, for each function; a seed for each matrix."""

    numbers: Mapping[sp.Symbol, Number] = field(default_factory=dict)
    functions: Mapping[FunctionKey, int | sp.Expr] = field(default_factory=dict)
    matrices: Mapping[sp.MatrixSymbol, int] = field(default_factory=dict)
    root: int = 0  # which solution of the assumed equations

    def with_number(self, symbol: sp.Symbol, number: Number) -> Point:
        return replace(self, numbers={**self.numbers, symbol: number})

    def with_function(self, key: FunctionKey, choice: int | sp.Expr) -> Point:
        return replace(self, functions={**self.functions, key: choice})

    def with_matrix(self, symbol: sp.MatrixSymbol, seed: int) -> Point:
        return replace(self, matrices={**self.matrices, symbol: seed})

    @property
    def key(self) -> tuple[object, ...]:
        choices = ((isinstance(choice, int), choice) for choice in self.functions.values())
        return (*map(str, self.numbers.values()), *choices, *self.matrices.values(), self.root)


def as_sympy(number: Number) -> sp.Expr:
    return sp.Rational(int(number.p), int(number.q)) if isinstance(number, fmpq) else number


def as_number(expression: sp.Expr) -> Number:
    return fmpq(int(expression.p), int(expression.q)) if expression.is_Rational else expression


def is_moderate(number: Number) -> bool:
    """Whether it is a rational that a float can hold."""
    return isinstance(number, fmpq) and abs(number.p.bit_length() - number.q.bit_length()) < 900


def rational(value: Value | float, largest_denominator: int | None = None) -> fmpq:
    """A rational at or near the value."""
    if isinstance(value, fmpq) and largest_denominator is None:
        return value
    fraction = Fraction(float(value))
    if largest_denominator is not None:
        fraction = fraction.limit_denominator(largest_denominator)
    return fmpq(fraction.numerator, fraction.denominator)


def recognised(value: float, tolerance: float) -> sp.Expr | None:
    """A simple constant within the relative tolerance of the value, if there is one."""
    if not 1e-9 < abs(value) < 1e9:
        return None
    sign = 1 if value > 0 else -1
    forms = [
        (value, lambda r: r, 1000),
        (value * value, lambda r: sign * sp.sqrt(r), 64),
        *((value / float(unit), unit.__mul__, 24) for unit in _UNITS),
        *(((value * float(unit)) ** 2, lambda r, u=unit: sign * sp.sqrt(r) / u, 16) for unit in _ROOT_UNITS),
    ]
    for number, build, largest in forms:
        fraction = Fraction(number).limit_denominator(min(largest, max(12, int(0.05 / tolerance**0.5))))
        if abs(fraction - number) <= tolerance * abs(number) and abs(fraction.numerator) <= 100 * largest:
            return build(sp.Rational(fraction.numerator, fraction.denominator))
    return None


_UNITS = (sp.pi, 1 / sp.pi, sp.E, 1 / sp.E, sp.log(2), sp.log(3), sp.pi**2, sp.E - 1)
_ROOT_UNITS = (sp.sqrt(sp.pi), 1 / sp.sqrt(sp.pi))
