"""Sums, products, extrema and limits, which reach to the end of their term."""

import re
from collections.abc import Callable, Container, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from vsderive.language.latex import dots, integrals, sets, subscripts, symbols, unknowns
from vsderive.language.latex.policy import MalformedError, Strict
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, BRACKETS, ROW
from vsderive.language.tree import Node, less_one, product, spell

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

ARROWS = {"->": "+-", r"\downarrow": "+", r"\uparrow": "-"}
EXTREMA = {
    "max": "Maximum",
    "sup": "Maximum",
    "min": "Minimum",
    "inf": "Minimum",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
}
_ENTRY = re.compile(r"(\w+) (?:} )*(?:\^ (?:\w |{ \w } ))?_ (?:(\w+) |{ (\S+) (?:(\S+) )?})")  # in spaced tokens
_SIGNS = (r"\sum", r"\prod")
_MARKS = rf"(?:bold|{'|'.join(ACCENTS.values())})*"  # what a matrix's name may have after its letter
_HOW_FAR = ("it is not clear how far this index runs", r"Give both its limits, as in \sum_{j=1}^{n}.")


def _series(parser: "Parser") -> Node:
    sign = parser.take()
    ranges, kept = _index_ranges(parser, sign, parser.scripts())
    variables = [extent.children[0] for extent in ranges if extent.children]
    for condition in kept:
        middle = (
            condition.children[0].children[-1] if condition.kind == "and" and condition.children[0].children else None
        )
        is_range = middle and middle.kind == "name" and not uses(middle, variables)
        if variables and (is_range or not uses(condition, variables)):
            message, advice = "this could be the range of a second index", f"Give each index its own {sign.value}."
            parser.policy.doubt(condition, message, advice, "what follows the first range is a condition")
    with parser.restoring():
        parser.indices = parser.indices | {extent.children[0].value: extent for extent in ranges if extent.children}
        start, first = parser.index, parser.peek()
        closer = next(parser.ahead(*BRACKETS.values()), None) if parser.at(*BRACKETS) else None
        body, outside = parser.rest_of_term(*variables), list[tuple[str, Node]]()
        is_bracket = parser.index - 1 - start == closer
        is_fraction = first.value == r"\frac" and any(part.position > first.position for part in body.children[:1])
        if sign.value == r"\prod" and body.kind == "product" and not (is_bracket or is_fraction):
            body, outside = _without_constant_factors(parser, body, variables)
        elif parser.policy.is_lenient:
            body = _with_further_terms(parser, body, variables, first)
    _check_no_differential(parser)
    if sign.value == r"\prod" and parser.at_evaluation() and not parser.enclosure.bar:
        message, taken = "it is not clear how far back this bar reaches", "an evaluation bar takes the whole product"
        parser.policy.doubt(parser.peek(), message, r"Put \left. where it starts.", taken)
    name, neutral = ("Sum", "0") if sign.value == r"\sum" else ("Product", "1")
    for condition in kept:
        others = sign.make("tuple", None, sign.make("number", neutral), sign.make("constant", "True"))
        body = sign.make("builtin", "Piecewise", sign.make("tuple", None, body, condition), others)
    node = sign.make("builtin", name, body, *reversed(ranges))
    return product([node, *(factor for _, factor in outside)], "*" + "".join(mark for mark, _ in outside))


def _check_no_differential(parser: "Parser") -> None:
    r"""\sum ... \mathrm{d}x, with no integral sign on its side, is a sum written for an integral."""
    has_integral = any("int" in token.sign for token in parser.tokens) or parser.enclosure.integrals
    if parser.at("d") and symbols.at_variable(parser, 1) and not has_integral and parser.peek(2).kind == "end":
        raise MalformedError("this sum ends with a differential", parser.peek().source, parser.peek().position)


def uses(node: Node, variables: list[Node]) -> bool:
    return any(use.value == variable.value for use in node.free_names() for variable in variables)


