"""Spare sympy work that it repeats, which is a quarter of the time of a check, and mend one comparison.

This changes sympy for the whole process, so it is only for processes of our own: never call it in a user's program.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import UndefinedFunction

_assumptions = import_module("sympy.core.assumptions")  # sympy.core has a function of the same name
_WHOLENESS = {"even", "odd", "integer", "rational"}
_SELDOM_TELLING = {"algebraic", "transcendental", "irrational", "noninteger", "prime", "composite", "hermitian"}


@cache
def quicken_sympy() -> None:
    """It relies on sympy's private parts, so any other version than the one that it was made for stays slow."""
    # sympy tells the points of g'(z + 1) apart as they print, so a cache would hand one claim the z of another.
    content = sp.Subs._hashable_content
    sp.Subs._hashable_content = lambda e: (*content(e), *sp.ordered(e.point))
    if not sp.__version__.startswith("1.14."):
        return
    _assumptions._ask = _ask  # type: ignore[attr-defined]
    free_symbols, class_hash = lru_cache(4096)(ExprWithLimits.free_symbols.fget), UndefinedFunction.__hash__
    ExprWithLimits.free_symbols = property(lambda operator: set(free_symbols(operator)))

    def kept_hash(function: UndefinedFunction) -> int:
        if "_kept_hash" not in function.__dict__:
            function._kept_hash = class_hash(function)
        return function._kept_hash

    UndefinedFunction.__hash__ = kept_hash
    # A power of a sum is simplified only if the sum is a constant or infinite, and to ask the latter is slow.
    power = sp.Add._eval_power
    sp.Add._eval_power = lambda e, n: power(e, n) if e.is_number or e.has(sp.oo, -sp.oo, sp.zoo) else None


def _ask(fact: str, expression: sp.Basic) -> bool | None:
    """`expression.is_positive` and its kin, by sympy's own tests and rules. Fewer are tried, and each only once."""
    known, (related, tests) = expression._assumptions, _tests_for(fact, expression.__class__)
    for other, test in tests:
        if other not in known:
            if (answer := test(expression)) is not None:
                known.deduce_all_facts([(other, answer)])
            if known.get(fact) is not None:
                return known[fact]
    for other in related:
        known.setdefault(other, None)
    return known[fact]


@cache
def _tests_for(fact: str, kind: type[sp.Basic]) -> tuple[list[str], list[tuple[str, Callable]]]:
    """The facts that may settle this one, nearest first, and the tests that the class has for them."""
    related = [fact]
    for each in related:
        passed_over = _SELDOM_TELLING if each in _WHOLENESS | _SELDOM_TELLING else _SELDOM_TELLING | _WHOLENESS
        related += sorted(_assumptions._assume_rules.prereq[each] - passed_over - set(related))
    return related, [(each, kind._prop_handler[each]) for each in related if each in kind._prop_handler]
