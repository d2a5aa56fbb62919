"""vsderive derive"""

from enum import StrEnum
from typing import Annotated

import typer

from vsderive.errors import InputError


class Format(StrEnum):
    text = "text"
    latex = "latex"
    python = "python"


def command(
    estimator: Annotated[
        str,
        typer.Argument(
            help="nadaraya-watson, local-linear, local-polynomial, density, binary, or a definition in avg."
        ),
    ],
    dim: Annotated[str, typer.Option(help="The number of columns, or p for any number.")] = "1",
    kernel: Annotated[str | None, typer.Option(help="A kernel's name or formula in u. Default: any kernel.")] = None,
    radius: Annotated[float | None, typer.Option(help="Where a kernel given as a formula ends.")] = None,
    format: Annotated[Format, typer.Option(help="python is a runnable numpy module.")] = Format.text,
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
    )
    if format == Format.python:
        from vsderive.codegen.scripts import derivation_source

        print(derivation_source(derivation), end="")
    else:
        print(derivation.explain(explain, format) if explain else derivation.summary(format))


def _number_or_text(text: str) -> float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return int(number) if number.is_integer() else number
