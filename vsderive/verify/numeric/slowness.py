"""Parts of a term that change so slowly that no distance that can be computed shows where they lead."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import pairwise

import sympy as sp
from flint import arb, ctx

from vsderive.language import OPERATORS
from vsderive.verify.numeric.balls import NoValue, Value, ball, scale_bits, two_to
from vsderive.verify.numeric.program import Exhausted, Setting, Values, compiled

_LEVELS = (2**80, 2**160)
_STILL, _DECISIVE = two_to(-50), 5  # in the logarithm of a size, between those levels
_UNSTEADY = (sp.sin, sp.cos, sp.Mod, sp.frac, *OPERATORS)


def has_slow_part(
    term: sp.Expr, variable: sp.Symbol, setting: Setting, values: Values, position: Callable[[int], Value]
) -> bool:
    """Whether a part, or the ratio of two, still moves at the last level, but by no more than an ordinary factor.

    So do log(log(n)) and log(n)**1.001/log(n), which may yet overtake any constant. Huge parts are also compared by
    their logarithms, as exp(log(n)**1.001) with n**1000.
    """
    if all(isinstance(call, sp.exp) or not call.has(variable) for call in term.atoms(sp.Function)):
        return False  # only a logarithm, or a function that grows like one, is slower than a power
    with ctx.workprec(ctx.prec + 256):
        sizes = list(_log_sizes(term, variable, setting, values, position))
        # Nor may a part that moves still be short of a constant, as log(n) is of 10**60.
        constants = compiled(term).bind(setting, values, [variable]).registers[1:]
        if any(abs(after - before) > _STILL and abs(after) < scale_bits(constants) for before, after in sizes):
            return True
        growths = [arb(0), *(after - before for before, after in sizes)]
        of_huge = [(after / before).log() for before, after in sizes if abs(before) > 2**20 and after / before > 0]
        ordered = (sorted(each, key=lambda growth: growth.mid()) for each in (growths, of_huge))
        return any(_STILL < second - first < _DECISIVE for each in ordered for first, second in pairwise(each))


def _log_sizes(
    term: sp.Expr, variable: sp.Symbol, setting: Setting, values: Values, position: Callable[[int], Value]
) -> Iterator[tuple[arb, arb]]:
    places = [{**values, variable: position(level)} for level in _LEVELS]
    for part in dict.fromkeys(sp.preorder_traversal(term)):
        is_steady = isinstance(part, sp.Expr) and not part.is_Matrix and not part.has(*_UNSTEADY)
        if not (is_steady and variable in part.free_symbols and part.free_symbols <= places[0].keys()):
            continue
        try:
            before, after = (ball(compiled(part)(setting, place)) for place in places)
        except Exhausted:
            raise
        except NoValue:
            continue
        if all(type(value) is arb and abs(value) > 0 for value in (before, after)):
            yield abs(before).log(), abs(after).log()
