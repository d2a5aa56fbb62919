"""Cold derivations, each in a fresh process: python benchmarks/derive.py

The time runs from before `import vsderive` until the bias, the variance and all three bandwidths with their AMISEs
exist. No other package derives these, so the comparison is sympy's `series` and `simplify` on the whole ratio.
"""

import statistics
import subprocess
import sys

REPEATS = 3
PATIENCE = 20

CASES = [
    '"nadaraya-watson"',
    '"local-polynomial"',
    '"density"',
    '"binary"',
    '"nadaraya-watson", dim=3',
    '"nadaraya-watson", dim="p"',
    '"nadaraya-watson", order=6',
    '"local-polynomial", degree=5',
    '"local-polynomial", degree=3, boundary=True',
    '"avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"',
]
OURS = """
import vsderive as vd
d = vd.derive({})
names = "bias variance amise h_fixed amise_fixed h_var amise_var h_vs amise_vs".split()
[d.results[name] for name in names if name in d.results]
"""
# Only the bias, of a local polynomial of the given degree, through the given order.
PLAIN = """
import sympy as sp
degree, order = {}
x, h = sp.symbols("x h")
f, m = sp.Function("f")(x), sp.Function("m")(x)
mu = lambda j: 0 if j % 2 else sp.Symbol(f"mu_{{j}}") if j else 1
avg = lambda g, j: sum(mu(j + k) * h**k * g.diff(x, k) / sp.factorial(k) for k in range(order + 1))
S = sp.Matrix(degree + 1, degree + 1, lambda j, k: avg(f, j + k))
T = sp.Matrix([avg(f * m, j) for j in range(degree + 1)])
sp.simplify(sp.series(S.LUsolve(T)[0], h, 0, order + 1).removeO() - m)
"""
PLAIN_CASES = {CASES[0]: (0, 2), CASES[1]: (1, 2), CASES[6]: (0, 6), CASES[7]: (5, 6)}


def seconds(code: str, repeats: int) -> str:
    timed = f"import time\nstart = time.perf_counter()\n{code}\nprint(time.perf_counter() - start)"
    try:
        runs = [
            subprocess.run([sys.executable, "-c", timed], capture_output=True, check=True, timeout=PATIENCE)
            for _ in range(repeats)
        ]
    except subprocess.TimeoutExpired:
        return f"over {PATIENCE}"
    return f"{statistics.median(float(run.stdout) for run in runs):.2f}"


def main() -> None:
    print("| Derivation | vsderive (s) | `series` and `simplify`, bias only (s) |\n| --- | --- | --- |")
    print(f"| importing sympy alone | {seconds('import sympy', REPEATS)} | |")
    for case in CASES:
        plain = seconds(PLAIN.format(PLAIN_CASES[case]), 1) if case in PLAIN_CASES else ""
        print(f"| `{case}` | {seconds(OURS.format(case), REPEATS)} | {plain} |", flush=True)


if __name__ == "__main__":
    main()
