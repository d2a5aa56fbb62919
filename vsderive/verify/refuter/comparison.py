"""Whether a claim holds at one point."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import sympy as sp
from flint import acb, arb, arb_mat, ctx, fmpq
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS, Claim
from vsderive.verify.numeric.balls import (
    CannotEvaluate,
    Imprecise,
    Infinite,
    LeftOut,
    Singular,
    Undefined,
    Value,
    ball,
    log2,
    lower,
    radius,
    upper,
)
from vsderive.verify.numeric.program import Setting, Values, compiled
from vsderive.verify.prover import Context
from vsderive.verify.refuter.domain import check_domain
from vsderive.verify.refuter.points import Point
from vsderive.verify.refuter.remainders import exceeds_remainder
from vsderive.verify.refuter.space import Space


class State(Enum):
    HOLDS = auto()
    FAILS = auto()
    UNDEFINED = auto()  # a side is not a real number, which refutes the claim too
    SINGULAR = auto()
    LEFT_OUT = auto()
    TIED = auto()  # the sides of a strict inequality cannot be told apart
    UNKNOWN = auto()


@dataclass(frozen=True)
class Outcome:
    point: Point
    state: State
    lhs: Value = None
    rhs: Value = None
    note: str = ""
    digits: float = float("inf")  # to how many digits the sides agree, where they cannot be told apart
    work: int = 0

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
        self.claim, self.remainder = claim, claim.remainder
        parts = [claim.lhs, claim.rhs]
        for need in claim.requires:
            bound = {r.symbol: sp.S.Zero for r in need.ranges}
            parts += [e if not bound else sp.Lambda(tuple(bound), e) for e in (need.expression, need.where)]
        self.space = Space(context, parts)
        self.is_heavy = any(
            not isinstance(node, sp.Sum | sp.Product) or node.has(sp.oo, -sp.oo)
            for side in (claim.lhs, claim.rhs)
            for node in side.atoms(*OPERATORS)
        )
        self.precision = 128 if self.is_heavy or self.remainder is not None else 256
        self.work, self.work_at_a_point = 0, 400_000

    def at(self, point: Point, precision: int | None = None) -> Outcome:
        """The outcome, with the precision raised until it is clear."""
        precision = precision or self.precision
        outcome = self._at(point, precision)
        for _ in range(1 if self.is_heavy else 2):
            if not (outcome.state is State.TIED or outcome.note == _TOO_WIDE):
                break
            precision *= 2 if self.is_heavy else 4
            outcome = self._at(point, precision)
        return outcome

    def _at(self, point: Point, precision: int) -> Outcome:
        setting = Setting(work_left=self.work_at_a_point)
        try:
            with ctx.workprec(precision):
                return replace(self._compare(point, setting), work=self.work_at_a_point - setting.work_left)
        except Undefined as error:
            return Outcome(point, State.UNDEFINED, note=str(error))
        except Singular as error:
            return Outcome(point, State.SINGULAR, note=str(error))
        except LeftOut as error:
            return Outcome(point, State.LEFT_OUT, note=str(error))
        except CannotEvaluate as error:
            return Outcome(point, State.UNKNOWN, note=_TOO_WIDE if isinstance(error, Imprecise) else str(error))
        finally:
            self.work += 60 + self.work_at_a_point - max(setting.work_left, 0)

    def _compare(self, point: Point, setting: Setting) -> Outcome:
        values = self.space.realise(point, setting)
        check_domain(self.claim, setting, values)
        if self.remainder is not None:
            note = exceeds_remainder(self.claim, self.space.context, setting, values)
            return Outcome(point, State.FAILS if note else State.HOLDS, note=note)
        lhs, rhs = (compiled(side)(setting, values) for side in (self.claim.lhs, self.claim.rhs))
        return replace(self._judge(point, lhs, rhs), lhs=lhs, rhs=rhs)

    def _judge(self, point: Point, lhs: Value, rhs: Value) -> Outcome:
        relation = self.claim.relation
        if isinstance(lhs, Infinite) or isinstance(rhs, Infinite):
            return self._judge_infinite(point, lhs, rhs)
        if isinstance(lhs, arb_mat):
            size = max(upper(entry) for entry in (*lhs.entries(), *rhs.entries()))
            gaps = (lhs - rhs).entries()
            gap = next((gap for gap in gaps if not gap.contains(0)), max(gaps, key=radius))
        else:
            size, gap = max(lower(lhs), lower(rhs)), lhs - rhs
        if type(gap) is acb and relation != "==":
            if not gap.imag.contains(0):
                raise Undefined("a side of the inequality is not real")
            gap = gap.real
        if gap == 0:
            return Outcome(point, State.FAILS if relation in ("<", ">") else State.HOLDS)
        if type(gap) is fmpq or not gap.contains(0):
            holds = relation != "==" and (gap > 0) == (">" in relation)
            return Outcome(point, State.HOLDS if holds else State.FAILS)
        bits = (log2(size) if size > 0 else 0.0) - log2(radius(gap))
        if bits < (14 if self.is_heavy else 80):
            raise Imprecise
        return Outcome(point, State.TIED if relation in ("<", ">") else State.HOLDS, digits=bits * 0.30103)

    def _judge_infinite(self, point: Point, lhs: Value, rhs: Value) -> Outcome:
        if any(node.has(AppliedUndef) for node in sp.Tuple(self.claim.lhs, self.claim.rhs).atoms(*OPERATORS[:3])):
            raise LeftOut("the functions are taken to make every integral and series converge")
        left, right = (side.sign if isinstance(side, Infinite) else 0 for side in (lhs, rhs))
        if left == right:
            is_stated = self.claim.lhs.is_infinite or self.claim.rhs.is_infinite
            if not is_stated:
                raise CannotEvaluate("both sides diverge")
            return Outcome(point, State.FAILS if self.claim.relation in ("<", ">") else State.HOLDS)
        holds = self.claim.relation != "==" and (left > right) == (">" in self.claim.relation)
        return Outcome(point, State.HOLDS if holds else State.FAILS)

    def value(self, expression: sp.Expr, point: Point) -> Value | None:
        """Any expression in the claim's names at a point, as a ball; None where it has no finite real value."""
        setting = Setting(work_left=self.work_at_a_point)
        try:
            with ctx.workprec(self.precision):
                values: Values = self.space.realise(point, setting)
                found = ball(compiled(expression)(setting, values))
                return found if type(found) is arb and found.is_finite() else None
        except (CannotEvaluate, LeftOut, Singular, Undefined):
            return None
        finally:
            self.work += 60 + self.work_at_a_point - max(setting.work_left, 0)


_TOO_WIDE = "the error could not be made small enough"
