"""A witness's distribution and outcome, as text."""

from __future__ import annotations

import itertools
from collections import Counter
from contextlib import suppress

from flint import fmpq

from vsderive.evaluation import Setting, Values, compiled
from vsderive.evaluation.matrices import is_matrix
from vsderive.evaluation.moments import Experiment, Table
from vsderive.functions.balls import NoValue, Value
from vsderive.language import Claim, Scope
from vsderive.language.expectation import RandomName
from vsderive.language.probability import outside_moments
from vsderive.verify.probability.distributions import Distribution
from vsderive.verify.probability.names import random_names


def laws_in_words(distribution: Distribution, scope: Scope) -> dict[str, str]:
    """One entry for each group of names. The groups are independent of each other."""
    return dict(_law_of(names, distribution.experiment, scope) for names in _groups(distribution))


def _groups(distribution: Distribution) -> list[list[str]]:
    groups: list[list[str]] = []
    for name, coins in distribution.coins.items():
        linked = [group for group in groups if any(coins & distribution.coins[other] for other in group)]
        groups = [*(group for group in groups if group not in linked), [*itertools.chain(*linked), name]]
    return groups


def _law_of(names: list[str], experiment: Experiment, scope: Scope) -> tuple[str, str]:
    is_shared = any(scope.random[name].rows in ("", "dependent") for name in names)
    columns: dict[str, Table] = {}
    for name in names:
        columns |= _columns(name, scope.random[name], experiment, is_shared)
    chances: Counter[str] = Counter()
    for face, chance in enumerate(experiment.shared if is_shared else experiment.row):
        chances[_listed([_text(column[face]) for column in columns.values()])] += chance
    if len(set(chances.values())) == 1:
        text = " or ".join(chances) + (", equally likely" if len(chances) > 1 else " always")
    else:
        text = " or ".join(f"{values} with probability {chance}" for values, chance in chances.items())
    if len(columns) > len(names):
        text += "; then the same again" + ("" if is_shared else ", each row drawn apart")
    return _listed(list(columns)), "{" + text + "}"


def _columns(name: str, record: RandomName, experiment: Experiment, is_shared: bool) -> dict[str, Table]:
    if not record.rows:
        return {name: experiment.variables[record.head]}
    tables = experiment.sequences[name]
    if tables[1:]:
        return {f"{name}[{index}]": table for index, table in enumerate(tables, 1)}
    return {f"{name}[{1 if is_shared and record.rows != 'dependent' else 'i'}]": tables[0]}


def outcome_in_words(claim: Claim, setting: Setting, values: Values) -> dict[str, str]:
    """Empty unless the claim has a random name outside its expectations."""
    sides = (claim.left, claim.right)
    names = sorted(random_names(claim.scope, *itertools.chain(*map(outside_moments, sides))))
    for side in sides if names else ():
        with suppress(NoValue):
            compiled(side)(setting, values)  # this throws the dice of the rows that it reads
    shown = []
    for name in names:
        if sequence := setting.functions.get((name, 1)):
            indices = sorted(die for die in sequence.outcome.faces if die is not None) or range(1, 4)
            shown += [f"{name}[{index}] = {sequence.evaluate((0,), [fmpq(index)])}" for index in indices]
        else:
            shown.append(f"{name} = {_text(values[claim.scope.random[name].head])}")
    return {"outcome": "{" + ", ".join(shown) + "}"} if shown else {}


def _text(value: Value) -> str:
    if not is_matrix(value):
        return str(value)
    rows = [f"[{', '.join(map(str, row))}]" for row in (value.transpose() if value.ncols() == 1 else value).tolist()]
    return rows[0] if value.ncols() == 1 else f"[{', '.join(rows)}]"


def _listed(items: list[str]) -> str:
    return f"({', '.join(items)})" if items[1:] else items[0]
