"""Short forms as a textbook writes them: primes, Greek names, and one root over a whole fraction."""

import re
from math import lcm

import sympy as sp
from sympy import Expr, Symbol
from sympy.printing.printer import Printer

from vsderive.theory.symbols import columns_in, is_column, is_observed, n

_SIGNS = {"_r": "+", "_l": "-"}
_LARGEST_UNDER_A_ROOT = 1000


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
    if isinstance(expr, sp.Piecewise) and not is_indicator(expr):
        return sp.Piecewise(*((one_root(value), when) for value, when in expr.args), evaluate=False)
    if expr.is_Add and ELLIPSIS not in expr.args and any(one_root(term) != term for term in expr.args):
        return sp.Add(*map(one_root, expr.args), evaluate=False)
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(expr)]
    rooted = [(base, power) for base, power in powers if power.is_Rational and not power.is_Integer]
    if len(rooted) < 2:
        return expr
    root = next((power.q for base, power in rooted if base == n), lcm(*(power.q for _, power in rooted)))
    rooted = [(base, power) for base, power in rooted if root % power.q == 0 or base == sp.pi]
    rest = sp.Mul(*(base**power for base, power in powers if (base, power) not in rooted))
    (number, rest), inside = rest.as_coeff_Mul(), sp.Mul(*(base ** (power * root) for base, power in rooted))
    under, inside = inside.as_coeff_Mul()
    number, under = _smallest_numbers(number, under, root)
    if max(under.p, under.q) > _LARGEST_UNDER_A_ROOT:
        # Small powers of primes read better than their product does.
        primes = sp.factorrat(under).items()
        rest *= sp.Mul(
            *(Bracket(sp.Pow(int(base), sp.Rational(int(count), root), evaluate=False)) for base, count in primes)
        )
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
    carried = sp.Mul(*(sp.S(int(base)) ** round(int(count) / root) for base, count in sp.factorrat(under).items()))
    return outside * carried, under / carried**root


def name_parts(name: str) -> tuple[str, str, str]:
    """A function's stem, its subscript, and the sign of its side."""
    sign = _SIGNS.get(name[-2:], "")
    name = name[:-2] if sign else name
    if found := re.fullmatch(r"(theta|F|g)([yz]?\d*)(?:_(\w+))?", name):
        return found[1], ",".join(filter(None, found.groups()[1:])), sign
    stem, _, index = name.partition("_")
    return "m" if stem == "mean" else stem, index, sign


def is_over_kernel(integral: Expr) -> bool:
    return not integral.variables[0].name.startswith("x")


def system_of(call: Expr) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """The formulas and the unknowns of an argmin or a solve."""
    count = 1 if call.func.__name__ == "argmin" else len(call.args) // 2
    return call.args[:count], call.args[count:]


def is_indicator(cases: Expr) -> bool:
    return [case.expr for case in cases.args] == [1, 0]


def _as_inequality(level: Expr, strict: bool = True) -> Expr:
    """level > 0, with the response alone on the left, or else what is observed."""
    rest, observed = level.as_independent(*(columns_in(level) or filter(is_observed, level.free_symbols)), as_Add=True)
    if observed.could_extract_minus_sign():
        return (sp.Lt if strict else sp.Le)(-observed, rest, evaluate=False)
    return (sp.Gt if strict else sp.Ge)(observed, -rest, evaluate=False)


def condition_of(indicator: Expr) -> Expr:
    """Where a step or an indicator is 1. A distribution function counts its end."""
    if isinstance(indicator, sp.Heaviside):
        return _as_inequality(indicator.args[0], _as_inequality(indicator.args[0]).rel_op == ">")
    condition = indicator.args[0].cond
    if not isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le) or not columns_in(condition):
        return condition
    return _as_inequality(condition.gts - condition.lts, isinstance(condition, sp.Gt | sp.Lt))


def in_reading_order(terms: list[Expr]) -> list[Expr]:
    """Y - a - b U, in that order; and any other sum from a positive term."""
    if any(map(is_column, terms)):
        return sorted(terms, key=lambda term: (not is_column(term), any(map(is_observed, term.free_symbols))))
    first = next((k for k, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
    return [terms[first], *terms[:first], *terms[first + 1 :]]


class SampleSize(Symbol):
    """sympy sorts factors by the name of their class, so this one prints after pi and before the other symbols."""


class InReadingOrder(Printer):
    """The order of terms and factors that every format shares. It goes before one of sympy's printers."""

    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        return in_reading_order(list(super()._as_ordered_terms(expr, order)))

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        return super()._print_Add(expr, "none" if ELLIPSIS in expr.args else order)

    def _print_Mul(self, expr: Expr) -> str:
        """n h, and not h n."""
        first = {n: SampleSize("n", positive=True)}
        factors = [each.xreplace(first) if each.as_base_exp()[0] == n else each for each in expr.args]
        return super()._print_Mul(sp.Mul._from_args(factors))


ELLIPSIS = label("...", r"\ldots")
