"""Random formulas that are defined everywhere, and small slips in them."""

import re

from .case import Discard, number

KINKS = [
    "Abs({a})",
    "Max({a}, {b})",
    "Min({a}, {b})",
    "sign({a})",
    "Indicator({c})",
    "Piecewise(({a}, {c}), ({b}, True))",
]
STEPS = ["floor({a}/{m})", "ceiling({a}/{m})", "Mod({a}, {m})", "Mod({k}*Mod({a}, {m}), {l})", "{m}*frac({a}/{m})"]
WHOLE = ["(-1)**{a}", "KroneckerDelta({a}, {b})", "binomial(Abs({a}), {m})"]
ARITHMETIC = ["({a} + {b})", "({a} - {b})", "({a}*{b})", "({k}*{a})", "({a}**2)"]
SLIPS = [
    (" <= ", " < "),
    (" < ", " <= "),
    (" >= ", " > "),
    (" > ", " >= "),
    (r" \+ ", " - "),
    (" - ", " + "),
    (" [+-] 1(?![0-9/])", ""),
    ("Max", "Min"),
    ("Min", "Max"),
    ("floor", "ceiling"),
    ("ceiling", "floor"),
    ("Abs", ""),
    ("Ne", "Eq"),
    ("&", "|"),
    (", 1, ", ", 2, "),
    (r"\b2\b", "3"),
    (r"\*\*2", ""),
    (r"\[i\]", "[1]"),
    (r"\[j\]", "[i]"),
]


def atom(dice, names):
    name = dice.choice(names)
    if dice.chance(0.6):
        return name
    return dice.pick(f"({name} + {dice.randint(1, 3)})", f"({name} - {dice.randint(1, 3)})", number(dice.small()))


def condition(dice, names):
    def simple():
        left = dice.choice(names)
        right = dice.choice([name for name in names if name != left] * 2 + [str(dice.randint(0, 3))])
        form = dice.pick("{} < {}", "{} <= {}", "{} > {}", "{} >= {}", "Ne({}, {})", "Ne({}, {})", "Eq({}, {})")
        return form.format(left, right)

    return simple() if dice.chance(0.8) else f"({simple()}) {dice.pick('&', '|')} ({simple()})"


def fill(dice, form, names, part):
    """Put `part()` for {a} and {b}, a condition for {c}, and small whole numbers for the other letters."""
    sizes = {"m": dice.randint(2, 4), "l": dice.randint(2, 6), "k": dice.randint(2, 3)}
    return form.format(a=part(), b=part(), c=condition(dice, names), **sizes)


def formula(dice, names, forms, depth):
    if depth == 0 or dice.chance(0.15):
        return atom(dice, names)
    return "(" + fill(dice, dice.choice(forms), names, lambda: formula(dice, names, forms, depth - 1)) + ")"


def slip(dice, text, slips=SLIPS):
    """The text with one small edit, which may or may not change its value."""
    places = [(found, new) for old, new in slips for found in re.finditer(old, text)]
    if not places:
        raise Discard
    found, new = dice.choice(places)
    return text[: found.start()] + new + text[found.end() :]
