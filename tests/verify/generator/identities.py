"""Known laws, filled with random parts and with each other. A slip in one is false if the oracle finds a witness."""

import functools
import re
from fractions import Fraction

from .case import Case, Discard
from .formulas import ARITHMETIC, KINKS, STEPS, atom, condition, fill, formula, slip
from .oracle import value

KINK_LAWS = [
    "Abs({a}) == Max({a}, -{a})",
    "Abs({a}) == {a}*sign({a})",
    "Max({a}, {b}) == ({a} + {b} + Abs({a} - {b}))/2",
    "Min({a}, {b}) == {a} + {b} - Max({a}, {b})",
    "Min({a}, {b}) == {a} - Max({a} - {b}, 0)",
    "Max({a}, {b}) == Piecewise(({a}, {a} > {b}), ({b}, True))",
    "sign({a}) == Indicator({a} > 0) - Indicator({a} < 0)",
    "sign({a})**2 == Indicator(Ne({a}, 0))",
    "Indicator({a} <= {b}) == 1 - Indicator({b} < {a})",
    "Abs({a}*{b}) == Abs({a})*Abs({b})",
    "Piecewise(({a}, {c}), ({b}, True)) == {b} + ({a} - {b})*Indicator({c})",
    "Indicator(({c}) & ({a} > 0)) == Indicator({c})*Indicator({a} > 0)",
    "Max({a}, 0)*Min({a}, 0) == 0",
    "Abs({a} + {b}) <= Abs({a}) + Abs({b})",
    "Abs(Abs({a}) - Abs({b})) <= Abs({a} - {b})",
    "Indicator({a} >= 1) <= Abs({a})",
    "Min({a}, {b}) <= ({a} + {b})/2",
]
STEP_LAWS = [
    "ceiling({a}/{m}) == -floor(-{a}/{m})",
    "Mod({a}, {m}) == {a} - {m}*floor({a}/{m})",
    "floor(floor({a}/{m})/{k}) == floor({a}/({m}*{k}))",
    "floor({a}) + floor({a} + 1/2) == floor(2*{a})",
    "Mod(Mod({a}, {m}*{k}), {m}) == Mod({a}, {m})",
    "Mod({k}*Mod({a}, {m}), {m}) == Mod({k}*{a}, {m})",
    "Mod(Mod({a}, {m}) + {b}, {m}) == Mod({a} + {b}, {m})",
    "{k}*Mod({a}, {m}) == Mod({k}*{a}, {k}*{m})",
    "ceiling({a}/{m}) - floor({a}/{m}) == Indicator(Mod({a}, {m}) > 0)",
    "floor({a}/{m}) + floor({b}/{m}) <= floor(({a} + {b})/{m})",
    "{a}/{m} < floor({a}/{m}) + 1",
]
INTEGER_LAWS = [
    "floor({a}/2) + ceiling({a}/2) == {a}",
    "ceiling({a}/{m}) == floor(({a} + {m} - 1)/{m})",
    "(-1)**{a} == 1 - 2*Mod({a}, 2)",
    "Mod({a}*Mod({b}, {m}*{k}), {m}) == Mod({a}*{b}, {m})",
    "Indicator({a} < {b}) == Indicator({a} + 1 <= {b})",
    "KroneckerDelta({a}, {b}) == Max(1 - Abs({a} - {b}), 0)",
    "Abs({a}) <= {a}**2",
]
# F and G are terms with one index, and H has two. The laws hold for n >= 1, and S(t, i) is the sum over 1..n.
SUM_LAWS = [
    "S(F<i>, i) == S(F<n + 1 - i>, i)",
    "S(F<i>, i) == Sum(F<j + 1>, (j, 0, n - 1))",
    "S(F<i>, i) == F<n> + Sum(F<i>, (i, 1, n - 1))",
    "S(F<i + 1> - F<i>, i) == F<n + 1> - F<1>",
    "S(F<i>, i) == S(Indicator(C)*F<i>, i) + S(Piecewise((0, C), (F<i>, True)), i)",
    "S(F<i>, i)*S(G<i>, i) == S(S(F<i>*G<j>, j), i)",
    "S(S(H<i; j>, j), i) == S(S(H<j; i>, j), i)",
    "S(Sum(H<i; j>, (j, 1, i)), i) == S(Sum(H<i; j>, (i, j, n)), j)",
    "S(S(Indicator(j <= i)*H<i; j>, j), i) == S(Sum(H<i; j>, (j, 1, i)), i)",
    "S(S(Indicator(Ne(i, j))*H<i; j>, j), i) == S(S(H<i; j>, j), i) - S(H<i; i>, i)",
    "S(S(Piecewise((F<j>, Ne(j, i)), (0, True)), j), i) == (n - 1)*S(F<i>, i)",
    "S(S(Piecewise((F<j>, Ne(j, i)), (0, True)), j)**2, i) == S((S(F<j>, j) - F<i>)**2, i)",
    "S(G<i>*S(Indicator(Ne(j, i))*F<j>, j), i) == S(F<i>, i)*S(G<i>, i) - S(F<i>*G<i>, i)",
    "S(S(KroneckerDelta(i, j)*H<i; j>, j), i) == S(H<i; i>, i)",
    "S(Sum(F<j>, (j, 1, i)), i) == S((n + 1 - i)*F<i>, i)",
    "S(F<i>, i)**2 == S(F<i>**2, i) + 2*S(Sum(F<i>*F<j>, (j, 1, i - 1)), i)",
    "S((F<i> - S(F<j>, j)/n)**2, i) == S(F<i>**2, i) - S(F<i>, i)**2/n",
    "Sum(F<i>, (i, 1, 2*n)) == S(F<2*i - 1> + F<2*i>, i)",
    "Product(F<i>*G<i>, (i, 1, n)) == Product(F<i>, (i, 1, n))*Product(G<n + 1 - i>, (i, 1, n))",
    "S(F<i>*G<i>, i)**2 <= S(F<i>**2, i)*S(G<i>**2, i)",
    "Abs(S(F<i>, i)) <= S(Abs(F<i>), i)",
    "S(Indicator(C)*F<i>**2, i) <= S(F<i>**2, i)",
]
TERMS = ["x[@]", "x[@]", "w[@]", "x[@]**2", "x[@]*w[@]", "(x[@] - a)", "@", "@**2", "(-1)**@", "@*x[@]", "Abs(x[@])"]
TERMS += ["Max(x[@], a)", "Indicator(x[@] > a)", "Mod(@, 2)", "2**@"]
PAIRS = ["F<$1>*G<$2>", "(F<$1> - G<$2>)**2", "Min(F<$1>, G<$2>)", "F<$1>*Indicator(G<$2> < F<$1>)"]
NUMBERS = [Fraction(k, 2) for k in range(-6, 7)] + [Fraction(1, 3), Fraction(-7, 5), Fraction(29, 4)]
ALLOWED = {
    "real": NUMBERS,
    "positive": [x for x in NUMBERS if x > 0],
    "nonnegative": [x for x in NUMBERS if x >= 0],
    "[-1, 1]": [x for x in NUMBERS if abs(x) <= 1],
    "integer": range(-7, 8),
    "nonnegative integer": range(8),
    "positive integer": range(1, 5),
    "integer >= 2": range(2, 5),
}


