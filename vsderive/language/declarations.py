"""What a name can be declared to be."""

import re
from dataclasses import dataclass, replace

import sympy as sp

from vsderive.errors import nearest
from vsderive.language import matrices
from vsderive.language.builder import Builder
from vsderive.language.doubtful import hides_a_sign, is_doubtful
from vsderive.language.errors import FormulaError
from vsderive.language.lowering import lower
from vsderive.language.terms import Term, compared, variable
from vsderive.language.text import parse_text
from vsderive.language.tree import Node


@dataclass(frozen=True)
class Variable:
    """A real or integer variable in an interval, whose ends may hold other variables."""

    symbol: sp.Symbol
    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    low_open: bool = True
    high_open: bool = True
    integer: bool = False
    conditions: tuple[Term, ...] = ()  # that it lies within its ends, as those were written


@dataclass(frozen=True)
class DeclaredFunction:
    """Any smooth real function with this sign. A density integrates to 1 over `density_on`, and is 0 elsewhere.

    A kernel is bounded and symmetric, with integral 1 and light tails. Its moments below `kernel_order` are 0.
    """

    function: sp.FunctionClass
    positive: bool = False
    nonnegative: bool = False
    density_on: tuple[sp.Expr, sp.Expr] | None = None
    sequence: bool = False
    kernel_order: int = 0  # 0 if it is no kernel; one of order 2 is also a density


@dataclass(frozen=True)
class DeclaredMatrix:
    """Any real matrix of this kind, which is "general" or one of `MATRIX_KINDS`."""

    symbol: sp.MatrixSymbol
    kind: str = "general"


@dataclass(frozen=True)
class Declaration:
    """A declaration as read, before the names in its `parts` (ends or dimensions) have meanings."""

    noun: str
    quality: str
    parts: tuple[Node, ...] = ()
    brackets: str = "()"
    random: str = ""  # "variable" or "event", or how the terms of a random sequence are related
    law: Node | None = None


MATRIX_KINDS = ("positive definite", "positive semidefinite", "symmetric", "diagonal", "invertible", "orthogonal")
_SIGNS = {"positive": "(0, oo)", "nonnegative": "[0, oo)", "negative": "(-oo, 0)", "nonpositive": "(-oo, 0]"}
_BOUNDS = {">": "({}, oo)", ">=": "[{}, oo)", "<": "(-oo, {})", "<=": "(-oo, {}]"}
_REWORDINGS = (
    (r"\s+", " "),
    (r"\bnon[- ]", "non"),
    (r"\b(semi|positive)-", r"\1 "),
    (r"semi definite", "semidefinite"),
    (r"^symmetric (?=positive)", ""),
    (r"^nonsingular", "invertible"),
    (r"^probability$", "[0, 1]"),
    (r"\bdensity$", "density on (-oo, oo)"),
    (r"^(smooth |real )+(?=\w)(?!number|in )", ""),
    (r" real\b(?= function| sequence| number)", ""),
    ("≥", ">="),
    ("≤", "<="),
)
_INTERVAL = r"(?P<interval>[\[(].*[\])])"
_VARIABLE = re.compile(
    rf"(?:(?P<sign>{'|'.join(_SIGNS)}|nonzero) ?)?(?P<noun>integer|real)? ?(?:number)? ?"
    rf"(?:(?:in )?{_INTERVAL}|(?P<relation>[<>]=?) ?(?P<bound>.+))?"
)
_FUNCTION = re.compile(rf"(?:(?P<sign>positive|nonnegative) )?(?:function|sequence|density on ?{_INTERVAL})")
_KERNEL = re.compile(r"kernel(?: of order (?P<order>[2468]|1[02]))?")
_MATRIX = re.compile(
    rf"(?:(?P<kind>{'|'.join(MATRIX_KINDS)})(?: matrix)?|matrix) "
    r"(?P<rows>.+?)(?: x | ?× ?| by |(?<=\w)x(?=\w+$))(?P<columns>.+)"
    r"|vector (?:of length )?(?P<length>.+)"
)
_EXAMPLES = (
    *("real", "integer", *_SIGNS, "nonzero", "positive integer", "nonnegative integer", "real function"),
    *("positive function", "real sequence", "density on (a, b)", "kernel", "kernel of order 4"),
    *("matrix n x p", "vector n", "random", "iid random"),
    *(f"{kind} p x p" for kind in MATRIX_KINDS),
)
_WORD = re.compile(rf"\b({'|'.join(re.findall('[a-z]{2,}', ' '.join(_EXAMPLES)))})\b", re.IGNORECASE)


