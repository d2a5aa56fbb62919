"""The published estimators against their definitions computed directly. benchmarks/published.py runs them all."""

import pytest
from pytest import approx

from tests.theory.cases import FURTHER_CASES, PUBLISHED_CASES, TRANSFORMED
from vsderive.theory.published import PUBLISHED

# One or two for each mechanism.
QUICK = (
    *("multiplicative-correction", "local-log-linear", "square-root-law", "reflection", "beta-kernel", "length-biased"),
    *("distribution", "hazard", "mode", "fixed-design", "residual-variance", "mixed-data", "local-logistic"),
    *("quantile", "fuzzy-discontinuity", "weighted-nadaraya-watson", "conditional-density", TRANSFORMED),
)


@pytest.mark.parametrize("name", QUICK)
def test_bias_by_quadrature_and_variance_by_simulation(name):
    case = (PUBLISHED_CASES | FURTHER_CASES)[name]
    assert case.bias_ratio() == approx(1, abs=0.01)
    assert case.variance_ratio(500) == approx(1, abs=0.2)


def test_every_published_name_has_a_case():
    assert set(PUBLISHED) <= set(PUBLISHED_CASES)
