"""A decimal that stands for an exact constant, as in (4/3)^(1/5) σ ≈ 1.06 σ."""

import math
from dataclasses import dataclass

from vsderive.manuscripts.trees import Tree, builtin, factors_of, number, product, quotient, total
from vsderive.manuscripts.worlds import Worlds


@dataclass(frozen=True)
class Rounding:
    """`digits` are the `written` ones, or the right ones if those are wrong. `claim` has two sides in rising order."""

    written: Tree
    digits: str
    claim: tuple[Tree, Tree]

    @property
    def is_right(self) -> bool:
        return self.digits == self.written.value


def rounding_of(left: Tree, right: Tree, worlds: Worlds) -> Rounding | None:
    factors = factors_of(right)
    decimals = [part for side in (left, right) for part in side.walk() if part.kind == "number" and "." in part.value]
    if len(decimals) != 1 or ("*", written := decimals[0]) not in factors or left.unknowns != right.unknowns:
        return None
    exact = quotient(left, product([factor for factor in factors if factor[1] != written]))
    values = [worlds.world(left, right, seed)(exact) for seed in (0, 1)]
    first, second = (math.nan if value is None or value.size > 1 else value.item() for value in values)
    if not (first > 0 and math.isclose(first, second)):
        return None
    places = len(written.value.partition(".")[2])
    gap, digits = abs(first - float(written.value)), written.value
    if gap >= 10**-places:
        # Rounding on the way may cost a last digit, a logarithm may be to another base, and an angle in degrees.
        if gap < 3 * 10**-places or gap < first / 200 or left.has("log", "sin", "cos", "tan"):
            return None
        digits = f"{first:.{places}f}"
    distance = builtin("Abs", total([("+", exact), ("-", number(digits))]))
    return Rounding(written, digits, (distance, number(f"0.{'0' * (places - 1)}1")))
