"""Claims about moments that follow from one about a distribution, an order in probability or a convergence."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import sympy as sp

from vsderive.functions.balls import CannotEvaluate
from vsderive.language import Claim, Term, lift, lower
from vsderive.language.expectation import RandomName
from vsderive.language.families import HEAVY_TAILED, SUMS
from vsderive.language.lowering import is_matrix
from vsderive.language.probability import chance_of, outside_moments
from vsderive.language.terms import ONE, TERMS, compared, number, total
from vsderive.verify.probability.choices import with_law
from vsderive.verify.probability.names import name_of, random_names
from vsderive.verify.refuter.remainders import split

Consequence = tuple[Claim, str]
_LAWS_OF_SUMS = {law.partition("(")[0] for law in SUMS.values()}


class Case(Protocol):
    def new_variable(self, name: str, record: RandomName) -> Term: ...
    def linearised(self, quantity: Term, remainder: Term) -> Term: ...
    def density_floor(self, quantity: Term, law: Term, place: Term) -> Term | None: ...
    def normal_limit(self, quantity: Term) -> tuple[Term, ...] | None: ...
    def degrees_of_freedom(self, quantity: Term, law: Term) -> Term | None: ...


def _mean(term: Term) -> Term:
    return Term("moment", "E", (term,))


def _variance(term: Term) -> Term:
    return Term("moment", "Var", (term,))


def _remainder(letter: str, bound: Term, limit: tuple[Term, ...] = ()) -> Term:
    return Term("remainder", (letter, 0), (bound, *limit))


def is_in_probability(claim: Claim) -> bool:
    remainders = (part for side in (claim.left, claim.right) for part in side.parts("remainder"))
    is_leading = claim.relation in ("~", "~=") and bool(claim.scope.tendings) and claim.right.kind != "law"
    if is_leading and random_names(claim.scope, *outside_moments(claim.left), *outside_moments(claim.right)):
        return True
    return claim.relation in ("->p", "->d") or any(part.value[0].endswith("_p") for part in remainders)


def consequences(claim: Claim, case: Case) -> Iterator[Consequence]:
    """Each with the words that say what its sides are. An ordinary claim is its own consequence."""
    if claim.right.kind == "law":
        yield from (_of_a_law if claim.relation == "~" else _of_a_limit_law)(claim, case)
    elif claim.relation == "->p" or (
        claim.relation == "->d" and not random_names(claim.scope, *outside_moments(claim.right))
    ):
        yield from _of_an_order(claim, case, claim.left - claim.right, _remainder("o_p", ONE))
    elif is_in_probability(claim) and claim.relation in ("~", "~="):
        square = _mean(claim.right**2)
        size = square / TERMS.sqrt(square)  # the division leaves out the points at which the right side is 0
        yield from _of_an_order(claim, case, claim.left - claim.right, _remainder("o_p", size))
    elif is_in_probability(claim):
        yield from _of_remainders(claim, case)
    else:
        yield claim, ""


def _of_a_law(claim: Claim, case: Case) -> Iterator[Consequence]:
    quantity = claim.left
    if is_matrix(quantity):
        yield _equation(claim, _mean(quantity), claim.right.args[1]), "Compare the means."
        yield _equation(claim, _variance(quantity), claim.right.args[2]), "Compare the covariances."
        return
    model = _with_its_law(claim, case)
    if _divides_by_chance(claim) or claim.right.value in HEAVY_TAILED:  # then moments may not exist
        if (count := case.degrees_of_freedom(quantity, claim.right)) is not None:
            yield _equation(claim, count, claim.right.args[1]), "By Cochran's theorem it has these degrees of freedom."
        if (floor := case.density_floor(quantity, claim.right, model)) is not None:
            density, outcome = claim.right.args[0].args[:2]
            bound = replace(claim, left=floor, relation="<=", right=density.replaced({outcome: model}))
            yield bound, f"By a change of variable, its density at {model} is at least the left side."
            return
        if _divides_by_chance(claim):
            return
    yield _equation(claim, _mean(quantity), _mean(model)), "Compare the means."
    yield _equation(claim, _variance(quantity), _variance(model)), "Compare the variances."
    families = {getattr(claim.scope.random[name].law, "family", "") for name in random_names(claim.scope, quantity)}
    if claim.right.value == "Normal" and (quantity.has("sum") or families & _LAWS_OF_SUMS):
        claim = replace(claim, doubt="But ~ may mean only that it is nearly normal. Claim that with ->d.")
    for level in (ONE / 2, number(2)):
        chances = (chance_of(compared(each, "<=", level)) for each in (quantity, model))
        yield _equation(claim, *chances), f"Compare the probabilities of being at most {level}."


def _divides_by_chance(claim: Claim) -> bool:
    divisors = (part.base for part in lower(claim.left).atoms(sp.Pow) if part.exp.is_negative)
    is_of_several = len({part for part in claim.left.walk() if name_of(claim.scope, part)}) > 1
    return is_of_several and any(random_names(claim.scope, *outside_moments(lift(each))) for each in divisors)


def _with_its_law(claim: Claim, case: Case) -> Term:
    """A new variable with the law on the right."""
    name = "y_"
    while name in claim.scope.names:
        name += "_"
    return case.new_variable(name, with_law(lower(claim.right)))


def _equation(claim: Claim, left: Term, right: Term) -> Claim:
    return replace(claim, left=left, relation="==", right=right)


def _of_remainders(claim: Claim, case: Case) -> Iterator[Consequence]:
    limits = {part.args[1:] for part in claim.right.parts("remainder")}
    if claim.relation != "==" or claim.left.has("remainder") or len(limits) != 1:
        return
    with suppress(CannotEvaluate):
        main, sizes, small = split(claim.right)
        if not small and not any(random_names(claim.scope, *outside_moments(size.bound)) for size in sizes):
            letter = "o_p" if all(size.is_little for size in sizes) else "O_p"
            bound = total(*(TERMS.Abs(size.bound) for size in sizes))
            yield from _of_an_order(claim, case, claim.left - main, _remainder(letter, bound, *limits))


def _of_an_order(claim: Claim, case: Case, error: Term, remainder: Term) -> Iterator[Consequence]:
    """With a probability that does not vanish, an error is as large as its mean, if that is not small beside its
    standard deviation (Cantelli); and as large as that deviation, if its kurtosis is bounded (Paley and Zygmund).
    """
    letter, square, limit = remainder.value[0][0], remainder.args[0] ** 2, remainder.args[1:]
    linear = case.linearised(error, remainder)
    spread, what = _variance(linear), "the error" if linear is error else "the error's linear part"
    lead = f"With g the remainder, the squared mean of {what} would have to be {letter}(g**2 + variance)."
    yield _equation(claim, _mean(linear) ** 2, _remainder(letter, square + spread, limit)), lead
    kurtosis = _mean((linear - _mean(linear)) ** 4) / spread**2
    doubt, words = ((kurtosis - 3) ** 2, "(kurtosis - 3)**2") if letter == "O" else (kurtosis, "kurtosis")
    lead = f"With g the remainder, {what} would have to make 1/(g**2/variance + {words}) be {letter}(1)."
    yield _equation(claim, 1 / (square / spread + doubt), _remainder(letter, ONE, limit)), lead


def _of_a_limit_law(claim: Claim, case: Case) -> Iterator[Consequence]:
    """While the fourth moment is bounded, the mean and the variance tend to those of the limit."""
    if is_matrix(claim.left):
        return
    if claim.right.value == "Normal":
        mean, spread = claim.right.args[1:]
    else:
        mean, spread = _mean(model := _with_its_law(claim, case)), _variance(model)
    if own := case.normal_limit(claim.left):
        lead = f"By the central limit theorem, it tends to Normal({', '.join(str(lower(part)) for part in own)})."
        yield _equation(claim, (own[0] - mean) ** 2 + (own[1] - spread) ** 2, _remainder("o", ONE)), lead
        return
    quantity = case.linearised(claim.left, _remainder("o_p", ONE))
    distance = (_mean(quantity) - mean) ** 2 + (_variance(quantity) - spread) ** 2
    lead = "The mean and variance do not tend to those of the law, although the fourth moment is bounded."
    yield _equation(claim, distance / (1 + _mean(quantity**4)) ** 2, _remainder("o", ONE)), lead
    yield from _of_an_order(claim, case, quantity, _remainder("O_p", ONE))
