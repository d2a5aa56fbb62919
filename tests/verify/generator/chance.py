"""Claims about random variables. A slip is false if a small distribution that meets the assumptions shows it."""

import ast
import itertools
import math
import re
from fractions import Fraction

from .case import Case, Discard, number
from .formulas import SLIPS, slip
from .identities import with_terms
from .oracle import evaluate, value

# U, V and W are any random quantities; F, G and H are functions of X, of Y and of Z.
FREE_LAWS = [
    "Var(U + V) == Var(U) + Var(V) + 2*Cov(U, V)",
    "Var(a*U - V) == a**2*Var(U) - 2*a*Cov(U, V) + Var(V)",
    "Cov(U + a, V - W) == Cov(V, U) - Cov(U, W)",
    "Cov(U, V) == E(U*V) - E(U)*E(V)",
    "E((U - a)**2) == Var(U) + (E(U) - a)**2",
    "E(E(U, given=X)*F) == E(U*F)",
    "E(F*U + V, given=X) == F*E(U, given=X) + E(V, given=X)",
    "E(E(U, given=(X, Z)), given=Z) == E(U, given=Z)",
    "E(E(U, given=X)*V) == E(U*E(V, given=X))",
    "Var(U) == E(Var(U, given=Z)) + Var(E(U, given=Z))",
    "Var(F*U + F, given=X) == F**2*Var(U, given=X)",
    "Cov(U - E(U, given=X), F) == 0",
    "P((U > a) or (V > 0)) == P(U > a) + P(V > 0) - P((U > a) & (V > 0))",
    "P(U <= V) + P(V < U) == 1",
    "E(U, given=V > a)*P(V > a) == E(U*Indicator(V > a))",
    "Cov(U, V)**2 <= Var(U)*Var(V)",
    "E(U)**2 <= E(U**2)",
    "Abs(E(U)) <= E(Abs(U))",
    "Var(E(U, given=X)) <= Var(U)",
    "P(Abs(U) >= t) <= E(U**2)/t**2",
    "P(Abs(U - E(U)) >= t) <= Var(U)/t**2",
    "Max(E(U), E(V)) <= E(Max(U, V))",
    "P(U + V > 2*a) <= P(U > a) + P(V > a)",
]
INDEPENDENT_LAWS = [
    "E(F*G) == E(F)*E(G)",
    "E(F*G*H) == E(F)*E(G)*E(H)",
    "Var(F - G) == Var(F) + Var(G)",
    "Var(F*G) == E(F**2)*E(G**2) - E(F)**2*E(G)**2",
    "Cov(F + H, G + H) == Var(H)",
    "E(F*G, given=X) == F*E(G)",
    "Var(F + G, given=(Y, Z)) == Var(F)",
    "E(F*G, given=Z) == E(F)*E(G)",
    "P((F > a) & (G <= 0)) == P(F > a)*P(G <= 0)",
    "P(Max(F, G) <= a) == P(F <= a)*P(G <= a)",
    "E(F, given=G > a) == E(F)",
]
# As in the laws of sums, but now F and G are functions of a row, and H of two rows.
SAMPLE_LAWS = [
    "Var(S(F<i>, i)/n) == Var(F<1>)/n",
    "Cov(S(F<i>, i), S(G<j>, j)) == n*Cov(F<1>, G<1>)",
    "E(S(F<i>, i)*S(G<i>, i)) == n*E(F<1>*G<1>) + n*(n - 1)*E(F<1>)*E(G<2>)",
    "Cov(F<2>, S(G<i>, i)) == Cov(F<1>, G<1>)",
    "Var(S(i*F<i>, i)) == n*(n + 1)*(2*n + 1)*Var(F<1>)/6",
    "E(S(S(H<i; j>, j), i)) == n*E(H<1; 1>) + n*(n - 1)*E(H<1; 2>)",
    "E(S(S(Indicator(Ne(i, j))*H<i; j>, j), i)) == n*(n - 1)*E(H<2; 1>)",
    "E(S(Sum(H<i; j>, (j, 1, i - 1)), i)) == n*(n - 1)*E(H<1; 2>)/2",
    "E(S((F<i> - S(F<j>, j)/n)*G<i>, i)) == (n - 1)*Cov(F<1>, G<1>)",
    "Var(S(F<i + 1> - F<i>, i)) == 2*Var(F<1>)",
    "E(S(X[i]*F<i>, i), given=X) == S(X[i]*E(F<i>, given=X[i]), i)",
    "Var(S(F<i>, i), given=X) == S(Var(F<i>, given=X[i]), i)",
    "E(Product(F<i>, (i, 1, n))) == E(F<1>)**n",
    "E(F<1>*G<2>, given=X[1]) == E(F<1>, given=X[1])*E(G<1>)",
]
ROW_TERMS = ["X[@]", "Y[@]", "X[@]*Y[@]", "Y[@]**2", "(Y[@] - a*X[@])", "Abs(X[@])", "Indicator(Y[@] > a)"]
FUNCTIONS = ["@", "@", "@**2", "(@ + a)", "(2*@ - 1)", "Abs(@)", "Max(@, 0)", "Indicator(@ > a)"]
CHANCE_SLIPS = [(r"\bVar\(", "E("), (r"\bX\b", "Y"), (r"\bZ\b", "X"), (r"\[2\]", "[1]"), (", given=[XYZ](?=[)])", "")]
# How the assumptions split the names into groups, each of which gets a coin of its own.
DEPENDENCE = [
    ((), ["XYZ"]),
    (("independent(X, Z)",), ["XY", "Z"]),
    (("independent((X, Y), Z)",), ["XY", "Z"]),
    (("independent(X, Y)",), None),
    (("independent(X, Y)", "independent(Y, Z)"), ["XZ", "Y"]),
]
MUTUAL = [("independent(X, Y, Z)",), ("independent(X, Y)", "independent((X, Y), Z)")]


