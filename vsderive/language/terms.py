"""What a formula means: its tree with every name resolved and every definition written out, and nothing simplified."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any
from weakref import ref

import sympy as sp

from vsderive.functions import CONSTANTS, FUNCTIONS

# In these, the second part is a variable that is bound in the first part alone.
BINDERS = frozenset({"integral", "sum", "product", "limit", "derivative"})


class _Table:
    """The terms in use. It is swept now and then, since a callback on each death could swallow an interruption."""

    def __init__(self) -> None:
        self.terms: dict[tuple[Any, ...], ref[Term]] = {}
        self._lock, self._room = threading.RLock(), 20_000

    def add(self, key: tuple[Any, ...], term: Term) -> Term:
        """The term, or its equal if another thread was first."""
        with self._lock:
            if len(self.terms) > self._room:
                self.terms = {key: each for key, each in self.terms.items() if each() is not None}
                self._room = 2 * len(self.terms) + 20_000
            if (known := self.terms.get(key)) is not None and (other := known()) is not None:
                return other
            self.terms[key] = ref(term)
            return term


_MADE = _Table()


class Term:
    """Immutable. Equal terms are one object, so they compare and hash at once.

    kind        value                                parts
    number      a Fraction
    constant    its name, also "oo", "True", "False"
    variable    a symbol of sympy's, as its label
    add, mul                                         the terms or factors, which may be matrices
    pow                                              base, exponent
    function    the name of a built-in function      arguments
    declared    the function, and the order of its   arguments
                derivative by each argument
    integral, sum, product                           body, variable, low, high
    limit       "+", "-" or "+-"                     body, variable, point
    derivative                                       body, variable, the point at which it is taken, order
    cases       "unordered", if they were printed    a value, its condition, the next value, ...
    compare     the relation                         both sides
    and, or, not                                     conditions
    matrix      the operation; see `matrices`        its operands
    remainder   its letter, and a tag of its own     bound; variable and point, unless limits are assumed
    ready                                            a result of our own, whose domain is taken on trust
    beside                                           a derivative, and the function, which must be defined too
    foreign     one of sympy's objects or classes    the arguments of a class
    """

    __slots__ = ("__weakref__", "args", "free", "kind", "kinds", "memo", "value")
    kind: str
    value: Any
    args: tuple[Term, ...]
    free: frozenset[Any]  # the symbols of the variables that nothing in it binds
    kinds: frozenset[str]  # its own kind and those of all its parts
    memo: dict[Any, Any]  # what other modules have worked out from it

    def __new__(cls, kind: str, value: Any = None, args: tuple[Term, ...] = ()) -> Term:
        key = (kind, value, args)
        if (known := _MADE.terms.get(key)) is not None and (same := known()) is not None:
            return same
        term = super().__new__(cls)
        term.kind, term.value, term.args, term.memo = kind, value, args, {}
        term.kinds = frozenset({kind}).union(*(part.kinds for part in args))
        if kind in BINDERS:
            term.free = (args[0].free - args[1].free).union(*(part.free for part in args[2:]))
        else:
            term.free = frozenset([value] if kind == "variable" else ()).union(*(part.free for part in args))
        return _MADE.add(key, term)

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.kind, self.value, self.args)

    def has(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    def walk(self) -> Iterator[Term]:
        """This term and its parts at every depth, each once, outer ones first."""
        pending, seen = [self], {self}
        while pending:
            yield (term := pending.pop())
            pending += [part for part in dict.fromkeys(reversed(term.args)) if part not in seen]
            seen.update(term.args)

    def parts(self, *kinds: str) -> list[Term]:
        return [term for term in self.walk() if term.kind in kinds] if self.has(*kinds) else []

    def with_args(self, *args: Term) -> Term:
        return Term(self.kind, self.value, args)

    def rewritten(self, rule: Callable[[Term], Term]) -> Term:
        """With the rule applied to each part, inner ones first. The rule must bring in no variable."""
        done: dict[Term, Term] = {}

        def visit(term: Term) -> Term:
            if term not in done:
                done[term] = rule(term.with_args(*map(visit, term.args)) if term.args else term)
            return done[term]

        return visit(self)

    def replaced(self, changes: Mapping[Term, Term]) -> Term:
        """With parts replaced, all at once. A bound variable is not replaced, and captures nothing that is put in."""
        done = dict(changes)

        def visit(term: Term) -> Term:
            if term not in done:
                done[term] = inside_binder(term) if term.kind in BINDERS else term.with_args(*map(visit, term.args))
            return done[term]

        def inside_binder(term: Term) -> Term:
            body, bound, *rest = term.args
            inner = {old: new for old, new in changes.items() if bound.value not in old.free and old.free <= body.free}
            if any(bound.value in new.free for new in inner.values()):
                inner[bound] = bound = variable(sp.Dummy(bound.value.name, **bound.value.assumptions0))
            return term.with_args(body.replaced(inner) if inner else body, bound, *map(visit, rest))

        return visit(self)

    def __add__(self, other: Term | int) -> Term:
        return Term("add", None, (self, as_term(other)))

    def __radd__(self, other: int) -> Term:
        return as_term(other) + self

    def __mul__(self, other: Term | int) -> Term:
        return Term("mul", None, (self, as_term(other)))

    def __rmul__(self, other: int) -> Term:
        return as_term(other) * self

    def __pow__(self, other: Term | int) -> Term:
        return Term("pow", None, (self, as_term(other)))

    def __neg__(self) -> Term:
        return number(-self.value) if self.kind == "number" else MINUS_ONE * self

    def __sub__(self, other: Term | int) -> Term:
        return self + -as_term(other)

    def __rsub__(self, other: int) -> Term:
        return as_term(other) - self

    def __truediv__(self, other: Term | int) -> Term:
        return self * as_term(other) ** -1

    def __rtruediv__(self, other: int) -> Term:
        return self**-1 if other == 1 else as_term(other) / self

    def __repr__(self) -> str:
        return _spelt(self)[0]


def number(value: int | Fraction) -> Term:
    return Term("number", Fraction(value))


def as_term(value: Term | int) -> Term:
    return value if isinstance(value, Term) else number(value)


def variable(symbol: sp.Basic) -> Term:
    return Term("variable", symbol)


def total(*terms: Term) -> Term:
    return Term("add", None, terms) if len(terms) > 1 else terms[0] if terms else ZERO


def times(*factors: Term) -> Term:
    return Term("mul", None, factors) if len(factors) > 1 else factors[0] if factors else ONE


def compared(left: Term, relation: str, right: Term) -> Term:
    return Term("compare", relation, (left, right))


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)
INFINITY, TRUE, FALSE = (Term("constant", name) for name in ("oo", "True", "False"))


class _Terms:
    """The `Algebra` of terms, in which a function's record writes its formulas."""

    half = number(Fraction(1, 2))

    def __getattr__(self, name: str) -> Any:
        if name in CONSTANTS:
            return Term("constant", name)
        if name not in FUNCTIONS:
            raise AttributeError(name)
        return lambda *arguments: Term("function", name, tuple(map(as_term, arguments)))


