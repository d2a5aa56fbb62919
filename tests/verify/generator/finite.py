"""Claims whose truth is found by visiting every allowed value, or by exact integration."""

import math
from fractions import Fraction

from .case import Case, Discard, number
from .formulas import ARITHMETIC, KINKS, STEPS, WHOLE, condition, formula
from .oracle import value


def small_domain(dice):
    """Integer variables whose ranges depend on each other, with every point that they allow."""
    low = dice.randint(0, 2)
    high = low + dice.randint(1, 3)
    declare, points, assume = {"n": f"integer in [{low}, {high}]"}, [{"n": n} for n in range(low, high + 1)], ()
    if dice.chance():
        ends = dice.pick(("0", "n"), ("1", "n"), ("n", "4"), ("-n", "n"), ("n + 1", "2*n"), ("-2", "1"))
        declare["p"] = "integer in [{}, {}]".format(*ends)
        points = [at | {"p": p} for at in points for p in range(value(ends[0], at), value(ends[1], at) + 1)]
        if dice.chance():
            assume = (f"{dice.pick('p', 'p', 'n + p', 'n*p', 'n - p')} {dice.pick('<', '>=')} {dice.randint(1, 3)}",)
            points = [at for at in points if value(assume[0], at)]
    if not points:
        raise Discard
    return declare, assume, points


def nested_sum(dice, names, depth):
    index = next(letter for letter in "ijk" if letter not in names)
    inside = [*names, index, index]
    body = formula(dice, inside, ARITHMETIC * 2 + KINKS + STEPS[:3] + WHOLE[:1], 1)
    if depth > 1:
        inner = nested_sum(dice, [*names, index], depth - 1)
        body = dice.pick(inner, f"{inner}**2", f"Abs({inner})", f"{body}*{inner}", f"Max({body}, {inner})")
    kind = "Product" if dice.chance(0.12) else "Sum"
    if dice.chance(0.6 if depth == 1 else 0.2):
        test = condition(dice, inside)
        body = dice.pick(f"Indicator({test})*{body}", f"Piecewise(({body}, {test}), ({int(kind != 'Sum')}, True))")
    outer = [name for name in names if name != "p"]
    high = dice.choice([*outer, "3"])
    return f"{kind}({body}, ({index}, {dice.pick('0', '1', '1', dice.choice(outer or ['2']))}, {high}))"


def claim_about(dice, text, declare, assume, points):
    """A sharp bound or a table of values, or one that is wrong at the fewest points."""
    values = [value(text, at) for at in points]
    if max(map(abs, values)) > 10**9:
        raise Discard
    bounds = [
        f"{text} {dice.pick('<=', '<')} {number(max(values))}",
        f"{text} {dice.pick('>=', '>')} {number(min(values))}",
    ]
    usual = max(values, key=values.count)
    rows = [(at, found) for at, found in zip(points, values, strict=True) if found != usual]
    claim = dice.choice(bounds)
    if len(rows) <= 3 and dice.chance(0.7):
        if dice.chance():
            rows, usual = (rows[1:], usual) if rows else (rows, dice.pick(0, usual + 1, -usual))
        cases = [f"({found}, {' & '.join(f'Eq({name}, {at[name]})' for name in at)})" for at, found in rows]
        claim = f"{text} == " + (f"Piecewise({', '.join(cases)}, ({usual}, True))" if cases else number(usual))
    return Case(claim, all(value(claim, at) for at in points), declare, assume)


def finite_sums(dice):
    declare, assume, points = small_domain(dice) if dice.chance() else ({}, (), [{}])
    return claim_about(dice, nested_sum(dice, list(declare), dice.pick(1, 2, 2)), declare, assume, points)


def finite_integers(dice):
    declare, assume, points = small_domain(dice)
    text = formula(dice, list(declare), STEPS * 2 + WHOLE + KINKS + ARITHMETIC, 2)
    return claim_about(dice, text, declare, assume, points)


def periodic(dice):
    """A function of residues repeats, so one period decides a claim about all integers."""

    def residue():
        inner = f"Mod({dice.pick('n', 'n**2', '2*n + 1', '-n', 'n*(n + 1)')}, {dice.pick(2, 3, 4, 6)})"
        outer = f"Mod({dice.randint(2, 4)}*{inner}{dice.pick('', '', '**2', ' + 1')}, {dice.randint(2, 6)})"
        return dice.pick(inner, outer, outer, f"(-1)**{inner}", "(-1)**n", f"floor({inner}/2)", "2*frac(n/2)")

    left = dice.pick(residue(), f"{residue()} {dice.pick('+', '-', '*')} {residue()}")
    points, declare = [{"n": n} for n in range(12)], {"n": dice.pick("integer", "positive integer", "negative integer")}
    values = [value(left, at) for at in points]
    claim = dice.pick(
        f"{left} {dice.pick('==', '<=')} {residue()}",
        f"{left} <= {number(max(values))}",
        f"{left} {dice.pick('>=', '>=', '>')} {number(min(values))}",
    )
    return Case(claim, all(value(claim, at) for at in points), declare)


def piece(dice, name, other=None):
    """Of degree at most 1 between breaks, which lie at halves or at plus or minus the other variable."""
    place = dice.pick(other, other, f"(-{other})") if other else number(Fraction(dice.randint(-2, 2), 2))
    forms = ["Abs({0} - {1})", "Max({0}, {1})", "Min({0}, {1})", "sign({0} - {1})", "Indicator({0} < {1})"]
    forms += ["Piecewise(({0}, {0} > {1}), (-1, True))", "{0}*Indicator({0} >= {1})"]
    return dice.choice(forms if other else [*forms, "floor(2*{0})", "frac({0})", "{0}"]).format(name, place)


def kinked_integrals(dice):
    body = f"{piece(dice, 'x')}{dice.pick('*', ' + ', ' - ')}{piece(dice, 'x')}"
    low, high = dice.pick((-1, 1), (0, 2), ("-1/2", "3/2"), (1, -1), (-2, "1/2"))
    if dice.chance(0.2):
        inner = f"Integral({piece(dice, 'y', 'x')}, (y, {dice.pick('-1, 1', '0, 1', '0, x', 'x, 1')}))"
        body, low, high = dice.pick(inner, f"{inner}**2", f"x*{inner}"), dice.pick(-1, 0), 1
    elif dice.chance(0.2):
        inner = f"Sum({piece(dice, 'x', 'i')}, (i, 0, 2))"
        body = dice.pick(inner, f"{inner}**2", f"x*{inner}")
    return claim_about(dice, f"Integral({body}, (x, {low}, {high}))", {}, (), [{}])


def printed_digits(dice):
    """A rational next to a tie between two roundings, reached through a sum."""
    digits, terms = dice.randint(1, 4), dice.randint(2, 9)
    tie = Fraction(10 * dice.randint(10**digits, 9 * 10**digits) + 5, 10 ** (digits + 1))
    text = f"{tie}*Sum(2*i, (i, 1, {terms}))/{terms * (terms + 1)} {dice.pick('+', '-')} 10**(-{dice.pick(6, 17, 40)})"
    rounding, shown = dice.pick("rounded", "truncated"), math.floor(tie * 10**digits) + dice.randint(0, 1)
    right = math.floor(value(text, {}) * 10**digits + Fraction(rounding == "rounded", 2))
    options = {"printed": f"{shown // 10**digits}.{shown % 10**digits:0{digits}}", "rounding": rounding}
    return Case(text, shown == right, function="check_printed", options=options)
