"""Restatements that leave plain algebra: cases for kinks, solved equations, and terms taken apart."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from vsderive.verify.prover.algebra.cases import Case, branches
from vsderive.verify.prover.core import Goal, Proof, Search, by_subgoals
from vsderive.verify.prover.core.expressions import slope_in, written


def by_cases(goal: Goal, ask: Search) -> Proof | None:
    splits = [branches(goal.gap, goal.context)]
    for either in [f for f in goal.context.facts if isinstance(f, sp.Or) and f.has(*goal.symbols)][:1]:
        rest = Case(goal.gap, goal.context.keeping(either.__ne__))
        splits.append([case for case in map(rest.assuming, either.args) if not case.context.is_empty()])
    for cases in filter(None, splits):
        goals = (Goal.sign(case.expression, goal.strict, case.context) for case in cases)
        if proof := by_subgoals(ask.restated, goals, "case analysis"):
            return replace(proof, steps=tuple(map(Case.labelled, cases, proof.steps)))
    return None


def by_equations(goal: Goal, ask: Search) -> Proof | None:
    """Eliminate a variable by an assumed equation that is linear in it."""
    for fact in goal.context.facts:
        if not isinstance(fact, sp.Eq) or fact.lhs.is_Matrix:
            continue
        gap = sp.together(fact.lhs - fact.rhs).as_numer_denom()[0]
        for symbol in reversed(goal.symbols):
            if not (slope := slope_in(gap, symbol)):
                continue
            if goal.context.is_nonzero(slope) and not goal.gap.has(sp.Derivative):
                values = {symbol: -gap.xreplace({symbol: sp.S.Zero}) / slope}
                rest = goal.context.keeping(fact.__ne__).substituted(values)
                solved = Goal.sign(goal.gap.xreplace(values), goal.strict, rest)
                return by_subgoals(ask.restated, [solved], "an assumed equation", f"It gives {symbol.name}.")
    return None


def by_terms(goal: Goal, ask: Search) -> Proof | None:
    """Terms with no variable in common are shown separately. So is what is left after an assumed inequality."""
    groups: list[sp.Expr] = []
    for term in sp.Add.make_args(goal.gap):
        touching = [group for group in groups if group.free_symbols & term.free_symbols]
        groups = [group for group in groups if group not in touching] + [sp.Add(term, *touching)]
    if len(groups) > 1 and not goal.strict and (proof := ask.by("adding inequalities", "", *map(goal.about, groups))):
        return proof
    for fact in goal.context.facts if ask.depth > 0 else ():
        if isinstance(fact, sp.Gt | sp.Ge | sp.Lt | sp.Le) and fact.free_symbols <= goal.gap.free_symbols:
            rest = goal.gap - (fact.gts - fact.lts)
            is_simpler = len(sp.Add.make_args(rest)) <= len(sp.Add.make_args(goal.gap))
            left = goal.about(rest, goal.strict and isinstance(fact, sp.Ge | sp.Le))
            if is_simpler and (proof := ask.by("adding an assumption", f"That is {written(fact)}.", left)):
                return proof
    return None
