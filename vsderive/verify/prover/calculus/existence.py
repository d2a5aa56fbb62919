"""Whether sums, integrals, products and limits have finite values.

Those of known functions are shown to. Those of declared functions are taken to, unless they are shown not to.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.functions import breaks
from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.breakpoints import find_cut
from vsderive.verify.prover.algebra.cases import in_cases
from vsderive.verify.prover.algebra.continuity import hull, is_locally_bounded, is_smooth, support
from vsderive.verify.prover.calculus.closed_forms import closed_form, is_worked_out, sides_of
from vsderive.verify.prover.calculus.kernels import is_under_a_kernel
from vsderive.verify.prover.core import (
    NONZERO,
    UNDEFINED,
    Ask,
    Context,
    Goal,
    Proof,
    assume,
    by_subgoals,
    noting,
    outermost,
)
from vsderive.verify.prover.core.expressions import as_jet, has_infinity, jets_in, opaque_parts, slope_in, written
from vsderive.verify.prover.core.notes import Question
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.limits.leading_terms import is_big_o, is_integrable_near, is_little_o, near


def by_each_operator(goal: Goal, ask: Ask) -> Proof | None:
    operators = list(dict.fromkeys(_guarded_operators(goal.lhs, goal.context)))
    if len(operators) != 1 or operators[0] != (goal.lhs, goal.context):
        return by_subgoals(ask, (Goal.exists(*each) for each in operators), "its parts")
    if isinstance(goal.lhs, sp.Derivative):
        return in_cases(_derivative_exists, goal, ask)
    return in_cases(_limit_exists if isinstance(goal.lhs, sp.Limit) else _total_exists, goal, ask) or _granted(
        goal, ask
    )


def _guarded_operators(e: sp.Basic, context: Context) -> Iterator[tuple[sp.Expr, Context]]:
    """The outermost operators, each with the facts that select its branch."""
    if isinstance(e, OPERATORS) or (isinstance(e, sp.Derivative) and e.has(*OPERATORS)):
        yield e, context
    elif isinstance(e, sp.Piecewise) and e.has(*OPERATORS):
        for value, condition in e.args:
            yield from _guarded_operators(condition, context)
            yield from _guarded_operators(value, context.assuming(condition))
            context = context.assuming(~condition)
    else:
        for argument in e.args:
            yield from _guarded_operators(argument, context)


def _inside(e: sp.Expr, context: Context) -> tuple[sp.Expr, sp.Symbol, Context]:
    """The body at a typical point of the range."""
    if isinstance(e, sp.Limit):
        t, inner = near(e.args[1], e.args[2], sides_of(e), context)
        return e.args[0].subs(e.args[1], t), t, inner
    body, symbol, low, high = outermost(e)
    if isinstance(e, sp.Integral):
        low, high = hull(low, high, context)
    elif not context.at_most(low, high + 1):
        low, high = -sp.oo, sp.oo
    t, inner = context.variable(low, high, integer=not isinstance(e, sp.Integral))
    return body.xreplace({symbol: t}), t, inner


def _with_parts(goal: Goal, ask: Ask, method: str, detail: str = "") -> Proof | None:
    """The step, once the operators in the body and in the ends exist too."""
    e = goal.lhs
    ends = sp.Tuple(*(e.args[2:3] if isinstance(e, sp.Limit) else e.limits[-1][1:]))
    goals = [Goal.exists(ends, goal.context)] if ends.has(*OPERATORS) else []
    if e.args[0].has(*OPERATORS) or (not isinstance(e, sp.Limit) and len(e.limits) > 1):
        body, _, inner = _inside(e, goal.context)
        goals.append(Goal.exists(body, inner))
    return by_subgoals(ask, goals, method, detail)


def _derivative_exists(goal: Goal, ask: Ask) -> Proof | None:
    """A series or an integral that converges everywhere may have a derivative nowhere."""
    e, context = goal.lhs, goal.context
    if not isinstance(e, sp.Derivative):  # a case has put in a value
        return None
    if e.has(AppliedUndef):
        assume(f"{written(e)} exists.")
    elif closed_form(e, context).has(sp.Derivative):
        return None
    return by_subgoals(ask, [Goal.exists(e.expr, context)], "assumption" if e.has(AppliedUndef) else "its value")


def _limit_exists(goal: Goal, ask: Ask) -> Proof | None:
    if not isinstance(goal.lhs, sp.Limit):  # a case has put in a value
        return ask(goal)
    value = closed_form(goal.lhs, goal.context)
    if value.has(sp.Limit) or has_infinity(value):
        return None
    return _with_parts(goal, ask, "its value") if not value.has(*OPERATORS) else ask(Goal.exists(value, goal.context))


def _total_exists(goal: Goal, ask: Ask) -> Proof | None:
    e, context = goal.lhs, goal.context
    if not isinstance(e, OPERATORS):
        return ask(goal)
    body, symbol, low, high = outermost(e)
    is_finite = not (low.is_infinite or high.is_infinite)
    if is_finite and not isinstance(e, sp.Integral):
        return _with_parts(goal, ask, "finiteness", "It has finitely many terms.")
    if is_finite and not body.has(sp.oo, -sp.oo):
        t, closed = context.closed_variable(*hull(low, high, context))
        if _is_bounded(body.xreplace({symbol: t}), t, closed):
            return _with_parts(goal, ask, "continuity", "The integrand is continuous, or has only jumps, on its range.")
    if _moves_declared_function(e):
        return _with_parts(goal, ask, "light tails") if _is_kernel_moment(e, context) else None
    # The search for a closed form is slow to fail, so it comes first only if it has been made already.
    tests = (_by_value, _by_comparison) if is_worked_out(e, context) else (_by_comparison, _by_value_unless_infinite)
    return next(filter(None, (attempt(test, goal, ask) for test in tests)), None)


def _by_value(goal: Goal, ask: Ask) -> Proof | None:
    value = closed_form(goal.lhs, goal.context)
    return None if value.has(*OPERATORS) or has_infinity(value) else _with_parts(goal, ask, "its value")


def _by_value_unless_infinite(goal: Goal, ask: Ask) -> Proof | None:
    with noting():
        is_infinite = attempt(by_divergence, goal, ask) is not None
    return None if is_infinite else _by_value(goal, ask)


def _by_comparison(goal: Goal, ask: Ask) -> Proof | None:
    body, t, inner = _inside(goal.lhs, goal.context)
    if pieces := _between_poles(goal.lhs, goal.context):
        return by_subgoals(ask, (Goal.exists(piece, goal.context) for piece in pieces), "cutting at a pole")
    if not _converges(goal.lhs, closed_form(body, inner), t, inner, goal.context):
        return None
    return _with_parts(goal, ask, "comparison", "Its asymptotic series at each end shows that it converges.")


def _between_poles(e: sp.Expr, context: Context) -> list[sp.Expr]:
    """The two parts of an integral, on each side of a point within its range at which the integrand may be singular."""
    body, t, inner = _inside(e, context)
    _, symbol, low, high = outermost(e)
    if not isinstance(e, sp.Integral) or not context.at_most(low, high) or _is_bounded(body, t, inner):
        return []
    poles = [Question(each.at, False) for each in breaks(body) if each.kind == "edge"]
    poles += [Question(each.quantity.args[0], False) for each in poles if isinstance(each.quantity, sp.Abs)]
    cut = find_cut(poles, t, (low, high), e.free_symbols, context)
    ranges = [] if cut is None else [(low, cut), (cut, high)]
    return [sp.Integral(outermost(e)[0], (symbol, *ends)) for ends in ranges]


def _is_kernel_moment(e: sp.Expr, context: Context) -> bool:
    body, t, inner = _inside(e, context)
    moving = [part for part in opaque_parts(body) if part.has(t)]
    are_kernels = all(part.is_Function and context.kernel_order(as_jet(part)) for part in moving)
    x = sp.Dummy(real=True)
    return are_kernels and is_under_a_kernel(body, t, inner) and _is_bounded(body.xreplace({t: x}), x, context)


def _is_bounded(body: sp.Expr, t: sp.Symbol, closed: Context) -> bool:
    """On a compact range. A factor without the variable may be singular: that is no matter of convergence."""
    return is_locally_bounded(body.as_independent(t, as_Add=False)[1], t, closed)


def _converges(
    e: sp.Expr, body: sp.Expr, t: sp.Symbol, inner: Context, context: Context, granted: Sequence[sp.Expr] = ()
) -> bool:
    """An end at which one of the `granted` arguments is unbounded needs no test."""
    bounds = inner.bounds(t)
    if {bounds.low, bounds.high} != set(e.limits[-1][1:]) or not (t.is_integer or _is_bounded(body, t, inner)):
        return False
    body = body - 1 if isinstance(e, sp.Product) else body.as_independent(t, as_Add=False)[1]
    ends = [(end, side) for end, side in ((bounds.low, 1), (bounds.high, -1)) if end.is_infinite or not t.is_integer]
    return all(
        not all(is_big_o(argument, sp.S.One, t, end, side, context) for argument in granted)
        or is_integrable_near(body, t, end, side, context)
        or (end.is_infinite and not isinstance(e, sp.Product) and _oscillates_and_settles(body, t, end, side, context))
        for end, side in ends
    )


def _oscillates_and_settles(body: sp.Expr, t: sp.Symbol, end: sp.Expr, side: int, context: Context) -> bool:
    """Dirichlet's test: a wave with bounded totals, times something that tends to 0 with bounded variation."""
    for wave in sp.Mul.make_args(body):
        if (
            wave.is_Pow
            and wave.base == -1
            and t.is_integer
            and wave.exp.is_integer
            and slope_in(wave.exp, t) in (1, -1)
        ):
            size = body / wave
        elif isinstance(wave, sp.sin | sp.cos) and (rate := slope_in(wave.args[0], t)) is not None:
            size = body / wave if context.has(sp.sin(rate / 2) if t.is_integer else rate, NONZERO) else None
        else:
            size = None
        x, far = near(sp.Dummy(), end, [], context)
        if size is not None and is_smooth(size := size.subs(t, x), x, far):
            where = (x, end, side, context)
            return is_little_o(size, sp.S.One, *where) and is_integrable_near(size.diff(x), *where)
    return False


