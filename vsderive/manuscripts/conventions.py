"""What authors use without stating it: the usual densities, the product rule, and the meaning of standard notation."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache

from vsderive.language.families import FAMILIES
from vsderive.manuscripts.facts import OVERLOADED, Head, Rule, replacing
from vsderive.manuscripts.notation import from_text
from vsderive.manuscripts.optima import BALANCE, extreme
from vsderive.manuscripts.shapes import symbol_key
from vsderive.manuscripts.trees import (
    INFINITY,
    MOMENTS,
    ONE,
    TWO,
    Tree,
    builtin,
    factors_of,
    fresh,
    name,
    negative,
    power,
    product,
    quotient,
    total,
)

_EQUATIONS = {
    "the usual density of a named distribution": {
        **{f"pdf({word}({', '.join(law.parameters)}), x)": law.density for word, law in FAMILIES.items()},
        # In this form it holds in any dimension, and needs no name for that dimension.
        "pdf(Normal(mu, v), x)": "exp(-Transpose(x - mu)*v**-1*(x - mu)/2)/sqrt(Determinant(2*pi*v))",
    },
    "the definition of a correlation": {"Corr(X, Y)": "Cov(X, Y)/sqrt(Var(X))/sqrt(Var(Y))"},
    "the mean and variance of an indicator": {"E(Indicator(A))": "P(A)", "Var(Indicator(A))": "P(A)*(1 - P(A))"},
    "the rule for the probability of a complement": {"P(X > t)": "1 - P(X <= t)", "P(X >= t)": "1 - P(X < t)"},
    "the addition of the probabilities of disjoint events": {"P(X < t)": "P(X <= t) - P(X == t)"},
}
_CONDITIONAL = re.compile(r"(\w+)\((_(?:,_)*)\|(_(?:,_)*)\)")


def _joint(function: str, events: tuple[Tree, ...]) -> Tree:
    return Tree("call", f"{function} of", tuple(sorted(set(events), key=repr))) if events else ONE


def _as_ratio(tree: Tree) -> Tree | None:
    """p(a | b) as p(a, b)/p(b), with the arguments in a fixed order. The product rule and Bayes' then are algebra."""
    if tree.is_a("P"):
        given = tuple(each for child in tree.children if child.kind == "keyword" for each in child.children)
        events = tuple(each for child in tree.children if child.kind != "keyword" for each in _conjuncts(child))
        given = tuple(each for condition in given for each in _conjuncts(condition))
        return quotient(_joint("p", events + given), _joint("p", given))
    parts = _CONDITIONAL.fullmatch(tree.value)
    function, count = (parts[1], parts[2].count("_")) if parts else (tree.value, len(tree.children))
    return quotient(_joint(function, tree.children), _joint(function, tree.children[count:]))


def _conjuncts(event: Tree) -> list[Tree]:
    is_list = event.kind in ("and", "tuple") or (event.kind, event.value) == ("call", r"_\cap_")
    return [each for child in event.children for each in _conjuncts(child)] if is_list else [event]


def _density_variable(tree: Tree) -> Tree | None:
    if tree.is_a("pdf"):
        return tree.children[1]
    is_density = re.fullmatch(r"[pq]|f_[A-Z]\w*|[pq]\(_\|.*|[A-Z]\w*\(_;.*", tree.value)
    return (
        tree.children[0]
        if tree.kind == "call" and is_density and (len(tree.children) == 1 or "(" in tree.value)
        else None
    )


def _total_mass(tree: Tree) -> Tree | None:
    """The integral of a density over all its values, with any constant factors, is those factors."""
    if not tree.bound:
        return None
    body, (variable, *ends) = tree.children[0], tree.children[1].children
    factors = body.signed() if body.kind == "product" else [("*", body)]
    varying = [factor for factor in factors if tree.bound in factor[1].free]
    if len(varying) != 1 or varying[0][0] == "/" or _density_variable(density := varying[0][1]) != variable:
        return None
    law = density.children[0] if density.is_a("pdf") else None
    support = None
    if law and (family := FAMILIES.get(law.value)) and family.integer == tree.is_a("Sum"):
        parameters = dict(zip(family.parameters, law.children, strict=False))
        support = [from_text(end).substituted(parameters) for end in (family.low, family.high)]
    is_whole = ends in ([], [negative(INFINITY), INFINITY], support) or (len(ends) == 1 and "cal" in ends[0].value)
    others = [child for child in density.children if child != variable]
    if not is_whole or any(tree.bound in child.free for child in others):
        return None
    return product([factor for factor in factors if factor not in varying])


