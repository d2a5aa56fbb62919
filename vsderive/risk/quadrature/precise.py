"""One-dimensional integrals to any number of digits, by the checker's rigorous quadrature."""

import sympy as sp
from flint import arb

from vsderive.evaluation import Setting, compiled
from vsderive.functions.balls import NoValue, ball, precision
from vsderive.language import Term, lift
from vsderive.risk.quadrature.estimate import NoIntegral
from vsderive.risk.quadrature.program import Names
from vsderive.risk.quadrature.region import Region


def integrate_precisely(integrand: sp.Expr, region: Region, names: Names, digits: int) -> sp.Float:
    """The integral to `digits` digits. `names` stand for numbers."""
    [(x, ends)] = region.limits.items()
    return to_digits(Term("integral", None, tuple(map(lift, (integrand, x, *ends)))), names, digits)


def to_digits(formula: Term | sp.Expr, names: Names, digits: int) -> sp.Float:
    """sympy's own evalf would change mpmath's precision, which all threads share."""
    term = formula if isinstance(formula, Term) else lift(formula)
    program = compiled(term.replaced({lift(name): lift(value) for name, value in names.items()}))
    for bits in (10 * digits + 60, 20 * digits + 120):  # the quadrature aims at a third of the working precision
        try:
            with precision(bits):
                value = ball(program(Setting(work_left=10**9), {}))
        except NoValue as error:
            raise NoIntegral(f"the integral cannot be found to {digits} digits: {error}") from None
        if type(value) is arb and (value.rel_accuracy_bits() > 3.33 * digits or value.is_zero()):
            return sp.Float(value.mid().str(digits + 5, radius=False), digits + 5)
    raise NoIntegral(f"the integral does not settle to {digits} digits")
