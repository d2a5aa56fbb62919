"""The conditions beside an equation, and how they are told from further equations."""

import re
from typing import TYPE_CHECKING

from vsderive.language.latex import dots, series, sets, words
from vsderive.language.latex.statements import Statement
from vsderive.language.latex.tokens import Token, written
from vsderive.language.latex.vocabulary import DOTS, ORDERS, RELATIONS
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_MARKUP = re.compile(r"\\(?:text[a-z]*|math[a-z]+|mbox|rm|tiny|scriptsize)\b|[^A-Za-z!?]")


def defines(note: str) -> bool:
    return _MARKUP.sub("", note).lower() in ("def", "defn", "delta", "triangle", "df", "set", "!")


def says_independent(sign: Token, note: str) -> bool:
    return sign.value == "~" and _MARKUP.sub("", note).lower() in ("iid", "ind", "indep")


def may_change_a_law(sign: Token, note: str) -> bool:
    """Beside something random, a note may make ~ approximate, or = an equality in law."""
    bare = _MARKUP.sub("", note).lower()
    if sign.value == "~":
        return not (says_independent(sign, note) or bare == "?" or words.cited(note))
    return bare in ("law", "dist") or (bare == "d" and "(c)" not in sign.source)


def says_nothing(sign: Token, note: str) -> bool:
    r"""A reason, a question mark, or the "iid" on a \sim, which the declarations say of a sample."""
    bare = _MARKUP.sub("", note).lower()
    is_mode = sign.value == "->" and not words.cited(note)  # such as the 2 of convergence in mean square
    return (
        bare == "?"
        or (words.states_nothing(note) and not (is_mode or words.changes_sign(note)))
        or says_independent(sign, note)
    )


def side(parser: "Parser", before: Token | None) -> Node:
    """One side of a chain, which may be a list."""
    start, first = parser.index, parser.peek()
    if before:
        node = parser.right_of(before)
        if parser.peek().kind == "end":
            return node
        parser.index = start
    node = parser.listed()
    if node.kind == "tuple" and node.position == first.position and not parser.policy.is_lenient:
        _check_no_decimal_comma(parser)
    return node


def _check_no_decimal_comma(parser: "Parser") -> None:
    for before, comma, after in zip(parser.tokens, parser.tokens[1:], parser.tokens[2:], strict=False):
        if (
            comma.sign == ","
            and before.kind == after.kind == "digit"
            and not any(t.sign == DOTS for t in parser.tokens)
        ):
            raise comma.error("this is ambiguous within a number", "Write 0.5 or 1000.")


def condition(parser: "Parser") -> Node:
    """x > 0; a, b > 0; i = 1, ..., n; n even; h -> 0; or only a name, as in "for all x"."""
    node = parser.joined("or", "or", lambda: _relations(parser))
    if node.kind == "or" and any(part.value == "True" for part in node.children):
        raise node.error("it is not clear what is said of each name", "Give each its own condition.")
    return node


def _relations(parser: "Parser") -> Node:
    place, qualities = parser.peek(), []
    while parser.peek().kind == "quality":
        qualities.append(parser.take())
    sides, signs = [_list(parser)], list[Token]()
    while parser.peek().kind == "quality":
        qualities.append(parser.take())
    while parser.peek().sign in RELATIONS:
        signs.append(parser.take())
        sides.append(_list(parser, signs[-1]))
    steps = [sets.qualified(parser, quality, item) for quality in qualities for item in sides[0]]
    for lefts, sign, rights in zip(sides, signs, sides[1:], strict=False):
        if sign.value == "==" and len(rights) > 1:
            is_whole = parser.policy.is_count(lefts[0].value) and all(len(str(each.value)) == 1 for each in rights)
            _check_no_decimal_comma(parser) if not (parser.policy.is_lenient or is_whole) else None
            rights = [rights[0].make("tuple", None, *rights)]
        steps += [step for left in lefts for right in rights for step in _related(parser, left, sign, right)]
        steps += _noted(parser, lefts, sign) if not parser.policy.is_lenient else []
    if not steps and any(item.kind not in ("name", "index") for item in sides[0]):
        raise place.error("expected a condition, such as x > 0")
    return sets.conjunction(place, steps)


