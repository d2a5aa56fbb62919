"""Each published estimator, and 20 others, against its definition computed directly: python -m benchmarks.published

It prints the true bias over the derived one, by quadrature, and the variance of 2,000 simulated samples over the
derived one, which has a standard error of 0.03. With --times it prints instead the seconds that each published name
takes in a new process, from before `import vsderive` until its bias, variance and bandwidths exist.
"""

import subprocess
import sys

from tests.theory.cases import FURTHER_CASES, PUBLISHED_CASES
from vsderive.theory.published import PUBLISHED

SAMPLES = 2000
COLD = """
import time
start = time.process_time()
import vsderive as vd
d = vd.derive({!r})
[d.results[name] for name in ("bias", "variance", "h_fixed", "h_var", "h_vs") if name in d.results]
print(time.process_time() - start)
"""


def times() -> None:
    for name in PUBLISHED:
        run = subprocess.run([sys.executable, "-c", COLD.format(name)], capture_output=True, check=True)
        print(f"{float(run.stdout):5.2f}  {name}", flush=True)


def ratios() -> None:
    print("  bias  variance")
    for name, case in (PUBLISHED_CASES | FURTHER_CASES).items():
        print(f"{case.bias_ratio():6.3f}  {case.variance_ratio(SAMPLES):8.3f}  {name}", flush=True)


if __name__ == "__main__":
    times() if "--times" in sys.argv else ratios()
