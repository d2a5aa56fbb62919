"""The checker on the textbook results of probability and their near misses: python benchmarks/probability.py

With the argument `doubled`, it runs the lines of derivations/*-by-hand.toml with each term doubled in turn.
With a file of claims as its argument (one JSON object a line, with `claim` or `latex`, `declare`, `assume` and
`truth`), it runs those instead. It prints each claim that is not decided rightly, and then the counts and times.
"""

import json
import statistics
import sys
from pathlib import Path

import vsderive as vd

sys.path.append(str(Path(__file__).parents[1] / "tests" / "verify" / "probability"))
import by_hand
import textbook


def main(path: str | None = None) -> None:
    limit = 30 if path == "doubled" else 10
    if path == "doubled":
        slips = (slip for file in by_hand.FILES for slip in by_hand.doubled(file))
        rows = [{"claim": claim, "truth": False, **setting} for claim, setting in slips]
    elif path:
        rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    else:
        keys = ("claim", "declare", "assume", "truth")
        rows = [dict(zip(keys, case, strict=True)) for case in textbook.cases(textbook.LINES)]
    vd.check("1 == 1")  # starts the worker
    verdicts, seconds = [], []
    for row in rows:
        given = {key: row[key] for key in ("claim", "latex", "declare", "assume", "define") if key in row}
        result = vd.check(**given, time_limit=limit)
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
