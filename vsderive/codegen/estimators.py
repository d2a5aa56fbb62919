"""An estimator's definition as the record that fitting needs."""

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
from vsderive.records import Compiled, CompiledAverage, CompiledEstimator, CompiledFunction, LocalModel
from vsderive.theory import Derivation, derive
from vsderive.theory.averages import Average, Definition, define
from vsderive.theory.definitions import definition_of, local_polynomial
from vsderive.theory.engine.expansion import require_smooth
from vsderive.theory.kernels import exact_number
from vsderive.theory.nodes import EDGE, Kern, Known, Peak, Smoothed, avg
from vsderive.theory.symbols import SIDES, Y, offsets, point, u

t, s_0, s_1 = sp.symbols("t s_0 s_1", real=True)
SQUARED_ERROR = (Y - t) ** 2
MOST_DEGREE = 3


def compile_estimator(
    text: str,
    dim: int = 1,
    *,
    degree: int | None = None,
    derivative: int | tuple[int, ...] | None = None,
    parameters: Mapping[str, float] | None = None,
    derived: bool = False,
) -> Compiled:
    """Compile a definition, or an estimator by its name. `derived` adds the bias and variance, which a rule needs."""
    if not isinstance(parameters, Mapping | None):
        raise InputError(f'parameters takes a table such as {{"tau": 0.9}}, not {parameters!r}')
    numbers = tuple((name, exact_number(value, f"the parameter {name}")) for name, value in (parameters or {}).items())
    return _compiled(text, dim, degree, derivative, numbers, derived)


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
    return replace(compiled, asymptotics=compile_asymptotics(_for_a_rule(text, definition, options), _compile))


def _for_a_rule(text: str, definition: Definition, options: dict[str, Any]) -> Derivation:
    """A rule balances the risk of a whole curve, inside the data."""
    if not definition.source.has(Peak, EDGE):
        derivation = derive(text, definition.dim, kernel="gaussian", jump=False, **options)
        sided = str(derive(text, definition.dim, **options).limit) if definition.is_one_sided else ""
        is_jump = all(f"{ending}(" in sided for ending in SIDES.values())
        if not is_jump and "h_vs_form" in derivation.results:
            return derivation
    raise InputError(
        "no rule serves this definition, as it is no smooth curve whose variance grows as a kernel narrows; "
        "give the bandwidth, for which vd.derive has a formula"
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