def _moves_declared_function(e: sp.Expr) -> bool:
    body, symbol = e.args[:2] if isinstance(e, sp.Limit) else outermost(e)[:2]
    return _moves(body, symbol)


def _moves(body: sp.Expr, symbol: sp.Symbol) -> bool:
    return any(symbol in part.free_symbols and part.has(AppliedUndef) for part in opaque_parts(body))


def _granted(goal: Goal, ask: Ask) -> Proof | None:
    e = goal.lhs
    if not _moves_declared_function(e) or in_cases(by_divergence, goal, ask, only_signs=True):
        return None
    # Declared functions are smooth, so a limit at a finite point is for the series to settle.
    if isinstance(e, sp.Limit) and e.args[2].is_finite and not e.args[0].has(*OPERATORS):
        return None
    if not isinstance(e, sp.Limit) and not _may_exist(goal, ask):
        return None
    assume(f"{written(e)} exists.")
    return _with_parts(goal, ask, "assumption")


def _may_exist(goal: Goal, ask: Ask) -> bool:
    """Whether the declared functions have any say in it. Where they have none, convergence must be shown."""
    e, context = goal.lhs, goal.context
    body, t, inner = _inside(e, context)
    if not isinstance(e, sp.Product) and body.is_Add:
        known, declared = sp.sift(body.args, lambda term: not _moves(term, t), binary=True)
        if known and all(is_under_a_kernel(term, t, inner) or _is_density(term, t, inner) for term in declared):
            return ask(Goal.exists(e.func(sp.Add(*known), (t, *e.limits[-1][1:])), context)) is not None
    if not isinstance(e, sp.Product) and not _settles_beyond_kernels(body, t, inner, context):
        return False
    # A positive function cannot remove a pole, nor make terms small unless its argument runs off.
    parts = [part for part in opaque_parts(body) if part.has(t)]
    is_positive = all(isinstance(part, AppliedUndef) and part.is_positive for part in parts)
    places = [each.at for each in breaks(body) if each.at.has(AppliedUndef) and not each.at.is_positive]
    is_known = is_positive and not places and context.at_most(*e.limits[-1][1:])
    # Nor is any function taken to vanish just where a known one has a pole inside the range.
    factored = sp.factor_terms(body)
    plain = (
        part for part in factored.atoms(sp.Pow, sp.Function) if part.has(t) and not part.has(AppliedUndef, *OPERATORS)
    )
    edged = (part for part in plain if any(each.kind == "edge" for each in breaks(part)))
    has_pole = not t.is_integer and not all(_is_bounded(part, t, inner) for part in edged)
    return not (is_known or has_pole) or _converges_between_poles(e, context)


