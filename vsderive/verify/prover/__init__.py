"""The prover's front door. None means "not shown", never "shown false".

Each folder imports only from those before it: `core`, `algebra`, `limits`, `integrals`, `sums`, `calculus`, and then
the methods, in `matrices`, `equalities`, `inequalities`, `probability` and `orders`.
"""

from dataclasses import replace

import sympy as sp

from vsderive.verify.prover.algebra.cases import branches, in_cases
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.existence import by_divergence
from vsderive.verify.prover.core import Bounds, Context, Goal, Proof
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.orders.remainders import by_settled_sign
from vsderive.verify.prover.strategy import attempts, prove

__all__ = [
    "Bounds",
    "Context",
    "Goal",
    "Proof",
    "attempts",
    "closed_form",
    "diverges",
    "exists",
    "prove",
    "simplified",
    "split_cases",
    "stays_nonzero",
]


def exists(expression: sp.Expr, context: Context) -> Proof | None:
    """A proof that each sum, integral, product and limit in the expression has a finite value."""
    return prove(Goal.exists(expression, context))


def diverges(operator: sp.Expr, context: Context) -> Proof | None:
    """A proof that the sum, integral or limit has no finite value at any allowed point."""
    proof = in_cases(by_divergence, Goal.exists(operator, context), prove)
    return proof and replace(proof, statement=f"{written(operator)} diverges")


def stays_nonzero(expression: sp.Expr, context: Context, relation: str = "!=") -> Proof | None:
    """A proof that it is not 0 (or ">" 0) near the limits; if it is random, with a probability that tends to 1."""
    return attempt(by_settled_sign, Goal(expression, relation, sp.S.Zero, context), prove)


def split_cases(expression: sp.Basic, context: Context) -> list[tuple[sp.Basic, Context]] | None:
    """The pieces of one kink or jump, each with the facts that hold on it. None if there is none."""
    cases = branches(expression, context)
    return [case[:2] for case in cases] if cases else None
