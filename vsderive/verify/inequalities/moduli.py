"""Moduli and parts of complex numbers, written without the imaginary unit."""

from __future__ import annotations

import sympy as sp


def in_real_terms(expression: sp.Expr) -> sp.Expr:
    return expression.replace(
        lambda node: isinstance(node, sp.Abs | sp.re | sp.im | sp.Pow) and node.has(sp.I), _written
    )


def _written(node: sp.Expr) -> sp.Expr:
    real, imaginary = node.args[0].as_real_imag()
    if isinstance(node, sp.Pow):
        # sympy writes a modulus as the root of a number times its conjugate.
        return _tidied(real) ** node.exp if _tidied(imaginary) == 0 else node
    if isinstance(node, sp.Abs):
        return sp.sqrt(_tidied(real**2 + imaginary**2))
    return real if isinstance(node, sp.re) else imaginary


def _tidied(expression: sp.Expr) -> sp.Expr:
    """Expanded, with even powers of sines written in cosines."""
    return sp.expand(
        sp.expand(expression).replace(
            lambda node: node.is_Pow and isinstance(node.base, sp.sin) and node.exp.is_Integer and node.exp.is_even,
            lambda node: (1 - sp.cos(node.base.args[0]) ** 2) ** (node.exp / 2),
        )
    )