class World:
    """E, Var, Cov and P for the oracle, over outcomes that are each a probability and a value for every name."""

    def __init__(self, outcomes, indices=()):
        self.outcomes, self.indices, self.known = outcomes, indices, {}

    def holds(self, text, numbers):
        forms = dict.fromkeys(("E", "Var", "Cov", "P"), self.moment)
        return all(value(text, numbers | forms | names) for _, names in self.outcomes)

    def level(self, node, point):
        found = [evaluate(part, point) for part in (node.elts if isinstance(node, ast.Tuple) else [node])]
        return tuple(tuple(map(each, self.indices)) if callable(each) else each for each in found)

    def moment(self, node, point):
        given = node.keywords[0].value if node.keywords else ast.Tuple([])
        level = (True,) if isinstance(given, ast.Compare) else self.level(given, point)
        key = (node, level, *(point.get(index) for index in "ij"))
        if key not in self.known:
            places = [(chance, point | names) for chance, names in self.outcomes]
            seen = [
                (p, [evaluate(part, at) for part in node.args]) for p, at in places if self.level(given, at) == level
            ]
            total = sum(chance for chance, _ in seen)
            if not total:
                raise Discard
            first, last, product = (sum(p * of(x) for p, x in seen) / total for of in PARTS)
            self.known[key] = first if node.func.id in ("E", "P") else product - first * last
        return self.known[key]


PARTS = (lambda x: x[0], lambda x: x[-1], lambda x: x[0] * x[-1])


def coin(dice, names):
    faces = dice.pick([1, 1], [1, 2], [1, 9], [1, 1, 2] if names[1:] else [3, 1])
    return [(Fraction(face, sum(faces)), {name: dice.randint(-2, 3) for name in names}) for face in faces]


def thrown_together(coins):
    throws = itertools.product(*coins)
    return [
        (math.prod(p for p, _ in throw), {k: v for _, names in throw for k, v in names.items()}) for throw in throws
    ]


def variables_world(dice, groups):
    outcomes = thrown_together([coin(dice, group) for group in groups or ["X", "Y"]])
    if groups is None:  # Z depends on both
        outcomes = [(chance, names | {"Z": dice.randint(-2, 2)}) for chance, names in outcomes]
    return World(outcomes)


def sample_world(dice, size):
    row, indices = coin(dice, "XY")[:2], range(1, size + 2)
    outcomes, total = [], sum(chance for chance, _ in row)
    for rows in itertools.product(row, repeat=len(indices)):
        columns = {name: {i: names[name] for i, (_, names) in zip(indices, rows, strict=True)} for name in "XY"}
        outcomes.append((math.prod(p / total for p, _ in rows), {name: columns[name].__getitem__ for name in "XY"}))
    return World(outcomes, indices)