def point(dice, declare):
    def draw(kind):
        if kind.endswith("sequence"):
            return functools.cache(lambda _: draw(kind.split()[0]))
        return dice.choice(ALLOWED[kind])

    return {name: draw(kind) for name, kind in declare.items()}


def law_or_slip(dice, law, declare, points=12):
    declare = {name: kind for name, kind in declare.items() if re.search(rf"\b{name}\b", law)}
    if dice.chance(0.42):
        assert all(value(law, point(dice, declare)) for _ in range(2)), f"the generator's law is false: {law}"
        return Case(law, True, declare)
    wrong = slip(dice, law)
    try:
        if all(value(wrong, point(dice, declare)) for _ in range(points)):
            raise Discard
    except (KeyError, TypeError):  # the slip freed an index, or spoiled a condition
        raise Discard from None
    return Case(wrong, False, declare)


def filled(dice, laws, names, forms):
    """A law about random parts. An equation may go on to stand inside a formula."""
    law = fill(dice, dice.choice(laws), names, lambda: formula(dice, names, forms, dice.pick(0, 0, 1)))
    if " == " in law and dice.chance(0.4):
        around = fill(dice, dice.choice(forms).replace("{a}", "(@)"), names, lambda: atom(dice, names))
        law = " == ".join(around.replace("@", side) for side in law.split(" == "))
    return law


def kinks(dice):
    declare = {name: dice.pick("real", "real", "nonnegative", "[-1, 1]", "integer") for name in "xy"}
    return law_or_slip(dice, filled(dice, KINK_LAWS, ["x", "y"], KINKS + ARITHMETIC), declare, 30)


def integer_functions(dice):
    whole = dice.chance(0.7)
    declare = {name: dice.pick("integer", "nonnegative integer") if whole else "real" for name in "np"}
    laws = STEP_LAWS + INTEGER_LAWS * whole
    return law_or_slip(dice, filled(dice, laws, ["n", "n", "p"], STEPS[:3] + ARITHMETIC), declare, 30)


