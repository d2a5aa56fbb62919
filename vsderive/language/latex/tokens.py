"""LaTeX as tokens. Only what cannot carry meaning is left out: sizes, colours, narrow spaces, labels and comments.

The kinds are digit, letter (Greek ones by name), word (an upright name), sign and end; prose (words that are not
understood) and quality (such as "even"); and remark (a tag, a footnote or a citation).
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vsderive.language import limits
from vsderive.language.latex import vocabulary as known
from vsderive.language.latex import words
from vsderive.language.latex.macros import COMMAND, read_argument
from vsderive.language.names import SUPERSCRIPTS, plain_name
from vsderive.language.tree import Node

_UNIT = re.compile(
    r"%[^\n]*|\(\\#[^()]*\)|\\l?eqno\s*(?P<tag>\([^()]*\)|\{[^{}]*\})|\\@ref\((?P<cited>[^()]*)\)"
    r"|\{\\(?:rm|sf|it)\s+(?P<upright>[A-Za-z]+)\s*\}|(?P<digit_group>(?<=[0-9])(?:\\,|\{,\})(?=[0-9]{3}(?![0-9])))"
    r"|(?P<row>\\\\\*?(?:\[[-\d. ]+[a-z]{2}\])?)|\\not=|\\not\\in\b|\\perp\\!\\!\\!\\perp"
    rf"|{COMMAND}|\{{,\}}|\.\.\.|:=|=:|[<>=]=|.",
    re.DOTALL,
)
_DELIMITED = re.compile(r"\s*\\[\[(](.*)\\[\])][\s.,]*", re.DOTALL)
_OPTION = re.compile(r"\s*\[([^\]]*)\]")
_ENVIRONMENT_OPTIONS = re.compile(r"\[[tbclr]\]|\[\w\](?=\{[clr|]+\})")
_NARROW = re.compile(r"\s*(-.*|0*\.[0-2]\d*\s*cm|0*\.[0-7]\d*\s*em|[0-7](\.\d*)?\s*pt|[0-2](\.\d*)?\s*mm)\s*")
_GREEK = "|".join(re.escape(command) for command in known.LETTERS)
_DIFFERENTIAL = re.compile(rf"(?:\s|\\,)*d\s*\$?([r-z]|{_GREEK})\$?\s*")  # all upright, as in \mbox{dx}
_BOLD_FORMULA = re.compile(r"\s*\\boldmath\s*\$([^$]*)\$\s*")
_WITH_COLUMNS = ("array", "alignat", "alignedat", "subarray", "IEEEeqnarray")
_WITH_ARGUMENT = {
    *(*known.WITH_UNSEEN_ARGUMENT, *known.UPRIGHT, *known.TEXT, *known.FONTS, *known.REMARKS, *known.CITATIONS),
    r"\hspace",
}
_TAKING_LIMITS = (r"\sum", r"\prod", r"\int", r"\lim", r"\limsup", r"\liminf", r"\underbrace", r"\overbrace")
_STACKED_ACCENTS = {"~": r"\tilde", "-": r"\bar", r"\wedge": r"\hat", ".": r"\dot", "->": r"\vec"}


@dataclass(frozen=True, eq=False)
class Token(Node):
    r"""`start` and `end` include a \left or a font's command. `notes` are what stands over or under a relation."""

    start: int = 0
    end: int = 0
    font: str = ""
    notes: tuple["Note", ...] = ()

    @property
    def sign(self) -> str:
        return str(self.value) if self.kind == "sign" else ""

    @property
    def written(self) -> str:
        return self.source[self.start : self.end]

    def make(self, kind: str, value: Any = None, *children: Node) -> Node:
        return Node(kind, value, children, self.source, self.position)

    def turned(self, kind: str, value: str) -> "Token":
        """Another token at the same place."""
        return Token(kind, value, (), self.source, self.position, self.start, self.end, self.font, self.notes)


Note = tuple[Token, ...]


def end_at(source: str, position: int) -> Token:
    return Token("end", "", (), source, position, position, position)


def written(tokens: Sequence[Token]) -> str:
    """The source from the first of the tokens to the last."""
    return tokens[0].source[tokens[0].start : max(token.end for token in tokens)] if tokens else ""


def tokenize(source: str) -> list[Token]:
    shown = _DELIMITED.fullmatch(source)  # anywhere else, \( could be the author's own bracket
    return _Scanner(source).scan(*(shown.span(1) if shown else (0, len(source))))


