"""Whether a claim holds at one point. It is the terms that are evaluated, never what sympy made of them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import permutations

import sympy as sp
from flint import acb, arb, ctx, fmpq

from vsderive.evaluation import Setting, Values, compiled, matrices
from vsderive.evaluation.formulas import holds, plain
from vsderive.evaluation.operations import constant_value
from vsderive.evaluation.program import DIVERGES
from vsderive.functions.balls import (
    SIGNS,
    Backwards,
    CannotEvaluate,
    Diverges,
    Imprecise,
    Infinite,
    LeftOut,
    NoValue,
    Singular,
    Undefined,
    Value,
    ball,
    log2,
    lower,
    radius,
    upper,
)
from vsderive.language import Claim, Term
from vsderive.language import lower as lowered
from vsderive.language.terms import INFINITY, TERMS
from vsderive.verify.probability.names import has_chance
from vsderive.verify.probability.space import ChanceSpace
from vsderive.verify.prover import Context
from vsderive.verify.refuter.oracle import Oracle
from vsderive.verify.refuter.paths import Path, conflicts
from vsderive.verify.refuter.remainders import Asymptotics, is_asymptotic
from vsderive.verify.sampling.points import Point
from vsderive.verify.sampling.space import Space

WORK_AT_A_POINT = 400_000
_STEPS = ("Heaviside", "KroneckerDelta", "sign")
_TOO_WIDE = "the error could not be made small enough"


class State(Enum):
    HOLDS = auto()
    FAILS = auto()
    UNDEFINED = auto()  # a side is not a real number, which refutes the claim too
    SINGULAR = auto()
    LEFT_OUT = auto()
    TIED = auto()  # the sides of a strict inequality cannot be told apart
    UNKNOWN = auto()


class Means(Enum):
    """What an evaluation may use where a tail or a limit has no enclosure."""

    ESTIMATES = auto()
    NOTHING = auto()
    PROOFS = auto()


@dataclass(frozen=True)
class Outcome:
    point: Point
    state: State
    lhs: Value = None
    rhs: Value = None
    note: str = ""
    digits: float = float("inf")  # to how many digits the sides agree, where they cannot be told apart
    work: int = 0
    doubt: str = ""  # why a failure is not certain; empty if it is
    culprit: Term | None = None  # the part that has no value
    path: Path | None = None  # along which an asymptotic claim fails

    @property
    def refutes(self) -> bool:
        return self.state in (State.FAILS, State.UNDEFINED)

    @property
    def is_tie(self) -> bool:
        """Whether the sides are real numbers that cannot be told apart."""
        if any(type(side) not in (fmpq, arb) for side in (self.lhs, self.rhs)):
            return False
        with ctx.workprec(256):
            return bool(ball(self.lhs - self.rhs).contains(0))


class Comparison:
    """Evaluates one claim at points, and counts the work."""

    def __init__(self, claim: Claim, context: Context) -> None:
        self.claim, self.sides = claim, Term("and", None, (claim.left, claim.right))
        terms = [claim.left, claim.right, *(claim.scope.tendings if is_asymptotic(claim) else ())]
        self.space = ChanceSpace(claim, context, terms) if has_chance(claim) else Space(context, terms)
        self.asymptotics = Asymptotics(claim, self.space) if is_asymptotic(claim) else None
        self.is_heavy = any(map(is_limiting, self.sides.parts("integral", "limit", "sum", "product")))
        self.precision = 128 if self.is_heavy or self.asymptotics else 256
        is_many_integrals = self.sides.has("integral") and not (self.asymptotics or self.space.is_single_point)
        self.first_precision = 64 if is_many_integrals else self.precision  # 6 digits show nearly every slip
        self.work, self.work_at_a_point = 0, WORK_AT_A_POINT
        self._is_about_infinity = any(side in (INFINITY, -INFINITY) for side in self.sides.args)
        self._closed_forms: dict[Term, Term | None] = {}

    @cached_property
    def conflicts(self) -> list[tuple[Term, bool]]:
        return list(conflicts(self.sides, self.space.context))

    def at(self, point: Point, precision: int | None = None, means: Means = Means.ESTIMATES) -> Outcome:
        """The outcome, with the precision raised until it is clear."""
        precision = precision or self.precision
        outcome = self._at(point, precision, means)
        for _ in range(1 if self.is_heavy else 2):
            if not (outcome.state is State.TIED or outcome.note == _TOO_WIDE):
                break
            precision *= 2 if self.is_heavy else 4
            outcome = self._at(point, precision, means)
        return outcome

    def _at(self, point: Point, precision: int, means: Means, backwards: str | None = None) -> Outcome:
        setting = Setting(work_left=self.work_at_a_point, may_estimate=means is Means.ESTIMATES, backwards=backwards)
        setting.grants_convergence = not self._is_about_infinity
        setting.known = Oracle(self.space, point, self._closed_forms) if means is Means.PROOFS else None
        try:
            with ctx.workprec(precision):
                outcome = self._compare(point, setting)
        except Backwards as error:
            # Such a sum is taken to be empty by some, and minus the sum forwards by others.
            both = [self._at(point, precision, means, convention) for convention in ("negated", "empty")]
            if all(each.state is State.FAILS for each in both):
                return replace(both[1], doubt=both[0].doubt or both[1].doubt)
            outcome = Outcome(point, State.LEFT_OUT, note=str(error))
        except NoValue as error:
            outcome = self._without_value(point, error)
        work = self.work_at_a_point - max(setting.work_left, 0)
        self.work += 60 + work
        return replace(
            outcome, work=work, doubt=outcome.doubt if setting.is_rigorous else "That rests on an extrapolation."
        )

    def _without_value(self, point: Point, error: NoValue) -> Outcome:
        culprit = error.culprit if isinstance(error.culprit, Term) else None
        limits = [culprit] if culprit and is_limiting(culprit) else culprit.parts("limit") if culprit else []
        if isinstance(error, Undefined | Diverges) and any(part.has("declared") for part in limits):
            return Outcome(point, State.LEFT_OUT, note=DIVERGES)
        if isinstance(error, Diverges):
            # It may be infinite, which only a claim of a finite value rules out.
            others = [side for side in self.sides.args if not any(map(is_limiting, side.walk()))]
            is_finite = self.claim.relation == "==" and others and not holds(others[0], INFINITY)
            is_bounded = (self.claim.relation, self.claim.right) == ("<", INFINITY) and self.claim.left is culprit
            is_ruled_out = (is_finite or is_bounded) and culprit in self.sides.args
            return Outcome(point, State.UNDEFINED if is_ruled_out else State.UNKNOWN, note=str(error))
        if isinstance(error, Undefined) and culprit and _is_early_entry(culprit):
            return Outcome(point, State.LEFT_OUT, note="the matrix is too small to have that entry")
        if isinstance(error, Undefined) and holds(self.sides, TERMS.I):
            return Outcome(point, State.LEFT_OUT, note="a complex value may be meant")
        if isinstance(error, Undefined) and culprit and self._may_be_switched_off(culprit):
            return Outcome(point, State.LEFT_OUT, note="an indicator beside it may be meant to leave this point out")
        if isinstance(error, Undefined):
            note = f"{culprit} has no real value: {error}" if culprit else str(error)
            return Outcome(point, State.UNDEFINED, note=note, culprit=culprit)
        if isinstance(error, Singular) and culprit and culprit.value == "gamma" and culprit in self._divisors():
            return Outcome(point, State.LEFT_OUT, note="many take 1/gamma to be 0 at a pole")
        if isinstance(error, Singular):
            return Outcome(point, State.SINGULAR, note=str(error), culprit=culprit)
        if isinstance(error, LeftOut):
            return Outcome(point, State.LEFT_OUT, note=str(error))
        return Outcome(point, State.UNKNOWN, note=_TOO_WIDE if isinstance(error, Imprecise) else str(error))

    def _may_be_switched_off(self, culprit: Term) -> bool:
        def is_switch(factor: Term) -> bool:
            return factor.has("cases") or any(part.value in _STEPS for part in factor.parts("function"))

        products = (part.args for part in plain(self.sides).parts("mul"))
        pairs = (pair for factors in products for pair in permutations(factors, 2))
        return any(holds(first, culprit) and is_switch(second) for first, second in pairs)

    def _divisors(self) -> set[Term]:
        powers = (part for part in plain(self.sides).parts("pow") if (constant_value(part.args[1]) or 0) < 0)
        return {part for power in powers for part in power.args[0].parts("function")}

    def _compare(self, point: Point, setting: Setting) -> Outcome:
        values = self.space.realise(point, setting)
        if self.asymptotics:
            note, path = self.asymptotics.failure(point, setting, values)
            doubt = self.asymptotics.paths.doubt if note else ""
            return Outcome(point, State.FAILS if note else State.HOLDS, note=note, doubt=doubt, path=path)
        if self.claim.relation not in SIGNS:
            raise CannotEvaluate(f"{self.claim.relation} needs a limit to be assumed, such as h -> 0")
        lhs, rhs = (compiled(side)(setting, values) for side in self.sides.args)
        return replace(self._judge(point, lhs, rhs), lhs=lhs, rhs=rhs)

    def _judge(self, point: Point, lhs: Value, rhs: Value) -> Outcome:
        relation = self.claim.relation
        if isinstance(lhs, Infinite) or isinstance(rhs, Infinite):
            return self._judge_infinite(point, lhs, rhs)
        if matrices.is_matrix(lhs):
            size = max(upper(entry) for entry in (*lhs.entries(), *rhs.entries()))
            gaps = matrices.difference(lhs, rhs)
            gap = next((gap for gap in gaps if not ball(gap).contains(0)), max(gaps, key=radius))
        else:
            size, gap = max(lower(lhs), lower(rhs)), lhs - rhs
        if relation != "==" and any(type(side) is acb and not side.imag.contains(0) for side in (lhs, rhs)):
            return Outcome(point, State.UNDEFINED, note="a side of the inequality is not real")
        if type(gap) is acb and relation != "==":
            gap = gap.real
        if gap == 0:
            return Outcome(point, State.FAILS if relation in ("<", ">") else State.HOLDS)
        if type(gap) is fmpq or not gap.contains(0):
            is_true = relation != "==" and (gap > 0) == (">" in relation)
            return Outcome(point, State.HOLDS if is_true else State.FAILS)
        bits = (log2(size) if size > 0 else 0.0) - log2(radius(gap))
        if bits < (14 if self.is_heavy else 80):
            raise Imprecise
        return Outcome(point, State.TIED if relation in ("<", ">") else State.HOLDS, digits=bits * 0.30103)

    def _judge_infinite(self, point: Point, lhs: Value, rhs: Value) -> Outcome:
        left, right = (side.sign if isinstance(side, Infinite) else 0 for side in (lhs, rhs))
        is_true = (left > right) - (left < right) in SIGNS[self.claim.relation]
        if is_true and left == right and not self._is_about_infinity:
            raise CannotEvaluate("both sides diverge")
        return Outcome(point, State.HOLDS if is_true else State.FAILS)

    def value(self, formula: object, point: Point) -> Value | None:
        """Any formula in the claim's names at a point, as a ball; None where it has no finite real value."""
        setting = Setting(work_left=self.work_at_a_point)
        try:
            with ctx.workprec(self.precision):
                values: Values = self.space.realise(point, setting)
                found = ball(compiled(formula)(setting, values))
                return found if type(found) is arb and found.is_finite() else None
        except NoValue:
            return None
        finally:
            self.work += 60 + self.work_at_a_point - max(setting.work_left, 0)


def _is_early_entry(term: Term) -> bool:
    """Whoever writes A[0, 1] of an n x n matrix means n to be at least 2."""
    is_fixed = term.value == "entry" and not any(index.free for index in term.args[1:])
    return is_fixed and bool(sp.Tuple(*lowered(term.args[0]).shape).free_symbols)


def is_limiting(term: Term) -> bool:
    """Whether it is an integral, a limit, or an infinite sum or product."""
    is_endless = term.kind in ("sum", "product") and any(holds(end, INFINITY) for end in term.args[2:])
    return is_endless or term.kind in ("integral", "limit")
