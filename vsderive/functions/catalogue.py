"""The built-in functions and constants, by name and by sympy's class."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
from flint import acb, arb

from vsderive.functions import elementary, special
from vsderive.functions.record import Function

FUNCTIONS: dict[str, Function] = {record.name: record for record in (*elementary.RECORDS, *special.RECORDS)}

CONSTANTS: dict[str, tuple[sp.Expr, Callable[[], Any]]] = {
    "pi": (sp.pi, arb.pi),
    "E": (sp.E, arb.const_e),
    "I": (sp.I, lambda: acb(0, 1)),
    "EulerGamma": (sp.EulerGamma, arb.const_euler),
    "Catalan": (sp.Catalan, arb.const_catalan),
    "GoldenRatio": (sp.GoldenRatio, lambda: (1 + arb(5).sqrt()) / 2),
}

_BY_CLASS = {kind: record for name, record in FUNCTIONS.items() if isinstance(kind := getattr(sp, name, None), type)}


def record_of(expression: sp.Basic | type) -> Function | None:
    """The record of one of sympy's classes, or of an expression's outermost function."""
    return _BY_CLASS.get(expression if isinstance(expression, type) else type(expression))


class _Sympy:
    """The `Algebra` of sympy's expressions."""

    half = sp.S.Half

    def __getattr__(self, name: str) -> Any:
        if name in FUNCTIONS and (symbolic := FUNCTIONS[name].symbolic):
            return partial(symbolic, self)
        return getattr(sp, name)


SYMPY = _Sympy()
