"""Formulas in LaTeX."""

import re
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE

from vsderive.theory.symbols import K, i, j, jets_in
from vsderive.theory.writing.notation import (
    Bracket,
    InReadingOrder,
    Label,
    condition_of,
    is_indicator,
    is_over_kernel,
    name_parts,
    system_of,
)

_LATEX = {"sigma2": r"\sigma^2", "h0": r"h_{\circ}", "lam": r"\lambda", "ell": r"\ell", "R_star": "R(K^*)"}


class LatexNotation(InReadingOrder, LatexPrinter):
    def __init__(self, general: bool, means: Mapping[str, Expr] | None = None) -> None:
        super().__init__({"long_frac_ratio": 4})
        self._general, self._means = general, means or {}

    def _function_name(self, function: str) -> str:
        stem, index, sign = name_parts(function)
        if stem in self._means:
            stem, index = "m", ",".join(filter(None, [self.doprint(self._means[stem]), index]))
        lowered, name = ",".join(filter(None, [index, sign])), self._name(stem)
        return (f"{{{name}}}" if "_" in name and lowered else name) + f"_{{{lowered}}}" * bool(lowered)

    def _print_Bracket(self, expr: Expr) -> str:
        return rf"{expr.args[0].base}^{{{expr.args[0].exp}}}"

    def _print_Derivative(self, expr: Expr) -> str:
        if expr.expr.func == K:
            return f"K^{{({expr.derivative_count})}}({self._print(expr.expr.args[0])})"
        return super()._print_Derivative(expr)

    def _indicator(self, condition: Expr, exp: Any = None) -> str:
        return rf"\mathbf{{1}}\{{{self._print(condition)}\}}" + f"^{{{exp}}}" * (exp is not None)

    def _print_Heaviside(self, expr: Expr, exp: Any = None) -> str:
        return self._indicator(condition_of(expr), exp)

    def _print_Piecewise(self, expr: Expr, exp: Any = None) -> str:
        if is_indicator(expr):
            return self._indicator(condition_of(expr), exp)
        return super()._print_Piecewise(expr)

    def parenthesize(self, item: Expr, level: int, is_neg: bool = False, strict: bool = False) -> str:
        text = super().parenthesize(item, level, is_neg, strict)
        # sympy brackets a base that has a superscript by itself.
        bare = level >= PRECEDENCE["Pow"] and text.startswith(r"\partial") and "^" not in text
        return rf"\left({text}\right)" if bare else text

    def _name(self, name: str) -> str:
        if re.fullmatch(r"K_\d", name):
            return "K" + f"^{{({name[2]})}}" * (name[2] != "0") + "(0)"
        if name.startswith(("moment", "mean")) and name[-1].isdecimal():
            stem = name.rstrip("0123456789")
            return rf"\mathrm{{{stem}}}_{{{name[len(stem) :]}}}"
        written = _LATEX.get(name) or super()._print_Symbol(Symbol(name))
        return re.sub(r"^[A-Za-z]{2,}", lambda word: rf"\mathrm{{{word[0]}}}", written)

    def _print_Label(self, expr: Label) -> str:
        return expr.name.partition("|")[2]

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        if not (found := jets_in(expr)):
            return self._name(expr.name)
        function, index = found[expr]
        function, place = function.removesuffix("@"), "(X)" if function.endswith("@") else "(x)"
        name = self._function_name(f"{function}_i" if self._general and function.startswith("alpha") else function)
        if len(index) == 1 and not self._general:
            name = f"({name})" if "^" in name and index[0] else name
            return name + ("'" * index[0] if index[0] < 4 else f"^{{({index[0]})}}") + place
        axes = "ij"[: len(index)] if self._general else range(len(index))
        slopes = [
            rf"\partial_{{{axis}}}" + f"^{{{order}}}" * (order > 1)
            for axis, order in zip(axes, index, strict=True)
            if order
        ]
        return f"{''.join(slopes)} {name}{place}".strip()

    def _print_Function(self, expr: Expr, exp: Any = None) -> str:
        if expr.func.__name__ in ("argmin", "solve"):
            formulas, unknowns = (r",\ ".join(map(self._print, each)) for each in system_of(expr))
            if expr.func.__name__ == "argmin":
                return rf"\operatorname*{{arg\,min}}_{{{unknowns}}} {formulas}"
            return rf"\text{{the zero in }} {unknowns} \text{{ of }} {formulas}"
        if expr.func.__name__ == "entry":
            return rf"\left[{self._print(expr.args[0])}\right]_{{{expr.args[1]}}}" + f"^{{{exp}}}" * (exp is not None)
        if expr.args not in ((i,), (j,)):
            return super()._print_Function(expr, exp)
        return f"{{{self._name(expr.name.removesuffix('_axis'))}}}_{expr.args[0]}" + f"^{{{exp}}}" * (exp is not None)

    def _print_Pow(self, expr: Expr) -> str:
        if isinstance(expr.base, Label) and not expr.exp.is_negative and "^" in expr.base.name:
            return rf"\left({self._print(expr.base)}\right)^{{{self._print(expr.exp)}}}"
        if isinstance(expr.base, Bracket) and expr.exp == sp.S.Half:
            return rf"\sqrt{{{self._print(expr.base.args[0])}}}"
        if isinstance(expr.base, Bracket):
            return rf"\left[{self._print(expr.base.args[0])}\right]^{{{expr.exp}}}"
        if expr.exp.is_Rational and expr.exp.q > 2 and expr.base.is_Symbol and not jets_in(expr.base):
            return f"{self._print(expr.base)}^{{{expr.exp}}}"
        return super()._print_Pow(expr)

    def _print_Integral(self, expr: Expr) -> str:
        (variable, *ends), integrand = expr.limits[0], self._print(expr.function)
        bounded = is_over_kernel(expr) and ends != [-sp.oo, sp.oo]
        sign = rf"\int_{{{self._print(ends[0])}}}^{{{self._print(ends[1])}}}" if bounded else r"\int"
        step = self._print(variable) if is_over_kernel(expr) else "x"
        return rf"{sign} \left({integrand}\right) d{step}" if expr.function.is_Add else rf"{sign} {integrand}\, d{step}"
