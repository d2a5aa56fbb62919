"""The first method: work out each expectation, and prove what is left for any values of the moments."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import sympy as sp

from vsderive.language.expectation import EXPECTATIONS, Expectation
from vsderive.verify.prover.core import NONNEGATIVE, Ask, Context, Goal, Proof
from vsderive.verify.prover.core.expressions import has_infinity
from vsderive.verify.prover.probability.assumed import Setting, givens_in, model_of
from vsderive.verify.prover.probability.indicators import without_indicators
from vsderive.verify.prover.probability.sources import is_condition
from vsderive.verify.prover.probability.unknowns import Unknowns, free_standing

_DETAIL = "E is linear, pulls out what is given, and factors over independent parts."


_shared_setting = lru_cache(maxsize=64)(Setting)


def setting_of(goal: Goal, ask: Ask) -> Setting:
    """The methods share their work on the goals of one claim."""
    sides = sp.Tuple(goal.lhs, goal.rhs)
    return _shared_setting(goal.context, ask, givens_in(sides), _free_integers(sides, goal.context))


def _free_integers(expression: sp.Basic, context: Context) -> frozenset[sp.Basic]:
    return frozenset(s for s, _ in context.ranges if s.is_integer and s in expression.free_symbols)


def concluded(setting: Setting, method: str, detail: str, *steps: Proof | None) -> Proof | None:
    found = tuple(step for step in steps if step)
    return Proof(method, detail, found, assumes=tuple(setting.algebra.assumes)) if len(found) == len(steps) else None


def by_moments(goal: Goal, ask: Ask) -> Proof | None:
    setting = setting_of(goal, ask)
    return concluded(setting, "moments", _DETAIL, in_unknowns(setting, goal, ask))


def in_unknowns(setting: Setting, goal: Goal, ask: Ask) -> Proof | None:
    lhs, rhs = setting.normal(goal.lhs), setting.normal(goal.rhs)
    if has_infinity(sp.Tuple(goal.lhs, goal.rhs)) and (
        sp.Tuple(lhs, rhs).has(*EXPECTATIONS) or setting.algebra.assumes
    ):
        return None  # the claim is that a moment exists
    unknowns = Unknowns(setting)
    facts = []
    if goal.relation != "exists" and not (goal.relation == "==" and _is_rational(lhs - rhs)):
        facts = nonnegative_means(setting, unknowns, sp.Tuple(goal.lhs, goal.rhs))
    plain = unknowns.goal(lhs, goal.relation, rhs, *facts)
    return ask(_centred(unknowns, plain) if facts else plain)


def _is_rational(expression: sp.Expr) -> bool:
    others = (part for part in expression.atoms(sp.Function, sp.Pow, sp.Min, sp.Max) if part.has(*EXPECTATIONS))
    return all(part.is_Pow and part.exp.is_Integer for part in others)


def nonnegative_means(setting: Setting, unknowns: Unknowns, sides: sp.Basic) -> list[sp.Basic]:
    """A variance is nonnegative, which its expansion no longer shows. So is E((X - low) (high - X))."""
    facts = []
    for node in free_standing(sp.Tuple(setting.prepared(sides), *setting.written)):
        if isinstance(node, Expectation) and unknowns.signs_of(setting.algebra.normal(node.body)) <= NONNEGATIVE:
            facts.append(sp.Ge(setting.algebra.normal(node), 0, evaluate=False))
    model, context = setting.algebra.model, setting.algebra.context
    for source in sp.ordered(model.sources_of(node.body for node in free_standing(setting.normal(sides)))):
        if model.is_variable(source) and not isinstance(source, sp.MatrixSymbol):
            record = model.record(source)
            low, high = (record.low, record.high) if record.rows else (context.end(source, side) for side in (-1, 1))
            if not (high - low).is_infinite and not model.sources(high - low):
                facts.append(sp.Ge(setting.algebra.expect((source - low) * (high - source)), 0, evaluate=False))
    return facts


def _centred(unknowns: Unknowns, goal: Goal) -> Goal:
    """With a variance in place of each second moment that stands beside its mean."""
    changes, context = {}, goal.context
    for node, mean in unknowns.values.items():
        square = unknowns.values.get(Expectation(node.body**2, node.given)) if isinstance(node, Expectation) else None
        if square is not None and square != mean and mean not in changes and not any(map(is_condition, node.given)):
            changes[square] = sp.Dummy(f"Var{mean.name[1:]}", nonnegative=True) + mean**2
    changes = {old: new for old, new in changes.items() if not new.has(*changes)}
    lhs, rhs = (side.xreplace(changes) for side in (goal.lhs, goal.rhs))
    return replace(goal, lhs=lhs, rhs=rhs, context=context.substituted(changes)) if changes else goal


def in_moments(expression: sp.Expr, context: Context, ask: Ask) -> tuple[sp.Expr, tuple[str, ...]]:
    """The expression with its expectations worked out as far as they go, and what that took for granted."""
    setting = Setting(context, ask, givens_in(expression), _free_integers(expression, context))
    return without_indicators(setting.normal(expression)), tuple(setting.algebra.assumes)


def reducer(context: Context, ask: Ask, *expressions: sp.Basic) -> Callable[[sp.Expr], sp.Expr]:
    """The same for several parts of these expressions, which share their work."""
    setting = Setting(context, ask, givens_in(whole := sp.Tuple(*expressions)), _free_integers(whole, context))
    return lambda part: without_indicators(setting.normal(part))


def is_random(expression: sp.Basic, context: Context) -> bool:
    return bool(model_of(context).sources(expression))
