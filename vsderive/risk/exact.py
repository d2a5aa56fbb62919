"""The AMISE in one dimension beyond floating point: in closed form, or to any number of digits."""

from collections.abc import Callable
from concurrent.futures import TimeoutError as PoolTimeout
from multiprocessing import TimeoutError as WorkerTimeout

import sympy as sp

from vsderive.risk.model import Model
from vsderive.risk.quadrature import integrate_precisely, to_digits
from vsderive.risk.solution import NoAnswer, Solution
from vsderive.theory.kernels import whole_number

MOST_DIGITS = 200


def many_digits(model: Model, solution: Solution, digits: int) -> sp.Expr:
    digits = whole_number(digits, "digits", 1, MOST_DIGITS)
    formula, masses, integrands = _written_out(model, solution)
    known: dict[sp.Symbol, sp.Expr] = {}
    for symbol, integrand in (masses | integrands).items():
        known[symbol] = integrate_precisely(integrand, model.region, known, digits + 5)
    return to_digits(formula, known, digits + 3)


def closed_form(model: Model, solution: Solution, time_limit: float) -> sp.Expr:
    formula, masses, integrands = _written_out(model, solution)
    [(x, ends)] = model.region.limits.items()
    found = _within(time_limit, _integrated, formula, masses | integrands, (x, *ends))
    # sympy can pick a wrong antiderivative across a kink or a branch cut, so the quadrature has the last word.
    if found is None or not abs(complex(found.evalf(30)) - solution.amise.value) <= solution.amise.error:
        raise NoAnswer(f"no closed form was found in {time_limit:g} s; evalf gives any number of digits")
    return found


def _written_out(model: Model, solution: Solution) -> tuple[sp.Expr, dict, dict]:
    if model.dim > 1 or solution.formula is None:
        raise NoAnswer("closed forms and extra digits need one dimension and one bandwidth")
    if model.supplied.is_numerical or model.population.place is not None:
        raise NoAnswer("closed forms and extra digits need an integral of formulas, and here a part is only computed")
    masses = {symbol: density for symbol, (density, _) in model.population.masses.items()}
    names = {symbol: formula for symbol, formula in model.names.items() if symbol not in masses}
    integrands = {symbol: (model.weight * each).xreplace(names) for symbol, each in solution.integrands.items()}
    return solution.formula, masses, integrands


def _integrated(formula: sp.Expr, integrands: dict, limits: tuple[sp.Expr, ...]) -> sp.Expr | None:
    known: dict[sp.Symbol, sp.Expr] = {}
    for symbol, integrand in integrands.items():
        constant, varying = sp.factor_terms(integrand).as_independent(limits[0], as_Add=False)
        try:
            value = sp.integrate(varying, limits)
        except (ArithmeticError, NotImplementedError, TypeError, ValueError, sp.PolynomialError):
            return None
        if value.has(sp.Integral, sp.nan, sp.oo, -sp.oo, sp.zoo):
            return None
        known[symbol] = sp.factor_terms(constant.xreplace(known) * value)
    return formula.xreplace(known)


def _within(seconds: float, function: Callable[..., sp.Expr | None], *arguments: object) -> sp.Expr | None:
    """The result from a worker process, which is killed when time runs out: sympy cannot be stopped otherwise."""
    from joblib import Parallel, delayed

    try:
        return Parallel(n_jobs=2, backend="loky", timeout=seconds)([delayed(function)(*arguments)])[0]
    except (PoolTimeout, WorkerTimeout):
        return None
