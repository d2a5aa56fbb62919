"""The random names that bear on a claim, and what the assumptions say of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import sympy as sp

from vsderive.language import Claim, Scope, Term, lift
from vsderive.language.expectation import RandomName
from vsderive.language.probability import givens, operands
from vsderive.language.terms import ZERO, number, variable
from vsderive.verify.prover import Context
from vsderive.verify.sampling.assumptions import conditions_of, names_in


def random_names(scope: Scope, *terms: Term) -> set[str]:
    heads = {head for term in terms for head in names_in(term, None)}
    named = {part.value for term in terms for part in term.parts("sample")}
    return {name for name, record in scope.random.items() if record.head in heads or name in named}


def name_of(scope: Scope, term: Term) -> str | None:
    """The name, if the term is a random variable, a row of a sample, or a whole sample."""
    is_plain = term.kind in ("variable", "sample") or (term.kind == "declared" and not random_names(scope, *term.args))
    return next(iter(random_names(scope, term)), None) if is_plain else None


def has_chance(claim: Claim) -> bool:
    terms = (claim.left, claim.right, *claim.scope.facts)
    return any(term.has("moment", "law") for term in terms) or bool(
        claim.scope.random and random_names(claim.scope, *terms)
    )


def rows_in(scope: Scope, term: Term) -> list[Term]:
    return [part for part in term.parts("declared") if part.value[0].__name__ in scope.random]


def indices_in(scope: Scope, fact: Term) -> list[sp.Symbol]:
    """The k of an assumption on X[k], which may be meant for every k."""
    symbols = {symbol for row in rows_in(scope, fact) for symbol in row.free} & fact.free
    return sorted((symbol for symbol in symbols if symbol.name not in scope.random), key=str)


@dataclass(frozen=True)
class Target:
    """An assumed mean or variance of one name, perhaps given others. `subject` is the name, or its row."""

    name: str
    subject: Term
    kind: str
    given: tuple[Term, ...]
    value: Term


class Subject:
    """`conditions` are the ranges and assumptions that bear on the claim, and `names` the random names in all those."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.scope = claim, claim.scope
        scope, self.conditions = claim.scope, list[Term]()
        self.facts = [fact for fact in scope.facts if self.is_random(fact)]
        waiting, self.terms = conditions_of(Context(scope)), [claim.left, claim.right, *self.facts]
        # To be independent of a name whose law has a random parameter is a condition on that parameter.
        apart = (scope.random[name] for groups in scope.independence for name in sorted(set[str]().union(*groups)))
        self.terms += [variable(each.head) for each in apart if random_names(scope, *self.parameters(each))]
        while True:
            self.names = sorted(random_names(scope, *self.terms))
            self.terms += [
                part for name in self.names for part in self.parameters(scope.random[name]) if part not in self.terms
            ]
            heads = {head for term in self.terms for head in names_in(term, scope)}
            reached = [each for each in waiting if each not in self.conditions and heads & names_in(each, scope)]
            if not reached and self.names == sorted(random_names(scope, *self.terms)):
                break
            self.conditions += reached
            self.terms += reached
        self.laws = [part for name in self.names for part in self.parameters(scope.random[name])]
        self.targets = sorted(self._targets(), key=lambda target: (len(target.given), target.kind != "E"))

    @staticmethod
    def parameters(record: RandomName) -> list[Term]:
        """What its range and its law depend on."""
        parts = [record.low, record.high, *(record.law.parameters if record.law else ())]
        density = (
            [record.law.density.xreplace({record.law.variable: sp.S.One})]
            if record.law and not record.law.family
            else []
        )
        return [lift(part) for part in (*parts, *density) if not part.is_number]

    def is_random(self, term: Term) -> bool:
        return term.has("moment") or bool(random_names(self.scope, term))

    def _targets(self) -> list[Target]:
        found = []
        sides = [pair for fact in self.facts if fact.value == "==" for pair in (fact.args, fact.args[::-1])]
        for moment, value in (pair for pair in sides if pair[0].kind == "moment"):
            subject, kind, given = operands(moment)[0], moment.value, givens(moment)
            if kind == "E" and subject.kind == "pow" and subject.args[1] is number(2):
                subject, kind = subject.args[0], "square"
            name, parents = name_of(self.scope, subject), [name_of(self.scope, part) for part in given]
            if name and kind != "Cov" and all(parents) and random_names(self.scope, value) <= set(parents):
                found.append(Target(name, subject, kind, given, value))
        means = {(target.subject, target.given): target.value for target in found if target.kind == "E"}
        for square in [target for target in found if target.kind == "square"]:
            mean = means.get((square.subject, square.given), ZERO)
            found += [replace(square, kind="E", value=mean), replace(square, kind="Var", value=square.value - mean**2)]
        return [target for target in dict.fromkeys(found) if target.kind != "square"]

    def is_of_two_rows(self, fact: Term) -> bool:
        """As Cov(X[i], X[j]) == 0 is. Unless the claim uses i or j, it is meant only where they differ."""
        indices, rows = indices_in(self.scope, fact), rows_in(self.scope, fact)
        is_pair = len(indices) == 2 and {row.args[0] for row in rows} == {*map(variable, indices)}
        is_zero = fact.value == "==" and ZERO in fact.args and len(random_names(self.scope, fact)) == 1
        return is_pair and is_zero and (self.claim.left.free | self.claim.right.free).isdisjoint(indices)

    def are_kept_apart(self, first: str, second: str) -> bool:
        """Whether an assumption makes these two independent."""
        return any(
            {first, second} <= set().union(*groups) and not any({first, second} <= group for group in groups)
            for groups in self.scope.independence
        )

    def fixed_context(self) -> Context:
        """The ranges and assumptions that have nothing random in them."""
        return Context.of(self.scope.restated([fact for fact in self.scope.facts if not self.is_random(fact)], {}))
