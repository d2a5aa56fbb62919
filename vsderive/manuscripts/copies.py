"""A passage that the text has nowhere else, and that one small edit turns into a passage that it has nearby.

Derivations repeat themselves: a theorem in its proof, a long factor from line to line. But near copies are often meant,
as for two samples, so each one is weighed, and only a strong case is an alarm.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import accumulate, product
from math import log2

from vsderive.manuscripts.links import Link
from vsderive.manuscripts.wording import Doubt, Side, Spelling, Wording, line_of, quoted

_REACH = 2500  # words before and after a passage in which its copies are sought
_MOST_COPIES = 12  # on each side of it
_FURTHEST_CHANGE = 40  # words
_MOST_EDITS = 3  # that are weighed at one place
_END = "\0"
_SILENT = ("(", ")", ",", "^(", "_(")
_PUT_IN = ((1, 2, 3), (0, 1))  # the numbers of words that an edit may put in, if it takes out none or one
# A quotation has a letter or a digit, and neither starts nor ends in the middle of a term.
_WHOLE = re.compile(r"(?![_^,{])(?=.*\w).*(?<![-+,])(?<!\\frac)")
_HALF_FRACTION = re.compile(r"\\frac\{(?:[^{}]|\{[^{}]*\})*\}$")
_CASE = re.compile(r"^\W*(?:and|or)\W*$|\b(?:if|when|case|otherwise|under|similarly|likewise)\b", re.I)
_EQUATING = ("==", "~", "propto", "~=")
_BIG_OPERATORS = {r"\sum", r"\prod", r"\int"}
# Points are log odds, rounded from a logistic regression on planted slips and on passages that are right.
_KINDS = {"operator": 2.5, "exponent": 2.5, "argument": 2, "term": 1, "extra exponent": 0.5, "subscript": -1.5}
_ENOUGH = 5.0


def _kind(written: list[Spelling], edited: list[Spelling]) -> str | None:
    """The kind of slip that this edit would mend."""
    if written and edited:
        (old,), (new,) = written, edited
        if old.is_symbol and new.is_symbol:
            changes = [old.stem != new.stem, old.dress != new.dress, old.subscript != new.subscript]
            is_formula = not "".join(old.subscript + new.subscript).isalnum() and old.subscript and new.subscript
            if changes[2] and is_formula:  # x - 1/2 has several spellings
                return None
            return None if sum(changes) > 1 else "symbol" if len(old.subscript) == len(new.subscript) else "subscript"
        if {old.stem, new.stem} == {"+", "-"} or {old.stem, new.stem} <= _BIG_OPERATORS:
            return "operator"
        return "number" if (old.stem + new.stem).isdigit() or (old.is_exponent and new.is_exponent) else None
    first, *rest = written or edited
    if first.is_exponent and not rest:
        return "extra exponent" if written else "exponent"
    kind = {",": "argument", "+": "term", "-": "term"}.get(first.stem, "factor")
    value = edited[kind != "factor" :]
    is_value = value and value[0].is_value and all(word.is_exponent for word in value[1:])
    return kind if is_value or (edited and first.stem == "-" and not rest) else None


@dataclass(frozen=True)
class _Copy:
    """The words at `place`, of which so many `before` and `after` the edit are the same. `length` omits brackets."""

    side: Side
    place: int
    before: int
    after: int
    length: int


@dataclass(frozen=True)
class _Edit:
    side: Side
    place: int
    written: str
    edited: str

    @property
    def end(self) -> int:
        return self.place + len(self.written)


def near_copies(wording: Wording, proved: Collection[Link], mended: Collection[Link]) -> Iterator[Doubt]:
    """A side of a `proved` link is not blamed, and one that is already `mended` shows nothing of others."""
    text = _Text(wording, mended)
    doubted = (side for side in text.starts if not any(link in proved or link in mended for link in side.links))
    cases = [(*text.weighed(edit, copies), edit) for side in doubted for edit, copies in text.edits(side)]
    blamed: set[int] = set()
    for points, copy, edit in sorted(cases, key=lambda case: -case[0]):
        if points >= _ENOUGH and not {edit.place, copy.place} & blamed:  # of two that differ, only one is wrong
            blamed.add(edit.place)
            yield text.described(edit, copy)


class _Text:
    """The chains stand in one string, with a character for each word, so that a passage is quick to find."""

    def __init__(self, wording: Wording, mended: Collection[Link]) -> None:
        self.wording, self.mended = wording, mended
        self.sides: list[Side] = []
        self.starts: dict[Side, int] = {}
        codes: dict[Spelling, str] = defaultdict(lambda: chr(len(codes) + 1))
        text = [_END] * 4
        for chain in sorted(wording.chains, key=_order):
            for side in chain:
                self.starts[side] = len(text)
                text += map(codes.__getitem__, side.spelling)
                text += _END * 4 if side is chain[-1] else codes[Spelling(chain[side.place + 1].link.relation)]
                self.sides += [side] * (len(text) - len(self.sides))
        self.text = "".join(text) + _END * 4
        self.definitions: dict[tuple[Spelling | None, Spelling | None], list[list[Side]]] = defaultdict(list)
        for chain in (chain for chain in wording.chains if len(chain[0].words) == 1 and chain[1].link.relation == "=="):
            for word in set(chain[1].spelling):
                self.definitions[chain[0].spelling[0], word].append(chain)
        self.spellings = {code: spelling for spelling, code in codes.items()} | {_END: Spelling(_END)}
        self.silent = dict.fromkeys(ord(code) for spelling, code in codes.items() if spelling.stem in _SILENT)

    def spelt(self, passage: str) -> list[Spelling]:
        return [self.spellings[code] for code in passage]

    def count(self, passage: str, near: int) -> int:
        return self.text.count(passage, max(near - _REACH, 0), near + _REACH)

    def places(self, start: int, end: int) -> Iterator[int]:
        """Where else this passage stands, nearest first."""
        passage, earlier, later = self.text[start:end], start, start
        for _ in range(_MOST_COPIES):
            if (earlier := self.text.rfind(passage, max(start - _REACH, 2), earlier + len(passage) - 1)) < 0:
                break
            yield earlier
        for _ in range(_MOST_COPIES):
            if (later := self.text.find(passage, later + 1, min(start + _REACH, len(self.sides) - 1))) < 0:
                break
            yield later

    def edits(self, side: Side) -> Iterator[tuple[_Edit, list[_Copy]]]:
        """The edits of this side that would give a passage nearby, each with those passages."""
        text, end = self.text, self.starts[side] + len(side.words)
        for here in range(self.starts[side], end + 1) if side.words else ():
            found: dict[_Edit, list[_Copy]] = defaultdict(list)
            for out in range(min(2, end - here + 1)):
                if self.count(text[here - 3 : here + out + 3], here) > 1:
                    continue
                lefts = [place + 2 for place in self.places(here - 2, here)]
                rights = list(self.places(here + out, here + out + 3))
                for put in _PUT_IN[out]:
                    for there in dict.fromkeys([*lefts, *(place - put for place in rights)]):
                        is_edit = text[here] != text[there] and text[here - 1] == text[there - 1]
                        if is_edit and text[here + out] == text[there + put]:
                            edit = _Edit(side, here, text[here : here + out], text[there : there + put])
                            if self.kind(edit) and (copy := self.copy(edit, there)):
                                found[edit].append(copy)
            yield from sorted(found.items(), key=lambda item: -max(copy.length for copy in item[1]))[:_MOST_EDITS]

    def kind(self, edit: _Edit) -> str | None:
        """A step with ∝, ≈ or ≤ may drop a factor or a term, and any step may rename or integrate out a variable."""
        written, edited = self.spelt(edit.written), self.spelt(edit.edited)
        if written and written[0].stem in edit.side.bound and not (edited and edited[0].stem in edit.side.bound):
            return None
        kind = _kind(written, edited)
        return None if kind in ("factor", "term") and edit.side.link.relation not in ("==", "~") else kind

    def copy(self, edit: _Edit, there: int) -> _Copy | None:
        text, side, before, after = self.text, self.sides[there], 0, 0
        while text[edit.place - before - 1] == text[there - before - 1] != _END:
            before += 1
        while text[edit.end + after] == text[there + len(edit.edited) + after] != _END:
            after += 1
        same = text[edit.place - before : edit.place] + text[edit.end : edit.end + after]
        length = len(same.translate(self.silent))
        is_witness = length > 1 and side.words and side.link not in self.mended and _should_agree(edit.side, side)
        if is_witness and self.kind(edit) == "symbol" and _may_swap_symbols(edit.side, side):
            return None
        return _Copy(side, there, before, after, length) if is_witness else None

    def other_changes(self, edit: _Edit, copy: _Copy) -> Iterator[tuple[Spelling, Spelling]]:
        """The symbols, numbers and signs in which the two passages also differ, as far as they have one form."""
        for here, there, step in ((edit.place - 1, copy.place - 1, -1), (edit.end, copy.place + len(edit.edited), 1)):
            for distance in range(0, step * _FURTHEST_CHANGE, step):
                if _END in (pair := self.text[here + distance] + self.text[there + distance]):
                    break
                own, other = self.spelt(pair)
                if own != other:
                    is_alike = own.is_value and other.is_value and own.is_symbol == other.is_symbol
                    if not (is_alike or {own.stem, other.stem} == {"+", "-"}):
                        break
                    yield own, other

    def is_whole(self, edit: _Edit, copy: _Copy) -> bool:
        """Whether the edit is all that tells the two sides apart."""
        return all(
            copy.before >= (inset := place - self.starts[side]) and inset + len(middle) + copy.after >= len(side.words)
            for side, place, middle in ((edit.side, edit.place, edit.written), (copy.side, copy.place, edit.edited))
        )

    def is_restated(self, edit: _Edit, copy: _Copy) -> bool:
        return edit.side.has_subject_of(copy.side) and self.is_whole(edit, copy)

    def has_both(self, edit: _Edit) -> bool:
        start = self.starts[edit.side]
        passage = self.text[edit.place - 2 : edit.place] + edit.edited
        return passage in self.text[start : start + len(edit.side.words)]

    def weighed(self, edit: _Edit, copies: list[_Copy]) -> tuple[float, _Copy]:
        """The points for this edit, and the copy that shows it best."""

        def count(before: int, middle: str, after: int) -> int:
            passage = self.text[edit.place - before : edit.place] + middle + self.text[edit.end : edit.end + after]
            return self.count(passage, edit.place)

        side, best = edit.side, max(copies, key=lambda copy: (self.is_restated(edit, copy), copy.length))
        old, new = (next((w for w in self.spelt(part) if w.is_symbol), None) for part in (edit.written, edit.edited))
        neighbours = sum(new in each.spelling for each in side.neighbours if each.place or edit.written)
        changes = list(self.other_changes(edit, best))
        is_lone = bool(old and self.wording.is_lone(old))
        points = [
            _KINDS.get(self.kind(edit) or "", 0),
            # For: the copies are long and many, they speak of the same thing, and the chain needs the new symbol.
            0.4 * log2(best.length) + 0.5 * log2(1 + best.before),
            0.7 * log2(1 + count(2, edit.edited, 2)),
            1.0 * log2(1 + sum(side.has_subject_of(copy.side) and copy.length > 3 for copy in copies)),
            1.5 * self.is_restated(edit, best) + 1.0 * side.display.is_conclusion,
            1.3 * neighbours + 1.5 * (is_lone and (neighbours > 0 or best.length > 4)),
            # Against: what is written has company, or the copy is a sibling that differs in other ways too.
            -1.6 * (count(0, edit.written, 1) > 1) - 0.8 * (count(1, edit.written, 1) > 1),
            -1.6 * (count(2, edit.written, 2) > 1),
            -0.8 * bool(changes) - 0.8 * any(a.stem == b.stem or (a, b) == (old, new) for a, b in changes),
            # Against: the side has it in both ways, or one symbol is an estimate of the other, or is defined by it.
            -1.5 * (self.has_both(edit)),
            -3.0 * (len(copies) == 1 and _is_plugged_in(old, new) and best.side in side.neighbours),
            -2.0 * any(chain is not side.chain for chain in self.definitions.get((old, new), ())),
            # Against: the two are formulas for different things.
            -2.5 * (self.is_whole(edit, best) and _are_named_apart(side, best.side)),
        ]
        return sum(points), best

    def described(self, edit: _Edit, copy: _Copy) -> Doubt:
        """Both passages are quoted with as few words around the edit as make them whole."""
        places = ((copy.side, copy.place, edit.edited), (edit.side, edit.place, edit.written))

        def quote(side: Side, place: int, middle: str, before: int, after: int) -> str:
            start = place - self.starts[side]
            words = side.words[max(start - before, 0) : start + len(middle) + after]
            return quoted(side.display, words) if words else ""

        spans = sorted(product(range(min(copy.before, 12) + 1), range(min(copy.after, 12) + 1)), key=sum)
        quotes = [[quote(*each, *span) for each in places] for span in spans]
        theirs, own = next((pair for pair in quotes if all(map(_is_whole, pair))), quotes[-1])
        there, here = (side.offset_of(place - self.starts[side]) for side, place, _ in places)
        line = line_of(copy.side.display, there, edit.side.display)
        return edit.side.display, here, f"{line} has the same passage, but with {theirs} in place of {own}"


def _are_named_apart(side: Side, other: Side) -> bool:
    return side.place == other.place == 1 and not side.has_subject_of(other)


def _should_agree(side: Side, other: Side) -> bool:
    """Whether the text gives a reason for the two to be alike. Elsewhere, a near copy is most often a variant."""
    if side.chain is other.chain:
        first, last = sorted((side.place, other.place))
        return first < last and all(each.link.relation in _EQUATING for each in side.chain[first + 1 : last + 1])
    earlier, later = sorted((side, other), key=lambda each: (each.display.order, each.link.offset))
    if earlier.display.block.proof in later.display.block.within():
        return True
    is_case = later.link.opener in ("and", "or") or later.link.conditions or _CASE.search(later.display.lead)
    is_cited = not set(later.link.cites).isdisjoint(earlier.display.labels)
    is_one_proof = side.display.block is other.display.block and side.display.block.role == "proof"
    return not is_case and (is_cited or (is_one_proof and side.has_subject_of(other)))


def _may_swap_symbols(side: Side, other: Side) -> bool:
    """Whether a chain only lists values, as u(0) = v(0) does, or has a ≈ that may put an estimate for a parameter."""
    first, last = sorted((side.place, other.place))
    is_rough = any(each.link.relation == "~=" for each in side.chain[first + 1 : last + 1])
    return side.chain is other.chain and (is_rough or len(side.words) < 5)


def _is_plugged_in(old: Spelling | None, new: Spelling | None) -> bool:
    return bool(old and new and {old.dress, new.dress} == {"", r"\hat"})


def _is_whole(quote: str) -> bool:
    depths = list(accumulate((sign in "([{") - (sign in ")]}") for sign in quote))
    return bool(_WHOLE.fullmatch(quote)) and min(depths) == depths[-1] == 0 and not _HALF_FRACTION.search(quote)


def _order(chain: list[Side]) -> int:
    """A theorem is put beside the end of its proof, which may be in an appendix."""
    display = chain[0].display
    return (display.block.proof and display.block.proof.end) or display.order
