"""The laws of sums of squares of normal variables, by Cochran's theorem."""

import sympy as sp

from vsderive.language.expectation import WholeSample
from vsderive.verify.prover.core import Ask, Context, Goal, Proof, by_subgoals
from vsderive.verify.prover.probability.moments import setting_of


def by_normal_sample(goal: Goal, ask: Ask) -> Proof | None:
    """The squares about the mean of a normal sample are chi-squared, and independent of that mean."""
    setting, target = setting_of(goal, ask), goal.rhs
    model, context, quantity = setting.algebra.model, setting.algebra.context, setting.normal(goal.lhs)
    sources, ranges = model.sources(quantity), {total.limits[-1][1:] for total in quantity.atoms(sp.Sum)}
    if len(sources) != 1 or len(ranges) != 1 or target.family not in ("ChiSquared", "StudentT"):
        return None
    (sample,), ((low, high),) = sources, ranges
    record = model.record(sample)
    if not isinstance(sample, WholeSample) or not record.law or record.law.family != "Normal":
        return None
    (mean, variance), count, i = record.law.parameters, high - low + 1, sp.Dummy("i", integer=True)
    average = sp.Sum(record.head(i), (i, low, high)) / count
    scatter = sp.Sum(record.head(i) ** 2, (i, low, high)) - count * average**2
    goals = [Goal(target.parameters[0], "==", count - 1, context), Goal(count, ">=", sp.Integer(2), context)]
    if target.family == "ChiSquared":
        goals.append(Goal(quantity, "==", scatter / variance, context))
    else:
        goals.append(Goal(quantity**2, "==", count * (count - 1) * (average - mean) ** 2 / scatter, context))
        goals.append(Goal(_without_factor(quantity, average - mean, context, ask), ">=", sp.S.Zero, context))
    return by_subgoals(ask, goals, "Cochran's theorem", "It is the standard pivot of a normal sample.")


def _without_factor(quantity: sp.Expr, factor: sp.Expr, context: Context, ask: Ask) -> sp.Expr:
    """The quantity divided by the factor, so written that its sign shows."""
    for part in sp.Mul.make_args(quantity):
        if part.is_Add and ask(Goal(part, "==", factor, context)):
            return quantity / part
    return quantity / factor


def by_projection(goal: Goal, ask: Ask) -> Proof | None:
    """For a centred normal vector u with covariance V, u' A u is chi-squared if A is symmetric and A V A = A."""
    setting, target = setting_of(goal, ask), goal.rhs
    model, context = setting.algebra.model, setting.algebra.context
    sources = model.sources(goal.lhs)
    if target.family != "ChiSquared" or len(sources) != 1 or not isinstance(vector := min(sources), sp.MatrixSymbol):
        return None
    scale, form = goal.lhs.as_independent(vector, as_Add=False)
    law = model.record(vector).law
    if law is None or not isinstance(form, sp.Trace) or not form.arg.is_MatMul:
        return None
    number, (first, *middle, last) = form.arg.as_coeff_matrices()
    matrix = scale * number * (sp.MatMul(*middle) if middle else sp.Identity(vector.rows))
    if model.sources(matrix) or last.cols != 1:
        return None
    spread, centred = law.parameters[1], vector - law.parameters[0]
    pairs = [(last, centred), (first.T, centred), (matrix.T, matrix), (matrix * spread * matrix, matrix)]
    pairs.append((sp.Trace(matrix * spread), target.parameters[0]))
    goals = [Goal(left, "==", right, context) for left, right in pairs]
    return by_subgoals(ask, goals, "Cochran's theorem", "It is the squared length of a projection.")
