"""The search for a point at which a claim fails. It is also the guard on every proof."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, cycle, islice

import sympy as sp
from flint import fmpq

from vsderive.language import Claim
from vsderive.language.terms import compared
from vsderive.verify.probability.space import ChanceSpace
from vsderive.verify.prover import Context
from vsderive.verify.refuter import search
from vsderive.verify.refuter.comparison import WORK_AT_A_POINT, Comparison, Means, Outcome, State
from vsderive.verify.refuter.confirmation import SINGULAR_NEARBY, confirmed
from vsderive.verify.refuter.oracle import is_proved
from vsderive.verify.refuter.rounding import is_a_near_miss
from vsderive.verify.sampling.points import Point, as_sympy

_MOST_DOUBTS = 2
_MOST_TIES = 6


class Refuter:
    """Tries points, and keeps what it saw. Its effort is counted in steps, so that every run ends alike.

    What its searches return is a confirmed witness. A failure that could not be confirmed goes into `doubts`.
    """

    def __init__(self, claim: Claim, context: Context, is_special_case: bool = False) -> None:
        self.claim, self.comparison = claim, Comparison(claim, context)
        self.space = self.comparison.space
        self._is_special_case = is_special_case
        # That a claim is singular under one distribution says nothing of the others.
        self._is_partial = is_special_case or isinstance(self.space, ChanceSpace)
        self.outcomes: dict[object, Outcome] = {}
        self.counts: Counter[State] = Counter()
        self._precision = self.comparison.first_precision
        self.doubts: list[Outcome] = []
        self._ties, self._was_tried = 0, False

    def _record(self, outcome: Outcome) -> Outcome:
        if (before := self.outcomes.get(outcome.point.key)) is not None:
            self.counts[before.state] -= 1
        self.outcomes[outcome.point.key] = outcome
        self.counts[outcome.state] += 1
        return outcome

    @property
    def is_supported(self) -> bool:
        counts = self.counts
        return counts[State.HOLDS] > 0 and counts[State.UNKNOWN] <= 2 * counts[State.HOLDS] and not counts[State.TIED]

    @property
    def obstacle(self) -> str:
        """Why the points that gave no answer gave none."""
        if self.counts[State.TIED]:
            return "the sides cannot be told apart at a point, and the inequality is strict"
        notes = Counter(o.note for o in self.outcomes.values() if o.state is State.UNKNOWN)
        notes = notes or Counter(o.note for o in self.outcomes.values() if o.state is not State.HOLDS)
        if notes:
            return notes.most_common(1)[0][0]
        if isinstance(self.space, ChanceSpace) and not self.space.is_usable:
            return "no distribution on a few points can test it"
        return "it needs too much work" if self._was_tried else "no point that meets the assumptions was found"

    def guard(self) -> Outcome | None:
        """Before any proof: generic points, at which most false claims fail, and the ends and kinks."""

        def thriftily() -> Iterator[Point]:
            for point in self._quick_points(is_guard=True):
                if held := [outcome.work for outcome in self.outcomes.values() if outcome.state is State.HOLDS][:2]:
                    self.comparison.work_at_a_point = 3 * max(held) + 3000
                yield point

        try:
            return self._first_failure(thriftily(), work=16_000 if self.comparison.is_heavy else 8_000, least=1)
        finally:
            self.comparison.work_at_a_point = WORK_AT_A_POINT

    def more_draws(self) -> Outcome | None:
        """Only further points, with no search among them."""
        return self._first_failure(chain(self.space.points(16), self.space.points(24, "special")), work=30_000, least=1)

    def quick(self) -> Outcome | None:
        """Enough to catch nearly every false claim."""
        if self.counts[State.HOLDS]:
            self._forget_unknown()
        return self._first_failure(self._quick_points(), work=120_000, least=2)

    def thorough(self) -> Outcome | None:
        """For a claim that has no proof: more digits, more points, and a longer search."""
        self.comparison.work_at_a_point, self._precision = 2_500_000, self.comparison.precision
        self._forget_unknown()
        return self._first_failure(self._thorough_points(), work=1_200_000, least=1) or self._with_more_digits()

    def _forget_unknown(self) -> None:
        self.outcomes = {key: o for key, o in self.outcomes.items() if o.state is not State.UNKNOWN}
        del self.counts[State.UNKNOWN]

    def by_proofs(self) -> Outcome | None:
        """Where the numerical methods cannot reach, the prover may find the values once all names are concrete."""
        space = self.space
        points = sorted(space.points(12, "special"), key=lambda point: len(str(list(point.numbers.values()))))
        if space.functions:
            options = [list(space.simple_choices(key)) for key in space.functions]
            choices = list(islice(zip(*map(cycle, options), strict=False), max(map(len, options))))
            points = [
                replace(at, functions=dict(zip(space.functions, each, strict=True)))
                for at in points[:2]
                for each in choices
            ]
        # Under a double integral, only the simple functions have closed forms that are soon found.
        is_nested = space.functions and any(
            part.args[0].has("integral") for part in self.comparison.sides.parts("integral")
        )
        for point in [*space.points(0 if is_nested else 2), *points[:12]]:
            known = self.outcomes.get(point.key) or self.comparison.at(point)
            if known.state is State.UNKNOWN or known.refutes:
                outcome = self.comparison.at(point, means=Means.PROOFS)
                if outcome.refutes and (witness := self.witness(outcome)):
                    return witness
        return None

    def witness(self, found: Outcome) -> Outcome | None:
        """The failure, if it is confirmed."""
        self.doubts.append(found)  # it stands if the time runs out meanwhile
        self.comparison.work_at_a_point = max(self.comparison.work_at_a_point, WORK_AT_A_POINT)
        outcome = confirmed(self.comparison, found)
        outcome = self._record(replace(outcome, doubt=outcome.doubt or self._by_custom(outcome)))
        self.doubts[-1:] = [outcome] if outcome.refutes and outcome.doubt else []
        return outcome if outcome.refutes and not outcome.doubt else None

    def _by_custom(self, found: Outcome) -> str:
        """Why statisticians may write the claim although it fails here, or ""."""
        is_about_chance = self._is_partial or any(f"{letter}norm(" in self.claim.reading for letter in "dpq")
        if is_about_chance and is_a_near_miss(self.claim, found):
            return "But a decimal may be rounded, or a customary level."
        return self.claim.doubt if self._is_special_case else ""

    def _first_failure(self, points: Iterable[Point], work: int, least: int) -> Outcome | None:
        start, doubts = self.comparison.work, len(self.doubts)
        for point in points:
            if point.key not in self.outcomes:
                outcome = self._record(self.examine(point))
                if outcome.refutes and (witness := self.witness(outcome)):
                    return witness
            if len(self.doubts) >= doubts + _MOST_DOUBTS:
                break
            spent = self.comparison.work - start
            if self.counts[State.UNKNOWN] >= 12 and not self.counts[State.HOLDS]:
                break
            if spent > work and (spent > 4 * work or self.counts[State.HOLDS] >= least):
                break
        return None

    def _with_more_digits(self) -> Outcome | None:
        close = [o for o in self.outcomes.values() if o.state in (State.HOLDS, State.TIED) and o.digits < 1e4]
        precisions = [384] if self.comparison.is_heavy else [2048, 30_000] if self.space.is_single_point else [2048]
        for outcome in close[: 1 if self.comparison.is_heavy else 4]:
            for precision in precisions:
                if (finer := self.comparison.at(outcome.point, precision)).refutes:
                    return self.witness(finer)
                if finer.state is State.HOLDS:
                    self._record(finer)
        return None

    def examine(self, point: Point) -> Outcome:
        self._was_tried = True
        outcome = self.comparison.at(point, self._precision)
        if outcome.state is State.SINGULAR and not self._is_partial and self._is_singular_around(point):
            note = f"{outcome.culprit} has no value: {outcome.note}"
            if self.space.is_single_point:
                return replace(outcome, state=State.UNDEFINED, note=note)
            return replace(
                outcome, state=State.UNDEFINED, note=f"{note}, and so it is all around", doubt=SINGULAR_NEARBY
            )
        if outcome.state is State.TIED and any(
            n != 0 and not 1e-4 < abs(float(n)) < 1e4 for n in map(as_sympy, point.numbers.values())
        ):
            # As with erf(x) < 1 far out: the gap is too small to see, and exact arithmetic would be enormous.
            return replace(outcome, state=State.UNKNOWN, note="the sides are too close to tell apart")
        if outcome.state is State.TIED and self._is_exact_tie(point):
            return replace(outcome, state=State.FAILS)
        return outcome

    def _is_singular_around(self, point: Point) -> bool:
        if self.space.functions or self.space.matrices or any(type(n) is not fmpq for n in point.numbers.values()):
            return False
        for shifts in ((1, 3, 7), (5, 2, 3), (2, 7, 1), (-3, -1, -4)):
            moved = point
            for index, (symbol, number) in enumerate(point.numbers.items()):
                shift = shifts[index % 3] * (1 + index // 3)
                step = abs(shift) if self.space.is_integer(symbol) else (abs(number) + 1) * fmpq(shift, 10**9)
                moved = moved.with_number(symbol, number + step)
            if self.comparison.at(moved).state is not State.SINGULAR:
                return False
        return True

    def _is_exact_tie(self, point: Point) -> bool:
        self._ties += 1
        if self._ties > _MOST_TIES * (1 + 9 * bool(self.counts[State.FAILS])) or self.space.matrices:
            return False
        return is_proved(self.space.concretely(compared(self.claim.left, "==", self.claim.right), point), Context())

    def _quick_points(self, is_guard: bool = False) -> Iterator[Point]:
        space, claim, asymptotics = self.space, self.claim, self.comparison.asymptotics
        is_light = not self.comparison.is_heavy and not asymptotics
        is_smooth_equation = claim.relation == "==" and not search.has_kinks(self.comparison.sides)
        is_one_point = space.is_single_point or bool(asymptotics and asymptotics.moves_everything)
        if is_guard and asymptotics and self.comparison.is_heavy:
            yield from space.points(2)
            return
        count = 1 if is_one_point else 8 if is_light and not (space.functions and is_smooth_equation) else 4
        generic = space.points(count)
        bases = []
        for point in islice(generic, 2 if is_guard else None):
            bases.append(point)
            yield point
        if is_one_point:
            return
        for base in bases[:1]:
            yield from search.kinks(self.comparison, base, nonlinear=False)
            yield from search.ends(self.comparison, base)
        yield from generic
        yield from space.points(8 if is_light else 3, "special")
        if is_light and not (space.functions and is_smooth_equation):
            yield from space.points(8 if is_smooth_equation else 24, "wide")
        if is_light and not is_smooth_equation:
            yield from space.points(40, "special")
            yield from chain.from_iterable(search.extremes(self.comparison, base) for base in bases[:1])
            for tie in [outcome.point for outcome in self.outcomes.values() if outcome.is_tie][:8]:
                yield from search.beside(self.comparison, tie) if claim.relation != "==" else ()
            yield from () if is_guard else self._searched(bases[:1], effort=1)

    def _thorough_points(self) -> Iterator[Point]:
        space = self.space
        bases = list(space.points(3))
        yield from self._quick_points()
        yield from chain.from_iterable(zip(*(space.points(12, kind) for kind in _KINDS), strict=False))
        for base in bases:
            yield from search.kinks(self.comparison, base, nonlinear=True)
            yield from search.ends(self.comparison, base)
        for symbol in space.symbols if bases else ():
            yield from (bases[0].with_number(symbol, n) for n in search.line(self.comparison, bases[0], symbol, 60))
        for kind in _KINDS:
            yield from space.points(150, kind)
        yield from self._searched(bases, effort=4)

    def _searched(self, bases: list[Point], effort: int) -> Iterator[Point]:
        """The worst points of the inequality, and of each condition for its sides to be real."""
        claim, comparison = self.claim, self.comparison
        gaps = [need.expression for need in claim.requires if need.need == "nonnegative" and not need.ranges]
        gaps = gaps if effort > 1 else []
        # sympy is not asked what is infinite: it would sum a series in floats, and raise if that diverges.
        if claim.relation in ("<", "<=", ">", ">=") and not {claim.lhs, claim.rhs} & {sp.oo, -sp.oo}:
            gaps.insert(0, claim.lhs - claim.rhs if ">" in claim.relation else claim.rhs - claim.lhs)
        held = [outcome.point for outcome in self.outcomes.values() if outcome.state is State.HOLDS]
        for gap in gaps if self.space.symbols and not comparison.is_heavy else ():
            for is_relative in (gap.is_Add, False)[: 2 if effort > 1 and gap.is_Add else 1]:
                objective = search.margin(comparison, gap, is_relative)
                starts = [
                    dip for base in bases for dip in search.dips(comparison, objective, base, 24 * effort)[: effort + 1]
                ]
                starts += sorted(islice(held, 200), key=objective)[: effort - 1] + bases[: effort - 1]
                yield from search.worst_points(comparison, objective, starts, 30 * effort)


_KINDS = ("generic", "special", "wide")
