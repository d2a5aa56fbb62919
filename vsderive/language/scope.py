"""The names that a formula may use, and what is assumed of them."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy as sp

from vsderive.language import declarations, randomness
from vsderive.language.builder import Builder, located
from vsderive.language.conditions import condition
from vsderive.language.declarations import Declaration, DeclaredFunction, DeclaredMatrix, Variable, read_declaration
from vsderive.language.errors import FormulaError
from vsderive.language.expectation import Independence, RandomName
from vsderive.language.latex.equations import latex_name
from vsderive.language.lowering import lower
from vsderive.language.names import plain_name, subscripts
from vsderive.language.requirements import requirements
from vsderive.language.terms import ZERO, Term, compared, conjuncts, variable
from vsderive.language.text import parse_text
from vsderive.language.tree import Node


@dataclass(frozen=True)
class Definition:
    """A formula that is written out wherever its name is used."""

    parameters: tuple[str, ...]
    body: Node


@dataclass(frozen=True)
class _Sources:
    meanings: dict[str, Declaration | Definition] = field(default_factory=dict)
    assume: tuple[Node, ...] = ()
    values: dict[str, sp.Basic] = field(default_factory=dict)


class Scope:
    """Declared variables, functions and matrices, with assumptions and definitions. It never changes once made.

    `facts` are the assumptions as terms, and `assumptions` the same for the prover. An assumed limit, such as
    "n*h -> oo", is in neither: `tendings` has its term, and `limits` the pair (expression, point) for the prover.
    A random name is also among the variables, functions or matrices. `independence` has each assumption of that kind.
    """

    def __init__(self, declare: Mapping[str, str] | None = None, assume: Iterable[str] | str | None = ()) -> None:
        self._resolve(_Sources(_declared(declare), _assumed(assume)))

    def extended(
        self,
        declare: Mapping[str, str] | None = None,
        assume: Iterable[str] | str | None = (),
        define: Mapping[str, str] | None = None,
    ) -> "Scope":
        """This scope with more in it. A new meaning replaces an old one; a key such as "g(t)" takes arguments."""
        declared, defined = _declared(declare), dict(_definition(*item) for item in _items(define, "define"))
        if both := declared.keys() & defined.keys():
            raise FormulaError(f"{min(both)} is both declared and defined", suggestion="Keep one of the two.")
        meanings = self._sources.meanings | declared | defined
        return self._with(meanings=meanings, assume=self._sources.assume + _assumed(assume))

    def assuming(self, conditions: Iterable[Node]) -> "Scope":
        """This scope under the conditions that follow an equation."""
        return self._with(assume=(*self._sources.assume, *conditions))

    def with_values(self, values: Mapping[str, sp.Basic]) -> "Scope":
        """Names for ready expressions, whose symbols and functions are matched to this scope's by name."""
        return self._with(values=self.values | {name: sp.sympify(value, strict=True) for name, value in values.items()})

    def restated(
        self, facts: Iterable[Term], random: Mapping[str, RandomName], independence: Iterable[Independence] = ()
    ) -> "Scope":
        """The same names, with other facts and another account of what is random. It is not to be extended."""
        scope = copy(self)
        scope.variables, scope.functions = dict(self.variables), dict(self.functions)
        scope.random, scope.independence = dict(random), tuple(independence)
        scope._assume(facts)
        return scope

    def is_function(self, name: str) -> bool:
        takes_arguments = name in self.definitions and bool(self.definitions[name].parameters)
        return takes_arguments or name in self.functions

    def is_kernel(self, name: str) -> bool:
        return name in self.functions and self.functions[name].kernel_order > 0

    def takes_subscripts(self, name: str) -> bool:
        """Whether x_i is x(i). For another function, a subscript could be a label or a derivative."""
        return self.functions[name].sequence if name in self.functions else self.is_function(name)

    def names_behind(self, node: Node, bound: frozenset[str] = frozenset()) -> set[str]:
        """The free names of a formula, and those of the definitions and laws that it uses."""
        found, pending = set[str](), [use.value for use in node.free_names()]
        while pending:
            if (name := pending.pop()) in found or name in bound:
                continue
            found.add(name)
            if name in self.values:
                pending += map(str, self.values[name].free_symbols)
            elif name in self.definitions or name in self.random:
                pending += [use.value for use in _uses(self._meanings[name])] if name in self._meanings else []
        return found

    def moving_with(self, symbols: Iterable[sp.Symbol]) -> set[sp.Symbol]:
        """These variables, those of the assumed limits, and all that an assumption or an interval ties to them."""
        moving = set(symbols).union(*(tending.free for tending in self.tendings))
        ties = [*self.facts, *(each for declared in self.variables.values() for each in declared.conditions)]
        while more := {symbol for tie in ties if tie.free & moving for symbol in tie.free} - moving:
            moving |= more
        return moving

    def moving_in(self, term: Term) -> set[sp.Symbol]:
        """The same, for the variables that the remainders of this term name."""
        return self.moving_with(part.args[1].value for part in term.parts("remainder") if part.args[1:])

    def shaped_by(self, symbols: set[sp.Symbol], term: Term) -> str | None:
        """A matrix in the term whose size depends on one of these variables, or a density whose support does."""
        called = {call.value[0].__name__ for call in term.parts("declared")}
        shapes = {name: each.symbol.shape for name, each in self.matrices.items() if each.symbol in term.free}
        shapes |= {name: each.density_on or () for name, each in self.functions.items() if name in called}
        return next((name for name, shape in shapes.items() if sp.Tuple(*shape).free_symbols & symbols), None)

    def check_subscripts(self, names: Iterable[str], moving: Iterable[str], place: Node) -> None:
        """Whoever writes h_n, g_n(x) or A_{1n} means that it changes with n, but a declared name stays fixed."""
        for name in sorted({*names} & {*self.variables, *self.functions, *self.matrices}):
            if label := min(subscripts(name).intersection(moving), default=None):
                stem = name.partition("_")[0] if "_" in name else name[0]
                advice = f'Declare {stem} as a "real sequence" or a function of {label}, or rename {name}.'
                raise place.error(f"{name} is declared as one name, so it does not change with {label}", advice)

    def _with(self, **changes: Any) -> "Scope":
        scope = Scope()
        scope._resolve(replace(self._sources, **changes))
        return scope

    def _resolve(self, sources: _Sources) -> None:
        meanings = _implied_dimensions(sources.meanings) | sources.meanings
        assumed = [part for node in sources.assume for part in randomness.conjuncts(node)]
        for pair in filter(None, map(randomness.assumed_law, assumed)):
            meanings = randomness.with_law(meanings, *pair)
        self._sources, self._meanings, self.values = sources, meanings, sources.values
        self.names = frozenset({*meanings, *self.values})
        self.definitions = {name: meaning for name, meaning in meanings.items() if isinstance(meaning, Definition)}
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, DeclaredFunction] = {}
        self.matrices: dict[str, DeclaredMatrix] = {}
        self.random: dict[str, RandomName] = {}
        self.tendings: tuple[Term, ...] = ()
        self.facts: tuple[Term, ...] = ()
        self.assumptions: tuple[sp.Basic, ...] = ()
        facts = []
        for name in _in_order(meanings):
            if isinstance(meaning := meanings[name], Declaration):
                facts += self._declare(name, meaning)
        self.independence = tuple(randomness.independence(self, n) for n in assumed if randomness.is_independence(n))
        for node in assumed:
            if randomness.is_independence(node) or randomness.assumed_law(node):
                continue
            if lower(fact := condition(Builder(self), node)) == sp.false:
                raise node.error("this assumption contradicts the declarations")
            if fact.has("law"):
                raise node.error("a distribution can be assumed only of a name", "Write X ~ Normal(0, 1).")
            with located(node):
                requirements(fact)
            facts += conjuncts(fact)
        facts = [randomness.at_every_value(self, fact, facts) for fact in facts]
        self.tendings = tuple(fact for fact in facts if fact.kind == "compare" and fact.value == "->")
        self.limits = tuple(tuple(map(lower, tending.args)) for tending in self.tendings)
        self._assume(fact for fact in facts if fact not in self.tendings)

    def _assume(self, facts: Iterable[Term]) -> None:
        self.facts = tuple(facts)
        lowered = (
            part for fact in self.facts for part in (*sp.ordered(sp.And.make_args(lower(fact))), *_implied(fact))
        )
        self.assumptions = tuple(dict.fromkeys(part for part in lowered if part != sp.true))

    def _declare(self, name: str, declaration: Declaration) -> list[Term]:
        if declaration.random:
            return [part for need in randomness.declare_random(self, name, declaration) for part in conjuncts(need)]
        if declaration.noun in ("function", "sequence", "kernel"):
            self.functions[name] = declarations.declare_function(name, declaration, Builder(self))
        elif declaration.noun == "matrix":
            self.matrices[name] = declarations.declare_matrix(name, declaration, Builder(self))
        else:
            with located(declaration.parts[0]):
                self.variables[name] = declarations.declare_variable(name, declaration, Builder(self))
            if declaration.quality == "nonzero":  # kept off the symbol, where it would make this relation just True
                return [compared(variable(self.variables[name].symbol), "!=", ZERO)]
        return []


