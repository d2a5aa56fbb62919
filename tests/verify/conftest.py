import sys
import warnings

import pytest

from vsderive.quick_sympy import quicken_sympy
from vsderive.verify import verdicts
from vsderive.verify.clock import Overrun
from vsderive.verify.prover.algebra.constants import check_sympys_rounding
from vsderive.verify.prover.core.search import MethodFault

# As in a worker.
check_sympys_rounding()
quicken_sympy()


@pytest.fixture(autouse=True)
def no_method_may_raise(monkeypatch):
    monkeypatch.setattr(verdicts, "TOLERATED", ())
    # An interruption that lands in a callback of the garbage collector is dropped, and raised again.
    report = sys.unraisablehook
    monkeypatch.setattr(sys, "unraisablehook", lambda event: event.exc_type is Overrun or report(event))
    with warnings.catch_warnings():
        warnings.simplefilter("error", MethodFault)
        yield
