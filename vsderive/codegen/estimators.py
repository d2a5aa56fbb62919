"""An estimator's definition as the record that fitting needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.codegen.asymptotics import Compiler, compile_asymptotics
from vsderive.codegen.elimination import Elimination
from vsderive.codegen.printing import compile_expression
from vsderive.codegen.programs import compile_program
from vsderive.codegen.symmetries import with_symmetries
from vsderive.errors import InputError
from vsderive.records import Compiled, CompiledAverage, CompiledEstimator, CompiledFunction, CompiledProgram, LocalModel
from vsderive.theory import Derivation, derive
from vsderive.theory.averages import Average, Definition, define
from vsderive.theory.definitions import definition_of, local_polynomial
from vsderive.theory.engine.expansion import require_smooth
from vsderive.theory.kernels import exact_number
from vsderive.theory.nodes import EDGE, Kern, Known, Peak, Smoothed, avg
from vsderive.theory.published import published
from vsderive.theory.symbols import SIDES, Y, as_function, offsets, point, u

t, s_0, s_1 = sp.symbols("t s_0 s_1", real=True)
SQUARED_ERROR = (Y - t) ** 2
MOST_DEGREE = 3
_FAR_INSIDE = 100
"""Bandwidths from the end, where a boundary correction of a compact kernel has no effect."""


def compile_estimator(
    text: str,
    dim: int = 1,
    *,
    degree: int | None = None,
    derivative: int | tuple[int, ...] | None = None,
    parameters: Mapping[str, float | str] | None = None,
    derived: bool = False,
) -> Compiled:
    """Compile a definition, or an estimator by its name. `derived` adds the bias and variance, which a rule needs."""
    if not isinstance(parameters, Mapping | None):
        raise InputError(f'parameters takes a table such as {{"tau": 0.9}}, not {parameters!r}')
    text, rest = _with_functions(text, dim, dict(parameters or {}))
    numbers = tuple((name, exact_number(value, f"the parameter {name}")) for name, value in rest.items())
    return _compiled(text, dim, degree, derivative, numbers, derived)


def _with_functions(text: str, dim: int, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The definition with the formula of each function in front of it, and the other parameters."""
    whole = entry.text if (entry := published(text)) else text
    functions = [name for name in parameters if re.search(rf"\b{re.escape(str(name))}\s*\(", whole)]
    place = ", ".join(map(str, point(dim)))
    formulas = "".join(f"{name}({place}) = {parameters.pop(name)}; " for name in functions)
    return formulas + whole if functions else text, parameters


@lru_cache(maxsize=64)
def _compiled(
    text: str, dim: int, degree: int | None, derivative: Any, numbers: tuple[tuple[str, Expr], ...], derived: bool
) -> Compiled:
    definition = definition_of(text, dim, degree, derivative, dict(numbers))
    require_smooth(definition.function)
    compiled: Compiled
    if not _is_in_averages_of_y(definition):
        compiled = compile_program(text, definition, _compile)
    elif polynomial := _as_local_polynomial(definition):
        compiled = local_model(text, SQUARED_ERROR, *polynomial, _compile)
    else:
        compiled = function_of_averages(text, definition, _compile)
    if not derived:
        return compiled
    options = {"degree": degree, "derivative": derivative, "parameters": dict(numbers)}
    derivation = _for_a_rule(text, definition, options)
    if isinstance(compiled, CompiledProgram):
        compiled = replace(compiled, is_density=derivation.limit == as_function("f", (0,) * dim))
    return replace(compiled, asymptotics=compile_asymptotics(derivation, _compile))


def _for_a_rule(text: str, definition: Definition, options: dict[str, Any]) -> Derivation:
    """A rule balances the risk of a whole curve, inside the data."""
    if definition.is_one_sided:
        limit = str(derive(text, definition.dim, **options).limit)
        if all(f"{ending}(" in limit for ending in SIDES.values()):
            raise _no_rule("it estimates a jump at one point (vd.Discontinuity chooses a bandwidth for that)")
    at_an_end = any(each == EDGE or each.name.endswith("c") for each in definition.kernel_constants)
    kernel = None if definition.source.has(Peak) else "epanechnikov" if at_an_end else "gaussian"
    boundary = _FAR_INSIDE if at_an_end else False
    derivation = derive(text, definition.dim, kernel=kernel, boundary=boundary, jump=False, **options)
    rules = derivation.rules
    if rules.is_one_number:
        raise _no_rule("it estimates one number")
    if not rules.s > 0:
        raise _no_rule("its variance is of the order 1/n at any bandwidth")
    rules.require_balance()
    return derivation