def read_declaration(name: str, written: object) -> Declaration:
    if not isinstance(written, str):
        raise FormulaError(f'the declaration of {name} must be text, such as "real" or "(0, 1]"')
    text = _WORD.sub(lambda word: word[0].lower(), written[:500].strip())
    text = text[:1].lower() + text[1:]
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    if match := _KERNEL.fullmatch(text):
        return Declaration("kernel", match["order"] or "2")
    if match := _FUNCTION.fullmatch(text):
        noun = "sequence" if text.endswith("sequence") else "function"
        return Declaration(noun, match["sign"] or "", *(_ends(match["interval"]) if match["interval"] else ()))
    if match := _MATRIX.fullmatch(text):
        sizes = (match["length"], "1") if match["length"] else (match["rows"], match["columns"])
        return Declaration("matrix", match["kind"] or "general", tuple(map(parse_text, sizes)))
    if text and (match := _VARIABLE.fullmatch(text)):
        interval = match["interval"] or (match["bound"] and _BOUNDS[match["relation"]].format(match["bound"]))
        if not (interval and match["sign"] in _SIGNS):
            interval = interval or _SIGNS.get(match["sign"], "(-oo, oo)")
            return Declaration(match["noun"] or "real", match["sign"] or "", *_ends(interval))
    guess = nearest(text, _EXAMPLES)
    advice = f'Did you mean "{guess}"?' if guess else f'Use an interval such as "(0, 1]", or: {", ".join(_EXAMPLES)}.'
    raise FormulaError(f"{name} cannot be declared as this", written, 0, advice)


def _ends(interval: str) -> tuple[tuple[Node, ...], str]:
    pair = parse_text(f"({interval[1:-1]})")
    if pair.kind != "tuple" or len(pair.children) != 2:
        raise FormulaError("an interval has two ends", interval, 0, 'Write it as "(0, 1]".')
    return pair.children, interval[0] + interval[-1]


def declare_variable(name: str, declaration: Declaration, builder: Builder) -> Variable:
    ends = list(map(builder.scalar, declaration.parts))
    low, high = map(lower, ends)
    integer = declaration.noun == "integer"
    for end, node in zip((low, high), declaration.parts, strict=True):
        if hides_a_sign(end) or (integer and is_doubtful(end)):
            raise node.error("this end may be too near a whole number to round", "State it in assume instead.")
    low_open = declaration.brackets[0] == "(" or bool(low.is_infinite)
    high_open = declaration.brackets[1] == ")" or bool(high.is_infinite)
    declared = Variable(sp.Symbol(name), low, high, low_open, high_open, integer)
    if integer:
        declared = _closed(declared)
    width = declared.high - declared.low
    if width is sp.nan or width.is_extended_negative or (width.is_zero and (declared.low_open or declared.high_open)):
        raise declaration.parts[0].error(f"the interval of {name} is empty")
    facts = {
        "real": True,
        "integer": integer,
        "positive": declared.low.is_positive or (declared.low.is_nonnegative and declared.low_open),
        "nonnegative": declared.low.is_nonnegative,
        "negative": declared.high.is_negative or (declared.high.is_nonpositive and declared.high_open),
        "nonpositive": declared.high.is_nonpositive,
    }
    symbol = sp.Symbol(name, **{fact: True for fact, holds in facts.items() if holds})
    relations = (">" if low_open else ">=", "<" if high_open else "<=")
    conditions = (compared(variable(symbol), *pair) for pair in zip(relations, ends, strict=True))
    return replace(declared, symbol=symbol, conditions=tuple(c for c in conditions if not lower(c.args[1]).is_infinite))


def _closed(declared: Variable) -> Variable:
    low, high = declared.low, declared.high
    if not low.is_infinite:
        declared = replace(declared, low=sp.floor(low) + 1 if declared.low_open else sp.ceiling(low), low_open=False)
    if not high.is_infinite:
        last = sp.ceiling(high) - 1 if declared.high_open else sp.floor(high)
        declared = replace(declared, high=last, high_open=False)
    return declared


def declare_function(name: str, declaration: Declaration, builder: Builder) -> DeclaredFunction:
    if declaration.noun == "kernel":
        order = int(declaration.quality)
        if order == 2:
            return DeclaredFunction(sp.Function(name, nonnegative=True), False, True, (-sp.oo, sp.oo), kernel_order=2)
        return DeclaredFunction(sp.Function(name, real=True), kernel_order=order)
    ends = tuple(lower(builder.scalar(part)) for part in declaration.parts)
    if ends and (ends[1] - ends[0]).is_extended_nonpositive:
        raise declaration.parts[0].error(f"the interval of {name} is empty")
    sign = declaration.quality or ("nonnegative" if ends else "real")
    # Past an edge a density is 0, so sympy must not take it for positive. The evaluator reads `edges` too.
    edges = tuple(end for end in ends if not end.is_infinite)
    function = sp.Function(name, nonnegative=True, edges=edges) if edges else sp.Function(name, **{sign: True})
    support = (ends[0], ends[1]) if ends else None
    return DeclaredFunction(function, sign == "positive", sign != "real", support, declaration.noun == "sequence")


def declare_matrix(name: str, declaration: Declaration, builder: Builder) -> DeclaredMatrix:
    rows, columns = (lower(matrices.dimension(builder, part)) for part in declaration.parts)
    if declaration.quality != "general" and rows != columns:
        raise declaration.parts[1].error(f"{name} is {declaration.quality}, so it must be square")
    return DeclaredMatrix(sp.MatrixSymbol(name, rows, columns), declaration.quality)
