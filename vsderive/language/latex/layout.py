r"""Rows, gaps and remarks. A row or a gap is either mere layout, or it ends a statement and stays as \\ or ";"."""

import re
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress, pairwise

from vsderive.language import limits
from vsderive.language.latex import brackets, words
from vsderive.language.latex.tokens import Token, tokenize, written
from vsderive.language.latex.vocabulary import ACCENTS, DOTS, OTHER_OPERATORS, RELATIONS, ROW

_DISPLAYS = "equation|align|aligned|alignat|alignedat|gather|gathered|multline|multlined|split|eqnarray|flalign"
_DISPLAY = re.compile(rf"\\(begin|end)\{{({_DISPLAYS}|displaymath|math|dmath|IEEEeqnarray|subequations|subarray)\}}")
_MARKS = ("&", r"\quad", ROW)
_OPERATORS = ("*", "/", *OTHER_OPERATORS)
_INFIX = (*RELATIONS, *_OPERATORS)
_AWAITING = (*_INFIX, "+", "-", "^", "_")
KEYWORDS = ("if", "as", "where", "and", "or", "implies", "iff")
_MODES = {"->p": "p|pr|prob|probability", "->d": "d|l|w|law|dist|distribution", "->as": "as|almostsurely"}


@dataclass
class Layout:
    """The tokens without layout, the remarks taken from among them, and the brackets with no partner."""

    tokens: list[Token] = field(default_factory=list)
    remarks: list[Token] = field(default_factory=list)
    unmatched: list[list[Token]] = field(default_factory=list)
    doubts: dict[Token, tuple[str, str, str]] = field(default_factory=dict)  # each with the arguments of Policy.doubt

    @property
    def loose(self) -> set[Token]:
        return {token for step in self.unmatched for token in step}


def flatten(tokens: list[Token]) -> Layout:
    """Cases and matrices keep their own rows and columns."""
    nesting = accumulate((token.sign == "{") - (token.sign == "}") for token in tokens)
    for token in compress(tokens, (depth > limits.NESTING for depth in nesting)):
        raise token.error(limits.past_limit("the nesting here", limits.NESTING))
    tokens = _with_notes(
        _without_outer_array(_without_unseen_groups(_without_decoration(_with_conditioning_bars(_with_cases(tokens)))))
    )
    tokens = _with_bracketed_remarks(tokens)
    layout = Layout(unmatched=brackets.unmatched(tokens))
    kept, marks = layout.tokens, list[Token]()
    depths, scripts = brackets.depths(tokens, layout.loose), _in_subscript(tokens)
    tables, is_complete, is_after_words = 0, False, False
    for index, token in enumerate(tokens):
        sign = token.sign
        if sign in _MARKS and not tables and not (scripts[index] and sign == ROW):
            marks.append(token)
            is_after_words &= sign != ROW
        elif token.kind == "remark" or (not depths[index] and _is_remark(kept, marks, tokens[index : index + 4])):
            layout.remarks.append(token)
            is_after_words = token.kind != "remark" or is_after_words
        elif sign != r"\quad":
            is_outside = not depths[index] and brackets.step(token) >= 0
            if marks and kept and is_outside and _ends_statement(layout, marks, tokens, index, is_complete):
                is_row = any(mark.sign == ROW for mark in marks)
                kept.append(replace(marks[0], value=ROW if is_row else ";", end=marks[-1].end))
            elif marks and kept:
                _join_rows(layout, token)
            if is_after_words and sign not in (*_INFIX, *KEYWORDS, ",", ".", ";"):
                kept.append(layout.remarks[-1].turned("sign", "words"))
            if kept and kept[-1].sign in (ROW, ";", *KEYWORDS) and not depths[index]:
                is_complete = False
            is_complete |= (sign in RELATIONS or token.kind == "quality") and not depths[index]
            kept.append(token)
            marks, is_after_words = [], False
            tables += sign.startswith(r"\begin") - sign.startswith(r"\end")
    return layout


