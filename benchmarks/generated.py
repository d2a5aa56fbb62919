"""The checker on generated claims of known truth. It prints each wrong verdict, then the counts by family.

The exit status is 1 if a verdict is wrong.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from vsderive.errors import InputError
from vsderive.verify import Result, decide_all

sys.path.append(str(Path(__file__).parents[1] / "tests" / "verify"))
from generator import FAMILIES, Case, generate, is_wrong, question

COLUMNS = ["claims", "true", "proved", "refuted", "suspect", "supported", "undecided", "refused", "wrong"]
BATCH = 200


def answers(cases: list[Case], limit: float, jobs: int, brief: bool) -> list[Result | InputError]:
    questions, refused = [], {}
    for place, case in enumerate(cases):
        try:
            questions.append(question(case, brief))
        except InputError as error:
            refused[place] = error
    decided = iter(decide_all(questions, limit, jobs=jobs))
    return [refused.get(place) or next(decided) for place in range(len(cases))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time-limit", type=float, default=1.0, help="seconds for each claim")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--brief", action="store_true", help="one pass at each claim, with no polishing of witnesses")
    parser.add_argument("--family", nargs="+", default=(), choices=FAMILIES, metavar="NAME")
    parser.add_argument("--show", nargs="+", default=(), choices=COLUMNS[2:-1], help="also print these claims")
    options = parser.parse_args()

    cases = generate(options.count, options.seed, options.family)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for start in range(0, len(cases), BATCH):
        batch = cases[start : start + BATCH]
        for case, answer in zip(batch, answers(batch, options.time_limit, options.jobs, options.brief), strict=True):
            refused = isinstance(answer, InputError)
            verdict, reason = ("refused", str(answer)) if refused else (answer.verdict, answer.reason)
            wrong, milliseconds = is_wrong(case, verdict), 0 if refused else round(1000 * answer.seconds)
            if wrong or verdict in options.show:
                print(
                    f"{'WRONG: ' * wrong}{verdict}, is {case.truth} ({case.family}): {case}\n    {reason}", flush=True
                )
            for row in (case.family, "total"):
                counts[row].update(
                    {"claims": 1, "true": int(case.truth), verdict: 1, "wrong": int(wrong), "ms": milliseconds}
                )

    print(f"{'family':20}", *(f"{column:>9}" for column in [*COLUMNS, "mean ms"]))
    for name in [*(name for name in FAMILIES if name in counts), "total"]:
        row = counts[name]
        print(f"{name:20}", *(f"{row[column]:9}" for column in COLUMNS), f"{row['ms'] / row['claims']:9.0f}")
    return int(counts["total"]["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
