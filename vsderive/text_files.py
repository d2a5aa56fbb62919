"""Text files, as Unix, Windows and spreadsheets save them."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from vsderive.errors import InputError

# Left to choose among all encodings, the detector reads a short Windows file's ² or é as Japanese or Urdu.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 8 * 10**6


def _reading(content: bytes) -> CharsetMatch | None:
    # Formulas look like noise to the detector, so our order ranks its readings, and its noise score does not.
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    return min(readings, key=lambda reading: ENCODINGS.index(reading.encoding), default=None)


def decode(content: bytes, source: object) -> str:
    """The text of `content`, with "\\n" for line ends. `source` names it in an error."""
    if (text := _reading(content)) is None:
        raise InputError(f"{source}: this is not text; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def opened_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """A data file, to be read line by line. Unless it is given, the encoding is that of the first megabytes."""
    advice = "if it is text, give its --encoding, such as cp1252 or shift_jis"
    if encoding is None:
        with path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES) + file.readline()  # whole lines, so that no character is cut
        if (reading := _reading(start + b"\0" * (len(start) % 2))) is None:  # UTF-16 ends a line one byte later
            raise InputError(f"this is no kind of file that can be read; {advice}")
        encoding = reading.encoding
    try:
        with path.open(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding) as lines:
            yield lines
    except UnicodeError as error:
        raise InputError(f"this is not {encoding} throughout; {advice}") from error


def read_text(path: Path, most_megabytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_megabytes * 10**6 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > most_megabytes * 10**6:
        raise InputError(f"{path}: the file is over the limit of {most_megabytes} MB")
    return decode(content, path)
