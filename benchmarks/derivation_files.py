"""Time `vsderive check` on a folder of derivation files: python benchmarks/derivation_files.py [FOLDER]"""

import subprocess
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    folder = sys.argv[1] if sys.argv[1:] else Path(__file__).parents[1] / "derivations"
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-m", "vsderive", "check", folder], capture_output=True, encoding="utf-8")
    print(f"{run.stdout.splitlines()[-1]} It took {time.perf_counter() - start:.1f} s.")
