"""The linear change of variable that gives a declared function its plainest argument."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.calculus.kernels import kernel_arguments
from vsderive.verify.prover.core import NONZERO, Context
from vsderive.verify.prover.core.expressions import jets_in


def _leading_argument(body: sp.Expr, symbol: sp.Symbol) -> sp.Expr | None:
    """The argument that holds the variable, in the first declared function by name; of several, the plainest."""
    free = body.free_symbols
    found = [
        (function.__name__, place, argument)
        for function, _, point in jets_in(body).values()
        for place, argument in enumerate(point)
        if symbol in argument.free_symbols and argument.free_symbols <= free
    ]
    if not found:
        return None
    name, place, _ = min(found, key=lambda each: each[:2])
    arguments = list(sp.ordered({argument for *spot, argument in found if spot == [name, place]}))
    offsets = [sp.expand(argument - arguments[0]) for argument in arguments]
    return arguments[offsets.index(min(offsets))] if all(offset.is_number for offset in offsets) else arguments[0]


def standard_argument(body: sp.Expr, symbol: sp.Symbol, context: Context) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and offset of the change of variable that makes a kernel's argument, or else the leading one, plain."""
    kernels = kernel_arguments(body, symbol, context)
    argument = symbol if symbol in kernels else kernels[0] if kernels else _leading_argument(body, symbol)
    if argument is None or not argument.is_polynomial(symbol) or argument.has(*OPERATORS):
        return None
    slope, offset = sp.diff(argument, symbol), argument.subs(symbol, 0)
    if (
        slope.has(symbol)
        or (slope, offset) == (1, 0)
        or not context.has(slope, NONZERO)
        or not is_defined(offset, context)
    ):
        return None
    return slope, offset


def with_expanded_arguments(body: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    return body.replace(
        lambda e: isinstance(e, AppliedUndef) and e.has(symbol), lambda e: e.func(*map(sp.expand, e.args))
    )
