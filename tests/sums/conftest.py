import math

import pytest

from vsderive.sums import compiler


@pytest.fixture(autouse=True, scope="module")
def compiled_loops():
    compiler.use_compiled()


@pytest.fixture(params=["plain", "fast"])
def each_route(request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(compiler, "allowance", compiler.Allowance(10**9, math.inf))
