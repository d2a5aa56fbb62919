"""E, Var, Cov and P under a distribution on a few points, by visiting every outcome."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from flint import ctx, fmpq, fmpq_mat

from vsderive.evaluation import matrices
from vsderive.evaluation.program import Operation, Setting, Values, compiled, evaluates, whole
from vsderive.functions.balls import ONE, CannotEvaluate, Singular, Value, as_integer, sign
from vsderive.language.probability import givens, operands
from vsderive.language.terms import Term

Table = tuple[Value, ...]  # a value for each face of a die
Die = int | None  # each row of the samples has a die, known by its index; the other random names share one
_add, _subtract, _times = map(matrices.on_alike, (operator.add, operator.sub, operator.mul))


@dataclass(frozen=True, eq=False)
class Experiment:
    """Independent throws of dice, which decide every random name.

    A sequence has several tables, taken in turn along its index, unless its terms are alike. Those in `dependent` read
    the shared die throughout. If `is_tied`, the first row reads it too.
    """

    shared: tuple[fmpq, ...]
    row: tuple[fmpq, ...]
    variables: Mapping[Any, Table]
    sequences: Mapping[str, Sequence[Table]]
    dependent: frozenset[str] = frozenset()
    is_tied: bool = False
    known: dict[object, Value] = field(default_factory=dict, init=False, repr=False)

    def die(self, name: str, index: int) -> Die:
        return None if name in self.dependent or (self.is_tied and index == 1) else index

    def term(self, name: str, index: int, face: int) -> Value:
        tables = self.sequences[name]
        return tables[(index - 1) % len(tables)][face]


class _Unthrown(Exception):
    """An evaluation has asked for a die that this outcome has not thrown yet."""


@dataclass(eq=False)
class Outcome:
    experiment: Experiment
    faces: dict[Die, int]

    def face(self, die: Die) -> int:
        if die not in self.faces:
            raise _Unthrown(self, die)
        return self.faces[die]

    def variables(self) -> dict[Any, Value]:
        return {symbol: table[self.face(None)] for symbol, table in self.experiment.variables.items()}

    def sequences(self) -> dict[tuple[str, int], _Sequence]:
        return {(name, 1): _Sequence(self, name) for name in self.experiment.sequences}


@dataclass(frozen=True)
class _Sequence:
    """Stands in the setting where a declared function would."""

    outcome: Outcome
    name: str

    def evaluate(self, orders: tuple[int, ...], arguments: Sequence[Value]) -> Value:
        if (index := as_integer(arguments[0])) is None:
            raise CannotEvaluate("the index of a sample is not a whole number")
        experiment = self.outcome.experiment
        return experiment.term(self.name, index, self.outcome.face(experiment.die(self.name, index)))


def outcomes(
    measure: Callable[[Values], Any], setting: Setting, values: Values, samples: Sequence[str] = ()
) -> Iterator[tuple[fmpq, Outcome, Any]]:
    """Each outcome with its probability and its measurement. Only the dice that the measurement reads are thrown.

    The `samples` keep the values that they have at present, so that the probabilities are conditional on them.
    """
    experiment, outside = setting.experiment, setting.functions
    reads_shared = not experiment.variables.keys().isdisjoint(values)
    pending: list[tuple[fmpq, dict[Die, int]]] = [(ONE, {})]
    while pending:
        chance, faces = pending.pop()
        outcome = Outcome(experiment, faces)
        setting.functions = {**outside, **outcome.sequences()}
        try:
            measured = measure({**values, **outcome.variables()} if reads_shared else values)
        except _Unthrown as unthrown:
            owner, die = unthrown.args
            if owner is not outcome:
                raise
            options = _faces(experiment, die, {name: outside[name, 1] for name in samples})
            pending += [(chance * share, faces | {die: face}) for face, share in reversed(options)]
            continue
        finally:
            setting.functions = outside
        yield chance, outcome, measured


def _faces(experiment: Experiment, die: Die, samples: Mapping[str, _Sequence]) -> list[tuple[int, fmpq]]:
    if samples and (experiment.is_tied or not experiment.dependent.isdisjoint(samples)):
        raise CannotEvaluate("a whole sequence is given whose terms depend on other names")
    options = list(enumerate(experiment.shared if die is None else experiment.row))
    if die is None:
        return options
    for name, sample in samples.items():
        wanted = sample.evaluate((0,), [fmpq(die)])
        options = [(face, share) for face, share in options if are_equal(experiment.term(name, die, face), wanted)]
    total = sum(share for _, share in options)
    return [(face, share / total) for face, share in options]


def are_equal(first: Value, second: Value) -> bool:
    if first is second:
        return True
    return not any(map(sign, matrices.difference(first, second) if matrices.is_matrix(first) else [first - second]))


@evaluates("moment")
def _moment(term: Term) -> Operation:
    return whole(term, _remembered)


def _remembered(term: Term, setting: Setting, values: Values) -> Value:
    if (experiment := setting.experiment) is None:
        raise CannotEvaluate("an expectation needs a distribution")
    quantities = [part for part in givens(term) if part.kind != "sample" and not _is_condition(part)]
    wanted = {part: compiled(part)(setting, values) for part in quantities}
    inputs = [*wanted.values(), *(value for symbol, value in values.items() if symbol not in experiment.variables)]
    if any(part.kind == "sample" for part in givens(term)) or any(type(v) not in (fmpq, fmpq_mat) for v in inputs):
        return _value(term, setting, values, wanted)
    key = (term, ctx.prec, setting.backwards, *(value if type(value) is fmpq else str(value) for value in inputs))
    if key not in experiment.known:
        experiment.known[key] = _value(term, setting, values, wanted)
    return experiment.known[key]


def _is_condition(term: Term) -> bool:
    return term.kind in ("compare", "and", "or", "not") or term.value in ("True", "False")


def _value(term: Term, setting: Setting, values: Values, wanted: Mapping[Term, Value]) -> Value:
    conditions = list(filter(_is_condition, givens(term)))

    def measure(drawn: Values) -> list[Value] | None:
        is_match = all(are_equal(compiled(part)(setting, drawn), value) for part, value in wanted.items())
        if is_match and all(compiled(condition)(setting, drawn) for condition in conditions):
            return [compiled(part)(setting, drawn) for part in operands(term)]
        return None

    samples = [part.value for part in givens(term) if part.kind == "sample"]
    seen = [(chance, found) for chance, _, found in outcomes(measure, setting, values, samples) if found is not None]
    if not seen:
        raise Singular("the condition has probability 0")
    total = sum(chance for chance, _ in seen)

    def mean(of: Callable[[list[Value]], Value]) -> Value:
        return reduce(_add, (_times(of(found), chance / total) for chance, found in seen))

    first = mean(lambda found: found[0])
    if term.value == "E":
        return first
    last = mean(lambda found: found[-1])

    def product(found: list[Value]) -> Value:
        left, right = _subtract(found[0], first), _subtract(found[-1], last)
        return _times(left, right.transpose() if matrices.is_matrix(right) else right)

    return mean(product)


@evaluates("branches")
def _branches(term: Term) -> Operation:
    return Operation(None, [Term("cases", None, term.args)])