def _without_constant_factors(
    parser: "Parser", body: Node, variables: list[Node]
) -> tuple[Node, list[tuple[str, Node]]]:
    """A product takes the factors up to the last one with its index. Those after it are given back."""
    last = body.children[-1]
    if last.value in ("Product", "Sum") or not uses(last, variables):
        message, taken = "it is not clear whether this factor is inside the product", "a product ends with its index"
        is_settled = uses(last, variables) or any(part.value == "Product" for part in body.walk())
        parser.policy.doubt(last, message, symbols.ADD_BRACKETS, taken, not is_settled)
    count = max((index + 1 for index, factor in enumerate(body.children) if uses(factor, variables)), default=None)
    if count is None or count == len(body.children):
        return body, []
    inside = product(list(body.children[:count]), body.value[:count])
    return inside, list(zip(body.value[count:], body.children[count:], strict=True))


def check_ends_with_index(parser: "Parser", divisor: Node) -> None:
    r"""In a / \sum_i x_i \times 100, the last factor is in the sum by the grammar, but hardly by intent."""
    body, *ranges = divisor.children
    variables = [extent.children[0] for extent in ranges if extent.children]
    if body.kind == "product" and not uses(last := body.children[-1], variables):
        message, taken = "it is not clear whether this is in the denominator", "a sum in a divisor takes its whole term"
        parser.policy.doubt(last, message, r"Use \frac or brackets.", taken)


def _with_further_terms(parser: "Parser", body: Node, variables: list[Node], first: Token) -> Node:
    r"""In \sum_i a_i + b_i the brackets have been left out."""
    names, terms, signs = {variable.value for variable in variables}, [body], "+"
    while parser.at("+", "-") and not parser.enclosure.differentials:
        whole = parser.tokens[parser.index + 1 : unknowns.end_of(parser, parser.index + 1, ("+", "-"))]
        term = list(takewhile(lambda token: token.sign not in (r"\sum", r"\prod", r"\lim"), whole))
        term = list(takewhile(lambda token: token.value not in EXTREMA, term))
        if not any(token.kind == "letter" and token.value in names for token in term) or any(map(integrals.is_d, term)):
            break
        parser.policy.doubt(parser.peek(), "", None, "a sum goes on over the terms that have its index")
        signs += parser.take().value
        terms.append(parser.product())
    return parser.spanned(first.make("sum", signs, *terms), first) if terms[1:] else body


def _index_ranges(parser: "Parser", sign: Token, found: dict[str, list[Token]]) -> tuple[list[Node], list[Node]]:
    """Each (index, low, high), the outermost first; and the conditions after them, such as i != j."""

    def listed() -> list[Node]:
        items = parser.items((",", ";", ":"))[0]
        return items + listed() if parser.accept(ROW) else items

    items = parser.within(_unbraced(found["_"]), listed) if found.get("_") else []
    if not items and (index := _only_index(parser)):
        items = [index]
    elif len(items) == 1 and [token.kind for token in found["_"]] == ["letter", "letter"]:  # ij
        items = list(items[0].children) or items
    high = parser.within(found["^"], parser.sum) if found.get("^") else None
    names = list(takewhile(lambda item: item.kind == "name", items))  # the i of i, j = 1
    bounds, *kept = items[len(names) :] or [sign]
    if kept and bounds.value == "==" and (ends := dots.counted([bounds.children[1], *kept])):  # i = 1, ..., n
        return [sign.make("tuple", None, name, *ends) for name in (*names, bounds.children[0])], []
    if bounds.kind == "compare" and bounds.children[0].kind in ("name", "index"):
        variable, low = bounds.children
        if bounds.value in ("!=", "<", "<=", ">", ">=") and not names and (outer := _range_of(parser, low, high)):
            reach = list(outer.children[1:])
            is_nested = not high and "<" not in bounds.value and _uses_an_index(parser, reach[1:])
            if len(reach) == 2 and (reach[0].value not in ("0", "1") or "-" in str(reach[1].value) or is_nested):
                parser.policy.doubt(variable, *_HOW_FAR, "the inner index of a pair runs from 1 to the end")
                reach = _widened(sign, *reach)
                if is_nested and (around := _range_of(parser, reach[1], None)):
                    reach[1] = around.children[-1]
            may_go_on = ">" in bounds.value and variable.value not in _subscripts(parser)
            if "<" not in bounds.value and not parser.policy.is_lenient and reach[-1].value != "n":
                may_go_on |= _may_stop_short(parser, reach[-1])
            if may_go_on and not high:
                parser.policy.doubt(variable, *_HOW_FAR, "the inner index of a pair ends where the outer one does")
            return [sign.make("tuple", None, variable, *reach)], [bounds, *kept]
        if bounds.value == ">=" or (bounds.value == "==" and high):
            if not high and _may_end(parser, variable, low):
                parser.policy.doubt(variable, *_HOW_FAR, "an index with no upper limit runs on for ever")
            high = high or sign.make("constant", "oo")
            return [sign.make("tuple", None, name, low, high) for name in (*names, variable)], kept
        if bounds.value == "in" and not high:
            over = low.children if low.value == "Range" else (low,)
            return [sign.make("tuple", None, name, *over) for name in (*names, variable)], kept
    if bounds.value in ("<", "<=") and bounds.children[0].value == "bars" and not (high or names):  # |k| < n
        (variable,), radius = bounds.children[0].children, bounds.children[1]
        end = radius if bounds.value == "<=" else less_one(radius)
        if variable.kind == "name" and not parser.policy.is_lenient:
            low, declared = end.make("sum", "-", end), parser.policy.variables.get(radius.value)
            is_declared = radius.kind == "name" and radius.value not in parser.indices
            is_filled = is_declared and declared and (declared.low - int(bounds.value == "<")).is_nonnegative
            return [sign.make("tuple", None, variable, low, end if is_filled else _not_reversed(low, end))], kept
    if bounds.kind == "and" and not (high or names) and (ranges := _chained_ranges(bounds)):
        index, low, high = ranges[0].children
        if not parser.policy.is_lenient and (low.value not in ("0", "1") or high.kind not in ("name", "index")):
            ranges[0] = sign.make("tuple", None, index, low, _not_reversed(low, high))
        return ranges, kept
    return _implied_ranges(parser, sign, names, [] if bounds is sign else [bounds, *kept], high)


