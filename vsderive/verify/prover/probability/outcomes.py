"""A relation between expectations, from one that holds at every outcome.

Write the gap as g(m), where each m is the mean of some U. Then g(m) + g'(m) (U - m), summed over them, is a random
variable whose mean is the gap. If it is nonnegative at every outcome, so is the gap. For a linear g this is the
monotonicity of E, which gives Markov's inequality and the union bound. For a convex one it is Jensen's inequality.
"""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from vsderive.language.expectation import Expectation
from vsderive.verify.prover.core import NONNEGATIVE, Ask, Goal, NoProof, Proof
from vsderive.verify.prover.probability.assumed import Setting
from vsderive.verify.prover.probability.indicators import is_smooth
from vsderive.verify.prover.probability.moments import concluded, setting_of
from vsderive.verify.prover.probability.sources import is_condition, outermost, quantities
from vsderive.verify.prover.probability.unknowns import Unknowns, free_standing

_DETAIL = "The gap is the mean of a random variable, for which this holds at every outcome."


def by_outcomes(goal: Goal, ask: Ask) -> Proof | None:
    setting = setting_of(goal, ask)
    relation = goal.relation.replace("<", ">")
    for gap in dict.fromkeys(_forms(setting, setting.prepared(goal.gap))):
        if steps := _at_outcomes(setting, gap, relation, ask):
            return concluded(setting, "outcomes", _DETAIL, *steps)
    return None


def _forms(setting: Setting, gap: sp.Expr) -> Iterator[sp.Expr]:
    """As it is written, and then in moments."""
    normal = setting.algebra.normal
    gap = gap.replace(lambda part: isinstance(part, sp.Sum | sp.Integral), lambda part: _exchanged(setting, part))
    with suppress(NoProof):
        written = [node for node in outermost(gap) if _is_plain(node)]
        others = {node: normal(node) for node in free_standing(gap)}
        if set(outermost(gap)) == set(others):
            yield gap.xreplace(others | {n: Expectation(normal(n.body), map(normal, n.given)) for n in written})
    yield normal(gap)


def _is_plain(node: sp.Basic) -> bool:
    return isinstance(node, Expectation) and not any(map(is_condition, node.given))


def _exchanged(setting: Setting, operator: sp.Expr) -> sp.Expr:
    """An integral or sum of means is the mean of the integral or sum."""
    nodes = [factor for factor in sp.Mul.make_args(operator.function) if _is_plain(factor) and not factor.given]
    if len(nodes) != 1 or setting.algebra.model.sources(operator):
        return operator
    body = operator.function / nodes[0] * nodes[0].body
    positive = {
        at: sp.Dummy(nonnegative=True) for at, low, high in operator.limits if low.is_nonnegative and high is sp.oo
    }
    if (isinstance(operator, sp.Integral) or operator.has(sp.oo, -sp.oo)) and not body.xreplace(
        positive
    ).is_nonnegative:
        return operator
    return Expectation(operator.func(body, *operator.limits))


def _at_outcomes(
    setting: Setting, gap: sp.Expr, relation: str, ask: Ask, facts: tuple = (), depth: int = 2
) -> list[Proof] | None:
    model = setting.algebra.model
    nodes = [node for node in free_standing(gap) if _is_plain(node)]
    given = max(map(quantities, nodes), key=len, default=frozenset())
    nodes = [node for node in nodes if quantities(node) == given]
    if not nodes or not model.is_known(gap, given):
        return None
    variable, poles = _linearised(gap, nodes)
    steps = []
    for pole in poles:  # where a slope is infinite, the mean is 0 and so is the variable
        if Unknowns(setting).signs_of(pole) <= {-1, 1}:
            continue
        if pole not in nodes or not Unknowns(setting).signs_of(pole.body) <= NONNEGATIVE:
            return None
        rest, vanishes = gap.xreplace({pole: sp.S.Zero}), (*facts, sp.Eq(pole.body, 0, evaluate=False))
        if not (
            found := _shown(setting, rest, relation, ask, vanishes)
            or _at_outcomes(setting, rest, relation, ask, vanishes, depth)
        ):
            return None
        steps += found
        facts = (*facts, sp.Gt(pole, 0, evaluate=False))
    for option in (variable, *_tangents(setting, variable, given)):
        if found := _shown(setting, option, relation, ask, facts):
            return steps + found
    finer = {quantities(node) for node in outermost(variable) if quantities(node) > given}
    if len(finer) == 1 and depth and not facts:
        inner = setting.algebra.expect(setting.algebra.normal(variable), *finer)
        found = _shown(setting, inner, relation, ask, ()) or _at_outcomes(setting, inner, relation, ask, (), depth - 1)
        return found and steps + found
    return None


def _shown(setting: Setting, gap: sp.Expr, relation: str, ask: Ask, facts: tuple) -> list[Proof] | None:
    if gap.has(sp.nan, sp.zoo):
        return None
    proof = ask(Unknowns(setting).goal(gap, relation, sp.S.Zero, *facts))
    return [proof] if proof else None


def _linearised(gap: sp.Expr, nodes: list[sp.Basic]) -> tuple[sp.Expr, list[sp.Expr]]:
    """The random variable whose mean is the gap, and what it divides by that the gap does not."""
    means = {node: sp.Dummy(real=True) for node in set(outermost(gap)) if node in nodes}
    plain = gap.xreplace({node: node for node in outermost(gap)} | means)
    hidden = {node: sp.Dummy(real=True) for node in outermost(plain) if isinstance(node, Expectation)}
    back = {mean: node for node, mean in (means | hidden).items()}
    plain = plain.xreplace(hidden)
    slopes = {node: plain.diff(means[node]) for node in nodes}
    slopes = {node: slope for node, slope in slopes.items() if not slope.has(sp.Derivative, sp.DiracDelta)}
    poles = _divisors(sp.Tuple(*slopes.values())) - _divisors(plain, evident=True)
    constant = sp.expand_mul(plain - sp.Add(*(slope * means[node] for node, slope in slopes.items())), deep=False)
    linear = sp.Add(*(slope.xreplace(back) * node.body for node, slope in slopes.items()))
    return constant.xreplace(back) + linear, [pole.xreplace(back) for pole in sp.ordered(poles)]


def _divisors(expression: sp.Basic, evident: bool = False) -> set[sp.Expr]:
    """What may have to be nonzero for it to be defined; or only what evidently has to."""
    powers = [
        part for part in expression.atoms(sp.Pow) if (part.exp.is_negative if evident else not part.exp.is_nonnegative)
    ]
    return {part.base for part in powers} | {part.args[0] for part in expression.atoms(sp.log)}


def _tangents(setting: Setting, variable: sp.Expr, given: frozenset) -> Iterator[sp.Expr]:
    """Less its tangent at the mean, where that mean is assumed and so is no longer in the goal."""
    algebra = setting.algebra
    sources = algebra.model.sources(variable) - given
    if len(sources) != 1 or not is_smooth(variable) or variable.has(Expectation):
        return
    (source,) = sources
    if algebra.model.is_variable(source) and not isinstance(source, sp.MatrixSymbol):
        mean = algebra.expect(source, given)
        slope = variable.diff(source).subs(source, mean)
        if slope != 0 and all(Unknowns(setting).signs_of(part) <= {-1, 1} for part in _divisors(slope)):
            yield variable - slope * (source - mean)
