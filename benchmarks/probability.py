"""The checker on the textbook results of probability and their near misses: python benchmarks/probability.py

With a file of claims as its argument (one JSON object a line, with `claim` or `latex`, `declare`, `assume` and
`truth`), it runs those instead. It prints each claim that is not decided rightly, and then the counts and times.
"""

import json
import statistics
import sys
from pathlib import Path

import vsderive as vd

sys.path.append(str(Path(__file__).parents[1] / "tests" / "verify" / "probability"))
import textbook


def main(path: str | None = None) -> None:
    if path:
        rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    else:
        keys = ("claim", "declare", "assume", "truth")
        rows = [dict(zip(keys, case, strict=True)) for case in textbook.cases(textbook.LINES)]
    vd.check("1 == 1")  # starts the worker
    verdicts, seconds = [], []
    for row in rows:
        result = vd.check(row.get("claim"), row["declare"], row.get("assume", ()), latex=row.get("latex"))
        verdicts.append((row["truth"], result.verdict))
        seconds.append(result.seconds)
        if result.verdict != ("proved" if row["truth"] else "refuted"):
            print(f"is {row['truth']}, {result}", flush=True)
    true = sum(row["truth"] for row in rows)
    print(f"proved {verdicts.count((True, 'proved'))} of {true} true claims")
    print(f"refuted {verdicts.count((False, 'refuted'))} of {len(rows) - true} false claims")
    print(f"wrong {verdicts.count((True, 'refuted')) + verdicts.count((False, 'proved'))}")
    print(f"median {statistics.median(seconds):.3f} s, total {sum(seconds):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
