import warnings

import pytest

from vsderive.verify import verdicts
from vsderive.verify.prover.core.search import MethodFault


@pytest.fixture(autouse=True)
def no_method_may_raise(monkeypatch):
    monkeypatch.setattr(verdicts, "TOLERATED", ())
    with warnings.catch_warnings():
        warnings.simplefilter("error", MethodFault)
        yield
