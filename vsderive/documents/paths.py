"""Find the documents that paths name, and read each by its kind."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from vsderive.documents.document import Document
from vsderive.documents.marked_paper import has_marks, read_paper
from vsderive.documents.toml_file import is_derivation_file, read_toml_file
from vsderive.errors import InputError
from vsderive.manuscripts.sources import SUFFIXES, Formula, read_source


def is_paper(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def is_document(path: Path) -> bool:
    """Whether a file met in a folder is meant to be checked."""
    if not is_paper(path):
        return path.suffix.lower() == ".toml" and is_derivation_file(path)
    try:
        return has_marks(read_source(path))
    except InputError:
        return path.suffix.lower() == ".tex"  # it could have marks, so the error is to be shown


def is_manuscript(path: Path) -> bool:
    try:
        pieces = read_source(path).pieces if is_paper(path) else ()
    except InputError:
        return False
    return any(isinstance(piece, Formula) and not piece.inline for piece in pieces)


def documents_at(path: Path, everything: bool) -> list[Path]:
    """A folder gives its unmarked manuscripts only if it has nothing else, or with `everything`."""
    if path.is_dir():
        visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
        files = sorted(file for file in visible if file.is_file())
        found = list(filter(is_document, files))
        if everything or not found:
            found = [file for file in files if file in found or is_manuscript(file)]
        if found:
            return found
        raise InputError(f"{path} holds no derivation file (.toml) and no paper with an equation")
    if path.exists():
        return [path]
    if matches := sorted(glob(str(path))):  # not every shell expands patterns
        return [file for match in matches for file in documents_at(Path(match), everything)]
    raise InputError(f"{path}: no such file or folder")


def find_documents(paths: Iterable[Path], everything: bool = False) -> list[Path]:
    return list({file.resolve(): file for path in paths for file in documents_at(path, everything)}.values())


def read_document(path: Path, everything: bool = False) -> Document:
    return read_paper(path, everything) if is_paper(path) else read_toml_file(path)


def read_documents(
    paths: Iterable[Path], everything: bool = False, on_read: Callable[[Document], None] = lambda document: None
) -> tuple[list[Document], list[str]]:
    """The documents, and the errors of those that cannot be read. A chapter is left to the file that includes it."""
    read: dict[Path, Document | InputError] = {}
    for path in paths:
        try:
            read[path.resolve()] = one = read_document(path, everything)
            on_read(one)
        except InputError as error:
            read[path.resolve()] = error
    for key in list(read):
        if isinstance(document := read.get(key), Document):
            read = {other: each for other, each in read.items() if other not in document.included}
    documents = [each for each in read.values() if isinstance(each, Document)]
    return documents, [str(each) for each in read.values() if isinstance(each, InputError)]


@cache
def chapters_below(folder: Path) -> frozenset[Path]:
    """The files that the papers in this folder include."""
    chapters: set[Path] = set()
    for path in sorted(filter(is_paper, folder.iterdir())):
        with suppress(InputError):
            chapters |= read_source(path).included if path.resolve() not in chapters else set()
    return frozenset(chapters)
