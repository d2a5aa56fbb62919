"""Functions of u that are built from the kernel: shifted, cut, multiplied, integrated and convolved."""

from collections.abc import Callable
from functools import cache
from typing import ClassVar

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.kinks import Step, stepped, zero_of
from vsderive.theory.nodes import Kern
from vsderive.theory.symbols import K, Opaque, W, multiplied_out, u


class Convolved(Opaque):
    """∫ left(v) right(u − v) dv, where `left` dies out. Each pair of functions has a class of its own."""

    left: ClassVar[Expr]
    right: ClassVar[Expr]

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        if not argument.could_extract_minus_sign():
            return None
        return convolution(mirrored(cls.left), mirrored(cls.right)).xreplace({u: -argument})

    def fdiff(self, argindex: int = 1) -> Expr:
        return convolution(self.left.diff(u), self.right).xreplace({u: self.args[0]})


@cache
def _convolved(left: Expr, right: Expr) -> type[Convolved]:
    return Convolved.subclass(f"({left})*({right})", left=left, right=right)


def convolution(left: Expr, right: Expr) -> Expr:
    first, second = (multiplied_out(each, [u]).items() for each in (left, right))
    return sp.Add(*(own * other * _convolved(a, b)(u) for a, own in first for b, other in second))


def mirrored(weight: Expr) -> Expr:
    return weight.xreplace({u: -u})


def line_of(part: Expr) -> tuple[Expr, Expr] | None:
    """The slope and the centre of a kernel's or a step's argument, if that is linear and its direction known."""
    line = zero_of(part.args[-1], u)
    return line if line and (line[0].is_positive or line[0].is_negative) else None


def kernel_factors(term: Expr) -> list[Expr]:
    """The kernels and convolutions in a product, each as often as it is a factor."""
    powers = [each.as_base_exp() for each in sp.Mul.make_args(term)]
    whole = [(base, count) for base, count in powers if count.is_Integer and count > 0]
    return [base for base, count in whole if isinstance(base, Kern | Convolved) and line_of(base) for _ in range(count)]


def dies_out(term: Expr) -> bool:
    """Whether a product has a kernel as a factor."""
    return any(each.args[0] >= 0 if isinstance(each, Kern) else dies_out(each.right) for each in kernel_factors(term))


def support(term: Expr) -> tuple[Expr, Expr, Expr]:
    """Where the steps of a product leave it on, and the product without them."""
    lows, highs, rest = [-sp.oo], [sp.oo], []
    for factor in sp.Mul.make_args(term):
        if isinstance(factor, Step) and (line := line_of(factor)):
            (lows if line[0].is_positive else highs).append(line[1])
        else:
            rest.append(factor)
    return sp.Max(*lows), sp.Min(*highs), sp.Mul(*rest)


@cache
def products(weight: Expr) -> tuple[tuple[Expr, Expr], ...]:
    """The weight as products of functions of u, each with its constant."""
    return tuple(multiplied_out(stepped(weight), [u]).items())


def far_out(term: Expr, direction: int, mass: Callable[[Expr], Expr]) -> Expr:
    """The limit of a product as u goes to ∞ in one direction."""
    low, high, rest = support(term)
    if dies_out(rest) or (high if direction > 0 else low).is_finite:
        return sp.S.Zero
    values = {}
    for part in rest.atoms(Kern, Convolved):
        side = direction * sp.sign(line[0]) if (line := line_of(part)) else sp.nan
        if isinstance(part, Convolved):
            values[part] = mass(part.left) * far_out(part.right, side, mass)
        else:
            values[part] = side / 2 if part.args[0] < 0 else sp.S.Zero
    rest = rest.xreplace(values).replace(Step, sp.Heaviside)
    value = sp.limit(rest, u, direction * sp.oo) if rest.has(u) else rest
    if value.has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.Limit, sp.AccumBounds):
        raise InputError(
            "a mean(...) holds a function of X - x that does not settle far from the point, so it has no expansion"
        )
    return value


def written(weight: Expr) -> Expr:
    """In plain sympy, with the kernel K and its distribution function W."""

    def kernel(order: Expr, argument: Expr) -> Expr:
        if order <= 0:
            return W(argument) - sp.S.Half if order else K(argument)
        place = sp.Symbol("s", real=True)
        return K(place).diff(place, order).subs(place, argument)

    def convolved(part: Convolved) -> Expr:
        depth = len(sp.Tuple(left := written(part.left), right := written(part.right)).atoms(sp.Integral))
        v = sp.Symbol("v" + "_" * depth, real=True)
        return sp.Integral(left.subs(u, v) * right.subs(u, part.args[0] - v), (v, -sp.oo, sp.oo))

    weight = weight.xreplace({each: convolved(each) for each in weight.atoms(Convolved)})
    return weight.replace(Kern, kernel).replace(Step, sp.Heaviside)