def true_or_refuted(dice, law, declare, assume, world, is_law=True):
    """The law itself, or else a slip in it that fails in one of the worlds. `world` also gives the numbers."""
    if is_law and dice.chance(0.45):
        made, numbers = world()
        assert made.holds(law, numbers), f"the generator's law is false: {law}"
        return Case(law, True, declare, assume)
    wrong = slip(dice, law, SLIPS + CHANCE_SLIPS * 2) if is_law else law
    try:
        if all(made.holds(wrong, numbers) for made, numbers in (world() for _ in range(6))):
            raise Discard
    except (KeyError, TypeError):  # the slip freed an index, or spoiled a condition
        raise Discard from None
    return Case(wrong, False, declare, assume)


def filled(dice, law):
    def function(name):
        return "(" + dice.choice(FUNCTIONS).replace("@", name) + ")"

    def quantity():
        first, second = (function(name) for name in dice.sample("XYZ", 2))
        return dice.pick(first, first, f"({first}*{second})", f"({first} - {second})")

    parts = {letter: quantity() for letter in "UVW"} | {"F": function("X"), "G": function("Y"), "H": function("Z")}
    return re.sub(r"\b[UVWFGH]\b", lambda found: parts[found[0]], law)


def numbers_for(dice):
    return {"a": Fraction(dice.randint(-3, 4), 2), "t": Fraction(dice.randint(1, 6), 2)}


def random_variables(dice):
    law, declare = filled(dice, dice.choice(FREE_LAWS)), {"X, Y, Z": "random", "a": "real", "t": "positive"}
    assume, groups = dice.pick(DEPENDENCE[0], dice.choice(DEPENDENCE))
    return true_or_refuted(dice, law, declare, assume, lambda: (variables_world(dice, groups), numbers_for(dice)))


def independence(dice):
    """A law of independent variables, under all the independence that it needs, or under too little."""
    law, declare = filled(dice, dice.choice(INDEPENDENT_LAWS)), {"X, Y, Z": "random", "a": "real"}
    is_law = dice.chance(0.75)
    assume, groups = (dice.choice(MUTUAL), ["X", "Y", "Z"]) if is_law else dice.choice(DEPENDENCE)
    return true_or_refuted(
        dice, law, declare, assume, lambda: (variables_world(dice, groups), numbers_for(dice)), is_law
    )


def samples(dice):
    law = with_terms(dice, dice.choice(SAMPLE_LAWS), ROW_TERMS)

    def world():
        size = dice.pick(2, 2, 3)
        return sample_world(dice, size), numbers_for(dice) | {"n": size}

    return true_or_refuted(dice, law, {"X, Y": "iid random", "a": "real", "n": "integer >= 2"}, (), world)


def rising(start, count):
    return math.prod((start + step for step in range(count)), start=Fraction(1))


