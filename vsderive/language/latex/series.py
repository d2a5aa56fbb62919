"""Sums, products and limits, which reach to the end of their term."""

from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING

from vsderive.language.latex import symbols
from vsderive.language.latex.tokens import BRACKETS
from vsderive.language.tree import Node, spell

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

ARROWS = {r"\to": "+-", r"\downarrow": "+", r"\uparrow": "-"}


def _series(parser: "Parser") -> Node:
    sign = parser.take()
    ranges, kept = _index_ranges(parser, sign)
    variables, outer, start = [extent.children[0] for extent in ranges], parser.indices, parser.index
    parser.indices = outer | {extent.children[0].value: extent for extent in ranges}
    first = parser.peek()
    closer = next(parser.ahead(*BRACKETS.values()), None) if parser.at(*BRACKETS) else None
    body = parser.rest_of_term(*variables)
    parser.indices = outer
    is_bracket = parser.index - 1 - start == closer
    is_fraction = first.value == r"\frac" and any(part.position > first.position for part in body.children[:1])
    if sign.value == r"\prod" and body.kind == "product" and not (is_bracket or is_fraction):
        last = body.children[-1]
        used = {use.value for use in last.free_names()}
        if last.value in ("Product", "Sum") or not any(variable.value in used for variable in variables):
            raise last.error("it is not clear whether this factor is inside the product", symbols.ADD_BRACKETS)
    name, neutral = ("Sum", "0") if sign.value == r"\sum" else ("Product", "1")
    for condition in kept:
        others = sign.make("tuple", None, sign.make("number", neutral), sign.make("constant", "True"))
        body = sign.make("builtin", "Piecewise", sign.make("tuple", None, body, condition), others)
    return sign.make("builtin", name, body, *reversed(ranges))


def _index_ranges(parser: "Parser", sign: Node) -> tuple[list[Node], list[Node]]:
    """Each (index, low, high), the outermost first; and the conditions after them, such as i != j."""

    def listed() -> Node:
        items = [parser.comparison()]
        while parser.accept(",", ";", "\\\\"):
            items.append(parser.comparison())
        return sign.make("list", None, *items)

    found = parser.scripts()
    items = list(parser.within(_unbraced(found["_"]), listed).children) if "_" in found else [sign]
    high = parser.within(found["^"], parser.sum) if "^" in found else None
    names = list(takewhile(lambda item: item.kind == "name", items[:-1]))  # the i of i, j = 1
    bounds, *kept = items[len(names) :]
    if bounds.kind == "compare" and bounds.children[0].kind == "name":
        variable, low = bounds.children
        if bounds.value == ">=" or (bounds.value == "==" and high):
            high = high or sign.make("constant", "oo")
            return [sign.make("tuple", None, name, low, high) for name in (*names, variable)], kept
        if bounds.value == "!=" and not names and (outer := _range_of(parser, low, high)):
            return [sign.make("tuple", None, variable, *outer.children[1:])], [bounds, *kept]
    if bounds.kind == "and" and not (high or names) and (ranges := _chained_ranges(bounds)):
        return ranges, kept
    raise sign.error("this needs an index with both its limits", rf"Write {sign.value}_{{i=1}}^{{n}}.")


def _unbraced(script: list[Node]) -> list[Node]:
    r"""The rows of a \substack."""
    is_stack = any(token.value == "\\\\" for token in script) and (script[0].value, script[-1].value) == ("{", "}")
    return script[1:-1] if is_stack else script


def _range_of(parser: "Parser", index: Node, high: Node | None) -> Node | None:
    """In a sum over i, the j of j != i has the range of i."""
    outer = parser.indices.get(index.value) if index.kind == "name" else None
    return outer if outer and (high is None or spell(high) == spell(outer.children[2])) else None


def _chained_ranges(bounds: Node) -> list[Node]:
    """The ranges of 1 <= i <= n, or of 1 <= i < j <= n."""
    signs = [step.value for step in bounds.children]
    if signs not in (["<=", "<="], ["<=", "<", "<="], ["<=", "<=", "<="]):
        return []
    (low, first), (last, high) = bounds.children[0].children, bounds.children[-1].children
    if first is last:
        return [bounds.make("tuple", None, first, low, high)]
    below = last if signs[1] == "<=" else last.make("sum", "+-", last, last.make("number", "1"))
    return [bounds.make("tuple", None, last, low, high), bounds.make("tuple", None, first, low, below)]


def _approach(parser: "Parser") -> Node:
    r"""x \to a, x \to a^+ or x \downarrow a, as (x, a, side)."""
    variable = symbols.variable(parser)
    if not parser.at(*ARROWS):
        raise parser.unexpected(r"\to")
    side, start = ARROWS[parser.take().value], parser.index
    while parser.peek().kind != "end":
        parser.take()
    point = parser.tokens[start : parser.index]
    for ending in (["^", "{", "+", "}"], ["^", "{", "-", "}"], ["^", "+"], ["^", "-"], ["+"], ["-"]):
        if [token.value for token in point[-len(ending) :]] == ending:
            side, point = "+" if "+" in ending else "-", point[: -len(ending)]
            break
    return variable.make("tuple", None, variable, parser.within(point, parser.sum), variable.make("string", side))


def _limit(parser: "Parser") -> Node:
    sign = parser.take()
    parser.expect("_")
    approach = parser.within(parser.argument_tokens(), lambda: _approach(parser))
    return sign.make("builtin", "Limit", parser.rest_of_term(approach.children[0]), *approach.children)


def tending(parser: "Parser") -> Node:
    r"""The variable and its limit, from a closing "as h \to 0" or "(n \to \infty)"."""
    parser.accept("as")
    bracket, start = parser.accept("("), parser.index
    while not (
        parser.peek().kind == "end" or parser.at(";", ",", ")") or (parser.at(".") and parser.peek(1).kind != "digit")
    ):
        parser.take()
    approach = parser.within(parser.tokens[start : parser.index], lambda: _approach(parser))
    if bracket:
        parser.close(bracket, ")")
    if parser.tending and parser.tending.position < approach.position:
        raise approach.error("a formula can have only one such limit")
    return approach.make("tuple", None, *approach.children[:2])


FORMS: dict[str, Callable[["Parser"], Node]] = {r"\sum": _series, r"\prod": _series, r"\lim": _limit}
