"""The best bandwidth: where a rising power and a falling one, as in A h⁴ + B/(n h), are least or in balance."""

import re

from vsderive.manuscripts.facts import DERIVATIVE, Rule
from vsderive.manuscripts.links import Fact
from vsderive.manuscripts.trees import (
    ONE,
    REMAINDERS,
    ZERO,
    Tree,
    factors_of,
    name,
    power,
    product,
    quotient,
    terms_of,
    times,
    total,
)

SEEKS_OPTIMUM = re.compile(r"minimi[sz]|optimi[sz]|optimal|solving|balanc", re.I)
BALANCE = "a rising and a falling power, each with a positive coefficient, are least where their slopes cancel"


def _monomial(tree: Tree, variable: str) -> tuple[Tree, Tree, int] | None:
    """(c, p, sign) for c·variable^(sign·p). A symbol in p counts as positive."""
    if variable not in tree.free:
        return tree, ZERO, 0
    if tree == name(variable):
        return ONE, ONE, 1
    if tree.kind == "power" and variable not in tree.children[1].free:
        inner, terms = _monomial(tree.children[0], variable), terms_of(tree.children[1])
        if not inner or len({sign for sign, _ in terms}) > 1:
            return None
        size = total([("+", term) for _, term in terms])
        return power(inner[0], tree.children[1]), times(inner[1], size), inner[2] * (1 if terms[0][0] == "+" else -1)
    factors = factors_of(tree)
    varying = [factor for factor in factors if variable in factor[1].free]
    if tree.kind != "product" or len(varying) != 1 or not (inner := _monomial(varying[0][1], variable)):
        return None
    rest = product([*(factor for factor in factors if factor not in varying), (varying[0][0], inner[0])])
    return rest, inner[1], inner[2] * (1 if varying[0][0] == "*" else -1)


def best_value(formula: Tree, variable: str, may_be_slope: bool = False) -> Tree | None:
    """Where A v^p + B v^-q is least. If it `may_be_slope`, also where A v^p - B v^-q is 0."""
    terms = [term for term in terms_of(formula) if variable in term[1].free and not term[1].is_a(*REMAINDERS)]
    monomials = {each[2]: each for _, term in terms if (each := _monomial(term, variable))}
    signs = sorted(sign for sign, _ in terms)
    if len(terms) != 2 or monomials.keys() != {1, -1}:
        return None
    (rising, up, _), (falling, down, _) = monomials[1], monomials[-1]
    if signs == ["+", "+"]:
        rising, falling = times(up, rising), times(down, falling)
    elif not (may_be_slope and signs == ["+", "-"] and len(terms_of(formula)) == 2):
        return None
    return power(quotient(falling, rising), quotient(ONE, total([("+", up), ("+", down)])))


def extreme(tree: Tree) -> Tree | None:
    """The least value over a variable, or the place of it."""
    if not tree.bound or not (best := best_value(tree.children[0], tree.bound)):
        return None
    ends = tree.children[1].children[1:]
    if ends not in ((), (Tree("compare", ">", (name(tree.bound), ZERO)),)) or tree.has(*REMAINDERS):
        return None
    return best if tree.value == "ArgMin" else tree.children[0].substituted({tree.bound: best})


def optimum_rule(word: str, latest: list[Fact]) -> Rule | None:
    """For h_opt or the like, the best h in the first of these equations that has one."""
    if not (stem := re.fullmatch(r"([a-z]+?)(?:hat)?_\w+", word)):
        return None
    for fact in latest:
        formula = fact.left if fact.right == ZERO else fact.right
        is_slope = fact.right == ZERO or fact.left.is_a("diff") or fact.left.value == DERIVATIVE
        if best := best_value(formula, stem[1], is_slope):
            meaning = f"{word} is the best {stem[1]} there, and the coefficients of its two powers are positive"
            return Rule(("name", word), lambda tree: best, fact, best.unknowns, assumes=meaning)
    return None
