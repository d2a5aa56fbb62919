"""Claims whose truth is known by construction, with no help from the checker or from sympy.

A family is a function from dice to a `Case`. A false claim must never be proved, and a true one never refuted.
`benchmarks/generated.py` runs many, and `test_generated.py` a few.
"""

import contextlib

from . import chance, finite, identities, improper, ranges, remainders
from .case import Case, Dice, Discard

# The share of each family. Those that are slow to check have less.
WEIGHTS = {
    finite.finite_sums: 8,
    finite.finite_integers: 12,
    finite.periodic: 3,
    finite.kinked_integrals: 1,
    finite.printed_digits: 1,
    identities.kinks: 12,
    identities.integer_functions: 7,
    identities.general_sums: 4,
    identities.latex_sums: 1,
    identities.nowhere_defined: 4,
    identities.definitions: 2,
    ranges.dependent_ranges: 6,
    ranges.minima: 1,
    ranges.empty_ranges: 1,
    improper.convergence: 1.5,
    improper.poles: 0.5,
    improper.parameter_ranges: 1,
    improper.waves: 0.5,
    improper.improper_values: 2,
    improper.limits: 3,
    remainders.remainders: 8,
    remainders.remainder_chains: 4,
    remainders.tied_remainders: 2,
    chance.random_variables: 3,
    chance.independence: 3,
    chance.samples: 1.5,
    chance.named_laws: 1,
    chance.smoothing_orders: 0.3,
    chance.derived_laws: 0.5,
    chance.mixtures: 0.5,
    chance.limit_laws: 0.3,
    chance.random_vectors: 0.5,
}
FAMILIES = {family.__name__: family for family in WEIGHTS}


def generate(count, seed=0, families=()):
    """Distinct cases. Each has dice of its own, so that a change in one family leaves the others as they were."""
    chosen = [FAMILIES[name] for name in families or FAMILIES]
    cases = {}
    for draw in range(20 * count):
        dice = Dice(f"{seed} {draw}")
        (family,) = dice.choices(chosen, [WEIGHTS[family] for family in chosen])
        case = first_certain(family, dice)
        cases.setdefault(str(case), case)
        if len(cases) == count:
            break
    return list(cases.values())


def first_certain(family, dice):
    while True:
        with contextlib.suppress(Discard):
            return family(dice).named(family.__name__)


def question(case, brief=False):
    """The case as `decide_all` takes it."""
    from vsderive.language import Scope
    from vsderive.verify import Minimum, Printed, Relation, Steps

    scope = Scope().extended(case.declare, case.assume, case.options.get("define"))
    if case.function == "check_minimum":
        return Minimum(case.text, case.options["at"], scope, case.latex)
    if case.function == "check_printed":
        return Printed(case.text, case.options["printed"], case.options["rounding"], scope, case.latex)
    if case.function == "check_steps":
        return Steps(case.text, scope, case.latex)
    return Relation(case.text, scope, case.latex, brief=brief)


def is_wrong(case, verdict):
    return verdict == ("refuted" if case.truth else "proved")


__all__ = ["FAMILIES", "Case", "generate", "is_wrong", "question"]
