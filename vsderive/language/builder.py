"""From a syntax tree to sympy: names, arithmetic and conditions. Both front ends end here."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.errors import InputError, nearest
from vsderive.language import calculus, conditions, limits, matrices, remainders
from vsderive.language.doubtful import applied
from vsderive.language.errors import FormulaError
from vsderive.language.functions import CONSTANTS, FUNCTIONS, SYNONYMS, power_domain
from vsderive.language.requirements import Need, Range, Requirement
from vsderive.language.tree import Node, spell
from vsderive.language.values import as_tree

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

# Forms get their arguments as trees, since they bind variables or take more than numbers.
FORMS = calculus.FORMS | conditions.FORMS | matrices.FORMS | remainders.FORMS
FORMS["pow"] = (lambda builder, node: builder.build(node.make("power", None, *node.children)), 2, 2)

# How sympy says that it will not build an object from these arguments.
_REFUSALS = (TypeError, ValueError, ArithmeticError, NotImplementedError, AttributeError, IndexError, sp.PoleError)


@dataclass(frozen=True)
class Place:
    """What holds at one place in a formula: the local names, the branch, and the enclosing ranges."""

    local: dict[str, sp.Expr] = field(default_factory=dict)
    parameters: frozenset[str] = frozenset()
    where: sp.Basic = sp.true
    ranges: tuple[Range, ...] = ()
    binders: int = 0
    identity: sp.Expr | None = None  # the size of an identity matrix that states none


class Builder:
    def __init__(self, scope: "Scope") -> None:
        self.scope = scope
        self.place = Place()
        self.requirements: list[Requirement] = []
        self.explicit: dict[Node, Node] = {}
        self.sizes = limits.Sizes()
        self.differentiated = 0
        self.steps = 0
        self._depth = 0
        self._arities: dict[str, int] = {}

    def build(self, node: Node) -> Any:
        """A number, a matrix or a condition."""
        self.steps += 1
        self._depth += 1
        with located(node):
            if self.steps > limits.SIZE:
                raise InputError(limits.past_limit("the size of this formula, written out,", limits.SIZE))
            if self._depth > limits.DEPTH:
                raise InputError(limits.past_limit("the nesting of this formula, written out,", limits.DEPTH))
            result = getattr(self, f"_{node.kind}")(node)
            self.sizes.check(result)
            if result is sp.nan:  # such as oo - oo
                self.require(node, sp.S.Zero, "nonzero")
        self._depth -= 1
        return result

    def value(self, node: Node) -> sp.Expr:
        """A number or a matrix."""
        result = self.build(node)
        if not isinstance(result, sp.Expr):
            raise node.error("expected a value, but this is a condition", "Indicator(condition) is 1 where it holds.")
        return result

    def scalar(self, node: Node) -> sp.Expr:
        return matrices.as_scalar(self.value(node), node)

    def require(self, node: Node, expression: sp.Expr, need: Need, where: sp.Basic = sp.true) -> None:
        requirement = Requirement(expression, need, "", self.place.where & where, self.place.ranges)
        if node.source and not requirement.is_settled:  # ready-made values have no source, and are taken on trust
            self.requirements.append(replace(requirement, source=spell(node)))

    @contextmanager
    def inside(self, **changes: Any) -> Iterator[None]:
        outer, self.place = self.place, replace(self.place, **changes)
        yield
        self.place = outer

    def with_arguments(self, arguments: dict[str, sp.Expr], body: Node) -> Any:
        with self.inside(local=self.place.local | arguments, parameters=self.place.parameters | set(arguments)):
            return self.build(body)

    def knows(self, name: str) -> bool:
        return name in self.place.local or name in self.scope.names

    def _number(self, node: Node) -> sp.Expr:
        digits, _, exponent = node.value.lower().partition("e")
        if len(node.value) > limits.DIGITS or abs(int(exponent or 0)) + len(digits) > limits.DIGITS:
            raise InputError(limits.past_limit("the number of digits here", limits.DIGITS))
        return sp.Rational(*Fraction(node.value).as_integer_ratio())

    def _constant(self, node: Node) -> sp.Basic:
        return CONSTANTS[node.value]

    def _ready(self, node: Node) -> sp.Basic:
        return node.value

    def _apply(self, node: Node) -> sp.Basic:
        arguments = tuple(map(self.build, node.children))
        limits.check_application(node.value, arguments)
        return node.value(*arguments)

    def _name(self, node: Node) -> sp.Basic:
        name, scope = node.value, self.scope
        if name in self.place.local:
            return self.place.local[name]
        if declared := scope.variables.get(name) or scope.matrices.get(name):
            return declared.symbol
        if name in scope.values:
            return self.build(as_tree(scope.values[name], scope.names | set(self.place.local)))
        if name in scope.definitions and not scope.definitions[name].parameters:
            return self.build(scope.definitions[name].body)
        if scope.is_function(name):
            raise node.error(f"{name} is a function, and needs an argument", f"Write {name}(x).")
        if name in CONSTANTS:
            return CONSTANTS[name]
        sequence, _, index = name.rpartition("_")
        if scope.takes_subscripts(sequence) and (index.isdigit() or self.knows(index)):
            term = node.make("call", sequence, node.make("number" if index.isdigit() else "name", index))
            self.explicit[node] = term
            return self.build(term)
        raise self._undeclared(node, "real", [*CONSTANTS])

    def _undeclared(self, node: Node, kind: str, builtins: list[str]) -> FormulaError:
        name, known = node.value, [*self.place.local, *sorted(self.scope.names)]
        advice = f'declare it, for example as {name} = "{kind}".'
        if len(name) > 1 and all(map(self.knows, name)):
            guess: str | None = "*".join(name)
        else:
            guess = nearest(name, known + builtins)
        if guess:
            return node.error(f"{name} is not declared", f"Did you mean {guess}? If not, {advice}")
        listing = f" The declared names are {', '.join(known[:20])}." if known else ""
        return node.error(f"{name} is not declared", advice[0].upper() + advice[1:] + listing)

    def _call(self, node: Node) -> sp.Basic:
        name, scope = node.value, self.scope
        if name in scope.functions and name not in self.place.local:
            count = self._arities.setdefault(name, max(len(node.children), 1))
            check_arity(node, count, count)
            return scope.functions[name].function(*map(self.scalar, node.children))
        if scope.is_function(name) and name in scope.definitions:
            parameters = scope.definitions[name].parameters
            check_arity(node, len(parameters), len(parameters))
            arguments = dict(zip(parameters, map(self.value, node.children), strict=True))
            return self.with_arguments(arguments, scope.definitions[name].body)
        if name in scope.builtins:
            return sp.sympify(scope.builtins[name](*map(self.value, node.children)), strict=True)
        if self.knows(name):
            advice = f'Write {name}*(...) for a product, or declare {name} as a "real function".'
            raise node.error(f"{name} is not a function here", advice)
        return self._builtin(node)

    def _builtin(self, node: Node) -> sp.Basic:
        name = SYNONYMS.get(node.value, node.value)
        if name in FORMS:
            form: Callable[[Builder, Node], sp.Basic] = FORMS[name][0]
            check_arity(node, *FORMS[name][1:])
            return form(self, node)
        if name not in FUNCTIONS:
            raise self._undeclared(node, "real function", [*FUNCTIONS, *FORMS, *SYNONYMS])
        builtin = FUNCTIONS[name]
        check_arity(node, *builtin.arity)
        arguments = tuple(map(self.scalar, node.children))
        limits.check_application(getattr(sp, name, None), arguments)
        for condition in builtin.domain(*arguments):
            self.require(node, *condition)
        return applied(lambda *values: calculus.as_real(builtin.apply(*values)), *arguments)

    def _prime(self, node: Node) -> sp.Expr:
        return calculus.prime(self, node)

    def _member(self, node: Node) -> sp.Basic:
        receiver = node.children[0]
        if receiver.kind == "name":
            dotted = receiver.make("name", f"{receiver.value}.{node.value}")
            family = [name for name in self.scope.values if name.startswith(f"{receiver.value}.")]
            if dotted.value in family:
                return self.build(dotted)
            if family:
                guess = nearest(dotted.value, family)
                advice = f"Did you mean {guess}?" if guess else f"There are {', '.join(family)}."
                raise node.error(f"{receiver.value} has no result {node.value}", advice)
        if node.value not in ("T", "I"):
            self.build(receiver)
            raise node.error(f".{node.value} has no meaning here", "A matrix has .T and .I.")
        return self.build(node.make("builtin", "Transpose" if node.value == "T" else "Inverse", receiver))

    def _index(self, node: Node) -> sp.Expr:
        base, *indices = node.children
        if base.kind == "name" and self.scope.is_function(base.value):
            return self.build(base.make("call", base.value, *indices))
        return matrices.entry(self, node)

    def _list(self, node: Node) -> sp.Basic:
        if len(node.children) == 1:  # square brackets that only group, as in print
            return self.build(node.children[0])
        return self._tuple(node)

    def _tuple(self, node: Node) -> sp.Basic:
        raise node.error("expected one value in these brackets")

    def _string(self, node: Node) -> sp.Basic:
        raise node.error("quoted text belongs only in the direction of a Limit")

    def _sum(self, node: Node) -> sp.Expr:
        terms = matrices.alike(self, node.children)
        terms = [-term if sign == "-" else term for sign, term in zip(node.value, terms, strict=True)]
        return matrices.add(terms, node) if any(map(matrices.is_matrix, terms)) else sp.Add(*terms)

    def _product(self, node: Node) -> sp.Expr:
        factors = []
        for sign, child in zip(node.value, node.children, strict=True):
            factor = self.value(child)
            if sign == "/":
                factor = matrices.as_scalar(factor, child, "To divide by a matrix, multiply by its inverse.")
                self.require(child, factor, "nonzero")
            factors.append(1 / factor if sign == "/" else factor)
        if sum(limits.digits(factor) for factor in factors if factor.is_Rational) > 10 * limits.DIGITS:
            raise InputError(limits.past_limit("the number of digits here", limits.DIGITS))
        return matrices.multiply(self, factors, node) if any(map(matrices.is_matrix, factors)) else sp.Mul(*factors)

    def _power(self, node: Node) -> sp.Expr:
        base, exponent = self.value(node.children[0]), node.children[1]
        if matrices.is_matrix(base) and exponent.kind == "name" and exponent.value == "T":
            if self.knows("T"):
                raise exponent.error("T is declared, so this could be a power or a transpose", r"Write .T or ^\top.")
            self.explicit[node] = node.make("member", "T", node.children[0])
            return base.T
        power = self.scalar(exponent)
        if matrices.is_matrix(base) and base.shape != (1, 1):
            return matrices.power(self, base, power, node)
        base = matrices.as_scalar(base, node)
        limits.check_power(base, power)
        for condition in power_domain(base, power):
            self.require(node, *condition)
        return applied(pow, base, power)

    def _compare(self, node: Node) -> sp.Basic:
        return conditions.compare(self, node)

    def _and(self, node: Node) -> sp.Basic:
        return conditions.connect(self, node, {"and": sp.And, "or": sp.Or, "not": sp.Not}[node.kind])

    _or = _not = _and

    def _given(self, node: Node) -> sp.Basic:
        raise node.error("a condition belongs after an equation", "For a value with cases, write cases.")


@contextmanager
def located(node: Node) -> Iterator[None]:
    """Give whatever goes wrong inside a place in the formula."""
    try:
        yield
    except FormulaError:
        raise
    except InputError as error:
        raise node.error(str(error)) from None
    except RecursionError:
        raise node.error("this is nested too deeply to work with") from None
    except _REFUSALS as error:
        raise node.error(f"this has no value ({' '.join(str(error).split())[:200]})") from None


def check_arity(node: Node, least: int, most: int) -> None:
    if not least <= len(node.children) <= most:
        wanted = f"{least}" if least == most else f"{least} to {most}"
        raise node.error(f"{node.value} takes {wanted} argument{'s' * (most > 1)} here, not {len(node.children)}")
