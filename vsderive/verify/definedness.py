"""A proof covers the points where both sides are defined. This shows that there are such, and that they are all but a
few singular ones. It works from what the terms require, so it also sees what sympy has cancelled.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from flint import ctx
from sympy.core.function import AppliedUndef

from vsderive.evaluation import Setting, compiled, matrices
from vsderive.functions import breaks
from vsderive.functions.balls import NoValue, ball
from vsderive.functions.regularity import own_breaks
from vsderive.language import OPERATORS, Claim, Opaque, Range, Requirement, Term, lift, lower
from vsderive.language.derivatives import successive_derivatives
from vsderive.language.expectation import EXPECTATIONS, is_mean_square
from vsderive.language.lowering import ORDERS
from vsderive.language.terms import ZERO
from vsderive.verify.probability.consequences import is_in_probability
from vsderive.verify.probability.meaning import may_have_an_atom
from vsderive.verify.probability.names import has_chance
from vsderive.verify.prover import Context, Goal, Proof, closed_form, exists, prove, split_cases, stays_nonzero
from vsderive.verify.prover.core import NoProof
from vsderive.verify.prover.core.expressions import MATRICES, is_opaque
from vsderive.verify.prover.core.numbers import sampled
from vsderive.verify.prover.limits.leading_terms import may_jump
from vsderive.verify.prover.probability.assumed import without_moments
from vsderive.verify.prover.probability.moments import in_moments
from vsderive.verify.refuter.comparison import Comparison, is_limiting
from vsderive.verify.sampling.space import Space

_SINGULAR = ("nonzero", "smooth", "invertible")


class Unmet(Exception):
    """What keeps a proof from being one of the claim. It completes the sentence "..., but"."""


class Definedness:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.claim, self.context = comparison, comparison.claim, comparison.space.context
        self.needs = [self._localised(need) for need in self.claim.requires]

    def _localised(self, need: Requirement) -> Requirement:
        """In an asymptotic claim, only the neighbourhood of the limit matters."""
        asymptotics = self.comparison.asymptotics
        for quantity, point in asymptotics.paths.tendings if asymptotics else ():
            if quantity.kind == "variable" and need.expression.has(quantity.value):
                need = replace(need, ranges=(Range(quantity.value, lower(point), lower(point), "limit"), *need.ranges))
        return need

    def existence(self) -> list[Proof]:
        """The proofs that each integral, series and limit exists, unless it is claimed to be infinite."""
        sides, proofs = sp.Tuple(self.claim.lhs, self.claim.rhs), []
        is_about_infinity = any(side in (sp.oo, -sp.oo) for side in sides)
        for need in (need for need in self.needs if need.need == "finite"):
            inner = _inside(need, self.context)
            if (is_about_infinity and sides.has(need.expression)) or not need.expression.has(*OPERATORS, *EXPECTATIONS):
                continue
            if proof := exists(need.expression, inner):
                proofs.append(proof)
            elif not inner.is_empty():
                raise Unmet(f"{need.source} was not shown to exist")
        return proofs

    def jumps_under_integrals(self) -> list[tuple[Term, Term, sp.Expr, sp.Expr]]:
        """Each integral, with a derivative in it, what that differentiates, and where that may jump."""
        return [
            (integral, derivative, body, sp.sin(sp.pi * step.at) if step.whole else step.at)
            for integral in self.comparison.sides.parts("integral")
            for derivative in integral.args[0].parts("derivative")
            for body in successive_derivatives(derivative)[:-1] or successive_derivatives(derivative)
            for step in breaks(body)
            if step.kind == "jump" and step.at.has(derivative.args[1].value)
        ]

    def is_no_jump(self, integral: Term, derivative: Term, body: sp.Expr, at: sp.Expr) -> bool:
        """Whether the body is continuous where `at` is 0, or the integral does not pass there."""
        (x, point), (t, low, high) = map(lower, derivative.args[1:3]), map(lower, integral.args[1:])
        place = at.subs(x, point)
        inner = _inside(
            Requirement(place, "smooth", derivative, ranges=(Range(t, low, high, "integral"),)), self.context
        )
        is_continuous = not place.has(t) or (
            at.free_symbols <= body.free_symbols and not may_jump(body, x, at, self.context)
        )
        return is_continuous or bool(prove(Goal(sp.Abs(place), ">", sp.S.Zero, inner)))

    def require_real(self) -> None:
        """No part may fail to be real, or be singular, on a whole region."""
        for need in self.needs:
            if self._may_divide_by_an_atom(need) and not self._is_regular(need):
                raise Unmet(f"{need.source} may be singular with a positive probability")
            if not (_is_met(need, self.context) or self._is_met_in_probability(need)):
                what = "real throughout" if need.need == "nonnegative" else "singular only at isolated points"
                raise Unmet(f"{need.source} was not shown to be {what}")

    def _may_divide_by_an_atom(self, need: Requirement) -> bool:
        """In an expectation, a law or a limit in probability, a value with a positive probability is not isolated."""
        claim, divisor = self.claim, need.where if need.expression == 0 else need.expression
        if need.need != "nonzero" or not claim.scope.random or not may_have_an_atom(claim.scope, divisor):
            return False
        if any(need.source in moment.walk() for side in (claim.left, claim.right) for moment in side.parts("moment")):
            return True
        if is_in_probability(claim):
            return not stays_nonzero(need.expression, self.context)
        return claim.right.kind == "law"

    def _is_met_in_probability(self, need: Requirement) -> bool:
        is_plain = need.need == "nonnegative" and all(r.kind == "limit" for r in need.ranges)
        is_settled = is_plain and is_in_probability(self.claim) and stays_nonzero(need.expression, self.context, ">")
        return bool(is_settled) or (is_plain and is_mean_square(need.expression))

    def allowed_point(self) -> list[str]:
        """For a claim that could be evaluated nowhere: what must be granted for its assumptions to be met somewhere.

        For plain numbers, a point must be found. For functions and matrices the search is too weak to insist on that.
        """
        space, claim = self.comparison.space, self.claim
        if not any(len(each.free) > 1 or each in claim.scope.facts for each in space.assumptions.conditions):
            return []
        if has_chance(claim):  # its trial has found a model
            return []
        is_plain = not (space.functions or space.matrices)
        if any(
            next(space.points(1, kind, tries=300 if is_plain else 8), None) for kind in ("generic", "special", "wide")
        ):
            return []
        if is_plain:
            raise Unmet("no point was found that meets the assumptions")
        if claim.relation in ORDERS:
            is_equation = claim.relation == "=="
            contrary = "==" if is_equation else "<" if ">" in claim.relation else ">"
            other = claim.rhs + sp.OneMatrix(*claim.rhs.shape) if claim.rhs.is_Matrix else claim.rhs + int(is_equation)
            if not self.comparison.asymptotics and prove(Goal(claim.lhs, contrary, other, self.context)):
                raise Unmet("the assumptions contradict one another, so the claim says nothing")
        return ["The assumptions can all be met."]

    def require_a_point(self) -> None:
        """For a claim that could be evaluated nowhere: one allowed point must keep clear of every singularity."""
        asymptotics = self.comparison.asymptotics
        if asymptotics and asymptotics.limits[0] and not asymptotics.paths.is_reached():
            raise Unmet("no way to its limit was found that meets the assumptions")
        doubtful = [need for need in self.needs if need.need in _SINGULAR and not self._is_regular(need)]
        if asymptotics:
            doubtful = [n for n in doubtful if n.need != "nonzero" or not stays_nonzero(n.expression, self.context)]
        numbers = self._without_chance(doubtful) if doubtful and has_chance(self.claim) else self.comparison
        for point in numbers.space.points(4) if doubtful else ():
            sizes = (
                sp.Determinant(n.expression) if n.need == "invertible" else n.expression
                for n in doubtful
                if not n.ranges
            )
            values = (numbers.value(size, point) for size in sizes)
            inner = (need for need in doubtful if need.ranges)
            if all(value is not None and not value.contains(0) for value in values) and all(
                map(self._is_not_zero, inner)
            ):
                return
        if doubtful:
            raise Unmet(f"it was not shown to be defined anywhere, because of {doubtful[0].source}")

    def _without_chance(self, needs: list[Requirement]) -> Comparison:
        """Random variables as plain numbers, for one outcome. An expectation then has no value."""
        parts = [lift(need.expression) for need in needs if not need.expression.has(*EXPECTATIONS)]
        scope = self.claim.scope.restated([fact for fact in self.claim.scope.facts if not fact.has("moment")], {})
        return Comparison(Claim(Term("and", None, tuple(parts)), "==", ZERO, scope), Context.of(scope))

    def _is_not_zero(self, need: Requirement) -> bool:
        """Under an integral or a limit, it may vanish here and there. Whether those exist is asked apart."""
        if need.need == "invertible" or any(r.kind == "sum" and need.expression.has(r.symbol) for r in need.ranges):
            return False
        space = Space(self.context, [need.expression])
        for point in space.points(3):
            with suppress(NoValue, AttributeError):
                values = space.realise(point, setting := Setting())
                if not ball(compiled(need.expression)(setting, values)).contains(0):
                    return True
        return False

    def _is_regular(self, need: Requirement) -> bool:
        if need.need == "invertible":
            declared = self.claim.scope.matrices.get(str(need.expression))
            is_declared = bool(declared and declared.kind in ("invertible", "orthogonal", "positive definite"))
            return is_declared or self.context.is_nonzero(sp.Determinant(need.expression))
        inner = _inside(need, self.context)
        return (inner.is_nonnegative if need.need == "ordered" else inner.is_nonzero)(
            need.expression
        ) or inner.is_empty()

    def left_out(self) -> Iterator[Requirement]:
        """The parts of the claim that may be singular, or run backwards, at allowed points."""
        for need, stated in zip(self.needs, self.claim.requires, strict=True):
            if need.need == "nonzero" and not stated.ranges and need.ranges:
                # The limit passes the zeros of a divisor by, but not those of a factor that stays fixed.
                fixed = need.expression.as_independent(*(r.symbol for r in need.ranges), as_Add=False)[0]
                need = replace(stated, expression=fixed)
            is_pointwise = need.need in ("nonzero", "smooth") and all(r.kind == "sum" for r in need.ranges)
            if (is_pointwise or need.need in ("invertible", "ordered")) and not self._is_regular(need):
                yield need

    def regular_points(self) -> Context:
        """The context without the singular points that the claim leaves out."""
        plain = [need for need in self.claim.requires if need.where == sp.true and not need.ranges]
        divisors = (need.expression for need in plain if need.need == "nonzero" and not need.expression.is_number)
        return self.context.assuming(*(sp.Ne(divisor, 0, evaluate=False) for divisor in divisors))


def misread_part(claim: Claim) -> Term | None:
    """A part whose value sympy has changed. This can be tested where the whole claim cannot be evaluated."""
    pending = [claim.left, claim.right, *claim.scope.facts]
    while pending:
        part = pending.pop()
        is_value = isinstance(lower(part), sp.Expr) and not part.has("remainder", "foreign")
        if not is_value or any(map(is_limiting, part.walk())):
            pending += part.args
        elif part.has("function", "pow", "cases", "sum", "product", "derivative") and _differs(part):
            return part
    return None


def _differs(part: Term) -> bool:
    space = Space(Context(), [part])
    for point in (*space.points(3), *space.points(10, "special")):
        with suppress(NoValue, TypeError, AttributeError), ctx.workprec(128):
            values = space.realise(point, setting := Setting(work_left=20_000))
            own, read = (compiled(each)(setting, values) for each in (part, lower(part)))
            gaps = matrices.difference(own, read) if matrices.is_matrix(own) else [own - read]
            if not all(ball(gap).contains(0) for gap in gaps):
                return True
    return False


def _inside(need: Requirement, context: Context) -> Context:
    for r in need.ranges:
        if r.kind == "sum" or (r.kind == "integral" and _is_ordered(r.low, r.high, context)):
            context = context.with_variable(r.symbol, r.low, r.high, r.kind == "sum", open=r.kind == "integral")
        elif r.kind == "integral":
            within = sp.And(r.symbol > r.low, r.symbol < r.high) | sp.And(r.symbol < r.low, r.symbol > r.high)
            context = context.assuming(within)
    return context.assuming(need.where)


def _is_ordered(low: sp.Expr, high: sp.Expr, context: Context) -> bool:
    return low == -sp.oo or high == sp.oo or context.is_nonnegative(high - low)


def _is_met(need: Requirement, context: Context) -> bool:
    if need.need not in ("nonnegative", "nonzero", "smooth"):
        return True
    expression, inner = need.expression, _inside(need, context)
    if need.need == "nonnegative":
        if inner.is_nonnegative(expression) or inner.is_empty() or _is_met_by_a_sequence(need):
            return True
        if any(r.kind == "limit" and expression.has(r.symbol) for r in need.ranges):
            return _is_eventually_positive(need, inner)
        return prove(Goal(expression, ">=", sp.S.Zero, inner)) is not None
    if need.need == "nonzero" and _leaves_a_support(need, inner):
        return False
    if expression.has(*EXPECTATIONS) and not inner.is_nonzero(expression):  # under a law, it is a known function
        with suppress(NoProof):
            expression, inner = in_moments(expression, context, prove)[0], without_moments(inner)
    # A pole on the very edge of the allowed values, as of gamma(n - 1), is only a singular point.
    where = sp.Gt(need.where.gts, need.where.lts) if isinstance(need.where, sp.Le | sp.Ge) else need.where
    # One singular term spoils every sum that reaches it.
    is_whole = all(symbol.is_integer for symbol in expression.free_symbols) and not is_opaque(expression)
    if is_whole and any(r.kind == "sum" and expression.has(r.symbol) for r in need.ranges):
        is_regular = inner.is_nonzero(expression)
    else:
        is_regular = _vanishes_on_no_region(expression, inner)
    return is_regular or _inside(replace(need, where=where), context).is_empty()


def _leaves_a_support(need: Requirement, inner: Context) -> bool:
    """Whether an integral or a sum may divide by a density where that is 0 throughout."""
    bound = [r.symbol for r in need.ranges if r.kind != "limit"]
    factors = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(need.expression))
    for call in (each for each in factors if isinstance(each, AppliedUndef)):
        declared = inner.declaration(call.func)
        low, high = (declared and declared.density_on) or (-sp.oo, sp.oo)
        if not all(inner.at_most(low, x) and inner.at_most(x, high) for x in call.args if x.has(*bound)):
            return not (inner.is_nonzero(call) or inner.is_empty())
    return False


def _is_met_by_a_sequence(need: Requirement) -> bool:
    """With a negative x, the limit of x**n can only be meant along whole numbers."""
    whole = {r.symbol: sp.Dummy(integer=True) for r in need.ranges if r.kind == "limit" and r.low.is_infinite}
    return bool(whole) and need.where.xreplace(whole) == sp.false


def _is_eventually_positive(need: Requirement, context: Context) -> bool:
    *_, limit = (r for r in need.ranges if r.kind == "limit" and need.expression.has(r.symbol))
    variable, point, step = limit.symbol, limit.low, sp.Dummy("t", positive=True)
    if point.is_infinite:
        paths = [sp.sign(point) / step]
    else:
        paths = [point + step] if context.is_nonnegative(variable - point) else [point + step, point - step]
    if not point.is_infinite and context.is_positive(need.expression.subs(variable, point)):
        return all(each.kind == "kink" for each in breaks(need.expression) if each.kind != "edge")
    for path in paths:
        near = need.expression.subs(variable, path)
        sizes = (closed_form(sp.Limit(near / step**power, step, 0, "+"), context) for power in (0, 1, 2))
        if not (context.is_nonnegative(near) or any(size == sp.oo or context.is_positive(size) for size in sizes)):
            return False
    return True


def _is_analytic(expression: sp.Expr, context: Context) -> bool:
    """But for poles. A branch point is a kink if its argument turns back there, as in asin(sin(x))."""
    if expression.has(Opaque) or any(each.kind != "edge" for each in breaks(expression)):
        return False
    # A pole under an arctangent is a jump, on one side of which the whole may be 0.
    poles = (each.at for call in expression.atoms(sp.atan) for each in breaks(call))
    branched = [power for power in expression.atoms(sp.Pow) if not power.exp.is_integer]
    branched += expression.atoms(sp.log, sp.asin, sp.acos, sp.asec, sp.acsc, sp.acosh, sp.LambertW)
    points = (each.at for part in branched for each in own_breaks(part) if not is_opaque(each.at))
    return all(context.is_nonnegative(at) or context.is_nonpositive(at) for at in poles) and all(
        at.is_number or (at.is_polynomial() and at.as_poly(*at.free_symbols).is_sqf) or context.is_nonzero(at)
        for at in points
    )


def _vanishes_on_no_region(expression: sp.Expr, context: Context, depth: int = 0, given: tuple = ()) -> bool:
    """An analytic expression that was found nonzero somewhere vanishes on no region. One with kinks may."""
    values = sampled(expression, context) if depth else []
    if expression == 0 or (values and not any(value > 0 or value < 0 for value in values)):
        # It may be 0 in a case that is one point, such as x == 0, and not in one such as floor(x) == 0.
        equations = (fact for fact in context.facts if isinstance(fact, sp.Eq) and fact not in given)
        return depth > 0 and any(all(each.kind == "edge" for each in breaks(e.lhs - e.rhs)) for e in equations)
    if _is_analytic(expression, context) or context.is_nonzero(expression):
        return True
    if expression.has(*EXPECTATIONS) or (expression.has(*OPERATORS) and expression.has(AppliedUndef, *MATRICES)):
        return True
    if expression.is_Mul or (expression.is_Pow and expression.exp.is_number):
        factors = expression.args if expression.is_Mul else [expression.base]
        return all(_vanishes_on_no_region(factor, context, depth, given) for factor in factors)
    if expression.has(*OPERATORS):
        value = closed_form(expression, context)
        return not value.has(*OPERATORS) and _vanishes_on_no_region(value, context, depth, given)
    if depth >= 5 or (cases := split_cases(expression, context)) is None:
        return False
    # A new variable in a piece is the integer part of a real one, and is 0 on a whole interval.
    return all(
        inner.is_nonzero(piece)
        if piece.free_symbols - expression.free_symbols
        else _vanishes_on_no_region(sp.expand(piece), inner, depth + 1, given if depth else context.facts)
        for piece, inner in cases
    )
