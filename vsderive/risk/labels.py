"""Labelled estimators: the settings behind each label, and their AMISE side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from vsderive.errors import InputError, suggestion
from vsderive.risk.result import Risk
from vsderive.risk.solution import located
from vsderive.risk.table import Table
from vsderive.risk.targets import shared_target

if TYPE_CHECKING:
    from vsderive.risk.scenario import Scenario

MODEL_KEYS = ("estimator", "degree", "derivative", "kernel", "parameters", "tolerance")
_OWN_KEYS = (*MODEL_KEYS, "rule", "eta")


@dataclass(frozen=True)
class Labelled:
    """One estimator of a comparison. Its settings replace the common ones."""

    label: str
    settings: Mapping[str, Any]

    def __str__(self) -> str:
        return self.label


def read_settings(estimator: Any, label: str) -> dict[str, Any]:
    """From a name or a definition, or from a table of settings such as {"kernel": "biweight", "degree": 3}."""
    if not isinstance(estimator, Mapping):
        return {"estimator": estimator}
    settings = {
        "estimator" if key == "definition" else key: value for key, value in estimator.items() if key != "title"
    }
    for key in settings.keys() - _OWN_KEYS:
        raise InputError(f"{label}: an estimator has no setting {key!r}. {suggestion(str(key), _OWN_KEYS)}")
    return settings


def read_labelled(estimators: Any) -> list[Labelled]:
    """From labels with their estimators, or from a list. There the label is the text, or a table's `title`."""
    if isinstance(estimators, Mapping):
        pairs = [(str(label), each) for label, each in estimators.items()]
    elif isinstance(estimators, list | tuple):
        pairs = [(_title(each), each) for each in estimators]
    else:
        pairs = []
    if not pairs:
        raise InputError(
            f"estimators must be labels with estimators, such as {{'NW': 'avg(Y)/avg(1)'}}, not {estimators!r}"
        )
    return [Labelled(label, read_settings(each, label)) for label, each in pairs]


def _title(estimator: Any) -> str:
    if not isinstance(estimator, Mapping):
        return str(estimator)
    return str(estimator.get("title") or ", ".join(f"{key} {value}" for key, value in estimator.items()) or "default")


def check_baseline(baseline: Any, labels: list[str]) -> None:
    if baseline is not None and labels.count(baseline) != 1:
        raise InputError(
            f"the baseline must be one of the labels, not {baseline!r}. {suggestion(str(baseline), labels)}"
        )


class Risks(dict[str, Risk]):
    """The risk of each labelled estimator, against one target. It prints as a table."""

    def __init__(self, risks: Mapping[str, Risk], baseline: str | None, tabulated: Callable[..., Table]) -> None:
        super().__init__(risks)
        self.baseline, self._tabulated = baseline, tabulated

    def ratios(self, n: float | None = None) -> dict[str, float]:
        """Each AMISE over that of the baseline, or else of the first. Where the rates differ this needs n."""
        baseline = self[self.baseline or next(iter(self))]
        if n is None and any(risk.rate != baseline.rate for risk in self.values()):
            raise InputError("the estimators have different rates, so their ratio depends on n; give n")
        return {label: risk.at(n or 1) / baseline.at(n or 1) for label, risk in self.items()}

    def table(self, n: float | None = None) -> Table:
        return self._tabulated(**({} if n is None else {"n": n}))

    def __repr__(self) -> str:
        return repr(self.table())


def compared(scenario: "Scenario", estimators: Any, baseline: str | None, common: dict[str, Any]) -> Risks:
    """`common` has the arguments of `Scenario.amise`."""
    labelled = read_labelled(estimators)
    check_baseline(baseline, [each.label for each in labelled])
    settings, limits, risks = {each.label: common | dict(each.settings) for each in labelled}, [], {}
    for label, own in settings.items():
        with located(label):
            limits.append(scenario.model(**{key: own[key] for key in MODEL_KEYS if key in own}).limit)
    target = scenario.target(common["target"]) or shared_target(limits, scenario.population)
    for label, own in settings.items():
        own["target"] = target
        with located(label):
            risks[label] = scenario.amise(**own)
    return Risks(risks, baseline, partial(scenario.table, estimators=estimators, baseline=baseline, **common))
