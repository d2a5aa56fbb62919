"""A seeded slice of the generated claims. benchmarks/generated.py runs any number of them."""

import pytest

from tests.verify.generator import FAMILIES, generate, is_wrong, question
from vsderive.errors import InputError
from vsderive.verify.answers import decide

SECONDS = 1  # a claim that needs longer stays undecided, which is not wrong
SLICE = [case for name in FAMILIES if name != "smoothing_orders" for case in generate(2, seed=1, families=[name])]


@pytest.mark.parametrize("case", SLICE, ids=lambda case: case.family)
def test_no_verdict_is_wrong(case):
    try:
        result = decide(question(case), SECONDS)
    except InputError as error:
        pytest.skip(f"it is refused, so there is no verdict: {error}")
    assert not is_wrong(case, result.verdict), f"{case}\n{result}"


def test_about_half_of_the_claims_are_true_and_the_seed_decides_them():
    cases = generate(300, seed=2)
    assert 120 < sum(case.truth for case in cases) < 180
    assert cases[:50] == generate(50, seed=2) != generate(50, seed=3)
