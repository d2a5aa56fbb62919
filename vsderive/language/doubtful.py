"""Keep sympy from settling a sign, a floor or a branch by floating point where that can be wrong.

Left alone it takes floor(erf(30)) for 1, and the integral of a narrow peak for 0. Whatever it settled while a formula
was read would be beyond the reach of the checker's own arithmetic.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import sympy as sp

OPERATORS = (sp.Integral, sp.Sum, sp.Product, sp.Limit)


@lru_cache(maxsize=4096)
def _is_nearly_whole(constant: sp.Expr) -> bool:
    value = constant.evalf(30)
    if not value.is_Number:  # not real, or with no digit to be had
        return bool(value.is_extended_real)
    size = abs(float(value))
    return bool(value.is_finite) and (size > 1e12 or abs(size - round(size)) < 1e-12 * max(1, size))


def _doubtful_parts(expression: sp.Basic, whole: bool = True) -> Iterator[sp.Expr]:
    """The constant integrals and sums in it, and the constants that floating point may take for whole numbers."""
    if expression.is_Atom or getattr(expression, "is_Matrix", False):
        return
    is_constant = isinstance(expression, sp.Expr) and expression.is_number
    if isinstance(expression, OPERATORS):
        yield from [expression] if not expression.free_symbols else []
        return
    inner = [part for argument in expression.args for part in _doubtful_parts(argument, whole=False)]
    is_exposed = whole or (expression.is_Function and not isinstance(expression, sp.exp))
    yield from inner or ([expression] if is_constant and is_exposed and _is_nearly_whole(expression) else [])


def _restored(expression: sp.Basic, constants: dict[sp.Dummy, sp.Expr]) -> sp.Basic:
    if expression in constants or not expression.has(*constants):
        return constants.get(expression, expression)
    arguments = [_restored(argument, constants) for argument in expression.args]
    if isinstance(expression, sp.Function | sp.Pow | sp.Rel | sp.Max | sp.Min):
        return expression.func(*arguments, evaluate=False)
    return expression.func(*arguments)


def applied(operation: Callable[..., Any], *arguments: sp.Basic) -> Any:
    """`operation(*arguments)`, with each doubtful constant treated as an unknown number."""
    parts = dict.fromkeys(part for argument in arguments for part in _doubtful_parts(argument))
    if not parts:
        return operation(*arguments)
    unknowns = {part: sp.Dummy(real=None if part.has(sp.I) else True) for part in parts}
    result = operation(*(argument.xreplace(unknowns) for argument in arguments))
    return _restored(result, {unknown: part for part, unknown in unknowns.items()})


def is_doubtful(expression: sp.Basic) -> bool:
    return any(True for _ in _doubtful_parts(expression))


def hides_a_sign(expression: sp.Basic, radicands: Iterable[sp.Expr] = ()) -> bool:
    """Whether merely rebuilding it, as algebra does, would have sympy settle a kink or a root on a doubtful value."""
    kinks = expression.atoms(sp.Abs, sp.sign, sp.Max, sp.Min, sp.floor, sp.ceiling, sp.Heaviside, sp.Piecewise)
    roots = {power.base for power in expression.atoms(sp.Pow) if not power.exp.is_integer}
    inside = roots | set(radicands) | {argument for kink in kinks for argument in kink.args}
    return any(part.is_Function for each in inside for part in _doubtful_parts(each, whole=False))
