"""Formulas as trees that compare by their structure, so that one part can be found and replaced in another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import is_
from typing import Any, Generic, TypeVar

# Each has a body, and then a tuple of its variable and that variable's range.
BINDERS = ("Sum", "Product", "Integral", "Maximum", "Minimum", "ArgMax", "ArgMin", "Limit")
MOMENTS = ("E", "Var", "Cov")
REMAINDERS = ("O", "o", "O_p", "o_p")
ANY_PRODUCT = ("product", "")  # a head that every product has, whatever its length
Path = tuple[int, ...]


T = TypeVar("T")


class _cached(Generic[T]):
    """As functools.cached_property, whose lock in Python 3.11 took a fifth of the time of a review."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, tree: Any, owner: type) -> T:
        value = tree.__dict__[self.compute.__name__] = self.compute(tree)
        return value


@dataclass(eq=False)
class Tree:
    """The kinds are those of the parser's nodes, but an "index" has the name of its sequence as its value.

    `written` is the author's text for it, which starts at `start` in its formula. Neither counts in a comparison.
    A tree is never changed once it is made.
    """

    kind: str
    value: str = ""
    children: tuple[Tree, ...] = ()
    written: str = ""
    start: int = 0

    def __post_init__(self) -> None:
        self._hash: int = hash((self.kind, self.value, *[child._hash for child in self.children]))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Tree)
            and self._hash == other._hash
            and (self.kind, self.value, self.children) == (other.kind, other.value, other.children)
        )

    def __repr__(self) -> str:
        inside = f"({', '.join(map(repr, self.children))})" if self.children else ""
        return (self.value or self.kind) + inside

    def is_a(self, *builtins: str) -> bool:
        return self.kind == "builtin" and self.value in builtins

    @property
    def is_symbol(self) -> bool:
        return self.kind in ("name", "index")

    @_cached
    def bound(self) -> str | None:
        """The variable that this sum, integral or limit binds."""
        return self.children[1].children[0].value if self.is_a(*BINDERS) and self.children[1].children else None

    @_cached
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)

    @_cached
    def free(self) -> frozenset[str]:
        if self.kind == "name":
            return frozenset([self.value])
        if self.is_a("Subs"):
            return (self.children[0].free - self.children[1].free) | self.children[2].free
        if self.bound:
            ends = (end.free for end in self.children[1].children[1:])
            return (self.children[0].free - {self.bound}).union(*ends)
        return frozenset().union(*(child.free for child in self.children))

    @_cached
    def heads(self) -> frozenset[tuple[str, str]]:
        own = [(self.kind, self.value), ANY_PRODUCT] if self.kind == "product" else [(self.kind, self.value)]
        return frozenset(own).union(*[child.heads for child in self.children])

    @_cached
    def unknowns(self) -> frozenset[str]:
        """Its free names, and the sequences, functions and operators whose values algebra alone does not give."""
        named = (value for kind, value in self.heads if kind in ("index", "call", "unknown"))
        return self.free.union(named, filter(self.has, (*MOMENTS, "P", "pdf")))

    def has(self, *builtins: str) -> bool:
        return not self._builtins.isdisjoint(builtins)

    @_cached
    def _builtins(self) -> frozenset[str]:
        return frozenset(value for kind, value in self.heads if kind == "builtin")

    def walk(self) -> Iterator[Tree]:
        pending = [self]
        while pending:
            yield (tree := pending.pop())
            pending += reversed(tree.children)

    def having(self, *children: Tree) -> Tree:
        is_same = len(children) == len(self.children) and all(map(is_, children, self.children))
        return self if is_same else Tree(self.kind, self.value, children)

    def mapped(self, change: Callable[[Tree], Tree]) -> Tree:
        return self.having(*map(change, self.children))

    def along(self, path: Path) -> list[Tree]:
        """This tree, and each part on the way down the path."""
        return [self, *self.children[path[0]].along(path[1:])] if path else [self]

    def replaced_at(self, path: Path, new: Tree) -> Tree:
        if not path:
            return new
        children = list(self.children)
        children[path[0]] = children[path[0]].replaced_at(path[1:], new)
        return self.having(*children)

    def replaced(self, old: Tree, new: Tree) -> Tree:
        if self == old:
            return new
        return self.mapped(lambda child: child.replaced(old, new)) if (old.kind, old.value) in self.heads else self

    def substituted(self, values: Mapping[str, Tree]) -> Tree:
        """With trees in place of free names. A bound variable that would capture one of their names is renamed."""
        values = {key: value for key, value in values.items() if key in self.free and value != name(key)}
        if not values:
            return self
        if self.kind == "name":
            return values[self.value]
        if not (bound := self.bound):
            return self.mapped(lambda child: child.substituted(values))
        body, bounds = self.children
        taken = body.free.union(*(value.free for value in values.values()))
        is_captured = any(bound in value.free for key, value in values.items() if key != bound)
        variable = name(fresh(bound, taken) if is_captured else bound)
        ends = (end.substituted(values) for end in bounds.children[1:])
        return self.having(body.substituted({**values, bound: variable}), bounds.having(variable, *ends))

    def signed(self) -> list[tuple[str, Tree]]:
        """The terms of a sum, or the factors of a product, each with its sign."""
        return list(zip(self.value, self.children, strict=True))


