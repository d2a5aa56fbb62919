"""Claims about moments that follow from one about a distribution, an order in probability or a convergence."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from vsderive.functions.balls import CannotEvaluate
from vsderive.language import Claim, Term, lower
from vsderive.language.expectation import RandomName
from vsderive.language.lowering import is_matrix
from vsderive.language.terms import ONE, TERMS, TRUE, ZERO, compared, number, total
from vsderive.verify.probability.names import outside_moments, random_names
from vsderive.verify.refuter.remainders import split

Consequence = tuple[Claim, str]


class Case(Protocol):
    def new_variable(self, name: str, record: RandomName) -> Term: ...
    def linearised(self, quantity: Term, remainder: Term) -> Term: ...


def _mean(term: Term) -> Term:
    return Term("moment", "E", (term,))


def _variance(term: Term) -> Term:
    return Term("moment", "Var", (term,))


def _remainder(letter: str, bound: Term, limit: tuple[Term, ...] = ()) -> Term:
    return Term("remainder", (letter, 0), (bound, *limit))


def is_in_probability(claim: Claim) -> bool:
    remainders = (part for side in (claim.left, claim.right) for part in side.parts("remainder"))
    return claim.relation in ("->p", "->d") or any(part.value[0].endswith("_p") for part in remainders)


def consequences(claim: Claim, case: Case) -> Iterator[Consequence]:
    """Each with the words that say what its sides are. An ordinary claim is its own consequence."""
    if claim.right.kind == "law":
        yield from (_of_a_law if claim.relation == "~" else _of_a_limit_law)(claim, case)
    elif claim.relation == "->p":
        yield from _of_an_order(claim, case, claim.left - claim.right, _remainder("o_p", ONE))
    elif is_in_probability(claim):
        yield from _of_remainders(claim, case)
    else:
        yield claim, ""


def _of_a_law(claim: Claim, case: Case) -> Iterator[Consequence]:
    law, quantity = lower(claim.right), claim.left
    if is_matrix(quantity):
        yield _equation(claim, _mean(quantity), claim.right.args[1]), "Compare the means."
        yield _equation(claim, _variance(quantity), claim.right.args[2]), "Compare the covariances."
        return
    if random_names(claim.scope, claim.right):
        return
    record = RandomName(None, "", law.low, law.high, integer=bool(law.variable.is_integer), law=law)
    model = case.new_variable("_law", record)
    yield _equation(claim, _mean(quantity), _mean(model)), "Compare the means."
    yield _equation(claim, _variance(quantity), _variance(model)), "Compare the variances."
    for level in (ONE / 2, number(2)):
        events = (Term("branches", None, (ONE, compared(each, "<=", level), ZERO, TRUE)) for each in (quantity, model))
        yield _equation(claim, *map(_mean, events)), f"Compare the probabilities of being at most {level}."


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
    if (
        claim.right.value != "Normal"
        or is_matrix(claim.left)
        or random_names(claim.scope, *outside_moments(claim.right))
    ):
        return
    (mean, spread), quantity = claim.right.args[1:], case.linearised(claim.left, _remainder("o_p", ONE))
    distance = (_mean(quantity) - mean) ** 2 + (_variance(quantity) - spread) ** 2
    lead = "The mean and variance do not tend to those of the law, although the fourth moment is bounded."
    yield _equation(claim, distance / (1 + _mean(quantity**4)) ** 2, _remainder("o", ONE)), lead
    yield from _of_an_order(claim, case, quantity, _remainder("O_p", ONE))
