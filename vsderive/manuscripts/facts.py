"""The equations that a manuscript has stated, as rules that put one side in place of the other."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from vsderive.manuscripts.links import Fact
from vsderive.manuscripts.names import Usage
from vsderive.manuscripts.shapes import shape_of
from vsderive.manuscripts.trees import (
    ANY_PRODUCT,
    MINUS_ONE,
    MOMENTS,
    ONE,
    REMAINDERS,
    TWO,
    ZERO,
    Tree,
    builtin,
    factors_of,
    fresh,
    matches,
    name,
    number,
    power,
    product,
    quotient,
    times,
    total,
)

Head = tuple[str, str]
# p(y) and p(θ) are different functions, which only their arguments' names tell apart.
OVERLOADED = re.compile(r"(?:[pq]|pi|Pr|P)(?:\(.*)?")
DERIVATIVE = "d(_)/d(_)"  # the call that stands for dy/dx, where y does not show its x
SPREAD = re.compile(r"(?:sigma(?:hat)?|s)(?:_\w+)?")  # the usual names of a standard deviation


@dataclass(eq=False)
class Rule:
    """`source` is what the rule rests on: a fact of the manuscript, or a sentence that states a convention."""

    head: Head
    rewrite: Callable[[Tree], Tree | None]
    source: object
    brings: frozenset[str] = frozenset()
    is_expansion: bool = True  # it writes a term out, so it is safe where both sides have that term
    is_solved: bool = False  # the equation had to be solved for the term that it replaces
    divides: bool = False  # solving it took a division by something unknown
    is_zero: bool = False  # it puts 0 for a term
    is_inexact: bool = False  # it brings in a remainder or a bound, so it serves only on the left side
    assumes: str = ""
    _done: dict[Tree, Tree] = field(default_factory=dict, init=False)

    def apply(self, tree: Tree) -> Tree:
        """The tree with each part that fits replaced, once."""
        if self.head not in tree.heads:
            return tree
        if tree not in self._done:
            self._done[tree] = self._applied(tree)
        return self._done[tree]

    def _applied(self, tree: Tree) -> Tree:
        # A bound variable is not the name that the fact speaks of, and neither is the variable of a derivative.
        if self.head == ("name", tree.bound):
            return tree
        # What is 0 in one case, as for k > n, is not so for every k of a sum.
        if self.is_zero and isinstance(fact := self.source, Fact) and fact.is_local and tree.bound in fact.left.free:
            return tree
        if tree.is_a("diff") and self.head != ("builtin", "diff"):
            variable = tree.children[1].children[0]
            body = self.apply(tree.children[0])
            # The data y = Xβ + ε stay fixed in a derivative by β.
            is_data = self.head[0] in ("name", "index") and not tree.children[0].is_symbol
            if self.apply(variable) != variable or (is_data and variable.unknowns & self.brings):
                return tree
            return tree.replaced_at((0,), body)
        if tree.kind == "prime" and self.head != ("prime", ""):
            return self._applied_to_derivative(tree)
        inner = tree.mapped(self.apply)
        fits = (tree.kind, tree.value) == self.head or (self.head == ANY_PRODUCT and inner.kind == "product")
        return (self.rewrite(inner) or inner) if fits else inner

    def _applied_to_derivative(self, tree: Tree) -> Tree:
        """f'(a) becomes the derivative of the formula for f(t), at t = a."""
        call, order = tree.children
        *fixed, place = map(self.apply, call.children)
        variable = name(fresh("t", tree.free))
        general = call.having(*fixed, variable)
        if (call.kind, call.value) != self.head or not (body := self.rewrite(general)):
            return tree.having(call.having(*fixed, place), order)
        return builtin("Subs", builtin("diff", body, Tree("tuple", "", (variable, order))), variable, place)


