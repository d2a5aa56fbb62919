"""Concrete smooth functions, densities and matrices to stand for declared ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from random import Random

import sympy as sp
from flint import acb, ctx, fmpq, fmpq_mat

from vsderive.evaluation import Setting, compiled
from vsderive.evaluation.formulas import derivative, plain
from vsderive.functions.balls import ONE, Imprecise, LeftOut, Value, between, real_part
from vsderive.language import Term, lift
from vsderive.language.terms import TRUE, ZERO, compared

ARGUMENTS = sp.symbols("t0:12", real=True, cls=sp.Dummy)
STYLES = 8
_CENTRED = (4, 5)  # the styles that die away, and so can be integrated over the whole line


@dataclass(frozen=True)
class Specimen:
    """`scale * shape`, with the shape written in ARGUMENTS. A density also knows its support, as numbers."""

    shape: sp.Expr
    scale: sp.Expr = sp.S.One
    support: tuple[sp.Expr, sp.Expr] | None = None
    _ready: dict[object, tuple[Callable[..., Value], Value, list[tuple[Value, int]]]] = field(
        default_factory=dict, compare=False, repr=False
    )

    def evaluate(self, orders: tuple[int, ...], arguments: Sequence[Value]) -> Value:
        if (key := (orders, ctx.prec)) not in self._ready:
            free = Setting(work_left=2**62)
            function = compiled(_derivative(self.shape, orders)).bind(free, {}, ARGUMENTS[: len(orders)])
            edges = [(compiled(end)(free, {}), side) for end, side in self.edges]
            self._ready[key] = (function, compiled(self.scale)(free, {}), edges)
        function, scale, edges = self._ready[key]
        margins = [side * (real_part(x) - end) for end, side in edges for x in arguments]
        if any(margin < 0 for margin in margins):
            raise LeftOut("a density is used outside its support")
        if not all(margin >= 0 for margin in margins):  # part of this ball may lie outside, where the density is 0
            if any(type(x) is acb for x in arguments):
                raise Imprecise("a density is not analytic at an end of its support")
            scale *= between(fmpq(0), ONE)
        return function(*arguments) if scale == ONE else function(*arguments) * scale

    def written_out(self, orders: tuple[int, ...], arguments: Sequence[Term]) -> Term:
        changes = {lift(symbol): argument for symbol, argument in zip(ARGUMENTS, arguments, strict=False)}
        formula = lift(self.scale) * _derivative(self.shape, orders).replaced(changes)
        inside = [compared(side * (x - end), ">=", ZERO) for end, side in self.edges for x in arguments]
        return Term("cases", None, (formula, Term("and", None, tuple(inside)), ZERO, TRUE)) if inside else formula

    @property
    def edges(self) -> list[tuple[Term, int]]:
        """The finite ends of the support, each with the side on which the support lies."""
        return [(lift(end), side) for end, side in zip(self.support or (), (1, -1), strict=False) if end.is_finite]

    @property
    def parts(self) -> list[tuple[Value, Specimen]]:
        return [(ONE, self)]

    def formula(self, arguments: Sequence[sp.Expr]) -> sp.Expr:
        return (self.scale * self.shape).xreplace(dict(zip(ARGUMENTS, arguments, strict=False)))


@lru_cache(maxsize=4096)
def _derivative(shape: sp.Expr, orders: tuple[int, ...]) -> Term:
    term = plain(lift(shape))
    for argument, order in zip(ARGUMENTS, orders, strict=False):
        term = derivative(term, lift(argument), order)
    return term


def styles(decaying: bool) -> Sequence[int]:
    """The order in which to try the styles. The first two are tame: all their derivatives are positive and small."""
    return (*_CENTRED, 0, 2, *_CENTRED, 3, 6) if decaying else range(STYLES)


@lru_cache(maxsize=1024, typed=True)
def specimen(name: str, arity: int, choice: int | sp.Expr, positive: bool) -> Specimen:
    if not isinstance(choice, int):
        return Specimen(choice)
    # The later styles are much smaller and much larger, for inequalities that hold at one scale only.
    return Specimen(
        _generic_shape(name, arity, choice, positive), {6: sp.Rational(1, 20), 7: sp.S(9)}.get(choice, sp.S.One)
    )


def _generic_shape(name: str, arity: int, style: int, positive: bool) -> sp.Expr:
    """A function with no special relation among its derivatives, or to the shape of any other name."""
    random, arguments = Random(f"{name} {style}"), ARGUMENTS[:arity]

    def number(low: int, high: int, denominator: int) -> sp.Rational:
        return sp.Rational(random.randint(low, high), denominator)

    def line(low: int, high: int, denominator: int) -> sp.Expr:
        return sp.Add(*(number(low, high, denominator) * argument for argument in arguments))

    if style < 2:
        return number(9, 29, 7) + number(3, 13, 5) * sp.exp(line(3, 11, 37)) + sp.exp(line(7, 15, 41))
    wave = sp.sin(line(4, 13, 7) + number(1, 30, 5))
    if style in _CENTRED:
        rate = number(3, 9, 8) + 3 * (style == _CENTRED[1])  # the second still dies away when divided by a density
        bell = sp.exp(-sp.Add(*((argument - number(-5, 5, 7)) ** 2 for argument in arguments)) * rate)
        return bell * ((number(5, 9, 4) if positive else number(-2, 2, 5)) + wave)
    if positive:
        return number(11, 19, 10) + wave + line(1, 5, 9) ** 2 if style % 2 else sp.exp(wave + line(-4, 4, 9))
    return number(-7, 7, 3) + number(2, 9, 3) * wave + line(-5, 5, 7) ** (2 + style % 2) + line(-6, 6, 5)


@lru_cache(maxsize=64)
def simple_shapes(arity: int, positive: bool, nonnegative: bool) -> tuple[sp.Expr, ...]:
    """The functions that a reader can check by hand, simplest first."""
    total, product = sp.Add(*ARGUMENTS[:arity]), sp.Mul(*ARGUMENTS[:arity])
    squares = sp.Add(*(argument**2 for argument in ARGUMENTS[:arity]))
    shapes = [sp.S.One, sp.S(2), -sp.S.One, total, product, squares, -total, 1 + squares, sp.exp(total), total**3]
    shapes += [sp.exp(-total), sp.sin(total), sp.exp(-squares), sp.exp(2 * total), -squares, sp.S.Zero]
    allowed = (s for s in shapes if (s.is_positive if positive else s.is_nonnegative or not nonnegative))
    return tuple(dict.fromkeys(allowed))


@lru_cache(maxsize=1024)
def density(style: int, arity: int, low: sp.Expr, high: sp.Expr) -> Specimen:
    """A product of positive densities, each with an antiderivative that normalises it exactly."""
    t, rate = ARGUMENTS[0], sp.Rational(1 + style, 4)
    if low.is_infinite and high.is_infinite:
        style %= 4
        rate, centre = sp.Rational(1 + style, 4), sp.Rational(style % 3 - 1, 2) * min(style, 1)
        shape, mass = sp.exp(-2 * rate * (t - centre) ** 2), sp.sqrt(sp.pi / (2 * rate))
        if style == 3:  # one that is 0 somewhere
            shape, mass = t**2 * sp.exp(-(t**2) / 2), sp.sqrt(2 * sp.pi)
    elif low.is_infinite or high.is_infinite:
        side, end = (-1, high) if low.is_infinite else (1, low)
        shape, mass = sp.exp(-4 * rate * side * t), sp.exp(-4 * rate * side * end) / (4 * rate)
    else:
        primitive = [t, 4 * sp.exp(t / 4), t + t**3 / 3, -sp.exp(-2 * t) / 2, 3 * t - sp.cos(2 * t)][style % 5]
        shape, mass = primitive.diff(t), primitive.xreplace({t: high}) - primitive.xreplace({t: low})
    return Specimen(sp.Mul(*(shape.xreplace({t: a}) for a in ARGUMENTS[:arity])), mass**-arity, (low, high))


@lru_cache(maxsize=256)
def kernel(style: int, arity: int, order: int) -> Specimen:
    """A product of Gaussian kernels of the order, which are the normal density times a sum of Hermite polynomials."""
    t, width = ARGUMENTS[0], [sp.S.One, sp.S.Half, sp.S(2)][style % 4 % 3]
    terms = ((-1) ** k * sp.hermite_prob(2 * k, t / width) / (2**k * sp.factorial(k)) for k in range(order // 2 + 1))
    *needed, spare = terms  # the last changes no moment below the order, and may vary the shape
    shape = sp.expand(sp.Add(*needed) - 2 * (style % 2 * (style > 2)) * spare) * sp.exp(-((t / width) ** 2) / 2)
    return Specimen(
        sp.Mul(*(shape.xreplace({t: a}) for a in ARGUMENTS[:arity])), (width * sp.sqrt(2 * sp.pi)) ** -arity
    )


@lru_cache(maxsize=4096)
def matrix(name: str, kind: str, rows: int, columns: int, seed: int) -> fmpq_mat:
    """A matrix of the kind. A negative seed gives small entries; -1 is the identity and -2 zero, where allowed."""
    random = Random(f"{name} {seed}")

    def entries(height: int, width: int) -> fmpq_mat:
        low, high = (0, 1) if -12 < seed < 0 else (-1, 2) if seed < 0 else (-7, 7)
        scale = fmpq(1, 1 if seed < 4 else random.choice([1, 1, 4, 20]))
        return fmpq_mat(height, width, [random.randint(low, high) * scale for _ in range(height * width)])

    def diagonal(values: Sequence[Value]) -> fmpq_mat:
        return fmpq_mat([[values[i] if i == j else 0 for j in range(columns)] for i in range(rows)])

    identity, base = diagonal([1] * rows), entries(rows, columns)
    if seed == -1:
        return identity
    if seed == -2 and kind in ("general", "symmetric", "diagonal", "positive semidefinite"):
        return identity * 0
    if kind == "diagonal":
        return diagonal(base.entries())
    if kind == "symmetric":
        return base + base.transpose()
    if kind == "positive semidefinite":
        factor = entries(random.randint(1, rows + 1), rows)
        return factor.transpose() * factor
    if kind == "positive definite":
        return base.transpose() * base + identity * (1 if seed < 4 else fmpq(1, random.choice([1, 3, 50])))
    if kind == "orthogonal":
        skew = base - base.transpose()
        return (identity - skew) * (identity + skew).inv() * diagonal([random.choice([1, -1]) for _ in range(rows)])
    while kind == "invertible" and base.det() == 0:
        base += identity
    return base
