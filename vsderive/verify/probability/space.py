"""Points that also hold a distribution on a few outcomes, and one of those outcomes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

import sympy as sp
from flint import ctx, fmpq

from vsderive.evaluation import Setting, truth
from vsderive.evaluation.moments import Outcome, outcomes
from vsderive.functions.balls import SIGNS, CannotEvaluate, LeftOut, NoValue, Value
from vsderive.language import Claim, Scope, Term
from vsderive.language.terms import ONE, number, variable
from vsderive.verify.probability.distributions import Distribution, Drawer, has_few_outcomes
from vsderive.verify.probability.fitting import Fitter
from vsderive.verify.probability.names import Subject, indices_in, rows_in
from vsderive.verify.probability.wording import laws_in_words, outcome_in_words
from vsderive.verify.prover import Context
from vsderive.verify.sampling.points import Point
from vsderive.verify.sampling.space import Space

_SIMPLE = [fmpq(*pair) for pair in ((2, 1), (1, 2), (1, 1), (-1, 1), (4, 1), (1, 4), (3, 1), (1, 5), (0, 1), (-2, 1))]
_FIRST_DRAW = {"generic": 0, "special": 8, "wide": 13}


@dataclass(eq=False)
class _AnyOutcome(Outcome):
    """Throws a die whenever it is asked for one."""

    seed: int

    def face(self, die: int | None) -> int:
        count = len(self.experiment.shared if die is None else self.experiment.row)
        return self.faces.setdefault(die, Random(f"{self.seed} {die}").randrange(count))


def _repeats(scope: Scope, condition: Term) -> bool:
    """Whether what it says of row k, it says of every row alike. Then the first rows speak for a repeating sequence."""
    indices, rows = set(map(variable, indices_in(scope, condition))), rows_in(scope, condition)
    places = {base + shift if shift else base for base in indices for shift in range(-2, 3)} | {*map(number, range(4))}
    ties = [
        part for part in condition.walk() if part.value in ("==", "!=", "KroneckerDelta") and {*part.args} <= indices
    ]
    rest = condition.replaced(dict.fromkeys([*rows, *ties], ONE))
    is_near = all(row.args[0] in places for row in rows)
    return not indices or (len(indices) <= 2 and is_near and not any(index.value in rest.free for index in indices))


class ChanceSpace(Space):
    """A point's `root` is the seed of its distribution."""

    def __init__(self, claim: Claim, context: Context, terms: list[Term]) -> None:
        self.subject = subject = Subject(claim)
        scope = claim.scope
        super().__init__(subject.fixed_context(), [*terms, *subject.terms])
        heads = {scope.random[name].head for name in subject.names}
        self.symbols = [symbol for symbol in self.symbols if symbol not in heads]
        self.matrices = [symbol for symbol in self.matrices if symbol not in heads]
        self.functions = [key for key in self.functions if key[0] not in scope.random]
        self.context, self.assumptions.conditions = context, subject.conditions
        records = [scope.random[name] for name in subject.names]
        is_exact = claim.relation in SIGNS and not any(term.has("remainder", "law") for term in subject.terms)
        has_limit = any(subject.is_random(part) for term in subject.terms for part in term.parts("limit", "derivative"))
        is_testable = all(_repeats(scope, condition) for condition in subject.conditions)
        self.is_usable = is_exact and is_testable and not has_limit and all(map(has_few_outcomes, records))
        self._realised: dict[object, tuple[dict, Distribution] | NoValue] = {}

    @property
    def is_single_point(self) -> bool:
        return False

    def concretely(self, term: Term, point: Point, keep: Iterable[sp.Symbol] = ()) -> Term | None:
        return None if self.subject.facts or self.subject.is_random(term) else super().concretely(term, point, keep)

    def draw(self, index: int, kind: str = "generic") -> Point:
        """With few rows, since every outcome is visited; and mostly with numbers that are simple."""
        point, seed = super().draw(index, kind), _FIRST_DRAW[kind] + index * (1 if kind == "generic" else 7)
        random = Random(seed)
        for symbol in self.symbols:
            is_simple = kind == "generic" or self.is_integer(symbol)
            if is_simple and (options := self._simple_values(symbol, point, seed)):
                point = point.with_number(symbol, random.choice(options))
        for key in self.functions if kind != "wide" or self.subject.facts else ():
            point = point.with_function(key, random.choice(list(self.simple_choices(key))))
        for symbol in self.matrices if self.subject.facts and seed % 2 else ():
            point = point.with_matrix(symbol, -1)
        return replace(point, root=seed)

    def _simple_values(self, symbol: sp.Symbol, point: Point, seed: int) -> list[fmpq]:
        low, high = self.interval(symbol, point)
        if not self.is_integer(symbol) or abs(low) > 1e9:
            inside = [value for value in _SIMPLE[: 4 + seed] if low < float(value) < high]
            return [value for value in inside if value.q == 1 or not self.is_integer(symbol)]
        largest = max(low + 1, 4 if seed % 8 == 7 else 3)
        counts = [fmpq(count) for count in range(int(low), int(min(high, largest)) + 1)]
        return counts[1:] if seed < 3 and len(counts) > 2 else counts  # a sample of 1 hides most slips

    def points(self, count: int, kind: str = "generic", tries: int = 10) -> Iterator[Point]:
        """Distributions differ in more ways than numbers do, so it gives more points than it is asked for."""
        found, setting = 0, Setting(work_left=400_000)
        for index in range(count * tries if self.is_usable else 0):
            with suppress(NoValue):
                with ctx.workprec(128):
                    self.realise(point := self.draw(index, kind), setting)
                yield point
                found += 1
            if found == 2 * count or setting.work_left < 0:
                return

    def realise(self, point: Point, setting: Setting) -> dict[sp.Basic, Value]:
        if not self.is_usable:
            raise CannotEvaluate("its distributions have too many outcomes")
        values = super().realise(point, setting)
        if point.key not in self._realised:
            try:
                self._realised[point.key] = self._drawn(point, setting, dict(values))
            except LeftOut as error:
                self._realised[point.key] = error
        if isinstance(drawn := self._realised[point.key], NoValue):
            raise LeftOut(str(drawn))
        moved, distribution = drawn
        experiment = setting.experiment = distribution.experiment
        outcome = _AnyOutcome(experiment, {}, point.root)
        setting.functions = {**setting.functions, **outcome.sequences()}
        return values | moved | outcome.variables()

    def _drawn(self, point: Point, setting: Setting, values: dict) -> tuple[dict, Distribution]:
        """The numbers that had to move, and the distribution."""
        before, subject = dict(values), self.subject
        drawer = Drawer(subject, setting, values, point.root)
        try:
            distribution = Fitter(subject, drawer.distribution(), setting, values).fitted(point.root % 2 == 0)
            is_allowed = self._is_independent(distribution) and drawer.is_within_ranges(distribution)
            if not is_allowed or not all(self._always_holds(each, setting, values) for each in subject.conditions):
                raise LeftOut("an assumption does not hold")
        except (CannotEvaluate, LeftOut):
            raise
        except NoValue:
            raise LeftOut("an assumption has no value") from None
        return {symbol: value for symbol, value in values.items() if value is not before[symbol]}, distribution

    def _is_independent(self, distribution: Distribution) -> bool:
        for groups in self.subject.scope.independence:
            coins = [frozenset().union(*(distribution.coins.get(name, ()) for name in group)) for group in groups]
            if any(first & second for first, second in itertools.combinations(coins, 2)):
                return False
        return True

    def _always_holds(self, condition: Term, setting: Setting, values: dict) -> bool:
        """At every outcome. What is assumed of a row X[i] may be meant of each, so it is tested on the first ones."""
        indices = indices_in(self.subject.scope, condition)
        own = {symbol: values.get(symbol) for symbol in condition.free}
        choices = itertools.product(map(fmpq, range(1, 7)), repeat=len(indices))
        for change in [{}, *(dict(zip(indices, row, strict=True)) for row in choices if row)]:
            answers = outcomes(partial(truth, condition, setting), setting, own | change)
            if not all(holds or (holds is None and not self.subject.is_random(condition)) for _, _, holds in answers):
                return False
        return True

    def described(self, point: Point) -> dict[str, Any]:
        """The numbers that moved; each independent group's distribution; and the outcome, if the claim is about one."""
        with ctx.workprec(128):
            values = self.realise(point, setting := Setting())
            moved, distribution = self._realised[point.key]  # type: ignore[misc]
            numbers = {symbol.name: value for symbol, value in moved.items()}
            claim = self.subject.claim
            return numbers | laws_in_words(distribution, claim.scope) | outcome_in_words(claim, setting, values)
