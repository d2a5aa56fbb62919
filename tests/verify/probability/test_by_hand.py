"""A doubled term in a line is refuted. tests/documents proves the lines, and benchmarks/probability.py doubles all."""

import pytest

from tests.verify.claims import PATIENCE
from tests.verify.probability.by_hand import FILES, doubled
from vsderive.language import Scope
from vsderive.verify import Relation
from vsderive.verify.answers import decide

SLIPS = [slip for path in FILES for slip in list(doubled(path))[4::5]]


@pytest.mark.parametrize(("claim", "setting"), SLIPS, ids=[claim[-40:] for claim, _ in SLIPS])
def test_a_doubled_term_is_refuted(claim, setting):
    assert decide(Relation(claim, Scope().extended(**setting), brief=True), PATIENCE).verdict == "refuted"
