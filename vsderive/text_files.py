"""Text files, as Unix, Windows and spreadsheets save them."""

from pathlib import Path

from charset_normalizer import from_bytes

from vsderive.errors import InputError

# Left to choose among all encodings, the detector reads a short Windows file's ² or é as Japanese or Urdu.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(content: bytes, source: object) -> str:
    """The text of `content`, with "\\n" for line ends. `source` names it in an error."""
    # Formulas look like noise to the detector, so our order ranks its readings, and its noise score does not.
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{source}: this is not text; save it as UTF-8")
    text = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding))
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most_megabytes: int) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(most_megabytes * 10**6 + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > most_megabytes * 10**6:
        raise InputError(f"{path}: the file is over the limit of {most_megabytes} MB")
    return decode(content, path)
