"""LaTeX as tokens, without what only changes its look: spacing, sizes, fonts and labels.

The kinds are digit, letter (Greek ones by name), word (an upright name), prose, sign and end.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from vsderive.language import limits
from vsderive.language.latex.macros import COMMAND, read_argument
from vsderive.language.names import GREEK, SUPERSCRIPTS, plain_name
from vsderive.language.text import PASTED
from vsderive.language.tree import Node


def _commands(names: str) -> list[str]:
    return ["\\" + name for name in names.split()]


_UNIT = re.compile(
    rf"%[^\n]*|\\l?eqno\s*(?:\([^()]*\)|\{{[^{{}}]*\}})|\{{\\rm\s+(?P<upright>[A-Za-z]+)\s*\}}|"
    rf"(?<=[0-9])(?:\\,|\{{,\}})(?=[0-9]{{3}}(?![0-9]))|{COMMAND}|:=|=:|[<>=]=|.",
    re.DOTALL,
)
_DELIMITED = re.compile(r"\s*\\[\[(](.*)\\[\])][\s.,]*", re.DOTALL)
_SPACING = _commands(
    ", ; : ! > / thinspace medspace thickspace enspace negthinspace displaystyle textstyle scriptstyle"
    " limits nolimits nonumber notag allowbreak displaybreak qedhere rm it bf sf mathstrut strut relax"
    " big Big bigg Bigg bigm Bigm middle mathop mathrel mathbin ensuremath smash boxed"
    " lefteqn substack hfill xspace mathclap mathord"
)
_SPACING += ["~", "$", "{,}", "\\", "\u200b"]
_WITH_IGNORED_ARGUMENT = _commands(
    "label tag hspace vspace phantom hphantom vphantom color textcolor overset stackrel underset intertext"
    " shortintertext footnote"
)
_OPENING = _commands("left mleft bigl Bigl biggl Biggl")
_CLOSING = _commands("right mright bigr Bigr biggr Biggr")
_UPRIGHT = _commands("mathrm operatorname text textrm textit textup textnormal textsf textsc mbox mathit mathsf mathtt")
_FONTS = dict.fromkeys(_commands("mathbf boldsymbol bm pmb textbf"), "bold")
_FONTS |= dict.fromkeys(_commands("mathcal mathscr mathfrak"), "script")
_FONTS |= dict.fromkeys(_commands("mathbb mathbbm mathds"), "double")
_STYLED = {("double", "R"): "ℝ", ("double", "1"): "𝟙", ("double", "I"): "𝟙", ("bold", "1"): "𝟙"}
_KEYWORDS = dict.fromkeys(("if", "for", "when", "whenever", "for all", "for any", "for every", "provided"), "if")
_KEYWORDS |= dict.fromkeys(("otherwise", "else", "elsewhere", "o.w"), "otherwise")
_KEYWORDS |= {"and": "and", "or": "or", "as": "as"}
_SYNONYMS = PASTED | {"<=": "<=", ">=": ">=", "∞": r"\infty", "∫": r"\int", "∑": r"\sum", "∂": r"\partial", "→": r"\to"}
for _sign, _names in {
    "==": "equiv coloneqq eqqcolon triangleq",
    "<=": "le leq leqslant leqq",
    ">=": "ge geq geqslant geqq",
    "<": "lt",
    ">": "gt",
    "!=": "ne neq",
    "*": "cdot times ast",
    "/": "div",
    "|": "vert",
    r"\|": "Vert",
    r"\{": "lbrace",
    r"\}": "rbrace",
    "[": "lbrack",
    "]": "rbrack",
    r"\frac": "dfrac tfrac cfrac nicefrac sfrac",
    r"\binom": "dbinom tbinom",
    r"\quad": "qquad",
    r"\to": "rightarrow longrightarrow",
    r"\downarrow": "searrow",
    r"\uparrow": "nearrow",
    r"\top": "intercal",
    r"\hat": "widehat",
    r"\bar": "overline",
    r"\tilde": "widetilde",
    "if": "forall",
    "and": "land",
    "or": "lor",
}.items():
    _SYNONYMS |= dict.fromkeys(_commands(_names), _sign)
_SYNONYMS |= {":=": "==", "=:": "==", "=": "==", "√": r"\sqrt"}
_LETTERS = {"\\" + name: name for greek in GREEK for name in (greek, greek.capitalize())} | {r"\ell": "ell"}
_LETTERS |= {r"\var" + name: name for name in ("epsilon", "theta", "phi", "rho", "sigma", "kappa")}
ACCENTS = {r"\hat": "hat", r"\bar": "bar", r"\tilde": "tilde", r"\check": "check"}
BRACKETS = {"(": ")", "[": "]", r"\{": r"\}"}
FUNCTION_COMMANDS = (
    *("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "arcsin", "arccos", "arctan"),
    *("exp", "log", "ln", "max", "min", "det", "tr", "Tr", "trace", "erf", "erfc", "sgn", "sign", "diag", "logit"),
)


def tokenize(source: str) -> list[Node]:
    scanner = _Scanner(source)
    shown = _DELIMITED.fullmatch(source)  # anywhere else, \( could be the author's own bracket
    return [
        *scanner.scan(*(shown.span(1) if shown else (0, len(source)))),
        Node("end", "", (), source, len(source.rstrip())),
    ]


class _Scanner:
    def __init__(self, source: str) -> None:
        self.source = source
        self._letters: dict[str, tuple[str, str]] = {}
        self._depth = 0

    def scan(self, position: int, end: int, font: str = "") -> Iterator[Node]:
        self._depth += 1
        side = ""
        while match := _UNIT.match(self.source, position, end):
            written, position = match.group(), match.end()
            token = Node("sign", _SYNONYMS.get(written, written), (), self.source, match.start())
            if self._depth > limits.NESTING:
                raise token.error(limits.past_limit("the nesting here", limits.NESTING))
            if (
                written in _SPACING
                or written.startswith(("%", r"\eqno", r"\leqno"))
                or written.removeprefix("\\").isspace()
            ):
                continue
            if written in _OPENING or written in _CLOSING:
                side = "l" if written in _OPENING else "r"
                continue
            if match["upright"]:
                yield from self._upright(token.make("sign", r"\mathrm"), match["upright"], match.start("upright"), font)
            elif written in (*_WITH_IGNORED_ARGUMENT, *_UPRIGHT, *_FONTS, r"\begin", r"\end"):
                position += self.source.startswith("*", position)
                argument, position = read_argument(self.source, position)
                yield from self._with_argument(token, argument, self.source.rindex(argument, 0, position), font)
            else:
                yield from self._delimiter(token, side) if side else self._plain(token, font)
            side = ""
        self._depth -= 1

    def _delimiter(self, token: Node, side: str) -> Iterator[Node]:
        sided = {"|": rf"\{side}vert", r"\|": rf"\{side}Vert", ".": r"\left." if side == "l" else r"\right."}
        yield replace(token, value=sided.get(token.value, token.value))

    def _plain(self, token: Node, font: str) -> Iterator[Node]:
        written = token.value
        if (font, written) in _STYLED:
            yield token.make("sign", _STYLED[font, written])
        elif written in tuple("0123456789"):
            yield token.make("digit", written)
        elif written in tuple(SUPERSCRIPTS):
            yield from (token.make("sign", "^"), token.make("sign", "{"))
            yield from self._plain(token.make("sign", unicodedata.normalize("NFKD", written).replace("−", "-")), "")
            yield token.make("sign", "}")
        elif name := _LETTERS.get(written) or (len(written) == 1 and plain_name(written)):
            look = (font, written if written.startswith(r"\var") else "")
            if self._letters.setdefault(name, look) != look:
                raise token.error(f"{name} appears in two styles, which would be read as one name", "Rename one.")
            yield token.make("letter", name)
        elif written[:1] == "\\" and written[1:] in FUNCTION_COMMANDS:
            yield token.make("word", written[1:])
        else:
            yield token

    def _with_argument(self, token: Node, argument: str, start: int, font: str) -> Iterator[Node]:
        command, end = token.value, start + len(argument)
        if command in (r"\begin", r"\end"):
            yield token.make("sign", f"{command}{{{argument.strip().rstrip('*')}}}")
        elif command in _FONTS:
            inside = list(self.scan(start, end, _FONTS[command]))
            is_group = any(part.kind == "sign" for part in inside) and len(inside) > 1
            yield from [token.make("sign", "{"), *inside, token.make("sign", "}")] if is_group else inside
        elif command in _UPRIGHT:
            yield from self._upright(token, argument, start, font)

    def _upright(self, token: Node, argument: str, start: int, font: str) -> Iterator[Node]:
        prose, dollar, _ = argument.partition("$")
        words = re.sub(r"\\[,;! ]|~", " ", prose).strip(" ,.;\n")
        if words.lower() in _KEYWORDS:
            yield token.make("sign", _KEYWORDS[words.lower()])
            yield from self.scan(start + len(prose), start + len(argument), font)
        elif words == "d" and not dollar:
            yield token.make("sign", "d")
        elif re.fullmatch(r"[A-Za-z][A-Za-z0-9]+", words) and not dollar:
            yield token.make("word", words)
        elif token.value.startswith(r"\math") or len(words) <= 1:
            yield from self.scan(start, start + len(argument), font)
        else:
            yield token.make("prose", argument.strip())
