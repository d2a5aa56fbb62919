"""Integrals, series and limits to infinity, whose convergence and values are known from how they are built."""

from fractions import Fraction

from .case import Case, number

HALF = Fraction(1, 2)
# What may be said of a quantity @ exactly if it exists. The second list needs it to be positive, too.
IF_IT_EXISTS = ["@**2 >= 0", "@ < @ + 1", "@ - @ == 0", "0*@ == 0", "exp(-@) > 0", "Abs(@) < oo", "@ + @ == 2*@"]
IF_POSITIVE = ["@ < oo", "@ < oo", "@ > 0", "@ < 2*@", "@/@ == 1"]
# A rising function G on [1, oo): its derivative, its value at 1, and its limit, which is None if infinite.
RISING = [
    ("-1/@", "1/@**2", "-1", "0"),
    ("-exp(-@)", "exp(-@)", "-exp(-1)", "0"),
    ("atan(@)", "1/(1 + @**2)", "pi/4", "pi/2"),
    ("@/(1 + @)", "1/(1 + @)**2", "1/2", "1"),
    ("-1/sqrt(@)", "@**(-3/2)/2", "-1", "0"),
    ("log(@)", "1/@", "0", None),
    ("sqrt(@)", "1/(2*sqrt(@))", "1", None),
]
# Maps of a range onto [1, oo), with the size of their derivatives.
ONTO = [
    ("x", "1", "1, oo"),
    ("(x + 1)", "1", "0, oo"),
    ("(x**2)", "2*x", "1, oo"),
    ("(1/x)", "x**(-2)", "0, 1"),
    ("(1 + log(x))", "(1/x)", "1, oo"),
    ("(1 - x)", "1", "-oo, 0"),
    ("exp(x)", "exp(x)", "0, oo"),
    ("(1/(1 - x))", "(1 - x)**(-2)", "0, 1"),
]


def existence(dice, quantity, exists, positive=True, declare=None):
    return Case(dice.choice(IF_IT_EXISTS + IF_POSITIVE * positive).replace("@", quantity), exists, declare or {})


def convergence(dice):
    """Bertrand's scale: 1/(x**a log(x)**b) has a finite tail if a > 1, or if a = 1 and b > 1."""
    a, b = dice.pick(HALF, 1, 1, 1, Fraction(101, 100), 3 * HALF, 2, 2), dice.pick(0, 0, 1, 2, -1)
    term = f"1/x**{number(a)}" + (f"/log(x)**{number(b)}" if b else "")
    bounded = dice.pick("", "", "", "*x/(x + 1)", "*(2 + sin(x))", "*atan(x)", "*Min(x, 5)")
    quantity = dice.pick(
        f"Integral({term}{bounded}, (x, {dice.randint(2, 4)}, oo))",
        f"Sum({term}{bounded}, (x, {dice.randint(2, 4)}, oo))".replace("x", "k"),
        f"Integral(x**{number(a - 2)}/(-log(x))**{number(b)}, (x, 0, 1/2))",
        f"Product(1 + {term}, (x, 2, oo))".replace("x", "k"),
    )
    return existence(dice, quantity, (a, b) > (1, 1))


def poles(dice):
    """A power of the distance to a point, which may lie inside the range, at its end or outside it."""
    place, power = dice.pick(0, HALF, 1, Fraction(7, 5), 3, -1), dice.pick(HALF, Fraction(1, 3), 1, 2, 3)
    distance = dice.pick("x - {}", "x - {}", "sin((x - {})/2)", "exp(x) - exp({})").format(number(place))
    signed = power >= 1 and dice.chance()
    integral = f"Integral(1/{'' if signed else 'Abs'}({distance})**{number(power)}, (x, 0, 2))"
    return existence(dice, integral, power < 1 or not 0 <= place <= 2, positive=not signed)


