"""The checker beside sympy's `simplify` and `.equals`: python benchmarks/check.py CLAIMS.jsonl [SECONDS]

Each line of the file has `claim` or `latex`, `declare`, `truth` and perhaps `assume`. Each tool runs in one warm
process of its own, one claim at a time, with the same time limit (10 s by default). Every time includes reading the
claim. sympy gets the symbols with their signs; it cannot be told of intervals or of kinds of matrix, and sits out a
file that has random variables. The claims that the checker misses are listed on standard error.
"""

import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.pool import Pool
from pathlib import Path
from typing import Any

import sympy as sp

import vsderive as vd
from vsderive.language import Scope, read_claim

Row = dict[str, Any]
Answer = tuple[bool | None, float]
WARM_UP: Row = {"claim": "sin(x)**2 + cos(x)**2 == 1", "declare": {"x": "real"}, "truth": True}


def relation(row: Row) -> sp.Basic:
    claim = read_claim(row["claim"], Scope(row["declare"], row.get("assume", ())))
    return sp.Rel(claim.lhs, claim.rhs, claim.relation, evaluate=False)


def by_simplify(row: Row) -> bool | None:
    claim = relation(row)
    gap = sp.simplify((claim.lhs - claim.rhs).doit())
    if gap.is_Matrix:
        return gap.is_ZeroMatrix or None
    return {sp.true: True, sp.false: False}.get(sp.simplify(claim.func(gap, 0)))


def by_equals(row: Row) -> bool | None:
    claim = relation(row)
    return claim.lhs.doit().equals(claim.rhs.doit()) if claim.rel_op == "==" else None


def ours(rows: list[Row], limit: float) -> list[Answer]:
    answers = []
    for row in [WARM_UP, *rows]:
        start = time.perf_counter()
        try:
            given = row.get("claim"), row["declare"], row.get("assume", ())
            verdict = vd.check(*given, latex=row.get("latex"), time_limit=limit).verdict
        except vd.InputError as error:
            verdict = f"refused ({error})"
        answers.append(({"proved": True, "refuted": False}.get(verdict), time.perf_counter() - start))
        if answers[-1][0] != row["truth"]:
            print(f"{verdict}: {json.dumps(row)}", file=sys.stderr)
    return answers[1:]


def theirs(tool: Callable[[Row], bool | None], rows: list[Row], limit: float) -> list[Answer]:
    def warm() -> Pool:
        pool = multiprocessing.get_context("spawn").Pool(1)
        pool.apply(tool, (WARM_UP,))
        return pool

    pool, answers = warm(), list[Answer]()
    for row in rows:
        start = time.perf_counter()
        try:
            answers.append((pool.apply_async(tool, (row,)).get(limit), time.perf_counter() - start))
        except multiprocessing.TimeoutError:
            answers.append((None, limit))
            pool.terminate()
            pool = warm()
        except Exception:
            answers.append((None, time.perf_counter() - start))
    pool.terminate()
    return answers


def main(path: str, limit: str = "10") -> None:
    rows = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines() if line.strip()]
    true = sum(row["truth"] for row in rows)
    tools = {"`vd.check`": ours(rows, float(limit))}
    if not any("random" in kind for row in rows for kind in row["declare"].values()):
        tools["`simplify`"] = theirs(by_simplify, rows, float(limit))
        tools["`.equals`"] = theirs(by_equals, rows, float(limit))
    print(f"| Tool | Proved, of {true} true | Rejected, of {len(rows) - true} false | Wrong | Median, s | Total, s |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, answers in tools.items():
        pairs = [(row["truth"], answer) for row, (answer, _) in zip(rows, answers, strict=True)]
        right = [pairs.count((truth, truth)) for truth in (True, False)]
        wrong = pairs.count((True, False)) + pairs.count((False, True))
        seconds = [seconds for _, seconds in answers]
        print(f"| {name} | {right[0]} | {right[1]} | {wrong} | {statistics.median(seconds):.3f} | {sum(seconds):.1f} |")


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
