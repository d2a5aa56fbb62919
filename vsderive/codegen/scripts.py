"""A whole derivation as a numpy module that runs without vsderive."""

from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.codegen.printing import Formula, module_source, name_of
from vsderive.errors import InputError
from vsderive.theory import Derivation
from vsderive.theory.symbols import j

DOC = """Derived by vsderive.

Each function takes values at the point: f, df and d2f are f(x), f'(x) and f''(x), and d_0_1_f is the mixed
derivative by x_0 and x_1. The argument integral_k is the integral of integrand_k over the domain, and
kernel_integral_k is the constant that the function's docstring gives.
"""
AXES_DOC = """
An argument with a value for each axis, such as h_axis, eta, df or d2m, has the p axes along its first dimension.
"""


class _AxisSum(sp.Function):
    def _numpycode(self, printer: Any) -> str:
        return f"numpy.sum({printer.doprint(self.args[0])}, axis=0)"


class _AxisProduct(sp.Function):
    def _numpycode(self, printer: Any) -> str:
        return f"numpy.prod({printer.doprint(self.args[0])}, axis=0)"


def _over_arrays(value: Expr) -> Expr:
    value = value.replace(sp.Sum, lambda term, _: _AxisSum(term))
    return value.replace(sp.Product, lambda term, _: _AxisProduct(term))


def _formula(name: str, doc: str, value: Expr) -> Formula:
    terms = value.atoms(sp.Derivative)
    terms |= value.xreplace({term: sp.Dummy() for term in terms}).atoms(AppliedUndef)
    stand_ins = {term: sp.Dummy() for term in terms}
    symbols = {each for each in value.xreplace(stand_ins).free_symbols if not isinstance(each, sp.Dummy)}
    arguments = sorted(terms | symbols, key=name_of)
    return Formula(name, doc, arguments, list(value) if isinstance(value, sp.MatrixBase) else value)


def derivation_source(derivation: Derivation) -> str:
    if derivation.bias.has(j) or derivation.leading_bias.has(j):
        raise InputError("numpy code for terms that join two axes needs a numeric dimension")
    names = filter(derivation.results.__contains__, derivation.results.recipes)
    results = {name: _over_arrays(derivation.in_full[name]) for name in names}
    over_u: dict[Expr, Symbol] = {}
    over_x: dict[Expr, Symbol] = {}
    formulas = []
    for name, value in results.items():
        for integral in sorted(value.atoms(sp.Integral), key=sp.default_sort_key):
            if integral.variables[0].name.startswith("x"):
                over_x.setdefault(integral, Symbol(f"integral_{len(over_x)}"))
            elif integral.free_symbols or integral.atoms(AppliedUndef):
                over_u.setdefault(integral, Symbol(f"kernel_integral_{len(over_u)}"))
        doc = " ".join(f"{symbol} is {integral}." for integral, symbol in over_u.items() if value.has(integral))
        formulas.append(_formula(name, doc, value.xreplace(over_x | over_u)))
    integrands = [_formula(f"integrand_{k}", "", each.function.xreplace(over_u)) for k, each in enumerate(over_x)]
    return module_source(DOC + AXES_DOC * derivation.request.general, [*formulas, *integrands])
