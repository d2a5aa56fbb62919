"""The term or the factor that a side lacks, worked out from the gap between the values of the sides.

A term that is lost in multiplying out stands nowhere in the text, so no list of edits would have it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction

from vsderive.manuscripts.edits import Edit, bracketed
from vsderive.manuscripts.screen import World
from vsderive.manuscripts.search import Rewriting
from vsderive.manuscripts.trees import ONE, TWO, Path, Tree, name, number, power, quotient, times, total

MOST_SYMBOLS = 8
MOST_SUMS = 3
_Monomial = tuple[Fraction, dict[Tree, int]]  # its coefficient, and the exponent of each symbol


def gap_edits(side: Tree, state: Rewriting, world: World) -> Iterator[Edit]:
    """Edits of the right `side` that bring in a product of powers of the symbols that both sides have."""
    symbols = dict.fromkeys(part for part in side.walk() if part.kind == "name" and part.written)
    shared = state.left.free & state.right.free
    variables = [part for part in symbols if part.value in shared and world.names.shape(part) == "scalar"]
    if len(variables) > MOST_SYMBOLS or world.names.shape(side) != "scalar":
        return

    def values(doubled: Tree | None, *trees: Tree) -> list[float]:
        change = {doubled.value: times(TWO, name(doubled.value))} if doubled else {}
        found = (world(tree.substituted(change)) for tree in (state.left, *map(state.applied_to, trees)))
        return [math.nan if value is None or value.size > 1 else value.item() for value in found]

    def ratio(doubled: Tree | None) -> float:
        left, right = values(doubled, side)
        return left / right

    if (found := _monomial(ratio, variables, world)) and len(found[1]) < 3 and found[0] > 0:
        factor = _tree(*found)
        text = f"{factor.written} {bracketed(side)}"
        yield Edit("factor", (), side, times(factor, side), side.written, text, side.start, factor)
    for path, part in list(_sums(side, ()))[:MOST_SUMS]:
        raised = side.replaced_at(path, total([*part.signed(), ("+", ONE)]))

        def gap(doubled: Tree | None, raised: Tree = raised) -> float:
            left, right, moved = values(doubled, side, raised)
            return (left - right) / (moved - right)

        if found := _monomial(gap, variables, world):
            sign, term, last = "+-"[found[0] < 0], _tree(abs(found[0]), found[1]), part.children[-1]
            shown = f"{part.value[-1]} {bracketed(last)}"
            new = total([*part.signed(), (sign, term)])
            yield Edit("term", path, part, new, shown, f"{shown} {sign} {term.written}", last.start, term)


def _sums(tree: Tree, path: Path) -> Iterator[tuple[Path, Tree]]:
    """The sums in which the whole is linear."""
    if tree.kind == "sum" and len(tree.children) > 1 and tree.children[-1].written:
        yield path, tree
    for place, (sign, child) in enumerate(tree.signed() if tree.kind in ("sum", "product") else ()):
        yield from _sums(child, (*path, place)) if sign != "/" else ()


def _monomial(value: Callable[[Tree | None], float], variables: list[Tree], world: World) -> _Monomial | None:
    """`value` gives a quantity with one variable doubled, or with none. None unless that is a simple monomial."""
    try:
        base = rest = value(None)
        exponents = {}
        for variable in variables:
            exponent = math.log2(value(variable) / base)
            if not abs(exponent - round(exponent)) < 1e-6:
                return None
            exponents[variable] = round(exponent)
            rest /= world.value(variable, world.top).item() ** round(exponent)
        coefficient = Fraction(rest).limit_denominator(24)
    except (ArithmeticError, ValueError):  # no value, or one that is 0 or changes its sign
        return None
    is_simple = 0 < abs(coefficient.numerator) < 100 and math.isclose(coefficient, rest, rel_tol=1e-6)
    return (coefficient, {each: exponent for each, exponent in exponents.items() if exponent}) if is_simple else None


def _tree(coefficient: Fraction, exponents: dict[Tree, int]) -> Tree:
    """The monomial, with its LaTeX."""
    trees, texts = [], []
    for count, sign in ((coefficient.numerator, 1), (coefficient.denominator, -1)):
        powers = [(each, sign * exponent) for each, exponent in exponents.items() if sign * exponent > 0]
        trees.append(times(number(count), *(power(each, number(k)) if k > 1 else each for each, k in powers)))
        parts = (each.written + f"^{{{k}}}" * (k > 1) for each, k in powers)
        texts.append(" ".join([*[str(count)] * (count != 1 or not powers), *parts]))
    if trees[1] == ONE:
        return replace(trees[0], written=texts[0])
    return replace(quotient(*trees), written=rf"\frac{{{texts[0]}}}{{{texts[1]}}}")
