"""From the text of a definition to its nodes. The text is parsed, and never evaluated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError, nearest
from vsderive.language import FormulaError, Scope, read_expression
from vsderive.language.text import parse_text
from vsderive.language.tree import Node, spell
from vsderive.theory.averages import Definition, define
from vsderive.theory.forms import FORMS, Call, applied, root
from vsderive.theory.formulas import require_plain
from vsderive.theory.kernels import exact_number
from vsderive.theory.kinks import Ranges
from vsderive.theory.nodes import EDGE
from vsderive.theory.symbols import h, is_kernel_constant, is_observed, observation, offsets, point, widths, x

MAX_BANDWIDTHS = 4
MAX_SIZE = 4000
MAX_EXPONENT = 1000
TRUE_FUNCTIONS = ("f", "m", "sigma2")

_RESULT_NAMES = r"[nmfuxgFKRW]|h0|rho|sigma2|theta\d*|(mu|nu|R|x|K|I|J|C)_\w+|(moment|mean)\d+|[YUXZ]\w*"
_NO_BANDWIDTH = re.compile(rf"{_RESULT_NAMES}|[pijwV]|f[01]|(eta|alpha)(_\w+)?|mu|nu|\w+_\d+")
_BANDWIDTH_PLACE = {"avg": 1, "kint": 1, "K": 1, "W": 1, "fit": 2}
_CONSTANTS = ("pi", "E", "I", "oo", "True", "False")
_STRUCTURE = ("compare", "and", "or", "not", "tuple", "list")
_CONDITIONS = ("Eq", "Ne", "Le", "Lt", "Ge", "Gt", "And", "Or", "Not")


@dataclass(frozen=True)
class _Named:
    """A name that stands for a formula. It is read where it is used, so it may hold an unknown of a later `solve`."""

    arguments: tuple[str, ...]
    body: Node


Names = dict[str, Any]


def read_definition(text: str, dim: int, parameters: Mapping[str, Any]) -> Definition:
    *statements, last = _statements(text)
    reader = _Reader(dim, parameters)
    for statement in statements:
        reader.name(statement)
    reader.find_bandwidths([*statements, last])
    source = require_plain(reader.scalar(last, {}), "definition")
    present = source.atoms(Symbol)
    return define(source, dim, {symbol: ends for symbol, ends in reader.ranges.items() if symbol in present})


def _statements(text: str) -> list[Node]:
    """The parts between semicolons. Each is parsed with the others blanked, so that errors point into the whole."""
    bare = re.sub(r"""(["'])([a-z]+)\1""", r" \2 ", text)
    trees = []
    for part in re.finditer(r"[^;]*[^;\s]", bare):
        try:
            trees.append(_placed(parse_text(" " * part.start() + part.group()), text))
        except FormulaError as error:
            raise FormulaError(error.message, text, error.position, error.suggestion) from None
    return trees


def _placed(node: Node, text: str) -> Node:
    return replace(node, source=text, children=tuple(_placed(child, text) for child in node.children))


def _split_arguments(node: Node) -> tuple[list[Node], dict[str, Node]]:
    positional, keywords = [], {}
    for child in node.children:
        if child.kind == "keyword":
            keywords[child.value] = child.children[0]
        elif child.kind == "compare" and child.value == "==" and child.children[0].kind == "name":
            keywords[child.children[0].value] = child.children[1]
        else:
            positional.append(child)
    return positional, keywords


@cache
def _scope() -> Scope:
    return Scope(declare={"part_": "real function"})


class _Reader:
    def __init__(self, dim: int, parameters: Mapping[str, Any]) -> None:
        self.dim, self._size, self._reading = dim, 0, list[str]()
        self.named: dict[str, _Named] = {}
        self.ranges: Ranges = {}
        self.functions = set(TRUE_FUNCTIONS)
        self.symbols = {each.name: each for each in (*offsets(dim), *observation(dim), *point(dim), *widths(h, dim), h)}
        self.symbols |= {"x_lo": x - EDGE * h} if dim == 1 else {}
        self._declare(parameters)

    def _declare(self, parameters: Mapping[str, Any]) -> None:
        texts = {name: value for name, value in parameters.items() if isinstance(value, str)}
        scope = Scope(declare=({} if "y" in parameters else {"y": "real"}) | texts)
        for name, variable in scope.variables.items():
            self.symbols[name], self.ranges[variable.symbol] = variable.symbol, (variable.low, variable.high)
        numbers = {name: exact_number(parameters[name], f"the parameter {name}") for name in parameters.keys() - texts}
        self.symbols |= numbers
        self.functions |= set(scope.functions)
        for name in {*scope.names, *numbers}:
            if re.fullmatch(f"{_RESULT_NAMES}|h(_\\d)?", name) or name in FORMS or name in scope.matrices:
                raise InputError(
                    f"{name} cannot be a parameter: that is a number or a function, with a name of its own"
                )

    def name(self, statement: Node) -> None:
        head, *body = statement.children if statement.kind == "compare" and statement.value == "==" else [statement]
        if not body or head.kind not in ("name", "call") or any(each.kind != "name" for each in head.children):
            raise statement.error("expected a name and its formula here", "Write a = fit(Y, 1); and the result last.")
        taken = head.value in self.symbols.keys() - {"y"} or is_observed(Symbol(head.value)) or head.value in FORMS
        if taken or head.value in self.named:
            raise head.error(f"{head.value} has a meaning already", "Take another name.")
        self.named[head.value] = _Named(tuple(each.value for each in head.children), body[0])

    def find_bandwidths(self, trees: list[Node]) -> None:
        """The new names that stand where a bandwidth does."""
        names: set[str] = set()
        own = {argument for each in self.named.values() for argument in each.arguments}
        for call in (node for tree in trees for node in tree.walk() if node.kind == "call"):
            if call.value in _BANDWIDTH_PLACE:
                positional, keywords = _split_arguments(call)
                for slot in filter(None, [*positional[_BANDWIDTH_PLACE[call.value] :][:1], keywords.get("bandwidth")]):
                    names |= {node.value for node in slot.walk() if node.kind == "name"}
        names -= {*self.symbols, *self.named, *own, *_CONSTANTS, "Y"}
        if taken := sorted(filter(_NO_BANDWIDTH.fullmatch, names)):
            raise InputError(f"{taken[0]} cannot name a bandwidth, as results use that name; take a, b, c or h2")
        if len(names) > MAX_BANDWIDTHS:
            raise InputError(f"a definition may name at most {MAX_BANDWIDTHS} bandwidths besides h")
        for bandwidth in (Symbol(name, positive=True) for name in names):
            self.symbols |= {each.name: each for each in (bandwidth, *widths(bandwidth, self.dim))}

    def scalar(self, node: Node, local: Names) -> Expr:
        value = self.value(node, local)
        if isinstance(value, list):
            raise node.error(f"this has {len(value)} values", "Choose one, as in [0] for the first.")
        return value

    def value(self, node: Node, local: Names) -> Any:
        """An expression, or a list of them."""
        self._size += 1
        if self._size > MAX_SIZE:
            raise node.error(f"written out, this definition has more than the limit of {MAX_SIZE} parts")
        try:
            return getattr(self, f"_{node.kind}", self._standard)(node, local)
        except FormulaError:
            raise
        except InputError as error:
            raise node.error(str(error)) from None

    def _sum(self, node: Node, local: Names) -> Expr:
        terms = zip(node.value, node.children, strict=True)
        return sp.Add(*(self.scalar(term, local) * (-1 if sign == "-" else 1) for sign, term in terms))

    def _product(self, node: Node, local: Names) -> Expr:
        factors = zip(node.value, node.children, strict=True)
        return sp.Mul(*(self.scalar(factor, local) ** (-1 if sign == "/" else 1) for sign, factor in factors))

    def _list(self, node: Node, local: Names) -> Any:
        values = [self.scalar(each, local) for each in node.children]
        return values[0] if len(values) == 1 else values

    _tuple = _list

    def _compare(self, node: Node, local: Names) -> Expr:
        raise node.error("expected a value, but this is a condition", "Indicator(condition) is 1 where it holds.")

    _and = _or = _not = _compare

    def _index(self, node: Node, local: Names) -> Expr:
        whole, index = self.value(node.children[0], local), self.value(node.children[-1], local)
        values = whole if isinstance(whole, list) else [whole]
        if len(node.children) != 2 or index not in range(len(values)):
            raise node.error(f"the index must be a whole number from 0 to {len(values) - 1}")
        return values[index]

    def _name(self, node: Node, local: Names) -> Any:
        name = node.value
        if name in local:
            return local[name]
        if name in self.named:
            return self._written_out(node, local)
        if name in self.symbols:
            return self.symbols[name]
        if is_kernel_constant(Symbol(name)) or (is_observed(Symbol(name)) and name[0] in "YZ"):
            return Symbol(name, positive=True) if name in ("mu_2", "R") else Symbol(name, real=True)
        if name in ("U", "X", "x") and self.dim > 1:
            raise node.error(f"in {self.dim} dimensions, write {name}_0, {name}_1, ... for {name}")
        if name not in _CONSTANTS:
            raise self._unknown(node, f'Declare a constant of your own with parameters={{"{name}": "real"}}.')
        return self._standard(node, local)

    def _unknown(self, node: Node, advice: str) -> FormulaError:
        names = sorted({"Y", "Z", *self.symbols, *self.named, *self.functions, *FORMS, "solve", "argmin"})
        guess = nearest(node.value, names) if len(node.value) > 2 else None
        listing = f"A definition may use {', '.join(names)}, and standard functions such as log and sqrt."
        return node.error(f"{node.value} is not known", f"Did you mean {guess}?" if guess else f"{listing} {advice}")

    def _written_out(self, node: Node, local: Names) -> Any:
        named = self.named[node.value]
        if len(node.children) != len(named.arguments):
            raise node.error(f"{node.value} takes {len(named.arguments)} arguments, not {len(node.children)}")
        arguments = {name: self.scalar(each, local) for name, each in zip(named.arguments, node.children, strict=True)}
        # An unknown may be named again inside what defines it, so the same name can be open twice.
        if self._reading.count(node.value) > 1:
            raise node.error(f"{node.value} is defined by itself")
        self._reading.append(node.value)
        value = self.value(named.body, local | arguments)
        self._reading.pop()
        return value

    def _prime(self, node: Node, local: Names) -> Expr:
        call, order = node.children
        if call.value not in self.functions:
            raise node.error("a prime goes on a declared function", "For an estimate, write diff(..., x).")
        return applied(call.value, [self.scalar(each, local) for each in call.children], self.dim, int(order.value))

    def _call(self, node: Node, local: Names) -> Any:
        name = node.value
        if name in self.named:
            return self._written_out(node, local)
        if name in self.functions:
            return applied(name, [self.scalar(each, local) for each in node.children], self.dim)
        if name in ("solve", "argmin"):
            return self._root(node, local)
        if name not in FORMS:
            return self._standard(node, local)
        positional, keywords = _split_arguments(node)
        call = Call(name, self.dim)
        call.bound(positional, keywords)
        vectors = {"X": list(observation(self.dim))} if name == "at" and self.dim > 1 else {}
        arguments = [self.value(each, local | vectors) for each in positional]
        options = {key: each.value if key == "side" else self.value(each, local) for key, each in keywords.items()}
        return call(arguments, options)

    def _root(self, node: Node, local: Names) -> Any:
        listed = node.children[-1:]
        names = listed[0].children if listed and listed[0].kind in ("tuple", "list") else listed
        if len(node.children) != 2 or any(each.kind != "name" for each in names) or not names:
            raise node.error(f"{node.value} takes a formula and its unknowns", f"Write {node.value}(..., (a, b))[0].")
        unknowns = {each.value: sp.Dummy(each.value, real=True) for each in names}
        if len(unknowns) < len(names) or any(is_observed(Symbol(name)) or name in ("x", "h") for name in unknowns):
            raise listed[0].error("each unknown needs a name of its own, such as a or b")
        read = self.scalar if node.value == "argmin" else self.value
        return root(read(node.children[0], local | unknowns), list(unknowns.values()), node.value == "argmin")

    def _standard(self, node: Node, local: Names) -> Expr:
        """Numbers, powers and the standard functions are the formula language's, with stand-ins for their parts."""
        parts: dict[Expr, Expr] = {}
        if node.kind == "call" and node.value.lower() in ("sum", "product", "integral", "integrate", "limit"):
            raise InputError("write the definition without integrals, sums, products, limits and matrices")

        def with_stand_ins(whole: Node) -> Node:
            return replace(whole, children=tuple(map(stand_in, whole.children)))

        def stand_in(part: Node) -> Node:
            if part.kind in _STRUCTURE or part.value in (*_CONDITIONS, "True", "False"):
                return with_stand_ins(part)
            value = self.scalar(part, local)
            if value.is_Rational:
                if node.kind == "power" and part is node.children[1] and abs(value) > MAX_EXPONENT:
                    raise part.error(f"this power is above the limit of {MAX_EXPONENT}")
                return part.make("number", f"({value})")
            parts[sp.Integer(len(parts))] = value
            return part.make("number", f"part_({len(parts) - 1})")

        text = spell(with_stand_ins(node))
        try:
            expr = read_expression(text, _scope())
        except FormulaError as error:
            if error.message.endswith("is not declared"):
                advice = f'Declare a function of your own with parameters={{"{node.value}": "real function"}}.'
                raise self._unknown(node, advice) from None
            raise node.error(error.message) from None
        try:
            return expr.xreplace({call: parts[call.args[0]] for call in expr.atoms(sp.core.function.AppliedUndef)})
        except (TypeError, ValueError):
            raise node.error("this is not real and finite") from None
