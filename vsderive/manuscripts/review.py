"""Check every link of a manuscript. The checker works on some links while the next are screened."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from vsderive.errors import InputError
from vsderive.manuscripts.judging import Judge, Trial
from vsderive.manuscripts.library import Library
from vsderive.manuscripts.links import ALARMS, SAME_ORDER, Display, Finding, Link
from vsderive.manuscripts.malformed import Fault, loose_indices
from vsderive.manuscripts.proofreading import proofread
from vsderive.manuscripts.reading import Manuscript
from vsderive.manuscripts.sources import Formula
from vsderive.manuscripts.wording import Wording, words_of
from vsderive.manuscripts.worlds import Worlds
from vsderive.verify import Desk, Relation, Result

# Other signs, such as ∈ and ⊂, make no link.
LINKS = ("==", "<=", "<", ">=", ">", "~=", "~", "propto", SAME_ORDER, "->", "->p", "->d")
_MOST_WAITING = 40  # trials that wait for the checker at one time, and so keep their values in memory
# A link is put to the checker in up to three ways, which share its time.
_TIME_SHARE = 1 / 3
Progress = Callable[[int], None]


@dataclass(frozen=True)
class Review:
    manuscript: Manuscript
    findings: tuple[Finding, ...]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict in ALARMS]

    @property
    def counts(self) -> Counter[str]:
        return Counter(finding.verdict for finding in self.findings)


def links_of(manuscript: Manuscript, passed_over: Collection[Formula] = ()) -> list[tuple[Display, Link]]:
    displays = (display for display in manuscript.displays if display.formula not in passed_over)
    return [(display, link) for display in displays for link in display.links if link.relation in LINKS]


def review(
    manuscript: Manuscript,
    passed_over: Collection[Formula] = (),
    advance: Progress = lambda links: None,
    time_limit: float = 10,
    jobs: int | None = None,
) -> Review:
    """The formulas that are `passed_over` get no verdict, but still give facts."""
    with Desk(time_limit * _TIME_SHARE, jobs) as desk:
        findings = _run(_trials(manuscript, passed_over), advance, desk)
    wording = Wording(manuscript)
    doubts = proofread(wording)
    displays = [display for display in manuscript.displays if display.formula not in passed_over]
    loose = {display: [] if display.formula.error else list(loose_indices(display, wording)) for display in displays}
    faults = ((display, offset) for display in displays for offset, _ in (*loose[display], *doubts[display]))
    odd = {link for display, offset in faults for link in display.links if link.offset < offset <= link.end}
    findings = _with_repeats(_with_one_alarm_for_a_slip(_with_facts_blamed(findings, odd)))
    for display in displays:
        _add_faults(display, loose[display], doubts[display], findings)
    unproved = {key for key, finding in findings.items() if finding.verdict not in ("proved", "definition")}
    ordered = sorted(findings.values(), key=lambda each: (each.display.order, each.link.offset if each.link else -1))
    rested = (replace(f, rests_on=tuple(fact for fact in f.uses if unproved.intersection(fact.links))) for f in ordered)
    return Review(manuscript, tuple(rested))


def _trials(manuscript: Manuscript, passed_over: Collection[Formula]) -> Iterator[tuple[Link, Trial]]:
    library, worlds, last = Library(manuscript.facts), None, None
    for display, link in links_of(manuscript, passed_over):
        if display is not last or not worlds:
            worlds, last = Worlds(display.usage, display.context), display
        yield link, Judge(display, link, library.rulebook(display, link), worlds).trial()


def _run(trials: Iterator[tuple[Link, Trial]], advance: Progress, desk: Desk) -> dict[object, Finding]:
    findings: dict[object, Finding] = {}
    waiting: deque[tuple[Link, Trial, list[Relation]]] = deque()

    def go_on(link: Link, trial: Trial, answers: list[Result | InputError] | None) -> None:
        try:
            questions = trial.send(answers)  # type: ignore[arg-type]
        except StopIteration as stop:
            findings[link] = stop.value
            advance(1)
            return
        for question in questions:
            desk.ask(question)
        waiting.append((link, trial, questions))

    def answer_oldest() -> None:
        link, trial, questions = waiting.popleft()
        go_on(link, trial, list(map(desk.answer, questions)))

    for link, trial in trials:
        go_on(link, trial, None)
        while len(waiting) > _MOST_WAITING:
            answer_oldest()
    while waiting:
        answer_oldest()
    return findings


def _with_facts_blamed(findings: dict[object, Finding], odd: Collection[Link]) -> dict[object, Finding]:
    """Where a step and an equation that it uses disagree, either could be wrong.

    It takes two witnesses against the equation, and one more for each step that is proved from it. A step that the
    edit mends is one, and so is `odd` writing. That a step has no edit of its own is none: it may only lack context.
    """
    proved = (finding for finding in findings.values() if finding.verdict == "proved")
    support = Counter[object](link for finding in proved for fact in finding.uses for link in fact.links[-1:])
    votes: dict[object, dict[object, Finding]] = defaultdict(dict)
    for key, step in findings.items():
        for rival in step.instead:
            if rival.mend and rival.link in findings and findings[rival.link].verdict != "proved":
                votes[rival.link, replace(rival.mend, step=None)][key] = rival
    kept = {key: replace(finding, instead=()) for key, finding in findings.items()}
    explained = set[object]()
    for rivals in sorted(votes.values(), key=len, reverse=True):
        if not (steps := [key for key in rivals if key not in explained]):
            continue
        rival = rivals[steps[0]]
        witnesses = len(steps) + (rival.link in odd)
        if kept[rival.link].mend or witnesses - support[rival.link] > 1:
            if not (kept[rival.link].mend or rival.link in odd):  # or it has an alarm of its own
                kept[rival.link] = rival
            kept |= {key: _in_doubt(kept[key], "An equation that it uses", rival) for key in steps}
            explained.update(steps)
        elif not support[rival.link]:
            alarmed = (key for key in steps if kept[key].mend and not kept[key].instead)
            kept |= {key: replace(kept[key], instead=(rivals[key],)) for key in alarmed}
    return kept


def _in_doubt(finding: Finding, what: str, alarm: Finding) -> Finding:
    reason = f"{what} is in doubt: see the alarm at line {alarm.place.line}."
    return Finding(finding.display, finding.link, finding.place, "undecided", reason)


def _with_one_alarm_for_a_slip(findings: dict[object, Finding]) -> dict[object, Finding]:
    """A wrong line breaks the link after it too."""
    kept = dict(findings)
    for finding in findings.values():
        before = kept.get(finding.link.previous) if finding.link else None
        if finding.mend and before and before.mend and before.mend.side == "right":
            kept[finding.link] = _in_doubt(finding, "Its left side", before)
    return kept


def _is_shown(finding: Finding) -> bool:
    """Whether it is proved, and not merely the same as a later line."""
    return finding.verdict == "proved" and not (finding.display.is_conclusion and finding.uses and not finding.proofs)


def _with_repeats(findings: dict[object, Finding]) -> dict[object, Finding]:
    """A theorem or a later display that follows from a wrong line, and has the same wrong part, has the slip too."""
    kept = dict(findings)
    alarmed = {finding.display for finding in findings.values() if finding.mend}
    for key, finding in findings.items() if alarmed else ():
        if finding.verdict == "proved" and finding.display not in alarmed:
            written = "".join(finding.display.formula.with_macros(finding.written).split())
            for source in _grounds(finding, findings):
                part = "".join(source.mend.before.split()) if source.mend and source.mend.after else ""
                if part and part in written and len(words_of(part)) > 2:
                    reason = f"It repeats the slip at line {source.place.line}, from which it follows."
                    kept[key] = replace(finding, verdict="suspect", reason=reason, at=finding.place)
                    alarmed.add(finding.display)
    return kept


def _grounds(finding: Finding, findings: dict[object, Finding]) -> list[Finding]:
    """The findings on all the links that this one was proved from, however indirectly."""
    found: dict[Link, Finding] = {}
    pending = [finding]
    while pending and len(found) < 200:
        for link in (
            link for fact in pending.pop().uses for link in fact.links if link in findings and link not in found
        ):
            found[link] = findings[link]
            pending += [findings[link]] * (findings[link].verdict == "proved")
    return list(found.values())


def _add_faults(display: Display, loose: list[Fault], doubts: list[Fault], findings: dict[object, Finding]) -> None:
    """Malformed mathematics is an alarm at the link whose right side has it, or else whose left side has."""
    links = [link for link in display.links if link in findings]
    for offset, message in (*loose, *doubts, *display.faults):
        around = [link for link in links if link.start <= offset <= link.end] or [
            e for e in links if e.offset <= offset
        ][-1:]
        link = around[0] if around else None
        reason = f"{message[0].upper()}{message[1:].rstrip('.')}."
        place = display.formula.place_of(link.offset if link else offset)
        is_cleared = (offset, message) in doubts and any(_is_shown(findings[e]) or findings[e].mend for e in around)
        if not is_cleared and (link not in findings or not findings[link].mend):
            findings[link or (display, offset)] = Finding(
                display, link, place, "suspect", reason, at=display.formula.place_of(offset)
            )
