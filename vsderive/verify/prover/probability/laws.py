"""That a random quantity has a named distribution."""

import sympy as sp

from vsderive.language.expectation import Expectation, Law, MatrixExpectation, variance
from vsderive.verify.prover.core import Ask, Goal, Proof, by_subgoals
from vsderive.verify.prover.probability import integration
from vsderive.verify.prover.probability.indicators import is_smooth, without_indicators
from vsderive.verify.prover.probability.moments import concluded, in_unknowns, setting_of


def by_transform(goal: Goal, ask: Ask) -> Proof | None:
    """Two laws are the same if their moment generating functions are finite and equal on an interval."""
    setting, law, rate = setting_of(goal, ask), goal.rhs, sp.Dummy("s", positive=True)
    if isinstance(goal.lhs, sp.MatrixExpr) or setting.algebra.model.sources(law.parameters):
        return None
    place = sp.Dummy("t", **law.variable.assumptions0)
    wanted = without_indicators(integration.integral(setting.algebra, sp.exp(-rate * place), place, law))
    proof = in_unknowns(setting, Goal(Expectation(sp.exp(-rate * goal.lhs)), "==", wanted, goal.context), ask)
    return concluded(setting, "moment generating function", "Both sides have the same one.", proof)


def by_density(goal: Goal, ask: Ask) -> Proof | None:
    """If the branches of an inverse carry the whole of the claimed density, no probability is left for any other."""
    setting, target = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.normal(goal.lhs)
    sources = model.sources(sp.Tuple(quantity, target.parameters))
    if len(sources) != 1 or model.sources(target.parameters) or isinstance(quantity, sp.MatrixExpr):
        return None
    (source,), old = sources, sp.Dummy("x", real=True)
    law: Law | None = model.record(source).law if model.is_variable(source) else None
    if not law or model.sources(law.parameters) or quantity.has(Expectation, sp.Sum, sp.Integral):
        return None
    if law.variable.is_integer or target.variable.is_integer or not is_smooth(quantity):
        return None
    new, context = setting.algebra.context.variable(target.low, target.high)
    function = quantity.xreplace({source: old})
    branches = [part for part in _inverses(function, old, new) if is_smooth(part)]
    branches = [b for b in branches if all(context.is_positive(p) for p in _must_be_positive(b, law))]
    if not branches or len(branches) > 2 or (branches[1:] and not context.is_nonzero(branches[0] - branches[1])):
        return None
    if not all(context.is_nonzero(p.base) for b in branches for p in b.atoms(sp.Pow) if not p.exp.is_nonnegative):
        return None
    carried = sp.Add(*(law.density.xreplace({law.variable: b}) * sp.Abs(b.diff(new)) for b in branches))
    goals = [Goal(function.xreplace({old: branch}), "==", new, context) for branch in branches]
    goals.append(Goal(carried, "==", target.density.xreplace({target.variable: new}), context))
    return by_subgoals(ask, goals, "change of variable", "The density of the left side is that of the law.")


def _inverses(function: sp.Expr, old: sp.Symbol, new: sp.Symbol) -> list[sp.Expr]:
    """Only proposed: each is checked."""
    try:
        return [part for part in sp.solve(function - new, old, check=False) if not part.has(sp.I)]
    except NotImplementedError:
        return []


def _must_be_positive(branch: sp.Expr, law: Law) -> list[sp.Expr]:
    """So that the branch is real and smooth, and lies within the support."""
    roots = [part.base for part in branch.atoms(sp.Pow) if not part.exp.is_integer]
    margins = [
        margin for margin, end in ((branch - law.low, law.low), (law.high - branch, law.high)) if not end.is_infinite
    ]
    return [*roots, *(part.args[0] for part in branch.atoms(sp.log)), *margins]


def by_normal_vectors(goal: Goal, ask: Ask) -> Proof | None:
    """What is linear in independent normal vectors is normal, and so is known by its mean and covariance."""
    setting, law = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.prepared(goal.lhs)
    sources = model.sources(quantity)
    are_normal = all(isinstance(source, sp.MatrixSymbol) and model.record(source).law for source in sources)
    if law.family != "Normal" or model.sources(law.parameters) or not sources or not are_normal:
        return None
    if len(model.blocks(sources)) < len(sources) or _degree(quantity, sources) != 1:
        return None
    mean = (MatrixExpectation if isinstance(quantity, sp.MatrixExpr) else Expectation)(quantity)
    pairs = zip((mean, variance(quantity)), law.parameters, strict=True)
    proofs = [in_unknowns(setting, Goal(moment, "==", value, goal.context), ask) for moment, value in pairs]
    return concluded(setting, "normal vectors", "It is linear in them, with this mean and covariance.", *proofs)


def _degree(expression: sp.Basic, sources: frozenset[sp.Basic]) -> float:
    if expression in sources or not expression.has(*sources):
        return expression in sources
    degrees = [_degree(part, sources) for part in expression.args]
    if isinstance(expression, sp.Add | sp.Transpose | sp.Trace):
        return max(degrees)
    return sum(degrees) if isinstance(expression, sp.Mul) else float("inf")
