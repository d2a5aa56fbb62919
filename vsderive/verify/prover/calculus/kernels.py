"""What follows from the declaration of a kernel: it is even and has light tails, and its low moments are known."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.continuity import is_smooth, support
from vsderive.verify.prover.algebra.differentiation import derivative
from vsderive.verify.prover.algebra.normal_form import is_zero, tidy
from vsderive.verify.prover.core import Context, assume
from vsderive.verify.prover.core.expressions import Jet, as_jet, jets_in, slope_in, written

WHOLE_LINE = (-sp.oo, sp.oo)


def kernel_arguments(e: sp.Expr, t: sp.Symbol, context: Context) -> list[sp.Expr]:
    """Those that hold the variable, and none that is bound further in."""
    arguments = {jet[2][0] for jet in jets_in(e).values() if context.kernel_order(jet)}
    return [each for each in sp.ordered(arguments) if each.has(t) and each.free_symbols <= e.free_symbols]


def damping_jets(term: sp.Expr, t: sp.Symbol, context: Context) -> list[Jet]:
    """The declared functions that are factors of the term, and whose one argument goes to infinity with t."""
    found = []
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(term)):
        jet = as_jet(base.args[0] if isinstance(base, sp.Abs) else base)
        if jet and not power.has(t) and context.is_positive(power):
            slopes = [argument.diff(t) for argument in jet[2] if argument.is_polynomial(t)]
            found += [jet] * any(not slope.has(t) and context.is_nonzero(slope) for slope in slopes)
    return found


def is_under_a_kernel(term: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    """Whether it is a kernel times something that grows no faster than a power, so that its integral exists."""
    return any(map(context.kernel_order, damping_jets(term, t, context))) and is_tame(term, t, context)


def is_tame(e: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    """Whether it and its derivatives grow no faster than powers of t, if those of the declared functions do not."""
    if t not in e.free_symbols or e.is_Symbol:
        return True
    if jet := as_jet(e):
        return all(is_tame(argument, t, context) for argument in jet[2])
    if isinstance(e, OPERATORS):
        return e.has(AppliedUndef) and is_tame(e.args[0], t, context) and _has_tame_ends(e, t, context)
    if e.is_Pow or isinstance(e, sp.log):
        base, power = (e.args[0], sp.S.NegativeOne) if isinstance(e, sp.log) else e.args
        is_whole = power.is_Integer and power > 0
        may_divide = base.is_polynomial(t) or base.has(AppliedUndef)
        if kernel_arguments(base, t, context) and not context.is_positive(power):  # it falls faster than any power
            floor, rest = base.as_independent(t, as_Add=True)
            may_divide = context.is_positive(floor) and context.is_nonnegative(rest)
        return not power.has(t) and bool(is_whole or may_divide) and is_tame(base, t, context)
    if isinstance(e, sp.exp):
        exponent = e.args[0].as_poly(t)
        is_falling = exponent and exponent.degree() % 2 == 0 and context.is_negative(exponent.LC())
        return bool(is_falling) or (context.is_nonpositive(e.args[0]) and is_tame(e.args[0], t, context))
    is_slow = e.is_Add or e.is_Mul or isinstance(e, sp.Abs | sp.sign | sp.sin | sp.cos | sp.atan | sp.erf | sp.tanh)
    return is_slow and all(is_tame(argument, t, context) for argument in e.args)


def _has_tame_ends(e: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    """Up to an end that moves with t, an integral or a sum grows as its body does in its own variable."""
    if not any(t in place.free_symbols for place in e.args[1:]):
        return True
    if not isinstance(e, sp.Integral | sp.Sum):
        return False
    ends = (end for _, *pair in e.limits for end in pair)
    return all(is_tame(end, x, context) for end in ends for x in (t, *e.variables)) and all(
        is_tame(e.function, x, context) for x in e.variables
    )


def by_kernel_rules(part: sp.Expr, t: sp.Symbol, ends: tuple, context: Context) -> sp.Expr | None:
    """The integral of one term, as a number or in terms of simpler integrals."""
    kernels = {call: jet for call, jet in jets_in(part).items() if context.kernel_order(jet) and call.has(t)}
    if not kernels or any(jet[2] != (t,) for jet in kernels.values()) or not is_under_a_kernel(part, t, context):
        return None
    if ends == (-sp.oo, 0):
        u = sp.Dummy("u", positive=True)
        return sp.Integral(tidy(part.subs(t, -u), context), (u, 0, sp.oo))
    if ends == (0, sp.oo) and is_zero(part - part.subs(t, -t), context):
        u = sp.Dummy("u", real=True)  # t is known to be positive
        return sp.Integral(part.subs(t, u), (u, *WHOLE_LINE)) / 2
    (call, jet), *others = kernels.items()
    if ends != WHOLE_LINE or others or call not in sp.Mul.make_args(part):
        return None
    rest, order = part / call, jet[1][0]
    if order and is_smooth(rest, t, context):
        assume(f"{jet[0].__name__} is differentiable to order {order}, and its derivatives have light tails.")
        slope = derivative(rest, t, order)
        return (-1) ** order * sp.Integral(jet[0](t) * slope, (t, *WHOLE_LINE))
    moments = [t**power for power in range(context.kernel_order(jet))]
    return sp.Integer(rest == 1) if not order and rest in moments else None


def vanishes_far_out(boundary: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    """Whether the boundary term of an integration by parts over the whole line may be taken for 0."""
    for term in sp.Add.make_args(boundary):
        calls = {call: jet for call, jet in jets_in(term).items() if call.has(t)}
        are_densities = all(support(jet[0], context) == WHOLE_LINE for jet in calls.values())
        weight = term.xreplace(dict.fromkeys(calls, sp.S.One))
        is_light = (
            are_densities and all(p.exp.is_positive for p in term.atoms(sp.Pow)) and slope_in(weight, t) is not None
        )
        if not (calls and damping_jets(term, t, context) and (is_light or is_under_a_kernel(term, t, context))):
            return False
    assume(f"{written(boundary)} tends to 0 far from the origin.")
    return True
