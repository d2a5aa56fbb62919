"""A known law for each random name, chosen to meet what is assumed of it.

A name with no law becomes a formula in new, independent noise: its assumed mean, plus its assumed standard deviation
times a standard variable. NoProof means that no choice was found.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Set
from dataclasses import replace
from functools import partial

import sympy as sp

from vsderive.language import Scope, Term, lift, lower
from vsderive.language.expectation import Independence, Law, RandomName, Rows
from vsderive.language.lifting import applied_to
from vsderive.language.probability import givens
from vsderive.language.requirements import requirements
from vsderive.language.terms import ONE, TERMS, ZERO, compared, number, times, total, variable
from vsderive.verify.probability.names import Subject, Target, name_of, random_names
from vsderive.verify.prover import Context
from vsderive.verify.prover.core import NoProof
from vsderive.verify.prover.probability.statistics import named_law


def with_law(law: Law, rows: Rows = "") -> RandomName:
    """The record of a variable that has no name yet."""
    integer = bool(law.variable.is_integer)
    return RandomName(
        None,
        rows,
        law.low,
        law.high,
        not integer or law.low.is_infinite,
        not integer or law.high.is_infinite,
        integer,
        law,
    )


def own_term(record: RandomName) -> Term:
    """For a sample, the first row stands for each."""
    return applied_to(record.head, (ONE,)) if record.rows else variable(record.head)


class Choice:
    """With `is_coupled`, a name depends on an earlier one wherever that is allowed. Otherwise it never does.

    random    the names that are left, each with a law
    formulas  what stands for each of the others
    rules     the assumed means of names that are 0 or 1, which are their whole law
    needs     what must hold for the choice to be an allowed one
    chances   new numbers between 0 and 1, which the assumptions then decide
    texts     the choice in words, by name
    """

    def __init__(self, subject: Subject, is_coupled: bool) -> None:
        self.subject, self.scope, self._is_coupled = subject, subject.scope, is_coupled
        self.random: dict[str, RandomName] = {}
        self.formulas: dict[str, Term] = {}
        self.rules: list[Term] = []
        self.needs: list[Term] = []
        self.texts: dict[str, str] = {}
        self.chances: list[sp.Symbol] = []
        self._parents: dict[str, set[str]] = {}
        self._indices: dict[str, Term] = {}  # the i in the formula of a sequence whose rows differ
        self._units: dict[str, Term] = {}  # independent, with mean 0 and variance 1; the normal ones come first
        self._definitions = dict(self._defined())
        for name in sorted(subject.names, key=self._rank):
            partner = next((other for other in self._parents if is_coupled and self._may_follow(name, other)), None)
            self._choose(name, partner)
        self.random = {name: self._with_chosen_parameters(record) for name, record in self.random.items()}
        for name, parents in self._parents.items():
            kinds = {(self.random.get(each) or self.scope.random[each]).rows for each in parents}
            allowed = {"iid": {"iid"}, "independent": {"iid", "independent"}}.get(self.scope.random[name].rows, kinds)
            # Its rows must stay independent or alike, and it cannot be drawn after itself.
            if not kinds <= allowed or name in self._ancestors(parents):
                raise NoProof
        for groups in self.scope.independence:
            ancestries = [self._ancestors(group & self._parents.keys()) for group in groups]
            if any(first & second for first, second in itertools.combinations(ancestries, 2)):
                raise NoProof

    def _with_chosen_parameters(self, record: RandomName) -> RandomName:
        """A law or a range that holds another name must hold the formula that was chosen for that."""
        parts = (record.low, record.high, *(record.law.parameters if record.law else ()))
        named = {part for each in parts for part in lift(each).walk() if name_of(self.scope, part) in self.formulas}
        if not named:
            return record
        if any(lift(each).has("moment", "sum", "product") for each in parts):
            raise NoProof
        changes = {lower(part): lower(self.substituted(part)) for part in named}
        low, high, law = (each and each.xreplace(changes) for each in (record.low, record.high, record.law))
        return replace(record, low=low, high=high, law=law)

    def _defined(self) -> Iterator[tuple[str, Term]]:
        """Each assumption such as Y == a + b*X + Z, where Y is real and has no law. For a sample, in its first row."""
        scope, taken = self.scope, set[str]()
        for subject, value in (pair for f in self.subject.facts if f.value == "==" for pair in (f.args, f.args[::-1])):
            name, parents = name_of(scope, subject), random_names(scope, value)
            if not name or name in parents | taken or value.has("moment"):
                continue
            record, rows = scope.random[name], [part for part in value.parts("declared") if name_of(scope, part)]
            if record.law or record.integer or record.is_matrix or record.rows not in ("", "iid"):
                continue
            is_one_row = all(scope.random[each].rows == "iid" for each in (name, *parents)) and all(
                r.args == subject.args for r in rows
            )
            first = value.replaced({row: row.with_args(ONE) for row in rows}) if record.rows else value
            if not record.rows or (is_one_row and first.free.isdisjoint(subject.free)):
                taken |= {name, *parents}
                yield name, first

    def _rank(self, name: str) -> tuple[int, bool, int]:
        """Names with a law come first, then those whose moments are conditional, and those that are defined last."""
        depths = (len(target.given) for target in self.subject.targets if target.name == name)
        defined = list(self._definitions).index(name) if name in self._definitions else -1
        return defined, self.scope.random[name].law is None, max(depths, default=0)

    def _ancestors(self, names: Set[str]) -> set[str]:
        wider = set(names).union(*(self._parents.get(name, ()) for name in names))
        return wider if wider == names else self._ancestors(wider)

    def _may_follow(self, name: str, other: str) -> bool:
        mine, theirs = self.scope.random[name], self.scope.random[other]
        is_apart = any(each == name or self.subject.are_kept_apart(name, each) for each in self._ancestors({other}))
        return mine.rows == theirs.rows and not is_apart and not (mine.is_matrix or theirs.is_matrix)

    @property
    def independence(self) -> Independence:
        """The names that are left are independent, except where the law of one holds another."""
        families: list[frozenset[str]] = []
        for name in self.random:
            family = frozenset(self._ancestors({name}) & self.random.keys())
            related = [each for each in families if each & family]
            families = [*(each for each in families if each not in related), family.union(*related)]
        return tuple(families)

    def new_variable(self, name: str, record: RandomName) -> Term:
        """A further random name, independent of the others."""
        facts = {"integer" if record.integer else "real": True} | ({"nonnegative": True} if record.low == 0 else {})
        self.random[name] = replace(record, head=(sp.Function if record.rows else sp.Symbol)(name, **facts))
        return own_term(self.random[name])

    def _unused(self, label: str) -> str:
        return self._unused(f"{label}_") if label in self.scope.names or label in self.random else label

    def _noise(self, name: str, law: str, **parameters: sp.Expr) -> Term:
        label, is_sample, own = (
            self._unused(f"z_{name}"),
            bool(self.scope.random[name].rows),
            named_law(law, **parameters),
        )
        self.texts[label] = f"{{{'iid ' * is_sample}{own}}}"
        self._parents[name].add(label)
        return self.new_variable(label, with_law(own, "iid" if is_sample else ""))

    def _choose(self, name: str, partner: str | None) -> None:
        record = self.scope.random[name]
        self._parents[name] = random_names(self.scope, *self.subject.parameters(record))
        formula = self._under_its_law(name, partner) if record.law else self._without_a_law(name, partner)
        if formula is None:
            self.random[name] = record
        else:
            self.formulas[name] = self.substituted(formula)
            self.texts[name] = str(lower(self.formulas[name])).replace("(1)", "[i]" if record.rows else "(1)")

    def _under_its_law(self, name: str, partner: str | None) -> Term | None:
        """An increasing function of the partner that has the right law; or None, to stay as it is."""
        record = self.scope.random[name]
        mine, theirs = record.law, self.scope.random[partner].law if partner else None
        if mine is not None and record.is_matrix:
            self.needs += _to_be_a_covariance(mine.parameters[1], self.scope)
        if mine is None or record.is_matrix or self._parents[name]:
            return None
        if mine.family != "Normal":
            if partner is None or mine != theirs:
                return None
            self._parents[name].add(partner)
            return own_term(self.scope.random[partner])
        mean, spread = map(lift, mine.parameters)
        if partner not in self._units:
            self._units[name] = (own_term(record) - mean) / TERMS.sqrt(spread)
            return None
        if any({name, other} <= random_names(self.scope, f) for f in self.subject.facts for other in self._units):
            return mean + TERMS.sqrt(spread) * self._correlated(name, self._noise(name, "Normal(0, 1)"))
        self._parents[name].add(partner)
        return mean + TERMS.sqrt(spread) * self._units[partner]

    def _without_a_law(self, name: str, partner: str | None) -> Term | None:
        record, targets = self.scope.random[name], [target for target in self.subject.targets if target.name == name]
        facts = [fact for fact in self.subject.facts if name in random_names(self.scope, fact)]
        facts = [fact for fact in facts if not self.subject.is_of_two_rows(fact)]
        if record.rows in ("independent", "dependent") and (len(facts) != len(targets) or (targets and record.integer)):
            raise NoProof  # only a mean and a variance are met in every row
        if record.is_matrix or self._parents[name] or len({target.given for target in targets}) > 1:
            raise NoProof
        if name in self._definitions:
            self._parents[name] = random_names(self.scope, self._definitions[name])
            ends = [(">" if record.low_open else ">=", record.low), ("<" if record.high_open else "<=", record.high)]
            self.needs += [compared(own_term(record), sign, lift(end)) for sign, end in ends if not end.is_infinite]
            return self._definitions[name]
        if (
            not targets
            and record.is_two_valued
            and not record.rows
            and name in random_names(self.scope, *self.subject.facts)
        ):
            return self._with_free_chances(name)
        if not targets:
            return self._within_its_range(name, partner)
        if record.is_two_valued and targets[0].kind == "E":
            self._keep_as_a_rule(targets[0])
            return None
        return self._with_moments(name, targets)

    def _with_free_chances(self, name: str) -> Term:
        """An event has a chance of its own in each cell of the earlier events on which it may depend."""
        events = [other for other in self._parents if other != name and self.scope.random[other].is_two_valued]
        events = [other for other in events if self._may_follow(name, other)][:2]
        self._parents[name] |= set(events)
        parts = []
        for cell in itertools.product((1, 0), repeat=len(events)):
            mark = name + "".join(map(str, cell))
            chance = self._new_chance(mark)
            sides = (own_term(self.scope.random[event]) for event in events)
            coin = self._noise(name, "Bernoulli(p)", p=chance)
            parts.append(times(coin, *(side if holds else 1 - side for side, holds in zip(sides, cell, strict=True))))
        return total(*parts)

    def _within_its_range(self, name: str, partner: str | None) -> Term:
        record = self.scope.random[name]
        low, high = record.low, record.high
        if low.is_infinite and high.is_infinite and not record.integer:
            noise = self._noise(name, "Normal(1, 2)")
            self._parents[name] |= {partner} if partner else set()
            return noise + own_term(self.scope.random[partner]) if partner else noise
        coin = self._noise(name, "Bernoulli(1/3)")
        if high.is_infinite and self._is_coupled and not record.low_open:
            return lift(low) + 2 * coin
        if high.is_infinite:
            return (ZERO if low.is_infinite else lift(low)) + 1 + coin
        if low.is_infinite:
            return lift(high) - 1 - coin
        self.needs.append(compared(lift(low), "<", lift(high)))
        return lift(low) + (coin if record.integer else lift(high - low) * (1 + 2 * coin) / 4)

    def _assumed_value(self, target: Target) -> Term:
        """For the first row."""
        self._parents[target.name] |= random_names(self.scope, target.value)
        rows = [part for part in target.value.parts("declared") if name_of(self.scope, part)]
        if any(row.args != target.subject.args for row in rows):
            raise NoProof
        value = target.value.replaced({row: row.with_args(ONE) for row in rows})
        if (
            self.scope.random[target.name].rows in ("independent", "dependent")
            and target.subject.args[0].kind == "variable"
        ):
            index = self._indices.setdefault(target.name, variable(sp.Dummy("i", integer=True)))
            value = value.replaced({target.subject.args[0]: index})
            if any(need.need == "nonnegative" for need in requirements(value)):
                raise NoProof  # it may not be real in some row
        return value

    def _with_moments(self, name: str, targets: list[Target]) -> Term:
        record = self.scope.random[name]
        if record.integer:
            raise NoProof
        moments = {"E": ONE, "Var": ONE} | {target.kind: self._assumed_value(target) for target in targets}
        if self._indices.get(name) in {*moments["Var"].walk()}:  # the rows of which nothing is assumed need one too
            moments["Var"] = TERMS.Abs(moments["Var"])
        mean, scale = moments["E"], lift(sp.sqrt(lower(moments["Var"])))
        self.needs.append(compared(moments["Var"], ">=", ZERO))
        if record.low.is_infinite and record.high.is_infinite:
            return mean + scale * self._standard(name)
        # Two points, which must be lopsided if the mean is near an end of the range.
        share = self._new_chance(name) if self._is_coupled and not self._parents[name] else sp.S.Half
        below, above = (lift(sp.sqrt(odds)) for odds in (share / (1 - share), (1 - share) / share))
        limits = [(mean - scale * below, ">", record.low), (mean + scale * above, "<", record.high)]
        self.needs += [compared(extreme, sign, lift(end)) for extreme, sign, end in limits if not end.is_infinite]
        return mean + scale * ((below + above) * self._noise(name, "Bernoulli(p)", p=share) - below)

    def _standard(self, name: str) -> Term:
        """With mean 0 and variance 1. If coupled, it has the freedom that the other assumptions on it may need."""
        if not self._is_coupled:
            return self._noise(name, "Normal(0, 1)")
        facts = [fact for fact in self.subject.facts if name in random_names(self.scope, fact)]
        if any(
            part.args[1] is number(4) for fact in facts for part in fact.parts("pow") if self.subject.is_random(part)
        ):
            share = self._new_chance(name)  # the kurtosis is 1 over this
            coins = self._noise(name, "Bernoulli(p)", p=share), self._noise(name, "Bernoulli(1/2)")
            return coins[0] * (2 * coins[1] - 1) / TERMS.sqrt(variable(share))
        # It is skewed, for claims that hold of a normal law alone.
        return self._correlated(name, (5 * self._noise(name, "Bernoulli(1/5)") - 1) / 2)

    def _correlated(self, name: str, unit: Term) -> Term:
        """This standard variable, mixed with that of each earlier name to which an assumption ties this one."""
        ties = [random_names(self.scope, f) for f in self.subject.facts if not any(map(givens, f.parts("moment")))]
        standard = unit
        for other, theirs in reversed(self._units.items()):
            if any({name, other} <= tie for tie in ties) and self._may_follow(name, other):
                self._parents[name].add(other)
                correlation = 2 * variable(self._new_chance(name + other)) - 1
                standard = correlation * theirs + TERMS.sqrt(1 - correlation**2) * standard
        self._units[name] = unit
        return standard

    def _new_chance(self, mark: str) -> sp.Symbol:
        self.chances.append(sp.Symbol(self._unused(f"p_{mark}"), positive=True))
        return self.chances[-1]

    def _keep_as_a_rule(self, target: Target) -> None:
        chance = self._assumed_value(target)
        self._parents[target.name] |= random_names(self.scope, *target.given)
        self.rules.append(compared(Term("moment", "E", (target.subject, *target.given)), "==", target.value))
        self.needs += [compared(chance, ">", ZERO), compared(chance, "<", ONE)]

    def substituted(self, term: Term) -> Term:
        for name, formula in self.formulas.items():
            record = self.scope.random[name]
            if record.rows:
                term = term.rewritten(partial(self._in_any_row, name))
            else:
                term = term.replaced({variable(record.head): formula})
        if random_names(self.scope, term) & self.formulas.keys():  # the formulas go round in a circle
            raise NoProof
        return term

    def _in_any_row(self, name: str, part: Term) -> Term:
        formula = self.formulas[name]
        rows = [row for row in formula.parts("declared") if row.value[0].__name__ in self.random | self.scope.random]
        if part.kind == "declared" and part.value[0] == self.scope.random[name].head:
            index = {self._indices[name]: part.args[0]} if name in self._indices else {}
            return formula.replaced({row: row.with_args(*part.args) for row in rows} | index)
        if part.kind != "sample" or part.value != name:
            return part
        # To be given a sample is to be given its noise, if the one decides the other.
        if len(rows) != 1 or name in self._definitions or any(target.name == name for target in self.subject.targets):
            raise NoProof
        return Term("sample", rows[0].value[0].__name__)


def _to_be_a_covariance(matrix: sp.MatrixExpr, scope: Scope) -> list[Term]:
    """A witness must give a normal vector a semidefinite covariance. NoProof where that cannot be seen."""
    scale, factors = matrix.as_coeff_matrices() if isinstance(matrix, sp.MatMul) else (sp.S.One, [matrix])
    while len(factors) > 1 and factors[0] == factors[-1].T:
        factors = factors[1:-1]
    if len(factors) == 1 and isinstance(grid := factors[0], sp.MatrixBase) and grid == grid.T:
        rows = (list(each) for size in range(grid.rows) for each in itertools.combinations(range(grid.rows), size + 1))
        return [compared(lift(each), ">=", ZERO) for each in (scale, *(grid.extract(r, r).det() for r in rows))]
    if len(factors) == 1 and isinstance(factors[0], sp.Inverse):
        return [compared(lift(scale), ">=", ZERO), *_to_be_a_covariance(factors[0].arg, scope)]
    is_declared = all(each.is_Identity or Context(scope).kind_of(each).startswith("positive") for each in factors)
    if len(factors) > 1 or not is_declared:
        raise NoProof
    return [compared(lift(scale), ">=", ZERO)]
