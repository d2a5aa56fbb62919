"""Each textbook result is proved, and each near miss is refuted."""

import pytest

from tests.verify.claims import PATIENCE
from tests.verify.probability import textbook
from vsderive.language import Scope
from vsderive.verify import Relation
from vsderive.verify.answers import decide

CASES = list(textbook.cases(textbook.LINES[::6]))  # benchmarks/probability.py runs them all


@pytest.mark.parametrize(("claim", "declare", "assume", "truth"), CASES, ids=[case[0][:70] for case in CASES])
def test_a_result_is_proved_and_its_near_miss_is_refuted(claim, declare, assume, truth):
    result = decide(Relation(claim, Scope(declare, assume), brief=not truth), PATIENCE)
    if result.verdict not in ("proved", "refuted"):
        result = decide(Relation(claim, Scope(declare, assume)), PATIENCE)
    assert result.verdict == ("proved" if truth else "refuted"), result.reason