def _not_reversed(low: Node, high: Node) -> Node:
    """The upper limit for a set of indices, which is empty where a range would be reversed."""
    return high.make("builtin", "Max", high, less_one(low))


def _may_end(parser: "Parser", index: Node, low: Node) -> bool:
    """Whether j >= low may stop where something else does: an index in low, or the terms that j picks."""
    names, variables = {use.value for use in low.free_names()}, parser.policy.variables
    if any(variables[name].high.is_finite for name in names & variables.keys() - parser.indices.keys()):
        return True
    ranges = [list(parser.indices[name].children[1:]) for name in names & parser.indices.keys()]
    ranges += _known_ranges(parser, index) if index.value in _subscripts(parser) else []
    return any(len(ends) == 2 and spell(ends[1]) not in ("oo", *names) for ends in ranges)


def _term_ahead(parser: "Parser") -> list[Token]:
    return parser.tokens[parser.index : unknowns.end_of(parser, parser.index, ("+", "-"))]


def _subscripts(parser: "Parser") -> dict[str, Node]:
    """The letters in the subscripts of the term that starts here."""
    term = _term_ahead(parser)
    letters, depth = {}, 0
    for before, token, after in zip(term, term[1:], [*term[2:], *term[:1]], strict=False):
        opens = before.sign == "_" or (before.sign, after.sign) == ("^", "(")  # x^{(i)} has an index too
        depth += (token.sign == "{" and (depth > 0 or opens)) - (token.sign == "}" and depth > 0)
        if (depth or before.sign == "_") and token.kind == "letter":
            letters[token.value] = token.make("name", token.value)
    return letters


def _only_index(parser: "Parser") -> Node | None:
    r"""The i of \sum x_i y_i."""
    term = _term_ahead(parser)
    found = [use for name, use in _subscripts(parser).items() if name in tuple("ijkt") and name not in parser.indices]
    return found[0] if len(found) == 1 and not any(token.sign in _SIGNS for token in term) else None


