"""The signs that follow from the outermost operation of an expression, and from the signs of its parts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.functions import record_of
from vsderive.language import OPERATORS
from vsderive.verify.prover.core.expressions import jets_in, outermost
from vsderive.verify.prover.core.signs.definiteness import matrix_signs
from vsderive.verify.prover.core.signs.sets import ANY, NONNEGATIVE, NONZERO, POSITIVE, ZERO, Signs

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context
    from vsderive.verify.prover.core.signs.rules import SignRules

_KEEP_SIGN = (sp.atan, sp.asin, sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.erf, sp.erfi, sp.erfinv, sp.sign)


def signs_by_form(rules: SignRules, e: sp.Expr) -> Signs:
    if e.is_Add:
        parts = [rules.signs(term) for term in e.args]
        union = frozenset().union(*parts)
        return ANY if union >= NONZERO else union - (ZERO if any(0 not in part for part in parts) else frozenset())
    if e.is_Mul:
        signs = POSITIVE
        for factor in e.args:
            signs = product_signs(signs, rules.signs(factor))
        return signs
    if e.is_Pow:
        return _power_signs(rules, e.base, e.exp)
    if isinstance(e, sp.Integral | sp.Sum | sp.Product):
        return _operator_signs(rules, e)
    if isinstance(e, sp.Trace | sp.Determinant):
        return matrix_signs(e, rules.context)
    if isinstance(e, AppliedUndef):
        return _declared_signs(rules, e)
    return assumed_signs(e) if e.is_Symbol else _function_signs(rules, e)


def _declared_signs(rules: SignRules, e: sp.Expr) -> Signs:
    """A positive density is so only inside its interval."""
    declared = rules.context.declaration(e.func)
    if declared and declared.positive and declared.density_on:
        ends = [pair for pair in zip(declared.density_on, (1, -1), strict=True) if not pair[0].is_infinite]
        if all(rules.is_positive(side * (x - end)) for x in e.args for end, side in ends):
            return POSITIVE
    return assumed_signs(e)


def _power_signs(rules: SignRules, base: sp.Expr, exponent: sp.Expr) -> Signs:
    signs = rules.signs(base)
    if isinstance(base, sp.gamma | sp.factorial) and signs != POSITIVE and not exponent.is_nonnegative:
        # The methods write binomials with 1/gamma, which is 0 at a pole.
        return NONZERO if base.args[0].is_integer is False else ANY
    if exponent.is_even:
        signs = frozenset(abs(sign) for sign in signs)
    elif -1 in signs and not exponent.is_odd:
        signs = (signs | POSITIVE) if exponent.is_integer else signs | NONZERO
    if 0 in signs and not rules.is_positive(exponent):
        return signs - ZERO if rules.is_positive(-exponent) and signs != ZERO else signs | POSITIVE
    return signs


def _function_signs(rules: SignRules, e: sp.Expr) -> Signs:
    if (record := record_of(e)) and record.sign == "positive":
        return POSITIVE
    if isinstance(e, _KEEP_SIGN):
        return rules.signs(e.args[0])
    if isinstance(e, sp.Abs):
        return frozenset(abs(sign) for sign in rules.signs(e.args[0]))
    if isinstance(e, sp.floor):
        signs = rules.signs(e.args[0])
        return signs | ZERO if 1 in signs else signs
    if isinstance(e, sp.log):
        return rules.signs(e.args[0] - 1)
    if isinstance(e, sp.gamma | sp.factorial | sp.beta):
        shift = int(isinstance(e, sp.factorial))
        if all(rules.is_positive(argument + shift) for argument in e.args):
            return POSITIVE
        return ANY if isinstance(e, sp.beta) else NONZERO
    if isinstance(e, sp.binomial) and rules.is_positive(e.args[0] + 1):
        inside = rules.is_positive(e.args[1] + 1) and rules.is_positive(e.args[0] - e.args[1] + 1)
        return POSITIVE if inside else ANY
    if isinstance(e, sp.sin | sp.cos):
        return rules.sine_signs(e.args[0] + (sp.pi / 2 if isinstance(e, sp.cos) else 0))
    if isinstance(e, sp.tan | sp.cot):
        return product_signs(rules.signs(sp.sin(e.args[0])), rules.signs(sp.cos(e.args[0])))
    if isinstance(e, sp.Max | sp.Min):
        pick = max if isinstance(e, sp.Max) else min
        parts = [rules.signs(argument) or ANY for argument in e.args]
        return frozenset(range(pick(map(min, parts)), pick(map(max, parts)) + 1))
    return assumed_signs(e)


def _operator_signs(rules: SignRules, e: sp.Expr) -> Signs:
    body, symbol, low, high = outermost(e)
    # Facts about integrals or sums would ask for this one's sign in turn.
    context, discrete = rules.context.keeping(lambda fact: not fact.has(*OPERATORS)), not isinstance(e, sp.Integral)
    length = POSITIVE if low == -sp.oo or high == sp.oo else context.signs(high - low + int(discrete))
    if not length <= NONNEGATIVE:
        return ANY
    variable, inner = context.variable(low, high, discrete)
    signs = inner.signs(body.xreplace({symbol: variable}))
    if isinstance(e, sp.Product):
        return signs | POSITIVE if signs <= NONNEGATIVE and not e.has(sp.oo) else ANY
    if 0 in signs and not signs >= NONZERO and {low, high} <= {-sp.oo, 0, sp.oo} and low != high and not discrete:
        signs -= ZERO - _signs_under_a_kernel(rules, body, symbol, inner, variable)
    return ANY if signs >= NONZERO else signs | (length & ZERO)


def _signs_under_a_kernel(rules: SignRules, body: sp.Expr, symbol: sp.Symbol, inner: Context, t: sp.Symbol) -> Signs:
    """A kernel is not 0 all along either half line, so a moment or a square of one sign has a strict sign."""
    calls = [call for call, jet in jets_in(body).items() if call.args == (symbol,) and inner.kernel_order(jet)]
    if len(calls) != 1 or body.has(sp.Derivative, sp.Subs, *OPERATORS):
        return ANY
    value = sp.Dummy(**{"positive" if calls[0].is_nonnegative else "nonzero": True})
    return inner.assuming(sp.Ne(t, 0, evaluate=False)).signs(body.xreplace({calls[0]: value, symbol: t}))


def product_signs(first: Signs, second: Signs) -> Signs:
    return frozenset(a * b for a in first for b in second)


def assumed_signs(e: sp.Expr) -> Signs:
    answers = {-1: e.is_nonnegative, 0: e.is_positive or e.is_negative, 1: e.is_nonpositive}
    return frozenset(sign for sign, excluded in answers.items() if not excluded)
