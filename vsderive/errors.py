"""The errors that a user's own mistake can cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the place and the cause, and the command line prints it with no traceback."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    by_spelling = {candidate.lower().replace("_", ""): candidate for candidate in reversed(list(known))}
    matches = get_close_matches(word[:100].lower().replace("_", ""), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """What to say after reporting that `word` is none of the `known` words."""
    known = list(known)
    likely = nearest(word, known)
    return f"Did you mean {likely!r}?" if likely else f"Choose from: {', '.join(known)}."


def optional_module(name: str, extra: str, purpose: str) -> ModuleType:
    """A library that only one of the package's extras installs."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        advice = f'pip install {name}, or pip install ".[{extra}]" in a clone of vsderive'
        raise InputError(f"{purpose} needs {name}, which is not installed; run {advice}") from error