def raw_moments(dice):
    """A law, and its k-th moment from the textbook formula, or None where that does not exist."""
    a, b, p = (
        Fraction(dice.randint(1, 9), 2),
        Fraction(dice.randint(1, 6), dice.pick(1, 2)),
        Fraction(dice.randint(1, 4), 5),
    )

    def normal(k):
        return 1 if k == 0 else a * normal(k - 1) + (b * (k - 1) * normal(k - 2) if k > 1 else 0)

    def poisson(k):
        return 1 if k == 0 else b * sum(math.comb(k - 1, j) * poisson(j) for j in range(k))

    def student(k):
        even = math.prod((2 * a * (2 * j - 1) / (2 * a - 2 * j) for j in range(1, k // 2 + 1) if k < 2 * a), start=1)
        return None if k >= 2 * a else even * (1 - k % 2)

    return dice.pick(
        (f"Normal({a}, {b})", normal),
        (f"Poisson({b})", poisson),
        (f"StudentT({2 * a})", student),
        (f"Gamma({a}, {b})", lambda k: rising(a, k) / b**k),
        (f"Exponential({b})", lambda k: math.factorial(k) / b**k),
        (f"Beta({a}, {b})", lambda k: rising(a, k) / rising(a + b, k)),
        (f"Uniform(-{a}, {b})", lambda k: (b ** (k + 1) - (-a) ** (k + 1)) / ((k + 1) * (a + b))),
        (f"Binomial(3, {p})", lambda k: sum(math.comb(3, x) * p**x * (1 - p) ** (3 - x) * x**k for x in range(4))),
        (f"Pareto({b}, {a})", lambda k: a * b**k / (a - k) if k < a else None),
        (f"InverseGamma({a}, {b})", lambda k: b**k / rising(a - k, k) if k < a else None),
        (f"Cauchy({a}, {b})", lambda k: None if k else 1),
    )


def named_laws(dice):
    law, moment = raw_moments(dice)
    k, shift = dice.randint(1, 3), dice.randint(0, 2)
    text, needs, formula = dice.pick(
        (
            f"E((X[1] - {shift})**{k})",
            k,
            lambda: sum(math.comb(k, j) * moment(j) * (-shift) ** (k - j) for j in range(k + 1)),
        ),
        (f"Var({k}*X[1] - X[2])", 2, lambda: (k * k + 1) * (moment(2) - moment(1) ** 2)),
        (f"E(X[1]**{k}*X[2])", k, lambda: moment(k) * moment(1)),
        ("n*Var(Sum(X[i], (i, 1, n))/n)", 2, lambda: moment(2) - moment(1) ** 2),
    )
    declare = {"X": f"iid {law}", "n": "positive integer"}
    if moment(needs) is None:
        return Case(
            dice.pick("@ == @", "@**2 >= 0", "@ - @ == 0", "0*@ == 0", "@ == 0").replace("@", text), False, declare
        )
    right = formula()
    claimed = dice.pick(right, right, right, 2 * right, right + Fraction(1, 1000), moment(1))
    return Case(f"{text} == {number(claimed)}", claimed == right, declare)


def smoothing_orders(dice):
    """A moment of a kernel average is of the order h**a (n h)**(-b), so O and o compare those two exponents."""
    power = dice.pick("", "", "**2")
    average = f"Sum(K((x - X[i])/h){power}, (i, 1, n))/(n*h)"
    limit = f"f(x)*Integral(K(u){power}, (u, -oo, oo))"
    text, (a, b), mark = dice.pick(
        (f"E({average}) == {limit}", (2, 0), ""),
        (f"Var({average}) == 0", (0, 1), ""),
        (f"{average} == E({average})", (0, Fraction(1, 2)), "_p"),
    )
    c, d = a + dice.pick(0, 0, 0, 1, -1), b + dice.pick(0, 0, 0, Fraction(1, 2), -Fraction(1, 4))
    if min(c, d) < 0 or not (c or d):
        raise Discard
    little = dice.chance(0.3)
    truth = c <= a and d <= b and not (little and (c, d) == (a, b))
    declare = {"X": "iid with density f", "f": "density on (-oo, oo)", "K": "kernel", "x": "real", "h": "positive"}
    claim = f"{text} + {'o' if little else 'O'}{mark}(h**{c}/(n*h)**{number(d)})"
    return Case(claim, truth, declare | {"n": "positive integer"}, ("h -> 0", "n*h -> oo"))


def fraction(dice):
    return Fraction(dice.randint(1, 6), dice.pick(1, 2))


def slipped(dice, right):
    return dice.pick(right, right, right, 2 * right, right + 1, right / 2)


def derived_laws(dice):
    """A statistic with its textbook law, in which one parameter may be wrong."""
    a, b, k = fraction(dice), fraction(dice), dice.randint(2, 4)
    total = f"Sum(X[i], (i, 1, {k}))"
    law, statistic, derived, right = dice.pick(
        (f"Normal({a}, {b})", f"X[1] - {k}*X[2]", f"Normal({a * (1 - k)}, @)", b * (1 + k * k)),
        (f"Normal({a}, {b})", f"X[1] + {total}", f"Normal({a * (1 + k)}, @)", b * (3 + k)),
        (f"Normal(0, {b})", f"Sum(X[i]**2, (i, 1, {k}))/({b})", "ChiSquared(@)", Fraction(k)),
        (f"Normal({a}, 1)", f"Sum((X[j] - {total}/{k})**2, (j, 1, {k}))", "ChiSquared(@)", Fraction(k - 1)),
        (f"Normal(0, {b})", f"{k}*X[1]/X[2]", "Cauchy(0, @)", Fraction(k)),
        (f"Gamma({a}, {b})", f"{total}/{k}", f"Gamma({a * k}, @)", b * k),
        (f"Gamma({a}, {b})", "X[1]/(X[1] + X[2])", f"Beta({a}, @)", a),
        (f"Gamma({a}, {b})", f"{k}/X[1]", f"InverseGamma({a}, @)", b * k),
        (f"Poisson({a})", total, "Poisson(@)", a * k),
        (f"Exponential({a})", "Min(X[1], X[2])", "Exponential(@)", 2 * a),
        (f"Exponential({a})", f"exp(X[1]/{k})", "Pareto(1, @)", a * k),
        (f"Cauchy(0, {b})", f"{k}*X[1] + 1", "Cauchy(1, @)", b * k),
        (f"StudentT({a})", "X[1]**2", "FisherF(1, @)", a),
    )
    claimed = slipped(dice, right)
    return Case(f"{statistic} ~ {derived.replace('@', str(claimed))}", claimed == right, {"X": f"iid {law}"})


def mixtures(dice):
    """A law with a random parameter. A mean that does not exist makes any claim about it false."""
    a, b, k = fraction(dice), fraction(dice), dice.randint(0, 3)
    law, text, right = dice.pick(
        ("Poisson(X)", "Var(Y)", a / b + a / b**2),
        ("Poisson(X)", f"E(X, given=Y == {k})", (a + k) / (b + 1)),
        ("Normal(X, 2)", "Cov(X, Y)", a / b**2),
        ("Normal(1, 1/X)", "E(Y)", Fraction(1) if 2 * a > 1 else None),
        ("Normal(1, 1/X)", "Var(Y)", b / (a - 1) if a > 1 else None),
        ("Exponential(X)", "E(Y)", b / (a - 1) if a > 1 else None),
        ("Exponential(X)", f"E(X, given=Y == {k + 1})", (a + 1) / (b + k + 1)),
        ("Uniform(0, X)", "E(X*Y)", a * (a + 1) / (2 * b**2)),
    )
    claimed = slipped(dice, right or Fraction(1))
    return Case(f"{text} == {number(claimed)}", claimed == right, {"X": f"Gamma({a}, {b})", "Y": law})


def limit_laws(dice):
    """The delta method for a power of a sample mean, as a limit in law, of a probability, or in probability."""
    mean, spread, k = fraction(dice), fraction(dice), dice.pick(1, 2, 3, -1)
    power = f"(Sum(X[i], (i, 1, n))/n)**({k})"
    error, right = f"sqrt(n)*({power} - {mean**k})", (k * mean ** (k - 1)) ** 2 * spread
    claimed, rate = slipped(dice, right), dice.pick(Fraction(1, 4), Fraction(1, 2), Fraction(1))
    text, truth = dice.pick(
        (f"{error} ->d Normal(0, {claimed})", claimed == right),
        (f"({error})**2/({claimed}) ->d ChiSquared(1)", claimed == right),
        (f"P({error} <= 1) -> pnorm(1/sqrt({claimed}))", claimed == right),
        (f"{power} ->p {mean**k * claimed / right}", claimed == right),
        (f"{power} == {mean**k} + O_p(n**(-{rate}))", 2 * rate <= 1),
        (f"{power} == {mean**k} + o_p(n**(-{rate}))", 2 * rate < 1),
    )
    moments, gamma = (f"E(X[1]) == {mean}", f"Var(X[1]) == {spread}"), f"Gamma({mean**2 / spread}, {mean / spread})"
    law, assume = dice.pick(("positive random", moments), (gamma, ()))
    return Case(text, truth, {"X": f"iid {law}", "n": "positive integer"}, (*assume, "n -> oo"))


def random_vectors(dice):
    """Moments of forms in a vector of length 2, against the four equally likely points that have them."""
    mean, weights = ([dice.randint(-2, 3) for _ in range(2)] for _ in range(2))
    a, b, c = dice.randint(1, 3), dice.randint(-2, 2), dice.randint(1, 2)
    points = [(mean[0] + a * s, mean[1] + b * s + c * t) for s in (1, -1) for t in (1, -1)]
    form = f"Matrix([[{weights[0]}], [{weights[1]}]])"

    def average(function):
        return Fraction(sum(function(*point) for point in points), 4)

    def linear(x, y):
        return weights[0] * x + weights[1] * y

    text, right = dice.pick(
        (f"Var({form}.T*u)", average(lambda x, y: linear(x, y) ** 2) - average(linear) ** 2),
        ("E(u.T*u)", average(lambda x, y: x * x + y * y)),
        (f"E(norm(u - {form})**2)", average(lambda x, y: (x - weights[0]) ** 2 + (y - weights[1]) ** 2)),
        (f"E(u[0]*({form}.T*u)[0, 0])", average(lambda x, y: x * linear(x, y))),
    )
    moments = f"Matrix([[{mean[0]}], [{mean[1]}]])", f"Matrix([[{a * a}, {a * b}], [{a * b}, {b * b + c * c}]])"
    assumed = (f"E(u) == {moments[0]}", f"Cov(u) == {moments[1]}")
    (law, assume), claimed = (
        dice.pick(("random vector 2", assumed), (f"Normal({', '.join(moments)})", ())),
        slipped(dice, right),
    )
    return Case(f"{text} == {number(claimed)}", claimed == right, {"u": law}, assume)
