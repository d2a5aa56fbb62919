"""What makes a failing point a witness: it meets every assumption as that was written, and the failure is certain."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product

import sympy as sp
from flint import arb, ctx, fmpq

from vsderive.evaluation import Setting, Values, compiled, truth
from vsderive.functions.balls import CannotEvaluate, NoValue, Singular, as_integer
from vsderive.language import Term, lift
from vsderive.language.terms import ZERO, compared, variable
from vsderive.verify.prover import Context
from vsderive.verify.refuter.comparison import Comparison, Means, Outcome, State
from vsderive.verify.refuter.oracle import is_proved
from vsderive.verify.refuter.paths import Paths
from vsderive.verify.refuter.search import has_kinks
from vsderive.verify.sampling.assumptions import conditions_of, connected
from vsderive.verify.sampling.points import Point, as_sympy
from vsderive.verify.sampling.space import Space

SINGULAR_NEARBY = "It was seen to be singular only at some points nearby."
_AWAY_FROM_LIMITS = "It was not shown to fail near the assumed limits."
_MOST_INDICES = 2000


def confirmed(comparison: Comparison, found: Outcome) -> Outcome:
    """The outcome with no doubt left, or with the doubt that remains, or one that refutes nothing after all."""
    if found.doubt == SINGULAR_NEARBY:
        found = replace(found, doubt="") if _is_singular_around(comparison, found) else found
    elif found.doubt:
        found = _without_estimates(comparison, found)
    if not found.refutes:
        return found
    space = comparison.space
    try:
        doubtful = unconfirmed(space, found.point) or _unmet_elsewhere(
            space.context, tuple(space.assumptions.conditions)
        )
    except NoValue:
        return Outcome(found.point, State.LEFT_OUT, note="an assumption does not hold")
    if doubtful := doubtful or _for_every_vector(comparison):
        return replace(found, doubt=f"It was not shown that {doubtful} is met.")
    if comparison.conflicts:
        return replace(found, doubt="The limit passes through values that the assumptions may rule out.")
    return found if _fails_near_limits(comparison, found) else replace(found, doubt=_AWAY_FROM_LIMITS)


def _for_every_vector(comparison: Comparison) -> Term | None:
    """A relation such as "u.T*A*u >= 0" or "A*u == 0", with u nowhere else. It may be meant for every u."""
    conditions = comparison.space.assumptions.conditions
    for condition in (each for each in conditions if each.value in ("==", "<", "<=", ">", ">=")):
        elsewhere = comparison.sides.free.union(*(each.free for each in conditions if each is not condition))
        if any(symbol.is_Matrix and symbol.cols == 1 for symbol in condition.free - elsewhere):
            return condition
    return None


def _fails_near_limits(comparison: Comparison, found: Outcome) -> bool:
    """Under "h -> 0", a claim with no remainder may still be meant only for small h, and "n*h -> c" restricts c."""
    claim, scope = comparison.claim, comparison.claim.scope
    if comparison.asymptotics or not scope.tendings:
        return True
    reached, _ = connected([*scope.tendings, *conditions_of(comparison.space.context)], [comparison.sides], scope)
    tendings = [each.args for each in scope.tendings if each in reached]
    if not tendings:
        return True
    # The a of "n**a -> oo" or "a + h -> 0" may be meant to stay as it is, and then the limit restricts it.
    parts = (part.args[-1] if part.kind == "pow" else part for each, _ in tendings for part in each.parts("add", "pow"))
    fixed = {s for part in parts for s in part.free} - {quantity.value for quantity, _ in tendings}
    held = {variable(s): lift(as_sympy(n)) for s, n in found.point.numbers.items() if s in fixed}
    tendings = [(quantity.replaced(held), point) for quantity, point in tendings]
    is_analytic = claim.relation == "==" and found.state is State.FAILS and not has_kinks(comparison.sides)
    if is_analytic and not held and not any(point.free or quantity.has("declared") for quantity, point in tendings):
        return True  # such an equation holds near the limit only if it holds everywhere
    space = Space(comparison.space.context, [comparison.sides, *(each for each in scope.tendings if each in reached)])
    paths, relation = Paths(tendings, space), compared(claim.left, claim.relation, claim.right)  # type: ignore[arg-type]
    for drawn in space.points(3):
        point = replace(
            drawn,
            numbers={**drawn.numbers, **found.point.numbers},
            functions={**drawn.functions, **found.point.functions},
        )
        with suppress(NoValue):
            values = space.realise(point, setting := Setting(may_estimate=False))
            if any(not path.ends_with(relation, setting, values) for path in paths.at(point, setting, values)):
                return True
    return False


def _without_estimates(comparison: Comparison, found: Outcome) -> Outcome:
    if (enclosed := comparison.at(found.point, means=Means.NOTHING)).refutes:
        return enclosed
    proved = comparison.at(found.point, means=Means.PROOFS)
    if proved.state is State.HOLDS:  # it outweighs the estimate, but the prover cannot be its own check
        return Outcome(found.point, State.UNKNOWN, note="only the prover could find its value")
    return proved if proved.refutes else found


def unconfirmed(space: Space, point: Point) -> Term | None:
    """The first condition that is not shown to hold at the point. NoValue if one is shown not to."""
    with ctx.workprec(256 if not space.assumptions.everything.has("integral") else 128):
        setting = Setting(may_estimate=False)
        try:
            values = space.realise(point, setting)
        except CannotEvaluate:
            return space.assumptions.conditions[-1]
        for condition in space.assumptions.conditions:
            if not _is_met(condition, space, point, setting, values):
                return condition
        for condition, symbols in space.assumptions.roaming.items():
            if not _is_met_throughout(condition, symbols, space, point, setting, values):
                return condition
    return None


def _is_met(condition: Term, space: Space, point: Point, setting: Setting, values: Values) -> bool:
    with suppress(CannotEvaluate):
        if (holds := truth(condition, setting, values)) is False:
            raise NoValue
        if holds:
            return True
    for key, equations in space.constraints.items():
        # The weights of a fitted function are balls around those that solve these exactly, if they are linear.
        if condition in equations and space.is_fitted(key):
            return all(_degree(each.args[0] - each.args[1]) <= 1 for each in equations)
    return is_proved(space.concretely(condition, point), Context())


def _degree(term: Term) -> float:
    """In the declared functions."""
    degrees = [_degree(part) for part in term.args if part.has("declared")]
    if term.kind == "declared":
        return 2 if degrees else 1
    if term.kind in ("integral", "sum", "derivative") and any(part.has("declared") for part in term.args[1:]):
        return 2
    if term.kind in ("add", "integral", "sum", "derivative", "ready"):
        return max(degrees, default=0)
    return sum(degrees) if term.kind == "mul" else 2 * bool(degrees)


def _is_met_throughout(
    condition: Term, symbols: list[sp.Symbol], space: Space, point: Point, setting: Setting, values: Values
) -> bool:
    """For all values of these variables within their ranges: one by one if they are few, or else by proof."""
    context, choices = Context(), []
    for symbol in symbols:
        bounds = space.context.bounds(symbol)
        low, high = (space.exactly(end, point) for end in (bounds.low, bounds.high))
        if bounds.low.has(*symbols) or bounds.high.has(*symbols):
            low, high = -sp.oo, sp.oo
        context = context.with_bounds(symbol, replace(bounds, low=low, high=high))
        ends = [as_integer(compiled(end)(setting, values)) for end in (low, high)] if bounds.integer else [None]
        choices.append(None if None in ends else range(ends[0], ends[1] + 1))  # type: ignore[arg-type, operator]
    ranges = [each for each in choices if each is not None]
    if len(ranges) == len(symbols) and sp.prod(map(len, ranges)) <= _MOST_INDICES:
        answers = {
            truth(condition, setting, {**values, **dict(zip(symbols, map(fmpq, at), strict=True))})
            for at in product(*ranges)
        }
        if False in answers:
            raise NoValue
        if None not in answers:
            return True
    return is_proved(space.concretely(condition, point, keep=symbols), context)


@lru_cache(maxsize=256)
def _unmet_elsewhere(context: Context, settled: tuple[Term, ...]) -> Term | None:
    """A condition on other names than the claim's, for which no point is found. It could make the claim vacuous."""
    assumed = context.scope.facts if context.scope else ()
    waiting = [each for each in conditions_of(context) if each not in settled]
    while waiting:
        group = connected(waiting, waiting[:1], context.scope)[0] or waiting[:1]
        waiting = [each for each in waiting if each not in group]
        is_one_interval = all(
            each not in assumed and len(each.free) == 1 and each.args[0].kind == "variable" for each in group
        )
        if not (is_one_interval or has_a_point(Space(context, group), group)):
            return group[-1]
    return None