def fresh(stem: str, taken: frozenset[str]) -> str:
    return next(f"{stem}{count}" for count in range(1, len(taken) + 2) if f"{stem}{count}" not in taken)


def name(value: str) -> Tree:
    return Tree("name", value)


def number(value: object) -> Tree:
    return Tree("number", str(value), written=str(value))


def builtin(value: str, *children: Tree) -> Tree:
    return Tree("builtin", value, children)


ZERO, ONE, TWO = map(number, range(3))
INFINITY, PI = Tree("constant", "oo"), Tree("constant", "pi")


def total(terms: list[tuple[str, Tree]]) -> Tree:
    if len(terms) == 1 and terms[0][0] == "+":
        return terms[0][1]
    return Tree("sum", "".join(sign for sign, _ in terms), tuple(term for _, term in terms)) if terms else ZERO


def product(factors: list[tuple[str, Tree]]) -> Tree:
    if not factors or factors[0][0] == "/":
        factors = [("*", ONE), *factors]
    if len(factors) == 1:
        return factors[0][1]
    return Tree("product", "".join(sign for sign, _ in factors), tuple(factor for _, factor in factors))


def negative(tree: Tree) -> Tree:
    return total([("-", tree)])


def quotient(above: Tree, below: Tree) -> Tree:
    return product([("*", above), ("/", below)])


def power(base: Tree, exponent: Tree) -> Tree:
    return Tree("power", "", (base, exponent))


MINUS_ONE = negative(ONE)
WHOLE_LINE = (negative(INFINITY), INFINITY)


def terms_of(tree: Tree, sign: str = "+") -> list[tuple[str, Tree]]:
    if tree.kind != "sum":
        return [(sign, tree)]
    return [term for own, child in tree.signed() for term in terms_of(child, "+" if own == sign else "-")]


def factors_of(tree: Tree) -> list[tuple[str, Tree]]:
    """A denominator stays whole, since the order of matrices in it matters."""
    if tree.kind != "product":
        return [("*", tree)]
    return [each for sign, child in tree.signed() for each in (factors_of(child) if sign == "*" else [(sign, child)])]


def times(*factors: Tree) -> Tree:
    return product([("*", factor) for factor in factors if factor != ONE])


def split_factors(tree: Tree, varies: Callable[[Tree], bool]) -> tuple[Tree, Tree]:
    """The product of the constant factors, and that of the others."""
    if tree.kind == "power" and tree.children[1] == TWO and tree.children[0].kind == "product":
        constants, varying = split_factors(tree.children[0], varies)
        return power(constants, TWO), power(varying, TWO)
    parts = [
        (sign, part)
        for sign, factor in factors_of(tree)
        for part in (split_factors(factor, varies) if factor is not tree and sign == "*" else (factor,))
        if part != ONE
    ]
    return product([each for each in parts if not varies(each[1])]), product(
        [each for each in parts if varies(each[1])]
    )


def matches(pattern: Tree, tree: Tree, variables: frozenset[str], found: dict[str, Tree]) -> bool:
    """Whether `tree` is `pattern` with some trees for its `variables`. They are put in `found`."""
    if pattern.kind == "name" and pattern.value in variables:
        return found.setdefault(pattern.value, tree) == tree
    if (pattern.kind, pattern.value, len(pattern.children)) != (tree.kind, tree.value, len(tree.children)):
        return False
    if pattern.bound and tree.bound and pattern.bound != tree.bound:
        if tree.bound in pattern.children[0].free:
            return False
        body, bounds = pattern.children
        renamed = name(tree.bound)
        pattern = pattern.having(body.substituted({pattern.bound: renamed}), bounds.replaced_at((0,), renamed))
    inner = variables - {tree.bound}
    return all(matches(*pair, inner, found) for pair in zip(pattern.children, tree.children, strict=True))
