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
from vsderive.language.terms import ONE, TRUE, ZERO, compared, number, total
from vsderive.verify.probability.names import outside_moments, random_names
from vsderive.verify.refuter.remainders import split

Consequence = tuple[Claim, str]


class Case(Protocol):
    def new_variable(self, name: str, record: RandomName) -> Term: ...
    def as_fraction(self, term: Term) -> tuple[Term, Term]: ...


def _mean(term: Term) -> Term:
    return Term("moment", "E", (term,))


def _variance(term: Term) -> Term:
    return Term("moment", "Var", (term,))


def consequences(claim: Claim, case: Case) -> Iterator[Consequence]:
    """Each with the words that say what its sides are."""
    if claim.right.kind == "law" and claim.relation == "~":
        yield from _of_a_law(claim, case)
    elif claim.right.kind == "law":
        yield from _of_a_limit_law(claim, case)
    elif claim.relation == "->p":
        yield from _of_an_order(claim, case, claim.left - claim.right, Term("remainder", ("o_p", 0), (ONE,)), ONE)
    elif any(part.value[0].endswith("_p") for side in (claim.left, claim.right) for part in side.parts("remainder")):
        yield from _of_remainders(claim, case)
    else:
        yield claim, ""


def _of_a_law(claim: Claim, case: Case) -> Iterator[Consequence]:
    law, quantity = lower(claim.right), claim.left
    if is_matrix(quantity):
        wanted = list(claim.right.args[1:])
    else:
        model = case.new_variable(
            "_law", RandomName(None, "", law.low, law.high, integer=bool(law.variable.is_integer), law=law)
        )
        wanted = [_mean(model), _variance(model)]
    for moment, value, words in zip((_mean, _variance), wanted, ("means", "variances"), strict=True):
        yield replace(claim, left=moment(quantity), relation="==", right=value), f"Compare the {words}."
    for level in () if is_matrix(quantity) else (ONE / 2, number(2)):
        left, right = (
            _mean(Term("branches", None, (ONE, compared(each, "<=", level), ZERO, TRUE))) for each in (quantity, model)
        )
        yield (
            replace(claim, left=left, relation="==", right=right),
            f"Compare the probabilities of being at most {level}.",
        )


def _of_remainders(claim: Claim, case: Case) -> Iterator[Consequence]:
    remainders = claim.right.parts("remainder")
    if claim.relation != "==" or claim.left.has("remainder") or len({part.args[1:] for part in remainders}) > 1:
        return
    with suppress(CannotEvaluate):
        main, sizes, small = split(claim.right)
        if not small and not any(random_names(claim.scope, *outside_moments(size.bound)) for size in sizes):
            bound = total(*(size.bound**2 for size in sizes))
            letter = "o_p" if all(size.is_little for size in sizes) else "O_p"
            yield from _of_an_order(
                claim, case, claim.left - main, Term("remainder", (letter, 0), remainders[0].args), bound
            )


def _of_an_order(claim: Claim, case: Case, error: Term, remainder: Term, squared_bound: Term) -> Iterator[Consequence]:
    """An error is its mean, give or take its standard deviation. If its kurtosis stays bounded, it is as large as that
    deviation with a probability that does not vanish (Paley and Zygmund).
    """
    letter, limit = remainder.value[0][0], remainder.args[1:]

    def claimed(left: Term, *sizes: tuple[str, Term]) -> Claim:
        right = total(*(Term("remainder", (name, tag), (size, *limit)) for tag, (name, size) in enumerate(sizes)))
        return replace(claim, left=left, relation="==", right=right)

    error, divisor = case.as_fraction(error)
    squared_bound = squared_bound if divisor is ONE else squared_bound * _mean(divisor**2)
    spread, what = _variance(error), "error" if divisor is ONE else "error's numerator"
    lead = f"The squared mean of the {what} would have to be within its variance and the squared remainder."
    yield claimed(_mean(error) ** 2, (letter, squared_bound), ("O", spread)), lead
    kurtosis = _mean((error - _mean(error)) ** 4) / spread**2
    doubt = (kurtosis - 3) ** 2 if letter == "O" else kurtosis
    lead = f"The {what} varies too much, and its kurtosis is bounded. With g the remainder, consider"
    words = "1/(g**2/variance + (kurtosis - 3)**2)" if letter == "O" else "1/(g**2/variance + kurtosis)"
    yield claimed(1 / (squared_bound / spread + doubt), (letter, ONE)), f"{lead} {words}."


def _of_a_limit_law(claim: Claim, case: Case) -> Iterator[Consequence]:
    """While the fourth moment is bounded, the mean and the variance tend to those of the limit."""
    if claim.right.value != "Normal" or is_matrix(claim.left):
        return
    (mean, spread), quantity = claim.right.args[1:], claim.left
    distance = (_mean(quantity) - mean) ** 2 + (_variance(quantity) - spread) ** 2
    left, right = distance / (1 + _mean(quantity**4)) ** 2, Term("remainder", ("o", 0), (ONE,))
    lead = "The mean and variance do not tend to those of the law, although the fourth moment is bounded."
    yield replace(claim, left=left, relation="==", right=right), lead
    yield from _of_an_order(claim, case, quantity, Term("remainder", ("O_p", 0), (ONE,)), ONE)
