"""The Cauchy-Schwarz inequality for vectors and matrices, whose inner product is a trace."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from vsderive.verify.prover.core import Ask, Goal, Proof, Search, stand_in
from vsderive.verify.prover.core.expressions import opaque_parts


def by_inner_products(goal: Goal, ask: Search) -> Proof | None:
    """tr(P Q) is a fraction of the root of tr(P W P') tr(Q' W**-1 Q), for any positive definite W."""
    goal = goal.about(goal.gap.replace(lambda node: isinstance(node, sp.Trace), _as_product))
    traces = [part for part in opaque_parts(goal.gap) if isinstance(part, sp.Trace)]
    for trace in traces if ask.depth > 0 and 2 <= len(traces) <= 4 else ():
        others = [other for other in traces if other != trace]
        for norms in _norms(trace, goal):
            known = [_named(norm, others, goal, ask) for norm in norms]
            if None not in known:
                fraction = stand_in(trace, "fraction")
                value, context = fraction * sp.Mul(*map(sp.sqrt, known)), goal.context.with_variable(fraction, -1, 1)
                if proof := ask.with_value(goal.within(context), trace, value, "the Cauchy-Schwarz inequality"):
                    return proof
    return None


def _as_product(trace: sp.Trace) -> sp.Expr:
    """A product of 1 x 1 matrices is the product of their traces."""
    factors = trace.arg.args if isinstance(trace.arg, sp.MatMul) and trace.arg.shape == (1, 1) else ()
    for cut in range(1, len(factors)) if all(factor.is_Matrix for factor in factors) else ():
        if factors[cut].rows == 1:
            first, rest = (sp.Trace(sp.MatMul(*part).doit()) for part in (factors[:cut], factors[cut:]))
            return first * _as_product(rest)
    return trace


def _norms(trace: sp.Trace, goal: Goal) -> Iterator[tuple[sp.MatrixExpr, sp.MatrixExpr]]:
    factors = trace.arg.args if isinstance(trace.arg, sp.MatMul) else (trace.arg, sp.Identity(trace.arg.rows))
    declared = goal.context.scope.matrices.values() if goal.context.scope else ()
    definite = [m.symbol for m in declared if m.kind == "positive definite" and goal.gap.has(m.symbol)]
    for cut in range(1, len(factors)) if all(factor.is_Matrix for factor in factors) else ():
        left, right = sp.MatMul(*factors[:cut]).doit(), sp.MatMul(*factors[cut:]).doit()
        weights = [weight for matrix in definite if matrix.rows == left.cols for weight in (matrix, matrix.I)]
        for weight in (sp.Identity(left.cols), *weights):
            yield left * weight * left.T, right.T * weight.I * right


def _named(norm: sp.MatrixExpr, traces: list[sp.Expr], goal: Goal, ask: Ask) -> sp.Expr | None:
    if isinstance(norm, sp.Identity):
        return norm.rows
    alike = (trace for trace in traces if trace.free_symbols == norm.free_symbols)
    return next((trace for trace in alike if ask(Goal(sp.Trace(norm), "==", trace, goal.context))), None)