def opening_sign(row: str) -> str:
    """The sign that a row starts with, after any spacing. Every relation is given as "="."""
    sign = next((token.sign for token in flatten(tokenize(row)).tokens), "")
    return "=" if sign in RELATIONS else sign


def _join_rows(layout: Layout, token: Token) -> None:
    """An operator at the end of a row may be repeated on the next."""
    last = layout.tokens[-1]
    if last.sign == token.sign and token.sign in (*_INFIX, "+", "-") and not last.notes:
        layout.tokens.pop()
        if token.sign == "-":
            message = "this could be the minus before it repeated, or a second one"
            layout.doubts[token] = (message, "Write it once.", "a minus that is repeated on the next row counts once")


def _is_remark(kept: list[Token], marks: list[Token], ahead: list[Token]) -> bool:
    """Whether words stand beside the formula. Otherwise they are a term of it, as in "a = sum of squares"."""
    token, previous = ahead[0], kept[-1].sign if kept else ROW
    if token.kind == "word" and previous not in (*_AWAITING, *KEYWORDS) and kept and len(token.value) > 2:
        is_beside = bool(marks) and not any(mark.sign == ROW for mark in marks)
        return is_beside and all(later.sign in (ROW, ".", ",") for later in ahead[1:2])
    if token.kind != "prose" or previous in _AWAITING:
        return False
    starts_statement = previous in (ROW, ",", *KEYWORDS) or bool(marks)
    following = next((later.sign for later in ahead[1:] if later.sign != "&"), "")
    is_operand = starts_statement and (following in (*_AWAITING, ":") or (following == "(" and not marks))
    return not is_operand or token.value.startswith("(") or words.is_reason(token.value)


def _ends_statement(layout: Layout, marks: list[Token], tokens: list[Token], index: int, is_complete: bool) -> bool:
    last = layout.tokens[-1]
    previous, following, signs = last.sign, tokens[index].sign, [mark.sign for mark in marks]
    if previous in (*_AWAITING, *KEYWORDS) or following in _OPERATORS or brackets.step(last) > 0:
        return False
    if following in RELATIONS:
        return ROW in signs and is_complete
    if previous in (",", ".", ";") or following in KEYWORDS:
        return DOTS not in (following, tokens[index - len(marks) - 2].sign) or ROW in signs
    if following not in ("+", "-"):
        return is_complete or signs != ["&"]
    # A row that starts with a sign goes on with the equation, unless it is an equation of its own.
    row = tokens[index : next((end for end in range(index, len(tokens)) if tokens[end].sign == ROW), len(tokens))]
    outside = [token.sign for token, depth in zip(row, brackets.depths(row, set()), strict=True) if depth == 0]
    if not is_complete or not RELATIONS.intersection(outside) or (ROW in signs and signs[-1] != ROW):
        return False
    if "&" not in outside:
        message, advice = "it is not clear whether a new equation starts here", "End the one before with a comma."
        layout.doubts[tokens[index]] = (message, advice, "a row that starts with a sign goes on with the row before")
    return "&" in outside


def _in_subscript(tokens: list[Token]) -> list[bool]:
    r"""For each token, whether it is in a braced subscript, where \substack has rows of its own."""
    inside, groups = [], [False]
    for before, token in pairwise([*tokens[-1:], *tokens]):
        if token.sign == "{":
            groups.append(groups[-1] or before.sign == "_")
        elif token.sign == "}" and len(groups) > 1:
            groups.pop()
        inside.append(groups[-1])
    return inside