def with_full_sums(text):
    """Write out S(term, i), the sum over i from 1 to n."""
    while (start := text.rfind("S(")) >= 0:
        depth, end = 1, start + 2
        while depth:
            depth, end = depth + {"(": 1, ")": -1}.get(text[end], 0), end + 1
        body, index = text[start + 2 : end - 1].rsplit(", ", 1)
        text = f"{text[:start]}Sum({body}, ({index}, 1, n)){text[end:]}"
    return text


def with_terms(dice, law, terms):
    chosen, pair = {letter: dice.choice(terms) for letter in "FG"}, dice.choice(PAIRS)
    law = re.sub(r"H<(.*?); (.*?)>", lambda found: f"({pair.replace('$1', found[1]).replace('$2', found[2])})", law)

    def term(found):
        text = chosen[found[1]].replace("[@]", f"[{found[2]}]")
        return "(" + text.replace("@", found[2] if len(found[2]) == 1 else f"({found[2]})") + ")"

    return with_full_sums(re.sub(r"([FG])<(.*?)>", term, law))


def general_sums(dice):
    law = re.sub(r"\bC\b", condition(dice, ["i", "i", "x[i]"]), with_terms(dice, dice.choice(SUM_LAWS), TERMS))
    declare = {"n": dice.pick("positive integer", "integer >= 2"), "a": "real"}
    return law_or_slip(dice, law, declare | {"x": "real sequence", "w": "positive sequence"})


def latex_sums(dice):
    """Sums with a condition under the sign, at a fixed size. The oracle reads the same sum as text."""
    size, power = dice.randint(2, 4), dice.pick(1, 2, 2, 3)
    term, text = dice.pick(("j", "j"), ("i j", "i*j"), ("(-1)^j", "(-1)**j"), ("(i - j)", "(i - j)"), ("j^2", "j**2"))
    under, test = dice.pick(
        (r"_{j \neq i}", "Ne(i, j)"), (rf"_{{j=1, j \ne i}}^{size}", "Ne(i, j)"), (r"_{j=1}^{i}", "j <= i")
    )
    inner = f"Sum(Indicator({test})*{text}, (j, 1, {size}))"
    right, careless = (
        value(f"Sum({body}**{power}, (i, 1, {size}))", {}) for body in (inner, inner.replace(test, "True"))
    )
    claimed = dice.pick(right, right, careless, 0)
    latex = rf"\sum_{{i=1}}^{size} \left(\sum{under} {term}\right)^{power} = {claimed}"
    return Case(latex, claimed == right, latex=True)


def nowhere_defined(dice):
    """A denominator that is zero in disguise makes a claim false. The same claim with 1 added to it is true."""
    declare = {"x": "real", "y": "real", "n": "positive integer"}
    left, right = fill(
        dice, dice.choice(KINK_LAWS[:13] + STEP_LAWS[:9]), ["x", "y"], lambda: atom(dice, ["x", "y"])
    ).split(" == ")
    zero, assume = dice.pick(
        (f"{left} - ({right})", ()),
        (f"{left} - ({right})", ()),
        (f"sin({left})**2 + cos({right})**2 - 1", ()),
        (f"Integral(t**{dice.pick(1, 3)}*{dice.pick('cos(t)', 'Abs(t)', 'exp(-t**2)')}, (t, -x, x))", ()),
        (f"Sum(2*i - n - 1, (i, 1, n))*{atom(dice, ['x'])}", ()),
        (f"x - {dice.randint(2, 4)}*y", None),
        ("log(exp(x)*exp(y)) - x - y", ()),
    )
    assume = (f"{zero} == 0",) if assume is None else assume
    defined = dice.chance(0.4)
    form = dice.pick("@/@ == 1", "@**(-2) > 0", "0/@ == 0", "x + 1/@ - 1/@ == x", "Abs(1/@) >= 0", "exp(log(@)) == @")
    return Case(form.replace("@", f"({zero}{' + 1' * defined})"), defined, declare, assume)


def definitions(dice):
    """A definition's free names mean what they mean outside, whatever its callers name their parameters."""
    inner = formula(dice, ["t", "a"], ARITHMETIC + KINKS[:3], 1) + dice.pick(" + a*t", " - a", "*(a + t)")
    parameter, at = dice.pick("a", "a", "t", "s"), dice.randint(2, 4)
    passed = dice.pick(parameter, f"{parameter} + 1", f"2*{parameter}")
    argument = f"({passed.replace(parameter, str(at))})"
    lexical = re.sub(r"\bt\b", argument, inner)
    claimed = dice.pick(lexical, re.sub(r"\ba\b", str(at), lexical))
    if claimed != lexical and all(value(f"{claimed} == {lexical}", {"a": a}) for a in NUMBERS):
        raise Discard
    define = {"g(t)": inner, f"m({parameter})": f"g({passed})"}
    return Case(f"m({at}) == {claimed}", claimed == lexical, {"a": "real"}, options={"define": define})
