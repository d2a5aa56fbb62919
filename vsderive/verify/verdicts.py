"""The verdict on one claim. Nothing else turns evidence into a verdict.

proved   a proof; each integral, series and limit in the terms shown to exist; the terms shown to be real throughout,
         and defined at some allowed point; and no objection from the guard
refuted  a point that meets every assumption, at which the terms differ by enclosures or by proved values
suspect  a failure that falls short of that

It refutes first, since that is cheap; then it proves; then it tries harder at both.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import starmap
from typing import TypeVar

import sympy as sp

from vsderive.evaluation.program import DIVERGES
from vsderive.language import Claim, Term
from vsderive.language.doubtful import hides_a_sign
from vsderive.verify import doubts
from vsderive.verify.clock import Clock
from vsderive.verify.definedness import Definedness, Unmet, misread_part
from vsderive.verify.probability.advice import missing_independence
from vsderive.verify.probability.consequences import is_in_probability
from vsderive.verify.probability.meaning import (
    givens_passed_over,
    has_a_model,
    ill_formed,
    not_understood,
)
from vsderive.verify.probability.names import Subject, has_chance
from vsderive.verify.probability.special_cases import SpecialCase, special_cases
from vsderive.verify.proportions import are_nonzero, as_equations, is_joint, likeliest
from vsderive.verify.prover import Context, Goal, Proof, attempts
from vsderive.verify.refuter import Refuter, witness
from vsderive.verify.refuter.comparison import Outcome, State
from vsderive.verify.refuter.confirmation import nowhere_defined
from vsderive.verify.refuter.slips import likely_slip
from vsderive.verify.result import Result, Verdict

T = TypeVar("T")
Attempt = Callable[[], Proof | None]
Report = Callable[[Result], None]

# The exceptions that only cost a step its result, such as a fault in sympy. The tests tolerate none.
TOLERATED: tuple[type[Exception], ...] = (Exception,)
_BRIEFLY = 0.3  # seconds


def decide_claim(claim: Claim, clock: Clock, report: Report = lambda result: None, brief: bool = False) -> Result:
    """`report` gets the best verdict so far, which stands if the process has to be killed.

    A brief trial makes one pass at refuting and one at proving, and does not polish its answer.
    """
    if claim.others:
        return _in_each_reading(claim, clock, report, brief)
    if claim.relation == "propto" and (equations := as_equations(claim)):
        return _proportion(claim, equations, clock, brief)
    return (_ChanceTrial if has_chance(claim) else _Trial)(claim, clock, report, brief).run()


def _in_each_reading(claim: Claim, clock: Clock, report: Report, brief: bool) -> Result:
    """The verdict on the usual reading, but refuted only if the others are too."""

    def doubted(result: Result, other: Claim = claim.others[0], verdict: str = "not refuted") -> Result:
        return result.doubted(f"But it may mean {other.reading}, which is {verdict}. {other.advice}")

    result = decide_claim(replace(claim, others=()), clock, lambda early: report(doubted(early)), brief)
    for other in claim.others if result.verdict == "refuted" else ():
        if (verdict := decide_claim(other, clock.share(clock.left), brief=brief).verdict) != "refuted":
            return doubted(result, other, verdict)
    return result


def _proportion(claim: Claim, equations: dict[str, Claim], clock: Clock, brief: bool) -> Result:
    """Proved if it holds in one of the likeliest variables, and refuted only if it fails in all that may be meant."""
    results: list[Result] = []
    likely = [symbol.name for symbol in likeliest(claim)]
    blank = Result("undecided", "", reading=claim.reading, latex=claim.latex, offset=claim.offset)
    for name, equation in equations.items():
        waiting = min(len(equations) - len(results), max(len(likely) - len(results), 1) + 1)
        result = decide_claim(equation, clock.share(clock.left / waiting), brief=brief or name not in likely)
        reading = f"The sides are compared as functions of {name}, by multiplying across at {name} and {name}'."
        assumes = (*result.assumes, f"The constant of proportion may depend on anything but {name}.")
        if result.verdict == "proved" and not are_nonzero(claim, name):
            result = replace(blank, reason="That holds, but a side may be 0 throughout.")
        if result.verdict in ("proved", "supported") and name not in likely:
            return _in_another_variable(name, results[0] if likely else blank)
        if result.verdict == "proved":
            others = [each for each in equations.values() if each is not equation]
            verdicts = (decide_claim(each, clock.share(clock.left), brief=True).verdict for each in others)
            if others and is_joint(claim, name) and any(verdict != "proved" for verdict in verdicts):
                return _in_another_variable(name, blank)
            return replace(result, reason=f"{reading} {result.reason}", assumes=assumes)
        results.append(replace(result, reason=f"{reading} {result.reason}"))
    result = next((result for result in results if result.verdict != "refuted"), results[0])
    return result.doubted(doubts.about_proportion(claim))


def _in_another_variable(name: str, first: Result) -> Result:
    doubt = f"It holds as a function of {name}, but another variable may be meant."
    doubt += " To settle it, claim an equation with its constant."
    if first.verdict == "refuted":
        return first.doubted(doubt)
    return replace(first, reason=f"{first.reason} {doubt}".lstrip())


class _Trial:
    def __init__(self, claim: Claim, clock: Clock, report: Report, brief: bool) -> None:
        self.claim, self.clock, self.report, self.brief = claim, clock, report, brief
        self.context = Context.of(claim.scope)
        self.blank = Result("undecided", "", reading=claim.reading, latex=claim.latex, offset=claim.offset)
        self.refuter = Refuter(claim, self.context)
        self.definedness = Definedness(self.refuter.comparison)
        self.granted: list[str] = []
        self.caveat, self._has_tried_simpler = "", False

    def run(self) -> Result:
        self.report(self._result("undecided", "The time ran out."))
        limit = self.clock.limit
        if tied := next((part for part, is_tied in self.refuter.comparison.conflicts if is_tied), None):
            reason = f"The limit in {tied.args[1]} holds fixed a variable that the assumptions move with it."
            return self._result("undecided", f'{reason} Give that under define, or state the limit with "->".')
        if held := self._moving_density():
            return self._result("undecided", f"The support of {held} moves with the limit, so {held} is not fixed.")
        jumps = self.definedness.jumps_under_integrals()
        if jumps and not self._try(lambda: all(starmap(self.definedness.is_no_jump, jumps)), 0.3 * limit):
            reason = "A derivative under an integral may meet a jump, which many count as a point mass."
            return self._result("undecided", f"{reason} Cut the integral there, and write any mass as a term.")
        if found := self._first_look():
            return self._refuted(found)
        self.report(self._unproved(ran_out=True))
        waiting = list(self._attempts())
        proof = None
        if self.claim.relation in ("<", "<=", ">", ">=") and self.refuter.counts[State.HOLDS]:
            # The prover can search long for what is false, and the worst point of an inequality is soon found.
            proof = self._prove(waiting, each=_BRIEFLY, until=self.clock.spent + _BRIEFLY)
            if proof is None and (found := self._try(self.refuter.quick, 0.2 * limit)):
                return self._refuted(found)
        is_only_hope = len(waiting) == 1 and not self._was_evaluated  # to break off would only waste its work
        proof = proof or self._prove(waiting, each=(0.4 if is_only_hope else 0.15) * limit, until=0.4 * limit)
        if found := self._look_further(is_proved=proof is not None) or self._settle_doubts():
            return self._refuted(found)
        if proof is None and not self.brief:
            self.report(self._unproved(ran_out=True))
            proof = self._prove(waiting, each=limit, until=0.95 * limit)
        if not self._was_evaluated and self._try(self.context.is_empty, 0.1 * limit):
            return self._result("undecided", "The assumptions contradict one another, so the claim says nothing.")
        if proof is not None and not self.refuter.doubts and (result := self._proved(proof)):
            self.report(result)
            return self._with_places_left_out(result)
        if not self._was_evaluated and (found := self._try(self._nowhere_defined, 0.2 * limit)):
            return self._witnessed(found)
        result = self._unproved(ran_out=bool(waiting))
        return self._with_places_left_out(result) if result.verdict == "supported" else result

    def _moving_density(self) -> str | None:
        comparison = self.refuter.comparison
        if not comparison.asymptotics:
            return None
        paths, calls = comparison.asymptotics.paths, Term("and", None, tuple(comparison.sides.parts("declared")))
        held = self.claim.scope.shaped_by({*paths.movers, *paths.followers}, calls)
        return held if held in self.claim.scope.functions else None

    def _try(self, work: Callable[[], T], seconds: float) -> T | None:
        """None if the work overruns."""
        try:
            return self.clock.run(work, seconds)
        except TimeoutError:
            return None
        except TOLERATED:
            return None

    def _result(self, verdict: Verdict, reason: str, method: str = "") -> Result:
        return replace(self.blank, verdict=verdict, reason=reason, method=method)

    @property
    def _was_evaluated(self) -> bool:
        return self.refuter.counts[State.HOLDS] + self.refuter.counts[State.TIED] > 0

    def _first_look(self) -> Outcome | None:
        return self._try(self.refuter.guard, 0.3 * self.clock.limit) or self._settle_doubts()

    def _settle_doubts(self) -> Outcome | None:
        """A failure that could not be confirmed may be, at a simpler point."""
        refuter = self.refuter

        def simpler() -> Outcome | None:
            simple = witness.shrink(refuter, refuter.doubts[0])
            return None if simple is refuter.doubts[0] else refuter.witness(simple)

        if self._has_tried_simpler or not refuter.doubts:
            return None
        self._has_tried_simpler = True
        return self._try(simpler, 0.15 * self.clock.limit)

    def _look_further(self, is_proved: bool) -> Outcome | None:
        refuter, limit = self.refuter, self.clock.limit
        is_guarded = is_proved and refuter.counts[State.HOLDS] and not refuter.counts[State.TIED]
        if (is_guarded and not refuter.doubts) or (self.brief and not is_proved):
            return None
        is_beyond_numbers = refuter.doubts or refuter.counts[State.UNKNOWN] > refuter.counts[State.HOLDS]
        searches = [(refuter.thorough, 0.08 if is_proved else 0.3 if refuter.counts[State.HOLDS] else 0.12)]
        if refuter.comparison.is_heavy or refuter.comparison.asymptotics or refuter.doubts:
            searches.insert(0 if is_beyond_numbers else 1, (refuter.by_proofs, 0.08 if is_proved else 0.25))
        if refuter.counts[State.HOLDS] and not is_proved:
            searches.insert(0, (refuter.quick, 0.2))
        return next(filter(None, (self._try(search, share * limit) for search, share in searches)), None)

    def _nowhere_defined(self) -> Outcome | None:
        found = nowhere_defined(self.refuter.comparison)
        return found and self.refuter.witness(found)

    def _attempts(self) -> Iterator[Attempt]:
        claim = self.claim
        radicands = (each.expression for each in claim.requires if each.need == "nonnegative")
        if hides_a_sign(sp.Tuple(claim.lhs, claim.rhs), radicands):
            return
        context = self.context if claim.relation == "==" else self.definedness.regular_points()
        yield from attempts(Goal(claim.lhs, claim.relation, claim.rhs, context))

    def _prove(self, waiting: list[Attempt], each: float, until: float) -> Proof | None:
        """Try the attempts in turn. Those that had too little time stay in `waiting`."""
        for attempt in list(waiting):
            left = until - self.clock.spent
            try:
                proof = self.clock.run(attempt, min(each, left if attempt is waiting[-1] else 0.7 * left))
            except TimeoutError:
                continue
            except TOLERATED:
                proof = None
            waiting.remove(attempt)
            if proof is not None:
                waiting.clear()
                return proof
        return None

    def _proved(self, proof: Proof) -> Result | None:
        """None, with a caveat, if the proof is not shown to be one of the claim as it was written."""
        self.caveat = " It is proved wherever it is defined, but the time did not suffice to show where that is."
        if (steps := self._try(self._side_conditions, 0.5 * self.clock.limit)) is None:
            return None
        known = {step.statement for step in proof.walk()}
        proof = replace(proof, steps=(*proof.steps, *(step for step in steps if step.statement not in known)))
        assumes = [sentence for each in (proof, *steps) for step in each.walk() for sentence in step.assumes]
        reason = f"Proved by {proof.method}. {proof.detail}".rstrip(". ") + "."
        if held := self.refuter.counts[State.HOLDS]:
            reason += f" Checked numerically{'' if len(self.refuter.outcomes) == 1 else f' at {_points(held)}'}."
        else:
            reason += f" It has no numerical check, as {self.refuter.obstacle}."
            assumes.append("sympy's algebra is right, since no value could be computed to check the proof.")
        assumes = list(dict.fromkeys([*self._taken_for_granted(), *self.granted, *assumes]))
        return replace(self._result("proved", reason, proof.method), proof=proof, assumes=tuple(assumes))

    def _side_conditions(self) -> list[Proof] | None:
        try:
            self.definedness.require_real()
            if not self._was_evaluated:
                notes = Counter(outcome.note for outcome in self.refuter.outcomes.values())
                if notes[DIVERGES] > self.refuter.counts[State.UNKNOWN]:
                    raise Unmet("its integrals and series converged for none of the functions tried")
                self.granted = self.definedness.allowed_point()
                self.definedness.require_a_point()
                if part := misread_part(self.claim):
                    raise Unmet(f"sympy changes the value of {part}")
            return self.definedness.existence()
        except Unmet as unmet:
            self.caveat = f" It is proved wherever it is defined, but {unmet}."
            return None

    def _taken_for_granted(self) -> Iterator[str]:
        comparison = self.definedness.comparison
        declared = self.claim.scope.functions
        names = dict.fromkeys(call.value[0].__name__ for call in comparison.sides.parts("declared"))
        if smooth := [name for name in names if name in declared and not declared[name].sequence]:
            yield f"{', '.join(smooth)} {'are' if smooth[1:] else 'is'} smooth."
        yield from (f"{name} is held fixed in the limit." for name in doubts.held_fixed(self.claim, comparison))

    def _doubt(self, found: Outcome) -> str:
        return (
            self.claim.doubt
            or doubts.about_bandwidth(self.claim, self.definedness.comparison)
            or doubts.about_pole(self.claim, self.context, found)
        )

    def _with_places_left_out(self, result: Result) -> Result:
        if not self.claim.requires:
            return result
        needs = None if self.brief else self._try(lambda: list(self.definedness.left_out()), 0.1 * self.clock.limit)
        if needs is None:
            return replace(result, reason=f"{result.reason} Any singular points are left out.")
        places = list(dict.fromkeys(_short(need.source) for need in needs))
        shown = f"{', '.join(places[:3])}{' and others' * (len(places) > 3)}"
        reason = result.reason + f" Singular points are left out: those of {shown}." * bool(places)
        sentences = {"ordered": "The limits of {} are not reversed.", "invertible": "{} is invertible."}
        assumes = (sentences.get(need.need, "{} is not singular.").format(_short(need.source)) for need in needs)
        return replace(result, reason=reason, assumes=(*result.assumes, *dict.fromkeys(assumes)))

    def _unproved(self, ran_out: bool = False) -> Result:
        refuter = self.refuter
        if refuter.doubts:
            seen = self._witnessed(doubt := refuter.doubts[0])
            reason = f"{seen.reason} {doubt.doubt or 'The time did not suffice to confirm that.'}"
            return replace(seen, verdict="suspect", reason=reason, method="numerical evidence")
        no_proof = f"No proof was found{' in the time allowed' * ran_out}"
        singular = [outcome for outcome in refuter.outcomes.values() if outcome.state is State.SINGULAR]
        if len(singular) > 3 and not (self._was_evaluated or refuter.counts[State.UNKNOWN]):
            return self._result("suspect", f"It has no value at any of {len(singular)} points: {singular[0].note}.")
        if not refuter.is_supported:
            is_tried = refuter.outcomes or self.clock.left
            cause = f"it could not be evaluated: {refuter.obstacle}" if is_tried else "the time ran out"
            return self._result("undecided", f"{no_proof}, and {cause}.{self.caveat}")
        held = [outcome.digits for outcome in refuter.outcomes.values() if outcome.state is State.HOLDS]
        digits = f", to as many as {max(d for d in held if d < 1e9):.0f} digits" if min(held) < 1e9 else ""
        where = "" if refuter.space.is_single_point else f" at {_points(len(held))}"
        reason = f"{no_proof}, but it held numerically{where}{digits}.{self.caveat}"
        return self._result("supported", reason, "numerical evaluation")

    def _refuted(self, found: Outcome) -> Result:
        refuter, result = self.refuter, self._witnessed(found)
        if self.brief:
            return result
        self.report(result)

        def simplest() -> Outcome | None:
            simple = witness.shrink(refuter, found)
            return found if simple is found else refuter.witness(simple)

        simple = self._try(simplest, 0.4 * self.clock.left) or found
        result = result if simple is found else self._witnessed(simple)
        slip = None if self.claim.is_a_gap else self._try(lambda: likely_slip(refuter, simple), 0.5 * self.clock.left)
        return replace(result, reason=f"{result.reason} {slip}") if slip else result

    def _witnessed(self, found: Outcome) -> Result:
        lhs, rhs = witness.sides(self.refuter, found)
        result = replace(self._result("refuted", "", "counterexample"), witness=witness.describe(self.refuter, found))
        gap = f"the sides differ by {lhs}, and the digits shown allow {rhs}" if self.claim.is_a_gap else ""
        finding = found.note or gap or f"the left side is {lhs} and the right side is {rhs}"
        finding = f"{witness.limit_in_words(self.refuter, found)}, {finding}" if found.path else finding
        # A finding that opens with a formula keeps its case.
        alone = finding[0].upper() + finding[1:] if finding.startswith(("the ", "as ")) else finding
        reason = f"At {result.witness_text}, {finding}." if result.witness else f"{alone}."
        return replace(result, reason=reason, lhs_value=lhs, rhs_value=rhs).doubted(self._doubt(found))


class _ChanceTrial(_Trial):
    """Where no distribution on a few points settles a claim, the refuter turns to its special cases."""

    def __init__(self, claim: Claim, clock: Clock, report: Report, brief: bool) -> None:
        super().__init__(claim, clock, report, brief)
        self.subject, self.exact = Subject(claim), self.refuter
        self.waiting, self.cases = special_cases(self.subject), dict[Refuter, SpecialCase]()

    def run(self) -> Result:
        reason = next(not_understood(self.subject), None)
        return self._result("undecided", reason) if reason else super().run()

    def _side_conditions(self) -> list[Proof] | None:
        if unmet := next(self._unmet(), None):
            self.caveat = f" It is proved wherever it is defined, but {unmet}."
            return None
        return super()._side_conditions()

    def _unmet(self) -> Iterator[str]:
        yield from ill_formed(self.subject)
        if self.exact.counts[State.SINGULAR] and not self._was_evaluated:
            yield "it was singular under each distribution that was tried"
        if not (self._was_evaluated and self.refuter is self.exact) and not has_a_model(self.subject):
            yield "no distribution was found that meets the assumptions and lets what is given happen"

    def _taken_for_granted(self) -> Iterator[str]:
        yield from super()._taken_for_granted()
        yield from givens_passed_over(self.subject)

    def _doubt(self, found: Outcome) -> str:
        return super()._doubt(found) or doubts.about_chance(self.subject, found)

    def _next_case(self) -> bool:
        if case := self._try(lambda: next(self.waiting, None), 0.3 * self.clock.limit):
            self.refuter = Refuter(case.claim, Context.of(case.claim.scope), is_special_case=True)
            self.cases[self.refuter] = case
        return case is not None

    def _first_look(self) -> Outcome | None:
        found = super()._first_look()
        if not found and self._was_evaluated and self.claim.relation != "==":
            # Few distributions come near a bound, and to try more costs less than a proof that fails.
            found = self._try(self.refuter.more_draws, 0.1 * self.clock.limit)
        # The moments of a ratio are slow to find, so they wait until a proof has been tried.
        is_slow = is_in_probability(self.claim) and any(
            need.need != "finite" and self.subject.is_random(need.source) for need in self.claim.requires
        )
        if found or self._was_evaluated or self.refuter.doubts or is_slow or not self._next_case():
            return found
        return super()._first_look()

    def _look_further(self, is_proved: bool) -> Outcome | None:
        found, tried = super()._look_further(is_proved), [self.refuter]
        while not (found or is_proved or self.brief) and self._next_case():
            found = super()._first_look() or self._with_more_work() or super()._look_further(is_proved)
            tried.append(self.refuter)
        if not found:
            self.refuter = max(tried, key=lambda refuter: (bool(refuter.doubts), bool(refuter.counts[State.HOLDS])))
        return found

    def _with_more_work(self) -> Outcome | None:
        """The moments of a ratio are long formulas, but their numbers still come sooner than their closed forms."""
        is_costly = not self._was_evaluated and "too much work" in self.refuter.obstacle
        return self._try(self.refuter.thorough, 0.3 * self.clock.limit) if is_costly else None

    def _proved(self, proof: Proof) -> Result | None:
        """That a ratio is defined somewhere shows in a special case, which was put off as slow."""
        if (result := super()._proved(proof)) or self.cases or not self._next_case():
            return result
        return None if super()._first_look() or self.refuter.doubts else super()._proved(proof)

    def _nowhere_defined(self) -> Outcome | None:
        return None if self.refuter in self.cases else super()._nowhere_defined()

    def _refuted(self, found: Outcome) -> Result:
        if self.brief or doubts.about_chance(self.subject, found):
            return self._witnessed(found)
        self.report(self._witnessed(found))
        if advice := self._try(lambda: missing_independence(self.subject), 0.2 * self.clock.left):
            result = self._witnessed(found)
            return replace(result, reason=f"{result.reason} {advice}")
        case = self.cases.get(self.refuter)
        return self._witnessed(found) if case and case.lead else super()._refuted(found)

    def _witnessed(self, found: Outcome) -> Result:
        result, case = super()._witnessed(found), self.cases.get(self.refuter)
        if case is None:
            return result
        choices = ", ".join(f"{name} = {choice}" for name, choice in case.choices.items())
        reason = " ".join(filter(None, [choices and f"Take {choices}.", case.lead, result.reason]))
        return replace(result, reason=reason, witness=case.choices | (result.witness or {}))


def _points(count: int) -> str:
    return f"{count} point{'s' * (count != 1)}"


def _short(part: object) -> str:
    return text if len(text := str(part)) < 60 else f"{text[:56]} ..."