def replacing(pattern: Tree, result: Tree, source: object, variables: frozenset[str] | None = None) -> Rule:
    names = _variables(pattern, result) if variables is None else variables
    is_overloaded = variables is None and pattern.kind == "call" and OVERLOADED.fullmatch(pattern.value)
    called = _called(result)
    cases = source.cases if isinstance(source, Fact) else []

    def rewrite(tree: Tree) -> Tree | None:
        found: dict[str, Tree] = {}
        if not matches(pattern, tree, names, found):
            return None
        if is_overloaded and not all(_is_kin(word, value) for word, value in found.items()):
            return None
        # A formula for x < a is none for F(b). That for a ≤ x ≤ b does hold at its ends.
        if not all(_covers(case, word, value) for case in cases for word, value in found.items()):
            return None
        # As the g of R(g) = ∫ g(x)² dx, which only the name of another function can replace.
        functions = {word: found[word] for word in called & found.keys() if found[word] != name(word)}
        if any(each.kind != "name" for each in functions.values()):
            return None
        return (_with_functions(result, functions) if functions else result).substituted(found)

    is_expansion = bool(result.unknowns) and result.size >= max(2 if result.is_a("Transpose") else 3, pattern.size)
    brings = result.unknowns - pattern.unknowns
    return Rule(
        (pattern.kind, pattern.value),
        rewrite,
        source,
        brings,
        is_expansion,
        is_zero=not result.unknowns and ZERO in result.walk(),
        is_inexact=result.has(*REMAINDERS),
    )


def _covers(case: Tree, word: str, value: Tree) -> bool:
    """Whether a condition on the variable `word` is seen to hold of `value` too."""
    if word not in case.free or value == name(word):
        return True
    inclusive = (part for part in case.walk() if part.kind == "compare" and set(part.value.split()) <= {"<=", ">="})
    return any(value in part.children for part in inclusive)


def _with_functions(tree: Tree, functions: dict[str, Tree]) -> Tree:
    tree = tree.mapped(lambda child: _with_functions(child, functions))
    is_renamed = tree.kind == "call" and tree.value in functions
    return Tree("call", functions[tree.value].value, tree.children) if is_renamed else tree


def _is_kin(word: str, value: Tree) -> bool:
    """Whether `value` could be one value of the variable, as θ̂, θ_0 or 0 are of θ."""
    return (
        not value.unknowns or any(other.startswith(word.partition("_")[0]) for other in value.unknowns) or word in "ijk"
    )


def _variables(pattern: Tree, result: Tree) -> frozenset[str]:
    """The names that the equation holds for all values of."""
    subscripts = {c.value for part in pattern.walk() if part.kind == "index" for c in part.children if c.kind == "name"}
    found = subscripts & pattern.free
    if pattern.kind in ("call", "prime") or pattern.is_a("pdf"):
        arguments = {part.value for part in pattern.walk() if part.kind == "name"}
        found |= arguments & (result.free | _called(result))
    elif pattern.is_a("P"):
        found |= {word for word in pattern.free & result.free if word[0].islower()}
    elif pattern.free == result.free and (pattern.has(*MOMENTS) or any(kind == "call" for kind, _ in pattern.heads)):
        found |= pattern.free
    return frozenset(found)


def _called(tree: Tree) -> set[str]:
    return {value for kind, value in tree.heads if kind == "call"}


def is_term(tree: Tree) -> bool:
    """Whether it names a quantity, as x, f(x) and E(X) do, rather than computes one."""
    if tree.kind == "power":
        return is_term(tree.children[0]) and not tree.children[1].unknowns
    if tree.is_a("log", "bars", "Determinant", "diff", "Transpose"):
        return is_term(tree.children[0])
    return tree.kind in ("name", "index", "call", "prime", "unknown") or tree.is_a(*MOMENTS, "P", "pdf", "entry")


