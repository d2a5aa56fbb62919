"""Brackets, fractions and roots, and the scripts and bars that follow a bracket."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from vsderive.language.latex import (
    brackets,
    derivatives,
    dots,
    functionals,
    integrals,
    sets,
    subscripts,
    symbols,
    unknowns,
    words,
)
from vsderive.language.latex.ambiguities import UNSEEN_BRACES
from vsderive.language.latex.tokens import Token, written
from vsderive.language.latex.vocabulary import BRACKETS, DEFINING, RELATIONS
from vsderive.language.tree import Node, product, spell

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_MEANINGS = {
    "|": "bars",
    r"\lvert": "bars",
    r"\|": "norm",
    r"\lVert": "norm",
    r"\lfloor": "floor",
    r"\lceil": "ceiling",
}
CLOSERS = BRACKETS | {"{": "}", "|": "|", r"\|": r"\|", r"\lvert": r"\rvert", r"\lVert": r"\rVert"}
CLOSERS |= {r"\lfloor": r"\rfloor", r"\lceil": r"\rceil"}
_POLES = ("log", "ln", "tan", "cot", "sec", "csc", "coth")
_JUMPS = ("floor", "ceiling", "sign", "sgn", "Indicator", "Piecewise")
_POSITIVE = re.compile(r"(pi|oo|[\d./*])+")
_IN_A_MULTIPLE = {"name", "number", "sum", "product"}
_IN_A_RATE = {"power", "sqrt", "root", "log", "ln"}
Scripts = dict[str, list[Token]]


def _bracket(parser: "Parser", is_index: bool = False) -> Node:
    opener, start = parser.take(), parser.index
    with parser.enclosed():
        inside = parser.grouped()
    is_list = inside.kind == "tuple" and inside.position >= opener.position and parser.before(inside) is opener
    if (
        is_list
        and len(inside.children) == 2
        and opener.value in "(["
        and parser.at("]" if opener.value == "(" else ")")
    ):
        ends = opener.make("string", opener.value + parser.take().value)
        return opener.make("builtin", "Interval", *inside.children, ends)
    parser.close(opener, CLOSERS[opener.value])
    content = parser.tokens[start : parser.index - 1]
    is_bare = opener.value == "{" and (content[0].sign not in CLOSERS or 0 in brackets.depths(content, set())[1:-1])
    if is_bare and inside.kind in ("sum", "product") and parser.at("^", "!"):
        parser.policy.doubt(opener, *UNSEEN_BRACES, is_toss_up=False)
    elif is_bare and inside.kind == "sum" and _is_beside_operand(parser, opener):
        parser.policy.doubt(opener, *UNSEEN_BRACES)
    is_lone = inside.kind == "name" and opener.value in ("[", r"\{") and parser.before(inside) is opener
    if is_lone and not (
        parser.policy.is_lenient or parser.at("_") or is_index or parser.policy.is_matrix(inside.value)
    ):
        advice = r"Leave the brackets out, or write \lfloor x \rfloor or x - \lfloor x \rfloor."
        raise opener.error("this could be an integer part or a fractional part", advice)
    if opener.value in ("[", r"\{") and not is_index and _may_be_rounded(parser, opener, inside, content):
        message = "this could be an integer part or a fractional part"
        parser.policy.doubt(opener, message, r"Use ( and ), or \lfloor and \rfloor.", "these brackets only group")
    if is_list and opener.value == r"\{":
        return sets.written_set(opener, list(inside.children))
    return opener.make("list", None, *inside.children) if is_list and opener.value == "[" else inside


def _divisors(parts: list[Node]) -> list[Node]:
    factors = (pair for part in parts if part.kind == "product" for pair in zip(part.value, part.children, strict=True))
    return [factor for sign, factor in factors if sign == "/"]


def _may_be_rounded(parser: "Parser", opener: Token, inside: Node, content: list[Token]) -> bool:
    """Whether this is like [n/2], [np] or [n^{1/3}], in brackets that are not needed to group it."""
    parts, policy = list(inside.walk()), parser.policy
    names = [part.value for part in parts if part.kind == "name"]
    kinds = {part.value if part.kind == "builtin" else part.kind for part in parts} - _IN_A_MULTIPLE
    is_simple = kinds <= (_IN_A_RATE if opener.value == "[" else set()) and inside.kind != "name"
    if not is_simple or len(set(names)) < len(names) or any(map(policy.is_matrix, names)):
        return False
    others = _divisors(parts)  # where a count does not make the whole grow
    others += [part if part.children[1].value == "-" else part.children[1] for part in parts if part.kind == "power"]
    passed_over = {use.value for other in others for use in other.free_names()}
    counts = [name for name in names if (policy.is_count(name) or name in parser.indices) and name not in passed_over]
    if kinds:  # [n \log t] is no rate in n
        bases = (part.children[0] for part in parts if part.kind in ("power", "builtin"))
        counts = list({use.value for base in bases for use in base.free_names()} & {*counts})
    is_fraction = bool(kinds - {"power"}) or any(token.sign in ("/", r"\frac", r"\over", ".") for token in content)
    before = parser.tokens[parser.tokens.index(opener) - 1].sign
    if names and {*counts} == {*names} and not is_fraction:
        return False  # it is whole already
    is_beside = _is_beside_operand(parser, opener)
    has_sum = any(part.kind == "sum" for part in parts)
    if not counts and (kinds or policy.is_lenient or opener.value != "[" or is_beside or has_sum):
        return False
    is_halved = bool(counts) and inside.value == "*/" and inside.children[1].kind == "number"
    is_needed = before == "/" or parser.at("^", "_", "'") or (inside.kind == "sum" and is_beside)
    return is_halved or inside.value in ("sqrt", "root") or not is_needed


def _bars(parser: "Parser") -> Node:
    if norm := functionals.norm(parser):
        return norm
    opener = parser.take()
    with parser.enclosed(CLOSERS[opener.value]):
        inside = parser.condition()
        parser.close(opener, CLOSERS[opener.value])
    if opener.value == "|" and inside.kind == "builtin" and inside.value == "bars" and parser.at("|", ahead=-2):
        return opener.make("builtin", "norm", *inside.children)
    return opener.make("builtin", _MEANINGS[opener.value], inside)


def _is_beside_operand(parser: "Parser", opener: Token) -> bool:
    index = parser.tokens.index(opener)
    before = parser.tokens[index - 1]
    is_after = index > 0 and (before.kind != "sign" or before.value in ("-", "*", "/", *CLOSERS.values()))
    return is_after or parser.at_factor() or parser.at("*", "/")


def subscripted(parser: "Parser", node: Node) -> Node:
    """(x)_+, a norm or an entry, each perhaps with a power; or [F]_a^b."""
    closer, sign, scripts = parser.peek(-1), parser.peek(), parser.scripts()
    below = [token.value for token in scripts["_"]]
    is_norm = node.kind == "builtin" and node.value == "norm"
    if below == ["+"]:
        node = symbols.positive_part(node)
    elif below == ["F"] and is_norm:
        square = product([sign.make("builtin", "Transpose", *node.children), *node.children], "**")
        node = sign.make("builtin", "sqrt", sign.make("builtin", "Trace", square))
    elif "==" in below and "^" in scripts and closer.value != "]" and node.kind in ("index", "tuple"):
        raise sign.error("a family of terms cannot be checked")
    elif "==" in below or ("^" in scripts and closer.value == "]" and not _is_entry(parser, scripts)):
        if closer.value == r"\}" and "^" in scripts and below[0] in "ijkt":
            raise sign.error("a family of terms cannot be checked")
        return _substituted(parser, node, scripts)
    elif next(iter(scripts)) == "^" and node.kind != "name" and subscripts.acts_on_matrix(scripts["^"]) and not is_norm:
        return _picked(parser, sign, parser.raised(node, sign, scripts["^"]), scripts["_"])  # (X'X)^{-1}_{jj}
    elif not (below == ["2"] and is_norm):
        node = _picked(parser, sign, node, scripts["_"])
        subscripts.check_power_of_entry(parser, node, scripts)
    return parser.raised(node, sign, scripts["^"]) if "^" in scripts else node


def _is_entry(parser: "Parser", scripts: Scripts) -> bool:
    return bool(scripts["_"]) and all(token.value in (*parser.indices, "i", "j") for token in scripts["_"])


def _picked(parser: "Parser", sign: Token, node: Node, script: list[Token]) -> Node:
    if parser.policy.is_lenient:
        if node.value == "norm":
            return sign.make("call", "norm_{_}(_)", *subscripts.guessed_indices(parser, script)[:1], *node.children)
        if node.kind == "name":
            return subscripts.guessed(parser, node, script)
        return sign.make("index", None, node, *subscripts.guessed_indices(parser, script))
    if node.kind == "name":
        return subscripts.declared(parser, node, script)
    if node.value in ("norm", "bars") or not any(parser.policy.is_matrix(use.value) for use in node.free_names()):
        raise sign.error("this subscript has no meaning here", r"To put a value in, write \left. ... \right|_{x=a}.")
    return subscripts.entry(node, subscripts.indices(parser, script))


def evaluated(parser: "Parser", node: Node, is_open: bool = False) -> Node:
    r"""`node` and the bar after it. It `is_open` if no \left. shows where it starts."""
    bar, scripts = parser.take(), parser.scripts()
    result = _substituted(parser, node, scripts)
    if is_open:
        parser.open_bars[result] = node, scripts
    if is_open and "^" not in scripts and node.kind == "product" and _is_derivative(node.children[-1]):
        variable = result.children[1].value
        if any(use.value == variable for factor in node.children[:-1] for use in factor.free_names()):
            message, advice = "it is not clear how far back this bar reaches", r"Put \left. where it starts."
            parser.policy.doubt(bar, message, advice, "an evaluation bar takes the whole product before it")
    return result


def _is_derivative(node: Node) -> bool:
    return node.kind == "prime" or (node.kind == "builtin" and node.value == "diff")


def evaluated_sum(parser: "Parser", node: Node) -> Node:
    """A bar after a sum may take its last term or more. That matters if the terms before it would change."""
    if node.kind != "sum" or not any(term in parser.open_bars for term in node.children):
        return node
    terms: list[Node] = []
    signs, loose = "", 0  # the last `loose` terms are neither evaluated nor integrals
    for sign, term in zip(node.value, node.children, strict=True):
        if term in parser.open_bars and loose:
            body, scripts = parser.open_bars[term]
            variable = next(part for part in term.walk() if part.value in ("Subs", "Limit")).children[1]
            is_used = any(use.value == variable.value for earlier in terms[-loose:] for use in earlier.free_names())
            if is_used or "^" in scripts:
                message, advice = "it is not clear how far back this bar reaches", r"Put \left. where it starts."
                parser.policy.doubt(term, message, advice, f"an evaluation bar takes the terms in {variable.value}")
            if is_used:
                whole = term.make("sum", signs[-loose:] + sign, *terms[-loose:], body)
                terms, signs, sign, term = terms[:-loose], signs[:-loose], "+", _substituted(parser, whole, scripts)
        is_closed = any(part.value in ("Subs", "Limit", "Integral") for part in term.walk())
        terms, signs, loose = [*terms, term], signs + sign, 0 if is_closed else loose + 1
    return terms[0] if signs == "+" else node.make("sum", signs, *terms)


def _substituted(parser: "Parser", node: Node, scripts: Scripts) -> Node:
    below = integrals.end_of_range(parser, scripts.get("_", []))
    variable, low = below.children if below.value == "==" else ("^" in scripts and _implied(parser, node), below)
    if not variable:
        raise below.error("expected a variable and its value, such as x=0")
    if "^" not in scripts:
        return _at(node, variable, low)
    high = integrals.end_of_range(parser, scripts["^"])
    if high.value == "==" and high.children[0].value == variable.value:
        high = high.children[1]
    ends = (_from_inside(parser, node, variable, *each) for each in ((high, low), (low, high)))
    return below.make("sum", "+-", *ends)


def _implied(parser: "Parser", node: Node) -> Node | None:
    """The variable of [F]_a^b: the only one, or the only one of an integral before it. None is bound around it."""
    pairs, here = pairwise(parser.everything), parser.peek(-1).position
    differentials = [letter for d, letter in pairs if integrals.is_d(d)]
    earlier = {letter.value for letter in differentials if letter.position < here}
    around = {letter.value for letter in differentials if letter.position > here and parser.open_integrals}
    around |= {"pi", *parser.indices, *parser.open_integrals}
    names = {use.value: use for use in node.free_names() if use.kind == "name" and use.value not in around}
    found = [use for name, use in names.items() if name.partition("_")[0] in earlier] or list(names.values())
    return found[0] if len(found) == 1 else None


def _from_inside(parser: "Parser", node: Node, variable: Node, end: Node, other: Node) -> Node:
    """At an end where a logarithm or a divisor may vanish, as in x log x or sin(x)/x at 0, there is only a limit."""
    value = _at(node, variable, end)
    if value.value == "Limit":
        return value
    if not parser.policy.is_lenient:  # the builder knows where the term is defined, and which end is the lower
        return value.make("builtin", "Subs", *value.children, end.make("towards", None, other))
    # With no declarations, take a limit only where it cannot be wrong: nothing jumps, and its side is plain.
    parts = [part for part in node.walk() if any(use.value == variable.value for use in part.free_names())]
    has_pole = any(each in parts for each in _divisors(parts)) or any(part.value in _POLES for part in parts)
    is_logged = any(part.value in ("log", "ln") and part.children[0].value == variable.value for part in parts)
    is_lower = end.value == "0" and (is_logged or _POSITIVE.fullmatch(spell(other)))
    gap = 1 if is_lower else -1 if other.value == "0" and _POSITIVE.fullmatch(spell(end)) else dots.excess(other, end)
    if not (has_pole and gap) or any(part.value in _JUMPS for part in parts):
        return value
    return end.make("builtin", "Limit", node, variable, end, end.make("string", "+" if gap > 0 else "-"))


def _at(node: Node, variable: Node, value: Node) -> Node:
    is_infinite = any(part.kind == "constant" and part.value == "oo" for part in value.walk())
    return value.make("builtin", "Limit" if is_infinite else "Subs", node, variable, value)


def _angles(parser: "Parser") -> Node:
    r"""\langle v, w \rangle is an inner product, and \langle X \rangle an expectation."""
    opener = parser.take()
    with parser.enclosed():
        items, between = parser.items()
        parser.close(opener, r"\rangle")
    if not between:
        parser.policy.convention("angle brackets around one term are its expectation")
        under = []
        if parser.at("_"):
            parser.policy.unknown(parser.take(), "the distribution of an expectation belongs in the declarations")
            under = [opener.make("keyword", "under", *subscripts.guessed_whole(parser, parser.argument_tokens()))]
        return opener.make("builtin", "E", *items, *under)
    if between == [","] and not parser.policy.is_lenient:
        return opener.make("builtin", "Trace", product([opener.make("builtin", "Transpose", items[0]), items[1]], "**"))
    parser.policy.unknown(opener, "an inner product has two arguments")
    return opener.make("call", f"<{unknowns.call(opener, '', items, between).value}>", *items)


def _up_to_bar(parser: "Parser") -> Node:
    opener = parser.take()
    with parser.enclosed(r"\rvert"):
        inside = parser.sum()
    if not parser.at(r"\rvert"):
        raise opener.error(r"\left. must end with \right|_{x=a}")
    return evaluated(parser, inside)


def _fraction(parser: "Parser") -> Node:
    sign = parser.take()
    above, below = parser.argument_tokens(), parser.argument_tokens()
    if derivative := derivatives.leibniz(parser, sign, above, below):
        return derivative
    numerator = integrals.numerator(parser, sign, above)
    return sign.make("product", "*/", numerator, parser.within(below, parser.sum))


def _root(parser: "Parser") -> Node:
    sign = parser.take()
    if parser.at("["):
        index = _bracket(parser, is_index=True)
        return sign.make("builtin", "root", parser.argument(), index)
    return sign.make("builtin", "sqrt", parser.argument())


def binomial(parser: "Parser", sign: Node, top: Node, bottom: Node) -> Node:
    if bottom.kind != "tuple":
        return sign.make("builtin", "binomial", top, bottom)
    parser.policy.unknown(bottom, "a multinomial coefficient cannot be checked", "Write it with factorials.")
    return sign.make("call", "multinomial", top, *bottom.children)


def _annotated(parser: "Parser") -> Node:
    r"""\underbrace{...}_{note}. A name for the term changes nothing, but "= 0" or "positive" could be a condition."""
    sign = parser.take()
    inside = parser.argument()
    for note in parser.scripts().values():
        is_words = any(token.kind in ("prose", "quality", "word") or token.sign == "if" for token in note)
        stated = (token for token in note if not token.written.startswith(DEFINING))
        is_statement = any(token.sign in (*RELATIONS, "if") or token.kind == "quality" for token in stated)
        is_unclear = is_words and not all(
            words.names_term(token.value) for token in note if token.kind in ("prose", "word")
        )
        if is_statement or is_unclear or (sign.value == r"\overset" and inside.kind == "name"):
            message, advice = "this note could be a condition or a claim", "State it after the equation, or remove it."
            parser.policy.doubt(note[0], message, advice, f"the note {written(note)} is not checked", not is_statement)
    if inside.kind == "sum" and _is_beside_operand(parser, sign):
        parser.policy.doubt(
            inside, "it is not clear whether this sum is one factor", "Use ( and ).", "a braced sum is one factor"
        )
    return inside


FORMS: dict[str, Callable[["Parser"], Node]] = {
    **dict.fromkeys((*BRACKETS, "{"), _bracket),
    **dict.fromkeys(_MEANINGS, _bars),
    **dict.fromkeys((r"\underbrace", r"\overbrace", r"\overset"), _annotated),
    r"\left.": _up_to_bar,
    r"\langle": _angles,
    r"\frac": _fraction,
    r"\sqrt": _root,
    r"\binom": lambda parser: binomial(parser, parser.take(), parser.argument(), parser.argument()),
    r"\infty": lambda parser: parser.take().make("constant", "oo"),
}