def parameter_ranges(dice):
    """A quantity that exists for s > edge, claimed for a range of s that may reach past the edge."""
    quantity, edge = dice.pick(
        ("Sum(1/k**s, (k, 1, oo))", 1),
        ("Integral(x**(-s), (x, 1, oo))", 1),
        ("Integral(x**(s - 1), (x, 0, 1))", 0),
        ("Integral(x**s*exp(-x), (x, 0, oo))", -1),
        ("Sum(exp(-s*k), (k, 0, oo))", 0),
        ("Integral(1/(1 + x**2)**s, (x, -oo, oo))", HALF),
    )
    low, opening = edge + dice.pick(0, 0, HALF, -Fraction(1, 100)), dice.pick("(", "(", "[")
    exists = low > edge or (low == edge and opening == "(")
    return existence(dice, quantity, exists, declare={"s": f"{opening}{low}, {dice.pick('oo', 4)})"})


def waves(dice):
    """A wave times x**(-a) converges for a > 0, and absolutely only for a > 1."""
    a, absolute = dice.pick(0, HALF, 1, 2, -1), dice.chance(0.3)
    wave, form = dice.pick(
        (dice.pick("sin(x)", "cos(2*x)"), "Integral({}/x**{}, (x, 1, oo))"),
        (dice.pick("(-1)**k", "cos(pi*k)", "sin(k)"), "Sum({}/k**{}, (k, 1, oo))"),
    )
    return existence(
        dice, form.format(f"Abs({wave})" if absolute else wave, number(a)), a > absolute, positive=absolute
    )


def improper_values(dice):
    """The integral of a derivative, or a telescoping series. If it diverges, the value at the finite end is claimed."""
    function, slope, start, end = dice.choice(RISING)
    if dice.chance(0.7):
        inner, stretch, ends = dice.choice(ONTO)
        quantity = f"Integral({stretch}*({slope.replace('@', inner)}), (x, {ends}))"
    else:
        later, earlier = dice.pick(("(k + 1)", "k"), ("((k + 1)**2)", "(k**2)"), ("(2**k)", "(2**(k - 1))"))
        quantity = f"Sum({function.replace('@', later)} - ({function.replace('@', earlier)}), (k, 1, oo))"
    error = dice.pick("", "", "", "", " + 1/2", " - 10**(-12)")
    return Case(f"{quantity} == {end or 0} - ({start}){error}", end is not None and not error)


def limits(dice):
    """Sums and products of sequences with known limits, some of which settle only very late."""
    far = dice.pick(5, 100, 10**4)
    known = [
        ("(1 + 2/n)**n/exp(2)", 1),
        (f"({far}*n + 1)/(n + {far})", far),
        ("(sqrt(n**2 + n) - n)", HALF),
        ("n*sin(2/n)", 2),
        ("n*log(1 + 3/n)", 3),
        ("floor(n/3)/n", Fraction(1, 3)),
        (f"log(n)**{dice.randint(1, 9)}/n**(1/{far})", 0),
        (f"Indicator(log(n) > {far})", 1),
        (f"Indicator(log(log(n)) < {far})", 0),
        (f"tanh(log(n) - {far})", 1),
        (f"Min(log(n)/{far}, 2)", 2),
        (f"n*(1 - n**(-{far - 1}/{far}))**n", 0),
        (f"Sum(Indicator(k/n <= 1/{far}), (k, 1, n))/n", Fraction(1, far)),
        ("Sum(k**2, (k, 1, n))/n**3", Fraction(1, 3)),
    ]
    (first, a), (second, b) = dice.sample(known, 2)
    declare = {"n": "positive integer"}
    if dice.chance(0.2):
        endless = dice.pick("(-1)**n", "sin(log(n))", "log(log(n))", "Mod(n, 3)", "cos(log(log(n)))", "sqrt(n)")
        return existence(dice, f"Limit({first} + {endless}, n, oo)", False, False, declare)
    text, right = dice.pick((first, a), (f"{first} + {second}", a + b), (f"({first})*({second})", a * b))
    claimed = dice.pick(right, right, right, 0, right + 1, -right)
    return Case(f"Limit({text}, n, oo) == {claimed}", claimed == right, declare)
