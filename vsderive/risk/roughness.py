"""Whether a scenario is as smooth as an estimator's derived bias needs.

That bias takes each piece of a function by itself. Next to a jump the true bias is of a lower order in h, and although
the stretch is only about h wide, it outweighs all the rest.
"""

from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from vsderive.risk.jumps import first_jump, possible_breaks
from vsderive.risk.solution import Kinked, NoAnswer

if TYPE_CHECKING:
    from vsderive.risk.model import Model


def roughness(model: "Model") -> NoAnswer | None:
    """Why the bias does not hold, if so. Each derivative below one that it takes must be continuous."""
    population, supplied = model.population, model.supplied
    lower = _lower_derivatives(model)
    if population.place is not None:
        breaks = population.place
        lower = {(name, orders): gap for (name, orders), gap in lower.items() if not name.endswith(("_r", "_l"))}
    elif all(name in population.functions for name, _ in lower):
        breaks = population.breaks
    else:
        formulas = [supplied.derivative(*each).xreplace(population.names) for each in lower]
        breaks = possible_breaks([*population.written, *formulas], model.region, model.peaks)
    for (name, orders), gap in sorted(lower.items(), key=lambda item: (-item[1], item[0])) if breaks.size else ():
        place = first_jump(model.program([supplied.derivative(name, orders), model.weight]), breaks)
        if place is None:
            continue
        fault = ("jumps", "has a kink", f"has a jump in its derivative of order {sum(orders)}")[min(sum(orders), 2)]
        message = f"{name} {fault} at {model.region.place(place)}, where the derived bias does not hold"
        if population.place is not None:
            return NoAnswer(f"{message}; a one-sided estimator can be scored there")
        power = sp.Rational(2 * (model.r - gap) + 1)  # of h in the integrated squared bias
        rate = f"falls only as n^(-{power / (power + sp.Rational(model.s))})" if power > 0 else "does not fall to 0"
        message += f": the MISE {rate}" if model.s % 1 == 0 else ""  # a gamma kernel's width is no multiple of h
        return (Kinked if any(orders) else NoAnswer)(f"{message}. Simulate it, or give a weight that is 0 around there")
    return None


def _lower_derivatives(model: "Model") -> dict[tuple[str, tuple[int, ...]], int]:
    """The derivatives that must be continuous, and by how many orders each lies below one in the bias."""
    lower: dict[tuple[str, tuple[int, ...]], int] = {}
    for term in model.derivation.structure.bias:
        for slope in term.coefficient.atoms(sp.Derivative):
            name, orders = slope.expr.name, model.supplied.orders(slope)
            for below in np.ndindex(*(order + 1 for order in orders)):
                if gap := sum(orders) - sum(below):
                    lower[name, below] = max(gap, lower.get((name, below), 0))
    return lower
