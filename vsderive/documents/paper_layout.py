"""A reviewed manuscript laid out as a paper: its headings, the words that lead to each display, and the displays."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from markupsafe import Markup, escape

from vsderive.documents.mathml import mathml
from vsderive.manuscripts.links import Display, Finding
from vsderive.manuscripts.outline import REFERENCE, Stretch
from vsderive.manuscripts.phrases import SLOT
from vsderive.manuscripts.review import Review

LONGEST_LEAD = 420
_LAYOUT = r"split|aligned|align|gathered|gather|alignedat|eqnarray|equation|multlined"
_OUTER = re.compile(rf"\\(?:begin|end)\s*\{{(?:{_LAYOUT})\*?\}}")
_TOKEN = re.compile(r"\\\\\*?(?:\[[-\d. ]+[a-z]{2}\])?|\\(?:begin|end)\s*\{[^{}]*\}|\\[A-Za-z]+|\\.|.", re.S)
_ANNOTATED = re.compile(r"\\(?:overset|underset|stackrel)(?![A-Za-z])")
_RELATION = r"[=<>]|\\(?:[lg]eq?|approx|sim|equiv|overset|stackrel)(?![A-Za-z])"
_AT_RELATION, _AFTER_RELATION = re.compile(rf"\s*(?:{_RELATION})"), re.compile(rf"(?:{_RELATION})\s*$")
_TABLE = re.compile(r"(?<=[.:] )[^.:&]{0,200}(?<!\\)&.{0,5000}\\\\")
_BREAK = re.compile(r"\\[\\ ,;]|\[[htbpH!]{1,5}\](?=\s*\\)|\\[vh]skip\s*[-\d.]+[a-z]{2}")
_CITATION = re.compile(r"\\cite\w*(?:\[[^\]]*\])*\{([^{}]*)\}")
_UNSPOKEN = r"label|index|footnote|includegraphics|caption|[vh]space"
_COMMANDS = re.compile(rf"\\(?:{_UNSPOKEN})\*?(?:\[[^\]]*\])*" r"\{[^{}]*\}|\\[A-Za-z]+\*?|\{#[^{}]*\}|[{}]")


@dataclass
class Row:
    """Each cell is a list of typeset pieces, with the finding that colours each."""

    cells: list[list[tuple[Markup, Finding | None]]] = field(default_factory=lambda: [[]])


@dataclass
class Passage:
    heading: str = ""
    level: int = 0
    label: str = ""  # such as Theorem
    prose: Markup = field(default_factory=Markup)
    display: Display | None = None
    number: int | None = None
    rows: list[Row] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def passages_of(review: Review | None) -> list[Passage]:
    if not review:
        return []
    displays = {display.stretch: display for display in review.manuscript.displays}
    findings: dict[Display, list[Finding]] = defaultdict(list)
    for finding in review.findings:
        findings[finding.display].append(finding)
    numbered = {display: number for number, display in enumerate((d for d in displays.values() if d.labels), 1)}
    numbers = {label: number for display, number in numbered.items() for label in display.labels}
    passages: list[Passage] = []
    for stretch in review.manuscript.stretches:
        passage, opens = Passage(), stretch.opens
        if opens and opens.role == "heading":
            passage.heading, passage.level = as_words(opens.title), opens.level
        elif opens:
            passage.label = opens.title
        if display := displays.get(stretch):
            passage.display, passage.number, passage.findings = display, numbered.get(display), findings[display]
            passage.rows = _rows(display.formula.text, passage.findings, numbers)
        if display or passage.label or (passages and passages[-1].display and not opens):
            passage.prose = _prose(stretch, numbers)
        if display or passage.heading or passage.prose:
            passages.append(passage)
    return passages


def as_words(text: str) -> str:
    """A title or a sentence without its commands. The rows of a table are left out."""
    text = _COMMANDS.sub("", _BREAK.sub(" ", _TABLE.sub(" […] ", _CITATION.sub(r"[\1]", text))))
    return (
        re.sub(r"\^\[[^\[\]]*\]", "", text).replace("--", "–").replace("``", "“").replace("''", "”").replace("'", "’")
    )


def _cited(text: str, numbers: dict[str, int], form: str) -> str:
    return REFERENCE.sub(lambda match: form.replace("#", str(numbers.get(match[1], "·"))), text)


def _prose(stretch: Stretch, numbers: dict[str, int]) -> Markup:
    """A long stretch keeps the sentence that ends the display before it, and those that lead to the next."""
    text = as_words(_cited(stretch.text, numbers, "(#)")).lstrip(":. ")
    if len(text) > LONGEST_LEAD:
        first, *others = re.split(r"(?<=[a-z⟧)][.?!]) (?=[A-Z])", text)
        while others and (not stretch.display or (len(others) > 1 and sum(map(len, others)) > LONGEST_LEAD)):
            others.pop(0)
        text = " ".join([first[: 2 * LONGEST_LEAD], "[…]", *others])
    parts = SLOT.split(text)
    return Markup().join(
        mathml(stretch.inline[int(part)].text, display=False) if place % 2 else escape(part)
        for place, part in enumerate(parts)
    )


def _top_level(text: str) -> Iterator[re.Match[str]]:
    """The tokens at which the formula can be cut, and still be typeset on both sides of the cut."""
    depth, arguments = 0, 0
    for token in _TOKEN.finditer(text):
        word = token[0]
        if depth == 0 and not arguments:
            yield token
        if depth == 0 and _ANNOTATED.fullmatch(word):
            arguments = 2
            continue
        depth += word in ("{", r"\left") or word.startswith(r"\begin")
        depth = max(0, depth - (word in ("}", r"\right") or word.startswith(r"\end")))
        arguments -= bool(arguments and depth == 0 and not word.isspace())


def _rows(text: str, findings: list[Finding], numbers: dict[str, int]) -> list[Row]:
    text = _OUTER.sub(lambda match: " " * len(match[0]), text)
    tokens = list(_top_level(text))
    starts = [token.start() for token in tokens]
    breaks = {token.start(): token for token in tokens if token[0] == "&" or token[0].startswith("\\\\")}
    stretches = [
        (max((at for at in starts if at <= link.offset), default=0), _after(link.end, tokens, text), finding)
        for finding in findings
        if (link := finding.link)
    ]
    cuts = {
        0,
        len(text),
        *breaks,
        *(token.end() for token in breaks.values()),
        *(at for each in stretches for at in each[:2]),
    }
    rows = [Row()]
    for start, end in pairwise(sorted(cuts)):
        if start in breaks:
            if breaks[start][0] != "&":
                rows.append(Row())
            elif len(rows[-1].cells) == 1:
                rows[-1].cells.append([])
            elif not _AT_RELATION.match(text, end) and not _AFTER_RELATION.search(text[:start][-20:]):
                rows[-1].cells[-1].append((mathml(r"\quad"), None))  # the next column
        elif re.sub(r"\\label\s*\{[^{}]*\}|\\nonumber|\s", "", text[start:end]):
            finding = next((each for low, high, each in reversed(stretches) if low <= start < high), None)
            piece = _cited(text[start:end], numbers, r"\text{(#)}")
            rows[-1].cells[-1].append((mathml("{}" + piece + "{}" * piece.rstrip().endswith(("=", "+", "-"))), finding))
    return [row for row in rows if any(row.cells)]


def _after(offset: int, tokens: list[re.Match[str]], text: str) -> int:
    r"""The first place to cut from `offset` on. The bracket after a \right belongs to it."""
    pairs = pairwise(tokens)
    is_free = (token for before, token in pairs if not text[: token.start()].rstrip().endswith((r"\right", "^", "_")))
    return next((token.start() for token in is_free if token.start() >= offset and token[0] not in "{^_"), len(text))
