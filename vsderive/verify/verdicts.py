"""The verdict on one claim: refute first, since that is cheap; then prove; then try harder at both."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import sympy as sp

from vsderive.language import Claim
from vsderive.language.doubtful import hides_a_sign
from vsderive.verify import definedness
from vsderive.verify.clock import Clock
from vsderive.verify.prover import Context, Goal, Proof, attempts
from vsderive.verify.refuter import Refuter, closed_forms, witness
from vsderive.verify.refuter.comparison import Outcome, State
from vsderive.verify.refuter.slips import likely_slip
from vsderive.verify.result import Result, Verdict

T = TypeVar("T")
Attempt = Callable[[], Proof | None]
Report = Callable[[Result], None]


def decide_claim(claim: Claim, clock: Clock, report: Report = lambda result: None) -> Result:
    """`report` gets the best verdict so far, which stands if the process has to be killed."""
    return _Trial(claim, clock, report).run()


class _Trial:
    def __init__(self, claim: Claim, clock: Clock, report: Report) -> None:
        self.claim, self.clock, self.report = claim, clock, report
        self.context = Context.of(claim.scope)
        self.blank = Result("undecided", "", reading=claim.reading, latex=claim.latex, offset=claim.offset)
        self.refuter = Refuter(claim, self.context)
        self.caveat = ""

    def run(self) -> Result:
        self.report(self._result("undecided", "The time ran out."))
        refuter, limit = self.refuter, self.clock.limit
        if found := self._try(refuter.quick, 0.3 * limit):
            return self._refuted(refuter, found)
        self.report(self._unproved(ran_out=True))
        waiting = list(self._attempts())
        proof = self._prove(waiting, each=0.15 * limit, until=0.4 * limit)
        is_guarded = proof is not None and refuter.counts[State.HOLDS] and not refuter.counts[State.TIED]
        share = 0.3 if proof is None and refuter.counts[State.HOLDS] else 0.12
        if not is_guarded and (found := self._try(refuter.thorough, share * limit)):
            return self._refuted(refuter, found)
        if proof is None:
            self.report(self._unproved(ran_out=True))
            if (refuter.counts[State.UNKNOWN] or not refuter.is_supported) and (result := self._refute_closed_forms()):
                return result
            proof = self._prove(waiting, each=limit, until=0.95 * limit)
        if not refuter.counts[State.HOLDS] and self._try(self.context.is_empty, 0.1 * limit):
            return self._result("undecided", "The assumptions contradict one another, so the claim says nothing.")
        result = self._unproved(ran_out=bool(waiting)) if proof is None else self._proved(proof)
        self.report(result)
        return result if result.verdict == "undecided" else replace(result, reason=result.reason + self._left_out())

    def _try(self, work: Callable[[], T], seconds: float) -> T | None:
        """None if the work overruns. A method that trips over a fault in sympy has merely found nothing."""
        with suppress(Exception):
            return self.clock.run(work, seconds)
        return None

    def _result(self, verdict: Verdict, reason: str, method: str = "") -> Result:
        return replace(self.blank, verdict=verdict, reason=reason, method=method)

    def _attempts(self) -> Iterator[Attempt]:
        claim, context = self.claim, self.context
        radicands = (each.expression for each in claim.requires if each.need == "nonnegative")
        if hides_a_sign(sp.Tuple(claim.lhs, claim.rhs), radicands):
            return
        if claim.relation != "==":
            context = definedness.regular_points(claim, context)
        yield from attempts(Goal(claim.lhs, claim.relation, claim.rhs, context))

    def _prove(self, waiting: list[Attempt], each: float, until: float) -> Proof | None:
        """Try the attempts in turn. Those that had too little time stay in `waiting`."""
        for attempt in list(waiting):
            left = until - self.clock.spent
            try:
                proof = self.clock.run(attempt, min(each, left if attempt is waiting[-1] else 0.7 * left))
            except TimeoutError:
                continue
            except Exception:
                proof = None
            waiting.remove(attempt)
            if proof is not None:
                waiting.clear()
                return proof if self._is_defined() else None
        return None

    def _is_defined(self) -> bool:
        unmet = self._try(lambda: [definedness.unmet_requirement(self.claim, self.context)], 0.3 * self.clock.limit)
        if unmet != [None]:
            part = unmet[0].source if unmet and unmet[0] else "each side"
            self.caveat = f" It is proved wherever it is defined, but {part} was not shown to be real throughout."
        return unmet == [None]

    def _proved(self, proof: Proof) -> Result:
        held = self.refuter.counts[State.HOLDS]
        reason = f"Proved by {proof.method}. {proof.detail}".rstrip(". ") + "."
        if held:
            reason += f" Checked numerically{'' if self.refuter.space.is_single_point else f' at {_points(held)}'}."
        else:
            reason += f" It has no numerical check, as {self.refuter.obstacle}."
        return self._result("proved", reason, proof.method)

    def _left_out(self) -> str:
        if not self.claim.requires:
            return ""
        places = self._try(lambda: definedness.singular_places(self.claim, self.context), 0.1 * self.clock.limit)
        if places is None:
            return " Any singular points are left out."
        shown = ", ".join(place if len(place) < 60 else f"{place[:56]} ..." for place in places[:3])
        return f" Singular points are left out: those of {shown}{' and others' * (len(places) > 3)}." if places else ""

    def _unproved(self, ran_out: bool = False) -> Result:
        refuter = self.refuter
        no_proof = f"No proof was found{' in the time allowed' * ran_out}"
        if not refuter.is_supported:
            cause = (
                f"it could not be evaluated: {refuter.obstacle}"
                if refuter.outcomes or self.clock.left
                else "the time ran out"
            )
            return self._result("undecided", f"{no_proof}, and {cause}.{self.caveat}")
        held = [outcome.digits for outcome in refuter.outcomes.values() if outcome.state is State.HOLDS]
        digits = f", to as many as {max(d for d in held if d < 1e9):.0f} digits" if min(held) < 1e9 else ""
        where = "" if refuter.space.is_single_point else f" at {_points(len(held))}"
        reason = f"{no_proof}, but it held numerically{where}{digits}.{self.caveat}"
        return self._result("supported", reason, "numerical evaluation")

    def _refute_closed_forms(self) -> Result | None:
        refuter, share = self.refuter, 0.15 * self.clock.limit
        if refutation := self._try(lambda: closed_forms.in_general(refuter), share):
            return self._refuted(*refutation)
        found = self._try(lambda: closed_forms.at_simple_points(refuter), share)
        return self._witnessed(refuter, found) if found else None

    def _refuted(self, refuter: Refuter, found: Outcome) -> Result:
        result = self._witnessed(refuter, found)
        self.report(result)
        simple = self._try(lambda: witness.shrink(refuter, found), 0.4 * self.clock.left) or found
        result = result if simple is found else self._witnessed(refuter, simple)
        slip = self._try(lambda: likely_slip(refuter, simple), 0.5 * self.clock.left)
        return replace(result, reason=f"{result.reason} {slip}") if slip else result

    def _witnessed(self, refuter: Refuter, found: Outcome) -> Result:
        found = witness.near_limit_point(refuter, found)
        lhs, rhs = witness.sides(refuter, found)
        result = replace(self._result("refuted", "", "counterexample"), witness=witness.describe(refuter, found))
        finding = found.note or f"the left side is {lhs} and the right side is {rhs}"
        # A finding that opens with a formula keeps its case.
        alone = f"T{finding[1:]}" if finding.startswith("the ") else finding
        reason = f"At {result.witness_text}, {finding}." if result.witness else f"{alone}."
        return replace(result, reason=reason, lhs_value=lhs, rhs_value=rhs)


def _points(count: int) -> str:
    return f"{count} point{'s' * (count != 1)}"
