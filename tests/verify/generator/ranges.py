"""Real variables whose ranges depend on each other. A linear function has its extremes at the corners."""

import itertools
from fractions import Fraction

from .case import Case, Discard, number


def triangle(dice):
    """Declarations and assumptions for a polygon in (x, y), with its sides as (a, b, c) for a*x + b*y <= c."""
    closed, low = dice.chance(), dice.randint(-2, 1)
    high, slope, shift = low + dice.randint(1, 3), dice.pick(1, 1, 2, -1), dice.randint(-1, 1)
    opening, closing = "[]" if closed else "()"
    line, level = f"{slope}*x + {shift}".replace("+ -", "- "), dice.randint(-2, 2)
    above = dice.chance()
    ends, way = ((line, level), -1) if above else ((level, line), 1)
    declare = {"x": f"{opening}{low}, {high}{closing}", "y": f"{opening}{ends[0]}, {ends[1]}{closing}"}
    sides = [(-1, 0, -low), (1, 0, high), (-way * slope, way, way * shift), (0, -way, -way * level)]
    assume = ()
    if dice.chance(0.6):
        a, b, c = dice.pick(0, 0, 1, -1), dice.pick(1, -1), Fraction(dice.randint(-3, 3), 2)
        assume = (f"{linear(a, b)} {'<=' if closed else '<'} {c}",)
        sides.append((a, b, c))
    return declare, assume, corners(sides), closed


def corners(sides):
    found = set()
    for (a, b, c), (d, e, f) in itertools.combinations(sides, 2):
        if determinant := a * e - b * d:
            found.add((Fraction(c * e - b * f, determinant), Fraction(a * f - c * d, determinant)))
    inside = sorted((x, y) for x, y in found if all(a * x + b * y <= c for a, b, c in sides))
    if len(inside) < 3:
        raise Discard
    return inside


def linear(a, b):
    return " + ".join(name if k == 1 else f"{number(k)}*{name}" for k, name in ((a, "x"), (b, "y")) if k)


def dependent_ranges(dice):
    declare, assume, points, closed = triangle(dice)
    a, b = dice.pick((1, 0), (-1, 0), (0, 1), (0, -1), (dice.small(), dice.small()))
    top, strict = max(a * x + b * y for x, y in points), dice.chance()
    short = dice.pick(0, 0, 0, Fraction(1, 2), Fraction(1, 10**6))
    rising = dice.pick("{}", "{}", "{}", "exp({})", "({})**3", "atan({})")
    claim = f"{rising.format(linear(a, b))} {'<' if strict else '<='} {rising.format(top - short)}"
    return Case(claim, not short and not (strict and closed), declare, assume)


def minima(dice):
    """The nearest allowed point to a centre is the minimum. The centre itself is not, if another range rules it out."""
    centre, edge = dice.randint(-2, 2), dice.randint(-2, 2)
    objective = dice.pick("({})**2", "Abs({})", "({})**4 + 1", "exp(({})**2)").format(f"x - {number(centre)}")
    declare, assume = dice.pick(
        ({"x": f"(-oo, {edge}]"}, ()),
        ({"x": "real"}, (f"x <= {edge}",)),
        ({"x": "real", "y": "[x, oo)"}, (f"y <= {edge}",)),
    )
    best = min(centre, edge)
    at = dice.pick(best, centre, edge, best - 1)
    if at == best and "y" in declare:
        raise Discard  # whether y is held fixed or follows x is open to doubt
    return Case(objective, at == best, declare, assume, "check_minimum", {"at": {"x": str(at)}})


def empty_ranges(dice):
    """A positive term over a range that may be empty."""
    gap, declare = dice.pick(
        (f"(a - {Fraction(dice.randint(1, 20), dice.pick(3, 7))})**2", {"a": "real"}),
        ("Abs(a - b)", {"a, b": "real"}),
        ("(a + b)/2 - sqrt(a*b)", {"a, b": "positive"}),
        (f"Max(a - {dice.randint(1, 50)}, 0)", {"a": "positive"}),
        (f"(n - {dice.randint(1, 40)})**2", {"n": "positive integer"}),
        ("n", {"n": "nonnegative integer"}),
    )
    widened, strict = dice.chance(0.3), dice.chance(0.75)
    gap += " + 1" * widened
    term = dice.pick("f(t)", "exp(-t**4)", "1/(1 + t**2)", "1 + Abs(t)")
    total = f"Sum({term}, (t, 1, {gap}))" if "n" in declare else f"Integral({term}, (t, 0, {gap}))"
    return Case(f"{total} {'>' if strict else '>='} 0", widened or not strict, declare | {"f": "positive function"})
