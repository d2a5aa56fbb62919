"""Exact rewritings that make a formula shorter."""

from collections import defaultdict

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.engine.coefficients import Field
from vsderive.theory.symbols import jets_in, multiplied_out, point

SHORT = 7
"""An expression with at most this many names in it is left as it is."""


def size(expr: Expr) -> int:
    """How many names it shows."""
    return sum(each.is_Symbol for each in sp.preorder_traversal(expr))


def grouped(expr: Expr, dim: int) -> Expr:
    """Each long sum grouped by its constants, by its derivatives or by its functions, whichever is shortest."""
    jets = jets_in(expr)
    slopes = [symbol for symbol, (_, index) in jets.items() if any(index)]

    def shortest(total: Expr) -> Expr:
        if not total.is_Add or size(total) < SHORT:
            return total
        forms = [
            total,
            _grouped_by(total, [*jets, *point(dim)]),
            _grouped_by(total, slopes),
            _grouped_by(total, list(jets)),
        ]
        best = min(forms, key=size)
        return best if size(best) <= 0.9 * size(total) else total

    number, rest = sp.factor_terms(expr).as_coeff_Mul() if expr.is_Add else expr.as_coeff_Mul()
    powers = [(shortest(base), power) for base, power in (each.as_base_exp() for each in sp.Mul.make_args(rest))]
    for k, (base, power) in enumerate(powers):
        # A minus in front goes into a sum that has as many minuses as pluses.
        minuses = sum(term.could_extract_minus_sign() for term in sp.Add.make_args(base))
        if number < 0 and power == 1 and base.is_Add and 2 * minuses >= len(base.args):
            number, powers[k] = -number, (-base, power)
    return sp.Mul(number, *(base**power for base, power in powers))


def _grouped_by(total: Expr, variables: list[Symbol]) -> Expr:
    """The products of the variables, gathered behind the sums that their coefficients share."""
    groups: dict[Expr, Expr] = defaultdict(int)
    for term, weight in multiplied_out(total, variables).items():
        factors = sp.Mul.make_args(sp.factor_terms(weight))
        shared = sp.Mul(*(each for each in factors if each.is_Add))
        sign = -1 if shared.could_extract_minus_sign() else 1
        groups[sign * shared] += sign * term * sp.Mul(*(each for each in factors if not each.is_Add))
    return sp.Add(*(shared * sp.factor_terms(rest) for shared, rest in groups.items()))


def renamed(field: Field, expr: Expr, symbol: Symbol, formula: Expr, name: Expr) -> Expr:
    """The expression with a name for the formula, in place of a symbol in which the formula is linear."""
    parts = field(formula).split((symbol,))
    if set(parts) - {(0,)} != {(1,)} or any(each.to_expr().has(symbol) for each in parts.values()):
        return expr
    rest = field.sum([field(name), -parts.get((0,), field.zero)])
    return field(expr.xreplace({symbol: (rest * parts[1,].inverse()).to_expr()})).to_expr()