def _noted(parser: "Parser", lefts: list[Node], sign: Token) -> list[Node]:
    """What the notes on the sign of a condition add to it. Only independence is understood."""
    is_sample = all(parser.policy.is_sample(left.value) for left in lefts)
    for note in sign.notes:
        if not (says_independent(sign, written(note)) and (lefts[1:] or is_sample)):
            raise note[0].error("this note on a condition cannot be checked", r"For independence, write X \perp Y.")
    return [sign.make("builtin", "independent", *lefts)] if sign.notes and lefts[1:] else []


def _list(parser: "Parser", before: Token | None = None) -> list[Node]:
    items = [parser.right_of(before) if before else parser.sum()]
    while parser.accept(","):
        items.append(parser.take().make("unknown", DOTS) if parser.at(DOTS) else parser.sum())
    return items


def _related(parser: "Parser", left: Node, sign: Token, right: Node) -> list[Node]:
    if dots.is_dots(left) or dots.is_dots(right):
        raise sign.error("the pattern of these dots is not plain")
    if sign.value not in series.ARROWS:
        return [sets.related(parser, left, sign, right)]
    direction, point = (right.value, right.children[0]) if right.kind == "side" else (series.ARROWS[sign.value], right)
    is_one_sided = direction != "+-" and not any(part.value == "oo" for part in point.walk())
    bound = [sign.make("compare", ">" if direction == "+" else "<", left, point)] * is_one_sided
    return [sign.make("compare", "->", left, point), *bound]


def could_be_one(parser: "Parser", statement: Statement) -> bool:
    """Whether a statement that no word announces is worth reading as a condition."""
    signs = {sign.value for sign in statement.signs}
    if parser.policy.is_lenient and statement.starts_row:
        return False
    if signs == {"=="}:
        return len(statement.sides[0]) < 6 and statement.sides[-1][:1] != [] and statement.sides[-1][0].kind == "digit"
    return signs <= {*ORDERS, "in", r"\notin", *series.ARROWS} and not any(sign.notes for sign in statement.signs)


def is_one(parser: "Parser", node: Node, statement: Statement, is_after_equation: bool) -> bool:
    """Whether this only bounds a variable, as x > 0 or 0 < |u| < h do, so that nobody would claim it."""
    signs = {sign.value for sign in statement.signs}
    has_list = any(token.sign == "," for token in statement.sides[-1]) and node.value != "=="
    if not signs or signs <= {"in", r"\notin"} or (signs == {"=="} and has_list):
        return True
    steps = node.children if node.kind == "and" else (node,)
    if signs <= set(series.ARROWS):
        return (
            all(
                part.kind in ("name", "number", "constant", "product", "power", "sum", "compare", "and")
                for part in node.walk()
            )
            and not statement.starts_row
        )
    if statement.starts_row and not (is_after_equation or any("quad" in mark.written for mark in statement.marks)):
        return False  # one more in a list of inequalities
    bounding = [_bounds_variable(parser, step) for step in steps]
    is_inequality = all(step.kind == "compare" and step.value != "==" for step in steps)
    sets_variable = (
        node.value == "==" and node.children[0].value in parser.policy.variables and node.children[1].kind == "number"
    )
    is_beside = not statement.starts_row and not statement.is_in_next_column and is_after_equation
    if not all(bounding) and (bounding[0] or ((is_inequality or sets_variable) and is_beside)):
        advice = r"Write \text{for} before a condition, and give a claim a row of its own."
        parser.policy.doubt(node, "it is not clear whether this is a condition or a claim", advice, "")
        return True
    return all(bounding)


def _bounds_variable(parser: "Parser", step: Node) -> bool:
    if step.kind != "compare" or step.value == "==":
        return False
    uses = step.free_names()
    names = [use.value for use in uses]
    sides = [side.children[0] if side.value == "bars" else side for side in step.children]
    if parser.policy.is_lenient:
        is_plain = all(use.kind == "name" for use in uses)
        sides = [side.children[0] if side.kind == "index" else side for side in sides]
    else:
        is_plain = all(name in parser.policy.variables or name == "pi" for name in names)
    return is_plain and any(
        side.kind == "name" and side.value != "pi" and names.count(side.value) == 1 for side in sides
    )
