"""vsderive derive"""

import re
from enum import StrEnum
from fractions import Fraction
from typing import Annotated

import typer

from vsderive.errors import InputError


class Format(StrEnum):
    text = "text"
    latex = "latex"
    python = "python"


class Jump(StrEnum):
    none = "none"
    means = "means"
    density = "density"


_JUMPS: dict[Jump | None, bool | str | None] = {None: None, Jump.none: False, Jump.means: True, Jump.density: "density"}


def command(
    estimator: Annotated[
        str,
        typer.Argument(
            help="nadaraya-watson, local-linear, local-polynomial, density, binary, a published name such as quantile, "
            "or a definition such as 'fit(Y, 1)'."
        ),
    ],
    dim: Annotated[str, typer.Option(help="The number of columns, or p for any number.")] = "1",
    kernel: Annotated[str | None, typer.Option(help="A kernel's name or formula in u. Default: any kernel.")] = None,
    radius: Annotated[float | None, typer.Option(help="Where a kernel given as a formula ends.")] = None,
    format: Annotated[
        Format, typer.Option(help="latex is a theorem with its proof; python is a runnable numpy module.")
    ] = Format.text,
    preamble: Annotated[bool, typer.Option(help="Make the theorem a whole LaTeX document.")] = True,
    explain: Annotated[str | None, typer.Option(help="Show the steps to one result, such as h_vs.")] = None,
    order: Annotated[int | None, typer.Option(help="Keep the bias through this power of h.")] = None,
    degree: Annotated[int | None, typer.Option(help="The degree of a local polynomial.")] = None,
    derivative: Annotated[int | None, typer.Option(help="The derivative to estimate, along the first axis.")] = None,
    weight: Annotated[str | None, typer.Option(help="The weight of the AMISE, as a formula.")] = None,
    boundary: Annotated[str | None, typer.Option(help="Derive at x = x_lo + c*h: give c, or a number for it.")] = None,
    bandwidth: Annotated[str, typer.Option(help="The bandwidth matrix: diagonal or full.")] = "diagonal",
    multivariate: Annotated[
        str, typer.Option(help="The kernel in several dimensions: product or spherical.")
    ] = "product",
    response: Annotated[str | None, typer.Option(help="binary, if Y is 0 or 1.")] = None,
    parameter: Annotated[
        list[str] | None, typer.Option(help="A constant of the definition, as in tau=0.9 or 'tau=(0, 1)'. Repeat it.")
    ] = None,
    best: Annotated[str | None, typer.Option(help="Print the value of this parameter with the least AMSE.")] = None,
    jump: Annotated[
        Jump | None,
        typer.Option(help="What may jump at the point. Default: the means, if the definition is one-sided."),
    ] = None,
    design: Annotated[str | None, typer.Option(help="random, or fixed for the variance given the places.")] = None,
) -> None:
    """Derive the bias, variance, risks and optimal bandwidths of a kernel estimator."""
    from vsderive.theory import Kernel, derive

    if explain and format == Format.python:
        raise InputError("--explain gives text or LaTeX, not Python")
    if radius is not None and kernel is None:
        raise InputError("--radius goes with --kernel")
    derivation = derive(
        estimator,
        _number_or_text(dim),  # type: ignore[arg-type]
        kernel=None if kernel is None else Kernel.of(kernel, None if radius is None else (-radius, radius)),
        order=order,
        degree=degree,
        derivative=derivative,
        weight=weight,
        boundary=None if boundary is None else _number_or_text(boundary),
        bandwidth=bandwidth,
        multivariate=multivariate,
        response=response,
        parameters=dict(map(_parameter, parameter or ())),
        jump=_JUMPS[jump],
        design=design,
    )
    if best:
        print(f"{best} = {derivation.best(best)}")
    elif format == Format.python:
        from vsderive.codegen.scripts import derivation_source

        print(derivation_source(derivation), end="")
    elif explain:
        print(derivation.explain(explain, format))
    else:
        print(derivation.theorem(preamble) if format == Format.latex else derivation.summary())


def _parameter(setting: str) -> tuple[str, float | Fraction | str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--parameter takes a name with a number or a declaration, as in tau=0.9, not {setting!r}")
    return name.strip(), Fraction(value) if re.fullmatch(r"-?\d+/0*[1-9]\d*", value) else _number_or_text(value.strip())


def _number_or_text(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number
