"""A derivation's leading bias and variance as the record that bandwidth rules read."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp
from sympy import Expr
from sympy.core.function import AppliedUndef

from vsderive.records import Asymptotics, CompiledTerm, Function, Pilot
from vsderive.theory import Derivation, Meaning, Term
from vsderive.theory.nodes import At
from vsderive.theory.symbols import Y, as_function, point, unit

Compiler = Callable[[str, Expr | list[Expr], Sequence[Expr]], Function]
"""From a name, the results and the arguments to a function: compiled now, or written into `generated`."""

_ESTIMABLE = re.compile(r"f[01]?|m|sigma2|moment\d+")


def compile_asymptotics(derivation: Derivation, compiler: Compiler, any_columns: bool = False) -> Asymptotics:
    """With `any_columns` the derivation is for two axes, of which the second only shows how terms join them."""
    structure, dim = derivation.structure, int(derivation.dim)
    means = {name: each.formula for name, each in derivation.meanings.items() if _is_a_mean_of_y(each)}
    coefficients = sp.Tuple(*(term.coefficient for term in (*structure.bias, *structure.variance)))
    estimable = all(each.name in means or _ESTIMABLE.fullmatch(each.name) for each in coefficients.atoms(AppliedUndef))
    if not (estimable and derivation.rules.definition.is_plain) or derivation.request.at_boundary:
        return _from_the_fit(derivation, _target(derivation.limit, dim, means, compiler))

    def compiled(name: str, powers: tuple[float, ...], coefficient: Expr) -> CompiledTerm:
        coefficient = coefficient.xreplace(dict.fromkeys(structure.bandwidths, sp.S.One))
        unknowns = _unknowns(coefficient, dim)
        pilots = tuple(_pilot(each, dim, means, compiler) for each in unknowns)
        return CompiledTerm(powers, pilots, compiler(name, coefficient, unknowns))

    bias = _by_axis(structure.bias, dim)
    if any_columns:
        bias = {powers: coefficient for powers, coefficient in bias.items() if powers[0]}
    variance = {tuple(-each for each in powers): value for powers, value in _by_axis(structure.variance, dim).items()}
    return Asymptotics(
        tuple(compiled(f"bias_{k}", *term) for k, term in enumerate(bias.items())),
        tuple(compiled(f"variance_{k}", *term) for k, term in enumerate(variance.items())),
        compiled("variance_factor", (0,) * dim, structure.variance_factor),
        weighted=derivation.weight != 1,
        target=_target(derivation.limit, dim, means, compiler),
        any_columns=any_columns,
    )


def _is_a_mean_of_y(meaning: Meaning) -> bool:
    formula = meaning.formula
    of_y = formula.free_symbols == {Y} and not formula.has(sp.DiracDelta, AppliedUndef)
    return of_y and meaning == Meaning("mean", formula)


def _from_the_fit(derivation: Derivation, target: Function | str | None) -> Asymptotics:
    """The derived powers of the bandwidths, with coefficients that are left to a pilot fit of the definition."""
    structure, dim, definition = derivation.structure, int(derivation.dim), derivation.rules.definition
    # The rules choose a length, of which the h of a gamma kernel is the square.
    axes, grain = [unit(dim, axis) for axis in range(dim)], derivation.rules.expansion.grain
    bias = [
        CompiledTerm(tuple(float(grain * structure.bias_order * k) for k in each), (Pilot("bias", each),), np.asarray)
        for each in axes
    ]
    powers = (-float(grain * structure.variance_order) / dim,) * dim
    variance = CompiledTerm(powers, (Pilot("variance", (0,) * dim),), np.asarray)
    # An observation that is left out would stay in the inner estimates, and a density's loss needs its integral.
    usable = callable(target) and not definition.source.has(At)
    return Asymptotics(tuple(bias), (variance,), variance, derivation.weight != 1, target if usable else None)


def _by_axis(terms: Sequence[Term], dim: int) -> dict[tuple[float, ...], Expr]:
    """The terms once all the named bandwidths are equal."""
    merged: dict[tuple[float, ...], Expr] = defaultdict(int)
    for term in terms:
        merged[tuple(float(sum(term.powers[axis::dim])) for axis in range(dim))] += term.coefficient
    return merged


def _unknowns(coefficient: Expr, dim: int) -> list[Expr]:
    found: list[Expr] = []
    for kind in (sp.Derivative, AppliedUndef):
        atoms = sorted(coefficient.atoms(kind), key=sp.default_sort_key)
        found, coefficient = atoms + found, coefficient.xreplace({each: sp.Dummy() for each in atoms})
    return found + [x for x in point(dim) if coefficient.has(x)]


def _pilot(unknown: Expr, dim: int, means: dict[str, Expr], compiler: Compiler) -> Pilot:
    if unknown in point(dim):
        return Pilot("x", unit(dim, point(dim).index(unknown)))
    call, counts = (unknown.expr, dict(unknown.variable_count)) if unknown.is_Derivative else (unknown, {})
    orders = tuple(int(counts.get(x, 0)) for x in point(dim))
    if call.name in means:
        return Pilot("mean", orders, compiler(call.name, means[call.name], [Y]))
    return Pilot(call.name, orders)


def _target(limit: Expr, dim: int, means: dict[str, Expr], compiler: Compiler) -> Function | str | None:
    f, m, sigma2, *others = (as_function(name, (0,) * dim) for name in ("f", "m", "sigma2", *means))
    if limit == f:
        return "density"
    for mean, g in [(m, Y), (m**2 + sigma2, Y**2), *zip(others, means.values(), strict=True)]:
        if sp.expand(limit - mean) == 0:
            return compiler("target", g, [Y])
    return None
