"""A polynomial assumption, by taking a multiple of it away from the goal."""

import sympy as sp

from vsderive.verify.prover.core import Goal, Proof, Search

_MOST_VARIABLES, _HIGHEST_DEGREE = 3, 4


def by_multipliers(goal: Goal, ask: Search) -> Proof | None:
    """Lagrange's multiplier at a stationary point is only a guess. What it leaves is then proved everywhere."""
    if ask.depth <= 1 or not _degree(goal.gap, goal):
        return None
    for fact in (each for each in goal.context.facts if isinstance(each, sp.Eq | sp.Ge | sp.Gt | sp.Le | sp.Lt)):
        slack = fact.lhs - fact.rhs if isinstance(fact, sp.Eq) else fact.gts - fact.lts
        if len(slack.free_symbols) < 2 or _degree(slack, goal) < 2:
            continue
        for multiplier in _multipliers(goal, slack):
            if isinstance(fact, sp.Eq) or goal.context.is_positive(multiplier):
                is_strict = goal.strict and not isinstance(fact, sp.Gt | sp.Lt)
                left = Goal.sign(goal.gap - multiplier * slack, is_strict, goal.context.keeping(fact.__ne__))
                if proof := ask.by("Lagrange multipliers", "Less a multiple of an assumption, it always holds.", left):
                    return proof
    return None


def _degree(e: sp.Expr, goal: Goal) -> int:
    """0 unless it is a small polynomial in the goal's variables."""
    if not (1 < len(goal.symbols) <= _MOST_VARIABLES and e.free_symbols <= {*goal.symbols}):
        return 0
    degree = sp.total_degree(e, *goal.symbols) if e.is_polynomial(*goal.symbols) else 0
    return degree if degree <= _HIGHEST_DEGREE else 0


def _multipliers(goal: Goal, slack: sp.Expr) -> list[sp.Expr]:
    m = sp.Dummy("m")
    stationary = [slack, *((goal.gap - m * slack).diff(x) for x in goal.symbols)]
    eliminated = sp.groebner(stationary, *goal.symbols, m, order="lex").exprs[-1]
    roots = sp.roots(eliminated, m, cubics=False, quartics=False) if eliminated.free_symbols == {m} else ()
    return [root for root in sp.ordered(roots) if root != 0 and not root.has(sp.I)]
