"""Where one of sympy's expressions breaks, and where it is continuous or smooth."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import sympy as sp

from vsderive.functions.catalogue import SYMPY, record_of
from vsderive.functions.elementary import nonnegative, nonzero, positive
from vsderive.functions.record import Break, Condition


def own_breaks(node: sp.Basic) -> Sequence[Break]:
    """The breaks of the outermost operation alone."""
    if node.is_Pow:
        return () if node.exp.is_integer and node.exp.is_nonnegative else [Break(node.base, "edge")]
    if node.is_Relational:
        return () if node.lhs.is_Matrix else [Break(node.lhs - node.rhs, "jump")]
    record = record_of(node)
    return record.breaks(SYMPY, *node.args) if record else ()


@lru_cache(maxsize=1024)
def breaks(expression: sp.Basic) -> tuple[Break, ...]:
    """Every place where a part of it kinks, jumps, has a pole or stops being real. Of gamma's poles, only 0."""
    found = (each for node in sp.preorder_traversal(expression) for each in own_breaks(node))
    return tuple(dict.fromkeys(each for each in found if each.at.free_symbols and not each.at.is_Matrix))


def regular_where(node: sp.Expr, x: sp.Symbol, smooth: bool) -> Sequence[Condition] | None:
    """Conditions under which the outermost operation is defined and continuous in x, or smooth; None if none is known.

    They take for granted that its arguments are. The caller shows them throughout the range in question.
    """
    smooth = smooth and node.has(x)
    if node.is_Add or node.is_Mul:
        return ()
    if node.is_Pow:
        return _power_regular_where(node.base, node.exp, x, smooth)
    if (record := record_of(node)) is None:
        return None
    if record.smooth is not None:
        if record.derivative and any(order.has(x) for order in node.args[:-1]):
            return None
        return record.smooth(*node.args)
    conditions = [condition._replace(where=True) for condition in record.domain(*node.args)]
    for at, kind, whole in own_breaks(node) if node.has(x) else ():
        if smooth or kind == "jump":
            conditions += nonzero(sp.sin(sp.pi * at) if whole else at)
    return conditions


def _power_regular_where(base: sp.Expr, exponent: sp.Expr, x: sp.Symbol, smooth: bool) -> Sequence[Condition]:
    if exponent.is_integer and not exponent.has(x):
        return () if exponent.is_nonnegative else nonzero(base)
    return nonnegative(base) if exponent.is_positive and not smooth else positive(base)
