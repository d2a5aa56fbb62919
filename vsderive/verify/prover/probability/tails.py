"""Bounds on the probability of a tail: those of Markov, Chebyshev, Cantelli and Hoeffding."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from vsderive.language.expectation import Expectation, variance
from vsderive.verify.prover.core import NONNEGATIVE, POSITIVE, Ask, Goal, NoProof, Proof
from vsderive.verify.prover.probability.assumed import Setting
from vsderive.verify.prover.probability.indicators import Indicator, Nonnegative, Positive
from vsderive.verify.prover.probability.moments import concluded, in_unknowns, setting_of
from vsderive.verify.prover.probability.polynomials import summands
from vsderive.verify.prover.probability.unknowns import Unknowns, free_standing


def by_tail_bound(goal: Goal, ask: Ask) -> Proof | None:
    """Put a bound in place of the probability of a tail, where the gap falls as that grows."""
    setting = setting_of(goal, ask)
    gap, chance = setting.prepared(goal.gap), sp.Dummy(real=True)
    for node in free_standing(gap):
        if not isinstance(node, Expectation) or not isinstance(node.body, Positive | Nonnegative) or node.given:
            continue
        for step, value in ((node.body, chance), (node.body.complement, 1 - chance)):
            parts = setting.algebra.terms_in(gap.xreplace({node: value}), chance)
            if set(parts) - {1} != {chance} or not _signs(setting, -parts[chance]) <= NONNEGATIVE:
                continue
            for name, bound in _tail_bounds(setting, setting.algebra.normal(step.args[0])):
                with suppress(NoProof):
                    if proof := in_unknowns(setting, goal.about(parts.get(sp.S.One, 0) + parts[chance] * bound), ask):
                        return concluded(setting, f"{name}'s inequality", "It bounds the probability of a tail.", proof)
    return None


def _signs(setting: Setting, quantity: sp.Expr) -> frozenset[int]:
    plain = Unknowns(setting).goal(setting.algebra.normal(quantity), ">=", sp.S.Zero)
    return plain.context.signs(plain.lhs)


def _tail_bounds(setting: Setting, excess: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    """Upper bounds on P(excess >= 0), each with its name."""
    sources = setting.algebra.model.sources
    quantity = sp.Add(*(term for term in summands(excess, lambda part: not sources(part)) if sources(term)))
    level = sp.expand_mul(quantity - excess)
    if sources(level):
        return
    if _signs(setting, level) <= POSITIVE:
        if _signs(setting, quantity) <= NONNEGATIVE:
            yield "Markov", Expectation(quantity) / level
        yield "Chebyshev", Expectation(quantity**2) / level**2
        yield "Markov", Expectation(quantity**4) / level**4
    scale, inner = quantity.as_independent(sp.Abs, as_Add=False)
    if isinstance(inner, sp.Abs) and not sources(scale) and _signs(setting, scale) <= POSITIVE:
        sides = [dict(_one_sided(setting, sign * scale * inner.args[0], level)) for sign in (1, -1)]
        yield from ((name, bound + sides[1][name]) for name, bound in sides[0].items() if name in sides[1])
    else:
        yield from _one_sided(setting, quantity, level)


def _one_sided(setting: Setting, quantity: sp.Expr, level: sp.Expr) -> Iterator[tuple[str, sp.Expr]]:
    distance = sp.expand_mul(level - setting.algebra.normal(Expectation(quantity)))
    if _signs(setting, distance) <= POSITIVE:
        yield "Cantelli", variance(quantity) / (variance(quantity) + distance**2)
        if (spread := _squared_ranges(setting, quantity)) is not None:
            yield "Hoeffding", sp.exp(-2 * distance**2 / spread)


def _squared_ranges(setting: Setting, quantity: sp.Expr) -> sp.Expr | None:
    """For a multiple of a sum of independent bounded terms, the sum of their squared ranges."""
    model = setting.algebra.model
    parts = [(part, weight) for part, weight in setting.algebra.terms(quantity).items() if part != 1]
    if len(parts) != 1 or not isinstance(total := parts[0][0], sp.Sum) or len(total.limits) != 1:
        return None
    (index, low, high), inner = total.limits[0], [p for p in setting.algebra.terms(total.function).items() if p[0] != 1]
    if len(inner) != 1 or model.sources_of([low, high]) or not _signs(setting, high - low + 1) <= POSITIVE:
        return None
    term, weight = inner[0]
    if weight.has(index) or not all(model.has_independent_rows(s) and s.args == (index,) for s in model.sources(term)):
        return None
    width = (
        1 if isinstance(term, Indicator) else model.is_row(term) and model.record(term).high - model.record(term).low
    )
    width = sp.S(width or sp.oo) * weight * parts[0][1]
    is_bounded = not width.has(sp.oo, -sp.oo) and not model.sources(width) and _signs(setting, width) <= {-1, 1}
    return (high - low + 1) * width**2 if is_bounded else None
