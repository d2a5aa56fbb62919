"""Estimates of random quantities. By Chebyshev's inequality, each is its mean plus O_p of its standard deviation."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from vsderive.functions import breaks
from vsderive.language import OPERATORS, Remainder
from vsderive.language.expectation import EXPECTATIONS, Expectation, expectation, variance
from vsderive.verify.prover.algebra.continuity import is_smooth_at, nonzero_divisors, require_supports
from vsderive.verify.prover.algebra.differentiation import by_dependence, taylor_coefficients
from vsderive.verify.prover.algebra.factor_shapes import coefficients
from vsderive.verify.prover.algebra.normal_form import simplified, tidy
from vsderive.verify.prover.calculus.change_of_variable import with_expanded_arguments
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.kernels import is_tame, is_under_a_kernel, kernel_arguments
from vsderive.verify.prover.calculus.linearity import in_assumed_terms
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof, assume, outer_operators, outermost, stand_in
from vsderive.verify.prover.core.expressions import as_jet, has_infinity, jets_in, written
from vsderive.verify.prover.core.notes import notes
from vsderive.verify.prover.orders.estimates import Estimates
from vsderive.verify.prover.orders.regime import Regime
from vsderive.verify.prover.orders.sizes import Unknown
from vsderive.verify.prover.probability.assumed import model_of
from vsderive.verify.prover.probability.moments import in_moments


class RandomEstimates(Estimates):
    """`context` is the goal's own, with its moments. With `splits`, random sums are multiplied out first."""

    def __init__(self, regime: Regime, context: Context, ask: Ask, order: int = 3, splits: bool = False) -> None:
        super().__init__(regime, order)
        self.context, self.model, self._ask, self._splits = context, model_of(context), ask, splits
        self.deviations: dict[sp.Symbol, tuple[sp.Expr, sp.Expr]] = {}  # (S - E(S))/scale, with its S and scale
        self.has_random_sums = False
        self.laws_move = bool(regime.tied or self.model.parameters & {*regime.bases})

    def of(self, e: sp.Expr) -> sp.Expr:
        """The estimate of an expression whose expectations are not yet worked out."""
        return self(self._worked_out(e))

    def _worked_out(self, e: sp.Expr) -> sp.Expr:
        if any(node.has(Remainder, *self.unknowns) for node in e.atoms(*EXPECTATIONS)):
            raise NoProof
        if e.has(*EXPECTATIONS):
            e, assumptions = in_moments(e, self.context, self._ask)
            assume(*assumptions)
            if any(self.varies(power.exp) for power in e.atoms(sp.Pow)):
                e = simplified(e, self.regime.context)
        return e

    def of_moment(self, moment: sp.Expr) -> sp.Expr:
        """For one that the proof brings in, so that nothing else shows its integrals to converge."""
        value = self(worked_out := self._worked_out(moment))
        for each in sp.ordered({*outer_operators(worked_out), *outer_operators(value)}):
            if not self._moves(each):
                self._require_a_value(each)
        return value

    def _require_a_value(self, operator: sp.Expr) -> None:
        if not (proof := self._ask(Goal.exists(operator, self.context))):
            raise NoProof
        assume(*(sentence for step in proof.walk() for sentence in step.assumes))

    def learn_divisors(self, *sides: sp.Expr) -> None:
        """Where the claim is defined, a moment that it divides by is not 0."""
        for divisor in (fact.lhs for side in sides for fact in nonzero_divisors(side) if fact.has(*EXPECTATIONS)):
            if not self.varies(value := self.of(divisor)):
                self.regime.context = self.regime.context.assuming(sp.Ne(value, 0, evaluate=False))

    def _moves(self, e: sp.Expr) -> bool:
        return super()._moves(e) or bool(self.model.sources(e)) or (self.laws_move and e.has(*EXPECTATIONS))

    def _constant(self, e: sp.Expr) -> sp.Expr:
        """With a plain name for each moment, so that no case split reaches into it."""
        if any(each.has(*EXPECTATIONS) for each in outer_operators(e)):
            e = e.xreplace({each: stand_in(each, "unknown") for each in outer_operators(e) if each.has(*EXPECTATIONS)})
        return super()._constant(e.xreplace({node: stand_in(node, "unknown") for node in e.atoms(*EXPECTATIONS)}))

    def _estimate(self, e: sp.Expr) -> sp.Expr:
        if isinstance(e, Expectation) and self._moves(e) and not self.model.sources(e):
            return self._local_moment(e)
        if not self.model.sources(e) or e.is_Add or e.is_Mul or e.has(Remainder, *self.unknowns):
            return super()._estimate(e)
        if isinstance(product := e.as_base_exp()[0], sp.Product) and product.function.is_positive:
            return self(sp.exp(e.as_base_exp()[1] * sp.Sum(sp.log(product.function), *product.limits)))
        if (e.is_Pow or e.is_Function or as_jet(e)) and e.has(sp.Sum) and not self.model.is_variable(e):
            return super()._estimate(e)  # the delta method
        if not (self.varies(e) or self.laws_move):
            return self.unknown(e, Unknown(random=True))
        if not isinstance(e, sp.Sum):
            return self._by_chebyshev(e)
        self.has_random_sums = True
        if self._splits:
            return self._multiplied_out(e)
        factor, body = e.function.as_independent(*e.variables, as_Add=False)
        return self(factor) * self._by_chebyshev(sp.Sum(body, *e.limits))

    def _total_size(self, e: sp.Expr, term: sp.Expr) -> sp.Expr:
        whole = e.func(sp.Abs(term.as_independent(*e.variables, as_Add=False)[1]), *e.limits)
        if isinstance(e, sp.Sum) and has_infinity(sp.Tuple(*e.limits)):
            self._require_a_value(whole)  # a remainder may take the sign of each term
        if isinstance(e, sp.Integral) and self.laws_move and (self.model.sources(whole) or whole.has(*EXPECTATIONS)):
            raise NoProof  # Taylor's error is bounded only for a fixed value of the random variable
        return super()._total_size(e, term)

    def _by_chebyshev(self, e: sp.Expr) -> sp.Expr:
        if e.has(*EXPECTATIONS) and not isinstance(e, sp.Sum):
            raise NoProof
        name, mean = self.unknown(e.as_dummy(), Unknown(random=True)), self.of_moment(expectation(e))
        if name not in self.deviations:
            scale = sp.Add(*(sp.sqrt(monomial) for monomial, _ in self.ceilings(self.of_moment(variance(e)))))
            self.deviations[name] = (e, scale)
            statement = f"{written(e)} == its mean + O_p({written(scale)})"
            notes().lemmas.append(Proof("Chebyshev's inequality", statement=statement))
        return mean + self.deviations[name][1] * name

    def _multiplied_out(self, e: sp.Sum) -> sp.Expr:
        with suppress(NoProof):
            return self._in_local_moments(e)
        form = in_assumed_terms(e, self.regime.context, closed_form)
        sums = [each for each in outer_operators(form) if self.model.sources(each)]
        return self(form.xreplace({each: self._by_chebyshev(each) for each in sums}))

    def _window(self, body: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """The one observation that is under a kernel, with the centre and the width, which tends to 0."""
        context, t = self.regime.context, sp.Dummy(real=True)
        rows = [row for row in self.model.sources(body) if kernel_arguments(body.xreplace({row: t}), t, context)]
        if len(rows) != 1 or body.has(*OPERATORS, *EXPECTATIONS):
            raise NoProof
        level, slope = coefficients(kernel_arguments(body.xreplace({rows[0]: t}), t, context)[0], t, 1)
        centre, width = -level / slope, context.sign(slope) / slope
        if self._moves(centre) or self.level(self(width)) != 0:
            raise NoProof
        return rows[0], centre, width

    def _in_local_moments(self, e: sp.Sum) -> sp.Expr:
        """With X = x + h*U, Taylor's theorem leaves sums of K(U)*U**j, which the parts of a local polynomial share."""
        (body, index, low, high), context = outermost(e), self.regime.context
        i, u, h = stand_in(sp.Symbol("i"), "line", integer=True), sp.Dummy("u", real=True), sp.Dummy("h", real=True)
        row, centre, width = self._window(body := body.xreplace({index: i}))
        body, errors = with_expanded_arguments(body.subs(row, centre + width * u), u), list[sp.Expr]()
        for call, jet in jets_in(body).items():
            if call.has(u) and context.kernel_order(jet) and any(map(self._moves, jet[2])):
                raise NoProof
            if call.has(u) and not context.kernel_order(jet):
                moved = call.subs(u, h / width)
                is_regular = is_smooth_at(moved, h, sp.S.Zero, context) and is_tame(moved, h, context)
                edges = (each.at for each in breaks(moved) if each.kind == "edge" and each.at.has(h))
                # One bound on the error must serve all rows, even one that falls near a distant pole.
                if self._moves(moved) or moved.has(i) or not is_regular or not all(map(context.is_nonzero, edges)):
                    raise NoProof
                require_supports(moved, [h], context)
                assume(f"{jet[0].__name__} and its derivatives grow no faster than a power.")
                errors.append(sp.Dummy())
                terms = enumerate([*taylor_coefficients(moved, h, self._order), errors[-1]])
                body = body.xreplace({call: sp.Add(*(number * (width * u) ** j for j, number in terms))})
        total = sp.S.Zero
        for part, factor in by_dependence(tidy(body, context), u, i, *errors).items():
            if not is_under_a_kernel(part, u, context) or not part.is_polynomial(*errors, sp.Dummy()):
                raise NoProof
            if part.has(*errors):  # by Markov's inequality, and since a kernel's tails absorb any power of U
                kernel = sp.Mul(*(f for f in sp.Mul.make_args(part) if f.has(u) and not f.is_polynomial(u)))
                rest = part.as_independent(u, *errors, as_Add=False)[0]
                size = sp.Abs(kernel) * (1 if rest == 1 else 1 + rest**2)
                mean = self.of_moment(expectation(sp.Sum(size.subs(u, (row - centre) / width), (i, low, high))))
                ceiling = sp.Add(*(monomial for monomial, _ in self.ceilings(mean)))
                total += self(factor) * ceiling * self.unknown(sp.Dummy(), Unknown(random=True))
            else:
                total += self(factor) * self._by_chebyshev(sp.Sum(part.subs(u, (row - centre) / width), (i, low, high)))
        return total

    def _local_moment(self, node: Expectation) -> sp.Expr:
        """E(K((x - X)/h)*g(Y)) is no larger than the mean of the kernel, if that of g(Y) given X is bounded."""
        row = self._window(node.body)[0]
        others, weight = node.body.as_independent(row, as_Add=False)
        if node.given or self.laws_move or others == 1 or self.varies(others) or self.model.sources(weight) != {row}:
            raise NoProof
        assume(f"E(Abs({written(others)}), given={written(row)}) is bounded.")
        return self._bounded_times(self.of_moment(expectation(sp.Abs(weight))), sp.S.Zero)
