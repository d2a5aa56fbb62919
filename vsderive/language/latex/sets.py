"""Relations, intervals and sets, and the indicators of sets."""

from contextlib import suppress
from fractions import Fraction
from itertools import combinations, pairwise
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, dots
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import BRACKETS, CHECKED_RELATIONS, ORDERS, RELATIONS
from vsderive.language.tree import Node, chain, spell

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!="}
_CONNECTIVES = {r"\cap": "and", r"\wedge": "and", r"\cup": "or", r"\vee": "or"}


def is_interval(script: list[Token]) -> bool:
    return len(script) > 4 and script[0].value in ("(", "[") and script[-1].value in (")", "]")


def is_condition(node: Node) -> bool:
    return node.kind in ("compare", "and", "or", "not")


def collection(parser: "Parser") -> Node:
    r"""The set after \in."""
    start = parser.peek()
    if parser.at("(", "[") and any(parser.ahead(",", ";", start=1)):
        parser.take()
        with parser.enclosed():
            low, _, high = parser.sum(), parser.accept(";") or parser.expect(","), parser.sum()
        closer = parser.accept(")") or parser.expect("]")
        interval = start.make("builtin", "Interval", low, high, start.make("string", start.value + closer.value))
        return parser.postfixed(parser.spanned(interval, start), start)
    if parser.at("ℝ") and not parser.at("^", "_", ahead=1):
        return parser.spanned(parser.take().make("name", "Rbb"), start)
    return parser.sum()


def written_set(place: Node, items: list[Node]) -> Node:
    ends = dots.counted(items)
    return place.make("builtin", "Range", *ends) if ends else place.make("builtin", "Set", *items)


def related(parser: "Parser", left: Node, sign: Token, right: Node) -> Node:
    """`left sign right`, as a condition that the checker knows wherever there is one."""
    relation = sign.value
    if relation == "==" and right.kind == "tuple" and left.kind != "tuple":  # i = 1, ..., n
        relation, right = "in", written_set(right, list(right.children))
    if relation == "in" and (condition := _membership(parser, left, sign, right)):
        return condition
    if relation == "in" and right.value == "Set" and any(map(dots.is_dots, right.children)):
        parser.policy.unknown(
            sign, "the pattern of these dots is not plain", "Write the bounds, as in 1 \\le k \\le n."
        )
    if relation == r"\perp":
        signs = (token.sign for token in parser.everything if token.sign in (relation, ",") or token.kind == "word")
        if (relation, relation) in pairwise(signs):
            parser.policy.doubt(sign, "this chain may mean independence in pairs, or jointly", None, "it is in pairs")
        return sign.make("builtin", "independent", left, right)
    if relation not in CHECKED_RELATIONS:
        parser.policy.unknown(sign, f"{sign.written} cannot be checked here")
    return sign.make("compare", relation, left, right)


def _membership(parser: "Parser", element: Node, sign: Token, whole: Node) -> Node | None:
    if whole.value == "Interval" and element.kind != "tuple":
        low, high, ends = whole.children
        first, second = (sign.make("sign", "<" if end in "()" else "<=") for end in ends.value)
        steps = [(low, first, element), (element, second, high)]
        bounds = [
            chain(a, [(order, b)]) for (a, order, b), end in zip(steps, (low, high), strict=True) if is_finite(end)
        ]
        return conjunction(sign, bounds)
    if parser.policy.is_lenient:
        return None
    declared = parser.policy.variables.get(element.value) if element.kind == "name" else None
    integral = [] if declared and declared.integer else [_is_integer(sign, element)]
    if whole.value == "Range":
        low, high = whole.children
        above = [sign.make("compare", "<=", element, high)] * is_finite(high)
        return conjunction(sign, [*integral, sign.make("compare", "<=", low, element), *above])
    if whole.value == "Set" and not any(map(dots.is_dots, whole.children)):
        return sign.make("or", None, *(sign.make("compare", "==", element, item) for item in whole.children))
    if whole.value == "Nbb" and declared and declared.integer and declared.low.is_nonnegative:
        return conjunction(sign, [])  # the declaration says whether the natural numbers start at 0
    return (
        {"Rbb": conjunction(sign, []), "Zbb": conjunction(sign, integral)}.get(whole.value)
        if whole.kind == "name"
        else None
    )


