"""Find the documents that paths name, and read each by its kind."""

from collections.abc import Iterable
from glob import glob
from pathlib import Path

from vsderive.documents.document import Document
from vsderive.documents.latex_file import has_marks, read_latex_file
from vsderive.documents.toml_file import read_toml_file
from vsderive.errors import InputError


def is_latex(path: Path) -> bool:
    return path.suffix.lower() == ".tex"


def is_document(path: Path) -> bool:
    """Whether a file met in a folder is meant to be checked."""
    if is_latex(path):
        return has_marks(path)
    return path.suffix.lower() == ".toml" and path.name != "pyproject.toml"


def documents_at(path: Path) -> list[Path]:
    if path.is_dir():
        visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
        if found := sorted(file for file in visible if file.is_file() and is_document(file)):
            return found
        raise InputError(f"{path} holds no derivation file (.toml) and no marked paper (.tex)")
    if path.exists():
        return [path]
    if matches := sorted(glob(str(path))):  # not every shell expands patterns
        return [file for match in matches for file in documents_at(Path(match))]
    raise InputError(f"{path}: no such file or folder")


def find_documents(paths: Iterable[Path]) -> list[Path]:
    return list({file.resolve(): file for path in paths for file in documents_at(path)}.values())


def read_document(path: Path) -> Document:
    return read_latex_file(path) if is_latex(path) else read_toml_file(path)