def _no_rule(reason: str) -> InputError:
    return InputError(
        f"a rule balances the bias and variance of a whole curve, and none serves this definition: {reason}. "
        "Give the bandwidth, for which vd.derive has a formula"
    )


def _is_in_averages_of_y(definition: Definition) -> bool:
    """Then the fast sums serve it."""
    averages = [average for _, average in definition.averages]
    responses = sp.Tuple(*(each.response for each in averages))
    kernels = sp.Tuple(responses, *(shape for each in averages for shape in each.shape)).has(Kern, Known, Smoothed)
    simple = responses.free_symbols <= {Y} and not kernels and not any(each.shift for each in averages)
    return definition.is_plain and simple and not definition.parameters and not definition.kernel_constants


def local_model(text: str, loss: Expr, degree: int, response: Expr, compiler: Compiler) -> LocalModel:
    """The local polynomial t that minimises a loss in t and Y, whose slope in t must be linear in Y."""
    score, curvature = -loss.diff(t), loss.diff(t, 2)
    (value,), mean = sp.solve(score, Y), Symbol("mean", real=True)
    (inverse,) = sp.solve(value - mean, t)
    summed = [s_0 * sp.factor(each.subs(Y, 0)) + s_1 * sp.factor(each.diff(Y)) for each in (score, curvature)]
    return LocalModel(
        definition=text,
        degree=degree,
        response=compiler("response", response, [Y]),
        loss=compiler("loss", loss, [t, Y]),
        equations=compiler("equations", summed, [t, s_0, s_1]) if curvature.has(t, Y) else None,
        value=compiler("value", value, [t]),
        slope=compiler("slope", sp.factor(value.diff(t)), [t]),
        inverse=compiler("inverse", inverse, [mean]),
    )


def function_of_averages(text: str, definition: Definition, compiler: Compiler) -> CompiledEstimator:
    function, symbols = definition.function, [symbol for symbol, _ in definition.averages]
    responses = list(dict.fromkeys(average.response for _, average in definition.averages if average.response != 1))
    places = [*definition.widths, *point(definition.dim)]
    arguments = symbols + places * function.has(*places)
    compiled = CompiledEstimator(
        definition=text,
        bandwidths=tuple(bandwidth.name for bandwidth in definition.bandwidths),
        responses=tuple(compiler(f"response_{k}", response, [Y]) for k, response in enumerate(responses)),
        averages=tuple(_average(average, responses, compiler) for _, average in definition.averages),
        combine=compiler("value", function, arguments),
        gradient=compiler("gradient", [function.diff(symbol) for symbol in symbols], arguments),
        placed=function.has(*places),
    )
    return with_symmetries(compiled, definition.dim, all(response.is_polynomial(Y) for response in responses))


def _average(average: Average, responses: list[Expr], compiler: Compiler) -> CompiledAverage:
    variables = offsets(len(average.power))
    factor = sp.Mul(*(shape.xreplace({u: each}) for shape, each in zip(average.shape, variables, strict=True)))
    return CompiledAverage(
        average.power if any(average.power) else (),
        average.derivative if any(average.derivative) else (),
        None if average.response == 1 else responses.index(average.response),
        average.bandwidth.name,
        float(average.scale),
        None if factor == 1 else compiler("factor", factor, variables),
    )


def _as_local_polynomial(definition: Definition) -> tuple[int, Expr] | None:
    """The degree and the response, if the definition is a least-squares polynomial, which can lower its degree."""
    responses = {average.response for _, average in definition.averages} - {sp.S.One}
    degree, dim = definition.polynomial_degree, definition.dim
    if len(responses) != 1 or degree > MOST_DEGREE:
        return None
    (response,) = responses
    forms = [local_polynomial(degree, (0,) * dim)[0], avg(Y) / avg(1)]
    for form in (define(each.xreplace({Y: response}), dim) for each in forms):
        if (form.function, form.averages) == (definition.function, definition.averages):
            return degree, response
    return None


def _compile(name: str, results: Expr | list[Expr], arguments: Sequence[Expr]) -> CompiledFunction:
    solver = Elimination()
    written = [*map(solver.written_out, results)] if isinstance(results, list) else solver.written_out(results)
    return compile_expression(written, arguments, solver.steps)
