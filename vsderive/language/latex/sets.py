"""Intervals, and the indicators of sets."""

from functools import partial
from typing import TYPE_CHECKING

from vsderive.language.latex.tokens import BRACKETS
from vsderive.language.text import RELATIONS
from vsderive.language.tree import Node, chain

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser


def is_interval(script: list[Node]) -> bool:
    return len(script) > 4 and script[0].value in ("(", "[") and script[-1].value in (")", "]")


def membership(parser: "Parser", element: Node, sign: Node) -> Node:
    if parser.accept("ℝ"):
        return sign.make("constant", "True")
    if not (opener := parser.accept("(", "[")):
        raise parser.unexpected("an interval")
    low, _, high = parser.sum(), parser.expect(","), parser.sum()
    closer = parser.accept(")") or parser.expect("]")
    first, second = (sign.make("sign", "<" if end.value in "()" else "<=") for end in (opener, closer))
    return chain(low, [(first, element), (second, high)])


def at_condition(parser: "Parser", ahead: int = 0) -> bool:
    """Whether a bracket with a condition in it opens here."""
    return parser.at(*BRACKETS, ahead=ahead) and any(parser.ahead(*RELATIONS, r"\in", start=ahead + 1))


def indicator(parser: "Parser") -> Node:
    r"""\mathbb{1}\{x > 0\}, 1_{x > 0} or 1_{[0, 1]}(x)."""
    sign = parser.take()
    if parser.accept("_"):
        return subscripted_indicator(parser, sign, parser.argument_tokens())
    if not at_condition(parser):
        raise parser.unexpected("the condition of the indicator, in brackets")
    return indicator_of(sign, parser.arguments())


def subscripted_indicator(parser: "Parser", sign: Node, script: list[Node]) -> Node:
    if not holds_condition(script) and is_interval(script) and parser.at("("):
        conditions = [parser.within(script, partial(membership, parser, point, sign)) for point in parser.arguments()]
        return indicator_of(sign, conditions)
    return indicator_of(sign, [parser.within(script, parser.condition)])


def holds_condition(script: list[Node]) -> bool:
    return any(token.value in (*RELATIONS, r"\in") for token in script)


def indicator_of(sign: Node, conditions: list[Node]) -> Node:
    return sign.make("builtin", "Indicator", sign.make("and", None, *conditions) if conditions[1:] else conditions[0])
