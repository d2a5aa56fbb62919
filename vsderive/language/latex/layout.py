r"""Rows and alignment marks. Each is either mere layout, or ends an equation and becomes the sign ";"."""

import re
from itertools import accumulate, compress, pairwise

from vsderive.language import limits
from vsderive.language.latex.tokens import ACCENTS
from vsderive.language.text import RELATIONS
from vsderive.language.tree import Node

_DISPLAYS = "equation|align|aligned|gather|gathered|multline|multlined|split|eqnarray|flalign|displaymath|math"
_DISPLAY = re.compile(rf"\\(begin|end)\{{({_DISPLAYS})\}}")
_ROW, _GAPS = "\\\\", ("&", r"\quad")
_INFIX = (*RELATIONS, "*", "/")
_OPENERS = ("(", "[", "{", r"\{")
_CLOSERS = (")", "]", "}", r"\}")
_REMARK = re.compile(
    r"\(?(by|using|from|since|because)\b.*|\((?!\s*(if|for|when|where|as|assum|provided))[^$<>]*\)", re.DOTALL
)


def flatten(tokens: list[Node]) -> list[Node]:
    """The tokens without layout. Cases and matrices keep their own rows and columns."""
    depths = accumulate((_sign(token) == "{") - (_sign(token) == "}") for token in tokens)
    for token in compress(tokens, (depth > limits.NESTING for depth in depths)):
        raise token.error(limits.past_limit("the nesting here", limits.NESTING))
    tokens = _without_outer_array(_without_decoration(tokens))
    kept: list[Node] = []
    marks: list[Node] = []
    tables, scripts = 0, _in_subscript(tokens)
    for index, token in enumerate(tokens):
        sign = _sign(token)
        if sign == r"\quad" and tables:
            continue
        if sign in (*_GAPS, _ROW) and not tables and not scripts[index]:
            marks.append(token)
        elif not (token.kind == "prose" and marks and _REMARK.fullmatch(token.value)):
            if marks and kept and _ends_equation(kept, marks, tokens[index:]):
                kept.append(marks[0].make("sign", ";"))
            elif kept and marks and sign in (*_INFIX, "+") and _sign(kept[-1]) == sign:
                kept.pop()  # an operator repeated after a line break
            elif kept and marks and sign in RELATIONS and _sign(kept[-1]) == ",":
                kept.pop()
            elif kept and marks and sign == _sign(kept[-1]) == "-":
                raise token.error("this could be the minus before it repeated, or a second one", "Write it once.")
            kept.append(token)
            marks = []
            tables += sign.startswith(r"\begin") - sign.startswith(r"\end")
    return kept


def _in_subscript(tokens: list[Node]) -> list[bool]:
    r"""For each token, whether it is in a braced subscript, where \substack has rows of its own."""
    inside, groups = [], [False]
    for before, token in pairwise([tokens[-1], *tokens]):
        if _sign(token) == "{":
            groups.append(groups[-1] or _sign(before) == "_")
        elif _sign(token) == "}" and len(groups) > 1:
            groups.pop()
        inside.append(groups[-1])
    return inside


def _without_outer_array(tokens: list[Node]) -> list[Node]:
    r"""An array that is the whole formula, as in \begin{array}{rcl} a &=& b, only aligns it."""
    signs = list(map(_sign, tokens))
    if signs[:2] != [r"\begin{array}", "{"] or signs[-2] != r"\end{array}" or "}" not in signs:
        return tokens
    is_equation = signs.count(r"\end{array}") == 1 and set(signs) & set(RELATIONS)
    return [*tokens[signs.index("}") + 1 : -2], tokens[-1]] if is_equation else tokens


def _sign(token: Node) -> str:
    return str(token.value) if token.kind == "sign" else ""


def _without_decoration(tokens: list[Node]) -> list[Node]:
    r"""Drop display environments, the heights in \\[2pt], empty groups, and braces around an operator or a name."""
    kept: list[Node] = []
    skipped_to = 0
    bars = [bar for bar, after in pairwise(tokens) if _sign(bar) == r"\rvert" and _sign(after) in ("_", "^")]
    for token in tokens:
        sign, before = _sign(token), [_sign(earlier) for earlier in kept[-3:]]
        if token.position < skipped_to or _DISPLAY.fullmatch(sign) or sign == r"\right.":
            continue
        if sign == r"\left." and not any(bar.position > token.position for bar in bars[-1:]):
            continue  # it only balances a bracket of an earlier row
        if sign == _ROW and (
            height := re.compile(r"\\\\\*?(\[[-\d. ]+[a-z]{2}\])?").match(token.source, token.position)
        ):
            skipped_to = height.end()
        is_script = before[-3:-2] in (["^"], ["_"])
        if sign == "}" and before[-1:] == ["{"] and before[-2:-1] not in (["^"], ["_"], [r"\frac"], [r"\sqrt"]):
            kept.pop()
        elif sign == "}" and before[-2:-1] == ["{"] and before[-1] in (*RELATIONS, "+", "-") and not is_script:
            del kept[-2]
        elif sign == "}" and (count := _braced_name(kept)):
            del kept[-count - 1]
        else:
            kept.append(token)
    return kept


def _braced_name(kept: list[Node]) -> int:
    r"""The length of a name since the last brace, as in {\sigma}^2(x) or {f'}^2(x), if the brace changes nothing."""
    shapes = {"letter": "x", "d": "x", "word": "w", "{": "{", "'": "'", **dict.fromkeys(ACCENTS, "a")}
    shapes |= dict.fromkeys((*RELATIONS, "+", "-", "*", "(", "["), "+")
    shape = "+" + "".join(shapes.get(_sign(token) or token.kind, "?") for token in kept[-8:])
    match = re.search(r"(?<!w)\{(x)$", shape) or re.search(r"(?<=[+{])\{(a?x'*)$", shape)
    return len(match[1]) if match else 0


def _ends_equation(before: list[Node], marks: list[Node], after: list[Node]) -> bool:
    previous, following = _sign(before[-1]), _sign(after[0])
    if following in (*_INFIX, *_CLOSERS) or previous in (*_INFIX, "+", "-", *_OPENERS) or after[0].kind == "end":
        return False
    if previous == "if":
        return False
    if previous in (",", ".", ";") or following not in ("+", "-"):
        return True
    # A row that starts with a sign goes on with the equation, unless it is an equation of its own.
    last_end = max((index for index, token in enumerate(before) if _sign(token) == ";"), default=0)
    row = [_sign(token) for token in after]
    row = row[: row.index(_ROW)] if _ROW in row else row
    is_complete = any(_sign(token) in RELATIONS for token in before[last_end:])
    breaks = [_sign(mark) for mark in marks]
    if not is_complete or not set(row) & set(RELATIONS) or (_ROW in breaks and breaks[-1] != _ROW):
        return False
    if "&" in row:
        return True
    raise after[0].error("it is not clear whether a new equation starts here", "End the one before with a comma.")
