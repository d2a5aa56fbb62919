"""Bounds on the mean of a product: those of Cauchy and Schwarz, and of Hölder."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from vsderive.language.expectation import Expectation
from vsderive.verify.prover.core import NONNEGATIVE, Ask, Bounds, Goal, NoProof, Proof
from vsderive.verify.prover.core.expressions import slope_in
from vsderive.verify.prover.probability.assumed import Setting
from vsderive.verify.prover.probability.indicators import Indicator
from vsderive.verify.prover.probability.moments import concluded, nonnegative_means, setting_of
from vsderive.verify.prover.probability.sources import is_condition
from vsderive.verify.prover.probability.unknowns import Unknowns, free_standing

MOST_PAIRS, MOST_MOMENTS = 12, 5


def by_cauchy_schwarz(goal: Goal, ask: Ask) -> Proof | None:
    """For U and V with root mean squares s and t, E(U V) is r s t with r between -1 and 1."""
    setting = setting_of(goal, ask)
    gap = setting.normal(goal.gap)
    written = [n for part in (setting.prepared(goal.gap), *setting.written, gap) for n in free_standing(part)]
    roots = dict.fromkeys((root, node.given) for node in written for root in _roots(setting, node))
    roots |= {(sp.S.One, given): None for _, given in roots}
    pairs = [(u, v, given) for (u, given), (v, other) in itertools.combinations(roots, 2) if given == other]
    pairs += [(sp.Abs(u), sp.Abs(v), given) for u, v, given in pairs if gap.has(sp.Abs)]
    for u, v, given in list(dict.fromkeys(pairs))[:MOST_PAIRS]:
        with suppress(NoProof):
            moments = [setting.algebra.normal(Expectation(body, given)) for body in (u**2, v**2, u * v)]
            if proof := ask(_by_angle(setting, goal, moments)):
                return concluded(setting, "Cauchy–Schwarz", "The mean of a product is bounded by mean squares.", proof)
    return None


def _roots(setting: Setting, node: sp.Basic) -> Iterator[sp.Expr]:
    if not isinstance(node, Expectation) or any(map(is_condition, node.given)):
        return
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(setting.algebra.normal(node.body))]
    if all(isinstance(base, Indicator) or base.is_positive or power.is_even for base, power in factors):
        yield sp.Mul(*(base ** (power / 2) for base, power in factors))
    elif len(factors) == 1 and isinstance(factors[0][0], sp.Abs) and factors[0][1] == 1:
        yield factors[0][0]


def _by_angle(setting: Setting, goal: Goal, moments: list[sp.Expr]) -> Goal:
    unknowns = Unknowns(setting)
    plain = list(map(unknowns.replaced, moments))
    facts = nonnegative_means(setting, unknowns, goal.gap)
    goal = unknowns.goal(setting.normal(goal.gap), ">" if goal.strict else ">=", sp.S.Zero, *facts)
    s, t, angle = sp.Dummy("s", nonnegative=True), sp.Dummy("t", nonnegative=True), sp.Dummy("r", real=True)
    free = [symbol for symbol in unknowns.values.values() if symbol.is_Symbol]
    lhs, context = goal.lhs, goal.context.with_bounds(angle, Bounds(sp.S.NegativeOne, sp.S.One))
    changes: dict[sp.Symbol, sp.Expr] = {}
    for moment, size in zip(plain, (s, t, None), strict=True):
        moment, wanted = sp.expand(moment.xreplace(changes)), angle * s * t if size is None else size**2
        linear = [symbol for symbol in free if isinstance(slope_in(moment, symbol), sp.Number) and moment.has(symbol)]
        if linear:
            solution = {linear[-1]: linear[-1] + (wanted.xreplace(changes) - moment) / moment.diff(linear[-1])}
            solution = {old: sp.expand(new) for old, new in solution.items()}
        elif size is not None:
            solution = {size: sp.sqrt(moment)}
        else:
            raise NoProof
        changes = {old: new.xreplace(solution) for old, new in changes.items()} | solution
    context = context.substituted({old: new for old, new in changes.items() if old in free})
    inner = lhs.xreplace(changes).replace(lambda part: part.is_Add, sp.expand)
    if not inner.has(angle):
        raise NoProof
    return replace(goal, lhs=inner, context=context)


def by_holder(goal: Goal, ask: Ask) -> Proof | None:
    """The logarithm of a moment is convex in its exponents. With the constant 1 as a moment, that is Lyapunov's too."""
    setting = setting_of(goal, ask)
    gap, unknowns = setting.normal(goal.gap), Unknowns(setting)
    plain = unknowns.goal(gap, ">" if goal.strict else ">=", sp.S.Zero)
    nodes = [node for node in unknowns.values if isinstance(node, Expectation) and not node.given]
    moments = {unknowns.values[node]: found for node in nodes if (found := _exponents(unknowns, node.body))}
    moments[sp.S.One] = {}
    for middle, first, last in itertools.permutations(list(moments)[-MOST_MOMENTS:], 3):
        share = _share(moments[middle], moments[first], moments[last])
        if first == 1 or share is None or not all(plain.context.is_positive(part) for part in (share, 1 - share)):
            continue
        ratio, context = plain.context.closed_variable(0, 1)
        if middle == 1:
            changes = {first: (ratio * last ** (1 - share)) ** (-1 / share)}
            context = context.assuming(sp.Gt(ratio, 0, evaluate=False), sp.Gt(last, 0, evaluate=False))
        else:
            changes = {middle: ratio * first**share * last ** (1 - share)}
        if proof := ask(replace(plain, lhs=plain.lhs.xreplace(changes), context=context.substituted(changes))):
            return concluded(
                setting, "Hölder's inequality", "A moment is at most a geometric mean of two others.", proof
            )
    return None


def _exponents(unknowns: Unknowns, monomial: sp.Expr) -> dict[sp.Expr, sp.Expr] | None:
    """As a product of powers of nonnegative quantities."""
    found = dict[sp.Expr, sp.Expr]()
    for factor in sp.Mul.make_args(monomial):
        base, power = factor.as_base_exp()
        if base is sp.E:
            power, rest = power.as_independent(*unknowns.model.sources(factor), as_Add=False)
            base = sp.exp(rest)
        if unknowns.model.sources(power) or not (power.is_even or unknowns.signs_of(base) <= NONNEGATIVE):
            return None
        found[sp.Abs(base)] = found.get(sp.Abs(base), 0) + power
    return found


def _share(middle: dict, first: dict, last: dict) -> sp.Expr | None:
    """The t with middle = t first + (1 - t) last."""
    triples = [[sp.S(each.get(base, 0)) for each in (middle, first, last)] for base in {*middle, *first, *last}]
    shares = {sp.cancel((m - b) / (a - b)) if a != b else sp.nan for m, a, b in triples if not m == a == b}
    return next(iter(shares)) if len(shares) == 1 and sp.nan not in shares else None
