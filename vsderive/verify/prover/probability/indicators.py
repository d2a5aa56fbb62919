"""Indicators as factors. Cases and conditions become products of these, which sympy's constructors leave alone."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from vsderive.language.expectation import EXPECTATIONS, Branches
from vsderive.verify.prover.core import NoProof


class Indicator(sp.Function):
    """1 where its argument stands in `relation` to 0, and 0 elsewhere."""

    is_integer = is_nonnegative = True
    relation: Callable[..., sp.Basic]

    @classmethod
    def eval(cls, gap: sp.Expr) -> sp.Expr | None:
        if gap.is_Rational:
            return sp.Integer(bool(cls.relation(gap, 0)))
        if cls in (Zero, Nonzero) and gap.could_extract_minus_sign() and not (-gap).could_extract_minus_sign():
            return cls(-gap)
        return None

    def _sympystr(self, printer: Any) -> str:
        return f"Indicator({printer.doprint(self.condition)})"

    def _eval_power(self, exponent: sp.Expr) -> sp.Expr | None:
        return self if exponent.is_positive else None

    @property
    def condition(self) -> sp.Basic:
        return type(self).relation(self.args[0], 0, evaluate=False)

    @property
    def complement(self) -> sp.Expr:
        gap = self.args[0]
        return {Zero: Nonzero(gap), Nonzero: Zero(gap), Positive: Nonnegative(-gap)}.get(type(self), Positive(-gap))

    @property
    def is_preferred(self) -> bool:
        """Exactly one of an indicator and its complement is."""
        if isinstance(self, Zero | Nonzero):
            return isinstance(self, Zero)
        return next(sp.ordered([self.args[0], -self.args[0]])) == self.args[0]


class Positive(Indicator):
    relation = sp.Gt


class Nonnegative(Indicator):
    relation = sp.Ge


class Zero(Indicator):
    relation = sp.Eq


class Nonzero(Indicator):
    relation = sp.Ne


def indicator(condition: sp.Basic, holds: bool = True) -> sp.Expr:
    """The indicator that a condition holds, or fails, as a sum over disjoint cases."""
    if condition in (sp.true, sp.false):
        return sp.Integer(bool(condition) == holds)
    if isinstance(condition, sp.Not):
        return indicator(condition.args[0], not holds)
    if isinstance(condition, sp.And | sp.Or):
        if isinstance(condition, sp.And) == holds:
            return sp.Mul(*(indicator(part, holds) for part in condition.args))
        parts = condition.args
        none_before = [sp.Mul(*(indicator(part, not holds) for part in parts[:place])) for place in range(len(parts))]
        return sp.Add(*(before * indicator(part, holds) for before, part in zip(none_before, parts, strict=True)))
    if not condition.is_Relational:
        return indicator(condition.to_nnf(), holds)
    if isinstance(condition, sp.Eq | sp.Ne):
        return (Zero if isinstance(condition, sp.Eq) == holds else Nonzero)(
            with_indicators(condition.lhs - condition.rhs)
        )
    gap, is_strict = with_indicators(condition.gts - condition.lts), isinstance(condition, sp.Gt | sp.Lt)
    return _step(gap, is_strict) if holds else _step(-gap, not is_strict)


def _step(gap: sp.Expr, is_strict: bool) -> sp.Expr:
    """A minimum is above a level if all its arguments are, which lets independent ones factor.

    A square is above a level if the size of its root is, which shows where the step lies.
    """
    for term in sp.Add.make_args(gap):
        sign, extreme = term.as_coeff_Mul()
        is_square, level = extreme.is_Pow and extreme.exp == 2 and abs(sign) == 1, sign * (term - gap)
        if is_square and level.is_positive and not level.is_Pow and level.free_symbols.isdisjoint(extreme.free_symbols):
            return _step(sign * (sp.Abs(extreme.base) - sp.sqrt(level)), is_strict)
        if isinstance(extreme, sp.Min | sp.Max):
            relation = sp.Gt if is_strict else sp.Ge
            each = [relation(gap - term + sign * part, 0, evaluate=False) for part in extreme.args]
            return indicator((sp.And if isinstance(extreme, sp.Min) == bool(sign > 0) else sp.Or)(*each))
    return (Positive if is_strict else Nonnegative)(gap)


def with_indicators(expression: sp.Basic) -> sp.Basic:
    if not expression.has(sp.Piecewise, Branches, sp.Heaviside, sp.KroneckerDelta):
        return expression
    if isinstance(expression, sp.Piecewise | Branches):
        total, untaken, parts = sp.S.Zero, sp.S.One, expression.args
        for value, condition in (
            zip(parts[::2], parts[1::2], strict=True) if isinstance(expression, Branches) else parts
        ):
            total += untaken * indicator(condition) * with_indicators(value)
            untaken *= indicator(condition, holds=False)
        return total
    parts = [with_indicators(part) for part in expression.args]
    if isinstance(expression, sp.KroneckerDelta):
        return Zero(parts[0] - parts[1])
    if isinstance(expression, sp.Heaviside):
        gap, at_zero = parts
        return _step(gap, False) if at_zero == 1 else _step(gap, True) + at_zero * Zero(gap)
    return expression.func(*parts)


def is_total(expression: sp.Basic) -> bool:
    """Whether it evidently has a value everywhere, so that no indicator beside it is needed to keep it defined."""
    if expression.is_Pow:
        base, exponent = expression.args
        is_root = base.is_nonnegative and exponent.is_positive
        if not (base.is_positive or is_root or (exponent.is_integer and exponent.is_nonnegative)):
            return False
    elif isinstance(expression, sp.Function) and not isinstance(expression, _TOTAL):
        return False
    return all(map(is_total, expression.args))


_TOTAL = (
    Indicator,
    sp.core.function.AppliedUndef,
    sp.exp,
    sp.Abs,
    sp.sign,
    sp.sin,
    sp.cos,
    sp.erf,
    sp.erfc,
    sp.Heaviside,
)


def is_smooth(expression: sp.Basic) -> bool:
    """Whether it evidently has no kink or jump where it is defined."""
    smooth = (sp.core.function.AppliedUndef, sp.exp, sp.log, sp.sin, sp.cos, sp.tan, sp.atan, sp.erf, sp.erfc, sp.gamma)
    return not expression.has(sp.Min, sp.Max) and all(isinstance(f, smooth) for f in expression.atoms(sp.Function))


def without_indicators(expression: sp.Basic, binders: int = 0) -> sp.Basic:
    """The way back. Under two binders or an expectation, sympy would lift a Piecewise out of its scope."""
    if not expression.has(Indicator):
        return expression
    if isinstance(expression, sp.Sum | sp.Integral | sp.Product):
        binders += len(expression.limits)
    binders += 2 * isinstance(expression, EXPECTATIONS)
    factors = sp.Mul.make_args(expression) if isinstance(expression, sp.Expr) else ()
    steps = [factor.func(without_indicators(factor.args[0], 2)) for factor in factors if isinstance(factor, Indicator)]
    if not steps:
        return expression.func(*(without_indicators(part, binders) for part in expression.args))
    rest = sp.Mul(*(without_indicators(factor, binders) for factor in factors if not isinstance(factor, Indicator)))
    if binders < 2:
        return sp.Piecewise((rest, sp.And(*(step.condition for step in steps))), (0, True))
    guarded = {symbol for step in steps for symbol in step.free_symbols if not symbol.is_integer}
    if any(factor.free_symbols & guarded and not is_total(factor) for factor in factors):
        raise NoProof("a factor would have no value where its indicator is 0")
    return sp.Mul(rest, *map(_as_factor, steps))


def _as_factor(step: Indicator) -> sp.Expr:
    if isinstance(step, Zero | Nonzero):
        equal = sp.KroneckerDelta(step.args[0], 0)
        return equal if isinstance(step, Zero) else 1 - equal
    return sp.Heaviside(step.args[0], int(isinstance(step, Nonnegative)))
