"""Formulas as plain text, with primes and Greek letters."""

import re
from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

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

_GREEK = {"alpha": "α", "mu": "μ", "nu": "ν", "eta": "η", "rho": "ρ", "sigma2": "σ²"}
_GREEK |= {"theta": "θ", "tau": "τ", "lam": "λ", "lambda": "λ", "beta": "β", "zeta": "ζ", "psi": "ψ", "ell": "ℓ"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")


class TextNotation(InReadingOrder, StrPrinter):
    def __init__(self, general: bool, means: Mapping[str, Expr] | None = None) -> None:
        """`means` has the function of Y for each name such as mean1."""
        super().__init__()
        self._general, self._means = general, means or {}

    def _function_name(self, function: str) -> str:
        stem, index, sign = name_parts(function)
        if stem in self._means:
            stem, index = "m", ",".join(filter(None, [self.doprint(self._means[stem]), index]))
        lowered = f"[{index}]" if stem == "m" and index[:1] not in "zo" else f"_{index}"
        lowered = index.translate(_LOWERED) if index.isdecimal() else lowered * bool(index)
        return self._name(stem) + lowered + sign.translate(str.maketrans("+-", "₊₋"))

    def doprint(self, expr: Expr) -> str:
        return super().doprint(expr).replace("**", "^")

    def parenthesize(self, item: Expr, level: int, strict: bool = False) -> str:
        text = super().parenthesize(item, level, strict)
        return f"({text})" if level >= PRECEDENCE["Pow"] and text.startswith("∂") else text

    def _name(self, name: str) -> str:
        if name == "R_star":
            return "R(K*)"
        if re.fullmatch(r"K_\d", name):
            return "K" + f"⁽{name[2].translate(_RAISED)}⁾" * (name[2] != "0") + "(0)"
        stem, _, index = name.partition("_")
        return (
            _GREEK[stem] + (index.translate(_LOWERED) if index.isdecimal() else f"_{index}" * bool(index))
            if stem in _GREEK
            else name
        )

    def _print_Label(self, expr: Label) -> str:
        return expr.name.partition("|")[0]

    def _print_Symbol(self, expr: Symbol) -> str:
        if not (found := jets_in(expr)):
            return self._name(expr.name)
        function, index = found[expr]
        function, place = function.removesuffix("@"), "(X)" if function.endswith("@") else "(x)"
        name = self._function_name(function) + "ᵢ" * (self._general and function.startswith("alpha"))
        if len(index) == 1 and not self._general:
            return name + ("'" * index[0] if index[0] < 4 else f"⁽{str(index[0]).translate(_RAISED)}⁾") + place
        axes = "ij"[: len(index)] if self._general else map(str, range(len(index)))
        orders = [(axis, str(order) * (order > 1)) for axis, order in zip(axes, index, strict=True) if order]
        return (
            "".join(f"∂{axis.translate(_LOWERED)}{order.translate(_RAISED)}" for axis, order in orders) + name + place
        )

    def _print_Pow(self, expr: Expr, rational: bool = False) -> str:
        if isinstance(expr.base, Bracket):
            inside = self._print(expr.base.args[0])
            return f"sqrt({inside})" if expr.exp == sp.S.Half else f"({inside})^({expr.exp})"
        return super()._print_Pow(expr, rational)

    def _print_Bracket(self, expr: Expr) -> str:
        return self._print(expr.args[0])

    def _print_Heaviside(self, expr: Expr) -> str:
        return f"1{{{self._print(condition_of(expr))}}}"

    def _print_Relational(self, expr: Expr) -> str:
        return f"{self._print(expr.lhs)} {'=' if expr.rel_op == '==' else expr.rel_op} {self._print(expr.rhs)}"

    def _print_Piecewise(self, expr: Expr) -> str:
        if is_indicator(expr):
            return f"1{{{self._print(condition_of(expr))}}}"
        *cases, (otherwise, condition) = expr.args
        if condition is not sp.true:
            return super()._print_Function(expr)
        listed = "".join(f"{self._print(value)} if {self._print(when)}, else " for value, when in cases)
        return f"{{{listed}{self._print(otherwise)}}}"

    def _print_Function(self, expr: Expr) -> str:
        name = expr.func.__name__
        if name == "Abs":
            return f"|{self._print(expr.args[0])}|"
        if name in ("argmin", "solve"):
            formulas, unknowns = (", ".join(map(self._print, each)) for each in system_of(expr))
            return f"{name}({f'[{formulas}]' if name == 'solve' else formulas}, ({unknowns}))"
        if name == "entry":
            return f"{self._print(expr.args[0])}[{expr.args[1]}]"
        if expr.args not in ((i,), (j,)):
            return super()._print_Function(expr)
        return self._name(name.removesuffix("_axis")) + str(expr.args[0]).translate(_LOWERED)

    def _print_Integral(self, expr: Expr) -> str:
        variable, *ends = expr.limits[0]
        where = f"d{variable}" if is_over_kernel(expr) else "dx"
        if is_over_kernel(expr) and ends != [-sp.oo, sp.oo]:
            where += f", {variable} from {self._print(ends[0])} to {self._print(ends[1])}"
        return f"[∫ {self._print(expr.function)} {where}]"

    def _print_Sum(self, expr: Expr) -> str:
        signs = " ".join("Σᵢ" if index == i else "Σ_{j<i}" for index in reversed(expr.variables))
        return f"[{signs} {self._print(expr.function)}]"

    def _print_Product(self, expr: Expr) -> str:
        return f"[Πᵢ {self._print(expr.function)}]"

    def _print_Derivative(self, expr: Expr) -> str:
        if expr.expr.func == K:
            return "K" + "'" * expr.derivative_count + f"({self._print(expr.expr.args[0])})"
        orders = (f"{variable}, {order}" if order > 1 else str(variable) for variable, order in expr.variable_count)
        return f"diff({self._print(expr.expr)}, {', '.join(orders)})"

    def _print_MatrixBase(self, expr: Expr) -> str:
        return f"({', '.join(map(self._print, expr))})"