class _Scanner:
    def __init__(self, source: str) -> None:
        self.source = source
        self._depth = 0

    def scan(self, position: int, end: int, font: str = "") -> list[Token]:
        self._depth += 1
        tokens: list[Token] = []
        fonts, width = [font], 0  # a switch such as \bf lasts to the end of its group
        sizer: Token | None = None  # the \left or \right before a delimiter
        while match := _UNIT.match(self.source, position, end):
            text, position = match.group(), match.end()
            token = self._token("sign", known.ROW if match["row"] else known.SYNONYMS.get(text, text), *match.span())
            if self._depth > limits.NESTING:
                raise token.error(limits.past_limit("the nesting here", limits.NESTING))
            if match["digit_group"] or text.isspace() or text in known.LOOKS or text.startswith(("%", r"(\#")):
                continue
            if text in known.WIDTHS or text[1:].isspace():
                width += known.WIDTHS.get(text, known.WIDTHS["~"])
                if width >= known.GAP and not (tokens and tokens[-1].sign == r"\quad"):
                    tokens.append(token.turned("sign", r"\quad"))
            elif text in known.OPENING or text in known.CLOSING:
                sizer = token
            elif text in known.FONT_SWITCHES:
                fonts[-1] = known.FONT_SWITCHES[text]
            else:
                fonts = [*fonts, fonts[-1]] if text == "{" else fonts[:-1] if text == "}" and fonts[1:] else fonts
                found, position = (
                    ([_delimiter(sizer, token)], position) if sizer else self._unit(match, token, fonts[-1])
                )
                tokens += found
                sizer, width = None, 0
        self._depth -= 1
        return tokens

    def _token(self, kind: str, value: str, start: int, end: int) -> Token:
        return Token(kind, value, (), self.source, start, start, end)

    def _argument(self, position: int) -> tuple[int, int, int]:
        """Where the argument here starts and ends, and the position after it."""
        argument, after = read_argument(self.source, position + self.source.startswith("*", position))
        end = after - (self.source[after - 1] == "}" and argument != r"\}")
        return end - len(argument), end, after

    def _unit(self, match: re.Match[str], token: Token, font: str) -> tuple[list[Token], int]:
        """The tokens for what starts with this match, and the position after it."""
        if match["tag"]:
            return self._remark(token, match.start("tag") + 1, match.end("tag") - 1), token.end
        if match["cited"]:
            return [token.turned("remark", match[0])], token.end
        if match["upright"]:
            return self._upright(token, *match.span("upright"), font), token.end
        if match[0] in known.STACKS:
            return self._stacked(token, font)
        if match[0] in known.LONG_ARROWS:
            return self._long_arrow(token)
        if match[0] in (r"\begin", r"\end"):
            return self._environment(token)
        if match[0] in _WITH_ARGUMENT:
            start, end, after = self._argument(token.end)
            return self._with_argument(replace(token, end=after), start, end, font), after
        return list(_plain(token, font)), token.end

    def _environment(self, token: Token) -> tuple[list[Token], int]:
        start, end, after = self._argument(token.end)
        name = self.source[start:end].strip().rstrip("*")
        if token.value == r"\begin":
            option = _ENVIRONMENT_OPTIONS.match(self.source, after)
            after = option.end() if option else after
            after = self._argument(after)[2] if name in _WITH_COLUMNS else after
        return [replace(token, value=f"{token.value}{{{name}}}", end=after)], after

    def _with_argument(self, token: Token, start: int, end: int, font: str) -> list[Token]:
        command, argument = token.value, self.source[start:end]
        if command == r"\hspace":
            return [] if _NARROW.fullmatch(argument) else [token.turned("sign", r"\quad")]
        if command in known.CITATIONS:
            return [token.turned("remark", token.written)]
        if command in known.REMARKS:
            return self._remark(token, start, end)
        if known.FONTS.get(command) == "cal" and re.fullmatch("[A-Z]{2}", argument):  # MN, GP
            return [replace(token, kind="word", value=f"{argument}cal", font="upright")]
        if command in known.FONTS and argument.strip() not in words.OPERATORS:
            return _as_one(token, self.scan(start, end, known.FONTS[command]))
        if command in known.WITH_UNSEEN_ARGUMENT:
            return []
        if bold := _BOLD_FORMULA.fullmatch(self.source, start, end):
            return _as_one(token, self.scan(*bold.span(1), "bold"))
        return self._upright(token, start, end, "bold" if command == r"\textbf" else font)

    def _remark(self, token: Token, start: int, end: int) -> list[Token]:
        """A tag or a footnote. One that states a condition is read as if it followed the equation."""
        if token.value == r"\tag" and words.states_condition(self.source, start, end):
            return self._phrase(token, start, end)
        return [token.turned("remark", self.source[start:end].strip())]

    def _upright(self, token: Token, start: int, end: int, font: str) -> list[Token]:
        text = words.plain(self.source[start:end])
        if text == "d":
            return [token.turned("sign", "d")]
        if (differential := _DIFFERENTIAL.fullmatch(self.source, start, end)) and r"\int" in self.source[:start]:
            (variable,) = self.scan(*differential.span(1))
            return [replace(token.turned("sign", "d"), end=variable.start), replace(variable, end=token.end)]
        if len(text) > 1 and words.pieces(self.source, start, end) is not None and words.has_words(text):
            return self._phrase(token, start, end)
        if name := words.as_name(text, is_operator=token.value == r"\operatorname"):
            return [replace(token, kind="word", value=name, font="upright")]
        if len(text) <= 1 or (token.value in known.UPRIGHT and not words.has_words(text)):
            return _as_one(token, self.scan(start, end, font or "upright"))
        if words.states_condition(self.source, start, end):
            return self._phrase(token, start, end)
        return [token.turned("prose", self.source[start:end].strip())]

    def _phrase(self, token: Token, start: int, end: int) -> list[Token]:
        """Text in which every word is understood, such as "for all $x > 0$" or "(n even)"."""
        tokens = []
        for kind, value, first, last in words.pieces(self.source, start, end) or []:
            tokens += self.scan(first, last) if kind == "math" else [self._token(kind, value, first, last)]
        return tokens and [replace(tokens[0], position=token.position, start=token.start), *tokens[1:]]

    def _stacked(self, token: Token, font: str) -> tuple[list[Token], int]:
        r"""\overset{note}{base}: a note on a relation, the limit of an operator, or an accent."""
        *noted, after = self._argument(token.end)
        *based, after = self._argument(after)
        note, base = self.scan(noted[0], noted[1]), self.scan(based[0], based[1], font)
        token = replace(token, end=after)
        if not (note and base):
            return _as_one(token, base), after
        if len(base) == 1 and (base[0].sign in known.RELATIONS or base[0].sign in ("implies", "iff")):
            return [replace(base[0], start=token.start, end=after, notes=(*base[0].notes, tuple(note)))], after
        script = [token.turned("sign", known.STACKS[token.value]), *_braced(token, note)]
        if base[0].sign in _TAKING_LIMITS or base[0].kind == "word":
            return [replace(base[0], start=token.start), *base[1:], *script], after
        if len(note) == 1 and note[0].sign in _STACKED_ACCENTS and script[0].value == "^":
            return [token.turned("sign", _STACKED_ACCENTS[note[0].sign]), *_braced(token, base)], after
        return [token.turned("sign", r"\overset"), *_braced(token, base), *script], after

    def _long_arrow(self, token: Token) -> tuple[list[Token], int]:
        below = _OPTION.match(self.source, token.end)
        start, end, after = self._argument(below.end() if below else token.end)
        notes = (tuple(self.scan(*span)) for span in ([below.span(1)] if below else []) + [(start, end)])
        return [
            replace(token, value=known.LONG_ARROWS[token.value], end=after, notes=tuple(filter(None, notes)))
        ], after