def has_a_point(space: Space, constants: list[Term] | None = None) -> bool:
    """Whether a point is found that is shown to be allowed."""
    for point in (point for kind in ("generic", "special") for point in space.points(3, kind)):
        with suppress(NoValue):
            closed = (each for each in constants or () if each not in space.assumptions.conditions)
            if unconfirmed(space, point) is None and all(_is_met(each, space, point, Setting(), {}) for each in closed):
                return True
    return False


def _is_singular_around(comparison: Comparison, found: Outcome) -> bool:
    """On a whole box around the point, and for all larger integers: by a ball, or by a proof that a divisor is 0."""
    space, context, wide = comparison.space, Context(), {}
    for symbol, number in found.point.numbers.items():
        reach = (abs(number) + 1) / 10**8
        ends = (number, None) if space.is_integer(symbol) else (number - reach, number + reach)
        low, high = (sp.oo if end is None else as_sympy(end) for end in ends)
        context = context.with_variable(symbol, low, high, space.is_integer(symbol))
        wide[symbol] = arb(number) + arb(0, arb(reach).upper())
    if not any(map(space.is_integer, space.symbols)) and not space.assumptions.solved:
        try:
            compiled(comparison.sides.args[0] - comparison.sides.args[1])(Setting(may_estimate=False), wide)
        except Singular:
            return True
        except NoValue:
            pass
    culprit = found.culprit
    is_plain_divisor = culprit is not None and culprit.kind == "pow" and not comparison.sides.has("cases", "sum")
    if culprit is None or not is_plain_divisor or not culprit.free <= {*space.symbols} or culprit.args[1].free:
        return False
    return is_proved(compared(culprit.args[0], "==", ZERO), context)


def nowhere_defined(comparison: Comparison) -> Outcome | None:
    """Any allowed point, if a divisor is proved to be 0 at all of them, or a matrix to have no inverse."""
    space = comparison.space
    for need in (need for need in comparison.claim.requires if not need.ranges and need.where == sp.true):
        if need.need == "nonzero":
            is_singular = is_proved(compared(lift(need.expression), "==", ZERO), space.context)
        else:
            is_singular = need.need == "invertible" and _lacks_rank(need.expression, space.context)
        if is_singular:
            note = f"{need.source} makes it singular, as it does at every allowed point"
            points = (
                point for point in space.points(1) if comparison.at(point).state in (State.SINGULAR, State.UNKNOWN)
            )
            return next((Outcome(point, State.UNDEFINED, note=note) for point in points), None)
    return None


def _lacks_rank(matrix: sp.Expr, context: Context) -> bool:
    """The rank of a product is at most any size of any factor."""
    sizes = (size for factor in matrix.args if factor.is_Matrix for size in factor.shape)
    return isinstance(matrix, sp.MatMul) and any(context.is_positive(sp.S(matrix.shape[0] - size)) for size in sizes)
