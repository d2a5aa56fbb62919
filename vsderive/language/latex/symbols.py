"""Names with their scripts and primes, and whether each is a value or a function that is being called."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import calls, derivatives, sets, spelling, subscripts
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS
from vsderive.language.names import GREEK
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

ADD_BRACKETS = "Put brackets around all that it applies to."
_MARKS = ("*", r"\star", r"\dagger", r"\circ", r"\perp")


def named(parser: "Parser") -> Node:
    first = parser.peek()
    name, below = spelling.stem(parser)
    parser.spanned(name, first)
    primes, found = spelling.primes(parser), parser.scripts()
    primes += spelling.primes(parser)
    if not parser.at(*found):  # f_h'^2
        found |= parser.scripts()
    if below and "_" in found:
        raise name.error("a second subscript is ambiguous", "Put both in one.")
    below, above = below or found.get("_", []), found.get("^", [])
    if [] in found.values():
        raise name.error("this script is empty")
    while above and above[0].value in (r"\prime", "'"):
        primes, above = primes + 1, above[1:]
    name, above = _with_raised_label(parser, name, above)
    if special := _special(parser, first, name, below, above, primes):
        return special
    node = _subscripted(parser, name, below) if below else name
    if not parser.policy.is_lenient:
        subscripts.check_power_of_entry(parser, node, found)
        calls.check_is_no_family(parser, node)
    if spelling.label(above) == "2" and node.kind == "name" and is_only_squared(parser, node.value):
        node, above = node.make("name", f"{node.value}2"), []
    if subscripts.is_bracketed(above) and (term := _with_raised_index(parser, node, above[1:-1])):
        node, above = term, []
    if calls.is_called(parser, first, node, primes):
        return calls.application(parser, first, node, primes, above)
    if below and above and below[0].start < above[0].start:
        parser.spans[node] = (first.start, max(first.source.rfind("^", 0, above[0].end), below[-1].end))
    return _value(parser, first, node, primes, above)


def _with_raised_label(parser: "Parser", name: Node, above: list[Token]) -> tuple[Node, list[Token]]:
    r"""h^* is h_star, and h^{\text{opt}} is h_opt. What follows a star, as in \sigma^{*2}, is a power."""
    count = next((index for index, token in enumerate(above) if token.sign not in _MARKS), len(above))
    is_word = [token.kind for token in above] in (["word"], ["prose"])
    if parser.policy.is_lenient and name.value != "e" and not count:
        is_spelt = len(above) > 2 and all(token.kind == "letter" and len(token.value) == 1 for token in above)
        is_word |= (is_spelt and subscripts.is_label(parser, above)) or [token.sign for token in above] in (
            ["+"],
            ["-"],
        )
    if is_word and above[0].value not in parser.policy.names and name.value != "e":
        count = len(above)
    return spelling.labelled(parser, name, subscripts.label_of(above[:count])) if count else name, above[count:]


def _special(
    parser: "Parser", first: Token, name: Node, below: list[Token], above: list[Token], primes: int
) -> Node | None:
    """A name whose subscript has a meaning by custom."""
    label = spelling.label(below)
    if label and spelling.labelled(parser, name, label).value in parser.policy.names:
        return None
    if below and (scaled := calls.scaled_kernel(parser, name, below, above, primes)):
        return scaled
    if name.value in (*parser.policy.names, *parser.indices):
        return None
    if name.value in ("I", "Ibold") and not primes:
        node = _identity_or_indicator(parser, first, below)
        return parser.raised(node, name, above) if node and above else node
    return calls.with_subscript(parser, first, name, below, above) if below else None


def _identity_or_indicator(parser: "Parser", first: Token, below: list[Token]) -> Node | None:
    if sets.holds_condition(below) or sets.is_interval(below):
        return sets.subscripted_indicator(parser, first, below)
    if not below and sets.at_condition(parser):
        return sets.indicator_of(parser, first, parser.plain_arguments())
    if parser.policy.is_lenient:
        is_size = bool(below) and below[0].value not in (*parser.indices, *"ijAB012")
        if parser.policy.is_function("I") or not (is_size or (not below and parser.policy.is_matrix(first.value))):
            return None
    sizes = [parser.within(below, parser.sum)] if below else []
    is_square = sizes and sizes[0].kind == "product" and any(token.written == r"\times" for token in below)
    return first.make("builtin", "Identity", *(sizes[0].children[:1] if is_square else sizes))


def _subscripted(parser: "Parser", name: Node, script: list[Token]) -> Node:
    if parser.policy.is_lenient:
        return subscripts.guessed(parser, name, script)
    if [token.value for token in script] == ["+"]:
        return positive_part(name)
    return subscripts.declared(parser, name, script)


def _with_raised_index(parser: "Parser", node: Node, script: list[Token]) -> Node | None:
    """x^{(i)} is a term of a sequence. On a function, the same script is the order of a derivative."""
    if parser.policy.is_lenient:
        base, *below = node.children if node.kind == "index" else (node,)
        if parser.policy.is_function(base.value) and script[0].sign != "-":
            return None
        above = subscripts.guessed_indices(parser, script)
        return node.make("index", "_" * len(below) + "^" * len(above), base, *below, *above)
    if node.kind in ("name", "call") and parser.policy.is_sequence(node.value):
        if node.kind == "name":
            subscripts.check_one_place(parser, node, "^")
        return node.make("call", node.value, *node.children, *subscripts.sequence_indices(parser, script))
    return None


def _value(parser: "Parser", first: Token, node: Node, primes: int, above: list[Token]) -> Node:
    if node.kind == "name":
        calls.check_is_no_function(parser, first, node)
        node = _constant(parser, node, above)
    for _ in range(primes):
        node = derivatives.primed_name(parser, node)
    if above:
        node = parser.raised(node, first, above)
        if parser.at("^"):
            raise parser.peek().error("a second superscript is ambiguous", "Add braces.")
    _skip_kernel(parser, first)
    return node


def is_only_squared(parser: "Parser", name: str) -> bool:
    """Whether this is the sigma of a declared sigma2, as in the derived results. One that is bound is not."""
    if name not in GREEK or name == "pi" or name in parser.policy.names or f"{name}2" not in parser.policy.names:
        return False
    spelt = " ".join(token.value for token in parser.everything) + " "
    return not re.search(rf"_ {{ {name} [^^_]|(?: d|partial) {name} (?![\^_])", spelt)


def at_variable(parser: "Parser", ahead: int = 0) -> bool:
    return parser.peek(ahead).kind == "letter" or parser.at(*ACCENTS, ahead=ahead)


def variable(parser: "Parser", is_in_hessian: bool = False) -> Node:
    """A name that is being bound or differentiated by."""
    first = parser.peek()
    if not at_variable(parser):
        raise parser.unexpected("a variable")
    name, below = spelling.stem(parser) if first.kind == "sign" else (parser.take().make("name", first.value), [])
    if (prime := parser.accept("'")) and parser.policy.is_lenient:
        name = spelling.labelled(parser, name, "prime")
    elif prime and not (is_in_hessian and parser.policy.is_matrix(name.value)):
        advice = "Give another variable a letter of its own, or transpose the whole derivative."
        raise prime.error("a prime on this variable cannot be checked", advice)
    below = below or (parser.argument_tokens() if parser.accept("_") else [])
    if below and parser.policy.is_lenient:
        name = subscripts.guessed(parser, name, below)
    elif below:
        whole, name = name.value, spelling.labelled(parser, name, spelling.label(below) or "?")
        has_entries = parser.policy.is_sequence(whole) or any(map(parser.policy.is_matrix, (whole, f"{whole}bold")))
        if has_entries and name.value not in parser.policy.names and not parser.at("("):
            raise name.error(f"an entry of {whole} cannot be a variable here", "Give the variable a letter of its own.")
    if name.value == "e" and not parser.policy.has_role("e"):
        raise name.error("e is Euler's number unless it is declared")
    return parser.spanned(name, first)


def lone_function(parser: "Parser") -> Node | None:
    """A function, if its name is all that is left."""
    start = parser.index
    if parser.peek().kind == "word" or at_variable(parser):
        name, below = spelling.stem(parser)
        if below := below or (parser.argument_tokens() if parser.accept("_") else []):
            name = spelling.labelled(parser, name, spelling.label(below) or "?")
        if parser.peek().kind == "end" and parser.policy.is_function(name.value):
            return name.make("function", name.value)
    parser.index = start
    return None


def _constant(parser: "Parser", name: Node, above: list[Token]) -> Node:
    """In print e is Euler's number."""
    if name.value != "e" or "e" in (*parser.policy.names, *parser.indices):
        return name
    is_squared = [token.value for token in above] in ([], ["2"], ["T"], [r"\top"])
    is_residual = parser.policy.is_lenient and is_squared and parser.policy.has_role("e")
    return name if is_residual else name.make("constant", "E")


def _skip_kernel(parser: "Parser", name: Node) -> None:
    r"""R(K) and \mu_2(K) are the constants R and mu_2, where K is not a number that they could multiply."""
    is_constant = name.value in ("R", "mu", "nu", "kappa", "sigma")
    has_value = "K" in parser.policy.names and not parser.policy.is_function("K")
    if is_constant and not has_value and [parser.peek(ahead).value for ahead in range(3)] == ["(", "K", ")"]:
        parser.index += 3


def positive_part(node: Node) -> Node:
    return node.make("builtin", "Max", node, node.make("number", "0"))


FORMS: dict[str, Callable[["Parser"], Node]] = {**dict.fromkeys(ACCENTS, named), "𝟙": sets.indicator}
