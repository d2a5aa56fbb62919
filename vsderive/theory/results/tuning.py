"""The choice of a free constant in a definition: for the least risk, or for a flat variance."""

from collections.abc import Iterator, Mapping
from math import inf, pi, tan
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError, suggestion
from vsderive.theory.integration import enclosure, evaluate
from vsderive.theory.symbols import multiplied_out, substitute

if TYPE_CHECKING:
    from vsderive.theory.derivation import Derivation

_TRIALS = 120
zeta = Symbol("zeta", positive=True)


def _parameter(derivation: "Derivation", name: str) -> tuple[Symbol, Expr, Expr]:
    declared = {each.name: (each, *ends) for each, ends in derivation.rules.expansion.definition.parameters.items()}
    if name not in declared:
        raise InputError(f"the definition has no parameter called {name!r}. {suggestion(str(name), declared)}")
    return declared[name]


def best(derivation: "Derivation", name: str, of: str, given: Mapping[str, Any]) -> Expr:
    parameter, low, high = _parameter(derivation, name)
    if of not in derivation.results.recipes:
        raise InputError(f"there is no result called {of!r}. {suggestion(str(of), derivation.results.recipes)}")
    result = derivation.in_full[of]
    whole = _outside_integrals(substitute(result, dict(given)), parameter)
    if given:
        whole = whole.xreplace({each: evaluate(each, 15) for each in whole.atoms(sp.Integral) if not each.free_symbols})
    # Squared, so that a bias is least in size; a factor without the parameter changes nothing.
    objective = _varying_part(whole, parameter) ** 2
    if not objective.has(parameter):
        raise InputError(f"{of} does not depend on {name}")
    if objective.free_symbols == {parameter} and not objective.atoms(AppliedUndef):
        value = _search(objective, parameter, low, high)
        exact = (each for each in _turning_points(objective, parameter) if each.is_real)
        return next((each for each in exact if abs(each - value) < 1e-6 * (1 + abs(value))), sp.Float(value, 7))
    inside = [each for each in _turning_points(objective, parameter) if not (each - low).is_negative]
    inside = [each for each in inside if not (each - high).is_positive]
    if len(inside) == 1 and _is_a_parabola(whole, parameter):
        return sp.Min(sp.Max(inside[0], low), high)
    unknown = sorted({each.name for each in objective.atoms(AppliedUndef) | objective.free_symbols - {parameter}})
    raise InputError(
        f"the best {name} has no closed form, and depends on {', '.join(unknown)}; "
        "name a kernel, and put the rest in given="
    )


def _outside_integrals(expr: Expr, parameter: Symbol) -> Expr:
    def outside(integrand: Expr, *limits: Expr) -> Expr:
        terms = multiplied_out(integrand, [parameter]).items()
        if any(term.free_symbols - {parameter} for term, _ in terms):
            return sp.Integral(integrand, *limits)
        return sp.Add(*(term * sp.Integral(rest, *limits) for term, rest in terms))

    return expr.replace(
        lambda part: isinstance(part, sp.Integral) and part.has(parameter), lambda part: outside(*part.args)
    )


def _varying_part(expr: Expr, parameter: Symbol) -> Expr:
    """What is left of a product of powers when the factors without the parameter are dropped."""
    if not expr.has(parameter):
        return sp.S.One
    if expr.is_Mul:
        return sp.Mul(*(_varying_part(each, parameter) for each in expr.args))
    if expr.is_Pow and expr.exp.is_Rational:
        part = _varying_part(expr.base, parameter)
        return part**expr.exp if expr.exp.is_Integer else (part**2) ** (expr.exp / 2)
    common = sp.factor_terms(expr)
    return _varying_part(common, parameter) if common.is_Mul else expr


def _is_a_parabola(expr: Expr, parameter: Symbol) -> bool:
    """Whether its size rises with that of one line or parabola. A risk is positive, so then it has one minimum."""
    sums = [each.as_base_exp() for each in sp.Mul.make_args(_varying_part(expr, parameter))]
    base, power = sums[0]
    while base.is_Pow and base.exp.is_positive:
        base = base.base
    return bool(len(sums) == 1 and power.is_positive and base.is_polynomial(parameter) and base.diff(parameter, 3) == 0)


def _turning_points(objective: Expr, parameter: Symbol) -> Iterator[Expr]:
    """The zeros and the turning points of a product of powers of polynomials, where they have a closed form."""
    powers = [each.as_base_exp() for each in sp.Mul.make_args(sp.powdenest(objective, force=True))]
    if not all(base.is_polynomial(parameter) for base, _ in powers):
        return
    slope = sp.numer(sp.together(sp.Add(*(power * base.diff(parameter) / base for base, power in powers))))
    lines = [base for base, power in powers if power > 0 and base.diff(parameter, 2) == 0]
    for equation in (*lines, slope):
        terms = {sp.degree(term, parameter): weight for term, weight in multiplied_out(equation, [parameter]).items()}
        if set(terms) <= {0, 1} and 1 in terms:
            yield -terms.get(0, sp.S.Zero) / terms[1]
        elif all(each.is_Rational for each in terms.values()):
            yield from sp.roots(equation, parameter, cubics=False, quartics=False)


def _search(objective: Expr, parameter: Symbol, low: Expr, high: Expr) -> float:
    from scipy.optimize import minimize_scalar

    def place(share: float) -> float:
        """From (0, 1) to the parameter's range."""
        if low.is_finite and high.is_finite:
            return float(low + (high - low) * share)
        if low.is_finite or high.is_finite:
            return float(low + (share / (1 - share)) ** 2 if low.is_finite else high - (1 / share - 1) ** 2)
        return tan(pi * (share - 0.5))

    def value(share: float) -> float:
        found = enclosure(objective, 10, {parameter: sp.Rational(place(share))})
        return inf if found is None else float(found)

    shares = [k / _TRIALS for k in range(1, _TRIALS)]
    lowest = min(shares, key=value)
    bounds = max(lowest - 1 / _TRIALS, 1e-6), min(lowest + 1 / _TRIALS, 1 - 1e-6)
    share = minimize_scalar(value, bounds=bounds, method="bounded", options={"xatol": 1e-12}).x
    if not 1e-5 < share < 1 - 1e-5:
        raise InputError(
            f"no {parameter} inside its range is best: it gets better all the way to {high if share > 0.5 else low}"
        )
    return place(share)


def stabilising(derivation: "Derivation", name: str) -> Expr:
    parameter, _, _ = _parameter(derivation, name)
    rules = derivation.rules
    size = rules.spelled_out(rules.common_variance, in_full=True)
    if not size.has(parameter):
        raise InputError(f"the variance does not depend on {name}")
    return sp.Eq(size, zeta, evaluate=False)
