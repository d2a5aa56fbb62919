"""How far E reaches: whether a power or a random factor after its bracket is inside the mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from vsderive.language.latex import brackets, dots
from vsderive.language.latex.policy import Lenient, Stops
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, BRACKETS, DOTS, RELATIONS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser
    from vsderive.language.latex.reader import FactorKind

MEANS = r"E Ebb Ebold \E \EE \bbE \Ex \expect"
INSIDE = (
    "it is not clear whether this is inside the expectation",
    "Bracket all that is averaged, as in E[(...)^2 Y], or the mean itself, as in (E[...])^2 Y.",
)
_MOMENTS = ("E", "Var", "Cov", "Corr", "P")
# An equation can hardly hold by accident in a reading that its author did not mean. These can.
_LOOSE_RELATIONS = ("<", "<=", ">", ">=", "->p", "->d")


@contextmanager
def averaging(parser: "Parser") -> Iterator[None]:
    """What is read here is inside a moment."""
    outer, parser.is_in_moment = parser.is_in_moment, True
    try:
        yield
    finally:
        parser.is_in_moment = outer


def operand(parser: "Parser", sign: Token, opener: Token, inside: Node, operator: str) -> Node:
    """All that the E or Var at `sign` averages, once its bracket has been read."""
    parts = _stop(parser, sign, opener, inside, operator)
    return _with_factors(parser, parser.postfixed(inside, opener), parts - 1) if parts else inside


def _stop(parser: "Parser", sign: Token, opener: Token, inside: Node, operator: str) -> int:
    """The chosen one of its `Stops`; or the usual one, with the others noted for a reader that tries them."""
    reach = parser.policy.reach
    if reach and reach.chosen is not None:
        return reach.chosen.get(sign.position, 0)
    scout = _scout(parser)
    raised = scout.postfixed(sign.make("builtin", operator, inside), opener)
    has_scripts, ahead = scout.index > parser.index, _factors_ahead(scout)
    parts = _usual_parts(parser, scout, opener, inside, raised) if operator == "E" else 0
    stops = [0, *[1] * has_scripts, *(1 + count for count in _random_ends(ahead))]
    if reach and stops[1:]:
        reach.met[sign.position] = Stops(max(stop for stop in stops if stop <= parts), tuple(stops))
    return parts


def is_before_chance(parser: "Parser") -> bool:
    """Whether a random factor stands beside what has been read, with no mean between them."""
    return bool(_random_ends(_before_a_mean(_factors_ahead(parser))))


def _with_factors(parser: "Parser", node: Node, count: int) -> Node:
    with averaging(parser):
        factors = [node, *(parser.factor() for _ in range(count) if parser.at_factor())]
    if any(map(dots.is_dots, factors)):
        parser.policy.unknown(node, *INSIDE)
    return product(factors, "*" * len(factors))


def _usual_parts(parser: "Parser", scout: "Parser", opener: Token, inside: Node, raised: Node) -> int:
    r"""E(X)^2 is the square of a mean, but E(X - \mu)^2 is by custom the mean of a square.

    The scout is past the scripts, and `raised` is the mean with them.
    """
    policy, ahead = parser.policy, _before_a_mean(_factors_ahead(scout))
    exponent = raised.children[1] if raised.kind == "power" else None
    is_transposed = parser.at("'") or raised.value == "Transpose"
    is_transposed |= policy.is_lenient and exponent is not None and exponent.value == "T"
    is_raised = parser.at("^", "'", "_") and (not is_transposed or scout.at("("))
    is_round, is_sum = opener.value == "(", inside.kind == "sum"
    # The brackets may only group what is inside a bare E, unless that needs no grouping.
    has_terms = is_sum or any(part.value in ("Sum", "Integral") for part in (inside, *inside.children))
    may_group = inside.kind in ("sum", "product", "builtin")
    if is_raised:
        own = parser.tokens[parser.tokens.index(opener) + 1 : parser.index - 1]
        is_simple = not has_terms and not any(map(brackets.step, own))
        is_plain = opener.value == "[" and (_holds_powers(parser) if is_simple else _brackets_powers(parser, own))
        is_tempting = _raises_means(parser) or (is_round and own[0].sign in ACCENTS)
        is_open = (may_group and not is_plain) or (is_tempting and not _holds_powers(parser))
        is_open |= is_round and parser.at("+", "-", ahead=1)
    else:
        is_open = (has_terms or (may_group and is_round)) and "random" in ahead
        is_open |= is_sum and is_round and parser.at("(")
    if not is_open:
        return 0
    if not has_terms or (is_raised and _brackets_powers(parser)):
        policy.doubt(parser.peek(), *INSIDE, "E ends with its bracket", is_toss_up=False)
        return 0
    may_guess = _may_guess(parser) and not (is_raised and _raises_one_term(parser, opener))
    is_root = exponent is not None and any("/" in str(part.value) or "." in str(part.value) for part in exponent.walk())
    if not (may_guess or (is_raised and not is_root and is_round and is_sum and "-" in inside.value[1:])):
        policy.doubt(parser.peek(), *INSIDE, "what follows the bracket of E is inside it")
    policy.convention("E(a - b)^2 is the mean of the square")
    count = int(scout.at("(") and (is_transposed or not is_raised))
    count = max(count, *_random_ends(ahead), 0) if may_guess else count
    if "random" in ahead[count:]:
        policy.doubt(scout.peek(), *INSIDE, "E ends with its bracket")
    return 1 + count


def _may_guess(parser: "Parser") -> bool:
    """Inside another moment, a random factor may well stand outside this one."""
    signs = zip(parser.everything, brackets.depths(parser.everything, set()), strict=False)
    relations = {token.sign for token, depth in signs if not depth and token.sign in RELATIONS}
    return parser.policy.reach is not None and not parser.is_in_moment and relations.isdisjoint(_LOOSE_RELATIONS)


def _scout(parser: "Parser") -> "Parser":
    """A parser at the same place, whose reading leaves no trace in this one."""
    scout, outer = copy(parser), parser.enclosure
    scout.spans, scout.unlimited, scout.labels = dict(parser.spans), list(parser.unlimited), dict(parser.labels)
    scout.enclosure = replace(outer, differentials=list(outer.differentials), open_ended=list(outer.open_ended))
    if isinstance(parser.policy, Lenient):
        scout.policy = Lenient(parser.policy.roles)
    return scout


def _factors_ahead(parser: "Parser") -> list["FactorKind"]:
    """The rest of this term. It is remembered, since each E in it would otherwise double the work."""
    if (start := parser.peek()) not in parser.factors_ahead:
        scout, kinds = _scout(parser), list["FactorKind"]()
        with scout.nested():
            while scout.at_factor() or scout.at("*", "/"):
                if scout.accept("*", "/", DOTS):
                    scout.index += scout.at("+", "-") and not scout.at(DOTS, ahead=-1)  # the sign of a factor
                    kinds.append("sign")
                    continue
                is_bracket, factor = scout.at(*BRACKETS), scout.factor()
                is_mean = not is_bracket and any(map(_is_moment, (factor, *factor.children[:1])))
                kinds.append("random" if _is_random(parser, factor) else "mean" if is_mean else "fixed")
        parser.factors_ahead[start] = kinds
    return parser.factors_ahead[start]


def _is_moment(node: Node) -> bool:
    return node.value in _MOMENTS and (node.kind == "builtin" or node.value == "Corr")


def _is_random(parser: "Parser", node: Node) -> bool:
    """A moment is random only through what it is given. A constant means the same inside E or outside it."""
    if node.kind in ("name", "call") and not _is_moment(node) and parser.policy.is_random(node.value):
        return True
    parts = [child for child in node.children if child.value == "given" or not _is_moment(node)]
    return any(_is_random(parser, part) for part in parts)


def _before_a_mean(kinds: list["FactorKind"]) -> list["FactorKind"]:
    return list(takewhile(lambda kind: kind != "mean", kinds))


def _random_ends(kinds: list["FactorKind"]) -> list[int]:
    """How many factors there are up to each random one, among those that stand side by side."""
    return [count for count, kind in enumerate(takewhile(lambda kind: kind != "sign", kinds), 1) if kind == "random"]


def _raises_means(parser: "Parser") -> bool:
    """Whether this author writes (E X)^2 elsewhere in the display, and so may mean something else by E(X)^2."""
    tokens = parser.everything
    starts = (i for i in range(len(tokens) - 2) if tokens[i].sign in BRACKETS and _is_mean(tokens[i + 1]))
    return any(_is_raised(tokens, _end(tokens, start)) for start in starts)


def _is_mean(token: Token) -> bool:
    return token.value in MEANS.split()


def _end(tokens: list[Token], opener: int) -> int:
    depths = brackets.depths(tokens[opener:], set())
    return opener + next((index for index, depth in enumerate(depths) if index and not depth), 0)


def _is_raised(tokens: list[Token], place: int) -> bool:
    return [token.sign for token in tokens[place + 1 : place + 2]] == ["^"]


def _operands(parser: "Parser", are_raised: bool = False) -> Iterator[tuple[Token, list[Token]]]:
    """The bracket and its contents, for each E in the display that a power follows, or that none does."""
    tokens = parser.everything
    for start in (i for i in range(1, len(tokens) - 1) if _is_mean(tokens[i - 1]) and tokens[i].sign in BRACKETS):
        if _is_raised(tokens, end := _end(tokens, start)) == are_raised:
            yield tokens[start], tokens[start + 1 : end]


def _raises_one_term(parser: "Parser", opener: Token) -> bool:
    """Whether this author writes E[X]^2 for the square of a mean elsewhere, in the same kind of bracket."""
    insides = (inside for bracket, inside in _operands(parser, are_raised=True) if bracket.sign == opener.sign)
    return any(all(token.sign not in ("+", "-", r"\sum", r"\int") for token in inside) for inside in insides)


def _holds_powers(parser: "Parser") -> bool:
    """Whether this author writes E[X^2] elsewhere in the display, and so would have done so here."""
    return any(a.sign == "^" and b.kind == "digit" for _, inside in _operands(parser) for a, b in pairwise(inside))


def _brackets_powers(parser: "Parser", like: list[Token] | None = None) -> bool:
    """The same, for E[(a - b)^2]; with `like`, only if those tokens are its a - b."""
    bracketed = (inside for _, inside in _operands(parser) if inside and inside[0].sign in BRACKETS)
    bases = (inside[1:end] for inside in bracketed if _is_raised(inside, end := _end(inside, 0)))
    return any(like is None or [each.value for each in base] == [each.value for each in like] for base in bases)
