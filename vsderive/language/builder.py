"""From a syntax tree to a term: names, arithmetic and conditions. Both front ends end here.

Each term is lowered as it is made, so that a size past a limit, or a clash of shapes, is reported at its place.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.errors import InputError, nearest
from vsderive.functions import FUNCTIONS
from vsderive.language import calculus, conditions, limits, matrices, probability, regression, remainders
from vsderive.language.errors import FormulaError
from vsderive.language.functions import CONSTANTS, REWRITINGS, SYNONYMS
from vsderive.language.lifting import applied_to, lift
from vsderive.language.lowering import is_matrix, lower
from vsderive.language.requirements import Range
from vsderive.language.terms import TERMS, Term, compared, number, total, variable
from vsderive.language.tree import Node
from vsderive.language.values import as_tree

if TYPE_CHECKING:
    from vsderive.language.scope import Scope

# Forms get their arguments as trees, since they bind variables or take more than numbers.
# Each has its handler, and the least and the most arguments that it takes.
FORMS = calculus.FORMS | conditions.FORMS | matrices.FORMS | remainders.FORMS | probability.FORMS | regression.FORMS
FORMS["pow"] = (lambda builder, node: builder.build(node.make("power", None, *node.children)), 2, 2)
FORMS["Rational"] = (lambda b, node: b.scalar(node.make("product", "*/"[: len(node.children)], *node.children)), 1, 2)
FORMS |= dict.fromkeys(("S", *REWRITINGS), (lambda builder, node: builder.scalar(node.children[0]), 1, 1))

# These act on a whole random variable or function. Declared as a number or a function, they would be misread.
_OPERATOR_WORDS = re.compile(r"E|P|Pr|Prob|Var|var|Cov|cov|Corr?|corr?|SD|sd|Bias|bias|median|sup|inf|arg(min|max)")
_BEFORE_BRACKET = re.compile(r"(\\\w+\{\w+\}|\\?\w+)\s*(\\left|\\[bB]ig+l?)?\s*[(\[]")

# How sympy says that it will not build an object from these arguments.
_REFUSALS = (TypeError, ValueError, ArithmeticError, NotImplementedError, AttributeError, IndexError, sp.PoleError)


@dataclass(frozen=True)
class Place:
    """What holds at one place in a formula."""

    local: dict[str, Term] = field(default_factory=dict)  # the names that are in sight here
    bound: dict[str, Term] = field(default_factory=dict)  # those that a definition sees too: all but parameters
    parameters: frozenset[str] = frozenset()  # the local names that stand for values, and not for variables
    binders: tuple[str, ...] = ()  # the names of all the bound variables, in sight or not
    ranges: tuple[Range, ...] = ()
    identity: Term | None = None  # the size of an identity matrix that states none


class Builder:
    def __init__(self, scope: "Scope") -> None:
        self.scope = scope
        self.place = Place()
        self.explicit: dict[Node, Node] = {}
        self.sizes = limits.Sizes()
        self.steps = 0
        self.claimed: Node | None = None  # the whole claim, if this is one
        self._depth = 0
        self._arities: dict[str, int] = {}

    def build(self, node: Node) -> Term:
        """A number, a matrix or a condition."""
        self.steps += 1
        self._depth += 1
        with located(node):
            if self.steps > limits.SIZE:
                raise InputError(limits.past_limit("the size of this formula, written out,", limits.SIZE))
            if self._depth > limits.DEPTH:
                raise InputError(limits.past_limit("the nesting of this formula, written out,", limits.DEPTH))
            term = getattr(self, f"_{node.kind}")(node)
            self.sizes.check(lower(term))
        self._depth -= 1
        return term

    def value(self, node: Node) -> Term:
        """A number or a matrix."""
        term = self.build(node)
        if not isinstance(lower(term), sp.Expr):
            raise node.error("expected a value, but this is a condition", "Indicator(condition) is 1 where it holds.")
        return term

    def scalar(self, node: Node) -> Term:
        return matrices.as_scalar(self.value(node), node)

    @contextmanager
    def inside(self, **changes: Any) -> Iterator[None]:
        outer, self.place = self.place, replace(self.place, **changes)
        yield
        self.place = outer

    def substituting(self, values: dict[str, Term], body: Node) -> Term:
        """The body with values for some names, also in the definitions that it uses."""
        place = self.place
        with self.inside(
            local=place.local | values, bound=place.bound | values, parameters=place.parameters | {*values}
        ):
            return self.build(body)

    def _definition(self, body: Node, arguments: dict[str, Term]) -> Term:
        """A definition sees its own parameters. It sees another's only under a name that has no other meaning."""
        place, taken = self.place, (self.scope.names, CONSTANTS, FUNCTIONS, FORMS)
        unclaimed = {name: term for name, term in place.local.items() if not any(name in names for names in taken)}
        local = unclaimed | place.bound | arguments
        parameters = {name for name, term in local.items() if term.kind != "variable" or name in place.parameters}
        with self.inside(local=local, parameters=frozenset(parameters | {*arguments})):
            return self.build(body)

    def knows(self, name: str) -> bool:
        return name in self.place.local or name in self.scope.names

    def _number(self, node: Node) -> Term:
        digits, _, exponent = node.value.lower().partition("e")
        if len(node.value) > limits.DIGITS or abs(int(exponent or 0)) + len(digits) > limits.DIGITS:
            raise InputError(limits.past_limit("the number of digits here", limits.DIGITS))
        return number(Fraction(node.value))

    def _constant(self, node: Node) -> Term:
        return CONSTANTS[node.value]

    def _ready(self, node: Node) -> Term:
        if isinstance(node.value, Term):
            return node.value
        # The x of an end that y has from its declaration in (0, x) is whichever x is in sight.
        term, local = lift(node.value), self.place.local
        return term.replaced({variable(each): local[each.name] for each in term.free if each.name in local})

    def _apply(self, node: Node) -> Term:
        return applied_to(node.value, tuple(map(self.build, node.children)))

    def _name(self, node: Node) -> Term:
        name, scope = node.value, self.scope
        if name in self.place.local:
            return self.place.local[name]
        if (random := scope.random.get(name)) and random.is_event:
            return compared(variable(random.head), "==", number(1))
        if random and random.rows == "iid":  # a sample's bare name is one more observation
            self.explicit[node] = node.make(
                "index", None, node.make("ready", sp.Symbol(name)), node.make("number", "0")
            )
            return applied_to(random.head, (number(0),))
        if declared := scope.variables.get(name) or scope.matrices.get(name):
            return variable(declared.symbol)
        if name in scope.values:
            tree = as_tree(scope.values[name], scope.names | set(self.place.local))
            return Term("ready", None, (self._definition(tree, {}),))
        if name in scope.definitions and not scope.definitions[name].parameters:
            return self._definition(scope.definitions[name].body, {})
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
        if kind == "real" and _BEFORE_BRACKET.match(node.source, node.position):
            kind = "real function"  # as a number, it would silently multiply the bracket
        if kind == "real function" and _OPERATOR_WORDS.fullmatch(name):
            advice = "It is not a function of a number, so do not declare it as one. Write out what it stands for."
            return node.error(f"{name} has no meaning here", advice)
        advice = f'declare it, for example as {name} = "{kind}".'
        if len(name) > 1 and all(map(self.knows, name)):
            guess: str | None = "*".join(name)
        else:
            guess = nearest(name, known + builtins)
        if guess:
            return node.error(f"{name} is not declared", f"Did you mean {guess}? If not, {advice}")
        listing = f" The declared names are {', '.join(known[:20])}." if known else ""
        return node.error(f"{name} is not declared", advice[0].upper() + advice[1:] + listing)

    def _call(self, node: Node) -> Term:
        name, scope = node.value, self.scope
        if name in scope.functions and name not in self.place.local:
            count = self._arities.setdefault(name, max(len(node.children), 1))
            check_arity(node, count, count)
            return applied_to(scope.functions[name].function, tuple(map(self.scalar, node.children)))
        if scope.is_function(name) and name in scope.definitions:
            parameters = scope.definitions[name].parameters
            check_arity(node, len(parameters), len(parameters))
            arguments = dict(zip(parameters, map(self.value, node.children), strict=True))
            self._check_passed_on(node, arguments)
            return self._definition(scope.definitions[name].body, arguments)
        if self.knows(name):
            advice = f'Write {name}*(...) for a product, or declare {name} as a "real function".'
            is_operator = _OPERATOR_WORDS.fullmatch(name)
            raise node.error(f"{name} is not a function here", "Do not declare this name." if is_operator else advice)
        return self._builtin(node)

    def _check_passed_on(self, call: Node, arguments: dict[str, Term]) -> None:
        """In Q(b) = e.T*e with e = y - X*b, the b of e is not the parameter, though its author surely means that."""
        definitions, body = self.scope.definitions, self.scope.definitions[call.value].body
        inner, direct = dict[str, Node](), body.free_names()
        pending = [use for use in direct if use.value in definitions and use.value not in arguments]
        for use in pending:  # it grows, by the definitions that those use
            for each in definitions[use.value].body.free_names(frozenset(definitions[use.value].parameters)):
                pending += [each] * (each.value in definitions and each.value not in inner)
                inner.setdefault(each.value, use)
        moved = {by.value for part in body.walk() if part.value == "diff" for by in part.children[1:]}
        for name in sorted(arguments.keys() & inner.keys() & {*self.scope.variables, *self.scope.matrices}):
            is_same = name not in moved and arguments[name] is self._definition(call.make("name", name), {})
            if not is_same and (inner[name].kind == "name" or all(use.value != name for use in direct)):
                message = f"{inner[name].value} does not see the parameter {name} of {call.value}"
                raise call.error(
                    message, f"Give {inner[name].value} the parameter too, or rename that of {call.value}."
                )

    def _builtin(self, node: Node) -> Term:
        is_law = node.value == "Gamma" and len(node.children) == 2
        name = node.value if is_law else SYNONYMS.get(node.value, node.value)
        if name in FORMS:
            form: Callable[[Builder, Node], Term] = FORMS[name][0]
            check_arity(node, *FORMS[name][1:])
            return form(self, node)
        if name not in FUNCTIONS:
            raise self._undeclared(node, "real function", [*FUNCTIONS, *FORMS, *SYNONYMS])
        if name == "log" and len(node.children) == 2:
            value, base = map(self.scalar, node.children)
            return TERMS.log(value) / TERMS.log(base)
        if name in ("Max", "Min") and len(node.children) == 1:
            message = f"{name} of one term means one over a sample or a range, which cannot be checked"
            raise node.error(message, f"List the terms, as in {name}(a, b).")
        check_arity(node, *FUNCTIONS[name].arity)
        return Term("function", name, tuple(map(self.scalar, node.children)))

    def _prime(self, node: Node) -> Term:
        return calculus.prime(self, node)

    def _member(self, node: Node) -> Term:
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

    def _index(self, node: Node) -> Term:
        base, *indices = node.children
        if base.kind == "name" and self.scope.is_function(base.value):
            return self.build(base.make("call", base.value, *indices))
        return matrices.entry(self, node)

    def _list(self, node: Node) -> Term:
        if len(node.children) == 1:  # square brackets that only group, as in print
            return self.build(node.children[0])
        return self._tuple(node)

    def _tuple(self, node: Node) -> Term:
        raise node.error("expected one value in these brackets")

    def _string(self, node: Node) -> Term:
        raise node.error("quoted text belongs only in the direction of a Limit")

    def _keyword(self, node: Node) -> Term:
        raise node.error(f"{node.value}= has no meaning here")

    def _sum(self, node: Node) -> Term:
        terms = matrices.addable(matrices.alike(self, node.children), node)
        return total(*(-term if sign == "-" else term for sign, term in zip(node.value, terms, strict=True)))

    def _product(self, node: Node) -> Term:
        factors = []
        for sign, child in zip(node.value, node.children, strict=True):
            factor = self.value(child)
            if sign == "/":
                factor = 1 / matrices.as_scalar(factor, child, "To divide by a matrix, multiply by its inverse.")
            factors.append(factor)
        return matrices.multiply(self, factors, node) if any(map(is_matrix, factors)) else conditions.product(factors)

    def _power(self, node: Node) -> Term:
        base, exponent = self.value(node.children[0]), node.children[1]
        if is_matrix(base) and exponent.kind == "name" and exponent.value == "T":
            if self.knows("T"):
                raise exponent.error("T is declared, so this could be a power or a transpose", r"Write .T or ^\top.")
            self.explicit[node] = node.make("member", "T", node.children[0])
            return matrices.operation("Transpose", base)
        power = self.scalar(exponent)
        if matrices.shape(base) not in ((), (1, 1)):
            return matrices.power(self, base, power, node)
        return TERMS.exp(power) if base is TERMS.E else matrices.as_scalar(base, node) ** power

    def _compare(self, node: Node) -> Term:
        return conditions.compare(self, node)

    def _and(self, node: Node) -> Term:
        return conditions.connect(self, node, node.kind)

    _or = _not = _and

    def _given(self, node: Node) -> Term:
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