def _distribution_function(tree: Tree) -> Tree | None:
    event = Tree("compare", "<=", (name(tree.value.removeprefix("F_")), tree.children[0]))
    return builtin("P", event) if len(tree.children) == 1 else None


def _point_mass(tree: Tree) -> Tree | None:
    """P(X = x) as f_X(x), and p(X = x) as p(x)."""
    events = tree.children
    if not all((each.kind, each.value) == ("compare", "==") and each.children[0].kind == "name" for each in events):
        return None
    function = f"f_{events[0].children[0].value}" if tree.kind == "builtin" else tree.value
    if len(events) > 1 and tree.kind == "builtin":
        return None
    return Tree("call", function, tuple(event.children[1] for event in events))


def _over_all_values(tree: Tree) -> tuple[list[tuple[str, Tree]], Tree] | None:
    """The factors and the variable of a sum or an integral over a whole space."""
    if not tree.bound:
        return None
    variable, *ends = tree.children[1].children
    is_whole = ends in ([], [negative(INFINITY), INFINITY]) or (
        len(ends) == 1 and re.search("cal|bb|Theta", repr(ends[0]))
    )
    return (factors_of(tree.children[0]), variable) if is_whole else None


def _expectation(tree: Tree) -> Tree | None:
    """The integral of g(x) f_X(x) is E g(X)."""
    factors, variable = _over_all_values(tree) or ([], tree)
    for sign, factor in factors:
        if sign == "*" and re.fullmatch(r"f_[A-Z]", factor.value) and factor.children == (variable,):
            rest = product([each for each in factors if each[1] is not factor])
            random = name(factor.value[-1])
            return None if _is_bare(rest, random) else builtin("E", rest.substituted({variable.value: random}))
    return None


def _is_bare(tree: Tree, symbol: Tree) -> bool:
    return tree == symbol or (not tree.is_a(*MOMENTS) and any(_is_bare(child, symbol) for child in tree.children))


def _marginal(tree: Tree) -> Tree | None:
    """A joint density, summed over one of its variables, is the density of the others."""
    factors, variable = _over_all_values(tree) or ([], tree)
    varying = [factor for factor in factors if variable.value in factor[1].free]
    if len(varying) != 1 or varying[0][0] == "/" or (joint := varying[0][1]).kind != "call":
        return None
    others = tuple(child for child in joint.children if child != variable)
    if len(others) != len(joint.children) - 1 or any(variable.value in child.free for child in others):
        return None
    if re.fullmatch(r"f_[A-Z]_?[A-Z]", joint.value) and len(others) == 1:
        marginal = Tree("call", f"f_{joint.value[2 if joint.children[1] == variable else -1]}", others)
    elif joint.value.endswith(" of"):
        marginal = _joint(joint.value.removesuffix(" of"), others)
    else:
        return None
    return product([*(factor for factor in factors if factor not in varying), ("*", marginal)])


def _divergence(tree: Tree) -> Tree | None:
    """The sum or integral of p log(p/q), with any constant factors, is KL[p || q]."""
    factors, variable = _over_all_values(tree) or ([], tree)
    if len(factors) != 2 or not (logarithm := factors[1][1]).is_a("log") or logarithm.children[0].value != "*/":
        return None
    first, second = logarithm.children[0].children
    if first != factors[0][1] or any(each.kind != "call" or each.children != (variable,) for each in (first, second)):
        return None
    return Tree("call", "KL(_||_)", (name(first.value), name(second.value)))


