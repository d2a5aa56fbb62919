r"""The name that letters, accents and labels spell: \hat\beta_0 is betahat_0."""

import re
from typing import TYPE_CHECKING

from vsderive.language.latex import words
from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import ACCENTS, FUNCTION_COMMANDS
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_MARKS = {"*": "star", r"\star": "star", r"\dagger": "dagger", r"\circ": "circ", r"\perp": "perp", "'": "prime"}
_MARKS |= {r"\prime": "prime", ",": "_", "_": "_", "{": "", "}": ""}
_WORDS = frozenset((*FUNCTION_COMMANDS, *words.OPERATORS, "Corr", "argmax", "argmin"))
_ACRONYMS = re.compile(r"A?[IM]{1,2}SE|[RTE]SS|SS[ERT]|MS[ER]|RMSE|[ABD]IC|[GL]?CV|KL|SE|df|se|sd|bias|vec|rank|ELBO")


def stem(parser: "Parser") -> tuple[Node, list[Token]]:
    """A letter or a word, with its accents; and the subscript, if that is under an accent too."""
    token = parser.take()
    if token.value in ACCENTS:
        with parser.nested():
            name, script = parser.within(parser.argument_tokens(), lambda: _accented(parser))
        return token.make("name", name.value + ACCENTS[token.value]), script
    if token.kind == "letter":
        return token.make("name", _spelled_out(parser, token)), []
    if token.kind == "sign" and token.sign != "ℝ":
        parser.policy.doubt(token, "", None, f"{token.value} is not defined here, and is taken for a name")
    text = "Rbb" if token.sign == "ℝ" else "".join(re.findall(r"[A-Za-z0-9]", token.value))
    return token.make("name", text if text[:1].isalpha() else f"text{text}"), []


def _accented(parser: "Parser") -> tuple[Node, list[Token]]:
    brace = parser.accept("{")
    if parser.peek().kind not in ("letter", "word") and not parser.at(*ACCENTS):
        raise parser.unexpected("a letter under the accent")
    name, script = stem(parser)
    if brace:
        parser.close(brace, "}")
    return name, parser.argument_tokens() if not script and parser.accept("_") else script


def _spelled_out(parser: "Parser", first: Token) -> str:
    """Letters side by side are a product, unless together they are a known name, such as MSE or log."""
    run = [first.value]
    while len(first.value) == 1 and len(run) < 16 and (token := parser.peek(len(run) - 1)).kind == "letter":
        if token.position != first.position + len(run) or len(token.value) > 1:
            break
        run.append(token.value)
    known = parser.stems
    for length in range(len(run), 1, -1):
        word, is_product = "".join(run[:length]), known.issuperset(run[:length])
        if word in known and is_product:
            advice = rf"Write \mathrm{{{word}}} for the name, or put spaces between the factors."
            raise first.error(f"{word} could be one name or a product", advice)
        is_guessed = parser.policy.is_lenient and length == len(run) and _looks_like_word(parser, word)
        if word in known or (word in _WORDS and not is_product) or is_guessed:
            parser.index += length - 1
            return word
    return str(first.value)


def _looks_like_word(parser: "Parser", word: str) -> bool:
    """Bias, RSS or ASE(h), but not XY or nhf(x)."""
    if len(word) < 4 and any(map(parser.policy.is_matrix, word)) and not word.endswith("SS"):
        return False
    if _ACRONYMS.fullmatch(word) or (len(word) > 4 and re.fullmatch(r"[A-Z]?[a-z]*[aeiou][a-z]*", word)):
        return True
    is_applied = parser.at("(", "[", ahead=len(word) - 1)
    is_capitalised = len(word) > 2 and bool(re.fullmatch(r"[A-Z](?:[a-z]*[aeiou][a-z]*|[A-Z]+)", word))
    return is_capitalised and is_applied


def label(script: list[Token]) -> str | None:
    """A script as part of a name, if it is only letters, digits and marks such as a star."""
    parts = []
    for token in script:
        text = "".join(re.findall("[A-Za-z0-9]", token.value)) if token.kind == "prose" else token.value
        parts.append(_MARKS.get(text, ACCENTS.get(text, text)))
    is_plain = all(part.isalnum() or part in ("", "_") for part in parts) and 0 < len(parts) < 30
    return "".join(parts) or None if is_plain and "".join(parts).isascii() else None


def labelled(parser: "Parser", name: Node, text: str) -> Node:
    """h_0 is the name h_0, or h0 where only that is declared."""
    usual, joined = f"{name.value}_{text}", name.value + text
    is_joined = usual not in parser.policy.names and joined in parser.policy.names
    return name.make("name", joined if is_joined else usual)


def primes(parser: "Parser") -> int:
    count = 0
    while parser.accept("'"):
        count += 1
    return count
