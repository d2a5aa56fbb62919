"""The assumptions that bear on a claim, put in a form that points can be drawn from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp
from flint import fmpq
from sympy.core.function import AppliedUndef

from vsderive.evaluation import Setting, Values, compiled, matrices, truth
from vsderive.functions.balls import ball
from vsderive.language import Scope, Term, lift
from vsderive.language.terms import compared
from vsderive.verify.roots import roots_of

if TYPE_CHECKING:
    from vsderive.verify.prover import Context

_ELSEWHERE = [fmpq(k, 3) for k in range(-15, 16)] + [fmpq(k) for k in (-40, -12, *range(6, 13), 40)]


@dataclass(frozen=True)
class End:
    """A lower (side 1) or upper (side -1) bound, in variables that are drawn earlier."""

    value: sp.Expr
    side: int
    is_open: bool


class Assumptions:
    """Equations are solved for a variable, linear inequalities become ends, and what is left is tested."""

    def __init__(self, context: Context, terms: list[Term]) -> None:
        self.context = context
        self.conditions, names = connected(conditions_of(context), terms, context.scope)
        self.everything = Term("and", None, (*terms, *self.conditions))
        found = {name for name in names if isinstance(name, sp.Symbol)}
        declared = [symbol for symbol, _ in context.ranges]
        self.free = [s for s in declared if s in found] + sorted(found - set(declared), key=sp.default_sort_key)
        self.matrices = sorted((name for name in names if isinstance(name, sp.MatrixSymbol)), key=str)
        self.solved: dict[sp.Symbol, list[sp.Expr]] = {}
        facts = [fact for fact in context.facts if not names.isdisjoint(names_in(lift(fact), context.scope))]
        unsolved = [fact for fact in facts if not (isinstance(fact, sp.Eq) and self._solve(fact))]
        self.ends: dict[sp.Symbol, list[End]] = {symbol: [] for symbol in self.free}
        bounds = [bound for symbol in (*self.free, *self.solved) for bound in context.conditions_on(symbol)]
        self.facts = [fact for fact in (*bounds, *unsolved) if not self._make_end(fact)]
        # What sympy made of a condition may be weaker than the condition, and a solution may be spurious.
        as_written = (each for each in self.conditions if each.has("function", "pow", "declared", "cases", "matrix"))
        supports = (each for each in _supports(context.scope) if each in self.conditions)
        self._tested = list(dict.fromkeys([*map(lift, self.facts), *as_written, *supports]))
        self.roaming = {
            each: symbols for each in self.conditions if (symbols := _roaming(each, terms, self.everything))
        }

    def constraints_on(self, name: str) -> list[Term]:
        """Equations that depend on this function alone, such as one for the first moment of a kernel."""
        equations = (each for each in self.conditions if each.value == "==" and not _pointwise(each))
        own = (each for each in equations if {call.value[0].__name__ for call in each.parts("declared")} == {name})
        return [each for each in own if each.free.isdisjoint(self.solved) and not matrices.may_be_matrix(each)]

    def seem_to_hold(self, setting: Setting, values: Values) -> bool:
        if not all(seems_met(each, setting, values) for each in self._tested):
            return False
        numbers = (
            [fmpq(*part.value.as_integer_ratio()) for part in self.everything.parts("number")] if self.roaming else []
        )
        for condition, symbol in ((each, symbol) for each, symbols in self.roaming.items() for symbol in symbols):
            for other in (other for other in (*numbers[:20], *_ELSEWHERE) if other.q == 1 or not symbol.is_integer):
                moved = {**values, symbol: other}
                is_inside = all(truth(lift(bound), setting, moved) for bound in self.context.conditions_on(symbol))
                if is_inside and not seems_met(condition, setting, moved):
                    return False
        return True

    def _solve(self, equation: sp.Eq) -> bool:
        if equation.lhs.is_Matrix or _pointwise(lift(equation)):
            return False
        if any(len(roots) > 1 and equation.has(s) for s, roots in self.solved.items()):
            return False
        gap = (equation.lhs - equation.rhs).subs({symbol: roots[0] for symbol, roots in self.solved.items()})
        options = [(symbol, roots) for symbol in reversed(self.free) if (roots := _roots(gap, symbol))]
        if not options and not gap.has(AppliedUndef, sp.MatrixExpr):
            options = [(symbol, roots) for symbol in reversed(self.free) if (roots := roots_of(gap, symbol))]
        if not options or any(root.has(sp.I) for _, roots in options for root in roots):
            return False
        symbol, roots = min(options, key=lambda each: (bool(each[0].is_integer), each[0] != equation.lhs, len(each[1])))
        if len(roots) > 1 and any(root.has(symbol) for known in self.solved.values() for root in known):
            return False
        self.solved = {s: [root.subs(symbol, roots[0]) for root in known] for s, known in self.solved.items()}
        self.solved[symbol] = roots
        self.free.remove(symbol)
        return True

    def _make_end(self, fact: sp.Basic) -> bool:
        if not isinstance(fact, sp.Gt | sp.Ge | sp.Lt | sp.Le) or fact.has(AppliedUndef, sp.MatrixExpr, *self.solved):
            return False
        last = next((symbol for symbol in reversed(self.free) if symbol in fact.free_symbols), None)
        gap = fact.gts - fact.lts
        if last is None or not gap.is_polynomial(last):
            return False
        slope = gap.coeff(last)
        rest = gap - slope * last
        if rest.has(last) or slope.has(last) or not (slope.is_positive or slope.is_negative):
            return False
        self.ends[last].append(End(-rest / slope, 1 if slope.is_positive else -1, isinstance(fact, sp.Gt | sp.Lt)))
        return True


def _roots(gap: sp.Expr, symbol: sp.Symbol) -> list[sp.Expr]:
    polynomial = sp.together(gap).as_numer_denom()[0].as_poly(symbol) if symbol in gap.free_symbols else None
    if polynomial is None or polynomial.degree() not in (1, 2):
        return []
    if polynomial.degree() == 1:
        return [-polynomial.nth(0) / polynomial.nth(1)]
    a, b, c = polynomial.all_coeffs()
    return [(-b + side * sp.sqrt(b**2 - 4 * a * c)) / (2 * a) for side in (1, -1)]


def _pointwise(fact: Term) -> set[sp.Symbol]:
    """The variables that say where a function or a derivative is taken, or which entry of a matrix."""
    places = fact.parts("declared")
    places += [part.args[2] for part in fact.parts("derivative") if part.has("declared")]
    places += [index for part in fact.parts("matrix") if part.value in ("entry", "unit") for index in part.args[1:]]
    return {symbol for place in places for symbol in place.free if not symbol.is_Matrix} & fact.free


def _roaming(fact: Term, claim: list[Term], everything: Term) -> list[sp.Symbol]:
    """The variables of "f(x) > 0", if f is also used elsewhere or by its derivatives.

    It may then be meant for every x, and a witness must obey that reading too. So may a variable of an integral or a
    sum of f, such as one of its limits, if the claim does not mention it.
    """
    if not fact.has("declared", "matrix"):
        return []
    wholes = (part for part in fact.parts("integral", "sum", "product", "limit") if part.has("declared"))
    unmentioned = {symbol for part in wholes for symbol in part.free if all(symbol not in each.free for each in claim)}
    symbols = _pointwise(fact) | {symbol for symbol in unmentioned & fact.free if not symbol.is_Matrix}
    own = set(fact.parts("declared", "derivative", "integral", "sum"))
    functions = {call.value[0] for call in fact.parts("declared")}
    uses = [use for use in everything.parts("declared", "derivative", "integral", "sum") if use not in own]
    is_elsewhere = not functions or any(call.value[0] in functions for use in uses for call in use.parts("declared"))
    return sorted(symbols, key=sp.default_sort_key) if is_elsewhere else []


def seems_met(fact: Term, setting: Setting, values: Values) -> bool:
    """Sides that agree to all the digits that can be had count as equal."""
    if (
        (holds := truth(fact, setting, values)) is not None
        or fact.kind != "compare"
        or fact.value not in ("==", "<=", ">=")
    ):
        return bool(holds)
    left, right = (compiled(side)(setting, values) for side in fact.args)
    gaps = matrices.difference(left, right) if matrices.is_matrix(left) else [left - right]
    return all(ball(gap).contains(0) and ball(gap).rad() < 1e-9 for gap in gaps)


def conditions_of(context: Context) -> list[Term]:
    """Every declared range and assumption: as the user wrote it, or else as the context has it."""
    if (scope := context.scope) is None:
        bounds = (bound for symbol, _ in context.ranges for bound in context.conditions_on(symbol))
        return list(map(lift, (*bounds, *context.facts)))
    ranges = [condition for declared in scope.variables.values() for condition in declared.conditions]
    return [*ranges, *_supports(scope), *scope.facts]


def _supports(scope: Scope | None) -> list[Term]:
    """A density needs an interval that is not empty."""
    ends = (function.density_on for function in scope.functions.values() if function.density_on) if scope else ()
    return [compared(lift(low), "<", lift(high)) for low, high in ends if (high - low).is_extended_positive is None]


def names_in(term: Term, scope: Scope | None) -> set[object]:
    """Its variables and functions, and those on which the size of a matrix or the support of a density depends."""
    functions = {call.value[0] for call in term.parts("declared")}
    sizes = [size for symbol in term.free if symbol.is_Matrix for size in symbol.shape]
    ends = (
        [end for f in scope.functions.values() if f.function in functions for end in f.density_on or ()]
        if scope
        else []
    )
    return {*term.free, *functions, *(symbol for each in (*sizes, *ends) for symbol in sp.S(each).free_symbols)}


def connected(conditions: list[Term], terms: Iterable[Term], scope: Scope | None) -> tuple[list[Term], set[object]]:
    """The conditions that share a name with the terms, directly or through others, and all the names met."""
    names: set[object] = set().union(*(names_in(term, scope) for term in terms))
    waiting = {condition: names_in(condition, scope) for condition in conditions}
    while reached := [condition for condition, own in waiting.items() if not own.isdisjoint(names)]:
        names.update(*map(waiting.pop, reached))
    return [condition for condition in conditions if condition not in waiting], names
