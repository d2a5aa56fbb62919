"""Where outcomes are too many to visit: make every distribution a known one, and work the moments out by algebra.

What is left is an ordinary claim. It follows from the one that was made, so its witness refutes that too.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp

from vsderive.language import Claim, DeclaredFunction, Scope, Term, Variable, lift, lower
from vsderive.language.expectation import RandomName
from vsderive.language.lifting import applied_to
from vsderive.language.lowering import is_matrix
from vsderive.language.probability import givens
from vsderive.language.terms import BINDERS, ONE, TERMS, ZERO, compared, variable
from vsderive.verify.probability.consequences import consequences
from vsderive.verify.probability.names import Subject, Target, name_of, random_names
from vsderive.verify.prover import Context, Goal, prove
from vsderive.verify.prover.core import NoProof
from vsderive.verify.prover.probability.moments import is_random, reducer
from vsderive.verify.refuter.search import has_kinks


@dataclass(frozen=True)
class SpecialCase:
    """`choices` has the distributions that were chosen. `lead` says how the claim follows, if it is another."""

    claim: Claim
    choices: dict[str, str]
    lead: str


def special_cases(subject: Subject) -> Iterator[SpecialCase]:
    """First with as much independence as is allowed, then with as little."""
    seen = set()
    for is_coupled in (False, True):
        with suppress(NoProof):
            case = _Case(subject, is_coupled)
            for claim, lead in consequences(subject.claim, case):
                with suppress(NoProof):
                    reduced = case.reduced(claim)
                    if (key := (reduced.left, reduced.right)) not in seen:
                        seen.add(key)
                        yield SpecialCase(reduced, case.choices, lead)


@cache
def _standard(declaration: str) -> RandomName:
    return Scope({"z": declaration}).random["z"]


def _as_integral(moment: Term, scope: Scope) -> Term:
    """By the definition, for a function of one variable. Unlike the algebra, this can show that no mean exists."""
    subjects = {part for part in moment.walk() if name_of(scope, part)}
    if len(subjects) != 1 or givens(moment) or moment.value == "Cov":
        raise NoProof
    (subject,) = subjects
    law = scope.random[name_of(scope, subject) or ""].law
    if (
        law is None
        or not subject.free <= moment.free
        or is_matrix(subject)
        or random_names(scope, *map(lift, law.parameters))
    ):
        raise NoProof
    place = variable(sp.Dummy("x", **law.variable.assumptions0))
    density = lift(law.density).replaced({variable(law.variable): place})

    def mean(body: Term) -> Term:
        parts = (body * density, place, lift(law.low), lift(law.high))
        return Term("sum" if law.variable.is_integer else "integral", None, parts)

    body = moment.args[0].replaced({subject: place})
    body = body.rewritten(lambda part: Term("cases", None, part.args) if part.kind == "branches" else part)
    return mean(body) if moment.value == "E" else mean(body**2) - mean(body) ** 2


def _to_be_a_covariance(matrix: sp.MatrixExpr, scope: Scope) -> list[Term]:
    """A witness must give a normal vector a semidefinite covariance. NoProof where that cannot be seen."""
    scale, factors = matrix.as_coeff_matrices() if matrix.is_MatMul else (sp.S.One, [matrix])
    while len(factors) > 1 and factors[0] == factors[-1].T:
        factors = factors[1:-1]
    if len(factors) == 1 and isinstance(factors[0], sp.Inverse):
        return [compared(lift(scale), ">=", ZERO), *_to_be_a_covariance(factors[0].arg, scope)]
    is_declared = all(each.is_Identity or Context(scope).kind_of(each).startswith("positive") for each in factors)
    if len(factors) > 1 or not is_declared:
        raise NoProof
    return [compared(lift(scale), ">=", ZERO)]


class _Case:
    def __init__(self, subject: Subject, is_coupled: bool) -> None:
        self.subject, self.scope = subject, subject.scope
        self.random: dict[str, RandomName] = {}
        self.formulas: dict[str, tuple[Term, Term]] = {}  # a name's own term, and what stands for it
        self.parents: dict[str, set[str]] = {}
        self.choices: dict[str, str] = {}
        self.needs: list[Term] = []
        self.rules: list[Term] = []
        self.fixed = [fact for fact in self.scope.facts if not subject.is_random(fact)]
        self._row = ONE
        records = self.scope.random
        for name in sorted(subject.names, key=lambda name: (records[name].law is None, self._depth(name))):
            partner = next((other for other in self.parents if is_coupled and self._may_follow(name, other)), None)
            self._choose(name, records[name], partner)
        for groups in self.scope.independence:
            sources = [self._ancestors(group & self.parents.keys()) for group in groups]
            if any(first & second for first, second in itertools.combinations(sources, 2)):
                raise NoProof

    def _depth(self, name: str) -> int:
        return max((len(target.given) for target in self.subject.targets if target.name == name), default=0)

    def _ancestors(self, names: Set[str]) -> set[str]:
        return set(names).union(*(self._ancestors(self.parents.get(name, set())) for name in names))

    def _may_follow(self, name: str, other: str) -> bool:
        mine, theirs = self.scope.random[name], self.scope.random[other]
        is_apart = any(self.subject.are_kept_apart(name, each) for each in self._ancestors({other}))
        return mine.rows == theirs.rows and not is_apart and not getattr(theirs.head, "is_Matrix", False)

    def _term(self, record: RandomName) -> Term:
        return applied_to(record.head, (self._row,)) if record.rows else variable(record.head)

    def new_variable(self, name: str, record: RandomName) -> Term:
        """A further random name, independent of the others."""
        facts = {"integer" if record.integer else "real": True}
        head = sp.Function(name, **facts) if record.rows else sp.Symbol(name, **facts)
        self.random[name] = replace(record, head=head)
        return self._term(self.random[name])

    def _noise(self, name: str, record: RandomName, law: str) -> Term:
        label = f"z_{name}"
        while label in self.scope.names:
            label += "_"
        self.choices[label] = f"{{{'iid ' * bool(record.rows)}{law}}}"
        self.parents[name].add(label)
        return self.new_variable(label, replace(_standard(law), rows="iid" if record.rows else ""))

    def _choose(self, name: str, record: RandomName, partner: str | None) -> None:
        self.parents[name] = random_names(self.scope, *self.subject.parameters(record))
        targets = [target for target in self.subject.targets if target.name == name]
        if record.law is not None and isinstance(record.head, sp.MatrixSymbol):
            self.needs += _to_be_a_covariance(record.law.parameters[1], self.scope)
        if record.law is not None:
            value = partner and not self.parents[name] and self._coupled(record, self.scope.random[partner])
            if not value:
                self.random[name] = record
                return
            self.parents[name].add(partner or "")
        elif (
            getattr(record.head, "is_Matrix", False)
            or self.parents[name]
            or len({t.given for t in targets}) > 1
            or (
                record.rows in ("independent", "dependent")
                and any(name in random_names(self.scope, f) for f in self.subject.facts)
            )
        ):
            raise NoProof
        elif targets and (record.integer, record.low, record.high) == (True, 0, 1):
            self._two_valued(name, record, targets[0])
            return
        else:
            value = self._with_moments(name, record, targets) if targets else self._any(name, record, partner)
        value = self._substituted(value)
        self.formulas[name] = (self._term(record), value)
        self.choices[name] = str(lower(value)).replace("(1)", "[i]" if record.rows else "(1)")

    def _coupled(self, record: RandomName, other: RandomName) -> Term | None:
        """An increasing function of the other that has the right law."""
        mine, theirs = record.law, other.law
        if mine is None or theirs is None or getattr(record.head, "is_Matrix", False):
            return None
        if mine.family == theirs.family == "Normal":
            (mean, spread), (centre, width) = (map(lift, law.parameters) for law in (mine, theirs))
            return mean + TERMS.sqrt(spread / width) * (self._term(other) - centre)
        return self._term(other) if mine == theirs else None

    def _any(self, name: str, record: RandomName, partner: str | None) -> Term:
        low, high = record.low, record.high
        if low.is_infinite and high.is_infinite and not record.integer:
            noise = self._noise(name, record, "Normal(1, 2)")
            self.parents[name] |= {partner} if partner else set()
            return noise + self._term(self.scope.random[partner]) if partner else noise
        coin = self._noise(name, record, "Bernoulli(1/3)")
        if low.is_infinite or high.is_infinite:
            return (
                lift(high) - 1 - coin
                if low.is_infinite and not high.is_infinite
                else lift(sp.Max(low, 0) if low.is_infinite else low) + 1 + coin
            )
        self.needs.append(compared(lift(low), "<", lift(high)))
        return lift(low) + (coin if record.integer else lift(high - low) * (1 + 2 * coin) / 4)

    def _value_of(self, target: Target) -> Term:
        """The assumed moment, for the row that stands for all."""
        self.parents[target.name] |= random_names(self.scope, target.value)
        rows = [part for part in target.value.parts("declared") if name_of(self.scope, part)]
        if any(row.args != target.subject.args for row in rows):
            raise NoProof
        return target.value.replaced({row: row.with_args(self._row) for row in rows})

    def _with_moments(self, name: str, record: RandomName, targets: list[Target]) -> Term:
        moments = {"E": ONE, "Var": ONE} | {target.kind: self._value_of(target) for target in targets}
        mean, scale = moments["E"], lift(sp.sqrt(lower(moments["Var"])))
        self.needs.append(compared(moments["Var"], ">=", ZERO))
        if record.integer:
            raise NoProof
        if record.low.is_infinite and record.high.is_infinite:
            return mean + scale * self._noise(name, record, "Normal(0, 1)")
        self.needs += [compared(mean - scale, ">", lift(record.low))] * (not record.low.is_infinite)
        self.needs += [compared(mean + scale, "<", lift(record.high))] * (not record.high.is_infinite)
        return mean + scale * (2 * self._noise(name, record, "Bernoulli(1/2)") - 1)

    def _two_valued(self, name: str, record: RandomName, target: Target) -> None:
        """Its assumed mean is its whole law."""
        if target.kind != "E":
            raise NoProof
        chance = self._value_of(target)
        self.parents[name] |= random_names(self.scope, *target.given)
        self.random[name] = record
        self.rules.append(compared(Term("moment", "E", (target.subject, *target.given)), "==", target.value))
        self.needs += [compared(chance, ">=", ZERO), compared(chance, "<=", ONE)]

    def _substituted(self, term: Term) -> Term:
        for name, (own, value) in self.formulas.items():
            if own.kind == "variable":
                term = term.replaced({own: value})
                continue
            rows = [part for part in value.parts("declared") if part.value[0].__name__ in self.random]

            def rule(part: Term, name: str = name, own: Term = own, value: Term = value, rows: list = rows) -> Term:
                if part.kind == "sample" and part.value == name:
                    if len(rows) != 1 or name in {target.name for target in self.subject.targets}:
                        raise NoProof
                    return Term("sample", rows[0].value[0].__name__)
                is_own = part.kind == "declared" and part.value == own.value
                return value.replaced({row: row.with_args(*part.args) for row in rows}) if is_own else part

            term = term.rewritten(rule)
        return term

    def _scope(self, facts: list[Term], is_random: bool) -> Scope:
        families = list[frozenset[str]]()
        for name in self.random:
            family = frozenset(self._ancestors({name}) & self.random.keys())
            families = [
                *(each for each in families if not each & family),
                family.union(*(e for e in families if e & family)),
            ]
        scope = self.scope.restated(facts, self.random if is_random else {}, [tuple(families)] * is_random)
        for name, record in self.random.items():
            if name not in self.scope.names and record.rows:
                scope.functions[name] = DeclaredFunction(record.head, sequence=True)
            elif name not in self.scope.names:
                ends = [compared(variable(record.head), *pair) for pair in ((">=", ZERO), ("<=", ONE))] * record.integer
                scope.variables[name] = Variable(
                    record.head, record.low, record.high, record.low_open, record.high_open, record.integer, tuple(ends)
                )
        return scope

    def _random_scope(self) -> Scope:
        return self._scope([*self.fixed, *map(self._substituted, self.rules)], is_random=True)

    def as_fraction(self, term: Term) -> tuple[Term, Term]:
        """A random quantity as a numerator and a denominator, with the expectations in it worked out."""
        scope, expression = self._random_scope(), lower(self._substituted(term))
        value = reducer(Context.of(scope), prove, expression)(expression)
        if not any(part.exp.is_negative and is_random(part, Context(scope)) for part in value.atoms(sp.Pow)):
            return term, ONE
        numerator, denominator = sp.together(value, deep=False).as_numer_denom()
        return lift(numerator), lift(denominator)

    def reduced(self, claim: Claim) -> Claim:
        fixed, scope = self.fixed, self._random_scope()
        sides = [self._substituted(side) for side in (claim.left, claim.right)]
        facts = [self._substituted(fact) for fact in (*self.subject.facts, *self.needs)]
        reduce = reducer(
            Context.of(scope), prove, *map(lower, (*(part for t in (*sides, *facts) for part in t.parts("moment")),))
        )

        def worked_out(term: Term) -> Term:
            if not term.has("moment"):
                return term
            if term.kind == "moment" or (term.kind in BINDERS and not term.has("remainder")):
                with suppress(NoProof):
                    if not (found := lift(reduce(lower(term)))).has("moment"):
                        return found
            term = term.with_args(*map(worked_out, term.args))
            return _as_integral(term, scope) if term.kind == "moment" else term

        left, right = map(worked_out, sides)
        self._check_outcomes(scope, Term("and", None, (left, right)), claim.relation)
        without_rules = self._scope(fixed, is_random=True)  # a rule would prove what it needs itself
        kept = [each for fact in facts for each in self._still_needed(worked_out(fact), without_rules)]
        return replace(claim, left=left, right=right, scope=self._scope([*fixed, *kept], is_random=False))

    def _check_outcomes(self, scope: Scope, sides: Term, relation: str) -> None:
        """A failure at one outcome counts only if it has positive probability, as it has if all near it fail too."""
        for name in random_names(scope, sides):
            record = self.random[name]
            is_whole_line = record.high is sp.oo and record.low in (-sp.oo, 0)
            is_coin = name not in self.scope.names and record.integer and not record.rows
            is_continuous = record.law is not None and not record.integer and (is_whole_line or not record.rows)
            is_open = relation in ("==", "<=", ">=") and not has_kinks(sides) and not sides.has("remainder")
            if not (is_coin and not sides.has("remainder")) and not (is_continuous and is_open):
                raise NoProof

    def _still_needed(self, fact: Term, scope: Scope) -> list[Term]:
        """What an assumption asks of the fixed names. One on g(X) becomes one on g everywhere."""
        names = random_names(scope, fact)
        if fact.kind == "compare" and fact.value != "!=" and (names or fact.value == "==" or not fact.free):
            left, right = map(lower, fact.args)
            is_same = not left.is_Matrix and fact.value == "==" and sp.expand(left - right) == 0
            if is_same or (names and prove(Goal(left, fact.value, right, Context.of(scope)))):
                return []
        if not names:
            return [fact]
        places = {part.args[0] for part in fact.parts("declared") if not name_of(scope, part)}
        if len(places) != 1 or not name_of(scope, *places) or fact.value == "==":
            raise NoProof
        anywhere = fact.replaced({places.pop(): variable(sp.Symbol("anywhere", real=True))})
        if random_names(scope, anywhere):
            raise NoProof
        return [anywhere]
