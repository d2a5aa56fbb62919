"""Short forms as a textbook writes them: primes, Greek names, and one root over a whole fraction."""

import re
from collections.abc import Mapping
from math import lcm
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from vsderive.theory.symbols import K, i, is_observed, j, jets_in, n

_GREEK = {"alpha": "α", "mu": "μ", "nu": "ν", "eta": "η", "rho": "ρ", "sigma2": "σ²"}
_GREEK |= {"theta": "θ", "tau": "τ", "lam": "λ", "lambda": "λ", "beta": "β", "zeta": "ζ", "psi": "ψ", "ell": "ℓ"}
_LATEX = {"sigma2": r"\sigma^2", "h0": r"h_{\circ}", "lam": r"\lambda", "ell": r"\ell", "R_star": "R(K^*)"}
_SIGNS = {"_r": "+", "_l": "-"}
_LARGEST_UNDER_A_ROOT = 1000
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
    if isinstance(expr, sp.Piecewise) and not _is_indicator(expr):
        return sp.Piecewise(*((one_root(value), when) for value, when in expr.args), evaluate=False)
    if expr.is_Add and ELLIPSIS not in expr.args and any(one_root(term) != term for term in expr.args):
        return sp.Add(*map(one_root, expr.args), evaluate=False)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expr)]
    rooted = [(base, power) for base, power in powers if power.is_Rational and not power.is_Integer]
    if len(rooted) < 2:
        return expr
    root = next((power.q for base, power in rooted if base == n), lcm(*(power.q for _, power in rooted)))
    rooted = [(base, power) for base, power in rooted if root % power.q == 0]
    rest = sp.Mul(*(base**power for base, power in powers if (base, power) not in rooted))
    (number, rest), inside = rest.as_coeff_Mul(), sp.Mul(*(base ** (power * root) for base, power in rooted))
    under, inside = inside.as_coeff_Mul()
    number, under = _smallest_numbers(number, under, root)
    if max(under.p, under.q) > _LARGEST_UNDER_A_ROOT:
        # Small powers of primes read better than their product does.
        primes = sp.factorrat(under).items()
        rest *= sp.Mul(*(Bracket(sp.Pow(base, sp.Rational(count, root), evaluate=False)) for base, count in primes))
        under = sp.S.One
    outside = [factor for factor in (number, *sp.Mul.make_args(one_root(rest))) if factor != 1]
    side = -1 if sp.numer(under * inside) == 1 else 1
    whole = sp.Pow(Bracket((under * inside) ** side), sp.Rational(side, root), evaluate=False)
    return sp.Mul(*outside, whole, evaluate=False)


def _smallest_numbers(outside: Expr, under: Expr, root: int) -> tuple[Expr, Expr]:
    """outside × under**(1/root), with the smallest numbers that can stand in the two places."""
    if not (outside.is_Rational and under.is_Rational and under > 0) or under == 1:
        return outside, under
    whole = abs(outside) ** root * under
    if max(whole.p, whole.q) <= _LARGEST_UNDER_A_ROOT:
        return sp.sign(outside), whole
    carried = sp.Mul(*(sp.S(base) ** round(count / root) for base, count in sp.factorrat(under).items()))
    return outside * carried, under / carried**root


def _parts(name: str) -> tuple[str, str, str]:
    """A function's stem, its subscript, and the sign of its side."""
    sign = _SIGNS.get(name[-2:], "")
    name = name[:-2] if sign else name
    if found := re.fullmatch(r"(theta|F|g)([yz]?\d*)(?:_(\w+))?", name):
        return found[1], ",".join(filter(None, found.groups()[1:])), sign
    stem, _, index = name.partition("_")
    return "m" if stem == "mean" else stem, index, sign


def _is_over_kernel(integral: Expr) -> bool:
    return not integral.variables[0].name.startswith("x")


def _system(call: Expr) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """The formulas and the unknowns of an argmin or a solve."""
    count = 1 if call.func.__name__ == "argmin" else len(call.args) // 2
    return call.args[:count], call.args[count:]