def _implied_ranges(
    parser: "Parser", sign: Token, names: list[Node], conditions: list[Node], high: Node | None
) -> tuple[list[Node], list[Node]]:
    r"""\sum_i, \sum_{i < j} or \sum_i^n, whose range the reader is to know."""
    advice = rf"Write {sign.value}_{{i=1}}^{{n}}."
    if not all(map(sets.is_condition, conditions)) or (conditions and not names and conditions[0].kind != "compare"):
        raise sign.error("this needs an index with both its limits", advice)
    if conditions and not names:
        left, right = conditions[0].children
        is_pair = right.kind == "name" and right.value in "ijkl" and right.value not in parser.indices
        is_pair = is_pair and (not parser.policy.is_lenient or _is_unused(parser, right.value))
        names = [
            side for side in (left, right)[: 1 + is_pair] if side.kind == "name" and side.value not in parser.indices
        ]
        if (
            left.kind != "name"
            or not names
            or conditions[0].value == "=="
            or (is_pair and right.value in parser.policy.names)
        ):
            raise sign.error("this needs an index with both its limits", advice)
        if not is_pair and conditions[0].value != "!=":
            parser.policy.doubt(
                left, "this needs an index with both its limits", advice, "an index has its usual range"
            )
        if is_pair and (parser.policy.is_lenient or not {left.value, right.value} <= _subscripts(parser).keys()):
            parser.policy.doubt(
                right,
                f"it is not clear whether {right.value} is summed over too",
                advice,
                "both indices of a pair are summed over",
            )
    one = sign.make("number", "1")
    if high and len(names) == 1 and not conditions:
        parser.policy.doubt(
            sign, "this needs an index with both its limits", advice, "a sum with no lower limit starts at 1", False
        )
    ends = [[one, high] if high else _usual_range(parser, name) for name in names]
    if not (ends and all(ends)):
        parser.policy.unknown(sign, "this needs an index with both its limits", advice)
    ranges = [sign.make("tuple", None, name, *end) for name, end in zip(names, ends, strict=True)]
    if high and not ranges:
        raise sign.error("this needs an index with both its limits", advice)
    return ranges or [sign.make("tuple", None)], conditions


def _is_unused(parser: "Parser", letter: str) -> bool:
    """Whether the display has not had this letter before the present script."""
    script = max(
        token.position
        for token in parser.everything
        if token.sign in _SIGNS and token.position < parser.peek().position
    )
    return not any(token.value == letter and token.position < script for token in parser.everything)


def _written_ranges(parser: "Parser", indices: Container[str]) -> Iterator[list[Node]]:
    """The limits that the display gives to any of these indices."""
    tokens = parser.everything
    for place in range(len(tokens) - 5):
        below, brace, index, equals = (token.value for token in tokens[place + 1 : place + 5])
        if (below, brace, equals) == ("_", "{", "==") and index in indices:
            outer, parser.tokens, parser.index = (parser.tokens, parser.index), [*tokens, parser.tokens[-1]], place + 1
            try:
                scripts = parser.scripts()
                is_range = "^" in scripts and not any(token.sign == "," for token in scripts["_"])
                ends = (
                    [parser.within(part, parser.sum) for part in (scripts["_"][2:], scripts["^"])] if is_range else []
                )
            finally:
                parser.tokens, parser.index = outer
            yield from [ends] * is_range


def _known_ranges(parser: "Parser", index: Node) -> list[list[Node]]:
    """Those of the same index elsewhere in the display, of the vectors that it picks from, and of its declaration."""
    found = list(_written_ranges(parser, [index.value]))
    found += [[index.make("number", "1"), index.make("ready", size)] for size in _sizes(parser, index)]
    if (declared := parser.policy.variables.get(index.value)) and declared.integer and declared.low.is_finite:
        # That a subscript is a positive integer does not say how many terms there are.
        is_range = declared.high.is_finite or index.value not in _subscripts(parser)
        found += [[index.make("ready", declared.low), index.make("ready", declared.high)]] * is_range
    return found


def _sizes(parser: "Parser", index: Node) -> list[object]:
    """The dimensions that the index runs along in the term that starts here, as in v_i or X_{ij}."""
    matrices = parser.policy.scope.matrices if isinstance(parser.policy, Strict) else {}
    term = _term_ahead(parser) if matrices else []
    spelt = " ".join(token.value for token in term if token.sign != ",") + " "
    return [
        matrix.symbol.shape[axis]
        for letter, alone, *pair in _ENTRY.findall(spelt)
        for name, matrix in matrices.items()
        if re.fullmatch(letter + _MARKS, name) and not parser.policy.is_sequence(letter)
        for axis, each in enumerate([alone] if alone else pair)
        if each == index.value
    ]


