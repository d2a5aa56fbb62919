"""Bend a drawn distribution, or the numbers beside it, to meet assumed equations exactly. All is tested afterwards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp
from flint import fmpq, fmpq_mat

from vsderive.evaluation import Setting, compiled
from vsderive.evaluation.moments import outcomes
from vsderive.functions.balls import HALF, LeftOut, NoValue, Value, power
from vsderive.language import Term
from vsderive.verify.probability.distributions import Distribution
from vsderive.verify.probability.names import Subject, Target, name_of, random_names

# Four equally likely points with mean 0 and the identity as their covariance.
_CORNERS = ((1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1))


class Fitter:
    """`values` is changed in place. With `moves_numbers`, a number gives way before a distribution does."""

    def __init__(self, subject: Subject, distribution: Distribution, setting: Setting, values: dict) -> None:
        self.subject, self.setting, self.values = subject, setting, values
        self._use(distribution)
        records = [subject.scope.random[name] for name in subject.names]
        self.settled = {symbol for record in records for part in subject.parameters(record) for symbol in part.free}

    def _use(self, distribution: Distribution) -> None:
        self.distribution, self.setting.experiment = distribution, distribution.experiment

    def fitted(self, moves_numbers: bool) -> Distribution:
        for target in self.subject.targets:
            gap = Term("moment", target.kind, (target.subject, *target.given)) - target.value
            has_law = self.subject.scope.random[target.name].law is not None
            is_met = not target.given and (moves_numbers or has_law) and self._by_a_number(gap)
            if not is_met and not has_law:
                self._reshape(target)
            self.settled |= gap.free
        for fact in self.subject.facts:
            if fact.value == "==" and not self._holds(fact):
                gap = fact.args[0] - fact.args[1]
                _ = self._by_definition(fact) or self._by_a_number(gap) or self._by_one_value(gap)
            self.settled |= fact.free
        return self.distribution

    def _holds(self, fact: Term) -> bool:
        return all(
            holds for _, _, holds in outcomes(partial(compiled(fact), self.setting), self.setting, self._own(fact))
        )

    def _own(self, *terms: Term) -> dict:
        return {symbol: self.values.get(symbol) for term in terms for symbol in term.free}

    def _on_faces(self, subject: Term, *terms: Term) -> list[tuple[fmpq, list[Value]]]:
        """The chance of each face of the subject's die, with the values there of the subject and the terms."""
        parts = [compiled(term) for term in (subject, *terms)]
        found = list(
            outcomes(
                lambda drawn: [part(self.setting, drawn) for part in parts], self.setting, self._own(subject, *terms)
            )
        )
        if any(len(outcome.faces) != 1 for _, outcome, _ in found):
            raise LeftOut("an equation ties several rows together")
        return [(chance, measured) for chance, _, measured in found]

    def _set(self, subject: Term, table: list[Value], sources: set[str]) -> None:
        if any(type(value) not in (fmpq, fmpq_mat) for value in table):
            raise LeftOut("a value would not be rational")
        name, (experiment, coins) = self._name(subject), (self.distribution.experiment, self.distribution.coins)
        if subject.kind == "variable":
            experiment = replace(experiment, variables={**experiment.variables, subject.value: tuple(table)})
        else:
            tables = list(experiment.sequences[name])
            tables[(int(compiled(subject.args[0])(self.setting, self.values)) - 1) % len(tables)] = tuple(table)
            experiment = replace(experiment, sequences={**experiment.sequences, name: tables})
        coins = {**coins, name: coins[name].union(*(coins[source] for source in sources))}
        self._use(replace(self.distribution, experiment=experiment, coins=coins))

    def _name(self, subject: Term) -> str:
        return name_of(self.subject.scope, subject) or ""

    def _reshape(self, target: Target) -> None:
        """Shift or scale the variable, separately for each value of what is given."""
        scope, coins = self.subject.scope, self.distribution.coins
        given = [_row_of(scope, part, target.subject) for part in target.given]
        seen = self._on_faces(target.subject, target.value, *given)
        groups, table = defaultdict(list), [measured[0] for _, measured in seen]
        for face, (_, measured) in enumerate(seen):
            groups[str(measured[2:])].append(face)
        for faces in groups.values():
            total, wanted = sum(seen[face][0] for face in faces), seen[faces[0]][1][1]
            shares = [(seen[face][0] / total, table[face]) for face in faces]
            mean = sum((share * value for share, value in shares[1:]), shares[0][0] * shares[0][1])
            for face in faces:
                if target.kind == "E":
                    table[face] = table[face] - mean + wanted
                elif type(mean) is fmpq_mat:
                    corner = _CORNERS[self.distribution.faces[target.name][face][0]]
                    table[face] = mean + _root(wanted) * fmpq_mat(mean.nrows(), 1, corner[: mean.nrows()])
                elif spread := sum(share * (value - mean) ** 2 for share, value in shares):
                    table[face] = mean + (table[face] - mean) * power(wanted / spread, HALF)
        parents = {name for name in random_names(scope, *given) if coins[name] & coins[target.name]}
        self._set(target.subject, table, parents | random_names(scope, target.value))

    def _by_definition(self, fact: Term) -> bool:
        scope = self.subject.scope
        for subject, value in (fact.args, fact.args[::-1]):
            name, sources = self._name(subject), random_names(scope, value)
            if name and name not in sources and scope.random[name].law is None:
                self._set(subject, [measured[1] for _, measured in self._on_faces(subject, value)], sources)
                return True
        return False

    def _by_a_number(self, gap: Term) -> bool:
        free = gap.free - self.settled - self.distribution.experiment.variables.keys()
        for symbol in sorted((s for s in free if s.is_Symbol and not s.is_integer), key=str):
            if self._solved(gap, partial(self.values.__setitem__, symbol), self.values[symbol]):
                return True
        return False

    def _by_one_value(self, gap: Term) -> bool:
        scope, targeted = self.subject.scope, {target.name for target in self.subject.targets}
        subjects = [part for part in gap.walk() if self._name(part) and part.kind != "sample" and part.free <= gap.free]
        for subject in sorted(subjects, key=lambda part: self._name(part) in targeted):
            if scope.random[name := self._name(subject)].law is None:
                table, faces = [measured[0] for _, measured in self._on_faces(subject)], self.distribution.faces[name]

                def put(value: Value, subject: Term = subject, table: list = table, faces: list = faces) -> None:
                    self._set(
                        subject,
                        [value if face == faces[-1] else old for face, old in zip(faces, table, strict=True)],
                        set(),
                    )

                if len(faces) == len(table) and self._solved(gap, put, table[-1]):
                    return True
        return False

    def _solved(self, gap: Term, put: Callable[[Value], None], start: Value) -> bool:
        """Take the gap to be quadratic in one number, and try its rational roots."""

        def at(value: Value) -> Value:
            put(value)
            with suppress(NoValue):
                return next(outcomes(partial(compiled(gap), self.setting), self.setting, self._own(gap)))[2]
            return None

        if type(start) is not fmpq:
            return False
        seen = [at(start + step) for step in range(3)]
        if all(type(value) is fmpq for value in seen) and any(at(start + step) == 0 for step in _roots(*seen)):
            return True
        put(start)
        return False