def _settles_beyond_kernels(body: sp.Expr, t: sp.Symbol, inner: Context, context: Context) -> bool:
    """Far out, kernels and densities have no say in convergence, so what is left without them must converge there."""
    fading = (call for call in jets_in(body) if is_under_a_kernel(call, t, inner) or _is_density(call, t, inner))
    rest, bounds = body.xreplace(dict.fromkeys(fading, sp.S.Zero)), inner.bounds(t)
    if rest == 0 or _moves(rest, t) or rest.has(*UNDEFINED, *OPERATORS) or has_infinity(rest):
        return True
    ends = ((t, end, side, context) for end, side in ((bounds.low, 1), (bounds.high, -1)) if end.is_infinite)
    return all(is_integrable_near(rest, *where) or _oscillates_and_settles(rest, *where) for where in ends)


def _converges_between_poles(e: sp.Expr, context: Context) -> bool:
    if pieces := _between_poles(e, context):
        return all(_converges_between_poles(piece, context) for piece in pieces)
    body, t, inner = _inside(e, context)
    arguments = [argument for jet in jets_in(body).values() for argument in jet[2] if argument.has(t)]
    return _converges(e, body, t, inner, context, arguments)


def _is_density(term: sp.Expr, t: sp.Symbol, context: Context) -> bool:
    part = term.as_independent(t, as_Add=False)[1]
    return isinstance(part, AppliedUndef) and part.args == (t,) and support(part.func, context) is not None