def _is_indicator(cases: Expr) -> bool:
    return [case.expr for case in cases.args] == [1, 0]


def _as_inequality(level: Expr) -> Expr:
    """level > 0, with what is observed on the left."""
    rest, observed = level.as_independent(*filter(is_observed, level.free_symbols), as_Add=True)
    if observed.could_extract_minus_sign():
        return sp.Le(-observed, rest, evaluate=False)
    return sp.Gt(observed, -rest, evaluate=False)


ELLIPSIS = label("...", r"\ldots")


class TextNotation(StrPrinter):
    def __init__(self, general: bool, means: Mapping[str, Expr] | None = None) -> None:
        """`means` has the function of Y for each name such as mean1."""
        super().__init__()
        self._general, self._means = general, means or {}

    def _function_name(self, function: str) -> str:
        stem, index, sign = _parts(function)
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

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        return super()._print_Add(expr, "none" if ELLIPSIS in expr.args else order)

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
        return f"1{{{self._print(_as_inequality(expr.args[0]))}}}"

    def _print_Relational(self, expr: Expr) -> str:
        return f"{self._print(expr.lhs)} {'=' if expr.rel_op == '==' else expr.rel_op} {self._print(expr.rhs)}"

    def _print_Piecewise(self, expr: Expr) -> str:
        if _is_indicator(expr):
            return f"1{{{self._print(expr.args[0].cond)}}}"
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
            formulas, unknowns = (", ".join(map(self._print, each)) for each in _system(expr))
            return f"{name}({f'[{formulas}]' if name == 'solve' else formulas}, ({unknowns}))"
        if name == "entry":
            return f"{self._print(expr.args[0])}[{expr.args[1]}]"
        if expr.args not in ((i,), (j,)):
            return super()._print_Function(expr)
        return self._name(name.removesuffix("_axis")) + str(expr.args[0]).translate(_LOWERED)

    def _print_Integral(self, expr: Expr) -> str:
        variable, *ends = expr.limits[0]
        where = f"d{variable}" if _is_over_kernel(expr) else "dx"
        if _is_over_kernel(expr) and ends != [-sp.oo, sp.oo]:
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


class LatexNotation(LatexPrinter):
    def __init__(self, general: bool, means: Mapping[str, Expr] | None = None) -> None:
        super().__init__({"long_frac_ratio": 4})
        self._general, self._means = general, means or {}

    def _function_name(self, function: str) -> str:
        stem, index, sign = _parts(function)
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
        return self._indicator(_as_inequality(expr.args[0]), exp)

    def _print_Piecewise(self, expr: Expr, exp: Any = None) -> str:
        if _is_indicator(expr):
            return self._indicator(expr.args[0].cond, exp)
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

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        return super()._print_Add(expr, "none" if ELLIPSIS in expr.args else order)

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
            formulas, unknowns = (r",\ ".join(map(self._print, each)) for each in _system(expr))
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
        if isinstance(expr.base, Bracket):
            return rf"\left[{self._print(expr.base.args[0])}\right]^{{{expr.exp}}}"
        if expr.exp.is_Rational and expr.exp.q > 2 and expr.base.is_Symbol and not jets_in(expr.base):
            return f"{self._print(expr.base)}^{{{expr.exp}}}"
        return super()._print_Pow(expr)

    def _print_Integral(self, expr: Expr) -> str:
        (variable, *ends), integrand = expr.limits[0], self._print(expr.function)
        bounded = _is_over_kernel(expr) and ends != [-sp.oo, sp.oo]
        sign = rf"\int_{{{self._print(ends[0])}}}^{{{self._print(ends[1])}}}" if bounded else r"\int"
        step = self._print(variable) if _is_over_kernel(expr) else "x"
        return rf"{sign} \left({integrand}\right) d{step}" if expr.function.is_Add else rf"{sign} {integrand}\, d{step}"