def _roots(first: fmpq, second: fmpq, third: fmpq) -> Iterator[fmpq]:
    """Of the parabola with these values at 0, 1 and 2, the greater first."""
    a = (first - 2 * second + third) / 2
    b = second - first - a
    if a == 0:
        yield from [-first / b] if b != 0 else [fmpq(0)]
    elif b * b >= 4 * a * first and type(root := power(b * b - 4 * a * first, HALF)) is fmpq:
        yield from sorted(((-b + side * root) / (2 * a) for side in (1, -1)), reverse=True)


def _root(covariance: Value) -> fmpq_mat:
    """Its Cholesky factor, if that is rational."""
    if type(covariance) is fmpq_mat and covariance.nrows() <= len(_CORNERS[0]):
        with suppress(ValueError):
            factor = sp.Matrix(
                [[sp.Rational(int(x.p), int(x.q)) for x in row] for row in covariance.tolist()]
            ).cholesky()
            if all(entry.is_Rational for entry in factor):
                return fmpq_mat(*factor.shape, [fmpq(entry.p, entry.q) for entry in factor])
    raise LeftOut("a covariance matrix has no small rational root")


def _row_of(scope: object, given: Term, subject: Term) -> Term:
    """Of a whole sample, only the subject's own row bears on it."""
    if given.kind != "sample":
        return given
    if subject.kind != "declared":
        raise LeftOut("a variable is conditioned on a whole sample")
    return Term("declared", (scope.random[given.value].head, (0,)), subject.args)  # type: ignore[attr-defined]
