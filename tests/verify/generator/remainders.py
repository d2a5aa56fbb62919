"""Remainders and chains of them, from power series that are multiplied and composed in exact arithmetic."""

import math
from fractions import Fraction

from .case import Case, Discard, number

TERMS = 8
# Functions that vanish at 0, each with its k-th Taylor coefficient for k >= 1.
SERIES = {
    "(exp({}) - 1)": lambda k: Fraction(1, math.factorial(k)),
    "sin({})": lambda k: Fraction(k % 2 * (-1) ** (k // 2), math.factorial(k)),
    "(cos({}) - 1)": lambda k: Fraction((1 - k % 2) * (-1) ** (k // 2), math.factorial(k)),
    "log(1 + {})": lambda k: Fraction((-1) ** (k + 1), k),
    "atan({})": lambda k: Fraction(k % 2 * (-1) ** (k // 2), k),
    "(1/(1 - {}) - 1)": lambda k: Fraction(1),
    "(sqrt(1 + {}) - 1)": lambda k: math.prod((Fraction(1, 2) - j) / (j + 1) for j in range(k)),
}


def times(a, b):
    return [sum(a[j] * b[k - j] for j in range(k + 1)) for k in range(TERMS)]


def expansion(dice, small, depth):
    """A function that vanishes with `small` and is real for small <= 1/20, with its Taylor coefficients."""
    if depth == 0:
        scale = dice.pick(1, 1, 1, 2, -1)
        return (small if scale == 1 else f"({scale}*{small})"), [0, scale] + [0] * (TERMS - 2)
    text, inner = expansion(dice, small, depth - 1)
    if depth > 1 and dice.chance(0.6):
        other, second = expansion(dice, small, 1)
        difference = [a - b for a, b in zip(inner, second, strict=True)]
        return dice.pick((f"({text}*{other})", times(inner, second)), (f"({text} - {other})", difference))
    form, coefficient = dice.choice(list(SERIES.items()))
    total, power = [0] * TERMS, inner
    for k in range(1, TERMS):
        total, power = [a + coefficient(k) * b for a, b in zip(total, power, strict=True)], times(power, inner)
    return form.format(text), total


def setting(dice):
    small, declare = dice.pick(("h", {"h": "(0, 1/20)"}), ("h", {"h": "(0, 1/20)"}), ("(1/n)", {"n": "integer >= 20"}))
    return small, declare, *expansion(dice, small, dice.pick(1, 1, 2))


def polynomial(series, small, degree):
    return " + ".join(f"{number(c)}*{small}**{k}" for k, c in enumerate(series[: degree + 1]) if c) or "0"


def cut(dice, series, small, degree, order):
    """The series to a degree with a remainder of an order, and whether that is right."""
    little = dice.chance(0.3)
    return f"{polynomial(series, small, degree)} + {'o' if little else 'O'}({small}**{order})", not any(
        series[degree + 1 : order + little]
    )


def remainders(dice):
    small, declare, text, series = setting(dice)
    degree = dice.randint(0, 3)
    right, truth = cut(dice, series, small, degree, degree + dice.pick(1, 1, 2, 3))
    return Case(f"{text} == {right}", truth, declare)


def remainder_chains(dice):
    """A chain may coarsen a remainder. It is false if its two ends differ by more than the last one allows."""
    small, declare, text, series = setting(dice)
    degree = dice.randint(1, 3)
    first = f"{text} == {polynomial(series, small, degree)} + O({small}**{degree + 1})"
    if dice.chance():
        lower = dice.randint(0, degree)
        remainder = dice.pick(f"O({small}**{lower + 1})", f"o({small}**{lower})" if lower else f"O({small})")
        return Case(f"{first} == {polynomial(series, small, lower)} + {remainder}", True, declare, (), "check_steps")
    last, holds = dice.pick(
        cut(dice, series, small, degree, degree + 2),
        (polynomial(series, small, degree), not any(series[degree + 1 :])),
        (f"{polynomial(series, small, degree)} + 7*{small}**{degree + 1}", series[degree + 1] == 7),
    )
    if holds:
        raise Discard
    return Case(f"{first} == {last}", False, declare, (), "check_steps")


def tied_remainders(dice):
    """With h tied to n, each monomial is a power of n, and the greatest power decides."""
    rate = dice.pick(Fraction(1, 5), Fraction(1, 3), Fraction(1, 2), Fraction(1, 9))
    monomials = {"h**2": -2 * rate, "h**4": -4 * rate, "1/(n*h)": rate - 1, "1/n": -1, "h/n": -1 - rate}
    monomials |= {"1/sqrt(n*h)": (rate - 1) / 2, "1/(n*h**3)": 3 * rate - 1}
    terms = dice.sample(list(monomials), dice.pick(1, 2))
    power, little = max(monomials[term] for term in terms), dice.chance(0.3)
    order = dice.pick(power, power, power + Fraction(1, 10), power - Fraction(1, 10), -1)
    if order >= 0:
        raise Discard
    claim = f"{' + '.join(terms)} == {'o' if little else 'O'}(n**({order}))"
    declare = {"n": "positive integer", "h": "positive"}
    return Case(claim, power < order if little else power <= order, declare, (f"h == n**(-{rate})",))
