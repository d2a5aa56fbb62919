"""The laws of sums of squares of normal variables, by Cochran's theorem."""

import sympy as sp

from vsderive.language.expectation import WholeSample, expectation, variance
from vsderive.verify.prover.core import Ask, Context, Goal, Proof, by_subgoals
from vsderive.verify.prover.probability.moments import setting_of
from vsderive.verify.prover.probability.statistics import are_jointly_normal, is_linear, scatter


def by_normal_sample(goal: Goal, ask: Ask) -> Proof | None:
    """The squares about the mean of a normal sample are chi-squared, and independent of that mean."""
    setting, target = setting_of(goal, ask), goal.rhs
    model, context, quantity = setting.algebra.model, setting.algebra.context, setting.normal(goal.lhs)
    sources, ranges = model.sources(quantity), {total.limits[-1][1:] for total in quantity.atoms(sp.Sum)}
    if len(sources) != 1 or len(ranges) != 1 or target.family not in ("ChiSquared", "StudentT"):
        return None
    (sample,), ((low, high),) = sources, ranges
    record = model.record(sample)
    if not (isinstance(sample, WholeSample) and record.law and record.law.family == "Normal") or model.sources(low):
        return None
    (mean, spread), count, (average, squares) = record.law.parameters, high - low + 1, scatter(record.head, low, high)
    goals = [Goal(target.parameters[0], "==", count - 1, context), Goal(count, ">=", sp.Integer(2), context)]
    if target.family == "ChiSquared":
        goals.append(Goal(quantity, "==", squares / spread, context))
    else:
        goals.append(Goal(quantity**2, "==", count * (count - 1) * (average - mean) ** 2 / squares, context))
        goals.append(Goal(_without_factor(quantity, average - mean, context, ask), ">=", sp.S.Zero, context))
    return by_subgoals(ask, goals, "Cochran's theorem", "It is the standard pivot of a normal sample.")


def _without_factor(quantity: sp.Expr, factor: sp.Expr, context: Context, ask: Ask) -> sp.Expr:
    """The quantity divided by the factor, so written that its sign shows."""
    for part in sp.Mul.make_args(quantity):
        if part.is_Add and ask(Goal(part, "==", factor, context)):
            return quantity / part
    return quantity / factor


def by_projection(goal: Goal, ask: Ask) -> Proof | None:
    """For a normal vector w with covariance V, w' A w is chi-squared if A' = A, A E(w) = 0 and V A V A = V A."""
    setting, target = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.prepared(goal.lhs)
    if target.family != "ChiSquared" or not are_jointly_normal(model, sources := model.sources(quantity)):
        return None
    scale, form = quantity.as_independent(*sources, as_Add=False)
    if not isinstance(form, sp.Trace) or not form.arg.is_MatMul:
        return None
    number, (first, *middle, last) = form.arg.as_coeff_matrices()
    matrix = scale * number * (sp.MatMul(*middle) if middle else sp.Identity(last.rows))
    if model.sources_of([matrix, target]) or last.cols != 1 or not is_linear(setting.algebra, last):
        return None
    shape = variance(last) * matrix
    pairs = [(first.T, last), (matrix.T, matrix), (matrix * expectation(last), sp.ZeroMatrix(*last.shape))]
    pairs += [(shape * shape, shape), (sp.Trace(shape), target.parameters[0])]
    goals = [Goal(left, "==", right, goal.context) for left, right in pairs]
    return by_subgoals(ask, goals, "Cochran's theorem", "It is the squared length of a projection.")
