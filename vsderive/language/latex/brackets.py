"""Which brackets pair up, and which of the others are surely mistakes."""

import re
from collections import Counter
from itertools import pairwise

from vsderive.language.latex.tokens import Token
from vsderive.language.latex.vocabulary import BRACKETS, RELATIONS, ROW

_PAIRS = BRACKETS | {"{": "}", r"\langle": r"\rangle"}
_OPENERS = {closer: opener for opener, closer in _PAIRS.items()}
_REVERSED_INTERVAL = re.compile(r"(?:\\in|=|_\{?)\s*(?:\\left)?\]|,[^\[\](),]*\[\s*(?:$|[,.}\\])")
_ITEM = re.compile(r"(?:^|\\\\|\\quad|\{)[\s&]*(?:[0-9a-z]|[ivx]+)$")


def step(token: Token) -> int:
    """1 for what opens a bracket, a group or an environment, and -1 for what closes one."""
    sign = token.sign
    return 1 if sign in _PAIRS or sign.startswith(r"\begin{") else -(sign in _OPENERS or sign.startswith(r"\end{"))


def _is_hard(token: Token) -> bool:
    """TeX itself pairs these, so no bracket reaches across them."""
    return token.sign in ("{", "}") or token.sign.startswith((r"\begin{", r"\end{"))


def unmatched(tokens: list[Token]) -> list[list[Token]]:
    """The brackets with no partner, by step of the chain. A bracket left open spoils no later step."""
    if not _unpaired(tokens):
        return []
    starts, tables, is_row_start = [0], 0, False
    for index, token in enumerate(tokens):
        tables += step(token) * (len(token.sign) > 1 and _is_hard(token))
        if is_row_start and not tables and token.sign in RELATIONS:
            starts.append(index)
        is_row_start = token.sign == ROW or (is_row_start and token.sign in ("&", r"\quad"))
    return [_unpaired(tokens[start:end]) for start, end in pairwise([*starts, len(tokens)])]


def _unpaired(tokens: list[Token]) -> list[Token]:
    open_: list[Token] = []
    loose: list[Token] = []
    with_comma: set[Token] = set()
    for token in tokens:
        if token.sign in (",", ";") and open_:
            with_comma.add(open_[-1])
        elif step(token) > 0:
            open_.append(token)
        elif step(token) < 0:
            is_interval = open_ and open_[-1] in with_comma and open_[-1].sign in "([" and token.sign in ")]"
            partner = len(open_) - 1 if is_interval else _partner(open_, token)
            loose += [token] if partner is None else open_[partner + 1 :]
            del open_[len(open_) if partner is None else partner :]
    return loose + open_


def _partner(open_: list[Token], closer: Token) -> int | None:
    wanted = _OPENERS.get(closer.sign) or closer.sign.replace(r"\end", r"\begin")
    for index in reversed(range(len(open_))):
        if open_[index].sign == wanted:
            return index
        if _is_hard(open_[index]) and not _is_hard(closer):
            break
    return None


def depths(tokens: list[Token], loose: set[Token]) -> list[int]:
    """How many pairs each token is inside. A bracket is outside its own pair."""
    found, depth = [], 0
    for token in tokens:
        change = 0 if token in loose else step(token)
        found.append(depth + min(change, 0))
        depth += change
    return found


def mistakes(loose: list[Token]) -> list[tuple[Token, str]]:
    """The first of one step's unpaired brackets that no convention explains."""
    counts = Counter(token.sign for token in loose)
    for token in sorted(loose, key=lambda token: token.position):
        partner = _PAIRS.get(token.sign) or _OPENERS.get(token.sign)
        if partner and counts[token.sign] != counts[partner] and not _is_customary(token):
            return [(token, f"this {token.sign} {'is never closed' if step(token) > 0 else 'closes nothing'}")]
    return []


def _is_customary(token: Token) -> bool:
    r"""A brace beside several rows, a ket, an interval such as ]0, 1[, or the number of an item such as 1)."""
    source = token.source
    if token.sign in (r"\{", r"\}"):
        return bool(re.search(r"\\(?:left|right)\s*\.|\\begin\{(?:array|cases|matrix)", source))
    if token.sign in ("[", "]"):
        return bool(_REVERSED_INTERVAL.search(source))
    return "angle" in token.sign or (token.sign == ")" and bool(_ITEM.search(source[: token.start][-40:])))
