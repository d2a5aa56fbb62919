"""Terms that are not understood. Each stands for some value that depends on all the names in it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from vsderive.language.errors import FormulaError
from vsderive.language.latex import brackets
from vsderive.language.latex import vocabulary as known
from vsderive.language.latex.policy import Lenient, MalformedError
from vsderive.language.latex.tokens import Token
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

# TeX's own commands that are not values. Any other is taken for an author's macro whose definition is not at hand.
_NO_VALUES = frozenset(
    known.commands(
        "pm mp mid over choose atop wedge vee star bullet dagger prime top bot not neg lnot exists nexists right left"
        " rvert rVert rangle rfloor rceil bigcup bigcap bigoplus bigotimes coprod oint pmod mod quad nabla partial"
        " limsup liminf plim uplus sqcup bigtriangleup triangle ominus oslash diamond cancel indep independent iid"
        " sum prod lim int iint iiint infty frac sqrt binom langle lvert lVert lfloor lceil underbrace"
        " overbrace overset multicolumn"
        " nRightarrow Leftarrow leftrightarrow Downarrow vdash models succsim precsim convp convd"
    )
) | {*known.RELATIONS, *known.OTHER_OPERATORS, *known.ACCENTS}
_REACHING_FAR = (r"\int", r"\iint", r"\iiint", r"\oint", r"\pm", r"\mp", r"\pmod", r"\mod", "|", r"\|", r"\lvert")
_ENDS_OF_SUM = (*known.RELATIONS, ",", ";", "&", known.ROW, "and", "or", "if", r"\mid", r"\over", r"\choose")
_ENDS_OF_SUM += (r"\rvert", r"\rVert", r"\rfloor", r"\rceil")
_SIDED = {r"\lvert": 1, r"\lVert": 1, r"\lfloor": 1, r"\lceil": 1, r"\left.": 1}
_SIDED |= {r"\rvert": -1, r"\rVert": -1, r"\rfloor": -1, r"\rceil": -1}


def is_name(parser: "Parser", token: Token) -> bool:
    """Whether an unknown command, or some words, can stand as a name."""
    if not parser.policy.is_lenient:
        return False
    is_command = token.sign[:1] == "\\" and token.sign[1:].isalpha() and token.sign not in _NO_VALUES
    return is_command or token.kind == "prose" or token.sign == "ℝ"


def spelling(tokens: list[Token]) -> str:
    """The same for all ways to space and size a piece of LaTeX."""
    return " ".join(str(token.value) for token in tokens)


def call(place: Node, head: str, items: list[Node], between: list[str]) -> Node:
    """A call whose name shows how its arguments are parted, as p(_|_,_) does."""
    pattern = "_" + "".join(f"{separator}_" for separator in between)
    is_plain = head and "_{" not in head and "^{" not in head and set(between) <= {","}
    return place.make("call", head if is_plain else f"{head}({pattern})" if head else pattern, *items)


def of_tokens(parser: "Parser", tokens: list[Token]) -> Node:
    node = tokens[0].make("unknown", spelling(tokens), *_names(tokens))
    parser.spans[node] = (tokens[0].start, max(token.end for token in tokens))
    return node


def _names(tokens: list[Token]) -> Iterator[Node]:
    accents, seen = "", set()
    for token in tokens:
        if token.kind in ("letter", "word") and (name := token.value + accents) not in seen:
            seen.add(name)
            yield token.make("name", name)
        accents = known.ACCENTS.get(token.sign, accents if token.sign == "{" else "")


def term(parser: "Parser", rule: Callable[[], Node]) -> Node:
    """What `rule` reads, or else an unknown that reaches at least as far as the term could."""
    assert isinstance(parser.policy, Lenient)
    start, enclosure, guesses = parser.index, parser.enclosure, len(parser.policy.guesses)
    pending = enclosure.integrals
    try:
        with parser.restoring():
            return rule()
    except MalformedError:
        raise
    except FormulaError:
        if pending or enclosure.bar in ("|", r"\|") or (end := end_of(parser, start, ("+", "-"))) == start:
            raise  # where it ends is not plain, so the enclosing term becomes the unknown
    enclosure.integrals, enclosure.differentials = 0, []
    del parser.policy.guesses[guesses:]
    if any(token.sign in _REACHING_FAR for token in parser.tokens[start:end]):
        end = end_of(parser, start, ())
    if end > end_of(parser, start, ("+", "-")) and parser.tokens[start - 1].sign == "-":
        raise parser.tokens[start].error("it is not clear where this term ends")
    parser.index = end
    return of_tokens(parser, parser.tokens[start:end])


def to_end_of_sum(parser: "Parser", start: int) -> Node:
    parser.index = max(end_of(parser, start, ()), parser.index)
    return of_tokens(parser, parser.tokens[start : parser.index])


def end_of(parser: "Parser", start: int, signs: tuple[str, ...]) -> int:
    depth = 0
    for index in range(start, len(parser.tokens) - 1):
        token, is_script = parser.tokens[index], index > start and parser.tokens[index - 1].sign in ("^", "_", "*", "/")
        if not depth and not is_script and (token.sign in _ENDS_OF_SUM or token.sign in signs):
            return index
        if (depth := depth + brackets.step(token) + _SIDED.get(token.sign, 0)) < 0:
            return index
    return len(parser.tokens) - 1
