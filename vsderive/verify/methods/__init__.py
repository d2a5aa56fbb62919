"""Sound methods that prove equalities."""

import sympy as sp

from vsderive.verify.context import Context
from vsderive.verify.methods.cases import split_cases
from vsderive.verify.methods.facts import Facts, NoProof
from vsderive.verify.methods.normal_form import tidy
from vsderive.verify.methods.prover import attempts, closed_form, prove_equal

__all__ = ["attempts", "closed_form", "prove_equal", "simplified", "split_cases"]


def simplified(expression: sp.Expr, context: Context) -> sp.Expr:
    """One cancelled and factored fraction, equal to the expression wherever that is defined."""
    try:
        return tidy(expression, Facts(context))
    except NoProof:
        return expression
