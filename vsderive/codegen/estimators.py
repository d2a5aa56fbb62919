"""An estimator's definition as the record that fitting needs."""

from sympy import Expr

from vsderive.codegen.elimination import Elimination
from vsderive.codegen.printing import compile_expression
from vsderive.errors import InputError
from vsderive.records import CompiledAverage, CompiledEstimator, CompiledFunction
from vsderive.theory.definitions import definition_of
from vsderive.theory.expansion import require_smooth
from vsderive.theory.symbols import Y, point


def compile_estimator(
    text: str, dim: int = 1, *, degree: int | None = None, derivative: int | tuple[int, ...] | None = None
) -> CompiledEstimator:
    """Compile a definition, or a built-in estimator by its name."""
    definition = definition_of(text, dim, degree, derivative)
    if definition.function.has(*point(dim)):
        raise InputError("a definition that is fitted may use the point only in diff(..., x)")
    if definition.is_shaped:
        raise InputError("in a definition that is fitted, each avg must be a polynomial in U")
    require_smooth(definition.function)
    symbols = [symbol for symbol, _ in definition.averages]
    responses = list(dict.fromkeys(average.response for _, average in definition.averages))
    arguments = [*symbols, *definition.widths]
    return CompiledEstimator(
        definition=text,
        dim=dim,
        bandwidths=tuple(bandwidth.name for bandwidth in definition.bandwidths),
        responses=tuple(compile_expression(response, [Y]) for response in responses),
        uses_response=definition.uses_response,
        averages=tuple(
            CompiledAverage(
                each.power, each.derivative, responses.index(each.response), each.bandwidth.name, float(each.scale)
            )
            for _, each in definition.averages
        ),
        combine=_compile(definition.function, arguments),
        gradient=_compile([definition.function.diff(symbol) for symbol in symbols], arguments),
    )


def _compile(results: Expr | list[Expr], arguments: list[Expr]) -> CompiledFunction:
    solver = Elimination()
    written = [*map(solver.written_out, results)] if isinstance(results, list) else solver.written_out(results)
    return compile_expression(written, arguments, solver.steps)
