"""O(...) and o(...). sympy's own Order would swallow the very terms that a claim is about."""

from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import limits
from vsderive.language.lifting import lift, lifts
from vsderive.language.lowering import lower, lowers
from vsderive.language.terms import Term, variable
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

_SMALL = ("h", "b", "x", "t", "u", "z", "eps", "epsilon", "varepsilon", "delta", "Delta")
_EXPLICIT = "Name the variable and its limit: O(h**2, (h, 0)), or in LaTeX, end with \\quad (h \\to 0)."


class Remainder(sp.Function):
    """An inert term with the arguments (bound, variable, point, tag), or (bound, tag) under the assumed limits.

    Each has a tag of its own, so that two of them never cancel.
    """

    letter = ""
    is_number = False  # or sympy would try to compare O(1) with a number

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"{self.letter}\left({printer.doprint(self.args[0])}\right)"


class BigO(Remainder):
    """At most a constant times |bound|, in the limit."""

    letter = "O"


class LittleO(Remainder):
    """Negligible beside the bound, in the limit."""

    letter = "o"


class BigOp(Remainder):
    """Bounded in probability, when divided by the bound."""

    letter = "O_p"


class LittleOp(Remainder):
    """Tending to 0 in probability, when divided by the bound."""

    letter = "o_p"


_CLASSES = {kind.letter: kind for kind in (BigO, LittleO, BigOp, LittleOp)}


@lowers("remainder")
def _lowered(term: Term) -> sp.Expr:
    letter, tag = term.value
    return _CLASSES[letter](*map(lower, term.args), tag)


@lifts(Remainder)
def _lifted(node: Remainder) -> Term:
    *parts, tag = node.args
    return Term("remainder", (node.letter, int(tag)), tuple(map(lift, parts)))


def _remainder(builder: "Builder", node: Node, letter: str) -> Term:
    bound = builder.scalar(node.children[0])
    if len(node.children) == 1 and builder.scope.tendings:
        _check_moves(builder, node, bound, [])
        return Term("remainder", (letter, builder.steps), (bound,))
    if len(node.children) == 1:
        symbol = _only_variable(lower(bound), builder, node)
        tending, point = variable(symbol), lift(_natural_point(lower(bound), symbol, builder, node))
    else:
        given = node.children[1]
        parts = given.children if given.kind == "tuple" else (given, given.make("number", "0"))
        if len(parts) != 2 or (tending := builder.scalar(parts[0])).kind != "variable":
            raise given.error("expected a variable and its limit", _EXPLICIT)
        point = builder.scalar(parts[1])
    if any(extent.symbol == tending.value for extent in builder.place.ranges):
        raise node.error("a remainder cannot be about the variable of an integral, a sum or a limit around it")
    if not _is_reachable(builder, tending.value, lower(point)):
        raise node.error(f"as it is declared and assumed, {tending} cannot tend to {point}", _EXPLICIT)
    _check_moves(builder, node, bound, [tending.value])
    pair = node.make("tuple", None, node.make("ready", tending.value), node.make("ready", lower(point)))
    builder.explicit[node] = node.make("builtin", node.value, node.children[0], pair)
    return Term("remainder", (letter, builder.steps), (bound, tending, point))


def _check_moves(builder: "Builder", node: Node, bound: Term, named: list[sp.Symbol]) -> None:
    """As n alone moves, O(h**2) would be O(1), whatever its exponent."""
    scope = builder.scope
    moving = scope.moving_with(named) | {extent.symbol for extent in builder.place.ranges}
    rates = [term for part in bound.walk() if part.kind == "add" or part.value in ("Max", "Min") for term in part.args]
    rates = [rate for rate in rates if {*map(str, rate.free)} == {"h"}]  # as in sqrt(h**4 + 1/n)
    for part in (*(bound.args if bound.kind == "add" else (bound,)), *rates):
        if part.free and part.free.isdisjoint(moving) and not part.has("moment"):
            name = min(map(str, part.free))
            advice = f"State the limit of {name} too, or define it. If it is a constant, write 1 in its place."
            raise node.error(f"{name} does not move with the limit of this remainder", advice)


def _only_variable(bound: sp.Expr, builder: "Builder", node: Node) -> sp.Symbol:
    free = bound.free_symbols - {extent.symbol for extent in builder.place.ranges}
    scope = builder.scope
    used = scope.names_behind(builder.claimed) if builder.claimed and not free else scope.names
    declared = [each for name, each in scope.variables.items() if name in used] or [*scope.variables.values()]
    if not free and len(declared) == 1 and declared[0].integer:
        return declared[0].symbol  # log(n) + O(1)
    in_exponents = {symbol for power in bound.atoms(sp.Pow) for symbol in power.exp.free_symbols}
    candidates = free - in_exponents or free
    # In O(h**p) it is h that moves, but in O(r**n) most likely n.
    is_geometric = any(each.is_integer for each in in_exponents & free) and candidates != free
    if len(candidates) != 1 or (is_geometric and not all(s.is_integer or s.name in _SMALL for s in candidates)):
        raise node.error("it is not clear which variable this remainder is about", _EXPLICIT)
    return candidates.pop()


def _natural_point(bound: sp.Expr, symbol: sp.Symbol, builder: "Builder", node: Node) -> sp.Expr:
    """Of 0 and infinity, the only one that the variable can tend to; or else the one at which the bound vanishes."""
    ends = [point for point in (sp.S.Zero, sp.oo) if _is_reachable(builder, symbol, point)]
    stem = symbol.name.partition("_")[0]
    if symbol.is_integer or ends == [sp.oo] or (stem in ("n", "N", "T") and sp.oo in ends):
        return sp.oo
    if limits.nesting(bound) <= 2:
        others = dict.fromkeys(bound.free_symbols, sp.Float(2))
        near, middle, far = (abs(bound.xreplace(others | {symbol: sp.Float(at)}).evalf()) for at in (1e-4, 0.5, 1e4))
        vanishing = [point for point, size in ((sp.S.Zero, near), (sp.oo, far)) if size.is_Number and size < middle]
        if len(vanishing) == 1 and not (stem in ("m", "M") and vanishing != [sp.oo] and sp.oo in ends):
            return vanishing[0]
    raise node.error(f"it is not clear where {symbol} tends in this remainder", _EXPLICIT)


def _is_reachable(builder: "Builder", symbol: sp.Symbol, point: sp.Expr) -> bool:
    """False if the declaration, or an assumption on this variable alone, plainly keeps it from the point."""
    declared = builder.scope.variables.get(symbol.name)
    if declared is None or declared.symbol != symbol:
        return True
    outside = (declared.low - point).is_extended_positive or (point - declared.high).is_extended_positive
    if outside or (declared.integer and not point.is_infinite):
        return False
    own = [fact for fact in builder.scope.assumptions if fact.free_symbols == {symbol} and _is_algebraic(fact)]
    tiny = sp.Rational(1, 10**40)
    nearby = (
        [sp.sign(point) / tiny]
        if point.is_infinite
        else [point + tiny, point - tiny][: 2 - bool(point == declared.low)]
    )
    return any(all(fact.xreplace({symbol: near}) != sp.false for fact in own) for near in nearby)


def _is_algebraic(fact: sp.Basic) -> bool:
    powers = (power.exp.is_Integer and abs(power.exp) < 20 for power in fact.atoms(sp.Pow))
    return all(isinstance(call, sp.Abs) for call in fact.atoms(sp.Function)) and all(powers)


FORMS: dict[str, Any] = {letter: (partial(_remainder, letter=letter), 1, 2) for letter in _CLASSES}
