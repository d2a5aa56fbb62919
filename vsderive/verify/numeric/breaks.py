"""Where an expression may kink, jump, blow up or stop being real."""

from __future__ import annotations

from functools import lru_cache
from itertools import combinations

import sympy as sp

JUMPING = (sp.sign, sp.Piecewise, sp.Heaviside, sp.floor, sp.ceiling, sp.frac, sp.Mod)
KINKED = (*JUMPING, sp.Abs, sp.Max, sp.Min)


@lru_cache(maxsize=1024)
def break_conditions(expression: sp.Basic) -> tuple[sp.Expr, ...]:
    """Expressions whose zeros are the places where a branch changes."""
    found: list[sp.Expr] = []
    for node in sp.preorder_traversal(expression):
        if isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.log | sp.DiracDelta):
            found.append(node.args[0])
        elif isinstance(node, sp.Pow) and not (node.exp.is_Integer and node.exp > 0):
            found.append(node.base)
        elif isinstance(node, sp.Max | sp.Min | sp.KroneckerDelta):
            found += [first - second for first, second in combinations(node.args, 2)]
        elif isinstance(node, sp.asin | sp.acos | sp.atanh | sp.acosh):
            found += [node.args[0] - 1, node.args[0] + 1]
        elif isinstance(node, sp.floor | sp.ceiling | sp.frac):
            found += [node.args[0] - whole for whole in (-1, 0, 1, 2)]
        elif isinstance(node, sp.Rel) and not node.lhs.is_Matrix:
            found.append(node.lhs - node.rhs)
    return tuple(dict.fromkeys(part for part in found if part.free_symbols and not part.is_Matrix))


@lru_cache(maxsize=1024)
def linear_breaks(expression: sp.Basic, variable: sp.Symbol) -> tuple[sp.Expr, ...]:
    """The values of `variable` at those breaks that are linear in it, or in its absolute value."""
    roots = []
    for condition in break_conditions(expression):
        if not condition.has(variable) or not condition.free_symbols <= expression.free_symbols:
            continue
        insides = [node for node in condition.atoms(sp.Abs) if node.has(variable)]
        if len(insides) == 1:
            branches = [condition.xreplace({insides[0]: side * insides[0].args[0]}) for side in (1, -1)]
        else:
            branches = list(sp.Mul.make_args(condition))
        for branch in branches:
            if branch.is_polynomial(variable):
                slope = branch.diff(variable)
                if slope != 0 and not slope.has(variable):
                    roots.append(-branch.xreplace({variable: sp.S.Zero}) / slope)
    return tuple(dict.fromkeys(roots))