def _delimiter(sizer: Token, token: Token) -> Token:
    is_left = sizer.value in known.OPENING
    meanings = {"|": (r"\lvert", r"\rvert"), r"\|": (r"\lVert", r"\rVert"), ".": (r"\left.", r"\right.")}
    meanings |= {"<": (r"\langle", r"\langle"), ">": (r"\rangle", r"\rangle")}
    value = meanings[token.value][not is_left] if token.value in meanings else token.value
    return replace(token, value=value, start=sizer.start)


def _plain(token: Token, font: str) -> Iterator[Token]:
    text = token.value
    if (font, text) in known.STYLED_SIGNS:
        yield replace(token, value=known.STYLED_SIGNS[font, text], font=font)
    elif text in tuple("0123456789"):
        yield token.turned("digit", text)
    elif text in tuple(SUPERSCRIPTS):
        lowered = token.turned("sign", unicodedata.normalize("NFKD", text).replace("−", "-"))
        yield from (token.turned("sign", "^"), *_braced(token, list(_plain(lowered, ""))))
    elif text in known.VARIANTS:
        yield replace(token, kind="letter", value=known.VARIANTS[text], font=font or "var")
    elif name := known.LETTERS.get(text) or (len(text) == 1 and plain_name(text)):
        yield replace(token, kind="letter", value=name, font=font)
    elif text[:1] == "\\" and text[1:] in (*known.FUNCTION_COMMANDS, *known.OPERATOR_COMMANDS):
        yield token.turned("word", text[1:])
    else:
        yield token


def _braced(place: Token, tokens: list[Token]) -> list[Token]:
    return [place.turned("sign", "{"), *tokens, place.turned("sign", "}")]


def _as_one(command: Token, inside: list[Token]) -> list[Token]:
    """The argument of a font's command, which is a group if it has an operator in it."""
    if len(inside) == 1:
        return [replace(inside[0], start=command.start, end=command.end)]
    if any(token.kind == "sign" for token in inside):
        return _braced(command, inside)
    return inside and [replace(inside[0], start=command.start), *inside[1:-1], replace(inside[-1], end=command.end)]
