"""Where outcomes are too many to visit: give every name a known law, and work the moments out by algebra.

What is left is an ordinary claim. It follows from the one that was made, so its witness refutes that too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp

from vsderive.functions.balls import SIGNS
from vsderive.language import Claim, DeclaredFunction, Scope, Term, Variable, lift, lower
from vsderive.language.expectation import RandomName, expectation
from vsderive.language.lowering import is_matrix
from vsderive.language.probability import chance_of, givens
from vsderive.language.terms import BINDERS, ONE, ZERO, compared, conjuncts, variable
from vsderive.verify.probability.choices import Choice
from vsderive.verify.probability.consequences import consequences
from vsderive.verify.probability.names import Subject, indices_in, name_of, random_names
from vsderive.verify.prover import Context, Goal, closed_form, prove
from vsderive.verify.prover.core import NoProof, outer_operators
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.orders.central_limit import normal_limit
from vsderive.verify.prover.probability.laws import carried_density
from vsderive.verify.prover.probability.moments import is_random, reducer
from vsderive.verify.prover.probability.pivots import by_normal_sample
from vsderive.verify.prover.probability.statistics import named_law
from vsderive.verify.refuter.search import has_kinks
from vsderive.verify.sampling.specimens import ARGUMENTS, Specimen

_BUMP = Specimen(sp.exp(-(ARGUMENTS[0] ** 2)) / 2)  # it can serve as a variance, or as a probability


@dataclass(frozen=True)
class SpecialCase:
    """`choices` has what was chosen, by name. `lead` says how the claim follows, if it is another."""

    claim: Claim
    choices: dict[str, str]
    lead: str


def special_cases(subject: Subject) -> Iterator[SpecialCase]:
    """First with as much independence as is allowed, then with as little."""
    seen = set()
    for is_coupled in (False, True):
        with suppress(NoProof):
            reduction = _Reduction(Choice(subject, is_coupled))
            for claim, lead in consequences(replace(subject.claim, doubt=""), reduction):
                with suppress(NoProof):
                    reduced, choices = reduction.reduced(claim, is_implied=bool(lead))
                    if (key := (reduced.left, reduced.right)) not in seen:
                        seen.add(key)
                        yield SpecialCase(reduced, choices, lead)


def with_known_laws(subject: Subject) -> Iterator[Scope]:
    """What is left of the assumptions once each name has a law. A point that meets that shows that they can be met."""
    claim, scope = subject.claim, subject.scope
    # The moments of a name with no law are granted, but an assumption may tie it to a law that has none.
    laws = [[scope.random[name].law for name in random_names(scope, fact)] for fact in subject.facts]
    is_tied = any(None in each and any(law and law.family for law in each) for each in laws)
    moments = [*claim.left.parts("moment"), *claim.right.parts("moment")] if is_tied else []
    for is_coupled in (False, True):
        with suppress(NoProof):
            reduction = _Reduction(Choice(subject, is_coupled))
            reduction.choice.needs += [compared(moment, "==", moment) for moment in moments]
            yield reduction.reduced(replace(claim, left=ZERO, relation="==", right=ZERO), is_implied=True)[0].scope


class _Reduction:
    def __init__(self, choice: Choice) -> None:
        self.choice, self.subject, self.scope = choice, choice.subject, choice.scope
        self.fixed = [fact for fact in self.scope.facts if not self.subject.is_random(fact)]
        self.rules = list(map(choice.substituted, choice.rules))

    def new_variable(self, name: str, record: RandomName) -> Term:
        return self.choice.new_variable(name, record)

    def _random_scope(self, facts: list[Term]) -> Scope:
        return self._with_noise(self.scope.restated(facts, self.choice.random, [self.choice.independence]))

    def _with_noise(self, scope: Scope) -> Scope:
        scope.variables |= {chance.name: Variable(chance, sp.S.Zero, sp.S.One) for chance in self.choice.chances}
        for name, record in self.choice.random.items():
            if name not in scope.names and record.rows:
                scope.functions[name] = DeclaredFunction(record.head, sequence=True)
            elif name not in scope.names or record != self.scope.random[name]:
                ends = (record.low, record.high, record.low_open, record.high_open)
                scope.variables[name] = Variable(record.head, *ends, record.integer)
        return scope

    def linearised(self, quantity: Term, remainder: Term) -> Term:
        """Its tangent at the means of its random sums, if the prover shows that the rest is within the remainder."""
        context = Context.of(self._random_scope([*self.fixed, *self.rules]))
        expression = lower(self.choice.substituted(quantity))
        reduce = reducer(context, prove, expression)
        value = reduce(expression)
        slots = {part: sp.Dummy(real=True) for part in outer_operators(value) if is_random(part, context)}
        function = value.xreplace(slots)
        if not any(function.diff(slot).has(*slots.values()) for slot in slots.values()):
            return quantity
        means = {slot: reduce(expectation(part)) for part, slot in slots.items()}
        slopes = (function.diff(slot).xreplace(means) * (part - means[slot]) for part, slot in slots.items())
        tangent = function.xreplace(means) + sp.Add(*slopes)
        if tangent.has(sp.nan, sp.zoo) or not prove(Goal(value, "==", tangent + lower(remainder), context)):
            return quantity
        return lift(tangent)

    def _goal(self, quantity: Term, law: sp.Expr) -> Goal:
        context = Context.of(self._random_scope([*self.fixed, *self.rules]))
        return Goal(lower(self.choice.substituted(quantity)), "~", law, context)

    def density_floor(self, quantity: Term, law: Term, place: Term) -> Term | None:
        with suppress(NoProof):
            new, carried, context = carried_density(self._goal(quantity, lower(law)), prove)
            return lift(closed_form(carried, context).xreplace({new: lower(place)}))
        return None

    def normal_limit(self, quantity: Term) -> tuple[Term, ...] | None:
        goal = self._goal(quantity, sp.S.Zero)
        with suppress(NoProof):
            return tuple(map(lift, normal_limit(goal.lhs, goal.context, prove) or ())) or None
        return None

    def degrees_of_freedom(self, quantity: Term, law: Term) -> Term | None:
        """One less than the rows of its sums, if it is shown to have Student's law with that many."""
        counts = {lower(total.args[3] - total.args[2]) for total in quantity.parts("sum") if law.value == "StudentT"}
        goals = ((count, self._goal(quantity, named_law("StudentT(k)", k=count))) for count in counts)
        return next((lift(count) for count, goal in goals if attempt(by_normal_sample, goal, prove)), None)

    def reduced(self, claim: Claim, is_implied: bool) -> tuple[Claim, dict[str, str]]:
        """A claim that is only implied holds if its moments exist, so it must not fail because they do not."""
        scope, texts = self._random_scope([*self.fixed, *self.rules]), dict(self.choice.texts)
        stated = (_for_any_row(self.subject, fact) for fact in self.subject.facts)
        needs = (*stated, *self.choice.needs, *_conditions_can_occur(self.subject.claim))
        terms = list(map(self.choice.substituted, (claim.left, claim.right, *needs)))
        reduce = reducer(Context.of(scope), prove, *(lower(part) for term in terms for part in term.parts("moment")))
        # A chosen law may lack a moment that the claim takes for granted.
        left, right, *facts = (
            _worked_out(term, reduce, scope, is_implied or not random_names(scope, term) <= self.scope.names)
            for term in terms
        )
        facts = [*self.fixed, *(fact for fact in facts if not self._is_met(fact))]
        # What a function must be like at every outcome is met by choosing the function.
        ranges = (each for declared in self.scope.variables.values() for each in declared.conditions)
        supports = (lift(end) for declared in self.scope.functions.values() for end in declared.density_on or ())
        kept = [*self.fixed, *self.scope.tendings, *ranges, *supports]
        for function in dict.fromkeys(each for fact in facts for each in _applied_to_chance(fact, scope)):
            if any(_with_bump(term, function) is not term for term in kept):
                raise NoProof  # the refuter would choose it a second time for these
            left, right, *facts = (_with_bump(term, function) for term in (left, right, *facts))
            texts[f"{function.__name__}(t)"] = str(_BUMP.formula([sp.Symbol("t")]))
        if any(lower(fact) == sp.false or (_is_general(scope, fact) and not self._is_met(fact)) for fact in facts):
            raise NoProof
        left, right = self._at_one_outcome(Term("and", None, (left, right)), claim.relation, scope, texts, facts).args
        plain = self.scope.restated([fact for fact in facts if not _is_general(scope, fact)], {})
        return replace(claim, left=left, right=right, scope=self._with_noise(plain)), texts

    def _is_met(self, fact: Term) -> bool:
        """Without the rules, since a rule would prove what it needs itself."""
        if fact.kind != "compare" or fact.value == "!=":
            return False
        scope, (left, right) = self._random_scope(self.fixed), map(lower, fact.args)
        if fact.value == "==" and not left.is_Matrix and sp.expand(left - right) == 0:
            return True
        return bool(_is_general(scope, fact) and prove(Goal(left, fact.value, right, Context.of(scope))))

    def _at_one_outcome(
        self, sides: Term, relation: str, scope: Scope, texts: dict[str, str], facts: list[Term]
    ) -> Term:
        """A failure needs positive probability: where a count is 1, or all around an outcome with a density."""
        is_open = relation in ("==", "<=", ">=") and not may_jump(sides)
        for name in sorted(random_names(scope, sides)):
            record = scope.random[name]
            may_be_one = record.is_two_valued and (record.law is None or name not in self.scope.names)
            if (
                (law := record.law)
                and record.integer
                and not may_be_one
                and not random_names(scope, *map(lift, law.parameters))
            ):
                mass = lift(law.density).replaced({variable(law.variable): ONE})
                facts += [compared(mass, ">", ZERO), compared(lift(law.low), "<=", ONE)]
                facts += [] if law.high.is_infinite else [compared(lift(law.high), ">=", ONE)]
                may_be_one = True
            elif law and record.is_matrix:
                facts.append(compared(lift(sp.Determinant(law.parameters[1])), ">", ZERO))
            fits_a_sequence = record.high is sp.oo and record.low in (-sp.oo, 0)
            has_density = record.law is not None and not record.integer and (fits_a_sequence or not record.rows)
            is_plain = relation in SIGNS and not sides.has("remainder", "limit")
            has_fixed_range = not random_names(scope, lift(record.low), lift(record.high))
            if not (is_plain and has_fixed_range and (may_be_one or (has_density and is_open))):
                raise NoProof
            if may_be_one:
                sides = sides.rewritten(partial(_at_one, scope, name))
                texts[f"the outcome of {name}"] = "1"
        return sides


