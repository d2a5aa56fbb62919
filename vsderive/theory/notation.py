"""Short forms as a textbook writes them: primes, Greek names, and one root over a whole fraction."""

from math import lcm
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from vsderive.theory.symbols import i, j, jets_in, n

_GREEK = {"alpha": "α", "mu": "μ", "nu": "ν", "eta": "η", "rho": "ρ", "sigma2": "σ²"}
_LATEX = {"sigma2": r"\sigma^2", "h0": r"h_{\circ}"}
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_LOWERED = str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")


class Label(Symbol):
    """The left side of an equation, written as "text|latex"."""


def label(text: str, latex: str) -> Label:
    return Label(f"{text}|{latex}")


class Bracket(sp.Function):
    """What stands under a root. The printers would take a bare product apart."""


def one_root(expr: Expr) -> Expr:
    """Gather the factors with fractional powers under the root that n has, and the rest under another."""
    if isinstance(expr, sp.MatrixBase):
        return expr.applyfunc(one_root)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expr)]
    rooted = [(base, power) for base, power in powers if power.is_Rational and not power.is_Integer]
    if len(rooted) < 2:
        return expr
    if any(base.is_Rational for base, _ in rooted):
        rooted += [(base, power) for base, power in powers if base.is_Rational and base > 0 and power.is_Integer]
    root = next((power.q for base, power in rooted if base == n), lcm(*(power.q for _, power in rooted)))
    rooted = [(base, power) for base, power in rooted if root % power.q == 0]
    rest = sp.Mul(*(base**power for base, power in powers if (base, power) not in rooted))
    outside = [factor for factor in sp.Mul.make_args(one_root(rest)) if factor != 1]
    inside = sp.Mul(*(base ** (power * root) for base, power in rooted))
    return sp.Mul(*outside, sp.Pow(Bracket(inside), sp.Rational(1, root), evaluate=False), evaluate=False)


ELLIPSIS = label("...", r"\ldots")


class TextNotation(StrPrinter):
    def __init__(self, general: bool) -> None:
        super().__init__()
        self._general = general

    def doprint(self, expr: Expr) -> str:
        return super().doprint(expr).replace("**", "^")

    def parenthesize(self, item: Expr, level: int, strict: bool = False) -> str:
        text = super().parenthesize(item, level, strict)
        return f"({text})" if level >= PRECEDENCE["Pow"] and text.startswith("∂") else text

    def _name(self, name: str) -> str:
        stem, _, index = name.partition("_")
        return (
            _GREEK[stem] + (index.translate(_LOWERED) if index.isdecimal() else f"_{index}" * bool(index))
            if stem in _GREEK
            else name
        )

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        return super()._print_Add(expr, "none" if ELLIPSIS in expr.args else order)

    def _print_Label(self, expr: Label) -> str:
        return expr.name.partition("|")[0]

    def _print_Symbol(self, expr: Symbol) -> str:
        if not (found := jets_in(expr)):
            return self._name(expr.name)
        function, index = found[expr]
        name = self._name(function) + "ᵢ" * (self._general and function.startswith("alpha"))
        if len(index) == 1 and not self._general:
            return name + ("'" * index[0] if index[0] < 4 else f"⁽{str(index[0]).translate(_RAISED)}⁾") + "(x)"
        axes = "ij"[: len(index)] if self._general else map(str, range(len(index)))
        orders = [(axis, str(order) * (order > 1)) for axis, order in zip(axes, index, strict=True) if order]
        return (
            "".join(f"∂{axis.translate(_LOWERED)}{order.translate(_RAISED)}" for axis, order in orders) + f"{name}(x)"
        )

    def _print_Pow(self, expr: Expr, rational: bool = False) -> str:
        if isinstance(expr.base, Bracket):
            return f"({self._print(expr.base.args[0])})^({expr.exp})"
        return super()._print_Pow(expr, rational)

    def _print_Piecewise(self, expr: Expr) -> str:
        *cases, (otherwise, condition) = expr.args
        if condition is not sp.true:
            return super()._print_Function(expr)
        listed = "".join(f"{self._print(value)} if {self._print(when)}, else " for value, when in cases)
        return f"{{{listed}{self._print(otherwise)}}}"

    def _print_Function(self, expr: Expr) -> str:
        name = expr.func.__name__
        if name == "Abs":
            return f"|{self._print(expr.args[0])}|"
        if expr.args not in ((i,), (j,)):
            return super()._print_Function(expr)
        return self._name(name.removesuffix("_axis")) + str(expr.args[0]).translate(_LOWERED)

    def _print_Integral(self, expr: Expr) -> str:
        variable, *ends = expr.limits[0]
        where = f"du, u from {self._print(ends[0])} to {self._print(ends[1])}" if variable.name == "u" else "dx"
        return f"[∫ {self._print(expr.function)} {where}]"

    def _print_Sum(self, expr: Expr) -> str:
        signs = " ".join("Σᵢ" if index == i else "Σ_{j<i}" for index in reversed(expr.variables))
        return f"[{signs} {self._print(expr.function)}]"

    def _print_Product(self, expr: Expr) -> str:
        return f"[Πᵢ {self._print(expr.function)}]"

    def _print_Derivative(self, expr: Expr) -> str:
        orders = (f"{variable}, {order}" if order > 1 else str(variable) for variable, order in expr.variable_count)
        return f"diff({self._print(expr.expr)}, {', '.join(orders)})"

    def _print_MatrixBase(self, expr: Expr) -> str:
        return f"({', '.join(map(self._print, expr))})"


