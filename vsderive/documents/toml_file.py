"""Read a derivation file. docs/derivation-files.md gives the format."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from vsderive.documents.document import Document, Mistake, Remark, Statement
from vsderive.documents.fields import Fields
from vsderive.documents.setting import Setting
from vsderive.documents.studies import SECTIONS, Studies, read_studies
from vsderive.documents.toml_claims import SETTING_KEYS, SYNTAXES, read_claim_entry, read_setting, setting_for
from vsderive.errors import InputError, nearest
from vsderive.language import FormulaError
from vsderive.manuscripts.sources import MOST_MEGABYTES, Place
from vsderive.text_files import read_text

FORMAT = 1
KEYS = ("format", "title", "note", "syntax", "use", *SETTING_KEYS, "claim", "remark", *SECTIONS)
OWN_SECTIONS = ("claim", "claims", "remark", "declare", "use", *SECTIONS)
OWN_KEYS = ("claim", "declare", "assume", "states", "minimise")
SINGLE_QUOTES = "Put LaTeX in single quotes, where a backslash stands for itself."
CLAIM_HEADER = re.compile(r"[ \t]*\[\[[ \t]*claim[ \t]*\]\]")


def is_derivation_file(path: Path) -> bool:
    """Whether a TOML file is ours, and not another tool's. One of ours that has a mistake in it still counts."""
    try:
        text = read_text(path, MOST_MEGABYTES)
    except InputError:
        return True
    sections = re.findall(r"^[ \t]*(?:\[\[[ \t]*(\w+)[ \t]*\]\]|\[+[ \t]*(\w+)|(\w+)[ \t]*=)", text, re.M)
    return path.name != "pyproject.toml" and any(
        (entry and nearest(entry, ["claim", *SECTIONS])) or section in OWN_SECTIONS or key in OWN_KEYS
        for entry, section, key in sections
    )


def syntax_error(error: tomllib.TOMLDecodeError, text: str) -> str:
    """The TOML reader's message, with the line, a caret, and the usual cause."""
    position = re.search(r"at line (\d+), column (\d+)", str(error))
    if not position:
        return f"not valid TOML: {error}"
    line, column = text.split("\n")[int(position[1]) - 1], int(position[2]) - 1
    start = max(0, column - 70)
    message = f"not valid TOML: {error}\n  {line[start : column + 30]}\n  {' ' * (column - start)}^"
    if "\\" in line:
        return f"{message}\n{SINGLE_QUOTES}"
    if re.search("[“”‘’]", line):
        return f'{message}\nUse straight quotes (") in place of curly ones.'
    if "=" in line[column:] and "=" not in line[:column]:
        return f'{message}\nPut this key in quotes: "{line.partition("=")[0].strip()[:60]}".'
    return message


def read_fields(text: str) -> Fields:
    try:
        content = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a web page
    except tomllib.TOMLDecodeError as error:
        raise InputError(syntax_error(error, text)) from error
    except (RecursionError, ValueError) as error:
        raise InputError("not valid TOML: a value is nested too deeply, or has too many digits") from error
    # Before the keys are looked at, since a later format may have new ones.
    if str(content.get("format", FORMAT)) != str(FORMAT):
        raise InputError(f"this file says format = {content['format']!r}, and this release reads format {FORMAT}")
    return Fields(content, "", KEYS)


def studies_of(fields: Fields) -> Studies:
    return read_studies({key: fields.value(key, (dict, list), "a table") for key in SECTIONS if key in fields})


def formulas_in(entry: object) -> str:
    """All the text of a claim, apart from what only describes it."""
    if isinstance(entry, dict):
        return " ".join(formulas_in(value) for key, value in entry.items() if key not in ("label", "note"))
    return " ".join(map(formulas_in, entry)) if isinstance(entry, list) else str(entry)


def check_backslashes(formulas: str, text: str) -> None:
    r"""Between double quotes, TOML takes the \n of \nu for a line break, which would leave a u."""
    for escaped in re.findall(r"[\b\f\n\r\t][a-z]+", formulas):
        command = json.dumps(escaped).strip('"')
        if escaped[0] in "\b\f" or re.search(rf""""[^"'\n]*(?<!\\){re.escape(command)}""", text):
            raise InputError(f"TOML has swallowed the start of {command}. {SINGLE_QUOTES}")


def claims_of(fields: Fields, path: Path, text: str) -> Iterator[Statement | Mistake]:
    used, setting = Setting().using(fields.table("use", {})), None
    try:
        setting = read_setting(fields, used)
    except FormulaError as error:
        yield Mistake("", Place(path), str(error))
    syntax = fields.choice("syntax", SYNTAXES, "sympy")
    tables = fields.entries("claim")
    lines = [number for number, line in enumerate(text.split("\n"), 1) if CLAIM_HEADER.match(line)]
    for index, table in enumerate(tables):
        place = Place(path, lines[index] if len(lines) == len(tables) else None)
        label = str(table["label"]) if isinstance(table, dict) and "label" in table else f"claim {index + 1}"
        try:
            outer = setting or setting_for(formulas_in(table), fields, used)
            statements = read_claim_entry(table, label, place, outer, syntax)
            if statements[0].question.latex:
                check_backslashes(formulas_in(table), text)
            yield from statements
        except InputError as error:
            yield Mistake(label, place, str(error))


def remarks_of(fields: Fields) -> Iterator[Remark]:
    for number, table in enumerate(fields.entries("remark"), 1):
        remark = Fields(table, f"remark {number}", ("label", "text"))
        yield Remark(remark.text("label", f"remark {number}"), remark.text("text"))


def read_toml_file(path: Path) -> Document:
    text = read_text(path, MOST_MEGABYTES)
    try:
        fields = read_fields(text)
        title, note = fields.text("title", ""), fields.text("note", "")
        entries = tuple(claims_of(fields, path, text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    try:
        return Document(path, title, note, entries, tuple(remarks_of(fields)), studies_of(fields))
    except InputError as error:
        return Document(path, title, note, (*entries, Mistake("", Place(path), str(error))))


def read_studies_file(path: Path) -> Studies:
    """The tables and simulations of a derivation file, without the work of reading its claims."""
    text = read_text(path, MOST_MEGABYTES)
    try:
        return studies_of(read_fields(text))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
