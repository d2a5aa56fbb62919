"""A few events cut the outcomes into cells, and every probability of them is a sum over cells."""

import itertools

import sympy as sp

from vsderive.language.expectation import Expectation
from vsderive.verify.prover.core import Ask, Goal, Proof
from vsderive.verify.prover.probability.indicators import Indicator
from vsderive.verify.prover.probability.moments import concluded, setting_of
from vsderive.verify.prover.probability.unknowns import Unknowns, free_standing

MOST_EVENTS = 4


def by_cells(goal: Goal, ask: Ask) -> Proof | None:
    """The cells that can happen have any probabilities that are nonnegative and add up to 1."""
    setting = setting_of(goal, ask)
    unknowns, gap = Unknowns(setting), setting.normal(goal.gap)
    written = free_standing(sp.Tuple(gap, *setting.facts, *setting.algebra.rules))
    nodes = [node for node in written if isinstance(node, Expectation) and not node.given]
    nodes = [node for node in nodes if all(map(unknowns.is_two_valued, sp.Mul.make_args(node.body)))]
    events = list(sp.ordered({factor for node in nodes for factor in sp.Mul.make_args(node.body)}))
    if not 1 < len(events) <= MOST_EVENTS:
        return None
    cells = [dict(zip(events, cell, strict=True)) for cell in itertools.product((1, 0), repeat=len(events))]
    cells = [cell for cell in cells if not _is_empty(unknowns, cell)]
    chances = [sp.Dummy(f"p{number + 1}", nonnegative=True) for number in range(len(cells))]
    total = sp.Add(*chances)

    def chance_of(node: Expectation) -> sp.Expr:
        held = (all(cell[event] for event in sp.Mul.make_args(node.body)) for cell in cells)
        return sp.Add(*itertools.compress(chances, held)) / total

    changes = {node: chance_of(node) for node in nodes}
    ruled = [
        sp.Eq(node, setting.algebra.normal(node), evaluate=False) for node in nodes if node in setting.algebra.rules
    ]
    plain = unknowns.goal(gap, goal.relation.replace("<", ">"), sp.S.Zero, *ruled)
    changes = {unknowns.replaced(node): value for node, value in changes.items()}
    context = plain.context.forgetting(*changes).assuming(sp.Gt(total, 0, evaluate=False))
    facts = (fact for fact in plain.context.facts if fact.is_Relational and fact.has(*changes))
    context = context.assuming(*(_cleared(fact, changes, total) for fact in facts))
    proof = ask(Goal(sp.factor(plain.lhs.xreplace(changes)), plain.relation, plain.rhs, context)) if cells else None
    return concluded(setting, "cells", "Each probability is a sum over the cells that the events cut out.", proof)


def _cleared(fact: sp.Basic, changes: dict[sp.Expr, sp.Expr], total: sp.Expr) -> sp.Basic:
    return fact.func(sp.cancel((fact.lhs - fact.rhs).xreplace(changes) * total), 0, evaluate=False)


def _is_empty(unknowns: Unknowns, cell: dict[sp.Expr, int]) -> bool:
    steps = [event if holds else event.complement for event, holds in cell.items() if isinstance(event, Indicator)]
    if not steps:
        return False
    gaps = unknowns.goal(sp.Tuple(*(step.args[0] for step in steps)), "==", sp.S.Zero)
    conditions = [type(step).relation(gap, 0, evaluate=False) for step, gap in zip(steps, gaps.lhs, strict=True)]
    return gaps.context.assuming(*conditions).is_empty()