def _usual_range(parser: "Parser", index: Node) -> list[Node]:
    """The one on which all that is known of the index agrees; else up to n, if that is the only count."""
    found = _known_ranges(parser, index)
    if found:  # a range such as 2 to n - 1 is a part of the usual one
        low, high = found[0]
        is_part = low.kind != "ready" and (low.value != "1" or not _is_plain_subscript(parser, index))
        is_one = all(list(map(spell, ends)) == [spell(low), spell(high)] for ends in found)
        is_borrowed = all(end.kind != "ready" for _, end in found)
        if is_borrowed and (_may_stop_short(parser, high) or not _fits_matrices(parser, spell(high))):
            return []
        return found[0] if is_one and (parser.policy.is_lenient or not is_part) else []
    is_plain = _counts(parser) == {"n"} and index.value in "ij" and index.value in _subscripts(parser)
    return [index.make("number", "1"), index.make("name", "n")] if is_plain and _fits_matrices(parser, "n") else []


def _is_plain_subscript(parser: "Parser", index: Node) -> bool:
    """Beside x_{2i} or x_{i+1}, the range of one sum does not show how many terms x has."""
    spelt, letter = " ".join(token.value for token in parser.everything), re.escape(index.value)
    return index.value in _subscripts(parser) and not re.search(rf"_ {{ [^{{}}=]*(\d {letter}|{letter} [+-]) ", spelt)


def _counts(parser: "Parser") -> set[str]:
    return {name for name, each in parser.policy.variables.items() if each.integer and not each.high.is_finite}


def _names_behind(parser: "Parser", tokens: list[Token]) -> set[str]:
    letters = (token.make("name", token.value) for token in tokens)
    return parser.policy.names_behind(parser.peek().make("tuple", None, *letters))


def _fits_matrices(parser: "Parser", length: str) -> bool:
    """Whether the term that starts here has no matrix of another size, which could give (X v)_i its length."""
    matrices = parser.policy.scope.matrices if isinstance(parser.policy, Strict) else {}
    term = _term_ahead(parser)
    stems = _names_behind(parser, term)
    names = [name for name in matrices if name in stems or re.sub(f"{_MARKS}$", "", name) in stems]
    return all(str(size) in ("1", length) for name in names for size in matrices[name].symbol.shape)


def _may_stop_short(parser: "Parser", end: Node) -> bool:
    """Whether another sum's upper limit may be that of a part: it is an index, or another count may lie beyond it."""
    policy, tokens, own = parser.policy, parser.everything, {use.value for use in end.free_names()}
    scripts = (tokens[place + 2 : place + 4] for place, token in enumerate(tokens) if token.sign in _SIGNS)
    indices = {script[script[0].sign == "{"].value for script in scripts if script[1:]}
    if end.value == "oo":
        return False
    if end.value != "n" and any(token.sign in ("<", "<=", ">", ">=") for token in tokens):  # a part bounds the whole
        return True
    if not policy.is_lenient and end.kind not in ("name", "index", "call"):
        return True
    if end.value in indices or own & (indices - parser.indices.keys()):  # but n_i may serve inside a sum over i
        return True
    if any(policy.variables[name].high.is_finite for name in own & policy.variables.keys()):
        return True
    assumed = policy.scope.assumptions if isinstance(policy, Strict) else ()
    if any(str(fact.lts) in own and fact.gts.free_symbols for fact in assumed if hasattr(fact, "lts")):
        return True
    rivals = _names_behind(parser, tokens) & ({"n"} if policy.is_lenient else _counts(parser))
    for low, high in _written_ranges(parser, indices):
        if any(use.value in own for use in low.free_names()):  # another sum goes on from there
            return True
        rivals -= {high.value} if low.value in ("0", "1") else set()  # it counts something else
    return bool(rivals - own - indices - {"i", "j"})


def _unbraced(script: list[Token]) -> list[Token]:
    r"""The rows of a \substack."""
    is_stack = any(token.value == ROW for token in script) and (script[0].value, script[-1].value) == ("{", "}")
    return script[1:-1] if is_stack else script


