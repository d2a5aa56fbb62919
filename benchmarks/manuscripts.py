"""Score the checking of unmarked manuscripts on real proofs, on real and planted slips, and on lecture notes.

    python benchmarks/manuscripts.py FOLDER --part development

FOLDER holds proofs/, before-correction/, slips.jsonl, smoothing/ and steps.jsonl. A third of the pages is held out:
those whose name, up to its first dot, has a SHA-256 that is a multiple of 3.
"""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from vsderive.manuscripts.links import ALARMS, Finding
from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.review import Review, review
from vsderive.manuscripts.sources import read_source

# Slips are planted in the text, with no help from the checker's own list of edits.
LETTER = r"(?<![\\A-Za-z{_^])[a-cf-z](?![A-Za-z(])"
PLANTS = {
    "sign": (r"(?<=\s)[+-](?=\s)", lambda old, _: "+" if old == "-" else "-"),
    "number": (r"(?<![_\d.])(?<!_\{)(?<![\^])[1-8](?![\d.])", lambda old, _: str(int(old) + 1)),
    "exponent": (r"\^2(?!\d)", lambda old, draw: draw.choice(["^3", ""])),
    "factor": (r"\\frac(?=\{)", lambda old, _: r"2 \cdot \frac"),
    "index": (r"(?<=_)[ij](?![A-Za-z=])", lambda old, _: "j" if old == "i" else "i"),
    "symbol": (LETTER, None),
    "dropped term": (r" [+-] (?:\\?[A-Za-z]+|\d+)(?:[_^]\w)*(?= [+-] |\s*(?:\\right|\)|$))", lambda old, _: ""),
}


def is_in_part(name: str, part: str) -> bool:
    is_held_out = int(sha256(Path(name).name.partition(".")[0].encode()).hexdigest(), 16) % 3 == 0
    return is_held_out == (part == "held-out")


def checked(path: Path, jobs: int | None, line: int | None = None) -> Review:
    """With a `line`, only the display that has it is checked."""
    manuscript = read_manuscript(read_source(path))
    others = {display.formula for display in manuscript.displays if line and line not in display.formula.lines}
    return review(manuscript, others, jobs=jobs)


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / max(total, 1):.0%})"


def described(finding: Finding) -> str:
    return f"  {finding.place.path.name}:{finding.place.line}: {finding.reason}"


def lines_of(finding: Finding) -> range:
    """From the relation sign, or the place of the slip if that is earlier, to the end of the right side."""
    lines = [finding.place.line or 0, (finding.at or finding.place).line or 0]
    if finding.link:
        lines.append(finding.display.formula.place_of(finding.link.end).line or 0)
    return range(min(lines), max(lines) + 1)


def score_pages(pages: list[Path], jobs: int | None) -> list[Finding]:
    findings, seconds = list[Finding](), []
    for page in pages:
        start = time.perf_counter()
        findings += checked(page, jobs).findings
        seconds.append(time.perf_counter() - start)
    continuing = [finding for finding in findings if finding.link and finding.link.previous]
    equal = [finding for finding in continuing if finding.link and finding.link.relation == "=="]
    alarms = [finding for finding in findings if finding.verdict in ALARMS]
    print(f"{len(pages)} pages, {len(findings)} links: {dict(Counter(finding.verdict for finding in findings))}")
    for label, links in (("Links that continue a chain", continuing), ("  of those, with an equals sign", equal)):
        print(f"{label}, proved: {share(sum(finding.verdict == 'proved' for finding in links), len(links))}")
    print(f"Alarms, to be read: {len(alarms)}, or {100 * len(alarms) / max(len(findings), 1):.1f} in 100 links")
    print(*map(described, alarms), sep="\n")
    print(f"Seconds for a page, workers started: median {statistics.median(seconds):.2f}, most {max(seconds):.1f}")
    return findings


def score_slips(folder: Path, part: str, jobs: int | None) -> None:
    slips = [json.loads(line) for line in (folder / "slips.jsonl").read_text(encoding="utf-8").splitlines()]
    slips = [slip for slip in slips if is_in_part(slip["file"], part)]
    found = []
    for slip in slips:
        alarms = checked(folder / slip["file"], jobs).alarms
        if any(slip["line"] in lines_of(alarm) for alarm in alarms):
            found.append(slip)
        word = "found " if slip in found else "missed"
        print(f"  {word} {slip['file']}:{slip['line']} ({slip['kind']}, {slip['findable']})")
    steps = [slip for slip in slips if slip["findable"] == "step"]
    print(f"Real slips with an alarm at their line: {share(len(found), len(slips))}")
    print(f"  of those that one display shows: {share(sum(slip in found for slip in steps), len(steps))}")


def planted(finding: Finding, kind: str, draw: random.Random) -> tuple[str, int, str] | None:
    """The page with one slip in the right side of this link, its line, and the line as it now stands."""
    assert finding.link
    formula, (pattern, change) = finding.display.formula, PLANTS[kind]
    side = formula.text[: finding.link.end]
    words = [part.span() for part in re.finditer(r"\\(?:text\w*|math\w+|label|eqref|begin|end)\{[^{}]*\}", side)]
    sites = [
        site
        for site in re.compile(pattern).finditer(side, finding.link.offset + 1)
        if not any(start <= site.start() < end for start, end in words)
    ]
    page = formula.path.read_text(encoding="utf-8")
    if not sites or page.count(formula.text) != 1:
        return None
    site = draw.choice(sites)
    others = sorted({each[0] for each in re.finditer(LETTER, finding.written)} - {site[0]}) or ["u"]
    new = change(site[0], draw) if change else draw.choice(others)
    text = formula.text[: site.start()] + new + formula.text[site.end() :]
    shown = f"{side[max(site.start() - 30, 0) : site.start()]}«{site[0]}→{new}»{side[site.end() :][:20]}"
    return page.replace(formula.text, text), formula.place_of(site.start()).line or 0, " ".join(shown.split())