def rules_of(left: Tree, right: Tree, source: object, usage: Usage) -> Iterator[Rule]:
    """The equation in each direction that replaces something, and solved for each term that it has only once."""
    for pattern, result in ((left, right), (right, left)):
        is_wanted = pattern is left or is_term(pattern) or pattern.is_a("Sum", "Integral", "Product")
        if (
            pattern.unknowns
            and is_wanted
            and not pattern.has(*REMAINDERS)
            and (pattern is left or not result.has(*REMAINDERS))
            and not (pattern.kind == "name" and pattern.value in result.free)
        ):
            yield replacing(pattern, result, source)
    if left.kind == "product" and "/" not in left.value and left.unknowns and not right.has(*REMAINDERS):
        yield _among_factors(left, right, source)
    if left.kind == "call" and (formula := _only_formula(right)):
        rule = replacing(left, formula, source)
        rule.assumes = f"{left.written or left.value} is taken only where it is not 0"
        yield rule
    if left.kind == "call" and left.value.isalpha() and all(each.kind == "name" for each in left.children):
        for variable in left.children:  # dL/dβ, for the L(β) that is defined here
            slope = builtin("diff", right, Tree("tuple", "", (variable, ONE)))
            yield replacing(Tree("call", DERIVATIVE, (name(left.value), variable)), slope, source, frozenset())
    first = leading_factor(left)
    if first.is_a("diff") and first.children[0].kind == "call" and first.children[1].children[1] == ONE:
        yield _at_estimate(left, right, source)
    if left.kind == "power" and left.children[0].kind == "name" and left.children[1] == TWO:
        yield from _powers_of(left.children[0], right, source)
    if left.size + right.size > 60 or left.has(*REMAINDERS) or right.has(*REMAINDERS):
        return
    has_operators = any(side.has(*MOMENTS, "Integral") for side in (left, right))
    parts = [*left.walk(), *right.walk()]
    for side, other in ((left, right), (right, left)):
        for term, value in _solved(side, other, lambda tree: shape_of(tree, usage.shapes) == "scalar"):
            is_constant = term.is_a(*MOMENTS, "P") and bool(_bare_names(value) & term.free)
            if (
                term is not side
                and not is_constant
                and parts.count(term.children[0] if term.kind == "power" else term) == 1
                and not (term.value in usage.counts and has_operators)
            ):
                rule = replacing(term, value, source, frozenset() if term.kind != "index" else None)
                rule.is_expansion = rule.is_expansion and side is left and is_term(side)
                rule.is_solved, rule.divides = True, bool(_divisors(value) - _divisors(left) - _divisors(right))
                yield rule


def _among_factors(pattern: Tree, result: Tree, source: object) -> Rule:
    """An equation for a product holds inside a longer product too. Transposed, its factors stand in reverse."""
    run = pattern.signed()
    forms = [(run, result)]
    if pattern.has("Transpose"):
        forms.append(([(sign, _transposed(factor)) for sign, factor in reversed(run)], _transposed(result)))

    def rewrite(tree: Tree) -> Tree | None:
        factors = tree.signed()
        for own, value in forms:
            for start in range(len(factors) - len(own) + 1):
                if factors[start : start + len(own)] == own:
                    return product([*factors[:start], ("*", value), *factors[start + len(own) :]])
        return None

    return Rule(ANY_PRODUCT, rewrite, source, result.unknowns, is_expansion=False, is_zero=result == ZERO)


def _transposed(tree: Tree) -> Tree:
    return tree.children[0] if tree.is_a("Transpose") else builtin("Transpose", tree) if tree.unknowns else tree


def _only_formula(tree: Tree) -> Tree | None:
    """The formula of a function, such as a density, that is 0 in every other case."""
    values = [case.children[0] for case in tree.children] if tree.is_a("Piecewise") else []
    values = [value for value in values if value != ZERO]
    return values[0] if len(values) == 1 < len(tree.children) else None


def leading_factor(tree: Tree) -> Tree:
    """The derivative in dL/dσ², which is read as (dL/dσ)/2/σ."""
    return factors_of(tree)[0][1]


