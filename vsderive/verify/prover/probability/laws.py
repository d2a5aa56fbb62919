"""That a random quantity has a named distribution."""

import itertools

import sympy as sp

from vsderive.language.expectation import Expectation, Law, expectation, variance
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof, by_subgoals
from vsderive.verify.prover.probability import integration
from vsderive.verify.prover.probability.assumed import Setting
from vsderive.verify.prover.probability.indicators import is_smooth
from vsderive.verify.prover.probability.moments import concluded, in_unknowns, setting_of
from vsderive.verify.prover.probability.sources import outermost
from vsderive.verify.prover.probability.statistics import are_jointly_normal, is_linear


def transforms(goal: Goal, ask: Ask) -> tuple[sp.Expr, sp.Expr]:
    """E(exp(-s X)) for the left side and for the law, at any positive s."""
    setting, rate = setting_of(goal, ask), sp.Dummy("s", positive=True)
    algebra, law = setting.algebra, goal.rhs.xreplace({node: setting.normal(node) for node in outermost(goal.rhs)})
    if isinstance(goal.lhs, sp.MatrixExpr) or algebra.model.sources(law.parameters):
        raise NoProof
    place = sp.Dummy("t", **law.variable.assumptions0)
    return Expectation(sp.exp(-rate * goal.lhs)), integration.integral(algebra, sp.exp(-rate * place), place, law)


def by_transform(goal: Goal, ask: Ask) -> Proof | None:
    """Two laws are the same if their moment generating functions are finite and equal on an interval."""
    setting, (own, wanted) = setting_of(goal, ask), transforms(goal, ask)
    proof = in_unknowns(setting, Goal(own, "==", wanted, goal.context), ask)
    return concluded(setting, "moment generating function", "Both sides have the same one.", proof)


def by_density(goal: Goal, ask: Ask, count: int) -> Proof | None:
    """If the branches of an inverse carry the whole of the claimed density, no probability is left for any other."""
    if len(setting_of(goal, ask).algebra.model.sources(goal.lhs)) != count:
        return None
    new, carried, context = carried_density(goal, ask)
    same = Goal(carried, "==", goal.rhs.density.xreplace({goal.rhs.variable: new}), context)
    return by_subgoals(ask, [same], "change of variable", "The density of the left side is that of the law.")


def carried_density(goal: Goal, ask: Ask) -> tuple[sp.Symbol, sp.Expr, Context]:
    """A point in the law's support, a lower bound on the left side's density there, and the context of that point.

    The left side is inverted in one variable. A second, independent one is held fixed and then integrated out.
    """
    setting, target = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.normal(goal.lhs)
    sources = model.sources(quantity)
    laws = {s: law for s in sp.ordered(sources) if model.is_variable(s) and (law := model.record(s).law)}
    if not len(sources) == len(laws) == len(model.blocks(sources, distinct_rows=False)) <= 2:
        raise NoProof
    if quantity in laws and model.sources(laws[quantity].parameters):
        return _mixture(setting, laws[quantity], target)
    if any(law.variable.is_integer or model.sources(law.parameters) for law in (*laws.values(), target)):
        raise NoProof
    if quantity.has(Expectation, sp.Sum, sp.Integral, sp.MatrixExpr) or not is_smooth(quantity):
        raise NoProof
    new, outer = setting.algebra.context.forgetting(*sources).variable(target.low, target.high)
    for source, *others in itertools.permutations(laws):
        old, context, held = sp.Dummy("x", real=True), outer, {}
        for other in others:
            held[other], context = context.variable(laws[other].low, laws[other].high)
        function, law = quantity.xreplace(held | {source: old}), laws[source]
        branches = _branches(function - new, old, law, context)
        if not branches or not all(ask(Goal(function.xreplace({old: b}), "==", new, context)) for b in branches):
            continue
        carried = sp.Add(*(law.density.xreplace({law.variable: b}) * sp.Abs(b.diff(new)) for b in branches))
        for other, place in held.items():
            density = laws[other].density.xreplace({laws[other].variable: place})
            carried = sp.Integral(simplified(carried * density, context), (place, laws[other].low, laws[other].high))
        return new, carried, outer
    raise NoProof


def _mixture(setting: Setting, law: Law, target: Law) -> tuple[sp.Symbol, sp.Expr, Context]:
    """The same for a variable whose law has one random parameter, which is integrated out."""
    model, (parent, *others) = setting.algebra.model, setting.algebra.model.sources(law.parameters)
    prior, are_alike = (
        model.record(parent).law,
        (law.low, law.high, law.variable) == (target.low, target.high, target.variable),
    )
    if others or not prior or not are_alike or law.variable.is_integer or model.sources_of([prior, target]):
        raise NoProof
    if not integration.is_plain_parameter(model, parent, law):
        raise NoProof
    new, context = setting.algebra.context.variable(target.low, target.high)
    place = sp.Dummy("t", **prior.variable.assumptions0)
    joint = law.density.xreplace({law.variable: new, parent: place}) * prior.density.xreplace({prior.variable: place})
    return new, (sp.Sum if place.is_integer else sp.Integral)(joint, (place, prior.low, prior.high)), context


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


def by_normal_forms(goal: Goal, ask: Ask) -> Proof | None:
    """What is linear in independent normal variables is normal, and so is known by its mean and covariance."""
    setting, law = setting_of(goal, ask), goal.rhs
    model, quantity = setting.algebra.model, setting.prepared(goal.lhs)
    if (
        law.family != "Normal"
        or model.sources(law.parameters)
        or not are_jointly_normal(model, model.sources(quantity))
    ):
        return None
    if not is_linear(setting.algebra, quantity):
        return None
    pairs = zip((expectation(quantity), variance(quantity)), law.parameters, strict=True)
    proofs = [in_unknowns(setting, Goal(moment, "==", value, goal.context), ask) for moment, value in pairs]
    return concluded(setting, "normal variables", "It is linear in them, with this mean and variance.", *proofs)
