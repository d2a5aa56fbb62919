"""A data file as a plain file on disk, and its kind. The content tells the kind, not the name."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory

from vsderive.errors import InputError

MOST_MEGABYTES = 1000
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "parquet": rb"PAR1",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]",
}


def kind_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(16)
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, start)), "text")


@contextmanager
def on_disk(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary copy of what comes through a pipe or is packed by gzip."""
    try:
        if str(path) != "-" and path.is_file() and kind_of(path) != "gzip":
            _check_size(path.stat().st_size)
            yield path
            return
        with TemporaryDirectory() as folder:
            if str(path) == "-" or not path.is_file():
                with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as pipe:
                    path = _copied(pipe, Path(folder, "piped"))
            if kind_of(path) == "gzip":
                with gzip.open(path) as packed:
                    path = _copied(packed, Path(folder, "unpacked"))
            yield path
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from error


def _copied(source: BufferedIOBase, path: Path) -> Path:
    with path.open("wb") as copy:
        while block := source.read(2**20):
            copy.write(block)
            _check_size(copy.tell())
    return path


def _check_size(size: int) -> None:
    if size > MOST_MEGABYTES * 10**6:
        raise InputError(f"the file is over the limit of {MOST_MEGABYTES} MB")