def _implied(fact: Term) -> list[sp.Basic]:
    """A relation holds only where its sides are real: sqrt(x)**2 < 4 says that x >= 0."""
    needs = requirements(fact) if fact.kind == "compare" else ()
    plain = (item for item in needs if item.where == sp.true and not item.ranges and not item.expression.is_number)
    return [sp.Ge(item.expression, 0, evaluate=False) for item in plain if item.need == "nonnegative"]


def _items(table: Mapping[str, Any] | None, what: str) -> Iterable[tuple[str, Any]]:
    if table is not None and not isinstance(table, Mapping):
        raise FormulaError(f'{what} takes a table of names, such as {{"x": "..."}}, not {type(table).__name__}')
    return (table or {}).items()


def _declared(declare: Mapping[str, str] | None) -> dict[str, Declaration | Definition]:
    """A key may list several names, as in "a, b"."""
    meanings: dict[str, Declaration | Definition] = {}
    for key, text in _items(declare, "declare"):
        for written in str(key).split(","):
            if (name := plain_name(written.strip().removeprefix("\\")) or latex_name(written)) is None:
                advice = "A name is a letter followed by letters, digits or _, such as mu_2 or fhat."
                raise FormulaError("this cannot be declared, since it is no name", str(key), 0, advice)
            meanings[name] = randomness.read_any_declaration(name, text)
    return meanings


