"""A goal about moments, as one about unknown numbers and matrices that the other methods can take."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import Remainder
from vsderive.language.expectation import Expectation, MatrixExpectation, expectation
from vsderive.verify.prover.core import NONNEGATIVE, NONPOSITIVE, POSITIVE, Bounds, Context, Goal, NoProof
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.signs.sets import Signs
from vsderive.verify.prover.probability.assumed import Setting
from vsderive.verify.prover.probability.indicators import Indicator, without_indicators
from vsderive.verify.prover.probability.sources import outermost

_LOCAL = (sp.Limit, sp.Derivative, sp.Subs)


def _bound_variables(expression: sp.Basic, kinds: tuple[type, ...]) -> set[sp.Basic]:
    found = set()
    for part in expression.atoms(*kinds):
        if isinstance(part, sp.Derivative):  # its order may be a symbol
            found |= {variable for variable, _ in part.variable_count}
        else:
            found |= {part.args[1]} if isinstance(part, sp.Limit) else set(part.variables)
    return found


def free_standing(expression: sp.Basic) -> list[sp.Basic]:
    """The outermost expectations, without those that depend on the variable of an operator around them."""
    bound = _bound_variables(_emptied(expression), (sp.Sum, sp.Integral, sp.Product))
    return [node for node in sp.ordered(set(outermost(expression))) if not node.free_symbols & bound]


def _emptied(expression: sp.Basic) -> sp.Basic:
    """With each expectation as a function of its free variables, which hides the operators inside."""
    scalars = [node for node in outermost(expression) if isinstance(node, Expectation)]
    return expression.xreplace({n: sp.Function("E")(*(s for s in n.free_symbols if s.is_Symbol)) for n in scalars})


class Unknowns:
    """`context` grows with what is known of each unknown. The same moment is always the same unknown."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.algebra, self.model = setting, setting.algebra, setting.algebra.model
        self.context = setting.algebra.context
        self.values: dict[sp.Basic, sp.Expr] = {}
        self._functions: dict[sp.Basic, type] = {}
        self._rows: dict[sp.Basic, sp.Symbol] = {}

    def goal(self, lhs: sp.Expr, relation: str, rhs: sp.Expr, *facts: sp.Basic) -> Goal:
        """The goal in unknowns, under the assumptions and these further facts."""
        sides = self.replaced(lhs), self.replaced(rhs)
        stated = []
        for fact in (*self.setting.facts, *facts):
            with suppress(NoProof):
                stated.append(self.replaced(fact))
        context = self.context.assuming(*stated)
        if self.model.sources_of(sides) and not any(map(self._has_bound_rows, sides)):
            rows = {row for row in self.model.sources_of(sides) if self.model.is_row(row)}
            context = self._with_rows(context, rows)
            sides = sides[0].xreplace(self._rows), sides[1].xreplace(self._rows)
        return Goal(sides[0], relation, sides[1], context)

    def replaced(self, expression: sp.Basic) -> sp.Basic:
        if expression.is_Relational:
            return expression.func(*map(self.replaced, expression.args), evaluate=False)
        nodes, outer = set(outermost(expression)), _emptied(expression)
        moving = _bound_variables(outer, _LOCAL)
        moving |= _bound_variables(sp.Tuple(*outer.atoms(*_LOCAL)), (sp.Integral,))
        # A moment need not be continuous in its parameters, as a declared function is.
        if nodes and (outer.has(Remainder) or any(node.free_symbols & moving for node in nodes)):
            raise NoProof
        bound = _bound_variables(outer, (sp.Sum, sp.Integral, sp.Product))
        changes = {node: self._of(node, list(sp.ordered(node.free_symbols & bound))) for node in sp.ordered(nodes)}
        plain = without_indicators(expression.xreplace(changes))
        if any(isinstance(node, MatrixExpectation) for node in nodes):  # the means then cancel
            plain = plain.replace(lambda part: isinstance(part, sp.MatAdd), lambda part: part.doit())
        return plain

    def _of(self, node: sp.Basic, bound: list[sp.Symbol]) -> sp.Expr:
        if bound and isinstance(node, Expectation):
            slots = [
                sp.Dummy("slot", dummy_index=place, integer=bool(old.is_integer)) for place, old in enumerate(bound)
            ]
            pattern = node.xreplace(dict(zip(bound, slots, strict=True)))
            sign = {"nonnegative" if node.body.is_nonnegative else "real": True}
            key = sp.Tuple(pattern, sp.Symbol(*sign))
            return self._functions.setdefault(key, sp.Function(f"moment{len(self._functions) + 1}", **sign))(*bound)
        if bound:
            raise NoProof
        if node not in self.values:
            self.values[node] = self._number(node) if isinstance(node, Expectation) else self._matrix(node)
        return self.values[node]

    def _number(self, node: Expectation) -> sp.Expr:
        signs = self.signs_of(node.body)
        bounds = Bounds()
        if self.model.is_variable(node.body):
            record = self.model.record(node.body)
            if not self.model.sources_of([record.low, record.high]):
                bounds = Bounds(record.low, record.high, record.low_open, record.high_open)
        if all(self.is_two_valued(factor) for factor in sp.Mul.make_args(node.body)):
            bounds = Bounds(sp.S.Zero, sp.S.One)
        elif bounds.low is -sp.oo and signs <= NONNEGATIVE:
            bounds = Bounds(sp.S.Zero, bounds.high, signs <= POSITIVE, bounds.high_open)
        elif bounds.high is sp.oo and signs <= NONPOSITIVE:
            bounds = Bounds(bounds.low, sp.S.Zero, bounds.low_open, 0 not in signs)
        sign = "positive" if bounds.low.is_positive or bounds.low_open else "nonnegative"
        symbol = sp.Dummy(written(node), **{sign if bounds.low.is_nonnegative else "real": True})
        self.context = self.context.with_bounds(symbol, bounds)
        return symbol

    def signs_of(self, quantity: sp.Expr) -> Signs:
        """The signs that a random quantity may have."""
        plain = self.replaced(quantity)
        rows = {row for row in self.model.sources(plain) if self.model.is_row(row)}
        context = self._with_rows(self.context, rows) if rows else self.context
        return context.signs(plain.xreplace({row: self._rows[row] for row in rows}))

    def is_two_valued(self, factor: sp.Expr) -> bool:
        is_coin = self.model.is_variable(factor) and self.model.record(factor).is_two_valued
        return is_coin or isinstance(factor, Indicator)

    def _matrix(self, node: MatrixExpectation) -> sp.MatrixExpr:
        """E(v w') is a covariance plus the product of the means, and a vector's own covariance is semidefinite."""
        body, mark = node.body, f"#{len(self.values) + 1}"
        symbol = sp.MatrixSymbol(f"{written(node)}{mark}", *node.shape)
        if not (body.is_MatMul and len(body.args) == 2 and body.args[0].is_Matrix and body.args[0].cols == 1):
            return symbol
        v, w = body.args[0], body.args[1].T
        symbol = sp.MatrixSymbol(f"Cov({written(v)}, {written(w)}){mark}", *node.shape)
        self.values[node] = symbol  # so that the means get other marks
        if v == w:
            self.context = self.context.with_matrix(symbol, "positive semidefinite")
        means = [self.replaced(self.algebra.normal(expectation(part, node.given))) for part in (v, w)]
        return symbol + means[0] * means[1].T

    def _has_bound_rows(self, expression: sp.Basic) -> bool:
        rows = {part for part in expression.atoms(AppliedUndef) if self.model.is_row(part)}
        return not rows <= self.model.sources(expression)

    def _with_rows(self, context: Context, rows: set[sp.Basic]) -> Context:
        """Each row as a variable with its range, and with what is assumed of any one row."""
        facts = [*context.facts, *self._for_other_rows({row.args[0] for row in rows})]
        rows |= {row for row in self.model.sources_of(facts) if self.model.is_row(row)}
        for row in sp.ordered(rows):
            record = self.model.record(row)
            kept = {fact: True for fact in ("real", "integer", "positive", "nonnegative") if getattr(row, f"is_{fact}")}
            symbol = self._rows.setdefault(row, sp.Dummy(f"{row.name}[{written(row.args[0])}]", **kept))
            bounds = Bounds(record.low, record.high, record.low_open, record.high_open, record.integer)
            context = context.with_bounds(symbol, bounds)
        plain = [
            fact.func(*(side.xreplace(self._rows) for side in fact.args), evaluate=False)
            for fact in facts
            if fact.is_Relational
        ]
        return context.keeping(lambda fact: not fact.is_Relational).assuming(*plain)

    def _for_other_rows(self, indices: set[sp.Expr]) -> Iterator[sp.Basic]:
        for fact in self.algebra.context.facts:
            sources = self.model.sources(fact)
            is_one_row = len({row.args for row in sources}) == 1 and all(map(self.model.is_row, sources))
            if is_one_row and all(self.model.record(row).rows == "iid" for row in sources):
                old = next(iter(sources)).args[0]
                yield from (self.model.with_indices(fact, {old: index}) for index in sp.ordered(indices))