def score_planted(findings: list[Finding], count: int, seed: int, jobs: int | None) -> None:
    draw = random.Random(seed)
    proved = [each for each in findings if each.verdict == "proved" and each.link and each.link.relation == "=="]
    draw.shuffle(proved)
    tried: Counter[str] = Counter()
    found: Counter[str] = Counter()
    still_proved = 0
    with TemporaryDirectory() as folder:
        for finding in proved:
            kinds = sorted(PLANTS, key=lambda kind: (tried[kind], draw.random()))
            kind, slip = next(((kind, slip) for kind in kinds if (slip := planted(finding, kind, draw))), ("", None))
            if not slip or tried.total() == count:
                continue
            text, line, shown = slip
            (path := Path(folder, finding.place.path.name)).write_text(text, encoding="utf-8")
            here = [each for each in checked(path, jobs, line).findings if line in lines_of(each)]
            tried[kind] += 1
            if any(each.verdict in ALARMS for each in here):
                found[kind] += 1
            else:
                still_proved += all(each.verdict == "proved" for each in here)
                print(f"  missed {path.name}:{line} ({', '.join(each.verdict for each in here)}) {shown}")
    print(f"Planted slips with an alarm: {share(found.total(), tried.total())}")
    print(f"  of the others, {still_proved} are still proved, as where the change is inside O(...)")
    print("  " + ", ".join(f"{kind} {found[kind]}/{tried[kind]}" for kind in tried))


def score_steps(folder: Path, jobs: int | None) -> None:
    """A true step counts if every link of it is proved or is a definition, and a wrong one if it has an alarm."""
    steps = [json.loads(line) for line in (folder / "steps.jsonl").read_text(encoding="utf-8").splitlines()]
    steps = [step for step in steps if step["kind"] == "step"]
    findings, right, links = {}, 0, list[str]()
    for name in dict.fromkeys(step["file"] for step in steps):
        start = time.perf_counter()
        reviewed = checked(folder / name, jobs)
        findings[name] = reviewed.findings
        print(f"{name}: {len(reviewed.manuscript.displays)} displays in {time.perf_counter() - start:.1f} s")
        print(*map(described, reviewed.alarms), sep="\n")
    for step in steps:
        first, last = step["lines"]
        verdicts = [each.verdict for each in findings[step["file"]] if first <= (each.place.line or 0) <= last]
        is_proved = "proved" in verdicts and set(verdicts) <= {"proved", "definition"}
        is_right = bool(set(verdicts) & set(ALARMS)) if step["wrong"] else is_proved
        right, links = right + is_right, [*links, *verdicts]
        print(
            f"  {'right ' if is_right else 'missed'} {step['file']}:{first} {' '.join(verdicts)} {step['wrong'] or ''}"
        )
    print(f"Steps proved or rightly flagged: {share(right, len(steps))}")
    print(f"  their links: {dict(Counter(links))}")


def timed(path: Path) -> tuple[float, float, str]:
    """The seconds of the whole command on the wall clock and on the processors, and its last line."""
    start, used = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", "vsderive", "check", str(path), "--jobs", "2"]
    counts = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip().rpartition("\n")[2]
    return time.perf_counter() - start, sum(os.times()[2:4]) - used, counts


def score_times(folder: Path, pages: list[Path]) -> None:
    """Start-up included: on single pages, on pages joined into one long text, and on the longest notes."""
    walls, used, _ = zip(*map(timed, pages[:: max(len(pages) // 9, 1)]), strict=True)
    print(f"One page: median {statistics.median(walls):.1f} s, {statistics.median(used):.1f} s of CPU")
    bodies = [page.read_text(encoding="utf-8").split("\n---\n", 1)[-1] for page in pages]
    with TemporaryDirectory() as temporary:
        texts = {"82 displays of kernel smoothing": folder / "smoothing" / "density-notes.Rmd"}
        chapter: list[str] = []
        while (displays := sum(body.count("$$") // 2 for body in chapter)) < 100:
            chapter.append(bodies.pop(0))
        for copies in (1, 4):  # the same pages, so that only the length differs
            parts = (f"# Part {k}\n\n" + body.replace("{eq:", f"{{eq{k}:") for k, body in enumerate(chapter * copies))
            texts[f"{copies * displays} displays of proofs"] = path = Path(temporary, f"{copies}.md")
            path.write_text("\n\n".join(parts), encoding="utf-8")
        for label, path in texts.items():
            print("{}: {:.1f} s, {:.1f} s of CPU. {}".format(label, *timed(path)))


def main() -> None:
    scores = ["pages", "planted", "slips", "steps", "times"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["development", "held-out"], required=True)
    parser.add_argument("--only", nargs="+", choices=scores, default=scores, help="the scores to compute")
    parser.add_argument("--every", type=int, default=1, help="take only one page in this many")
    parser.add_argument("--plants", type=int, default=100, help="the number of slips to plant")
    parser.add_argument("--seed", type=int, default=0, help="chooses the slips to plant")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    pages = sorted(page for page in (given.folder / "proofs").iterdir() if is_in_part(page.name, given.part))
    pages = pages[:: given.every]
    if {"pages", "planted"} & set(given.only):
        findings = score_pages(pages, given.jobs)
        if "planted" in given.only:
            score_planted(findings, given.plants, given.seed, given.jobs)
    if "slips" in given.only:
        score_slips(given.folder, given.part, given.jobs)
    if "steps" in given.only:
        score_steps(given.folder, given.jobs)
    if "times" in given.only:
        score_times(given.folder, pages)


if __name__ == "__main__":
    main()
