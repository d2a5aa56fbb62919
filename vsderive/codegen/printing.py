"""sympy expressions as the source of numpy functions."""

import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef
from sympy.printing.codeprinter import PrintMethodNotImplementedError
from sympy.printing.numpy import SciPyPrinter

from vsderive.errors import InputError
from vsderive.records import CompiledFunction
from vsderive.theory.integration import Constant, to_float

_RESERVED = re.compile(r"numpy|scipy|functools|abs|float|zeros|(step|solved|argument)\d+")


class _Printer(SciPyPrinter):
    def _print_Integer(self, expr: Expr) -> str:
        # numpy's functions reject integers that do not fit in 64 bits.
        return str(expr.p) if abs(expr.p) < 2**53 else repr(float(expr)).replace("inf", "1e999")

    def _print_Float(self, expr: Expr) -> str:
        return repr(float(expr))

    def _print_Pi(self, expr: Expr) -> str:
        return "numpy.pi"

    def _print_And(self, expr: Expr) -> str:
        return "(" + " & ".join(self._print(each) for each in expr.args) + ")"

    def _print_Or(self, expr: Expr) -> str:
        return "(" + " | ".join(self._print(each) for each in expr.args) + ")"

    def _print_Integral(self, expr: Expr) -> str:
        raise PrintMethodNotImplementedError("an integral")


@dataclass(frozen=True)
class Formula:
    """One function to generate. A list of results gives a tuple; `steps` are named values that they may use."""

    name: str
    doc: str
    arguments: Sequence[Expr]
    results: Expr | list[Expr]
    steps: Sequence[tuple[Symbol, Expr]] = ()
    defaults: dict[str, int] = field(default_factory=dict)


def name_of(argument: Expr) -> str:
    """m for m(x), d2m for its second derivative, and d_0_1_m for a mixed one."""
    if isinstance(argument, sp.Derivative) and isinstance(argument.expr, AppliedUndef):
        if len(argument.expr.args) == 1:
            return f"d{argument.derivative_count if argument.derivative_count > 1 else ''}{argument.expr.name}"
        axes = [argument.expr.args.index(variable) for variable in argument.variables]
        return f"d_{'_'.join(map(str, axes))}_{argument.expr.name}"
    return str(getattr(argument, "name", ""))


def _parameters(arguments: Sequence[Expr]) -> list[str]:
    """Only plain identifiers reach the source, whatever a user has called a symbol."""
    names: list[str] = []
    for place, name in enumerate(map(name_of, arguments)):
        name = name.replace("avg:", "avg_")
        plain = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not keyword.iskeyword(name)
        names.append(name if plain and name not in names and not _RESERVED.fullmatch(name) else f"argument{place}")
    return names


def _with_constants(expr: Expr) -> Expr:
    """Numbers in place of a kernel's constants that have no closed form."""
    return expr.xreplace({each: sp.Float(to_float(each), 17) for each in expr.atoms(Constant)})


def _function(formula: Formula, printer: _Printer) -> str:
    names = _parameters(formula.arguments)
    symbols = [Symbol(name, real=True) for name in names]
    renamed = dict(zip(formula.arguments, symbols, strict=True))
    several = isinstance(formula.results, list)
    results = [
        _with_constants(sp.sympify(each, strict=True)).xreplace(renamed)
        for each in (formula.results if several else [formula.results])
    ]
    steps = [(name, value.xreplace(renamed)) for name, value in formula.steps]
    unknown = sp.Tuple(*results).free_symbols - {*symbols, *(name for name, _ in steps)}
    if unknown := unknown | sp.Tuple(*results).atoms(AppliedUndef):
        raise InputError(f"the formula uses {min(map(str, unknown))}, which is not among its arguments")
    if not steps:
        steps, results = sp.cse(results, symbols=(Symbol(f"step{k}", real=True) for k in count()))
    reach = {symbol: {symbol} for symbol in symbols}
    for name, value in steps:
        reach[name] = set().union(*(reach[each] for each in value.free_symbols))
    partial = [set().union(*(reach[each] for each in result.free_symbols)) != set(symbols) for result in results]

    lines = [f"{name} = numpy.asarray({name}, float)" for name in names]
    if any(partial):
        lines.append(f"zeros = numpy.zeros(numpy.broadcast_shapes({', '.join(f'{name}.shape' for name in names)}))")
    lines += [f"{name} = {printer.doprint(value)}" for name, value in steps]
    values = [printer.doprint(result) + " + zeros" * pad for result, pad in zip(results, partial, strict=True)]
    if not several and lines and lines[-1].startswith(f"{values[0]} = "):
        values = [lines.pop().partition(" = ")[2]]
    lines += ["return (", *(f"    {value}," for value in values), ")"] if several else [f"return {values[0]}"]
    signature = ", ".join(
        f"{name}: Any" + (f" = {formula.defaults[name]}" if name in formula.defaults else "") for name in names
    )
    body = [f'"""{formula.doc}"""', *lines] if formula.doc else lines
    silent = '@numpy.errstate(all="ignore")\n' * (bool(steps) or not all(result.is_Atom for result in results))
    header = f"{silent}def {formula.name}({signature}) -> Any:\n"
    return header + "".join(f"    {line}\n" for line in body)


def module_source(
    doc: str,
    formulas: Sequence[Formula],
    ending: str = "",
    own_import: str = "",
    functions: dict[str, str] | None = None,
) -> str:
    """`functions` gives the full names of any that are to stand in for scipy's."""
    printer = _Printer({"strict": True, "user_functions": functions or {}})
    try:
        written = [_function(formula, printer) for formula in formulas]
    except PrintMethodNotImplementedError as error:
        raise InputError(f"this formula cannot be turned into numpy code: {str(error).splitlines()[0]}") from error
    modules = sorted({"numpy", *printer.module_imports} - {"functools"})
    standard = "import functools\n" * ("functools" in printer.module_imports) + "from typing import Any\n"
    imports = "".join("\n" * module.startswith("vsderive") + f"import {module}\n" for module in modules)
    imports += f"\n{own_import}\n" * bool(own_import)
    return "\n\n".join([f'"""{doc}"""\n\n{standard}\n{imports}', *written, *filter(None, [ending])])


def compile_expression(
    expressions: Expr | Sequence[Expr], arguments: Sequence[Expr], steps: Sequence[tuple[Symbol, Expr]] = ()
) -> CompiledFunction:
    """A picklable numpy function. An argument is a symbol, or a term such as m(x) or one of its derivatives.

    Several expressions give a tuple. Every result has the broadcast shape of the arguments, and nothing warns.
    """
    results = list(expressions) if isinstance(expressions, list | tuple | sp.Tuple | sp.MatrixBase) else expressions
    return CompiledFunction(
        "formula", module_source("Generated.", [Formula("formula", "", list(arguments), results, steps)])
    )
