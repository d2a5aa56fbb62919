"""The parser's nodes as trees, with each thing spelt in one way.

Whether a subscript is an index or a label takes the whole manuscript to tell: y_1 is a term of y_i, but μ_0 is a name.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from vsderive.functions import FUNCTIONS
from vsderive.language.families import FAMILIES
from vsderive.language.functions import SYNONYMS
from vsderive.language.latex.display import Display, Side
from vsderive.language.text import parse_text
from vsderive.language.tree import Node
from vsderive.manuscripts.trees import BINDERS, MINUS_ONE, ONE, ZERO, Tree, builtin, name, power

_OPERATORS = {
    "Indicator",
    "E",
    "Var",
    "Cov",
    "P",
    "pdf",
    "Transpose",
    "Determinant",
    "Trace",
    "Sum",
    "Product",
    "Integral",
    "diff",
}


class Notation:
    def __init__(self, formulas: Iterable[Display] = ()) -> None:
        chains = [chain for formula in formulas for chain in formula.chains]
        sides = [side for chain in chains for side in (*chain.sides, *chain.conditions) if side.node]
        nodes = [node for side in sides if side.node for node in side.node.walk()]
        self.indices = {"i", "j"}
        for node in nodes:
            if node.kind == "builtin" and node.value in ("Sum", "Product"):
                self.indices |= {str(each.children[0].value) for each in node.children[1:] if each.children}
            elif node.kind == "builtin" and node.value == "Limit":
                self.indices.add(str(node.children[1].value))
        # The k of S_k = ..., if that formula has it.
        general = {
            (_stem(left), place)
            for left, right in (
                (c.sides[0].node, c.sides[1].node) for c in chains if c.signs and c.signs[0].value == "=="
            )
            if left and right and left.kind == "index" and left.children[0].kind == "name"
            for place, subscript in enumerate(left.children[1:])
            if subscript.value in tuple("klr")
            and any(part.kind == "power" and part.children[1].value == subscript.value for part in right.walk())
        }
        self.indexed = general | {
            (_stem(node), place)
            for node in nodes
            if node.kind == "index" and node.children[0].kind == "name"
            for place, subscript in enumerate(node.children[1:])
            if any(part.kind == "name" and part.value in self.indices for part in subscript.walk())
        }

    def tree(self, side: Side, text: str) -> Tree | None:
        if not side.node:
            return None
        # Where all the expectations of a formula are under one distribution, that need not be named.
        tree = _Converter(self, {**side.spans, side.node: (side.start, side.end)}, text).convert(side.node)
        return _without_measure(tree) if len({part for part in tree.walk() if part.value == "under"}) == 1 else tree


def from_text(text: str, notation: Notation | None = None) -> Tree:
    """A formula in the checker's text syntax."""
    return _Converter(notation or Notation(), {}, "", is_text=True).convert(parse_text(text))


def _stem(node: Node) -> tuple[str, str]:
    return node.children[0].value, node.value or "_" * (len(node.children) - 1)


def _without_measure(tree: Tree) -> Tree:
    children = tuple(
        _without_measure(child) for child in tree.children if (child.kind, child.value) != ("keyword", "under")
    )
    return replace(tree, children=children)


class _Converter:
    def __init__(
        self, notation: Notation, spans: Mapping[Node, tuple[int, int]], text: str, is_text: bool = False
    ) -> None:
        self.notation, self.spans, self.text, self.is_text = notation, spans, text, is_text

    def convert(self, node: Node) -> Tree:
        tree = self.unwritten(node, tuple(map(self.convert, node.children)))
        if node not in self.spans:
            return tree
        start, end = self.spans[node]
        return replace(tree, written=self.text[start:end], start=start)

    def unwritten(self, node: Node, parts: tuple[Tree, ...]) -> Tree:
        kind, value = node.kind, "" if node.value is None else str(node.value)
        if kind == "builtin" or (kind == "call" and self.is_text and value in (*FUNCTIONS, *_OPERATORS, *FAMILIES)):
            return _builtin(value if value in FAMILIES and len(parts) == 2 else SYNONYMS.get(value, value), parts)
        if kind == "prime" and parts[0].kind != "call":  # a derivative as a whole, as in R(f'')
            return Tree("call", "derivative of", parts)
        if kind == "index":
            return self.indexed(node, parts[0], parts[1:])
        if kind == "name" and value in ("pi", "oo"):
            return Tree("constant", value)
        if kind == "power" and parts[0] in (name("e"), Tree("constant", "E")):
            return builtin("exp", parts[1])
        if kind == "call" and value == "mu_{_}(_)" and parts[0].kind == "number":
            return Tree("call", f"mu_{parts[0].value}", parts[1:])
        if kind == "name" and re.fullmatch(r"rho_[A-Z]{2}", value):  # a correlation is symmetric
            return name("rho_" + "".join(sorted(value[-2:])))
        return Tree(kind, value, parts)

    def indexed(self, node: Node, base: Tree, subscripts: tuple[Tree, ...]) -> Tree:
        if base == ZERO:
            return base
        if base == ONE and len(subscripts) == 1 and subscripts[0].kind == "name":
            return builtin("Ones", *subscripts)
        if base.kind != "name":
            return builtin("entry", base, *subscripts)
        stem = _stem(node)
        is_index = [
            ((stem, place) in self.notation.indexed or self.is_text) and each.value != "."
            for place, each in enumerate(subscripts)
        ]
        labels = ["·" if index else repr(each) for index, each in zip(is_index, subscripts, strict=True)]
        word = base.value
        if not all(is_index) or "^" in stem[1]:
            word += "".join(f"{sign}{label}" for sign, label in zip(stem[1], labels, strict=True))
        indices = tuple(each for index, each in zip(is_index, subscripts, strict=True) if index)
        return Tree("index", word, indices) if indices else name(word)


def _builtin(value: str, parts: tuple[Tree, ...]) -> Tree:
    if value == "Transpose" and parts == (ZERO,):
        return ZERO
    if value == "Inverse":
        return power(parts[0], MINUS_ONE)
    if value == "Limit":
        return _binder(value, parts[0], Tree("tuple", "", parts[1:]))
    if value in BINDERS and len(parts) > 1:
        body = parts[0]
        for bounds in parts[1:]:
            body = _binder(value, body, bounds)
        return body
    if value == "diff":
        body = parts[0]
        for by in parts[1:]:
            body = builtin("diff", body, by if by.kind == "tuple" else Tree("tuple", "", (by, ONE)))
        return body
    return builtin(value, *parts)


def _binder(operator: str, body: Tree, bounds: Tree) -> Tree:
    """The x_1 of dx_1 is a variable of its own, and no term of a sequence."""
    if bounds.children and (variable := bounds.children[0]).kind != "name":
        new = Tree("name", f"{variable!r} bound", written=variable.written)
        body, bounds = body.replaced(variable, new), bounds.replaced_at((0,), new)
    if operator == body.value == "Integral" and len(bounds.children) == len(body.children[1].children) == 2:
        (outer, first), (inner, second) = bounds.children, body.children[1].children
        if (first.value[:1], second.value[:1]) == (inner.value.upper(), outer.value.upper()):  # ∫_X ∫_Y ... dx dy
            body, bounds = body.replaced_at((1, 1), first), bounds.replaced_at((1,), second)
    return builtin(operator, body, bounds)
