"""O(...) and o(...). sympy's own Order would swallow the very terms that a claim is about."""

from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import limits
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

_EXPLICIT = "Name the variable and its limit: O(h**2, (h, 0)), or in LaTeX, end with \\quad (h \\to 0)."


class Remainder(sp.Function):
    """An inert term with the arguments (bound, variable, point)."""

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        letter = "O" if isinstance(self, BigO) else "o"
        return rf"{letter}\left({printer.doprint(self.args[0])}\right)"


class BigO(Remainder):
    """At most a constant times |bound|, as the variable tends to the point."""


class LittleO(Remainder):
    """Negligible beside the bound, as the variable tends to the point."""


def _remainder(builder: "Builder", node: Node, kind: type) -> sp.Expr:
    if builder.place.ranges:
        raise node.error("a remainder cannot stand inside an integral, a sum or a limit")
    bound = builder.scalar(node.children[0])
    if len(node.children) == 1:
        variable = _only_variable(bound, node)
        point = _natural_point(bound, variable, node)
    else:
        given = node.children[1]
        parts = given.children if given.kind == "tuple" else (given, given.make("number", "0"))
        if len(parts) != 2 or not isinstance(variable := builder.scalar(parts[0]), sp.Symbol):
            raise given.error("expected a variable and its limit", _EXPLICIT)
        point = builder.scalar(parts[1])
    _check_reachable(builder, variable, point, node)
    tending = node.make("tuple", None, node.make("ready", variable), node.make("ready", point))
    builder.explicit[node] = node.make("builtin", node.value, node.children[0], tending)
    # The last argument keeps two remainders from cancelling, until `gathered` merges them.
    return kind(bound, variable, point, builder.steps)


def _only_variable(bound: sp.Expr, node: Node) -> sp.Symbol:
    in_exponents = {symbol for power in bound.atoms(sp.Pow) for symbol in power.exp.free_symbols}
    candidates = bound.free_symbols - in_exponents or bound.free_symbols
    if len(candidates) != 1:
        raise node.error("it is not clear which variable this remainder is about", _EXPLICIT)
    return candidates.pop()


def _natural_point(bound: sp.Expr, variable: sp.Symbol, node: Node) -> sp.Expr:
    """Infinity for an integer; otherwise the end at which the bound vanishes."""
    if variable.is_integer:
        return sp.oo
    if limits.nesting(bound) > 2:
        raise node.error(f"it is not clear where {variable} tends in this remainder", _EXPLICIT)
    others = dict.fromkeys(bound.free_symbols, sp.Float(2))
    near, middle, far = (abs(bound.xreplace(others | {variable: sp.Float(at)}).evalf()) for at in (1e-4, 0.5, 1e4))
    vanishing = [point for point, size in ((sp.S.Zero, near), (sp.oo, far)) if size.is_Number and size < middle]
    if len(vanishing) != 1:
        raise node.error(f"it is not clear where {variable} tends in this remainder", _EXPLICIT)
    return vanishing[0]


def _check_reachable(builder: "Builder", variable: sp.Symbol, point: sp.Expr, node: Node) -> None:
    declared = builder.scope.variables.get(variable.name)
    if declared is None:
        return
    outside = (declared.low - point).is_extended_positive or (point - declared.high).is_extended_positive
    if outside or (declared.integer and not point.is_infinite):
        raise node.error(f"as it is declared, {variable} cannot tend to {point}", _EXPLICIT)


def _split(side: sp.Expr, node: Node) -> tuple[sp.Expr, list[Remainder]]:
    """The plain terms, and the remainders with their factors taken inside."""
    found = sorted(side.atoms(Remainder), key=lambda term: term.args[3:])
    marks = {term: sp.Dummy() for term in found}
    marked, remainders = side.xreplace(marks), []
    for term, mark in marks.items():
        factor = marked.diff(mark)
        if factor == 0 or factor.has(*marks.values()) or term.args[0].has(Remainder):
            raise node.error("a remainder can only be added, or multiplied by a plain factor")
        remainders.append(term.func(factor.as_coeff_Mul()[1] * term.args[0], *term.args[1:3]))
    return marked.xreplace(dict.fromkeys(marks.values(), sp.S.Zero)), remainders


def _merged(remainders: list[Remainder]) -> Remainder:
    first = remainders[0]
    if len(remainders) == 1:
        return first
    return first.func(sp.Add(*(abs(term.args[0]) for term in remainders)), *first.args[1:])


def gathered(left: sp.Expr, right: sp.Expr, node: Node) -> tuple[sp.Expr, sp.Expr]:
    """The same equation with one remainder, as a term of its right side."""
    if not right.has(Remainder):
        left, right = right, left
    (left, given), (right, claimed) = _split(left, node), _split(right, node)
    if len({(term.func, *term.args[1:]) for term in given + claimed}) > 1:
        raise node.error("the remainders of a claim must be of one kind, in one variable and limit", _EXPLICIT)
    remainder = _merged(claimed)
    if not given or _merged(given) == remainder:
        return left, right + remainder
    if isinstance(remainder, LittleO):
        raise node.error("an o(...) on the left must be the same as the one on the right")
    # Whatever the remainder on the left stands for must fit within the one on the right.
    return abs(left - right) + abs(_merged(given).args[0]), remainder


FORMS: dict[str, Any] = {"O": (partial(_remainder, kind=BigO), 1, 2), "o": (partial(_remainder, kind=LittleO), 1, 2)}