def _listed_sum(tree: Tree) -> Tree | None:
    if not tree.bound or len(bounds := tree.children[1].children) != 2 or not bounds[1].is_a("Set"):
        return None
    members = bounds[1].children
    is_plain = len(set(members)) == len(members) and all(member.kind == "number" for member in members)
    return total([("+", tree.children[0].substituted({tree.bound: each})) for each in members]) if is_plain else None


def _undone(tree: Tree) -> Tree | None:
    """f(f⁻¹(x)) is x."""
    inner = tree.children[0] if len(tree.children) == 1 else ONE
    is_inverse = f"{tree.value}_inverse" == inner.value or f"{inner.value}_inverse" == tree.value
    return inner.children[0] if is_inverse and len(inner.children) == 1 else None


def _derivative(tree: Tree) -> Tree | None:
    """dy/dx, once y has been written out in x."""
    body, variable = tree.children
    return (
        builtin("diff", body, Tree("tuple", "", (variable, ONE)))
        if variable.is_symbol and variable in body.walk()
        else None
    )


def _without_bandwidth(tree: Tree) -> Tree | None:
    return Tree("call", tree.value.partition("_")[0], tree.children[1:]) if tree.children[0] == name("h") else None


def _sample_moment(divisor: str) -> Callable[[Tree], Tree | None]:
    def written_out(tree: Tree) -> Tree | None:
        if tree.value.endswith("bar"):
            return from_text(f"Sum({tree.value.removesuffix('bar')}[i], (i, 1, n))/n")
        first, second = tree.value[2], tree.value[-1]
        moment = from_text(f"Sum(({first}[i] - {first}bar)*({second}[i] - {second}bar), (i, 1, n))/({divisor})")
        return moment if len(tree.value) == 4 else builtin("sqrt", moment)

    return written_out


def density_by_law(head: Head, laws: Mapping[str, Tree]) -> list[Rule]:
    """Where the text has X ~ N(μ, v), both f_X(x) and p(X | ...) are that density."""

    def density(tree: Tree) -> Tree | None:
        point, given = tree.children[0], tree.children[1:]
        if tree.value.startswith("f_"):
            law = laws.get(tree.value[2:]) if not given else None
        else:
            law = laws.get(symbol_key(point)) if point.is_symbol else None
            is_given = bool(law) and all(each.unknowns <= (law or ONE).unknowns for each in given)
            law = (
                law
                if is_given
                and (not given or "(_|" in tree.value)
                and all(e.is_symbol or e.kind == "power" for e in given)
                else None
            )
        return builtin("pdf", law, point) if law and law.kind == "builtin" else None

    is_density = head[0] == "call" and re.fullmatch(r"f_[A-Z]|p|p\(_\|.*", head[1])
    return (
        [Rule(head, density, "a density is that of the distribution that the text gives")]
        if is_density and laws
        else []
    )


def by_distribution_function(head: Head, traits: Mapping[str, frozenset[str]]) -> list[Rule]:
    """Where the text has one distribution function F, P(X ≤ t) and P(X_i ≤ t) are F(t)."""
    functions = [word for word in traits if "distribution function" in traits[word] and "hat" not in word]

    def at_end(tree: Tree) -> Tree | None:
        event = tree.children[0]
        if len(tree.children) != 1 or (event.kind, event.value) != ("compare", "<=") or event.children[0].value != "X":
            return None
        end = event.children[1]
        return None if any(word[0].isupper() for word in end.unknowns) else Tree("call", functions[0], (end,))

    is_plain = head == ("builtin", "P") and len(functions) == 1 and "_" not in functions[0]
    return [Rule(head, at_end, f"{functions[0]} is the distribution function of X")] if is_plain else []


def _functional(tree: Tree) -> Tree | None:
    """R(g) is the integral of g², and μ_j(K) that of u^j K(u)."""
    function, variable = tree.children[0], name("u")
    if len(tree.children) != 1 or not (function.kind == "name" or function.value == "derivative of"):
        return None
    if function.kind == "call":
        value = Tree("prime", "", (Tree("call", function.children[0].value, (variable,)), function.children[1]))
    else:
        value = Tree("call", function.value, (variable,))
    square = power(value, TWO)
    moment = product([("*", Tree("power", "", (variable, Tree("number", tree.value[-1])))), ("*", value)])
    return builtin("Integral", square if tree.value == "R" else moment, Tree("tuple", "", (variable,)))


