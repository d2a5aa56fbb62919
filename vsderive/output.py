"""Output files: written whole or not at all, with text that stays text."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from vsderive.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a destination that cannot or must not be written, so that a command can fail before its work."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if not path.resolve().parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input of this command; write the result to another file")
    # The bit is read as well, since the superuser may write anything.
    if path.is_file() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: it is read-only")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same name, which takes the place of `path` if the block ends normally."""
    check_destination(path)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            yield path
            return
        target = path.resolve()
        with TemporaryDirectory(dir=target.parent, prefix=".vsderive-") as folder:
            draft = Path(folder, path.name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def inert(text: str) -> str:
    """The text as a CSV cell that a spreadsheet will not run as a formula."""
    is_number = re.fullmatch(r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", text)
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) and not is_number else text
