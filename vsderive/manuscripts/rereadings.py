"""Edits of the text itself, for a slip that changes how its neighbours are read.

With g^{-2} for g^{-1}, an inverse becomes a power, and no small edit of that tree leads back.
"""

import re
from collections.abc import Iterator
from string import ascii_letters

from vsderive.manuscripts.edits import Edit
from vsderive.manuscripts.links import Display, Link
from vsderive.manuscripts.trees import Path, Tree

MOST_READINGS = 40
_LETTER = re.compile(r"\\(?:text\w*|math\w+|operatorname)\{[^{}]*\}|\\[A-Za-z]+|([A-Za-z])")
_NUMBERS = (
    (re.compile(r"(?<=\^\{-)[2-9](?=\}\s*(?:\\left)?\()"), "1"),  # an inverse function
    (re.compile(r"(?:(?<=log )|(?<=ln ))\s*\d+\s*\\(?:cdot|times)\b"), ""),  # it takes the place of the argument
)


def reread_edits(link: Link, display: Display) -> list[Edit]:
    side, edits = link.right, list[Edit]()
    assert side
    changes = list(_changes(side, link, display))[:MOST_READINGS]
    for kind, start, end, text in changes if changes and display.read(side.written) == side else ():
        whole = display.read(side.written[:start] + text + side.written[end:])
        if whole and whole != side:
            path, old, new = _difference(side, whole)
            low, high = min(old.start - side.start, start), max(old.start - side.start + len(old.written), end)
            low, high = (low, high) if old.written else (0, len(side.written))
            before, after = side.written[low:high], side.written[low:start] + text + side.written[end:high]
            edits.append(Edit(kind, path, old, new, before, after, side.start + start, new if text.isalpha() else None))
    return edits


def _changes(side: Tree, link: Link, display: Display) -> Iterator[tuple[str, int, int, str]]:
    """Each with its kind, its span in the side, and the new text."""
    for pattern, text in _NUMBERS:
        yield from (("number", *match.span(), text) for match in pattern.finditer(side.written))
    usage, here = display.usage, set(_LETTER.findall(display.formula.text[link.start : link.end])) - {""}
    names = {part.start - side.start for part in side.walk() if part.kind == "name" and len(part.written) == 1}
    # A slip within a name or a differential makes something that the text has nowhere else.
    for part in (part for part in side.walk() if usage.mentions.get(part.value) == 1 and len(part.written) > 1):
        start = part.start - side.start
        for match in _LETTER.finditer(side.written, start, start + len(part.written)):
            if (old := match[1]) and match.start() not in names:
                known = (new for new in ascii_letters if part.value.replace(old, new, 1) in usage.mentions)
                letters = sorted(here if part.kind == "unknown" else known)
                yield from (("symbol", *match.span(), new) for new in letters if new != old)


def _difference(old: Tree, new: Tree, path: Path = ()) -> tuple[Path, Tree, Tree]:
    """The smallest parts outside which two trees are the same."""
    if (old.kind, old.value, len(old.children)) == (new.kind, new.value, len(new.children)):
        places = [place for place, child in enumerate(old.children) if child != new.children[place]]
        if len(places) == 1:
            return _difference(old.children[places[0]], new.children[places[0]], (*path, places[0]))
    return path, old, new