def _range_of(parser: "Parser", index: Node, high: Node | None) -> Node | None:
    """In a sum over i, the j of j != i or of j < i has the range of i."""
    outer = parser.indices.get(index.value) if index.kind == "name" else None
    return outer if outer and (high is None or dots.same(high, outer.children[-1])) else None


def _uses_an_index(parser: "Parser", ends: list[Node]) -> bool:
    return any(use.value in parser.indices for end in ends for use in end.free_names())


def _widened(sign: Token, low: Node, high: Node) -> list[Node]:
    """In a sum over pairs, the outer index may stop short, at 2 or n - 1, and the inner one goes on to 1 or n."""
    is_short = high.kind == "sum" and high.value == "+-" and high.children[1].value == "1"
    return [sign.make("number", "1") if low.value == "2" else low, high.children[0] if is_short else high]


def _chained_ranges(bounds: Node) -> list[Node]:
    """The ranges of 1 <= i <= n, or of 1 <= i < j <= n."""
    signs = [step.value for step in bounds.children]
    if signs not in (["<=", "<="], ["<=", "<", "<="], ["<=", "<=", "<="]):
        return []
    (low, first), (last, high) = bounds.children[0].children, bounds.children[-1].children
    if first is last:
        return [bounds.make("tuple", None, first, low, high)]
    below = last if signs[1] == "<=" else less_one(last)
    return [bounds.make("tuple", None, last, low, high), bounds.make("tuple", None, first, low, below)]


def extremum(parser: "Parser", sign: Node, below: list[Token], above: list[Token]) -> Node:
    r"""\max_{x > 0} g(x). What it binds is the first name of its script."""
    parser.policy.unknown(sign, f"{sign.value} with a subscript cannot be checked", "Claim a bound for every value.")
    (over,) = subscripts.guessed_whole(parser, below)
    if above or over.kind not in ("name", "index", "compare", "and", "tuple"):
        raise sign.error("it is not clear what this is taken over")
    if over.kind in ("name", "index", "tuple"):
        extents = [sign.make("tuple", None, name) for name in (over.children if over.kind == "tuple" else (over,))]
    else:
        variable = over.children[0].children[1] if over.kind == "and" else over.children[0]
        extents = [sign.make("tuple", None, variable, over)]
    if any(extent.children[0].kind not in ("name", "index") for extent in extents):
        raise sign.error("it is not clear what this is taken over")
    variables = [extent.children[0] for extent in extents]
    with parser.nested():
        start, body = parser.peek(), parser.rest_of_term(*variables)
        return sign.make("builtin", EXTREMA[sign.value], _with_further_terms(parser, body, variables, start), *extents)


def one_sided(parser: "Parser") -> Node | None:
    """0^+ or a-, if that is all that is left, as a "side" node with the point as its child."""
    point = parser.tokens[parser.index : -1]
    for ending in (["^", "{", "+", "}"], ["^", "{", "-", "}"], ["^", "+"], ["^", "-"], ["+"], ["-"]):
        if [token.value for token in point[-len(ending) :]] == ending and len(point) > len(ending):
            parser.index = len(parser.tokens) - 1
            return point[0].make(
                "side", "+" if "+" in ending else "-", parser.within(point[: -len(ending)], parser.sum)
            )
    return None


def _approach(parser: "Parser") -> Node:
    r"""x \to a, x \to a^+ or x \downarrow a, as (x, a, side)."""
    variable = symbols.variable(parser)
    if not parser.at(*ARROWS):
        raise parser.unexpected(r"\to")
    side, point = ARROWS[parser.take().value], one_sided(parser) or parser.sum()
    side, point = (point.value, point.children[0]) if point.kind == "side" else (side, point)
    return variable.make("tuple", None, variable, point, variable.make("string", side))


def _limit(parser: "Parser") -> Node:
    sign = parser.take()
    parser.expect("_")
    approach = parser.within(parser.argument_tokens(), lambda: _approach(parser))
    start, body = parser.peek(), parser.rest_of_term(approach.children[0])
    if parser.policy.is_lenient:
        body = _with_further_terms(parser, body, [approach.children[0]], start)
    return sign.make("builtin", "Limit", body, *approach.children)


FORMS: dict[str, Callable[["Parser"], Node]] = {r"\sum": _series, r"\prod": _series, r"\lim": _limit}
