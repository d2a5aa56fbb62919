"""One `[[claim]]` entry of a derivation file, and its correction, as statements."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast, get_args

from vsderive.documents.document import VERDICTS_MEETING, Statement
from vsderive.documents.fields import Fields
from vsderive.documents.setting import Setting
from vsderive.manuscripts.sources import Place
from vsderive.verify import Minimum, Printed, Question, Relation, Steps
from vsderive.verify.questions import Rounding

SETTING_KEYS = ("declare", "define", "assume")
SYNTAXES = ("sympy", "latex")


def read_setting(fields: Fields, outer: Setting) -> Setting:
    for key in ("declare", "define"):
        if "assume" in fields.table(key, {}):
            raise fields.error(f"assume stands under [{key}]; move it above the first [section]")
    return outer.extended(fields.formulas("declare"), fields.formulas("define"), fields.texts("assume", ()))


def setting_for(mentions: str, fields: Fields, outer: Setting) -> Setting:
    """The setting with only the names that `mentions` leads to, so that a mistake in another does no harm."""
    entries = {(part, key): text for part in ("declare", "define") for key, text in fields.formulas(part).items()}
    kept: dict[str, dict[str, str]] = {"declare": {}, "define": {}}
    pending = [mentions, *fields.texts("assume", ())]
    while pending:
        words = set(re.findall(r"\w+", pending.pop()))
        for part, key in [entry for entry in entries if words & set(re.findall(r"\w+", entry[1].partition("(")[0]))]:
            kept[part][key] = entries.pop((part, key))
            pending.append(kept[part][key])
    return outer.extended(kept["declare"], kept["define"], fields.texts("assume", ()))


# Each reader takes the key that holds the asserted part: the form's own, or "correction".
def relation(fields: Fields, key: str, setting: Setting, latex: bool) -> tuple[str, Question]:
    text = fields.text(key)
    return text, Relation(text, setting.scope_for([text]), latex)


def steps(fields: Fields, key: str, setting: Setting, latex: bool) -> tuple[str, Question]:
    texts = fields.texts(key)
    return "\n".join(texts), Steps(texts[0] if len(texts) == 1 else texts, setting.scope_for(texts), latex)


def minimum(fields: Fields, key: str, setting: Setting, latex: bool) -> tuple[str, Question]:
    objective, at = fields.text("minimise"), fields.formulas(key)
    if not at:
        raise fields.error(f'say where the minimum is, as in {key} = {{ h = "n**(-1/5)" }}')
    written = f"{', '.join(f'{name} = {text}' for name, text in at.items())} minimises {objective}"
    return written, Minimum(objective, at, setting.scope_for([objective, *at.values()]), latex)


def printed(fields: Fields, key: str, setting: Setting, latex: bool) -> tuple[str, Question]:
    value = fields.text("value")
    digits = fields.value(key, str, "the digits in quotes, so that trailing zeros count")
    rounding = cast(Rounding, fields.choice("rounding", get_args(Rounding), "rounded"))
    written = f"{value} prints as {digits} ({'rounded or truncated' if rounding == 'either' else rounding})"
    return written, Printed(value, digits, rounding, setting.scope_for([value]), latex)


@dataclass(frozen=True)
class Form:
    read: Callable[[Fields, str, Setting, bool], tuple[str, Question]]
    asserted: str
    companions: tuple[str, ...] = ()


FORMS = {
    "states": Form(relation, "states"),
    "latex": Form(relation, "latex"),
    "steps": Form(steps, "steps"),
    "minimise": Form(minimum, "at", ("at",)),
    "value": Form(printed, "printed", ("printed", "rounding")),
}
COMPANIONS = {companion: key for key, form in FORMS.items() for companion in form.companions}
KEYS = ("label", "note", "expect", "correction", "syntax", *FORMS, *COMPANIONS, *SETTING_KEYS)


def form_key(fields: Fields) -> str:
    present = [key for key in FORMS if key in fields]
    if len(present) != 1:
        found = f"it has {' and '.join(present)}" if present else "it has none"
        raise fields.error(f"a claim needs exactly one of {', '.join(FORMS)}; {found}")
    for companion, owner in COMPANIONS.items():
        if companion in fields and owner not in present:
            raise fields.error(f"{companion!r} goes with {owner!r}, not with {present[0]!r}")
    return present[0]


def read_claim_entry(table: object, label: str, place: Place, outer: Setting, syntax: str) -> list[Statement]:
    fields = Fields(table, "", KEYS)
    key = form_key(fields)
    form, setting = FORMS[key], read_setting(fields, outer)
    latex = key == "latex" or fields.choice("syntax", SYNTAXES, syntax) == "latex"
    expected = fields.choice("expect", VERDICTS_MEETING, "proved")
    written, question = form.read(fields, form.asserted, setting, latex)
    statements = [Statement(label, place, written, question, expected, fields.text("note", ""))]
    if "correction" in fields:
        statements.append(Statement(f"{label}, corrected", place, *form.read(fields, "correction", setting, latex)))
    return statements
