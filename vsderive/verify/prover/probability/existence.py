"""That a mean exists. It is granted of variables with no named law, and must be shown of the others."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language.expectation import EXPECTATIONS, WholeSample
from vsderive.language.families import HEAVY_TAILED
from vsderive.verify.prover.core import NoProof, outer_operators
from vsderive.verify.prover.core.expressions import as_jet
from vsderive.verify.prover.probability.indicators import Indicator
from vsderive.verify.prover.probability.sources import Model, Sources

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

MOMENTS_EXIST = "The moments that the claim needs exist."
_BOUNDED = (Indicator, sp.sin, sp.cos, sp.atan, sp.tanh, sp.erf, sp.erfc, sp.sign)
# These grow no faster than a power of their arguments.
_TAME = (sp.Add, sp.Mul, sp.Abs, sp.Min, sp.Max, sp.floor, sp.ceiling, sp.Sum, sp.Tuple)
_TAME_IN_MATRICES = (sp.Trace, sp.Transpose, sp.ImmutableMatrix, sp.BlockMatrix, MatrixElement)


def require_a_mean(algebra: Algebra, quantity: sp.Expr) -> None:
    """For a moment that stays an unknown."""
    if not _has_all_moments(algebra, quantity):
        raise NoProof("an expectation is not shown to exist")


def require_a_finite_size(algebra: Algebra, monomial: sp.Expr, given: Sources) -> None:
    """Before a mean is taken in two steps, since the inner one may be 0 where the whole has none (Fubini)."""
    if monomial.is_nonnegative or _has_all_moments(algebra, monomial):
        return
    size = sp.Mul(*map(sp.Abs, sp.Mul.make_args(monomial)))
    for bound in (each for each in (monomial**2, size) if each.is_nonnegative):
        with suppress(NoProof):
            # A series of unknown moments was written down, but not shown to converge.
            if not any(each.has(*EXPECTATIONS) for each in outer_operators(algebra.expect(bound, given))):
                return
    raise NoProof("an expectation is not shown to exist")


def _has_all_moments(algebra: Algebra, quantity: sp.Basic) -> bool:
    """By Hölder's inequality, a product has them if its factors do, however those depend on each other."""
    model, parts = algebra.model, quantity.args
    if not model.sources(quantity) or isinstance(quantity, _BOUNDED):
        return True
    if not _shows_a_named_law(model, quantity):
        algebra.assume(MOMENTS_EXIST)
        return True
    if model.is_variable(quantity) or isinstance(quantity, WholeSample):
        law = model.record(quantity).law
        assert law is not None
        if law.family in HEAVY_TAILED or model.sources_of(() if quantity.is_Matrix else parts):
            return False
        if law.family not in ("Normal", "Poisson", "Binomial", "Uniform", "DiscreteUniform"):
            return law.family in ("Bernoulli", "Beta") or not model.sources(law.parameters)
        parts = law.parameters.args
    elif isinstance(quantity, EXPECTATIONS):
        parts = (quantity.body,)
    elif isinstance(quantity, sp.Pow | sp.MatPow):
        if model.sources(quantity.exp) or not algebra.context.is_nonnegative(quantity.exp):
            return False
    elif isinstance(quantity, sp.Product):
        if model.sources(sp.Tuple(*quantity.limits)):
            return False
    elif isinstance(quantity, sp.Sum) and model.sources(sp.Tuple(*quantity.limits)):
        # The index is then as large as the random end, so 3**i has no more moments than 3**N.
        body = quantity.function.xreplace({call: sp.Dummy() for call in quantity.function.atoms(AppliedUndef)})
        if not body.is_rational_function(*quantity.variables):
            return False
    elif not isinstance(quantity, (*_TAME, *_TAME_IN_MATRICES)):
        return False
    return all(_has_all_moments(algebra, part) for part in parts)


def _shows_a_named_law(model: Model, quantity: sp.Basic) -> bool:
    """Outside the declared functions, which can be as small as the moments need."""
    if model.is_variable(quantity) or isinstance(quantity, WholeSample):
        law = model.record(quantity).law
        return bool(law and law.family)
    parts = (quantity.body,) if isinstance(quantity, EXPECTATIONS) else quantity.args
    is_free = not model.sources(quantity) or as_jet(quantity)
    return not is_free and any(_shows_a_named_law(model, part) for part in parts)