def is_finite(end: Node) -> bool:
    return not any(part.value == "oo" for part in end.walk())


def conjunction(place: Node, conditions: list[Node]) -> Node:
    if len(conditions) == 1:
        return conditions[0]
    return place.make("and", None, *conditions) if conditions else place.make("constant", "True")


def all_of(parser: "Parser", place: Node, conditions: list[Node]) -> Node:
    """Conditions with commas between them. Where they exclude each other, as n = 1, n = 2 do, a comma means "or"."""
    for first, second in combinations(conditions, 2):
        if _may_exclude(first, second):
            advice = r"Write \text{and} or \text{or}."
            parser.policy.doubt(second, 'this comma could mean "and" or "or"', advice, 'a comma means "and"')
    return conjunction(place, conditions)


def _may_exclude(first: Node, second: Node) -> bool:
    if first.kind == second.kind == "compare" and dots.same(first.children[0], second.children[0]):
        signs, ends = first.value[0] + second.value[0], (first.children[1], second.children[1])
        return "=" in signs or (signs in ("<>", "><") and not _is_below(*ends[:: 1 if signs == "><" else -1]))
    these, those = _rising_pairs(first), _rising_pairs(second)
    if len(these) == len(those) == 2 and these[0][1] is these[1][0] and dots.same(these[0][1], those[0][1]):
        return True  # two intervals for one variable
    return any(
        dots.same(middle, other) and (_is_below(high, low) or spell(high) in (spell(low), f"-{spell(low)}"))
        for lower, upper in ((these, those), (those, these))
        for low, middle in lower
        for other, high in upper
        if middle.free_names()
    )


def _rising_pairs(condition: Node) -> list[tuple[Node, ...]]:
    """The smaller and the larger side of each inequality in it."""
    steps = condition.children if condition.kind == "and" else (condition,)
    orders = (step for step in steps if step.kind == "compare" and step.value[0] in "<>")
    return [step.children[:: 1 if step.value[0] == "<" else -1] for step in orders]


def _is_below(first: Node, second: Node) -> bool:
    """Whether both are numbers, and the first is the smaller."""
    with suppress(ValueError, ZeroDivisionError):
        return Fraction(spell(first)) < Fraction(spell(second))
    return False


def _is_integer(place: Node, value: Node) -> Node:
    return place.make("compare", "==", place.make("builtin", "floor", value), value)


def qualified(parser: "Parser", quality: Token, value: Node) -> Node:
    """The condition that "n even" or "positive x" states."""
    if quality.value in _SIGNS:
        condition = quality.make("compare", _SIGNS[quality.value], value, quality.make("number", "0"))
    elif quality.value in ("even", "odd"):
        remainder = quality.make("builtin", "Mod", value, quality.make("number", "2"))
        condition = quality.make("compare", "==", remainder, quality.make("number", str(int(quality.value == "odd"))))
    else:
        declared = parser.policy.variables.get(value.value) if value.kind == "name" else None
        is_settled = quality.value == "real" or (declared and declared.integer)
        condition = conjunction(quality, [] if is_settled else [_is_integer(quality, value)])
    if parser.peek().kind == "quality":  # a positive integer
        return conjunction(quality, [condition, qualified(parser, parser.take(), value)])
    return condition


def connected(sign: Node, left: Node, right: Node) -> Node | None:
    r"""The \cap, \cup, \wedge or \vee of two conditions."""
    is_logic = sign.value in _CONNECTIVES and (is_condition(left) or is_condition(right))
    return sign.make(_CONNECTIVES[sign.value], None, left, right) if is_logic else None


