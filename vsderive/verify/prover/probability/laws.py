"""That a random quantity has a named distribution."""

import itertools

import sympy as sp

from vsderive.language.expectation import Expectation, Law, MatrixExpectation, variance
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.core import Ask, Context, Goal, Proof, by_subgoals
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
    return _by_change_of_variable(goal, ask, count=1)


def by_two_variables(goal: Goal, ask: Ask) -> Proof | None:
    """The same for each value of a second, independent variable, which is then integrated out."""
    return _by_change_of_variable(goal, ask, count=2)


def _by_change_of_variable(goal: Goal, ask: Ask, count: int) -> Proof | None:
    setting, target = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.normal(goal.lhs)
    sources = model.sources(quantity)
    laws = {s: law for s in sp.ordered(sources) if model.is_variable(s) and (law := model.record(s).law)}
    if not len(sources) == len(laws) == len(model.blocks(sources, distinct_rows=False)) == count:
        return None
    if any(law.variable.is_integer or model.sources(law.parameters) for law in (*laws.values(), target)):
        return None
    if quantity.has(Expectation, sp.Sum, sp.Integral, sp.MatrixExpr) or not is_smooth(quantity):
        return None
    new, outer = setting.algebra.context.forgetting(*sources).variable(target.low, target.high)
    for source, *others in itertools.permutations(laws):
        old, context, held = sp.Dummy("x", real=True), outer, {}
        for other in others:
            held[other], context = context.variable(laws[other].low, laws[other].high)
        function, law = quantity.xreplace(held | {source: old}), laws[source]
        if not (branches := _branches(function - new, old, law, context)):
            continue
        carried = sp.Add(*(law.density.xreplace({law.variable: b}) * sp.Abs(b.diff(new)) for b in branches))
        for other, place in held.items():
            density = laws[other].density.xreplace({laws[other].variable: place})
            carried = sp.Integral(simplified(carried * density, context), (place, laws[other].low, laws[other].high))
        goals = [Goal(function.xreplace({old: branch}), "==", new, context) for branch in branches]
        goals.append(Goal(carried, "==", target.density.xreplace({target.variable: new}), outer))
        return by_subgoals(ask, goals, "change of variable", "The density of the left side is that of the law.")
    return None


def _branches(equation: sp.Expr, old: sp.Symbol, law: Law, context: Context) -> list[sp.Expr]:
    """One or two distinct smooth solutions that lie within the law's support throughout."""
    found = [
        branch
        for branch in _inverses(equation, old)
        if is_smooth(branch)
        and all(map(context.is_positive, _must_be_positive(branch, law)))
        and all(context.is_nonzero(part.base) for part in branch.atoms(sp.Pow) if not part.exp.is_nonnegative)
    ]
    return found if len(found) == 1 or (len(found) == 2 and context.is_nonzero(found[0] - found[1])) else []


def _inverses(equation: sp.Expr, old: sp.Symbol) -> list[sp.Expr]:
    """Only proposed: each is checked."""
    try:
        return [part for part in sp.solve(equation, old, check=False) if not part.has(sp.I)]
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
    if len(model.blocks(sources)) < len(sources) or degree_in(quantity, sources) != 1:
        return None
    mean = (MatrixExpectation if isinstance(quantity, sp.MatrixExpr) else Expectation)(quantity)
    pairs = zip((mean, variance(quantity)), law.parameters, strict=True)
    proofs = [in_unknowns(setting, Goal(moment, "==", value, goal.context), ask) for moment, value in pairs]
    return concluded(setting, "normal vectors", "It is linear in them, with this mean and covariance.", *proofs)


def degree_in(expression: sp.Basic, sources: frozenset[sp.Basic]) -> float:
    if expression in sources or not expression.has(*sources):
        return expression in sources
    degrees = [degree_in(part, sources) for part in expression.args]
    if isinstance(expression, sp.Add | sp.Transpose | sp.Trace):
        return max(degrees)
    return sum(degrees) if isinstance(expression, sp.Mul) else float("inf")
