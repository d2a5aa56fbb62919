r"""The files that \input and its kin name."""

import re
from dataclasses import dataclass
from pathlib import Path

from vsderive.errors import nearest
from vsderive.language import expand_macros
from vsderive.language.latex.macros import read_argument
from vsderive.manuscripts.sources.state import State

_INPUTS = ("input", "include", "subfile", "subfileinclude", "SweaveInput", "includestandalone", "InputIfFileExists")
_IMPORTS = ("import", "inputfrom", "includefrom", "subimport", "subinputfrom", "subincludefrom")
_PACKAGES = {"usepackage": ".sty", "RequirePackage": ".sty", "documentclass": ".cls", "LoadClass": ".cls"}
COMMANDS = {"\\" + name for name in (*_INPUTS, *_IMPORTS, *_PACKAGES)}
# Files that come with TeX, and that papers load by \input.
_OF_TEX = ("glyphtounicode", "xy", "xypic", "epsf", "psfig", "amssym", "cyracc", "pictex", "ulem", "binhex", "insbox")
_PICTURES = (".pdf_tex", ".eps_tex", ".pdf_t", ".pstex_t", ".pgf", ".tikz", ".def", ".ind")
_OPTIONS = re.compile(r"\*?\s*(?:\[[^\]]*\]\s*)?")
_BARE_NAME = re.compile(r'"[^"\n]*"|[^\s{}\0]+?(?=\\relax|[\s{}\0]|\Z)')


@dataclass(frozen=True)
class Inclusion:
    """`folders` are where the file's own inclusions are looked for. `missing` says what was not found."""

    path: Path
    folders: tuple[Path, ...]
    is_package: bool = False
    missing: str = ""


def read_inclusions(
    command: str, text: str, position: int, state: State, folders: tuple[Path, ...]
) -> tuple[list[Inclusion], int]:
    """The files that the command before `position` brings in, and the position after its arguments."""
    word = command[1:]
    position = _OPTIONS.match(text, position).end()  # type: ignore[union-attr]
    if word in _IMPORTS:
        folder, position = read_argument(text, position)
        folders = (folders[0 if word.startswith("sub") else -1] / _plain(folder, state), *folders)
    if word == "input" and (bare := _BARE_NAME.match(text, position)):
        name, position = bare[0], bare.end()
    else:
        name, position = read_argument(text, position)
    name = _plain(name, state)
    if word in _PACKAGES:
        paths = (_found(each.strip() + _PACKAGES[word], folders) for each in name.split(","))
        return [Inclusion(path, folders, is_package=True) for path in paths if path], position
    if path := _found(f"{name}.tex", folders) or _found(name, folders):
        # TeX looks beside the main file. Subfiles, knitr and Quarto also look beside the file that asks.
        return [Inclusion(path, (folders[0], path.parent, *folders[1:]), path.suffix == ".sty")], position
    if word == "InputIfFileExists" or Path(name).stem in _OF_TEX or name.endswith(_PICTURES):
        return [], position
    return [Inclusion(folders[0] / name, folders, missing=_missing(name, folders[0]))], position


def _plain(name: str, state: State) -> str:
    """A file's name with its macros written out. The spaces that this leaves are no part of it."""
    if state.used_by(name):
        name = re.sub(r"\s|\{\}", "", expand_macros(name, state.macros))
    return name.strip().strip('"')


def _found(name: str, folders: tuple[Path, ...]) -> Path | None:
    try:
        return next((folder / name for folder in folders if (folder / name).is_file()), None)
    except (OSError, ValueError):
        return None


def _missing(name: str, folder: Path) -> str:
    wanted = Path(name if Path(name).suffix else f"{name}.tex")
    try:
        likely = nearest(wanted.name, (path.name for path in (folder / wanted).parent.iterdir()))
    except (OSError, ValueError):
        likely = None
    return f"the included file {wanted} is not there" + (f". Did you mean {likely}?" if likely else "")
