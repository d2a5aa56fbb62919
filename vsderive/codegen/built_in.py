"""The built-in estimators, compiled as a user's definition is, and written out as vsderive/generated/estimators.py."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import sympy as sp
from sympy import Expr

from vsderive.codegen.asymptotics import Compiler, compile_asymptotics
from vsderive.codegen.estimators import MOST_DEGREE, SQUARED_ERROR, function_of_averages, local_model, t
from vsderive.codegen.printing import Formula, compile_expression
from vsderive.records import Compiled
from vsderive.theory import derive
from vsderive.theory.definitions import definition_of
from vsderive.theory.symbols import Y

LOSSES = {
    "least_squares": SQUARED_ERROR,
    "logistic": sp.log(1 + sp.exp(t)) - Y * t,
    "poisson": sp.exp(t) - Y * t,
    "gamma": Y * sp.exp(-t) + t,
}
"""Each gives a local model of every degree. A family is one more line here."""


@dataclass(frozen=True)
class _Written:
    """A function of the generated module, which prints as its name."""

    formula: Formula

    def __call__(self, *arguments: Any) -> Any:
        return compile_expression(self.formula.results, self.formula.arguments)(*arguments)


def estimators() -> tuple[list[Formula], str]:
    """The functions, and the source of the records that refer to them."""
    formulas: dict[str, Formula] = {}

    def compiler(prefix: str) -> Compiler:
        def write(name: str, results: Expr | list[Expr], arguments: Sequence[Expr]) -> _Written:
            name = f"{prefix}_{name}"
            return _Written(formulas.setdefault(name, Formula(name, "", list(arguments), results)))

        return write

    def derived(prefix: str, name: str, **options: Any) -> Any:
        return compile_asymptotics(derive(name, 2, kernel="gaussian", **options), compiler(prefix), any_columns=True)

    records: dict[str, Compiled | tuple[Compiled, ...]] = {}
    # To first order a local likelihood has the variance of least squares, and a bias of the same order.
    terms = [derived(f"degree_{degree}", "local-polynomial", degree=degree) for degree in range(MOST_DEGREE + 1)]
    for name, loss in LOSSES.items():
        model = local_model(f"argmin(avg({loss}))", loss, 0, Y, compiler(name))
        records[name.upper()] = tuple(replace(model, degree=k, asymptotics=each) for k, each in enumerate(terms))
    for name in ("density", "binary"):
        record = function_of_averages(name, definition_of(name, 1), compiler(name))
        records[name.upper()] = replace(record, asymptotics=derived(name, name))
    return list(formulas.values()), "\n".join(f"{name} = {_source(record)}\n" for name, record in records.items())


def _source(value: Any, indent: str = "") -> str:
    inner = indent + "    "
    if isinstance(value, _Written):
        return value.formula.name
    if is_dataclass(value):
        changed = [each.name for each in fields(value) if getattr(value, each.name) != each.default]
        parts, opening = [f"{name}={_source(getattr(value, name), inner)}" for name in changed], type(value).__name__
    elif isinstance(value, tuple):
        parts, opening = [_source(each, inner) for each in value], ""
    else:
        return repr(value)
    line = f"{opening}({', '.join(parts)}{',' * (len(parts) == 1 and not opening)})"
    if len(indent + line) < 100:
        return line
    return f"{opening}(\n" + "".join(f"{inner}{part},\n" for part in parts) + f"{indent})"
