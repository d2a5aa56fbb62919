"""The equations of a display, with the conditions and the limit that may follow them."""

from typing import TYPE_CHECKING

from vsderive.language import limits
from vsderive.language.latex import integrals, series
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_PUNCTUATION = (";", ",", ".", "and")


def equations(parser: "Parser") -> Node:
    parts: list[Node] = []
    is_announced = False  # by "for" or "if", which holds until the next gap
    while not parts or parser.peek().kind != "end":
        is_announced = bool(parts and parser.accept("if")) or (is_announced and not parser.at(";", ahead=-1))
        names, start = _listed_names(parser) if parts else [], parser.index
        part = parser.comparison()
        integrals.check_definite(parser, part)
        if is_announced or names or (parts and _is_condition(parser, part, parts[-1], start)):
            for condition in [*(_renamed(part, parser.tokens[start], name) for name in names), part]:
                parts = _given(parts, condition)
        else:
            parts.append(part)
        if not _punctuation(parser) and not parser.at("as", "if"):
            parser.finish()
        if parser.at("as") or any(parser.at(*series.ARROWS, ahead=ahead) for ahead in (1, 2)):
            parser.tending = series.tending(parser)
            _punctuation(parser)
    if len(parts) > 1 and (loose := [part for part in parts if part.kind not in ("compare", "and", "given")]):
        raise loose[0].error("this stands apart, but is no equation", r"To continue a product, start with \times.")
    return _together(parts)


def _listed_names(parser: "Parser") -> list[Node]:
    """The a and b of a, b, c > 0."""
    names = []
    while parser.peek().kind == "letter" and parser.at(",", ahead=1) and parser.peek(2).kind == "letter":
        names.append(parser.factor())
        parser.take()
    return names


def _renamed(node: Node, token: Node, name: Node) -> Node:
    """The condition on `token`, for `name`."""
    if node.kind == "name" and node.position == token.position:
        return name
    return node.make(node.kind, node.value, *(_renamed(child, token, name) for child in node.children))


def _together(parts: list[Node]) -> Node:
    return parts[0] if len(parts) == 1 else parts[0].make("and", None, *parts)


def _given(parts: list[Node], condition: Node) -> list[Node]:
    """A condition holds for the equations since the last one that had its own."""
    if condition.kind == "name" or condition.value == "True":  # "for all x" says no more than the declaration
        return parts
    if parts[-1].kind == "given":
        if len(parts[-1].children) > limits.CONDITIONS:
            raise condition.error(limits.past_limit("the number of conditions here", limits.CONDITIONS))
        if _is_half_open(parts[-1].children[-1], 1) and _is_half_open(condition, 0):
            raise condition.error("these bounds could be on one variable each, or on both", "Bound each in turn.")
        return [*parts[:-1], parts[-1].make("given", None, *parts[-1].children, condition)]
    start = max((index + 1 for index, part in enumerate(parts) if part.kind == "given"), default=0)
    return [*parts[:start], condition.make("given", None, _together(parts[start:]), condition)]


def _is_half_open(condition: Node, side: int) -> bool:
    """Whether this could be the left (1) or the right (0) half of 0 < a, b < 1."""
    if condition.value not in ("<", "<="):
        return False
    return condition.children[side].kind == "name" and condition.children[1 - side].kind != "name"


def _is_condition(parser: "Parser", part: Node, previous: Node, start: int) -> bool:
    """Whether this only bounds a variable, as x > 0 or 0 < |u| < h do, so that nobody would claim it."""
    steps = part.children if part.kind == "and" else (part,)
    bounding = [_bounds_variable(parser, step) for step in steps]
    gap = part.source[parser.tokens[start - 1].position : parser.tokens[start].position]
    is_inequality = all(step.kind == "compare" and step.value != "==" for step in steps)
    sets_variable = (
        part.value == "==" and part.children[0].value in parser.scope.variables and part.children[1].kind == "number"
    )
    is_beside = "&" not in gap and "\\\\" not in gap and any(node.value == "==" for node in previous.walk())
    if not all(bounding) and (bounding[0] or ((is_inequality or sets_variable) and is_beside)):
        advice = r"Write \text{for} before a condition, and give a claim a row of its own."
        raise part.error("it is not clear whether this is a condition or a claim", advice)
    return all(bounding) or part.value == "True"


def _bounds_variable(parser: "Parser", step: Node) -> bool:
    if step.kind != "compare" or step.value == "==":
        return False
    names = [use.value for use in step.free_names()]
    sides = [side.children[0] if side.value == "bars" else side for side in step.children]
    is_plain = all(name in parser.scope.variables or name == "pi" for name in names)
    return is_plain and any(
        side.kind == "name" and side.value != "pi" and names.count(side.value) == 1 for side in sides
    )


def _punctuation(parser: "Parser") -> bool:
    start = parser.index
    while parser.at(*_PUNCTUATION):
        if parser.at(",", ".") and parser.peek(-1).kind == parser.peek(1).kind == "digit":
            raise parser.peek().error("this is ambiguous within a number", "Write 0.5 or 1000.")
        parser.take()
    return parser.index > start
