"""Whether an expression is defined, and continuous or smooth, at every allowed point."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import sympy as sp

from vsderive.functions import own_breaks, record_of, regular_where
from vsderive.language import OPERATORS, Remainder
from vsderive.language.expectation import EXPECTATIONS
from vsderive.verify.prover.algebra.rewriting import in_core_functions
from vsderive.verify.prover.core import (
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    UNDEFINED,
    Context,
    NoProof,
    doubt,
    is_opaque,
    outermost,
)
from vsderive.verify.prover.core.expressions import MATRICES, Jet, as_jet, jets_in
from vsderive.verify.prover.core.signs.sets import Signs

_SIGNS = {"positive": POSITIVE, "nonnegative": NONNEGATIVE, "nonzero": NONZERO}
_NO_VARIABLE = sp.Dummy()


def is_defined(e: sp.Expr, context: Context) -> bool:
    return _Test(_NO_VARIABLE, context).passes(e)


def is_defined_termwise(e: sp.Expr, context: Context) -> bool:
    """With each term of its sums and products. One singular value would break an induction."""
    for operator in sp.postorder_traversal(e):
        if isinstance(operator, sp.Sum | sp.Product) and operator.free_symbols <= e.free_symbols:
            body, symbol, low, high = outermost(operator)
            k, inner = context.variable(low, high, integer=True)
            if not is_defined_termwise(body.subs(symbol, k), inner):
                return False
    return is_defined(e, context)


def is_continuous(e: sp.Expr, x: sp.Symbol, context: Context) -> bool:
    """Defined and continuous in x. Parts without x must be defined too, so a generic answer does not pass."""
    return _Test(x, context).passes(e)


def is_continuous_at(e: sp.Expr, x: sp.Symbol, point: sp.Expr, context: Context) -> bool:
    """At this one value of x, from the sides on which the expression is defined."""
    return _Test(x, context, point=point).passes(e)


def is_smooth(e: sp.Expr, x: sp.Symbol, context: Context) -> bool:
    return _Test(x, context, smooth=True).passes(e)


def is_smooth_at(e: sp.Expr, x: sp.Symbol, point: sp.Expr, context: Context) -> bool:
    return _Test(x, context, smooth=True, point=point).passes(e)


def is_locally_bounded(e: sp.Expr, x: sp.Symbol, context: Context) -> bool:
    """Continuous but for jumps, and so integrable over any compact part of the range."""
    return _Test(x, context, may_jump=True).passes(e)


def support(function: type, context: Context) -> tuple[sp.Expr, sp.Expr] | None:
    """The ends of the interval on which the function was declared to be a density."""
    declared = context.declaration(function)
    return declared.density_on if declared else None


def require_support(
    function: type, moving: sp.Expr, limit: sp.Expr, sign: Callable[[sp.Expr], int], context: Context
) -> None:
    """A density may jump at an end of its support, so its argument must tend elsewhere, or come from inside."""
    if (declared := context.declaration(function)) and declared.sequence:  # it has no values between its terms
        raise NoProof
    for end, side in zip(support(function, context) or (), (1, -1), strict=False):
        if not (end.is_infinite or context.has(side * (limit - end), POSITIVE) or sign(moving - limit) == side):
            raise NoProof


def require_supports(e: sp.Expr, steps: list[sp.Symbol], context: Context) -> None:
    """The same for each declared function, even one inside another, as the steps tend to 0."""
    for function, _, point in jets_in(e).values():
        for moving in (each for each in point if each.has(*steps)):
            require_support(function, moving, moving.xreplace(dict.fromkeys(steps, sp.S.Zero)), context.side, context)
            require_supports(moving, steps, context)


@dataclass(frozen=True)
class _Test:
    x: sp.Symbol
    context: Context
    smooth: bool = False
    may_jump: bool = False
    point: sp.Expr | None = None

    def passes(self, e: sp.Basic) -> bool:
        if e.is_Atom:
            return not (e.is_infinite or e.has(*UNDEFINED))
        if e.is_Add or e.is_Mul:
            return all(map(self.passes, e.args))
        moving = self.x in e.free_symbols
        if isinstance(e, OPERATORS):
            return not moving or self._operator_passes(e)
        if isinstance(e, sp.Piecewise):
            return not moving or (self.may_jump and all(self.passes(value) for value, _ in e.args))
        if e.is_Pow and isinstance(e.base, sp.gamma | sp.factorial) and e.exp.is_Integer and e.exp < 0:
            return self.passes(e.base.args[0])
        if jet := as_jet(e):
            return all(map(self.passes, jet[2])) and (not moving or self._is_within_support(jet))
        return all(isinstance(part, sp.Expr) and self.passes(part) for part in e.args) and self._head_passes(e)

    def _has(self, quantity: sp.Expr, wanted: Signs) -> bool:
        return self.context.has(quantity if self.point is None else quantity.xreplace({self.x: self.point}), wanted)

    def _head_passes(self, e: sp.Expr) -> bool:
        if e.is_Pow:
            return self._power_passes(*e.args)
        if isinstance(e, sp.binomial) and e.args[1].is_integer and not e.args[1].has(self.x):
            return True
        if self.may_jump and (record := record_of(e)) and not record.domain(*e.args):
            kinds = {each.kind for each in own_breaks(e)}
            if kinds == {"jump"}:
                return True
        conditions = regular_where(e, self.x, self.smooth)
        if conditions is not None and all(self._has(each.expression, _SIGNS[each.sign]) for each in conditions):
            return True
        rewritten = in_core_functions(e, self.context)
        return rewritten != e and self.passes(rewritten)

    def _power_passes(self, base: sp.Expr, exponent: sp.Expr) -> bool:
        """The context may know more of an exponent than its symbols do."""
        context, is_fixed = self.context, not base.has(self.x) and not exponent.has(self.x)
        if exponent.is_integer and not exponent.has(self.x):
            return context.is_nonnegative(exponent) or self._has(base, NONZERO) or self._has(exponent, NONNEGATIVE)
        if is_fixed and context.is_nonnegative(exponent):
            return self._has(base, NONNEGATIVE)
        at_point = exponent if self.point is None else exponent.xreplace({self.x: self.point})
        return self._has(base, NONNEGATIVE if not self.smooth and context.is_positive(at_point) else POSITIVE)

    def _is_within_support(self, jet: Jet) -> bool:
        low, high = support(jet[0], self.context) or (-sp.oo, sp.oo)
        point = [value if self.point is None else value.xreplace({self.x: self.point}) for value in jet[2]]
        return all(self.context.at_most(low, value) and self.context.at_most(value, high) for value in point)

    def _operator_passes(self, e: sp.Expr) -> bool:
        """A finite sum, or an integral over a compact range, is as regular as its body."""
        if isinstance(e, sp.Limit) or self.point is not None:
            return False
        (body, symbol, low, high), x, context = outermost(e), self.x, self.context
        is_integral, ends_move = isinstance(e, sp.Integral), low.has(x) or high.has(x)
        is_fixed = is_integral and x not in body.free_symbols
        if not all((is_fixed and end.is_infinite) or self.passes(end) for end in (low, high)):
            return False
        if not is_integral:
            variable, inner = context.variable(low, high, integer=True)
            return not ends_move and replace(self, context=inner).passes(body.subs(symbol, variable))
        variable, inner = context.closed_variable(*hull(low, high, context))
        body = body.subs(symbol, variable)
        if ends_move and not replace(self, x=variable, context=inner).passes(body):
            return False
        return replace(self, context=inner).passes(body)


def hull(low: sp.Expr, high: sp.Expr, context: Context) -> tuple[sp.Expr, sp.Expr]:
    """Ends that hold the range of an integral whose limits may be in either order."""
    if context.at_most(low, high):
        return low, high
    doubt(high - low, weak=True)
    return (high, low) if context.at_most(high, low) else (-sp.oo, sp.oo)


def nonzero_divisors(e: sp.Basic) -> Iterator[sp.Basic]:
    """Facts that hold wherever the expression is defined."""
    if isinstance(e, (sp.Piecewise, sp.Subs, sp.Derivative, Remainder, *MATRICES, *OPERATORS, *EXPECTATIONS)):
        return
    divisor = e.base if e.is_Pow and e.exp.is_negative else e.args[0] if isinstance(e, sp.log) else sp.S.One
    if not divisor.is_number and not divisor.is_positive and not divisor.has(sp.MatrixExpr):
        yield sp.Ne(divisor if is_opaque(divisor) else sp.factor(divisor), 0, evaluate=False)
    for argument in e.args:
        yield from nonzero_divisors(argument)
