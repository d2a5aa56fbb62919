"""A ready sympy expression as a tree, so that its names mean what they mean where it is used."""

from collections.abc import Set

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language.tree import Node

_ORIGIN = Node("ready", None, (), "", 0)


def as_tree(expression: sp.Basic, known: Set[str]) -> Node:
    """Symbols and functions with `known` names become those names; the others stay as they are."""
    make = _ORIGIN.make

    def convert(*parts: sp.Basic, names: Set[str] = known) -> list[Node]:
        return [as_tree(part, names) for part in parts]

    def named(symbol: sp.Symbol, *rest: sp.Basic, names: Set[str] = known) -> Node:
        return make("tuple", None, make("name", symbol.name), *convert(*rest, names=names))

    if isinstance(expression, sp.Symbol | sp.MatrixSymbol) and expression.name in known:
        return make("name", expression.name)
    if not expression.args or isinstance(expression, sp.MatrixSymbol):
        return make("ready", expression)
    if isinstance(expression, AppliedUndef) and expression.name in known:
        return make("call", expression.name, *convert(*expression.args))
    if isinstance(expression, sp.Derivative) and all(str(v) in known for v in expression.variables):
        orders = [named(*pair) for pair in expression.variable_count]
        return make("builtin", "diff", *convert(expression.expr), *orders)
    if isinstance(expression, sp.Integral | sp.Sum | sp.Product) and all(len(r) == 3 for r in expression.limits):
        inner = known | {symbol.name for symbol in expression.variables}
        ranges = [named(*bounds, names=inner) for bounds in expression.limits]
        return make("builtin", type(expression).__name__, *convert(expression.function, names=inner), *ranges)
    return make("apply", expression.func, *convert(*expression.args))