def by_divergence(goal: Goal, ask: Ask) -> Proof | None:
    """The left side is infinite, with the sign of the right side if that is not 0."""
    context, (factor, e) = goal.context, goal.lhs.as_independent(*OPERATORS, as_Add=False)
    if isinstance(e, sp.Limit):
        value = closed_form(e, context)
        direction = int(sp.sign(value)) if value in (sp.oo, -sp.oo) else 0
    else:
        direction = _direction(e, context) if isinstance(e, sp.Integral | sp.Sum) else 0
    if not direction and goal.relation == "exists" and isinstance(e, sp.Integral) and context.is_nonzero(factor):
        pieces = [
            piece for piece in _between_poles(e, context) if not sp.Tuple(*piece.limits[-1][1:]).has(*e.free_symbols)
        ]
        return next(filter(None, (by_divergence(Goal.exists(piece, context), ask) for piece in pieces)), None)
    if not direction or not (sign := context.sign(factor)) or sp.sign(goal.rhs) == -sign * direction:
        return None
    return Proof("divergence", "Its asymptotic series shows that it grows without bound.")


def _direction(e: sp.Expr, context: Context) -> int:
    """1 or -1 if the terms keep that sign, and at one end are no smaller than those of a divergent sum or integral."""
    _, _, low, high = outermost(e)
    if not (low == -sp.oo or high == sp.oo or context.is_positive(high - low)):
        return 0
    body, t, inner = _inside(e, context)
    body = body if body.has(AppliedUndef) else closed_form(body, inner)
    if (signs := inner.signs(body)) >= NONZERO:
        return 0
    direction = -1 if -1 in signs else 1
    terms = [direction * term for term in sp.Add.make_args(body)]
    smaller = terms if len(terms) > 1 and all(map(inner.is_nonnegative, terms)) else []
    for end, side in ((low, 1), (high, -1)) if t.is_integer is not True else [(high, -1)] * (high == sp.oo):
        distance = sp.Abs(t) if end.is_infinite else side * (t - end)
        slow = 1 / (distance * sp.log(distance) * sp.log(sp.Abs(sp.log(distance))))
        if any(is_big_o(slow, term, t, end, side, context) for term in (body, *smaller)):
            return direction
    return 0
