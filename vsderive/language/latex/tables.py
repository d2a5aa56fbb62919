"""Formulas by cases, and matrices that are written out."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from vsderive.language.latex import dots, sets
from vsderive.language.latex.vocabulary import DOTS, ROW
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.latex.parser import Parser


def _rows(parser: "Parser", row: Callable[[], Node]) -> list[Node]:
    opener = parser.take()
    closer, rows = opener.value.replace(r"\begin", r"\end"), list[Node]()
    with parser.enclosed():
        while not rows or (parser.accept(ROW) and not parser.at(closer)):
            rows.append(row())
        parser.close(opener, closer)
    return rows


def _cases(parser: "Parser") -> Node:
    def branch() -> Node:
        parser.accept("&")
        value = parser.sum()
        while parser.accept(",", ";", ":", "&", "if"):
            pass
        conditions = [value.make("constant", "True") if parser.accept("otherwise") else parser.condition()]
        while parser.accept(",", ";", ".") and parser.at_factor():
            conditions.append(parser.condition())
            if conditions[-1].kind not in ("compare", "and"):
                raise conditions[-1].error("expected a condition, such as x > 0")
        return value.make("tuple", "unordered", value, sets.all_of(parser, conditions[0], conditions))

    opener, rows = parser.peek(), _rows(parser, branch)
    return opener.make("builtin", "Piecewise", *sorted(rows, key=lambda row: row.children[1].value == "True"))


def _matrix(parser: "Parser") -> Node:
    def cell() -> Node:
        if parser.at(DOTS, "&", ROW):
            parser.policy.unknown(parser.peek(), "a matrix with dots or gaps cannot be checked")
            return (parser.accept(DOTS) or parser.peek()).make("unknown", DOTS)
        value = parser.sum()
        parser.accept(",")
        return value

    def row() -> Node:
        cells = [cell()]
        while parser.accept("&") or (dots.is_dots(cells[-1]) and parser.at_factor()):
            cells.append(cell())
        return cells[0].make("list", None, *cells)

    opener = parser.peek()
    matrix = opener.make("builtin", "Matrix", opener.make("list", None, *_rows(parser, row)))
    return opener.make("builtin", "Determinant", matrix) if "vmatrix" in opener.value else matrix


_MATRICES = ("matrix", "pmatrix", "bmatrix", "Bmatrix", "vmatrix", "smallmatrix", "array")
FORMS: dict[str, Callable[["Parser"], Node]] = {
    **dict.fromkeys((r"\begin{cases}", r"\begin{dcases}"), _cases),
    **{rf"\begin{{{name}}}": _matrix for name in _MATRICES},
}