def operation(parser: "Parser", sign: Token, left: Node, right: Node) -> Node:
    if condition := connected(sign, left, right):
        return condition
    if not parser.policy.is_lenient:
        if sign.value in _CONNECTIVES:
            return sign.make(_CONNECTIVES[sign.value], None, left, right)
        if sign.value == r"\setminus":
            return sign.make("and", None, left, sign.make("not", None, right))
        if sign.value == r"\otimes" and "product" not in (left.kind, right.kind):
            return sign.make("builtin", "kron", left, right)
    parser.policy.unknown(sign, f"{sign.written} cannot be checked here")
    return sign.make("call", f"_{sign.value}_", left, right)


def complement(parser: "Parser", sign: Node, event: Node) -> Node | None:
    """A^c, where c is no exponent."""
    is_event = is_condition(event) or (not parser.policy.is_lenient and "c" not in parser.policy.names)
    return sign.make("not", None, event) if is_event and "c" not in parser.indices else None


def at_condition(parser: "Parser", ahead: int = 0) -> bool:
    """Whether a bracket with a condition in it opens here."""
    return parser.at(*BRACKETS, ahead=ahead) and any(parser.ahead(*RELATIONS, start=ahead + 1))


def indicator(parser: "Parser") -> Node:
    r"""\mathbb{1}\{x > 0\}, 1_{x > 0} or 1_{[0, 1]}(x). With no condition, 1_n is a vector of ones."""
    sign = parser.take()
    if parser.accept("_"):
        return subscripted_indicator(parser, sign, parser.argument_tokens())
    if at_condition(parser) or (parser.at(*BRACKETS) and sign.font == "bb"):
        return indicator_of(parser, sign, parser.plain_arguments())
    parser.policy.unknown(parser.peek(), "expected the condition of the indicator, in brackets", "For ones, write 1_n.")
    return sign.make("name", "onebold")


def subscripted_indicator(parser: "Parser", sign: Token, script: list[Token]) -> Node:
    if holds_condition(script):
        inside = parser.bracketed() if parser.at("(") else []
        is_list = bool(inside) and calls.shows_call(inside)
        if is_list and {token.value for token in inside} <= {",", *(token.value for token in script)}:  # 1_{x > 0}(x)
            parser.plain_arguments()
        elif is_list or (len(inside) == 2 and inside[0].sign == "-" and inside[1].kind == "letter"):
            message, advice = "this could be the argument of the indicator, or a factor", r"For a factor, write \cdot."
            parser.policy.doubt(inside[0], message, advice, "a bracket after an indicator multiplies it")
        return indicator_of(parser, sign, parser.within(script, lambda: parser.items((",",))[0]))
    if is_interval(script) and parser.at("("):
        interval, within = parser.within(script, lambda: collection(parser)), sign.turned("sign", "in")
        return indicator_of(
            parser, sign, [related(parser, point, within, interval) for point in parser.plain_arguments()]
        )
    size = parser.within(script, parser.grouped)
    declared = parser.policy.variables.get(script[0].value)
    is_count = script[0].value in ("N", "T") or (declared and declared.integer and not declared.high.is_finite)
    is_set = script[0].value[0].isupper() and not is_count
    if not is_set:
        return sign.make("builtin", "OneMatrix", size, sign.make("number", "1"))
    if not parser.policy.is_lenient:
        return indicator_of(parser, sign, [size])
    points = parser.plain_arguments() if parser.at("(") and len(parser.bracketed()) < 4 else []
    return sign.make("call", "1_{_}(_)" if points else "1_{_}", size, *points)


def holds_condition(script: list[Token]) -> bool:
    return any(token.sign in (*ORDERS, "in", r"\notin") for token in script)


def indicator_of(parser: "Parser", sign: Node, conditions: list[Node]) -> Node:
    return sign.make("builtin", "Indicator", all_of(parser, sign, conditions))
