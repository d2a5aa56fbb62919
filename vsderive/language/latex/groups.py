"""Brackets, fractions, roots, cases and written matrices."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import derivatives, integrals, symbols
from vsderive.language.latex.tokens import BRACKETS
from vsderive.language.tree import Node, product

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser

_MEANINGS = {
    "|": "bars",
    r"\lvert": "bars",
    r"\|": "norm",
    r"\lVert": "norm",
    r"\lfloor": "floor",
    r"\lceil": "ceiling",
}
CLOSERS = BRACKETS | {"{": "}", "|": "|", r"\|": r"\|", r"\lvert": r"\rvert", r"\lVert": r"\rVert"}
CLOSERS |= {r"\lfloor": r"\rfloor", r"\lceil": r"\rceil"}
_ROW = "\\\\"


def _group(parser: "Parser") -> Node:
    opener = parser.take()
    if opener.value == r"\{" and parser.at(r"\begin{array}"):
        return _cases(parser)
    closer = CLOSERS[opener.value]
    with parser.enclosed(closer if opener.value in _MEANINGS else ""):
        inside = parser.condition()
        if opener.value == "{" and (sign := parser.accept(r"\over", r"\choose")):
            parts = inside, parser.sum()
            inside = (
                sign.make("product", "*/", *parts)
                if sign.value == r"\over"
                else sign.make("builtin", "binomial", *parts)
            )
        parser.close(opener, closer)
    if opener.value == "{" and inside.kind == "sum" and not parser.at("^", "!") and _is_beside_operand(parser, opener):
        raise opener.error("these braces do not show in print, so the sum in them is ambiguous", "Use ( and ).")
    return opener.make("builtin", _MEANINGS[opener.value], inside) if opener.value in _MEANINGS else inside


def _is_beside_operand(parser: "Parser", opener: Node) -> bool:
    index = parser.tokens.index(opener)
    before = parser.tokens[index - 1]
    is_after = index > 0 and (before.kind != "sign" or before.value in ("-", "*", "/", *CLOSERS.values()))
    return is_after or parser.at_factor() or parser.at("*", "/")


def subscripted(parser: "Parser", node: Node) -> Node:
    """(x)_+, a Euclidean or Frobenius norm, each perhaps with a power; or [F]_a^b."""
    sign, scripts = parser.peek(), parser.scripts()
    below = [token.value for token in scripts["_"]]
    if below == ["+"]:
        node = symbols.positive_part(node)
    elif below == ["F"] and node.value == "norm":
        square = product([sign.make("builtin", "Transpose", *node.children), *node.children], "**")
        node = sign.make("builtin", "sqrt", sign.make("builtin", "Trace", square))
    elif "==" in below or ("^" in scripts and parser.tokens[parser.tokens.index(sign) - 1].value == "]"):
        return _substituted(parser, node, scripts)
    elif not (below == ["2"] and node.value == "norm"):
        raise sign.error("this subscript has no meaning here", r"To put a value in, write \left. ... \right|_{x=a}.")
    return parser.raised(node, sign, scripts["^"]) if "^" in scripts else node


def evaluated(parser: "Parser", node: Node) -> Node:
    parser.take()
    return _substituted(parser, node, parser.scripts())


def _substituted(parser: "Parser", node: Node, scripts: dict[str, list[Node]]) -> Node:
    below = parser.within(scripts.get("_", []), parser.comparison)
    variable, low = below.children if below.value == "==" else ("^" in scripts and _implied(parser, node), below)
    if not variable:
        raise below.error("expected a variable and its value, such as x=0")
    if "^" not in scripts:
        return _at(node, variable, low)
    high = parser.within(scripts["^"], parser.comparison)
    if high.value == "==" and high.children[0].value == variable.value:
        high = high.children[1]
    return below.make("sum", "+-", _at(node, variable, high), _at(node, variable, low))


def _implied(parser: "Parser", node: Node) -> Node | None:
    """The variable of [F]_a^b: that of the integral before it, or else the only one."""
    names = {use.value: use for use in node.free_names() if use.kind == "name" and use.value != "pi"}
    if parser.integrated and parser.integrated.value in names:
        return parser.integrated
    return next(iter(names.values())) if len(names) == 1 else None


def _at(node: Node, variable: Node, value: Node) -> Node:
    is_infinite = any(part.kind == "constant" and part.value == "oo" for part in value.walk())
    return value.make("builtin", "Limit" if is_infinite else "Subs", node, variable, value)


def _inner_product(parser: "Parser") -> Node:
    opener = parser.take()
    with parser.enclosed():
        left, _, right = parser.sum(), parser.expect(","), parser.sum()
        parser.close(opener, r"\rangle")
    return opener.make("builtin", "Trace", product([opener.make("builtin", "Transpose", left), right], "**"))


def _up_to_bar(parser: "Parser") -> Node:
    opener = parser.take()
    with parser.enclosed(r"\rvert"):
        inside = parser.sum()
    if not parser.at(r"\rvert"):
        raise opener.error(r"\left. must end with \right|_{x=a}")
    return evaluated(parser, inside)


def _fraction(parser: "Parser") -> Node:
    sign = parser.take()
    above, below = parser.argument_tokens(), parser.argument_tokens()
    if derivative := derivatives.leibniz(parser, sign, above, below):
        return derivative
    numerator = integrals.numerator(parser, sign, above)
    return sign.make("product", "*/", numerator, parser.within(below, parser.sum))


def _root(parser: "Parser") -> Node:
    sign = parser.take()
    if parser.at("["):
        index = _group(parser)
        return sign.make("builtin", "root", parser.argument(), index)
    return sign.make("builtin", "sqrt", parser.argument())


def _binomial(parser: "Parser") -> Node:
    return parser.take().make("builtin", "binomial", parser.argument(), parser.argument())


def _annotated(parser: "Parser") -> Node:
    r"""\underbrace{...}_{remark}."""
    start = parser.index + 1
    parser.take()
    inside = parser.argument()
    if parser.accept("_", "^"):
        parser.argument_tokens()
    if inside.kind == "sum" and _is_beside_operand(parser, parser.tokens[start - 1]):
        raise inside.error("it is not clear whether this sum is one factor", "Use ( and ).")
    return inside


def _rows(parser: "Parser", row: Callable[[], Node]) -> list[Node]:
    opener = parser.take()
    closer, rows = opener.value.replace(r"\begin", r"\end"), list[Node]()
    if opener.value == r"\begin{array}":
        parser.argument_tokens()
    with parser.enclosed():
        while not rows or (parser.accept(_ROW) and not parser.at(closer)):
            rows.append(row())
        parser.close(opener, closer)
    return rows


def _cases(parser: "Parser") -> Node:
    def branch() -> Node:
        value = parser.sum()
        while parser.accept(",", ";", "&", "if"):
            pass
        applies = value.make("constant", "True") if parser.accept("otherwise") else parser.condition()
        while parser.accept(",", ";", ".") and parser.at_factor():
            applies = applies.make("and", None, applies, parser.condition())
        return value.make("tuple", None, value, applies)

    return parser.peek().make("builtin", "Piecewise", *_rows(parser, branch))


def _matrix(parser: "Parser") -> Node:
    def row() -> Node:
        cells = [parser.sum()]
        while parser.accept("&"):
            cells.append(parser.sum())
        return cells[0].make("list", None, *cells)

    opener = parser.peek()
    matrix = opener.make("builtin", "Matrix", opener.make("list", None, *_rows(parser, row)))
    return opener.make("builtin", "Determinant", matrix) if "vmatrix" in opener.value else matrix


FORMS: dict[str, Callable[["Parser"], Node]] = {
    **dict.fromkeys(CLOSERS, _group),
    **dict.fromkeys((r"\begin{cases}", r"\begin{dcases}"), _cases),
    **dict.fromkeys((r"\underbrace", r"\overbrace"), _annotated),
    **{rf"\begin{{{name}}}": _matrix for name in ("matrix", "pmatrix", "bmatrix", "vmatrix", "smallmatrix", "array")},
    r"\left.": _up_to_bar,
    r"\langle": _inner_product,
    r"\frac": _fraction,
    r"\sqrt": _root,
    r"\binom": _binomial,
    r"\infty": lambda parser: parser.take().make("constant", "oo"),
}
