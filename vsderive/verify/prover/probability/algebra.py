"""The algebra of expectation: E is linear, pulls out what is given, and factors over independent parts.

What is left are expectations of connected monomials, which `monomials.py` takes as far as they go.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language.expectation import EXPECTATIONS, Expectation, MatrixExpectation, WholeSample
from vsderive.verify.prover.core import Ask, Context, NoProof
from vsderive.verify.prover.probability import counting, integration, monomials, operators, samples, vectors
from vsderive.verify.prover.probability.existence import MOMENTS_EXIST
from vsderive.verify.prover.probability.indicators import Zero, indicator, is_smooth, without_indicators
from vsderive.verify.prover.probability.polynomials import Terms, collected, terms
from vsderive.verify.prover.probability.sources import NOTHING, Model, Sources, is_condition

EVENT_IS_POSSIBLE = "An event that is conditioned on has positive probability."
PLACE_IS_POSSIBLE = "The values that are conditioned on can occur."
_OTHER_ROWS = sp.Dummy("others", integer=True)


class Algebra:
    """`context` has no expectation in it. `rules` gives assumed moments their values."""

    def __init__(self, model: Model, context: Context, ask: Ask) -> None:
        self.model, self.context, self.ask = model, context, ask
        self.known = counting.known_constraints(context)
        self.rules: dict[sp.Basic, sp.Expr] = {}
        self.roaming: set[sp.Symbol] = set()  # each k of which a rule on X[k] holds for every k
        self.pinned: list[sp.Basic] = []  # each X of which the goal has E(..., given=X == x)
        self.assumes: dict[str, None] = {}
        self._done: dict[tuple, sp.Expr] = {}
        self._open: set[tuple] = set()

    def assume(self, sentence: str) -> None:
        self.assumes[sentence] = None

    def add_rule(self, node: sp.Basic, value: sp.Expr) -> None:
        self.rules[node] = value
        self.forget()

    def forget(self) -> None:
        """What was worked out before, and what that took for granted."""
        self._done.clear()
        self.assumes.clear()

    @contextmanager
    def between(self, variable: sp.Symbol, low: sp.Expr, high: sp.Expr) -> Iterator[None]:
        """Work under an integral, whose range is known not to be reversed."""
        outer = self.context
        self.context = outer.with_variable(variable, low, high, bool(variable.is_integer), open=not variable.is_integer)
        try:
            yield
        finally:
            self.context = outer

    def terms(self, expression: sp.Expr, given: Sources = NOTHING) -> Terms:
        return terms(expression, partial(self.model.is_known, given=given))

    @staticmethod
    def terms_in(expression: sp.Expr, *variables: sp.Symbol) -> Terms:
        return terms(expression, lambda part: part.free_symbols.isdisjoint(variables))

    def normal(self, expression: sp.Basic) -> sp.Basic:
        """The expression with each expectation worked out, the innermost first."""
        if not expression.has(*EXPECTATIONS):
            return expression
        key = (expression, self.context)
        if key not in self._done:
            if isinstance(expression, EXPECTATIONS):
                self._done[key] = self._of_node(expression)
            else:
                self._done[key] = operators.around_expectations(self, expression)
        return self._done[key]

    def _of_node(self, node: Expectation | MatrixExpectation) -> sp.Expr:
        body = self.normal(node.body)
        if any(self.model.record(source).law is None for source in self.model.sources(body)):
            self.assume(MOMENTS_EXIST)
        conditions = [part for given in node.given if is_condition(given) for part in sp.And.make_args(given)]
        pinned = [place for condition in conditions if (place := integration.pinned_place(self, condition))]
        places = dict(pinned)
        if len(places) < len(pinned):
            raise NoProof("a variable is given two values")
        events = [indicator(part) for part in conditions if not integration.pinned_place(self, part)]
        given = frozenset(map(self.normal, (part for part in node.given if not is_condition(part)))) | set(places)
        given = frozenset(filter(self.model.sources, given))
        event = self.normal(sp.Mul(*events))
        if isinstance(body, sp.MatrixExpr):
            if conditions:
                raise NoProof("a matrix is conditioned on an event")
            return vectors.expect(self, body, given)
        value = self.expect(body * event, given)
        if body.has(sp.Sum):
            value = collected(value)
        if event != 1:
            value /= self._chance_of_condition(event, given)
        for variable, place in places.items():
            value = integration.at_place(self, value, variable, place)
            self.assume(PLACE_IS_POSSIBLE)
        if places and not self.model.is_known(value, given - set(places)):  # as X[1] is, given X[k] == x with k = 1
            raise NoProof("a variable that is given a value remains under another name")
        return value

    def _chance_of_condition(self, event: sp.Expr, given: Sources) -> sp.Expr:
        tied = self.model.sources_of(event.atoms(Zero))
        chance = self.expect(event, given)
        if chance == 0 or any(integration.is_continuous(self, source) for source in tied):
            raise NoProof("the condition has probability 0")
        # Under named laws, it may be 0 for a whole range of the parameters. A given value is one that can occur.
        known = [factor for factor in sp.Mul.make_args(chance) if not factor.has(*EXPECTATIONS, AppliedUndef)]
        for factor in known if not all(isinstance(step, Zero) for step in sp.Mul.make_args(event)) else ():
            if not (is_smooth(factor) or self.context.is_nonzero(without_indicators(factor))):
                raise NoProof("the condition may have probability 0")
        self.assume(EVENT_IS_POSSIBLE)
        return chance

    def expect(self, body: sp.Expr, given: Sources = NOTHING) -> sp.Expr:
        """E(body | given), where the expectations inside the body are already worked out."""
        parts = []
        for monomial, coefficient in self.terms(body, given).items():
            key = (monomial, given, self.context)
            if key not in self._done:
                self._done[key] = sp.S.One if monomial == 1 else samples.expect(self, monomial, given)
            parts.append(coefficient * self._done[key])
        return sp.Add(*parts)

    def of_distinct_rows(self, body: sp.Expr, given: Sources) -> sp.Expr:
        """The same, where rows with indices that look different are different rows."""
        parts = []
        for monomial, coefficient in self.terms(body, given).items():
            pieces = [] if monomial == 1 else self._independent_parts(monomial, given)
            parts.append(sp.Mul(coefficient, *(self._of_connected(*piece) for piece in pieces)))
        return sp.Add(*parts)

    def _of_connected(self, monomial: sp.Expr, given: Sources) -> sp.Expr:
        monomial = monomials.on_first_rows(self.model, monomial, given)
        key = ("connected", monomial, given, self.context)
        if key in self._open:  # the rules went round in a circle
            return monomials.moment(self, monomial, given)
        if key not in self._done:
            self._open.add(key)
            try:
                self._done[key] = monomials.expect(self, monomial, given)
            finally:
                self._open.discard(key)
        return self._done[key]

    def _independent_parts(self, monomial: sp.Expr, given: Sources) -> Iterator[tuple[sp.Expr, Sources]]:
        """The monomial in independent factors, each with those givens that bear on it."""
        model, factors = self.model, sp.Mul.make_args(monomial)
        whole = {sample for sample in given if isinstance(sample, WholeSample)}
        by_row = {}
        if whole and not any(isinstance(source, WholeSample) for source in model.sources(monomial)):
            indices = [*model.indices(monomial, *given), _OTHER_ROWS]
            by_row = {model.record(sample).head(index): sample for sample in whole for index in indices}
        givens = given - set(by_row.values()) | set(by_row)
        clusters = model.blocks(model.sources_of([*factors, *givens]))
        for link in map(model.sources, [*factors, *givens]):
            apart = [cluster for cluster in clusters if not cluster & link]
            clusters = [*apart, NOTHING.union(*(cluster for cluster in clusters if cluster & link))]
        for cluster in clusters:
            if part := [factor for factor in factors if model.sources(factor) & cluster]:
                bearing = {item for item in givens if model.sources(item) & cluster}
                joined = {sample for row, sample in by_row.items() if row in bearing and row.has(_OTHER_ROWS)}
                yield sp.Mul(*part), frozenset({item for item in bearing if by_row.get(item) not in joined} | joined)