def _assumed(assume: Iterable[str] | str | None) -> tuple[Node, ...]:
    if not isinstance(assume, Iterable | None):
        raise FormulaError('assume takes a list of conditions, such as ["a < b"]')
    return tuple(map(parse_text, [assume] if isinstance(assume, str) else assume or ()))


def _definition(key: str, text: str | float) -> tuple[str, Definition]:
    head = parse_text(key)
    parameters = tuple(child.value for child in head.children if child.kind == "name")
    if head.kind not in ("name", "call") or len(set(parameters)) != len(head.children):
        raise head.error("this cannot be defined", 'Define a name, such as "alpha", or a function, such as "g(s, t)".')
    return head.value, Definition(parameters, parse_text(repr(text) if type(text) in (int, float) else text))  # type: ignore[arg-type]


def _implied_dimensions(meanings: Mapping[str, Declaration | Definition]) -> dict[str, Declaration | Definition]:
    matrices = [item for item in meanings.values() if isinstance(item, Declaration) and item.noun == "matrix"]
    sizes = [node.value for item in matrices for part in item.parts for node in part.walk() if node.kind == "name"]
    laws = (
        node for item in meanings.values() if isinstance(item, Declaration) and item.law for node in item.law.walk()
    )
    sizes += [size.value for node in laws if node.value == "Identity" for size in node.children if size.kind == "name"]
    return {name: read_declaration(name, "positive integer") for name in sizes}


def _uses(meaning: Declaration | Definition) -> list[Node]:
    """The names in a meaning, apart from its own parameters and the variables that it binds."""
    if isinstance(meaning, Definition):
        return meaning.body.free_names(frozenset(meaning.parameters))
    return [use for part in (*meaning.parts, meaning.law) if part for use in part.free_names()]


def _in_order(meanings: Mapping[str, Declaration | Definition]) -> list[str]:
    """The names, each after those that it uses."""
    uses = {name: {n.value: n for n in _uses(meaning) if n.value in meanings} for name, meaning in meanings.items()}
    try:
        return list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"{cycle[0]} is circular: {' uses '.join(cycle)}"
        raise uses[cycle[0]][cycle[1]].error(message, "Write one of these without the others.") from None
