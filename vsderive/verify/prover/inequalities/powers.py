"""Increasing functions applied to both sides: powers and logarithms."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import sympy as sp

from vsderive.verify.prover.core import Goal, Proof, Search, is_opaque
from vsderive.verify.prover.core.signs.factors import factors_of


def _sides(goal: Goal, lone: list[sp.Expr]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Ways to read the goal as larger >= smaller: by the signs of the terms, or with one of `lone` on its own."""
    terms = sp.Add.make_args(goal.gap)
    smaller = -sp.Add(*(term for term in terms if term.could_extract_minus_sign()))
    splits = [(goal.gap + smaller, smaller)]
    for term in lone:
        rest = goal.gap - term
        splits.append((rest, -term) if term.could_extract_minus_sign() else (term, -rest))
    yield from (split for split in dict.fromkeys(splits) if 0 not in split)


def _root_degree(term: sp.Expr) -> int:
    exponents = [factor.as_base_exp()[1] for factor in sp.Mul.make_args(term) if factor.free_symbols]
    degrees = [exponent.q for exponent in exponents if exponent.is_Rational]
    return sp.ilcm(1, 2 if any(isinstance(factor, sp.Abs) for factor in sp.Mul.make_args(term)) else 1, *degrees)


def by_raising(goal: Goal, ask: Search) -> Proof | None:
    """larger >= smaller if larger >= 0 and larger**q >= smaller**q."""
    rooted = [term for term in sp.Add.make_args(goal.gap) if _root_degree(term) > 1]
    if ask.depth <= 0 or not rooted or is_opaque(goal.gap):
        return None
    degree = sp.ilcm(1, *map(_root_degree, rooted))
    for larger, smaller in _sides(goal, rooted if len(rooted) == 1 else []) if degree <= 6 else ():
        raised = goal.about(sp.expand(larger**degree - smaller**degree, power_base=False))
        step = partial(ask.by, "raising to a power", f"Both sides are raised to the power {degree}.")
        if proof := step(goal.about(larger, False), raised):
            return proof
        # Where the smaller side is negative, there is nothing more to show.
        signed = raised.within(goal.context.assuming(sp.Ge(smaller, 0, evaluate=False)))
        if rooted == [larger] and (proof := step(goal.about(larger), signed)):
            return proof
    return None


def _is_exponential(term: sp.Expr) -> bool:
    pairs = (factor.as_base_exp() for factor in sp.Mul.make_args(term))
    return any(exponent.free_symbols or _is_real_gamma(base) for base, exponent in pairs)


def _is_real_gamma(factor: sp.Expr) -> bool:
    return isinstance(factor, sp.gamma) and any(not symbol.is_integer for symbol in factor.free_symbols)


def _logarithm(product: sp.Expr, goal: Goal) -> sp.Expr:
    """The logarithm of a positive product, as a sum if each of its factors has one sign."""
    factors = sp.Mul.make_args(product)
    if product.is_Add:
        factors = factors_of(product) if product.is_rational_function() else sp.Mul.make_args(sp.factor_terms(product))
    pairs, terms = [factor.as_base_exp() for factor in factors], []
    for base, exponent in pairs:
        is_negative = not goal.context.is_positive(base)
        if is_negative and not (exponent.is_integer and goal.context.is_negative(base)):
            return sp.log(product)
        size = -base if is_negative else base
        if _is_real_gamma(size) and goal.context.is_positive(size.args[0]):
            terms.append(exponent * sp.loggamma(size.args[0]))
        else:
            terms.append(exponent * (sp.log(size) if exponent == 1 or size.is_Atom else _logarithm(size, goal)))
    return sp.Add(*terms)


def by_logarithms(goal: Goal, ask: Search) -> Proof | None:
    lone = [term for term in sp.Add.make_args(goal.gap) if _is_exponential(term)]
    if ask.depth <= 0 or not lone or is_opaque(goal.gap):
        return None
    for larger, smaller in _sides(goal, lone if len(lone) <= 2 else []):
        if not any(_is_exponential(side) for side in (larger, smaller)):
            continue
        logged = goal.about(_logarithm(larger, goal) - _logarithm(smaller, goal))
        if goal.context.is_positive(larger):
            # Where the smaller side is not positive, there is nothing to show.
            is_positive = goal.context.is_positive(smaller)
            context = goal.context if is_positive else goal.context.assuming(sp.Gt(smaller, 0, evaluate=False))
            if proof := ask.by("taking logarithms", "", logged.within(context)):
                return proof
    return None


def by_splitting_logarithms(goal: Goal, ask: Search) -> Proof | None:
    split = goal.gap.replace(lambda node: isinstance(node, sp.log), lambda node: _logarithm(node.args[0], goal))
    is_simpler = len(split.atoms(sp.log)) < len(goal.gap.atoms(sp.log))
    return ask.restated(goal.about(sp.expand_mul(split, deep=False))) if is_simpler and not is_opaque(split) else None


def by_logarithms_of_products(goal: Goal, ask: Search) -> Proof | None:
    """With a single product on each side, logarithms are the first thing to try."""
    return by_logarithms(goal, ask) if len(sp.Add.make_args(goal.gap)) == 2 else None
