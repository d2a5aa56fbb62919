"""Distributions on a few rational points, drawn at random. The first ones are the simplest.

Each name is a function of some independent coins. Names that are assumed independent share no coin, and the others
often do. A die, as the evaluation has it, is all the coins of one row, or all those of the other names, thrown at once.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from random import Random

import sympy as sp
from flint import fmpq, fmpq_mat

from vsderive.evaluation import Setting, Values, compiled
from vsderive.evaluation.moments import Experiment, Table
from vsderive.functions.balls import LeftOut, Value, as_integer
from vsderive.language import lift
from vsderive.language.expectation import RandomName
from vsderive.verify.probability.names import Subject, random_names

Coin = tuple[fmpq, ...]
_HALVES = (fmpq(1, 2), fmpq(1, 2))
# With these chances, any variable has a rational standard deviation.
_TWO_FACES: list[Coin] = [_HALVES, (fmpq(4, 5), fmpq(1, 5)), (fmpq(1, 5), fmpq(4, 5)), (fmpq(9, 10), fmpq(1, 10))]
_SKEWED: list[Coin] = [(fmpq(k - 1, k), fmpq(1, k)) for k in (3, 4, 26, 101)]
_THREE_FACES: list[Coin] = [(fmpq(1, 3),) * 3, *((fmpq(1, k), fmpq(k - 2, k), fmpq(1, k)) for k in (4, 8, 18, 200))]
FOUR_FACES = (fmpq(1, 4),) * 4
MOST_OUTCOMES, PERIOD = 36, 3


@dataclass(frozen=True)
class Distribution:
    """`faces` says, for each name and each face of its die, which faces of its own coins that is."""

    experiment: Experiment
    faces: dict[str, list[tuple[int, ...]]]
    coins: dict[str, frozenset[int]]


def has_few_outcomes(record: RandomName) -> bool:
    return record.law is None or (record.integer and not record.high.is_infinite)


class Drawer:
    def __init__(self, subject: Subject, setting: Setting, values: Values, draw: int) -> None:
        self.subject, self.records = subject, subject.scope.random
        self.setting, self.values, self.draw, self.random = setting, values, draw, Random(draw)
        moments = [moment for term in subject.terms for moment in term.parts("moment")]
        self.given = {name for m in moments for name in random_names(subject.scope, *m.args[1 + (m.value == "Cov") :])}
        self.has_whole_sample = any(term.has("sample") for term in subject.terms)
        self.coins: list[Coin] = []
        self.reads: dict[str, list[int]] = {}
        self.quantiles: dict[str, list[Value]] = {}

    def distribution(self) -> Distribution:
        names, records = self.subject.names, self.records
        rows = [name for name in names if records[name].rows in ("iid", "independent")]
        others = [name for name in names if name not in rows]
        is_apart = any(self.subject.are_kept_apart(a, b) for a in rows for b in others)
        # What is assumed of one row is meant of each, and only the first can be tied to the other names.
        mixed = (random_names(self.subject.scope, fact) for fact in self.subject.facts)
        is_apart |= any(each.intersection(rows) and each.intersection(others) for each in mixed)
        is_tied = bool(rows and others and self.draw % 2 and not is_apart and not self.has_whole_sample)
        dice, faces = [], dict[str, list[tuple[int, ...]]]()
        for group in [names] if is_tied else [others, rows]:
            first = len(self.coins)
            self._assign_coins(group)
            throws = list(itertools.product(*(range(len(coin)) for coin in self.coins[first:])))
            if len(throws) > MOST_OUTCOMES:
                raise LeftOut("there are too many outcomes")
            chances = (math.prod(map(tuple.__getitem__, self.coins[first:], throw), start=fmpq(1)) for throw in throws)
            dice.append(tuple(chances))
            faces |= {name: [tuple(throw[k - first] for k in self.reads[name]) for throw in throws] for name in group}
        tables = {name: self._tables(name, faces[name]) for name in names}
        variables = {records[name].head: tables[name][0] for name in names if not records[name].rows}
        sequences = {name: tables[name] for name in names if records[name].rows}
        dependent = frozenset(name for name in sequences if records[name].rows == "dependent")
        experiment = Experiment(dice[0], dice[-1], variables, sequences, dependent, is_tied)
        return Distribution(experiment, faces, {name: frozenset(self.reads[name]) for name in names})

    def _new_coin(self, coin: Coin) -> int:
        self.coins.append(coin)
        return len(self.coins) - 1

    def _assign_coins(self, names: list[str]) -> None:
        """One coin for each class of names that may depend on each other. Every fifth draw keeps all names apart."""
        subject, random, classes = self.subject, self.random, list[list[str]]()
        spread = {target.name for target in subject.targets if target.kind == "Var"}
        for name in random.sample(names, len(names)):
            if name in spread and self.records[name].is_matrix:
                self.reads[name] = [self._new_coin(FOUR_FACES)]
                continue
            allowed = [each for each in classes if not any(subject.are_kept_apart(name, other) for other in each)]
            if allowed and self.draw % 5 != 2:
                random.choice(allowed).append(name)
            else:
                classes.append([name])
        for members in classes:
            coin = self._new_coin(self._coin_for(members, is_alone=len(classes) == 1))
            self.reads |= {name: [coin] for name in members}
        shared = [self.reads[members[0]][0] for members in classes]
        for name in (name for members in classes for name in members if name not in self.quantiles):
            is_free = not any(subject.are_kept_apart(name, other) for other in names)
            is_conditional = any(target.name == name and target.given for target in subject.targets)
            if is_free and self.draw % 5 != 2 and random.random() < 0.5:
                self.reads[name] = list(shared)
            # With a coin of its own, a name is no mere function of what is given.
            is_beside_a_given = bool(self.given - {name} and names[1:])
            if is_conditional or (is_beside_a_given and random.random() < (0.2 if name in self.given else 0.6)):
                self.reads[name].append(self._new_coin(random.choice(_TWO_FACES[: 1 + self.draw // 4])))

    def _coin_for(self, members: list[str], is_alone: bool) -> Coin:
        """Names with a law are its quantiles, so the coin cuts [0, 1] wherever one of those jumps."""
        laws = {name: self._masses(self.records[name]) for name in members if self.records[name].law}
        if not laws:
            options = _TWO_FACES[: 1 + self.draw // 2]
            options += _SKEWED * (self.draw > 12) + _THREE_FACES * (self.draw > 6 and is_alone)
            return self.random.choice(options + [FOUR_FACES] * (self.draw > 20 and is_alone))
        totals = {name: list(itertools.accumulate(mass for _, mass in law)) for name, law in laws.items()}
        cuts = sorted({fmpq(0), *itertools.chain(*totals.values())})
        for name, law in laws.items():
            self.quantiles[name] = [law[sum(total < cut for total in totals[name])][0] for cut in cuts[1:]]
        return tuple(high - low for low, high in itertools.pairwise(cuts))

    def _masses(self, record: RandomName) -> list[tuple[Value, fmpq]]:
        law = record.law
        assert law is not None
        low, high = (as_integer(self._value(end)) for end in (law.low, law.high))
        has_parents = bool(random_names(self.subject.scope, *self.subject.parameters(record)))
        if low is None or high is None or high - low > 8 or has_parents:
            raise LeftOut("a law has too many outcomes, or a random parameter")
        mass = compiled(law.density)
        found = [(fmpq(k), mass(self.setting, {**self.values, law.variable: fmpq(k)})) for k in range(low, high + 1)]
        if any(type(chance) is not fmpq or chance < 0 for _, chance in found) or sum(c for _, c in found) != 1:
            raise LeftOut("the probabilities of a law are not rational")
        return [pair for pair in found if pair[1] > 0][:: self.random.choice((1, 1, -1)) if self.draw else 1]

    def _value(self, expression: object) -> Value:
        return compiled(expression)(self.setting, self.values)

    def _tables(self, name: str, faces: list[tuple[int, ...]]) -> list[Table]:
        record = self.records[name]
        if name in self.quantiles:
            return [tuple(self.quantiles[name][face[0]] for face in faces)]
        is_alike = record.rows in ("", "iid") or (self.draw % 3 == 2 and bool(self.subject.facts))
        return [self._table(record, faces) for _ in range(1 if is_alike else PERIOD)]

    def _table(self, record: RandomName, faces: list[tuple[int, ...]]) -> Table:
        distinct, pool = list(dict.fromkeys(faces)), self._pool(record)
        if record.is_matrix:
            rows, columns = (int(self._value(size)) for size in record.head.shape)
            entries = [self.random.choices(pool, k=rows * columns) for _ in distinct]
            chosen = [fmpq_mat(rows, columns, each) for each in entries]
        elif len(distinct) <= len(pool) and self.random.random() < 0.8:
            chosen = self.random.sample(pool, len(distinct))
        else:
            chosen = self.random.choices(pool, k=len(distinct))
        return tuple(chosen[distinct.index(face)] for face in faces)

    def _pool(self, record: RandomName) -> list[fmpq]:
        """Small numbers at first. Later also the claim's own, where a tail begins, and other scales."""
        pool = [fmpq(k) for k in (0, 1, 2, -1, 3, -2)][: 3 + self.draw // 2]
        if self.draw > 8 and self.draw % 2:
            own = [value for value in self.values.values() if type(value) is fmpq]
            pool = [fmpq(0), *(k * value for value in own for k in (1, -1, 2)), *(a + b for a in own for b in own)]
        elif self.draw > 8 and self.draw % 4:
            scale = self.random.choice([fmpq(1, 2), fmpq(1, 10), fmpq(10), fmpq(1, 100)])
            pool = [scale * value for value in pool]
        ends = [self._value(end) for end in (record.low, record.high) if not self._is_far(end)]
        ends = [end for end in ends if type(end) is fmpq]
        inner = [ends[0] + (ends[1] - ends[0]) * fmpq(k, 4) for k in (1, 2, 3)] if ends[1:] else []
        pool = [value for value in dict.fromkeys([*pool, *ends]) if self._is_allowed(record, value)]
        near = [*inner, *(end + step for end in ends for step in (1, -1, 2, -2, 3))] if len(pool) < 3 else []
        if not (pool := [value for value in dict.fromkeys([*pool, *near]) if self._is_allowed(record, value)]):
            raise LeftOut("a random variable has no simple value")
        return pool

    def _is_far(self, end: sp.Expr) -> bool:
        """An end that is itself random is left to the test of the assumptions."""
        return bool(end.is_infinite or (not end.is_number and random_names(self.subject.scope, lift(end))))

    def _is_allowed(self, record: RandomName, value: Value) -> bool:
        ends = [(record.low, 1, record.low_open), (record.high, -1, record.high_open)]
        gaps = [(side * (value - self._value(end)), is_open) for end, side, is_open in ends if not self._is_far(end)]
        is_whole = not record.integer or as_integer(value) is not None
        return is_whole and all(gap > 0 or (gap == 0 and not is_open) for gap, is_open in gaps)

    def is_within_ranges(self, distribution: Distribution) -> bool:
        """For the sequences. The range of any other name is one of the claim's conditions."""
        tables = distribution.experiment.sequences
        pairs = ((self.records[name], value) for name in tables for table in tables[name] for value in table)
        are_whole = (
            as_integer(value) is not None
            for head, table in distribution.experiment.variables.items()
            if head.is_integer
            for value in table
        )
        return all(itertools.starmap(self._is_allowed, pairs)) and all(are_whole)