def _integrated_error(tree: Tree) -> Tree | None:
    """MISE(h), where no estimate is named, is that of f̂."""
    point = name(fresh("x", tree.free))
    estimate = tree.children[0]
    if estimate.kind == "call" and estimate.children[0].value == ".":
        estimate = estimate.replaced_at((0,), point)
    elif estimate in (name("h"), name("fhat"), name("fhat_h")):
        estimate = Tree("call", "fhat", (point,))
    error = _error_measure(Tree("call", "MSE", (estimate,))) if point in estimate.children else None
    return builtin("Integral", error, Tree("tuple", "", (point,))) if error and len(tree.children) == 1 else None


def _error_measure(tree: Tree) -> Tree | None:
    """The bias or the mean squared error of an estimate such as f̂(x; h), against f(x)."""
    estimate = tree.children[0]
    if len(tree.children) != 1 or estimate.kind != "call" or "hat" not in estimate.value:
        return None
    target = Tree("call", estimate.value.partition("hat")[0], (estimate.children[1 if "_{" in estimate.value else 0],))
    bias = total([("+", builtin("E", estimate)), ("-", target)])
    return bias if tree.value == "Bias" else total([("+", power(bias, TWO)), ("+", builtin("Var", estimate))])


_PRODUCT_RULE = "the product rule of probability"
_BY_NAME: list[tuple[str, str, Callable[[Tree], Tree | None], str]] = [
    ("call", OVERLOADED.pattern, _as_ratio, _PRODUCT_RULE),
    ("builtin", "P", _as_ratio, _PRODUCT_RULE),
    ("builtin", "Integral|Sum", _total_mass, "a density has total mass 1"),
    ("call", "F_[A-Z]", _distribution_function, "the meaning of a distribution function"),
    ("builtin", "P", _point_mass, "the meaning of a probability mass function"),
    ("call", "[pq]", _point_mass, "p(X = x) is p(x)"),
    ("builtin", "Integral|Sum", _expectation, "an expectation is an integral against the density"),
    ("builtin", "Integral|Sum", _marginal, "a joint density sums to the marginal one"),
    ("builtin", "Integral|Sum", _divergence, "the definition of the Kullback–Leibler divergence"),
    ("builtin", "Sum", _listed_sum, "a sum over a listed set has one term for each member"),
    ("call", r"\w+", _undone, "a function undoes its inverse"),
    ("call", r"d\(_\)/d\(_\)", _derivative, "the other names in a derivative are held fixed"),
    ("name", "[a-zA-Z]bar", _sample_moment("n"), "a bar is the mean of a sample of n"),
    ("name", "s_[u-z]{1,2}", _sample_moment("n - 1"), "sample variances and covariances have the divisor n − 1"),
    ("call", r"R|mu_\d", _functional, "the usual meanings of R(K) and μ₂(K)"),
    ("call", r"[a-z]hat_\{_\}\(_\)", _without_bandwidth, "an estimate is the same with and without its subscript h"),
    ("call", "Bias|MSE", _error_measure, "the definitions of bias and mean squared error"),
    ("call", "A?MISE|IMSE", _integrated_error, "the integrated error is that of the density estimate"),
    ("builtin", "Minimum|ArgMin", extreme, BALANCE),
]


@cache
def _equations() -> dict[Head, list[tuple[Tree, Tree, str]]]:
    equations = defaultdict(list)
    for source, table in _EQUATIONS.items():
        for left, right in table.items():
            pattern = from_text(left)
            equations[pattern.kind, pattern.value].append((pattern, from_text(right), source))
    return dict(equations)


def conventions(head: Head) -> list[Rule]:
    rules = [replacing(*equation, equation[0].free) for equation in _equations().get(head, ())]
    named = (entry for entry in _BY_NAME if entry[0] == head[0] and re.fullmatch(entry[1], head[1]))
    return rules + [Rule(head, rewrite, source) for _, _, rewrite, source in named]
