import json
import subprocess
import sys

ASK = """
import json, sys
import sympy as sp
from vsderive.quick_sympy import quicken_sympy

if sys.argv[1] == "quick":
    quicken_sympy()
x, h, n = sp.Symbol("x", real=True), sp.Symbol("h", positive=True), sp.Symbol("n", integer=True, positive=True)
f = sp.Function("f", positive=True)
parts = [x, h, n, -n / 2, 2 * n + 1, f(x), sp.log(h), sp.Sum(f(n * x), (n, 1, 3)), sp.sqrt(2), sp.oo]
formulas = [each for a in parts for b in parts for each in (a + b, a * b, (a + 1) ** b)]
facts = ["positive", "nonnegative", "negative", "real", "integer", "even", "finite"]
answers = [[getattr(e, f"is_{fact}") for fact in facts] for e in formulas]
print(json.dumps([[str(e), sorted(map(str, e.free_symbols)), each] for e, each in zip(formulas, answers)]))
"""


def test_quick_sympy_builds_the_same_formulas_and_says_nothing_that_sympy_does_not():
    plain, quick = (json.loads(subprocess.check_output([sys.executable, "-c", ASK, way])) for way in ("plain", "quick"))
    assert [each[:2] for each in quick] == [each[:2] for each in plain]
    pairs = [pair for ours, theirs in zip(quick, plain, strict=True) for pair in zip(ours[2], theirs[2], strict=True)]
    assert all(ours in (theirs, None) for ours, theirs in pairs)
    assert sum(ours == theirs for ours, theirs in pairs) > 0.99 * len(pairs)