def _closing(tokens: list[Token], start: int) -> int | None:
    """The index of what closes the bracket or environment at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        if (depth := depth + brackets.step(tokens[index])) == 0:
            return index
    return None


def _with_cases(tokens: list[Token]) -> list[Token]:
    r"""An environment with a brace on its left only is a formula by cases."""
    tokens = list(tokens)
    for index in reversed(range(len(tokens) - 1)):
        brace, opener = tokens[index : index + 2]
        if brace.sign != r"\{" or not opener.sign.startswith(r"\begin{") or not (end := _closing(tokens, index + 1)):
            continue
        if [token.sign for token in tokens[end + 1 : end + 2]] == [r"\right."]:
            last = replace(tokens[end], value=r"\end{cases}", end=tokens[end + 1].end)
            tokens[index : end + 2] = [
                replace(opener, value=r"\begin{cases}", start=brace.start),
                *tokens[index + 2 : end],
                last,
            ]
    return tokens


def _with_conditioning_bars(tokens: list[Token]) -> list[Token]:
    r"""The bar of \left. y \right| x, or of y \left| x \right., is a \mid that has been made tall."""
    tokens, opened = list(tokens), list[int]()
    for index, token in enumerate(tokens):
        if token.written.startswith(r"\left") and token.position > token.start:
            opened.append(index)
        elif token.written.startswith(r"\right") and token.position > token.start and opened:
            start = opened.pop()
            pair, after = (tokens[start].sign, token.sign), {later.sign for later in tokens[index + 1 : index + 2]}
            is_in_bracket = bool(opened) or sum(map(brackets.step, tokens[:start])) > 0
            if (
                is_in_bracket
                and pair in ((r"\left.", r"\rvert"), (r"\lvert", r"\right."))
                and not after & {"_", "^", ROW}
            ):
                bar = index if token.sign == r"\rvert" else start
                tokens[start], tokens[index] = (
                    tokens[end].turned("sign", r"\mid" if end == bar else r"\right.") for end in (start, index)
                )
    return tokens


def _without_outer_array(tokens: list[Token]) -> list[Token]:
    r"""An array or a list of cases that is the whole formula, as in \begin{array}{rcl} a &=& b, only aligns it."""
    end = _closing(tokens, 0) if tokens and tokens[0].sign in (r"\begin{array}", r"\begin{cases}") else None
    if not end or any(token.sign not in (",", ".", r"\quad") and token.kind != "remark" for token in tokens[end + 1 :]):
        return tokens
    first_cell = next((token.sign for token in tokens if token.sign in (*RELATIONS, "if", ",", ROW)), "")
    is_aligned = tokens[0].sign == r"\begin{array}" or not any(token.sign == "&" for token in tokens)
    has_equations = first_cell in RELATIONS or (first_cell == ROW and any(t.sign in RELATIONS for t in tokens))
    return tokens[1:end] + tokens[end + 1 :] if is_aligned and has_equations else tokens


def _without_decoration(tokens: list[Token]) -> list[Token]:
    """Drop display environments, empty groups, and braces around an operator or a name."""
    kept: list[Token] = []
    bars = [bar for bar, after in pairwise(tokens) if bar.sign == r"\rvert" and after.sign in ("_", "^")]
    for index, token in enumerate(tokens):
        following = tokens[min(index + 1, len(tokens) - 1)]
        if token.value in ("Sigma", "Pi") and _has_index_range(tokens[index + 1 : index + 12]):
            token = token.turned("sign", r"\sum" if token.value == "Sigma" else r"\prod")
        sign, before = token.sign, [earlier.sign for earlier in kept[-3:]]
        if _DISPLAY.fullmatch(sign) or sign == r"\right.":
            continue
        if sign == r"\left." and not any(bar.position > token.position for bar in bars[-1:]):
            continue  # it only balances a bracket of an earlier row
        is_script = before[-3:-2] in (["^"], ["_"])
        if sign == "}" and before[-1:] == ["{"] and not _takes_argument(kept, len(kept) - 2):
            if following.sign in ("^", "_") and not (kept[-2:-1] and _ends_term(kept[-2])):
                kept.append(token)  # it carries a script that stands before its letter
            else:
                kept.pop()
        elif sign == "}" and before[-2:-1] == ["{"] and before[-1] in (*RELATIONS, *"+-()[]|") and not is_script:
            del kept[-2]
        elif sign == "}" and (count := _braced_name(kept)) and not _takes_argument(kept, len(kept) - count - 2):
            opener = kept.pop(-count - 1)
            kept[-count] = replace(kept[-count], start=min(opener.start, kept[-count].start))
            kept[-1] = replace(kept[-1], end=token.end)
        elif joined := kept and _joined_word(kept[-1], token):
            kept[-1] = replace(kept[-1], kind="word", value=joined, font="upright", end=token.end)
        else:
            kept.append(token)
    return kept


def _without_unseen_groups(tokens: list[Token]) -> list[Token]:
    r"""Braces do not print. Those of \boxed{a = b} or of a \color{red}{+ b} mark a part, and do not group it."""
    tokens = list(tokens)
    for start in reversed([index for index, token in enumerate(tokens) if token.sign == "{"]):
        before = tokens[start - 1].sign if start else ROW
        is_noted = before in (r"\underbrace", r"\overbrace")
        if _takes_argument(tokens, start - 1) or before == r"\overset" or not (end := _closing(tokens, start)):
            continue
        inside, previous = tokens[start + 1 : end], tokens[max(start - 1 - is_noted, 0)]
        outer = {token.sign for token, depth in zip(inside, brackets.depths(inside, set()), strict=True) if not depth}
        is_term = (
            bool(inside)
            and inside[0].sign in ("+", "-")
            and _ends_term(previous)
            and previous.kind != "word"
            and start > is_noted
        )
        if not (is_term or (RELATIONS & outer and before not in ("^", "_", "{"))):
            continue
        after = [token.sign for token in tokens[end + 1 : end + 2]]
        last = _closing(tokens, end + 2) if is_noted and after in (["_"], ["^"]) else None
        if last:
            inside.append(tokens[end + 2].turned("remark", written(tokens[end + 2 : last + 1])))
        if last or after not in (["_"], ["^"]):
            tokens[start - is_noted : (last or end) + 1] = inside
    return tokens


def _has_index_range(tokens: list[Token]) -> bool:
    r"""Whether scripts such as _{i=1}^n start here, which make a capital sigma a sum."""
    shape = "".join(token.sign[:1] or "x" for token in tokens)
    return bool(re.match(r"(\^(x|\\|\{[^{}]*\}))?_\{x=", shape))


def _ends_term(token: Token) -> bool:
    return token.kind in ("letter", "digit", "word") or token.sign in (")", "]", "}", r"\}", r"\rvert", "!", "'")


def _takes_argument(tokens: list[Token], index: int) -> bool:
    r"""Whether a group after this token belongs to a command, as the two after \frac do."""
    if index > 2 and tokens[index].sign == "]":  # the index of a root
        return [r"\sqrt", "["] in ([a.sign, b.sign] for a, b in pairwise(tokens[max(index - 6, 0) : index]))
    if index < 0 or tokens[index].sign != "}":
        return index >= 0 and tokens[index].sign in ("^", "_", r"\frac", r"\sqrt", r"\binom", *ACCENTS)
    depth = 0
    for start in range(index, 0, -1):
        if (depth := depth + (tokens[start].sign == "}") - (tokens[start].sign == "{")) == 0:
            return tokens[start - 1].sign in (r"\frac", r"\binom")
    return False


def _joined_word(first: Token, second: Token) -> str:
    r"""\mathbb{V}\mathrm{ar} and \arg\max are each one word."""
    joined = first.value.removesuffix("bb") + second.value
    return joined if second.kind == "word" and joined in ("Var", "Cov", "Cor", "Corr", "argmax", "argmin") else ""


def _braced_name(kept: list[Token]) -> int:
    r"""The length of a name since the last brace, as in {\sigma}^2(x) or {f'}^2(x), if the brace changes nothing."""
    shapes = {"letter": "x", "d": "x", "word": "w", "{": "{", "'": "'", **dict.fromkeys(ACCENTS, "a")}
    shapes |= dict.fromkeys((*RELATIONS, "+", "-", "*", "(", "[", "&"), "+")
    shape = "+" + "".join(shapes.get(token.sign or token.kind, "?") for token in kept[-8:])
    match = re.search(r"(?<!w)\{([xw])$", shape) or re.search(r"(?<=[+{])\{(a?x'*)$", shape)
    return len(match[1]) if match else 0


def _with_notes(tokens: list[Token]) -> list[Token]:
    r"""A script on a relation is a note on it. A note that names a mode, as in \to_p, makes another relation."""
    kept: list[Token] = []
    index = 0
    while index < len(tokens):
        token, end = tokens[index], None
        if token.sign in ("^", "_") and kept and kept[-1].sign in RELATIONS and kept[-2:-1] and kept[-2].sign != "^":
            end = _closing(tokens, index + 1)
        if end is None:
            kept.append(token)
        else:
            note = tokens[index + 2 : end] if end > index + 1 else [tokens[end]]
            kept[-1] = replace(kept[-1], end=tokens[end].end, notes=(*kept[-1].notes, *filter(None, [tuple(note)])))
        index = (end or index) + 1
    for index in reversed([index for index, token in enumerate(kept) if token.kind == "prose"]):  # in probability
        arrow = next((earlier for earlier in reversed(range(index)) if kept[earlier].sign in (*RELATIONS, ROW)), index)
        noted = replace(kept[arrow], notes=(*kept[arrow].notes, (kept[index],)))
        if noted.sign == "->" and _with_mode(noted).sign != "->":
            kept[arrow] = noted
            del kept[index]
    return [_with_mode(token) if token.notes else token for token in kept]


def _with_mode(relation: Token) -> Token:
    for note in relation.notes:
        spelt = (
            re.sub(r"[^a-z]", "", "".join(token.value.removesuffix("bb").removesuffix("cal") for token in note).lower())
            if len(note) < 9
            else ""
        )
        mode = next((mode for mode, names in _MODES.items() if re.fullmatch(f"(?:in)?(?:{names})", spelt)), None)
        value = (
            mode
            if relation.sign == "->"
            else {("==", "->d"): "=d", ("==", "->as"): "=="}.get((relation.sign, mode or ""))
        )
        is_independence = relation.sign == "==" and [token.value for token in note] == ["ind"]
        if value and not is_independence and not any(token.sign == "(" or token.kind == "digit" for token in note):
            return replace(relation, value=value, notes=tuple(other for other in relation.notes if other is not note))
    return relation


def _with_bracketed_remarks(tokens: list[Token]) -> list[Token]:
    """A bracket that stands apart holds a remark, such as (3) or (Taylor), or else a condition, such as (x > 0)."""
    tokens, depths = list(tokens), brackets.depths(tokens, set())
    for start in reversed(
        [index for index, token in enumerate(tokens) if token.sign in ("(", "[") and not depths[index]]
    ):
        if not (end := _closing(tokens, start)):
            continue
        inside, before = tokens[start + 1 : end], tokens[start - 1].sign if start else ROW
        after = next(
            (token.sign for token in tokens[end + 1 :] if token.sign != r"\quad" and token.kind != "remark"), ROW
        )
        outer = [token for token, depth in zip(inside, brackets.depths(inside, set()), strict=True) if not depth]
        is_limit = any(token.sign == "->" for token in outer)
        is_apart = before in (*_MARKS, ",") or (is_limit and tokens[start - 1].kind == "sign")
        last = next((token.sign for token in reversed(tokens[:start]) if token.sign not in _MARKS), None)
        if not is_apart or last in _AWAITING or after not in (ROW, "&", ",", ".", ";"):
            continue
        has_words = any(token.kind == "prose" for token in outer) or [token.kind for token in inside] == ["word"]
        text = written(tokens[start : end + 1])
        if has_words or (last is not None and after != "&" and words.is_reference(text)):
            tokens[start : end + 1] = [replace(tokens[start], kind="remark", value=text, end=tokens[end].end)]
        elif last is not None and any(token.sign in RELATIONS or token.kind == "quality" for token in outer):
            tokens[start : end + 1] = [tokens[start].turned("sign", "if"), *inside]
    return tokens
