"""The reading of a user's formula: a kernel or a weight."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError

if TYPE_CHECKING:
    from vsderive.language import Scope


def read_formula(text: str, what: str, symbols: Sequence[Symbol], scope: "Scope") -> Expr:
    """The formula in the theory's own symbols, without the parts of the claim language that have no place here."""
    from vsderive.language import FormulaError, read_expression

    try:
        expr = read_expression(text, scope)
    except FormulaError as error:
        if not error.message.endswith("is not declared"):
            raise
        # The parser's advice is to declare the name, which cannot be done here.
        hint = f"A {what} may use {', '.join(sorted(scope.names))}, and standard functions such as log and sqrt."
        raise FormulaError(error.message.replace("declared", "known"), text, error.position, hint) from None
    names = {symbol.name: symbol for symbol in symbols}
    return require_plain(expr.xreplace({symbol: names.get(symbol.name, symbol) for symbol in expr.free_symbols}), what)


def require_plain(expr: Expr, what: str) -> Expr:
    if expr.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.MatrixBase, sp.MatrixExpr):
        raise InputError(f"write the {what} without integrals, sums, products, limits and matrices")
    if expr.has(sp.oo, -sp.oo, sp.zoo, sp.nan) or any(
        each.is_number and each.is_real is False for each in expr.atoms(Expr)
    ):
        raise InputError(f"the {what} must be real and finite")
    return expr


def degree_bound(expr: Expr) -> float:
    """A bound on the degree that multiplying out would reach, found without multiplying out."""
    if not expr.free_symbols:
        return 0
    if getattr(expr, "is_estimate", False):
        return 1
    if expr.is_Pow and expr.exp.is_Rational:
        return float(abs(expr.exp)) * degree_bound(expr.base)
    degrees = [degree_bound(argument) for argument in expr.args]
    return sum(degrees) if expr.is_Mul else max([1, *degrees])