def _at_estimate(left: Tree, slope: Tree, source: object) -> Rule:
    """dL(b)/dβ, as authors write it for an estimate b, is the formula for dL(β)/dβ at b."""
    call, by = (derivative := leading_factor(left)).children

    def rewrite(tree: Tree) -> Tree | None:
        own, found = leading_factor(tree), dict[str, Tree]()
        is_same = (
            own.value == DERIVATIVE and own.children[1] == by.children[0] and tree.replaced(own, derivative) == left
        )
        return slope.substituted(found) if is_same and matches(call, own.children[0], call.free, found) else None

    return Rule(("call", DERIVATIVE) if derivative is left else (left.kind, left.value), rewrite, source)


def _powers_of(base: Tree, square: Tree, source: object) -> Iterator[Rule]:
    """A formula for σ² gives σ⁴, and σ itself if that is a standard deviation."""
    if base.value not in square.free and square.unknowns:
        yield replacing(power(base, number(4)), power(square, TWO), source)
        if SPREAD.fullmatch(base.value) and not square.has(*REMAINDERS):
            yield replacing(base, builtin("sqrt", square), source)


def approximation(left: Tree, right: Tree, source: object) -> Iterator[Rule]:
    """a ≈ b is taken to say that their ratio tends to 1."""
    if left.unknowns and not left.has(*REMAINDERS) and (is_term(left) or left.is_a("Integral", "Sum")):
        yield replacing(left, times(right, total([("+", ONE), ("+", builtin("o", ONE))])), source)


def _divisors(tree: Tree) -> set[Tree]:
    products = (part for part in tree.walk() if part.kind == "product")
    return {factor for part in products for sign, factor in part.signed() if sign == "/" and factor.unknowns}


def _bare_names(tree: Tree) -> frozenset[str]:
    """Those outside any E or P. An expectation is no function of the values that its variables take."""
    if tree.is_a(*MOMENTS, "P") or not tree.children:
        return frozenset() if tree.children else tree.free
    return frozenset().union(*map(_bare_names, tree.children))


def _is_never_zero(factor: Tree) -> bool:
    return (factor.kind == "number" and factor != ZERO) or factor == name("n") or factor.is_a("exp")


def _solved(side: Tree, value: Tree, is_number: Callable[[Tree], bool]) -> Iterator[tuple[Tree, Tree]]:
    if side.kind in ("name", "index", "call") or side.is_a(*MOMENTS, "P", "Sum", "Integral"):
        yield side, value
    elif side.kind == "sum":
        terms = side.signed()
        for place, (sign, term) in enumerate(terms):
            moved = [("+" if own != sign else "-", other) for own, other in terms[:place] + terms[place + 1 :]]
            yield from _solved(term, total([(sign, value), *moved]), is_number)
    elif side.kind == "product" and value == ZERO:
        vanishing = [factor for sign, factor in factors_of(side) if sign == "*" and not _is_never_zero(factor)]
        yield from _solved(vanishing[0], ZERO, is_number) if len(vanishing) == 1 else ()
    elif side.kind == "product":
        factors = side.signed()
        for place, (sign, factor) in enumerate(factors):
            others = factors[:place] + factors[place + 1 :]
            if all(is_number(other) for _, other in others):
                rest = product(others)
                yield from _solved(factor, quotient(value, rest) if sign == "*" else quotient(rest, value), is_number)
        *front, last = (
            (factor for _, factor in factors if not is_number(factor))
            if not all(map(is_number, side.children))
            else (ONE,)
        )
        if len(front) > 1 and last.kind == "name" and front[0] == builtin("Transpose", front[-1]):  # normal equations
            scale = product([each for each in factors if is_number(each[1])])
            yield last, quotient(times(power(times(*front), MINUS_ONE), value), scale)
    elif side.kind == "power" and not side.children[1].unknowns and is_number(side.children[0]):
        yield side, value
        if side.children[0].value.startswith("sigma"):  # other bases could be negative
            yield side.children[0], power(value, quotient(ONE, side.children[1]))
    elif side.is_a("log") and len(side.children) == 2:
        yield from _solved(side.children[0], power(side.children[1], value), is_number)
    elif side.is_a("log", "exp") and len(side.children) == 1:
        yield from _solved(side.children[0], builtin("exp" if side.value == "log" else "log", value), is_number)
