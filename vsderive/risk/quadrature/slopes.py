"""Derivatives away from jumps. `Expr.diff` takes several times as long, and was a fifth of the time of a table."""

from functools import lru_cache

import sympy as sp

from vsderive.evaluation.computed import Computed


@lru_cache(maxsize=4096)
def differentiated(node: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if not node.args:
        return sp.S.One if node == x else sp.S.Zero
    if isinstance(node, sp.floor | sp.ceiling | sp.sign):
        return sp.S.Zero
    if isinstance(node, sp.Piecewise):
        return sp.Piecewise(*((differentiated(value, x), condition) for value, condition in node.args))
    if isinstance(node, sp.Max) and len(node.args) == 2:
        a, b = node.args
        return sp.Piecewise(
            (differentiated(a, x), sp.Gt(a, b, evaluate=False)), (differentiated(b, x), True), evaluate=False
        )
    if not (
        node.is_Add
        or node.is_Mul
        or node.is_Pow
        or isinstance(node, Computed)
        or (node.is_Function and len(node.args) == 1)
    ):
        return node.diff(x)
    inner = [differentiated(argument, x) for argument in node.args]
    return sp.Add(*(_term(node, k, slope) for k, slope in enumerate(inner) if slope != 0))


def _term(node: sp.Expr, k: int, slope: sp.Expr) -> sp.Expr:
    """What the argument numbered k, which has this slope, adds to that of the node."""
    if node.is_Add:
        return slope
    if node.is_Mul:
        return sp.Mul(*node.args[:k], slope, *node.args[k + 1 :])
    if node.is_Pow:
        return sp.Mul(node, sp.log(node.base), slope) if k else sp.Mul(node.exp, node.base ** (node.exp - 1), slope)
    # sympy's 1 - tanh(u)**2 is 0 in floats from u = 19.
    return slope * (sp.sech(node.args[0]) ** 2 if isinstance(node, sp.tanh) else node.fdiff(k + 1))