def _for_any_row(subject: Subject, fact: Term) -> Term:
    """With a new index, to which no witness gives a value."""
    new = {variable(k): variable(sp.Dummy(k.name, **k.assumptions0)) for k in indices_in(subject.scope, fact)}
    if subject.is_of_two_rows(fact):
        first, second = new
        new[second] = new[first] + variable(sp.Dummy("lag", integer=True, nonzero=True))
    return fact.replaced(new)


def _is_general(scope: Scope, fact: Term) -> bool:
    """Whether it speaks of every outcome or of every row, so that only a proof shows that it is met."""
    return bool(random_names(scope, fact)) or any(isinstance(symbol, sp.Dummy) for symbol in fact.free)


def _conditions_can_occur(claim: Claim) -> Iterator[Term]:
    """E(Y, given=X == x) has no value at an x that X cannot take, although its formula may have one."""
    scope, sides = claim.scope, Term("and", None, (claim.left, claim.right, *claim.scope.facts))
    for moment in sides.parts("moment"):
        given = [each for part in givens(moment) if not isinstance(lower(part), sp.Expr) for each in conjuncts(part)]
        events, places = [], {}
        for condition in (each for each in given if each.free <= sides.free):
            pair = condition.args if condition.value == "==" else (ZERO, ZERO)
            subject, place = pair if name_of(scope, pair[0]) else pair[::-1]
            law = scope.random[name].law if (name := name_of(scope, subject)) else None
            if law is None or law.variable.is_integer or random_names(scope, place):
                events.append(condition)
            else:
                ends, places[subject] = ((">", law.low), ("<", law.high)), place
                events += [compared(place, sign, lift(end)) for sign, end in ends if not end.is_infinite]
        if events:
            yield compared(chance_of(*events).replaced(places), ">", ZERO)