TERMS = _Terms()


def _spelt(term: Term) -> tuple[str, int]:
    """The term in the text syntax, and how tightly that holds together: 0 for a sum, up to 3 for a name or a call."""

    def part(inner: Term, least: int = 0) -> str:
        text, binding = _spelt(inner)
        return text if binding >= least else f"({text})"

    parts = term.args
    match term.kind:
        case "number":
            return str(term.value), 0 if term.value < 0 else 3 if term.value.denominator == 1 else 1
        case "variable":
            return term.value.name, 3
        case "add":
            return " + ".join(map(part, parts)).replace(" + -", " - "), 0
        case "mul" if parts[0] is MINUS_ONE:
            return f"-{part(times(*parts[1:]), 1)}", 0
        case "mul":
            text = "".join(
                f"/{part(each.args[0], 2)}" if each.kind == "pow" and each.args[1] is MINUS_ONE else f"*{part(each, 1)}"
                for each in parts[1:]
            )
            return part(parts[0], 1) + text, 1
        case "pow":
            return f"{part(parts[0], 3)}**{part(parts[1], 3)}", 2
        case "compare":
            return f"{parts[0]} {term.value} {parts[1]}", -1
        case "integral" | "sum" | "product":
            return f"{term.kind.capitalize()}({parts[0]}, {parts[1:]})", 3
        case "derivative":
            text = str(parts[0]) if parts[3] is ZERO else f"diff({parts[0]}, ({parts[1]}, {parts[3]}))"
            return text if parts[1] is parts[2] else f"Subs({text}, {parts[1]}, {parts[2]})", 3
        case "cases" | "branches":
            return f"Piecewise({', '.join(map(str, zip(parts[::2], parts[1::2], strict=True)))})", 3
        case "moment" if given := parts[1 + (term.value == "Cov") :]:
            listed = ", ".join(map(part, parts[: -len(given)]))
            return f"{term.value}({listed}, given={given if given[1:] else given[0]})", 3
        case "ready" | "beside":
            return _spelt(parts[0])
        case "declared":
            name = str(term.value[0]) + "'" * sum(term.value[1])
        case "remainder":
            name, parts = term.value[0], parts[:1]
        case _:
            name = term.kind.capitalize() if term.value is None or term.kind == "limit" else str(term.value)
    return f"{name}({', '.join(map(part, parts))})" if parts else name, 3


def conjuncts(fact: Term) -> list[Term]:
    return [each for part in fact.args for each in conjuncts(part)] if fact.kind == "and" else [fact]
