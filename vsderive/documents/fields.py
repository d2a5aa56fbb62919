"""Typed access to one TOML table, with errors that name the place and suggest the nearest key."""

from collections.abc import Collection
from typing import Any

from vsderive.errors import InputError, suggestion

REQUIRED: Any = object()


class Fields:
    """A TOML table that may hold only `keys`. Each getter returns `default` where its key is absent."""

    def __init__(self, table: object, place: str, keys: Collection[str]) -> None:
        self.place = place
        if not isinstance(table, dict):
            raise self.error(f"expected keys and values, not {table!r}")
        self._table: dict[str, Any] = table
        for key in table:
            if key not in keys:
                raise self.error(f"unknown key {key!r}. {suggestion(key, keys)}")

    def __contains__(self, key: str) -> bool:
        return key in self._table

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}" if self.place else cause)

    def value(self, key: str, kinds: type | tuple[type, ...], description: str, default: Any = REQUIRED) -> Any:
        """The value at `key`, which must be of one of `kinds`; `description` names them in the error."""
        if key not in self._table:
            if default is REQUIRED:
                raise self.error(f"the key {key!r} is missing")
            return default
        value = self._table[key]
        # Exact types, because a bool is an int to isinstance.
        if type(value) not in (kinds if isinstance(kinds, tuple) else (kinds,)):
            raise self.error(f"{key!r} must be {description}, not {value!r}")
        return value

    def text(self, key: str, default: Any = REQUIRED) -> str:
        return self.value(key, str, "text in quotes", default)

    def integer(self, key: str, default: Any = REQUIRED) -> int:
        return self.value(key, int, "a whole number", default)

    def number(self, key: str, default: Any = REQUIRED) -> float:
        return self.value(key, (int, float), "a number", default)

    def choice(self, key: str, choices: Collection[str], default: Any = REQUIRED) -> str:
        """One of the lower-case `choices`, written in any letter case."""
        word = self.text(key, default)
        if key not in self:
            return word
        if word.strip().lower() not in choices:
            raise self.error(f"{key!r} cannot be {word!r}. {suggestion(word, choices)}")
        return word.strip().lower()

    def texts(self, key: str, default: Any = REQUIRED) -> tuple[str, ...]:
        """A list of texts, where a lone text counts as a list of one."""
        value = self.value(key, (str, list), "a list of texts in quotes", default)
        if key not in self:
            return value
        items = (value,) if isinstance(value, str) else tuple(value)
        for item in items:
            if not isinstance(item, str):
                raise self.error(f"each item of {key!r} must be text in quotes, not {item!r}")
        return items

    def table(self, key: str, default: Any = REQUIRED) -> dict[str, Any]:
        return self.value(key, dict, "a table of names and values", default)

    def formulas(self, key: str) -> dict[str, str]:
        """A table of names and texts, empty if absent. A bare number stands for its digits."""
        table = self.table(key, {})
        for name, value in table.items():
            if type(value) not in (str, int, float):
                raise self.error(f"{key}.{name} must be text in quotes, not {value!r}")
        return {name: str(value) for name, value in table.items()}

    def entries(self, key: str) -> list[Any]:
        """The `[[key]]` entries, none if absent. A lone `[key]` counts as one."""
        value = self.value(key, (list, dict), f"written as [[{key}]] entries", [])
        return [value] if isinstance(value, dict) else value