def may_jump(sides: Term) -> bool:
    if sides.has("cases", "derivative"):
        return has_kinks(sides)
    return has_kinks(sides.rewritten(lambda part: part.args[0] if part.value == "Abs" else part))


def _at_one(scope: Scope, name: str, part: Term) -> Term:
    return ONE if name_of(scope, part) == name else part


def _worked_out(term: Term, reduce: Callable[[sp.Expr], sp.Expr], scope: Scope, must_exist: bool) -> Term:
    if not term.has("moment"):
        return term
    if term.kind == "moment" or (term.kind in BINDERS and not term.has("remainder")):
        with suppress(NoProof):
            if not (found := lift(reduce(lower(term)))).has("moment"):
                return found
    term = term.with_args(*(_worked_out(part, reduce, scope, must_exist) for part in term.args))
    if must_exist and term.kind == "moment" and not _is_a_chance(term):
        raise NoProof
    return _as_integral(term, scope) if term.kind == "moment" else term


def _is_a_chance(moment: Term) -> bool:
    return moment.args[0].kind == "branches" and not any(
        value.free or value.has("declared") for value in moment.args[0].args[::2]
    )


def _as_integral(moment: Term, scope: Scope) -> Term:
    """By the definition, for a function of one variable. Unlike the algebra, this can show that no mean exists."""
    subjects = [part for part in moment.walk() if name_of(scope, part)]
    if len(subjects) != 1 or givens(moment) or moment.value == "Cov" or is_matrix(subjects[0]):
        raise NoProof
    law = scope.random[name_of(scope, subjects[0]) or ""].law
    if law is None or not subjects[0].free <= moment.free or random_names(scope, *map(lift, law.parameters)):
        raise NoProof
    place = variable(sp.Dummy("x", **law.variable.assumptions0))
    density = lift(law.density).replaced({variable(law.variable): place})

    def mean(body: Term) -> Term:
        parts = (body * density, place, lift(law.low), lift(law.high))
        return Term("sum" if law.variable.is_integer else "integral", None, parts)

    body = moment.args[0].replaced({subjects[0]: place})
    body = body.rewritten(lambda part: Term("cases", None, part.args) if part.kind == "branches" else part)
    return mean(body) if moment.value == "E" else mean(body**2) - mean(body) ** 2


def _applied_to_chance(fact: Term, scope: Scope) -> Iterator[type]:
    """The plain functions of one variable that the fact takes at a random place."""
    for call in fact.parts("declared"):
        declared = scope.functions[call.value[0].__name__]
        is_plain = not (declared.sequence or declared.density_on or declared.kernel_order)
        if is_plain and len(call.args) == 1 and random_names(scope, call):
            yield declared.function


def _with_bump(term: Term, function: type) -> Term:
    def rule(part: Term) -> Term:
        is_call = part.kind == "declared" and part.value[0] == function
        return _BUMP.written_out(part.value[1], part.args) if is_call else part

    return term.rewritten(rule)
