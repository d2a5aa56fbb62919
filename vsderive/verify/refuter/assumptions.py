"""The assumptions that bear on a claim, put in a form that points can be drawn from."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from flint import arb, fmpq
from sympy.core.function import AppliedUndef

from vsderive.verify.numeric.balls import Value, ball
from vsderive.verify.numeric.operations import truth
from vsderive.verify.numeric.program import Setting, compiled
from vsderive.verify.prover import Context
from vsderive.verify.roots import roots_of

_ELSEWHERE = [fmpq(k, 3) for k in range(-15, 16)] + [fmpq(k) for k in (-40, -12, 12, 40)]


@dataclass(frozen=True)
class End:
    """A lower (side 1) or upper (side -1) bound, in variables that are drawn earlier."""

    value: sp.Expr
    side: int
    is_open: bool


class Assumptions:
    """Equations are solved for a variable, linear inequalities become ends, and what is left is tested."""

    def __init__(self, context: Context, expressions: list[sp.Basic]) -> None:
        self.context = context
        facts, self.everything = _connected(context, expressions)
        declared = [symbol for symbol, _ in context.ranges]
        found = {symbol for symbol in self.everything.free_symbols if isinstance(symbol, sp.Symbol)}
        self.free = [s for s in declared if s in found] + sorted(found - set(declared), key=sp.default_sort_key)
        self.solved: dict[sp.Symbol, list[sp.Expr]] = {}
        self._guessed: list[sp.Eq] = []  # equations whose solutions may be spurious
        conditions = [fact for fact in facts if not (isinstance(fact, sp.Eq) and self._solve(fact))]
        self.ends: dict[sp.Symbol, list[End]] = {symbol: [] for symbol in self.free}
        bounds = [bound for symbol in (*self.free, *self.solved) for bound in context.conditions_on(symbol)]
        self.facts = [fact for fact in (*bounds, *conditions) if not self._make_end(fact)]
        self._roaming = [(fact, symbol) for fact in self.facts for symbol in _roaming(fact, expressions)]

    def constraints_on(self, name: str) -> list[sp.Expr]:
        """Quantities that must vanish and depend on this function alone, such as the first moment of a kernel."""
        equations = (fact for fact in self.facts if isinstance(fact, sp.Eq) and not _pointwise(fact))
        own = (e for e in equations if {call.func.__name__ for call in e.atoms(AppliedUndef)} == {name})
        return [equation.lhs - equation.rhs for equation in own if not equation.has(*self.solved, sp.MatrixExpr)]

    def hold(self, setting: Setting, values: dict[sp.Basic, Value]) -> bool:
        if not all(_is_met(fact, setting, values) for fact in self.facts):
            return False
        if not all(ball(compiled(e.lhs - e.rhs)(setting, values)).contains(0) for e in self._guessed):
            return False
        for fact, symbol in self._roaming:
            for other in _ELSEWHERE:
                moved = {**values, symbol: other}
                is_inside = all(truth(bound, setting, moved) for bound in self.context.conditions_on(symbol))
                if is_inside and (other.q == 1 or not symbol.is_integer) and not _is_met(fact, setting, moved):
                    return False
        return True

    def _solve(self, equation: sp.Eq) -> bool:
        if equation.lhs.is_Matrix or _pointwise(equation):
            return False
        if any(len(roots) > 1 and equation.has(s) for s, roots in self.solved.items()):
            return False
        gap = (equation.lhs - equation.rhs).subs({symbol: roots[0] for symbol, roots in self.solved.items()})
        options = [(symbol, roots) for symbol in reversed(self.free) if (roots := _roots(gap, symbol))]
        if not options and not gap.has(AppliedUndef, sp.MatrixExpr):
            options = [(symbol, roots) for symbol in reversed(self.free) if (roots := roots_of(gap, symbol))]
            self._guessed += [equation] if options else []
        if not options or any(root.has(sp.I) for _, roots in options for root in roots):
            return False
        symbol, roots = min(options, key=lambda option: (bool(option[0].is_integer), len(option[1])))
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


def _pointwise(fact: sp.Basic) -> set[sp.Symbol]:
    return {symbol for call in fact.atoms(AppliedUndef) for symbol in call.free_symbols} & fact.free_symbols


def _roaming(fact: sp.Basic, expressions: list[sp.Basic]) -> list[sp.Symbol]:
    """The variables of "f(x) > 0", if the claim also uses f elsewhere or its derivatives.

    It may then be meant for every x, and a witness must obey that reading too.
    """
    kinds = (AppliedUndef, sp.Derivative, sp.Subs)
    functions = [call.func for call in fact.atoms(AppliedUndef)]
    others = sp.Tuple(*expressions).atoms(*kinds) - fact.atoms(*kinds)
    return sorted(_pointwise(fact), key=sp.default_sort_key) if any(use.has(*functions) for use in others) else []


def _is_met(fact: sp.Basic, setting: Setting, values: dict[sp.Basic, Value]) -> bool:
    """An equation about functions is met if it is so to all the digits that quadrature gives."""
    if isinstance(fact, sp.Eq) and fact.has(AppliedUndef):
        gap = ball(compiled(fact.lhs - fact.rhs)(setting, values))
        return type(gap) is arb and gap.contains(0) and gap.rad() < 1e-9
    if isinstance(fact, sp.Eq) and fact.lhs.is_Matrix:
        return all(entry == 0 for entry in compiled(fact.lhs - fact.rhs)(setting, values).entries())
    return bool(truth(fact, setting, values))


def _names(expression: sp.Basic) -> set[object]:
    return {*expression.free_symbols, *(call.func for call in expression.atoms(AppliedUndef))}


def _connected(context: Context, expressions: list[sp.Basic]) -> tuple[list[sp.Basic], sp.Tuple]:
    """The facts that share names with the expressions, directly or not, and everything that they lead to."""
    parts, facts = dict.fromkeys(expressions), list[sp.Basic]()
    functions = context.scope.functions.values() if context.scope else ()
    while True:
        everything, size = sp.Tuple(*parts), len(parts)
        names = _names(everything)
        facts = [fact for fact in context.facts if not names.isdisjoint(_names(fact))]
        more = [*facts, *(sp.S(side) for matrix in everything.atoms(sp.MatrixSymbol) for side in matrix.shape)]
        more += [end for f in functions if f.function in names and f.density_on for end in f.density_on]
        for symbol, bounds in context.ranges:
            if symbol in names:
                more += [end for end in (bounds.low, bounds.high) if end.free_symbols]
            elif not names.isdisjoint(bounds.low.free_symbols | bounds.high.free_symbols):
                # A later variable's interval must not be empty.
                more += [symbol] if not (bounds.low.is_infinite or bounds.high.is_infinite) else []
        parts.update(dict.fromkeys(more))
        if len(parts) == size:
            return facts, everything
