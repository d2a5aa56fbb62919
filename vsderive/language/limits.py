"""How large a formula may be. Each limit is tested before the work that it guards."""

from math import log10

import sympy as sp

from vsderive.errors import InputError
from vsderive.language.doubtful import OPERATORS

LENGTH = 20_000  # characters
NESTING = 40  # brackets, powers and signs inside one another
DEPTH = 120  # the same, with definitions written out
SIZE = 20_000  # operations, with definitions written out
CONDITIONS = 12  # after one equation
DIGITS = 4_000  # Python prints no integer much longer
RADICAND_DIGITS = 300  # sympy looks for factors under a root
NUMBER_NESTING = 8  # functions of a plain number inside one another; sympy's work doubles with each
EXPONENT = 10_000
DENOMINATOR = 100_000  # of the exponent of a number
EXPANSIONS = 2_000  # of macros, in one formula
COUNT = 1_000  # the argument of a factorial or the like
FACTORS = 100  # of a rising or falling factorial of a symbol
DEGREE = 50  # of an orthogonal polynomial
DERIVATIVE_ORDER = 30
DERIVATIVE_WORK = 6_000  # operations differentiated, over all orders
DERIVATIVE_NESTING = 3  # as in f'(g'(h'(x)))
DIMENSION = 100
WRITTEN_DIMENSION = 8  # of a matrix written out entry by entry


def past_limit(what: str, limit: int) -> str:
    return f"{what} is past the limit of {limit:,}"


def digits(number: sp.Rational) -> float:
    return log10(max(abs(int(number.p)), int(number.q)))


def magnitude(value: sp.Expr) -> sp.Expr:
    """The rough absolute value of a plain number, and 0 for anything else."""
    if value.is_Rational:
        return abs(value)
    if not value.is_number or value.has(*OPERATORS):
        return sp.S.Zero
    size = abs(value.evalf(3))
    return size if size.is_Float else sp.S.Zero


def nesting(expression: sp.Basic) -> int:
    """How many functions, or powers with an irrational exponent, stand inside one another."""
    is_function = expression.is_Function or (expression.is_Pow and not expression.exp.is_Rational)
    return is_function + max(map(nesting, expression.args), default=0)


def check_numbers(arguments: tuple[sp.Basic, ...]) -> None:
    for argument in arguments:
        if isinstance(argument, sp.Expr) and argument.args and argument.is_number:
            if nesting(argument) >= NUMBER_NESTING:
                raise InputError(past_limit("the nesting of functions of a number", NUMBER_NESTING))
            if magnitude(argument) > 10 ** (2 * DIGITS):
                raise InputError(past_limit("the number of digits here", DIGITS))


def check_power(base: sp.Expr, exponent: sp.Expr) -> None:
    check_numbers((base, exponent))
    if base == sp.E:
        return check_exponential(exponent)
    if base in (0, 1, -1):
        return None
    size = magnitude(exponent)
    if size > EXPONENT:
        raise InputError(past_limit("this exponent", EXPONENT))
    for factor in sp.Mul.make_args(base):
        root, inner = factor.as_base_exp()
        if root.is_Rational and inner.is_Rational and size * abs(inner) * digits(root) > DIGITS:
            raise InputError(past_limit("the number of digits of this power", DIGITS))
        if root.is_Rational and not exponent.is_Integer and exponent.is_Rational and digits(root) > RADICAND_DIGITS:
            raise InputError(past_limit("the number of digits under this root", RADICAND_DIGITS))
    if size and magnitude(base) ** sp.Float(size) > 10**DIGITS:
        raise InputError(past_limit("the number of digits of this power", DIGITS))
    # sympy takes whole powers out of a root, so 12**(p/q) can pass through a number of about q digits.
    if exponent.is_Rational and exponent.q > DENOMINATOR and base.as_coeff_Mul()[0] != 1:
        raise InputError(past_limit("the denominator of this exponent", DENOMINATOR))
    return None


def check_exponential(argument: sp.Expr) -> None:
    for term in sp.Add.make_args(argument):
        coefficient, rest = term.as_coeff_Mul()
        if isinstance(rest, sp.log):  # sympy turns exp(k*log(b)) into b**k
            check_power(rest.args[0], coefficient)
    limit = EXPONENT**2 if argument.is_negative else EXPONENT
    if magnitude(argument) > limit:
        raise InputError(past_limit("this exponent", limit))


_COUNTING = (
    *(sp.factorial, sp.factorial2, sp.gamma, sp.loggamma, sp.rf, sp.ff, sp.beta, sp.fibonacci, sp.catalan),
    *(sp.harmonic, sp.bernoulli, sp.zeta, sp.polygamma, sp.digamma, sp.trigamma),
)
_EXPANDING = (
    *(sp.hermite, sp.hermite_prob, sp.legendre, sp.laguerre, sp.chebyshevt, sp.chebyshevu),
    *(sp.lowergamma, sp.uppergamma, sp.expint),
)
_GROWING = (sp.sinh, sp.cosh, sp.erfi, sp.Ei, sp.besseli)


def check_application(function: object, arguments: tuple[sp.Expr, ...]) -> None:
    """Refuse a function's arguments if sympy would work out a huge number or polynomial from them."""
    check_numbers(arguments)
    if function is sp.Pow:
        check_power(*arguments)
    elif function in (sp.sqrt, sp.cbrt, sp.root):
        check_power(arguments[0], 1 / arguments[1] if function is sp.root else sp.S.Half)
    elif function is sp.exp:
        check_exponential(*arguments)
    elif function is sp.binomial:
        top, bottom = arguments
        if top.is_number and min(magnitude(bottom), magnitude(top - bottom) if top.is_Integer else sp.oo) > COUNT:
            raise InputError(past_limit("this argument", COUNT))
        if top.is_number and not top.is_Rational and magnitude(bottom) > DEGREE:
            raise InputError(past_limit("this argument", DEGREE))
    elif function in (sp.rf, sp.ff) and not arguments[0].is_Rational and magnitude(arguments[1]) > FACTORS:
        raise InputError(past_limit("the number of factors here", FACTORS))
    elif function in _COUNTING and max(map(magnitude, arguments)) > COUNT:
        raise InputError(past_limit("this argument", COUNT))
    elif function in _GROWING and max(map(magnitude, arguments)) > EXPONENT:
        raise InputError(past_limit("this argument", EXPONENT))
    elif function in _EXPANDING and magnitude(arguments[0]) > DEGREE:
        raise InputError(past_limit("this order", DEGREE))
    has_order = function in (sp.harmonic, sp.polygamma, sp.zeta, sp.bernoulli) and len(arguments) == 2
    if has_order and magnitude(arguments[function is sp.harmonic]) > DEGREE:
        raise InputError(past_limit("this order", DEGREE))


class Sizes:
    """Counts operations as if shared parts were written out, without visiting them twice."""

    def __init__(self) -> None:
        self._known: dict[sp.Basic, int] = {}

    def of(self, expression: sp.Basic) -> int:
        if expression not in self._known:
            if expression.is_Rational and digits(expression) > DIGITS:
                raise InputError(past_limit("the number of digits here", DIGITS))
            self._known[expression] = 1 + sum(map(self.of, expression.args))
        return self._known[expression]

    def check(self, expression: sp.Basic) -> None:
        if self.of(expression) > SIZE:
            raise InputError(past_limit("the size of this formula, written out,", SIZE) + " operations")