class LatexNotation(LatexPrinter):
    def __init__(self, general: bool) -> None:
        super().__init__({"long_frac_ratio": 4})
        self._general = general

    def parenthesize(self, item: Expr, level: int, is_neg: bool = False, strict: bool = False) -> str:
        text = super().parenthesize(item, level, is_neg, strict)
        # sympy brackets a base that has a superscript by itself.
        bare = level >= PRECEDENCE["Pow"] and text.startswith(r"\partial") and "^" not in text
        return rf"\left({text}\right)" if bare else text

    def _name(self, name: str) -> str:
        if name.startswith(("moment", "mean")) and name[-1].isdecimal():
            stem = name.rstrip("0123456789")
            return rf"\mathrm{{{stem}}}_{{{name[len(stem) :]}}}"
        return _LATEX.get(name) or super()._print_Symbol(Symbol(name))

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        return super()._print_Add(expr, "none" if ELLIPSIS in expr.args else order)

    def _print_Label(self, expr: Label) -> str:
        return expr.name.partition("|")[2]

    def _print_Symbol(self, expr: Symbol, style: str = "plain") -> str:
        if not (found := jets_in(expr)):
            return self._name(expr.name)
        function, index = found[expr]
        name = self._name(f"{function}_i" if self._general and function.startswith("alpha") else function)
        if len(index) == 1 and not self._general:
            name = f"({name})" if "^" in name and index[0] else name
            return name + ("'" * index[0] if index[0] < 4 else f"^{{({index[0]})}}") + "(x)"
        axes = "ij"[: len(index)] if self._general else range(len(index))
        slopes = [
            rf"\partial_{{{axis}}}" + f"^{{{order}}}" * (order > 1)
            for axis, order in zip(axes, index, strict=True)
            if order
        ]
        return f"{''.join(slopes)} {name}(x)".strip()

    def _print_Function(self, expr: Expr, exp: Any = None) -> str:
        if expr.args not in ((i,), (j,)):
            return super()._print_Function(expr, exp)
        return f"{{{self._name(expr.name.removesuffix('_axis'))}}}_{expr.args[0]}" + f"^{{{exp}}}" * (exp is not None)

    def _print_Pow(self, expr: Expr) -> str:
        if isinstance(expr.base, Bracket):
            return rf"\left[{self._print(expr.base.args[0])}\right]^{{{expr.exp}}}"
        if expr.exp.is_Rational and expr.exp.q > 2 and expr.base.is_Symbol and not jets_in(expr.base):
            return f"{self._print(expr.base)}^{{{expr.exp}}}"
        return super()._print_Pow(expr)

    def _print_Integral(self, expr: Expr) -> str:
        if expr.variables[0].name == "u":
            return super()._print_Integral(expr)
        integrand = self._print(expr.function)
        return rf"\int \left({integrand}\right) dx" if expr.function.is_Add else rf"\int {integrand}\, dx"
